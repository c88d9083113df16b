"""The playground's conversation with a target."""

import secrets
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

import polars as pl

from evalkit.data.messages.schema import MESSAGES, TOOL_DEFINITIONS, Message, ToolDefinition
from evalkit.errors import RowError
from evalkit.jobs import Job
from evalkit.store.journal import Journal
from evalkit.targets.conversation import Conversation
from evalkit.targets.responder import Answer, recorded
from evalkit.targets.session import Session
from evalkit.targets.target import Target

T = TypeVar("T")


@dataclass
class Chat:
    target: Target
    messages: list[Message] = field(default_factory=list)
    contexts: list[str | None] = field(default_factory=list)
    tools: list[ToolDefinition] | None = None
    # The last message that `send` took, and its outcome, until a page has shown that.
    pending: tuple[str, Future[None]] | None = None

    def __post_init__(self) -> None:
        # One id for the whole chat, since an agent may keep its memory under it.
        self._conversation = Conversation(self.target, secrets.token_hex(6))

    def send(self, text: str) -> None:
        """Say it in the background, so that the exchange outlasts the page that began it."""
        worker = ThreadPoolExecutor(1)
        self.pending = text, worker.submit(self.say, text)
        worker.shutdown(wait=False)

    def say(self, text: str) -> None:
        """Add the message and its answer. If the target fails, this raises and adds neither."""
        target, conversation = self.target, self._conversation
        target.check_credentials()
        target.check_state([])
        question = target.row_prompt.question(
            {"query": text, "history": self.messages}, conversation.id, ongoing=True
        )

        async def ask(session: Session) -> Answer:
            return await conversation.ask(question, await conversation.set_up(session), "chat")

        answer = self._run(ask)
        if answer.error:
            raise RowError(answer.error)
        added = [question.record[-1], *answer.messages] if self.messages else recorded(question, answer)
        self.messages = [*self.messages, *added]
        self.contexts.append(answer.columns.get("context"))
        self.tools = answer.tool_definitions or self.tools

    def end(self) -> None:
        """Run the target's tear-down, if its set-up has run."""
        self._run(self._conversation.tear_down)

    def _run(self, work: Callable[[Session], Awaitable[T]]) -> T:
        session, results = self.target.session(Job(), Journal()), []

        async def keep(session: Session) -> None:
            results.append(await work(session))

        session.run_each([session], keep)
        if session.job.stopped:
            raise session.job.stopped
        return results[0]

    def turns(self) -> pl.DataFrame:
        """One row for each reply."""
        ends = [at for at, each in enumerate(self.messages) if each["role"] == "user"][1:]
        talks = [self.messages[:end] for end in (*ends, len(self.messages))]
        columns = [pl.Series("messages", talks, MESSAGES)]
        if any(self.contexts):
            columns.append(pl.Series("context", self.contexts, pl.String))
        if self.tools:
            columns.append(pl.Series("tool_definitions", [self.tools] * len(talks), TOOL_DEFINITIONS))
        return pl.DataFrame(columns)
