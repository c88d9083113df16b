"""From a target's answers to columns."""

import logging
from collections.abc import Sequence

import polars as pl

from evalkit.data.column_origins import ATTEMPT, RETURNED
from evalkit.data.columns import column_of, shape_of
from evalkit.data.fields.aliases import MEANINGS, normal
from evalkit.data.messages.schema import MESSAGES, TOOL_CALLS, TOOL_DEFINITIONS
from evalkit.data.messages.turns import calls_in
from evalkit.data.rows import Rows
from evalkit.jobs import Job
from evalkit.targets.responder import Answer, TargetInput, recorded
from evalkit.targets.target import Target

# A target may not set these: the first belong to the dataset, and the rest to evalkit.
_RESERVED = {"query", "ground_truth", "expected_tool_calls", "retrieval_ground_truth", "conversation_id"}
_RESERVED |= {"latency", "target_error", "scenario", "repeat", "turns", "stop_reason", "row_scope", RETURNED}


def measures(answers: Sequence[Answer]) -> list[pl.Series]:
    return [
        pl.Series("latency", [answer.seconds for answer in answers], pl.Float64),
        pl.Series("input_tokens", [answer.input_tokens for answer in answers], pl.Int64),
        pl.Series("output_tokens", [answer.output_tokens for answer in answers], pl.Int64),
        pl.Series("target_error", [answer.error for answer in answers], pl.String),
    ]


def answer_columns(
    rows: Rows,
    target: Target,
    items: pl.DataFrame,
    questions: Sequence[TargetInput | None],
    answers: Sequence[Answer],
) -> list[pl.Series]:
    """The response, the conversation and the tool calls, and the query where the rows had no column for it."""
    conversations = [
        recorded(asked, answer) if asked else None for asked, answer in zip(questions, answers, strict=True)
    ]
    columns = [
        pl.Series("response", [None if answer.error else answer.text for answer in answers], pl.String),
        column_of("messages", conversations, MESSAGES),
    ]
    sent, fields = (
        pl.Series("sent_prompt", [asked and asked.text for asked in questions], pl.String),
        rows.fields,
    )
    if "query" not in fields.sources or fields.is_conversation:
        columns.insert(0, items.get_column("query", default=sent).alias("query"))
    if target.row_prompt.rewrites_query:
        columns.append(sent)
    if "row_scope" in rows.table.columns:
        columns.append(pl.Series("row_scope", ["turn"] * rows.height, pl.String))
    calls = [calls_in(answer.messages) for answer in answers]
    # Recorded calls are replaced even by none, or they would be judged as this answer's.
    if any(calls) or "tool_calls" in {*target.provides, *fields.sources, *fields.ambiguous}:
        columns.append(column_of("tool_calls", calls, TOOL_CALLS))
    return columns


def returned_columns(answers: Sequence[Answer], rows: Rows) -> list[pl.Series]:
    """The further columns of the answers. A row that returned no context or tools keeps its own."""
    fields = rows.fields
    returned = [
        answer.columns
        | ({} if answer.tool_definitions is None else {"tool_definitions": answer.tool_definitions})
        for answer in answers
    ]
    names = dict.fromkeys(name for columns in returned for name in columns)
    if "tool_definitions" not in fields.sources and not any(answer.tool_definitions for answer in answers):
        names.pop("tool_definitions", None)
    own = rows.read(names.keys() & {"context", "tool_definitions"}, unanswered=True)
    taken = _RESERVED | {column for name, column in fields.sources.items() if name in _RESERVED}
    taken |= {ATTEMPT}.intersection(rows.table.columns)
    series = []
    for name in names:
        before = own[name].to_list() if name in own.columns else [None] * len(answers)
        values = [columns.get(name, old) for columns, old in zip(returned, before, strict=True)]
        shape = TOOL_DEFINITIONS if name == "tool_definitions" else shape_of(values)
        # Under another name for one of those fields, it would be taken for that field in scoring.
        clashes = (
            name in taken or name.startswith("_row_") or MEANINGS.get(normal(name), ("",))[0] in _RESERVED
        )
        series.append(column_of(f"target_{name}" if clashes else name, values, shape))
    return series


def not_finished(job: Job) -> str:
    return f"Not finished, because the run stopped: {job.stopped}"


def report_failures(made: pl.DataFrame, job: Job) -> None:
    """Raise why the job stopped if nothing came of it. Otherwise keep the rows, and say what failed."""
    errors = made["target_error"].drop_nulls()
    if job.stopped and len(errors) == made.height:
        raise job.stopped
    if len(errors):
        logging.getLogger("evalkit").warning(
            "%d of %d rows failed: see target_error. %s", len(errors), made.height, job.stopped or errors[0]
        )
