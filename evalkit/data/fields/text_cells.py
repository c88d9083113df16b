"""Cells of the text fields, whatever they hold, as plain text."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from evalkit.data.columns import cells_of
from evalkit.data.json_values import PRINTED_REPLIES, STRUCTURE, structure, to_text
from evalkit.data.messages.dialects import content_of, is_messages, listed

_PASSAGE_KEYS = ("content", "page_content", "text", "document.content", "chunk", "passage", "snippet")


def may_hold_structure(column: pl.Series) -> pl.Series:
    """For each cell, whether it is, or reads like, a list or an object."""
    if column.dtype != pl.String:
        return column.is_not_null() & column.dtype.is_nested()
    # A comparison reads only the first bytes, which polars keeps at hand, so it rules out most columns at once.
    cell = pl.first()
    opens = [
        cell.is_between(pl.lit(low), pl.lit(high), closed="left")
        for low, high in (("\t", "!"), ("[", "\\"), ("{", "|"))
    ] + [cell.str.starts_with(start) for start in PRINTED_REPLIES]
    starts = column.to_frame().lazy().select(pl.any_horizontal(opens)).collect(engine="streaming").to_series()
    return (column.str.contains(STRUCTURE) if starts.any() else starts).fill_null(False)


def structures_in(column: pl.Series) -> Iterator[Any]:
    """The lists and objects in a column, parsed a few at a time, for callers that stop at the first."""
    for piece in column.filter(may_hold_structure(column)).to_frame().iter_slices(64):
        yield from map(structure, cells_of(piece.to_series()))


def holds_messages(column: pl.Series) -> bool:
    """Whether any cell holds messages."""
    if column.dtype == pl.List(pl.String):
        return False
    return any(is_messages(listed(value)) for value in structures_in(column))


def passages(value: Any, between: str = "\n\n") -> str | None:
    """One text from a text, or from a list of passages or documents.

    >>> passages([{"page_content": "One."}, "Two."])
    'One.\\n\\nTwo.'
    """
    if isinstance(value, list):
        return between.join(filter(None, map(passage_of, value))) or None
    return None if value is None else to_text(value)


def passage_of(item: Any) -> str | None:
    """The text of a passage or a document. One of an unknown shape is given whole, as JSON."""
    if isinstance(item, dict) and isinstance(text := content_of(item, _PASSAGE_KEYS), str):
        return f"{item['title']}\n{text}" if isinstance(item.get("title"), str) else text
    return passages(item)


def answer_text(value: Any) -> str | None:
    """A list of texts joined, and any other structure as JSON."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return passages(value)
    return None if value is None else to_text(value)


def as_text(column: pl.Series, between: str = "\n\n") -> pl.Series:
    """A column as text. A whole number has no ".0", which only a gap in its column would have given it."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype == pl.List(pl.String):
        return column.list.join(between).set(column.list.len() == 0, None)
    if column.dtype.is_nested() or column.dtype == pl.Duration:
        return pl.Series(column.name, [answer_text(cell) for cell in cells_of(column)], pl.String)
    if column.dtype == pl.Datetime:
        # pandas has no dates but timestamps, so midnight is how it holds one.
        return column.cast(pl.String).str.replace(r"\.0+(\+|-|$)", "$1").str.strip_suffix(" 00:00:00")
    if column.dtype == pl.Binary:
        texts = [None if cell is None else cell.decode(errors="replace") for cell in column]
        return pl.Series(column.name, texts, pl.String)
    return column.cast(pl.String)


def as_passages(column: pl.Series, between: str = "\n\n") -> pl.Series:
    """A column as text, with each list of passages joined, also where it is written as JSON."""
    if column.dtype == pl.List(pl.String) or not (marked := may_hold_structure(column)).any():
        return as_text(column, between)
    if column.dtype.is_nested():
        return pl.Series(column.name, [passages(cell, between) for cell in cells_of(column)], pl.String)
    cells = column.filter(marked).to_list()
    parsed = zip(cells, map(structure, cells), strict=True)
    texts = [passages(value, between) if isinstance(value, list) else cell for cell, value in parsed]
    return column.clone().scatter(marked.arg_true(), pl.Series(texts, dtype=pl.String))
