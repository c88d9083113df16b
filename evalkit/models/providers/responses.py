"""The Responses API: a request's body, and the reply in its answer."""

from collections.abc import Iterator

from evalkit.data.messages.schema import Call
from evalkit.errors import RowError
from evalkit.jobs import Usage
from evalkit.models.providers.provider import Provider
from evalkit.models.requests import Json, Reply, Request, text_of


def body(request: Request, settings: Json) -> Json:
    wanted = {"type": "json_schema", "name": "reply", "strict": True, "schema": request.schema}
    text_format = settings.get("response_format", wanted if request.schema else None)
    effort = settings.get("reasoning_effort")
    return {
        "model": settings["model"],
        "input": [item for message in request.messages for item in _items(message)],
        "tools": [_tool(tool) for tool in request.tools] if request.tools else None,
        "text": text_format and {"format": text_format},
        "temperature": settings.get("temperature"),
        "max_output_tokens": settings.get("max_tokens"),
        "reasoning": effort and {"effort": effort},
        # The provider would otherwise keep every row.
        "store": False,
    }


def usage(payload: Json) -> Usage:
    used = payload.get("usage") or {}
    cached = (used.get("input_tokens_details") or {}).get("cached_tokens") or 0
    return Usage(1, used.get("input_tokens") or 0, used.get("output_tokens") or 0, cached)


def reply(payload: Json) -> Reply:
    output = payload["output"]
    cut = (payload.get("incomplete_details") or {}).get("reason")
    if cut == "content_filter":
        raise RowError("The provider's content filter blocked the reply.")
    messages = [item.get("content") or [] for item in output if item["type"] == "message"]
    if refusals := [part["refusal"] for content in messages for part in content if part.get("refusal")]:
        raise RowError(f"The model refused: {refusals[0]}")
    text = "\n\n".join("".join(part.get("text") or "" for part in content) for content in messages)
    # An agent that runs on the server also reports the calls that it has answered itself.
    answered = {item.get("call_id") for item in output if item["type"] == "function_call_output"}
    calls = [
        Call(id=item["call_id"], name=item["name"], arguments=item.get("arguments") or "{}", hosted=False)
        for item in output
        if item["type"] == "function_call" and item["call_id"] not in answered
    ]
    return Reply(text, calls, "length" if cut else "tool_calls" if calls else "stop", output=output)


def _items(message: Json) -> Iterator[Json]:
    role, content = message["role"], message.get("content") or ""
    if role in ("tool", "assistant"):
        content = text_of(message)
    if role == "tool":
        yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": content}
    elif content or not message.get("tool_calls"):
        content = content if isinstance(content, str) else [_part(part) for part in content]
        yield {"type": "message", "role": role, "content": content}
    for call in message.get("tool_calls") or []:
        yield {"type": "function_call", "call_id": call["id"], **call["function"]}


def _part(part: Json) -> Json:
    if part["type"] == "text":
        return {"type": "input_text", "text": part["text"]}
    if part["type"] == "image_url":
        image = part["image_url"]
        return {"type": "input_image", "image_url": image["url"], "detail": image.get("detail", "auto")}
    raise RowError("The Responses API cannot take audio. Use a model with api='chat'.")


def _tool(tool: Json) -> Json:
    # Functions are strict by default in this API, and most schemas that people write are not.
    return {"type": "function", "strict": False, **tool["function"]} if "function" in tool else tool


PROVIDER = Provider("responses", "output", body, reply, usage)
