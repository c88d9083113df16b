"""Aligning the judge of one evaluator with the labels."""

from typing import Any

from evalkit.alignment.align import align
from evalkit.alignment.labelled_rows import evaluator_in_run
from evalkit.alignment.trials import Alignment, Trial, shown_change
from evalkit.errors import SettingError
from evalkit.evaluation.run import Run
from evalkit.formatting import MISSING, decimal, percent
from evalkit.judges.embedded.judge import EMBEDDED
from evalkit.translation import dollars, sentences, tr, translated, trn
from evalkit.widgets import markup, ui
from evalkit.widgets.results.judge_form import JudgeForm
from evalkit.widgets.results.menus import View
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.ui import Box


def align_form(run: Run, name: str, notebook: Notebook, view: View) -> list[Any]:
    evaluator = evaluator_in_run(run, name)
    own = evaluator and evaluator.judge
    is_embedded = (own or run.info.spec.get("judge")) == EMBEDDED
    found, judges = Box(), JudgeForm(run, notebook, view, own=own, offers_embedded=is_embedded)

    def learn() -> Any:
        if name not in run.results.labels:
            raise SettingError("Label some rows first. About 50 are enough to start with.")
        return align(name, run, judge=judges.judge(), budget=judges.budget, progress=False).alignment

    hint = tr(
        "Learns guidance, examples and a pass mark from the labels and their reasons, and judges the labelled rows "
        "several times to test each. A clear gain is saved as a new version of the evaluator. This run stays as it is."
    )
    button = ui.task(tr("Align"), found, learn, _report, tr("Aligning"), "primary", (view, "alignment"))
    return [markup.small(hint), judges.box, ui.row(button), found]


def _report(found: Alignment) -> list[Any]:
    original = found.trials[0]

    def line(trial: Trial) -> list[str]:
        change = shown_change(trial.change)
        moved = [MISSING] * 2 if trial is original else [f"{trial.fixed:,}", f"{trial.broken:,}"]
        figures = [percent(trial.agreement), decimal(trial.kappa), f"{trial.errors:,}", *moved]
        return [tr("{change} (kept)", change=change) if trial is found.kept else change, *figures]

    head = [tr("Tried"), tr("Agreement"), "Kappa", tr("Wrong"), tr("Now right"), tr("Now wrong")]
    title = trn("{name}, on {n} label", "{name}, on {n} labels", found.labels, name=found.name)
    cost = tr("Cost: {cost}.", cost=dollars(found.cost)) if found.cost else ""
    advice = tr(
        "To use the new version on this run, click Score again. For a built-in evaluator, tick “Aligned version”."
    )
    return [
        markup.label(title, tr("Each label was held out from what was learned.")),
        markup.table(head, map(line, found.trials)),
        markup.small(sentences([*map(translated, found.notes), cost])),
        found.kept is not original and markup.success(advice),
    ]
