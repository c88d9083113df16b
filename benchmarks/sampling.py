"""Seeded simulations of `margin=`: whether intervals and gate verdicts stay right although a run chooses when to stop.

    python -m benchmarks.sampling [TRIALS]

They use the run's own stopping rules on 20,000 rows of made-up verdicts. The tests run them with fewer trials.
"""

import sys

import numpy as np
import polars as pl

from benchmarks.coverage import BOOLEAN
from evalkit.analysis.results import NOT_SAMPLED, Results, RunInfo
from evalkit.analysis.sampling import draw_order, fewest_units
from evalkit.analysis.summaries import summary
from evalkit.criteria.evaluator import Measure
from evalkit.data.identity import CONVERSATION, IDENTITY, KEY
from evalkit.evaluation.gate.check import check
from evalkit.evaluation.gate.requirements import Gate
from evalkit.evaluation.sampled_rounds import samples

ROWS = 20_000
INFO = RunInfo(measures=(Measure(name="ok", scale=BOOLEAN, threshold=1),))


def scored(passed, turns=1, taken=None):
    """The results of these verdicts, of which only those `taken` are known."""
    number = pl.Series(np.arange(len(passed), dtype=np.uint64))
    identity = dict.fromkeys(IDENTITY, pl.lit(None, pl.UInt64)) | {KEY: number}
    if turns > 1:
        identity[CONVERSATION] = number // turns
    known = pl.when(pl.lit(True) if taken is None else taken)
    rows = pl.DataFrame({"ok_passed": passed}).with_columns(
        **identity,
        ok=known.then(pl.col("ok_passed").cast(pl.Float64)),
        ok_passed=known.then("ok_passed"),
        ok_reason=pl.lit(None, pl.String),
        ok_status=known.then(pl.lit("scored")).otherwise(pl.lit(NOT_SAMPLED)),
    )
    return Results(rows.lazy(), INFO)


def sampled(passed, seed, margin, gate=None, baseline=None, turns=1):
    """The results at which a run stops."""
    results = scored(passed, turns)
    order = draw_order(results.rows, seed)
    for taken in samples(order, fewest_units(margin), lambda: results, margin, gate or Gate(), baseline):  # noqa: B023
        results = scored(passed, turns, taken)
    return results


def coverage(rate, margin, trials, turns=1):
    """How often the interval holds the dataset's pass rate, and the mean number of rows taken."""
    hits, rows = [], []
    for seed in range(trials):
        random = np.random.default_rng(seed)
        # Half the turns share their conversation's luck.
        shared = np.repeat(random.random(ROWS // turns), turns)
        passed = np.where(random.random(ROWS) < 0.5, shared, random.random(ROWS)) < rate
        row = summary(sampled(passed, seed, margin, turns=turns)).row(0, named=True)
        hits.append(row["pass_low"] <= passed.mean() <= row["pass_high"])
        rows.append(row["scored"])
    return np.mean(hits), np.mean(rows)


def floor_verdicts(rate, trials, floor=0.9):
    """How often the verdict is not the one that all rows give, and the mean number of rows taken."""
    wrong, rows, gate = [], [], Gate(min_pass_rate=floor)
    passed = np.arange(ROWS) >= round(ROWS * (1 - rate))
    for seed in range(trials):
        verdict = check(sampled(passed, seed, 0.02, gate), gate)
        wrong.append(verdict.passed != (rate >= floor))
        rows.append(verdict.summary["scored"].item())
    return np.mean(wrong), np.mean(rows)


def baseline_verdicts(fall, trials):
    """The same against a baseline that passes 85%, with 5% of verdicts flipping by noise in each run."""
    wrong, rows, gate = [], [], Gate(baseline="earlier")
    for seed in range(trials):
        random = np.random.default_rng(seed)
        luck = random.random(ROWS)
        old, new = ((luck < rate) ^ (random.random(ROWS) < 0.05) for rate in (0.85, 0.85 - fall / 0.9))
        baseline = scored(old)
        verdict = check(sampled(new, seed, 0.02, gate, baseline), gate, baseline)
        wrong.append(verdict.passed != (fall == 0))
        rows.append(verdict.summary["scored"].item())
    return np.mean(wrong), np.mean(rows)


def main(trials=400):
    for rate, margin, turns in [
        (0.5, 0.02, 1),
        (0.85, 0.02, 1),
        (0.98, 0.02, 1),
        (0.9, 0.05, 1),
        (0.85, 0.05, 5),
    ]:
        held, rows = coverage(rate, margin, trials, turns)
        print(
            f"pass rate {rate}, margin {margin}, {turns} turns: coverage {held:.1%}, {rows:,.0f} rows",
            flush=True,
        )
    for rate in (0.8, 0.88, 0.899, 0.901, 0.92, 0.97):
        wrong, rows = floor_verdicts(rate, trials // 2)
        print(f"floor 0.9, pass rate {rate}: wrong verdicts {wrong:.1%}, {rows:,.0f} rows", flush=True)
    for fall in (0, 0.03, 0.1):
        wrong, rows = baseline_verdicts(fall, trials // 4)
        print(f"baseline, fall of {fall}: wrong verdicts {wrong:.1%}, {rows:,.0f} rows", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
