"""Rows of Application Insights' tables, under their classic or their workspace names, to spans."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from evalkit.data.json_values import structure
from evalkit.data.traces.spans import CUT_SHORT, Attributes, LogRecord, Span, first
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
# Set on a span whose content is in AppGenAIContent, until its row of that table is read.
CONTENT_ELSEWHERE = "evalkit.content_elsewhere"
_CONTENT_ID = "_MS.GenAIContentId"
# The attributes whose values are replaced by a pointer to that table. The first three are otherwise JSON.
_MOVED = (
    "gen_ai.input.messages",
    "gen_ai.output.messages",
    "gen_ai.tool.definitions",
    "gen_ai.system_instructions",
    "gen_ai.tool.call.arguments",
    "gen_ai.tool.call.result",
    "gen_ai.evaluation.explanation",
)
_POINTER = re.compile(r"gen_?ai_?content|content table", re.IGNORECASE)
# The lengths at which Azure's exporter cuts a value: most attributes, and those above.
_CUT_AT = (8192, 256 * 1024)
_TRACE = ("operationid", "traceid")
_PARENT = ("operationparentid", "parentid")
_PROPERTIES = ("customdimensions", "properties")
_RESOURCE = {
    "service.name": ("cloudrolename", "approlename"),
    "service.version": ("applicationversion", "appversion"),
    "enduser.id": ("userauthenticatedid", "userid"),
}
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
    properties = first(row, _PROPERTIES)
    attributes = structure(properties or {})
    if not isinstance(attributes, dict):
        raise ValueError(
            f"the properties of a row of trace {trace_id} are not complete JSON; export it again"
        )
    # Few rows are long enough to hold a cut value.
    if type(properties) is not str or len(properties) >= _CUT_AT[0]:
        attributes = {key: _marked_if_cut(value) for key, value in attributes.items()}
    attributes = _without_pointers(attributes)
    content = {key: _marked_if_cut(row[column]) for column, key in _CONTENT.items() if row.get(column)}
    if content:
        yield LogRecord(
            trace_id, str(first(row, ("spanid", "id")) or ""), start, "", content | {CONTENT_ELSEWHERE: False}
        )
    if not properties and "spanid" in row and not first(row, ("name",)):
        return
    span_id = first(row, ("id", "spanid"))
    if not span_id or first(row, ("itemtype", "type")) in _EVENT_TABLES:
        message = first(row, ("message", "name")) or "log"
        if name := attributes.get("event.name"):  # a log record, whose body the exporter put in `message`
            attributes = {"gen_ai.event.content": message, **attributes}
        yield LogRecord(trace_id, parent, start, str(name or message), attributes)
        return
    milliseconds = _milliseconds(str(first(row, ("duration", "durationms")) or 0))
    failed = str(row.get("success")).lower() == "false" or "error.type" in attributes
    yield Span(
        trace_id,
        str(span_id),
        parent,
        str(row.get("name") or ""),
        start,
        start + round(milliseconds * 1e6),
        attributes,
        error=str(attributes.get("error.type") or "failed") if failed else None,
        resource={key: value for key, columns in _RESOURCE.items() if (value := first(row, columns))},
    )


def _without_pointers(attributes: Attributes) -> Attributes:
    """A pointer must not pass for a question or a tool's result. Its wording is not documented."""
    # Nearly all content is a JSON object or a list of them, which no pointer is.
    texts = {
        key: text
        for key in _MOVED
        if type(text := attributes.get(key)) is str and text[:2] not in ("", "[{", '{"')
    }
    if not texts:
        return attributes
    identifier = str(attributes.get(_CONTENT_ID) or "\0")
    arguments = texts.get("gen_ai.tool.call.arguments", "{")
    is_moved = any(
        len(text) < 300
        and (
            (key in _MOVED[:2] and not text.startswith(("[", "{", "(")))
            or identifier in text
            or (_POINTER.search(text) and (key not in _MOVED[:3] or isinstance(structure(text), str)))
        )
        for key, text in texts.items()
    ) or (not arguments.startswith("{") and arguments == texts.get("gen_ai.tool.call.result"))
    if not is_moved:
        return attributes
    # A span's content is moved all together.
    return {key: value for key, value in attributes.items() if key not in _MOVED} | {CONTENT_ELSEWHERE: True}


def _marked_if_cut(value: Any) -> Any:
    is_cut = type(value) is str and len(value) in _CUT_AT and isinstance(structure(value), str)
    return value + CUT_SHORT if is_cut else value


def _milliseconds(text: str) -> float:
    """A duration, also after a spreadsheet has given it separators. The last one is the decimal mark."""
    if text.replace(".", "", 1).isdecimal():
        return float(text)
    digits = "".join(text.split())
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits):
        raise ValueError(f"the comma in the duration {text!r} could mark decimals or thousands; remove it")
    if digits.count(",") == 1 and digits.rfind(",") > digits.rfind("."):
        digits = digits.replace(".", "").replace(",", ".")
    if not re.fullmatch(r"\d[\d,]*(\.\d*)?([Ee]-?\d\d?)?", digits):
        raise ValueError(f"the duration {text!r} is not a number of milliseconds")
    return float(digits.replace(",", ""))
