"""Prompt agents: a model, instructions and Python tools. A bare model is an agent with neither."""

import json
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

from evalkit.data.messages.normalize import message, read_messages
from evalkit.data.messages.schema import Call, Message, ToolDefinition
from evalkit.data.messages.turns import without_unpaired_calls
from evalkit.errors import RowError, SettingError
from evalkit.models.client import complete
from evalkit.models.model import Model, as_model
from evalkit.models.requests import ORIGINAL, Json, Request
from evalkit.settings import name_of
from evalkit.store.verdict_cache import cache_key
from evalkit.targets.python_tools import Tool
from evalkit.targets.responder import Answer, TargetInput, as_chat
from evalkit.targets.session import Session


@dataclass(frozen=True)
class Agent:
    """A model with instructions and Python tools.

    Args:
        model: The model, or its name.
        instructions: The system prompt.
        tools: Plain or async functions. The model is told their names, annotations and docstrings, but
            not the keywords that `functools.partial` has bound. A parameter named `state` gets what the
            target's `setup` returned. A tool's exception is its result.
        name: What runs and reports call the agent. By default, the model's name.
        max_steps: How many model replies it may take to answer one message. After that the row has failed.
    """

    model: Model | str
    instructions: str | None = None
    tools: Sequence[Callable[..., Any]] = ()
    _: KW_ONLY
    name: str | None = None
    max_steps: int = 10
    _tools: dict[str, Tool] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        functions = (self.tools,) if callable(self.tools) else tuple(self.tools or ())
        tools = {tool.name: tool for tool in (Tool(function, stateful=True) for function in functions)}
        if len(tools) < len(functions):
            raise SettingError("Two of the agent's tools have the same name. Rename one.")
        if not isinstance(self.instructions, str | None):
            raise SettingError("An agent's instructions are text. Pass its tools as tools=[...].")
        if not isinstance(self.max_steps, int) or self.max_steps < 1:
            raise SettingError(f"max_steps is {self.max_steps!r}. Give a whole number from 1 up.")
        for name, value in {"model": as_model(self.model), "tools": functions, "_tools": tools}.items():
            object.__setattr__(self, name, value)

    @property
    def label(self) -> str:
        return self.name or as_model(self.model).name

    @property
    def reads(self) -> set[str]:
        return {"item.messages", "instructions"}

    @cached_property
    def stateless_tools(self) -> dict[str, Tool]:
        """The tools of a target that has no set-up. A parameter named state is then one like any other."""
        pairs = zip(self._tools.items(), self.tools, strict=True)
        return {
            name: Tool(function, stateful=False) if tool.takes_state else tool
            for (name, tool), function in pairs
        }

    def _tools_in(self, session: Session) -> dict[str, Tool]:
        return self._tools if session.is_stateful else self.stateless_tools

    def how_to_send(self, name: str) -> str:
        return ""

    async def answer(self, question: TargetInput, session: Session, key: str) -> Answer:
        if kept := session.kept(key):
            return Answer(**kept)
        answer = Answer(
            tool_definitions=[tool.definition for tool in self._tools_in(session).values()] or question.tools
        )
        try:
            await self._loop(question, answer, session, key)
        except RowError as error:
            answer.error = str(error)
        else:
            session.keep(key, vars(answer))
        return answer

    async def _loop(self, question: TargetInput, answer: Answer, session: Session, key: str) -> None:
        offered = [_as_chat_tool(definition) for definition in answer.tool_definitions or []]
        chat = [
            _with_original(each, question, session)
            for each in await as_chat(without_unpaired_calls(question.messages))
        ]
        for step in range(self.max_steps):
            reply = session.kept(f"{key}:{step}") or await self._reply(chat, offered, session)
            answer.add(reply["seconds"], reply["input_tokens"], reply["output_tokens"])
            calls: list[Call] = reply["tool_calls"]
            added: list[Message] = [{**message("assistant", reply["text"]), "tool_calls": calls}]
            # Only the Responses API's own items have the calls that the provider ran.
            answer.messages += reply["messages"] or added
            if reply["finish_reason"] == "length":
                answer.columns["finish_reason"] = "length"
            if not self._tools or not calls:
                return
            # Journalled before any tool runs, so that a resume replays this step and does not act twice.
            session.keep(f"{key}:{step}", reply)
            if step + 1 < self.max_steps:
                for place, call in enumerate(calls):
                    added.append(await self._result(call, answer, session, f"{key}:{step}:{place}"))
                    answer.messages.append(added[-1])
                said, *results = await as_chat(added)
                chat = [*chat, said | {ORIGINAL: reply.get("original", {})}, *results]
                if not reply["messages"]:
                    question.memory[_original_key(said, question)] = reply.get("original")
                    session.keep(_original_key(said, question), reply.get("original"))
        answer.error = f"The agent was still calling tools after {self.max_steps} replies (its max_steps)."

    async def _reply(self, chat: list[Any], tools: list[Any], session: Session) -> dict[str, Any]:
        reply = await complete(
            as_model(self.model), Request(chat, tools=tools or None), session.job, "target"
        )
        return {
            "text": reply.text,
            "tool_calls": reply.tool_calls,
            "messages": read_messages(reply.output),
            "original": reply.original,
            "finish_reason": reply.finish_reason,
            "seconds": reply.seconds,
            "input_tokens": reply.usage.input_tokens,
            "output_tokens": reply.usage.output_tokens,
        }

    async def _result(self, call: Call, answer: Answer, session: Session, key: str) -> Message:
        if tool := self._tools_in(session).get(call["name"]):
            result, seconds = await tool.run(call, session, key)
            answer.add(seconds)
        else:
            result = f"Error: there is no tool named {call['name']}. The tools are: {', '.join(self._tools)}."
        return {**message("tool", result), "tool_call_id": call["id"]}

    def to_spec(self) -> dict[str, Any]:
        spec = {
            "model": as_model(self.model).to_spec(),
            "instructions": self.instructions,
            "tools": [name_of(function) for function in self.tools],
            "name": self.name,
            "max_steps": self.max_steps,
        }
        return {"agent": {key: value for key, value in spec.items() if value}}


def _with_original(said: Json, question: TargetInput, session: Session) -> Json:
    """An earlier turn's tool calls go back as the provider wrote them, with the reasoning that it wants back."""
    key = _original_key(said, question) if said.get("tool_calls") else None
    # The conversation's memory has them, unless it has been resumed.
    original = key and (question.memory.get(key) or session.kept(key))
    return said | {ORIGINAL: original} if original else said


def _original_key(said: Json, question: TargetInput) -> str:
    calls = (
        f"{call['id']} {call['function']['name']} {call['function']['arguments']}"
        for call in said["tool_calls"]
    )
    return f"original:{question.conversation_id}:{cache_key(' '.join(calls).encode(errors='replace')).hex()}"


def _as_chat_tool(definition: ToolDefinition) -> dict[str, Any]:
    try:
        parameters = json.loads(definition["parameters"] or "{}") or {"type": "object", "properties": {}}
    except json.JSONDecodeError:
        raise RowError(f"The parameters of the tool {definition['name']} are not a JSON schema.") from None
    return {"type": "function", "function": {**definition, "parameters": parameters}}
