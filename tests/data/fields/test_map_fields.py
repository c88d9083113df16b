import json
from datetime import datetime

import pandas as pd
import polars as pl
import pytest

import evalkit as ek
from evalkit.data.fields.matching import match_fields
from evalkit.data.fields.reading import read_fields
from evalkit.data.frames import to_polars
from tests.support.frames import column

FIELDS = {"query": "Q", "response": "R", "context": "C", "ground_truth": "G"}
ASKED = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Q"}]
SHAPES = {
    "spaced": {" Query ": "Q", "RESPONSE": "R", "Context": "C", "Ground Truth": "G"},
    "chinese": {"问题": "Q", "回答": "R", "上下文": "C", "标准答案": "G"},
    "foundry": {"item": {"query": "Q", "context": "C", "ground_truth": "G"}, "sample": {"output_text": "R"}},
    "azure results": {
        "inputs.query": "Q",
        "outputs.response": "R",
        "inputs.context": "C",
        "inputs.ground_truth": "G",
    },
    "openai evals": {"input": ASKED, "completion": "R", "context": "C", "ideal": ["G"]},
    "ragas": {"user_input": "Q", "response": "R", "retrieved_contexts": ["C"], "reference": "G"},
    "old ragas": {"question": "Q", "answer": "R", "contexts": ["C"], "ground_truths": ["G"]},
    "deepeval": {
        "input": "Q",
        "actualOutput": "R",
        "context": None,
        "retrieval_context": ["C"],
        "expected_output": "G",
    },
    "phoenix": {
        "input": {"question": "Q", "context": "C"},
        "output": {"answer": "R"},
        "expected": {"answer": "G"},
    },
    "phoenix csv": {"input_question": "Q", "output_answer": "R", "input_context": "C", "expected": "G"},
    "old mlflow": {"inputs": "Q", "predictions": "R", "context": "C", "targets": "G"},
    "mlflow": {
        "inputs": {"question": "Q", "context": "C"},
        "outputs": "R",
        "expectations": {"expected_response": "G"},
    },
    "databricks": {
        "request": {"messages": ASKED},
        "response": {"choices": [{"message": {"role": "assistant", "content": "R"}}]},
        "retrieved_context": [{"doc_uri": "a.md", "content": "C"}],
        "expected_response": "G",
    },
}


@pytest.mark.parametrize("form", ["jsonl", "csv of json", "csv of python"])
@pytest.mark.parametrize("tool", SHAPES)
def test_other_tools_rows_map_with_no_help(tmp_path, tool, form):
    path, row = tmp_path / f"rows.{form.split()[0]}", SHAPES[tool]
    if form == "jsonl":
        path.write_text(json.dumps(row), encoding="utf-8")
    else:
        write = json.dumps if form == "csv of json" else repr
        cells = {key: write(value) if isinstance(value, list | dict) else value for key, value in row.items()}
        pd.DataFrame([cells]).to_csv(path, index=False)
    mapped = ek.map_fields(ek.load(path))
    assert mapped.select(*FIELDS).to_dicts() == [FIELDS]
    assert ek.map_fields(mapped).equals(mapped)


@pytest.mark.parametrize(
    "written", ["a.b", "{{item.a.b}}", "{{ a.b }}", "${data.a.b}", "c[1].d", "c.-1.d", "E F"]
)
def test_a_mapping_may_be_a_path_or_a_template(written):
    rows = pl.DataFrame({"a": [{"b": "Q"}], "c": ['[{}, {"d": "Q"}]'], "e_f": ["Q"]})
    assert ek.map_fields(rows, query=written)["query"].to_list() == ["Q"]


def test_a_literal_name_beats_a_path():
    rows = pl.DataFrame({"a": [{"b": "nested"}], "a.b": ["literal"]})
    assert ek.map_fields(rows, query="a.b")["query"].to_list() == ["literal"]


def test_a_nested_key_may_first_appear_late():
    rows = pd.DataFrame({"item": [{"query": "a"}] * 300 + [{"query": "b", "context": "c"}]})
    assert to_polars(ek.map_fields(rows))["context"].to_list() == [None] * 300 + ["c"]


@pytest.mark.parametrize(
    "text",
    [
        "{{item.x}}",
        '{"answer": 1.10}',
        '["a", "b"]',
        "[1] Smith",
        '{"role": "user", "text": "hi"}',
        '{"a": ',
        "[]",
    ],
)
def test_an_answer_that_looks_like_something_else_stays_as_written(text):
    mapped = ek.map_fields(pl.DataFrame({"x": ["other"], "answer": [text], "expected": [text]}))
    assert mapped.select("response", "ground_truth").row(0) == (text, text)


def test_two_likely_columns_are_a_question_but_only_for_a_field_that_is_used():
    rows = pl.DataFrame({"question": ["q"], "answer": ["a"], "output": ["o"]})
    with pytest.raises(ek.EvalkitError, match="answer, output"):
        ek.map_fields(rows)
    assert ek.map_fields(rows, response="output")["response"].to_list() == ["o"]
    fields = match_fields(rows)
    fields.require("query", "relevance")
    assert read_fields(rows, fields).columns == ["query"]


def test_a_column_mapped_to_one_field_is_not_guessed_for_another():
    rows = pl.DataFrame({"input": ["q"], "answer": ["a"]})
    sources = match_fields(rows, {"ground_truth": "answer", "context": "input"}).sources
    assert sources == {"query": "input", "context": "input", "ground_truth": "answer"}


def test_a_replaced_column_is_kept_every_time():
    rows = pl.DataFrame({"query": ["old"], "a": ["new"], "b": ["newer"]})
    mapped = ek.map_fields(ek.map_fields(rows, query="a"), query="b")
    assert mapped.select("query", "query_original", "query_original_2").row(0) == ("newer", "old", "new")


def test_a_missing_field_says_what_exists_and_the_fix():
    fields = match_fields(pl.DataFrame({"question": ["q"], "answer": ["a"], "passages": ["p"]}))
    with pytest.raises(ek.EvalkitError) as raised:
        fields.require("context", "groundedness")
    assert str(raised.value) == (
        "groundedness needs the field 'context'. The data has: question, answer, passages.\n"
        'Did you mean mapping={"context": "passages"}?'
    )


@pytest.mark.parametrize(
    ("mapping", "advice"),
    [
        ({"query": "Frag"}, "Did you mean 'Frage'"),
        ({"question": "Frage"}, "Did you mean 'query'"),
        ({"Frage": "query"}, 'Did you mean {"query": "Frage"}'),
    ],
)
def test_a_wrong_mapping_gets_advice(mapping, advice):
    with pytest.raises(ek.EvalkitError, match=advice):
        ek.map_fields(pl.DataFrame({"Frage": ["q"]}), **mapping)


def test_only_fields_and_named_extras_are_read():
    rows = pl.DataFrame({"question": ["q"], "secret": ["s"], "Max Words": [7], "meta": [{"tier": "gold"}]})
    fields = match_fields(rows, {"tier": "meta.tier"}, extra=["max_words", "tier", "absent"])
    assert read_fields(rows, fields).to_dicts() == [{"query": "q", "tier": "gold", "max_words": 7}]


def test_columns_that_only_share_a_name_with_a_field_are_left_alone():
    rows = pl.DataFrame(
        {"query": ["q"], "messages": ["12"], "tool_calls": [3], "tools": ["a saw"], "history": ["Long ago"]}
    )
    assert match_fields(rows.with_columns(image=pl.lit("poor"))).sources == {"query": "query"}


def test_an_unreadable_cell_is_reported_with_its_row_and_column():
    rows = pl.DataFrame({"chat": [json.dumps(ASKED)] * 300 + ['[{"role": "user", "con']})
    with pytest.raises(ek.EvalkitError, match="Row 301 of the column 'chat'"):
        ek.map_fields(rows)


def test_a_cell_nested_without_end_is_refused():
    with pytest.raises(ek.EvalkitError, match="nested beyond the limit"):
        ek.map_fields(pl.DataFrame({"context": ["[" * 700 + '"a"' + "]" * 700]}))


@pytest.mark.parametrize(
    "columns", [{"context": ["C"]}, {"context": ["C"], "contexts": ["D"]}, {"item": [{"context": "C"}]}]
)
def test_a_field_left_unassigned_stays_so_in_scoring(make_frame, endpoint, columns):
    mapped = ek.map_fields(make_frame(query=["Q"], response=["A"], **columns), context=None)
    assert [column(mapped, f"{name}_original") for name in columns] == list(columns.values())
    with pytest.raises(ek.EvalkitError, match="needs the field 'context'"):
        ek.score(mapped, ["groundedness"], judge=endpoint.model)


@pytest.mark.parametrize(
    ("responses", "truths"),
    [
        (["True", "false", "TRUE"], [True, False, False]),
        (
            ["2020-01-01", "2020-01-01 10:30:00", "2020"],
            [datetime(2020, 1, 1, *t) for t in ((), (10, 30), ())],
        ),
    ],
)
def test_a_ground_truth_that_a_reader_retyped_still_matches(make_frame, responses, truths):
    scored = ek.score(make_frame(response=responses, ground_truth=truths), ["exact_match"])
    assert column(scored, "exact_match") == [1, 1, 0]


@pytest.mark.parametrize(
    "row",
    [
        {"input": {"question": "Q"}, "output": {"task_output": "R"}, "reference_output": {"answer": "G"}},
        {"inputs": {"question": "Q"}, "outputs": {"answer": "R"}, "reference_outputs": {"answer": "G"}},
    ],
)
def test_an_experiments_reference_output_is_the_ground_truth(row):
    assert ek.map_fields(pl.DataFrame([row]))["query", "response", "ground_truth"].row(0) == ("Q", "R", "G")


@pytest.mark.parametrize(
    ("row", "mapping", "truth"),
    [
        ({"ideal": ["A", "B"]}, {}, "A\n\n[or]\n\nB"),
        ({"ground_truths": "['A', 'B']"}, {}, "A\n\n[or]\n\nB"),
        ({"answers": {"text": ["A", "B"]}}, {"ground_truth": "answers.text"}, "A\n\n[or]\n\nB"),
        ({"expected_facts": ["A", "B"]}, {}, "A\n\nB"),
    ],
)
def test_acceptable_answers_are_told_from_the_parts_of_one(row, mapping, truth):
    assert ek.map_fields(ek.map_fields(pl.DataFrame([row]), **mapping))["ground_truth"][0] == truth


def test_spans_given_as_a_dataset_point_to_load_traces():
    with pytest.raises(ek.EvalkitError, match="load_traces"):
        ek.score(pl.DataFrame({"resourceSpans": ["[]"]}), ["json_validity"])
