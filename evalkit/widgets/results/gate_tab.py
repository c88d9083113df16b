"""Whether a run is good enough to ship: the verdict of its own gate, and a form to try others."""

from functools import partial

import ipywidgets as w
from markupsafe import Markup

from evalkit.errors import SettingError
from evalkit.evaluation import history
from evalkit.evaluation.gate.baselines import own_verdict
from evalkit.evaluation.gate.check import check
from evalkit.evaluation.gate.requirements import Gate
from evalkit.evaluation.gate.result import RUN, Check, GateResult
from evalkit.evaluation.run import Run
from evalkit.evaluation.run_folder import RunFolder
from evalkit.store.workspace import workspace
from evalkit.translation import tr
from evalkit.widgets import markup, ui
from evalkit.widgets.results.menus import View, baseline_menu, slice_menu
from evalkit.widgets.ui import Box

_REQUIREMENTS = ("min_pass_rate", "min_all_passed", "baseline")


def verdict_box(run: Run) -> Box:
    """The verdict of the gate in the run's spec, if it has one."""
    box = Box()
    if "gate" in run.info.spec:
        folder = RunFolder(workspace(), run.id)
        box.load(lambda: own_verdict(folder, run.results), _verdict, tr("Checking the gate"))
    return box


def gate_tab(run: Run, body: Box, view: View) -> None:
    found, results = Box(), run.results
    form = view.setdefault("gate", dict.fromkeys([*_REQUIREMENTS, "by"], ""))

    def verdict() -> GateResult:
        if not any(form[name] for name in _REQUIREMENTS):
            # Any finished run would pass, even one in which every row failed.
            raise SettingError("Give a least pass rate, or a run to be no worse than.")
        gate = Gate().overridden(**{name: value for name, value in form.items() if value})
        return check(results, gate, history.open_run(gate.baseline).results if gate.baseline else None)

    def changed() -> None:
        view.pop("verdict", None)
        found.show()

    def draw(result: GateResult) -> list[Markup]:
        return [*_verdict(result), _checks(result)]

    has_attempts = not {"attempt", "repeat"}.isdisjoint(results.rows.collect_schema())
    share = partial(ui.bound, w.Text, owner=form, then=changed, look="narrow", placeholder=tr("Such as 90%"))
    inputs = ui.row(
        share(tr("Least pass rate"), name="min_pass_rate"),
        has_attempts and share(tr("Least pass^k"), name="min_all_passed"),
        baseline_menu(tr("No worse than"), run, form, changed),
        slice_menu(tr("In each slice of"), run, form, changed),
        ui.task(tr("Check"), found, verdict, draw, tr("Checking"), "primary", (view, "verdict")),
    )
    hint = tr(
        "The same checks as in a build. This verdict is not stored, so it does not affect which run is a baseline."
    )
    body.show(markup.label(tr("Is it good enough to ship?"), hint), inputs, found)


def _verdict(result: GateResult) -> list[Markup]:
    failures = [tr("Gate failed: {reason}", reason=markup.advice(reason)) for reason in result.reasons]
    verdict = list(map(markup.error, failures)) or [markup.success(result.conclusion)]
    return [*verdict, *map(markup.small, result.caveats)]


def _checks(result: GateResult) -> Markup:
    def name(check: Check) -> str:
        said = check.shown_requirement
        return said if check.subject == RUN else tr("{name}: {text}", name=check.subject, text=said)

    return markup.line(
        markup.tag(name(each), "failed" if each.failure else "passed") for each in result.checks
    )
