"""The gate itself: a run's results, its requirements and its baseline in, and a verdict out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import polars as pl

from evalkit.analysis.flips import flip_table
from evalkit.analysis.pairing import Pair, pair
from evalkit.analysis.results import LAST_TURN, Results
from evalkit.analysis.summaries import summary
from evalkit.analysis.unmeasured import not_measured
from evalkit.evaluation.gate.baseline_checks import BaselineChecks, drift_check, missing_evaluators
from evalkit.evaluation.gate.floors import floor_checks, floor_notes, run_checks
from evalkit.evaluation.gate.requirements import Gate
from evalkit.evaluation.gate.result import Check, GateResult
from evalkit.formatting import counted
from evalkit.report.text import comparison_notes

# How many broken rows a verdict keeps for each evaluator. `flipped` lists them all.
_BROKEN_ROWS = 100


def check(
    results: Results, gate: Gate, baseline: Results | None = None, origin: Results | None = None
) -> GateResult:
    """It stores nothing. `origin` is the run that the chain of baselines began with."""
    return Evidence(results, gate, baseline).verdict(origin)


@dataclass(frozen=True)
class Evidence:
    """The figures that a gate goes by, each worked out when it is first needed."""

    results: Results
    gate: Gate
    baseline: Results | None

    @cached_property
    def summary(self) -> pl.DataFrame:
        return summary(self.results)

    @cached_property
    def missing(self) -> list[Check]:
        """A failed check for each evaluator that only the baseline has."""
        return list(missing_evaluators(self.baseline, self.results)) if self.baseline else []

    @cached_property
    def against(self) -> BaselineChecks | None:
        """The run beside its baseline, if there is one that it shares an evaluator with."""
        if self.baseline is None or not _share_evaluators(self.baseline, self.results):
            return None
        return BaselineChecks(pair(self.baseline, self.results), self.gate)

    def verdict(self, origin: Results | None = None) -> GateResult:
        results, gate = self.results, self.gate
        gate.check_names([measure.name for measure in results.info.measures])
        table = self.summary
        checks = list(run_checks(results, table))
        notes, comparison = [not_measured(results.info, table)], None
        if LAST_TURN in results.info.notes:
            notes.append("Not measured: the turns before each conversation's last.")
        broken: Callable[[], pl.DataFrame] = pl.DataFrame
        if table["scored"].sum():
            checks += [*floor_checks(results, table, gate), *self.missing]
            notes += floor_notes(table, gate)
            if against := self.against:
                checks += against.checks()
                comparison, broken = against.comparison, partial(_broken_rows, against.pair)
                notes += _baseline_notes(against, {each.subject for each in checks if each.failure})
            if origin is not None and _share_evaluators(origin, results):
                checks.append(drift_check(origin, results))
        baseline = self.baseline.info if self.baseline else None
        return GateResult(
            results.info, baseline, checks, list(filter(None, notes)), table, comparison, broken
        )


def _baseline_notes(against: BaselineChecks, failed: set[str]) -> Iterator[str]:
    if against.pair.is_paired and (added := against.pair.unmatched[1]):
        yield f"Not measured: the change on {counted(added, 'row')} that the baseline lacks."
    yield from comparison_notes(against.comparison.filter(~pl.col("evaluator").is_in(list(failed))))


def _broken_rows(both: Pair) -> pl.DataFrame:
    return flip_table(both, _BROKEN_ROWS).filter(change="broken").drop("change")


def _share_evaluators(one: Results, other: Results) -> bool:
    return bool({measure.name for measure in one.info.measures} & {m.name for m in other.info.measures})
