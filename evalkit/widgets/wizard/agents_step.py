"""The Agents and Model steps: the targets to call, and the prompts that each is sent."""

from typing import Any

import ipywidgets as w
import polars as pl

from evalkit.errors import EvalkitError, MappingError
from evalkit.targets.target import Target, as_target
from evalkit.widgets import markup, ui
from evalkit.widgets.advice import for_forms
from evalkit.widgets.forms.model_picker import endpoint_fields, model_picker
from evalkit.widgets.state.chat import Chat
from evalkit.widgets.state.draft import Draft
from evalkit.widgets.state.target_choices import CUSTOM, MESSAGES, QUERY, TargetChoice, TargetKind
from evalkit.widgets.ui import Action, Box
from evalkit.widgets.wizard.data_step import preview_button

_NEW: dict[TargetKind, str] = {"prompt": "Prompt agent", "hosted": "Hosted agent", "foundry": "Foundry agent"}
_SENDS = [
    (f"{QUERY}: the question", QUERY),
    (f"{MESSAGES}: with its history", MESSAGES),
    ("Custom text or JSON", CUSTOM),
]


def targets_page(draft: Draft, changed: Action) -> list[Any]:
    chosen = draft.targets
    offered = dict.fromkeys([*draft.notebook.agents(), *(each.variable for each in chosen if each.variable)])
    forms, talks = Box(), Box()

    def draw() -> None:
        forms.show(*(_form(draft, choice, remove) for choice in chosen))
        talks.show(draft.source == "simulated" and chosen and preview_button(draft))

    def add(choice: TargetChoice) -> None:
        chosen.append(choice)
        draw()

    def remove(choice: TargetChoice) -> None:
        chosen.remove(choice)
        unticked[choice.variable] = choice
        if choice.variable in ticks:
            ticks[choice.variable].value = False
        draw()

    def tick(name: str) -> ui.Widget:
        def change(on: bool) -> None:
            if on:
                add(unticked.get(name) or TargetChoice("notebook", name))
            for choice in [each for each in chosen if each.variable == name and not on]:
                remove(choice)

        return ui.control(w.Checkbox, name, any(each.variable == name for each in chosen), change, "pill")

    def adder(kind: TargetKind, label: str) -> ui.Widget:
        return ui.button(label, lambda: add(TargetChoice(kind)), icon="plus")

    unticked: dict[str, TargetChoice] = {}
    ticks = {name: tick(name) for name in offered if draft.kind == "agent"}
    draw()
    if draft.kind == "model":
        heading = markup.heading(
            "Which model?", "Add a second model or prompt to compare them on the same rows."
        )
        return [heading, forms, ui.row(adder("model", "Add a model"))]
    none = markup.small("None yet. Define a function or an ek.Agent in a cell, then open this step again.")
    return [
        markup.heading("Which agents?", "Each gets its own run over the same rows, so they can be compared."),
        Box(
            markup.label("In this notebook"), ui.row(*ticks.values()) if ticks else none, look="column tight"
        ),
        Box(
            markup.label("Or describe one"),
            ui.row(*(adder(*each) for each in _NEW.items())),
            look="column tight",
        ),
        forms,
        talks,
    ]


def _form(draft: Draft, choice: TargetChoice, remove: Any) -> Box:
    sent = ui.html("")

    def refresh() -> None:
        sent.value = _what_is_sent(draft, choice)

    title = choice.variable or _NEW.get(choice.kind, "Model")
    close = ui.button("Remove", lambda: remove(choice), "quiet")
    if choice.variable and choice.variable not in draft.notebook.variables:
        prompts: Any = None
    elif isinstance(draft.notebook.variables.get(choice.variable), Target):
        prompts = markup.small("Its prompts are set in the notebook.")
    else:
        prompts = _prompts(draft, choice, refresh)
    refresh()
    return ui.panel(
        Box(markup.label(title), close, look="across spread"),
        *_description(draft, choice, refresh),
        Box(prompts, sent, look="halves"),
    )


def _description(draft: Draft, choice: TargetChoice, refresh: Action) -> list[Any]:
    status = Box()

    def edited() -> None:
        # A test's result is about the settings that it was made with.
        status.show()
        refresh()

    def text(label: str, name: str, example: str = "") -> ui.Widget:
        return ui.bound(w.Text, label, choice, name, edited, placeholder=example)

    def tool(name: str) -> ui.Widget:
        def change(on: bool) -> None:
            choice.tools = [each for each in choice.tools if each != name] + [name] * on
            refresh()

        return ui.control(w.Checkbox, name, name in choice.tools, change, "pill")

    def test() -> str:
        chat = Chat(as_target(choice.responder(draft.notebook).value))
        chat.say("Hello")
        return f"It answered: {chat.messages[-1]['content'][:300]}"

    if choice.kind == "notebook":
        return []
    if choice.kind in ("model", "prompt"):
        picker = model_picker(choice.model, draft.notebook, "model", refresh)
        if choice.kind == "model":
            return [picker]
        tools = [tool(name) for name in draft.notebook.functions()]
        hint = markup.small("Tools:" if tools else "Functions that the notebook defines can be its tools.")
        return [picker, ui.row(text("Agent name", "name", "Optional"), hint, *tools)]
    check = ui.task("Test connection", status, test, markup.success, "Sending “Hello”")
    if choice.kind == "foundry":
        example = "https://RESOURCE.services.ai.azure.com/api/projects/PROJECT"
        where = ui.row(*endpoint_fields(choice.endpoint, "Project endpoint", example, edited))
        return [
            where,
            ui.row(text("Agent name", "name"), text("Version", "version", "The newest"), check),
            status,
        ]
    return [
        ui.row(*endpoint_fields(choice.endpoint, "Address", "https://agents.example.com/chat", edited)),
        ui.bound(w.Textarea, "JSON body", choice, "body", edited, "full mono", rows=2),
        ui.row(
            text("Path to the answer", "answer", "choices[0].message"),
            text("Path to the context", "context", "Optional"),
            text("Header for the key", "key_header", "Authorization: Bearer"),
            check,
        ),
        status,
    ]


def _prompts(draft: Draft, choice: TargetChoice, refresh: Action) -> Box:
    def draw_custom() -> None:
        hint = "Use {{item.COLUMN}} for any of: " + ", ".join(draft.head().columns[:30])
        field = choice.send == CUSTOM and ui.bound(
            w.Textarea, "Custom prompt", choice, "prompt", refresh, "full mono"
        )
        custom.show(field, field and markup.small(hint))

    def send(how: str) -> None:
        choice.send = how
        draw_custom()
        refresh()

    custom = Box(look="column tight")
    draw_custom()
    hint = "Optional" if choice.kind in ("model", "prompt") else "Leave empty to keep its own"
    takes_instructions = choice.kind != "foundry"
    if choice.kind == "notebook":
        takes_instructions = (
            "instructions" in as_target(choice.responder(draft.notebook).value).responder.reads
        )
    usual = MESSAGES if draft.has_history() else QUERY
    has_tools = choice.kind == "model" and "tool_definitions" in draft.fields().available
    return Box(
        takes_instructions
        and ui.bound(w.Textarea, "System prompt", choice, "instructions", refresh, "full", placeholder=hint),
        ui.control(w.Dropdown, "User prompt", choice.send or usual, send, "full", options=_SENDS),
        custom,
        has_tools and ui.bound(w.Checkbox, "Offer it each row's tools", choice, "offer_tools", refresh),
    )


def _what_is_sent(draft: Draft, choice: TargetChoice) -> str:
    rows = draft.head().head(1)
    if draft.source == "simulated":
        rows = rows.with_columns(query=pl.lit("(the simulated user's message)"))
    try:
        shown = markup.code(draft.target(choice).value.preview(rows, draft.mapping)[:4000])
    except MappingError as error:
        gap = str(error).partition(". ")[0]
        shown = markup.blank(
            f"{gap}. You can map it in the next step." if "fields" in draft.steps else for_forms(str(error))
        )
    except EvalkitError as error:
        shown = markup.blank(for_forms(str(error)))
    return markup.caption("What the first row sends") + shown
