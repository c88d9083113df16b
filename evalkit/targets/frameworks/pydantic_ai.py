"""Pydantic AI."""

from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic_ai import AgentRunResult, DeferredToolRequests
from pydantic_ai import messages as native
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.capabilities import AbstractCapability, ReinjectSystemPrompt

from evalkit.data.messages.normalize import message
from evalkit.data.messages.schema import Message
from evalkit.data.messages.tool_calls import read_tool_definitions
from evalkit.targets.frameworks.adapter import (
    AgentInput,
    after_last_query,
    call_message,
    content_parts,
    merged,
    note_if_cut,
    result_message,
    waiting_for_approval,
    with_output,
)
from evalkit.targets.responder import Answer


def is_agent(value: Any) -> bool:
    return isinstance(value, AbstractAgent)


def fixed_instructions(agent: Any) -> str:
    return ""


@dataclass
class _Observer(AbstractCapability[Any]):
    """Notes the tools and the system prompt of each request. Both may differ from run to run."""

    drop_system_prompts: bool = False
    tools: dict[str, dict[str, Any]] = field(default_factory=dict)
    prompts: list[str] = field(default_factory=list)

    async def wrap_model_request(self, ctx: Any, *, request_context: Any, handler: Any) -> Any:
        if self.drop_system_prompts:
            kept = [
                replace(each, parts=[part for part in each.parts if part.part_kind != "system-prompt"])
                for each in request_context.messages
            ]
            request_context = replace(request_context, messages=kept)
        parameters = request_context.model_request_parameters
        self.tools |= {tool.name: vars(tool) for tool in parameters.function_tools}
        parts = (part for each in request_context.messages for part in each.parts)
        self.prompts = [part.content for part in parts if part.part_kind == "system-prompt"]
        self.prompts += (part.content for part in parameters.instruction_parts or ())
        return await handler(request_context)


async def run(agent: Any, given: AgentInput) -> tuple[Answer, Any]:
    replaced = given.instructions is not None
    observer = _Observer(drop_system_prompts=replaced)
    with agent.override(instructions=given.instructions) if replaced else nullcontext():
        result = await agent.run(
            _user_content(given.chat[-1]),
            message_history=given.memory or _history(given.chat[:-1]),
            deps=given.state,
            infer_name=False,
            # Given a history, an agent leaves out its system_prompt unless it is put back.
            capabilities=[observer] if replaced else [ReinjectSystemPrompt(), observer],
        )
    answer = _from_result(result)
    answer.tool_definitions = read_tool_definitions(list(observer.tools.values()))
    answer.instructions = "\n\n".join(observer.prompts)
    return answer, result.all_messages()


def read(value: Any) -> Answer | None:
    if isinstance(value, AgentRunResult):
        return _from_result(value)
    kinds = (native.ModelRequest, native.ModelResponse)
    if not isinstance(value, list) or not all(isinstance(each, kinds) for each in value):
        return None
    answer = Answer(after_last_query(_messages(value)), {"handoffs": []})
    for each in reversed(value):
        if any(part.part_kind == "user-prompt" for part in each.parts):
            break
        if each.kind == "response" and each.usage.total_tokens:
            answer.add(None, each.usage.input_tokens, each.usage.output_tokens)
    return answer


def _from_result(result: Any) -> Answer:
    # A structured answer arrives as the call of an output tool, which is no action of the agent's.
    messages = _messages(result.new_messages(), without=getattr(result, "_output_tool_name", None))
    answer = Answer([each for each in messages if each["role"] != "user"], {"handoffs": []})
    if isinstance(output := result.output, DeferredToolRequests):
        answer.error = waiting_for_approval([call.tool_name for call in output.approvals + output.calls])
    else:
        # The output is what the user gets. An output function or a validator may have changed the model's text.
        while answer.messages and answer.messages[-1]["role"] == "assistant":
            if answer.messages[-1]["tool_calls"]:
                break
            answer.messages.pop()
        answer.messages = with_output(answer.messages, output)
    note_if_cut(answer, result.response.finish_reason)
    if result.usage.total_tokens:
        answer.add(None, result.usage.input_tokens, result.usage.output_tokens)
    return answer


def _messages(given: list[Any], without: str | None = None) -> list[Message]:
    pieces = []
    for part in (part for each in given for part in each.parts):
        if without and getattr(part, "tool_name", None) == without:
            continue
        if isinstance(part, native.BaseToolCallPart):
            hosted = part.part_kind != "tool-call"
            pieces.append(call_message(part.tool_call_id, part.tool_name, part.args, hosted=hosted))
        elif isinstance(part, native.BaseToolReturnPart):
            pieces.append(result_message(part.tool_call_id, part.model_response_str()))
        elif part.part_kind == "retry-prompt" and part.tool_name:
            pieces.append(result_message(part.tool_call_id, part.model_response()))
        elif part.part_kind == "text":
            pieces.append(message("assistant", part.content))
        elif part.part_kind == "user-prompt":
            pieces.append(message("user"))
    return merged(pieces)


def _history(chat: list[dict[str, Any]]) -> list[Any]:
    history: list[Any] = []
    names: dict[str, str] = {}
    for each in chat:
        if each["role"] == "user":
            history.append(native.ModelRequest([native.UserPromptPart(_user_content(each))]))
        elif each["role"] == "tool":
            result = native.ToolReturnPart(names[each["tool_call_id"]], each["content"], each["tool_call_id"])
            history.append(native.ModelRequest([result]))
        else:
            parts: list[Any] = [native.TextPart(text) for kind, text in content_parts(each) if kind == "text"]
            for call in each.get("tool_calls", ()):
                names[call["id"]] = call["function"]["name"]
                parts.append(
                    native.ToolCallPart(names[call["id"]], call["function"]["arguments"], call["id"])
                )
            history.append(native.ModelResponse(parts))
    return history


def _user_content(chat_message: dict[str, Any]) -> Any:
    if isinstance(chat_message["content"], str):
        return chat_message["content"]
    return [
        value
        if kind == "text"
        else native.BinaryContent.from_data_uri(value)
        if value.startswith("data:")
        else native.ImageUrl(value)
        for kind, value in content_parts(chat_message)
    ]
