"""`load`: tells a file's format, and hands it to that format's reader."""

import io
import os
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Literal

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from evalkit.data.columns import plainly_named
from evalkit.data.inline_media import inline_media
from evalkit.data.limits import MAX_CELL_BYTES, MB
from evalkit.data.readers.csv import stream_delimited
from evalkit.data.readers.excel import read_workbook
from evalkit.data.readers.exports import inspect_ai
from evalkit.data.readers.exports.recognition import INSPECT, export_rows, unquoted
from evalkit.data.readers.file_bytes import as_path, blocks, check_gzip, check_unpacked, opened
from evalkit.data.readers.json import frame_from, read_document
from evalkit.data.readers.jsonl import read_jsonl, stream_jsonl
from evalkit.data.readers.nested_rows import split_rows
from evalkit.data.readers.spreadsheet_cells import number_types, with_types
from evalkit.errors import DataError

_BATCH_BYTES = 32 * MB
# A JSONL or CSV file of up to this many batches is read whole, which takes one pass instead of two.
_WHOLE_BATCHES = 4
Format = Literal["delimited", "jsonl", "json", "parquet", "workbook", "inspect"]


def load(
    path: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    sheet: str | None = None,
    key: str | None = None,
    local_media: bool = False,
) -> pl.DataFrame:
    """Reads a CSV, TSV, JSONL, JSON, Parquet or xlsx file, gzipped or not, and changes none of its values.

    The exports of promptfoo, Inspect and Google's ADK, and SQuAD's nested questions, become one row a case.

    Args:
        path: The file. Its format is told from its content.
        encoding: The text encoding, such as `"big5"`, if it is not recognised.
        separator: The character between cells, if it is not a comma, semicolon, tab or bar.
        header_row: The header's row, counted from 1, if it is not found.
        sheet: The sheet of a workbook that has several likely ones.
        key: Where the rows are: a key of a JSON object, or a path through nested lists such as `"paragraphs[].qas[]"`.
            Each item of the innermost list is a row, with the values of the records around it.
        local_media: Read images and sounds at paths or private URLs into the frame. Use it on data that you trust.
    """
    found = as_path(path)
    kind = _format(found, encoding)
    if kind == "parquet":
        frame = _checked(found, pl.concat(_parquet_pieces(found, whole=True)))
    elif kind == "json" or (kind == "jsonl" and key is not None):
        frame = _checked(found, read_document(found, encoding, key))
    elif kind == "inspect":
        samples = inspect_ai.samples_in(found)
        frame = _checked(found, frame_from(found, export_rows(found, INSPECT, samples)))
    elif kind == "jsonl":
        frame = read_jsonl(found, encoding)
    else:
        if kind == "workbook":
            frame, unnamed = read_workbook(found, sheet, header_row)
        else:
            pieces, unnamed = stream_delimited(found, encoding, separator, header_row)
            frame = pl.concat(pieces, rechunk=False)
        frame = frame.drop(_empty_columns([frame], unnamed))
        frame = with_types(frame, number_types([frame]))
    if key is not None and kind not in ("json", "jsonl"):
        frame = frame_from(found, split_rows(found, frame.to_dicts(), key))
    frame = unquoted(frame)
    return inline_media(frame, found.parent) if local_media else frame


def read_batches(path: str | os.PathLike[str]) -> Iterator[pl.DataFrame]:
    """What `load` gives, as one or more batches of about 32 MB.

    Large JSONL, CSV and Parquet are never held whole.
    """
    found = as_path(path)
    kind = _format(found, None)
    pieces: Iterable[pl.DataFrame]
    is_streamed = True
    if kind == "parquet":
        pieces = (_checked(found, piece) for piece in _parquet_pieces(found, whole=False))
    elif kind == "jsonl" and not _is_small(found):
        pieces = stream_jsonl(found, None)
    elif kind == "delimited" and not _is_small(found):
        stream = partial(stream_delimited, found, None, None, None)
        empty, types = _empty_columns(*stream()), number_types(stream()[0])
        pieces = (with_types(piece, types).drop(empty) for piece in stream()[0])
    else:
        whole, is_streamed = load(found), False
        height = int(whole.height * _BATCH_BYTES / max(whole.estimated_size(), 1)) + 1
        pieces = list(whole.iter_slices(height)) or [whole]
    batch: list[pl.DataFrame] = []
    size = 0.0
    for piece in map(unquoted, pieces) if is_streamed else pieces:
        if size >= _BATCH_BYTES and piece.height:
            yield pl.concat(batch, rechunk=True)
            batch, size = [], 0
        batch.append(piece)
        size += piece.estimated_size()
    yield pl.concat(batch, rechunk=True)


def _is_small(path: Path) -> bool:
    with opened(path) as file:
        return isinstance(file, io.BufferedReader) and path.stat().st_size <= _WHOLE_BATCHES * _BATCH_BYTES


def _empty_columns(pieces: Iterable[pl.DataFrame], names: list[str]) -> list[str]:
    for piece in pieces:
        names = [name for name in names if piece[name].null_count() == piece.height]
        if not names:
            break
    return names


def _format(path: Path, encoding: str | None) -> Format:
    """A file's format, by its content first: names are often wrong."""
    check_gzip(path)
    with opened(path) as file:
        start = file.read(8)
    if start.startswith(b"PAR1"):
        return "parquet"
    if start.startswith(b"PK\x03\x04"):
        return "inspect" if inspect_ai.is_archive(path) else "workbook"
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise DataError(f"{path} is an old or password-protected workbook. Save it as plain .xlsx or CSV.")
    if start and (
        ending in (".parquet", ".xlsx") or re.match(rb"%PDF|\x89PNG|\xff\xd8|BZh\d1|\x28\xb5|\xfd7z", start)
    ):
        raise DataError(f"{path} is not a CSV, TSV, JSONL, JSON, Parquet or xlsx file, or it is damaged.")
    is_lines = ending in (".jsonl", ".ndjson")
    # Only a JSON document may be one line of any length.
    stream = blocks(path, encoding, 2**62 if ending == ".json" else MAX_CELL_BYTES)
    head = next((block for block in stream if not block.isspace()), b"").lstrip()
    if not head:
        raise DataError(f"{path} is empty. It should hold a header and rows, or JSON.")
    if not (is_lines or ending == ".json" or re.match(rb'\{\s*"|\[\s*[\[{]', head)):
        return "delimited"
    first = re.split(rb"[\r\n]", head, maxsplit=1)[0].rstrip()
    has_more = len(head.rstrip()) > len(first) or next(stream, None) is not None
    is_whole = first[:1] + first[-1:] in (b"{}", b"[]")
    if is_lines:
        is_array = first.startswith(b"[") and not (is_whole and has_more)
        return "json" if is_array or first == b"{" else "jsonl"
    return "jsonl" if is_whole and has_more and re.match(rb"\s*[\[{]", head[len(first) :]) else "json"


def _parquet_pieces(path: Path, *, whole: bool) -> Iterator[pl.DataFrame]:
    with opened(path) as file:
        # Parquet is read from its end, which a gzip stream cannot seek to.
        source = file if isinstance(file, io.BufferedReader) else io.BytesIO(file.read())
        try:
            parquet = pq.ParquetFile(source, pre_buffer=False, buffer_size=MB)
            groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
            check_unpacked(path, sum(group.total_byte_size for group in groups))
            if whole:
                source.seek(0)
                yield pl.read_parquet(source)
                return
            source.seek(0)
            schema = pl.Schema(pl.read_parquet_schema(source))
            yield pl.DataFrame(schema=schema)
            for batch in parquet.iter_batches(4096):
                yield pl.DataFrame(pa.table(batch)).cast(schema)
        except (pa.ArrowException, pl.exceptions.PolarsError, OSError) as error:
            raise DataError(
                f"{path} is a damaged or unfinished Parquet file ({error}). Get a new copy."
            ) from None


def _checked(path: Path, frame: pl.DataFrame) -> pl.DataFrame:
    """The limit on cells, for formats in which the limit on lines does not see to it."""
    for column in frame:
        if column.dtype == pl.String and (plainly_named(column).str.len_bytes() > MAX_CELL_BYTES).any():
            raise DataError(
                f"{path}: a cell of the column {column.name!r} is over the limit of "
                f"{MAX_CELL_BYTES // MB} MB. Shorten or remove it."
            )
    return frame
