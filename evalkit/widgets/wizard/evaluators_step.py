"""The Evaluators step: the judge, the evaluators and their thresholds, and new rubrics."""

import json
from typing import Any

import ipywidgets as w
from markupsafe import Markup

from evalkit.criteria.presets import CONVERSATIONS, SYNTHETIC_OR_TRACES, TURNS
from evalkit.errors import SettingError
from evalkit.formatting import counted, words
from evalkit.widgets import markup, ui
from evalkit.widgets.forms.model_picker import model_picker
from evalkit.widgets.forms.rubric_form import rubric_form, saved_rubrics_list
from evalkit.widgets.state.draft import Draft
from evalkit.widgets.state.evaluator_choices import EvaluatorOption
from evalkit.widgets.ui import Action, Box

_FAMILIES = ("quality", "agent", "safety", "risk", "exact", "custom")
_PRESETS: list[tuple[str, Any]] = [
    ("Recommended", "usual"),
    ("Answer quality", SYNTHETIC_OR_TRACES),
    ("Conversation quality", CONVERSATIONS),
    ("Agent and tools", TURNS[:7]),
    ("Safety", TURNS[-4:]),
    ("Text overlap (no judge)", ("exact_match", "f1", "bleu", "rouge_l")),
    ("Nothing", ()),
]


def judge_panel(draft: Draft, changed: Action) -> Box:
    def form() -> Any:
        if draft.uses_llm:
            return model_picker(draft.judge, draft.notebook, "judge")
        return markup.small(
            "Free, and no row leaves this machine. It serves few evaluators, and is downloaded once."
        )

    def pick(uses_llm: bool) -> None:
        draft.uses_llm = uses_llm
        body.show(form())
        changed()

    body, kinds = Box(form()), ui.switch({False: "Embedded judge", True: "LLM judge"}, draft.uses_llm, pick)
    return ui.panel(Box(markup.label("Judge"), kinds, look="across spread"), body)


def evaluators_page(draft: Draft, changed: Action) -> list[Any]:
    heading = markup.heading("What should be measured?", "Those that suit your data are ticked.")
    picker, redraw = evaluator_picker(draft)
    return [heading, judge_panel(draft, redraw), picker]


def evaluator_picker(draft: Draft) -> tuple[Box, Action]:
    """The evaluators by family, and a function that draws them again when the judge has changed."""
    family, listing, chosen = _FAMILIES[0], Box(), ui.html("")

    def recount() -> list[EvaluatorOption]:
        offers = draft.offers()
        ticked = [offer.evaluator for offer in offers if offer.chosen]
        for name, tab in zip(_FAMILIES, tabs.children, strict=True):
            count = sum(each.family == name for each in ticked)
            tab.description = words(name) + f" · {count}" * bool(count)
        names = [markup.tag(each.name, "passed") for each in ticked]
        chosen.value = markup.line([markup.small(f"{counted(len(ticked), 'evaluator')} chosen"), *names])
        return offers

    def draw(shown: str | None = None) -> None:
        nonlocal family
        family = shown or family
        offers = sorted(
            (o for o in recount() if o.evaluator.family == family), key=lambda o: bool(o.obstacle)
        )
        entries = [_entry(draft, offer, recount, draw) for offer in offers]
        listing.show(
            entries and Box(*entries, look="entries"),
            *[*saved_rubrics_list(draft, draw), rubric_form(draft, draw)] if family == "custom" else (),
        )

    def use(preset: Any) -> None:
        draft.criteria.use(None if preset == "usual" else preset)
        draw()

    tabs = ui.switch({name: words(name) for name in _FAMILIES}, family, draw, "tabs")
    preset = "usual" if draft.criteria.preset is None else draft.criteria.preset
    presets = ui.control(w.Dropdown, "Preset", preset, use, "beside short", options=_PRESETS)
    draw()
    return Box(Box(tabs, presets, look="across spread ruled"), listing, chosen), draw


def _entry(draft: Draft, offer: EvaluatorOption, recount: Action, redraw: Action) -> Box:
    evaluator, criteria = offer.evaluator, draft.criteria
    name = evaluator.name

    def tick(on: bool) -> None:
        criteria.ticks[name] = on
        recount()

    def mark(value: float | None) -> None:
        try:
            criteria.adjust(evaluator, "threshold", value)
        except SettingError:
            redraw()
            raise

    def configure(text: str) -> None:
        criteria.adjust(evaluator, str(offer.setting), text)
        criteria.ticks[name] = bool(text)
        redraw()

    about = Markup('<p class="ek-small">{} <b>{}</b></p>').format(
        evaluator.description[:300], offer.obstacle or ""
    )
    parts = [
        ui.control(w.Checkbox, name, offer.chosen, tick, "named", disabled=bool(offer.obstacle)),
        ui.html(about, "grow"),
    ]
    if offer.setting:
        given = criteria.settings.get(name, {}).get(offer.setting, "")
        text = given if isinstance(given, str) else json.dumps(given)
        parts.append(ui.control(w.Text, words(offer.setting), text, configure, "beside short"))
    elif not offer.obstacle and evaluator.scale.kind == "categorical":
        parts.append(markup.small(str(evaluator.scale)))
    elif not offer.obstacle and evaluator.scale.kind != "boolean":
        label = f"{evaluator.scale}, passes {'≥' if evaluator.higher_is_better else '≤'}"
        step = 1 if evaluator.scale.kind == "ordinal" else 0.05
        parts.append(ui.control(w.FloatText, label, evaluator.threshold or 0, mark, "beside mark", step=step))
        if evaluator.threshold is None:
            parts[-1].description = "No pass mark yet"
    elif not offer.obstacle:
        parts.append(markup.small("Pass or fail"))
    return Box(*parts, look="entry" + " off" * bool(offer.obstacle))
