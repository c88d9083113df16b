"""The Evaluators step: the judge, the evaluators and their thresholds, and new rubrics."""

import json
from typing import Any

import ipywidgets as w
from markupsafe import Markup

from evalkit.criteria.catalogue import aligned_builtins
from evalkit.criteria.evaluator import Evaluator
from evalkit.criteria.presets import CONVERSATIONS, SYNTHETIC_OR_TRACES, TURNS
from evalkit.errors import SettingError
from evalkit.translation import tr, tr_later, translated, trn
from evalkit.widgets import markup, ui
from evalkit.widgets.forms.model_picker import model_picker
from evalkit.widgets.forms.rubric_form import rubric_form, saved_rubrics_list
from evalkit.widgets.state.draft import Draft
from evalkit.widgets.state.evaluator_choices import EvaluatorOption
from evalkit.widgets.ui import Action, Box

_FAMILIES = {
    "quality": tr_later("Quality"),
    "agent": tr_later("Agent"),
    "safety": tr_later("Safety"),
    "risk": tr_later("Risk"),
    "exact": tr_later("Exact"),
    "custom": tr_later("Custom"),
}
_SETTINGS = {"text": tr_later("Text"), "pattern": tr_later("Pattern"), "schema": tr_later("Schema")}
_PRESETS: list[tuple[str, Any]] = [
    (tr_later("Recommended"), "usual"),
    (tr_later("Answer quality"), SYNTHETIC_OR_TRACES),
    (tr_later("Conversation quality"), CONVERSATIONS),
    (tr_later("Agent and tools"), TURNS[:7]),
    (tr_later("Safety"), TURNS[-4:]),
    (tr_later("Text overlap (no judge)"), ("exact_match", "f1", "bleu", "rouge_l")),
    (tr_later("Nothing"), ()),
]


def judge_panel(draft: Draft, changed: Action) -> Box:
    def form() -> Any:
        if draft.uses_llm:
            return model_picker(draft.judge, draft.notebook, "judge")
        return markup.small(
            tr("Free, and no row leaves this machine. It serves few evaluators, and is downloaded once.")
        )

    def pick(uses_llm: bool) -> None:
        draft.uses_llm = uses_llm
        body.show(form())
        changed()

    body, kinds = (
        Box(form()),
        ui.switch({False: tr("Embedded judge"), True: tr("LLM judge")}, draft.uses_llm, pick),
    )
    return ui.panel(Box(markup.label(tr("Judge")), kinds, look="across spread"), body)


def evaluators_page(draft: Draft, changed: Action) -> list[Any]:
    heading = markup.heading(tr("What should be measured?"), tr("Those that suit your data are ticked."))
    picker, redraw = evaluator_picker(draft)
    return [heading, judge_panel(draft, redraw), picker]


def evaluator_picker(draft: Draft) -> tuple[Box, Action]:
    """The evaluators by family, and a function that draws them again when the judge has changed."""
    family, listing, chosen = draft.view.get("family", "quality"), Box(), ui.html("")

    def recount() -> list[EvaluatorOption]:
        offers = draft.offers()
        ticked = [offer.evaluator for offer in offers if offer.chosen]
        for name, tab in zip(_FAMILIES, tabs.children, strict=True):
            count = sum(each.family == name for each in ticked)
            tab.description = tr(_FAMILIES[name]) + f" · {count}" * bool(count)
        names = [markup.tag(each.name, "passed") for each in ticked]
        chosen.value = markup.line(
            [markup.small(trn("{n} evaluator chosen", "{n} evaluators chosen", len(ticked))), *names]
        )
        return offers

    def draw(shown: str | None = None) -> None:
        nonlocal family
        family = draft.view["family"] = shown or family
        offers = sorted(
            (o for o in recount() if o.evaluator.family == family), key=lambda o: bool(o.obstacle)
        )
        aligned = aligned_builtins()
        entries = [_entry(draft, o, aligned.get(o.evaluator.name), recount, draw) for o in offers]
        listing.show(
            entries and Box(*entries, look="entries"),
            *[*saved_rubrics_list(draft, draw), rubric_form(draft, draw)] if family == "custom" else (),
        )

    def use(preset: Any) -> None:
        draft.criteria.use(None if preset == "usual" else preset)
        draw()

    tabs = ui.switch({name: tr(title) for name, title in _FAMILIES.items()}, family, draw, "tabs")
    preset = "usual" if draft.criteria.preset is None else draft.criteria.preset
    earlier = [(tr("As in the run"), tuple(draft.criteria.earlier))] * bool(draft.criteria.earlier)
    presets = ui.control(
        w.Dropdown,
        tr("Preset"),
        preset,
        use,
        "beside short",
        options=[*earlier, *((tr(name), each) for name, each in _PRESETS)],
    )
    draw()
    return Box(Box(tabs, presets, look="across spread ruled"), listing, chosen), draw


def _entry(
    draft: Draft, offer: EvaluatorOption, aligned: Evaluator | None, recount: Action, redraw: Action
) -> Box:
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

    def use_aligned(on: bool) -> None:
        criteria.aligned[name] = on
        # Each version has its own pass mark.
        criteria.settings.pop(name, None)
        redraw()

    described = evaluator.description if evaluator.family == "custom" else translated(evaluator.description)
    about = Markup('<p class="ek-small">{} <b>{}</b></p>').format(described[:300], offer.obstacle or "")
    parts = [
        ui.control(w.Checkbox, name, offer.chosen, tick, "named", disabled=bool(offer.obstacle)),
        ui.html(about, "grow"),
    ]
    if aligned and not offer.obstacle:
        is_used = evaluator.version == aligned.version
        parts.append(ui.control(w.Checkbox, tr("Aligned version"), is_used, use_aligned))
    if offer.setting:
        given = criteria.settings.get(name, {}).get(offer.setting, "")
        text = given if isinstance(given, str) else json.dumps(given)
        parts.append(
            ui.control(
                w.Text, tr(_SETTINGS.get(offer.setting, offer.setting)), text, configure, "beside short"
            )
        )
    elif not offer.obstacle and evaluator.scale.kind == "categorical":
        parts.append(markup.small(", ".join(evaluator.scale.categories) or tr("Any category")))
    elif not offer.obstacle and evaluator.scale.kind != "boolean":
        label = _mark_label(evaluator)
        step = 1 if evaluator.scale.kind == "ordinal" else 0.05
        parts.append(ui.control(w.FloatText, label, evaluator.threshold or 0, mark, "beside mark", step=step))
        if evaluator.threshold is None:
            parts[-1].description = tr("No pass mark yet")
    elif not offer.obstacle:
        parts.append(markup.small(tr("Pass or fail")))
    return Box(*parts, look="entry" + " off" * bool(offer.obstacle))


def _mark_label(evaluator: Evaluator) -> str:
    low, high, sign = evaluator.scale.low, evaluator.scale.high, "≥" if evaluator.higher_is_better else "≤"
    if low is None or high is None:
        return tr("Passes {sign}", sign=sign)
    return tr("{low:g} to {high:g}, passes {sign}", low=low, high=high, sign=sign)
