"""One call to a model and its answer, the same whichever API carries them."""

from dataclasses import dataclass, field
from typing import Any

from evalkit.data.messages.schema import Call
from evalkit.jobs import Usage

Json = dict[str, Any]
# A field of an assistant message: the `Reply.original` that it was made from.
ORIGINAL = "original"


@dataclass(frozen=True)
class Request:
    """Messages and tools are in the form of OpenAI's chat API; `schema` is a strict JSON schema."""

    messages: list[Json]
    schema: Json | None = None
    tools: list[Json] | None = None
    # evalkit's default for this kind of request. A temperature set on the Model wins.
    temperature: float | None = None
    seed: int | None = None
    # For pacing and estimates only. It is not sent, because a cap would cut a reasoning model short.
    expected_output_tokens: int = 300
    # A cap that evalkit needs, for a budget or a probe. It replaces the Model's.
    max_output_tokens: int | None = None


def parts(message: Json) -> list[Json]:
    """A chat message's content as parts, also when it is plain text."""
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def text_of(message: Json) -> str:
    return "".join(part.get("text", "") for part in parts(message))


def has_audio(request: Request) -> bool:
    return any("input_audio" in part for message in request.messages for part in parts(message))


def original_of(message: Json, api: str) -> Any:
    """An assistant message as this API wrote it, or None."""
    return message.get(ORIGINAL, {}).get(api)


def strict_object(**properties: Json) -> Json:
    """A JSON schema in the form that strict structured output asks for."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


# The smallest call that shows whether a model can be reached.
GREETING = Request([{"role": "user", "content": "Reply with the word OK."}], expected_output_tokens=5)


@dataclass(frozen=True)
class Reply:
    """`finish_reason` is in the chat API's words: "stop", "length" or "tool_calls"."""

    text: str
    tool_calls: list[Call] = field(default_factory=list)
    finish_reason: str = "stop"
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0.0
    # The Responses API's output items as they came, with the calls that the provider ran and their results.
    output: list[Json] = field(default_factory=list)
    # What the model thought before it answered, where the server shows that. It is no part of the answer.
    reasoning: str = field(default="", repr=False)
    # For a reply with tool calls: the message as the server wrote it, under the name of its API.
    original: Json = field(default_factory=dict, repr=False)
