"""From a server's answer to what it cost, and to a reply without the model's reasoning."""

import re
from dataclasses import replace
from typing import Any

import msgspec

from evalkit.data.messages.inline_steps import without_reasoning
from evalkit.errors import RowError
from evalkit.jobs import Usage
from evalkit.models.api_errors import MALFORMED, ApiError, read_api_error
from evalkit.models.pricing import TokenCounts
from evalkit.models.providers.provider import BrokenReply, Provider
from evalkit.models.requests import Json, Reply, Request, text_of
from evalkit.models.response import Response
from evalkit.models.settings import ModelSettings
from evalkit.models.tokens import count_tokens, text_tokens
from evalkit.secrets import without_keys

# Gemini's and Bedrock's tags. In recorded data they may be a format that the prompt asked for, so loading keeps them.
_PROVIDERS_TAGS = re.compile(r"\A\s*<(thought|reasoning)>.*?(?:</\1>|\Z)\s*", re.DOTALL)
_TAG = re.compile(r"(?:think|thinking|thought|reasoning)>|THINK\]")


def read_payload(response: Response, field: str, model: ModelSettings) -> Json | ApiError:
    """The payload, if it has the list that was asked for in `field`, or else the server's error."""
    payload: Any
    try:
        payload = msgspec.json.decode(response.content)
    except (msgspec.DecodeError, UnicodeError):
        payload = response.content.decode("utf-8", "replace")
    ok = response.status == 200 and isinstance(payload, dict)
    if ok and isinstance(payload.get(field), list):
        return dict(payload)
    error = read_api_error(response.status, payload, model.secrets)
    return MALFORMED if error.status == 200 or (ok and not error.message) else error


def read_reply(
    payload: Json, provider: Provider, model: ModelSettings, request: Request
) -> tuple[TokenCounts, Reply | RowError | ApiError]:
    """What the server counted, which is billed in any case, and the reply or why there is none."""
    counts = TokenCounts()
    try:
        counts = provider.usage(payload)
        if payload.get("error"):
            raise BrokenReply(payload["error"])
        return counts, _answer_alone(provider.reply(payload), request)
    except RowError as error:
        return counts, RowError(model.secrets.scrub(str(error)))
    except BrokenReply as broken:
        cause = broken.args[0]
        words = cause if isinstance(cause, dict) else {"message": f"the reply broke off: {cause}"}
        return counts, read_api_error(200, {"error": words}, model.secrets)
    except (LookupError, TypeError, AttributeError):
        return counts, MALFORMED


def require_answer(reply: Reply, model: ModelSettings) -> Reply:
    if reply.finish_reason == "length" and not (reply.text.strip() or reply.tool_calls):
        raise RowError(
            f"{model.name!r} reached its limit on output tokens before it began to answer, as reasoning models "
            "do. Raise max_output_tokens, or lower reasoning_effort."
        )
    return reply


def priced_usage(model: ModelSettings, counts: TokenCounts, request: Request, reply: object = None) -> Usage:
    """Usage with its cost. Where the server reports none, our own count stands in, so budgets still hold."""
    if not counts.input:
        counts = counts._replace(input=count_tokens(request))
    if not counts.output and isinstance(reply, Reply):
        written = [reply.text, reply.reasoning, *(call["arguments"] for call in reply.tool_calls)]
        counts = counts._replace(output=sum(map(text_tokens, written)))
    rates = model.rates(counts.input)
    return Usage(1, counts.input, counts.output, counts.cached, rates and rates.cost(counts))


def _answer_alone(reply: Reply, request: Request) -> Reply:
    """The reply with its reasoning set apart, and without any key that it quotes."""
    text, reasoning = reply.text, reply.reasoning
    answer = without_reasoning(_PROVIDERS_TAGS.sub("", text))
    if answer != text and not _asks_for_tag(request, text):
        text, reasoning = answer, reasoning + text[: len(text) - len(answer)]
    # LM Studio applies the schema to the reasoning, so that is where the answer ends up.
    has_no_answer = reply.finish_reason == "stop" and not text.strip()
    if request.schema and has_no_answer and reasoning.lstrip().startswith("{"):
        text, reasoning = reasoning, ""
    text = without_keys(text)
    return reply if text == reply.text else replace(reply, text=text, reasoning=reasoning)


def _asks_for_tag(request: Request, text: str) -> bool:
    """A tag that the prompt speaks of is part of the answer that was asked for."""
    tag = _TAG.search(text)
    asked = (text_of(each) for each in request.messages if each["role"] != "assistant")
    return bool(tag and any(tag[0] in prompt for prompt in asked))
