"""What a target is asked, what it answers, and the interface that every kind of target has."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from evalkit.data.messages.normalize import message
from evalkit.data.messages.openai_chat import to_chat
from evalkit.data.messages.schema import Message, ToolDefinition
from evalkit.data.messages.turns import said
from evalkit.targets.session import Session
from evalkit.targets.templates import Template


@dataclass
class TargetInput:
    """One user message for a target, with all that is sent along."""

    # What is sent. It ends in the user's message.
    messages: list[Message]
    # The conversation as the row records it: the instructions, all its history, and the query as asked.
    record: list[Message]
    # The values of the placeholders, by name.
    values: Mapping[str, Any]
    instructions: str | None
    conversation_id: str
    # A JSON prompt, which takes the place of a hosted agent's body.
    body: Template | None = None
    tools: list[ToolDefinition] = field(default_factory=list)
    # What the target keeps between the turns of one conversation. It does not outlive a stop.
    memory: dict[str, Any] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return self.messages[-1]["content"]


@dataclass
class Answer:
    """What a target added to the conversation. The fields are JSON values, so the journal can keep them."""

    messages: list[Message] = field(default_factory=list)
    # Further columns, such as the context that a RAG function used.
    columns: dict[str, Any] = field(default_factory=dict)
    tool_definitions: list[ToolDefinition] | None = None
    seconds: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    error: str | None = None
    # The system prompt that a framework's agent used.
    instructions: str | None = None
    # The whole conversation, if this answers the last of several scripted turns.
    transcript: list[Message] | None = None

    @property
    def text(self) -> str:
        """The text of all its assistant messages."""
        return said(self.messages, "assistant") or ""

    def add(
        self, seconds: float | None, input_tokens: int | None = None, output_tokens: int | None = None
    ) -> None:
        """Add a call's time and tokens to the totals. A total stays None until a call reports it."""
        used = {"seconds": seconds, "input_tokens": input_tokens, "output_tokens": output_tokens}
        for name, amount in used.items():
            if amount is not None:
                setattr(self, name, (getattr(self, name) or 0) + amount)


def recorded(question: TargetInput, answer: Answer) -> list[Message]:
    """The conversation to the end of the answer, with the system prompt that was really used."""
    if answer.transcript is not None:
        return answer.transcript
    if answer.instructions is None:
        return question.record + answer.messages
    opening = [message("system", answer.instructions)] if answer.instructions else []
    return [*opening, *(each for each in question.record if each["role"] != "system"), *answer.messages]


class Responder(Protocol):
    """What each kind of target implements: agents, functions and HTTP endpoints."""

    @property
    def label(self) -> str: ...

    @property
    def reads(self) -> set[str]:
        """What it can be given, as placeholders: "item.query", "item.messages", "instructions" and so on."""

    def how_to_send(self, name: str) -> str:
        """What the user can do so that it is given "item.messages" or "instructions". For error messages."""

    async def answer(self, question: TargetInput, session: Session, key: str) -> Answer:
        """Answer the question. A final answer is journalled under `key`. Raises RowError or StopError."""

    def to_spec(self) -> dict[str, Any]: ...


async def as_chat(messages: list[Message]) -> list[dict[str, Any]]:
    """OpenAI chat dicts. Media may have to be downloaded, which must not hold up the engine's loop."""
    if any(each["media"] for each in messages):
        return await asyncio.to_thread(to_chat, messages)
    return to_chat(messages)
