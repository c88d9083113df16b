"""The usual form of OTLP JSON, parsed into structs, which takes half the time of a dict for each attribute.

Any other form is left to `span_exports`.
"""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from evalkit.data.json_values import DECODER
from evalkit.data.traces.formats.span_exports import hex_id, read_error, read_event, read_resource, untagged
from evalkit.data.traces.spans import Attributes, Span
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
    events: tuple[Attributes, ...] = ()
    status: Any = None


class _Scope(Struct):
    spans: list[_Span]
    scope: Attributes = {}


class _Resource(Struct, rename="camel"):
    scope_spans: list[_Scope]
    resource: Any = None


class OtlpExport(Struct, rename="camel", forbid_unknown_fields=True):
    resource_spans: list[_Resource]

    def spans(self) -> Iterator[Span]:
        for group in self.resource_spans:
            resource = read_resource(group.resource)
            for scope in group.scope_spans:
                library = str(scope.scope.get("name", ""))
                for span in scope.spans:
                    yield _span(span, resource, library)


_OTLP = msgspec.json.Decoder(OtlpExport, strict=False)


def decode(document: bytes) -> Any:
    """An `OtlpExport` if the JSON has that form, and otherwise its plain value."""
    try:
        return _OTLP.decode(document)
    except msgspec.ValidationError:
        return DECODER.decode(document)


def _span(span: _Span, resource: Attributes, library: str) -> Span:
    attributes = {
        each.key: each.value.string_value or each.value.int_value or untagged(msgspec.to_builtins(each.value))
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
        read_error(span.status, attributes),
        library or str(attributes.get("otel.scope.name", "")),
        resource,
    )
