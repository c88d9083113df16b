"""JSON Lines, with no value changed and no key missed.

Python parses each block whose shapes are new or nested. Flat blocks of known shapes take a quicker way.
"""

import json
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from evalkit.data.columns import MIXED, common_shape, frame_of, has_long_numbers
from evalkit.data.json_values import DECODER, from_json
from evalkit.data.limits import MB, TOO_DEEP
from evalkit.data.readers.file_bytes import blocks, is_plain_utf8, line_at, mapped_blocks, not_utf8
from evalkit.data.readers.flat import flat_frame
from evalkit.data.readers.records import Shapes, as_record, check_width, is_too_deep, records_frame
from evalkit.errors import DataError

_LARGE_BYTES = 4 * MB


def read_jsonl(path: Path, encoding: str | None) -> pl.DataFrame:
    """The whole file, in one pass unless a column turns out to need another type."""
    reader = _Reader(path, encoding)
    pieces = reader.frames()
    frames = list(islice(pieces, 1))
    if path.stat().st_size > _LARGE_BYTES and is_plain_utf8(path, encoding):
        # Most large files are like their first block throughout, and polars is quickest on a whole file.
        with path.open("rb") as file:
            whole = flat_frame(file, mapped_blocks(path), reader.shapes)
        if whole is not None:
            return reader.widened(whole)
    frames.extend(pieces)
    if reader.is_stale:
        frames.clear()
        frames.extend(reader.settled())
    return pl.concat([reader.widened(frame) for frame in frames or [pl.DataFrame()]], rechunk=False)


def stream_jsonl(path: Path, encoding: str | None) -> Iterator[pl.DataFrame]:
    """The file in pieces of one schema, which takes a first pass to find."""
    reader = _Reader(path, encoding)
    deque(reader.frames(), maxlen=0)
    yield reader.widened(pl.DataFrame())
    yield from map(reader.widened, reader.settled())


@dataclass
class _Reader:
    path: Path
    encoding: str | None
    shapes: Shapes = field(default_factory=dict)
    # Whether some frame was made with a type that no cast turns into the final one.
    is_stale: bool = False
    _long_numbers: set[str] = field(default_factory=set)

    def frames(self) -> Iterator[pl.DataFrame]:
        """Each block in the shapes that fit it, while `shapes` grows to fit them all."""
        for number, block, frame in self._attempts():
            if frame is None:
                frame, shapes = records_frame(self.path, self._records(number, block))
                self._widen(shapes)
            for column in frame:
                if column.dtype == pl.Int64 and has_long_numbers(column):
                    self._long_numbers.add(column.name)
            yield frame
        self._widen({name: MIXED for name in self._long_numbers if self.shapes[name] == pl.Float64})

    def settled(self) -> Iterator[pl.DataFrame]:
        """Each block in the final shapes."""
        for number, block, frame in self._attempts():
            yield (
                records_frame(self.path, self._records(number, block), self.shapes)[0]
                if frame is None
                else frame
            )

    def widened(self, frame: pl.DataFrame) -> pl.DataFrame:
        types = {
            name: pl.String() if shape in (MIXED, pl.Null) else shape for name, shape in self.shapes.items()
        }
        if list(frame.schema.items()) == list(types.items()):
            return frame
        columns = {
            name: frame[name].cast(dtype)
            if name in frame.columns and frame[name].null_count() < frame.height
            else pl.Series(name, dtype=dtype).extend_constant(None, frame.height)
            for name, dtype in types.items()
        }
        return frame_of(columns, frame.height)

    def _widen(self, shapes: Shapes) -> None:
        for name, shape in shapes.items():
            before = self.shapes.get(name, pl.Null())
            after = self.shapes[name] = common_shape(before, shape)
            castable = (pl.Null, pl.String, pl.Int64, pl.Boolean, MIXED)
            if after == MIXED and not (before in castable and shape in castable):
                self.is_stale = True
            # A cast of structs goes by position, and the same keys may come in another order.
            self.is_stale |= after.is_nested() and any(
                each not in (after, pl.Null) for each in (before, shape)
            )
        check_width(self.path, len(self.shapes))

    def _attempts(self) -> Iterator[tuple[int, bytes, pl.DataFrame | None]]:
        """Each block, with its frame if the quick way gave one."""
        for number, block in enumerate(blocks(self.path, self.encoding)):
            yield number, block, flat_frame(block, [block], self.shapes)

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


# Blank lines, comments, the fence of a pasted code block, and the end-of-file mark of old Windows programs.
_NO_ROW = re.compile(rb"\s*(?://[^{]*|```\w*\s*|\x1a)?")
