"""Adds rows to a dataset without duplicates."""

from typing import Any

import polars as pl

from evalkit.data.columns import MIXED, cells_of, column_of
from evalkit.data.json_values import to_json
from evalkit.data.messages.normalize import read_messages
from evalkit.data.messages.turns import last_turn


def with_new_rows(stored: pl.DataFrame, parts: list[pl.DataFrame]) -> pl.DataFrame:
    """The stored rows, then each row of the parts that is not among those before it.

    >>> with_new_rows(pl.DataFrame({"query": ["a"]}), [pl.DataFrame({"query": ["a", "b", "b"]})])["query"].to_list()
    ['a', 'b']
    """
    frames = [stored, *parts]
    names = dict.fromkeys(name for frame in frames for name in frame.columns)
    rows = pl.DataFrame([_joined(name, frames) for name in names])
    first: dict[str, int] = {}
    for place, cells in enumerate(zip(*map(cells_of, rows.get_columns()), strict=True)):
        first.setdefault(_key(dict(zip(rows.columns, cells, strict=True))), place)
    return rows[[*range(stored.height), *(place for place in first.values() if place >= stored.height)]]


def _joined(name: str, frames: list[pl.DataFrame]) -> pl.Series:
    """A column of all the frames. Lists and objects of different types become JSON text, which keeps each value."""
    pieces = [frame.get_column(name, default=pl.repeat(None, frame.height, eager=True)) for frame in frames]
    kinds = {piece.dtype for piece in pieces if piece.count()}
    if len(kinds) > 1 and any(kind.is_nested() for kind in kinds):
        return column_of(name, [cell for piece in pieces for cell in cells_of(piece)], MIXED)
    typed = (
        piece if piece.count() or not kinds else pl.repeat(None, len(piece), eager=True) for piece in pieces
    )
    return pl.concat((piece.to_frame(name) for piece in typed), how="vertical_relaxed")[name]


def _key(row: dict[str, Any]) -> str:
    """For a turn from a trace, what was said before the answer. For any other row, all its cells."""
    if not (row.get("trace_id") and row.get("messages")):
        return to_json(row)
    turn = last_turn(read_messages(row["messages"]), unanswered=True)
    # The system prompt and the tools' results change from day to day, while the test stays the same.
    said = (each for each in (*turn.history, *turn.asked) if each["role"] in ("user", "assistant"))
    return to_json(
        [
            (each["role"], each["content"].strip(), each["media"])
            for each in said
            if each["content"] or each["media"]
        ]
    )
