import json

import polars as pl
import pytest

import evalkit as ek
from evalkit.data.readers import file_bytes, load

FORMULAS = ["- item\n- other", "=1+1", "'=1+1", "''@x", " +x", "\ttab", "'quoted'", "-5"]


def written(path, **columns):
    pl.DataFrame(columns).write_csv(path)
    return path


def test_plain_numbers_outside_fields_are_numbers(tmp_path):
    columns = {
        "label": ["1", None, "-3"],
        "weight": ["4", "0.5", None],
        "human_fluency": ["4.0", None, "3.5"],
    }
    rows = ek.load(written(tmp_path / "rows.csv", answer=["1", "2", "3"], **columns))
    assert rows.dtypes == [pl.String, pl.Int64, pl.Float64, pl.Float64]
    assert rows.rows() == [("1", 1, 4, 4), ("2", None, 0.5, None), ("3", -3, None, 3.5)]


@pytest.mark.parametrize(
    "odd", ["007", "1.10", "2.0", "NA", "NaN", "inf", "1e3", "+1", " 1", "1,5", "１", "1" * 16, "9" * 20]
)
def test_a_column_stays_text_if_a_number_would_change_one_cell(tmp_path, odd):
    rows = ek.load(written(tmp_path / "rows.csv", query=["a", "b"], code=["1", odd]))
    assert rows["code"].to_list() == ["1", odd]


def test_numbers_in_a_column_that_is_mapped_read_as_they_were_written(tmp_path):
    cells = ["4", "0.5", "-12.25"]
    rows = ek.load(written(tmp_path / "rows.csv", said=cells))
    assert ek.map_fields(rows, response="said")["response"].to_list() == cells


def test_the_last_batch_has_a_say_in_the_types_of_the_first(tmp_path, monkeypatch):
    monkeypatch.setattr(load, "_BATCH_BYTES", 200)
    monkeypatch.setattr(file_bytes, "_BLOCK_BYTES", 100)
    ones = ["1"] * 500
    path = written(tmp_path / "rows.csv", a=[*ones, "2"], b=[*ones, "0.5"], c=[*ones, "007"])
    batches = list(load.read_batches(path))
    assert len(batches) > 1
    assert batches[0].dtypes == [pl.Int64, pl.Float64, pl.String]
    assert pl.concat(batches).equals(ek.load(path))


def test_an_exported_csv_loads_back_as_it_was(tmp_path):
    rows = pl.DataFrame({"response": FORMULAS, "ground_truth": FORMULAS, "=note": FORMULAS})
    ek.evaluate(rows, ["exact_match"]).export(tmp_path / "out.csv")
    assert "'=1+1" in (tmp_path / "out.csv").read_text(encoding="utf-8")
    back = ek.load(tmp_path / "out.csv")
    assert back.select(rows.columns).equals(rows)
    assert back["exact_match"].sum() == len(FORMULAS)


def test_an_apostrophe_in_any_other_csv_is_kept(tmp_path):
    pl.DataFrame({"response": FORMULAS}).write_csv(tmp_path / "rows.csv", include_bom=True)
    assert ek.load(tmp_path / "rows.csv")["response"].to_list() == FORMULAS


def test_half_a_character_late_in_a_flat_file_is_marked(tmp_path, monkeypatch):
    monkeypatch.setattr(file_bytes, "_BLOCK_BYTES", 100)
    lines = [json.dumps({"response": text}) for text in ["Fine."] * 50 + ["Cut \ud83d", "Real \0"]]
    (tmp_path / "rows.jsonl").write_text("\n".join(lines), encoding="utf-8")
    assert ek.load(tmp_path / "rows.jsonl")["response"].to_list()[-2:] == ["Cut \ufffd", "Real \0"]


def test_patterns_that_load_as_numbers_are_still_patterns(tmp_path):
    rows = ek.load(written(tmp_path / "rows.csv", response=["It is 42.", "No."], pattern=["42", "7"]))
    assert ek.score(rows, ["regex"])["regex"].to_list() == [1, 0]


@pytest.mark.parametrize(
    "row", ["Total,,,9", "Total,,12,9", ",Average:,,4.5", ",,合计,9", ",,,(1-5)", ",,,-"]
)
def test_row_of_totals_or_units_is_left_out_and_named(tmp_path, row):
    path = tmp_path / "rows.csv"
    path.write_text(f"id,question,answer,rating\n1,Why?,So.,4\n{row}\n2,How?,,5\n", encoding="utf-8")
    with pytest.warns(UserWarning, match="totals or units"):
        assert ek.load(path).rows() == [(1, "Why?", "So.", 4), (2, "How?", None, 5)]


@pytest.mark.parametrize(
    "row", ["2,Total,42,5", "2,,,5", "b,Average,,5", ",Sum,,", ",(none),(A),", "2,,AVG,SUM", "2,,AVG,5"]
)
def test_row_that_only_resembles_totals_is_data(tmp_path, row):
    path = tmp_path / "rows.csv"
    path.write_text(f"id,question,answer,rating\n1,Why?,,4\n{row}\n", encoding="utf-8")
    assert ek.load(path).height == 2


@pytest.mark.parametrize(
    "row", ["(text),(text),(ms)", "[文本],[文本],[秒]", "---,---,---", ",,ms", "text,text,tokens/s", "-,-,%"]
)
def test_units_under_the_header_are_left_out(tmp_path, row):
    (tmp_path / "rows.csv").write_text(f"query,response,latency\n{row}\nWhy?,So.,40\n", encoding="utf-8")
    with pytest.warns(UserWarning, match="totals or units"):
        assert ek.load(tmp_path / "rows.csv").rows() == [("Why?", "So.", 40)]


@pytest.mark.parametrize("row", [",ms,", "Unit?,,ms", "string,string,", ",,40", ",,slow"])
def test_a_first_row_that_only_resembles_units_is_data(tmp_path, row):
    (tmp_path / "rows.csv").write_text(f"query,response,latency\n{row}\nWhy?,So.,40\n", encoding="utf-8")
    assert ek.load(tmp_path / "rows.csv").height == 2


def test_a_first_row_of_answers_in_parentheses_is_data(tmp_path):
    (tmp_path / "rows.csv").write_text("response,ground_truth\n(A),(B)\n", encoding="utf-8")
    assert ek.load(tmp_path / "rows.csv").rows() == [("(A)", "(B)")]
