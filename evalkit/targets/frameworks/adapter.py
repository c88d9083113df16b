"""What the module of each framework provides, and the helpers that they share."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Protocol

from evalkit.data.messages.normalize import message, tool_message
from evalkit.data.messages.schema import Call, Message
from evalkit.targets.responder import Answer
from evalkit.targets.templates import as_text


@dataclass(frozen=True)
class AgentInput:
    """One user message for a framework's agent."""

    # The history and the user's message as OpenAI chat dicts, without system messages.
    chat: list[dict[str, Any]]
    instructions: str | None
    # What the target's set-up returned.
    state: Any
    conversation_id: str
    # What `run` returned as its memory in this conversation's last turn. With None, `chat` has the history.
    memory: Any


class Adapter(Protocol):
    """A module that knows one framework."""

    def is_agent(self, value: Any) -> bool:
        """Whether `run` can be given the value. Raises SettingError for one that needs a further step."""

    def fixed_instructions(self, agent: Any) -> str:
        """What to do instead, if the agent's system prompt cannot be replaced. Otherwise no text."""

    async def run(self, agent: Any, given: AgentInput) -> tuple[Answer, Any]:
        """The answer, and the framework's own record of the conversation for the next turn."""

    def read(self, value: Any) -> Answer | None:
        """A result, or a list of the framework's messages, as an answer. None for any other value."""


def call_message(identifier: str, name: str, arguments: Any, *, hosted: bool = False) -> Message:
    call = Call(id=identifier, name=name, arguments=as_text(arguments) or "{}", hosted=hosted)
    return {**message("assistant"), "tool_calls": [call]}


def result_message(identifier: str, result: Any) -> Message:
    return tool_message(identifier, as_text(result))


def merged(pieces: list[Message]) -> list[Message]:
    """Text and calls that a model gave in one reply, as one message."""
    messages: list[Message] = []
    for piece in pieces:
        last = messages[-1] if messages else None
        if (
            last
            and last["role"] == piece["role"] == "assistant"
            and (last["tool_calls"] or piece["tool_calls"])
        ):
            last["content"] = "\n".join(filter(None, (last["content"], piece["content"])))
            last["tool_calls"] += piece["tool_calls"]
        else:
            messages.append(piece)
    return messages


def after_last_query(messages: list[Message]) -> list[Message]:
    """The agent's part of a conversation's last turn."""
    start = max((index + 1 for index, each in enumerate(messages) if each["role"] == "user"), default=0)
    return [each for each in messages[start:] if each["role"] != "system"]


def with_output(messages: list[Message], output: Any) -> list[Message]:
    """The messages, ending in the run's output where that came from a tool and not from a message."""
    if output is None:
        return messages
    if not messages or messages[-1]["role"] != "assistant" or messages[-1]["tool_calls"]:
        messages = [*messages, message("assistant", as_text(output))]
    # The caller gets a structured output alone. With "Let me look." before it, it would not even be JSON.
    return messages if isinstance(output, str) else [*only_actions(messages[:-1]), messages[-1]]


def only_actions(messages: list[Message]) -> list[Message]:
    """The tool calls and their results, without what the agent said."""
    return [
        each | {"content": ""} if each["tool_calls"] else each
        for each in messages
        if each["tool_calls"] or each["role"] == "tool"
    ]


def note_if_cut(answer: Answer, finish_reason: Any) -> None:
    """Mark an answer that ended at the token limit. Providers have several words for that."""
    if str(finish_reason).lower() in ("length", "max_tokens", "max_output_tokens"):
        answer.columns["finish_reason"] = "length"


def handoffs(speakers: list[str | None]) -> list[str]:
    """The agents that took over from another, in order.

    >>> handoffs(["triage", None, "triage", "billing", "billing"])
    ['billing']
    """
    return [after for before, after in pairwise(filter(None, speakers)) if after != before]


def content_parts(chat_message: dict[str, Any]) -> list[tuple[str, str]]:
    """The content of a chat message as ("text", text), ("image", URL) and ("audio", data URI) pairs."""
    content = chat_message["content"] or []
    if isinstance(content, str):
        return [("text", content)]
    parts = []
    for part in content:
        if part["type"] == "text":
            parts.append(("text", part["text"]))
        elif part["type"] == "image_url":
            parts.append(("image", part["image_url"]["url"]))
        else:
            audio = part["input_audio"]
            kind = "mpeg" if audio["format"] == "mp3" else audio["format"]
            parts.append(("audio", f"data:audio/{kind};base64,{audio['data']}"))
    return parts


def waiting_for_approval(names: list[str]) -> str | None:
    """The error of a run that paused before these tools."""
    if not names:
        return None
    return (
        f"The agent paused for a person to approve or answer {', '.join(names)}, so it gave no answer. "
        "Evaluate a copy that needs no approval, or a function that approves and continues."
    )
