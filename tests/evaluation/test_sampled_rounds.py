from collections import Counter

import polars as pl
import pytest

import evalkit as ek
from evalkit.errors import SettingError
from evalkit.evaluation import sources


def failures_first(count, failing=0.15):
    number = pl.int_range(count)
    return pl.select(
        query=pl.format("Question {}", number),
        response=pl.when(number < count * failing).then(pl.lit("wrong")).otherwise(pl.lit("right")),
        ground_truth=pl.lit("right"),
    )


def taken(run, name="exact_match"):
    return run.to_polars().filter(pl.col(f"{name}_status") != "not_sampled")


def test_two_points_of_precision_cost_a_tenth_of_twenty_thousand_rows(endpoint):
    def reply(body):
        return {"relevance": {"reason": "So.", "score": 1 if "wrong" in str(body["messages"][-1]) else 5}}

    endpoint.reply = reply
    run = ek.evaluate(failures_first(20_000), ["relevance"], judge=endpoint.model, margin=0.02)
    row = run.summary().row(0, named=True)
    assert (run.status, row["skipped"], row["errors"]) == ("completed", 0, 0)
    assert len(endpoint.requests) == row["scored"] == 20_000 - row["not_sampled"] <= 2_000
    assert row["pass_rate"] - 0.02 <= row["pass_low"] < 0.85 < row["pass_high"] <= row["pass_rate"] + 0.02
    assert run.to_polars()["relevance_passed"].count() == row["scored"]


def test_the_same_rows_are_taken_however_the_data_is_sorted_or_batched(monkeypatch):
    rows = failures_first(3_000)
    first = ek.evaluate(rows, ["exact_match"], margin=0.05)
    monkeypatch.setattr(sources, "_BATCH_BYTES", 20_000)
    second = ek.evaluate(rows.reverse(), ["exact_match"], margin=0.05)
    other = ek.evaluate(rows, ["exact_match"], margin=0.05, seed=1)
    assert set(taken(first)["query"]) == set(taken(second)["query"]) != set(taken(other)["query"])


def test_a_conversation_is_taken_whole():
    rows = failures_first(3_000).with_columns(conversation_id=pl.int_range(pl.len()) // 3)
    sample = taken(ek.evaluate(rows, ["exact_match"], margin=0.1))
    assert sample.height < 3_000
    assert set(sample["conversation_id"].value_counts()["count"]) == {3}


def test_a_target_is_called_once_for_each_row_taken_and_the_run_can_be_continued():
    calls = Counter()

    def target(query):
        calls[query] += 1
        return "right" if int(query.split()[1]) % 4 else "wrong"

    run = ek.evaluate(failures_first(600), ["exact_match"], target=target, margin=0.1)
    assert set(calls) == set(taken(run)["query"])
    assert run.resume().status == "completed"
    before = len(calls)
    assert before < taken(run.resume(margin=0.07)).height == len(calls) < 600
    assert run.resume(margin=0).summary().select("scored", "not_sampled", "pass_rate").row(0) == (
        600,
        0,
        0.75,
    )
    assert set(calls.values()) == {1}


def test_a_failed_call_gets_no_second_try_in_a_later_round():
    calls = Counter()

    def target(query):
        calls[query] += 1
        return ["right", "wrong"][int(query.split()[1]) % 3]

    run = ek.evaluate(failures_first(900), ["exact_match"], target=target, margin=0.1)
    assert set(calls.values()) == {1}
    assert (run.status, run.summary()["errors"].item()) == (
        "partial",
        len(calls) - run.summary()["scored"].item(),
    )


def test_a_sample_that_was_cut_short_is_partial(endpoint):
    judge = endpoint.make_model(price=(100, 100))
    run = ek.evaluate(failures_first(2_000), ["relevance"], judge=judge, margin=0.05, budget=1)
    assert run.status == "partial"
    assert run.resume(budget=100).status == "completed"
    assert len(endpoint.requests) == run.summary()["scored"].item() < 2_000


def test_rows_that_the_target_never_saw_are_not_scored_as_empty_answers():
    run = ek.evaluate(failures_first(500), ["exact_match"], target=lambda query: "right", margin=0.1)
    counts = ek.evaluate(run, ["f1"]).summary().select("mean", "scored", "not_sampled", "errors").row(0)
    assert counts == (1, taken(run).height, 500 - taken(run).height, 0)


def test_the_estimate_shows_the_saving(endpoint):
    judge = endpoint.make_model(price=(1, 1))
    found = ek.estimate(failures_first(2_000), ["relevance"], judge=judge, margin=0.05)
    assert found.requests == 385
    assert "All rows would take 2,000 requests" in repr(found)


@pytest.mark.parametrize("margin", [2, -0.1, "2%"])
def test_a_margin_is_a_share(margin):
    with pytest.raises(SettingError, match="margin"):
        ek.evaluate(failures_first(3), ["exact_match"], margin=margin)


@pytest.mark.parametrize(
    ("failing", "passed", "most"), [(0.01, True, 400), (0.3, False, 400), (0.102, False, 3_000)]
)
def test_a_gate_stops_the_run_once_its_verdict_is_settled(failing, passed, most):
    run = ek.evaluate(
        failures_first(3_000, failing), ["exact_match"], margin=0.02, gate={"min_pass_rate": 0.9}
    )
    assert (run.status, run.check().passed) == ("completed", passed)
    assert most / 2 < taken(run).height <= most


def test_a_regression_is_settled_early_on_the_baselines_rows():
    old = ek.evaluate(failures_first(5_000, 0.1), ["exact_match"], margin=0.02, name="old")
    options = {"margin": 0.02, "gate": {"baseline": "old"}}
    worse = ek.evaluate(failures_first(5_000, 0.2), ["exact_match"], **options)
    same = ek.evaluate(failures_first(5_000, 0.1), ["exact_match"], **options)
    assert (worse.check().passed, same.check().passed) == (False, True)
    assert set(taken(worse)["query"]) < set(taken(old)["query"])
    assert taken(same).height < taken(old).height
    assert taken(same.resume(margin=0.02)).height >= taken(old).height * 0.9


def test_seeded_simulations_keep_their_error_rates():
    from benchmarks import sampling

    assert sampling.coverage(0.9, 0.05, trials=20)[0] >= 0.9
    assert sampling.floor_verdicts(0.87, trials=3)[0] == 0


def test_a_target_that_always_fails_is_called_for_one_round():
    run = ek.evaluate(failures_first(500), ["exact_match"], target=lambda query: 1 / 0, margin=0.1)
    assert (run.status, taken(run).height) == ("failed", 70)


def test_a_tiny_margin_takes_every_row():
    assert taken(ek.evaluate(failures_first(20), ["exact_match"], margin=1e-12)).height == 20


def test_scoring_a_sample_again_takes_a_sample():
    run = ek.evaluate(failures_first(2_000), ["exact_match"], margin=0.05, seed=3)
    assert set(taken(ek.evaluate(run, ["f1"]), "f1")["query"]) == set(taken(run)["query"])
    assert taken(ek.evaluate(run, target=lambda query: "right")).height < 200
    assert taken(ek.evaluate(run, margin=0)).height == 2_000


def test_a_sample_of_stored_answers_cannot_be_continued():
    run = ek.evaluate(failures_first(500), ["exact_match"], target=lambda query: "right", margin=0.1)
    with pytest.raises(SettingError, match="Continue the run that has the target"):
        ek.evaluate(run, ["f1"]).resume(margin=0)


def test_a_sample_takes_its_baselines_seed():
    old = ek.evaluate(failures_first(2_000), ["exact_match"], margin=0.05, seed=5, name="old")
    new = ek.evaluate(failures_first(2_000), ["exact_match"], margin=0.05, gate={"baseline": "old"})
    assert new.spec.seed == 5
    assert set(taken(new)["query"]) <= set(taken(old)["query"])


def test_as_many_rows_as_the_baseline_took_settle_nothing_if_they_are_other_rows():
    ek.evaluate(failures_first(3_000), ["exact_match"], margin=0.05, name="old")
    new = ek.evaluate(failures_first(3_000), ["exact_match"], margin=0.05, seed=1, gate={"baseline": "old"})
    assert new.check().comparison["pass_low"].item() >= -0.05


def test_counting_broken_rows_needs_the_whole_baseline():
    old = ek.evaluate(failures_first(500), ["exact_match"], margin=0.1)
    new = ek.evaluate(failures_first(500), ["exact_match"])
    assert "the baseline did not sample" in new.check(baseline=old, max_broken=0).reasons[0]
    assert new.check(baseline=old.resume(margin=0), max_broken=0)
