"""The fields of a run's or a frame's rows, for work that reads the answers again: labelling, aligning, preferring."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import msgspec
import polars as pl

from evalkit.analysis.inputs import as_results
from evalkit.analysis.results import Results, RunInfo
from evalkit.data.fields.aliases import FIELDS
from evalkit.data.frames import to_polars
from evalkit.data.identity import IDENTITY, INPUTS, identify
from evalkit.data.messages.schema import Scope
from evalkit.data.rows import Rows
from evalkit.data.score_columns import score_names
from evalkit.judges.sections import sections_of


def with_answers(
    source: Any,
    mapping: Mapping[str, str] | None = None,
    scope: Scope | None = None,
    extra: Collection[str] = (),
) -> Results:
    """The results of a run, or of a frame whether or not it has been scored. `extra` are custom fields."""
    if isinstance(source, Results | str | os.PathLike) or isinstance(
        getattr(source, "results", None), Results
    ):
        return as_results(source)
    table = to_polars(source)
    rows = Rows(table.drop(_score_columns(table.columns), strict=False), mapping, extra)
    scope = scope or ("conversation" if rows.fields.is_conversation else "turn")
    identity = identify(rows.table, rows.read(INPUTS, scope), scope, None)
    info = RunInfo(scope=scope, rows=table.height, spec={"mapping": dict(mapping or {})})
    return Results(table.with_columns(identity).lazy(), info, is_frame=True)


def rows_of(results: Results, extra: Collection[str] = (), positions: Sequence[int] | None = None) -> Rows:
    """The rows, or those at these ascending positions, with the fields that they were scored by."""
    chosen = results.rows
    if positions is not None:
        chosen = chosen.filter(pl.int_range(pl.len()).is_in(positions))
    return as_rows(chosen.collect(), results.info, extra)


def as_rows(table: pl.DataFrame, info: RunInfo, extra: Collection[str] = ()) -> Rows:
    """Some rows of a run, without their scores. A run keeps the standard fields under their own names."""
    table = table.drop(*IDENTITY, *_score_columns(table.columns), strict=False)
    given = info.spec.get("mapping") or {}
    mapping = {name: column for name, column in given.items() if not column or not info.id}
    mapping |= {
        name: name if name in table.columns and name in FIELDS else path
        for name, path in info.mapping.items()
    }
    return Rows(table, mapping, {*extra, *(name for name in mapping if name not in FIELDS)})


def as_text(fields: Mapping[str, Any]) -> str:
    """Fields as labelled lines of text, in the order in which a judge reads them. Media are left out."""
    sections = sections_of(msgspec.json.encode({name: value for name, value in fields.items() if value}))
    return "\n".join(f"[{section[0]}] {section[1]}" for section in sections if isinstance(section, tuple))


def _score_columns(columns: Sequence[str]) -> list[str]:
    endings = ("", "_passed", "_reason", "_status", "_at", "_items", "_spread", "_unstable")
    return [name + ending for name in score_names(columns) for ending in endings]
