"""The chat completions API: a request's body, and the reply in its answer."""

import msgspec

from evalkit.data.messages.schema import Call
from evalkit.errors import RowError
from evalkit.jobs import Usage
from evalkit.models.providers.provider import Provider
from evalkit.models.requests import Json, Reply, Request


def body(request: Request, settings: Json) -> Json:
    wanted = {"name": "reply", "strict": True, "schema": request.schema}
    return {
        "messages": request.messages,
        "tools": request.tools or None,
        "response_format": {"type": "json_schema", "json_schema": wanted} if request.schema else None,
        **settings,
    }


def usage(payload: Json) -> Usage:
    used = payload.get("usage") or {}
    read = used.get("prompt_tokens") or 0
    cached = (used.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
    # A few servers count the cached prefix beside the prompt and not within it.
    return Usage(1, read + cached if cached > read else read, used.get("completion_tokens") or 0, cached)


def reply(payload: Json) -> Reply:
    choice = payload["choices"][0]
    message = choice.get("message") or {}
    if choice.get("finish_reason") == "content_filter":
        raise RowError("The provider's content filter blocked the reply.")
    if message.get("refusal"):
        raise RowError(f"The model refused: {message['refusal']}")
    text = message.get("content") or (message.get("audio") or {}).get("transcript") or ""
    if isinstance(text, list):
        text = "".join(part["text"] for part in text if part.get("type") == "text")
    calls = [_call(call, number) for number, call in enumerate(message.get("tool_calls") or [])]
    return Reply(str(text), calls, choice.get("finish_reason") or "stop")


def _call(call: Json, number: int) -> Call:
    function = call["function"]
    given = function.get("arguments") or "{}"
    arguments = given if isinstance(given, str) else msgspec.json.encode(given).decode()
    return Call(
        id=call.get("id") or f"call_{number}", name=function["name"], arguments=arguments, hosted=False
    )


PROVIDER = Provider("chat/completions", "choices", body, reply, usage)
