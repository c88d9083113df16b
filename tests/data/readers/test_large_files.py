"""Files of many blocks. The blocks are made small here, so that a few rows cross many of them."""

import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalkit as ek
from evalkit.data.readers import file_bytes, load


@pytest.fixture(autouse=True, scope="module")
def small_blocks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(file_bytes, "_BLOCK_BYTES", 100)
        patch.setattr(load, "_BATCH_BYTES", 100)
        yield


def read(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    whole, batches = ek.load(path), list(load.read_batches(path))
    assert all(batch.schema == whole.schema for batch in batches)
    assert pl.concat(batches).equals(whole)
    return whole


@pytest.mark.parametrize(
    ("late", "name", "first", "last"),
    [
        ('{"note": "new"}', "note", None, "new"),
        ('{"note" : "new"}', "note", None, "new"),
        ('{"note": null}', "note", None, None),
        ('{"tags": ["a"]}', "tags", None, ["a"]),
        ('{"response": 1.10}', "response", "a", "1.10"),
        ('{"response":  1.10}', "response", "a", "1.10"),
        ('{"response": [1e3]}', "response", "a", "[1e3]"),
        ('{"n": 2.5}', "n", 1.0, 2.5),
        ('{"n": "007"}', "n", "1", "007"),
        ('{"n": 12345678901234567890}', "n", "1", "12345678901234567890"),
        ('{"x": 9007199254740993}', "x", "0.50", "9007199254740993"),
        ('{"n": true}', "n", "1", "true"),
        ('{"x": false}', "x", "0.50", "false"),
        ('{"gap": 3}', "gap", None, 3),
    ],
)
def test_a_key_or_type_that_first_appears_late_is_kept(tmp_path, late, name, first, last):
    rows = read(tmp_path / "rows.jsonl", '{"response": "a", "n": 1, "x": 0.50, "gap": null}\n' * 12 + late)
    assert rows[name].to_list() == [first] * 12 + [last]


def test_a_response_may_be_text_in_the_first_row_and_messages_in_the_last(tmp_path):
    call = {"type": "tool_call", "name": "stock", "arguments": {"sku": "A1"}}
    late = [{"role": "assistant", "content": [call]}, {"role": "assistant", "content": "Three."}]
    rows = [{"query": "q", "response": "a", "context": "c"}] * 20
    rows += [{"query": "q", "response": late, "context": ["c", "d"]}]
    mapped = ek.map_fields(read(tmp_path / "rows.jsonl", "\n".join(map(json.dumps, rows))))
    assert mapped.select("response", "context").rows() == [("a", "c")] * 20 + [("Three.", "c\n\nd")]
    assert mapped["tool_calls"].list.len().to_list() == [0] * 20 + [1]


@pytest.mark.parametrize(
    ("name", "header", "row", "broken"),
    [("a.jsonl", "{}\n", '{"a": "b"}\n\n', '{"a": b}\n'), ("a.csv", "a,b\n", '"x\ny",z\n', "x,y,z\n")],
)
def test_a_broken_line_far_down_has_its_number(tmp_path, name, header, row, broken):
    with pytest.raises(ek.EvalkitError, match="line 82:"):
        read(tmp_path / name, header + row * 40 + broken + row)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "gbk"])
def test_cells_and_characters_may_cross_blocks(tmp_path, encoding):
    cells = [f'row {n}\n"x"\n' + ("上下文不是回答\n" * n if n > 12 else "") for n in range(20)]
    text = pl.DataFrame({"query": cells, "response": cells}).write_csv()
    assert read(tmp_path / "rows.csv", text.encode(encoding))["response"].to_list() == cells


def test_parquet_is_read_in_batches(tmp_path):
    rows = pl.DataFrame(
        {"n": range(9000), "tags": [["a"]] * 9000, "kind": pl.Series(["x"] * 9000, dtype=pl.Enum(["x"]))}
    )
    rows.write_parquet(tmp_path / "rows.parquet")
    batches = list(load.read_batches(tmp_path / "rows.parquet"))
    assert len(batches) > 1
    assert pl.concat(batches).equals(rows)


KEYS = st.sampled_from(["a", "b", 'c":', "东", "\\"])
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.sampled_from([0.5, 1.0, 1e22])
    | st.text('a": \\n{', max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)


@given(
    st.lists(st.tuples(st.dictionaries(KEYS, VALUES, min_size=1), st.integers(1, 8)), min_size=1, max_size=3)
)
def test_no_json_value_is_changed(tmp_path_factory, runs):
    rows = [row for row, repeats in runs for _ in range(repeats)]
    loaded = read(tmp_path_factory.getbasetemp() / "any.jsonl", "\n".join(map(json.dumps, rows)))
    assert set(loaded.columns) == {key for row in rows for key in row}
    for row, cells in zip(rows, loaded.to_dicts(), strict=True):
        for key, cell in cells.items():
            is_json = isinstance(cell, str) and not isinstance(row.get(key), str)
            assert (json.loads(cell) if is_json else cell) == row.get(key)


@pytest.mark.parametrize("odd", ["", "*", 'a "b"'])
def test_wide_rows_keep_their_order_and_every_column(tmp_path, odd):
    rows = [{odd: n, **{f"c{at}": f"{n} {at}" for at in range(20)}} for n in range(45)]
    rows[30] |= {"c0": None, "late": True}
    expected = [{"late": None} | row for row in rows]
    assert read(tmp_path / "rows.jsonl", "\n".join(map(json.dumps, rows))).to_dicts() == expected
