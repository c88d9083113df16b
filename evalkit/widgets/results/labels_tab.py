"""Checking the judge: labelling rows blind, and where the judge and the labels differ."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import ipywidgets as w
import polars as pl
from markupsafe import Markup

from evalkit.alignment.align import align
from evalkit.analysis.judge_agreement import disagreements
from evalkit.analysis.results import CODE
from evalkit.errors import SettingError
from evalkit.evaluation.run import Run
from evalkit.formatting import counted
from evalkit.report import sections
from evalkit.widgets import markup, ui
from evalkit.widgets.results.judge_form import judge_form
from evalkit.widgets.results.row_pages import paged_rows
from evalkit.widgets.state.labelling import Labelling
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.ui import Box

_FEWEST_LABELS = 10
# A row takes no label until it has been on show for longer than a double click lasts.
_READING_SECONDS = 0.5


def labels_tab(run: Run, body: Box, notebook: Notebook) -> None:
    measures = {measure.name: measure for measure in run.info.measures if measure.threshold is not None}
    if not measures:
        return body.show(markup.blank("No evaluator of this run has a pass mark to check."))
    shown = Box()

    def begin(name: str) -> None:
        harm = " A row passes if it is free of that." * (not measures[name].higher_is_better)
        question = markup.label(f"Should this row pass {name}?", measures[name].description + harm)
        shown.load(
            lambda: Labelling(run, name),
            lambda found: [
                *_form(run, name, found, question),
                run.info.judges.get(name, CODE) != CODE
                and ui.fold("Align the judge with the labels", lambda: _align_form(run, name, notebook)),
            ],
            "Drawing a sample",
        )

    first = next(iter(measures))
    hint = "Rows come in random order, without scores. Your labels test the judge, and correct its pass rate."
    menu = ui.control(w.Dropdown, "Evaluator", first, begin, options=list(measures))
    body.show(ui.row(menu, ui.html(markup.small(hint), "grow")), shown)
    return begin(first)


def _form(run: Run, name: str, labelling: Labelling, question: Markup) -> list[Any]:
    shown, pause, findings, count = Box(), Box(), Box(), ui.html("")

    def advance(step: Callable[[], None] = lambda: None) -> None:
        step()
        passes.disabled = fails.disabled = True
        reason.value = ""
        pause.show()
        findings.show()
        done, row = labelling.done, labelling.row
        count.value = markup.small(f"{done:,} of {len(labelling.order):,} labelled. Aim for 30 or more.")
        undo.disabled = not done
        agree.disabled = differ.disabled = done < min(_FEWEST_LABELS, len(labelling.order) or 1)
        shown.load(lambda: None if row is None else labelling.blind(row), draw)

    def draw(detail: Markup | None) -> Markup:
        if detail:
            pause.load(lambda: time.sleep(_READING_SECONDS), enable)
        return detail or markup.blank("No scored row is left to label.")

    def enable(_: None) -> None:
        passes.disabled = fails.disabled = False

    def mark(passed: bool) -> None:
        if not passes.disabled:
            advance(lambda: labelling.mark(passed, reason.value))

    def press(typed: str) -> None:
        keys.value = ""
        actions = {"p": passes, "f": fails, "u": undo}
        if button := actions.get(typed.lower()):
            button.click()

    def agreement() -> str:
        section = sections.trust(labelling.sample(), {}, None)
        return section.html if section else ""

    passes = ui.button("Pass", lambda: mark(True), "passes", icon="check")
    fails = ui.button("Fail", lambda: mark(False), "fails", icon="times")
    undo = ui.button("Undo", lambda: advance(labelling.undo), "quiet")
    reason = ui.control(w.Text, "Reason (optional)", "", lambda _: None, "wide")
    keys = ui.control(w.Text, "Label by keyboard", "", press, placeholder="P pass, F fail, U undo")
    keys.continuous_update = True
    agree = ui.task("Show agreement", findings, agreement, lambda made: ui.html(made, "section"), "Comparing")
    differ = ui.task(
        "Show disagreements", findings, lambda: _disagreements(run, name), lambda made: made, "Comparing"
    )
    advance()
    ask = Box(ui.html(question, "grow"), undo, fails, passes, look="across middle")
    below = Box(count, ui.row(agree, differ), look="across spread")
    return [ui.panel(ask, ui.row(reason, keys), shown, pause), below, findings]


def _disagreements(run: Run, name: str) -> list[Any]:
    """The rows on which the judge and the stored labels differ, each with its label and the label's reason."""
    results = run.results
    column = results.labels[name].column
    table = disagreements(results, name)
    if table.is_empty():
        return [markup.blank("The judge agrees with every label.")]
    reason = pl.int_range(pl.len()).replace_strict(table["row"], table["label_reason"], default=None)
    explained = replace(results, rows=results.rows.with_columns(reason.alias(f"{column}_reason")))
    lead = markup.label(
        f"{counted(table.height, 'disagreement')}", "Rows that the judge wrongly passed come first."
    )
    return [lead, paged_rows(explained, table["row"])]


def _align_form(run: Run, name: str, notebook: Notebook) -> list[Any]:
    found, (picker, judge) = Box(), judge_form(run, notebook, offers_own=True)

    def learn() -> str:
        if name not in run.results.labels:
            raise SettingError("Label some rows first. About 50 are enough to start with.")
        return repr(align(name, run, judge=judge(), progress=False).alignment)

    hint = markup.small(
        "Learns guidance, examples and a pass mark from the labels and their reasons, and judges the labelled rows "
        "several times to test each. A clear gain is saved as a new version of the evaluator. This run stays as it is."
    )
    return [hint, picker, ui.row(ui.task("Align", found, learn, markup.code, "Aligning", "primary")), found]
