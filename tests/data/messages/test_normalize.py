import json

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evalkit as ek
from evalkit.data.messages.normalize import read_messages
from evalkit.data.messages.openai_chat import to_chat
from evalkit.data.messages.tool_calls import read_tool_calls, read_tool_definitions
from evalkit.data.messages.turns import calls_in


def openai(query, arguments, result, answer):
    call = {"id": "c", "type": "function", "function": {"name": "f", "arguments": arguments}}
    return [
        {"role": "user", "content": query},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": result},
        {"role": "assistant", "content": answer, "refusal": None},
    ]


def responses(query, arguments, result, answer):
    return [
        {"role": "user", "content": [{"type": "input_text", "text": query}]},
        {"type": "reasoning", "id": "r", "summary": []},
        {"type": "function_call", "id": "item", "call_id": "c", "name": "f", "arguments": arguments},
        {"type": "function_call_output", "call_id": "c", "output": result},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": answer}]},
    ]


def foundry(query, arguments, result, answer):
    call = {"type": "tool_call", "tool_call_id": "c", "name": "f", "arguments": json.loads(arguments)}
    return [
        {"role": "user", "content": [{"type": "text", "text": query}]},
        {"role": "assistant", "content": [call]},
        {"role": "tool", "tool_call_id": "c", "content": [{"type": "tool_result", "tool_result": result}]},
        {"role": "assistant", "content": [{"type": "text", "text": answer}]},
    ]


def older_foundry(*values):
    messages = foundry(*values)
    messages[1]["content"] = [{"type": "tool_call", "tool_call": openai(*values)[1]["tool_calls"][0]}]
    return messages


def anthropic(query, arguments, result, answer):
    call = {"type": "tool_use", "id": "c", "name": "f", "input": json.loads(arguments)}
    returned = {"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": result}]}
    return [
        {"role": "user", "content": query},
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "hm"}, call]},
        {"role": "user", "content": [returned]},
        {"role": "assistant", "content": [{"type": "text", "text": answer}]},
    ]


def opentelemetry(query, arguments, result, answer):
    return [
        {"role": "user", "parts": [{"type": "text", "content": query}]},
        {
            "role": "assistant",
            "parts": [{"type": "tool_call", "id": "c", "name": "f", "arguments": arguments}],
        },
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c", "response": result}]},
        {"role": "assistant", "parts": [{"type": "text", "content": answer}], "finish_reason": "stop"},
    ]


def azure_opentelemetry(query, arguments, result, answer):
    messages = opentelemetry(query, arguments, result, answer)
    call = {"type": "function_call", "id": "c", "function": {"name": "f", "arguments": arguments}}
    messages[1]["parts"] = [{"type": "tool_call", "content": call}]
    messages[2]["parts"] = [{"type": "tool_call_output", "content": {"id": "c", "output": result}}]
    return messages


def gemini(query, arguments, result, answer):
    return [
        {"role": "user", "parts": [{"text": query}]},
        {
            "role": "model",
            "parts": [{"functionCall": {"id": "c", "name": "f", "args": json.loads(arguments)}}],
        },
        {"role": "user", "parts": [{"function_response": {"name": "f", "response": result}}]},
        {"role": "model", "parts": [{"text": answer}]},
    ]


def bedrock(query, arguments, result, answer):
    return [
        {"role": "user", "content": [{"text": query}]},
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "c", "name": "f", "input": arguments}}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "c", "content": [{"text": result}]}}]},
        {"role": "assistant", "content": [{"text": answer}]},
    ]


def langchain(query, arguments, result, answer):
    return [
        {"type": "human", "data": {"content": query}},
        {
            "type": "ai",
            "content": "",
            "tool_calls": [{"id": "c", "name": "f", "args": json.loads(arguments)}],
        },
        {"type": "tool", "content": result},
        {"lc": 1, "type": "constructor", "id": ["langchain", "AIMessage"], "kwargs": {"content": answer}},
    ]


DIALECTS = [responses, foundry, older_foundry, anthropic, opentelemetry, azure_opentelemetry]
DIALECTS += [gemini, bedrock, langchain]
ARGUMENTS = st.dictionaries(
    st.text(max_size=3), st.integers() | st.text(max_size=3) | st.none(), max_size=2
).map(lambda value: json.dumps(value, ensure_ascii=False, separators=(",", ":")))


@given(st.text(), ARGUMENTS, st.text(), st.text())
def test_every_dialect_gives_the_one_shape(query, arguments, result, answer):
    shape = read_messages(openai(query, arguments, result, answer))
    assert [each["content"] for each in shape] == [query, "", result, answer]
    assert calls_in(shape) == [
        {"id": "c", "name": "f", "arguments": arguments, "hosted": False, "result": result}
    ]
    for dialect in DIALECTS:
        messages = dialect(query, arguments, result, answer)
        assert read_messages(messages) == read_messages(json.dumps(messages)) == shape, dialect.__name__
    assert read_messages(shape) == read_messages(to_chat(shape)) == shape


KEYS = """role content type parts text user assistant tool tool_call tool_calls tool_result function name id
    arguments image_url url source data media message messages choices function_call output context kwargs"""
WORDS = st.sampled_from(KEYS.split())
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)
NEARLY_PART = st.builds(
    lambda kind, rest: {**rest, "type": kind}, WORDS, st.dictionaries(WORDS, JUNK, max_size=2)
)
NEARLY_MESSAGE = st.builds(
    lambda role, content, rest: {"role": role, "content": content, **rest},
    st.sampled_from(["user", "assistant", "tool"]),
    JUNK | st.lists(NEARLY_PART, max_size=2),
    st.dictionaries(WORDS, JUNK, max_size=2),
)
COLUMNS = [
    "messages",
    "query",
    "response",
    "context",
    "expected",
    "tool_calls",
    "tools",
    "expected_tools",
    "image_url",
]


@settings(max_examples=150)
@given(st.lists(NEARLY_MESSAGE | NEARLY_PART, max_size=3), st.sampled_from(COLUMNS))
def test_any_cell_is_read_or_refused_with_a_message(cell, name):
    try:
        mapped = ek.map_fields(pl.DataFrame({name: [json.dumps(cell)]}))
    except ek.EvalkitError as error:
        assert "Row 1" in str(error)
    else:
        assert mapped.height == 1


@pytest.mark.parametrize(
    ("arguments", "read"),
    [({"a": "東"}, '{"a":"東"}'), ('{"a": 1.10}', '{"a": 1.10}'), ('{"a": ', '{"a": '), (None, "{}")],
)
def test_arguments_may_be_an_object_json_or_broken(arguments, read):
    assert read_tool_calls({"name": "f", "arguments": arguments})[0]["arguments"] == read


def calling(*calls):
    return {
        "role": "assistant",
        "tool_calls": [{"id": key, "function": {"name": name}} for key, name in calls],
    }


def returning(key, text, **more):
    return {"role": "tool", "tool_call_id": key, "content": text, **more}


@pytest.mark.parametrize(
    "messages",
    [
        [calling(("1", "a"), ("2", "b")), returning("2", "B"), returning("1", "A")],
        [calling(("1", "a")), returning("1", "A"), calling(("1", "b")), returning("1", "B")],
        [calling(("1", "a"), ("1", "b")), returning("1", "A"), returning("1", "B")],
        [calling((None, "a"), (None, "b")), returning(None, "A"), returning(None, "B")],
        [calling((None, "a"), (None, "b")), returning(None, "B", name="b"), returning(None, "A", name="a")],
    ],
    ids=["reversed", "id used again", "id used twice at once", "no ids", "names only"],
)
def test_each_call_gets_its_own_result(messages):
    assert [(call["name"], call["result"]) for call in calls_in(read_messages(messages))] == [
        ("a", "A"),
        ("b", "B"),
    ]


def test_parallel_responses_items_share_a_message():
    items = [{"type": "function_call", "call_id": name, "name": name, "arguments": ""} for name in "ab"]
    assert [len(each["tool_calls"]) for each in read_messages(items)] == [2]


@pytest.mark.parametrize(
    ("part", "name", "hosted"),
    [
        ({"type": "web_search_call", "id": "w", "action": {"query": "x"}}, "web_search", True),
        ({"type": "server_tool_use", "id": "w", "name": "web_search", "input": {}}, "web_search", True),
        ({"type": "tool_call", "name": "bing_grounding", "arguments": {}}, "bing_grounding", True),
        ({"type": "tool_use", "id": "w", "name": "web_search", "input": {}}, "web_search", False),
    ],
)
def test_tools_that_the_provider_runs_are_marked(part, name, hosted):
    [call] = calls_in(read_messages({"role": "assistant", "content": [part]}))
    assert (call["name"], call["hosted"]) == (name, hosted)


@pytest.mark.parametrize(
    "definitions",
    [
        {"name": "f", "description": "d", "parameters": {"type": "object"}},
        [
            {
                "type": "function",
                "function": {"name": "f", "description": "d", "parameters": {"type": "object"}},
            }
        ],
        [{"name": "f", "description": "d", "input_schema": {"type": "object"}}],
        [{"toolSpec": {"name": "f", "description": "d", "inputSchema": {"json": {"type": "object"}}}}],
        [{"function_declarations": [{"name": "f", "description": "d", "parameters": {"type": "object"}}]}],
    ],
)
def test_definitions_of_every_dialect_give_the_one_shape(definitions):
    shape = [{"name": "f", "description": "d", "parameters": '{"type":"object"}'}]
    assert read_tool_definitions(definitions) == read_tool_definitions(shape) == shape


def test_a_request_keeps_its_system_prompt():
    messages = read_messages({"system": "Be brief.", "messages": [{"role": "User", "content": 42}]})
    assert [(each["role"], each["content"]) for each in messages] == [("system", "Be brief."), ("user", "42")]


def test_an_unknown_role_is_named():
    with pytest.raises(ek.EvalkitError, match="the role 'narrator'"):
        read_messages([{"role": "narrator", "content": "Once"}])


def test_answer_cut_up_by_citations_reads_as_it_was_written():
    blocks = [{"type": "text", "text": text} for text in ("The sky is ", "blue", ".")]
    blocks[1]["citations"] = [{"type": "char_location", "cited_text": "Blue."}]
    assert read_messages([{"role": "assistant", "content": blocks}])[0]["content"] == "The sky is blue."
