import polars as pl
import pytest

import evalkit as ek
from evalkit.data.fields.matching import match_fields
from evalkit.data.rows import Rows


def test_rows_may_differ_in_what_they_call_a_field(saved, fields):
    lines = [{"question": "a", "response": "b", "expected": "b"}] * 9 + [
        {"input": "c", "answer": 4, "expected": "4"}
    ]
    path = saved("a.jsonl", lines)
    assert fields(path, "query", "response")[-2:] == [("a", "b"), ("c", "4")]
    first = Rows(ek.load(path).head(9))
    assert first.next_batch(ek.load(path).tail(1)).read(["response"]).item() == "4"
    assert ek.evaluate(path, ["exact_match"], progress=False).to_polars()["exact_match"].sum() == 10


def test_an_answer_key_never_stands_in_for_a_missing_response(fields):
    rows = pl.DataFrame({"response": ["Lyon", None], "answer": ["Paris", "Rome"]})
    assert fields(rows, "response") == [("Lyon",), (None,)]


def test_what_was_retrieved_is_the_context_unless_mapped_otherwise(fields):
    rows = pl.DataFrame({"context": [["Ideal."]], "retrieval_context": [["Found."]]})
    assert fields(rows, "context") == fields(ek.map_fields(rows), "context") == [("Found.",)]
    assert fields(ek.map_fields(rows, context="context"), "context") == [("Ideal.",)]


def test_an_alpaca_query_is_the_instruction_and_the_input():
    rows = pl.DataFrame(
        {"instruction": ["Greet.", "Reverse."], "input": [None, "ab"], "output": ["Hi", "ba"]}
    )
    run = ek.evaluate(
        rows, ["exact_match"], target=lambda query: query, mapping={"ground_truth": "output"}, progress=False
    )
    assert run.to_polars().select("query", "response").rows() == [("Greet.",) * 2, ("Reverse.\n\nab",) * 2]


def test_label_is_the_ground_truth_only_beside_predict():
    assert match_fields(pl.DataFrame({"predict": ["a"], "label": ["b"]})).sources["ground_truth"] == "label"
    assert "ground_truth" not in match_fields(pl.DataFrame({"response": ["a"], "label": ["good"]})).sources


@pytest.mark.parametrize(
    "row",
    [
        {"inputs": {"question": "Q"}, "outputs": {"answer": "A"}, "dataset_id": "d"},
        {"inputs": {"question": "Q"}, "outputs": {"answer": "A"}, "metadata": {"dataset_split": ["base"]}},
        {"node_id": "RGF0", "input": {"question": "Q"}, "output": {"answer": "A"}},
        {"node_id": "RGF0", "input.question": "Q", "output.answer": "A"},
        {"datasetId": "d", "input": {"question": "Q"}, "expectedOutput": {"answer": "A"}},
    ],
)
def test_the_outputs_of_a_dataset_are_its_reference(saved, fields, row):
    path = saved("a.jsonl", [row])
    assert fields(path, "query", "ground_truth") == [("Q", "A")]
    assert "response" not in match_fields(ek.load(path)).available


@pytest.mark.parametrize("separator", [";", ", ", "|"])
def test_tools_may_be_names_with_a_separator(fields, separator):
    names = separator.join(["find_room", "book_room"])
    rows = pl.DataFrame({"actual_output": ["Done"], "tools_called": [names], "expected_tools": [names]})
    for calls in fields(rows, "tool_calls", "expected_tool_calls")[0]:
        assert [call["name"] for call in calls] == ["find_room", "book_room"]


@pytest.mark.parametrize("prompt", ["You sell train tickets", "你是车站售票员", "Be brief."])
def test_a_system_column_reaches_the_target_and_the_judge(fields, prompt):
    rows = pl.DataFrame({"system": [prompt], "query": ["Hi"], "response": ["Hello"]})
    answered = ek.respond(rows, lambda messages: messages[0]["role"] + messages[0]["content"], progress=False)
    assert answered["response"].item() == "system" + prompt
    for frame in (rows, answered):
        assert [(m["role"], m["content"]) for m in fields(frame, "history")[0][0]] == [("system", prompt)]


def test_the_name_of_a_system_is_no_prompt():
    rows = pl.DataFrame({"system": ["gpt-4.1", "System A", "基线模型"], "query": ["Hi"] * 3})
    assert "system_prompt" not in match_fields(rows).sources


def test_scripted_turns_pair_with_their_answers_and_references(fields):
    rows = pl.DataFrame({"turns": [["a", "b"]], "response": [["A", "B"]], "reference": [["1", "2"]]})
    ((*turn, messages),) = fields(rows, "query", "response", "ground_truth", "messages")
    assert (turn, [each["content"] for each in messages]) == (["b", "B", "2"], ["a", "A", "b", "B"])


def test_promptfoo_assertions_are_no_ground_truth():
    assert match_fields(pl.DataFrame({"__expected": ["icontains:bonjour", "is-json"]})).sources == {}
    assert match_fields(pl.DataFrame({"__expected": ["paris", "At 7:30"]})).sources == {
        "ground_truth": "__expected"
    }


def test_an_evaluator_may_be_named_system_prompt():
    kept = ek.evaluator(lambda response: True, name="system_prompt")
    scored = ek.score(pl.DataFrame({"response": ["Hi"]}), [kept], progress=False)
    assert scored["system_prompt_passed"].item()
    assert "system_prompt" not in match_fields(scored).sources
