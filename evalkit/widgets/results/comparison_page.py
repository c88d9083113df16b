"""Runs against a baseline: the winner, the figures, the prompts and rows that differ, and a judge's preference."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import ipywidgets as w
import polars as pl
from markupsafe import Markup

from evalkit.analysis.comparison import compare
from evalkit.analysis.unmeasured import cause
from evalkit.evaluation.run import Run
from evalkit.report.changes import changes_at, flips_of, target_differences, winner
from evalkit.report.overview import comparison_html, sliced_comparison_html
from evalkit.report.rendering import macros
from evalkit.report.rows import rows_html
from evalkit.report.selection import POSITION
from evalkit.translation import sentences, tr, trn
from evalkit.widgets import markup, ui
from evalkit.widgets.results.menus import View, list_switch, slice_menu
from evalkit.widgets.results.preference_form import preference_form
from evalkit.widgets.results.row_pages import PAGE
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.ui import Box


def comparison_page(
    runs: Sequence[Run], notebook: Notebook, view: View, open_run: Callable[[Run], Any]
) -> list[Any]:
    whole, sliced, pairs, given = Box(), Box(), Box(), [run.name for run in runs]
    names = {run: run.name if given.count(run.name) == 1 else f"{run.name} ({run.id})" for run in runs}
    form = view.setdefault("comparison", {"baseline": runs[0], "by": ""})

    def others() -> list[Run]:
        return [run for run in runs if run != form["baseline"]]

    def slice_again() -> None:
        baseline, candidates, by = form["baseline"], others(), form["by"]
        sliced.show()
        if by:
            draw = partial(sliced_comparison_html, measures=baseline.info.measures)
            sliced.load(lambda: compare(baseline, *candidates, by=by), draw, tr("Comparing"))

    def redraw() -> None:
        baseline, candidates = form["baseline"], others()

        def draw(figures: list[str]) -> list[str]:
            kept = {run: view.setdefault(baseline.id + run.id, {}) for run in candidates}
            pairs.show(*(_pair(baseline, run, names, notebook, kept[run]) for run in candidates))
            slice_again()
            return figures

        sliced.show()
        pairs.show()
        whole.load(lambda: _figures(baseline, candidates, names), draw, tr("Comparing"))

    def entry(run: Run) -> Box:
        info = run.info
        about = info.id if info.status == "completed" else markup.advice(cause(run.results))
        facts = markup.line([macros("overview").status(info), markup.small(about or info.id)])
        return Box(ui.button(info.name, lambda: open_run(run), "link"), ui.html(facts, "grow"), look="entry")

    heading = markup.heading(
        tr("Comparison"), tr("Rows are paired by their inputs. Click a run's name for its results.")
    )
    stopped = any(run.status != "completed" for run in runs) and tr(
        "To resume a run that stopped, click its name."
    )
    top = [heading, Box(*map(entry, runs), look="entries"), stopped and markup.small(stopped)]
    if sum(run.info.rows > 0 for run in runs) < 2:
        return [*top, markup.blank(tr("There are no rows to compare yet."))]
    redraw()
    options = [(f"{run.name} · {run.id}", run) for run in runs]
    menus = ui.row(
        ui.bound(w.Dropdown, tr("Baseline"), form, "baseline", redraw, "wide", options=options),
        slice_menu(tr("Break down by"), runs[0], form, slice_again),
    )
    return [*top, menus, whole, sliced, pairs]


def _figures(baseline: Run, candidates: list[Run], names: dict[Run, str]) -> list[str]:
    table, info, lines = compare(baseline, *candidates), baseline.info, []
    for run, part in zip(candidates, table.partition_by("candidate"), strict=True):
        lead = tr("{run} against the baseline.", run=names[run]) * (len(candidates) > 1)
        said = Markup("<b>{}</b>").format(winner(part, info, (names[baseline], names[run])))
        lines.append(sentences([lead, said]))
    return [*lines, comparison_html(table, info.measures)]


def _pair(baseline: Run, run: Run, names: dict[Run, str], notebook: Notebook, view: View) -> Box:
    before, after, rows = baseline.results, run.results, Box()

    def draw(flips: pl.DataFrame) -> Any:
        def page(positions: list[int]) -> Markup:
            return rows_html(after, positions, changes_at(flips, before, positions))

        def pages(change: str, kept: ui.Kept) -> Any:
            found = flips.filter(change=change)[POSITION].unique().sort().to_list()
            return found and ui.paged(len(found), PAGE, lambda at: page(found[at.start : at.stop]), kept=kept)

        if flips.is_empty():
            return markup.blank(tr("No paired row went from pass to fail, or back."))
        counts = {change: flips.filter(change=change)[POSITION].n_unique() for change in ("broken", "fixed")}
        labels = {
            "broken": trn("{n} broken row", "{n} broken rows", counts["broken"]),
            "fixed": trn("{n} fixed row", "{n} fixed rows", counts["fixed"]),
        }
        options = {change: label for change, label in labels.items() if counts[change]}
        switch, listed = list_switch(options, pages, view.setdefault("flips", {}))
        return [ui.row(switch), listed]

    rows.load(lambda: flips_of(after, before), draw, tr("Finding the rows that changed"))
    return ui.panel(
        markup.label(tr("From {baseline} to {run}", baseline=names[baseline], run=names[run])),
        ui.html(target_differences(before.info, after.info, (tr("Baseline"), tr("New"))), "differences"),
        rows,
        ui.fold(
            tr("Ask a judge which answers are better"),
            lambda: preference_form(baseline, run, notebook, view),
            kept=(view, "is_open"),
        ),
    )
