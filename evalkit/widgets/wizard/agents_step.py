"""The Agents and Model steps: the targets to call, and the prompts that each is sent."""

import re
from dataclasses import replace
from typing import Any

import ipywidgets as w
import polars as pl

from evalkit.errors import EvalkitError, MappingError
from evalkit.targets.target import Target, as_target
from evalkit.translation import sentences, tr, tr_later
from evalkit.widgets import markup, ui
from evalkit.widgets.forms.model_picker import endpoint_fields, model_picker
from evalkit.widgets.state.chat import Chat
from evalkit.widgets.state.draft import Draft
from evalkit.widgets.state.target_choices import CUSTOM, MESSAGES, QUERY, TargetChoice, TargetKind
from evalkit.widgets.ui import Action, Box
from evalkit.widgets.wizard.data_step import preview_button

_NEW: dict[TargetKind, str] = {
    "prompt": tr_later("Prompt agent"),
    "hosted": tr_later("Hosted agent"),
    "foundry": tr_later("Foundry agent"),
}
_SENDS = [
    (tr_later("{placeholder}: the question"), QUERY),
    (tr_later("{placeholder}: with its history"), MESSAGES),
    (tr_later("Custom text or JSON"), CUSTOM),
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
            tr("Which model?"), tr("Add a second model or prompt to compare them on the same rows.")
        )
        return [heading, forms, ui.row(adder("model", tr("Add a model")))]
    none = markup.small(
        tr("None yet. Define a function or an ek.Agent in a cell, then open this step again.")
    )
    return [
        markup.heading(
            tr("Which agents?"), tr("Each gets its own run over the same rows, so they can be compared.")
        ),
        Box(
            markup.label(tr("In this notebook")),
            ui.row(*ticks.values()) if ticks else none,
            look="column tight",
        ),
        Box(
            markup.label(tr("Or describe one")),
            ui.row(*(adder(kind, tr(label)) for kind, label in _NEW.items())),
            look="column tight",
        ),
        forms,
        talks,
    ]


def _form(draft: Draft, choice: TargetChoice, remove: Any) -> Box:
    sent = ui.html("")

    def refresh() -> None:
        sent.value = _what_is_sent(draft, choice)

    title = choice.variable or tr(_NEW.get(choice.kind, "Model"))
    close = ui.button(tr("Remove"), lambda: remove(choice), "quiet")
    if choice.variable and choice.variable not in draft.notebook.variables:
        prompts: Any = None
    elif isinstance(draft.notebook.variables.get(choice.variable), Target):
        prompts = markup.small(tr("Its prompts are set in the notebook."))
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
        return tr("It answered: {answer}", answer=chat.messages[-1]["content"][:300])

    if choice.kind == "notebook":
        return []
    if choice.kind in ("model", "prompt"):
        picker = model_picker(choice.model, draft.notebook, "model", refresh)
        if choice.kind == "model":
            return [picker]
        tools = [tool(name) for name in draft.notebook.functions()]
        hint = markup.small(
            tr("Tools:") if tools else tr("Functions that the notebook defines can be its tools.")
        )
        return [picker, ui.row(text(tr("Agent name"), "name", tr("Optional")), hint, *tools)]
    check = ui.task(tr("Test connection"), status, test, markup.success, tr("Sending “Hello”"))
    if choice.kind == "foundry":
        example = "https://RESOURCE.services.ai.azure.com/api/projects/PROJECT"
        where = ui.row(*endpoint_fields(choice.endpoint, tr("Project endpoint"), example, edited))
        return [
            where,
            ui.row(text(tr("Agent name"), "name"), text(tr("Version"), "version", tr("The newest")), check),
            status,
        ]
    return [
        ui.row(*endpoint_fields(choice.endpoint, tr("Address"), "https://agents.example.com/chat", edited)),
        ui.bound(w.Textarea, tr("JSON body"), choice, "body", edited, "full mono", rows=2),
        ui.row(
            text(tr("Path to the answer"), "answer", "choices[0].message"),
            text(tr("Path to the context"), "context", tr("Optional")),
            text(tr("Header for the key"), "key_header", "Authorization: Bearer"),
            check,
        ),
        status,
    ]


def _prompts(draft: Draft, choice: TargetChoice, refresh: Action) -> Box:
    def draw_custom() -> None:
        columns = ", ".join(draft.rows().table.columns[:30])
        hint = tr("Use {placeholder} for any of: {columns}", placeholder="{{item.COLUMN}}", columns=columns)
        field = choice.send == CUSTOM and ui.bound(
            w.Textarea, tr("Custom prompt"), choice, "prompt", refresh, "full mono"
        )
        custom.show(field, field and markup.small(hint))

    def send(how: str) -> None:
        choice.send = how
        draw_custom()
        refresh()

    custom = Box(look="column tight")
    draw_custom()
    hint = tr("Optional") if choice.kind in ("model", "prompt") else tr("Leave empty to keep its own")
    takes_instructions = choice.kind != "foundry"
    if choice.kind == "notebook":
        takes_instructions = (
            "instructions" in as_target(choice.responder(draft.notebook).value).responder.reads
        )
    sends = [(tr(label, placeholder=how), how) for label, how in _SENDS]
    usual = MESSAGES if draft.has_history() else QUERY
    has_tools = choice.kind == "model" and "tool_definitions" in draft.fields().available
    return Box(
        takes_instructions
        and ui.bound(
            w.Textarea, tr("System prompt"), choice, "instructions", refresh, "full", placeholder=hint
        ),
        ui.control(w.Dropdown, tr("User prompt"), choice.send or usual, send, "full", options=sends),
        custom,
        has_tools and ui.bound(w.Checkbox, tr("Offer it each row's tools"), choice, "offer_tools", refresh),
    )


def _what_is_sent(draft: Draft, choice: TargetChoice) -> str:
    first = draft.rows().first
    row = first.table.head(1)
    if draft.source == "simulated":
        row = row.with_columns(query=pl.lit(tr("(the simulated user's message)")))
    try:
        target = draft.target(choice).value
        # One row alone might be matched to fields in another way than the whole batch.
        rows = target.rows(row, draft.mapping)
        rows = rows if draft.source == "simulated" else replace(rows, first=first.fields)
        shown = markup.code(target.row_prompt.preview(rows)[:4000])
    except EvalkitError as error:
        said = markup.advice(str(error))
        if isinstance(error, MappingError) and "fields" in draft.steps:
            gap = re.split(r"(?<=\.)\s", str(error))[0]
            said = sentences([markup.advice(gap), tr("You can map it in the next step.")])
        shown = markup.blank(said)
    return markup.caption(tr("What the first row sends")) + shown
