import json

import pytest

import evalkit as ek
from evalkit.data.rows import Rows


@pytest.fixture
def saved(tmp_path):
    """Writes JSON values to a file of that name: one a line for .jsonl, and otherwise as one document."""

    def save(name, value):
        lines = value if name.endswith(".jsonl") else [value]
        path = tmp_path / name
        path.write_text("\n".join(json.dumps(line, ensure_ascii=False) for line in lines), encoding="utf-8")
        return path

    return save


@pytest.fixture
def fields():
    """The named fields of each row of a file or frame, as an evaluator gets them."""

    def read(source, *names, mapping=None, scope="turn"):
        table = source if hasattr(source, "columns") else ek.load(source)
        return Rows(table, mapping).read(names, scope).select(names).rows()

    return read
