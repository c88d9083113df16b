"""The source of a field, as a mapping writes it.

A source is a column, a path such as `meta.docs[0].text` or `docs[].text`, alternatives such as `response | answer`,
of which each row takes the first that it has, or a template that joins several, such as `{{title}}: {{body}}`.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain
from string import ascii_uppercase
from typing import Any

import polars as pl

from evalkit.data.columns import MIXED, cells_of, column_of, plainly_named, shape_of
from evalkit.data.fields.aliases import normal
from evalkit.data.fields.placeholders import PLACEHOLDER, names_in, sole_name, substitute
from evalkit.data.fields.text_cells import as_passages
from evalkit.data.json_values import structure
from evalkit.data.messages.schema import OR

# Azure's SDK writes ${data.x} where Foundry writes {{item.x}}.
_AZURE_REFERENCE = re.compile(r"\$(\{[^{}]+\})")
_PREFIX = re.compile(r"^(item|sample|data|target|run\.outputs)\.")
_ELSE = " | "
_EVERY = "*"
_ABSENT = object()
MT_BENCH_ANSWERS = "choices[0].turns"


def joined_source(paths: Iterable[str], between: str = "\n\n") -> str:
    """The source that joins these, by default with a blank line between them."""
    return between.join("{{" + path + "}}" for path in paths)


def either_source(paths: Iterable[str]) -> str:
    """The source that takes the first of these that a row has."""
    return _ELSE.join(paths)


def paths_in(source: str, columns: Collection[str]) -> list[str]:
    """The columns or paths that a source reads."""
    return [source] if source in columns else names_in(source) or source.split(_ELSE)


def with_paths(source: str, change: Callable[[str], str]) -> str:
    """The source with each of its paths changed."""
    if names_in(source):
        return substitute(source, lambda path: "{{" + change(path) + "}}")
    return either_source(map(change, source.split(_ELSE)))


def column_in(source: str, columns: Collection[str]) -> str | None:
    """The column that a source starts with.

    >>> column_in("sample.output[0]", ["sample", "sam"])
    'sample'
    """
    path = paths_in(source, columns)[0]
    starts = (name for name in columns if path == name or path.startswith((f"{name}.", f"{name}[")))
    return max(starts, key=len, default=None)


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
        """The column of that name or, failing that, the values of a source that `find` gave."""
        if path in self.rows.columns:
            return plainly_named(self.rows[path])
        if path not in self._nested:
            read = self._filled if names_in(path) else self._first_given if _ELSE in path else self._extract
            self._nested[path] = read(path)
        return self._nested[path]

    def _filled(self, template: str) -> pl.Series:
        pieces, split = [], PLACEHOLDER.split(template)
        # In a template of alternative answers, a blank cell is no alternative.
        between = OR if template == joined_source(split[1::2], OR) else ""
        for index, piece in enumerate(split):
            if index % 2 == 0:
                pieces.append(pl.lit("" if between else piece))
            elif (column := self.get(piece)) is not None:
                pieces.append(pl.lit(_lettered(column) if is_choices(piece) else as_passages(column)))
        given = [piece.replace("", None) for piece in pieces]
        text = pl.concat_str(given, separator=between, ignore_nulls=True).str.strip_chars().replace("", None)
        return self.rows.with_columns(text.alias(template))[template]

    def _first_given(self, source: str) -> pl.Series | None:
        columns = [column for path in source.split(_ELSE) if (column := self.get(path)) is not None]
        columns = [column for column in columns if column.count()] or columns[:1]
        # An empty text gives way like a missing one, as it would after a trip through CSV.
        columns = [c.replace("", None) if c.dtype == pl.String else c for c in columns] + columns[:1]
        if len({column.dtype for column in columns}) > 1:
            rows = zip(*map(cells_of, columns), strict=True)
            values = [next((cell for cell in cells if cell is not None), None) for cells in rows]
            return column_of(source, values, MIXED)
        return pl.select(pl.coalesce(map(pl.lit, columns))).to_series() if columns else None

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
                yield path[:cut], re.findall(r"[^.\[\]]+", path[cut:].replace("[]", f"[{_EVERY}]"))

    def find(self, written: str) -> str | None:
        """The source that a mapping means, also as `{{item.x}}` or `${data.x}`, or in another case."""
        if written in self.rows.columns:
            return written
        source = _AZURE_REFERENCE.sub(r"{\1}", written.strip())
        if name := sole_name(source):
            return self._find_path(name)
        found = {path: self._find_path(path) for path in paths_in(source, ())}
        return with_paths(source, lambda path: found[path] or path) if all(found.values()) else None

    def _find_path(self, written: str) -> str | None:
        tries = [written, _PREFIX.sub("", written), f"item.{_PREFIX.sub('', written)}"]
        for path in tries:
            if self.get(path) is not None:
                return path
        alike = [name for name in self.rows.columns if normal(name) in filter(None, map(normal, tries))]
        return alike[0] if len(alike) == 1 else None


def is_choices(name: str) -> bool:
    return normal(name) in ("choices", "options", "选项")


def choices_in(cell: Any) -> dict[str, str]:
    """The choices of a multiple-choice question, each under its label. Empty if the cell holds none.

    >>> choices_in(["Red", "Blue"]) == choices_in({"label": ["A", "B"], "text": ["Red", "Blue"]})
    True
    """
    texts = structure(cell)
    labels: Any = ascii_uppercase
    if isinstance(texts, str) and re.match(r"(?s)\(?A[).:、．].*\n\(?B[).:、．]", texts):
        texts = re.split(r"\n(?=\(?[B-Z][).:、．])", texts)
    if isinstance(texts, dict) and all(isinstance(texts.get(key), list) for key in ("label", "text")):
        labels, texts = texts["label"], texts["text"]
    elif isinstance(texts, dict) and all(re.fullmatch("[A-Za-z]", str(key)) for key in texts):
        labels, texts = [*texts], [*texts.values()]
    if not isinstance(texts, list) or not 1 < len(texts) <= len(labels):
        return {}
    return dict(zip(labels, texts, strict=False)) if all(isinstance(each, str) for each in texts) else {}


def _lettered(column: pl.Series) -> pl.Series:
    """A line for each choice, after its label unless it starts with that already."""
    lines = (
        "\n".join(
            text if re.match(rf"\(?{re.escape(str(label))}[).:、．]", text) else f"{label}) {text}"
            for label, text in choices_in(cell).items()
        )
        for cell in cells_of(column)
    )
    return pl.Series(
        [line or text for line, text in zip(lines, as_passages(column), strict=True)], dtype=pl.String
    )


def _follow(value: Any, steps: list[str]) -> Any:
    for index, step in enumerate(steps):
        value = structure(value)
        if step == _EVERY and isinstance(value, list):
            found = [each for item in value if (each := _follow(item, steps[index + 1 :])) is not _ABSENT]
            if value and not found:
                return _ABSENT
            return [*chain.from_iterable(found)] if _EVERY in steps[index + 1 :] else found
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
