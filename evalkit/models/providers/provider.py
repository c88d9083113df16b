"""Requests to bodies and payloads to replies, for either API. Nothing here touches the network."""

import re
from collections.abc import Set
from dataclasses import replace

import orjson

from evalkit.jobs import Usage
from evalkit.models.model import Model
from evalkit.models.providers import chat_completions as chat_api
from evalkit.models.providers import responses as responses_api
from evalkit.models.requests import Json, Reply, Request
from evalkit.models.tokens import count_tokens, parts, text_tokens

# What an endpoint may turn out not to take, and the words by which its error names that. They are tried in
# this order, so a refused schema becomes JSON mode before it becomes plain text.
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


def operation(model: Model) -> str:
    return responses_api.OPERATION if model.api == "responses" else chat_api.OPERATION


def build_body(model: Model, request: Request, lacks: Set[str] = frozenset()) -> Json:
    """The body to send, doing without what the endpoint `lacks`."""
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
    build = responses_api.body if model.api == "responses" else chat_api.body
    body = {**build(request, settings), **(model.extra_body or {}), **(request.extra_body or {})}
    return {name: value for name, value in body.items() if value is not None}


def refused_feature(model: Model, request: Request, lacks: Set[str], complaint: str) -> str | None:
    """What the complaint names, if doing without it would change the request."""
    sent = build_body(model, request, lacks)
    for feature, words in _REFUSABLE.items():
        if re.search(words, complaint, re.I) and build_body(model, request, {*lacks, feature}) != sent:
            return feature
    return None


def reported_usage(model: Model, payload: Json) -> Usage:
    """What the server says that it counted, with 0 where it says nothing."""
    return responses_api.usage(payload) if model.api == "responses" else chat_api.usage(payload)


def read_reply(model: Model, payload: Json) -> Reply:
    """Raises RowError for a filtered or refused reply."""
    return responses_api.reply(payload) if model.api == "responses" else chat_api.reply(payload)


def priced(model: Model, reported: Usage, request: Request, text: str) -> Usage:
    """Usage with its cost. Where the server reports none, our own count stands in, so budgets still hold."""
    read = reported.input_tokens or count_tokens(request)
    written = reported.output_tokens or text_tokens(text)
    return Usage(1, read, written, reported.cached_tokens, model.cost(read, written, reported.cached_tokens))


def _without(lacks: Set[str], request: Request, settings: Json) -> tuple[Request, Json]:
    messages = request.messages
    kept = {name: value for name, value in settings.items() if name not in lacks}
    if "max_tokens" in lacks:
        kept["max_completion_tokens"] = settings["max_tokens"]
    if request.schema and "json_schema" in lacks:
        kept["response_format"] = None if "json_object" in lacks else {"type": "json_object"}
    if request.schema and lacks & {"json_schema", SCHEMA_IGNORED}:
        schema = orjson.dumps(request.schema).decode()
        demand = f"Reply with one JSON object that fits this JSON schema, and nothing else:\n{schema}"
        if messages[0]["role"] == "system":
            messages = [{"role": "system", "content": f"{_text(messages[0])}\n\n{demand}"}, *messages[1:]]
        else:
            messages = [{"role": "system", "content": demand}, *messages]
    if "system" in lacks and messages[0]["role"] == "system":
        messages = _as_user(_text(messages[0]), messages[1:])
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


def _text(message: Json) -> str:
    return "".join(part.get("text", "") for part in parts(message))
