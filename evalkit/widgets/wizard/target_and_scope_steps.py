"""The Target and Scope steps."""

from typing import Any

from evalkit.widgets import markup, ui
from evalkit.widgets.state.draft import Draft
from evalkit.widgets.ui import Action

KINDS = {
    "agent": "Agent\nCall an agent or a function now, or score what it has recorded.",
    "model": "Model\nCall a model under your prompt. Any model of an endpoint will do.",
    "dataset": "Dataset\nScore the answers that your data already holds.",
    "traces": "Traces\nScore recorded interactions, picked by agent and time.",
}
SCOPES = {
    "turn": "Single turns\nEach row is one question and its answer.",
    "conversation": "Whole conversations\nEach row is a chat from its start to its end.",
}


def cards(options: dict[str, str], value: Any, draft: Draft, answer: str, changed: Action) -> ui.Box:
    def pick(chosen: str) -> None:
        setattr(draft, answer, chosen)
        changed()

    return ui.switch(options, value, pick, "options")


def target_page(draft: Draft, changed: Action) -> list[Any]:
    heading = markup.heading(
        "What do you want to evaluate?", "Nothing is called or sent until you ask for it."
    )
    return [heading, cards(KINDS, draft.kind, draft, "kind", changed)]


def scope_page(draft: Draft, changed: Action) -> list[Any]:
    heading = markup.heading("What does one score cover?", "This decides which data and evaluators apply.")
    return [heading, cards(SCOPES, draft.scope, draft, "asked_scope", changed)]
