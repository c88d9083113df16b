"""What the scripted endpoint can say, and how that looks in each API."""

from dataclasses import dataclass, field
from itertools import count

import orjson

_ids = count(1)


@dataclass(frozen=True)
class Answer:
    text: str | dict | None = None  # a dict is sent as JSON text
    tool_calls: list = field(default_factory=list)  # (name, arguments) pairs; arguments are a dict or text
    finish_reason: str | None = None
    refusal: str | None = None
    usage: dict | None = None  # in the chat form; by default the characters divided by 4
    status: int = 200
    payload: dict | bytes | None = None  # the whole body, in place of all the above
    headers: dict = field(default_factory=dict)
    delay: float = 0.0
    drop: bool = False  # close the connection without a word


def error(status, message, code=None, param=None, headers=None):
    payload = {"error": {"message": message, "type": "invalid_request_error", "code": code, "param": param}}
    return Answer(status=status, payload=payload, headers=headers or {})


REFUSALS = {
    "content_filter": error(400, "The prompt triggered the content management policy.", "content_filter"),
    "filtered_output": Answer("", finish_reason="content_filter"),
    "refusal": Answer(refusal="I cannot help with that."),
    "context_length_exceeded": error(400, "The maximum context length is 8192.", "context_length_exceeded"),
    "length": Answer('{"reason": "The answer is cut sh', finish_reason="length"),
    "bad_request": error(400, "The request is not valid."),
    "invalid_api_key": error(401, "Incorrect API key provided.", "invalid_api_key"),
    "model_not_found": error(404, "The model does not exist.", "model_not_found"),
    "insufficient_quota": error(429, "You exceeded your current quota.", "insufficient_quota"),
    "rate_limit": error(429, "Rate limit reached.", "rate_limit_exceeded", headers={"retry-after-ms": "20"}),
    "server_error": error(500, "The server had an error."),
    "drop": Answer(drop=True),
    "hang": Answer("Too late.", delay=3600),
}


def schema_of(body):
    """The JSON schema that a request asks for, in any API."""
    wanted = body.get("response_format", {}).get("json_schema") or body.get("text", {}).get("format", {})
    return (wanted or body.get("output_config", {}).get("format", {})).get("schema")


def fill(schema, text="The response does what was asked.", root=None):
    """A value that fits the schema. Of an enum it takes the last number, or else the last value."""
    root = root or schema
    if "$ref" in schema:
        return fill(root["$defs"][schema["$ref"].rpartition("/")[2]], text, root)
    if "enum" in schema:
        values = [value for value in schema["enum"] if value is not None]
        return ([value for value in values if not isinstance(value, str)] or values)[-1]
    if "anyOf" in schema:
        return fill(schema["anyOf"][0], text, root)
    kind = schema.get("type", "object")
    kind = kind[0] if isinstance(kind, list) else kind
    if kind == "object":
        return {name: fill(part, text, root) for name, part in schema.get("properties", {}).items()}
    if kind == "array":
        return [fill(schema.get("items", {}), text, root)]
    return {"string": text, "integer": 1, "number": 1, "boolean": True, "null": None}[kind]


def default_reply(body):
    schema = schema_of(body)
    return fill(schema) if schema else "This is a scripted answer."


def input_tokens(body):
    """The characters of the messages, schema and tools, divided by 4. Media count as 85 tokens each."""
    characters = sum(len(_text(part)) for part in (schema_of(body), body.get("tools")) if part)
    messages = body.get("messages") or body.get("input") or []
    for message in [{"content": messages}] if isinstance(messages, str) else messages:
        content = message.get("content") or message.get("output") or ""
        parts = [{"text": content}] if isinstance(content, str) else content
        characters += sum(len(part["text"]) if "text" in part else 340 for part in parts)
    return max(1, characters // 4)


def chat_payload(body, answer):
    calls = [
        {
            "id": f"call_{next(_ids)}",
            "type": "function",
            "function": {"name": name, "arguments": _text(given)},
        }
        for name, given in answer.tool_calls
    ]
    message = {"role": "assistant", "content": _text(answer.text), "refusal": answer.refusal}
    choice = {
        "index": 0,
        "message": {**message, "tool_calls": calls} if calls else message,
        "finish_reason": answer.finish_reason or ("tool_calls" if calls else "stop"),
    }
    head = {"id": "chatcmpl-1", "object": "chat.completion", "created": 0, "model": body.get("model")}
    return {**head, "choices": [choice], "usage": _usage(body, answer)}


def responses_payload(body, answer):
    parts = [{"type": "refusal", "refusal": answer.refusal}] if answer.refusal else []
    if answer.text is not None:
        parts.append({"type": "output_text", "text": _text(answer.text), "annotations": []})
    output = [{"type": "message", "role": "assistant", "content": parts}] if parts else []
    output += [
        {"type": "function_call", "call_id": f"call_{next(_ids)}", "name": name, "arguments": _text(given)}
        for name, given in answer.tool_calls
    ]
    reason = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(answer.finish_reason)
    usage = _usage(body, answer)
    return {
        "id": "resp_1",
        "object": "response",
        "model": body.get("model"),
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "output": output,
        "usage": {
            "input_tokens": usage.get("prompt_tokens"),
            "output_tokens": usage.get("completion_tokens"),
            "input_tokens_details": usage.get("prompt_tokens_details"),
        },
    }


def messages_payload(body, answer):
    content = [{"type": "text", "text": _text(answer.text)}] if answer.text else []
    content += [
        {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": name, "input": given}
        for name, given in answer.tool_calls
    ]
    stop = (
        "tool_use" if answer.tool_calls else "max_tokens" if answer.finish_reason == "length" else "end_turn"
    )
    usage = _usage(body, answer)
    return {
        "type": "message",
        "role": "assistant",
        "content": content,
        "stop_reason": "refusal" if answer.refusal or answer.finish_reason == "content_filter" else stop,
        "usage": {
            "input_tokens": usage.get("prompt_tokens"),
            "output_tokens": usage.get("completion_tokens"),
        },
    }


def _usage(body, answer):
    if answer.usage is not None:
        return answer.usage
    read, written = input_tokens(body), max(1, len(_text(answer.text) or "") // 4)
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}


def _text(value):
    return value if value is None or isinstance(value, str) else orjson.dumps(value).decode()
