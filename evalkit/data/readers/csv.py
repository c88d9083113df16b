"""CSV and TSV. Every cell is read as text, and a row that does not fit the header is an error.

Python's strict reader decides what a file means. Arrow's reads the blocks on which the two cannot differ.
"""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv

from evalkit.data.limits import MAX_CELL_BYTES, MB
from evalkit.data.readers.file_bytes import blocks, decoded, not_utf8, opened
from evalkit.data.readers.headers import (
    SAMPLE_ROWS,
    column_names,
    data_rows,
    filled,
    find_header,
    known_names,
)
from evalkit.data.readers.spreadsheet_cells import restored
from evalkit.data.score_columns import score_names
from evalkit.errors import DataError


@dataclass(frozen=True)
class _Layout:
    separator: str
    quoted: bool = True
    spaced: bool = False  # whether a space follows each separator
    header: tuple[str, ...] = ()
    header_lines: int = 0  # the header's and all above it

    def reader(self, lines: Iterable[str], strict: bool = True) -> Any:
        # The limit is global to the csv module, so it is only ever raised.
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_BYTES))
        quoting: Any = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        return csv.reader(
            lines, delimiter=self.separator, quoting=quoting, skipinitialspace=self.spaced, strict=strict
        )


def stream_delimited(
    path: Path, encoding: str | None, separator: str | None, header_row: int | None
) -> tuple[Iterator[pl.DataFrame], list[str]]:
    """The file in pieces of one schema, and the columns that its header leaves unnamed."""
    stream = map(_with_newlines, blocks(path, encoding))
    lines = next(stream, b"").splitlines(keepends=True)
    if separator is not None and len(separator) != 1:
        raise DataError(f"A separator is one character, such as ';', not {separator!r}.")
    layout = _find_layout(path, lines, separator, header_row)
    # The layout was found leniently. A header in another encoding must not give garbled names.
    decoded(path, b"".join(lines[: layout.header_lines]))
    names, unnamed = column_names(path, layout.header)
    body = chain([b"".join(lines[layout.header_lines :])], stream)
    pieces = data_rows(path, _frames(path, body, layout, names))
    return map(restored, pieces) if _is_export(path, names) else pieces, unnamed


def _is_export(path: Path, names: list[str]) -> bool:
    """Whether a run's export wrote the file. In any other, a leading apostrophe is the user's own."""
    with opened(path) as file:
        return file.read(3) == codecs.BOM_UTF8 and bool(score_names(names))


def _with_newlines(block: bytes) -> bytes:
    """Undoes a conversion of all line endings, which also reaches those inside cells."""
    if b"\r" in block and block.count(b"\n") in (0, block.count(b"\r\n")):
        block = block.replace(b"\r\n", b"\n") if b"\n" in block else block.replace(b"\r", b"\n")
    return block.removesuffix(b"\x1a")


def _find_layout(path: Path, raw: list[bytes], separator: str | None, header_row: int | None) -> _Layout:
    lines = [line.decode(errors="replace") for line in raw[: 2000 + (header_row or 0)]]
    if lines and (stated := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):
        separator, lines[0] = separator or stated[1], "\n"
    separators = separator or ("\t,;|" if ".tsv" in path.name.lower() else ",;\t|，")
    layout = max((_fit_layout(each, lines, header_row) for each in separators), key=lambda tried: tried[0])[1]
    if not filled(layout.header):
        problem = f"{path} has nothing in row {header_row}." if header_row else f"{path} has no header row."
        raise DataError(f"{problem} The file should start with the names of its columns.")
    if len(layout.header) > 1 and all(name.startswith(" ") for name in layout.header[1:]):
        layout = _fit_layout(layout.separator, lines, header_row, spaced=True)[1]
    if layout.separator == "\t":
        # Much TSV has no quoting at all: a quote is then a character like any other.
        body = [line for line in lines[layout.header_lines :] if line.strip()]
        try:
            fits = all(len(row) == len(layout.header) for row in layout.reader(body))
        except csv.Error:
            fits = False
        if not fits and all(line.count("\t") == len(layout.header) - 1 for line in body):
            return replace(layout, quoted=False)
    return layout


def _fit_layout(
    separator: str, lines: list[str], header_row: int | None, spaced: bool = False
) -> tuple[tuple[float, ...], _Layout]:
    """The layout that a separator gives, and how well it fits."""
    layout = _Layout(separator, spaced=spaced)
    reader = layout.reader(lines, strict=False)
    sample = [(row, reader.line_num) for row in islice(reader, SAMPLE_ROWS + (header_row or 0))]
    rows = [row for row, _ in sample]
    index = header_row - 1 if header_row else find_header(rows)
    if not 0 <= index < len(rows):
        return (), layout
    header, body = rows[index], [row for row in rows[index + 1 :] if row]
    even = sum(len(row) == len(header) for row in body) / len(body) if body else 1
    fit = (known_names(header), len(header) > 1, even, len(header))
    return fit, replace(layout, header=tuple(header), header_lines=sample[index][1])


def _frames(path: Path, body: Iterator[bytes], layout: _Layout, names: list[str]) -> Iterator[pl.DataFrame]:
    yield pl.DataFrame(schema=dict.fromkeys(names, pl.String))
    line = layout.header_lines
    body = _whole_rows(body)
    for block in body:
        frame = _arrow_frame(block, layout, names)
        if frame is None:
            yield from _python_frames(path, chain([block], body), layout, names, line)
            return
        line += _count(block, "\n")
        yield frame


def _count(block: bytes, character: str) -> int:
    # Several times quicker than bytes.count.
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


def _whole_rows(body: Iterator[bytes]) -> Iterator[bytes]:
    """The same bytes, cut where the quotes before are even, which in a regular file is between rows."""
    rest = b""
    for block in body:
        block = rest + block
        end, quotes = len(block), _count(block, '"')
        while quotes % 2:
            start = block.rfind(b"\n", 0, block.rfind(b'"', 0, end)) + 1
            end, quotes = start, quotes - block.count(b'"', start, end)
        end = end or len(block)
        rest = block[end:]
        yield block[:end]
    if rest:
        yield rest


def _arrow_frame(block: bytes, layout: _Layout, names: list[str]) -> pl.DataFrame | None:
    """A block in which every quote and every row is as the standard says, or None."""
    if layout.spaced or not layout.quoted or not layout.separator.isascii():
        return None
    raw = np.frombuffer(b"\n" + block + b"\n", np.uint8)
    quotes = np.flatnonzero(raw == ord('"'))
    # An opening quote starts a cell and a closing one ends it, unless the two stand together for one quote.
    beside = raw[np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])]
    if len(quotes) % 2 or beside.tobytes().strip(b'"\r\n' + layout.separator.encode()):
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(block),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=names),
            pyarrow.csv.ParseOptions(delimiter=layout.separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        )
    except pa.ArrowException:
        return None
    return pl.DataFrame(table)


def _python_frames(
    path: Path, body: Iterator[bytes], layout: _Layout, names: list[str], skipped: int
) -> Iterator[pl.DataFrame]:
    lines = (line.decode() for block in body for line in block.splitlines(keepends=True))
    reader = layout.reader(lines)
    width = len(names)
    named = max(number for number, name in enumerate(layout.header, 1) if name.strip())
    rows: list[list[str | None]] = []
    start, size = skipped + 1, 0
    try:
        for row in reader:
            row = [] if row == ["```"] and width > 1 else row
            if not named <= len(row) <= width and filled(row) and (len(row) < named or filled(row[width:])):
                raise DataError(_wrong_width(path, start, len(row), layout))
            rows.append([cell or None for cell in row[:width]] + [None] * (width - len(row)))
            start, size = skipped + reader.line_num + 1, size + sum(map(len, row)) + 8 * width
            if size > 4 * MB:
                yield pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")
                rows, size = [], 0
    except UnicodeError:
        raise not_utf8(path, skipped + reader.line_num + 1) from None
    except csv.Error as error:
        if "field limit" in str(error):
            problem = f"a cell is over the limit of {MAX_CELL_BYTES // MB} MB, or its quote is never closed"
        else:
            problem = "a quote is not closed, or text follows its closing quote"
        raise DataError(
            f'{path}, line {start}: {problem}. Put the whole cell in quotes, and double each " inside it.'
        ) from None
    yield pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")


def _wrong_width(path: Path, line: int, cells: int, layout: _Layout) -> str:
    if cells > len(layout.header):
        fix = f"Put quotes around a cell that contains {layout.separator!r}."
    else:
        fix = (
            f"Add a {layout.separator!r} for each empty cell, and put quotes around a cell of several lines."
        )
    return (
        f"{path}, line {line}: the row has {cells} cell{'s' * (cells != 1)}, but the header on line "
        f"{layout.header_lines} has {len(layout.header)}. {fix} If the header is elsewhere, give header_row=."
    )
