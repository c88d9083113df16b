"""The evaluations in the workspace: their list, one run's page, and a comparison of several."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import ipywidgets as w
import polars as pl
from markupsafe import Markup

from evalkit.analysis.unmeasured import cause
from evalkit.errors import SettingError, WorkspaceError
from evalkit.evaluation import history
from evalkit.evaluation.run import Run
from evalkit.report.headline import count_outcomes
from evalkit.translation import listed, moment, tr
from evalkit.widgets import markup, ui
from evalkit.widgets.forms.save_form import save_form
from evalkit.widgets.results.comparison_page import comparison_page
from evalkit.widgets.results.menus import View, baseline_menu, slice_menu
from evalkit.widgets.results.progress import live
from evalkit.widgets.results.rescore_form import rescore_form
from evalkit.widgets.results.restart_forms import repeat_form, resume_form
from evalkit.widgets.results.run_entry import run_facts
from evalkit.widgets.results.run_tabs import explorer
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.ui import Action, Box

_PAGE = 10


class Host(Protocol):
    """What these pages need of the widget that shows them."""

    notebook: Notebook

    def open_runs(self, runs: Sequence[Run]) -> None: ...
    def open_list(self) -> None: ...
    def open_steps(self) -> None: ...


def list_page(host: Host, view: View) -> Box:
    ticked: dict[str, None] = view.setdefault("ticked", {})
    body, extra, tools = Box(), Box(), Box(look="across middle")
    cells: dict[str, ui.Widget] = {}

    def draw_tools() -> None:
        runs = [history.open_run(run) for run in reversed(order) if run in ticked]
        extra.show()
        if len(runs) == 1:
            return tools.show(*_actions(host, runs[0], extra))
        if runs:
            return tools.show(
                ui.button(tr("Compare"), lambda: host.open_runs(runs)), _delete_button(host, runs, extra)
            )
        return tools.show(markup.small(tr("Tick runs to compare, repeat, export or delete them.")))

    def entry(record: dict[str, Any]) -> Box:
        run = record["id"]

        def tick(on: bool) -> None:
            ticked.pop(run, None)
            ticked.update({run: None} if on else {})
            draw_tools()

        cells[run] = ui.html(run_facts(record), "grow")
        name = ui.button(record["name"], lambda: host.open_runs([history.open_run(run)]), "link")
        when = Box(
            name, markup.small(f"{moment(record['created'])} · {run.rpartition('-')[2]}"), look="column name"
        )
        return Box(
            ui.control(w.Checkbox, tr("Select {run}", run=run), run in ticked, tick, "bare"),
            when,
            cells[run],
            look="entry",
        )

    def update(table: pl.DataFrame) -> bool:
        for record in table.filter(pl.col("id").is_in(list(cells))).iter_rows(named=True):
            cells[record["id"]].value = run_facts(record)
        return "in_progress" in table["status"]

    def draw(table: pl.DataFrame) -> Any:
        if table.is_empty():
            return markup.blank(
                tr("No evaluation yet. Those that you run here, in code or in a terminal are all listed.")
            )
        order[:] = table["id"]
        titles = tr("Status"), tr("Target and data"), tr("Pass rates, lowest first")
        head = Markup('<div class="ek-run"><p>{}</p><p>{}</p><p>{}</p></div>').format(*titles)
        draw_tools()
        pages = ui.paged(
            table.height,
            _PAGE,
            lambda at: history.runs().filter(pl.col("id").is_in(order[at.start : at.stop])).to_dicts(),
            lambda records: Box(
                Box(tr("Name"), ui.html(head, "grow"), look="entry head"),
                *map(entry, records),
                look="entries",
            ),
        )
        pages.poll(history.runs, update, 1)
        return pages

    order: list[str] = []
    body.load(history.runs, draw, tr("Reading the workspace"))
    create = ui.button(tr("Create"), host.open_steps, "primary", icon="plus")
    top = Box(ui.html(markup.heading(tr("Evaluations")), "grow"), tools, create, look="across middle")
    return Box(top, extra, body)


def _actions(host: Host, run: Run, extra: Box) -> list[Any]:
    def repeat() -> None:
        extra.show(repeat_form(run, host.notebook, host.open_runs, _dismiss(extra)))

    def rescore() -> None:
        top = Box(markup.label(tr("Score again")), _dismiss(extra), look="across spread")
        extra.show(ui.panel(top, *rescore_form(run, host.notebook, host.open_runs)))

    return [
        ui.button(tr("Run again"), repeat),
        ui.button(tr("Score again"), rescore),
        ui.button(tr("Export"), lambda: extra.show(_export_form(run, extra))),
        _delete_button(host, [run], extra),
    ]


def _dismiss(extra: Box, label: str = "") -> ui.Widget:
    return ui.button(label or tr("Close"), extra.show, "quiet")


def _export_form(run: Run, extra: Box) -> Box:
    form: dict[str, Any] = {"baseline": "", "rows": True, "columns": False, "by": ""}

    def write(path: Path) -> Path:
        if path.suffix.lower() in (".html", ".htm"):
            return run.to_html(
                path,
                baseline=form["baseline"] or None,
                rows=form["rows"],
                columns=form["columns"],
                by=form["by"] or None,
            )
        if not form["rows"]:
            raise SettingError(
                f"{path.name} would hold every row. Tick Include rows, or end the name in .html."
            )
        return run.export(path)

    rows = ui.bound(w.Checkbox, tr("Include rows"), form, "rows")
    columns = ui.bound(w.Checkbox, tr("Unused columns in the report"), form, "columns")
    hint = markup.label(
        tr("Export"),
        tr(
            "End the name in .html for the report, or in .csv, .jsonl, .parquet or .xlsx for every row and column."
        ),
    )
    return ui.panel(
        Box(ui.html(hint, "grow"), _dismiss(extra), look="across top"),
        ui.row(
            baseline_menu(tr("Baseline"), run, form),
            slice_menu(tr("Break the report down by"), run, form),
        ),
        ui.row(rows, columns),
        save_form(run.name, ".html", tr("Save"), write),
    )


def _named(run: Run) -> str:
    return f"{run.name} ({run.id})"


def _require_finished(runs: Sequence[Run]) -> None:
    if working := [_named(run) for run in runs if run.status == "in_progress"]:
        raise WorkspaceError(
            f"Nothing was deleted. Still in progress: {listed(working)}. Cancel or untick it first."
        )


def _delete_button(host: Host, runs: Sequence[Run], extra: Box) -> ui.Widget:
    def ask() -> None:
        form, status = {"cached": False}, Box()

        def delete() -> None:
            _require_finished(runs)
            for run in runs:
                run.delete(cached=form["cached"])

        extra.show()
        _require_finished(runs)
        what = listed([_named(run) for run in runs])
        confirm = ui.task(
            tr("Delete for good"), status, delete, lambda _: host.open_list(), tr("Deleting"), "danger"
        )
        cached = ui.bound(w.Checkbox, tr("Delete the cached verdicts too"), form, "cached")
        question = markup.label(
            tr("Delete {runs}?", runs=what),
            tr("Scores are removed, and labels are kept. This cannot be undone."),
        )
        extra.show(
            ui.panel(
                question, Box(confirm, _dismiss(extra, tr("Keep")), cached, look="across middle"), status
            )
        )

    return ui.button(tr("Delete"), ask)


def runs_page(host: Host, runs: Sequence[Run], view: View) -> Box:
    """Progress while any of the runs works. Then one run's results, or a comparison."""

    def draw(redraw: Action) -> list[Any]:
        if any(run.job or run.status == "in_progress" for run in runs):
            # What was found about the runs before they went on no longer holds.
            view.clear()
            return [live(runs, redraw)]
        if len(runs) > 1:
            return comparison_page(runs, host.notebook, view, lambda run: host.open_runs([run]))
        (run,), extra = runs, Box()
        info = run.info
        top = Box(ui.html(markup.title(info), "grow"), *_actions(host, run, extra), look="across middle")
        notices = map(markup.notice, filter(None, [cause(run.results), *info.notes]))
        return [
            top,
            extra,
            *notices,
            info.status != "completed" and resume_form(run, host.notebook, redraw),
            info.status == "completed"
            and info.spec.get("margin")
            and count_outcomes(run.results)["not_sampled"]
            and ui.fold(tr("Score more of the rows"), lambda: [resume_form(run, host.notebook, redraw)]),
            explorer(run, host.notebook, view, host.open_runs),
        ]

    return ui.redrawn(draw)
