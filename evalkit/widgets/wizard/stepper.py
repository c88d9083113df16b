"""The steps that apply, under a progress header, with Back and Next."""

from collections.abc import Callable
from typing import Any

from evalkit.translation import tr, tr_later
from evalkit.widgets import ui
from evalkit.widgets.markup import error
from evalkit.widgets.state.answers import WizardStep
from evalkit.widgets.state.draft import Draft
from evalkit.widgets.ui import Action, Box
from evalkit.widgets.wizard.agents_step import targets_page
from evalkit.widgets.wizard.data_step import data_page
from evalkit.widgets.wizard.evaluators_step import evaluators_page
from evalkit.widgets.wizard.fields_step import fields_page
from evalkit.widgets.wizard.review_step import review_page
from evalkit.widgets.wizard.target_and_scope_steps import scope_page, target_page

_PAGES: dict[WizardStep, Callable[[Draft, Action], list[Any]]] = {
    "target": target_page,
    "scope": scope_page,
    "data": data_page,
    "agents": targets_page,
    "model": targets_page,
    "fields": fields_page,
    "evaluators": evaluators_page,
    "review": review_page,
}
_TITLES: dict[WizardStep, str] = {
    "target": tr_later("Target"),
    "scope": tr_later("Scope"),
    "data": tr_later("Data"),
    "agents": tr_later("Agents"),
    "model": tr_later("Model"),
    "fields": tr_later("Fields"),
    "evaluators": tr_later("Evaluators"),
    "review": tr_later("Review"),
}


def stepper(draft: Draft, submit: Callable[[], Any], submitted: Callable[[Any], Any]) -> Box:
    """`submit` runs on a thread, because freezing large data takes a while."""
    header, page, footer, alert, status = (
        Box(look="steps"),
        Box(),
        Box(look="across footer"),
        ui.html(""),
        Box(),
    )
    starting, drawn = Box(), list[Any]()

    def draw_header() -> None:
        steps = draft.steps
        if drawn != [steps, draft.step]:
            drawn[:] = steps, draft.step
            at = steps.index(draft.step)
            styles = ["done"] * at + ["on"] + [""] * len(steps)
            header.show(*(link(step, look) for step, look in zip(steps, styles, strict=False)))

    def link(step: WizardStep, look: str) -> ui.Widget:
        return ui.button(tr(_TITLES[step]), lambda: go(step), look)

    def go(wanted: WizardStep) -> None:
        """Open a step, or else the first one before it that lacks something, and say what."""
        steps, problem = draft.steps, None
        if draft.needs_loading() and steps.index(wanted) > steps.index("data"):
            # Reading may add the step for fields, so Next looks again for the step that follows.
            is_next = steps.index(wanted) == steps.index(draft.step) + 1
            return status.load(draft.load, lambda _: move(1) if is_next else go(wanted), tr("Reading"))
        for step in steps[: steps.index(wanted)]:
            if problem := draft.problem(step):
                wanted = step
                break
        if wanted != draft.step or not page.children:
            before, draft.step = draft.step, wanted
            if wanted != before:
                draft.view = {}
            try:
                page.show(*_PAGES[wanted](draft, draw_header))
            except Exception:
                draft.step = before
                raise
            draw_header()
            draw_footer()
        status.show()
        if not finish.disabled:
            starting.show()
        alert.value = error(problem) if problem else ""
        return None

    def move(by: int) -> None:
        steps = draft.steps
        go(steps[min(max(steps.index(draft.step) + by, 0), len(steps) - 1)])

    def draw_footer() -> None:
        back.disabled = draft.step == "target"
        for made, shown in ((onward, draft.step != "review"), (finish, draft.step == "review")):
            (made.remove_class if shown else made.add_class)("ek-gone")

    def started(runs: Any) -> None:
        # The next evaluation begins at the first step, with these answers.
        draft.step = "target"
        submitted(runs)

    back, onward = ui.button(tr("Back"), lambda: move(-1)), ui.button(tr("Next"), lambda: move(1), "primary")
    finish = ui.task(tr("Submit"), starting, submit, started, tr("Starting"), "primary gone")
    # Beside the buttons, a message that comes or goes cannot move them from under a click.
    footer.show(back, alert, onward, finish)
    draft.step = draft.step if draft.step in draft.steps else "target"
    go(draft.step)
    if not page.children:
        # The data is being read, which may fail.
        draw_header()
        draw_footer()
    return Box(header, page, status, starting, footer, look="column roomy", alert=alert)
