from datetime import UTC, datetime

import pytest

import evalkit as ek
from tests.data.traces.sample_spans import (
    agent,
    calling,
    calls,
    chat,
    exchange,
    exchanges,
    result,
    roles,
    span,
    text,
    tool,
)


def test_a_run_is_one_row_with_its_calls_time_and_tokens():
    rows = ek.load_traces(exchange(conversation="chat-1"))
    assert rows.drop("messages", "tool_calls", "tool_definitions", "feedback").to_dicts() == [
        {
            "agent": "shop",
            "time": datetime(2027, 1, 1, tzinfo=UTC),
            "trace_id": "t1",
            "conversation_id": "chat-1",
            "turn": 1,
            "query": "Where is A1?",
            "response": "It shipped.",
            "latency": 9.0,
            "input_tokens": 20,
            "output_tokens": 4,
        }
    ]
    assert calls(rows) == [("get_order", "shipped")]
    assert roles(rows) == "user assistant tool assistant"


def test_results_come_from_tool_spans_when_the_agent_recorded_only_calls():
    said = [calling("stock", "a", sku=1), calling("stock", "b", sku=2), text("assistant", "Both.")]
    top = agent("shop", "In stock?", said, tokens=(7, 3))
    ran = [tool("stock", f"has {sku}", 3 - sku, arguments=f'{{"sku": {sku}}}', parent=top) for sku in (1, 2)]
    rows = ek.load_traces([top, *ran])
    assert calls(rows) == [("stock", "has 1"), ("stock", "has 2")]
    assert rows["input_tokens"].item() == 7


def test_a_call_made_twice_with_one_id_keeps_both_results():
    top, asked, call = agent("shop"), text("user", "Roll twice"), calling("roll")
    seen = [asked, call, result("3"), call, result("5")]
    steps = [chat(seen[:1], call, 1, parent=top), chat(seen[:3], call, 3, parent=top)]
    rows = ek.load_traces([top, *steps, chat(seen, "Eight.", 5, parent=top)])
    assert calls(rows) == [("roll", "3"), ("roll", "5")]


def test_a_failed_tool_returns_its_error():
    top = agent("shop", "Stock?", "I could not check.")
    failed = tool("stock", None, parent=top, status={"code": "ERROR", "message": "timed out"})
    assert calls(ek.load_traces([top, failed])) == [("stock", "Error: timed out")]


@pytest.mark.parametrize("hung_under", ["tool", "caller", "workflow"])
def test_a_sub_agents_calls_are_not_its_callers(hung_under):
    workflow = span({"traceloop.span.kind": "workflow"}, 0, 10)
    caller = agent("lead", "Price of A1?", "It costs 5.", parent=workflow)
    asking = tool("ask_pricing", "5", 2, 7, parent=caller)
    parent = {"tool": asking, "caller": caller, "workflow": workflow}[hung_under]
    helper = agent("pricing", "A1", "5", 3, 6, tokens=(4, 1), parent=parent)
    spans = [workflow, caller, asking, helper, tool("price_list", "5.00", 4, parent=helper)]
    rows = ek.load_traces(spans)
    assert (rows["agent"].to_list(), calls(rows)) == (["lead"], [("ask_pricing", "5")])
    assert rows["input_tokens"].item() == 4
    own = ek.load_traces(spans, agent="pricing")
    assert (exchanges(own), calls(own)) == ([("A1", "5")], [("price_list", "5.00")])


@pytest.mark.parametrize("nested", [True, False])
def test_a_handoff_is_one_turn_with_the_last_agents_answer(nested):
    asked, call = text("user", "Refund?"), calling("transfer")
    first = agent("triage", end=9 if nested else 3)
    second = agent("refunds", start=4, end=8, parent=first if nested else None)
    answering = chat([asked, call, result("ok")], "Done.", 5, parent=second)
    rows = ek.load_traces([first, chat([asked], call, 1, parent=first), second, answering])
    assert rows.select("agent", "query", "response").rows() == [("triage", "Refund?", "Done.")]
    assert [name for name, _ in calls(rows)] == ["transfer"]


@pytest.mark.parametrize("place", ["inside", "beside", "another trace"])
def test_a_call_recorded_by_two_instrumentations_counts_once(place):
    top, first, ran, last = exchange()
    attributes = {
        "openinference.span.kind": "LLM",
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.content": "Where is A1?",
        "llm.output_messages.0.message.role": "assistant",
        "llm.output_messages.0.message.tool_calls.0.tool_call.id": "c1",
        "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "get_order",
        "llm.token_count.prompt": 10,
    }
    parent = {"inside": first, "beside": top}.get(place)
    again = span(attributes, 1.1, 1.9, parent=parent, trace="t2")
    tool_again = {
        "openinference.span.kind": "TOOL",
        "tool.name": "get_order",
        "input.value": '{"order": "A1"}',
    }
    ran_again = span(tool_again, 2.1, 2.9, parent=ran if place == "inside" else top)
    rows = ek.load_traces([top, first, ran, last, again, ran_again])
    assert (calls(rows), rows["input_tokens"].to_list()) == ([("get_order", "shipped")], [20])


def test_the_same_question_asked_twice_at_once_is_two_rows():
    assert ek.load_traces([chat("Hi", "Hello", trace="a"), chat("Hi", "Hello", trace="b")]).height == 2


def test_bare_model_calls_in_separate_traces_become_turns_of_a_conversation():
    seen = [text("user", "Where is A1?"), calling("get_order"), result("shipped")]
    later = [*seen, text("assistant", "It shipped."), text("user", "Thanks")]
    spans = [
        chat(seen[:1], seen[1], 0, trace="a"),
        chat("Hello", "Hi", 1, trace="x"),
        chat(seen, "It shipped.", 2, trace="b"),
        chat(later, "Welcome.", 5, trace="c"),
    ]
    rows = ek.load_traces(spans)
    assert rows.select("conversation_id", "turn", "response", "input_tokens").rows() == [
        ("a", 1, "It shipped.", 20),
        ("x", 1, "Hi", 10),
        ("a", 2, "Welcome.", 10),
    ]
    assert calls(rows, 0) == [("get_order", "shipped")]
    assert calls(rows, 2) == []
    assert ek.load_traces(spans, ids="b")["query"].to_list() == ["Where is A1?"]


def test_a_request_that_holds_only_a_result_continues_the_turn_that_made_the_call():
    spans = [
        agent("shop", "Where is A1?", calling("get_order"), 0, 1, trace="a"),
        agent("shop", [result("shipped")], "It shipped.", 3, 4, trace="b"),
    ]
    rows = ek.load_traces(spans)
    assert (exchanges(rows), calls(rows)) == ([("Where is A1?", "It shipped.")], [("get_order", "shipped")])


def test_an_agent_span_that_lasts_a_whole_conversation_gives_each_turn():
    top = agent("shop")
    later = [text("user", "Hi"), text("assistant", "Hello"), text("user", "Bye")]
    rows = ek.load_traces([top, chat("Hi", "Hello", 1, parent=top), chat(later, "Goodbye", 3, parent=top)])
    assert rows.select("agent", "turn", "query", "response").rows() == [
        ("shop", 1, "Hi", "Hello"),
        ("shop", 2, "Bye", "Goodbye"),
    ]


def test_a_routing_call_is_neither_the_query_nor_part_of_the_answer():
    top = agent("shop")
    spans = [top, chat("Classify: Refund?", "billing", 1, parent=top), chat("Refund?", "Yes.", 3, parent=top)]
    rows = ek.load_traces(spans)
    assert (exchanges(rows), roles(rows)) == ([("Refund?", "Yes.")], "user assistant")


def test_a_failed_run_is_kept_as_an_empty_answer():
    failed = agent("shop", "Stock?", trace="b", start=20, status={"code": 2, "message": "quota"})
    rows = ek.load_traces([*exchange(), failed])
    assert rows.select("response", "trace_error").rows() == [("It shipped.", None), ("", "quota")]


def test_a_retry_after_a_failure_is_the_same_turn():
    rows = ek.load_traces([chat("Hi", None, 0, status={"code": 2}), chat("Hi", "Hello", 2)])
    assert exchanges(rows) == [("Hi", "Hello")]
    assert "trace_error" not in rows.columns


def test_two_user_messages_in_a_row_are_one_query():
    given = [text("system", "Be brief."), text("user", "Hello"), text("user", "Stock?")]
    assert exchanges(ek.load_traces([chat(given, "Three.")])) == [("Hello\n\nStock?", "Three.")]


def test_a_turn_keeps_the_earlier_turns_of_its_conversation():
    spans = exchange(conversation="c") + exchange("And B2?", "Also.", 60, trace="t2", conversation="c")
    turns, whole = ek.load_traces(spans), ek.load_traces(spans, scope="conversation")
    assert turns["messages"].list.len().to_list() == [4, 8]
    assert whole["messages"].to_list() == turns["messages"].to_list()[1:]
    assert whole.select("conversation_id", "latency", "input_tokens").rows() == [("c", 18.0, 40)]
    assert {"query", "response", "turn", "tool_calls"}.isdisjoint(whole.columns)


def test_history_from_before_the_export_is_kept_and_counted():
    given = [text("user", "Hi"), text("assistant", "Hello"), text("user", "Stock?")]
    rows = ek.load_traces([agent("shop", given, "Three.", conversation="c")])
    assert (rows["turn"].item(), roles(rows)) == (2, "user assistant user assistant")


def test_what_was_said_before_a_call_is_part_of_the_response(endpoint):
    step = calling("get_order")
    step["parts"] = text("assistant", "Wait, you fool.")["parts"] + step["parts"]
    rows = ek.load_traces(
        [agent("shop", "Where is A1?", [step, result("shipped"), text("assistant", "Sent.")])]
    )
    assert rows["response"].item() == "Wait, you fool.\n\nSent."
    assert rows["response"].item() == ek.split_turns(rows.select("messages"))["response"].item()
    ek.score(rows, ["hate_unfairness"], judge=endpoint.model)
    assert str(endpoint.requests).count("you fool") == 1
