"""Reading spans from what a user passes as traces: files, folders, frames or objects."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from evalkit.data.columns import cells_of
from evalkit.data.frames import to_polars
from evalkit.data.json_values import from_json
from evalkit.data.readers.file_bytes import read_bytes
from evalkit.data.readers.json import json_values
from evalkit.data.readers.load import load
from evalkit.data.traces.formats.platforms import platform_columns
from evalkit.data.traces.formats.span_exports import read_export
from evalkit.data.traces.spans import LogRecord, Span
from evalkit.errors import DataError

_TABLES = {".csv", ".tsv", ".parquet", ".xlsx"}
_IN_FOLDERS = _TABLES | {".json", ".jsonl", ".ndjson"}


def read_source(source: Any) -> Iterator[Span | LogRecord]:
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


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _read_path(path: Path) -> Iterator[Span | LogRecord]:
    if path.is_dir():
        for file in sorted(path.iterdir()):
            if file.is_file() and _suffix(file) in _IN_FOLDERS and not file.name.startswith((".", "~$")):
                yield from _read_path(file)
    elif _suffix(path) in _TABLES:
        yield from _read_table(load(path), str(path))
    else:
        for line, document in json_values(path, read_bytes(path)):
            yield from _read(document, f"{path}, from line {line}")


def _read_table(table: pl.DataFrame, where: str) -> Iterator[Span | LogRecord]:
    names = platform_columns(table.columns)
    for number, cells in enumerate(zip(*map(cells_of, table.get_columns()), strict=True), 1):
        yield from _read(dict(zip(names, cells, strict=True)), f"{where}, row {number}")


def _read(document: Any, where: str) -> Iterator[Span | LogRecord]:
    try:
        yield from read_export(document)
    except ValueError as error:
        raise DataError(f"{where}: {error}.") from None
    except (TypeError, AttributeError, KeyError, OverflowError, RecursionError) as error:
        raise DataError(f"{where}: a span is not in the form of its export format ({error!r}).") from None
