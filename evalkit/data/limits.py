"""How large an input may be. Each limit is far above real use, and is there to refuse a runaway file quickly."""

from collections.abc import Iterator
from contextlib import contextmanager

from evalkit.errors import DataError

MB = 1024 * 1024

# One cell, one line of JSONL, or one image or sound.
MAX_CELL_BYTES = 64 * MB
# Lists and objects inside each other.
MAX_DEPTH = 200
MAX_COLUMNS = 5_000
# One conversation that is split into turns. Their histories grow with the square of its length.
MAX_SPLIT_MESSAGES = 2_000
# The rectangle from A1 to the last value of a sheet.
MAX_SHEET_CELLS = 50_000_000
# A compressed file may unpack to this much whatever its size, and beyond it to MAX_EXPANSION times its size.
FREE_UNPACKED_BYTES = 256 * MB
MAX_EXPANSION = 200

TOO_DEEP = f"lists and objects are nested beyond the limit of {MAX_DEPTH} levels"


@contextmanager
def refusing_deep_cells() -> Iterator[None]:
    """For cells of JSON text, whose depth is not known until they are read."""
    try:
        yield
    except RecursionError:
        raise DataError(f"In a cell, {TOO_DEEP}. Flatten or remove it.") from None
