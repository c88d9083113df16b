"""The Fields step: which column holds which field."""

import json
from typing import Any

import ipywidgets as w
from markupsafe import Markup

from evalkit.data.fields.aliases import FIELDS, normal
from evalkit.data.fields.column_paths import Table, joined_source
from evalkit.data.fields.hints import choice_question, missing_hint
from evalkit.errors import EvalkitError
from evalkit.report.wording import label
from evalkit.translation import sentences, tr
from evalkit.widgets import markup, ui
from evalkit.widgets.state.draft import Draft
from evalkit.widgets.ui import Action, Box

_USUAL = {
    "turn": ("query", "response", "context", "ground_truth", "tool_calls", "tool_definitions"),
    "conversation": ("messages", "tool_definitions", "context"),
}
# Menu values that are integers, so that they cannot clash with a column's name.
_UNASSIGNED, _AUTOMATIC, _TYPED = 0, 1, 2


def fields_page(draft: Draft, changed: Action) -> list[Any]:
    table = Table(draft.rows().table.head(50))
    columns = [
        path for name in table.rows.columns for path in (name, *(f"{name}.{k}" for k in table.keys(name)))
    ]

    def draw(redraw: Action) -> list[Any]:
        fields, required = draft.fields(), draft.required()

        def entries(names: list[str]) -> Box:
            return Box(
                *(_entry(draft, name, name in required, columns, redraw) for name in names), look="entries"
            )

        hidden = {"media", "pending", *(("response", "tool_calls") if draft.calls_target else ())}
        # Without messages, a conversation is made of the rows that share its id.
        turns = ["conversation_id", "query", "response"] * (
            draft.scope == "conversation" and "messages" not in fields.sources
        )
        # What only an unticked evaluator reads would look like a field that the run needs.
        matched = (name for name in fields.sources if name in FIELDS)
        found = [*_USUAL[draft.scope], *turns, *matched, *fields.ambiguous, *sorted(required)]
        first = [name for name in dict.fromkeys([*found, *draft.mapping]) if name not in hidden]
        rest = [name for name in (*FIELDS, *draft.extra_fields()) if name not in {*first, *hidden}]
        no_query = "query" in required - {*fields.available, *fields.ambiguous} and not draft.calls_target
        skip = tr("Go on without a query")
        return [
            entries(first),
            no_query and ui.row(ui.button(skip, lambda: _assign(draft, "query", _UNASSIGNED, redraw))),
            ui.fold(tr("More fields"), lambda: [entries(rest)], kept=(draft.view, "more")),
        ]

    lead = [tr("Columns were matched by name. A field with * is required.")]
    if draft.calls_target:
        lead.append(tr("The response will come from the target."))
    elif draft.scope == "turn" and draft.fields().is_conversation:
        lead.append(tr("Each conversation is scored on its last answered turn."))
    return [markup.heading(tr("Which column holds which field?"), sentences(lead)), ui.redrawn(draw)]


def _assign(draft: Draft, name: str, to: str | int, redraw: Action) -> None:
    """Change the mapping, unless the data cannot be read with it."""
    assert draft.origin
    mapping, before = draft.origin.mapping, dict(draft.origin.mapping)
    mapping[name] = to or None
    if to == _AUTOMATIC:
        del mapping[name]
    try:
        draft.load()
    except EvalkitError:
        mapping.clear()
        mapping.update(before)
        draft.load()
        raise
    finally:
        redraw()


def _entry(draft: Draft, name: str, is_required: bool, columns: list[str], redraw: Action) -> Box:
    fields, typed = draft.fields(), draft.view.setdefault("typed", {})
    doubts = fields.ambiguous.get(name, [])
    source = None if doubts else fields.sources.get(name)
    derived = not source and name in fields.available

    def pick(to: str | int) -> None:
        if to == _TYPED:
            typed[name] = source or ""
            redraw()
        else:
            typed.pop(name, None)
            _assign(draft, name, to, redraw)

    def enter() -> None:
        _assign(draft, name, typed[name] or _AUTOMATIC, redraw)

    special = [(tr("Unassigned"), _UNASSIGNED)] * (not derived)
    if derived or doubts or name in draft.mapping:
        said = tr("From the other fields") if derived else tr("Choose…") if doubts else tr("Automatic")
        special.append((said, _AUTOMATIC))
    joined = [joined_source(doubts)] if doubts and name in ("query", "context") else []
    composed = {*doubts, *joined, source}.difference(fields.columns)
    paths = dict.fromkeys([*doubts, *joined, *columns, *filter(None, [source])])
    options = [
        *special,
        *((_worded(path) if path in composed else path, path) for path in paths),
        (tr("A path or template…"), _TYPED),
    ]
    value = _TYPED if name in typed else source or (_AUTOMATIC if derived or doubts else _UNASSIGNED)
    look = "beside" + " missing" * (bool(doubts) or (is_required and not fields.has(name)))
    return Box(
        ui.control(w.Dropdown, _glossed(name) + " *" * is_required, value, pick, look, options=options),
        name in typed
        and ui.bound(
            w.Text,
            tr("Source of {field}", field=name),
            typed,
            name,
            enter,
            "beside bare",
            placeholder="docs[].text",
        ),
        ui.html(_example(draft, name, is_required), "grow"),
        look="entry mapped",
    )


def _glossed(name: str) -> str:
    """A field's name, with the word that the results have for it if that is in another language."""
    word = label(name)
    return name if normal(word) == normal(name) else tr("{field} ({word})", field=name, word=word)


def _worded(source: str) -> str:
    """A source as a menu shows it.

    >>> _worded("{{title}}\\n\\n{{body}}")
    'title + body'
    """
    if source.startswith("{{") and "}}\n\n{{" in source:
        return source[2:-2].replace("}}\n\n{{", " + ")
    if " | " in source:
        first, _, rest = source.partition(" | ")
        return tr("{column}, or else {others}", column=first, others=rest)
    return tr("The items of {column}", column=source[:-2]) if source.endswith("[]") else source


def _example(draft: Draft, name: str, is_required: bool) -> Markup:
    """The field's first value as evaluators will get it, or else what the library would ask or suggest."""
    fields, first = draft.fields(), draft.rows().first
    if name in fields.ambiguous:
        doubt = markup.advice(choice_question(name, fields.ambiguous[name]).partition("\n")[0])
        return Markup('<p class="ek-doubt">{}</p>').format(doubt[:1].upper() + doubt[1:])
    if name not in fields.available:
        hint = is_required and not fields.has(name) and missing_hint(name, fields.sample, fields.sources)
        # The menu beside it already asks for a column.
        return markup.small(markup.advice(hint) if hint and "COLUMN" not in hint else "")
    try:
        read = first.next_batch(first.table.head(20)).read([name], draft.scope, unanswered=draft.calls_target)
    except EvalkitError as error:
        return markup.error(error)
    value: Any = next(
        filter(None, read[name].to_list() if name in read else ()), tr("Empty in the first rows")
    )
    if isinstance(value, list) and isinstance(value[0], dict):
        said = (each.get("name") or f"{each.get('role')}: {each.get('content')}" for each in value)
        value = " · ".join(said)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return Markup('<p class="ek-example" dir="auto">{}</p>').format(text[:300])
