"""The verdict on a run: its facts, a card for each evaluator, and what changed against a baseline."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl
from markupsafe import Markup

from evalkit.analysis.comparison import compare
from evalkit.analysis.results import Results, RunInfo
from evalkit.analysis.summaries import summary
from evalkit.criteria.evaluator import Measure
from evalkit.formatting import counted, dollars, duration, listed, moment
from evalkit.jobs import Usage
from evalkit.report.rendering import macros
from evalkit.report.selection import OUTCOMES, outcome_of, row_outcome

_JUDGES = {"embedded": "Embedded judge", "code": "Code"}


@dataclass(frozen=True)
class Card:
    """One evaluator: its line of the summary, its cells by outcome, and its line of the comparison."""

    measure: Measure
    figures: dict[str, Any]
    counts: dict[str, int]
    judge: str
    unstable: int
    change: dict[str, Any] | None


@dataclass(frozen=True)
class Overview:
    info: RunInfo
    cards: list[Card]
    # Whole rows, by outcome.
    counts: dict[str, int]
    comparison: pl.DataFrame | None
    baseline: RunInfo | None

    @property
    def rows(self) -> int:
        return sum(self.counts.values())

    @property
    def facts(self) -> list[tuple[str, str]]:
        info = self.info
        judges = [judge for judge in dict.fromkeys(card.judge for card in self.cards) if judge]
        usage = sum(info.usage.values(), Usage())
        facts = {
            "Data": info.data_name,
            "Rows": counted(self.rows, info.scope),
            "Target": info.target or "Recorded outputs",
            "Scored by": ", ".join(judges),
            "Baseline": self.baseline and _baseline_label(self.baseline, info),
            "Took": info.seconds and duration(info.seconds),
            "Cost": usage.requests and dollars(usage.cost),
        }
        return [(label, value) for label, value in facts.items() if isinstance(value, str) and value]

    @property
    def change(self) -> str:
        """What the comparison found, in a sentence."""
        if self.comparison is None:
            return ""
        verdicts = self.comparison["verdict"]
        moved = [
            f"{verdict.capitalize()} since the baseline: {listed(names)}."
            for verdict in ("degraded", "improved")
            if (names := self.comparison["evaluator"].filter(verdicts == verdict).to_list())
        ]
        if moved:
            return " ".join(moved)
        if (verdicts == "too_few_rows").all():
            return "There are too few rows to compare with the baseline."
        return "No evaluator shows a clear change from the baseline."

    @property
    def outcome(self) -> str:
        """How the rows fared, in a sentence or two. Unscored rows are always part of it."""
        counts, rows = self.counts, counted(self.rows, "row")
        if not any(card.figures["scored"] for card in self.cards):
            return f"None of the {rows} was scored." if self.rows else "There are no rows."
        if not any(card.figures["pass_rate"] is not None for card in self.cards):
            return f"{counts['scored']:,} of {rows} were scored, with no pass mark."
        several = len(self.cards) > 1
        rest = {
            "failed": "failed at least one evaluator" if several else "failed",
            "error": "could not be fully scored" if several else "could not be scored",
            "scored": "had no pass mark",
            "skipped": "had nothing to score",
        }
        if several and counts["failed"]:
            # A row with both a failure and an error counts as failed.
            rest["error"] = f"more {rest['error']}"
        parts = [f"{counts[kind]:,} {said}" for kind, said in rest.items() if counts[kind]]
        sentence = listed([f"{counts['passed']:,} of {rows} passed", *parts]) + "."
        first, *others = sorted(self.cards, key=lambda card: -card.counts["failed"])
        if others and first.counts["failed"] > others[0].counts["failed"]:
            sentence += f" Most often failed: {first.measure.name}."
        return sentence


def _baseline_label(baseline: RunInfo, info: RunInfo) -> str:
    if baseline.name == info.name and baseline.created:
        return f"Run of {moment(baseline.created)}"
    return baseline.name or baseline.id


def _counts(results: Results, outcome: pl.Expr) -> dict[str, int]:
    found = dict(results.rows.group_by(outcome.alias("outcome")).len().collect().iter_rows())
    return {name: found.get(at, 0) for at, name in enumerate(OUTCOMES)}


def _unstable(results: Results, measure: Measure) -> int:
    flags = pl.selectors.by_name(f"{measure.name}_unstable", require_all=False) & pl.selectors.boolean()
    return int(results.rows.select(pl.sum_horizontal(0, flags).sum()).collect().item())


def overview(results: Results, baseline: Results | None = None, cluster: str | None = None) -> Overview:
    info = results.info
    comparison = compare(baseline, results, cluster=cluster) if baseline else None
    changes = {} if comparison is None else {row["evaluator"]: row for row in comparison.to_dicts()}
    cards = [
        Card(
            measure,
            figures,
            _counts(results, outcome_of(measure)),
            _JUDGES.get(judge := info.judges.get(measure.name, ""), judge),
            _unstable(results, measure),
            changes.get(measure.name),
        )
        for measure, figures in zip(info.measures, summary(results, cluster=cluster).to_dicts(), strict=True)
    ]
    counts = _counts(results, row_outcome(info.measures))
    return Overview(info, cards, counts, comparison, baseline.info if baseline else None)


def _interval(row: Mapping[str, Any], measure: Measure | None) -> list[float]:
    """A difference's interval and its middle, as shares of the scale, with better above zero."""
    values = [row["low"], row["delta"], row["high"]]
    if None in values:
        return []
    width = 4 * max(map(abs, values))
    if measure and measure.scale.low is not None and measure.scale.high is not None:
        width = measure.scale.high - measure.scale.low
    sign = 1 if measure is None or measure.higher_is_better else -1
    return sorted(sign * value / (width or 1) for value in values)


def comparison_html(comparison: pl.DataFrame, measures: tuple[Measure, ...] = ()) -> Markup:
    """The table that `compare` returns, with each interval drawn. `measures` give scales and directions."""
    known = {measure.name: measure for measure in measures}
    rows = comparison.to_dicts()
    intervals = [_interval(row, known.get(row["evaluator"])) for row in rows]
    reach = max((abs(value) for interval in intervals for value in interval), default=0) or 1
    for row, interval in zip(rows, intervals, strict=True):
        row["drawn"] = [round(50 + 46 * value / reach, 1) for value in interval] if known else []
    noted = comparison.drop_nulls("note").group_by("note", maintain_order=True).agg("evaluator")
    notes = [note if len(names) == len(rows) else f"{listed(names)}: {note}" for note, names in noted.rows()]
    return Markup(macros("overview").comparison(rows, notes, comparison["candidate"].n_unique() > 1))
