import json
from functools import partial
from typing import Literal

import numpy as np
import polars as pl
import pytest

import evalkit as ek
from tests.support.frames import column


def cells(evaluator, **columns):
    return ek.score(pl.DataFrame(columns), [evaluator]).select(evaluator.columns).rows()


def test_a_function_reads_the_fields_that_its_parameters_name(make_frame):
    @ek.evaluator
    def cites(response: str, order: str, note: str = "none") -> tuple[bool, str]:
        return order in response, note

    scored = ek.score(make_frame(answer=["See 007.", "See 7."], order=["007", "007"]), [cites])
    assert column(scored, "cites_passed") == [True, False]
    assert column(scored, "cites_reason") == ["none", "none"]


def test_a_number_has_no_pass_or_fail_until_it_has_a_threshold():
    def length(response) -> int:
        return len(response)

    assert cells(ek.evaluator(length), response=["abc"]) == [(3, None, None, "scored")]
    short = ek.evaluator(threshold=2, higher_is_better=False)(length)
    assert [passed for _, passed, *_ in cells(short, response=["ab", "abc"])] == [True, False]


@pytest.mark.parametrize(
    ("annotation", "kind", "high"),
    [
        (bool, "boolean", 1),
        ("tuple[bool, str] | bool | None", "boolean", 1),
        (Literal[1, 2, 3], "ordinal", 3),
        (tuple[float, str], "continuous", None),
        ("NotImported", "continuous", None),
    ],
)
def test_the_return_type_gives_the_scale(annotation, kind, high):
    def check(response):
        return len(response)

    check.__annotations__ = {"response": "NotImported", "return": annotation}
    scale = ek.evaluator(check).scale
    assert (scale.kind, scale.high) == (kind, high)


def test_a_plain_check_passes_and_fails_without_an_annotation():
    @ek.evaluator
    def polite(response):
        if not response:
            return None
        found = "please" in response or response.startswith("Thanks")
        return found, "looked"

    short = ek.evaluator(lambda response: len(response) < 3, name="short")
    assert cells(polite, response=["please"]) == [(1, True, "looked", "scored")]
    assert cells(short, response=["long"]) == [(0, False, None, "scored")]


def test_an_unannotated_number_is_never_taken_for_a_check():
    def mixed(response):
        found = response == "x"
        found += 2
        return found

    assert cells(ek.evaluator(mixed), response=["x"]) == [(3, None, None, "scored")]


def is_first(response):
    return {"a": True, "b": np.False_, "c": 0}[response]


def test_a_function_that_returns_booleans_is_a_check_wherever_it_runs():
    rows = pl.DataFrame({"response": ["a", "b", "c", "unknown"]})
    scored = ek.score(rows, [is_first])
    run = ek.open_run(ek.evaluate(rows, [is_first]).id)
    assert (run.info.measures[0].scale.kind, run.summary()["pass_rate"].item()) == ("boolean", 1 / 3)
    for each in (run.resume(), ek.evaluate(run.spec), ek.save_run(scored, [is_first])):
        assert each.to_polars()["is_first_passed"].to_list() == [True, False, False, None]
    assert scored["is_first_passed"].to_list() == [True, False, False, None]


@pytest.mark.parametrize(
    ("returned", "options", "passed"),
    [
        ([1, 0], {}, [None, None]),
        ([False, 0.7], {}, [None, None]),
        ([True, False], {"threshold": None}, [None, None]),
        ([True, False], {"higher_is_better": False}, [False, True]),
    ],
)
def test_what_an_unannotated_function_returns_decides_whether_it_passes(returned, options, passed):
    check = ek.evaluator(lambda response: returned[int(response)], name="n", **options)
    assert [cell[1] for cell in cells(check, response=["0", "1"])] == passed


@pytest.mark.parametrize(
    ("returned", "score", "status"),
    [
        (np.True_, 1, "scored"),
        (np.float32(0.5), 0.5, "scored"),
        ({"score": 0.5, "reason": "half"}, 0.5, "scored"),
        (None, None, "skipped"),
        ((None, "not English"), None, "skipped"),
        (2, None, "error"),
        (10**400, None, "error"),
        (float("nan"), None, "error"),
        ("0.5", None, "error"),
        ([0.5, 0.5], None, "error"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_only_a_score_on_the_scale_counts(returned, score, status):
    ((found, _, reason, state),) = cells(
        ek.evaluator(lambda response: returned, name="n", scale=(0, 1)), response=["a"]
    )
    assert (found, state) == (score, status)
    assert reason or status == "scored"


def test_an_exception_is_that_rows_error():
    @ek.evaluator
    async def number(response) -> float:
        return float(response)

    good, bad = cells(number, response=["1.5", "many"])
    assert (good[0], bad[3]) == (1.5, "error")
    assert "ValueError" in bad[2]


def test_arguments_bound_by_partial_are_not_fields():
    def short(response, limit) -> bool:
        return len(response) <= limit

    assert cells(ek.evaluator(partial(short, limit=2)), response=["abc"], limit=[9])[0][1] is False


def test_a_function_of_messages_scores_conversations_in_a_stored_run():
    @ek.evaluator(threshold=3, higher_is_better=False)
    def user_turns(messages) -> int:
        return sum(message["role"] == "user" for message in messages)

    run = ek.evaluate(ek.sample("conversations"), [user_turns])
    assert ek.open_run(run.id).summary().select("scored", "pass_rate").row(0) == (12, 11 / 12)


def test_an_expression_scores_whole_columns():
    quick = ek.evaluator((pl.col("seconds") < 2).alias("quick"))
    assert [cell[1::2] for cell in cells(quick, seconds=[1, 3, None])] == [
        (True, "scored"),
        (False, "scored"),
        (None, "skipped"),
    ]


def test_an_expression_can_read_tool_calls():
    names = pl.col("tool_calls").list.eval(pl.element().struct.field("name"))
    cancels = ek.evaluator(names.list.contains("cancel_order"), name="cancels", higher_is_better=False)
    assert ek.score(ek.sample("agent_turns"), [cancels])["cancels_passed"].not_().sum() == 2


def test_an_expression_that_fails_on_one_row_scores_the_others():
    number = ek.evaluator(pl.col("response").cast(pl.Float64), name="number", scale=(0, 5))
    found = cells(number, response=["1", "many", "2", "9", "NaN"])
    assert [cell[0] for cell in found] == [1, None, 2, None, None]
    assert [cell[3] for cell in found] == ["scored", "error", "scored", "error", "error"]


def test_a_rubric_is_scored_by_the_judge_and_a_new_threshold_costs_nothing(endpoint):
    warm = ek.Rubric("warm", "Is {{ item.response }} warm?", levels={1: "cold", 2: "plain", 3: "warm"})
    rows = pl.DataFrame({"response": ["Hello!"], "context": ["not for the judge"]})
    assert ek.score(rows, [warm], judge=endpoint.model).select("warm", "warm_passed").row(0) == (3, True)
    cool = ek.evaluator(warm, threshold=1, higher_is_better=False)
    assert ek.score(rows, [cool], judge=endpoint.model)["warm_passed"].item() is False
    (sent,) = map(json.dumps, endpoint.requests)
    assert "Hello!" in sent
    assert "not for the judge" not in sent


@pytest.mark.parametrize(
    ("settings", "kind", "threshold"),
    [
        ({}, "boolean", 1),
        ({"higher_is_better": False}, "boolean", 0),
        ({"levels": {False: "no", True: "yes"}, "threshold": None}, "boolean", None),
        ({"levels": {1: "bad", 5: "good"}}, "ordinal", 3),
        ({"scale": (0, 10)}, "continuous", 5),
    ],
)
def test_a_rubrics_scale_gives_its_threshold(settings, kind, threshold):
    rubric = ek.Rubric("mine", "Is it good?", **settings)
    assert (rubric.scale.kind, rubric.threshold, rubric.needs) == (kind, threshold, ("response",))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ek.evaluator(lambda response: 1), "lambda has no name"),
        (lambda: ek.evaluator(lambda **row: 1, name="n"), "name the fields"),
        (lambda: ek.evaluator(3), "takes a function"),
        (lambda: ek.evaluator(len, name="n", treshold=1), "Did you mean 'threshold'"),
        (lambda: ek.evaluator("f1", threshold="high"), "has to be a number"),
        (lambda: ek.evaluator(pl.col("response").str.len_chars()), "needs a name"),
        (lambda: ek.evaluator(pl.col("response").str.to_lowercase(), name="n"), "booleans or numbers"),
        (lambda: ek.evaluator(pl.col("response").is_duplicated(), name="n"), "across rows"),
        (lambda: ek.evaluator(pl.all().is_null(), name="n"), "name the fields"),
        (lambda: ek.Rubric("r", " "), "needs a question"),
        (lambda: ek.Rubric("r", "Good?", levels={1: "only"}), "two or more"),
        (lambda: ek.Rubric("r", "Good?", levels=["bad", "good"]), "cannot be read"),
        (lambda: ek.Rubric("r", "Good?", levels={0: "a", 1: "b"}, scale=(0, 5)), "both levels and a scale"),
        (lambda: ek.Rubric("r", "Good?", scale=(5, 1)), "low under high"),
        (lambda: ek.Rubric("r", "Good?", threshold=3), "cannot be its threshold"),
        (lambda: ek.Rubric("r", "Good?", scopes="session"), "scopes is"),
    ],
)
def test_a_mistake_in_a_definition_is_explained_at_once(make, message):
    with pytest.raises(ek.EvalkitError, match=message):
        make()


def test_a_parameter_gets_the_type_that_it_is_annotated_with():
    @ek.evaluator
    def agrees(ok: bool, count: "int | None", weight: float, code: str) -> bool:
        return ok and count == 1 and weight < 1 and code.startswith("4")

    found = cells(
        agrees, ok=["TRUE", "false", "maybe"], count=["1.0"] * 3, weight=[" 0.50"] * 3, code=[42] * 3
    )
    assert [cell[0] for cell in found] == [1, 0, None]
    assert found[2][3] == "error"
    assert "ok is 'maybe', which is no bool" in found[2][2]


def test_an_expression_that_meets_text_says_to_cast():
    assert ".cast(" in cells(ek.evaluator(pl.col("label") > 0, name="good"), label=["1"])[0][2]


def test_a_field_in_single_braces_is_refused_before_it_is_paid_for():
    with pytest.raises(ek.EvalkitError, match=r"Write \{\{ground_truth\}\}"):
        ek.Rubric("same", "Does {{response}} match {reference}?")
    assert ek.Rubric("filled", "Is {{response}} free of gaps such as {name}?").needs == ("response",)


def test_levels_that_yaml_read_as_booleans_say_to_quote_them():
    with pytest.raises(ek.EvalkitError, match="in quotes"):
        ek.Rubric("polite", "Is {{response}} polite?", levels={0: False, 1: True})
