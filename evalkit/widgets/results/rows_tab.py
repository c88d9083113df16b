"""A run's rows: finding some, adding them to a dataset, and scoring them again."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import ipywidgets as w
import polars as pl

from evalkit.analysis.doubts import find_doubtful
from evalkit.analysis.results import Results
from evalkit.errors import SettingError
from evalkit.evaluation.history import datasets
from evalkit.evaluation.run import Run
from evalkit.evaluation.sources import save_dataset
from evalkit.report.selection import find_rows
from evalkit.report.wording import label
from evalkit.translation import counted, tr, trn
from evalkit.widgets import markup, ui
from evalkit.widgets.results.menus import View
from evalkit.widgets.results.rescore_form import rescore_form
from evalkit.widgets.results.row_pages import paged_rows
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.ui import Box

DOUBTFUL = "doubtful"
NO_FILTER = {"search": "", "evaluator": "", "outcome": "", "sort": "failures"}


def rows_tab(
    run: Run, body: Box, view: View, notebook: Notebook, started: Callable[[Sequence[Run]], Any]
) -> None:
    results, shown = run.results, Box(look="column tight")
    names = [measure.name for measure in results.info.measures]
    form = view.setdefault("rows", dict(NO_FILTER))

    def find() -> None:
        if form["sort"] in ("lowest", "highest") and not form["evaluator"]:
            evaluator.value = names[0]
        else:
            asked = {name: value for name, value in form.items() if value}
            shown.load(lambda: _positions(results, asked), draw)

    def draw(found: pl.Series) -> list[Any]:
        kept = view.setdefault(f"rows found by {form}", {})
        adding = partial(_dataset_form, run, found, view.setdefault("dataset", {"name": "regressions"}))
        scoring = partial(rescore_form, run, notebook, kept.setdefault("scoring", {}), started, found)
        actions = [
            ui.fold(tr("Add these rows to a dataset"), adding, kept=(kept, "is_adding")),
            ui.fold(tr("Score these rows again"), scoring, kept=(kept, "is_scoring")),
        ]
        return [
            markup.small(counted(len(found), "row")),
            paged_rows(results, found, (kept, "page")),
            *actions * bool(len(found)),
        ]

    outcomes = [
        (tr("All rows"), ""),
        (label("failed"), "failed"),
        (label("error"), "error"),
        (label("passed"), "passed"),
        (label("skipped"), "skipped"),
        (label("not_sampled"), "not_sampled"),
        *[(tr("Embedded judge in doubt"), DOUBTFUL)] * bool(results.info.judge_notes),
    ]
    sorts = [
        (tr("Failures first"), "failures"),
        (tr("As in the data"), "order"),
        (tr("Lowest score"), "lowest"),
        (tr("Highest score"), "highest"),
    ]
    evaluators = [(tr("Any"), ""), *zip(names, names, strict=True)]
    evaluator = ui.bound(w.Dropdown, tr("Evaluator"), form, "evaluator", find, "filter", options=evaluators)
    example = tr("Words in a row or a reason")
    filters = ui.row(
        ui.bound(w.Text, tr("Search"), form, "search", find, "filter wide", placeholder=example),
        evaluator,
        ui.bound(w.Dropdown, tr("Outcome"), form, "outcome", find, "filter", options=outcomes),
        ui.bound(w.Dropdown, tr("Order"), form, "sort", find, "filter", options=sorts),
    )
    body.show(filters, shown)
    find()


def _positions(results: Results, asked: dict[str, Any]) -> pl.Series:
    if asked.get("outcome") != DOUBTFUL:
        return find_rows(results, **asked)
    measures = [each for each in results.info.measures if asked.get("evaluator") in (None, each.name)]
    found = find_rows(results, **{name: value for name, value in asked.items() if name != "outcome"})
    return found.filter(found.is_in(find_doubtful(results, measures)["row"].implode()))


def _dataset_form(run: Run, positions: pl.Series, form: dict[str, str]) -> list[Any]:
    status = Box()

    def add() -> str:
        if not (name := form["name"]):
            raise SettingError("Give the dataset a name.")
        before = datasets().filter(name=name)["rows"].head(1).sum()
        rows = run.scan().filter(pl.int_range(pl.len()).is_in(positions.implode())).collect()
        total = save_dataset(rows, name, append=True).to_polars().height
        return trn(
            "Added {n} new row to {name}, which now has {total}.",
            "Added {n} new rows to {name}, which now has {total}.",
            total - int(before),
            name=name,
            total=counted(total),
        )

    action = trn("Add {n} row", "Add {n} rows", len(positions))
    button = ui.task(action, status, add, markup.success, tr("Adding"), "primary")
    hint = markup.small(tr("Every column is kept. Rows that the dataset has already are left out."))
    return [ui.row(ui.bound(w.Text, tr("Dataset"), form, "name"), button, hint), status]
