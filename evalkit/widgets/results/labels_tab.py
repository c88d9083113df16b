"""Checking the judge: labelling rows blind, and where the judge and the labels differ."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import ipywidgets as w
import polars as pl
from markupsafe import Markup

from evalkit.analysis.judge_agreement import disagreements
from evalkit.analysis.results import CODE
from evalkit.evaluation.run import Run
from evalkit.report import sections
from evalkit.report.wording import description
from evalkit.translation import counted, sentences, tr, trc, trn
from evalkit.widgets import markup, ui
from evalkit.widgets.forms.browser_controls import shortcut_field
from evalkit.widgets.results.align_form import align_form
from evalkit.widgets.results.menus import View
from evalkit.widgets.results.row_pages import paged_rows
from evalkit.widgets.state.labelling import Labelling
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.ui import Box

_FEWEST_LABELS, _ENOUGH_LABELS = 10, 30
# A row takes no label until it has been on show for longer than a double click lasts.
_READING_SECONDS = 0.5


def labels_tab(run: Run, body: Box, view: View, notebook: Notebook) -> None:
    measures = {measure.name: measure for measure in run.info.measures if measure.threshold is not None}
    if not measures:
        return body.show(markup.blank(tr("No evaluator of this run has a pass mark to check.")))
    shown, form = Box(), view.setdefault("labels", {"evaluator": next(iter(measures)), "reason": ""})

    def begin() -> None:
        name = form["evaluator"]
        harm = tr("A row passes if it is free of that.") * (not measures[name].higher_is_better)
        meaning = sentences([description(measures[name]), harm])
        question = markup.label(tr("Should this row pass {evaluator}?", evaluator=name), meaning)
        shown.load(
            lambda: Labelling(run, name),
            lambda found: [
                *_form(run, form, found, question),
                run.info.judges.get(name, CODE) != CODE
                and ui.fold(
                    tr("Align the judge with the labels"),
                    lambda: align_form(run, name, notebook, view.setdefault(f"aligning {name}", {})),
                    kept=(view, "is_aligning"),
                ),
            ],
            tr("Drawing a sample"),
        )

    def switch() -> None:
        form["reason"] = ""
        begin()

    hint = tr(
        "Rows come in random order, without scores. Your labels test the judge, and correct its pass rate."
    )
    menu = ui.bound(w.Dropdown, tr("Evaluator"), form, "evaluator", switch, options=list(measures))
    body.show(ui.row(menu, ui.html(markup.small(hint), "grow")), shown)
    return begin()


def _form(run: Run, form: dict[str, str], labelling: Labelling, question: Markup) -> list[Any]:
    shown, pause, findings, count = Box(), Box(), Box(), ui.html("")

    def advance(step: Callable[[], None]) -> None:
        step()
        reason.value = labelling.reason
        show_row()

    def show_row() -> None:
        passes.disabled = fails.disabled = True
        pause.show()
        findings.show()
        done, row = labelling.done, labelling.row
        total = len(labelling.order)
        fewest = min(_FEWEST_LABELS, total or 1)
        said = [
            tr("{done} of {total} labelled.", done=counted(done), total=counted(total)),
            tr("Aim for {n} or more.", n=_ENOUGH_LABELS) * (done < _ENOUGH_LABELS <= total),
            tr("Agreement can be shown once you have labelled {n}.", n=fewest) * (done < fewest <= total),
        ]
        count.value = markup.small(sentences(said))
        undo.disabled = not done
        agree.disabled = differ.disabled = done < fewest
        shown.load(lambda: None if row is None else labelling.blind(row), draw)

    def draw(detail: Markup | None) -> Markup:
        if detail:
            pause.load(lambda: time.sleep(_READING_SECONDS), enable)
        return detail or markup.blank(tr("No scored row is left to label."))

    def enable(_: None) -> None:
        passes.disabled = fails.disabled = False

    def mark(passed: bool) -> None:
        if not passes.disabled:
            advance(lambda: labelling.mark(passed, reason.value))

    def press(letter: str) -> None:
        if (button := {"p": passes, "f": fails, "u": undo}.get(letter)) and not button.disabled:
            button.click()

    def agreement() -> str:
        section = sections.trust(labelling.sample(), {}, None)
        return section.html if section else ""

    passes = ui.button(trc("label", "Pass"), lambda: mark(True), "passes", icon="check")
    fails = ui.button(trc("label", "Fail"), lambda: mark(False), "fails", icon="times")
    undo = ui.button(tr("Undo"), lambda: advance(labelling.undo), "quiet")
    reason = ui.bound(w.Text, tr("Reason (optional)"), form, "reason", look="wide")
    keys = shortcut_field(tr("Label by keyboard"), tr("P pass, F fail, U undo"), press)
    name, busy = form["evaluator"], tr("Comparing")
    agree = ui.task(tr("Show agreement"), findings, agreement, lambda made: ui.html(made, "section"), busy)
    differ = ui.task(tr("Show disagreements"), findings, lambda: _disagreements(run, name), list, busy)
    show_row()
    ask = Box(ui.html(question, "grow"), undo, fails, passes, look="across middle")
    below = Box(count, ui.row(agree, differ), look="across spread")
    return [ui.panel(ask, ui.row(reason, keys), shown, pause), below, findings]


def _disagreements(run: Run, name: str) -> list[Any]:
    """The rows on which the judge and the stored labels differ, each with its label and the label's reason."""
    results = run.results
    column = results.labels[name].column
    table = disagreements(results, name)
    if table.is_empty():
        return [markup.blank(tr("The judge agrees with every label."))]
    reason = pl.int_range(pl.len()).replace_strict(table["row"], table["label_reason"], default=None)
    # The other evaluators' scores would be taken for the verdict in dispute.
    own = tuple(measure for measure in results.info.measures if measure.name == name)
    others = [each for measure in results.info.measures if measure not in own for each in measure.columns]
    rows = results.rows.drop(others).with_columns(reason.alias(f"{column}_reason"))
    explained = replace(results, rows=rows, info=replace(results.info, measures=own))
    lead = markup.label(
        trn("{n} disagreement", "{n} disagreements", table.height),
        tr("Rows that the judge wrongly passed come first."),
    )
    return [lead, paged_rows(explained, table["row"])]
