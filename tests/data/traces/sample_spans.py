"""Spans for tests, built in the flat form and written out in the others."""

import json
from datetime import UTC, datetime
from itertools import count

EPOCH = 1_798_761_600  # 2027-01-01 00:00 UTC
_ids = count(1)


def text(role, content):
    return {"role": role, "parts": [{"type": "text", "content": content}]}


def calling(name, id="c1", **arguments):
    part = {"type": "tool_call", "id": id, "name": name, "arguments": arguments}
    return {"role": "assistant", "parts": [part]}


def result(response, id="c1"):
    return {"role": "tool", "parts": [{"type": "tool_call_response", "id": id, "response": response}]}


def span(attributes, start=0, end=None, parent=None, trace="t1", name="step", **more):
    return {
        "trace_id": parent["trace_id"] if parent else trace,
        "span_id": f"{next(_ids):016x}",
        "parent_span_id": parent and parent["span_id"],
        "name": name,
        "start_time": round((EPOCH + start) * 1000) * 10**6,
        "end_time": round((EPOCH + (start + 1 if end is None else end)) * 1000) * 10**6,
        "attributes": {key: value for key, value in attributes.items() if value is not None},
        **more,
    }


def _messages(given, role):
    given = [text(role, given)] if isinstance(given, str) else [given] if isinstance(given, dict) else given
    return given and json.dumps(given, ensure_ascii=False)


def chat(given=None, said=None, start=0, end=None, tokens=(10, 2), extra=None, **place):
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": _messages(given, "user"),
        "gen_ai.output.messages": _messages(said, "assistant"),
        "gen_ai.usage.input_tokens": tokens[0],
        "gen_ai.usage.output_tokens": tokens[1],
    }
    return span(attributes | (extra or {}), start, end, **place)


def agent(name, given=None, said=None, start=0, end=None, conversation=None, tokens=(None, None), **place):
    extra = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": name,
        "gen_ai.conversation.id": conversation,
    }
    return chat(given, said, start, start + 9 if end is None else end, tokens, extra, **place)


def tool(name, returned, start=0, end=None, id=None, arguments="{}", **place):
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": id,
        "gen_ai.tool.call.arguments": arguments,
        "gen_ai.tool.call.result": returned,
    }
    return span(attributes, start, end, **place)


def exchange(query="Where is A1?", answer="It shipped.", start=0, name="shop", **settings):
    """An agent that looks an order up and answers."""
    top = agent(name, query, answer, start, tokens=(20, 4), **settings)
    asked, call = text("user", query), calling("get_order", id="c1", order="A1")
    return [
        top,
        chat([asked], call, start + 1, parent=top),
        tool("get_order", "shipped", start + 2, id="c1", arguments='{"order":"A1"}', parent=top),
        chat([asked, call, result("shipped")], answer, start + 3, parent=top),
    ]


def pairs(attributes):
    return [
        {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": str(value)}}
        for key, value in attributes.items()
    ]


def as_otlp(spans):
    records = [
        {
            "traceId": each["trace_id"],
            "spanId": each["span_id"],
            "parentSpanId": each["parent_span_id"] or "",
            "name": each["name"],
            "startTimeUnixNano": str(each["start_time"]),
            "endTimeUnixNano": str(each["end_time"]),
            "attributes": pairs(each["attributes"]),
        }
        for each in spans
    ]
    return {"resourceSpans": [{"resource": {}, "scopeSpans": [{"scope": {}, "spans": records}]}]}


def moment(nanoseconds):
    return datetime.fromtimestamp(nanoseconds / 1e9, UTC)


def as_workspace_rows(spans):
    return [
        {
            "Type": "AppDependencies",
            "TimeGenerated": moment(each["start_time"]).isoformat(),
            "OperationId": each["trace_id"],
            "Id": each["span_id"],
            "ParentId": each["parent_span_id"] or each["trace_id"],
            "Name": each["name"],
            "DurationMs": (each["end_time"] - each["start_time"]) / 1e6,
            "Properties": json.dumps({key: str(value) for key, value in each["attributes"].items()}),
        }
        for each in spans
    ]


def with_content_apart(spans):
    """The rows of the span table, with pointers for their messages, and those of the content table."""
    keys = {"InputMessages": "gen_ai.input.messages", "OutputMessages": "gen_ai.output.messages"}
    content = [
        {
            "TimeGenerated": moment(each["start_time"]).isoformat(),
            "TraceId": each["trace_id"],
            "SpanId": each["span_id"],
            **{column: each["attributes"].get(key, "") for column, key in keys.items()},
        }
        for each in spans
    ]
    pointers = [{key: "content/17" for key in keys.values() if key in each["attributes"]} for each in spans]
    moved = [
        each | {"attributes": each["attributes"] | new} for each, new in zip(spans, pointers, strict=True)
    ]
    return as_workspace_rows(moved), content


def calls(rows, row=0):
    return [(call["name"], call["result"]) for call in rows["tool_calls"][row]]


def roles(rows, row=0):
    return " ".join(message["role"] for message in rows["messages"][row])


def exchanges(rows):
    return rows.select("query", "response").rows()
