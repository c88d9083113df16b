"""Groups traced turns into conversations, and makes a frame of either."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import reduce
from typing import Any

import polars as pl
import pyarrow as pa

from evalkit.data.columns import column_of
from evalkit.data.messages.schema import MESSAGES, TOOL_CALLS, TOOL_DEFINITIONS, Message
from evalkit.data.messages.turns import said, turns_of
from evalkit.data.traces.formats.production import Circumstances
from evalkit.data.traces.turns.circumstance_columns import circumstance_columns
from evalkit.data.traces.turns.span_tree import add_tokens
from evalkit.data.traces.turns.tool_steps import calls_of
from evalkit.data.traces.turns.traced_turn import TracedTurn
from evalkit.errors import DataError

_SCHEMA: dict[str, Any] = {
    "agent": pl.String,
    "time": pl.Datetime("us", "UTC"),
    "trace_id": pl.String,
    "conversation_id": pl.String,
    "turn": pl.Int64,
    "query": pl.String,
    "response": pl.String,
    "context": pl.String,
    "retrieved_documents": pl.List(pl.String),
    "messages": MESSAGES,
    "tool_calls": TOOL_CALLS,
    "tool_definitions": TOOL_DEFINITIONS,
    "latency": pl.Float64,
    "input_tokens": pl.Int64,
    "output_tokens": pl.Int64,
    "trace_error": pl.String,
}

MAX_HISTORY = 1_000_000

Conversations = dict[str, list[TracedTurn]]


def group_turns(turns: list[TracedTurn]) -> Conversations:
    """Groups and numbers turns that are in order of time.

    A turn with no conversation id continues the earlier turn that its history ends with, if there is one.
    """
    conversations: defaultdict[str, list[TracedTurn]] = defaultdict(list)
    endings: defaultdict[int, list[TracedTurn]] = defaultdict(list)
    begun: Counter[str] = Counter()
    for turn in turns:
        if not turn.conversation_id:
            texts = [m["content"].strip() for m in turn.history if m["role"] != "system" and _is_spoken(m)]
            earlier = endings.get(hash((turn.agent, *texts)))
            if earlier and earlier[0].end <= turn.end:
                turn.conversation_id = earlier.pop(0).conversation_id
            else:
                begun[turn.trace_id] += 1
                count = begun[turn.trace_id]
                turn.conversation_id = turn.trace_id if count == 1 else f"{turn.trace_id}-{count}"
            endings[hash((turn.agent, *texts, turn.question.strip(), turn.last_words.strip()))].append(turn)
        conversation = conversations[turn.conversation_id]
        asked_before = (
            sum(past.reply > past.start for past in turns_of(turn.history)) if turn.history[1:] else 0
        )
        turn.number = max(asked_before, conversation[-1].number if conversation else 0) + 1
        turn.position = len(conversation)
        conversation.append(turn)
    return conversations


def _is_spoken(message: Message) -> bool:
    return message["role"] != "tool" and not message["tool_calls"]


def _transcripts(ends: list[TracedTurn], conversations: Conversations) -> pl.Series:
    """The conversation to the end of each turn: its recorded turns, after whatever came before the first.

    They are not the model's own history, which may lack tool results and old turns, or hold a summary.
    """
    pool: list[Message] = []  # each message is converted once, however many rows repeat it
    placed: dict[str, list[int]] = {}  # where a conversation's turns start in the pool, and where it ends
    picks: list[int] = []
    offsets = [0]
    for last in ends:
        turns = conversations[last.conversation_id]
        if (starts := placed.get(last.conversation_id)) is None:
            starts = placed[last.conversation_id] = [len(pool)]
            for turn in turns:
                pool += turn.messages()
                starts.append(len(pool))
        if last.number - turns[0].number > last.position or not last.position:  # first, or after a gap
            before, begin = last.history, starts[last.position]
        else:
            instructions = [m for m in last.history if m["role"] == "system"]
            before = instructions + [m for m in turns[0].history if m["role"] != "system" or not instructions]
            begin = starts[0]
        picks += range(len(pool), len(pool) + len(before))
        picks += range(begin, starts[last.position + 1])
        pool += before
        offsets.append(len(picks))
    messages = column_of("messages", [pool], MESSAGES)[0].gather(picks)
    return pl.Series("messages", pa.LargeListArray.from_arrays(offsets, messages.to_arrow()))


def turn_frame(turns: list[TracedTurn], conversations: Conversations) -> pl.DataFrame:
    if sum(turn.position for turn in turns) > MAX_HISTORY:
        longest = max(turns, key=lambda turn: turn.position)
        raise DataError(
            f"Each turn keeps its history, and these would repeat more than {MAX_HISTORY:,} earlier turns, "
            f"which is the limit: conversation {longest.conversation_id!r} has {longest.number:,}. "
            "Choose fewer with sample=, since= or ids=, and check that each user's session has its own id."
        )
    return _frame(
        _shared(turns, turns, conversations)
        | {
            "turn": [turn.number for turn in turns],
            "query": [turn.question for turn in turns],
            "response": [said(turn.messages(), "assistant") or "" for turn in turns],
            "tool_calls": [calls_of(turn.steps) for turn in turns],
        }
    )


def conversation_frame(chosen: list[list[TracedTurn]], conversations: Conversations) -> pl.DataFrame:
    return _frame(_shared([*map(_summed, chosen)], [turns[-1] for turns in chosen], conversations))


def _shared(rows: list[TracedTurn], ends: list[TracedTurn], conversations: Conversations) -> dict[str, Any]:
    return {
        "agent": [turn.agent or None for turn in rows],
        "time": [turn.start // 1000 or None for turn in rows],
        "trace_id": [turn.trace_id for turn in rows],
        "conversation_id": [turn.conversation_id for turn in rows],
        "context": ["\n\n".join(turn.context) or None for turn in rows],
        "retrieved_documents": [turn.document_ids or None for turn in rows],
        "circumstances": [turn.circumstances for turn in rows],
        "messages": _transcripts(ends, conversations),
        "tool_definitions": [turn.definitions for turn in rows],
        "latency": [(turn.start and (turn.end - turn.start) / 1e9) or None for turn in rows],
        "input_tokens": [turn.tokens[0] for turn in rows],
        "output_tokens": [turn.tokens[1] for turn in rows],
        "trace_error": [turn.error for turn in rows],
    }


def _summed(turns: list[TracedTurn]) -> TracedTurn:
    """A conversation as one long turn, which lasts for as long as its agents worked."""
    circumstances = Circumstances()
    for turn in turns:
        circumstances.add(turn.circumstances)
    return replace(
        turns[0],
        circumstances=circumstances,
        document_ids=list(dict.fromkeys(key for turn in turns for key in turn.document_ids)),
        end=turns[0].start + sum(turn.end - turn.start for turn in turns),
        tokens=reduce(add_tokens, (turn.tokens for turn in turns)),
        definitions=list({tool["name"]: tool for turn in turns for tool in turn.definitions}.values()),
        context=list(dict.fromkeys(text for turn in turns for text in turn.context)),
        error=next((turn.error for turn in turns if turn.error), None),
    )


def _frame(columns: dict[str, Any]) -> pl.DataFrame:
    absent = [name for name in ("context", "retrieved_documents", "trace_error") if not any(columns[name])]
    kept = ((name, columns[name]) for name in _SCHEMA if name in columns and name not in absent)
    return pl.DataFrame(
        [cells if name == "messages" else column_of(name, cells, _SCHEMA[name]) for name, cells in kept]
        + circumstance_columns(columns["circumstances"])
    )
