"""Choosing the judge for further work on a finished run."""

from collections.abc import Callable
from typing import Any

from evalkit.alignment.labelled_rows import judge_in_run
from evalkit.evaluation.run import Run
from evalkit.widgets import ui
from evalkit.widgets.forms.model_picker import model_picker
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.state.target_choices import ModelChoice
from evalkit.widgets.ui import Action, Box


def judge_form(run: Run, notebook: Notebook, offers_own: bool) -> tuple[Box, Callable[[], Any]]:
    """The form, and a function that gives its judge. `offers_own` starts it on the run's judge."""
    choice, form = ModelChoice(variable=next(iter(notebook.models()), "")), {"own": offers_own}

    def draw(redraw: Action) -> list[Any]:
        def pick(own: bool) -> None:
            form["own"] = own
            redraw()

        options = {True: "The run's judge", False: "Another model"}
        return [
            offers_own and ui.row(ui.switch(options, form["own"], pick)),
            not form["own"] and model_picker(choice, notebook, "judge"),
        ]

    def judge() -> Any:
        if not form["own"]:
            return choice.build(notebook, "judge").value
        # After a restart, only the notebook's own model has the key.
        same = (
            model for model in notebook.models().values() if model.to_spec() == run.info.spec.get("judge")
        )
        return next(same, None) or judge_in_run(run)

    return ui.redrawn(draw), judge
