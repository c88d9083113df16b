"""The Target and Scope steps."""

from typing import Any

from evalkit.translation import tr, tr_later
from evalkit.widgets import markup, ui
from evalkit.widgets.state.draft import Draft
from evalkit.widgets.ui import Action

KINDS = {
    "agent": (tr_later("Agent"), tr_later("Call an agent or a function now, or score what it has recorded.")),
    "model": (
        tr_later("Model"),
        tr_later("Call a model under your prompt. Any model of an endpoint will do."),
    ),
    "dataset": (tr_later("Dataset"), tr_later("Score the answers that your data already holds.")),
    "traces": (tr_later("Traces"), tr_later("Score recorded interactions, picked by agent and time.")),
}
SCOPES = {
    "turn": (tr_later("Single turns"), tr_later("Each row is one question and its answer.")),
    "conversation": (
        tr_later("Whole conversations"),
        tr_later("Each row is a chat from its start to its end."),
    ),
}


def cards(
    options: dict[str, tuple[str, str]], value: Any, draft: Draft, answer: str, changed: Action
) -> ui.Box:
    def pick(chosen: str) -> None:
        setattr(draft, answer, chosen)
        changed()

    labels = {key: f"{tr(title)}\n{tr(text)}" for key, (title, text) in options.items()}
    return ui.switch(labels, value, pick, "options")


def target_page(draft: Draft, changed: Action) -> list[Any]:
    heading = markup.heading(
        tr("What do you want to evaluate?"), tr("Nothing is called or sent until you ask for it.")
    )
    return [heading, cards(KINDS, draft.kind, draft, "kind", changed)]


def scope_page(draft: Draft, changed: Action) -> list[Any]:
    heading = markup.heading(
        tr("What does one score cover?"), tr("This decides which data and evaluators apply.")
    )
    return [heading, cards(SCOPES, draft.scope, draft, "asked_scope", changed)]
