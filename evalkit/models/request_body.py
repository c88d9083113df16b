"""The body of a request, with fallbacks for the features that an endpoint turns out not to support.

Only what evalkit chose by itself may fall back. A setting that the user gave is always sent.
"""

import re
from collections.abc import Set
from dataclasses import replace
from typing import Any

import msgspec

from evalkit.errors import RowError
from evalkit.models.providers import responses
from evalkit.models.providers.provider import Provider
from evalkit.models.requests import ORIGINAL, Json, Request, has_audio, text_of
from evalkit.models.server_state import abilities_of
from evalkit.models.settings import CAP_FIELDS, ModelSettings

# The words with which OpenAI refers a request to its other API.
NEEDS_RESPONSES = r"v1/responses|responses api"
# Each feature, and the words by which an error names it. The order matters: a refused schema loses its
# lists of numbers, then becomes JSON mode, and then plain text.
_REFUSABLE = {
    "chat_api": NEEDS_RESPONSES,
    "temperature": r"temperature",
    "seed": r"\bseed\b",
    "max_tokens": r"max_completion_tokens.*instead|use .?max_completion_tokens"
    r"|(unsupported|unknown|unrecognized)[_ ](param|arg|field).*max_tokens|max_tokens.{0,20}not (supported|permitted)",
    "cache_prefix": r"prompt_cache|cache_control|content.{0,40}string",
    "history_without_reasoning": r"reasoning_content",
    "number_enum": r"\benum\b",
    "json_schema": r"json[_ ]schema|response[_ ](format|schema)|text\.format|output_config|structured output|grammar",
    "json_object": r"json[_ ](object|mode)|response[_ ]format|text\.format",
    "system": r"\bsystem\b.*(role|message|prompt|instruction)|role.*\bsystem\b|developer instruction",
}
# Not refused but ignored: the schema is still sent, and is spelled out in the prompt as well.
SCHEMA_IGNORED = "schema_ignored"
# Fields that group several options, of which extra_body may give some and evalkit others.
_GROUPS = ("output_config", "reasoning", "text")


def provider_for(model: ModelSettings, lacks: Set[str]) -> Provider:
    may_move = model.api is None and model.function is None
    return responses.PROVIDER if may_move and "chat_api" in lacks else model.provider


def build_body(model: ModelSettings, request: Request, lacks: Set[str] = frozenset()) -> Json:
    """The body to send, without the features that the endpoint `lacks`."""
    if ("claude" in model.name.lower() or "api.anthropic.com" in model.address.root) and has_audio(request):
        # Anthropic's OpenAI-compatible endpoint drops the audio, and answers all the same.
        raise RowError(f"{model.name!r} cannot take audio. Use a model that can.")
    provider, extra, cap = provider_for(model, lacks), model.extra_fields(), request.max_output_tokens
    if cap and (own_fields := [name for name in CAP_FIELDS if extra.get(name)]):
        extra, cap = extra | dict.fromkeys(own_fields, cap), None
    elif cap:
        extra = {name: value for name, value in extra.items() if name not in CAP_FIELDS}
    default_temperature = None if "temperature" in lacks else request.temperature
    # The older name goes first: servers that do not know the newer one ignore it without a word.
    cap_field = (
        "max_completion_tokens"
        if "max_tokens" in lacks and provider.operation != "messages"
        else "max_tokens"
    )
    settings: Json = {
        "model": model.name,
        "temperature": default_temperature if model.temperature is None else model.temperature,
        "seed": None if "seed" in lacks else request.seed,
        cap_field: cap or model.max_output_tokens or model.required_cap,
        "reasoning_effort": model.reasoning_effort,
        "cache_prefix": _marks_prefix(model, request, lacks),
    }
    if request.schema and "json_schema" in lacks:
        settings["response_format"] = None if "json_object" in lacks else {"type": "json_object"}
    body = provider.body(_without(lacks, request) if lacks else request, settings)
    for name, value in extra.items():
        body[name] = (body.get(name) or {}) | value if name in _GROUPS and isinstance(value, dict) else value
    return {name: value for name, value in body.items() if value is not None}


def encode(body: Json) -> bytes:
    try:
        # A temperature or a seed may be a NumPy number.
        return msgspec.json.encode(body, enc_hook=lambda number: number.item())
    except (TypeError, ValueError, AttributeError) as error:
        raise RowError(f"The request cannot be written as JSON: {error}.") from None


def refused_feature(model: ModelSettings, request: Request, lacks: Set[str], error: str) -> str | None:
    """The feature that the error names, if leaving it out would change the request."""
    sent = build_body(model, request, lacks)
    for feature, words in _REFUSABLE.items():
        if re.search(words, error, re.I) and build_body(model, request, {*lacks, feature}) != sent:
            return feature
    return None


def _marks_prefix(model: ModelSettings, request: Request, lacks: Set[str]) -> bool:
    """Whether to mark the instructions for the cache. The providers that charge for caching need the mark."""
    # A judge's request: the same rubrics for every row, and then a row that is never sent again.
    is_shared = request.schema and len(request.messages) == 2 and request.messages[0]["role"] == "system"
    if not is_shared or lacks & {"cache_prefix", "system"}:
        return False
    return (
        model.api == "anthropic" or model.is_listed_for_cache_marks or abilities_of(model).charges_for_caching
    )


def _without(lacks: Set[str], request: Request) -> Request:
    messages, schema = request.messages, request.schema
    if schema and lacks & {"json_schema", SCHEMA_IGNORED}:
        written = msgspec.json.encode(schema).decode()
        demand = f"Reply with one JSON object that fits this JSON schema, and nothing else:\n{written}"
        if messages[0]["role"] == "system":
            messages = [{"role": "system", "content": f"{text_of(messages[0])}\n\n{demand}"}, *messages[1:]]
        else:
            messages = [{"role": "system", "content": demand}, *messages]
    if "system" in lacks and messages[0]["role"] == "system":
        messages = _as_user(text_of(messages[0]), messages[1:])
    if "history_without_reasoning" in lacks:
        # DeepSeek wants the field even in turns that another model wrote.
        messages = [
            each | {"reasoning_content": ""} if each["role"] == "assistant" and ORIGINAL not in each else each
            for each in messages
        ]
    return replace(
        request, messages=messages, schema=_without_numbers(schema) if "number_enum" in lacks else schema
    )


def _without_numbers(schema: Any) -> Any:
    """Gemini allows only text in an enum. Scores are checked against their scale in any case."""
    if isinstance(schema, dict):
        return {
            name: _without_numbers(part)
            for name, part in schema.items()
            if not (name == "enum" and schema.get("type") in ("integer", "number"))
        }
    return list(map(_without_numbers, schema)) if isinstance(schema, list) else schema


def _as_user(instructions: str, messages: list[Json]) -> list[Json]:
    # Joined to the first user message, since the same templates also demand that roles alternate.
    if not messages or messages[0]["role"] != "user":
        return [{"role": "user", "content": instructions}, *messages]
    first = messages[0]["content"]
    joined = (
        f"{instructions}\n\n{first}"
        if isinstance(first, str)
        else [{"type": "text", "text": instructions}, *first]
    )
    return [{"role": "user", "content": joined}, *messages[1:]]
