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
            warning = markup.small("Every version is removed. Stored runs keep their own copy.")
            buttons.show(ui.button("Delete for good", delete, "danger"), ui.button("Keep", redraw), warning)

        buttons = Box(ui.button("Edit", edit), ui.button("Delete", ask), look="across middle")
        return [markup.code(yaml.safe_dump(to_spec(rubric), sort_keys=False, allow_unicode=True)), buttons]

    def fold(rubric: Evaluator) -> Box:
        return ui.fold(f"Saved rubric {rubric.name}, version {rubric.version}", lambda: details(rubric))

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
        redraw()

    question = EXAMPLE_QUESTIONS[draft.scope]
    levels = "1: rude\n2: curt\n3: polite\nOr leave empty for yes or no"
    title = markup.label(
        "Write a rubric", "It is saved in the workspace. The notebook's own evaluators are listed here too."
    )
    return ui.panel(
        markup.label(f"Edit {form.edits}", "Saving adds a version.") if form.edits else title,
        ui.row(
            ui.bound(w.Text, "Rubric name", form, "name", placeholder="polite"),
            ui.bound(w.Checkbox, "A higher score is better", form, "higher_is_better"),
        ),
        Box(
            ui.bound(w.Textarea, "Question", form, "question", look="full", placeholder=question, rows=4),
            ui.bound(w.Textarea, "Levels", form, "levels", look="full", placeholder=levels, rows=4),
            look="halves",
        ),
        ui.row(
            ui.button("Save and add", save),
            ui.task("Try it", shown, attempt, trial, "Judging"),
            ui.bound(w.BoundedIntText, "on row", form, "row", look="beside mark", min=1, max=10**9),
        ),
        shown,
    )
