import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

import evalkit as ek
from evalkit.analysis.attempts import by_scenario
from evalkit.analysis.summaries import performance
from evalkit.jobs import Usage
from tests.support.scores import results

FILTERED = "The provider's content filter blocked the reply."


def only(scored, **settings):
    return ek.summary(scored, **settings).row(0, named=True)


def test_leading_columns_are_fixed():
    names = "evaluator mean low high pass_rate pass_low pass_high scored skipped errors"
    assert ek.summary(results(correct=[1])).columns[:10] == names.split()


@pytest.mark.parametrize(
    ("passes", "rows"), [(10, 10), (0, 10), (1, 1), (7, 30), (999, 1000), (40_000, 90_000)]
)
def test_pass_rate_has_wilsons_interval(passes, rows):
    row = only(results(correct=[1] * passes + [0] * (rows - passes)))
    wilson = tuple(binomtest(passes, rows).proportion_ci(method="wilson"))
    assert (row["pass_low"], row["pass_high"]) == pytest.approx(wilson, abs=1e-6)
    assert (row["low"], row["high"]) == pytest.approx(wilson, abs=1e-6)


def test_equal_scores_keep_an_interval_that_leans_to_the_far_end():
    row = only(results(quality=[4] * 30))
    assert row["low"] < 3.7 and 4.1 < row["high"] < 4.2


def test_equal_scores_on_an_open_scale_have_no_interval():
    row = only(results(words=[12] * 30))
    assert (row["mean"], row["low"], row["high"], row["pass_rate"]) == (12, None, None, None)


def test_large_samples_get_the_textbook_interval():
    scores = np.random.default_rng(0).normal(1e6, 3, 20_000)
    row, margin = only(results(words=scores)), 1.96 * scores.std() / len(scores) ** 0.5
    assert (row["mean"] - row["low"], row["high"] - row["mean"]) == pytest.approx((margin, margin), rel=0.01)


@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9)), min_size=1, max_size=40))
def test_interval_holds_the_mean_and_stays_on_the_scale(rows):
    scores, queries = zip(*rows, strict=True)
    row = only(results(overlap=scores, query=list(map(str, queries))))
    assert 0 <= row["low"] <= row["mean"] <= row["high"] <= 1 and row["low"] < row["high"]
    assert row["mean"] == pytest.approx(np.mean(scores))


def test_repeating_rows_does_not_narrow_an_interval():
    scores, queries = [1, 3, 4, 5, 5, 2], list("abcdef")
    once, often = (only(results(quality=scores * times, query=queries * times)) for times in (1, 20))
    for name in ("low", "high", "pass_low", "pass_high", "units"):
        assert often[name] == pytest.approx(once[name])
    assert often["scored"] == 120 and "units: 6" in often["note"]


def test_cluster_column_defines_the_units_and_rows_without_a_value_stand_alone():
    scored = results(correct=[1, 1, 0, 0, 1, 0], customer=["a", "a", "b", "b", None, None])
    assert only(scored, cluster="customer")["units"] == 4
    assert only(scored, cluster="customer")["low"] < only(scored)["low"]


def test_errors_stand_beside_a_perfect_pass_rate():
    row = only(results(correct=[1] * 5 + ["Timed out."] * 4 + ["skipped"]))
    assert (row["pass_rate"], row["scored"], row["errors"], row["skipped"]) == (1, 5, 4, 1)
    assert row["note"] == "5 of 10 scored."


@pytest.mark.parametrize("values", [[], ["Timed out."]])
def test_nothing_scored_is_no_mean(values):
    row = only(results(quality=values))
    assert (row["mean"], row["pass_rate"], row["scored"], row["errors"]) == (None, None, 0, len(values))


def test_filtered_rows_are_defects_in_the_worst_case():
    row = only(results(harm=[0] * 7 + [6, FILTERED, FILTERED, "connection refused"]))
    assert (row["defect_rate"], row["filtered"], row["defect_worst"]) == pytest.approx((1 / 8, 2, 3 / 10))
    assert only(results(harm=[FILTERED]))["defect_worst"] == 1
    assert only(results(quality=[1, FILTERED]))["defect_rate"] is None


def test_providers_refusal_is_counted_as_filtered(endpoint):
    endpoint.refuse("content_filter")
    run = ek.evaluate(pl.DataFrame({"response": ["..."]}), ["violence"], judge=endpoint.model)
    assert ek.summary(run).select("filtered", "defect_worst", "pass_rate").row(0) == (1, 1, None)


def test_groups_are_summarised_as_if_alone_and_null_is_a_group():
    table = ek.summary(results(quality=[5, 1, 4, 2, "skipped"], group=["b", "a", "b", None, "c"]), by="group")
    assert table.select("group", "mean", "rows").rows() == [
        ("a", 1, 1),
        ("b", 4.5, 2),
        ("c", None, 1),
        (None, 2, 1),
    ]
    assert table["low"][1] == pytest.approx(only(results(quality=[5, 4]))["low"])


def test_grouping_columns_may_be_named_like_the_tables_own():
    table = ek.summary(results(correct=[1, 0], mean=["x", "y"], tags=[["a"], ["b"]]), by=["mean", "tags"])
    assert table.select("by_mean", "tags", "mean").rows() == [("x", "a", 1), ("y", "b", 0)]


@pytest.mark.parametrize("argument", ["by", "cluster"])
def test_unknown_column_is_named(argument):
    with pytest.raises(ek.EvalkitError, match=f"{argument}='topics' is not a column.*Did you mean 'topic'"):
        ek.summary(results(correct=[1], topic=["a"]), **{argument: "topics"})


def test_scored_frame_is_summarised_like_a_run(make_frame):
    frame = make_frame(question=["a", "a", "b"], answer=["x y", "x", None], ground_truth=["x y", "x y", "z"])
    assert ek.summary(ek.score(frame, ["f1"])).equals(ek.evaluate(frame, ["f1"]).summary())


def test_exported_rows_are_summarised_like_their_run(tmp_path):
    frame = pl.DataFrame(
        {"query": list("abc"), "response": ["x y", "x", "z"], "ground_truth": ["x y", "q", None]}
    )
    run = ek.evaluate(frame, ["f1"])
    exported = ek.load(run.export(tmp_path / "rows.csv"))
    assert ek.summary(exported).equals(run.summary())
    with pytest.raises(ek.EvalkitError, match="'0,5', which is no number"):
        ek.summary(exported.with_columns(f1=pl.lit("0,5")))


def test_frame_takes_a_custom_scale_from_its_evaluator():
    stars = ek.evaluator(pl.col("response").str.len_chars(), name="stars", scale=(1, 5))
    scored = ek.score(pl.DataFrame({"response": ["*****"] * 9 + ["**"]}), [stars])
    assert only(scored, evaluators=[stars])["high"] <= 5


@pytest.mark.parametrize(
    ("source", "advice"), [(pl.DataFrame({"a": [1]}), "no score columns"), ("run-1", "open_run")]
)
def test_what_is_not_scored_is_refused(source, advice):
    with pytest.raises(ek.EvalkitError, match=advice):
        ek.summary(source)


def test_performance_has_usage_by_role_and_the_latency_of_answered_rows():
    usage = {"judge": Usage(3, 900, 60, 0, None), "target": Usage(3, 30, 20, 0, 0.01)}
    scored = results(
        {"usage": usage}, correct=[1, 1, "x"], latency=[1.0, 3.0, 60.0], target_error=[None, None, "x"]
    )
    table = performance(scored).select("role", "input_tokens", "cost", "latency_p50")
    assert table.rows() == [("judge", 900, None, None), ("target", 30, 0.01, 2)]
    assert performance(results(correct=[1])).is_empty()


def simulation(outcomes):
    rows = [(name, repeat, score) for name, scores in outcomes.items() for repeat, score in enumerate(scores)]
    scenario, repeat, scores = map(list, zip(*rows, strict=True))
    return results(correct=scores, scenario=scenario, repeat=repeat, stop_reason=["done"] * len(rows))


def test_scenarios_show_whether_all_or_any_repeats_passed_and_an_error_is_never_a_pass():
    scored = simulation(
        {"a": [1, 1], "b": [1, 0], "c": [0, 0], "d": [1, "x"], "e": [0, "x"], "f": [1, "skipped"]}
    )
    assert by_scenario(scored).select("all_passed", "any_passed").rows() == [
        (True, True), (False, True), (False, False), (None, True), (False, None), (True, True),
    ]  # fmt: skip


def test_summary_of_a_simulation_has_the_shares_of_scenarios():
    row = only(simulation({"a": [1, 1], "b": [1, 0], "c": [0, 1], "d": [0, 0], "e": [1, "x"]}))
    assert (row["all_passed"], row["any_passed"], row["units"]) == (0.25, 0.75, 5)


def test_repeat_scored_by_turn_passes_only_if_all_its_turns_do():
    scored = results(correct=[1, 0, 1, 1], scenario=["a"] * 4, repeat=[1, 1, 2, 2], stop_reason=["done"] * 4)
    assert by_scenario(scored).select("repeats", "passed", "all_passed").row(0) == (2, 1, False)


def test_other_data_has_no_scenarios():
    with pytest.raises(ek.EvalkitError, match="not simulated"):
        by_scenario(results(correct=[1]))
