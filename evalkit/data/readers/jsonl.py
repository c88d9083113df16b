"""JSON Lines, read a block of lines at a time, with no value changed and no key missed."""

import json
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import msgspec
import polars as pl

from evalkit.data.columns import EXACT_FLOAT, MIXED, column_of, common_shape, frame_of, has_long_numbers
from evalkit.data.garbage import collector_paused
from evalkit.data.json_values import DECODER, from_json
from evalkit.data.limits import TOO_DEEP
from evalkit.data.readers.exports.recognition import Export, export_of, export_rows
from evalkit.data.readers.file_bytes import blocks, line_at, not_utf8
from evalkit.data.readers.records import Shapes, as_record, check_width, is_too_deep, records_frame, shapes_of
from evalkit.errors import DataError

# A number that a float may round is left to the careful reader, until its column is known to hold such numbers.
_SHORT = msgspec.Meta(gt=-EXACT_FLOAT, lt=EXACT_FLOAT)
_LONG_INTEGER = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)] | None
# Most cells of a mixed column are text.
_SCALARS: dict[pl.DataType, Any] = {
    pl.String(): str | None,
    MIXED: str | None,
    pl.Int64(): Annotated[int, _SHORT] | None,
    pl.Float64(): Annotated[float, _SHORT] | None,
    pl.Boolean(): bool | None,
    pl.Null(): None,
}
# The most blocks that go into one frame.
_MOST_BLOCKS = 16
# Blank lines, comments, the fence of a pasted code block, and the end-of-file mark of old Windows programs.
_NO_ROW = re.compile(rb"\s*(?://[^{]*|```\w*\s*|\x1a)?")


@collector_paused()
def read_jsonl(path: Path, encoding: str | None) -> pl.DataFrame:
    """The whole file, in one pass unless a later row changes the type of a column."""
    reader = _Reader(path, encoding)
    frames = list(reader.frames())
    if reader.has_changed_types:
        frames.clear()
        frames.extend(reader.frames())
    return pl.concat([reader.completed(frame) for frame in frames or [pl.DataFrame()]], rechunk=False)


def stream_jsonl(path: Path, encoding: str | None) -> Iterator[pl.DataFrame]:
    """The file in pieces of one schema, which takes a first pass to find."""
    reader = _Reader(path, encoding)
    deque(reader.frames(), maxlen=0)
    yield reader.completed(pl.DataFrame())
    yield from reader.frames()


def _row_decoder(shapes: Shapes, long_numbers: set[str]) -> "msgspec.json.Decoder[Any] | None":
    """A decoder that refuses any other key or type, and is several times quicker than making a dict a row.

    There is none for nested columns, or for names that need escaping in JSON.
    """
    if not shapes or any(shape not in _SCALARS for shape in shapes.values()):
        return None
    fields = [
        (f"c{at}", _LONG_INTEGER if name in long_numbers and shape == pl.Int64 else _SCALARS[shape], None)
        for at, (name, shape) in enumerate(shapes.items())
    ]
    names = {f"c{at}": name for at, name in enumerate(shapes)}
    try:
        row = msgspec.defstruct("Row", fields, rename=names, forbid_unknown_fields=True, gc=False)
    except ValueError:
        return None
    return msgspec.json.Decoder(row)


@dataclass
class _Reader:
    path: Path
    encoding: str | None
    # The types that fit every row so far.
    shapes: Shapes = field(default_factory=dict)
    has_changed_types: bool = False
    _export: Export | None = None
    # Columns of whole numbers that must not become floats, which would round them.
    _long_numbers: set[str] = field(default_factory=set)
    _decoder: "msgspec.json.Decoder[Any] | None" = None

    def frames(self) -> Iterator[pl.DataFrame]:
        """The rows a block or a few at a time, in the types that fit them and all that was read before."""
        flat: list[Any] = []
        for number, block in enumerate(blocks(self.path, self.encoding)):
            rows = self._flat_rows(block)
            flat += rows or ()
            # A frame has a cost for each column, so the few rows in a block of a wide table wait for more.
            if flat and (rows is None or len(flat) >= len(self.shapes) or number % _MOST_BLOCKS == 0):
                yield self._flat_frame(flat)
                flat = []
            if rows is None:
                yield self._careful_frame(number, block)
        if flat:
            yield self._flat_frame(flat)

    def _careful_frame(self, number: int, block: bytes) -> pl.DataFrame:
        records = self._rows(self._records(number, block))
        shapes = shapes_of(self.path, records)
        whole = records_frame(records, {name: shape for name, shape in shapes.items() if shape == pl.Int64})
        known = dict(self.shapes), set(self._long_numbers)
        self._long_numbers |= {column.name for column in whole if has_long_numbers(column)}
        self._widen(shapes)
        if not self._export and known != (self.shapes, self._long_numbers):
            self._decoder = _row_decoder(self.shapes, self._long_numbers)
        return records_frame(records, self.shapes)

    def completed(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The frame with empty columns for the keys that had no value until later in the file."""
        if frame.schema == self._schema():
            return frame
        columns = {
            name: frame[name]
            if name in frame and frame[name].count()
            else column_of(name, [None] * frame.height, shape)
            for name, shape in self.shapes.items()
        }
        return frame_of(columns, frame.height)

    def _rows(self, records: list[dict[str, Any]]) -> list[dict[str, Any]]:
        if records and not self.shapes:
            self._export = export_of(records[0])
        return export_rows(self.path, self._export, records) if self._export else records

    def _widen(self, shapes: Shapes) -> None:
        for name, shape in shapes.items():
            before = self.shapes.get(name, pl.Null())
            after = common_shape(before, shape)
            if after == pl.Float64 and name in self._long_numbers:
                after = MIXED
            self.shapes[name] = after
            self.has_changed_types |= before not in (after, pl.Null, pl.String)
        check_width(self.path, len(self.shapes))

    def _flat_rows(self, block: bytes) -> list[Any] | None:
        """The block's rows, if they hold only the keys and scalar types that are known already."""
        try:
            return self._decoder.decode_lines(block) if self._decoder else None
        except (msgspec.DecodeError, ValueError):
            return None

    def _flat_frame(self, rows: list[Any]) -> pl.DataFrame:
        columns = zip(
            self._schema().items(), zip(*map(msgspec.structs.astuple, rows), strict=True), strict=True
        )
        return pl.DataFrame({name: pl.Series(cells, dtype=dtype) for (name, dtype), cells in columns})

    def _schema(self) -> Shapes:
        return {
            name: pl.String() if shape in (MIXED, pl.Null) else shape for name, shape in self.shapes.items()
        }

    def _records(self, number: int, block: bytes) -> list[dict[str, Any]]:
        try:
            values = DECODER.decode_lines(block)
            if set(map(type, values)) <= {dict} and not is_too_deep(values):
                return values
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            pass
        return [
            self._record(line, number, index)
            for index, line in enumerate(block.splitlines())
            if not _NO_ROW.fullmatch(line)
        ]

    def _record(self, line: bytes, number: int, index: int) -> dict[str, Any]:
        try:
            # Joining files leaves their byte order marks at the start of lines.
            value = from_json(line.decode().lstrip("\ufeff").rstrip().removesuffix(","))
            record = as_record(value)
            if record is not None and not is_too_deep([record]):
                return record
            problem = TOO_DEEP if record else "it is not a JSON object"
        except UnicodeError:
            raise not_utf8(self.path, line_at(self.path, number, self.encoding) + index) from None
        except json.JSONDecodeError as error:
            problem = f"it is not valid JSON ({error.msg.removesuffix(' at')} at character {error.pos + 1})"
        except RecursionError:
            problem = TOO_DEEP
        except ValueError:
            problem = "it holds a number of thousands of digits"
        raise DataError(
            f"{self.path}, line {line_at(self.path, number, self.encoding) + index}: {problem}. "
            f"Correct or remove the line, which starts: {line[:60].decode(errors='replace')}"
        )
