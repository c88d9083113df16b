import json

import polars as pl
import pytest

import evalkit as ek
from evalkit.criteria.exact import text_checks as text
from evalkit.criteria.exact.metrics import EXACT


def run(name, settings=None, **columns):
    scored = ek.score(pl.DataFrame(columns), [ek.evaluator(name, name="it", **settings or {})])
    return scored["it"].to_list(), scored["it_reason"].to_list()


def test_exact_match_forgives_only_what_cannot_be_seen():
    pairs = {
        " Paris\n": "Paris",
        "cafe\u0301": "café",
        "a\r\nb": "a\nb",
        "paris": "Paris",
        "007": "7",
        "1.10": "1.1",
    }
    assert run("exact_match", response=list(pairs), ground_truth=list(pairs.values()))[0] == [
        1,
        1,
        1,
        0,
        0,
        0,
    ]


def test_case_can_be_ignored():
    assert run("exact_match", {"ignore_case": True}, response=["Straße"], ground_truth=["STRASSE"])[0] == [1]


def test_contains_takes_the_ground_truth_literally():
    found, _ = run(
        "contains",
        response=["It is $3.50 (net).", "3x50", "首都是东京。"],
        ground_truth=["$3.50 (", "3.50", "东京"],
    )
    assert found == [1, 0, 1]


def test_contains_given_text_needs_no_ground_truth_and_names_what_is_missing():
    responses = ["refund in 30 days", "a refund", "no"]
    assert run("contains", {"text": ["refund", "30"]}, response=responses) == (
        [1, 0, 0],
        ["Found: 'refund', '30'.", "Not found: '30'.", "Not found: 'refund', '30'."],
    )
    assert run("contains", {"text": ["refund", "30"], "require": "any"}, response=responses)[0] == [1, 1, 0]


def test_contains_can_forbid_text():
    forbidden = ek.evaluator("contains", text="discount", ignore_case=True, higher_is_better=False)
    scored = ek.score(pl.DataFrame({"response": ["A Discount!", "Sorry."]}), [forbidden])
    assert scored["contains_passed"].to_list() == [False, True]


def test_regex_searches_with_python_syntax():
    responses = ["see B-1042", "B-1042\n", "B-10425"]
    assert run("regex", {"pattern": r"B-\d{4}(?!\d)"}, response=responses)[0] == [1, 1, 0]
    assert run("regex", {"pattern": r"B-\d{4}", "full_match": True}, response=responses)[0] == [0, 1, 0]


def test_a_bad_pattern_in_the_data_is_that_rows_error():
    rows = pl.DataFrame({"response": ["abc"] * 3, "pattern": ["b", "(", None]})
    assert ek.score(rows, ["regex"])["regex_status"].to_list() == ["scored", "error", "skipped"]


def test_a_pattern_that_backtracks_without_end_is_that_rows_error(monkeypatch):
    monkeypatch.setattr(text, "PATTERN_SECONDS", 0.05)
    found, reasons = run("regex", {"pattern": r"^(a|aa)+$"}, response=["a" * 80 + "!", "aa"])
    assert found == [None, 1]
    assert "took over" in reasons[0]


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("regex", {"pattern": "("}, "not a regular expression"),
        ("regex", {"patern": "a"}, "Did you mean 'pattern'"),
        ("contains", {"text": ""}, "needs some text"),
        ("json_schema", {"schema": {"type": "dict"}}, "not valid at \\$.type"),
        ("json_schema", {"schema": {"enum": {1}}}, "JSON values"),
        ("ndcg", {"k": 0}, "1 or more"),
        ("tool_call_match", {"mode": "fuzzy"}, "'in_order'"),
        ("fluency", {"k": 3}, "no setting 'k'"),
        ("f1", {"threshold": 3}, "0 to 1"),
    ],
)
def test_a_bad_setting_is_refused_at_once(name, settings, message):
    with pytest.raises(ek.EvalkitError, match=message):
        ek.evaluator(name, **settings)


@pytest.mark.parametrize("metric", EXACT, ids=lambda metric: metric.name)
def test_an_empty_frame_gets_its_columns(metric):
    scored = ek.score(pl.DataFrame(schema=dict.fromkeys(metric.needs, pl.String)), [metric])
    assert scored.select(metric.columns).dtypes == [pl.Float64, pl.Boolean, pl.String, pl.String]


def test_embedding_similarity_follows_meaning_not_words():
    responses = [
        "Refunds take five days.",
        "You get your money back within 5 days.",
        "退款需要五天。",
        "Tents take five poles.",
    ]
    (same, paraphrase, chinese, unrelated), _ = run(
        "embedding_similarity", response=responses, ground_truth=responses[:1] * 4
    )
    assert same == 1
    assert min(paraphrase, chinese) > 0.7 > unrelated


@pytest.mark.parametrize(("require", "scores"), [("all", [1, 0, 0, None]), ("any", [1, 1, 0, None])])
@pytest.mark.parametrize("written", [list, json.dumps, str])
def test_each_row_can_bring_its_own_phrases(require, scores, written):
    lists = [["refund", "5 days"], ["refund", "receipt"], ["voucher"], []]
    rows = pl.DataFrame({"response": "A Refund takes 5 days.", "ground_truth": list(map(written, lists))})
    scored = ek.score(rows, [ek.evaluator("contains", require=require, ignore_case=True)])
    assert scored["contains"].to_list() == scores
    assert scored["contains_reason"][2] == "Not found: 'voucher'."
