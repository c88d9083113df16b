"""Text that a message had reaches its field, or the shape is refused."""

import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalkit as ek
from evalkit.data.messages.normalize import read_messages
from evalkit.data.rows import Rows

# Each dialect writes a role and a text, with the text under `key` where the dialect has its own name for it.
DIALECTS = {
    "content": lambda role, key, text: {"role": role, key: text},
    "value": lambda role, key, text: {
        "from": {"user": "human", "assistant": "gpt"}.get(role, role),
        key: text,
    },
    "padded": lambda role, key, text: {"role": role, "content": "", "id": "m1", key: text},
    "parts": lambda role, key, text: {"role": role, "content": [{"type": "text", key: text}]},
    "responses": lambda role, key, text: {
        "type": "message",
        "role": role,
        "content": [{"type": "output_text", key: text}],
    },
    "opentelemetry": lambda role, key, text: {"role": role, "parts": [{"type": "text", key: text}]},
    "gemini": lambda role, key, text: {"role": role, "parts": [{key: text}]},
    "assistants": lambda role, key, text: {"role": role, "content": [{"type": "text", "text": {key: text}}]},
    "langchain": lambda role, key, text: {"type": role, "data": {key: text}},
    "serialised": lambda role, key, text: {"id": [f"{role}Message"], "kwargs": {key: text}},
    "result": lambda role, key, text: {"role": role, "content": [{"type": "tool_result", key: text}]},
}
KEYS = st.sampled_from(
    ["content", "text", "value", "message", "utterance", "body", "answer", "msg", "data", "内容"]
)


@given(
    st.sampled_from(list(DIALECTS)),
    KEYS,
    st.sampled_from(["user", "assistant", "system", "tool"]),
    st.text("ab東 ", min_size=1).filter(str.strip),
)
def test_text_is_never_lost(dialect, key, role, text):
    written = DIALECTS[dialect](role, key, text)
    try:
        found = " ".join(each["content"] for each in read_messages(json.dumps([written])))
    except ek.EvalkitError as error:
        found = str(error)
    assert text in found


def test_text_under_an_unknown_key_is_refused_with_its_shape():
    rows = pl.DataFrame({"messages": [[{"role": "user", "says": "Hi"}]]})
    with pytest.raises(
        ek.EvalkitError, match=r"Row 1 .*'says' would be lost, in \{\"role\":\"user\",\"says\":\"Hi\"\}"
    ):
        Rows(rows).read(["query"])


def test_an_empty_answer_with_details_is_just_empty():
    empty = {
        "role": "assistant",
        "content": None,
        "id": "m",
        "createdAt": "today",
        "reasoning_content": "Hm.",
    }
    assert read_messages([empty])[0]["content"] == ""


def test_parts_may_have_their_text_and_their_call_under_value():
    call = json.dumps({"name": "tides", "arguments": {"port": "Leith"}})
    parts = [
        {"type": kind, "value": value}
        for kind, value in (("reasoning", "Hm."), ("text", "Wait."), ("tool_call", call))
    ]
    (said,) = read_messages([{"role": "assistant", "content": parts}])
    assert (said["content"], said["tool_calls"][0]["name"]) == ("Wait.", "tides")
    assert said["tool_calls"][0]["arguments"] == '{"port":"Leith"}'


@pytest.mark.parametrize(
    "history",
    [[["Hi", "Hello."]], [{"human": "Hi", "assistant": "Hello."}], [["human", "Hi"], ["ai", "Hello."]]],
)
def test_a_history_may_be_pairs(saved, fields, history):
    ((read,),) = fields(saved("a.jsonl", [{"query": "Q", "history": history}]), "history")
    assert [(each["role"], each["content"]) for each in read] == [("user", "Hi"), ("assistant", "Hello.")]


def test_a_prompt_that_is_only_a_system_message_is_the_query(saved, fields):
    path = saved("a.jsonl", [{"input": [{"role": "system", "content": "Name a fruit."}]}])
    assert fields(path, "query") == [("Name a fruit.",)]


@pytest.mark.parametrize(
    "transcript",
    [
        "\n\nHuman: Ink: any?\n\nAssistant: Yes.\nTwo.",
        "user: Ink: any?|assistant: Yes.\nTwo.",
        "用户：Ink: any?\n客服：Yes.\nTwo.",
    ],
)
def test_a_conversation_may_be_a_labelled_transcript(fields, transcript):
    assert fields(pl.DataFrame({"transcript": [transcript]}), "query", "response") == [
        ("Ink: any?", "Yes.\nTwo.")
    ]
    assert fields(pl.DataFrame({"query": [transcript]}), "query") == [(transcript,)]


def test_what_a_transcript_says_was_retrieved_is_context(fields):
    rows = pl.DataFrame({"turns": ["user: Ink?|assistant: Yes. [retrieval_context: Ink: 2]"]})
    assert fields(rows, "response", "context") == [("Yes.", "Ink: 2")]
