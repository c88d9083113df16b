"""Comparing runs: a verdict for each evaluator, overall or in each slice."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from evalkit.analysis import slices
from evalkit.analysis.differences import Differences, differences
from evalkit.analysis.flips import SIDES, causes, flips, matched
from evalkit.analysis.inputs import Scored, as_results
from evalkit.analysis.pairing import Pair, pair
from evalkit.analysis.regressions import NOT_SLICES, Change, RegressionTest
from evalkit.analysis.significance import holm
from evalkit.criteria.evaluator import Measure
from evalkit.errors import SettingError
from evalkit.formatting import counted

_NAMED_SLICES = 3
_COMPARISON = pl.Schema(
    {"evaluator": pl.String}
    | dict.fromkeys(["delta", "low", "high", "p_value"], pl.Float64)
    | {"n": pl.Int64, "verdict": pl.String, "candidate": pl.String}
    | {f"{side}_{figure}": pl.Float64 for figure in ("mean", "pass_rate") for side in SIDES}
    | {"paired": pl.Boolean, "test": pl.String, "p_unadjusted": pl.Float64}
    | dict.fromkeys(["fixed", "broken", "baseline_unscored", "candidate_unscored"], pl.Int64)
    | {"baseline_unmatched": pl.Int64, "candidate_unmatched": pl.Int64, "note": pl.String}
    | dict.fromkeys(["pass_delta", "pass_low", "pass_high", "pass_p_value", "could_hide"], pl.Float64)
    | {"rows_needed": pl.Int64, "slices": pl.List(pl.String)}
)
_RELIABILITY = dict.fromkeys(
    ["baseline_all_passed", "candidate_all_passed", "all_delta", "all_low", "all_high", "all_p_value"],
    pl.Float64,
)


def compare(
    baseline: Scored,
    *candidates: Scored,
    by: str | Sequence[str] | None = None,
    cluster: str | None = None,
    key: str | None = None,
    evaluators: Sequence[Measure] = (),
) -> pl.DataFrame:
    """Whether each candidate is better or worse than the baseline, by each evaluator that both have.

    The mean and the pass rate are both tested, and a fall in either is a regression. Without `by`, the columns
    that have few values are searched for slices that moved against the whole. Read `note`.

    Args:
        baseline: A run, or a frame from `score`.
        candidates: The runs or frames to compare with it.
        by: Gives a row for each slice and evaluator. It takes what `by` of `summary` takes.
        cluster: A column whose equal values count as one unit, as in `summary`.
        key: The column that pairs rows. By default they are paired by their inputs.
        evaluators: The custom evaluators of scored frames, which do not record scales and directions.

    Returns:
        The `verdict`: "improved", "degraded", "mixed" (improved, but a slice fell), "inconclusive" or
        "too_few_rows". The change in the mean as `delta`, `low`, `high` and `p_value`, and the same for the
        pass rate (`pass_delta` and so on) and, with attempts, for pass^k (`all_delta` and so on). The p-values
        are corrected for all tests in the table; the 95% intervals and `p_unadjusted` are not. `n` independent
        units; each run's figures; the rows `fixed`, `broken`, unscored and unmatched; and the `slices` that
        the note names. If inconclusive: the fall that `could_hide` (in the pass rate, or else in the mean),
        and the `rows_needed` to settle it.
    """
    listed = [run for given in candidates for run in (given if isinstance(given, list | tuple) else [given])]
    if not listed:
        raise SettingError("compare needs a baseline and at least one candidate: ek.compare(before, after).")
    base, *others = (as_results(run, evaluators) for run in (baseline, *listed))
    pairs = [pair(base, run, cluster, key) for run in others]
    if paths := slices.as_paths(by):
        return _by_slice(pairs, paths)
    return comparison_table([RegressionTest(both, slices.slicings(both)) for both in pairs])


def comparison_table(tests: Sequence[RegressionTest]) -> pl.DataFrame:
    """The comparison of whole runs, with what the search of their slices found."""
    pairs = [test.pair for test in tests]
    found = [[differences(both, m, *both.cells(m)) for m in both.measures] for both in pairs]
    table = []
    for test, rows in zip(tests, _concluded(pairs, found), strict=True):
        verdicts = {row["evaluator"]: row["verdict"] for row in rows}
        fallen = test.falls() if test.slicings or any(test.pair.unmatched) or test.newly_scored else []
        # In an evaluator that degraded as a whole, a slice that fell is no news.
        moved = [*test.against(verdicts), *(c for c in fallen if verdicts.get(c.evaluator) == "inconclusive")]
        for row, measure in zip(rows, test.pair.measures, strict=True):
            own = [change for change in moved if change.evaluator == measure.name and change.slice]
            table.append(_with_cause(_with_slices(row, own), test.pair, measure))
    return _frame(table)


def without_slices(comparison: pl.DataFrame) -> pl.DataFrame:
    """The comparison of whole runs, without the values of any slice."""
    notes = [
        note and slices.unnamed(note, named or ()) for note, named in comparison["note", "slices"].rows()
    ]
    return comparison.with_columns(
        note=pl.Series(notes, dtype=pl.String), slices=pl.lit(None, pl.List(pl.String))
    )


def slice_columns(comparison: pl.DataFrame) -> list[str]:
    """The columns that `by` added."""
    return comparison.columns[: comparison.columns.index("evaluator")]


def _by_slice(pairs: Sequence[Pair], paths: list[str]) -> pl.DataFrame:
    found, values = [], []
    for both in pairs:
        groups, members = slices.shared_slices(both, paths)
        found.append(list(_in_slices(both, groups["group"], members)))
        values += [groups.select("slice")] * len(both.measures)
    table = _frame([row for rows in _concluded(pairs, found) for row in rows])
    return slices.beside(pl.concat(values, how="vertical_relaxed")["slice"], table)


def _in_slices(both: Pair, groups: pl.Series, members: list[pl.DataFrame]) -> Iterator[Differences]:
    for measure in both.measures:
        sides = [t.join(m, on="row") for t, m in zip(both.cells(measure), members, strict=True)]
        parts = [(side.partition_by("group", as_dict=True), side.clear()) for side in sides]
        for group in groups:
            yield differences(both, measure, *(found.get((group,), none) for found, none in parts))


def _concluded(pairs: Sequence[Pair], found: list[list[Differences]]) -> Iterator[list[dict[str, Any]]]:
    """For each candidate, its rows with their verdicts."""
    corrected = iter(holm([p for rows in found for row in rows for p in row.tests.values()]))
    infos = [both.runs[1].info for both in pairs]
    for number, (info, rows) in enumerate(zip(infos, found, strict=True), 1):
        label = info.name if [other.name for other in infos].count(info.name) == 1 else info.id
        named = {"candidate": label or f"candidate {number}"}
        yield [row.concluded({name: next(corrected) for name in row.tests}) | named for row in rows]


def _with_slices(row: dict[str, Any], moved: list[Change]) -> dict[str, Any]:
    strongest: dict[str, Change] = {}
    for change in moved:
        strongest.setdefault(change.slice, change)
    if not strongest:
        return row
    named = list(strongest.values())[:_NAMED_SLICES]
    said = "; ".join(map(str, named)) + (
        f"; and {len(strongest) - len(named)} more" * (len(strongest) > len(named))
    )
    verdict = {"improved": "mixed", "inconclusive": "degraded"}.get(row["verdict"], row["verdict"])
    lead = "In part of the rows" if row["verdict"] == "inconclusive" else "Against the whole"
    note = f"{lead}, {said}. {row['note'] or ''}".strip()
    return row | {
        "verdict": verdict,
        "note": note,
        "slices": [name for name in strongest if name not in NOT_SLICES],
    }


def _with_cause(row: dict[str, Any], both: Pair, measure: Measure) -> dict[str, Any]:
    if row["verdict"] not in ("degraded", "mixed") or not row.get("broken"):
        return row
    note = cause_note(both, measure)
    return row | {"note": f"{row['note'] or ''} {note}".strip() or None}


def cause_note(both: Pair, measure: Measure) -> str:
    """For a RAG system, how many broken rows come from retrieval and from generation."""
    found = causes(both, measure, flips(matched(*both.cells(measure)), measure)).drop_nulls()
    counts = [f"{n:,} from {cause}" for cause in ("retrieval", "generation") if (n := (found == cause).sum())]
    return f"{counted(len(found), 'row')} broke: {' and '.join(counts)}." if counts else ""


def _frame(rows: list[dict[str, Any]]) -> pl.DataFrame:
    has_attempts = any("all_delta" in row for row in rows)
    return pl.DataFrame(rows, schema={**_COMPARISON, **(_RELIABILITY if has_attempts else {})})
