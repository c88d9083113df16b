"""The sections of the report below its verdict. One that has nothing to show is None."""

import re
from collections.abc import Mapping
from itertools import cycle
from typing import Any, NamedTuple

import polars as pl
import yaml
from markupsafe import Markup

from evalkit.analysis.corrected import corrected_pass_rate
from evalkit.analysis.failure_clusters import EXCERPT, clusters
from evalkit.analysis.judge_agreement import agreement
from evalkit.analysis.results import Results
from evalkit.analysis.slices import By, as_paths
from evalkit.analysis.summaries import performance, summary
from evalkit.data.column_origins import is_simulation
from evalkit.report import figures
from evalkit.report.changes import target_differences, winner
from evalkit.report.explorer import Explorer
from evalkit.report.overview import Overview, comparison_html, sliced_comparison_html
from evalkit.report.rendering import macros
from evalkit.report.selection import OUTCOMES, batches_at
from evalkit.report.wording import shown_reason
from evalkit.translation import current_language, tr, translated, trc
from evalkit.translation.languages import ENGLISH

_GROUPS = 50


class Section(NamedTuple):
    id: str
    title: str
    html: Markup


def _section(name: str, title: str, *values: Any) -> Section:
    return Section(name, title, getattr(macros("sections"), name)(*values))


def distributions(results: Results, view: Overview) -> Section | None:
    plots = [
        (card, figures.distribution(results, card.measure)) for card in view.cards if card.figures["scored"]
    ]
    return _section("scores", trc("section", "Scores"), plots) if plots else None


def comparison(view: Overview, sliced: pl.DataFrame | None, rows: Explorer | None) -> Section | None:
    """The winner, the whole runs, and then the slices of `by`, those that degraded first."""
    if view.comparison is None or view.baseline is None:
        return None
    flips = [change for change in ("broken", "fixed") if rows and change in rows.labels]
    whole = comparison_html(view.comparison, view.info.measures)
    by_slice = "" if sliced is None else sliced_comparison_html(sliced, view.info.measures)
    lead = winner(view.comparison, view.baseline, (tr("the baseline"), tr("this run")))
    names = trc("fact", "Baseline"), tr("This run")
    # A prompt can quote rows.
    settings = target_differences(view.baseline, view.info, names) if rows else ""
    return _section("comparison", trc("section", "Comparison"), lead, whole, by_slice, flips, settings)


def trends(table: pl.DataFrame | None, view: Overview) -> Section | None:
    if table is None or table.is_empty():
        return None
    table = table.filter(pl.col("evaluator").is_in([card.measure.name for card in view.cards]))
    plots = [
        (card, figures.trend(table, card.measure.name))
        for card in view.cards
        if table.filter(evaluator=card.measure.name)["mean"].count() > 1
    ]
    return (
        _section("trend", trc("section", "Trend"), plots, table["run"].n_unique(), figures.trend_key(table))
        if plots
        else None
    )


def breakdown(results: Results, by: By, cluster: str | None) -> Section | None:
    """Pass rates by a column, weakest group first. A simulation is broken down by scenario unasked."""
    if by is None and is_simulation(results.rows.collect_schema().names()):
        by = "scenario"
    if not by:
        return None
    table = summary(results, by=by, cluster=cluster)
    paths = as_paths(by)
    groups = table.group_by(group=pl.struct(pl.nth(*range(len(paths)))), maintain_order=True).agg(
        rows=pl.col("rows").first(),
        rate=pl.col("pass_rate").mean(),
        cells=pl.struct(table.columns[len(paths) :]),
    )
    shown = groups.sort("rate", nulls_last=True, maintain_order=True).head(_GROUPS).to_dicts()
    return (
        _section("breakdown", trc("section", "Breakdown"), ", ".join(paths), shown, groups.height)
        if shown
        else None
    )


def failures(results: Results, table: pl.DataFrame | None, rows: Explorer) -> Section | None:
    """The clusters of failing rows. Each also becomes a filter of the explorer."""
    if table is None:
        # By words, because embeddings would take longer than all the rest, and may need a download.
        table = clusters(results, method="words")
    if table.is_empty():
        return None
    table = with_shown_examples(results, table)
    listed = table.drop("x", "y").to_dicts()
    for cluster, colour in zip(listed, cycle(figures.CLUSTER_COLOURS)):
        group = f"cluster {cluster['cluster']}"
        rows.add_group(group, f"{cluster['cluster']}. {cluster['name']}", cluster["rows"])
        cluster |= {"colour": colour, "group": group if group in rows.labels else None}
    notes = list(map(translated, table["note"].drop_nulls().unique(maintain_order=True)))
    return _section("failures", trc("section", "Failures"), listed, figures.cluster_map(table), notes)


def with_shown_examples(results: Results, table: pl.DataFrame) -> pl.DataFrame:
    """A table of `clusters` whose examples and names follow the reasons as the current language shows them."""
    if current_language() == ENGLISH or table.is_empty():
        return table
    reworded = {
        reason: shown
        for batch in batches_at(results, table["typical"].explode().to_list())
        for measure in results.info.measures
        for reason in batch[measure.columns[2]].drop_nulls()
        if (shown := shown_reason(results.info, measure, "scored", reason) or reason) != reason
    }
    english, shown_text = " ".join(reworded).casefold(), " ".join(reworded.values()).casefold()

    def name(stored: str, evaluators: list[str]) -> str:
        keywords = re.fullmatch(rf"{re.escape(evaluators[0])}: (.*?)( \(\d+\))?", stored)
        if not keywords:
            return stored
        # A keyword from evalkit's own English wording appears in no row that the reader sees.
        seen = [
            w for w in keywords[1].split(", ") if w != "various" and (w in shown_text or w not in english)
        ]
        said = trc("list", ", ").join(seen) or trc("cluster", "various")
        return tr("{name}: {text}", name=evaluators[0], text=said) + (keywords[2] or "")

    # An example holds only the start of a long reason.
    excerpts = {
        reason[:EXCERPT].strip(): reworded[reason] for reason in sorted(reworded, key=len, reverse=True)
    }
    return table.with_columns(
        name=pl.Series([name(*cluster) for cluster in table["name", "evaluators"].iter_rows()]),
        examples=pl.col("examples").list.eval(pl.element().str.replace_many(excerpts, leftmost=True)),
    )


def row_explorer(view: Overview, rows: Explorer) -> Section:
    return _section("rows", trc("section", "Rows"), view, rows, OUTCOMES)


def trust(results: Results, labels: Mapping[str, str], cluster: str | None) -> Section | None:
    """The judge against people's labels: those in the named columns, and those marked on the run."""
    schema, columns = results.rows.collect_schema(), dict[str, str | None]()
    for measure in results.info.measures:
        stored = results.labels.get(measure.name)
        label = stored.column if stored else f"{measure.name}_label"
        both = results.rows.select(label, measure.name).drop_nulls().head(1)
        is_label = stored or (schema.get(label) == pl.Boolean and measure.threshold is not None)
        if is_label and both.collect().height:
            columns[measure.name] = None
    table = []
    for name, column in (columns | dict(labels)).items():
        row = agreement(results, name, column, cluster=cluster).row(0, named=True)
        corrected = row["both_pass"] is not None and corrected_pass_rate(
            results, name, column, cluster=cluster
        )
        table.append(row | {"corrected": corrected is not False and corrected.row(0, named=True)})
    return _section("agreement", trc("section", "Agreement"), table) if table else None


def details(results: Results, view: Overview, rows: bool) -> Section:
    spec = rows and view.info.spec and yaml.safe_dump(view.info.spec, sort_keys=False, allow_unicode=True)
    return _section("details", trc("section", "Repeat"), view, performance(results).to_dicts(), spec, rows)
