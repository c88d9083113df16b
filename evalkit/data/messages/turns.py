"""The turns of a conversation, and which tool result answers which call."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from evalkit.data.messages.normalize import message, tool_message
from evalkit.data.messages.schema import Call, Media, Message, ToolCall


class Turn(NamedTuple):
    """What the user said in one go, and all that followed until the user spoke again."""

    conversation: list[Message]
    start: int  # the first user message
    reply: int  # the first message that answers it
    end: int

    @property
    def history(self) -> list[Message]:
        """All that came before the answer, except the query itself."""
        return self.conversation[: self.start] + [each for each in self.asked if each["role"] != "user"]

    @property
    def asked(self) -> list[Message]:
        return self.conversation[self.start : self.reply]

    @property
    def answer(self) -> list[Message]:
        return self.conversation[self.reply : self.end]

    @property
    def query(self) -> str | None:
        return said(self.asked, "user")

    @property
    def response(self) -> str | None:
        return said(self.answer, "assistant")

    @property
    def media(self) -> list[Media]:
        return [media for each in self.conversation[self.start : self.end] for media in each["media"]]


def said(messages: Iterable[Message], role: str) -> str | None:
    """All that one role said; None if it has no message."""
    texts = [each["content"] for each in messages if each["role"] == role]
    return "\n\n".join(filter(None, texts)) if texts else None


def turns_of(conversation: list[Message]) -> list[Turn]:
    """The turns, of which the last may be unanswered. A greeting before the user speaks is history."""
    turns: list[Turn] = []
    start = reply = None
    for index, each in enumerate(conversation):
        if each["role"] == "user":
            if start is not None and reply is not None:
                turns.append(Turn(conversation, start, reply, index))
                start = reply = None
            if start is None:
                start = index
        elif each["role"] != "system" and start is not None and reply is None:
            reply = index
    end = len(conversation)
    if start is None:
        start = reply = next((i for i, each in enumerate(conversation) if each["role"] != "system"), end)
    return [*turns, Turn(conversation, start, end if reply is None else reply, end)]


def last_turn(conversation: list[Message], *, unanswered: bool = False) -> Turn:
    """The last turn that the assistant answered or, with `unanswered`, the very last."""
    turns = turns_of(conversation)
    last = turns[-1]
    return last if unanswered or last.reply < last.end or len(turns) == 1 else turns[-2]


class PairedCall(NamedTuple):
    """A tool call, with the indexes of the message that made it and of the one that holds its result."""

    call: Call
    made_at: int
    result_at: int | None


def pair_calls(messages: Sequence[Message]) -> list[PairedCall]:
    """Every tool call in order, each paired with its own result, also where an id is used again."""
    pairs: list[PairedCall] = []
    waiting: dict[str | None, deque[int]] = {}
    for index, each in enumerate(messages):
        if each["tool_calls"]:
            # A later result belongs to the new call of that id, not to an old one that never got its own.
            waiting |= {call["id"]: deque() for call in each["tool_calls"]}
            for call in each["tool_calls"]:
                waiting[call["id"]].append(len(pairs))
                pairs.append(PairedCall(call, index, None))
        elif each["role"] == "tool" and (queue := waiting.get(each["tool_call_id"])):
            call, made_at, _ = pairs[number := queue.popleft()]
            pairs[number] = PairedCall(call, made_at, index)
    return pairs


def calls_in(messages: Sequence[Message]) -> list[ToolCall]:
    """The tool calls, each with the text of its result, or None if it has none."""
    return [
        {**call, "result": None if result_at is None else messages[result_at]["content"]}
        for call, _, result_at in pair_calls(messages)
    ]


def call_messages(calls: Sequence[ToolCall], text: str = "") -> list[Message]:
    """The assistant message that makes these calls, then a tool message for each result: `calls_in` undone."""
    made: list[Call] = [
        {"id": call["id"], "name": call["name"], "arguments": call["arguments"], "hosted": call["hosted"]}
        for call in calls
    ]
    results = (tool_message(call["id"], call["result"]) for call in calls if call["result"] is not None)
    return [{**message("assistant", text), "tool_calls": made}, *results]


def without_unpaired_calls(messages: list[Message]) -> list[Message]:
    """The history without calls that lack a result, or results that lack a call: APIs refuse both."""
    if not any(each["tool_calls"] or each["role"] == "tool" for each in messages):
        return messages
    pairs = [pair for pair in pair_calls(messages) if pair.result_at is not None]
    results = {pair.result_at for pair in pairs}
    kept: list[Message] = []
    for index, each in enumerate(messages):
        calls = [pair.call for pair in pairs if pair.made_at == index]
        if index in results if each["role"] == "tool" else calls or each["content"] or each["media"]:
            kept.append({**each, "tool_calls": calls})
    return kept


def is_pending(answer: list[Message]) -> bool:
    """Whether the assistant's last message makes a call that has no result."""
    for index in reversed(range(len(answer))):
        if answer[index]["role"] == "assistant":
            calls = calls_in(answer[index:]) if answer[index]["tool_calls"] else []
            return any(call["result"] is None and not call["hosted"] for call in calls)
    return False
