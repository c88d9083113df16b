"""Writing a rubric, and reading, editing or deleting the saved ones."""

from typing import Any

import ipywidgets as w
import yaml

from evalkit.criteria.catalogue import saved_rubrics
from evalkit.criteria.evaluator import Evaluator
from evalkit.criteria.serialization import save_rubric, to_spec
from evalkit.errors import SettingError
from evalkit.store import rubrics
from evalkit.store.workspace import workspace
from evalkit.translation import tr
from evalkit.widgets import markup, ui
from evalkit.widgets.row_previews import trial
from evalkit.widgets.state.draft import Draft
from evalkit.widgets.state.evaluator_choices import EXAMPLE_QUESTIONS, RubricForm
from evalkit.widgets.state.trials import run_trial
from evalkit.widgets.ui import Action, Box


def saved_rubrics_list(draft: Draft, redraw: Action) -> list[Box]:
    def details(rubric: Evaluator) -> list[Any]:
        def edit() -> None:
            draft.rubric = RubricForm.of(rubric)
            redraw()

        def delete() -> None:
            rubrics.delete(workspace(), rubric.name)
            draft.criteria.settings.pop(rubric.name, None)
            redraw()

        def ask() -> None:
            warning = markup.small(tr("Every version is removed. Stored runs keep their own copy."))
            buttons.show(
                ui.button(tr("Delete for good"), delete, "danger"), ui.button(tr("Keep"), redraw), warning
            )

        buttons = Box(ui.button(tr("Edit"), edit), ui.button(tr("Delete"), ask), look="across middle")
        return [markup.code(yaml.safe_dump(to_spec(rubric), sort_keys=False, allow_unicode=True)), buttons]

    def fold(rubric: Evaluator) -> Box:
        return ui.fold(
            tr("Saved rubric {name}, version {version}", name=rubric.name, version=rubric.version),
            lambda: details(rubric),
            kept=(draft.view, f"rubric {rubric.name}@{rubric.version}"),
        )

    return list(map(fold, saved_rubrics().values()))


def rubric_form(draft: Draft, redraw: Action) -> Box:
    form, shown = draft.rubric, Box()

    def attempt() -> Any:
        if not draft.uses_llm:
            raise SettingError("A rubric needs an LLM judge. Choose one above.")
        return run_trial(draft.build([form.rubric(draft.scope)]).value, 1, form.row - 1)

    def save() -> None:
        rubric = form.rubric(draft.scope)
        if rubric.name != form.edits and rubric.name in saved_rubrics():
            raise SettingError(
                f"There is a saved rubric named {rubric.name}. Choose another name, or open it above and click Edit."
            )
        draft.criteria.ticks[save_rubric(rubric).name] = True
        draft.criteria.settings.pop(form.name, None)
        draft.rubric = RubricForm()
        draft.view.pop("trial", None)
        redraw()

    question = tr(EXAMPLE_QUESTIONS[draft.scope])
    levels = tr("1: rude\n2: curt\n3: polite\nOr leave empty for yes or no")
    title = markup.label(
        tr("Write a rubric"),
        tr("It is saved in the workspace. The notebook's own evaluators are listed here too."),
    )
    return ui.panel(
        markup.label(tr("Edit {name}", name=form.edits), tr("Saving adds a version."))
        if form.edits
        else title,
        ui.row(
            ui.bound(w.Text, tr("Rubric name"), form, "name", placeholder="polite"),
            ui.bound(w.Checkbox, tr("A higher score is better"), form, "higher_is_better"),
        ),
        Box(
            ui.bound(w.Textarea, tr("Question"), form, "question", look="full", placeholder=question, rows=4),
            ui.bound(w.Textarea, tr("Levels"), form, "levels", look="full", placeholder=levels, rows=4),
            look="halves",
        ),
        ui.row(
            ui.button(tr("Save and add"), save),
            ui.task(tr("Try it"), shown, attempt, trial, tr("Judging"), kept=(draft.view, "trial")),
            ui.bound(w.BoundedIntText, tr("on row"), form, "row", look="beside mark", min=1, max=10**9),
        ),
        shown,
    )
