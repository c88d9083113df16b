"""What differs between the frameworks: results, handoffs, approvals, structured answers and their own state."""

import json
import sys
from types import ModuleType

import polars as pl
import pytest
from pydantic import BaseModel

import evalkit as ek
from evalkit.errors import SettingError
from tests.support.answers import Answer
from tests.support.frameworks import (
    langgraph_agent,
    langgraph_model,
    microsoft_agent,
    openai_agent,
    pydantic_agent,
    text_of,
)

agents = pytest.importorskip("agents")
agent_framework = pytest.importorskip("agent_framework")
pydantic_ai = pytest.importorskip("pydantic_ai")
graphs = pytest.importorskip("langgraph.graph")

ROW = pl.DataFrame({"query": ["Q"]})


class Count(BaseModel):
    items: int


def stock(sku: str) -> str:
    """Count an item."""
    return "3"


def calling(name, arguments, answer="Three."):
    def reply(body):
        if body["model"] == "user":
            return {"message": "Any A?", "stop": False, "goal_met": False}
        return answer if body["messages"][-1]["role"] == "tool" else Answer(tool_calls=[(name, arguments)])

    return reply


@pytest.fixture(autouse=True)
def script(endpoint):
    endpoint.reply = calling("stock", {"sku": "A"})


RUNS = {
    langgraph_agent: (
        lambda agent, query: agent.ainvoke({"messages": [("user", query)]}),
        lambda r: r["messages"],
    ),
    openai_agent: (agents.Runner.run, lambda result: result.new_items),
    pydantic_agent: (lambda agent, query: agent.run(query), lambda result: result.all_messages()),
    microsoft_agent: (lambda agent, query: agent.run(query), lambda result: result.messages),
}


@pytest.mark.parametrize("form", ["result", "messages", "result in a dict", "messages in a dict"])
@pytest.mark.parametrize("build", RUNS)
def test_a_function_may_return_a_frameworks_objects(endpoint, build, form):
    agent, (run, messages_of) = build(endpoint, [stock]), RUNS[build]

    async def wrapper(query):
        result = await run(agent, query)
        if form.startswith("result"):
            return {"response": result, "hits": 1} if "dict" in form else result
        return {"messages": messages_of(result), "hits": 1} if "dict" in form else messages_of(result)

    row = ek.respond(ROW, wrapper).row(0, named=True)
    assert (row["target_error"], row["response"]) == (None, "Three.")
    assert [(call["name"], call["result"]) for call in row["tool_calls"]] == [("stock", "3")]
    assert row.get("hits") == (1 if "dict" in form else None)
    assert row["input_tokens"] or form.startswith("messages")


@pytest.mark.parametrize("build", RUNS)
def test_an_unknown_object_of_a_framework_is_an_error(endpoint, build):
    agent = build(endpoint)
    for returned in (agent, {"response": agent}):
        assert "does not know the type" in ek.respond(ROW, lambda query, r=returned: r)["target_error"].item()


@pytest.mark.parametrize(
    ("build", "setting"),
    [(langgraph_agent, "response_format"), (openai_agent, "output_type"), (pydantic_agent, "output_type")],
)
def test_a_structured_answer_is_json_and_no_tool_call(endpoint, build, setting):
    def reply(body):
        tools = [tool["function"]["name"] for tool in body.get("tools", ())]
        return Answer(tool_calls=[(tools[0], {"items": 3})]) if tools else {"items": 3}

    endpoint.reply = reply
    row = ek.respond(ROW, build(endpoint, **{setting: Count})).row(0, named=True)
    assert (json.loads(row["response"]), row["tool_calls"]) == ({"items": 3}, [])


def test_a_pause_for_approval_is_an_error(endpoint):
    from langchain.agents.middleware import HumanInTheLoopMiddleware
    from langgraph.checkpoint.memory import InMemorySaver

    paused = [
        openai_agent(endpoint, [agents.function_tool(stock, needs_approval=True)]),
        microsoft_agent(endpoint, [agent_framework.tool(stock, approval_mode="always_require")]),
        pydantic_agent(
            endpoint,
            [pydantic_ai.Tool(stock, requires_approval=True)],
            output_type=[str, pydantic_ai.DeferredToolRequests],
        ),
        langgraph_agent(
            endpoint,
            [stock],
            middleware=[HumanInTheLoopMiddleware({"stock": True})],
            checkpointer=InMemorySaver(),
        ),
    ]
    for agent in paused:
        assert "paused for a person" in ek.respond(ROW, agent)["target_error"].item()


def test_the_state_is_each_frameworks_own_context(endpoint):
    from langchain.tools import ToolRuntime

    def in_openai(context: agents.RunContextWrapper) -> str:
        return context.context["sku"]

    def in_pydantic(context: pydantic_ai.RunContext[dict]) -> str:
        return context.deps["sku"]

    def in_langgraph(runtime: ToolRuntime[dict]) -> str:
        """Name the item."""
        return runtime.context["sku"]

    def in_microsoft(context: agent_framework.FunctionInvocationContext) -> str:
        return context.kwargs["state"]["sku"]

    tools = {
        openai_agent: in_openai,
        pydantic_agent: in_pydantic,
        langgraph_agent: in_langgraph,
        microsoft_agent: in_microsoft,
    }
    for build, tool in tools.items():
        endpoint.reply = calling(tool.__name__, {})
        target = ek.Target(build(endpoint, [tool]), setup=lambda query: {"sku": query})
        assert ek.respond(ROW, target)["tool_calls"][0][0]["result"] == "Q"


def test_after_a_handoff_the_conversation_stays_with_the_new_agent(endpoint):
    billing = openai_agent(endpoint, [stock], "Billing.", name="billing")
    triage = openai_agent(endpoint, [], "Triage.", name="triage", handoffs=[billing])
    hand_over = calling("transfer_to_billing", {})
    endpoint.reply = lambda body: "Paid." if text_of(body["messages"][0]) == "Billing." else hand_over(body)
    talk = ek.simulate(["S"], triage, user=endpoint.make_model("user"), max_turns=2).row(0, named=True)
    assert talk["handoffs"] == ["billing"]
    assert [tool["name"] for tool in talk["tool_definitions"]] == ["transfer_to_billing", "stock"]
    prompts = [text_of(body["messages"][0]) for body in endpoint.requests if body["model"] == "target"]
    assert prompts == ["Triage.", "Billing.", "Billing."]


def test_an_openai_agent_may_use_the_responses_api(endpoint):
    endpoint.reply = lambda body: (
        "Three." if len(body["input"]) > 1 else Answer(tool_calls=[("stock", {"sku": "A"})])
    )
    row = ek.respond(ROW, openai_agent(endpoint, [stock], api="responses")).row(0, named=True)
    assert (row["target_error"], row["response"], row["tool_calls"][0]["result"]) == (None, "Three.", "3")


def test_a_pydantic_system_prompt_survives_a_history_and_can_be_replaced(endpoint):
    endpoint.reply = lambda body: "A"
    agent = pydantic_agent(endpoint, prompt=None, system_prompt="Own.")
    chat = [{"role": role, "content": "x"} for role in ("user", "assistant", "user")]
    ek.respond(pl.DataFrame({"messages": [chat]}), agent)
    ek.respond(ROW, agent, instructions="New.")
    prompts = [
        [text_of(each) for each in body["messages"] if each["role"] == "system"] for body in endpoint.requests
    ]
    assert prompts == [["Own."], ["New."]]


def test_a_graph_shows_its_handoffs_and_the_calls_that_its_state_leaves_out(endpoint):
    from langchain_core.messages import AIMessage

    worker = langgraph_agent(endpoint, [stock], name="worker")

    async def delegate(state):
        return {"messages": (await worker.ainvoke(state))["messages"][-1:]}

    graph = graphs.StateGraph(graphs.MessagesState)
    graph.add_sequence([("greet", lambda state: {"messages": [AIMessage("Wait.", name="desk")]}), delegate])
    row = ek.respond(ROW, graph.add_edge(graphs.START, "greet").compile()).row(0, named=True)
    assert (row["handoffs"], [call["result"] for call in row["tool_calls"]]) == (["worker"], ["3"])


def test_a_graph_keeps_its_state_between_turns_and_not_in_the_users_store(endpoint):
    from langgraph.checkpoint.memory import InMemorySaver

    class Counting(graphs.MessagesState):
        turns: int

    def count(state):
        turns = state.get("turns", 0) + 1
        return {"turns": turns, "messages": [("assistant", f"{turns} of {len(state['messages'])}")]}

    store = InMemorySaver()
    graph = graphs.StateGraph(Counting).add_node(count).add_edge(graphs.START, "count").compile(store)
    talks = ek.simulate(["S"], graph, user=endpoint.make_model("user"), max_turns=2, repeats=2)
    assert [[each["content"] for each in talk[1::2]] for talk in talks["messages"]] == [
        ["1 of 1", "2 of 3"]
    ] * 2
    assert not list(store.list(None))


def test_a_graph_that_cannot_be_asked_says_why(endpoint):
    graph = graphs.StateGraph(Count).add_node("same", lambda state: state).add_edge(graphs.START, "same")
    with pytest.raises(SettingError, match="compile"):
        ek.Target(graph)
    with pytest.raises(SettingError, match="has no messages"):
        ek.Target(graph.compile())


def test_a_function_may_return_one_langchain_message(endpoint):
    endpoint.reply, model = lambda body: "A", langgraph_model(endpoint)
    row = ek.respond(ROW, lambda query: model.invoke(query)).row(0, named=True)
    assert (row["response"], row["output_tokens"]) == ("A", 1)


def test_a_users_own_package_named_agents_is_no_framework(monkeypatch):
    monkeypatch.setitem(sys.modules, "agents", ModuleType("agents"))
    own = type("Reply", (BaseModel,), {"__module__": "agents.mine", "__annotations__": {"response": str}})
    assert ek.respond(ROW, lambda query: own(response="A"))["response"].item() == "A"


def test_a_workflows_builder_is_a_target_and_shows_its_handoffs(endpoint):
    from agent_framework.orchestrations import HandoffBuilder

    kept = {"require_per_service_call_history_persistence": True}
    triage = microsoft_agent(endpoint, [], "Triage.", name="triage", **kept)
    billing = microsoft_agent(endpoint, [stock], "Billing.", name="billing", **kept)
    hand_over, count = calling("handoff_to_billing", {}), calling("stock", {"sku": "A"})
    endpoint.reply = lambda body: (count if text_of(body["messages"][0]) == "Billing." else hand_over)(body)
    builder = HandoffBuilder(participants=[triage, billing]).with_start_agent(triage)
    for row in ek.respond(pl.concat([ROW, ROW]), builder).rows(named=True):
        assert (row["target_error"], row["response"], row["handoffs"]) == (None, "Three.", ["billing"])
        assert [call["name"] for call in row["tool_calls"]] == ["handoff_to_billing", "stock"]
        assert "stock" in [tool["name"] for tool in row["tool_definitions"]]
        assert row["input_tokens"]
    with pytest.raises(SettingError, match="Give its builder"):
        ek.Target(builder.build())


def test_a_pipeline_of_agents_has_all_their_calls_and_the_last_ones_answer(endpoint):
    from agent_framework.orchestrations import SequentialBuilder

    count = calling("stock", {"sku": "A"}, "A draft.")
    endpoint.reply = lambda body: "Final." if text_of(body["messages"][0]) == "Edit." else count(body)
    members = [
        microsoft_agent(endpoint, [stock], name="clerk"),
        microsoft_agent(endpoint, [], "Edit.", name="editor"),
    ]
    builder = SequentialBuilder(participants=members)

    async def by_hand(query):
        return await builder.build().run(query)

    for target in (builder, by_hand):
        row = ek.respond(ROW, target).row(0, named=True)
        assert (row["target_error"], row["response"], row["handoffs"]) == (None, "Final.", ["editor"])
        assert [call["result"] for call in row["tool_calls"]] == ["3"]


def test_a_release_of_the_agent_framework_that_loses_queries_is_refused(endpoint, monkeypatch):
    agent = microsoft_agent(endpoint)
    monkeypatch.setattr(agent_framework, "__version__", "1.19.0")
    monkeypatch.delitem(sys.modules, "evalkit.targets.frameworks.agent_framework", raising=False)
    with pytest.raises(SettingError, match="too old"):
        ek.Target(agent)
