"""A finished run's results: the verdict, charts, rows, clusters of failures, and a check of the judge."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as w
import polars as pl

from evalkit.analysis.failure_clusters import clusters
from evalkit.errors import SettingError
from evalkit.evaluation.history import datasets, trends
from evalkit.evaluation.run import Run
from evalkit.evaluation.sources import save_dataset
from evalkit.formatting import counted, percent
from evalkit.report import figures, sections
from evalkit.report.overview import overview
from evalkit.report.rendering import macros
from evalkit.report.selection import find_rows
from evalkit.widgets import markup, ui
from evalkit.widgets.results.gate_tab import gate_tab, own_verdict
from evalkit.widgets.results.labels_tab import labels_tab
from evalkit.widgets.results.menus import slice_menu
from evalkit.widgets.results.row_pages import paged_rows
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.ui import Box

_OUTCOMES = [
    ("All rows", ""),
    ("Failed", "failed"),
    ("Errors", "error"),
    ("Passed", "passed"),
    ("Skipped", "skipped"),
]
_SORTS = [
    ("Failures first", "failures"),
    ("As in the data", "order"),
    ("Lowest score", "lowest"),
    ("Highest score", "highest"),
]


_Plot = tuple[str, dict[str, Any]]


def explorer(run: Run, notebook: Notebook) -> Box:
    body = Box()
    pages: dict[str, Callable[[Run, Box], None]] = {
        "Overview": _overview,
        "Charts": _charts,
        "Rows": _rows,
        "Failures": _failures,
        "Check the judge": partial(labels_tab, notebook=notebook),
        "Gate": gate_tab,
    }
    _overview(run, body)
    tabs = ui.switch({name: name for name in pages}, "Overview", lambda name: pages[name](run, body), "tabs")
    return Box(Box(tabs, look="across ruled"), body)


def _overview(run: Run, body: Box) -> None:
    def parts() -> list[str]:
        view, show = overview(run.results), macros("overview")
        figures = [show.cards(view.cards), show.legend(view.cards), show.facts(view.facts)]
        shown = [
            f"{view.not_measured} {view.outcome}",
            *figures,
            show.left_out(view.info),
            show.judge_notes(view.info),
        ]
        return [part for part in shown if part.strip()]

    def breakdown() -> str:
        section = sections.breakdown(run.results, form["by"] or None, None)
        return section.html if section else ""

    def slice_again() -> None:
        sliced.load(breakdown, lambda made: ui.html(made, "section"))

    def draw(shown: list[str]) -> list[Any]:
        slice_again()
        return [own_verdict(run), *shown, ui.row(slice_menu("Break down by", run, form, slice_again)), sliced]

    form, sliced = {"by": ""}, Box()
    body.load(parts, draw, "Reading the results")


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
        lines = [(f"{name}, run by run", figures.trend(history, name)) for name in repeated]
        return spreads + lines, figures.trend_key(history) if lines else ""

    def draw(made: tuple[list[_Plot], str]) -> Any:
        plots, key = made
        if not plots:
            return markup.blank("Nothing was scored.")
        return [Box(*(_plot(*plot) for plot in plots), look="plots"), key and markup.small(key)]

    body.load(drawn, draw, "Drawing")


def _rows(run: Run, body: Box) -> None:
    results, shown = run.results, Box(look="column tight")
    names = [measure.name for measure in results.info.measures]
    form: dict[str, Any] = {"search": "", "evaluator": "", "outcome": "", "sort": "failures"}

    def find() -> None:
        if form["sort"] in ("lowest", "highest") and not form["evaluator"]:
            evaluator.value = names[0]
            return
        asked = {name: value for name, value in form.items() if value}
        shown.load(
            lambda: find_rows(results, **asked),
            lambda found: [
                markup.small(counted(len(found), "row")),
                paged_rows(results, found),
                len(found) and ui.fold("Add these rows to a dataset", lambda: _dataset_form(run, found)),
            ],
        )

    evaluator = ui.bound(
        w.Dropdown,
        "Evaluator",
        form,
        "evaluator",
        find,
        options=[("Any", ""), *zip(names, names, strict=True)],
    )
    filters = ui.row(
        ui.bound(w.Text, "Search", form, "search", find, "wide", placeholder="Words in a row or a reason"),
        evaluator,
        ui.bound(w.Dropdown, "Outcome", form, "outcome", find, "narrow", options=_OUTCOMES),
        ui.bound(w.Dropdown, "Order", form, "sort", find, "narrow", options=_SORTS),
    )
    body.show(filters, shown)
    find()


def _dataset_form(run: Run, positions: pl.Series) -> list[Any]:
    form, status = {"name": "regressions"}, Box()

    def add() -> str:
        if not (name := form["name"]):
            raise SettingError("Give the dataset a name.")
        before = datasets().filter(name=name)["rows"].head(1).sum()
        rows = run.scan().filter(pl.int_range(pl.len()).is_in(positions.implode())).collect()
        total = save_dataset(rows, name, append=True).to_polars().height
        return f"Added {counted(total - int(before), 'new row')} to {name}, which now has {total:,}."

    button = ui.task(
        f"Add {counted(len(positions), 'row')}", status, add, markup.success, "Adding", "primary"
    )
    hint = markup.small("Every column is kept. Rows that the dataset has already are left out.")
    return [ui.row(ui.bound(w.Text, "Dataset", form, "name"), button, hint), status]


def _failures(run: Run, body: Box) -> None:
    results = run.results

    def draw(table: pl.DataFrame) -> Any:
        if table.is_empty():
            errors = find_rows(results, outcome="error")
            if errors.is_empty():
                return markup.blank("No row failed.")
            said = f"{counted(len(errors), 'row')} could not be fully scored. Of the scores that exist, none failed."
            return [markup.notice(said), paged_rows(results, errors)]
        found, shown = table.to_dicts(), Box(paged_rows(results, table["rows"][0]))
        names = {
            at: f"{c['cluster']}. {c['name']}\n{counted(c['size'], 'row')}, {percent(c['share'])}"
            for at, c in enumerate(found)
        }
        menu = ui.switch(names, 0, lambda at: shown.show(paged_rows(results, found[at]["rows"])), "menu")
        notes = map(markup.small, table["note"].drop_nulls().unique(maintain_order=True))
        return [
            Box(_plot("Failing rows, by their words", figures.cluster_map(table)), menu, look="halves"),
            *notes,
            shown,
        ]

    # By words, as in the report: embeddings may need a download.
    body.load(lambda: clusters(results, method="words"), draw, "Grouping the failures")
