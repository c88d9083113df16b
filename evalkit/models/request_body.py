"""The body of a request, with fallbacks for the features that an endpoint turns out not to support."""

import re
from collections.abc import Set
from dataclasses import replace

import msgspec

from evalkit.errors import RowError
from evalkit.models.requests import Json, Request, text_of
from evalkit.models.settings import ModelSettings

# Each feature, and the words by which an error names it. The order matters: a refused schema becomes JSON
# mode before it becomes plain text.
_REFUSABLE = {
    "temperature": r"temperature",
    "seed": r"\bseed\b",
    "max_tokens": r"max_tokens",
    "reasoning_effort": r"reasoning[_.]effort|'reasoning'|support (thinking|reasoning)",
    "json_schema": r"json[_ ]schema|response[_ ]format|text\.format|structured output|grammar",
    "json_object": r"json[_ ](object|mode)|response[_ ]format|text\.format",
    "system": r"\bsystem\b.*(role|message|prompt|instruction)|role.*\bsystem\b|developer instruction",
}
# Not refused but ignored: the schema is still sent, and is spelled out in the prompt as well.
SCHEMA_IGNORED = "schema_ignored"


def build_body(model: ModelSettings, request: Request, lacks: Set[str] = frozenset()) -> Json:
    """The body to send, without the features that the endpoint `lacks`."""
    settings: Json = {
        "model": model.name,
        "temperature": request.temperature if model.temperature is None else model.temperature,
        "seed": request.seed,
        # The older name goes first: servers that do not know the newer one ignore it without a word.
        "max_tokens": model.max_output_tokens,
        "reasoning_effort": model.reasoning_effort,
    }
    if lacks:
        request, settings = _without(lacks, request, settings)
    body = {**model.provider.body(request, settings), **(model.extra_body or {})}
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


def _without(lacks: Set[str], request: Request, settings: Json) -> tuple[Request, Json]:
    messages = request.messages
    kept = {name: value for name, value in settings.items() if name not in lacks}
    if "max_tokens" in lacks:
        kept["max_completion_tokens"] = settings["max_tokens"]
    if request.schema and "json_schema" in lacks:
        kept["response_format"] = None if "json_object" in lacks else {"type": "json_object"}
    if request.schema and lacks & {"json_schema", SCHEMA_IGNORED}:
        schema = msgspec.json.encode(request.schema).decode()
        demand = f"Reply with one JSON object that fits this JSON schema, and nothing else:\n{schema}"
        if messages[0]["role"] == "system":
            messages = [{"role": "system", "content": f"{text_of(messages[0])}\n\n{demand}"}, *messages[1:]]
        else:
            messages = [{"role": "system", "content": demand}, *messages]
    if "system" in lacks and messages[0]["role"] == "system":
        messages = _as_user(text_of(messages[0]), messages[1:])
    return replace(request, messages=messages), kept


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
