"""A finished run's results: the verdict, charts, rows, clusters of failures, and a check of the judge."""

from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as w
import polars as pl

from evalkit.analysis.doubts import find_doubtful
from evalkit.analysis.failure_clusters import clusters
from evalkit.analysis.results import Results
from evalkit.evaluation.history import trends
from evalkit.evaluation.run import Run
from evalkit.formatting import percent
from evalkit.report import figures, sections
from evalkit.report.headline import count_outcomes
from evalkit.report.overview import overview
from evalkit.report.rendering import macros
from evalkit.report.selection import find_rows
from evalkit.translation import sentences, tr, translated, trn
from evalkit.widgets import markup, ui
from evalkit.widgets.results.gate_tab import gate_tab, verdict_box
from evalkit.widgets.results.labels_tab import labels_tab
from evalkit.widgets.results.menus import View, list_switch, slice_menu
from evalkit.widgets.results.row_pages import paged_rows
from evalkit.widgets.results.rows_tab import DOUBTFUL, NO_FILTER, rows_tab
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.ui import Action, Box

_Plot = tuple[str, dict[str, Any]]


def explorer(run: Run, notebook: Notebook, view: View, started: Callable[[Sequence[Run]], Any]) -> Box:
    def draw(redraw: Action) -> list[Any]:
        def show_doubtful() -> None:
            view.update(tab="rows", rows=NO_FILTER | {"outcome": DOUBTFUL})
            redraw()

        def pick(tab: str) -> None:
            view["tab"] = tab
            pages[tab][1]()

        body = Box()
        pages: dict[str, tuple[str, Action]] = {
            "overview": (tr("Overview"), lambda: _overview(run, body, view, show_doubtful)),
            "charts": (tr("Charts"), lambda: _charts(run, body)),
            "rows": (tr("Rows"), lambda: rows_tab(run, body, view, notebook, started)),
            "failures": (tr("Failures"), lambda: _failures(run, body, view.setdefault("failures", {}))),
            "labels": (tr("Check the judge"), lambda: labels_tab(run, body, view, notebook)),
            "gate": (tr("Gate"), lambda: gate_tab(run, body, view)),
        }
        pick(view.get("tab", "overview"))
        tabs = ui.switch({tab: label for tab, (label, _) in pages.items()}, view["tab"], pick, "tabs")
        return [Box(tabs, look="across ruled"), body]

    return ui.redrawn(draw)


def _overview(run: Run, body: Box, view: View, show_doubtful: Action) -> None:
    def read() -> tuple[list[str], int]:
        results = run.results
        found, show = overview(results), macros("overview")
        parts = [
            sentences([found.not_measured, found.outcome]),
            show.cards(found.cards),
            show.legend(found.cards),
            show.facts(found.facts),
            show.left_out(found.info),
            show.judge_notes(found.info),
        ]
        doubts = find_doubtful(results, found.info.measures).height if found.info.judge_notes else 0
        return [part for part in parts if part.strip()], doubts

    def breakdown() -> str:
        section = sections.breakdown(run.results, form["by"] or None, None)
        return section.html if section else ""

    def slice_again() -> None:
        sliced.load(breakdown, lambda made: ui.html(made, "section"))

    def draw(made: tuple[list[str], int]) -> list[Any]:
        (headline, *rest), doubts = made
        label = trn("Show {n} doubtful row", "Show {n} doubtful rows", doubts)
        slice_again()
        return [
            verdict_box(run),
            headline,
            doubts and ui.button(label, show_doubtful, "link"),
            *rest,
            ui.row(slice_menu(tr("Break down by"), run, form, slice_again)),
            sliced,
        ]

    form, sliced = view.setdefault("overview", {"by": ""}), Box()
    body.load(read, draw, tr("Reading the results"))


def _plot(title: str, figure: dict[str, Any]) -> Box:
    # An Output is given its content, since a worker's `display` would land in whichever cell is running.
    output = {
        "output_type": "display_data",
        "metadata": {},
        "data": {"application/vnd.plotly.v1+json": figure},
    }
    return Box(markup.label(title), ui.make(w.Output, outputs=(output,)), look="column group tight")


def _charts(run: Run, body: Box) -> None:
    def drawn() -> tuple[list[_Plot], str]:
        results, history = run.results, trends(run.name)
        scored = [
            m for m in results.info.measures if results.rows.select(pl.col(m.name).count()).collect().item()
        ]
        repeated = [m.name for m in scored if history.filter(evaluator=m.name)["mean"].count() > 1]
        spreads = [(measure.name, figures.distribution(results, measure)) for measure in scored]
        lines = [(tr("{name}, run by run", name=name), figures.trend(history, name)) for name in repeated]
        return spreads + lines, figures.trend_key(history) if lines else ""

    def draw(made: tuple[list[_Plot], str]) -> Any:
        plots, key = made
        if not plots:
            return markup.blank(tr("Nothing was scored."))
        return [Box(*(_plot(*plot) for plot in plots), look="plots"), key and markup.small(key)]

    body.load(drawn, draw, tr("Drawing"))


def _failures(run: Run, body: Box, view: View) -> None:
    def draw(table: pl.DataFrame) -> Any:
        if table.is_empty():
            return _no_failures(results, view)
        found = table.drop("x", "y")
        names = {
            at: f"{c['cluster']}. {c['name']}\n"
            + trn("{n} row, {share}", "{n} rows, {share}", c["size"], share=percent(c["share"]))
            for at, c in enumerate(found.drop("rows").to_dicts())
        }
        menu, shown = list_switch(
            names, lambda at, kept: paged_rows(results, found["rows"][at], kept), view, "menu"
        )
        notes = map(translated, table["note"].drop_nulls().unique(maintain_order=True))
        plot = _plot(tr("Failing rows, by their words"), figures.cluster_map(table))
        return [Box(plot, menu, look="halves"), *map(markup.small, notes), shown]

    def group() -> pl.DataFrame:
        # By words, as in the report: embeddings may need a download.
        return sections.with_shown_examples(results, clusters(results, method="words"))

    results = run.results
    body.load(group, draw, tr("Grouping the failures"))


def _no_failures(results: Results, view: View) -> list[Any]:
    """Says that no row failed only of those rows that could have."""
    counts = count_outcomes(results)
    passed, others = counts["passed"], sum(counts.values()) - counts["passed"]
    if errors := counts["error"]:
        said = trn(
            "{n} row could not be fully scored, so it is not known whether it fails.",
            "{n} rows could not be fully scored, so it is not known whether they fail.",
            errors,
        )
        return [markup.notice(said), paged_rows(results, find_rows(results, outcome="error"), (view, "page"))]
    if not passed:
        return [markup.blank(tr("No row has a score with a pass mark, so none could fail."))]
    if not others:
        return [markup.blank(tr("No row failed."))]
    found = trn(
        "The {n} row that was scored passed.", "None of the {n} rows that were scored failed.", passed
    )
    gap = trn("{n} other row was not measured.", "{n} other rows were not measured.", others)
    return [markup.blank(sentences([found, gap]))]
