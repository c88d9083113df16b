"""LangGraph's graphs, which include LangChain's agents, and LangChain's messages."""

from functools import reduce
from operator import add
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessageChunk, BaseMessage, convert_to_messages

from evalkit.data.messages.normalize import read_messages
from evalkit.data.messages.schema import Message
from evalkit.data.messages.tool_calls import first_of, read_tool_definitions
from evalkit.errors import SettingError
from evalkit.targets.frameworks.adapter import (
    AgentInput,
    call_message,
    handoffs,
    note_if_cut,
    result_message,
    waiting_for_approval,
    with_output,
)
from evalkit.targets.responder import Answer

_FINISH_REASONS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "reason")


def fixed_instructions(agent: Any) -> str:
    return (
        "A graph's system prompt is part of its nodes. Build a second graph, or give a function with a parameter "
        "named instructions."
    )


def is_agent(value: Any) -> bool:
    # LangChain's messages also lead here, and their users may not have LangGraph.
    kinds = {kind.__name__ for kind in type(value).__mro__}
    if "StateGraph" in kinds:
        raise SettingError("The graph has not been compiled. Give graph.compile().")
    if "Pregel" not in kinds:
        return False
    if "messages" not in value.channels:
        raise SettingError(
            "The graph's state has no messages, so evalkit cannot tell where the query goes. Give a function "
            'that calls it, such as lambda query: graph.invoke({"question": query})["answer"].'
        )
    return True


class _Observer(BaseCallbackHandler):
    """Notes what a graph's state does not show: prompts, tools, tokens, retrievals and calls in subgraphs."""

    run_inline = True

    def __init__(self) -> None:
        self.used = Answer()
        self.prompts: list[str] = []
        self.tools: list[Any] = []
        self.passages: list[str] = []
        # For each run of a tool: its call, then its result.
        self.calls: dict[Any, list[Message]] = {}

    def on_chat_model_start(self, serialized: Any, messages: Any, **details: Any) -> None:
        self.prompts += (each.text for each in messages[0] if each.type == "system")
        self.tools += (details.get("invocation_params") or {}).get("tools") or ()

    def on_llm_end(self, response: Any, **details: Any) -> None:
        _count_tokens(self.used, getattr(response.generations[0][0], "message", None))

    def on_retriever_end(self, documents: Any, **details: Any) -> None:
        self.passages += (document.page_content for document in documents)

    def on_tool_start(self, serialized: Any, input_str: str, *, run_id: Any, **details: Any) -> None:
        identifier = details.get("tool_call_id") or str(run_id)
        arguments = details.get("inputs")
        call = call_message(identifier, serialized["name"], input_str if arguments is None else arguments)
        self.calls[run_id] = [call]

    def on_tool_end(self, output: Any, *, run_id: Any, **details: Any) -> None:
        call = self.calls[run_id][0]["tool_calls"][0]
        self.calls[run_id].append(result_message(call["id"], getattr(output, "content", output)))

    def on_tool_error(self, error: BaseException, *, run_id: Any, **details: Any) -> None:
        self.on_tool_end(f"Error: {type(error).__name__}", run_id=run_id)


async def run(agent: Any, given: AgentInput) -> tuple[Answer, Any]:
    from langgraph.checkpoint.memory import InMemorySaver

    # A graph with a checkpointer keeps more than messages between turns. It gets a new one for each
    # conversation, so that tests neither read nor write the user's store.
    graph = given.memory or (agent.copy({"checkpointer": InMemorySaver()}) if agent.checkpointer else agent)
    sent = convert_to_messages(given.chat[-1:] if given.memory else given.chat)
    sent[-1].id = query_id = f"{given.conversation_id}-{len(given.chat)}"
    observer = _Observer()
    config = {"callbacks": [observer], "configurable": {"thread_id": given.conversation_id}}
    result = await graph.ainvoke({"messages": sent}, config, context=given.state)
    answer = _from_state(result, query_id)
    known = {call["id"] for each in answer.messages for call in each["tool_calls"]}
    unlisted = [pair for pair in observer.calls.values() if pair[0]["tool_calls"][0]["id"] not in known]
    answer.messages[-1:-1] = [each for pair in unlisted for each in pair]
    answer.input_tokens, answer.output_tokens = observer.used.input_tokens, observer.used.output_tokens
    answer.tool_definitions = list(
        {tool["name"]: tool for tool in read_tool_definitions(observer.tools)}.values()
    )
    answer.instructions = "\n\n".join(dict.fromkeys(observer.prompts))
    if observer.passages:
        answer.columns["context"] = "\n\n".join(dict.fromkeys(observer.passages))
    return answer, graph if agent.checkpointer else None


def read(value: Any) -> Answer | None:
    if isinstance(value, dict):
        return _from_state(value)
    if not isinstance(value, list) or not all(isinstance(each, BaseMessage) for each in value):
        return None
    streamed = all(isinstance(each, AIMessageChunk) for each in value)
    return _from_state({"messages": [reduce(add, value)] if streamed else value})


def _from_state(state: dict[str, Any], query_id: str | None = None) -> Answer:
    messages = convert_to_messages(state["messages"])
    # Nodes may add user messages of their own, so the query is found by its id where that is known.
    queries = [index for index, each in enumerate(messages) if query_id and each.id == query_id]
    queries = queries or [index for index, each in enumerate(messages) if each.type == "human"]
    new = [
        each for each in messages[queries[-1] + 1 if queries else 0 :] if each.type not in ("human", "system")
    ]
    answer = Answer(read_messages(list(map(_as_chat, new))))
    answer.columns["handoffs"] = handoffs([each.name for each in new if each.type != "tool"])
    for each in new:
        _count_tokens(answer, each)
    if (structured := state.get("structured_response")) is not None:
        answer.messages = with_output(_without_output(answer.messages, type(structured).__name__), structured)
    for details in (each.response_metadata for each in new[-1:]):
        note_if_cut(answer, first_of(details.get("incomplete_details") or details, *_FINISH_REASONS))
    if state.get("__interrupt__"):
        answer.error = waiting_for_approval(["an interrupt"])
    return answer


def _as_chat(native: Any) -> dict[str, Any]:
    if native.type == "tool":
        return {"role": "tool", "content": native.content, "tool_call_id": native.tool_call_id}
    calls = [*getattr(native, "tool_calls", ()), *getattr(native, "invalid_tool_calls", ())]
    content = native.content or native.additional_kwargs.get("refusal") or ""
    return {"role": "assistant", "content": content, "tool_calls": calls}


def _without_output(messages: list[Message], schema: str) -> list[Message]:
    """The messages without a structured answer's raw form: its JSON text, or the call that delivered it."""
    if messages and messages[-1]["role"] == "assistant" and not messages[-1]["tool_calls"]:
        return messages[:-1]
    names = [call["name"] for each in messages[-2:] for call in each["tool_calls"]]
    return messages[:-2] if names == [schema] else messages


def _count_tokens(answer: Answer, native: Any) -> None:
    if usage := getattr(native, "usage_metadata", None):
        answer.add(None, usage["input_tokens"], usage["output_tokens"])
