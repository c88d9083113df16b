"""What a gate checks in the run alone: that it finished, and that each evaluator reached its floors."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from evalkit.analysis.inputs import text_column
from evalkit.analysis.results import Results
from evalkit.analysis.slices import label
from evalkit.analysis.summaries import summary
from evalkit.criteria.custom import resolve
from evalkit.criteria.evaluator import Measure
from evalkit.evaluation.gate.requirements import Gate
from evalkit.evaluation.gate.result import RUN, Check
from evalkit.formatting import counted, percent

# A floor says little about a run unless this share of its rows was scored.
DEFAULT_COVERAGE = 0.5
CONTINUE = "continue with run.resume(margin=...)"
_NAMED_SLICES = 3
_FLOORS = ("min_pass_rate", "min_all_passed", "min_coverage")
Figures = dict[str, Any]
# From an evaluator's figures, why they miss a requirement; or nothing.
Shortfall = Callable[[Figures], str]


def run_checks(results: Results, table: pl.DataFrame) -> Iterator[Check]:
    info, failure = results.info, ""
    if info.status == "in_progress":
        failure = "the run is still in progress"
    elif not table["scored"].sum():
        failure = "nothing was scored"
    elif info.error:
        failure = "the run stopped before its end"
    yield Check(RUN, "finished", failure)
    if info.target:
        uncalled = (
            "the target was not called, so the scores are the recording's. To gate that, give no target"
        )
        yield Check(RUN, "target called", uncalled if info.is_target_uncalled else "")


def floor_checks(results: Results, table: pl.DataFrame, gate: Gate) -> Iterator[Check]:
    """Each evaluator's errors and floors. With `by`, every slice has to reach the floors too."""
    unanswered = _unanswered(results) if gate.allow_errors and table["errors"].sum() else 0
    if unanswered:
        results = _with_unanswered_failed(results)
        table = summary(results)
    sliced = summary(results, by=gate.by) if gate.by else table.clear()
    counting = f", with {counted(unanswered, 'row')} that the target did not answer as failures" * (
        unanswered > 0
    )
    exempt = without_floors(results, table, gate)
    for measure, figures in zip(results.info.measures, table.to_dicts(), strict=True):
        name, is_sample = measure.name, figures["not_sampled"] > 0
        if not gate.allow_errors:
            errors = f"{name} has errors in {figures['errors']:,} of {counted(figures['rows'], 'row')}"
            yield Check(name, "no errors", errors if figures["errors"] else "")
        for requirement, shortfall in () if name in exempt else _floors(measure, gate, is_sample):
            if failure := shortfall(figures):
                yield Check(name, requirement, f"{name} {failure}{counting}")
                continue
            # A slice that the evaluator does not apply to is a matter for the floor on coverage.
            rows = sliced.filter(evaluator=name).filter(
                (pl.col("scored") > 0) | requirement.startswith("coverage")
            )
            short = {
                label(dict(zip(gate.by, row.values(), strict=False))): f"{name} {failure}"
                for row in rows.to_dicts()
                if (failure := shortfall(row))
            }
            said = [f"where {where}, {failure}" for where, failure in list(short.items())[:_NAMED_SLICES]]
            more = [f"and so in {counted(len(short) - len(said), 'more slice')}"] * (len(short) > len(said))
            yield Check(name, requirement, "; ".join(said + more), tuple(short))


def without_floors(results: Results, table: pl.DataFrame, gate: Gate) -> set[str]:
    """The preset's evaluators that had nothing to score, because the target called no tool.

    They were chosen before it answered, so they count as left out of the preset, unless a floor names them.
    """
    if not results.info.is_preset:
        return set()
    limits = (getattr(gate, setting) for setting in _FLOORS)
    named = {name for limit in limits if isinstance(limit, Mapping) for name in limit}
    # A context that is there but empty is a fault of the system, and does not excuse groundedness.
    given = set(results.rows.collect_schema()) - {"tool_calls"}

    def needs_calls(name: str) -> bool:
        choices = (need.split("|") for need in resolve(name).needs)
        return any("tool_calls" in fields and given.isdisjoint(fields) for fields in choices)

    skipped = table.filter(pl.col("skipped") == pl.col("rows"))["evaluator"]
    return {name for name in skipped if name not in named and needs_calls(name)}


def floor_notes(table: pl.DataFrame, gate: Gate) -> Iterator[str]:
    """A floor is held against the pass rate itself, which few rows leave uncertain."""
    for row in table.drop_nulls("pass_rate").iter_rows(named=True):
        floor = gate.limit("min_pass_rate", row["evaluator"])
        if floor is not None and row["pass_low"] < floor <= row["pass_rate"] and floor < 1:
            rows, low = counted(row["scored"], "row"), percent(row["pass_low"])
            yield f"{row['evaluator']}: With {rows} scored, the true pass rate may be as low as {low}."


def _is_unanswered(results: Results, measure: Measure) -> pl.Expr:
    return text_column(results.rows, "target_error").is_not_null() & (pl.col(measure.columns[3]) == "error")


def _unanswered(results: Results) -> int:
    rows = pl.any_horizontal(_is_unanswered(results, measure) for measure in results.info.measures)
    return int(results.rows.select(rows.sum()).collect().item())


def _with_unanswered_failed(results: Results) -> Results:
    """`allow_errors` forgives a score that could not be had. A target that gave no answer has failed the row."""
    rows = results.rows
    for measure in (each for each in results.info.measures if each.threshold is not None):
        score, passed, _, status = measure.columns
        failed = {score: measure.threshold, passed: False, status: "scored"}
        when = pl.when(_is_unanswered(results, measure))
        rows = rows.with_columns(
            when.then(pl.lit(v)).otherwise(pl.col(name)).alias(name) for name, v in failed.items()
        )
    return replace(results, rows=rows)


def _floors(measure: Measure, gate: Gate, is_sample: bool) -> Iterator[tuple[str, Shortfall]]:
    passing, always, coverage = (gate.limit(setting, measure.name) for setting in _FLOORS)
    if coverage is not None or (passing, always) != (None, None):
        least = DEFAULT_COVERAGE if coverage is None else coverage
        yield f"coverage at least {_exactly(least)}", lambda row: _coverage(row, least)
    if passing is not None:
        yield f"pass rate at least {_exactly(passing)}", lambda row: _pass_rate(row, passing, is_sample)
    if always is not None:
        yield f"pass^k at least {_exactly(always)}", lambda row: _all_passed(row, always, is_sample)


def _coverage(row: Figures, floor: float) -> str:
    if row["scored"] / max(row["rows"], 1) >= floor - 1e-12:
        return ""
    if not row["rows"] and row["not_sampled"]:
        return f"has no sampled row: {CONTINUE}"
    return f"scored {row['scored']:,} of {counted(row['rows'], 'row')}, under the {_exactly(floor)} needed"


def _pass_rate(row: Figures, floor: float, is_sample: bool) -> str:
    if not row["scored"]:
        return "has no pass rate, since it scored no row"
    if row["pass_rate"] is None:
        return "has no threshold, so it has no pass rate. Give it one, or name the evaluators that the floor is for"
    passed = round(row["pass_rate"] * row["scored"])
    # A provider that will not look at a row is no evidence that the row is safe.
    judged = row["scored"] + (row["filtered"] or 0)
    if passed / judged < floor - 1e-12:
        rows = counted(judged, "scored or filtered row" if row["filtered"] else "scored row")
        return f"passed {passed:,} of {rows} ({percent(passed / judged)}), under {_exactly(floor)}"
    return _unsettled("pass rate", row["pass_low"], floor) if is_sample else ""


def _all_passed(row: Figures, floor: float, is_sample: bool) -> str:
    if (row.get("attempts") or 1) < 2:
        return "has no pass^k, since each row was tried once. Give attempts="
    if row["all_passed"] is None:
        return "has no pass^k, since it has no threshold or scored no case in full"
    if row["all_passed"] < floor - 1e-12:
        share = percent(row["all_passed"])
        return f"passed all {row['attempts']} attempts in {share} of the cases, under {_exactly(floor)}"
    return _unsettled("pass^k", row["all_low"], floor) if is_sample else ""


def _unsettled(figure: str, low: float, floor: float) -> str:
    if low >= floor:
        return ""
    return f"may have a {figure} as low as {percent(low)} in this sample, under {_exactly(floor)}: {CONTINUE}"


def _exactly(share: float) -> str:
    return f"{100 * share:g}%"
