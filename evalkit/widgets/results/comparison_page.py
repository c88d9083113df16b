"""Runs against a baseline: the winner, the figures, the prompts and rows that differ, and a judge's preference."""

from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as w
import polars as pl
from markupsafe import Markup

from evalkit.analysis.comparison import compare
from evalkit.analysis.preference import Preference, prefer
from evalkit.evaluation.run import Run
from evalkit.formatting import counted
from evalkit.report.changes import changes_at, flips_of, target_differences, winner
from evalkit.report.overview import comparison_html, sliced_comparison_html
from evalkit.report.rendering import macros
from evalkit.report.rows import rows_html
from evalkit.report.selection import POSITION
from evalkit.report.text_differences import side_by_side
from evalkit.widgets import markup, ui
from evalkit.widgets.results.judge_form import judge_form
from evalkit.widgets.results.menus import slice_menu
from evalkit.widgets.results.row_pages import PAGE
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.ui import Box

_PREFERRED = {
    "loss": "Baseline preferred",
    "win": "New answer preferred",
    "tie": "Tied",
    "error": "Not judged",
}


def comparison_page(runs: Sequence[Run], notebook: Notebook, open_run: Callable[[Run], Any]) -> list[Any]:
    shown, given = Box(), [run.name for run in runs]
    names = {run: run.name if given.count(run.name) == 1 else f"{run.name} ({run.id})" for run in runs}
    form: dict[str, Any] = {"baseline": runs[0], "by": ""}

    def figures(baseline: Run, others: list[Run], by: str) -> list[str]:
        table, info = compare(baseline, *others), baseline.info
        parts = table.partition_by("candidate")
        said = [
            winner(part, info, (names[baseline], names[run])) for run, part in zip(others, parts, strict=True)
        ]
        leads = [f"{names[run]} against the baseline. " * (len(others) > 1) for run in others]
        return [
            *(Markup("<p>{}<b>{}</b></p>").format(*line) for line in zip(leads, said, strict=True)),
            comparison_html(table, info.measures),
            by and sliced_comparison_html(compare(baseline, *others, by=by), info.measures),
        ]

    def redraw() -> None:
        baseline, by = form["baseline"], form["by"]
        others = [run for run in runs if run != baseline]
        shown.load(
            lambda: figures(baseline, others, by),
            lambda made: [*made, *(_pair(baseline, run, names, notebook) for run in others)],
            "Comparing",
        )

    def entry(run: Run) -> Box:
        info = run.info
        facts = markup.line([macros("overview").status(info), markup.small(info.error or info.id)])
        return Box(ui.button(info.name, lambda: open_run(run), "link"), ui.html(facts, "grow"), look="entry")

    redraw()
    options = [(f"{run.name} · {run.id}", run) for run in runs]
    menus = ui.row(
        ui.bound(w.Dropdown, "Baseline", form, "baseline", redraw, "wide", options=options),
        slice_menu("Break down by", runs[0], form, redraw),
    )
    heading = markup.heading(
        "Comparison", "Rows are paired by their inputs. Click a run's name for its results."
    )
    return [heading, Box(*map(entry, runs), look="entries"), menus, shown]


def _pair(baseline: Run, run: Run, names: dict[Run, str], notebook: Notebook) -> Box:
    before, after, rows = baseline.results, run.results, Box()

    def draw(flips: pl.DataFrame) -> Any:
        def page(positions: list[int]) -> Markup:
            return rows_html(after, positions, changes_at(flips, before, positions))

        def pages(change: str) -> Any:
            found = flips.filter(change=change)[POSITION].unique().sort().to_list()
            return found and ui.paged(len(found), PAGE, lambda at: page(found[at.start : at.stop]))

        if flips.is_empty():
            return markup.blank("No paired row went from pass to fail, or back.")
        counts = {change: flips.filter(change=change)[POSITION].n_unique() for change in ("broken", "fixed")}
        options = {change: counted(count, f"{change} row") for change, count in counts.items() if count}
        first = next(iter(options))
        listed = Box(pages(first))
        return [ui.row(ui.switch(options, first, lambda change: listed.show(pages(change)))), listed]

    rows.load(lambda: flips_of(after, before), draw, "Finding the rows that changed")
    return ui.panel(
        markup.label(f"From {names[baseline]} to {names[run]}"),
        ui.html(target_differences(before.info, after.info, ("Baseline", "New")), "differences"),
        rows,
        ui.fold("Ask a judge which answers are better", lambda: _preference_form(baseline, run, notebook)),
    )


def _preference_form(baseline: Run, run: Run, notebook: Notebook) -> list[Any]:
    form, found = {"question": ""}, Box()
    picker, judge = judge_form(run, notebook, offers_own=isinstance(run.info.spec.get("judge"), dict))

    def ask() -> Preference:
        return prefer(baseline, run, judge=judge(), question=form["question"] or None, progress=False)

    question = ui.bound(
        w.Text,
        "What makes an answer better",
        form,
        "question",
        look="wide",
        placeholder="Doing what was asked",
    )
    most = counted(2 * min(baseline.info.rows, run.info.rows), "request")
    hint = markup.small(f"Each pair of different answers is judged in both orders: up to {most}.")
    return [
        picker,
        ui.row(question, ui.task("Ask the judge", found, ask, _preference, "Judging", "primary")),
        hint,
        found,
    ]


def _preference(found: Preference) -> list[Any]:
    table = found.to_polars()

    def pair(row: dict[str, Any]) -> Markup:
        answers = side_by_side(row["old"], row["new"], ("Baseline's answer", "New answer"))
        return markup.label(row["query"] or "", row["reason"] or "") + answers

    def pages(outcome: str) -> Box:
        rows = table.filter(outcome=outcome)
        return ui.paged(
            rows.height,
            PAGE // 2,
            lambda at: [pair(row) for row in rows[at.start : at.stop].to_dicts()],
            lambda pairs: [ui.html(each, "differences") for each in pairs],
        )

    counts = dict(table["outcome"].value_counts().iter_rows())
    options = {
        outcome: f"{said}: {counts[outcome]:,}" for outcome, said in _PREFERRED.items() if outcome in counts
    }
    lead = Markup("<p><b>{}</b></p>").format(repr(found))
    if not options:
        return [lead]
    first = next(iter(options))
    listed = Box(pages(first))
    return [lead, ui.row(ui.switch(options, first, lambda outcome: listed.show(pages(outcome)))), listed]
