"""The Fields step: which column holds which field."""

import json
from typing import Any

import ipywidgets as w
import polars as pl
from markupsafe import Markup

from evalkit.data.fields.aliases import FIELDS
from evalkit.data.fields.column_paths import Table
from evalkit.data.fields.matching import FieldMap
from evalkit.data.fields.reading import read_fields
from evalkit.errors import EvalkitError
from evalkit.widgets import markup, ui
from evalkit.widgets.state.draft import Draft
from evalkit.widgets.ui import Action, Box

_USUAL = {
    "turn": ("query", "response", "context", "ground_truth", "tool_calls", "tool_definitions"),
    "conversation": ("messages", "tool_definitions", "context"),
}
# Menu values that are integers, so that they cannot clash with a column's name.
_UNASSIGNED, _AUTOMATIC = 0, 1


def fields_page(draft: Draft, changed: Action) -> list[Any]:
    assert draft.origin
    mapping, rows = draft.origin.mapping, draft.head()
    table = Table(rows.head(50))
    columns = [path for name in rows.columns for path in (name, *(f"{name}.{k}" for k in table.keys(name)))]

    def draw(redraw: Action) -> list[Any]:
        fields, required = draft.fields(), draft.required()

        def assign(name: str, to: str | int) -> None:
            before = dict(mapping)
            mapping[name] = to or None
            if to == _AUTOMATIC:
                del mapping[name]
            try:
                redraw()
            except EvalkitError:
                mapping.clear()
                mapping.update(before)
                redraw()
                raise

        def entry(name: str) -> Box:
            source = fields.sources.get(name)
            derived = not source and name in fields.available
            special = [("Unassigned", _UNASSIGNED)] * (not derived)
            if derived or name in fields.ambiguous or name in mapping:
                said = "From the other fields" if derived else "Automatic" if name in mapping else "Choose…"
                special.append((said, _AUTOMATIC))
            paths = dict.fromkeys([*columns, *filter(None, [source])])
            value = source or (_AUTOMATIC if derived or name in fields.ambiguous else _UNASSIGNED)
            label, options = name + " *" * (name in required), [*special, *((path, path) for path in paths)]
            look = "beside" + " missing" * (name in required and name not in fields.available)
            menu = ui.control(w.Dropdown, label, value, lambda to: assign(name, to), look, options=options)
            return Box(menu, ui.html(_example(rows, fields, name, draft), "grow"), look="entry mapped")

        answered = {"response", "tool_calls"} if draft.calls_target else set()
        found = [*_USUAL[draft.scope], *fields.sources, *fields.ambiguous, *sorted(required), *mapping]
        first = [name for name in dict.fromkeys(found) if name not in {*answered, "media", "pending"}]
        rest = [
            n for n in (*FIELDS, *draft.extra_fields()) if n not in {*first, *answered, "media", "pending"}
        ]
        no_query = "query" in required - fields.available and not draft.calls_target
        return [
            Box(*map(entry, first), look="entries"),
            no_query and ui.row(ui.button("Go on without a query", lambda: assign("query", _UNASSIGNED))),
            ui.fold("More fields", lambda: [Box(*map(entry, rest), look="entries")]),
        ]

    lead = "Columns were matched by name. A field with * is required."
    lead += " The response will come from the target." * draft.calls_target
    if draft.scope == "turn" and not draft.calls_target and draft.fields().is_conversation:
        lead += " Each conversation is scored on its last answered turn."
    return [markup.heading("Which column holds which field?", lead), ui.redrawn(draw)]


def _example(rows: pl.DataFrame, fields: FieldMap, name: str, draft: Draft) -> Markup:
    """The field's first value, as evaluators will get it."""
    if name in fields.ambiguous:
        return markup.tag(f"Could be {' or '.join(fields.ambiguous[name])}", "error")
    if name not in fields.available:
        return Markup()
    try:
        read = read_fields(rows.head(20), fields, draft.scope, unanswered=draft.calls_target, only=[name])
    except EvalkitError as error:
        return markup.error(error)
    value: Any = next(filter(None, read[name].to_list() if name in read else ()), "Empty in the first rows")
    if isinstance(value, list) and isinstance(value[0], dict):
        said = (each.get("name") or f"{each.get('role')}: {each.get('content')}" for each in value)
        value = " · ".join(said)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return Markup('<p class="ek-example" dir="auto">{}</p>').format(text[:300])
