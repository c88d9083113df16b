"""Microsoft Agent Framework."""

import copy
from typing import Any

import agent_framework as native

from evalkit.data.messages.normalize import message
from evalkit.data.messages.schema import Message
from evalkit.data.messages.tool_calls import read_tool_definitions
from evalkit.errors import RowError, SettingError
from evalkit.targets.frameworks.adapter import (
    AgentInput,
    after_last_query,
    call_message,
    content_parts,
    handoffs,
    merged,
    note_if_cut,
    only_actions,
    result_message,
    waiting_for_approval,
)
from evalkit.targets.responder import Answer
from evalkit.targets.templates import as_text

# With 1.19, a session's later turns reached the model without the earlier queries.
if tuple(map(int, native.__version__.split(".")[:2])) < (1, 23):
    raise ImportError("agent-framework-core<1.23")

# Where a response lists the tools that its model was offered.
_OFFERED_TOOLS = "agent_framework.evaluation"
_ARGUMENTS = ("arguments", "inputs", "commands", "actions")
_RESULTS = ("result", "output", "outputs", "exception")


def is_agent(value: Any) -> bool:
    if isinstance(value, native.Workflow | native.WorkflowAgent):
        raise SettingError(
            "A workflow keeps one conversation's state, so rows cannot share it. Give its builder, without .build()."
        )
    return isinstance(value, native.BaseAgent) or _is_builder(value)


def _is_builder(value: Any) -> bool:
    return type(value).__name__.endswith("Builder") and hasattr(value, "build")


def fixed_instructions(agent: Any) -> str:
    return "" if hasattr(agent, "default_options") else "Set them on the agents that it is made of."


async def run(agent: Any, given: AgentInput) -> tuple[Answer, Any]:
    with_state = {} if given.state is None else {"function_invocation_kwargs": {"state": given.state}}
    if _is_builder(agent):
        # A new workflow for each turn, which is given the whole history.
        return _from_workflow(
            await agent.build().run(list(map(_native_message, given.chat)), **with_state)
        ), None
    options = getattr(agent, "default_options", {})
    if given.instructions is not None:
        # The instructions of a run are added to the agent's own, so a copy has to carry them.
        agent = copy.copy(agent)
        agent.default_options = options = {**options, "instructions": given.instructions}
    session = given.memory or agent.create_session()
    response = await agent.run(
        list(map(_native_message, given.chat[-1:] if given.memory else given.chat)),
        session=session,
        **with_state,
    )
    answer = _from_response(response)
    answer.instructions = str(options.get("instructions") or "")
    return answer, session


def read(value: Any) -> Answer | None:
    if isinstance(value, list) and all(isinstance(each, native.WorkflowEvent) for each in value):
        return _from_workflow(value)
    if isinstance(value, native.AgentResponse | native.ChatResponse):
        raw = value.raw_representation
        if isinstance(raw, list) and any(isinstance(each, native.WorkflowEvent) for each in raw):
            raise RowError(
                "A workflow's as_agent() leaves the tool calls out. Return `await workflow.run(...)`."
            )
        return _from_response(value)
    if isinstance(value, list) and all(isinstance(each, native.AgentResponseUpdate) for each in value):
        return _from_response(native.AgentResponse.from_updates(value))
    if isinstance(value, list) and all(isinstance(each, native.Message) for each in value):
        return _from_response(native.AgentResponse(messages=value))
    return None


def _from_workflow(events: list[Any]) -> Answer:
    """The calls of all its agents, and its output as the text."""
    answer, speakers, tools = Answer(), [], dict[str, Any]()
    outputs = [event for event in events if event.type == "output"]
    heard = {event.executor_id for event in outputs if isinstance(event.data, native.AgentResponse)}
    for event in events:
        if event.type == "executor_completed" and (response := _own_response(event)):
            part = _from_response(response)
            # What an agent only tells the next one is no part of the answer.
            answer.messages += part.messages if event.executor_id in heard else only_actions(part.messages)
            answer.add(None, part.input_tokens, part.output_tokens)
            answer.error = answer.error or part.error
            speakers.append(event.executor_id)
            tools |= {tool["name"]: tool for tool in part.tool_definitions or ()}
    for event in outputs:
        if event.executor_id not in heard.intersection(speakers):
            said = read(event.data) or read([event.data])
            answer.messages += said.messages if said else [message("assistant", as_text(event.data))]
    # A handoff workflow ends each turn by asking for the user's next message.
    asked = {type(event.data).__name__ for event in events if event.type == "request_info"}
    answer.error = answer.error or waiting_for_approval(sorted(asked - {"HandoffAgentUserRequest"}))
    answer.columns, answer.tool_definitions = {"handoffs": handoffs(speakers)}, list(tools.values())
    return answer


def _own_response(event: Any) -> Any:
    """The response that an executor's agent gave, if it is an agent. Other executors only pass responses on."""
    for sent in event.data if isinstance(event.data, list) else ():
        if isinstance(sent, native.AgentExecutorResponse) and sent.executor_id == event.executor_id:
            return sent.agent_response
        if isinstance(sent, native.AgentResponse) and _OFFERED_TOOLS in sent.additional_properties:
            return sent
    return None


def _from_response(response: Any) -> Answer:
    contents = [(each.role, content) for each in response.messages for content in each.contents]
    pieces = [piece for role, content in contents if (piece := _piece(role, content))]
    speakers = [each.author_name for each in response.messages if each.role == "assistant"]
    answer = Answer(after_last_query(merged(pieces)), {"handoffs": handoffs(speakers)})
    if getattr(response, "_response_format", None):
        answer.messages[:-1] = only_actions(answer.messages[:-1])
    note_if_cut(answer, response.finish_reason)
    if offered := response.additional_properties.get(_OFFERED_TOOLS):
        answer.tool_definitions = read_tool_definitions(
            [{"name": name, **tool} for name, tool in offered.items()]
        )
    usage = response.usage_details or {}
    answer.add(None, usage.get("input_token_count"), usage.get("output_token_count"))
    paused = [
        getattr(each.function_call, "name", each.type) for _, each in contents if each.user_input_request
    ]
    errors = [f"The agent reported an error: {each.message}" for _, each in contents if each.type == "error"]
    answer.error = waiting_for_approval(paused) or next(iter(errors), None)
    return answer


def _piece(role: str, content: Any) -> Message | None:
    if content.type == "text":
        return message("assistant" if role == "assistant" else "user", content.text or "")
    identifier = content.call_id or content.image_id or ""
    if content.type.endswith("_call"):
        name = content.name or content.tool_name or content.type.removesuffix("_tool_call")
        return call_message(
            identifier, name, _first(content, _ARGUMENTS), hosted=content.type != "function_call"
        )
    if content.type.endswith("_result"):
        return result_message(identifier, _first(content, _RESULTS))
    return None


def _first(content: Any, names: tuple[str, ...]) -> Any:
    value = next((value for name in names if (value := getattr(content, name, None)) is not None), None)
    if isinstance(value, list) and all(isinstance(each, native.Content) for each in value):
        return "\n".join(each.text or each.stdout or f"[{each.type}]" for each in value)
    return value


def _native_message(chat_message: dict[str, Any]) -> Any:
    if chat_message["role"] == "tool":
        result = native.Content.from_function_result(
            chat_message["tool_call_id"], result=chat_message["content"]
        )
        return native.Message("tool", [result])
    contents = [
        native.Content.from_text(value)
        if kind == "text"
        else native.Content.from_uri(value, media_type=None if value.startswith("data:") else "image/*")
        for kind, value in content_parts(chat_message)
    ]
    for call in chat_message.get("tool_calls", ()):
        contents.append(native.Content.from_function_call(call["id"], **call["function"]))
    return native.Message(chat_message["role"], contents)
