import openpyxl
import polars as pl
import pytest

import evalkit as ek
from tests.support.judging import numbered

LABEL = "label (pass, fail or a score from 0 to 1)"


@pytest.fixture
def run():
    return ek.evaluate(numbered(6).with_columns(ground_truth="response"), ["f1"])


def test_a_sheet_goes_out_blind_and_comes_back_as_labels(run, tmp_path):
    run.label("f1", 0, True, author="me")
    book = openpyxl.load_workbook(path := run.export_labels("f1", tmp_path / "sheet.xlsx"))
    header, *rows = book.active.rows
    assert [cell.value for cell in header] == [
        "query",
        "response",
        "ground_truth",
        LABEL,
        "reason",
        "criterion",
        "label_id",
    ]
    typed = {"Answer 0.": "不通过", "Answer 1.": True, "Answer 2.": 0.25, "Answer 3.": " Pass "}
    for row in rows:
        row[3].value, row[4].value = typed.get(row[1].value), f"About {row[1].value}"
    book.save(path)
    assert run.import_labels(path, author="colleague") == 4
    assert run.labels("f1") == {1: True, 2: 0.25, 3: True}
    assert run.label_table().filter(row=0)["reason"].to_list() == [None, "About Answer 0."]
    with pytest.raises(ek.EvalkitError, match="may hold someone's labels"):
        run.export_labels("f1", path)


def test_one_seed_draws_one_sample_and_conversations_are_readable(tmp_path):
    run = ek.evaluate(ek.sample("conversations"), [ek.evaluator(lambda messages: True, name="fine")])
    one, two = (ek.load(run.export_labels("fine", tmp_path / f"{n}.csv", sample=3)) for n in (1, 2))
    assert (one.height, one.equals(two)) == (3, True)
    assert "[#1 user] " in one["messages"][0]


@pytest.mark.parametrize(
    ("changes", "author", "message"),
    [
        ({LABEL: pl.Series(["pass", "pas"])}, "a", "Row 3: 'pas' is not a label"),
        ({LABEL: pl.lit("pass"), "label_id": pl.lit("f1:123")}, "a", "no answer of this run"),
        ({LABEL: pl.Series(["pass", "fail"]), "label_id": pl.col("label_id").first()}, "a", "another label"),
        ({LABEL: pl.lit("pass")}, None, "author="),
        ({}, "a", "has no labels"),
    ],
)
def test_a_faulty_sheet_stores_nothing(run, tmp_path, changes, author, message):
    sheet = ek.load(run.export_labels("f1", tmp_path / "sheet.csv", sample=2))
    with pytest.raises(ek.EvalkitError, match=message):
        run.import_labels(sheet.with_columns(**changes), author=author)
    assert run.labels("f1") == {}


def test_the_datas_own_label_author_and_reason_are_shown_but_never_imported(tmp_path):
    rows = pl.DataFrame({"response": ["Hi"], "label": ["pass"], "author": ["Tolstoy"], "reason": ["Refund"]})
    run = ek.evaluate(rows, [ek.evaluator(lambda response, label, author, reason: True, name="right")])
    sheet = ek.load(run.export_labels("right", tmp_path / "sheet.csv"))
    assert sheet.select("data: label", "data: author", "data: reason").row(0) == ("pass", "Tolstoy", "Refund")
    with pytest.raises(ek.EvalkitError, match="has no labels"):
        run.import_labels(sheet, author="me")
    run.import_labels(sheet.with_columns(pl.lit("fail").alias("label (pass or fail)")), author="me")
    assert run.label_table().rows() == [(0, "right", "me", "fail", None)]


def test_headers_may_be_retyped(run, tmp_path):
    sheet = ek.load(run.export_labels("f1", tmp_path / "sheet.csv")).with_columns(pl.lit("通过").alias(LABEL))
    assert run.import_labels(sheet.rename({LABEL: "Label（通过）", "label_id": "Label ID"}), author="me") == 6
