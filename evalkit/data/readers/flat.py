"""Flat JSON Lines through polars' reader, with proof that it changed nothing.

Given a schema, that reader skips keys that it was not told of, and rewrites whatever it finds in a text column
(1.10 becomes "1.1"). Counting the values in the raw bytes, which is cheap, shows whether either happened.
"""

import json
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import IO

import numpy as np
import polars as pl

from evalkit.data.columns import MIXED, has_long_numbers
from evalkit.data.readers.records import Shapes

_FLAT = (pl.String, pl.Int64, pl.Float64, pl.Boolean, pl.Null, MIXED)
_COLON, _QUOTE, _BACKSLASH, _SPACE, _NULL = b':"\\ n'


def flat_frame(
    source: bytes | IO[bytes], blocks: Iterable[bytes | memoryview], shapes: Shapes
) -> pl.DataFrame | None:
    """The source as a frame if it has exactly these flat shapes, and otherwise None. `blocks` are its bytes."""
    if not shapes or not all(shape in _FLAT for shape in shapes.values()):
        return None
    # Most cells of a mixed column are usually text.
    schema = {name: pl.String() if shape == MIXED else shape for name, shape in shapes.items()}
    keys = {json.dumps(name, ensure_ascii=escaped).encode() for name in shapes for escaped in (True, False)}
    with ThreadPoolExecutor(1) as pool:
        counting = pool.submit(lambda: [_count(block, keys) for block in blocks])
        try:
            frame = pl.read_ndjson(source, schema=schema)
        except pl.exceptions.PolarsError:
            return None
        texts, values = np.sum(counting.result(), axis=0)
    cells = [(column.dtype, column.count()) for column in frame]
    if texts != sum(n for dtype, n in cells if dtype == pl.String) or values != sum(n for _, n in cells):
        return None
    if any(has_long_numbers(column) for column in frame if column.dtype == pl.Float64):
        return None
    # Half of a surrogate pair comes out as NUL.
    if any(
        column.item() for column in frame.select(pl.col(pl.String).str.contains("\0", literal=True).any())
    ):
        return None
    return frame


def _count(block: bytes | memoryview, keys: set[bytes]) -> tuple[int, int]:
    """How many keys have a text, and how many have any value.

    What is in doubt counts as a value, so the total is never too low, and equals the frame's only if all is well.
    """
    raw = np.frombuffer(block, np.uint8)
    # Three bytes before each colon, so that its neighbours can be read through shifted views.
    places = np.flatnonzero(raw[3:-2] == _COLON)
    before, earlier, first = (raw[shift:].take(places) for shift in (2, 1, 4))
    first = np.where(first == _SPACE, raw[5:].take(places), first)
    is_key = before == _QUOTE
    if (escaped := earlier == _BACKSLASH).any():
        is_key &= ~escaped | (raw.take(places) == _BACKSLASH)
    is_key |= (before <= _SPACE) & ((earlier == _QUOTE) | (earlier <= _SPACE))
    nulls, known_nulls = places[is_key & (first == _NULL)] + 3, 0
    for key in keys if len(nulls) else ():
        matching = nulls
        for offset, byte in enumerate(reversed(key), 1):
            if not len(matching := matching[raw.take(matching - offset, mode="clip") == byte]):
                break
        known_nulls += len(matching)
    return int(np.count_nonzero(is_key & (first == _QUOTE))), int(np.count_nonzero(is_key)) - known_nulls
