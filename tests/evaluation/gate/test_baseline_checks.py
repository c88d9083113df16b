from dataclasses import replace

import numpy as np
import pytest

from benchmarks.regressions import PARTIAL, TOTAL_OR_STRUCTURAL, UNCHANGED, stopped
from evalkit.analysis.comparison import compare
from evalkit.criteria.evaluator import Scale
from evalkit.evaluation.gate.check import check
from evalkit.evaluation.gate.requirements import Gate
from tests.support.scores import QUALITY, results


def reasons(baseline, run, **settings):
    return " ".join(check(run, Gate(**settings), baseline).reasons)


def asked(prefix, count):
    return [f"{prefix} {number}" for number in range(count)]


def test_pass_rate_that_falls_while_the_mean_rises_is_a_regression():
    said = reasons(results(quality=[4] * 300), results(quality=[2] * 60 + [5] * 240))
    assert said == "quality is worse than in the baseline: the pass rate fell from 100% to 80% (300 rows)."


def test_mean_that_falls_while_every_row_passes_is_a_regression():
    assert "the mean fell from 5.00 to 3.00" in reasons(results(quality=[5] * 30), results(quality=[3] * 30))
    assert "the mean rose from 0.00 to 2.00" in reasons(results(harm=[0] * 30), results(harm=[2] * 30))


@pytest.mark.parametrize("size", [30, 3000])
def test_five_rows_that_break_fail_however_many_evaluators_and_slices_there_are(size):
    def run(broken):
        scores = np.array([0] * broken + [1] * (size - broken))
        return results(correct=scores, overlap=scores, quality=[4] * size, topic=list("abc") * (size // 3))

    assert "correct is worse" in reasons(run(0), run(5))
    assert not reasons(run(0), run(4))
    assert not reasons(run(5), run(0))


def test_max_broken_is_a_hard_limit_that_fixed_rows_do_not_offset():
    before, after = results(correct=[1] * 20 + [0] * 10), results(correct=[0] + [1] * 29)
    assert not reasons(before, after, max_broken=1)
    assert reasons(before, after, max_broken=0) == "1 row broke, and at most 0 may."
    assert "1 row broke in correct" in reasons(before, after, max_broken={"correct": 0})


@pytest.mark.parametrize("scores", [[1] * 29 + ["skipped"], [1] * 29 + ["Timed out."], [1] * 29])
def test_row_cannot_escape_max_broken_by_going_unscored_or_missing(scores):
    said = reasons(results(correct=[1] * 30), results(correct=scores), max_broken=0, allow_errors=True)
    assert "1 row that passed now went unscored or missing" in said


def test_max_broken_fails_where_broken_rows_cannot_be_counted():
    other = results(correct=[1] * 30, query=asked("Other", 30))
    assert "cannot be counted" in reasons(results(correct=[1] * 30), other, max_broken=0)
    assert "cannot be counted" in reasons(results(words=[1] * 30), results(words=[1] * 30), max_broken=0)


def test_max_fall_fails_a_comparison_that_leaves_too_much_open():
    few, many = results(correct=[1] * 12), results(correct=[1] * 300)
    assert "may have fallen by 24 points" in reasons(few, few, max_fall=0.05)
    assert not reasons(many, many, max_fall=0.05)


@pytest.mark.parametrize(
    ("info", "measure", "reason"),
    [
        ({}, replace(QUALITY, scale=Scale("ordinal", 1, 10)), "scale or direction differs"),
        ({}, replace(QUALITY, higher_is_better=False), "scale or direction differs"),
        ({}, replace(QUALITY, version="2"), "rubric version differs"),
        ({"scope": "conversation"}, QUALITY, "scope differs"),
        ({"judges": {"quality": "lenient"}}, QUALITY, "judge differs"),
        ({"spec": {"judge": {"name": "big", "reasoning_effort": "low"}}}, QUALITY, "reasoning_effort=low"),
        ({"spec": {"evaluators": [{"rubric": "Is it there?"}]}}, QUALITY, "definition differs"),
    ],
)
def test_scores_that_mean_something_else_now_fail_and_say_why(info, measure, reason):
    old = {
        "judges": {"quality": "big"},
        "spec": {"judge": {"name": "big"}, "evaluators": [{"rubric": "Good?"}]},
    }
    said = reasons(
        results(old, quality=[4] * 30), results(old | info, {"quality": measure}, quality=[5] * 30)
    )
    assert "quality cannot be compared" in said and reason in said


def test_missing_evaluator_fails_and_a_new_one_does_not():
    both, one = results(correct=[1] * 30, quality=[4] * 30), results(correct=[1] * 30)
    assert "quality scored the baseline but not this run" in reasons(both, one)
    assert "correct scored the baseline but not this run" in reasons(one, results(quality=[4] * 30))
    assert not reasons(one, both)


@pytest.mark.parametrize("threshold", [1, None])
def test_lower_threshold_hides_nothing(threshold):
    lenient = results(None, {"quality": replace(QUALITY, threshold=threshold)}, quality=[2] * 60 + [5] * 240)
    assert "from 100% to 80%" in reasons(results(quality=[4] * 300), lenient)


def test_scoring_clearly_fewer_rows_is_a_regression():
    before = results(quality=[4] * 1000)
    assert "share of rows scored fell from 100% to 90%" in reasons(
        before, results(quality=[5] * 900 + ["skipped"] * 100)
    )
    assert "too few rows" in reasons(before, results(quality=[5] + ["skipped"] * 999))
    assert not reasons(before, results(quality=[4] * 992 + ["skipped"] * 8))


def test_rows_that_are_left_out_of_the_data_fail_unless_the_coverage_allows():
    before, after = results(correct=[1] * 100), results(correct=[1] * 90)
    assert "this run has 90 cases, and the baseline had 100" in reasons(before, after)
    assert not reasons(before, after, min_coverage=0.8, max_broken=0)
    assert not reasons(before, results(correct=[1] * 99))


def test_quiet_day_of_traffic_is_no_regression():
    def day(name, count):
        return results(correct=[1] * count, query=asked(name, count), trace_id=asked(name, count))

    assert not reasons(day("Friday", 300), day("Saturday", 40))


def test_failures_cannot_hide_in_rows_whose_inputs_changed():
    after = results(correct=[1] * 60 + [0] * 40, query=asked("Question", 60) + asked("Reworded", 40))
    assert "from 100% to 0% where the two runs have different inputs" in reasons(
        results(correct=[1] * 100), after
    )


def test_answer_key_that_follows_the_answers_fails():
    before = results(correct=[1] * 100, ground_truth=asked("Truth", 100))
    assert "ground truth differs on 100 rows" in reasons(
        before, results(correct=[1] * 100, ground_truth=["No"] * 100)
    )
    corrected = results(correct=[1] * 100, ground_truth=["Mended", *asked("Truth", 100)[1:]])
    verdict = check(corrected, Gate(), before)
    assert verdict.passed and "The ground truth differs on 1 row." in verdict.notes[0]


def test_function_that_an_older_spec_wrote_without_its_scale_is_still_the_same():
    old, new = (
        {"spec": {"evaluators": [{"function": "app:ok", "needs": ["response"], **more}]}}
        for more in ({}, {"scale": "boolean"})
    )
    assert not reasons(results(old, correct=[1] * 30), results(new, correct=[1] * 30))


def test_baseline_that_mostly_failed_to_score_is_no_standard():
    said = reasons(results(correct=[0] * 12 + ["No key."] * 88), results(correct=[0] * 100))
    assert "The baseline scored 12 of 100 rows" in said


def test_evaluator_that_never_applied_is_noted_and_does_not_fail():
    run = results(correct=[1] * 30, quality=["skipped"] * 30)
    verdict = check(run, Gate(), run)
    assert verdict.passed and verdict.notes[0] == "Not measured: quality on any row."


def test_forgetting_the_target_does_not_pass_on_the_datasets_own_answers():
    before = results({"target": "agent", "data_version": "a"}, correct=[1] * 30)
    assert "a target answered the baseline's rows" in reasons(
        before, results({"data_version": "a"}, correct=[1] * 30)
    )


def test_slice_that_falls_fails_though_the_whole_improves():
    languages = ["zh"] * 50 + ["en"] * 250
    before = results(correct=[1] * 35 + [0] * 15 + [1] * 184 + [0] * 66, language=languages)
    after = results(correct=[0] * 20 + [1] * 20 + [0] * 10 + [1] * 238 + [0] * 12, language=languages)
    verdict = check(after, Gate(), before)
    assert "fell from 70% to 40% where language = zh" in verdict.reasons[0]
    assert "zh" not in verdict.without_rows().to_json()


def test_slice_that_goes_unscored_or_missing_fails():
    before = results(correct=[1] * 1000, language=["zh"] * 15 + ["en"] * 985)
    skipped = results(correct=["skipped"] * 15 + [1] * 985, language=["zh"] * 15 + ["en"] * 985)
    assert "share of rows scored fell from 100% to 0% where language = zh" in reasons(before, skipped)
    missing = replace(before, rows=before.rows.tail(985))
    assert "no rows where language = zh" in reasons(before, missing, by="language")


def test_agent_that_grows_flaky_at_the_same_pass_rate_is_a_regression():
    def run(scores):
        return results(correct=scores, query=[str(n // 4) for n in range(400)], attempt=[1, 2, 3, 4] * 100)

    steady, flaky = run([0] * 40 + [1] * 360), run([0, 1, 1, 1] * 40 + [1] * 240)
    assert "the pass^k fell from 90% to 60%" in reasons(steady, flaky)


def test_rows_that_were_not_sampled_are_neither_lost_nor_known_to_be_unbroken():
    full, sample = results(correct=[1] * 500), results(correct=[1] * 100 + ["not_sampled"] * 400)
    assert not reasons(full, sample) and not reasons(sample, full)
    assert "this run did not sample may have broken" in reasons(full, sample, max_broken=0)


def test_small_unpaired_run_of_a_skewed_score_raises_no_false_alarm():
    big = results(correct=[1] * 95 * 20 + [0] * 100)
    small = results(correct=[1] * 20, query=asked("Other", 20))
    assert not reasons(small, big)
    assert "fell from 95% to 50%" in reasons(
        big, results(correct=[1, 0] * 10, query=asked("Other", 20)), min_coverage=0
    )


@pytest.mark.parametrize("kind", TOTAL_OR_STRUCTURAL)
def test_total_or_structural_regression_is_stopped_at_thirty_rows(kind):
    assert stopped(TOTAL_OR_STRUCTURAL[kind], 30, 1) == 1


@pytest.mark.parametrize("kind", PARTIAL)
def test_partial_regression_is_stopped_through_the_noise(kind):
    assert stopped(PARTIAL[kind], 1000, 1) == 1


@pytest.mark.parametrize("kind", UNCHANGED)
def test_unchanged_system_seldom_fails(kind):
    assert stopped(UNCHANGED[kind], 300, 8) <= 1 / 8


def test_failures_cannot_hide_in_rows_that_the_baseline_skipped():
    before = results(harm=[0] * 200 + ["skipped"] * 100)
    after = results(harm=[0] * 200 + [7] * 100)
    assert "from 100% to 0% where the baseline has no score (100 rows)" in reasons(before, after)
    assert compare(before, after)["verdict"].item() == "degraded"
    assert reasons(before, results(harm=["skipped"] * 100 + [0] * 100 + [7] * 100))
    assert "and now fails 100" in reasons(results(harm=["skipped"] * 300), after)


def test_scoring_more_rows_as_well_as_before_is_no_regression():
    usual = [1] * 9 + [0]
    assert not reasons(results(correct=usual * 10 + ["skipped"] * 200), results(correct=usual * 30))


def test_flakiness_cannot_hide_behind_fewer_attempts():
    before = results(correct=[1] * 60, query=[str(n // 2) for n in range(60)], attempt=[1, 2] * 30)
    once = results(correct=[1] * 30, query=list(map(str, range(30))))
    assert "the baseline made 2 attempts at each case, and this run 1" in reasons(before, once)
    assert not reasons(once, before)


def test_failure_explains_a_comparison_that_is_inconclusive():
    assert "two-sided" in reasons(results(correct=[1] * 30), results(correct=[0] * 5 + [1] * 25))
