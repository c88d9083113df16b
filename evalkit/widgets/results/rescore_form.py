"""The form that scores a run's stored answers again, with other evaluators or another judge."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from evalkit.evaluation.estimate import Estimate, estimate
from evalkit.evaluation.run import Run
from evalkit.evaluation.spec import Spec
from evalkit.translation import counted, dollars, tr
from evalkit.widgets import markup, ui
from evalkit.widgets.results.judge_form import JudgeForm
from evalkit.widgets.results.menus import View
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.state.rescoring import Rescoring
from evalkit.widgets.state.start_runs import start
from evalkit.widgets.ui import Box
from evalkit.widgets.wizard.evaluators_step import evaluator_picker


def rescore_form(
    run: Run,
    notebook: Notebook,
    view: View,
    started: Callable[[Sequence[Run]], Any],
    positions: pl.Series | None = None,
) -> list[Any]:
    """For the whole run, or for the rows at `positions`."""

    def changed() -> None:
        draft.uses_llm = judges.uses_llm
        status.show()
        redraw()

    def spec() -> Spec:
        return replace(draft.spec(), budget=judges.budget)

    status, judges = Box(), JudgeForm(run, notebook, view, offers_embedded=True, changed=changed)
    draft = Rescoring(
        notebook, uses_llm=judges.uses_llm, run=run, positions=positions, chosen_judge=judges.judge
    )
    draft.criteria, draft.view = view.setdefault("criteria", draft.criteria), view
    picker, redraw = evaluator_picker(draft)
    hint = tr("A new run of the stored answers. The target is not called, and cached verdicts are free.")
    buttons = ui.row(
        ui.task(tr("Start"), status, lambda: start(spec()), started, tr("Starting"), "primary"),
        ui.task(tr("Estimate the cost"), status, lambda: estimate(spec()), _cost, tr("Estimating")),
    )
    return [markup.small(hint), judges.box, picker, buttons, status]


def _cost(found: Estimate) -> str:
    if not (total := found.total).requests:
        return markup.success(tr("No request, and no cost."))
    figures = {"requests": counted(total.requests, "request"), "cost": dollars(total.cost)}
    return markup.notice(tr("About {requests}: {cost}.", **figures))
