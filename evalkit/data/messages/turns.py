"""Finding the turns of a conversation, by roles alone."""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

from evalkit.data.messages.schema import Media, Message, ToolCall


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


def calls_in(messages: Iterable[Message]) -> list[ToolCall]:
    """The calls, each with its own result, also where an id is used again."""
    calls: list[ToolCall] = []
    waiting: dict[str | None, deque[ToolCall]] = defaultdict(deque)
    for each in messages:
        if each["tool_calls"]:
            made: list[ToolCall] = [{**call, "result": None} for call in each["tool_calls"]]
            # A later result belongs to the new call of that id, not to an old one that never got its own.
            for call in made:
                waiting.pop(call["id"], None)
            for call in made:
                waiting[call["id"]].append(call)
            calls += made
        elif each["role"] == "tool" and (queue := waiting.get(each["tool_call_id"])):
            queue.popleft()["result"] = each["content"]
    return calls


def is_pending(answer: list[Message]) -> bool:
    """Whether the assistant's last message makes a call that has no result."""
    for index in reversed(range(len(answer))):
        if answer[index]["role"] == "assistant":
            calls = calls_in(answer[index:]) if answer[index]["tool_calls"] else []
            return any(call["result"] is None and not call["hosted"] for call in calls)
    return False
