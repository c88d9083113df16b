"""Asking a judge which of two runs' answers are better."""

from functools import partial
from typing import Any

import ipywidgets as w
from markupsafe import Markup

from evalkit.analysis.preference import Preference, prefer
from evalkit.evaluation.run import Run
from evalkit.report.text_differences import side_by_side
from evalkit.translation import counted, tr, translated
from evalkit.widgets import markup, ui
from evalkit.widgets.results.judge_form import JudgeForm
from evalkit.widgets.results.menus import View, list_switch
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.ui import Box

_PAGE = 5


def preference_form(baseline: Run, run: Run, notebook: Notebook, view: View) -> list[Any]:
    form, found, judges = view.setdefault("form", {"question": ""}), Box(), JudgeForm(run, notebook, view)

    def ask() -> Preference:
        question = form["question"] or None
        return prefer(
            baseline, run, judge=judges.judge(), question=question, budget=judges.budget, progress=False
        )

    def reworded() -> None:
        # Beside the new question, the old verdict would be taken for its answer.
        view.pop("preference", None)
        found.show()

    label, example = tr("What makes an answer better"), tr("Doing what was asked")
    question = ui.bound(w.Text, label, form, "question", reworded, look="wide", placeholder=example)
    most = counted(2 * min(baseline.info.rows, run.info.rows), "request")
    hint = tr("Each pair of different answers is judged in both orders: up to {requests}.", requests=most)
    draw = partial(_preference, view.setdefault("pairs", {}))
    button = ui.task(tr("Ask the judge"), found, ask, draw, tr("Judging"), "primary", (view, "preference"))
    return [judges.box, ui.row(question, button), markup.small(hint), found]


def _preference(view: View, found: Preference) -> list[Any]:
    table = found.to_polars()

    def pair(row: dict[str, Any]) -> Markup:
        answers = side_by_side(row["old"], row["new"], (tr("Baseline's answer"), tr("New answer")))
        is_judges = row["outcome"] != "error" and row["old"] != row["new"]
        reason = row["reason"] or ""
        return markup.label(row["query"] or "", reason if is_judges else translated(reason)) + answers

    def pages(outcome: str, kept: ui.Kept) -> Box:
        rows = table.filter(outcome=outcome)
        return ui.paged(
            rows.height,
            _PAGE,
            lambda at: [pair(row) for row in rows[at.start : at.stop].to_dicts()],
            lambda pairs: [ui.html(each, "differences") for each in pairs],
            kept,
        )

    counts = {outcome: counted(n) for outcome, n in table["outcome"].value_counts().iter_rows()}
    labels = {
        "loss": tr("Baseline preferred: {n}", n=counts.get("loss")),
        "win": tr("New answer preferred: {n}", n=counts.get("win")),
        "tie": tr("Tied: {n}", n=counts.get("tie")),
        "error": tr("Not judged: {n}", n=counts.get("error")),
    }
    options = {outcome: label for outcome, label in labels.items() if outcome in counts}
    lead = Markup("<p><b>{}</b></p>").format(found.to_text())
    if not options:
        return [lead]
    switch, listed = list_switch(options, pages, view)
    return [lead, ui.row(switch), listed]
