import json

import pytest

import evalkit as ek
from tests.data.traces.sample_spans import calls, exchanges, roles, span

CALL = {"id": "c1", "type": "function", "function": {"name": "stock", "arguments": '{"sku": "A1"}'}}
SCHEMA = {"type": "object", "properties": {"sku": {"type": "string"}}}
STOCK = {"name": "stock", "description": "Count", "parameters": SCHEMA}


def events(*named):
    return [{"name": f"gen_ai.{name}", "attributes": values} for name, values in named]


def in_content(*named):
    return events(*((name, {"gen_ai.event.content": json.dumps(body)}) for name, body in named))


OLDER = [
    ("system.message", {"content": "Be brief."}),
    ("user.message", {"content": "Stock?"}),
    ("assistant.message", {"tool_calls": [CALL]}),
    ("tool.message", {"id": "c1", "content": "3"}),
    ("choice", {"index": 0, "message": {"role": "assistant", "content": "Three."}}),
]
BEDROCK = [
    ("system.message", {"content": '[{"text": "Be brief."}]'}),
    ("user.message", {"content": '[{"text": "Stock?"}]'}),
    ("assistant.message", {"content": '[{"toolUse": {"toolUseId": "c1", "name": "stock", "input": {}}}]'}),
    ("tool.message", {"content": '[{"toolResult": {"toolUseId": "c1", "content": [{"text": "3"}]}}]'}),
    ("choice", {"message": '[{"text": "Three."}]'}),
]
INDEXED = {
    "gen_ai.prompt.0.role": "system",
    "gen_ai.prompt.0.content": "Be brief.",
    "gen_ai.prompt.1.role": "user",
    "gen_ai.prompt.1.content": "Stock?",
    "gen_ai.prompt.2.role": "assistant",
    "gen_ai.prompt.2.tool_calls.0.id": "c1",
    "gen_ai.prompt.2.tool_calls.0.name": "stock",
    "gen_ai.prompt.2.tool_calls.0.arguments": '{"sku": "A1"}',
    "gen_ai.prompt.3.role": "tool",
    "gen_ai.prompt.3.content": "3",
    "gen_ai.completion.0.content": "Three.",
}
OPENINFERENCE = {
    "openinference.span.kind": "LLM",
    "llm.input_messages.0.message.role": "system",
    "llm.input_messages.0.message.content": "Be brief.",
    "llm.input_messages.1.message.role": "user",
    "llm.input_messages.1.message.contents.0.message_content.type": "text",
    "llm.input_messages.1.message.contents.0.message_content.text": "Stock?",
    "llm.input_messages.2.message.role": "assistant",
    "llm.input_messages.2.message.tool_calls.0.tool_call.id": "c1",
    "llm.input_messages.2.message.tool_calls.0.tool_call.function.name": "stock",
    "llm.input_messages.3.message.role": "tool",
    "llm.input_messages.3.message.tool_call_id": "c1",
    "llm.input_messages.3.message.content": "3",
    "llm.output_messages.0.message.role": "assistant",
    "llm.output_messages.0.message.content": "Three.",
}
CONTENTS = [
    {"role": "user", "parts": [{"text": "Stock?"}]},
    {"role": "model", "parts": [{"function_call": {"name": "stock", "args": {"sku": "A1"}}}]},
    {"role": "user", "parts": [{"function_response": {"name": "stock", "response": 3}}]},
]
GOOGLE = {
    "gen_ai.request.model": "gemini",
    "gcp.vertex.agent.llm_request": json.dumps(
        {"config": {"system_instruction": "Be brief."}, "contents": CONTENTS}
    ),
    "gcp.vertex.agent.llm_response": '{"content": {"role": "model", "parts": [{"text": "Three."}]}}',
}
CHAT = [
    {"role": "user", "content": "Stock?"},
    {"role": "assistant", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "3"},
]
DETAILS = {
    "gen_ai.system_instructions": '[{"type": "text", "content": "Be brief."}]',
    "gen_ai.input.messages": CHAT,
    "gen_ai.output.messages": [{"role": "assistant", "content": "Three."}],
}
WHOLE_PROMPT = json.dumps([{"role": "system", "content": "Be brief."}, *CHAT])
OPERATION = {"gen_ai.operation.name": "chat"}
FORMS = {
    "events with a body": span({}, events=in_content(*OLDER)),
    "events of Bedrock blocks": span(OPERATION, events=events(*BEDROCK)),
    "events in one attribute": span(
        OPERATION | {"events": json.dumps([{"event.name": f"gen_ai.{name}", **body} for name, body in OLDER])}
    ),
    "details event": span(OPERATION, events=events(("client.inference.operation.details", DETAILS))),
    "prompt and completion events": span(
        {},
        events=events(
            ("content.prompt", {"gen_ai.prompt": WHOLE_PROMPT}),
            ("content.completion", {"gen_ai.completion": "Three."}),
        ),
    ),
    "python literals": span(OPERATION | {key: str(value) for key, value in DETAILS.items()}),
    "indexed": span(INDEXED),
    "openinference": span(OPENINFERENCE),
    "google": span(GOOGLE),
    "vercel": span(
        {
            "ai.operationId": "ai.generateText.doGenerate",
            "ai.prompt.messages": WHOLE_PROMPT,
            "ai.response.text": "Three.",
        }
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_convention_gives_the_same_turn(form):
    rows = ek.load_traces([FORMS[form]])
    assert exchanges(rows) == [("Stock?", "Three.")]
    assert calls(rows) == [("stock", "3")]
    assert roles(rows) == "system user assistant tool assistant"


@pytest.mark.parametrize(
    "offered",
    [
        {"gen_ai.tool.definitions": json.dumps([{"type": "function", "function": STOCK}])},
        {"gen_ai.tool.definitions": [json.dumps(STOCK)]},
        {"llm.tools.0.tool.json_schema": json.dumps(STOCK)},
        {"llm.invocation_parameters": json.dumps({"tools": [STOCK]})},
        {f"llm.request.functions.0.{key}": value for key, value in STOCK.items()}
        | {"llm.request.functions.0.parameters": json.dumps(SCHEMA)},
    ],
)
def test_tool_definitions_are_found(offered):
    (found,) = ek.load_traces([span(INDEXED | offered)])["tool_definitions"][0]
    assert found | {"parameters": json.loads(found["parameters"])} == STOCK


def chain(given, returned, **place):
    values = {"input.value": given, "output.value": returned}
    return span({"openinference.span.kind": "CHAIN"} | values, 0, 9, **place)


def documents(kind, prefix, texts, parent):
    listed = {f"{prefix}.{index}.document.content": text for index, text in enumerate(texts)}
    return span({"openinference.span.kind": kind} | listed, 1, parent=parent)


def test_the_query_is_the_users_words_and_not_the_filled_template():
    main = span({}, -5, 50)
    top = chain("Stock?", '{"input": "Stock?", "answer": "Three."}', parent=main)
    filled = {
        "gen_ai.prompt.0.content": "Context: one\nQuestion: Stock?",
        "gen_ai.completion.0.content": "Three.",
    }
    passages = [f"passage {number}" for number in range(12)]
    found = documents("RETRIEVER", "retrieval.documents", passages, top)
    rows = ek.load_traces([main, top, found, span(filled, 3, parent=top)])
    assert rows.select("query", "response", "context", "latency").rows() == [
        ("Stock?", "Three.", "\n\n".join(passages), 9.0)
    ]


def test_the_context_is_what_the_reranker_kept():
    top = chain("Stock?", "Three.")
    found = documents("RETRIEVER", "retrieval.documents", ["a", "b"], top)
    kept = documents("RERANKER", "reranker.output_documents", ["b"], top)
    assert ek.load_traces([top, found, kept])["context"].item() == "b"


@pytest.mark.parametrize(
    ("given", "returned"),
    [
        ('{"question": "Stock?", "k": 3}', '{"result": "Three."}'),
        ('{"args": ["Stock?"], "kwargs": {}}', '"Three."'),
        (
            '{"messages": [["user", "Stock?"]]}',
            '{"messages": [{"type": "ai", "data": {"content": "Three."}}]}',
        ),
        (
            '{"inputs": {"messages": [{"lc": 1, "type": "constructor", "id": ["HumanMessage"], '
            '"kwargs": {"type": "human", "content": "Stock?"}}]}}',
            '{"choices": [{"message": {"role": "assistant", "content": "Three."}}]}',
        ),
    ],
)
def test_a_chains_arguments_and_result_are_unwrapped(given, returned):
    assert exchanges(ek.load_traces([chain(given, returned)])) == [("Stock?", "Three.")]


@pytest.mark.parametrize("answer", ["007", "1.10", "null", '{"total": 1.10, "items": 2}', "[1] 東京"])
def test_an_answer_is_never_retyped(answer):
    assert ek.load_traces([chain("Total?", answer)])["response"].item() == answer


def test_an_image_in_the_query_is_kept():
    url = "data:image/png;base64,iVBORw0KGgo="
    image = {"llm.input_messages.1.message.contents.1.message_content.image.image.url": url}
    assert ek.load_traces([span(OPENINFERENCE | image)])["messages"][0][1]["media"] == [
        {"kind": "image", "url": url}
    ]


def test_calls_to_an_azure_thread_become_its_runs():
    def service(operation, start, *named, run=None):
        ids = {"gen_ai.thread.id": "thread_1", "gen_ai.agent.id": "asst_1", "gen_ai.thread.run.id": run}
        recorded = in_content(*((name, body) for name, body, _ in named))
        for event, (_, _, of_run) in zip(recorded, named, strict=True):
            event["attributes"] |= {"gen_ai.thread.run.id": of_run, "gen_ai.message.id": f"msg_{of_run}"}
        return span({"gen_ai.operation.name": operation} | ids, start, trace=f"t{start}", events=recorded)

    def said(role, words, run=None):
        return f"{role}.message", {"content": {"text": {"value": words}}, "role": role}, run

    created = {
        "gen_ai.operation.name": "create_agent",
        "gen_ai.agent.id": "asst_1",
        "gen_ai.agent.name": "shop",
    }
    spans = [
        span(created, events=in_content(("system.message", {"content": "Be brief."}))),
        service("create_message", 1, ("user.message", {"content": "Stock?"}, None)),
        service("process_thread_run", 2, run="run_1"),
        service("submit_tool_outputs", 3, ("tool.message", {"id": "c1", "content": "3"}, None), run="run_1"),
        service("create_message", 5, ("user.message", {"content": "Thanks"}, None)),
        service("process_thread_run", 6, run="run_2"),
        service("list_messages", 8, said("assistant", "Welcome.", "run_2"), said("user", "Thanks")),
        service("list_messages", 9, said("assistant", "Three.", "run_1"), said("user", "Stock?")),
        service("list_run_steps", 10, ("run_step.tool_calls", {"tool_calls": [CALL]}, "run_1")),
    ]
    rows = ek.load_traces(spans, agent="shop")
    assert exchanges(rows) == [("Stock?", "Three."), ("Thanks", "Welcome.")]
    assert calls(rows) == [("stock", "3")]
    assert roles(rows, 1) == "system user assistant tool assistant user assistant"


def test_a_printed_object_is_not_taken_for_the_query():
    top = chain('{"input": "content=\'Stock?\' additional_kwargs={}"}', '{"step": "Step(number=2)"}')
    assert exchanges(ek.load_traces([top, span(INDEXED, 1, parent=top)])) == [("Stock?", "Three.")]


def test_an_unnamed_agent_with_a_task_of_its_own_is_a_sub_agent():
    def step(kind, given, start, end, parent=None, **more):
        values = {"openinference.span.kind": kind, "input.value": given, "output.value": "Three."}
        return span(values, start, end, parent, **more)

    top = step("AGENT", '{"task": "Stock?"}', 0, 9)
    same, other = step("AGENT", "Stock?", 1, 3, top), step("AGENT", '{"task": "Count A1"}', 4, 8, top)
    tools = [step("TOOL", "{}", 2, 3, same, name="plan"), step("TOOL", "{}", 5, 6, other, name="count")]
    assert calls(ek.load_traces([top, same, other, *tools])) == [("plan", "Three.")]


def test_foundrys_parts_and_printed_calls_are_calls():
    nested = {"type": "tool_call", "content": {**CALL, "type": "function_call"}}
    printed = "ResponseFunctionToolCall(arguments='{}', call_id='c1', name='stock', type='function_call')"
    for part in (nested, {"type": "text", "content": printed}):
        said = {"gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": [part]}])}
        rows = ek.load_traces([span(OPERATION | said | {"gen_ai.input.messages": "Stock?"})])
        assert (exchanges(rows), calls(rows)) == ([("Stock?", "")], [("stock", None)])


def test_a_structured_result_that_was_given_through_a_tool_is_the_answer():
    said = {"pydantic_ai.all_messages": json.dumps(CHAT), "final_result": '{"sku": "A1", "count": 3}'}
    assert exchanges(ek.load_traces([span(said)])) == [("Stock?", '{"sku": "A1", "count": 3}')]
