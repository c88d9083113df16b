"""The OpenAI Agents SDK."""

from typing import Any

import agents
from agents.items import RunItemBase
from agents.result import RunResultBase
from agents.run import CallModelData, ModelInputData

from evalkit.data.messages.normalize import read_messages
from evalkit.data.messages.schema import ToolDefinition
from evalkit.data.messages.tool_calls import read_tool_definitions
from evalkit.errors import RowError
from evalkit.targets.frameworks.adapter import AgentInput, waiting_for_approval, with_output
from evalkit.targets.responder import Answer


def is_agent(value: Any) -> bool:
    return isinstance(value, agents.Agent)


def fixed_instructions(agent: Any) -> str:
    return ""


async def run(agent: Any, given: AgentInput) -> tuple[Answer, Any]:
    prompts: list[str | None] = []
    tools: dict[str, Any] = {}

    async def before_model_call(call: CallModelData[Any]) -> ModelInputData:
        if given.instructions is not None and call.agent is agent:
            call.model_data.instructions = given.instructions
        prompts.append(call.model_data.instructions)
        if call.agent.mcp_servers:
            listed = await call.agent.get_mcp_tools(agents.RunContextWrapper(call.context))
            tools.update((tool.name, tool) for tool in listed)
        return call.model_data

    # After a handoff, the next message goes to the agent that took over.
    current, history = given.memory or (agent, _items(given.chat[:-1]))
    result = await agents.Runner.run(
        current,
        history + _items(given.chat[-1:]),
        context=given.state,
        run_config=agents.RunConfig(call_model_input_filter=before_model_call),
    )
    answer = _from_result(result)
    answer.tool_definitions = [*(answer.tool_definitions or []), *_definitions(list(tools.values()))]
    answer.instructions = "\n\n".join(dict.fromkeys(filter(None, prompts)))
    return answer, (result.last_agent, result.to_input_list())


def read(value: Any) -> Answer | None:
    if isinstance(value, RunResultBase):
        if not getattr(value, "is_complete", True):
            raise RowError("It returned a streamed run that has not ended. Read its events first.")
        return _from_result(value)
    if isinstance(value, list) and all(isinstance(item, RunItemBase) for item in value):
        return _from_items(value)
    return None


def _from_result(result: Any) -> Answer:
    answer = _from_items(result.new_items)
    answer.messages = with_output(answer.messages, result.final_output)
    answer.error = waiting_for_approval([str(item.name) for item in result.interruptions])
    usage = result.context_wrapper.usage
    if usage.total_tokens:
        answer.add(None, usage.input_tokens, usage.output_tokens)
    return answer


def _from_items(items: list[Any]) -> Answer:
    handoffs = [item.target_agent.name for item in items if item.type == "handoff_output_item"]
    tools = []
    for agent in {id(item.agent): item.agent for item in items}.values():
        tools += agent.tools
        tools += (
            each if isinstance(each, agents.Handoff) else agents.handoff(each) for each in agent.handoffs
        )
    messages = read_messages([item.to_input_item() for item in items if item.type != "tool_approval_item"])
    return Answer(messages, {"handoffs": handoffs}, _definitions(tools))


def _definitions(tools: list[Any]) -> list[ToolDefinition]:
    described = [
        {"name": tool.tool_name, "description": tool.tool_description, "parameters": tool.input_json_schema}
        if isinstance(tool, agents.Handoff)
        else {
            "name": tool.name,
            "description": getattr(tool, "description", ""),
            "parameters": getattr(tool, "params_json_schema", None),
        }
        for tool in tools
    ]
    return read_tool_definitions(list({tool["name"]: tool for tool in described}.values()))


def _items(chat: list[dict[str, Any]]) -> list[Any]:
    """Chat messages as Responses input items."""
    items: list[Any] = []
    for each in chat:
        content = each["content"]
        if each["role"] == "tool":
            items.append({"type": "function_call_output", "call_id": each["tool_call_id"], "output": content})
        elif content:
            parts = content if isinstance(content, str) else list(map(_part, content))
            items.append({"role": each["role"], "content": parts})
        for call in each.get("tool_calls", ()):
            items.append({"type": "function_call", "call_id": call["id"], **call["function"]})
    return items


def _part(part: dict[str, Any]) -> dict[str, Any]:
    if part["type"] == "image_url":
        return {"type": "input_image", "image_url": part["image_url"]["url"], "detail": "auto"}
    return {**part, "type": "input_text"} if part["type"] == "text" else part
