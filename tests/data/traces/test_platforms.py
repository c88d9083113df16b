"""One turn with a retrieval and a tool call, as each platform exports it."""

import json

import pandas as pd
import pytest

import evalkit as ek
from tests.data.traces.sample_spans import agent, chat, exchange, span, text

ASKED = {"role": "user", "content": "Any ink?"}
CALLING = {
    "role": "assistant",
    "tool_calls": [{"id": "c", "function": {"name": "stock", "arguments": '{"of":"ink"}'}}],
}
RESULT = {"role": "tool", "tool_call_id": "c", "content": "2 pots"}
FOUND = [{"page_content": "Ink is on aisle 4."}]


def at(second):
    return f"2027-01-01T00:00:0{second}.000Z"


def steps(model, asked=ASKED, calling=CALLING, result=RESULT, wrap=lambda messages: messages):
    """Kind, name, input and output. `model` gives a model call's output for a message."""
    return [
        ("retriever", "search", {"q": "ink"}, FOUND),
        ("llm", "chat", {"messages": wrap([asked])}, model(calling)),
        ("tool", "stock", {"of": "ink"}, "2 pots"),
        ("llm", "chat", {"messages": wrap([asked, calling, result])}, model(None)),
    ]


def completion(message):
    return {"choices": [{"message": message or {"role": "assistant", "content": "Two pots."}}]}


def observations():
    top = {
        "id": "o",
        "traceId": "t",
        "type": "SPAN",
        "name": "shop",
        "parentObservationId": None,
        "sessionId": "s",
    }
    top |= {
        "startTime": at(0),
        "endTime": at(9),
        "input": '{"question": "Any ink?"}',
        "output": '"Two pots."',
    }
    inner = [
        {"id": f"o{n}", "traceId": "t", "type": kind.replace("llm", "generation").upper(), "name": name}
        | {"parentObservationId": "o", "startTime": at(n), "endTime": at(n + 1)}
        | {"input": json.dumps(given), "output": json.dumps(returned)}
        for n, (kind, name, given, returned) in enumerate(steps(completion), 1)
    ]
    return [top, *inner]


def langfuse_trace():
    trace = {
        "id": "t",
        "name": "shop",
        "timestamp": at(0),
        "sessionId": "s",
        "input": "Any ink?",
        "output": None,
    }
    return trace | {"observations": observations()}


def serialised(kind, **kwargs):
    return {"lc": 1, "type": "constructor", "id": ["langchain", "schema", "messages", kind], "kwargs": kwargs}


def runs():
    calling = serialised(
        "AIMessage", content="", tool_calls=[{"id": "c", "name": "stock", "args": {"of": "ink"}}]
    )
    inner = steps(
        lambda said: {
            "generations": [[{"text": "", "message": said or serialised("AIMessage", content="Two pots.")}]]
        },
        serialised("HumanMessage", content="Any ink?"),
        calling,
        serialised("ToolMessage", content="2 pots", tool_call_id="c"),
        lambda messages: [messages],
    )
    inner.append(("parser", "StrOutputParser", {"input": "x"}, "y"))
    top = {"id": "r", "trace_id": "t", "name": "shop", "run_type": "chain", "session_id": "the project"}
    top |= {
        "inputs": {"question": "Any ink?"},
        "outputs": {"output": "Two pots."},
        "start_time": at(0),
        "end_time": at(9),
    }
    return [top | {"extra": {"metadata": {"thread_id": "s"}}}] + [
        {
            "id": f"r{n}",
            "trace_id": "t",
            "parent_run_id": "r",
            "name": name,
            "run_type": kind,
            "inputs": given,
        }
        | {
            "outputs": returned if kind == "llm" else {"output": returned},
            "start_time": at(n),
            "end_time": at(n + 1),
        }
        for n, (kind, name, given, returned) in enumerate(inner, 1)
    ]


def mlflow_spans():
    every = [("agent", "shop", {"question": "Any ink?"}, "Two pots."), *steps(completion)]
    return [
        {"trace_id": "M2jS4FxeltyW9zsugL9JvQ==", "span_id": f"s{n}", "parent_span_id": "s0" if n else None}
        | {"name": name, "start_time_unix_nano": (1798761600 + n) * 10**9}
        | {"end_time_unix_nano": (1798761600 + (n + 1 if n else 9)) * 10**9}
        | {
            "attributes": {
                f"mlflow.span{key}": json.dumps(value)
                for key, value in (("Type", kind.upper()), ("Inputs", given), ("Outputs", returned))
            }
        }
        for n, (kind, name, given, returned) in enumerate(every)
    ]


INFO = {"trace_id": "t", "request_time": at(0), "trace_metadata": {"mlflow.trace.session": "s"}}
EXPORTS = {
    "langfuse download.json": {"trace": langfuse_trace(), "observations": observations()},
    "langfuse trace.json": langfuse_trace(),
    "langfuse api.json": {"data": observations(), "meta": {}},
    "langfuse.csv": observations(),
    "langfuse titles.csv": [{key.upper(): value for key, value in each.items()} for each in observations()],
    "langsmith.jsonl": runs(),
    "langsmith.csv": runs(),
    "langsmith nested.json": runs()[0] | {"child_runs": runs()[1:]},
    "mlflow.json": {"info": INFO, "data": {"spans": mlflow_spans()}},
    "mlflow.csv": [
        INFO | {"request": {"question": "Any ink?"}, "response": "Two pots.", "spans": mlflow_spans()}
    ],
}


@pytest.mark.parametrize("name", EXPORTS)
def test_each_platform_gives_the_same_turn(saved, tmp_path, name):
    if name.endswith(".csv"):
        pd.DataFrame(EXPORTS[name]).to_csv(path := tmp_path / name, index=False)
    else:
        path = saved(name, EXPORTS[name])
    (row,) = ek.load_traces(path).to_dicts()
    assert (row["query"], row["response"], row["context"]) == ("Any ink?", "Two pots.", "Ink is on aisle 4.")
    assert [(c["name"], c["arguments"], c["result"]) for c in row["tool_calls"]] == [
        ("stock", '{"of":"ink"}', "2 pots")
    ]
    assert (row["trace_id"], row["conversation_id"], row["latency"]) == ("t", "s", 9)


def test_a_list_of_langfuse_traces_without_their_observations_gives_turns():
    trace = langfuse_trace() | {"output": '"Two pots."', "observations": ["o"], "latency": 1.5}
    assert ek.load_traces([trace]).select("query", "response", "latency").rows() == [
        ("Any ink?", "Two pots.", 1.5)
    ]


@pytest.mark.parametrize(
    "wrapper",
    [
        agent("shop", start=-1, end=12),
        span({"gen_ai.request.model": "m"}, -1, 12),
        span({"input.value": "Where is A1?"}, -1, 12),
    ],
)
def test_a_span_around_the_agent_is_no_turn_of_its_own(wrapper):
    assert ek.load_traces([wrapper, *exchange()])["response"].to_list() == ["It shipped."]


def test_react_calls_with_no_agent_around_them_are_one_turn():
    said, spans = [text("user", "High tide?")], []
    for n, (answer, observed) in enumerate(
        [("Action: port(here)", "Leith"), ("Action: tides(Leith)", "6:10"), ("At six.", "")]
    ):
        spans.append(chat(said, answer, start=2 * n))
        said = [*said, text("assistant", answer), text("user", f"Observation: {observed}")]
    (row,) = ek.load_traces(spans).to_dicts()
    assert (row["query"], row["response"]) == ("High tide?", "At six.")
    assert [(call["name"], call["result"]) for call in row["tool_calls"]] == [
        ("port", "Leith"),
        ("tides", "6:10"),
    ]
