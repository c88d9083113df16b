"""Which tool wrote a JSON record, and how that record becomes rows."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from evalkit.data.fields.aliases import normal
from evalkit.data.json_values import from_json
from evalkit.data.readers.exports import adk, inspect_ai, promptfoo
from evalkit.data.readers.nested_rows import question_path, rows_at
from evalkit.errors import DataError

Record = dict[str, Any]


class Export(NamedTuple):
    tool: str
    recognises: Callable[[Record], bool]
    rows: Callable[[Record], Iterable[Record]]


class _IsTrace(Exception):
    pass


def _unless_trace(record: Record) -> list[Record]:
    """Outermost calls can stand as rows. The steps inside them would be scored as if each were an answer."""
    inner = ("parentObservationId", "parent_observation_id", "parent_run_id", "child_runs", "observations")
    if "info" in record or "trace" in record or any(record.get(key) for key in inner):
        raise _IsTrace
    return [record]


def _has(record: Record, key: str, inner: str) -> bool:
    """Whether the object under a key, or the first of a list of them, has an inner key."""
    value = record.get(key)
    value = value[0] if isinstance(value, list) and value else value
    return isinstance(value, dict) and inner in value


def _is_langfuse(record: Record) -> bool:
    is_step = "type" in record and bool({"parentObservationId", "parent_observation_id"} & record.keys())
    has_steps = _has(record, "observations", "traceId") or _has(record, "observations", "trace_id")
    return is_step or has_steps or _has(record, "trace", "observations")


INSPECT = Export("Inspect", inspect_ai.recognises, inspect_ai.rows)
_EXPORTS = (
    Export("promptfoo", promptfoo.recognises, promptfoo.rows),
    INSPECT,
    Export("Google's ADK", adk.recognises, adk.rows),
    Export("Langfuse", _is_langfuse, _unless_trace),
    Export("LangSmith", lambda record: {"run_type", "inputs"} <= record.keys(), _unless_trace),
    Export("MLflow", lambda record: "info" in record and _has(record, "data", "spans"), _unless_trace),
)
# Exported tables, by some of their columns, and the columns in which they write even plain text as JSON.
_QUOTING = {
    frozenset({"spans", "request", "response"}): ("request", "response"),  # MLflow
    frozenset({"timestamp", "sessionid", "input", "output"}): ("input", "output"),  # Langfuse
    frozenset({"sourcetraceid", "input", "expectedoutput"}): ("input", "expectedoutput"),  # its datasets
}


def export_of(record: Any, *, nested: bool = True) -> Export | None:
    """The export that a record belongs to. None for a record that is a row as it is."""
    if not isinstance(record, dict):
        return None
    known = next((export for export in _EXPORTS if export.recognises(record)), None)
    if known is None and nested and (steps := question_path(record)):
        return Export("a set of nested questions", bool, lambda each: rows_at(each, steps))
    return known


def export_rows(path: Path, export: Export, records: Iterable[Any]) -> list[Record]:
    """The rows of these records of an export."""
    try:
        return [row for record in records for row in export.rows(record)]
    except _IsTrace:
        raise DataError(
            f"{path} holds traces from {export.tool}, not rows. Read it with ek.load_traces(path), "
            "or evaluate ek.Traces(path)."
        ) from None
    except (LookupError, TypeError, AttributeError) as error:
        raise DataError(
            f"{path} starts like a file from {export.tool}, but a record in it has another form ({error!r}). "
            "Export it again, or name the list of its rows, as in ek.load(path, key='results[]')."
        ) from None


def unquoted(table: pl.DataFrame) -> pl.DataFrame:
    """An exported table, without the JSON quotes around its questions and answers."""
    columns = {normal(name): name for name in table.columns}
    names = [columns[name] for marks, names in _QUOTING.items() if marks <= columns.keys() for name in names]
    texts = (table[name] for name in names if table[name].dtype == pl.String)
    return table.with_columns(pl.Series(each.name, [*map(_unquoted, each)], pl.String) for each in texts)


def _unquoted(cell: str | None) -> Any:
    try:
        return from_json(cell) if cell and cell.startswith('"') else cell
    except ValueError:
        return cell
