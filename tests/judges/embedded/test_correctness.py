import polars as pl
import pytest

import evalkit as ek


def judge(query, ground_truth, response):
    rows = pl.DataFrame({"query": [query], "ground_truth": [ground_truth], "response": [response]})
    return ek.score(rows, ["correctness"]).row(0, named=True)


@pytest.mark.parametrize(
    ("query", "truth", "right", "wrong"),
    [
        ("Who painted Guernica?", "Pablo Picasso/Picasso", "It was painted by Picasso in 1937.", "Joan Miró"),
        ("How many legs has a spider?", "8", "Spiders have eight legs.", "Spiders have six legs."),
        ("How much sugar?", "3/4 cup", "Use 3/4 cup of sugar.", "Use 4 cups of sugar."),
        ("Can I pay later?", "No, payment is due at checkout.", "No, you pay when you check out.", "Yes."),
        (
            "How long is the trial?",
            "The free trial lasts 14 days.",
            "You can try it free for 14 days.",
            "The free trial lasts 30 days.",
        ),
        (
            "Is the pool heated?",
            "The pool is heated in winter.",
            "In winter we heat the pool.",
            "The pool is not heated in winter.",
        ),
        ("What is 3 - 8?", "-5", "It comes to -5.", "5"),
        ("What is 3/4 as a decimal?", "0.75", ".75", "75"),
        ("When does it start?", "14:30", "It starts at 2:30 pm.", "It starts at 4:30 pm."),
        ("When is check-out?", "At noon", "Check-out is at 12 pm.", "Check-out is at 2 pm."),
        ("Is the sky green?", "No", "False", "True"),
        (
            "How does photosynthesis work?",
            "Chlorophyll absorbs sunlight. The plant makes glucose from water and carbon dioxide. It gives off oxygen.",
            "Plants use chlorophyll to capture sunlight and turn carbon dioxide and water into sugar.",
            "Plants absorb oxygen at night and burn glucose to produce sunlight.",
        ),
        ("What was revenue?", "$4,200,000", "It was $4.2M.", "It was $4.2B."),
        ("How far is it?", "5 kilometres", "It is 5 km away.", "It is 5 miles away."),
        ("谁写了《红楼梦》？", "曹雪芹", "作者是曹雪芹。", "作者是罗贯中。"),
        ("会员能免费停车吗？", "会员可以免费停车。", "会员停车不收费。", "会员不能免费停车。"),
        ("How long is the trial?", "试用期为30天。", "The trial lasts 30 days.", "The trial lasts 7 days."),
        ("Where is my parcel?", "It has shipped.", "It has been dispatched.", "It has been delivered."),
        (None, '{"id": 4, "plan": "basic"}', '{"plan": "basic", "id": 4}', '{"id": 4, "plan": "standard"}'),
        (None, "Lisbon", "The capital is Lisbon.", "I don't know."),
    ],
)
def test_same_answer_in_other_words_passes_and_another_answer_fails(query, truth, right, wrong):
    assert [judge(query, truth, answer)["correctness_passed"] for answer in (right, wrong)] == [True, False]


def test_answer_is_found_at_the_end_of_a_long_response():
    response = "Many artists worked in Paris in those years. " * 200 + "Guernica was painted by Picasso."
    row = judge("Who painted Guernica?", "Picasso", response)
    assert row["correctness_passed"]
    assert row["correctness_reason"].startswith("“Guernica was painted by Picasso.” agrees")


@pytest.mark.parametrize(
    ("truth", "response"),
    [("試用期間は14日です。", "The trial lasts 14 days."), ("14 days", "La prueba dura dos semanas.")],
)
def test_unknown_language_is_skipped(truth, response):
    assert judge("How long is the trial?", truth, response)["correctness_status"] == "skipped"


def test_reason_quotes_numbers_as_the_response_wrote_them():
    verdict = judge("What was the revenue?", "$4,200,000", "Revenue was $4.2M. Anything else?")
    assert verdict["correctness_reason"].startswith("“Revenue was $4.2M.” agrees")


@pytest.mark.parametrize("truth", ["sorted(x, reverse=True)", "```sql\nSELECT x FROM t ORDER BY x DESC\n```"])
def test_code_that_differs_from_the_ground_truth_is_left_undecided(truth):
    assert judge("Sort x, largest first.", truth, "sorted(x)")["correctness_status"] == "skipped"
    assert judge("Sort x, largest first.", truth, truth)["correctness_passed"]
