"""The usual form of OTLP JSON, parsed straight into spans. It is most of what users have, and the largest.

This takes half the time of building a dict for each attribute. Any other form is left to `exports`.
"""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from evalkit.data.traces.formats.json_exports import error_in, hex_id, plain_value, read_event, service_of
from evalkit.data.traces.spans import Span
from evalkit.data.traces.times import to_nanoseconds


class _Value(Struct, rename="camel", forbid_unknown_fields=True, omit_defaults=True, gc=False):
    string_value: str | None = None
    int_value: int | None = None
    double_value: Any = None
    bool_value: Any = None
    array_value: Any = None
    kvlist_value: Any = None


class _Attribute(Struct, gc=False):
    key: str
    value: _Value


class _Span(Struct, rename="camel", gc=False):
    trace_id: str
    span_id: str
    start_time_unix_nano: int
    end_time_unix_nano: int
    parent_span_id: str = ""
    name: str = ""
    attributes: tuple[_Attribute, ...] = ()
    events: tuple[dict[str, Any], ...] = ()
    status: Any = None


class _Scope(Struct):
    spans: list[_Span]
    scope: dict[str, Any] = {}


class _Resource(Struct, rename="camel"):
    scope_spans: list[_Scope]
    resource: Any = None


class Export(Struct, rename="camel", forbid_unknown_fields=True):
    resource_spans: list[_Resource]

    def spans(self) -> Iterator[Span]:
        for resource in self.resource_spans:
            service = service_of(resource.resource)
            for scope in resource.scope_spans:
                library = str(scope.scope.get("name", ""))
                for span in scope.spans:
                    yield _span(span, library, service)


_DECODER = msgspec.json.Decoder(Export | list[Export], strict=False)


def usual_exports(document: bytes) -> list[Export] | None:
    try:
        found = _DECODER.decode(document)
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, list) else [found]


def _span(span: _Span, library: str, service: str) -> Span:
    attributes = {
        each.key: each.value.string_value or each.value.int_value or _other(each.value)
        for each in span.attributes
    }
    start = to_nanoseconds(span.start_time_unix_nano)
    return Span(
        hex_id(span.trace_id),
        hex_id(span.span_id),
        hex_id(span.parent_span_id),
        span.name,
        start,
        max(start, to_nanoseconds(span.end_time_unix_nano)),
        attributes,
        [*map(read_event, span.events)],
        error_in(span.status, attributes),
        library,
        service,
    )


def _other(value: _Value) -> Any:
    tagged = msgspec.to_builtins(value)
    return plain_value(tagged) if tagged else None
