"""Anthropic's Messages API: a request's body, and the reply in its answer."""

import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from itertools import groupby

import msgspec

from evalkit.data.messages.schema import Call
from evalkit.errors import RowError
from evalkit.models.pricing import TokenCounts
from evalkit.models.providers.provider import BrokenReply, Provider
from evalkit.models.requests import Json, Reply, Request, original_of, parts, text_of

_FINISH = {"max_tokens": "length", "model_context_window_exceeded": "length", "tool_use": "tool_calls"}


def body(request: Request, settings: Json) -> Json:
    instructions = (text_of(message) for message in request.messages if message["role"] == "system")
    system: list[Json] = [{"type": "text", "text": text} for text in instructions if text.strip()]
    if system and settings.get("cache_prefix"):
        system[0]["cache_control"] = {"type": "ephemeral"}
    # Tools' results are part of the user's turn, and roles must alternate.
    blocks = [
        ("assistant" if message["role"] == "assistant" else "user", block)
        for message in request.messages
        if message["role"] != "system"
        for block in original_of(message, "anthropic") or _blocks(message)
    ]
    # It has no JSON mode: once a schema is refused, the prompt alone asks for JSON.
    has_schema = request.schema and "response_format" not in settings
    output = {
        "format": {"type": "json_schema", "schema": request.schema} if has_schema else None,
        "effort": settings.get("reasoning_effort"),
    }
    return {
        "model": settings["model"],
        "max_tokens": settings.get("max_tokens"),
        "system": system or None,
        "messages": [
            {"role": role, "content": [block for _, block in turn]}
            for role, turn in groupby(blocks, key=lambda pair: pair[0])
        ],
        "tools": [_tool(tool) for tool in request.tools] if request.tools else None,
        "temperature": settings.get("temperature"),
        "output_config": {name: value for name, value in output.items() if value} or None,
    }


def usage(payload: Json) -> TokenCounts:
    used = payload.get("usage") or {}
    cached, written = used.get("cache_read_input_tokens") or 0, used.get("cache_creation_input_tokens") or 0
    return TokenCounts(
        input=(used.get("input_tokens") or 0) + cached + written,
        output=used.get("output_tokens") or 0,
        cached=cached,
        cache_write=written,
    )


def reply(payload: Json) -> Reply:
    content, stop = payload["content"], payload.get("stop_reason")
    text = "".join(block["text"] for block in content if block["type"] == "text")
    if stop == "refusal":
        why = (payload.get("stop_details") or {}).get("explanation") or text or "it gave no reason."
        raise RowError(f"The model refused: {why}")
    if stop in ("pause_turn", "schema_enforcement_failed"):
        raise BrokenReply(stop)
    calls = [
        Call(
            id=use["id"], name=use["name"], arguments=msgspec.json.encode(use["input"]).decode(), hosted=False
        )
        for use in content
        if use["type"] == "tool_use"
    ]
    # Thinking blocks must come back, with their signatures, when the calls are answered.
    return Reply(
        text, calls, _FINISH.get(str(stop), "stop"), original={"anthropic": content} if calls else {}
    )


def _blocks(message: Json) -> list[Json]:
    # The API refuses a text block that is blank.
    content = [_block(part) for part in parts(message) if part.get("text", "media").strip()]
    if message["role"] == "tool":
        return [{"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": content}]
    return content + [_tool_use(call) for call in message.get("tool_calls") or []]


def _block(part: Json) -> Json:
    if part["type"] == "text":
        return {"type": "text", "text": part["text"]}
    if part["type"] != "image_url":
        raise RowError("Anthropic's API cannot take audio. Use a model that can.")
    url = part["image_url"]["url"]
    if not url.startswith("data:"):
        return {"type": "image", "source": {"type": "url", "url": url}}
    kind, _, data = url.removeprefix("data:").partition(";base64,")
    return {"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}


def _tool_use(call: Json) -> Json:
    function = call["function"]
    try:
        arguments = msgspec.json.decode(function["arguments"] or "{}", type=dict)
    except msgspec.DecodeError:
        arguments = {"arguments": function["arguments"]}
    return {"type": "tool_use", "id": call["id"], "name": function["name"], "input": arguments}


def _tool(tool: Json) -> Json:
    function = tool["function"]
    described = {"description": function["description"]} if function.get("description") else {}
    return {"name": function["name"], **described, "input_schema": function["parameters"]}


def _limit_headers(headers: Mapping[str, str]) -> Mapping[str, str]:
    limits = {}
    for unit in ("requests", "tokens"):
        with suppress(KeyError, ValueError):
            limits[f"x-ratelimit-remaining-{unit}"] = headers[f"anthropic-ratelimit-{unit}-remaining"]
            reset = datetime.fromisoformat(headers[f"anthropic-ratelimit-{unit}-reset"]).timestamp()
            limits[f"x-ratelimit-reset-{unit}"] = f"{max(0.0, reset - time.time()):.3f}"
    return limits


PROVIDER = Provider(
    "messages",
    "content",
    body,
    reply,
    usage,
    key_headers=lambda key: {"x-api-key": key},
    headers={"anthropic-version": "2023-06-01"},
    limit_headers=_limit_headers,
    vendor="Anthropic",
    vendor_url="https://api.anthropic.com/v1",
    required_cap=16_384,
)
