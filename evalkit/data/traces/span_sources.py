"""Whatever a user passes as traces (files, folders, frames, objects) to spans."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from evalkit.data.columns import cells_of
from evalkit.data.frames import to_polars
from evalkit.data.json_values import from_json
from evalkit.data.readers.file_bytes import read_bytes, read_text
from evalkit.data.readers.load import load
from evalkit.data.traces.formats.json_exports import read_export
from evalkit.data.traces.formats.otlp import Export, usual_exports
from evalkit.data.traces.spans import Log, Span
from evalkit.errors import DataError

_TABLES = {".csv", ".tsv", ".parquet", ".xlsx"}
_IN_FOLDERS = _TABLES | {".json", ".jsonl", ".ndjson"}
_CONTENT = re.compile(rb"\S")
_BLANK = re.compile(r"\s+")


def read_source(source: Any) -> Iterator[Span | Log]:
    if isinstance(source, str | os.PathLike):
        yield from _read_path(Path(source).expanduser())
    elif isinstance(source, list | tuple):
        for item in source:
            yield from read_source(item)
    elif isinstance(source, dict):
        yield from _read(source, "The traces given")
    elif hasattr(source, "to_json") and not hasattr(source, "columns"):  # a span of the OpenTelemetry SDK
        scope = getattr(getattr(source, "instrumentation_scope", None), "name", "")
        yield from _read(from_json(source.to_json()) | {"scope": {"name": scope}}, "A span")
    elif hasattr(source, "columns"):
        named_index = getattr(getattr(source, "index", None), "name", None) not in (None, *source.columns)
        yield from _read_table(to_polars(source.reset_index() if named_index else source), "The frame")
    else:
        raise DataError(
            f"Traces cannot be read from {type(source).__name__!r}. "
            "Pass a path, a list of paths or spans, a frame of spans, or an AppInsights."
        )


def _kind(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _read_path(path: Path) -> Iterator[Span | Log]:
    if path.is_dir():
        for file in sorted(path.iterdir()):
            if file.is_file() and _kind(file) in _IN_FOLDERS and not file.name.startswith((".", "~$")):
                yield from _read_path(file)
    elif _kind(path) in _TABLES:
        yield from _read_table(load(path), str(path))
    else:
        for line, document in _documents(read_bytes(path), path):
            yield from _read(document, f"{path}, from line {line}")


def _read_table(table: pl.DataFrame, where: str) -> Iterator[Span | Log]:
    for number, cells in enumerate(zip(*map(cells_of, table.get_columns()), strict=True), 1):
        yield from _read(dict(zip(table.columns, cells, strict=True)), f"{where}, row {number}")


def _read(document: Any, where: str) -> Iterator[Span | Log]:
    try:
        for item in document if isinstance(document, list) else [document]:
            yield from item.spans() if isinstance(item, Export) else read_export(item)
    except ValueError as error:
        raise DataError(f"{where}: {error}.") from None
    except (TypeError, AttributeError, KeyError, OverflowError, RecursionError) as error:
        raise DataError(f"{where}: a span is not in the form of its export format ({error!r}).") from None


def _documents(content: bytes, path: Path) -> Iterator[tuple[int, Any]]:
    """The JSON values of a file, each with its line: one, one a line, or several that are each indented."""
    position, line = 0, 1
    while found := _CONTENT.search(content, position):
        start = found.start()
        line += content.count(b"\n", position, start)
        piece = content[start : (position := _likely_end(content, start))]
        try:
            document = usual_exports(piece) or from_json(piece)
        except (ValueError, RecursionError):
            yield from _slowly(read_text(path).encode()[start:].decode(), line, path)
            return
        yield line, document
        line += piece.count(b"\n")


def _likely_end(content: bytes, start: int) -> int:
    """A value nearly always ends with its line, or with the first bracket that starts a line."""
    end = found if (found := content.find(b"\n", start)) >= 0 else len(content)
    closer = b"]" if content.startswith(b"[", start) else b"}"
    if content[max(start, end - 8) : end].rstrip().endswith(closer):
        return end
    return found + 2 if (found := content.find(b"\n" + closer, start)) >= 0 else len(content)


def _slowly(text: str, first_line: int, path: Path) -> Iterator[tuple[int, Any]]:
    """The standard parser finds the end of a value wherever it is, and says where one is broken."""
    decoder, start, line = json.JSONDecoder(strict=False), 0, first_line
    while start < len(text):
        try:
            _, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise DataError(
                f"{path}, line {first_line + error.lineno - 1}: this is not valid JSON ({error.msg}, column "
                f"{error.colno}). If the file is still being written or was cut short, export it again."
            ) from None
        except (RecursionError, ValueError):
            raise DataError(f"{path}, line {line}: values are nested too deeply, or are too long.") from None
        yield line, from_json(text[start:end])
        end = found.end() if (found := _BLANK.match(text, end)) else end
        start, line = end, line + text.count("\n", start, end)
