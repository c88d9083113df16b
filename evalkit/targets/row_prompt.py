"""Builds what a target is sent for a row: its history, query and media, and the columns that a prompt names."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import polars as pl

from evalkit.data.fields.placeholders import sole_name
from evalkit.data.messages.normalize import message
from evalkit.data.messages.schema import Message
from evalkit.data.rows import Rows
from evalkit.errors import DataError, MappingError, RowError, SettingError, did_you_mean
from evalkit.targets.agent import Agent
from evalkit.targets.hosted import HostedAgent
from evalkit.targets.responder import Responder, TargetInput
from evalkit.targets.templates import Template, as_text, fill, placeholders, stray_placeholders

_QUERY, _MESSAGES = "item.query", "item.messages"
_WITH_MEDIA = {_MESSAGES, "item.media", "item.image_url", "item.audio_data"}


class RowPrompt:
    """A target's prompt and instructions, ready to be filled from rows."""

    def __init__(
        self, responder: Responder, prompt: Template | None, instructions: str | None, offer_tools: bool
    ) -> None:
        self._label, self._how_to_send = responder.label, responder.how_to_send
        self._instructions, self._offer_tools = instructions, offer_tools
        # An Agent gets its instructions as a system message. Other targets get them apart from the messages.
        self._agent = responder if isinstance(responder, Agent) else None
        hosted = responder if isinstance(responder, HostedAgent) else None
        # A JSON prompt is a hosted agent's whole body. Any other target gets it as the message's text.
        self.body = prompt if hosted and not isinstance(prompt, str) else None
        self._shown_body = hosted.shown(self.body) if hosted else None
        self._reads = placeholders(self.body) if self.body else responder.reads
        # A prompt that is only {{item.query}} or {{item.messages}} chooses whether the history is sent.
        alone = sole_name(prompt.strip()) if isinstance(prompt, str) else None
        if alone == _MESSAGES and _MESSAGES not in self._reads:
            raise SettingError(f"{self._label} cannot be sent the history. {self._how_to_send(_MESSAGES)}")
        self._query_alone = alone == _QUERY
        self._prompt = None if self.body or alone in (_QUERY, _MESSAGES) else prompt
        self._in_prompt = placeholders(self._prompt)
        self._names = self._in_prompt | placeholders(instructions) | placeholders(self._shown_body)
        self.quotes_history = _MESSAGES in self._in_prompt
        self._fills_history = _MESSAGES in self._in_prompt | placeholders(instructions)
        self.rewrites_query = self._prompt is not None
        self._validate()

    def _validate(self) -> None:
        if self._instructions is not None and "instructions" not in self._reads | self._in_prompt:
            raise SettingError(
                f"The instructions of {self._label} cannot be replaced. {self._how_to_send('instructions')}"
            )
        for stray in stray_placeholders([self._prompt, self._shown_body]):
            raise SettingError(
                f"{{{{{stray}}}}} is not a placeholder. For a column, write {{{{item.{stray}}}}}."
            )
        if self._prompt is not None and not any(name.startswith("item.") for name in self._in_prompt):
            raise SettingError(
                "The prompt has no placeholder such as {{item.query}}, so all rows would send the same. "
                "For a system prompt, use instructions=."
            )
        if self._shown_body is not None and not any(name.startswith("item.") for name in self._reads):
            raise SettingError(
                f"The body of {self._label} sends nothing of a row. Put {{{{item.query}}}} in it."
            )
        if self._prompt is not None and not self._reads & {_QUERY, _MESSAGES}:
            raise SettingError(
                f"The prompt would not reach {self._label}. Put {{{{item.query}}}} in its body."
            )

    @cached_property
    def columns(self) -> list[str]:
        """The columns that the prompt, instructions and body read, besides the query and the history."""
        items = self._names - {_QUERY, _MESSAGES}
        return sorted(name.removeprefix("item.") for name in items if name.startswith("item."))

    @property
    def _needs_query(self) -> bool:
        used = self._reads if self._prompt is None else self._in_prompt
        return bool(used & {_QUERY, _MESSAGES})

    def items(self, rows: Rows) -> pl.DataFrame:
        """The fields of each row that `question` reads."""
        literal = [name for name in self.columns if name in rows.table.columns]
        tools = ["tool_definitions"] if self._offer_tools else []
        for name in ["query"] * self._needs_query + self.columns + tools:
            if name not in literal:
                rows.fields.require(name, f"The target {self._label}")
        read = rows.read(
            ["query", "history", "media", "scripted_turns", *self.columns, *tools], unanswered=True
        )
        if "history" in read.columns and {"trace_id", "agent"} <= set(rows.table.columns) and not self._agent:
            # A trace has the system prompt of the agent as it was then. Today's agent has its own.
            read = read.with_columns(pl.col("history").list.filter(pl.element().struct["role"] != "system"))
        return read.with_columns(rows.table[name] for name in literal if name not in read.columns)

    def check(self, rows: Rows) -> None:
        faults = [self._fault(item) for item in self.items(rows).head(200).iter_rows(named=True)]
        if faults and all(faults):
            raise DataError(f"No row can be sent to {self._label}. {faults[0]}")

    def check_conversation(self, columns: list[str], private: list[str]) -> None:
        """Raise if a simulated user's messages would not reach the target, or if its scenario would."""
        if not self._needs_query:
            raise SettingError(f"The user's messages would not reach {self._label}. Use {{{{item.query}}}}.")
        for name in self.columns:
            if name in private:
                raise SettingError(
                    f"{{{{item.{name}}}}} would show the agent what only its user knows. Remove it."
                )
            if name not in columns:
                raise MappingError(f"The scenarios have no column {name!r}.{did_you_mean(name, columns)}")

    def _fault(self, item: Mapping[str, Any]) -> str | None:
        """Why the row cannot be sent, if it cannot."""
        if item.get("media") and not self._reads & _WITH_MEDIA:
            return f"The row has an image or audio, which it would not get. {self._how_to_send(_MESSAGES)}"
        if self._needs_query and not (item.get("query") or "").strip() and not item.get("media"):
            return "The row has no query."
        return None

    def question(
        self, item: Mapping[str, Any], conversation_id: str, *, ongoing: bool = False
    ) -> TargetInput:
        """The question for one row. An `ongoing` conversation keeps its history, whatever the prompt says."""
        if fault := self._fault(item):
            raise RowError(fault)
        history: list[Message] = item.get("history") or []
        values = {f"item.{name}": item.get(name) for name in ("query", *self.columns)}
        values["conversation_id"] = conversation_id
        asked = message("user", item.get("query") or "", media=item.get("media"))
        if self._fills_history:
            values[_MESSAGES] = _spoken([*history, asked])
        override = None if self._instructions is None else fill(self._instructions, values)
        values["instructions"] = override
        system = self._agent.instructions if self._agent and override is None else override
        if system is not None:
            history = [each for each in history if each["role"] != "system"]
        opening = [message("system", system)] if system else []
        record = [*opening, *history, asked]
        if self._prompt is not None:
            asked = message("user", as_text(fill(self._prompt, values)), media=asked["media"])
            values[_QUERY] = asked["content"]
            record[-1] = record[-1] if "query" in item else asked
        sent = history
        if self.quotes_history or (self._query_alone and not ongoing):
            sent = [each for each in history if each["role"] == "system"]
        sent = [*(opening if self._agent else []), *sent, asked]
        tools = item.get("tool_definitions") if self._offer_tools else None
        return TargetInput(sent, record, values, override, conversation_id, self.body, tools or [])

    def preview(self, rows: Rows) -> str:
        item = self.items(rows).row(0, named=True)
        question = self.question(item, "CONVERSATION_ID")
        if self._shown_body:
            return as_text(fill(self._shown_body, {**question.values, _MESSAGES: _spoken(question.messages)}))
        shown = question.messages if _MESSAGES in self._reads else question.messages[-1:]
        if question.instructions and not self._agent:
            shown = [message("system", question.instructions), *shown]
        return "\n\n".join(
            " ".join([f"{each['role']}: {each['content']}", *(f"[{part['kind']}]" for part in each["media"])])
            for each in shown
        )


def _spoken(messages: list[Message]) -> list[dict[str, str]]:
    return [{"role": each["role"], "content": each["content"]} for each in messages if each["content"]]
