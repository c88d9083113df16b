"""Choosing rows of a table by agent and time, by position, or at random."""

import random
from collections.abc import Sequence
from contextlib import suppress

import polars as pl

from evalkit.data.traces.times import When, resolve_range
from evalkit.errors import SettingError

_TIMES = ("time", "timestamp", "created", "created_at", "date")


def chosen_positions(
    table: pl.DataFrame,
    *,
    agent: str | None = None,
    since: When | None = None,
    until: When | None = None,
    rows: Sequence[int] | None = None,
    sample: int | None = None,
) -> list[int]:
    """The positions of the rows that meet every condition, in ascending order.

    >>> chosen_positions(pl.DataFrame({"agent": ["a", "b", "a", "a"]}), agent="a", rows=[1, 2])
    [2]
    """
    keep = pl.repeat(True, table.height, eager=True)
    if agent is not None:
        if "agent" not in table.columns:
            raise SettingError("These rows have no column named agent, so they cannot be chosen by agent.")
        keep &= table["agent"].cast(pl.String) == agent
    start, end = resolve_range(since, until)
    if start or end:
        times = _times(table)
        keep &= (times >= start if start else True) & (times <= end if end else True)
    if rows is not None:
        if outside := [at for at in rows if not 0 <= at < table.height]:
            raise SettingError(
                f"The data has {table.height:,} rows, counted from 0, so it has no row {outside[0]}. Choose again."
            )
        keep &= pl.int_range(table.height, eager=True).is_in(list(rows))
    positions: list[int] = keep.arg_true().to_list()
    return sorted(random.Random(0).sample(positions, min(sample, len(positions)))) if sample else positions


def _times(table: pl.DataFrame) -> pl.Series:
    for column in (table[name] for name in _TIMES if name in table.columns):
        with suppress(pl.exceptions.PolarsError):
            if column.dtype == pl.String:
                return column.str.to_datetime(time_zone="UTC", time_unit="us")
            if column.dtype.is_temporal():
                return column.cast(pl.Datetime("us", "UTC"))
    raise SettingError(
        f"These rows have no dates in a column named {', '.join(_TIMES)}, so they cannot be chosen by time."
    )
