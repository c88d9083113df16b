"""The messages that went into and came out of a span, wherever its convention keeps them."""

import re
from typing import Any

from evalkit.data.json_values import structure, to_text
from evalkit.data.messages.schema import Message
from evalkit.data.traces.formats.message_lists import read_flat, read_list
from evalkit.data.traces.spans import Attributes, Span, dig, first

_GIVEN = ("gen_ai.input.messages", "pydantic_ai.all_messages", "gen_ai.agent.invocation_input")
_PRODUCED = ("gen_ai.output.messages", "gen_ai.agent.invocation_output")
_MESSAGE_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_ROLES = {"tool-call": "assistant", "tool-response": "tool"}
# One instrumentation of OpenAI's agents prints a call's Python object where the answer's text would be.
_PRINTED_CALL = re.compile(r"ResponseFunctionToolCall\(arguments='(.*?)', call_id='(.*?)', name='(.*?)'")


def inputs(span: Span) -> list[Message]:
    """The messages that a span recorded as its input, its instructions first."""
    attributes, found = span.attributes, _given(span)
    if not found or found[0]["role"] == "system":
        return found
    instructions = first(attributes, ("gen_ai.system_instructions", "system_prompt"))
    if instructions is None and (request := attributes.get("gcp.vertex.agent.llm_request")):
        instructions = dig(structure(request), "config", "system_instruction")
    if not instructions:
        return found
    parts = structure(instructions)
    whole = isinstance(parts, list) and parts and dig(parts[0], "role")
    return read_list(parts if whole else [{"role": "system", "content": parts}], "system") + found


def _given(span: Span) -> list[Message]:
    attributes = span.attributes
    if given := first(attributes, _GIVEN):
        return read_list(given, "user")
    if found := _openinference(attributes, "llm.input_messages"):
        return found
    if found := read_flat(attributes, "gen_ai.prompt.", _from_indexed):
        return found
    given = (
        [_from_event(_MESSAGE_EVENTS[name], body) for name, body in _events(span) if name in _MESSAGE_EVENTS]
        or dig(structure(attributes.get("gcp.vertex.agent.llm_request")), "contents")
        or first(attributes, ("gen_ai.prompt", "gen_ai.content.prompt", "ai.prompt.messages", "llm.prompts"))
    )
    return read_list(given, "user")


def outputs(span: Span) -> list[Message]:
    """The messages that a span recorded as its output. Of several choices, the first is the one used."""
    attributes = span.attributes
    if given := first(attributes, _PRODUCED):
        found = read_list(given, "assistant")
        if found and found[-1]["content"].startswith("ResponseFunctionToolCall("):
            printed = _PRINTED_CALL.findall(found[-1]["content"])
            calls = [{"id": id_, "name": name, "arguments": arguments} for arguments, id_, name in printed]
            return read_list([{"role": "assistant", "tool_calls": calls}], "assistant")
        return found if str(attributes.get("gen_ai.request.choice.count", 1)) == "1" else found[:1]
    return (
        _openinference(attributes, "llm.output_messages")
        or read_flat(attributes, "gen_ai.completion.", _from_completion)
        or read_list(_produced(span), "assistant")
    )


def _produced(span: Span) -> Any:
    attributes = span.attributes
    for name, body in _events(span):
        if name == "gen_ai.choice":
            said = body if dig(body, "message") is None else body["message"]
            said = said if dig(structure(said), "role") is None else structure(said)
            calls = {"tool_calls": body["tool_calls"]} if dig(body, "tool_calls") else {}
            return [_from_event("assistant", said if isinstance(said, dict) else {"content": said}) | calls]
    if "ai.response.text" in attributes or "ai.response.toolCalls" in attributes:
        asked = structure(attributes.get("ai.response.toolCalls")) or []
        parts = [{"type": "tool-call", **call} for call in asked]
        text = {"type": "text", "text": attributes.get("ai.response.text") or ""}
        return [{"role": "assistant", "content": [text, *parts]}]
    if reply := dig(structure(attributes.get("gcp.vertex.agent.llm_response")), "content"):
        return [reply]
    return first(attributes, ("gen_ai.completion", "gen_ai.content.completion"))


def _events(span: Span) -> list[tuple[str, Any]]:
    """Each event's name and body. Older Pydantic AI lists its events in one attribute."""
    listed = structure(first(span.attributes, ("events", "all_messages_events")))
    if isinstance(listed, list):
        return [(str(dig(event, "event.name")), event) for event in listed]
    return [(name, structure(values.get("gen_ai.event.content", values))) for name, values in span.events]


def _from_event(role: str, body: Any) -> Attributes:
    if not isinstance(body, dict):
        return {"role": role, "content": body}
    body = body["message"] if isinstance(body.get("message"), dict) else body
    content = body.get("content")
    if isinstance(blocks := structure(content), list) and blocks and _is_block(blocks[0]):
        content = blocks
    if (text := dig(content, "text", "value")) is not None:  # a message of an Azure thread
        content = text
    if isinstance(content, dict) and "tool_calls" in content:
        body, content = content, None
    call_id = first(body, ("tool_call_id", "id")) if role == "tool" else None
    return _chat(role, content, body.get("tool_calls"), call_id)


def _is_block(item: Any) -> bool:
    """Whether this is a part of a message, and not JSON that a user or a tool wrote."""
    if not isinstance(item, dict):
        return False
    bedrock = len(item) == 1 and not item.keys().isdisjoint(("text", "toolUse", "toolResult", "image"))
    return bedrock or "reasoningContent" in item or item.get("type") in ("text", "tool_use", "tool_result")


def _from_openinference(item: Any) -> Attributes:
    body = dig(item, "message") or {key.removeprefix("message."): value for key, value in item.items()}
    content, call_id = body.get("content"), body.get("tool_call_id")
    if isinstance(content, list):
        content = "".join(map(to_text, content))
    if parts := body.get("contents"):
        content = [_part(part) for part in parts]
    role = "tool" if call_id else _ROLES.get(role := body.get("role") or "assistant", role)
    calls = [
        {
            "id": dig(call, "tool_call", "id"),
            "name": dig(call, "tool_call", "function", "name"),
            "arguments": dig(call, "tool_call", "function", "arguments"),
        }
        for call in body.get("tool_calls") or ()
    ]
    if name := body.get("function_call_name"):
        calls.append({"name": name, "arguments": body.get("function_call_arguments_json")})
    return _chat(role, content, calls, call_id)


def _chat(role: str, content: Any, calls: Any, call_id: Any) -> Attributes:
    said = {"role": role, "content": content}
    return said | {"tool_calls": calls, "tool_call_id": call_id} if calls or call_id else said


def _part(part: Any) -> Attributes:
    if url := dig(part, "message_content", "image", "image", "url"):
        return {"type": "image_url", "image_url": {"url": url}}
    thought = dig(part, "message_content", "type") == "reasoning"
    return {"type": "text", "text": "" if thought else dig(part, "message_content", "text") or ""}


def _openinference(attributes: Attributes, key: str) -> list[Message]:
    if isinstance(listed := structure(attributes.get(key)), list):  # as Phoenix exports them
        return read_list([_from_openinference(item) for item in listed], "user")
    return read_flat(attributes, key + ".", _from_openinference)


def _from_completion(item: Attributes) -> Attributes:
    return _from_indexed(item, "assistant")


def _from_indexed(item: Attributes, role: str = "user") -> Attributes:
    if item.get("content") == "null" and item.get("tool_calls"):
        item["content"] = None
    return _from_event(item.get("role") or role, item)
