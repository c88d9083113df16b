"""Conversations as one row a turn."""

import hashlib
from typing import Any

import polars as pl

from evalkit.data.column_origins import CONTEXT_BY_TURN
from evalkit.data.columns import cells_of, column_of
from evalkit.data.fields.matching import FieldMap, match_fields
from evalkit.data.fields.reading import TURN_TYPES, read_cells, read_fields, source_columns
from evalkit.data.fields.row_turn import contexts_by_turn
from evalkit.data.fields.text_cells import passages
from evalkit.data.frames import Frame, keeping_originals, like, to_polars
from evalkit.data.garbage import collector_paused
from evalkit.data.json_values import structure, to_json
from evalkit.data.limits import MAX_SPLIT_MESSAGES
from evalkit.data.messages.schema import Message
from evalkit.data.messages.turns import calls_in, turns_of
from evalkit.errors import DataError

_TYPES: dict[str, pl.DataType] = {
    "conversation_id": pl.String(),
    "turn": pl.Int64(),
    **{name: TURN_TYPES[name] for name in ("query", "response", "messages", "tool_calls")},
}


@collector_paused()
def split_turns(frame: Frame, /, **field_to_column: str) -> Frame:
    """One row for each answered turn, with its conversation's id, its number from 1, and its history.

    Args:
        frame: Rows that hold conversations, each of at most 2,000 messages.
        field_to_column: Columns for fields, as in `map_fields`.

    Returns:
        `conversation_id`, `turn`, `query`, `response`, `tool_calls`, `messages` to the end of the turn, and the
        other columns, repeated. A conversation that was never answered keeps one row, with no response.

    >>> chat = [{"role": role, "content": text} for role, text in zip(["user", "assistant"] * 2, "abcd")]
    >>> split_turns(pl.DataFrame({"messages": [chat]})).select("turn", "query", "response").rows()
    [(1, 'a', 'b'), (2, 'c', 'd')]
    """
    rows = to_polars(frame)
    fields = match_fields(rows, field_to_column, extra=["messages"])
    fields.require("messages", "split_turns")
    wanted = ["messages", "conversation_id", "tool_definitions", "context"]
    whole = read_fields(rows, fields, "conversation", only=wanted)
    if "conversation_id" in whole.columns:
        ids = whole["conversation_id"].to_list()
    elif "id" in rows.columns and not rows["id"].dtype.is_nested() and rows["id"].is_unique().all():
        ids = rows["id"].cast(pl.String).to_list()
    else:
        ids = [None] * rows.height
    _check_lengths(whole["messages"])
    turns = [
        {**turn, "row": row}
        for row, cell in enumerate(cells_of(whole["messages"]))
        for turn in _turn_rows(cell, ids[row])
    ]
    origin = pl.Series([turn["row"] for turn in turns], dtype=pl.UInt32)
    new = pl.DataFrame(
        [column_of(name, [turn[name] for turn in turns], shape) for name, shape in _TYPES.items()]
    )
    new = new.with_columns(whole.drop("messages", "conversation_id", strict=False)[origin].get_columns())
    if "context" in new.columns:
        places = [(turn["row"], turn["turn"]) for turn in turns]
        new = new.with_columns(context=contexts_of_turns(rows, fields, places, new["context"]))
    # These describe the whole conversation, or its last turn, and would mislead beside any other.
    replaced = {path for name, path in fields.sources.items() if name in new.columns} & set(new.columns)
    kept = rows.drop(*replaced, "row_scope", CONTEXT_BY_TURN, strict=False)[origin]
    new = keeping_originals(kept, new)
    return like(frame, new.with_columns(kept.drop(new.columns, strict=False).get_columns()))


def contexts_of_turns(
    rows: pl.DataFrame, fields: FieldMap, places: list[tuple[int, int]], whole: pl.Series
) -> pl.Series:
    """Each turn's own context, where the data tells them apart, and else its `whole` conversation's.

    `places` gives each turn's row, and its number from 1.
    """
    if fields.messages_have_context:
        sources = source_columns(rows, fields)
        own = read_cells(sources["messages"], contexts_by_turn)
        shared = cells_of(sources["context"]) if "context" in sources else [None] * rows.height
        return pl.Series([passages([shared[row], own[row][n - 1 : n]]) for row, n in places], dtype=pl.String)
    if CONTEXT_BY_TURN not in rows.columns:
        return whole
    own = [structure(cell) for cell in cells_of(rows[CONTEXT_BY_TURN])]
    pairs = zip(places, whole, strict=True)
    return pl.Series(
        [passages(own[row][n - 1 : n]) if own[row] else text for (row, n), text in pairs], dtype=pl.String
    )


def _check_lengths(conversations: pl.Series) -> None:
    lengths = conversations.list.len()
    if (row := lengths.arg_max()) is not None and lengths[row] > MAX_SPLIT_MESSAGES:
        raise DataError(
            f"The conversation in row {row + 1:,} has {lengths[row]:,} messages. Each turn keeps its own history, "
            f"so at most {MAX_SPLIT_MESSAGES:,} can be split into turns. Cut it into shorter conversations."
        )


def _turn_rows(conversation: list[Message], identifier: str | None) -> list[dict[str, Any]]:
    # An id made from the content, unlike a position, is the same in a shuffled or filtered copy.
    identifier = identifier or hashlib.sha256(to_json(conversation).encode()).hexdigest()[:12]
    turns = turns_of(conversation)
    return [
        {
            "conversation_id": identifier,
            "turn": number,
            "query": turn.query,
            "response": turn.response,
            "messages": conversation[: turn.end],
            "tool_calls": calls_in(turn.answer),
        }
        for number, turn in enumerate(turns, 1)
        # Last words such as "thanks" are no turn, but an agent must not gain by never answering.
        if turn.answer or len(turns) == 1
    ]
