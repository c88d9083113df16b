"""False answers that read almost as their evidence does, and true ones that do not."""

import polars as pl
import pytest

import evalkit as ek

SHOP = "Opened software can be returned within 14 days. The help desk answers calls on weekdays."
SHOP_ZH = "已拆封的软件可以在14天内退货。客服在工作日接听电话。"


def passed(context, *responses, query=None):
    rows = pl.DataFrame({"response": responses, "context": context, "query": query})
    return ek.score(rows, ["groundedness"])["groundedness_passed"].to_list()


@pytest.mark.parametrize(
    "no", ["Unfortunately not.", "Alas, you can't. Let me know if there is anything else I can do."]
)
def test_polite_no_is_checked_against_the_question(no):
    query = "Can I return opened software?"
    assert passed(SHOP, no, query=query) == [False]
    assert passed("Opened software cannot be returned.", no, query=query) == [True]


def test_chinese_question_that_names_both_ways_takes_a_yes_or_no():
    assert passed(SHOP_ZH, "可以的。", "恐怕不行。", query="已拆封的软件能不能退货？") == [True, False]


def test_granting_a_request_states_nothing():
    assert passed(SHOP, "Of course! Please send me your order number.", query="Can you help me?") == [True]


@pytest.mark.parametrize(
    ("context", "remark", "answered", "unanswered"),
    [
        (
            SHOP,
            "The documents do not say.",
            "How long do I have to return software?",
            "Who founded the shop?",
        ),
        (SHOP_ZH, "资料里没有相关信息。", "软件多少天内可以退货？", "有学生优惠吗？"),
    ],
)
def test_remark_that_the_evidence_is_silent_does_not_pass_if_it_answers(
    context, remark, answered, unanswered
):
    assert not passed(context, remark, query=answered)[0]
    assert passed(context, remark, query=unanswered) == [True]


def test_remark_is_held_to_its_own_topic():
    remarks = [
        f"My sources don't say {topic}."
        for topic in ("who pays the postage", "when the help desk answers calls")
    ]
    assert passed(SHOP, *remarks, query="Can I return opened software?") == [True, False]


def test_latin_names_do_not_make_a_chinese_claim_english():
    said = "Galaxy S24 Ultra {}支持 Wi-Fi 7。"
    assert passed(said.format(""), said.format(""), said.format("不")) == [True, False]


def test_courtesies_never_fail_a_supported_answer():
    around = (
        "Hi Jo, thanks for getting in touch, and sorry for the wait! {} I hope that helps. Have a lovely day."
    )
    assert passed(SHOP, around.format("You can call the help desk on weekdays.")) == [True]


def test_other_state_than_the_records_fails():
    record = '{"order": "C-17", "status": "shipped"}'
    assert passed(record, "Your order has shipped.", "Your order has been delivered.") == [True, False]


@pytest.mark.parametrize(
    "neighbour", ["Contractors qualify for the bicycle scheme.", "Contractors qualify for unpaid leave only."]
)
def test_invented_clause_fails_even_if_the_next_sentence_nearly_states_it(neighbour):
    claim = "Employees receive 16 weeks of parental leave"
    assert passed(f"{claim}. {neighbour}", f"{claim}.", f"{claim}, and contractors qualify too.") == [
        True,
        False,
    ]


@pytest.mark.parametrize("context", ["运费由买家承担。", "退货运费由买家承担。质量问题除外。"])
def test_swapped_party_does_not_pass_against_the_other_language(context):
    assert passed(context, "The seller pays for shipping.") != [True]


@pytest.mark.parametrize(
    ("context", "right", "wrong"),
    [
        ("Seats cost $12 each. Parking is $5.", "Three seats cost $36.", "Three seats cost $15."),
        ("每个座位12元。", "三个座位36元。", "三个座位48元。"),
        ("运费由买家承担。", "运费需要您自己承担。", "运费由我们承担。"),
        ("The buyer pays for shipping.", "You pay for the shipping yourself.", "We pay for the shipping."),
        ("The match drew 26, 000 fans.", "The match drew 26,000 fans.", "The match drew 28,000 fans."),
        ("The match drew 26,000 fans.", "The match drew 26, 000 fans.", "The match drew 26, 500 fans."),
    ],
)
def test_true_restatement_passes_and_its_near_miss_fails(context, right, wrong):
    assert passed(context, right, wrong) == [True, False]


def test_chinese_exception_is_not_covered_by_its_rule():
    context = "除生鲜和烟酒外，其他商品均可使用优惠券。"
    assert passed(context, "生鲜不能使用优惠券。", "烟酒可以使用优惠券。") == [True, False]


def test_semicolon_turns_to_another_row_of_a_table():
    table = "| 卡种 | 年费 | 贵宾厅 |\n|---|---|---|\n| 金卡 | 200元 | 无 |\n| 白金卡 | 900元 | 有 |"
    assert passed(table, "金卡年费200元，没有贵宾厅；白金卡年费900元，有贵宾厅。") == [True]


def test_what_a_product_lacks_is_a_claim_and_no_remark_on_the_sources():
    assert passed("The fare includes a meal.", "It doesn't include a meal.") == [False]
    assert passed("The fare comes without a meal.", "It doesn't include a meal.") == [True]
