"""Rows that lie in lists inside other records, as SQuAD's questions lie in paragraphs inside articles."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from evalkit.data.fields.aliases import field_of, normal
from evalkit.data.json_values import structure
from evalkit.errors import DataError, did_you_mean

# Lists under any other name may be a part of their row, such as its steps, and are split only on request.
_QUESTION_LISTS = frozenset({"paragraphs", "qas", "qa", "qapairs", "questions", "data", "examples"})


def question_path(record: dict[str, Any]) -> list[str]:
    """The keys that lead to a list of questions, in a record that is no row itself.

    >>> question_path({"title": "Pool", "paragraphs": [{"context": "...", "qas": [{"question": "When?"}]}]})
    ['paragraphs', 'qas']
    """
    lists = {
        key: value[0]
        for key, value in record.items()
        if isinstance(value, list) and value and isinstance(value[0], dict) and normal(key) in _QUESTION_LISTS
    }
    if len(lists) != 1 or any(
        field_of(key) in ("query", "response", "messages") for key in record.keys() - lists
    ):
        return []
    ((key, inner),) = lists.items()
    if deeper := question_path(inner):
        return [key, *deeper]
    return [key] if "query" in map(field_of, inner) else []


def rows_at(record: Any, steps: Sequence[str]) -> Iterator[Any]:
    """A row for each item of the innermost list, with the values of the records around it.

    An outer value whose name an inner one has is kept as `parent_NAME`.

    >>> list(rows_at({"id": 1, "qas": [{"id": 2}, {"id": 3}]}, ["qas"]))
    [{'parent_id': 1, 'id': 2}, {'parent_id': 1, 'id': 3}]
    """
    if not steps or not isinstance(record, dict):
        yield record
        return
    outer = {key: value for key, value in record.items() if key != steps[0]}
    inner = {} if record.get(steps[0]) is None else structure(record[steps[0]])
    for item in inner if isinstance(inner, list) else [inner]:
        for row in rows_at(item, steps[1:]):
            row = row if isinstance(row, dict) else {steps[-1]: row}
            taken = row.keys() | outer.keys()
            yield {_free(key, taken) if key in row else key: value for key, value in outer.items()} | row


def _free(name: str, taken: set[str]) -> str:
    return _free(f"parent_{name}", taken) if name in taken else name


def split_rows(path: Path, records: list[Any], key: str) -> list[Any]:
    """The rows at a path such as `paragraphs[].qas[]` inside each record."""
    steps, level = key_steps(key), records
    for step in steps:
        objects = [each for each in level if isinstance(each, dict)]
        if not any(step in each for each in objects):
            keys = list(dict.fromkeys(name for each in objects[:100] for name in each))
            raise DataError(
                f"{path} has no key {step!r}. It has: {', '.join(keys[:40])}.{did_you_mean(step, keys)}"
            )
        values = [structure(each.get(step)) for each in objects]
        level = [item for value in values for item in (value if isinstance(value, list) else [value])]
    return [row for record in records for row in rows_at(record, steps)]


def key_steps(key: str) -> list[str]:
    return re.findall(r"[^.]+", re.sub(r"\[\*?\]", "", key))
