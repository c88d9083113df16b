"""Finding a column, or a value nested in one, from what the user wrote."""

import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from evalkit.data.columns import MIXED, cells_of, column_of, shape_of
from evalkit.data.fields.aliases import normal
from evalkit.data.fields.placeholders import sole_name
from evalkit.data.json_values import structure

# Azure's SDK writes ${data.x} where Foundry writes {{item.x}}.
_AZURE_REFERENCE = re.compile(r"\$(\{.+\})")
_PREFIX = re.compile(r"^(item|sample|data|target|run\.outputs)\.")


class Table:
    """A frame whose nested values can be read like columns. Each column's JSON is parsed once."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self.rows = rows
        self._parsed: dict[str, list[Any]] = {}
        self._nested: dict[str, pl.Series | None] = {}

    def _cells(self, name: str) -> list[Any]:
        if name not in self._parsed:
            self._parsed[name] = [structure(cell) for cell in cells_of(self.rows[name])]
        return self._parsed[name]

    def keys(self, name: str) -> list[str]:
        """The keys of a column of objects, including those that first appear late."""
        column = self.rows[name]
        if isinstance(column.dtype, pl.Struct):
            return column.struct.fields
        if column.dtype != pl.String or not isinstance(structure(column.first(ignore_nulls=True)), dict):
            return []
        cells = [cell for cell in self._cells(name) if cell is not None]
        if not all(isinstance(cell, dict) for cell in cells):
            return []
        return [key for key in dict.fromkeys(key for cell in cells for key in cell) if isinstance(key, str)]

    def get(self, path: str) -> pl.Series | None:
        """The column of that name or, failing that, the values at a path such as `a.b` or `a[0].b`."""
        if path in self.rows.columns:
            return self.rows[path]
        if path not in self._nested:
            self._nested[path] = self._extract(path)
        return self._nested[path]

    def _extract(self, path: str) -> pl.Series | None:
        for name, steps in self._splits(path):
            column = self.rows[name]
            while steps and isinstance(column.dtype, pl.Struct) and steps[0] in column.struct.fields:
                column, steps = column.struct.unnest()[steps[0]], steps[1:]
            if not steps:
                return column
            cells = self._cells(name) if column.dtype == self.rows[name].dtype else cells_of(column)
            values = [_follow(cell, steps) for cell in cells]
            if any(value is not _ABSENT for value in values):
                values = [None if value is _ABSENT else value for value in values]
                shape = shape_of(values, depth=1)
                return column_of(
                    path, values, MIXED if shape.is_nested() and shape != pl.List(pl.String) else shape
                )
        return None

    def _splits(self, path: str) -> Iterator[tuple[str, list[str]]]:
        for cut in reversed([match.start() for match in re.finditer(r"[.\[]", path)]):
            if path[:cut] in self.rows.columns:
                yield path[:cut], re.findall(r"[^.\[\]]+", path[cut:])

    def find(self, written: str) -> str | None:
        """The name or path that a mapping means, also as `{{item.x}}` or `${data.x}`, or in another case."""
        tries = [written]
        if inner := sole_name(_AZURE_REFERENCE.sub(r"{\1}", written.strip())):
            tries += [inner, _PREFIX.sub("", inner), f"item.{_PREFIX.sub('', inner)}"]
        for path in tries:
            if self.get(path) is not None:
                return path
        alike = [name for name in self.rows.columns if normal(name) in filter(None, map(normal, tries))]
        return alike[0] if len(alike) == 1 else None


_ABSENT = object()


def _follow(value: Any, steps: list[str]) -> Any:
    for index, step in enumerate(steps):
        value = structure(value)
        if isinstance(value, dict) and (rest := ".".join(steps[index:])) in value:
            return value[rest]
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif (
            isinstance(value, list) and re.fullmatch(r"-?\d+", step) and -len(value) <= int(step) < len(value)
        ):
            value = value[int(step)]
        else:
            return _ABSENT
    return value
