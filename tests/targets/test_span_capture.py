import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from openai import OpenAI
from openinference.instrumentation.openai import OpenAIInstrumentor
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import evalkit as ek
from tests.support.answers import Answer

ROWS = pl.DataFrame({"query": list("abcdef")})


@pytest.fixture
def provider():
    made = TracerProvider(shutdown_on_exit=False)
    made.exporter = InMemorySpanExporter()
    made.add_span_processor(SimpleSpanProcessor(made.exporter))
    return made


def look_up(provider, query, parent=None):
    attributes = {
        "gen_ai.tool.call.arguments": json.dumps({"q": query}),
        "gen_ai.tool.call.result": query.upper(),
    }
    provider.get_tracer("app").start_span("execute_tool look_up", parent, attributes=attributes).end()


def calls(answered):
    return [[(call["name"], call["result"]) for call in row] for row in answered["tool_calls"]]


def test_rows_that_run_at_once_each_get_their_own_calls(provider):
    async def agent(query):
        for _ in range(2):
            await asyncio.sleep(0.001)
            look_up(provider, query)
        return "A"

    answered = ek.respond(ROWS, agent)
    assert calls(answered) == [[("look_up", query.upper())] * 2 for query in "abcdef"]
    assert answered["response"].to_list() == ["A"] * 6
    assert len(provider.exporter.get_finished_spans()) == 12
    assert provider.force_flush()


def test_a_call_on_another_thread_is_found_by_its_parent(provider):
    def agent(query):
        with (
            provider.get_tracer("app").start_as_current_span("request") as span,
            ThreadPoolExecutor() as pool,
        ):
            pool.submit(look_up, provider, query, trace.set_span_in_context(span))

    assert calls(ek.respond(ROWS[:2], agent)) == [[("look_up", "A")], [("look_up", "B")]]


def test_returned_calls_are_not_counted_twice(provider):
    def agent(query):
        look_up(provider, query)
        return {"response": "A", "tool_calls": [{"name": "look_up", "result": "mine"}]}

    assert calls(ek.respond(ROWS[:1], agent)) == [[("look_up", "mine")]]


def test_an_instrumented_client_shows_calls_results_tools_and_tokens(endpoint, provider):
    usage = {"prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 13}
    endpoint.reply = lambda body: Answer(
        *(["A"] if body["messages"][1:] else [None, [("stock", {})]]), usage=usage
    )

    def agent(messages):
        tools = [{"type": "function", "function": {"name": "stock", "parameters": {"type": "object"}}}]
        with OpenAI(base_url=endpoint.url, api_key="test-key") as client:
            while True:
                said = (
                    client.chat.completions.create(model="m", messages=messages, tools=tools)
                    .choices[0]
                    .message
                )
                if not said.tool_calls:
                    return said.content
                messages += [said, {"role": "tool", "tool_call_id": said.tool_calls[0].id, "content": "3"}]

    OpenAIInstrumentor().instrument(tracer_provider=provider)
    try:
        answered = ek.respond(ROWS[:1], agent)
    finally:
        OpenAIInstrumentor().uninstrument()
    assert calls(answered) == [[("stock", "3")]]
    assert answered.select("response", "input_tokens", "output_tokens").row(0) == ("A", 20, 6)
    assert answered["tool_definitions"][0][0]["name"] == "stock"
