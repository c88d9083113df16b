import json

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalkit as ek
from evalkit.data.fields.matching import match_fields
from evalkit.data.fields.reading import read_fields
from evalkit.data.frames import to_polars


def chat(script):
    """Messages from words such as "u1 c2 t3 a4": system, user, assistant, a call, and a tool's result."""
    roles = {"s": "system", "u": "user", "a": "assistant", "t": "tool"}
    return [
        {"role": "assistant", "tool_calls": [{"id": word, "function": {"name": word}}]}
        if word[0] == "c"
        else {"role": roles[word[0]], "content": word}
        for word in script.split()
    ]


def words(messages):
    return " ".join(each["content"] or each["tool_calls"][0]["name"] for each in messages)


def fields_of(scope="turn", unanswered=False, **cells):
    rows = to_polars(pd.DataFrame([cells]))
    return read_fields(rows, match_fields(rows), scope, unanswered=unanswered).row(0, named=True)


@pytest.mark.parametrize(
    ("script", "history", "query", "response", "calls", "pending"),
    [
        ("s1 u2 a3", "s1", "u2", "a3", [], False),
        ("a1 u2 u3 a4", "a1", "u2\n\nu3", "a4", [], False),
        ("u1 c2 t3 a4 u5 c6 t7 a8", "u1 c2 t3 a4", "u5", "a8", ["c6"], False),
        ("u1 a2 c3 t4 a5", "", "u1", "a2\n\na5", ["c3"], False),
        ("u1 a2 u3 c4", "u1 a2", "u3", "", ["c4"], True),
        ("u1 c2 t3", "", "u1", "", ["c2"], False),
        ("u1 a2 u3", "", "u1", "a2", [], False),
        ("u1 s2 a3", "s2", "u1", "a3", [], False),
        ("s1 a2", "s1", None, "a2", [], False),
    ],
)
def test_a_turn_is_found_by_roles(script, history, query, response, calls, pending):
    row = fields_of(messages=chat(script))
    assert (words(row["history"]), row["query"], row["response"]) == (history, query, response)
    assert ([call["name"] for call in row["tool_calls"]], row["pending"]) == (calls, pending)
    assert words(row["messages"]) == script


def test_a_target_gets_the_last_thing_that_the_user_said():
    row = fields_of(unanswered=True, messages=chat("u1 a2 u3"))
    assert (words(row["history"]), row["query"]) == ("u1 a2", "u3")


def test_prompts_with_no_answer_have_no_response():
    assert "response" not in fields_of(messages=chat("s1 u2"))


def test_a_conversation_has_the_calls_of_all_its_turns():
    row = fields_of("conversation", messages=chat("u1 c2 t3 a4 u5 c6 a7"))
    assert [(call["name"], call["result"]) for call in row["tool_calls"]] == [("c2", "t3"), ("c6", None)]


def test_a_query_and_response_make_a_conversation():
    assert words(fields_of("conversation", query="u1", response="a2")["messages"]) == "u1 a2"


@pytest.mark.parametrize("script", ["u1 a2", "u1 a2 u3", "u1 a2 u3 a4", "u1 a2 u3 a9"])
def test_query_and_response_columns_win_whatever_part_the_messages_hold(script):
    row = fields_of(messages=chat(script), query="u3", response="a4")
    assert (words(row["history"]), words(row["messages"])) == ("u1 a2", "u1 a2 u3 a4")


def test_calls_inside_the_query_are_history_also_after_mapping():
    cells = {"query": chat("u1 c2 t3"), "response": chat("c4 t5 a6")}
    for row in (fields_of(**cells), fields_of(**ek.map_fields(pd.DataFrame([cells])).iloc[0])):
        assert (words(row["history"]), row["query"], row["response"]) == ("c2 t3", "u1", "a6")
        assert [(call["name"], call["result"]) for call in row["tool_calls"]] == [("c4", "t5")]


def test_a_chat_history_column_is_the_history():
    earlier = [{"inputs": {"question": "u1"}, "outputs": {"answer": "a2"}}]
    assert words(fields_of(chat_history=earlier, question="u3")["history"]) == "u1 a2"


def test_a_sample_has_the_calls_of_its_output_items():
    row = fields_of(item={"query": "u1"}, sample={"output_text": "a4", "output_items": chat("c2 t3 a4")})
    assert [(call["name"], call["result"]) for call in row["tool_calls"]] == [("c2", "t3")]


def test_a_whole_conversation_in_user_input_is_one():
    said = [{"type": "human", "content": "u1"}, {"type": "ai", "content": "a2"}]
    assert match_fields(pl.DataFrame({"user_input": [said]})).is_conversation


def test_expecting_no_call_differs_from_expecting_nothing():
    rows = pl.DataFrame({"expected_tools": ['["a", {"name": "b", "arguments": {}}]', "[]", None]})
    first, none, blank = ek.map_fields(rows)["expected_tool_calls"].to_list()
    assert ([call["arguments"] for call in first], none, blank) == (["", "{}"], [], None)


def test_context_on_messages_belongs_to_its_turn():
    messages = chat("u1 a2 u3 a4")
    messages[1]["context"], messages[3]["context"] = "first", "second"
    conversation = {"context": "all", "messages": messages}
    assert fields_of(conversation=conversation)["context"] == "all\n\nsecond"
    assert fields_of("conversation", conversation=conversation)["context"] == "all\n\nfirst\n\nsecond"
    turns = ek.split_turns(pd.DataFrame({"conversation": [conversation]}))
    assert list(turns["context"]) == ["all\n\nfirst", "all\n\nsecond"]


def test_splitting_keeps_history_id_number_and_other_columns(make_frame):
    scripts = ["s1 u2 a3 u4 c5 t6 a7 u8", "u1"]
    frame = make_frame(id=["x", "y"], topic=["a", "b"], messages=[json.dumps(chat(each)) for each in scripts])
    assert type(ek.split_turns(frame)) is type(frame)
    turns = to_polars(ek.split_turns(frame))
    assert turns.select("conversation_id", "turn", "query", "response", "topic").rows() == [
        ("x", 1, "u2", "a3", "a"),
        ("x", 2, "u4", "a7", "a"),
        ("y", 1, "u1", None, "b"),
    ]
    assert not match_fields(turns).is_conversation
    histories = read_fields(turns, match_fields(turns))["history"].to_list()
    assert list(map(words, histories)) == ["s1", "s1 u2 a3", ""]


def test_a_made_up_conversation_id_does_not_depend_on_position():
    rows = pl.DataFrame({"messages": [chat("u1 a2"), chat("u3 a4")]})
    ids = ek.split_turns(rows)["conversation_id"]
    assert ids.n_unique() == 2
    assert ek.split_turns(rows.reverse())["conversation_id"].equals(ids.reverse())


SCRIPTS = st.text("suact", max_size=8).map(lambda roles: " ".join(f"{r}{n}" for n, r in enumerate(roles)))


@given(SCRIPTS, st.sampled_from(["turn", "conversation"]), st.booleans())
def test_mapping_first_changes_nothing_that_is_scored(script, scope, unanswered):
    rows = pl.DataFrame({"messages": [json.dumps(chat(script)), json.dumps(chat("u1 a2"))]})
    mapped = ek.map_fields(rows)
    before, after = (read_fields(x, match_fields(x), scope, unanswered=unanswered) for x in (rows, mapped))
    ignored = ["response", "tool_calls"] if unanswered else []
    assert after.drop(ignored).to_dicts() == before.drop(ignored).to_dicts()
    assert match_fields(mapped).is_conversation
    assert ek.map_fields(mapped).equals(mapped)


def test_a_conversation_past_the_limit_is_refused():
    chat = [{"role": role, "content": "x"} for role in ("user", "assistant")]
    with pytest.raises(ek.EvalkitError, match=r"row 2 has 4,000 messages.*at most 2,000"):
        ek.split_turns(pl.DataFrame({"messages": [chat, chat * 2000]}))
