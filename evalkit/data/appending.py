"""Adds rows to a dataset without duplicates."""

from typing import Any

import polars as pl

from evalkit.data.columns import cells_of
from evalkit.data.json_values import to_json
from evalkit.data.messages.normalize import read_messages
from evalkit.data.messages.turns import last_turn
from evalkit.errors import DataError


def with_new_rows(stored: pl.DataFrame, parts: list[pl.DataFrame]) -> pl.DataFrame:
    """The stored rows, then each row of the parts that is not among those before it.

    >>> with_new_rows(pl.DataFrame({"query": ["a"]}), [pl.DataFrame({"query": ["a", "b", "b"]})])["query"].to_list()
    ['a', 'b']
    """
    try:
        rows = pl.concat([stored, *parts], how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        raise DataError(
            f"The rows cannot be added, because a column has another type in the dataset ({error}). "
            "Cast or drop that column, or save the rows under another name."
        ) from None
    first: dict[str, int] = {}
    for place, cells in enumerate(zip(*map(cells_of, rows.get_columns()), strict=True)):
        first.setdefault(_key(dict(zip(rows.columns, cells, strict=True))), place)
    return rows[[*range(stored.height), *(place for place in first.values() if place >= stored.height)]]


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
