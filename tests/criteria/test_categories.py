import json
from enum import Enum
from itertools import cycle
from typing import Literal

import polars as pl
import pytest

import evalkit as ek
from evalkit.criteria.serialization import from_spec, to_spec
from evalkit.report import figures
from tests.support.judging import numbered, verdicts

ROWS = pl.DataFrame({"query": list("abcd"), "response": ["late", "late", "wrong", "none"]})
CAUSE = ek.Rubric(
    "cause", "What went wrong in {{response}}?", categories={"late": "Too slow.", "wrong": "", "none": ""}
)


class Cause(Enum):
    LATE, WRONG, NONE = "late", "wrong", "none"


def literal(response) -> Literal["late", "wrong", "none"]:
    return response


def member(response) -> tuple[Cause, str]:
    return Cause(response), "Why."


def text(response) -> str:
    return response


def unannotated(response):
    return response


@pytest.mark.parametrize("function", [literal, member, text, unannotated])
def test_a_function_may_return_a_category(function):
    plain, checked = (
        ek.evaluator(function, name="plain"),
        ek.evaluator(function, name="checked", passing="none"),
    )
    scored = ek.score(ROWS, [plain, checked])
    assert scored["plain"].to_list() == scored["checked"].to_list() == ROWS["response"].to_list()
    assert (scored["plain_passed"].count(), scored["checked_passed"].to_list()) == (
        0,
        [False, False, False, True],
    )
    assert [from_spec(json.loads(json.dumps(to_spec(one)))) for one in (plain, checked)] == [plain, checked]


def test_what_is_no_category_is_an_error():
    rows = pl.DataFrame({"response": ["late", "other", "0.5"]})
    scored = ek.score(rows, [literal, unannotated])
    assert scored.select("literal_status", "unannotated_status").rows()[1:] == [
        ("error", "scored"),
        ("error", "error"),
    ]


def test_text_among_booleans_is_never_a_pass():
    mixed = ek.evaluator(lambda response: response == "late" or "It is broken", name="mixed", threshold=1)
    assert ek.score(ROWS, [mixed]).select("mixed_passed", "mixed_status").rows()[1:3] == [
        (True, "scored"),
        (None, "error"),
    ]


def test_a_judge_picks_a_category_and_repeats_take_the_commonest(endpoint):
    replies = cycle(["Late", "wrong", "late"])
    endpoint.reply = lambda body: verdicts(body, next(replies))
    scored = ek.score(numbered(1), [CAUSE], judge=endpoint.model, repeats=3)
    assert scored.select("cause", "cause_unstable").row(0) == ("late", True)
    assert "late: Too slow.\nwrong\n" in endpoint.requests[0]["messages"][0]["content"]
    assert from_spec(json.loads(json.dumps(to_spec(CAUSE)))) == CAUSE


def test_naming_other_passing_categories_is_not_answered_from_the_cache(endpoint):
    for passing, passed in [("none", True), ("late", False)]:
        scored = ek.score(numbered(1), [ek.evaluator(CAUSE, passing=passing)], judge=endpoint.model)
        assert scored.select("cause", "cause_passed").row(0) == ("none", passed)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ek.Rubric("r", "Which?", categories=["a", "A"]), "different categories"),
        (lambda: ek.evaluator(CAUSE, passing="fine"), "no category"),
        (lambda: ek.evaluator(CAUSE, threshold=1), "passing="),
        (lambda: ek.evaluator("f1", passing="a"), "no setting"),
    ],
)
def test_a_mistake_is_explained(make, message):
    with pytest.raises(ek.EvalkitError, match=message):
        make()


@pytest.mark.parametrize("stored", [True, False])
def test_categories_are_summarised_as_shares(stored):
    source = (ek.evaluate if stored else ek.score)(ROWS, [literal, unannotated, "json_validity"])
    for row in ek.summary(source, evaluators=[ek.evaluator(unannotated)]).head(2).to_dicts():
        assert (row["mean"], row["pass_rate"], row["scored"], row["errors"]) == (None, None, 4, 0)
        assert (row["shares"][0]["category"], row["shares"][0]["share"], len(row["shares"])) == (
            "late",
            0.5,
            3,
        )
    assert ek.summary(source, by="response")["shares"][0][0]["share"] == 1


def test_a_comparison_of_categories_has_a_verdict_only_if_some_pass(tmp_path):
    both = [ek.evaluator(text, name="plain"), ek.evaluator(text, name="checked", passing="none")]
    old, new = (
        ek.evaluate(numbered(20).with_columns(response=pl.lit(said)), both) for said in ("none", "<b>late")
    )
    plain, checked = ek.compare(old, new).to_dicts()
    assert (plain["verdict"], plain["candidate_mean"], checked["verdict"]) == (
        "inconclusive",
        None,
        "degraded",
    )
    assert "b&gt;late" not in new.to_html(tmp_path / "bare.html", rows=False, baseline=old).read_text(
        encoding="utf-8"
    )
    assert "plain: <b>late 100%" in repr(new)
    assert "<b>late" not in new.to_html(tmp_path / "report.html", baseline=old).read_text(encoding="utf-8")
    assert ek.save_run(new.to_polars(), both).summary()["shares"].equals(new.summary()["shares"])
    assert ek.runs().height == 3


def test_a_comparison_says_how_the_shares_moved():
    old, new = (
        ek.evaluate(rows, [literal]) for rows in (ROWS.with_columns(response=pl.lit("none")), ROWS.head(2))
    )
    assert "The shares went from none 100% to late 100%" in ek.compare(old, new)["note"].item()


def test_labels_may_be_categories():
    run = ek.evaluate(ROWS, [literal])
    for row, category in enumerate(["Late", "wrong", "wrong", "none"]):
        run.label("literal", row, category)
    assert ek.agreement(run, "literal").select("n", "agreement").row(0) == (4, 0.75)
    assert ek.disagreements(run, "literal").select("category", "label").rows() == [("late", "wrong")]
    assert ek.confusion(run, "literal")["judge_late"].to_list() == [1, 0, 1]
    with pytest.raises(ek.EvalkitError, match="one of late, wrong, none"):
        run.label("literal", 0, "slow")


def test_a_category_beside_a_pass_or_fail_counts_as_one():
    run = ek.evaluate(ROWS, [ek.evaluator(literal, passing="none")])
    for row, label, author in [(0, "late", "a"), (1, True, "a"), (3, "none", "a"), (3, True, "b")]:
        run.label("literal", row, label, author=author)
    assert run.to_polars()["literal_label"].to_list() == [False, True, None, True]
    found = ek.agreement(run, "literal").select("n", "false_fail", "people_agreement")
    assert found.row(0) == (3, 1, 1)


def test_the_chart_names_each_category_and_counts_the_rarest_together():
    run = ek.evaluate(
        pl.DataFrame({"response": list("aabcdefghij")}),
        [ek.evaluator(lambda response: response, name="kind")],
    )
    figure = figures.distribution(run.results, run.info.measures[0])
    assert figure["layout"]["yaxis"]["ticktext"] == [*"abcdefg", "3 others"]
    assert [bar["x"] for bar in figure["data"]] == [[2], *[[1]] * 6, [3]]


def test_a_category_that_yaml_read_as_a_boolean_is_explained():
    with pytest.raises(ek.EvalkitError, match="put quotes around yes"):
        ek.Rubric("kind", "Which?", categories=[True, False, "maybe"])
