"""Each hint is followed, as a user would paste it."""

import json
import re

import polars as pl
import pytest

import evalkit as ek
from evalkit.data.fields.matching import match_fields


def hint(table, name):
    with pytest.raises(ek.EvalkitError) as error:
        match_fields(table).require(name, "It")
    return json.loads(re.search(r'(?:mapping|key)=(\{".*?"\}(?=[?,.])|"[^"]*")', str(error.value))[1])


@pytest.mark.parametrize(
    ("row", "name", "text"),
    [
        ({"result": {"ok": True, "final": {"answer": "A"}}}, "response", "A"),
        ({"reply_v2": {"text": "A", "tokens": 1}}, "response", "A"),
        ({"hits": {"docs": [{"text": "A", "rank": 1}, {"text": "B", "rank": 2}]}}, "context", "A\n\nB"),
        ({"question": "A", "prompt": "B"}, "query", "A\n\nB"),
        ({"response": "B", "label": "A"}, "ground_truth", "A"),
        ({"instruction": "Q", "input": "", "output": "A"}, "ground_truth", "A"),
        (
            {"answer_0": "A", "answer_1": "", "answer_2": "B", "answer_3": None},
            "ground_truth",
            "A\n\n[or]\n\nB",
        ),
        ({"passage1": "A", "passage2": "B"}, "context", "A\n\nB"),
        ({"answer": ["A"], "correct_predictions": ["B"]}, "ground_truth", "A"),
        ({"response": "['A', 'B']"}, "response", "A\n\nB"),
        ({"doc": {"answer": "B"}, "filtered_resps": ["A"]}, "response", "A"),
    ],
)
def test_a_suggested_mapping_gives_all_of_the_text(saved, fields, row, name, text):
    table = ek.load(saved("a.jsonl", [row]))
    assert fields(table, name, mapping=hint(table, name)) == [(text,)]


def test_a_list_of_questions_is_made_into_rows_and_never_merged(saved, fields):
    path = saved(
        "a.json", {"data": [{"topic": "t", "groups": [{"cases": [{"question": "A"}, {"question": "B"}]}]}]}
    )
    assert fields(ek.load(path, key=hint(ek.load(path), "query")), "query") == [("A",), ("B",)]


def test_a_template_joins_columns_and_outlives_a_target(fields):
    rows = pl.DataFrame({"Title": ["Ink"], "meta": [{"n": 2}], "body": [None], "gold": ["x"]})
    mapping = {"query": "{{item.title}}: ${data.meta.n} {{body}}", "ground_truth": "{{gold}}{{Title}}"}
    answered = ek.respond(rows, lambda query: query.upper(), mapping=mapping, progress=False)
    assert fields(answered, "query", "response", "ground_truth") == [("Ink: 2", "INK: 2", "xInk")]
    with pytest.raises(ek.EvalkitError, match="no such column"):
        ek.map_fields(rows, query="{{Title}} {{missing}}")


def test_with_a_target_the_recorded_output_is_suggested_as_the_ground_truth():
    rows = pl.DataFrame({"instruction": ["Greet."], "output": ["Hi"]})
    with pytest.raises(ek.EvalkitError, match='"ground_truth": "output"'):
        ek.evaluate(rows, ["exact_match"], target=lambda query: query)


@pytest.mark.parametrize(
    ("row", "advice"),
    [
        ({"context": {"span_id": "1"}, "parent_id": None, "attributes": {"llm.content": "A"}}, "load_traces"),
        ({"body": "Hi", "[openai:gpt] Say {{body}}": "[PASS] (1.00) Hi"}, "Export JSON"),
    ],
)
def test_no_mapping_is_suggested_where_it_would_give_the_wrong_text(row, advice):
    with pytest.raises(ek.EvalkitError, match=advice):
        match_fields(pl.DataFrame([row])).require("response", "It")


def test_mt_bench_answers_are_read_once_they_are_joined_to_their_questions(saved, fields):
    questions = ek.load(saved("q.jsonl", [{"question_id": 81, "turns": ["Q1", "Q2"]}]))
    answers = ek.load(
        saved("a.jsonl", [{"question_id": 81, "choices": [{"index": 0, "turns": ["A1", "A2"]}]}])
    )
    with pytest.raises(ek.EvalkitError, match=r'\.join\(ek.load\(answers\), on="question_id"\)'):
        ek.score(answers, ["coherence"])
    ((messages,),) = fields(questions.join(answers, on="question_id"), "messages")
    assert [each["content"] for each in messages] == ["Q1", "A1", "Q2", "A2"]
