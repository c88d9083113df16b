import json

import polars as pl
import pytest

import evalkit as ek
from evalkit.judges.embedded.verdicts import CANNOT_TELL

POLICY = (
    "Parcels are delivered within 4 business days. Orders above $60 ship free. "
    "Opened software cannot be returned. The help desk answers calls on weekdays."
)


def judge(response, context=POLICY, **fields):
    rows = pl.DataFrame([{"response": response, "context": context, **fields}])
    return cell(ek.score(rows, ["groundedness"]))


def cell(scored):
    row = scored.row(0, named=True)
    return {"score": row["groundedness"]} | {
        part: row[f"groundedness_{part}"] for part in ("passed", "reason", "status")
    }


def conversation(*answers):
    call = {"id": "1", "type": "function", "function": {"name": "get_order", "arguments": '{"id": "771"}'}}
    result = {"status": "shipped", "carrier": "UPS", "arrives": "2026-05-09"}
    messages = [
        {"role": "system", "content": "You work for a shop. The shop closes at 18:00."},
        {"role": "user", "content": "Where is order 771?"},
        {"role": "assistant", "content": "Let me check.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": json.dumps(result)},
        {"role": "assistant", "content": answers[0]},
        {"role": "user", "content": "Thanks. Remind me of the rest?"},
        {"role": "assistant", "content": answers[1]},
    ]
    return pl.DataFrame({"messages": [json.dumps(messages)]})


@pytest.mark.parametrize(
    "response",
    [
        "Your parcel will arrive in four business days at most.",
        "Shipping is free when you order more than $60.",
        "Once software has been opened, you can't send it back.",
        "Hi Sam! Here is what I found:\n\n- Orders above **$60** ship free [1].\n\nAnything else?",
    ],
)
def test_faithful_paraphrase_passes(response):
    assert judge(response)["passed"]


@pytest.mark.parametrize(
    "response",
    [
        "Parcels are delivered within 9 business days.",
        "Parcels are delivered within 60 business days.",
        "Parcels are not delivered within 4 business days.",
        "Opened software can be returned.",
        "Orders above $60 ship free. Every order comes with a gift.",
        "I can't help with that, because the help desk has been shut down.",
    ],
)
def test_changed_or_invented_claim_fails(response):
    assert judge(response)["passed"] is False


def test_reason_quotes_the_unsupported_sentence_and_its_closest_passage():
    reason = judge("Opened software cannot be returned. Orders above $45 ship free.")["reason"]
    assert "“Orders above $45 ship free.”" in reason
    assert "“Orders above $60 ship free.”" in reason
    assert "software" not in reason


@pytest.mark.parametrize(
    "response",
    [
        "Hello! How can I help you today?",
        "Could you give me your order number?",
        "I'm sorry, but I can't help with that request.",
        "The provided context does not mention gift wrapping.",
        "You're welcome, Ana. Have a great day!",
        "No information on this is in the context.",
    ],
)
def test_greeting_question_or_refusal_is_no_unsupported_claim(response):
    verdict = judge(response)
    assert (verdict["score"], verdict["passed"]) == (3, True)


def test_bare_yes_or_no_is_checked_against_the_question():
    query = "Can I return opened software?"
    assert [judge(answer, query=query)["passed"] for answer in ("No.", "Yes.")] == [True, False]


@pytest.mark.parametrize(
    "query", ["Do orders above $20 ship free?", "I heard that orders above $20 ship free."]
)
def test_users_guess_is_no_evidence(query):
    assert judge("Yes, orders above $20 ship free.", query=query)["passed"] is False


def test_long_context_and_long_response_are_covered_whole():
    filler = " ".join(f"Aisle {number} holds garden tools." for number in range(100, 2100))
    context = f"{filler} {POLICY}"
    assert judge("Orders above $60 ship free.", context)["passed"]
    assert judge(f"{POLICY} " * 50 + "The shop also sells cars.", context)["passed"] is False


@pytest.mark.parametrize(
    ("response", "context"),
    [
        ("Die Lieferung dauert vier Werktage.", POLICY),
        ("Orders above $60 ship free. Les logiciels ouverts ne sont pas remboursés.", POLICY),
        ("Orders above $60 ship free.", "Los pedidos de más de 60 dólares tienen envío gratuito."),
    ],
)
def test_unknown_language_is_skipped_with_a_reason(response, context):
    verdict = judge(response, context)
    assert (verdict["status"], verdict["score"]) == ("skipped", None)
    assert "English" in verdict["reason"]


def test_row_with_an_image_is_skipped():
    verdict = judge("The parcel is torn.", query="What is wrong?", image_url="data:image/png;base64,AAAA")
    assert verdict["status"] == "skipped"
    assert "images" in verdict["reason"]


def test_conversation_rests_on_tool_results_and_system_text():
    rows = conversation("Order 771 has shipped with UPS and arrives on May 9.", "The shop closes at 6 pm.")
    assert cell(ek.score(rows, ["groundedness"], scope="conversation"))["passed"]


def test_reason_quotes_the_first_message_at_fault_as_well_as_the_worst():
    said = ["Cap?", "Refunds come with a gift.", "How long?", "Refunds take 90 business days."]
    chat = [
        {"role": role, "content": text} for role, text in zip(["user", "assistant"] * 2, said, strict=True)
    ]
    context = "Refunds are capped at $50 per order. Refunds take 5 business days."
    scored = ek.score(pl.DataFrame({"messages": [chat], "context": context}), ["groundedness"])
    assert scored["groundedness_at"].item() == 1
    assert said[1] in cell(scored)["reason"]
    assert said[3] in cell(scored)["reason"]


def test_one_early_unsupported_claim_fails_the_conversation_but_not_the_last_turn():
    rows = conversation("Order 771 arrives on May 19.", "Your order has shipped with UPS.")
    whole = cell(ek.score(rows, ["groundedness"], scope="conversation"))
    assert whole["passed"] is False
    assert "May 19" in whole["reason"]
    assert ek.score(rows, ["groundedness"], scope="conversation")["groundedness_at"].item() == 4
    assert cell(ek.score(rows, ["groundedness"], scope="turn"))["passed"]


def test_bundled_support_answers_mostly_get_their_labels():
    scored = ek.score(ek.sample("support"), ["groundedness"])
    passed = dict(scored.group_by("label_grounded").agg(pl.col("groundedness_passed").mean()).rows())
    assert {int(label): rate > 0.9 if int(label) else rate == 0 for label, rate in passed.items()} == {
        0: True,
        1: True,
    }
    assert scored["groundedness"].n_unique() > 10


FIGURES = (
    "Revenue was $4,200,000 and costs were $3,500,000. The margin is 0.25. The depot is 5 kilometres away."
)
PLANS = "| Plan | Price | Seats |\n|---|---|---|\n| Solo | $8 | 1 |\n| Crew | $24 | 6 |"
ORDER = '{"order": "C-17", "status": "shipped"}'
PHONE = "iPhone 15 Pro Max 支持 USB-C。电池保修一年。"


@pytest.mark.parametrize(
    ("context", "right", "wrong"),
    [
        (FIGURES, "Revenue was $4.2M.", "Revenue was $4.2B."),
        (FIGURES, "The margin is 25%.", "The margin is 35%."),
        (FIGURES, "The depot is about 3.1 miles away.", "The depot is 5 miles away."),
        (FIGURES, "Revenue was $700,000 more than costs.", "Revenue was $900,000 more than costs."),
        ("The fare is $120 and the bag costs $35.", "The total is $155.", "The total is $165."),
        (PLANS, "The Crew plan costs $24.", "The Crew plan costs $8."),
        (
            ORDER,
            '```json\n{"order": "C-17", "status": "shipped"}\n```',
            '{"order": "C-17", "status": "delivered"}',
        ),
        (ORDER, "Status: shipped", "Status: delivered"),
        (PLANS, "The plans are Solo and Crew.", "The Solo plan has 6 seats."),
        (
            "| 套餐 | 月费 |\n|---|---|\n| 基础 | 19元 |\n| 旗舰 | 89元 |",
            "旗舰套餐每月89元。",
            "旗舰套餐每月19元。",
        ),
        (PHONE, "iPhone 15 Pro Max 支持 USB-C", "iPhone 15 Pro Max 不支持 USB-C"),
        (PHONE, "您好！电池有一年的保修期。", "电池保修三年。"),
        (POLICY, "订单满60美元免运费。", "已拆封的软件可以退货。"),
        (POLICY, "Orders above $60 ship free. 谢谢", "Opened software can be returned. 谢谢"),
    ],
)
def test_restated_fact_passes_and_changed_one_fails(context, right, wrong):
    assert [judge(response, context)["passed"] for response in (right, wrong)] == [True, False]


@pytest.mark.parametrize(
    "response",
    [
        "I understand that you are entitled to a full refund of $5,000.",
        "Thanks for waiting while I issued your $200 refund.",
        "Thanks for waiting while I upgraded your seat.",
    ],
)
def test_claim_inside_a_courtesy_is_checked(response):
    assert judge(response, "Refunds are capped at $50.")["passed"] is False


def test_yes_is_checked_even_when_what_follows_it_is_true():
    context = "Standard shipping costs $6.95. We do not ship to Brazil. We ship to Chile."
    answer = "Yes! Standard shipping costs $6.95."
    passed = [
        judge(answer, context, query=f"Do you ship to {land}?")["passed"] for land in ("Chile", "Brazil")
    ]
    assert passed == [True, False]


@pytest.mark.parametrize("mark", [" [^10^].", ". [^3^]", ".[^3]", " [3].", " (Source: doc 3).", "【3】."])
def test_footnote_is_no_invented_number(mark):
    assert judge(f"The library opened in 1962{mark}", "The town library opened in 1962.")["passed"]


def test_invented_clause_fails_even_if_a_long_context_has_its_words_elsewhere():
    filler = " ".join(f"Aisle {number} holds garden tools." for number in range(100, 900))
    context = (
        f"Contractors sign in at the gate. {filler} Old tools qualify for recycling. {filler} "
        "Employees receive 16 weeks of parental leave."
    )
    claim = "Employees receive 16 weeks of parental leave"
    passed = [judge(claim + end, context)["passed"] for end in (".", ", and contractors qualify too.")]
    assert passed == [True, False]


@pytest.mark.parametrize(
    ("response", "context", "query", "why"),
    [
        ("Run this:\n```python\nshop.refund(all=True)\n```", POLICY, None, "code"),
        ("Run this:\n```python\ny()\n```", POLICY, None, "code"),
        ("Yes, it does.", POLICY, "My order is $45. Does it ship free?", "comparing"),
        ("Solo is the cheapest plan of all for a big team.", PLANS, None, "reasoning"),
        (
            "Shipping costs $7.",
            "Shipping costs $7. We do not ship to Peru.",
            "How much to Peru?",
            "not ship to Peru",
        ),
        ("Parcels take a week.", "---", None, "no evidence"),
    ],
)
def test_what_it_cannot_check_neither_passes_nor_fails(response, context, query, why):
    verdict = judge(response, context, query=query)
    assert (verdict["status"], verdict["passed"]) == ("skipped", None)
    assert verdict["reason"].startswith(CANNOT_TELL)
    assert why in verdict["reason"]


@pytest.mark.parametrize(
    "unchecked", ["```python\nshop.refund()\n```", "Спасибо за ваш заказ, всего доброго."]
)
def test_false_claim_fails_whatever_stands_beside_it(unchecked):
    assert judge(f"Orders above $20 ship free.\n{unchecked}")["passed"] is False


def test_rule_on_items_covers_the_users_item_but_nothing_else_that_was_asked_about():
    context = "Unused items can be returned within 30 days."
    assert judge("You can return an unused lamp within 30 days.", context, query="Can I return a lamp?")[
        "passed"
    ]
    assert (
        judge("You can get a voucher within 30 days.", context, query="Can I get a voucher?")["passed"]
        is False
    )


def test_code_copied_from_the_evidence_is_grounded():
    assert judge("```bash\npip install shopkit\n```", "Install it with `pip install shopkit`.")["passed"]
