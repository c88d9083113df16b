"""Reading spans from exported JSON: OTLP, Jaeger, and flat lists as SDKs, Phoenix and Zipkin write them."""

import base64
import re
from collections.abc import Iterator
from typing import Any

from evalkit.data.json_values import structure
from evalkit.data.traces.formats.app_insights import is_insights_row, read_insights_row
from evalkit.data.traces.formats.platforms import platform_spans
from evalkit.data.traces.spans import Attributes, LogRecord, Span, first
from evalkit.data.traces.times import to_nanoseconds

_RESOURCES = ("resourceSpans", "resource_spans", "batches", "resourceLogs", "resource_logs")
_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans", "scopeLogs", "scope_logs")
_TRACE = ("traceId", "trace_id", "traceID", "context.trace_id", "TraceId")
_SPAN = ("spanId", "span_id", "spanID", "context.span_id", "SpanId")
_PARENT = ("parentSpanId", "parent_span_id", "parent_id", "parentId", "parentSpanID", "ParentSpanId")
_START = ("startTimeUnixNano", "start_time", "start_time_unix_nano", "startTime", "start_timestamp")
_END = ("endTimeUnixNano", "end_time", "end_time_unix_nano", "endTime", "end_timestamp")
_MOMENT = ("timeUnixNano", "time_unix_nano", "timestamp", "Timestamp", "observedTimeUnixNano")
_ATTRIBUTES = ("attributes", "tags", "span_attributes", "SpanAttributes")
_FAILED = {"2", "ERROR", "STATUS_CODE_ERROR", "STATUSCODE.ERROR"}
_UNFLAT = {dict, type(None)}
_BASE64_ID = re.compile(r"[\w+/-]{22}==|[\w+/-]{11}=", re.ASCII)
# Phoenix nests attributes by their dots. These hold values of their own, and must not be taken apart.
_WHOLE = ("metadata", ".value", ".arguments", ".result", ".parameters", "_schema", "_parameters", "_messages")


def read_export(
    document: Any, resource: Attributes | None = None, library: str = ""
) -> Iterator[Span | LogRecord]:
    """Every span and log record in a document, under whatever keys it wraps them."""
    if isinstance(document, list):
        for item in document:
            yield from read_export(item, resource, library)
    elif not isinstance(document, dict):
        return
    elif resources := first(document, _RESOURCES):
        for group in resources:
            resource = _resource(group.get("resource"))
            for scope in first(group, _SCOPES) or ():
                library = _library(scope)
                for record in scope.get("spans") or ():
                    yield _span(record, resource, library)
                yield from map(_log, first(scope, ("logRecords", "log_records")) or ())
    elif (spans := platform_spans(document)) is not None:
        yield from (_span(span, resource or {}, library) for span in spans)
    elif "columns" in document and "rows" in document:
        names = [column["name"] if isinstance(column, dict) else column for column in document["columns"]]
        yield from read_export([dict(zip(names, row, strict=True)) for row in document["rows"]])
    elif _is_span(document):
        yield _span(
            document, _resource(document.get("resource")) or resource or {}, _library(document) or library
        )
        yield from read_export(first(document, ("child_spans", "children")), resource, library)
    elif "body" in document and first(document, _SPAN):
        yield _log(document)
    elif is_insights_row(document):
        yield from read_insights_row(document)
    else:
        for value in document.values():
            yield from read_export(value, resource, library)


def _is_span(record: Attributes) -> bool:
    if "body" in record or not ("name" in record or "operationName" in record or "span_name" in record):
        return "SpanAttributes" in record or ("attributes" in record and bool(first(record, _START)))
    context = record.get("context")
    return bool(
        first(record, _SPAN)
        or (isinstance(context, dict) and first(context, _SPAN))
        or ("id" in record and "traceId" in record)
    )


def _span(record: Attributes, resource: Attributes, library: str) -> Span:
    ids = context if isinstance(context := record.get("context"), dict) and "span_id" in context else record
    attributes = _attributes(first(record, _ATTRIBUTES))
    if "span_kind" in record:
        attributes |= _flat({k[11:]: v for k, v in record.items() if k.startswith("attributes.")})
        attributes.setdefault("openinference.span.kind", record["span_kind"])
    start = to_nanoseconds(first(record, _START) or first(record, _MOMENT) or 0)
    end = to_nanoseconds(ended) if (ended := first(record, _END)) else start + _length(record)
    parent = first(record, _PARENT) or record.get("parent") or record.get("references")
    if isinstance(parent, list):
        parent = parent[0] if parent else None
    events = first(record, ("events", "span_events", "logs"))
    return Span(
        hex_id(first(ids, _TRACE)),
        hex_id(first(ids, _SPAN) or record.get("id")),
        hex_id(first(parent, _SPAN) if isinstance(parent, dict) else parent),
        str(first(record, ("name", "operationName", "span_name", "SpanName")) or ""),
        start,
        max(start, end),
        attributes,
        [read_event(event) for event in structure(events) if isinstance(event, dict)] if events else [],
        _error(record.get("status") or record, attributes),
        library or str(attributes.get("otel.scope.name", "")),
        resource,
    )


def _length(record: Attributes) -> int:
    """Nanoseconds, from ISO 8601, from Jaeger's and Zipkin's microseconds, or from ClickHouse's own."""
    length = record.get("duration") or 0
    if str(length).startswith("PT"):
        parts = re.findall(r"([\d.]+)([HMS])", str(length))
        return round(sum(float(number) * 60 ** "SMH".index(unit) for number, unit in parts) * 1e9)
    return int(float(length) * 1000) + int(record.get("Duration") or 0)


def read_event(record: Attributes) -> tuple[str, Attributes]:
    attributes = _attributes(first(record, ("attributes", "fields")))
    if body := record.get("body"):
        attributes["gen_ai.event.content"] = _untagged(body)
    name = first(record, ("name", "eventName", "event_name")) or first(attributes, ("event.name", "event"))
    return str(name or "log"), attributes


def _log(record: Attributes) -> LogRecord:
    time = to_nanoseconds(first(record, _MOMENT) or 0)
    return LogRecord(hex_id(first(record, _TRACE)), hex_id(first(record, _SPAN)), time, *read_event(record))


def _error(status: Any, attributes: Attributes) -> str | None:
    """Why a span failed, if its status or its attributes say that it did."""
    code = status.get("code") or status.get("status_code") if isinstance(status, dict) else status
    code = code or attributes.get("otel.status_code")
    if not (code and str(code).upper() in _FAILED) and not attributes.get("error.type"):
        return None
    said = first(status, ("message", "description", "status_message")) if isinstance(status, dict) else None
    return str(said or first(attributes, ("otel.status_description", "error.type")) or "failed")


def hex_id(value: Any) -> str:
    """An id as the hex that tracing tools show, whether it was written as hex, base64 or a number."""
    if type(value) is str and value.isalnum() and value[:2] != "0x":
        return value
    if isinstance(value, int):
        return f"{value:016x}" if value < 2**64 else f"{value:032x}"
    text = str(value or "")
    if text.endswith("=") and _BASE64_ID.fullmatch(text):
        return base64.b64decode(text, altchars="-_").hex()
    return text.removeprefix("0x")


def _resource(resource: Any) -> Attributes:
    return _attributes(resource.get("attributes", resource)) if isinstance(resource, dict) else {}


def _library(holder: Attributes) -> str:
    scope = first(
        holder, ("scope", "instrumentation_scope", "instrumentationScope", "instrumentationLibrary")
    )
    return str(scope.get("name", "")) if isinstance(scope, dict) else ""


def _attributes(given: Any) -> Attributes:
    if type(given) is not list and isinstance(given := structure(given), dict):
        return dict(given) if _UNFLAT.isdisjoint(map(type, given.values())) else _flat(given)
    return {
        pair["key"]: value["stringValue"]
        if type(value) is dict and "stringValue" in value
        else _untagged(value)
        for pair in given or ()
        if type(pair) is dict and (value := pair.get("value")) is not None
    }


def _flat(given: Attributes, prefix: str = "") -> Attributes:
    flat: Attributes = {}
    for key, value in given.items():
        if isinstance(value, dict) and not (prefix + key).endswith(_WHOLE) and (prefix or "." not in key):
            flat |= _flat(value, f"{prefix}{key}.")
        elif value is not None:
            flat[prefix + key] = value
    return flat


def _untagged(value: Any) -> Any:
    """OTLP's tagged value as a plain one."""
    if not isinstance(value, dict) or len(value) != 1:
        return value
    ((tag, inner),) = value.items()
    if tag in ("intValue", "int_value"):
        return int(inner)
    if tag in ("arrayValue", "array_value"):
        return [_untagged(item) for item in inner.get("values", ())]
    if tag in ("kvlistValue", "kvlist_value"):
        return {
            pair["key"]: None if pair.get("value") == {} else _untagged(pair.get("value"))
            for pair in inner.get("values", ())
        }
    return inner if tag.endswith(("Value", "_value")) else value
