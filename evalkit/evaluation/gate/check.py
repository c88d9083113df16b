"""The gate itself: a run's results, its requirements and its baseline in, and a verdict out."""

from collections.abc import Callable
from functools import partial

import polars as pl

from evalkit.analysis.flips import flip_table
from evalkit.analysis.pairing import Pair, pair
from evalkit.analysis.results import LAST_TURN, Results
from evalkit.analysis.summaries import summary
from evalkit.analysis.unmeasured import NOT_MEASURED, not_measured
from evalkit.evaluation.gate.baseline_checks import BaselineChecks, drift_check, missing_evaluators
from evalkit.evaluation.gate.floors import floor_checks, floor_notes, run_checks
from evalkit.evaluation.gate.requirements import Gate
from evalkit.evaluation.gate.result import GateResult
from evalkit.formatting import counted
from evalkit.report.text import comparison_notes

# How many broken rows a verdict keeps for each evaluator. `flipped` lists them all.
_BROKEN_ROWS = 100


def check(
    results: Results, gate: Gate, baseline: Results | None = None, origin: Results | None = None
) -> GateResult:
    """It stores nothing. `origin` is the run that the chain of baselines began with."""
    gate.check_names([measure.name for measure in results.info.measures])
    table = summary(results)
    checks = list(run_checks(results, table))
    notes, comparison = [not_measured(results.info, table)], None
    if LAST_TURN in results.info.notes:
        notes.append(f"{NOT_MEASURED} the turns before each conversation's last.")
    broken: Callable[[], pl.DataFrame] = pl.DataFrame
    if table["scored"].sum():
        checks += floor_checks(results, table, gate)
        notes += floor_notes(table, gate)
    if table["scored"].sum() and baseline is not None:
        checks += missing_evaluators(baseline, results)
        if _share_evaluators(baseline, results):
            against = BaselineChecks(pair(baseline, results), gate)
            checks += against.checks()
            comparison = against.comparison
            broken = partial(_broken_rows, against.pair)
            if against.pair.is_paired and (added := against.pair.unmatched[1]):
                notes.append(f"{NOT_MEASURED} the change on {counted(added, 'row')} that the baseline lacks.")
            failed = {each.subject for each in checks if each.failure}
            notes += comparison_notes(comparison.filter(~pl.col("evaluator").is_in(list(failed))))
        if origin is not None and _share_evaluators(origin, results):
            checks.append(drift_check(origin, results))
    return GateResult(
        results.info,
        baseline.info if baseline else None,
        checks,
        list(filter(None, notes)),
        table,
        comparison,
        broken,
    )


def _broken_rows(both: Pair) -> pl.DataFrame:
    return flip_table(both, _BROKEN_ROWS).filter(change="broken").drop("change")


def _share_evaluators(one: Results, other: Results) -> bool:
    return bool({measure.name for measure in one.info.measures} & {m.name for m in other.info.measures})
