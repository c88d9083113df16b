"""From a target's answers to columns."""

import logging
from collections.abc import Sequence

import polars as pl

from evalkit.data.column_origins import RETURNED
from evalkit.data.columns import column_of, shape_of
from evalkit.data.fields.aliases import MEANINGS, normal
from evalkit.data.fields.map_fields import FieldMap
from evalkit.data.fields.reading import read_fields
from evalkit.data.messages.schema import TOOL_DEFINITIONS
from evalkit.jobs import Job
from evalkit.targets.responder import Answer

# What the row asks and what is right are the dataset's to say, and these others are evalkit's.
_RESERVED = {"query", "ground_truth", "expected_tool_calls", "retrieval_ground_truth", "conversation_id"}
_RESERVED |= {"latency", "target_error", "scenario", "repeat", "turns", "stop_reason", "row_scope", RETURNED}


def measures(answers: Sequence[Answer]) -> list[pl.Series]:
    return [
        pl.Series("latency", [answer.seconds for answer in answers], pl.Float64),
        pl.Series("input_tokens", [answer.input_tokens for answer in answers], pl.Int64),
        pl.Series("output_tokens", [answer.output_tokens for answer in answers], pl.Int64),
        pl.Series("target_error", [answer.error for answer in answers], pl.String),
    ]


def returned_columns(answers: Sequence[Answer], rows: pl.DataFrame, fields: FieldMap) -> list[pl.Series]:
    """The further columns of the answers. A row that returned no context or tools keeps its own."""
    returned = [
        answer.columns
        | ({} if answer.tool_definitions is None else {"tool_definitions": answer.tool_definitions})
        for answer in answers
    ]
    names = dict.fromkeys(name for columns in returned for name in columns)
    if "tool_definitions" not in fields.sources and not any(answer.tool_definitions for answer in answers):
        names.pop("tool_definitions", None)
    shared = names.keys() & {"context", "tool_definitions"} & fields.available
    own = read_fields(rows, fields, unanswered=True, only=shared) if shared else pl.DataFrame()
    taken = _RESERVED | {column for name, column in fields.sources.items() if name in _RESERVED}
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
