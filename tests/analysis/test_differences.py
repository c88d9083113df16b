from dataclasses import replace

import numpy as np
import pytest

import evalkit as ek
from tests.support.endpoint import Endpoint
from tests.support.judging import numbered, verdicts
from tests.support.scores import MEASURES, QUALITY, results

RAG = MEASURES | {"retrieval": replace(QUALITY, name="retrieval")}


def only(baseline, candidate):
    return ek.compare(baseline, candidate).row(0, named=True)


def test_fall_in_the_pass_rate_is_a_regression_though_the_mean_rises():
    row = only(results(quality=[4] * 300), results(quality=[2] * 60 + [5] * 240))
    assert (row["verdict"], row["delta"], row["pass_delta"]) == (
        "degraded",
        pytest.approx(0.4),
        pytest.approx(-0.2),
    )
    assert row["note"] == "The pass rate went from 100% to 80%."


def test_gain_that_a_gate_would_stop_is_not_called_improved():
    row = only(results(quality=[4] * 300), results(quality=[2] * 5 + [5] * 295))
    assert row["verdict"] == "inconclusive" and "went from 100% to 98%" in row["note"]


@pytest.mark.parametrize("name", ["lenient", "strict"])
def test_same_answers_under_two_judges_get_no_verdict(endpoint, name):
    endpoint.reply = lambda body: verdicts(body, 2)
    before = ek.evaluate(numbered(20), ["relevance"], judge=endpoint.make_model("strict"))
    with Endpoint(lambda body: verdicts(body, 5)) as other:
        row = only(before, ek.evaluate(numbered(20), ["relevance"], judge=other.make_model(name)))
    assert (row["verdict"], row["p_value"], row["delta"]) == ("inconclusive", None, 3)
    assert row["note"].startswith("No verdict on the system. The judge differs")


def test_inconclusive_says_what_could_hide_and_about_how_many_rows_would_settle_it():
    def runs(size):
        return results(correct=np.resize([1] * 46 + [0] * 4, size)), results(
            correct=np.resize([0] * 7 + [1] * 43, size)
        )

    row = only(*runs(50))
    assert row["verdict"] == "inconclusive" and row["could_hide"] == -row["pass_low"]
    assert (
        "A fall of up to 20 points" in row["note"]
        and "About 480 rows would settle a change of 6 points" in row["note"]
    )
    assert only(*runs(row["rows_needed"]))["verdict"] == "degraded"


def test_attempts_give_pass_k_with_intervals_in_summaries_and_comparisons():
    def run(scores):
        return results(correct=scores, query=[str(n // 4) for n in range(400)], attempt=[1, 2, 3, 4] * 100)

    steady, flaky = run([0] * 40 + [1] * 360), run([0, 1, 1, 1] * 40 + [1] * 240)
    row = ek.summary(flaky).row(0, named=True)
    assert (row["pass_rate"], row["all_passed"], row["any_passed"], row["attempts"]) == (0.9, 0.6, 1, 4)
    assert (row["all_low"], row["all_high"], row["any_low"]) == pytest.approx((0.502, 0.691, 0.963), abs=1e-3)
    assert "key=" not in row["note"]
    row = only(steady, flaky)
    assert (row["verdict"], row["delta"], row["all_delta"]) == ("degraded", 0, pytest.approx(-0.3))


def test_equal_rows_are_separate_cases_and_a_datasets_own_attempt_column_is_none():
    twins = results(correct=[1, 1, 1, 0], query=["Same"] * 4, attempt=[1, 2, 1, 2])
    assert ek.summary(twins)["all_passed"].item() == 0.5
    assert "all_passed" not in ek.summary(results(correct=[1] * 4, attempt=[1, 2, 1, 2]))


def test_rows_that_were_not_sampled_are_counted_apart():
    sample = results(correct=[1] * 15 + [0] * 5 + ["not_sampled"] * 80)
    counts = ek.summary(sample).select("pass_rate", "rows", "skipped", "errors", "not_sampled")
    assert counts.row(0) == (0.75, 20, 0, 0, 80)
    row = only(results(correct=[1] * 100), sample)
    assert (row["n"], row["broken"], row["candidate_unscored"], row["baseline_unmatched"]) == (20, 5, 0, 0)


def test_broken_rows_are_put_down_to_retrieval_or_generation():
    before = results(None, RAG, correct=[1] * 30, retrieval=[5] * 30, context=["Right"] * 30)
    contexts = ["Wrong"] * 9 + ["Also right"] * 2 + ["Right"] * 19
    after = results(None, RAG, correct=[0] * 12 + [1] * 18, retrieval=[1] * 9 + [5] * 21, context=contexts)
    assert "12 rows broke: 9 from retrieval and 3 from generation." in only(before, after)["note"]
    causes = ek.flipped(before, after).select("evaluator", "cause").rows()
    assert (
        causes == [("correct", "retrieval")] * 9 + [("correct", "generation")] * 3 + [("retrieval", None)] * 9
    )
