"""The Review step: a summary, the estimated cost and the equivalent Python."""

import re
from pathlib import Path
from typing import Any

import ipywidgets as w
from markupsafe import Markup

from evalkit.criteria.evaluator import Measure
from evalkit.errors import SettingError
from evalkit.evaluation.estimate import Estimate
from evalkit.evaluation.spec import Spec
from evalkit.formatting import counted, dollars, number, words
from evalkit.jobs import Usage
from evalkit.judges.choice import MOST_REPEATS
from evalkit.widgets import markup, ui
from evalkit.widgets.advice import for_forms
from evalkit.widgets.forms.browser_controls import copy_button
from evalkit.widgets.forms.save_form import save_form
from evalkit.widgets.row_previews import trial
from evalkit.widgets.state.draft import Draft
from evalkit.widgets.state.python_code import ValueWithCode
from evalkit.widgets.state.target_choices import ModelChoice
from evalkit.widgets.state.trials import estimate_draft, run_trial
from evalkit.widgets.ui import Action, Box
from evalkit.widgets.wizard.data_step import SOURCES
from evalkit.widgets.wizard.target_and_scope_steps import SCOPES

_OPTIONS = {"budget": 0.0, "repeats": 1, "separate": False, "batch": False, "cache": True}


def review_page(draft: Draft, changed: Action) -> list[Any]:
    summary, cost, python, tries = Box(), Box(), Box(), Box()

    def refresh() -> None:
        python.load(draft.build, draw)

    def draw(built: ValueWithCode) -> list[Any]:
        summary.show(_summary(draft, built.value))
        cost.load(lambda: estimate_draft(draft, built.value), _estimate, "Estimating")
        return _code(draft.python(built))

    def rename() -> None:
        if cost.children:
            python.load(draft.python, _code)
        else:
            refresh()

    def save(path: Path) -> Path:
        return draft.spec().save(path)

    if draft.named_data not in ("", draft.default_name):
        draft.name = ""
    draft.named_data = draft.default_name
    refresh()
    name = ui.bound(w.Text, "Name", draft, "name", rename, "full", placeholder=draft.default_name)
    attempt = ui.task("Try on 5 rows", tries, lambda: run_trial(draft.spec(), 5), trial, "Trying")
    trying = Box(attempt, markup.small("It makes real calls."), look="across middle")
    options = ui.fold("Budget and options", lambda: _options(draft, refresh))
    return [
        markup.heading("Ready to run?"),
        Box(
            ui.panel(name, summary), ui.panel(markup.label("Estimate"), cost, trying, options), look="halves"
        ),
        tries,
        ui.panel(
            markup.label("The same in Python", "It runs as shown in this notebook."),
            python,
            ui.fold(
                "Save the spec", lambda: [save_form(draft.name or draft.default_name, ".yaml", "Save", save)]
            ),
        ),
    ]


def _code(python: str) -> list[Any]:
    return [markup.code(python), copy_button(python)]


def _summary(draft: Draft, spec: Spec) -> Markup:
    offers, origin, wanted = draft.offers(), draft.origin, draft.generation
    size = wanted.rows if wanted else origin.reading.rows.height if origin and origin.reading else 0
    size = draft.recordings.count if origin is draft.recordings else size
    data = [
        origin.name if origin else "",
        counted(size, "scenario" if draft.source == "simulated" else "row"),
    ]
    if draft.source == "simulated":
        data.append(
            f"{counted(draft.conversations, 'conversation')} each, of up to {counted(draft.max_turns, 'turn')}"
        )
    marks = [markup.tag(_with_mark(evaluator)) for evaluator in spec.evaluators or ()]
    sources = draft.fields().sources if "fields" in draft.steps else {}
    mapped = [
        name if name == at else f"{name} ← {at}"
        for name, at in sources.items()
        if name != "response" or not spec.target
    ]
    left_out = ", ".join(offer.evaluator.name for offer in offers if offer.wanted and offer.obstacle)
    called = ", ".join(target.label for target in spec.target) or "recorded outputs"
    return markup.pairs(
        [
            ("Target", f"{words(str(draft.kind))}: {called}"),
            ("Scope", SCOPES[draft.scope].partition("\n")[0]),
            ("Source", f"{SOURCES[draft.source].partition(chr(10))[0]}: {', '.join(filter(None, data))}"),
            ("Fields", ", ".join(mapped)),
            ("Judge", getattr(spec.judge, "name", "Embedded, on this machine")),
            ("Evaluators", markup.line(marks)),
            ("Cannot run", left_out and markup.small(left_out)),
        ]
    )


def _with_mark(measure: Measure) -> str:
    if measure.threshold is None or measure.scale.kind == "boolean":
        return measure.name
    return f"{measure.name} {'≥' if measure.higher_is_better else '≤'} {number(measure.threshold)}"


def _estimate(found: Estimate) -> list[Any]:
    def line(name: str, used: Usage) -> list[str]:
        tokens, cost = used.input_tokens + used.output_tokens, used.cost
        return [name, f"{used.requests:,}", f"{tokens:,}", "unknown" if cost is None else dollars(cost)]

    lines = [line(words(role), used) for role, used in found.usage.items()]
    lines += [line("Total", found.total)] * (len(lines) > 1)
    cached = [f"{counted(found.cached_cells, 'verdict')} will come from the cache."] * bool(
        found.cached_cells
    )
    return [
        markup.table(["", "Requests", "Tokens", "Cost"], lines)
        if lines
        else markup.success("No request, and no cost."),
        found.too_long
        and markup.notice(f"Too long for the judge: at least {counted(len(found.too_long), 'row')}."),
        (cached or found.assumptions) and markup.small(for_forms(" ".join([*cached, *found.assumptions]))),
    ]


def _price(choice: ModelChoice, draft: Draft, changed: Action) -> Any:
    """Fields for the price of a model that has no known one. A budget needs it."""
    model = choice.build(draft.notebook, "model").value
    if model.cost(1, 1) is not None and model.name not in choice.prices:
        return None
    values = dict(zip(("in", "out"), map(str, choice.prices.get(model.name, ("", ""))), strict=True))

    def keep() -> None:
        # Half a price would let the budget count too little.
        choice.prices.pop(model.name, None)
        if all(re.fullmatch(r"\d*\.?\d+", text) for text in values.values()):
            choice.prices[model.name] = float(values["in"]), float(values["out"])
        changed()
        if all(values.values()) and model.name not in choice.prices:
            raise SettingError("A price is a number, such as 0.40.")

    fields = (ui.bound(w.Text, f"Price {way}", values, way, keep, "narrow") for way in values)
    hint = markup.small(f"A budget needs the price of {model.name}, in $ a million tokens.")
    return Box(hint, ui.row(*fields), look="column tight")


def _options(draft: Draft, changed: Action) -> list[Any]:
    values = _OPTIONS | draft.options

    def keep() -> None:
        draft.options = {name: value for name, value in values.items() if value != _OPTIONS[name]}
        changed()

    budget = ui.bound(w.BoundedFloatText, "Budget in $ (0: none)", values, "budget", keep, "narrow", max=1e9)
    prices = [_price(choice, draft, changed) for choice in draft.model_choices]
    if not draft.uses_llm:
        return [ui.row(budget), *prices]
    repeats = ui.bound(
        w.BoundedIntText, "Ask the judge, times", values, "repeats", keep, "narrow", min=1, max=MOST_REPEATS
    )
    return [
        ui.row(budget, repeats),
        *prices,
        ui.bound(w.Checkbox, "Reuse cached verdicts", values, "cache", keep),
        ui.bound(w.Checkbox, "One request for each evaluator", values, "separate", keep),
        ui.bound(w.Checkbox, "Provider batch: half the price, up to a day", values, "batch", keep),
    ]
