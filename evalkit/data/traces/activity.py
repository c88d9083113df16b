"""All that some spans show an agent to have done, whichever traces and sub-agents they belong to."""

from typing import Any, NamedTuple

from evalkit.data.messages.schema import Message, ToolDefinition
from evalkit.data.messages.turns import call_messages
from evalkit.data.traces.formats.conventions import definitions
from evalkit.data.traces.span_sources import read_source
from evalkit.data.traces.spans import Span
from evalkit.data.traces.turns.assembly import spans_by_trace
from evalkit.data.traces.turns.span_tree import SpanNode, Tokens, build_trees, tokens_spent, without_repeats
from evalkit.data.traces.turns.tool_steps import add_executions, fill_results, steps_in
from evalkit.data.traces.turns.traced_turn import retrieved


class Activity(NamedTuple):
    # Tool calls and their results.
    messages: list[Message]
    definitions: list[ToolDefinition]
    document_ids: list[str]
    context: list[str]
    tokens: Tokens


def read_activity(spans: list[Any]) -> Activity:
    """The activity in spans of the OpenTelemetry SDK."""
    root = SpanNode(Span("", "", "", "", 0, 0, {}))
    root.children = build_trees(
        span for trace in spans_by_trace(read_source(spans)).values() for span in trace
    )
    nodes = sorted(root.below(), key=lambda node: node.span.start)
    models = without_repeats([node for node in nodes if node.kind == "model"])
    steps = steps_in([each for model in models for each in model.outputs])
    # A result is in the tool's own span, or else in the next request to the model.
    shown = (each for model in models for each in model.request.after if each["role"] == "tool")
    fill_results(steps, list({(each["tool_call_id"], each["content"]): each for each in shown}.values()))
    if tools := [node for node in nodes if node.kind == "tool"]:
        add_executions(steps, tools, [])
    return Activity(
        [each for step in steps for each in call_messages(step.calls)],
        list({tool["name"]: tool for node in nodes for tool in definitions(node.span)}.values()),
        *retrieved([node for node in nodes if node.kind == "retriever"]),
        tokens_spent(root),
    )
