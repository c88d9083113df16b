"""Tables with a turn or a message in each row, as one row a conversation."""

from collections import defaultdict
from typing import Any

import polars as pl

from evalkit.data.column_origins import ATTEMPT, CONTEXT_BY_TURN
from evalkit.data.columns import cells_of, column_of
from evalkit.data.fields.aliases import normal
from evalkit.data.fields.matching import FieldMap
from evalkit.data.fields.reading import read_cells
from evalkit.data.fields.text_cells import passages
from evalkit.data.messages.dialects import is_messages
from evalkit.data.messages.normalize import read_messages
from evalkit.data.messages.schema import MESSAGES, Message, Scope
from evalkit.data.messages.turns import turns_of
from evalkit.data.rows import Rows
from evalkit.data.score_columns import score_names

_POSITIONS = ("turn", "turnid", "turnindex", "turnidx", "turnnumber", "messageindex", "轮次")
_SUMMED = ("latency", "input_tokens", "output_tokens")


def may_need_joining(rows: Rows, scope: Scope | None) -> bool:
    """Whether rows that share a `conversation_id` would be parts of one conversation."""
    fields = rows.fields
    if "conversation_id" not in fields.sources or fields.is_conversation:
        return False
    return _is_message_log(rows) or (scope == "conversation" and "response" in fields.available)


def _is_message_log(rows: Rows) -> bool:
    return not rows.fields.available & {"query", "response"} and is_messages(_as_messages(rows.table.head(1)))


def _as_messages(table: pl.DataFrame) -> list[dict[str, Any]]:
    return [{name.strip().lower(): cell for name, cell in row.items()} for row in table.to_dicts()]


def join_turns(rows: Rows) -> pl.DataFrame | None:
    """One row a conversation, or None if each row is a whole one already.

    The row is that of the last turn, with the whole conversation in `messages`, all its context, and the
    sums of its latency and tokens. Turns are in the order of a column such as `turn`, or else of the rows.
    """
    table, groups = rows.table, _conversations(rows)
    is_log = _is_message_log(rows)
    if len(groups) == table.height and not is_log:
        return None
    if is_log:
        logged = _as_messages(table)
        conversations = [read_messages([logged[row] for row in group]) for group in groups]
    else:
        turns = read_cells(rows.read(["messages"], "conversation")["messages"], read_messages)
        conversations = [_continued([turns[row] for row in group]) for group in groups]
    # A turn's scores say nothing of the whole conversation.
    scores = [
        name + end for name in score_names(table.columns) for end in ("", "_passed", "_reason", "_status")
    ]
    joined = table.drop(scores)[[group[-1] for group in groups]]
    new = [column_of(_column_for("messages", rows.fields), conversations, MESSAGES)]
    if "context" in rows.fields.available:
        contexts = cells_of(rows.read(["context"])["context"])
        by_turn = [[contexts[row] or "" for row in group] for group in groups]
        whole = [passages(list(dict.fromkeys(texts))) for texts in by_turn]
        new.append(pl.Series(_column_for("context", rows.fields), whole, pl.String))
        new.append(pl.Series(CONTEXT_BY_TURN, by_turn, pl.List(pl.String)))
    for name in _SUMMED:
        if name in table.columns and table[name].dtype.is_numeric():
            amounts = table[name].to_list()
            given = ([amounts[row] for row in group if amounts[row] is not None] for group in groups)
            new.append(pl.Series(name, [sum(each) if each else None for each in given], table[name].dtype))
    return joined.with_columns(new)


def _column_for(name: str, fields: FieldMap) -> str:
    # A column that is named as a source takes precedence over it, so a mapping still holds.
    return fields.sources.get(name, name)


def _conversations(rows: Rows) -> list[list[int]]:
    """The rows of each conversation, in order. A row without an id is a conversation of its own."""
    table = rows.table
    ids = rows.read(["conversation_id"])["conversation_id"].to_list()
    attempts = table[ATTEMPT].to_list() if ATTEMPT in table.columns else [None] * table.height
    groups: dict[Any, list[int]] = defaultdict(list)
    for row, (identifier, attempt) in enumerate(zip(ids, attempts, strict=True)):
        groups[(identifier, attempt) if identifier else row].append(row)
    numbered = (
        c for c in table if normal(c.name) in _POSITIONS and c.dtype.is_numeric() and not c.has_nulls()
    )
    positions = next(numbered, pl.Series(range(table.height))).to_list()
    return [sorted(group, key=positions.__getitem__) for group in groups.values()]


def _continued(parts: list[list[Message]]) -> list[Message]:
    """The turns as one conversation. A later row's own history only repeats the earlier rows."""
    whole = list(parts[0])
    for messages in parts[1:]:
        whole += messages[turns_of(messages)[-1].start :]
    return whole
