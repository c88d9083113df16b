"""A run's tool calls with their results, each once, from the model's messages and the tools' own spans."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from evalkit.data.json_values import structure, to_text
from evalkit.data.messages.schema import Message, ToolCall
from evalkit.data.messages.turns import call_messages, calls_in
from evalkit.data.traces.formats.conventions import INPUT, OUTPUT
from evalkit.data.traces.spans import Span, dig, first
from evalkit.data.traces.turns.span_tree import SpanNode, instrumentation

_NAME = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
_ID = ("gen_ai.tool.call.id", "tool.id", "tool.call_id", "tool_call.id", "ai.toolCall.id")
_ARGUMENTS = (
    "gen_ai.tool.call.arguments",
    "gen_ai.tool.arguments",
    "gen_ai.tool.args",
    "tool_arguments",
    "gcp.vertex.agent.tool_call_args",
    "ai.toolCall.args",
    *INPUT,
)
_RESULT = (
    "gen_ai.tool.call.result",
    "tool_response",
    "gcp.vertex.agent.tool_response",
    "ai.toolCall.result",
    *OUTPUT,
)


@dataclass(slots=True)
class ToolStep:
    """One assistant message before the answer: what it said, and the calls that it made."""

    text: str
    calls: list[ToolCall]


def steps_in(messages: list[Message]) -> list[ToolStep]:
    """The messages that call tools, each call with the result that follows it."""
    if not (calling := [message for message in messages if message["tool_calls"]]):
        return []
    calls = iter(calls_in(messages))
    return [ToolStep(message["content"], [next(calls) for _ in message["tool_calls"]]) for message in calling]


def calls_of(steps: list[ToolStep]) -> list[ToolCall]:
    return [call for step in steps for call in step.calls]


def fill_results(steps: list[ToolStep], messages: list[Message]) -> None:
    """Gives the calls that have no result the ones that `messages`, a second record of them, holds."""
    results = [each for each in messages if each["role"] == "tool"]
    lacking = Counter[str | None](call["id"] for call in calls_of(steps))
    lacking.subtract(each["tool_call_id"] for each in results)
    calls = []
    for call in calls_of(steps):
        # Where an id has fewer results than calls, the calls that are answered already go without.
        if call["result"] is not None and lacking[call["id"]] > 0:
            lacking[call["id"]] -= 1
        else:
            calls.append(call)
    for call, paired in zip(calls, calls_in([call_messages(calls)[0], *results]), strict=True):
        if call["result"] is None:
            call["result"] = paired["result"]


def add_executions(steps: list[ToolStep], tools: list[SpanNode], history: list[ToolStep]) -> None:
    """Matches tool spans one to one with calls. A span that no call asked for is a step of its own."""
    calls = calls_of(history + steps)
    if [(tool_name(node.span), True) for node in tools] == [
        (c["name"], c["result"] is not None) for c in calls
    ]:
        return  # the messages already hold every call and result
    waiting: defaultdict[str, list[ToolCall]] = defaultdict(list)
    for call in calls:
        waiting[call["name"]].append(call)
    for ran in _executions(tools):
        asked = waiting[ran["name"]] or _same_but_for_prefix(ran["name"], waiting)
        if not asked:
            steps.append(ToolStep("", [ran]))
            continue
        call = asked.pop(_closest(ran, asked[:256]))
        if call["result"] is None:
            call["result"] = ran["result"]


def _same_but_for_prefix(name: str, waiting: dict[str, list[ToolCall]]) -> list[ToolCall]:
    """A plugin's or a server's name may stand before the tool's in one record and not in the other."""
    for other, calls in waiting.items():
        short, long = sorted((name, other), key=len)
        if calls and long.endswith(short) and long[-len(short) - 1 : -len(short)] in "-._/":
            return calls
    return []


def _closest(ran: ToolCall, asked: list[ToolCall]) -> int:
    if len(asked) == 1:
        return 0
    arguments = structure(ran["arguments"])
    likeness = [(call["id"] == ran["id"], structure(call["arguments"]) == arguments) for call in asked]
    return likeness.index(max(likeness))


def _executions(tools: list[SpanNode]) -> list[ToolCall]:
    kept: list[tuple[Span, ToolCall]] = []
    for node in tools:
        span = node.span
        call = execution(span)
        # A protocol's client, or a second instrumentation, records the call again, inside or beside it.
        inner = [execution(n.span) for n in node.children if n.kind == "tool"]
        twin = next((old for other, old in kept[-32:] if _same(other, old, span, call)), None)
        for again in [call] if twin else [c for c in inner if c["name"] == call["name"]]:
            known = twin or call
            known["result"] = again["result"] if known["result"] is None else known["result"]
            known["arguments"] = again["arguments"] if known["arguments"] == "{}" else known["arguments"]
        if not twin and not call["name"].startswith("(merged"):  # Google's summary of parallel calls
            kept.append((span, call))
    return [call for _, call in kept]


def _same(earlier: Span, old: ToolCall, later: Span, new: ToolCall) -> bool:
    if old["name"] != new["name"] or (later.start >= earlier.end and later.start != earlier.start):
        return False
    same_id, alike = old["id"] == new["id"], structure(old["arguments"]) == structure(new["arguments"])
    if same_id or (old["id"] != earlier.id and new["id"] != later.id):
        return same_id and (alike or "{}" in (old["arguments"], new["arguments"]))
    return alike and instrumentation(earlier) != instrumentation(later)


def execution(span: Span) -> ToolCall:
    """The call that a tool's span records."""
    attributes = span.attributes
    arguments, result = first(attributes, _ARGUMENTS), first(attributes, _RESULT)
    for name, values in span.events:
        if name == "gen_ai.tool.message" and arguments is None:
            arguments = values.get("content")
        elif name == "gen_ai.choice" and result is None:
            result = values.get("message")
    if arguments is None:
        arguments = _in_parts(attributes.get("gen_ai.input.messages"), "arguments")
    if result is None:
        result = _in_parts(attributes.get("gen_ai.output.messages"), "response")
    if result is None and span.error:
        result = f"Error: {span.error}"
    return {
        "id": str(first(attributes, _ID) or span.id),
        "name": tool_name(span),
        "arguments": "{}" if arguments is None else to_text(_bare_arguments(structure(arguments))),
        "hosted": False,
        "result": None if result is None else _bare_result(result),
    }


def tool_name(span: Span) -> str:
    return str(first(span.attributes, _NAME) or span.name.removeprefix("execute_tool "))


def _in_parts(messages: Any, key: str) -> Any:
    messages = structure(messages)
    parts = dig(messages[0], "parts") if isinstance(messages, list) and messages else None
    return dig(parts[0], key) if isinstance(parts, list) and parts else None


def _bare_arguments(value: Any) -> Any:
    """The arguments, without the framework's record of the Python call that passed them."""
    if isinstance(value, dict) and "input_str" in value:
        return value.get("inputs") or structure(value["input_str"])
    if isinstance(value, dict) and value.get("args") == [] and "kwargs" in value:
        return value["kwargs"]
    return value


def _bare_result(result: Any) -> str:
    """The result, without LangChain's message or the list of text blocks around it."""
    value = structure(result)
    value = dig(value, "output") if dig(value, "output", "lc") else value
    for holder in (value, dig(value, "data"), dig(value, "kwargs")):
        if dig(holder, "tool_call_id") and "content" in holder:
            return to_text(holder["content"])
    if isinstance(value, list) and value and all(isinstance(v, dict) and v.keys() == {"text"} for v in value):
        return "\n".join(to_text(block["text"]) for block in value)
    return to_text(result)
