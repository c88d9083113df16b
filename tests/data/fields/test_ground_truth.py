import json

import pandas as pd
import polars as pl
import pytest

import evalkit as ek

SAVERS = {
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "json": lambda frame, path: frame.to_json(path),
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "arrays.csv": lambda frame, path: pl.from_pandas(frame).to_pandas().to_csv(path, index=False),
    "json.csv": lambda frame, path: frame.map(lambda v: v if isinstance(v, str) else json.dumps(v)).to_csv(
        path, index=False
    ),
}


@pytest.mark.parametrize("ending", SAVERS)
@pytest.mark.parametrize(
    ("name", "truth", "text"),
    [
        ("ground_truth", ["Oslo"], "Oslo"),
        ("ground_truth", ["It's", "Oslo"], "It's\n\nOslo"),
        ("answers", ["Oslo", "Kristiania"], "Oslo\n\n[or]\n\nKristiania"),
        ("answers", [{"text": "Oslo", "answer_start": 1}] * 2, "Oslo"),
        ("answers", {"text": ["Oslo"], "answer_start": [1]}, "Oslo"),
        ("answers", [["Oslo", "Kristiania"], ["Norway"]], "Oslo\n\nNorway\n\n[or]\n\nKristiania\n\nNorway"),
    ],
)
def test_the_same_data_has_the_same_fields_in_every_format(tmp_path, fields, ending, name, truth, text):
    frame = pd.DataFrame({"response": ["Oslo"], name: [truth], "contexts": [["Open at 7", "30 lanes"]]})
    SAVERS[ending](frame, path := tmp_path / f"rows.{ending}")
    assert fields(path, "ground_truth", "context") == [(text, "Open at 7\n\n30 lanes")]


@pytest.mark.parametrize("truth", [["b", "a"], '["b", "a"]', "['b', 'a']"])
def test_a_list_is_the_very_answer_where_the_response_is_one(truth):
    rows = pd.DataFrame({"response": ['["b", "a"]', '["b"]'], "ground_truth": [truth] * 2})
    truths = ek.map_fields(rows)["ground_truth"]
    assert [json.loads(each) for each in truths] == [["b", "a"]] * 2


def test_a_column_may_mix_one_answer_with_lists_of_aliases(saved):
    lines = [{"response": "周二", "answer": answer} for answer in ("周二", [["星期二", "周二"]], [["周三"]])]
    scored = ek.score(ek.load(saved("a.jsonl", lines)), ["contains"], mapping={"ground_truth": "answer"})
    assert scored["contains"].to_list() == [1, 1, 0]
