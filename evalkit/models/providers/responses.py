"""The Responses API: a request's body, and the reply in its answer."""

from collections.abc import Iterator

from evalkit.data.messages.schema import Call
from evalkit.errors import RowError
from evalkit.models.pricing import TokenCounts
from evalkit.models.providers.provider import BrokenReply, Provider
from evalkit.models.requests import Json, Reply, Request, original_of, text_of


def body(request: Request, settings: Json) -> Json:
    wanted = {"type": "json_schema", "name": "reply", "strict": True, "schema": request.schema}
    text_format = settings.get("response_format", wanted if request.schema else None)
    effort = settings.get("reasoning_effort")
    items = [
        item for message in request.messages for item in original_of(message, "responses") or _items(message)
    ]
    if marks_prefix := settings.get("cache_prefix"):
        text = text_of(request.messages[0])
        items[0]["content"] = [
            {"type": "input_text", "text": text, "prompt_cache_breakpoint": {"mode": "explicit"}}
        ]
    return {
        "model": settings["model"],
        "input": items,
        "prompt_cache_options": {"mode": "explicit"} if marks_prefix else None,
        "tools": [_tool(tool) for tool in request.tools] if request.tools else None,
        "text": text_format and {"format": text_format},
        "temperature": settings.get("temperature"),
        "max_output_tokens": settings.get("max_tokens") or settings.get("max_completion_tokens"),
        "reasoning": effort and {"effort": effort},
        # The provider would otherwise keep every row.
        "store": False,
    }


def usage(payload: Json) -> TokenCounts:
    used = payload.get("usage") or {}
    details = used.get("input_tokens_details") or {}
    return TokenCounts(
        input=used.get("input_tokens") or 0,
        output=used.get("output_tokens") or 0,
        cached=details.get("cached_tokens") or 0,
        cache_write=details.get("cache_write_tokens") or 0,
    )


def reply(payload: Json) -> Reply:
    if payload.get("status") not in (None, "completed", "incomplete"):
        raise BrokenReply(payload["status"])
    # Commentary tells what the model is about to do, and is not its answer.
    output = [item for item in payload["output"] if item.get("phase") != "commentary"]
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
    is_cut = cut or payload.get("status") == "incomplete"
    finish = "length" if is_cut else "tool_calls" if calls else "stop"
    # Reasoning items and each message's phase must come back with the results of the calls.
    original = {"responses": [_replayable(item) for item in payload["output"]]} if calls else {}
    return Reply(text, calls, finish, output=output, original=original)


def _replayable(item: Json) -> Json:
    """Nothing is stored, so an id means something to the server only beside the encrypted reasoning."""
    dangling = item["type"] == "reasoning" and not item.get("encrypted_content")
    return {
        name: value for name, value in item.items() if value is not None and not (dangling and name == "id")
    }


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
