"""Conversations, for evaluators that take one turn at a time. A conversation gets its worst turn's score."""

from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate
from typing import Any

import polars as pl

from evalkit.criteria.evaluator import Evaluator, PerColumn, Prompted, Verdict
from evalkit.data.columns import cells_of, column_of
from evalkit.data.fields.reading import TURN_TYPES
from evalkit.data.messages.turns import Turn, calls_in, is_pending, turns_of
from evalkit.data.rows import Rows
from evalkit.data.split_turns import contexts_of_turns
from evalkit.scoring.cells import Finished, Sheet
from evalkit.scoring.code_evaluators import compute_cells, inputs_of

# A row has one of each of these, and it belongs to the last answer. Earlier turns lack them, and so are skipped.
_OF_THE_LAST_TURN = ("ground_truth", "expected_tool_calls", "retrieved_documents", "retrieval_ground_truth")
_READERS: dict[str, Any] = {
    "query": lambda turn: turn.query,
    "response": lambda turn: turn.response,
    "history": lambda turn: turn.history,
    "messages": lambda turn: turn.conversation[: turn.end],
    "media": lambda turn: turn.media,
    "tool_calls": lambda turn: calls_in(turn.answer),
    "pending": lambda turn: is_pending(turn.answer),
}


class Turns:
    """The answered turns of a batch of conversations, as rows of their own."""

    def __init__(self, rows: Rows, whole: pl.DataFrame, read: Collection[str]) -> None:
        """`whole` has the conversations' fields, and `read` names those that a turn needs."""
        conversations = cells_of(whole["messages"]) if "messages" in whole.columns else [[]] * whole.height
        each = [turns_of(conversation or []) for conversation in conversations]
        # Last words such as "thanks" are no turn, but an agent must not gain by never answering.
        each = [turns if turns[-1].answer or len(turns) == 1 else turns[:-1] for turns in each]
        openings = [_opening(turns[0]) for turns in each]
        # An opening is turn 0, so that the others keep the numbers that their contexts go by.
        places = [
            (row, number)
            for row, turns in enumerate(each)
            for number in range(1 - len(openings[row]), len(turns) + 1)
        ]
        each = [opening + turns for opening, turns in zip(openings, each, strict=True)]
        self._turns = [turn for turns in each for turn in turns]
        self._starts = [0, *accumulate(map(len, each))]
        self._rows = [row for row, _ in places]
        self._origin = pl.Series(self._rows, dtype=pl.UInt32)
        shared = whole.drop(_READERS.keys() - {"tool_calls", "media", "response"}, strict=False)[self._origin]
        own = {
            name: column_of(name, list(map(reader, self._turns)), TURN_TYPES[name])
            for name, reader in _READERS.items()
            if name in read and name in whole.columns
        }
        is_last = pl.lit(self._origin).is_last_distinct()
        columns = {name: pl.lit(column) for name, column in own.items()}
        for name in own.keys() & {"tool_calls", "media", "response"}:
            # A column may hold what the messages lack. That, too, belongs to the last turn.
            size = own[name].str.len_bytes() if name == "response" else own[name].list.len()
            lacking = pl.lit(size).sum().over(pl.lit(self._origin)) == 0
            columns[name] = pl.when(is_last & lacking).then(pl.col(name)).otherwise(columns[name])
        columns |= {
            name: pl.when(is_last).then(pl.col(name)) for name in _OF_THE_LAST_TURN if name in shared.columns
        }
        if "context" in read and "context" in shared.columns:
            columns["context"] = pl.lit(contexts_of_turns(rows.table, rows.fields, places, shared["context"]))
        self.fields = shared.with_columns(**columns)
        # By evaluator: each turn's verdict so far, the turns that no rule decided, and the conversations that wait.
        self._verdicts: dict[str, list[Verdict | None]] = {}
        self._judged: dict[str, list[bool]] = {}
        self._evaluators: dict[str, Evaluator] = {}
        self._waiting: dict[str, list[int]] = {}

    def expect(self, evaluator: Evaluator, conversations: pl.Series, turn_sheet: Sheet) -> None:
        """Note the mask of conversations that wait for an evaluator, and close the turns of all the others."""
        self._evaluators[name := evaluator.name] = evaluator
        self._waiting[name] = conversations.arg_true().to_list()
        unwanted = (~conversations.gather(self._origin)).arg_true()
        turn_sheet.put(name, unwanted, Verdict(None, None, "skipped"))
        self._judged[name] = turn_sheet.open_rows(name).to_list()

    def start(self, cells: pl.Series) -> list[Finished]:
        """Take the turns' cells that needed no call, and give the conversations that they finish."""
        rows = cells.struct.unnest().iter_rows()
        evaluator = self._evaluators[cells.name]
        self._verdicts[cells.name] = verdicts = [Verdict(*cell) if cell[2] else None for cell in rows]
        if isinstance(evaluator.method, PerColumn) and not set(evaluator.fields) & set(_OF_THE_LAST_TURN):
            self._locate(evaluator, evaluator.method, verdicts)
        return self._finished(evaluator, self._waiting[cells.name])

    def _locate(self, evaluator: Evaluator, method: PerColumn, verdicts: list[Verdict | None]) -> None:
        """Find the message at fault in each failed turn, by checking its messages one at a time. That is free."""
        failed = {
            n: v
            for n, v in enumerate(verdicts)
            if v and v.score is not None and evaluator.passes(v.score) is False
        }
        places = [
            (number, index) for number in failed for index in _messages_read(evaluator, self._turns[number])
        ]
        if len(places) <= len(failed):
            return
        alone = [self._turns[number]._replace(reply=index, end=index + 1) for number, index in places]
        own = [
            column_of(name, list(map(_READERS[name], alone)), TURN_TYPES[name])
            for name in ("response", "tool_calls")
        ]
        fields = self.fields[[number for number, _ in places]].with_columns(own)
        inputs = inputs_of(evaluator, fields, pl.int_range(len(places), eager=True))
        passed = evaluator.passes(compute_cells(evaluator, method, inputs).struct.field("score"))
        for (number, index), has_passed in reversed(list(zip(places, passed, strict=True))):
            if has_passed is False:
                verdicts[number] = failed[number]._replace(at=index)

    def add(self, name: str, turns: Sequence[int], verdict: Verdict) -> list[Finished]:
        """Take a verdict on some turns, and give the conversations that it finishes."""
        for turn in turns:
            self._verdicts[name][turn] = verdict
        return self._finished(self._evaluators[name], {self._rows[turn] for turn in turns})

    def _finished(self, evaluator: Evaluator, rows: Iterable[int]) -> list[Finished]:
        verdicts, finished = self._verdicts[evaluator.name], []
        for row in rows:
            span = range(self._starts[row], self._starts[row + 1])
            if verdicts[span[-1]] and len(known := {n: v for n in span if (v := verdicts[n])}) == len(span):
                finished.append((evaluator.name, [row], self._worst(evaluator, known)))
        return finished

    def _worst(self, evaluator: Evaluator, verdicts: dict[int, Verdict]) -> Verdict:
        if error := next((verdict for verdict in verdicts.values() if verdict.status == "error"), None):
            return error
        sign = 1 if evaluator.higher_is_better else -1
        scores = {turn: verdict.score for turn, verdict in verdicts.items() if verdict.score is not None}
        failed = [turn for turn, score in scores.items() if evaluator.passes(score) is False]
        # Code skips a turn that it does not apply to. A judge skips one that it cannot read, which proves nothing.
        unread = [turn for turn in verdicts if turn not in scores and self._judged[evaluator.name][turn]]
        if unread and isinstance(evaluator.method, Prompted) and not failed:
            return verdicts[unread[0]]
        if not scores:
            return verdicts[max(verdicts)]
        worst = min(scores, key=lambda turn: sign * scores[turn])
        first = failed[0] if failed else worst
        if (at := verdicts[first].at) is None and (read := _messages_read(evaluator, self._turns[first])):
            # A turn's answer is its last text; what comes before is mostly a preamble to its calls.
            at = read[-1] if "response" in evaluator.fields else read[0]
        return verdicts[worst]._replace(at=at)


def _opening(first: Turn) -> list[Turn]:
    """What the assistant said or did before the user first spoke, if anything, as a turn with no query."""
    for index, one in enumerate(first.conversation[: first.start]):
        if one["role"] == "assistant" and (one["content"] or one["tool_calls"]):
            return [Turn(first.conversation, index, index, first.start)]
    return []


def _messages_read(evaluator: Evaluator, turn: Turn) -> list[int]:
    """The indexes of a turn's assistant messages that hold what an evaluator reads; of them all, if none does."""
    own = [index for index in range(turn.reply, turn.end) if turn.conversation[index]["role"] == "assistant"]
    texts, calls = ("response" in evaluator.fields), ("tool_calls" in evaluator.fields)
    messages = ((index, turn.conversation[index]) for index in own)
    return [
        index for index, one in messages if (texts and one["content"]) or (calls and one["tool_calls"])
    ] or own
