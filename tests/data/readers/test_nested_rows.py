import polars as pl
import pytest

import evalkit as ek

ARTICLE = {
    "title": "Ferry",
    "paragraphs": [
        {
            "id": "p",
            "context": "It sails at six.",
            "qas": [{"id": "a", "question": "When?"}, {"id": "b", "question": "What?"}],
        },
        {"id": "q", "context": "Nothing is asked.", "qas": []},
    ],
}


@pytest.mark.parametrize(
    ("name", "content"), [("a.json", {"version": "2", "data": [ARTICLE]}), ("a.jsonl", [ARTICLE])]
)
def test_nested_questions_are_rows_with_their_context(saved, name, content):
    assert ek.load(saved(name, content)).to_dicts() == [
        {"title": "Ferry", "parent_id": "p", "context": "It sails at six.", "id": id_, "question": question}
        for id_, question in (("a", "When?"), ("b", "What?"))
    ]


SHOPS = [{"shop": "North", "visits": [{"input": "a"}, {"input": "b"}]}, {"shop": "South"}]


def test_any_other_list_stays_inside_its_row(saved):
    assert ek.load(saved("a.json", SHOPS)).height == 2


@pytest.mark.parametrize("key", ["shops[].visits[]", "shops.visits", "shops[*].visits", "visits[]"])
def test_a_path_makes_rows_and_keeps_a_record_that_lacks_the_list(saved, key):
    rows = ek.load(saved("a.json", {"note": "x", "shops": SHOPS}), key=key)
    assert rows.rows() == [("North", "a"), ("North", "b"), ("South", None)]


def test_a_path_makes_rows_in_every_format(saved, tmp_path):
    table = ek.load(saved("a.jsonl", SHOPS))
    table.write_parquet(tmp_path / "a.parquet")
    table.to_pandas().to_csv(tmp_path / "a.csv", index=False)
    for ending in ("jsonl", "parquet", "csv"):
        rows = ek.load(tmp_path / f"a.{ending}", key="visits[]")
        assert rows.equals(pl.DataFrame({"shop": ["North", "North", "South"], "input": ["a", "b", None]}))


def test_a_wrong_path_lists_the_keys(saved):
    with pytest.raises(ek.EvalkitError, match=r"no key 'visit'\. It has: shop, visits\..*'visits'"):
        ek.load(saved("a.json", {"shops": SHOPS}), key="shops[].visit[]")
