"""The tool calls that a function made, from the OpenTelemetry spans that it emitted while it ran.

evalkit only listens to the tracer providers that the user has made. It adds no span, and exports none.
"""

import gc
import sys
from contextvars import ContextVar
from functools import cache
from typing import Any
from weakref import WeakSet

from evalkit.targets.responder import Answer

# The spans that have ended during the call that is running.
SPANS: ContextVar[list[Any]] = ContextVar("evalkit_spans")

_listened_to: WeakSet[Any] = WeakSet()


def listen() -> None:
    """Listen to every tracer provider that the process has now."""
    if not (sdk := sys.modules.get("opentelemetry.sdk.trace")):
        return
    kinds = [sdk.TracerProvider]
    for kind in kinds:
        kinds += kind.__subclasses__()
    # Instrumentations are often given a provider that is not the global one, and OpenTelemetry lists none.
    for provider in gc.get_referrers(*kinds):
        if issubclass(type(provider), sdk.TracerProvider) and provider not in _listened_to:
            # The base class's method, because Phoenix's own replaces the user's exporter.
            sdk.TracerProvider.add_span_processor(provider, _processor())
            _listened_to.add(provider)


def with_activity(answer: Answer, spans: list[Any]) -> Answer:
    """The answer, with what the spans show and the function did not return."""
    if not spans:
        return answer
    # Imported here, because most targets emit no spans and the trace readers take time to load.
    from evalkit.data.traces.activity import read_activity

    activity = read_activity(spans)
    if activity.messages and not any(each["tool_calls"] for each in answer.messages):
        answer.messages[:0] = activity.messages
    if answer.input_tokens is None and answer.output_tokens is None:
        answer.add(None, *activity.tokens)
    if activity.definitions and answer.tool_definitions is None:
        answer.tool_definitions = activity.definitions
    if activity.document_ids:
        answer.columns.setdefault("retrieved_documents", activity.document_ids)
    if activity.context:
        answer.columns.setdefault("context", "\n\n".join(activity.context))
    return answer


@cache
def _processor() -> Any:
    from opentelemetry.sdk.trace import SpanProcessor

    # For each open span, the list of its call. A thread that is handed only a parent span finds the list here.
    lists: dict[int, list[Any]] = {}

    class Collector(SpanProcessor):
        def on_start(self, span: Any, parent_context: Any = None) -> None:
            spans = SPANS.get(lists.get(span.parent.span_id) if span.parent else None)
            if spans is not None:
                lists[span.context.span_id] = spans

        def on_end(self, span: Any) -> None:
            if (spans := lists.pop(span.context.span_id, None)) is not None:
                spans.append(span)

        def force_flush(self, timeout_millis: int = 0) -> bool:
            return True

    return Collector()
