"""Giving a frame its fields, under their own names and in the standard shape."""

from typing import Any

import polars as pl

from evalkit.data.fields.aliases import TEXT_FIELDS
from evalkit.data.fields.column_paths import column_in, paths_in
from evalkit.data.fields.matching import match_fields
from evalkit.data.fields.reading import read_fields
from evalkit.data.fields.text_cells import may_hold_structure
from evalkit.data.frames import Frame, keeping_originals, same_cells, set_aside, to_polars, with_columns
from evalkit.data.messages.inline_steps import REASONING_MARK


def map_fields(frame: Frame, /, **field_to_column: Any) -> Frame:
    """Adds a column for each field. Fields that are not given are matched by name.

    Args:
        frame: A pandas, polars or pyarrow frame. A column that is replaced stays as NAME_original.
        field_to_column: For each field, a column, a path such as `meta.docs[0].text`, `{{item.x}}` or `${data.x}`,
            alternatives such as `response | answer`, or a template that joins several: `{{title}}: {{body}}`.
            None leaves the field unassigned, and renames the columns that would match it to NAME_original.

    >>> map_fields(pl.DataFrame({"Q": ["2+2?"], "answer": [4]}), query="Q").row(0, named=True)
    {'Q': '2+2?', 'answer': 4, 'query': '2+2?', 'response': '4'}
    """
    rows = to_polars(frame)
    fields = match_fields(rows, field_to_column)
    for name in sorted(fields.ambiguous.keys() - {"conversation_id"}):
        fields.require(name, "map_fields")
    # These can always be read again from the messages.
    skipped = {"history", "media", "pending", "system_prompt", "scripted_turns"} - field_to_column.keys()
    if not fields.available & {"messages", "media"}:
        # Plain text under its own name is left alone, which saves comparing it with itself.
        own = [rows[name] for name in TEXT_FIELDS if fields.sources.get(name) == name]
        plain = [text for text in own if text.dtype == pl.String and not may_hold_structure(text).any()]
        skipped |= {
            t.name
            for t in plain
            if t.name in ("query", "context") or not t.str.contains(REASONING_MARK).any()
        }
    new = read_fields(rows, fields, only=fields.available - skipped)
    if fields.is_conversation:
        new = new.with_columns(row_scope=pl.repeat("conversation", pl.len()))
        if fields.messages_have_context:
            new = new.with_columns(read_fields(rows, fields, "conversation", only=["context"]))
    changed = [c.name for c in new if c.name not in rows.columns or not same_cells(c, rows[c.name])]
    added = keeping_originals(rows, new.select(changed))
    mapped = rows.with_columns(added)
    left = _unassigning(mapped, field_to_column)
    added = left.select(pl.selectors.by_name([c for c in left.columns if c in added or c not in rows]))
    return with_columns(frame, added, without=set(rows.columns) - set(left.columns))


def _unassigning(rows: pl.DataFrame, mapping: dict[str, Any]) -> pl.DataFrame:
    """The rows, with the columns set aside that scoring would match by name against the mapping."""
    for name in (name for name, source in mapping.items() if source is None):
        # Once the best match is gone, the next best would be taken.
        while matched := _matched(rows, name):
            rows = set_aside(rows, matched)
    # Only `context` can lose to a column of another name.
    while mapping.get("context") and (rivals := _matched(rows, "context") - {"context", mapping["context"]}):
        rows = set_aside(rows, rivals)
    return rows


def _matched(rows: pl.DataFrame, name: str) -> set[str]:
    """The columns that a field is matched to by name."""
    fields = match_fields(rows)
    sources = [fields.sources[name]] if name in fields.sources else fields.ambiguous.get(name, [])
    paths = [path for source in sources for path in paths_in(source, rows.columns)]
    return {column for path in paths if (column := column_in(path, rows.columns))}
