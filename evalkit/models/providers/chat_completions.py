"""The Chat Completions API: a request's body, and the reply in its answer."""

import msgspec

from evalkit.data.messages.schema import Call
from evalkit.errors import RowError
from evalkit.models.pricing import TokenCounts
from evalkit.models.providers.provider import BrokenReply, Provider
from evalkit.models.requests import ORIGINAL, Json, Reply, Request, original_of, text_of

# OpenRouter's, vLLM's, DeepSeek's and Gemini's words for a reply that broke off.
_BROKEN = ("error", "abort", "insufficient_system_resource", "malformed_function_call")
# Fields of a reply that servers refuse in a request.
_OUTPUT_ONLY = ("annotations", "audio", "refusal", "parsed")


def body(request: Request, settings: Json) -> Json:
    settings = dict(settings)
    messages = [_message(message) for message in request.messages]
    if settings.pop("cache_prefix", False):
        marked = {
            "type": "text",
            "text": text_of(messages[0]),
            "prompt_cache_breakpoint": {"mode": "explicit"},
        }
        messages[0] = {"role": "system", "content": [marked]}
        # By default each whole prompt is written to the cache, at a higher price, and none is ever read.
        settings["prompt_cache_options"] = {"mode": "explicit"}
    wanted = {"name": "reply", "strict": True, "schema": request.schema}
    return {
        "messages": messages,
        "tools": request.tools or None,
        "response_format": {"type": "json_schema", "json_schema": wanted} if request.schema else None,
        **settings,
    }


def usage(payload: Json) -> TokenCounts:
    used = payload.get("usage") or {}
    details = used.get("prompt_tokens_details") or {}
    read = used.get("prompt_tokens") or 0
    cached = details.get("cached_tokens") or used.get("prompt_cache_hit_tokens") or 0
    # A few servers count the cached prefix beside the prompt and not within it.
    read += cached if cached > read else 0
    # Gemini's thinking is billed as output, but appears only in the total.
    unnamed = (used.get("total_tokens") or 0) - read if read else 0
    return TokenCounts(
        input=read,
        output=max(used.get("completion_tokens") or 0, unnamed),
        cached=cached,
        cache_write=details.get("cache_write_tokens") or used.get("cache_creation_input_tokens") or 0,
        audio_input=details.get("audio_tokens") or 0,
        audio_output=(used.get("completion_tokens_details") or {}).get("audio_tokens") or 0,
    )


def reply(payload: Json) -> Reply:
    choice = payload["choices"][0]
    message, finish = choice.get("message") or {}, str(choice.get("finish_reason") or "stop").lower()
    if choice.get("error") or finish.endswith(_BROKEN):
        raise BrokenReply(choice.get("error") or finish)
    if finish.startswith("content_filter"):
        raise RowError("The provider's content filter blocked the reply.")
    if message.get("refusal"):
        raise RowError(f"The model refused: {message['refusal']}")
    text = message.get("content") or (message.get("audio") or {}).get("transcript") or ""
    if isinstance(text, list):
        text = "".join(part["text"] for part in text if part.get("type") == "text")
    given = message.get("tool_calls") or []
    calls = [_call(call, number) for number, call in enumerate(given)]
    # Gemini's thought signatures and DeepSeek's reasoning must come back with the results of the calls.
    original = {
        name: value for name, value in message.items() if name not in _OUTPUT_ONLY and value is not None
    }
    original |= {"role": "assistant", "tool_calls": list(map(_repaired, given, calls))}
    return Reply(
        str(text),
        calls,
        "length" if finish in ("model_length", "max_tokens") else finish,
        reasoning=str(message.get("reasoning_content") or message.get("reasoning") or ""),
        original={"chat": original} if calls else {},
    )


def _message(message: Json) -> Json:
    if ORIGINAL not in message:
        return message
    return original_of(message, "chat") or {name: part for name, part in message.items() if name != ORIGINAL}


def _call(call: Json, number: int) -> Call:
    function = call["function"]
    given = function.get("arguments") or "{}"
    arguments = given if isinstance(given, str) else msgspec.json.encode(given).decode()
    return Call(
        id=call.get("id") or f"call_{number}", name=function["name"], arguments=arguments, hosted=False
    )


def _repaired(given: Json, call: Call) -> Json:
    """A call as the server wrote it, with the id and the arguments that its result refers to."""
    function = given["function"] | {"arguments": call["arguments"]}
    kept = {name: value for name, value in given.items() if name != "index" and value is not None}
    return kept | {"id": call["id"], "type": "function", "function": function}


PROVIDER = Provider("chat/completions", "choices", body, reply, usage)
