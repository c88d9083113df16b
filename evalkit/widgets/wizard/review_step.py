"""The Review step: a summary, the estimated cost and the equivalent Python."""

from pathlib import Path
from typing import Any

import ipywidgets as w
from markupsafe import Markup

from evalkit.criteria.evaluator import Measure
from evalkit.data.fields.aliases import FIELDS
from evalkit.evaluation.estimate import Estimate
from evalkit.evaluation.spec import Spec
from evalkit.formatting import number
from evalkit.jobs import Usage
from evalkit.judges.choice import MOST_REPEATS
from evalkit.scoring.plan import custom_fields
from evalkit.targets.respond import MOST_ATTEMPTS
from evalkit.translation import counted, dollars, sentences, tr, tr_later, trc, trn
from evalkit.widgets import markup, ui
from evalkit.widgets.forms.browser_controls import copy_button
from evalkit.widgets.forms.budget_form import budget_field, price_fields
from evalkit.widgets.forms.save_form import save_form
from evalkit.widgets.row_previews import trial
from evalkit.widgets.state.draft import Draft
from evalkit.widgets.state.python_code import ValueWithCode
from evalkit.widgets.state.trials import estimate_draft, run_trial
from evalkit.widgets.ui import Action, Box
from evalkit.widgets.wizard.data_step import SOURCES
from evalkit.widgets.wizard.target_and_scope_steps import KINDS, SCOPES

_OPTIONS: dict[str, Any] = {
    "budget": 0.0,
    "margin": 0.0,
    "attempts": 1,
    "repeats": 1,
    "separate": False,
    "batch": False,
    "cache": True,
}
_ROLES = {"judge": tr_later("Judge"), "target": tr_later("Target"), "generator": tr_later("Generator")}


def review_page(draft: Draft, changed: Action) -> list[Any]:
    summary, cost, python, tries = Box(), Box(), Box(), Box()

    def refresh() -> None:
        python.load(draft.build, draw)

    def draw(built: ValueWithCode) -> list[Any]:
        summary.show(_summary(draft, built.value))
        cost.load(lambda: estimate_draft(draft, built.value), _estimate, tr("Estimating"))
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
    name = ui.bound(w.Text, tr("Name"), draft, "name", rename, "full", placeholder=draft.default_name)
    attempt = ui.task(
        tr("Try on 5 rows"),
        tries,
        lambda: run_trial(draft.spec(), 5),
        trial,
        tr("Trying"),
        kept=(draft.view, "trial"),
    )
    trying = Box(attempt, markup.small(tr("It makes real calls.")), look="across middle")
    options = ui.fold(
        tr("Budget and options"), lambda: _options(draft, refresh), kept=(draft.view, "options")
    )
    return [
        markup.heading(tr("Ready to run?")),
        Box(
            ui.panel(name, summary),
            ui.panel(markup.label(tr("Estimate")), cost, trying, options),
            look="halves",
        ),
        tries,
        ui.panel(
            markup.label(tr("The same in Python"), tr("It runs as shown in this notebook.")),
            python,
            ui.fold(
                tr("Save the spec"),
                lambda: [
                    save_form(draft.name or draft.default_name, ".yaml", tr("Save"), save, view=draft.view)
                ],
                kept=(draft.view, "saving"),
            ),
        ),
    ]


def _code(python: str) -> list[Any]:
    return [markup.code(python), copy_button(python)]


def _summary(draft: Draft, spec: Spec) -> Markup:
    offers, origin = draft.offers(), draft.origin
    size = draft.generation.rows if draft.generation else draft.rows().table.height
    data = [
        origin.name if origin else "",
        counted(size, "scenario") if draft.source == "simulated" else counted(size, "row"),
    ]
    if draft.source == "simulated":
        talks, turns = counted(draft.conversations, "conversation"), counted(draft.max_turns, "turn")
        data.append(tr("{conversations} each, of up to {turns}", conversations=talks, turns=turns))
    marks = [markup.tag(_with_mark(evaluator)) for evaluator in spec.evaluators or ()]
    sources = draft.fields().sources if "fields" in draft.steps else {}
    read = {*FIELDS, *custom_fields(spec.evaluators or ())} - ({"response"} if spec.target else set())
    mapped = [name if name == at else f"{name} ← {at}" for name, at in sources.items() if name in read]
    left_out = Markup().join(
        markup.small(tr("{name}: {text}", name=offer.evaluator.name, text=offer.obstacle))
        for offer in offers
        if offer.wanted and offer.obstacle
    )
    judge = getattr(spec.judge, "name", tr("Embedded, on this machine"))
    called = [target.label for target in spec.target] or [tr("recorded outputs")]
    sample = tr(
        "Random rows, until each pass rate is known to ±{points:g} points", points=100 * (spec.margin or 0)
    )
    return markup.pairs(
        [
            (tr("Target"), _detailed(KINDS[str(draft.kind)][0], called)),
            (tr("Scope"), tr(SCOPES[draft.scope][0])),
            (tr("Source"), _detailed(SOURCES[draft.source][0], data)),
            (tr("Margin"), sample if spec.margin else ""),
            (
                tr("Attempts"),
                tr("Each row is answered {n} times", n=spec.attempts) if spec.attempts > 1 else "",
            ),
            (tr("Fields"), ", ".join(mapped)),
            (tr("Judge"), judge if draft.needs_judge() else ""),
            (tr("Evaluators"), markup.line(marks)),
            (tr("Budget"), dollars(spec.budget) if spec.budget else ""),
            (tr("Cannot run"), left_out),
        ]
    )


def _detailed(kind: str, details: list[str]) -> str:
    return tr("{kind}: {details}", kind=tr(kind), details=trc("details", ", ").join(filter(None, details)))


def _with_mark(measure: Measure) -> str:
    if measure.threshold is None or measure.scale.kind == "boolean":
        return measure.name
    return f"{measure.name} {'≥' if measure.higher_is_better else '≤'} {number(measure.threshold)}"


def _estimate(found: Estimate) -> list[Any]:
    def line(name: str, used: Usage) -> list[str]:
        tokens, cost = used.input_tokens + used.output_tokens, used.cost
        return [name, f"{used.requests:,}", f"{tokens:,}", tr("unknown") if cost is None else dollars(cost)]

    lines = [line(tr(_ROLES[role]), used) for role, used in found.usage.items()]
    lines += [line(tr("Total"), found.total)] * (len(lines) > 1)
    cached = trn(
        "{n} verdict will come from the cache.", "{n} verdicts will come from the cache.", found.cached_cells
    )
    too_long = tr("Too long for the judge: at least {rows}.", rows=counted(len(found.too_long), "row"))
    return [
        markup.table(["", tr("Requests"), tr("Tokens"), tr("Cost")], lines)
        if lines
        else markup.success(tr("No request, and no cost.")),
        found.too_long and markup.notice(too_long),
        markup.small(
            sentences([cached if found.cached_cells else "", *map(markup.advice, found.assumptions)])
        ),
    ]


def _options(draft: Draft, changed: Action) -> list[Any]:
    values, names = _OPTIONS | draft.options, draft.option_names
    values["points"] = round(100 * values["margin"], 6)

    def keep() -> None:
        values["margin"] = round(values["points"] / 100, 8)
        draft.options = {name: values[name] for name, usual in _OPTIONS.items() if values[name] != usual}
        changed()

    def count(label: str, name: str, most: int) -> Any:
        return name in names and ui.bound(
            w.BoundedIntText, label, values, name, keep, "narrow", min=1, max=most
        )

    def explained(field: Any, text: str) -> Any:
        return field and Box(field, ui.html(markup.small(text), "grow"), look="across")

    margin = "margin" in names and ui.bound(
        w.BoundedFloatText,
        tr("Margin (0: all rows)"),
        values,
        "points",
        keep,
        "narrow",
        max=49,
        step=0.5,
    )
    ticks = {
        "cache": tr("Reuse cached verdicts"),
        "separate": tr("One request for each evaluator"),
        "batch": tr("Provider batch: half the price, up to a day"),
    }
    prices = draft.notebook.prices
    unpriced = {m.name: m for m in draft.called_models() if m.cost(1, 1) is None or m.name in prices}
    return [
        ui.row(budget_field(values, keep), count(tr("Ask the judge, times"), "repeats", MOST_REPEATS)),
        *(price_fields(model, prices, changed, draft.view) for model in unpriced.values()),
        explained(margin, tr("In points. Random rows are scored until each pass rate is known this well.")),
        explained(
            count(tr("Attempts a row"), "attempts", MOST_ATTEMPTS),
            tr("The target answers each row this often, to show how reliably it passes."),
        ),
        *(ui.bound(w.Checkbox, label, values, name, keep) for name, label in ticks.items() if name in names),
    ]
