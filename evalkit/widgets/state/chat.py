"""The playground's conversation with a target."""

import secrets
from dataclasses import dataclass, field

import polars as pl

from evalkit.data.messages.schema import MESSAGES, TOOL_DEFINITIONS, Message, ToolDefinition
from evalkit.errors import RowError
from evalkit.jobs import Job
from evalkit.store.journal import Journal
from evalkit.targets.responder import Answer, TargetInput
from evalkit.targets.target import Target


@dataclass
class Chat:
    target: Target
    messages: list[Message] = field(default_factory=list)
    contexts: list[str | None] = field(default_factory=list)
    tools: list[ToolDefinition] | None = None
    # One for the whole chat, since an agent may keep its memory under it.
    id: str = field(default_factory=lambda: secrets.token_hex(6))

    def say(self, text: str) -> None:
        """Add the message and its answer. If the target fails, this raises and adds neither."""
        target, job, answers = self.target, Job(), list[Answer]()
        target.check_credentials()
        session = target.session(job, Journal())

        async def ask(question: TargetInput) -> None:
            answers.append(await target.answer(question, session, "chat"))

        question = target.row_prompt.question(
            {"query": text, "history": self.messages}, self.id, ongoing=True
        )
        session.run_each([question], ask)
        if not answers or answers[0].error:
            raise job.stopped or RowError(answers[0].error)
        self.messages = [*self.messages, *question.record[-1 if self.messages else 0 :], *answers[0].messages]
        self.contexts.append(answers[0].columns.get("context"))
        self.tools = answers[0].tool_definitions or self.tools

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
