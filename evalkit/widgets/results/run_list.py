"""The evaluations in the workspace: their list, one run's page, and a comparison of several."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import ipywidgets as w
import polars as pl
from markupsafe import Markup

from evalkit.analysis.unmeasured import cause
from evalkit.errors import SettingError, WorkspaceError
from evalkit.evaluation import history
from evalkit.evaluation.run import Run
from evalkit.report.export import writer_for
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
        if len(runs) == 1:
            return tools.show(*_actions(host, runs[0], extra, view))
        if runs:
            return tools.show(
                ui.button(tr("Compare"), lambda: host.open_runs(runs)),
                _delete_button(host, runs, extra, view),
            )
        return tools.show(markup.small(tr("Tick runs to compare, repeat, export or delete them.")))

    def entry(record: dict[str, Any]) -> Box:
        run = record["id"]

        def tick(on: bool) -> None:
            ticked.pop(run, None)
            ticked.update({run: None} if on else {})
            _close(extra, view)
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
            (view, "page"),
        )
        pages.poll(history.runs, update, 1)
        return pages

    order: list[str] = []
    body.load(history.runs, draw, tr("Reading the workspace"))
    create = ui.button(tr("Create"), host.open_steps, "primary", icon="plus")
    top = Box(ui.html(markup.heading(tr("Evaluations")), "grow"), tools, create, look="across middle")
    return Box(top, extra, body)


def _actions(host: Host, run: Run, extra: Box, view: View) -> list[Any]:
    """The buttons for one run. Each opens its form in `extra`, and the form that was open is opened again."""

    def rescore(kept: View, close: ui.Widget) -> Box:
        top = Box(markup.label(tr("Score again")), close, look="across spread")
        return ui.panel(top, *rescore_form(run, host.notebook, kept, host.open_runs))

    forms: dict[str, tuple[str, Callable[[View, ui.Widget], Box]]] = {
        "repeat": (
            tr("Run again"),
            lambda kept, close: repeat_form(run, host.notebook, kept, host.open_runs, close),
        ),
        "rescore": (tr("Score again"), rescore),
        "export": (tr("Export"), partial(_export_form, run)),
    }

    def open_form(name: str, kept: View | None = None) -> None:
        _close(extra, view)
        kept = kept or {}
        extra.show(forms[name][1](kept, ui.button(tr("Close"), partial(_close, extra, view), "quiet")))
        view["open form"] = name, kept

    if "open form" in view:
        open_form(*view["open form"])
    buttons = [ui.button(label, partial(open_form, name)) for name, (label, _) in forms.items()]
    return [*buttons, _delete_button(host, [run], extra, view)]


def _close(extra: Box, view: View) -> None:
    view.pop("open form", None)
    extra.show()


def _export_form(run: Run, view: View, close: ui.Widget) -> Box:
    form = view.setdefault("form", {"baseline": "", "rows": True, "columns": False, "by": ""})

    def write(path: Path) -> Path:
        if path.suffix.lower() in (".html", ".htm"):
            return run.to_html(
                path,
                baseline=form["baseline"] or None,
                rows=form["rows"],
                columns=form["columns"],
                by=form["by"] or None,
            )
        try:
            writer_for(path)
        except SettingError:
            raise SettingError(
                f"Cannot tell the format of {path.name!r}. End its name in .html, .csv, .jsonl, .parquet or .xlsx."
            ) from None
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
        Box(ui.html(hint, "grow"), close, look="across top"),
        ui.row(
            baseline_menu(tr("Baseline"), run, form),
            slice_menu(tr("Break the report down by"), run, form),
        ),
        ui.row(rows, columns),
        save_form(run.name, ".html", tr("Save"), write, view=view),
    )


def _named(run: Run) -> str:
    return f"{run.name} ({run.id})"


def _require_finished(runs: Sequence[Run]) -> None:
    if working := [_named(run) for run in runs if run.status == "in_progress"]:
        raise WorkspaceError(
            f"Nothing was deleted. Still in progress: {listed(working)}. Cancel or untick it first."
        )


def _delete_button(host: Host, runs: Sequence[Run], extra: Box, view: View) -> ui.Widget:
    def ask() -> None:
        form, status = {"cached": False}, Box()

        def delete() -> None:
            _require_finished(runs)
            for run in runs:
                run.delete(cached=form["cached"])

        _close(extra, view)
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
                question,
                Box(confirm, ui.button(tr("Keep"), extra.show, "quiet"), cached, look="across middle"),
                status,
            )
        )

    return ui.button(tr("Delete"), ask)


def runs_page(host: Host, runs: Sequence[Run], view: View) -> Box:
    """Progress while any of the runs works. Then one run's results, or a comparison."""

    def draw(redraw: Action) -> list[Any]:
        def resumed() -> None:
            # What was found about the run before it went on no longer holds.
            view.clear()
            redraw()

        if any(run.job or run.status == "in_progress" for run in runs):
            return [live(runs, redraw)]
        if len(runs) > 1:
            return comparison_page(runs, host.notebook, view, lambda run: host.open_runs([run]))
        (run,), extra = runs, Box()
        info = run.info
        top = Box(
            ui.html(markup.title(info), "grow"), *_actions(host, run, extra, view), look="across middle"
        )
        notices = map(markup.notice, filter(None, [cause(run.results), *info.notes]))
        resume = partial(resume_form, run, host.notebook, view.setdefault("resume", {}), resumed)
        return [
            top,
            extra,
            *notices,
            info.status != "completed" and resume(),
            info.status == "completed"
            and info.spec.get("margin")
            and count_outcomes(run.results)["not_sampled"]
            and ui.fold(tr("Score more of the rows"), lambda: [resume()], kept=(view, "is_enlarging")),
            explorer(run, host.notebook, view, host.open_runs),
        ]

    return ui.redrawn(draw)
