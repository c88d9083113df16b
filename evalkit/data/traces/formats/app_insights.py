"""Rows of Application Insights' tables, under their classic or their workspace names, to spans."""

import re
from collections.abc import Iterator
from functools import lru_cache

from evalkit.data.json_values import structure
from evalkit.data.traces.spans import Attributes, LogRecord, Span, first
from evalkit.data.traces.times import to_nanoseconds

# The columns of AppGenAIContent, and the attributes that they were moved out of.
CONTENT = {
    "InputMessages": "gen_ai.input.messages",
    "OutputMessages": "gen_ai.output.messages",
    "SystemInstructions": "gen_ai.system_instructions",
    "ToolDefinitions": "gen_ai.tool.definitions",
    "ToolCallArguments": "gen_ai.tool.call.arguments",
    "ToolCallResult": "gen_ai.tool.call.result",
    "AgentName": "gen_ai.agent.name",
}
_CONTENT = {column.lower(): key for column, key in CONTENT.items()}
_MOVED = ("gen_ai.input.messages", "gen_ai.output.messages")
_TRACE = ("operationid", "traceid")
_PARENT = ("operationparentid", "parentid")
_PROPERTIES = ("customdimensions", "properties")
_HOLDERS = {"inputmessages", "outputmessages", "toolcallresult", *_PROPERTIES}
_EVENT_TABLES = {"trace", "traces", "AppTraces", "customEvent", "customEvents", "AppEvents"}


@lru_cache(maxsize=256)
def _plain(columns: tuple[str, ...]) -> list[str]:
    """One spelling for `operation_Id` and `OperationId`, and for `timestamp [UTC]` and `timestamp`."""
    return [re.sub(r"\[UTC\]|[_\s]", "", column, flags=re.IGNORECASE).lower() for column in columns]


def is_insights_row(record: Attributes) -> bool:
    names = _plain(tuple(record))
    return not _HOLDERS.isdisjoint(names) and ("operationid" in names or "traceid" in names)


def read_insights_row(record: Attributes) -> Iterator[Span | LogRecord]:
    """A span, an event of a span, or a span's content; a row that joins two tables gives both."""
    row = dict(zip(_plain(tuple(record)), record.values(), strict=True))
    trace_id, parent = str(first(row, _TRACE) or ""), str(first(row, _PARENT) or "")
    if "timestamp[localtime]" in row or "timegenerated[localtime]" in row:
        raise ValueError("the column of local times names no time zone; set the portal's time display to UTC")
    start = to_nanoseconds(first(row, ("timestamp", "timegenerated", "time")) or 0)
    attributes = structure(first(row, _PROPERTIES) or {})
    if not isinstance(attributes, dict):
        raise ValueError(
            f"the properties of a row of trace {trace_id} are not complete JSON; export it again"
        )
    # A span whose messages were moved keeps a pointer in their place, which must not pass for a question.
    attributes = dict(attributes)
    for key in _MOVED:
        if isinstance(value := attributes.get(key), str) and not value.startswith(("[", "{", "(")):
            del attributes[key]
    content = {key: row[column] for column, key in _CONTENT.items() if row.get(column)}
    if content:
        yield LogRecord(trace_id, str(first(row, ("spanid", "id")) or ""), start, "", content)
    if not first(row, _PROPERTIES) and "spanid" in row and not first(row, ("name",)):
        return
    if first(row, ("itemtype", "type")) in _EVENT_TABLES or not first(row, ("id", "spanid")):
        message = first(row, ("message", "name")) or "log"
        if name := attributes.get("event.name"):  # a log record, whose body the exporter put in `message`
            attributes = {"gen_ai.event.content": message, **attributes}
        yield LogRecord(trace_id, parent, start, str(name or message), attributes)
        return
    milliseconds = _milliseconds(str(first(row, ("duration", "durationms")) or 0))
    failed = str(row.get("success")).lower() == "false" or "error.type" in attributes
    yield Span(
        trace_id,
        str(first(row, ("id", "spanid"))),
        parent,
        str(row.get("name") or ""),
        start,
        start + round(milliseconds * 1e6),
        attributes,
        error=str(attributes.get("error.type") or "failed") if failed else None,
        service=str(first(row, ("cloudrolename", "approlename")) or ""),
    )


def _milliseconds(text: str) -> float:
    """A duration, also after a spreadsheet has given it separators. The last one is the decimal mark."""
    digits = "".join(text.split())
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits):
        raise ValueError(f"the comma in the duration {text!r} could mark decimals or thousands; remove it")
    if digits.count(",") == 1 and digits.rfind(",") > digits.rfind("."):
        digits = digits.replace(".", "").replace(",", ".")
    if not re.fullmatch(r"\d[\d,]*(\.\d*)?([Ee]-?\d\d?)?", digits):
        raise ValueError(f"the duration {text!r} is not a number of milliseconds")
    return float(digits.replace(",", ""))
