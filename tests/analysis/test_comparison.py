from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import evalkit as ek
from evalkit.analysis.flips import flipped
from evalkit.criteria.evaluator import Scale
from tests.support.scores import QUALITY, results


def only(baseline, candidate, **settings):
    return ek.compare(baseline, candidate, **settings).row(0, named=True)


def other_rows(**columns):
    height = len(next(iter(columns.values())))
    return results(query=[f"Other {row}" for row in range(height)], **columns)


def test_leading_columns_are_fixed():
    table = ek.compare(results(correct=[1]), results(correct=[1]))
    assert table.columns[:7] == ["evaluator", "delta", "low", "high", "p_value", "n", "verdict"]


def test_pass_or_fail_gets_mcnemars_exact_test():
    row = only(results(correct=[0] * 12 + [1] * 28), results(correct=[1] * 12 + [0] * 2 + [1] * 26))
    assert row["p_value"] == pytest.approx(stats.binomtest(2, 14).pvalue)
    assert (row["delta"], row["n"], row["verdict"], row["test"]) == (0.25, 40, "improved", "McNemar exact")
    assert (row["fixed"], row["broken"]) == (12, 2)


def test_interval_for_pass_or_fail_is_close_to_tangos():
    row = only(results(correct=[0] * 12 + [1] * 28), results(correct=[1] * 12 + [0] * 2 + [1] * 26))

    def tango(delta, gained=12, lost=2, n=40):
        b = -gained - lost + (2 * n - gained + lost) * delta
        q = (np.sqrt(b * b + 8 * n * lost * delta * (1 - delta)) - b) / (4 * n)
        return (gained - lost - n * delta) / np.sqrt(n * (2 * q + delta * (1 - delta)))

    assert [tango(row["low"]), tango(row["high"])] == pytest.approx([1.96, -1.96], abs=0.1)


def test_graded_scores_get_the_exact_permutation_test():
    before, after = [1, 2, 3, 2, 4, 3, 2, 1, 5, 3, 2, 2], [4, 3, 2, 4, 5, 3, 5, 2, 3, 4, 4, 3]
    exact = stats.permutation_test([np.subtract(after, before)], np.mean, permutation_type="samples")
    row = only(results(quality=before), results(quality=after))
    assert row["p_unadjusted"] == pytest.approx(exact.pvalue)


def test_many_rows_agree_with_the_paired_t_test():
    before, after = np.random.default_rng(1).normal([[0], [0.05]], 1, (2, 3000))
    row, test = only(results(words=before), results(words=after)), stats.ttest_rel(after, before)
    assert (row["p_value"], row["low"], row["high"]) == pytest.approx(
        (test.pvalue, *test.confidence_interval()), abs=1e-3
    )


def test_verdict_respects_the_direction():
    table = ek.compare(results(quality=[2] * 10, harm=[2] * 10), results(quality=[3] * 10, harm=[3] * 10))
    assert table.select("delta", "verdict").rows() == [(1, "improved"), (1, "degraded")]


def test_under_ten_units_is_too_few_however_many_rows():
    queries = list("abcdefghi") * 10
    row = only(results(correct=[0] * 90, query=queries), results(correct=[1] * 90, query=queries))
    assert (row["verdict"], row["n"], row["delta"], row["p_value"]) == ("too_few_rows", 9, 1, None)


def test_cluster_column_sets_the_units():
    customers = list("abc") * 10
    runs = [results(correct=[score] * 30, customer=customers) for score in (0, 1)]
    assert (only(*runs)["verdict"], only(*runs, cluster="customer")["verdict"]) == (
        "improved",
        "too_few_rows",
    )


def test_shuffled_copy_shows_no_difference_and_no_certainty():
    scores, queries = [0.1, 0.2, 0.7] * 20, [str(row % 20) for row in range(60)]
    row = only(results(overlap=scores, query=queries), results(overlap=scores[::-1], query=queries[::-1]))
    assert (row["delta"], row["p_value"], row["verdict"], row["n"]) == (0, 1, "inconclusive", 20)
    assert row["low"] < 0 < row["high"]


def test_unmatched_rows_are_left_out_and_reported():
    row = only(results(correct=[1] * 12 + [0] * 30), results(correct=[1] * 12))
    assert (row["n"], row["delta"], row["baseline_unmatched"], row["candidate_unmatched"]) == (12, 0, 30, 0)
    assert "30 baseline and 0 candidate rows" in row["note"]


def test_p_values_are_corrected_for_all_evaluators_and_candidates():
    baseline, better = results(correct=[0] * 6 + [1] * 14), results({"name": "new"}, correct=[1] * 20)
    assert only(baseline, better)["verdict"] == "improved"
    table = ek.compare(baseline, better, baseline)
    assert table.select("candidate", "p_value", "p_unadjusted", "verdict").rows() == [
        ("new", pytest.approx(1 / 16), pytest.approx(1 / 32), "inconclusive"),
        ("candidate 2", 1, 1, "inconclusive"),
    ]
    assert ek.compare(baseline, [better, baseline]).equals(table)


@pytest.mark.parametrize("gap", ["Timed out.", "skipped"])
def test_candidate_cannot_improve_by_leaving_rows_unscored(gap):
    row = only(results(quality=[3] * 40), results(quality=[5] * 30 + [gap] * 10))
    assert (row["delta"], row["verdict"], row["candidate_unscored"]) == (2, "inconclusive", 10)
    assert "25% of the candidate's rows are unscored" in row["note"]
    assert only(results(quality=[3] * 40), results(quality=[1] * 30 + [gap] * 10))["verdict"] == "degraded"


def test_few_unscored_rows_matter_only_if_they_could_undo_the_gain():
    baseline = results(overlap=[0.5] * 100)
    assert only(baseline, results(overlap=[0.9] * 98 + ["x"] * 2))["verdict"] == "improved"
    assert only(baseline, results(overlap=[0.51] * 98 + ["x"] * 2))["verdict"] == "inconclusive"


@pytest.mark.parametrize("values", [[], ["Timed out."] * 12])
def test_candidate_with_nothing_scored_has_too_few_rows(values):
    row = only(results(quality=[3] * 12), results(quality=values))
    assert (row["verdict"], row["n"], row["delta"]) == ("too_few_rows", 0, None)


def test_runs_that_share_few_rows_get_a_labelled_unpaired_test():
    row = only(results(correct=[1] * 56 + [0] * 14), other_rows(correct=[1] * 48 + [0] * 32))
    assert (row["paired"], row["test"], row["n"], row["verdict"]) == (
        False,
        "unpaired permutation",
        70,
        "degraded",
    )
    assert row["p_value"] == pytest.approx(2 * stats.hypergeom.sf(55, 150, 104, 70), abs=0.004)
    # Newcombe's interval for these counts.
    assert (row["low"], row["high"]) == pytest.approx((-0.3339, -0.0524), abs=1e-4)
    assert "unpaired" in row["note"]


def test_key_pairs_rows_after_the_fact():
    cases = list(range(12))
    row = only(results(correct=[0] * 12, case=cases), other_rows(correct=[1] * 12, case=cases), key="case")
    assert (row["paired"], row["fixed"]) == (True, 12)


def test_note_says_when_judge_rubric_or_data_differ():
    before = results(
        {"judges": {"quality": "big"}, "data_version": "aaa"}, quality=[3] * 10, correct=[1] * 10
    )
    edited = {"quality": replace(QUALITY, version="2")}
    after = results({"judges": {"quality": "small"}, "data_version": "bbb"}, edited, quality=[3] * 10)
    note = only(before, after)["note"]
    for words in (
        "judge differs: big",
        "rubric version differs",
        "data version differs",
        "not compared: correct",
    ):
        assert words in note


def test_scores_on_different_scales_are_not_compared():
    wider = {"quality": replace(QUALITY, scale=Scale("ordinal", 1, 10))}
    row = only(results(quality=[4] * 20), results(None, wider, quality=[8] * 20))
    assert (row["verdict"], row["delta"], row["p_value"]) == ("inconclusive", None, None)


def test_runs_must_share_an_evaluator():
    with pytest.raises(ek.EvalkitError, match="share no evaluator"):
        ek.compare(results(correct=[1]), results(quality=[1]))
    with pytest.raises(ek.EvalkitError, match="at least one candidate"):
        ek.compare(results(correct=[1]))


def lengths(make_frame, evaluator):
    queries = [f"Question {row}" for row in range(12)]
    return [
        ek.score(make_frame(query=queries, response=[text] * 12), [evaluator]) for text in ("Long.", "Ok")
    ]


def test_frames_show_their_direction_by_what_passed(make_frame):
    size = ek.evaluator(pl.col("response").str.len_chars(), name="size", threshold=3, higher_is_better=False)
    assert only(*lengths(make_frame, size))["verdict"] == "improved"


def test_direction_that_frames_do_not_show_is_asked_for(make_frame):
    size = ek.evaluator(pl.col("response").str.len_chars(), name="size", higher_is_better=False)
    frames = lengths(make_frame, size)
    assert only(*frames)["verdict"] == "inconclusive" and "evaluators=" in only(*frames)["note"]
    assert only(*frames, evaluators=[size])["verdict"] == "improved"


@given(st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5)), min_size=10, max_size=30))
def test_swapping_the_runs_mirrors_the_result(pairs):
    first, second = (results(quality=scores) for scores in zip(*pairs, strict=True))
    one, other = only(first, second), only(second, first)
    assert (one["delta"], one["low"], one["p_value"]) == pytest.approx(
        (-other["delta"], -other["high"], other["p_value"])
    )
    assert -4 <= one["low"] <= one["delta"] <= one["high"] <= 4


def test_flipped_rows_come_with_both_answers_and_broken_first():
    before = results(quality=[1, 5, 4, 5], query=list("abcd"), response=["a1", "b1", "c1", "d1"])
    after = results(quality=["x", 5, 2, 4], query=list("dcba"), response=["d2", "c2", "b2", "a2"])
    shown = "change", "query", "baseline_response", "candidate_response", "baseline_row", "candidate_row"
    assert flipped(before, after).select(shown).rows() == [
        ("broken", "b", "b1", "b2", 1, 2),
        ("fixed", "a", "a1", "a2", 0, 3),
    ]
    assert flipped(before, after, limit=1)["change"].to_list() == ["broken"]


def test_new_threshold_alone_flips_nothing():
    stricter = results(None, {"quality": QUALITY.with_threshold(5)}, quality=[4] * 3)
    assert flipped(results(quality=[4] * 3), stricter).is_empty()
