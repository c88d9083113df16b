import csv
import gzip
import io
import json
import os
import subprocess
import sys
import zipfile

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

import evalkit as ek
from evalkit.data import limits
from evalkit.data.readers import file_bytes, load
from evalkit.data.samples import sample_paths

ROWS = [
    {"query": "Où est le café?", "response": 'Là, "près" de l’église\nà gauche'},
    {"query": "Price; with tax", "response": "007"},
]
CLEAN = pl.DataFrame(ROWS)
ODD_ANSWERS = ["42", "007", "1.10", "NA", "null", "NULL", "12345678901234567890", "2024-01-02", "true", " x "]


def as_csv(rows=ROWS, **settings):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **settings}).writerows([rows[0], *(r.values() for r in rows)])
    return text.getvalue()


def as_jsonl(rows=ROWS):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def workbook(tmp_path):
    def write(**sheets):
        with xlsxwriter.Workbook(tmp_path / "rows.xlsx") as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                    sheet.write_row(number, 0, row)
        return tmp_path / "rows.xlsx"

    return write


SAVED = {
    "plain.csv": as_csv(),
    "bom.csv": as_csv().encode("utf-8-sig"),
    "utf16.txt": as_csv(delimiter="\t").encode("utf-16"),
    "utf16be.csv": as_csv().encode("utf-16-be"),
    "windows.csv": as_csv().encode("cp1252"),
    "semicolons.csv": as_csv(delimiter=";"),
    "stated.csv": "sep=;\n" + as_csv(delimiter=";"),
    "excel.csv": as_csv(lineterminator="\r\n"),
    "converted.csv": as_csv().replace("\n", "\r\n"),
    "mac.csv": as_csv().replace("\n", "\r"),
    "quoted.csv": as_csv(quoting=csv.QUOTE_ALL),
    "blank rows.csv": "\n" + as_csv() + ",\n\n \n",
    "title.csv": "Refund test,\nExported: today,\n,\n" + as_csv(),
    "title with comma.csv": "Refunds, March\n\n" + as_csv(),
    "trailing separators.csv": as_csv(lineterminator="\r\n").replace("\r\n", ",,\n"),
    "joined.csv": as_csv(ROWS[:1]) + "\ufeff" + as_csv(ROWS[1:]),
    "rows.tsv": as_csv(delimiter="\t"),
    "rows.csv.gz": gzip.compress(as_csv().encode()),
    "plain.jsonl": as_jsonl(),
    "bom.jsonl": "\ufeff" + as_jsonl().replace("}\n", "}\r\n\r\n"),
    "utf16.jsonl": as_jsonl().encode("utf-16"),
    "pasted.jsonl": f"```jsonl\n// exported\n{as_jsonl()}```\n",
    "rows.jsonl.gz": gzip.compress(as_jsonl().encode()),
    "lines.json": as_jsonl(),
    "array.jsonl": json.dumps(ROWS),
    "indented.jsonl": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "array.json": json.dumps(ROWS, indent=2),
    "under a key.json": json.dumps({"name": "x", "prompt": "Be brief.", "evaluators": ["f1"], "cases": ROWS}),
    "pandas.json": pd.DataFrame(ROWS).to_json(),
    "split.json": pd.DataFrame(ROWS).to_json(orient="split"),
    "lists.json": json.dumps(CLEAN.to_dict(as_series=False)),
    "[评估] rows.parquet": pd.DataFrame(ROWS).to_parquet(),
    "rows.parquet.gz": gzip.compress(pd.DataFrame(ROWS).to_parquet()),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(save, name):
    path = save(name, SAVED[name])
    assert ek.load(path).equals(CLEAN)
    assert pl.concat(load.read_batches(path)).equals(CLEAN)


@pytest.mark.parametrize(
    ("encoding", "answer"),
    [
        ("gbk", "北京是首都。"),
        ("gbk", "退款要多久？\n五天\n可以改地址吗？"),
        ("gbk", "You can return items within 30 days. " * 100 + "北京是中国的首都。"),
        ("cp1252", "It’s"),
        ("cp1252", "It’s 18°C"),
        ("gbk", "退款"),
        ("gbk", "退款，谢谢"),
        ("cp1250", "Dziękuję, proszę o zwrot pieniędzy"),
        ("cp1254", "Siparişiniz yarın teslim edilecek"),
        ("cp1253", "Η παραγγελία έρχεται αύριο"),
        ("cp932", "東京は首都です。"),
        ("utf-16", "上下文\n上"),
    ],
)
def test_a_short_file_in_another_encoding_keeps_its_text(save, encoding, answer):
    rows = [{"query": "Hi", "response": answer}]
    assert ek.load(save("rows.csv", as_csv(rows).encode(encoding))).to_dicts() == rows


def test_an_encoding_that_is_not_recognised_is_refused(save):
    with pytest.raises(ek.EvalkitError, match=r"line 1: .* name its encoding.*encoding="):
        ek.load(save("rows.csv", "問題,回答\n台灣的首都是哪裡？,台北是台灣的首都。\n".encode("big5")))


def test_options_settle_what_the_file_cannot(save):
    path = save("rows.csv", "a,b\nFrage|Antwort\nŁódź?|tak, tak\n".encode("cp1250"))
    rows = ek.load(path, encoding="cp1250", separator="|", header_row=2)
    assert rows.to_dicts() == [{"Frage": "Łódź?", "Antwort": "tak, tak"}]


@pytest.mark.parametrize("ending", ["csv", "jsonl", "xlsx"])
def test_text_is_never_retyped(save, workbook, ending):
    rows = [{"created_at": answer, "response": answer} for answer in ODD_ANSWERS]
    if ending == "xlsx":
        path = workbook(data=[list(rows[0]), *(list(row.values()) for row in rows)])
    else:
        path = save(f"rows.{ending}", as_csv(rows) if ending == "csv" else as_jsonl(rows))
    assert ek.map_fields(ek.load(path)).to_dicts() == rows


def test_json_numbers_keep_their_digits_in_text_fields_and_stay_numbers_in_labels(save):
    lines = '{"answer":42,"label":4,"id":12345678901234567890}\n{"answer":1.10,"label":3.5,"id":1}\n'
    rows = ek.map_fields(ek.load(save("rows.jsonl", lines)))
    assert rows["response"].to_list() == ["42", "1.10"]
    assert rows["label"].to_list() == [4.0, 3.5]
    assert rows["id"].to_list() == ["12345678901234567890", "1"]


def test_regular_lists_and_objects_keep_their_type_and_others_become_json(save):
    rows = [{"tags": ["a"], "user": {"id": 1}, "args": {"city": "東京"}}]
    rows += [{"tags": [], "user": {"id": 2}, "args": {"sku": 7}}]
    loaded = ek.load(save("rows.jsonl", as_jsonl(rows)))
    assert loaded.drop("args").to_dicts() == [{"tags": row["tags"], "user": row["user"]} for row in rows]
    assert loaded["args"].to_list() == ['{"city":"東京"}', '{"sku":7}']


def test_what_python_writes_but_json_lacks_is_read(save):
    path = save("rows.jsonl", '{"response": "cut \\ud83d", "label": NaN}\n{"response": "x", "label": 1.5}\n')
    assert ek.load(path).rows() == [("cut \ufffd", None), ("x", 1.5)]


def test_a_chat_log_is_one_conversation(save):
    chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    for path in (save("a.json", json.dumps(chat)), save("b.json", json.dumps({"messages": chat}))):
        assert ek.load(path).to_dicts() == [{"messages": chat}]
    assert ek.load(save("c.jsonl", as_jsonl([chat, chat])))["messages"].to_list() == [chat, chat]


def test_quotes_in_a_tsv_without_quoting_are_text(save):
    path = save("rows.tsv", 'query\tresponse\n"Hi" she said\t5" disk\n')
    assert ek.load(path).rows() == [('"Hi" she said', '5" disk')]


def test_a_single_column_keeps_its_commas(save):
    assert ek.load(save("rows.csv", "query\nHi, you\nWell, so\n"))["query"].to_list() == [
        "Hi, you",
        "Well, so",
    ]


@pytest.mark.parametrize(
    "text",
    [",Frage,Antwort\n0,was,output\n", "Frage,Antwort\nQuestion?,Answer.\n", "Frage,,Antwort\nwer,wie,was\n"],
)
def test_a_row_of_data_is_not_taken_for_the_header(save, text):
    rows = ek.load(save("rows.csv", text))
    assert ("Frage" in rows.columns, rows.height) == (True, 1)


def test_an_unnamed_column_with_data_is_kept(save):
    assert ek.load(save("rows.csv", pd.DataFrame(ROWS).to_csv())).columns == ["unnamed_1", *CLEAN.columns]


def test_a_long_cell_is_read_whole(save):
    rows = [{"query": "a", "context": 'line "one"\n' * 300_000}, {"query": "b", "context": "c"}]
    assert ek.load(save("rows.csv", as_csv(rows))).to_dicts() == rows


def test_a_workbook_is_read_from_the_sheet_that_has_fields(workbook):
    table = [["Refund test"], [], ["Question", "Answer"], ["2+2?", 4], [], ["Half?", 0.5]]
    path = workbook(Notes=[["Read me"]], Data=table)
    assert ek.load(path).to_dicts() == [
        {"Question": "2+2?", "Answer": "4"},
        {"Question": "Half?", "Answer": "0.5"},
    ]
    assert ek.load(path, sheet="Notes").columns == ["Read me"]


def test_two_likely_sheets_are_a_question(workbook):
    with pytest.raises(ek.EvalkitError, match="sheet='March'"):
        ek.load(workbook(March=[["query"], ["a"]], April=[["query"], ["b"]]))


BROKEN = {
    "long.csv": ('query,response\n"a\nb",c\nd,e,f\n', "line 4: the row has 3 cells"),
    "short.csv": ("query,response\na,b\nc\n", "line 3: the row has 1 cell,"),
    "open quote.csv": ('query,response\na,"b\nc,d\n', "line 2: a quote is not closed"),
    "after quote.csv": ('query,response\na,"b" c\n', "line 2: a quote"),
    "twice.csv": ("query,query\na,b\n", "more than one column named 'query'"),
    "stray byte.csv": ("query\n东京是首都吗\n".encode() + b"a\xffb\n", "line 3: .* not valid UTF-8"),
    "stray byte.jsonl": ('{"a":"东京是首都吗"}\n'.encode() + b'{"a":"\xff"}\n', "line 2: .* not valid UTF-8"),
    "cut.jsonl": ('{"query": "a"}\n\n{"query": "b\n{"query": "c"}\n', "line 3: it is not valid JSON"),
    "scalar.jsonl": ('{"query": "a"}\n7\n', "line 2: it is not a JSON object"),
    "cut.json": ('[\n{"query": "a"},\n{"query": }]', "line 3: it is not valid JSON"),
    "texts.json": ('["a", "b"]', "row 1 is 'a'"),
    "two keys.json": (json.dumps({"train": ROWS, "test": ROWS}), "key='train'"),
    "deep.jsonl": ('{"a":' + "[" * 300 + "]" * 300 + "}", "line 1: .* nested"),
    "deeper.json": ("[" * 100_000 + "]" * 100_000, "nested"),
    "wide.jsonl": (json.dumps(dict.fromkeys(range(limits.MAX_COLUMNS + 1), 0)), "columns"),
    "empty.csv": ("\n", "is empty"),
    "cut.csv.gz": (gzip.compress(as_csv().encode())[:-9], "unfinished gzip"),
    "cut.parquet": (pd.DataFrame(ROWS).to_parquet()[:-9], "unfinished Parquet"),
    "cut.xlsx": (b"PK\x03\x04 and no more", "workbook"),
    "paper.pdf": ("%PDF-1.7", "not a CSV"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_is_named_with_its_line_and_cause(save, name):
    content, cause = BROKEN[name]
    with pytest.raises(ek.EvalkitError, match=f"{name}.*{cause}"):
        ek.load(save(name, content))


def test_a_missing_file_gets_a_suggestion(save):
    with pytest.raises(ek.EvalkitError, match=r"Did you mean 'support\.csv'"):
        ek.load(save("support.csv", "a\n").with_name("suport.csv"))


def test_an_endless_line_is_refused(save):
    path = save(
        "rows.jsonl.gz", gzip.compress(b'{"a":1}\n{"a":"' + b"x" * (limits.MAX_CELL_BYTES + limits.MB), 1)
    )
    with pytest.raises(ek.EvalkitError, match="line 2: the line is over the limit"):
        ek.load(path)


def test_a_file_that_unpacks_without_end_is_refused(save, monkeypatch):
    monkeypatch.setattr(file_bytes, "FREE_UNPACKED_BYTES", limits.MB)
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", " " * 3 * limits.MB)
    for path in (save("a.jsonl.gz", gzip.compress(b"{}\n" * limits.MB)), save("a.xlsx", archive.getvalue())):
        with pytest.raises(ek.EvalkitError, match="unpacks to over"):
            ek.load(path)


def test_a_stray_cell_far_outside_the_table_is_refused(workbook):
    with pytest.raises(ek.EvalkitError, match="row 1,000,001 and column 100"):
        ek.load(workbook(data={0: ["query"], 1_000_000: [None] * 99 + ["x"]}))


@pytest.mark.parametrize("name", sample_paths())
def test_every_bundled_dataset_loads_and_maps(name):
    rows = ek.sample(name)
    assert ek.map_fields(rows).height == rows.height > 0


def test_files_are_utf8_whatever_the_locale():
    plain_c = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    code = "import evalkit as ek; print(ascii(ek.map_fields(ek.sample('support_zh'))['query'][0]))"
    printed = subprocess.run(
        [sys.executable, "-c", code], env=plain_c, capture_output=True, text=True, check=True
    )
    assert printed.stdout.strip() == ascii(ek.sample("support_zh")["问题"][0])


@given(
    st.lists(
        st.tuples(*[st.text('ab ,;"\n\t東\\', min_size=1).filter(str.strip)] * 2), min_size=1, max_size=5
    ),
    st.sampled_from(",;\t"),
)
def test_any_text_survives_a_csv_file(tmp_path_factory, cells, separator):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    rows = [{"query": query, "response": response} for query, response in cells]
    path.write_bytes(as_csv(rows, delimiter=separator).encode())
    assert ek.load(path).to_dicts() == rows


@pytest.mark.parametrize("text", ["问题,回答\nWhy?,So.\n", "问题,answer\nWhy?,So.\n"])
def test_a_header_that_is_not_in_the_named_encoding_is_refused(text, tmp_path):
    (tmp_path / "a.csv").write_bytes(text.encode("gbk"))
    with pytest.raises(ek.EvalkitError, match=r"line 1: .* not valid UTF-8"):
        ek.load(tmp_path / "a.csv", encoding="utf-8")
