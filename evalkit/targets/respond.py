"""Answering rows with a live target."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from evalkit.data.column_origins import RETURNED, returned_by_target, score_names, without_returned
from evalkit.data.columns import column_of
from evalkit.data.fields.map_fields import FieldMap, match_fields
from evalkit.data.frames import Frame, keeping_originals, original_name, set_aside, to_polars, with_columns
from evalkit.data.json_values import to_json
from evalkit.data.messages.schema import MESSAGES, TOOL_CALLS
from evalkit.data.messages.turns import calls_in
from evalkit.errors import RowError
from evalkit.jobs import Job, showing
from evalkit.store.journal import Journal
from evalkit.targets.answer_columns import measures, not_finished, report_failures, returned_columns
from evalkit.targets.responder import Answer, Question
from evalkit.targets.target import Answering, Target, as_target

_OURS = ["messages", "latency", "input_tokens", "output_tokens", "target_error"]
_OF_A_SCORE = ("", "_passed", "_reason", "_status", "_spread", "_unstable", "_label")


def respond(
    frame: Frame,
    target: Target | Answering,
    *,
    mapping: Mapping[str, str] | None = None,
    progress: bool = True,
    **settings: Any,
) -> Frame:
    """The frame with the target's answer to each row.

    Adds `response`, `messages`, `latency`, `input_tokens`, `output_tokens` and `target_error`, and
    `tool_calls`, `tool_definitions` and `context` when the target has them. A column that is replaced stays
    as NAME_original, and so do the scores of an earlier answer and what an earlier target returned with it.
    `settings` are those of `Target`, such as prompt= and instructions=.
    """
    rows, chosen = to_polars(frame), as_target(target, **settings)
    chosen.check(match_fields(rows, mapping, chosen.asker.columns), rows)
    with showing(Job(), progress) as job:
        job.begin(f"Asking {chosen.label}", rows.height)
        added = _answered(rows, chosen, mapping, job, Journal(), 0)
    report_failures(added, job)
    return with_columns(frame, added, without=stale_columns(rows, chosen))


def respond_rows(
    rows: pl.DataFrame,
    target: Target,
    *,
    mapping: Mapping[str, str] | None,
    job: Job,
    journal: Journal,
    offset: int = 0,
) -> pl.DataFrame:
    """The rows with the target's answers. `offset` is the first row's place in the whole dataset.

    Rows that the journal has are not asked again. Once the job has stopped, the others get a `target_error`.
    """
    added = _answered(rows, target, mapping, job, journal, offset)
    return with_columns(rows, added, without=stale_columns(rows, target))


def stale_columns(rows: pl.DataFrame, target: Target | None = None) -> list[str]:
    """The columns that describe an earlier answer: its scores, and what its target returned with it.

    Answering again takes them away, and adds them as NAME_original. A returned column that the new target
    reads, such as a retriever's context, is its input and stays.
    """
    read = [*target.inputs, *["tool_definitions"] * target.offer_tools] if target else []
    stale = {name + part for name in score_names(rows.columns) for part in _OF_A_SCORE}
    stale |= returned_by_target(rows).keys() - read
    if "target_error" in rows.columns:
        stale |= {RETURNED, "sent_prompt"}
    return [name for name in rows.columns if name in stale]


def _answered(
    rows: pl.DataFrame,
    target: Target,
    mapping: Mapping[str, str] | None,
    job: Job,
    journal: Journal,
    offset: int,
) -> pl.DataFrame:
    target.check_credentials()
    stale = stale_columns(rows, target)
    given, replaced = _without_earlier_answers(without_returned(rows, stale))
    fields = target.asker.match(given, mapping)
    items = target.asker.items(given, fields, offset)
    session = target.session(job, journal)
    prefix = session.run_id()
    asked: list[Question | RowError] = []
    for place, item in enumerate(items.iter_rows(named=True), offset):
        try:
            asked.append(target.asker.question(item, f"{prefix}-{place}"))
        except RowError as error:
            asked.append(error)
    keys = [f"respond:{offset + place}" for place in range(rows.height)]
    answers = {
        place: Answer(error=str(each)) for place, each in enumerate(asked) if isinstance(each, RowError)
    }
    waiting = [
        (place, each)
        for place, each in enumerate(asked)
        if isinstance(each, Question) and not session.kept(keys[place])
    ]
    job.advance(rows.height - len(waiting))

    async def work(row: tuple[int, Question]) -> None:
        place, question = row
        try:
            answers[place] = await target.responder.answer(question, session, keys[place])
        except RowError as error:
            answers[place] = Answer(error=str(error))
        job.advance()

    session.run_each(waiting, work)
    ordered = [
        Answer(**kept)
        if (kept := session.kept(key))
        else answers.get(place) or Answer(error=not_finished(job))
        for place, key in enumerate(keys)
    ]
    questions = [each if isinstance(each, Question) else None for each in asked]
    returned = returned_columns(ordered, given, fields)
    new = pl.DataFrame(
        _columns(given, fields, target, items, questions, ordered) + returned + measures(ordered)
    )
    return _to_add(rows.drop(replaced), stale, new, [column.name for column in returned])


def _to_add(rows: pl.DataFrame, stale: list[str], new: pl.DataFrame, returned: list[str]) -> pl.DataFrame:
    """The new columns, those that they displace, and a record of which ones this target returned."""
    earlier = {name: kept for name, kept in returned_by_target(rows).items() if name in stale and kept}
    before = set_aside(rows.drop(RETURNED, strict=False), (name for name in stale if name != RETURNED))
    added = keeping_originals(before, new).with_columns(c for c in before if c.name not in rows.columns)
    # Where an earlier target displaced the dataset's own column, that one applies again.
    added = added.with_columns(rows[kept].alias(name) for name, kept in earlier.items() if name not in new)
    record: dict[str, str | None] = {}
    for name in returned:
        if name not in before.columns:
            record[name] = earlier.get(name)
        elif (kept := original_name(name, before.columns + new.columns)) in added.columns:
            record[name] = kept
    return added.with_columns(pl.lit(to_json(record)).alias(RETURNED)) if record else added


def _without_earlier_answers(rows: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """The rows to ask, and the columns to replace outright, for when a cell is run again on its own result.

    The earlier target's instructions are in those messages, and must not be sent to this one.
    """
    if not {"response", *_OURS} <= set(rows.columns) or "stop_reason" in rows.columns:
        return rows, []
    return rows.drop(_OURS).rename({"messages_original": "messages"}, strict=False), _OURS


def _columns(
    rows: pl.DataFrame,
    fields: FieldMap,
    target: Target,
    items: pl.DataFrame,
    questions: list[Question | None],
    answers: list[Answer],
) -> list[pl.Series]:
    conversations = [
        asked.record + answer.messages if asked else None
        for asked, answer in zip(questions, answers, strict=True)
    ]
    columns = [
        pl.Series("response", [None if answer.error else answer.text for answer in answers], pl.String),
        column_of("messages", conversations, MESSAGES),
    ]
    sent = pl.Series("sent_prompt", [asked and asked.text for asked in questions], pl.String)
    if "query" not in fields.sources or fields.is_conversation:
        columns.insert(0, items.get_column("query", default=sent).alias("query"))
    if target.asker.rewrites_query:
        columns.append(sent)
    if "row_scope" in rows.columns:
        columns.append(pl.Series("row_scope", ["turn"] * rows.height, pl.String))
    calls = [calls_in(answer.messages) for answer in answers]
    # Recorded calls are replaced even by none, or they would be judged as this answer's.
    if any(calls) or "tool_calls" in {*target.provides, *fields.sources, *fields.ambiguous}:
        columns.append(column_of("tool_calls", calls, TOOL_CALLS))
    return columns
