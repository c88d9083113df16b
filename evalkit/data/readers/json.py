"""A JSON document: an array of rows, an object that has them under a key, or a table stored by column."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from evalkit.data.fields.aliases import field_of, normal
from evalkit.data.json_values import DECODER, from_json, structure, to_text
from evalkit.data.limits import TOO_DEEP
from evalkit.data.messages.dialects import is_messages
from evalkit.data.readers.exports.recognition import export_of, export_rows
from evalkit.data.readers.file_bytes import decoded, read_bytes
from evalkit.data.readers.nested_rows import key_steps, split_rows
from evalkit.data.readers.records import as_record, is_too_deep, records_frame, shapes_of
from evalkit.errors import DataError

_ROW_KEYS = ("data", "rows", "records", "examples", "items", "samples", "testcases", "goldens", "results")
_NEXT_VALUE = re.compile(r"[^\s,\x1a]")


def read_document(path: Path, encoding: str | None, key: str | None) -> pl.DataFrame:
    """The rows of a JSON file."""
    documents = [value for _, value in json_values(path, read_bytes(path, encoding))] or [[]]
    if is_too_deep(documents):
        raise DataError(f"{path}: {TOO_DEEP}. Flatten them.")
    # Google's ADK saves its results as a JSON string that holds the JSON.
    document = documents if len(documents) > 1 else structure(documents[0])
    if key is not None:
        return frame_from(path, _rows_under(path, document, key))
    rows = [document] if export_of(document, nested=False) else _rows_in(path, document)
    export = export_of(rows[0]) if rows else None
    return frame_from(path, export_rows(path, export, rows) if export else rows)


def frame_from(path: Path, rows: list[Any]) -> pl.DataFrame:
    records = []
    for number, row in enumerate(rows, 1):
        if (record := as_record(row)) is None:
            raise DataError(
                f"{path}: row {number} is {to_text(row)[:60]!r}, not an object. "
                'Write each row with its field names, as in {"query": "..."}.'
            )
        records.append(record)
    return records_frame(records, shapes_of(path, records))


def json_values(path: Path, content: bytes) -> Iterator[tuple[int, Any]]:
    """Each JSON value of a file, with its line: one in all, one a line, or several that are each indented."""
    # A file that was pasted from a chat or a page may have a comment or a code fence around it.
    if content.startswith((b"//", b"```")):
        content = re.sub(rb"\A(//.*|```\w*)", b"", content).rstrip().removesuffix(b"```")
    start, line = 0, 1
    try:
        while start < len(content):
            end = content.find(b"\n", start) + 1 or len(content)
            if not content[start:end].isspace():
                try:
                    value = DECODER.decode(content[start:end])
                except msgspec.DecodeError:
                    value, end = DECODER.decode(content[start:]), len(content)
                yield line, value
            start, line = end, line + 1
    except (msgspec.DecodeError, ValueError, RecursionError):
        yield from _lenient_values(path, decoded(path, content), len(content[:start].decode()), line)


def _lenient_values(path: Path, text: str, end: int, line: int) -> Iterator[tuple[int, Any]]:
    """Python's own parser is slower, but finds where a value ends and says where one is broken."""
    start = end
    try:
        while found := _NEXT_VALUE.search(text, end):
            line, start = line + text.count("\n", start, found.start()), found.start()
            end = json.JSONDecoder(strict=False).raw_decode(text, start)[1]
            yield line, from_json(text[start:end])
    except json.JSONDecodeError as error:
        raise DataError(
            f"{path}, line {error.lineno}: it is not valid JSON ({error.msg.removesuffix(' at')} at character "
            f"{error.colno}). If the file was cut short, export it again. Otherwise correct it near: "
            f"{text[max(error.pos - 30, 0) : error.pos + 30]!r}"
        ) from None
    except ValueError:
        raise DataError(f"{path} holds a number of thousands of digits. Write it as text.") from None
    except RecursionError:
        raise DataError(f"{path}, line {line}: {TOO_DEEP}. Flatten them.") from None


def _rows_under(path: Path, document: Any, key: str) -> list[Any]:
    """The rows that `key` names. What stands beside them at the top of a file is settings, and is left out."""
    steps = [key] if isinstance(document, dict) and key in document else key_steps(key)
    while steps and isinstance(document, dict) and steps[0] in document:
        document = document[steps.pop(0)]
    if not steps:
        return _rows_in(path, document)
    rows = _rows_in(path, document)
    # A path may start from the rows that the file gives by itself, as the hints of a missing field do.
    is_inside = any(isinstance(row, dict) and steps[0] in row for row in rows)
    return split_rows(path, rows if is_inside or isinstance(document, list) else [document], ".".join(steps))


def _rows_in(path: Path, document: Any) -> list[Any]:
    if not isinstance(document, dict):
        rows = document if isinstance(document, list) else [document]
        # A chat log is one conversation, unless each message says which conversation it is from.
        is_chat = is_messages(rows) and not any(field_of(name) == "conversation_id" for name in rows[0])
        return [rows] if is_chat else rows
    if (by_column := _transposed(document)) is not None:
        return by_column
    lists = [
        name for name, value in document.items() if _is_rows(value) or (value == [] and name in _ROW_KEYS)
    ]
    usual = [name for name in lists if normal(name) in _ROW_KEYS]
    usual = usual or [name for name in lists if _holds_cases(name, document[name])]
    is_row = any(
        field_of(name) in ("query", "response", "messages") for name in document if name not in lists
    )
    if not usual and (is_row or not lists):
        values = list(document.values())
        if not is_row and len(values) == 1 and isinstance(values[0], dict) and "item" not in document:
            inner = values[0]
            return _rows_in(path, inner) if any(map(_is_rows, inner.values())) else values
        by_id = not is_row and all(isinstance(value, dict) for value in values) and "item" not in document
        return [{"id": name, **value} for name, value in document.items()] if by_id else [document]
    if len(usual or lists) > 1:
        raise DataError(
            f"{path} has rows under more than one key: {', '.join(usual or lists)}. "
            f"Choose one, as in ek.load(path, key={(usual or lists)[0]!r})."
        )
    return list(document[(usual or lists)[0]])


def _holds_cases(name: str, rows: list[Any]) -> bool:
    """Whether a list is of rows with fields, as opposed to one row's calls or passages."""
    return field_of(name) in (None, "query") and any(
        field_of(key) == "query" for key in as_record(rows[0]) or ()
    )


def _is_rows(value: Any) -> bool:
    return (
        isinstance(value, list) and bool(value) and as_record(value[0]) is not None and not is_messages(value)
    )


def _transposed(document: dict[str, Any]) -> list[dict[str, Any]] | None:
    """The rows of a table that is stored by column, as pandas and Ragas store it."""
    names, table = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(table, list):
        fits = all(isinstance(row, list) and len(row) == len(names) for row in table)
        return [dict(zip(map(str, names), row, strict=True)) for row in table] if fits else None
    columns = list(document.values())
    if columns and all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns):
        if not columns[0] or not all(label.isdigit() for label in columns[0]):
            return None
        columns = [[column[label] for label in columns[0]] for column in columns]
    elif not (
        any(field_of(name) for name in document)
        and all(isinstance(column, list) and len(column) == len(columns[0]) for column in columns)
        and not any(map(is_messages, columns))
        and not all(map(_is_rows, columns))
    ):
        return None
    return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
