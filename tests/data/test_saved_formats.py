"""A pandas frame gives the same fields and scores however it is saved."""

import datetime

import openpyxl
import pandas as pd
import polars as pl
import pytest
from openai.types.chat import ChatCompletion

import evalkit as ek

WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
    "parquet": lambda frame, path: frame.to_parquet(path),
}


@pytest.fixture(params=WRITERS)
def reloaded(request, tmp_path):
    def save_and_load(columns):
        path = tmp_path / f"rows.{request.param}"
        WRITERS[request.param](pd.DataFrame(columns), path)
        return ek.load(path)

    return save_and_load


@pytest.mark.parametrize(
    ("columns", "scores"),
    [
        ({"response": ["4", "2.5", "6", "x"], "ground_truth": [4, 2.5, 5, None]}, [1, 1, 0, None]),
        ({"response": ["2024-01-05", "x"], "ground_truth": pd.to_datetime(["2024-01-05"] * 2)}, [1, 0]),
        ({"response": ["5", "7"], "answers": [[4, 5], [6]]}, [1, 0]),
        ({"response": ["it's", "c", "d"], "references": [("a", "it's"), ("c",), ("e", "f")]}, [1, 1, 0]),
        ({"response": [["x"], ["it's"], ["z"]], "ground_truth": ["x", "it's", "y"]}, [1, 1, 0]),
        ({"response": [["x"], []], "ground_truth": ["x", "y"]}, [1, 0]),
        ({"output": [["x"], ["z"]], "answers": [["y", "x"], ["y"]]}, [1, 0]),
        ({"response": [["a", "b"], ["a"]], "ground_truth": [["a", "b"]] * 2}, [1, 0]),
        ({"response": [[{"generated_text": "x"}]] * 2, "ground_truth": ["x", "text"]}, [1, 0]),
        ({"response": ["[4, 5]", "4"], "target": ["[4, 5]"] * 2}, [1, 0]),
    ],
)
def test_ground_truths_score_the_same(reloaded, columns, scores):
    scored = ek.score(reloaded(columns), ["exact_match", "contains"])
    assert scored["exact_match"].to_list() == scored["contains"].to_list() == scores


def test_a_ground_truth_with_a_written_decimal_matches_no_other_number():
    rows = pl.DataFrame({"response": ["4.0", "It is 4.", "4.5", "14", "-4", "4,500"], "ground_truth": "4.0"})
    assert ek.score(rows, ["contains"])["contains"].to_list() == [1, 1, 0, 0, 0, 0]


@pytest.mark.parametrize("name", ["^q.*$", "^none$", "*"])
@pytest.mark.parametrize("cells", [["x", "y"], [1, 2]])
def test_a_column_named_like_a_pattern_is_an_ordinary_column(reloaded, fields, name, cells):
    rows = reloaded({name: cells, "query": ["a", "b"]})
    assert rows.to_dict(as_series=False) == {name: cells, "query": ["a", "b"]}
    texts = [(str(cell),) for cell in cells]
    for field in ("response", "context", "ground_truth"):
        assert fields(rows, field, mapping={field: name}) == texts
    assert ek.map_fields(rows, query="{{query}} {{" + name + "}}")["query"][0] == f"a {cells[0]}"


def test_printed_replies_and_documents_give_their_text(tmp_path, fields):
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "It's a=1."}}
    replies = [
        ChatCompletion(id="c", created=1, model="m", object="chat.completion", choices=[choice]),
        "Message(id='m', content=[TextBlock(citations=None, text=\"It's a=1.\", type='text')], role='assistant')",
        "content=\"It's a=1.\" additional_kwargs={} response_metadata={'a': 1} example=False id='run-1'",
    ]
    documents = "[Document(metadata={}, page_content='One.'), Document(metadata={}, page_content='Two.')]"
    pd.DataFrame({"response": replies, "contexts": documents}).to_csv(tmp_path / "a.csv", index=False)
    assert fields(tmp_path / "a.csv", "response", "context") == [("It's a=1.", "One.\n\nTwo.")] * 3


@pytest.mark.parametrize("text", ["content='a'", "Message(id=3)", "Response(id=1, ok=f(2))", "[f(a=1)]"])
def test_an_answer_that_is_code_stays(fields, text):
    assert fields(pl.DataFrame({"response": [text], "ground_truth": [text]}), "response", "ground_truth") == [
        (text, text)
    ]


def test_a_workbooks_dates_have_no_time_and_its_times_no_date(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["query", "ground_truth"])
    for value in (datetime.time(7), datetime.date(2024, 1, 5), datetime.datetime(2024, 1, 5, 7, 3)):
        book.active.append(["When?", value])
    book.save(tmp_path / "a.xlsx")
    assert ek.load(tmp_path / "a.xlsx")["ground_truth"].to_list() == [
        "07:00:00",
        "2024-01-05",
        "2024-01-05 07:03:00",
    ]


def test_a_langfuse_dataset_loses_its_json_quotes(reloaded, fields):
    rows = reloaded({"input": ['"Where?"'], "expectedOutput": ['"Paris"'], "sourceTraceId": ["t"]})
    assert fields(rows, "query", "ground_truth") == [("Where?", "Paris")]


@pytest.mark.parametrize(
    "choices",
    [
        ["Red", "Blue"],
        ["A) Red", "B) Blue"],
        "A) Red\nB) Blue",
        {"A": "Red", "B": "Blue"},
        {"label": ["A", "B"], "text": ["Red", "Blue"]},
    ],
)
def test_a_question_is_asked_with_its_choices_once(reloaded, fields, choices):
    rows = reloaded({"question": ["Which?"], "choices": [choices]})
    asked = "Which?\n\nA) Red\nB) Blue"
    assert fields(rows, "query") == fields(ek.map_fields(rows), "query") == [(asked,)]
    answered = ek.respond(rows, lambda query: query)
    assert fields(answered, "query", "response") == [(asked, asked)]
    assert fields(rows, "query", mapping={"query": "question"}) == [("Which?",)]
    assert fields(ek.map_fields(rows, query="question"), "query") == [("Which?",)]


@pytest.mark.parametrize(("retrieved", "context"), [(["Found."], "Found."), (None, "Ideal.")])
def test_what_a_conversations_messages_retrieved_wins_over_its_context(reloaded, fields, retrieved, context):
    turns = [
        {"role": "user", "content": "Q", "retrieval_context": None},
        {"role": "assistant", "content": "A", "retrieval_context": retrieved},
    ]
    rows = reloaded({"turns": [turns], "context": [["Ideal."]]})
    assert fields(rows, "context") == fields(ek.map_fields(rows), "context") == [(context,)]
    assert fields(rows, "context", mapping={"context": "context"}) == [("Ideal.",)]
    assert fields(ek.map_fields(rows, context="context"), "context") == [("Ideal.",)]


def test_a_mapped_column_of_wrapped_responses_is_unwrapped(reloaded, fields):
    assert fields(reloaded({"preds": [["x"]]}), "response", mapping={"response": "preds"}) == [("x",)]


def test_lists_that_a_model_wrote_stay(fields):
    for cells in (["['x']", "y"], ['["x"]', '["y"]']):
        assert fields(pl.DataFrame({"response": cells}), "response") == [(cell,) for cell in cells]
    rows = pl.DataFrame({"query": ["Q"], "response": ["['x']"]})
    assert fields(rows, "response", mapping={"response": "response"}) == [("['x']",)]
    assert fields(ek.respond(rows.drop("response"), lambda query: "['x']"), "response") == [("['x']",)]


@pytest.mark.parametrize(
    "columns", [{"response": ["x", None], "text": [None, "y"]}, {"answer": ["x", ""], "final": ["", "y"]}]
)
def test_a_response_under_another_name_in_some_rows_is_a_question(reloaded, columns):
    rows, both = reloaded(columns | {"ground_truth": ["x", "y"]}), " | ".join(columns)
    with pytest.raises(ek.EvalkitError, match="rows with nothing in") as error:
        ek.score(rows, ["exact_match"])
    assert f'mapping={{"response": "{both}"}}' in str(error.value)
    for source, scores in ((both, [1, 1]), (both.split()[0], [1, 0])):
        assert (
            ek.score(rows, ["exact_match"], mapping={"response": source})["exact_match"].to_list() == scores
        )


def test_a_failure_beside_an_empty_response_is_no_question(reloaded):
    columns = {"response": ["x", None], "error": [None, "Timeout"], "topic": "t", "ground_truth": "x"}
    scored = ek.score(reloaded(columns), ["exact_match"])
    assert ek.score(scored, ["contains"])["contains"].to_list() == [1, 0]
