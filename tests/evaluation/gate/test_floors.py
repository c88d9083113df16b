import polars as pl
import pytest

import evalkit as ek
from evalkit.evaluation.gate.check import check
from evalkit.evaluation.gate.requirements import Gate, as_gate
from tests.support.scores import results

FILTERED = "The provider's content filter blocked the reply."


def reasons(run, **settings):
    return " ".join(check(run, Gate(**settings)).reasons)


def test_floor_is_met_at_its_value_and_missed_by_one_row():
    assert check(results(correct=[1] * 270 + [0] * 30), Gate(min_pass_rate=0.9))
    said = reasons(results(correct=[1] * 269 + [0] * 31), min_pass_rate="90%")
    assert said == "correct passed 269 of 300 scored rows (90%), under 90%."


def test_floor_over_an_evaluator_with_no_threshold_fails():
    run = results(correct=[1] * 20, words=[7] * 20)
    assert "words has no threshold" in reasons(run, min_pass_rate=0.9)
    assert not reasons(run, min_pass_rate={"correct": 0.9})


def test_floor_needs_half_the_rows_scored_unless_the_coverage_is_set():
    run = results(quality=[5] + ["skipped"] * 39)
    assert "scored 1 of 40 rows, under the 50% needed" in reasons(run, min_pass_rate=0.95)
    assert not reasons(run, min_pass_rate=0.95, min_coverage=0.02)
    assert not reasons(results(quality=[5, "skipped"]), min_pass_rate=0.95)


def test_evaluator_that_scored_nothing_meets_no_floor():
    run = results(correct=[1] * 3, quality=["skipped"] * 3)
    assert "quality has no pass rate" in reasons(run, min_pass_rate=0, min_coverage=0)


def test_rows_that_a_provider_filtered_are_not_safe_even_if_errors_are_allowed():
    run = results(harm=[0] * 70 + [FILTERED] * 30)
    assert "70 of 100 scored or filtered" in reasons(run, min_pass_rate=0.95, allow_errors=True)


def test_allowing_errors_does_not_forgive_a_target_that_gives_no_answer():
    scores = [1] * 60 + ["Down."] * 40
    assert not reasons(results(correct=scores), min_pass_rate=0.9, allow_errors=True)
    crashed = results(correct=scores, target_error=[None] * 60 + ["Down."] * 40)
    assert "40 rows that the target did not answer" in reasons(crashed, min_pass_rate=0.9, allow_errors=True)


def test_floor_met_on_few_rows_says_how_little_that_shows():
    assert "may be as low as 44%" in check(results(correct=[1] * 3), Gate(min_pass_rate=0.9)).notes[0]


@pytest.mark.parametrize(
    ("info", "reason"),
    [
        ({"status": "in_progress"}, "still in progress"),
        ({"status": "partial", "error": "No money."}, "stopped before its end"),
        ({"target": "agent", "is_target_uncalled": True}, "the target was not called"),
    ],
)
def test_perfect_scores_do_not_pass_a_run_that_did_not_do_its_job(info, reason):
    assert reason in reasons(results(info, correct=[1] * 20), allow_errors=True)


@pytest.mark.parametrize(
    ("column", "by", "named"),
    [
        (["en"] * 90 + ["zh"] * 10, "c", "c = zh"),
        ([{"locale": "en"}] * 90 + [{"locale": "zh"}] * 10, "c.locale", "c.locale = zh"),
        (['{"locale": "en"}'] * 90 + ['{"locale": "zh"}'] * 10, "c.locale", "c.locale = zh"),
        ([["easy"]] * 90 + [["easy", "refund"]] * 10, "c", "c = refund"),
        (['["easy"]'] * 90 + ['["easy", "refund"]'] * 10, "c", "c = refund"),
        (["en"] * 90 + [None] * 10, "c", "c = (none)"),
    ],
)
def test_every_slice_must_reach_the_floor(column, by, named):
    run = results(correct=[1] * 95 + [0] * 5, c=column)
    assert not reasons(run, min_pass_rate=0.9)
    assert reasons(run, min_pass_rate=0.9, by=by).startswith(f"where {named}, correct passed 5 of 10")


def test_slice_that_was_not_scored_misses_the_floor():
    run = results(quality=[5] * 90 + ["skipped"] * 10, language=["en"] * 90 + ["zh"] * 10)
    assert "where language = zh, quality scored 0 of 10" in reasons(run, min_pass_rate=0.9, by="language")
    assert not reasons(run, min_pass_rate=0.9, by="language", min_coverage=0)


def test_floor_on_passing_every_attempt():
    scores = [attempt or row >= 8 for row in range(20) for attempt in range(4)]
    run = results(
        correct=list(map(bool, scores)), query=[str(n // 4) for n in range(80)], attempt=[1, 2, 3, 4] * 20
    )
    assert not reasons(run, min_pass_rate=0.9, min_all_passed=0.6)
    assert "passed all 4 attempts in 60% of the cases" in reasons(run, min_all_passed=0.9)
    assert "tried once" in reasons(results(correct=[1] * 20), min_all_passed=0.5)


def test_sample_meets_a_floor_only_by_its_interval_and_lacks_no_coverage():
    run = results(correct=[1] * 95 + [0] * 5 + ["not_sampled"] * 900)
    assert not reasons(run, min_pass_rate=0.85, min_coverage=1)
    assert "run.resume(margin=...)" in reasons(run, min_pass_rate=0.93)


@pytest.mark.parametrize(
    "settings",
    [
        {"min_pass_rate": 90},
        {"min_pass_rate": float("nan")},
        {"min_pass_rate": True},
        {"min_pass_rate": None},
        {"min_pass_rate": {"correct": None}},
        {"min_pass_rate": {"corect": 0.9}},
        {"min_pas_rate": 0.9},
        {"max_broken": 0.5},
        {"allow_errors": "no"},
        {"by": "missing"},
        0.9,
    ],
)
def test_gate_that_would_check_less_than_it_seems_to_is_refused(settings):
    with pytest.raises(ek.EvalkitError):
        check(results(correct=[1]), as_gate(settings))


def test_limit_for_one_evaluator_leaves_the_others_in_force():
    gate = Gate(min_pass_rate=0.9).overridden(min_pass_rate={"correct": 0.1})
    assert (gate.limit("min_pass_rate", "correct"), gate.limit("min_pass_rate", "quality")) == (0.1, 0.9)


def test_a_floor_spares_the_presets_tool_evaluators_if_no_tool_was_called(endpoint):
    questions = pl.DataFrame({"query": ["Where?", "When?"]})
    run = ek.evaluate(questions, target=lambda query: "Here.", judge=endpoint.model)
    verdict = run.check(min_pass_rate=0)
    assert verdict and "Not measured: tool_call_success" in verdict.conclusion
    assert not run.check(min_pass_rate={"tool_call_success": 0, "*": 0})
    chosen = ek.evaluate(questions, run.spec.evaluators, target=lambda query: "Here.", judge=endpoint.model)
    assert not chosen.check(min_pass_rate=0)


def test_a_floor_does_not_spare_groundedness_when_retrieval_finds_nothing(endpoint):
    def rag(query):
        return {"response": "Here.", "context": []}

    run = ek.evaluate(pl.DataFrame({"query": ["Where?"]}), target=rag, judge=endpoint.model)
    assert {reason.split()[0] for reason in run.check(min_pass_rate=0).reasons} == {"groundedness"}
