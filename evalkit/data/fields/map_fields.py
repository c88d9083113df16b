"""Giving a frame its fields, under their own names and in the standard shape."""

from typing import Any

import polars as pl

from evalkit.data.fields.aliases import TEXT_FIELDS
from evalkit.data.fields.matching import FieldMap, match_fields
from evalkit.data.fields.reading import read_fields
from evalkit.data.fields.text_cells import may_hold_structure
from evalkit.data.frames import Frame, keeping_originals, same_cells, set_aside, to_polars, with_columns


def map_fields(frame: Frame, /, **field_to_column: Any) -> Frame:
    """Adds a column for each field. Fields that are not given are matched by name.

    Args:
        frame: A pandas, polars or pyarrow frame. A column that is replaced stays as NAME_original.
        field_to_column: For each field, a column, a path such as `meta.docs[0].text`, `{{item.x}}` or `${data.x}`.
            None leaves the field unassigned, and renames the columns that would match it to NAME_original.

    >>> map_fields(pl.DataFrame({"Q": ["2+2?"], "answer": [4]}), query="Q").row(0, named=True)
    {'Q': '2+2?', 'answer': 4, 'query': '2+2?', 'response': '4'}
    """
    rows = to_polars(frame)
    fields = match_fields(rows, field_to_column)
    for name in sorted(fields.ambiguous.keys() - {"conversation_id"}):
        fields.require(name, "map_fields")
    # These can always be read again from the messages.
    skipped = {"history", "media", "pending"} - field_to_column.keys()
    if not fields.available & {"messages", "media"}:
        # Plain text under its own name is left alone, which saves comparing it with itself.
        own = [rows[name] for name in TEXT_FIELDS if fields.sources.get(name) == name]
        skipped |= {
            text.name for text in own if text.dtype == pl.String and not may_hold_structure(text).any()
        }
    new = read_fields(rows, fields, only=fields.available - skipped)
    if fields.is_conversation:
        new = new.with_columns(row_scope=pl.repeat("conversation", pl.len()))
        if fields.messages_have_context:
            new = new.with_columns(read_fields(rows, fields, "conversation", only=["context"]))
    changed = [c.name for c in new if c.name not in rows.columns or not same_cells(c, rows[c.name])]
    added = keeping_originals(rows, new.select(changed))
    mapped = rows.with_columns(added)
    left = _unassigning(mapped, [name for name, column in field_to_column.items() if column is None])
    added = left.select(pl.selectors.by_name([c for c in left.columns if c in added or c not in rows]))
    return with_columns(frame, added, without=set(rows.columns) - set(left.columns))


def _unassigning(rows: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """The rows, with the columns set aside that scoring would otherwise match to these fields by name."""
    for name in names:
        # Once the best match is gone, the next best would be taken.
        while paths := _matches(match_fields(rows), name):
            holders = {max((c for c in rows.columns if path.startswith(c)), key=len) for path in paths}
            rows = set_aside(rows, holders)
    return rows


def _matches(fields: FieldMap, name: str) -> list[str]:
    return [fields.sources[name]] if name in fields.sources else fields.ambiguous.get(name, [])
