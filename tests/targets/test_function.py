import asyncio
import sys
import threading
import time
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import polars as pl
import pytest
from openai.types.chat import ChatCompletionMessage

import evalkit as ek
from evalkit.errors import DataError, SettingError, StopError
from tests.support.frames import column

ROW = pl.DataFrame({"query": ["Q"]})
MANY = pl.DataFrame({"query": [str(n) for n in range(12)]})
ASKED, ANSWERED = {"role": "user", "content": "Q"}, {"role": "assistant", "content": "A"}


async def later(query):
    await asyncio.sleep(0)
    return "A"


async def streamed(query):
    yield "A"


class Callable:
    async def __call__(self, query):
        return "A"


@pytest.mark.parametrize(
    "function",
    [
        lambda query: "A",
        lambda *, query: "A",
        later,
        streamed,
        Callable(),
        partial(later),
        lambda query: later(query),
        lambda query: asyncio.run(later(query)),
        lambda query: (part for part in ("A", "")),
        lambda query: ANSWERED,
        lambda query: [ANSWERED],
        lambda messages: [*messages, ANSWERED],
        lambda messages: {"messages": [*messages, ANSWERED]},
        lambda query: {"response": "A", "messages": [ASKED, ANSWERED]},
        lambda query: {"input": query, "answer": "A"},
        lambda query: {"choices": [{"message": ANSWERED}]},
        lambda query: ChatCompletionMessage(**ANSWERED),
    ],
)
def test_any_kind_of_function_gives_the_same_record(function):
    row = ek.respond(ROW, function).row(0, named=True)
    assert (row["response"], row["target_error"]) == ("A", None)
    assert [each["content"] for each in row["messages"]] == ["Q", "A"]


@pytest.mark.parametrize(
    ("returned", "text"),
    [(42, "42"), (10**20, "1" + "0" * 20), (None, ""), ({"response": {"a": 1}}, '{"a":1}')],
)
def test_other_values_become_text(returned, text):
    assert column(ek.respond(ROW, lambda query: returned), "response") == [text]


@pytest.mark.parametrize("returned", [object(), {"txt": "A"}, ("A", ["context"]), {"messages": [1]}])
def test_an_unreadable_return_value_is_an_error(returned):
    assert "Return text, messages, or a dict" in ek.respond(ROW, lambda query: returned)["target_error"][0]


@dataclass
class Result:
    output: str
    steps: list


@pytest.mark.parametrize("returned", [Result("A", [{"tool": "stock"}]), {"response": object()}, [object()]])
def test_an_unknown_object_never_becomes_text_without_its_calls(returned):
    row = ek.respond(ROW, lambda query: returned).row(0, named=True)
    assert row["response"] is None
    assert "Return text, messages, or a dict" in row["target_error"]


def test_an_object_of_simple_fields_is_read_like_a_dict():
    assert ek.respond(ROW, lambda query: Result("A", ["x"])).select("response", "steps").row(0) == (
        "A",
        ["x"],
    )


def test_the_steps_of_an_agent_executor_are_calls():
    steps = [(SimpleNamespace(tool="stock", tool_input={"sku": 1}), "3")]
    [call] = ek.respond(ROW, lambda query: {"output": "A", "intermediate_steps": steps})["tool_calls"][0]
    assert (call["name"], call["arguments"], call["result"]) == ("stock", '{"sku":1}', "3")


def test_a_returned_context_is_the_rows_context():
    returned = {
        "a": {"context": ["One.", {"page_content": "Two."}], "hits": 2},
        "b": {"context": []},
        "c": {},
    }
    frame = pl.DataFrame({"query": list("abc"), "contexts": [["old"]] * 3})
    answered = ek.map_fields(ek.respond(frame, lambda query: {"response": "A", **returned[query]}))
    assert column(answered, "context") == ["One.\n\nTwo.", None, "old"]
    assert column(answered, "hits") == [2, None, None]


def test_a_function_cannot_replace_the_question_or_the_answer_key():
    frame = pl.DataFrame({"question": ["Q"], "reference": ["KEY"]})
    answered = ek.respond(frame, lambda query: {"response": "A", "query": "X", "ground_truth": "A"})
    assert ek.map_fields(answered).select("query", "ground_truth", "target_query").row(0) == ("Q", "KEY", "X")


def test_returned_tool_calls_are_recorded():
    calls = [{"name": "stock", "arguments": {"sku": 1}, "result": "3"}]
    answered = ek.respond(ROW, lambda query: {"response": "A", "tool_calls": calls, "input_tokens": 5})
    assert [(call["name"], call["result"]) for call in answered["tool_calls"][0]] == [("stock", "3")]
    assert answered.select("response", "input_tokens").row(0) == ("A", 5)


def test_an_exception_is_that_rows_error_and_is_not_retried():
    calls = []

    def flaky(query):
        calls.append(query)
        return sys.exit(3) if query == "2" else 1 / int(query)

    errors = column(ek.respond(MANY, flaky), "target_error")
    assert "ZeroDivisionError" in errors[0]
    assert "test_function.py" in errors[0]
    assert "SystemExit" in errors[2]
    assert errors.count(None) == 10
    assert calls == column(MANY, "query")


def test_a_plain_function_runs_alone_on_one_thread_and_waiting_is_not_latency():
    threads = set()

    def slow(query):
        threads.add(threading.get_ident())
        started = time.monotonic()
        time.sleep(0.01)
        return {"response": "A", "started": started, "ended": time.monotonic()}

    answered = ek.respond(MANY, slow)
    assert len(threads) == 1
    assert (answered["started"] >= answered["ended"].shift()).all()
    assert answered["latency"].sum() < 2 * (answered["ended"].max() - answered["started"].min())


def test_threads_are_used_when_allowed():
    together = threading.Barrier(4, timeout=10)
    assert ek.respond(MANY, lambda query: together.wait(), concurrency=4)["target_error"].is_null().all()


def test_async_functions_overlap():
    together = asyncio.Barrier(12)

    async def meet(query):
        return await together.wait()

    assert ek.respond(MANY, meet, timeout=10)["target_error"].is_null().all()


def test_a_function_may_call_evalkit(endpoint):
    def plain(query):
        return ek.respond(ROW, endpoint.model)["response"][0]

    async def blocking(query):
        return ek.respond(ROW, later)["response"][0]

    async def inside_a_running_loop():
        return [ek.respond(ROW, function)["response"][0] for function in (plain, blocking)]

    assert asyncio.run(inside_a_running_loop()) == ["This is a scripted answer.", "A"]


def test_a_function_that_hangs_stops_the_work():
    release, calls = threading.Event(), []
    with pytest.raises(StopError, match="did not return within"):
        ek.respond(MANY, lambda query: calls.append(query) or release.wait(), timeout=0.2)
    release.set()
    assert calls == ["0"]


def test_instructions_reach_the_parameter_or_are_refused():
    def agent(messages, instructions="Default."):
        return f"{instructions} {len(messages)}"

    assert column(ek.respond(ROW, agent), "response") == ["Default. 1"]
    assert column(ek.respond(ROW, agent, instructions="New."), "response") == ["New. 1"]
    with pytest.raises(SettingError, match="parameter named instructions"):
        ek.respond(ROW, later, instructions="New.")


def test_a_function_that_asks_for_the_answer_key_is_refused():
    with pytest.raises(SettingError, match="needs ground_truth"):
        ek.respond(ROW.with_columns(ground_truth=pl.lit("KEY")), lambda query, ground_truth: ground_truth)


def test_media_is_never_dropped_silently():
    frame = pl.DataFrame({"audio_data": ["data:audio/wav;base64,UklGRg=="]})
    answered = ek.respond(frame, lambda messages: messages[0]["content"][1]["input_audio"]["data"])
    assert column(answered, "response") == ["UklGRg=="]
    with pytest.raises(DataError, match="first parameter messages"):
        ek.respond(frame, later)


def test_a_retriever_needs_no_column_of_documents_in_the_dataset():
    rows = pl.DataFrame({"query": ["Q"], "retrieval_ground_truth": [["b"]]})
    run = ek.evaluate(
        rows, ["mrr"], target=lambda query: {"response": "A", "retrieved_documents": ["a", "b"]}
    )
    assert run.to_polars()["mrr"].item() == 0.5
