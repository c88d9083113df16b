"""Parsed JSON objects as columns."""

import gc
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from evalkit.data.columns import MIXED, column_of, frame_of, shape_of
from evalkit.data.fields.aliases import is_text_field
from evalkit.data.limits import MAX_COLUMNS, MAX_DEPTH
from evalkit.data.messages.dialects import is_messages
from evalkit.errors import DataError

Shapes = dict[str, pl.DataType]


def as_record(value: Any) -> dict[str, Any] | None:
    """The row that a JSON value stands for, if any. A bare list of messages is a conversation."""
    if type(value) is dict:
        return value
    return {"messages": value} if is_messages(value) else None


def is_too_deep(values: Sequence[Any]) -> bool:
    """Whether any value nests beyond the limit."""
    level = [value for value in values if type(value) in (list, dict)]
    for _ in range(MAX_DEPTH):
        # The collector lists a container's items far quicker than a loop does.
        level = [value for value in gc.get_referents(*level) if type(value) in (list, dict)]
        if not level:
            return False
    return True


def check_width(path: Path, width: int) -> None:
    if width > MAX_COLUMNS:
        raise DataError(
            f"{path} has more than {MAX_COLUMNS:,} columns, which is the limit. "
            "Check that its rows share their keys."
        )


def shapes_of(path: Path, records: Sequence[dict[str, Any]]) -> Shapes:
    """For each key, the type that holds all its values unchanged."""
    names = dict.fromkeys(chain.from_iterable(records))
    check_width(path, len(names))
    shapes = {name: shape_of([record.get(name) for record in records]) for name in names}
    # As floats, the answers 42 and 1.10 would come back as 42.0 and 1.1.
    return shapes | {name: MIXED for name in names if shapes[name] == pl.Float64 and is_text_field(name)}


def records_frame(records: Sequence[dict[str, Any]], shapes: Shapes) -> pl.DataFrame:
    columns = {name: column_of(name, [each.get(name) for each in records], shapes[name]) for name in shapes}
    return frame_of(columns, len(records))
