import polars as pl
import pytest

import evalkit as ek

RIGHT = [
    ("It costs $1,250.00.", "1250"),
    ("1.250,50 €", "1250.5"),
    ("3,5 kg", "3.5"),
    ("1\u202f250", "1250"),
    ("1,25,000", "125000"),
    ("It fell to −6 °C.", "-6"),
    ("-$5", "$-5.0"),
    ("- 6", "6"),
    ("Order B-1042", "1042"),
    ("12 m2", "12"),
    (".5", "1/2"),
    (r"So $\boxed{\frac{3}{4}}$, after 2 steps", "0.75"),
    ("The answer is **42**, found in 3 steps.", "6 * 7 = 42\n#### 42"),
    ("3 + 4 = 7, so she has 14.", "14"),
    ("50%", "0.5"),
    ("50 percent", "50"),
    ("1.2 million", "1.2e6"),
    ("一共１２万元", "120000"),
    ("全长5千米", "5"),
    ("From 10-12 days", "10 to 12"),
    ("9007199254740993", "9007199254740993"),
    ("It weighs 1.9 kg [2][3].", "1.9 kg"),
    ("[12]", "12"),
    ("It fell to minus 6.", "-6"),
    ("10 minus 6", "10 - 6"),
    ("$1.5M", "1500000"),
    ("-£2bn", "-2 billion"),
    ("300K", "300"),
    ("1 1/2 cups", "1.5"),
    ("x is 3 or 2", "2, 3"),
    ("On 2024-1-5, at 9", "2024-01-05"),
]
WRONG = [
    ("812", "12"),
    ("negative 6", "6"),
    ("$5M", "5"),
    ("0,500", "500"),
    ("1 1/2", "0.5"),
    ("It is 7 [2].", "2"),
    ("2024-05-01", "2024-01-05"),
    ("1:3", "3:1"),
    ("-6", "6"),
    ("6", "-6"),
    ("35", "3.5"),
    ("3.5", "5"),
    ("1,250", "250"),
    ("1.250", "1250"),
    ("12 million", "12"),
    ("0.5%", "50%"),
    ("It is not 12, but 15.", "12"),
    ("11, 12 or 13", "12"),
    ("The answer is 7. Not 12.", "12"),
    ("On 12/03/2024", "4"),
    ("10 days", "10 to 12"),
    ("No idea.", "12"),
    ("", "0"),
    ("9" * 10_000, "9"),
    ("9007199254740992", "9007199254740993"),
]


def score(response, truth, query=None, **options):
    rows = pl.DataFrame({"query": [query], "response": [response], "ground_truth": [truth]})
    return ek.score(rows, [ek.evaluator("number_match", **options)]).row(0, named=True)


@pytest.mark.parametrize(("pairs", "expected"), [(RIGHT, 1), (WRONG, 0)])
def test_values_are_compared_however_they_are_written(pairs, expected):
    scored = ek.score(pl.DataFrame(pairs, ["response", "ground_truth"], orient="row"), ["number_match"])
    assert scored.filter(pl.col("number_match").ne_missing(expected))["response"].to_list() == []


def test_a_number_that_repeats_the_query_is_not_the_answer():
    assert score("$1,250 for 3 nights.", 1250.0, "What do 3 nights cost?")["number_match"] == 1


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, 0),
        ({"which": "first"}, 0),
        ({"which": "any", "tolerance": 0.1}, 1),
        ({"which": "first", "relative_tolerance": 0.05}, 1),
        ({"which": "first", "tolerance": 0.09}, 0),
    ],
)
def test_options_choose_the_number_and_how_close_it_must_be(options, expected):
    assert score("3.1, to 2 digits", "3.2", **options)["number_match"] == expected


def test_the_reason_names_both_numbers_and_a_truth_without_one_is_skipped():
    assert score("812", "12")["number_match_reason"] == "The response gives 812, and 12 is expected."
    assert score("12", "twelve")["number_match_status"] == "skipped"
