"""The verdict on a run: its facts, a card for each evaluator, and what changed against a baseline."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl
from markupsafe import Markup

from evalkit.analysis.comparison import compare, slice_columns
from evalkit.analysis.results import Results, RunInfo
from evalkit.analysis.summaries import summary
from evalkit.analysis.unmeasured import cause, not_measured
from evalkit.criteria.evaluator import Measure
from evalkit.jobs import Usage
from evalkit.report.headline import count_outcomes, outcome
from evalkit.report.rendering import macros
from evalkit.report.selection import outcome_of
from evalkit.report.text import comparison_notes, least_p_value
from evalkit.report.wording import judge_name, row_count, target_name
from evalkit.translation import dollars, duration, listed, moment, sentences, tr, tr_later, translated, trc

_SLICES = 50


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
    # The headline: what was not measured, and how the rows fared.
    not_measured: str
    outcome: str
    # Why the run is partial or failed.
    cause: str

    @property
    def rows(self) -> int:
        return sum(self.counts.values())

    @property
    def facts(self) -> list[tuple[str, str]]:
        info = self.info
        judges = [judge for judge in dict.fromkeys(card.judge for card in self.cards) if judge]
        usage = sum(info.usage.values(), Usage())
        facts = {
            trc("fact", "Data"): info.data_name,
            trc("fact", "Rows"): row_count(info, self.rows),
            trc("fact", "Target"): target_name(info) or tr("Recorded outputs"),
            tr("Scored by"): trc("list", ", ").join(judges),
            trc("fact", "Baseline"): self.baseline and _baseline_label(self.baseline, info),
            **{tr("Tag {tag}", tag=tag): value for tag, value in info.tags.items()},
            trc("fact", "Took"): info.seconds and duration(info.seconds),
            trc("fact", "Cost"): usage.requests and dollars(usage.cost),
        }
        return [(label, value) for label, value in facts.items() if isinstance(value, str) and value]

    @property
    def change(self) -> str:
        """What the comparison found, and what it could not compare. Nothing if no change is clear."""
        if self.comparison is None or self.baseline is None:
            return ""
        table, present = self.comparison, {card.measure.name for card in self.cards}
        verdict, is_tested = pl.col("verdict"), pl.col("p_value").is_not_null()
        if (table["verdict"] == "too_few_rows").all():
            return tr("There are too few rows to compare with the baseline.")
        less = pl.col("note").str.contains("of the candidate's rows are unscored", literal=True)
        not_compared = tr_later("Not compared with the baseline: {evaluators}.")
        kinds = {
            not_compared: ~is_tested,
            tr_later("Scored fewer rows than the baseline: {evaluators}."): is_tested & less,
            tr_later("Degraded since the baseline: {evaluators}."): verdict == "degraded",
            tr_later("Improved as a whole, but worse in a slice: {evaluators}."): verdict == "mixed",
            tr_later("Improved since the baseline: {evaluators}."): verdict == "improved",
        }
        names = {said: table.filter(rule)["evaluator"].to_list() for said, rule in kinds.items()}
        names[not_compared] += [m.name for m in self.baseline.measures if m.name not in present]
        return sentences(tr(said, evaluators=listed(which)) for said, which in names.items() if which)


def _baseline_label(baseline: RunInfo, info: RunInfo) -> str:
    if baseline.name == info.name and baseline.created:
        return tr("Run of {time} ({id})", time=moment(baseline.created), id=baseline.id)
    return baseline.name or baseline.id


def _unstable(results: Results, measure: Measure) -> int:
    flags = pl.selectors.by_name(f"{measure.name}_unstable", require_all=False) & pl.selectors.boolean()
    return int(results.rows.select(pl.sum_horizontal(0, flags).sum()).collect().item())


def overview(results: Results, baseline: Results | None = None, cluster: str | None = None) -> Overview:
    info, table = results.info, summary(results, cluster=cluster)
    comparison = compare(baseline, results, cluster=cluster) if baseline else None
    changes = {} if comparison is None else {row["evaluator"]: row for row in comparison.to_dicts()}
    cards = [
        Card(
            measure,
            figures,
            count_outcomes(results, outcome_of(measure)),
            judge_name(info.judges.get(measure.name, "")),
            _unstable(results, measure),
            changes.get(measure.name),
        )
        for measure, figures in zip(info.measures, table.to_dicts(), strict=True)
    ]
    counts = count_outcomes(results)
    why = cause(results) if table["errors"].sum() else info.error or ""
    headline = translated(not_measured(info, table)), outcome(results, table, counts), translated(why)
    return Overview(info, cards, counts, comparison, baseline.info if baseline else None, *headline)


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
        row["p_value"] = least_p_value(row)
    keys = ["candidate"] * (comparison["candidate"].n_unique() > 1) + slice_columns(comparison)
    # With slices, the same caveats would fill the page.
    notes = [] if slice_columns(comparison) else list(map(translated, comparison_notes(comparison)))
    return Markup(macros("overview").comparison(rows, notes, keys))


def sliced_comparison_html(sliced: pl.DataFrame, measures: tuple[Measure, ...]) -> Markup:
    """The first lines of a comparison by slices, those that degraded first."""
    first = sliced.sort(pl.col("verdict") != "degraded", maintain_order=True).head(_SLICES)
    return comparison_html(first, measures) + Markup(
        macros("overview").more_lines(sliced.height - first.height)
    )
