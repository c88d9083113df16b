"""The whole evaluation on one page: what it is, what it will cost, and its Python."""

from pathlib import Path
from typing import Any

import ipywidgets as w
from markupsafe import Markup

from evalkit.criteria.evaluator import Measure
from evalkit.evaluation.estimate import Estimate
from evalkit.evaluation.spec import Spec
from evalkit.jobs import Usage
from evalkit.judges.choice import MOST_REPEATS
from evalkit.report.formatting import counted, dollars, number, words
from evalkit.widgets import controls as kit
from evalkit.widgets import markup as looks
from evalkit.widgets.controls import Action, Box
from evalkit.widgets.previews import trial
from evalkit.widgets.saving import saver
from evalkit.widgets.state.draft import Draft
from evalkit.widgets.state.trials import estimated, tried
from evalkit.widgets.state.written import Written
from evalkit.widgets.wizard.data_step import SOURCES
from evalkit.widgets.wizard.target_and_scope_steps import SCOPES

_OPTIONS = {"budget": 0.0, "repeats": 1, "separate": False, "batch": False, "cache": True}


def review_page(draft: Draft, changed: Action) -> list[Any]:
    summary, cost, python, tries = Box(), Box(), Box(), Box()

    def refresh() -> None:
        python.load(draft.written, draw)

    def draw(written: Written) -> Markup:
        summary.show(_summary(draft, written.value))
        cost.load(lambda: estimated(draft, written.value), _estimate, "Estimating")
        return looks.code(draft.python(written))

    def rename() -> None:
        if cost.children:
            python.load(draft.python, looks.code)
        else:
            refresh()

    def save(path: Path) -> Path:
        return draft.spec().save(path)

    refresh()
    name = kit.bound(w.Text, "Name", draft, "name", rename, "full", placeholder=draft.default_name)
    attempt = kit.task("Try on 5 rows", tries, lambda: tried(draft.spec(), 5), trial, "Trying")
    trying = Box(attempt, looks.small("It makes real calls."), look="across middle")
    options = kit.fold("Budget and options", lambda: _options(draft, refresh))
    return [
        looks.heading("Ready to run?"),
        Box(
            kit.panel(name, summary), kit.panel(looks.label("Estimate"), cost, trying, options), look="halves"
        ),
        tries,
        kit.panel(
            looks.label("The same in Python", "It runs as shown in this notebook."),
            python,
            kit.fold(
                "Save the spec", lambda: [saver(draft.name or draft.default_name, ".yaml", "Save", save)]
            ),
        ),
    ]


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
    marks = [looks.tag(_with_mark(evaluator)) for evaluator in spec.evaluators or ()]
    sources = draft.fields().sources if "fields" in draft.steps else {}
    mapped = [
        name if name == at else f"{name} ← {at}"
        for name, at in sources.items()
        if name != "response" or not spec.target
    ]
    left_out = ", ".join(offer.evaluator.name for offer in offers if offer.wanted and offer.obstacle)
    called = ", ".join(target.label for target in spec.target) or "recorded outputs"
    return looks.pairs(
        [
            ("Target", f"{words(str(draft.kind))}: {called}"),
            ("Scope", SCOPES[draft.scope].partition("\n")[0]),
            ("Source", f"{SOURCES[draft.source].partition(chr(10))[0]}: {', '.join(filter(None, data))}"),
            ("Fields", ", ".join(mapped)),
            ("Judge", getattr(spec.judge, "name", "Embedded, on this machine")),
            ("Evaluators", looks.line(marks)),
            ("Cannot run", left_out and looks.small(left_out)),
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
        looks.table(["", "Requests", "Tokens", "Cost"], lines)
        if lines
        else looks.success("No request, and no cost."),
        found.too_long
        and looks.notice(f"Too long for the judge: at least {counted(len(found.too_long), 'row')}."),
        (cached or found.assumptions) and looks.small(" ".join([*cached, *found.assumptions])),
    ]


def _options(draft: Draft, changed: Action) -> list[Any]:
    values = _OPTIONS | draft.options

    def keep() -> None:
        draft.options = {name: value for name, value in values.items() if value != _OPTIONS[name]}
        changed()

    budget = kit.bound(w.BoundedFloatText, "Budget in $ (0: none)", values, "budget", keep, "narrow", max=1e9)
    if not draft.uses_llm:
        return [kit.row(budget)]
    repeats = kit.bound(
        w.BoundedIntText, "Ask the judge, times", values, "repeats", keep, "narrow", min=1, max=MOST_REPEATS
    )
    return [
        kit.row(budget, repeats),
        kit.bound(w.Checkbox, "Reuse cached verdicts", values, "cache", keep),
        kit.bound(w.Checkbox, "One request for each evaluator", values, "separate", keep),
        kit.bound(w.Checkbox, "Provider batch: half the price, up to a day", values, "batch", keep),
    ]
