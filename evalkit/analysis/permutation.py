"""How the rows of two runs could be exchanged if nothing had changed, for many figures at once.

Arrays here hold the baseline's rows and then the candidate's. Units are pooled into at most a few hundred
blocks that move whole, which keeps the test exact and its cost independent of the size of the runs.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evalkit.analysis.intervals import Floats
from evalkit.analysis.slices import Integers, Slicing

Flags = NDArray[np.bool_]
# The observed arrangement, and the shuffled ones.
ARRANGEMENTS = 2**13
_BLOCKS = 512
# Beyond this many times the smaller run, more units of the larger one add no precision.
_IMBALANCE = 10


class Figure(NamedTuple):
    """One figure in each slice. `blocks` has a row for each block, with its part in the change."""

    blocks: Floats
    before: Floats
    after: Floats
    rows: Floats


class Paired:
    """Each unit's change was as likely to go the other way."""

    def __init__(self, rows: pl.DataFrame, is_new: Flags, used: Flags, values: Sequence[Floats]) -> None:
        self._is_new, self._used = is_new, used
        # An identity's number is that of its first row, so that the sums below go through memory in order.
        first_row = pl.col("place").first().over("identity").cast(pl.Int64)
        self._identity = rows.with_row_index("place").select(first_row).to_series().to_numpy()
        count, unit = self._identity.max() + 1, rows["unit"].to_numpy()
        # The runs may group their rows differently, as when only one has conversation ids. The coarser is safe.
        side = min(used & ~is_new, used & is_new, key=lambda rows: pl.Series(unit[rows]).n_unique())
        units = np.zeros(count, np.int64)
        units[self._identity[side]] = _codes(pl.Series(unit[side]))
        changed = np.zeros(units.max() + 1, bool)
        for column in values:
            before, after, _ = self._means(column[used], self._identity[used], is_new[used], count)
            changed[units[np.abs(after - before) > 0]] = True
        # Changed units are dealt out first, so that a few of them never share a block.
        self._block = (np.argsort(np.argsort(~changed, kind="stable")) % _BLOCKS)[units]

    def figures(self, slicing: Slicing, values: Sequence[Floats]) -> Iterator[Figure]:
        kept = self._used[slicing.rows]
        rows = slicing.rows[kept]
        size, is_new = len(slicing.labels), self._is_new[rows]
        keys, pair = np.unique(self._identity[rows] * size + slicing.groups[kept], return_inverse=True)
        group, block = keys % size, self._block[keys // size]
        for column in values:
            before, after, weight = self._means(column[rows], pair, is_new, len(keys))
            unpaired = np.isnan(after - before)
            weight[unpaired] = before[unpaired] = after[unpaired] = 0
            # Rounding error in a mean of repeats must not pass for a change.
            change = (after - before) * (np.abs(after - before) > 1e-12 * np.abs(before)) * weight
            total = np.bincount(group, weight, size)
            means = (_ratio(np.bincount(group, weight * side, size), total) for side in (before, after))
            yield Figure(_table(block, group, change, size), next(means), next(means), total.astype(float))

    def changes(self, blocks: Floats) -> NDArray[np.float32]:
        """The sum of each column in each arrangement. For up to 13 blocks, these are all that there are."""
        blocks = blocks[blocks.any(axis=1)]
        if 2 ** len(blocks) <= ARRANGEMENTS:
            flips = np.arange(ARRANGEMENTS)[:, None] >> np.arange(len(blocks)) & 1
        else:
            flips = np.random.default_rng(0).integers(0, 2, (ARRANGEMENTS, len(blocks)), np.int8)
            flips[0] = 0
        return (1 - 2 * flips).astype(np.float32) @ blocks.astype(np.float32)

    @staticmethod
    def _means(values: Floats, pair: Integers, is_new: Flags, count: int) -> tuple[Floats, Floats, Floats]:
        """Each pair's mean in either run, and its weight: its rows, as in a summary's mean."""
        known = ~np.isnan(values)
        cell = (pair + is_new * count)[known]
        rows = np.bincount(cell, minlength=2 * count).reshape(2, count)
        before, after = _ratio(np.bincount(cell, values[known], 2 * count).reshape(2, count), rows)
        return before, after, rows.mean(axis=0)


class Unpaired:
    """Any unit could as well have been in the other run."""

    def __init__(self, rows: pl.DataFrame, is_new: Flags, used: Flags) -> None:
        sides = [used & ~is_new, used & is_new]
        units = [_codes(rows["unit"].filter(side).hash()) for side in sides]
        sizes = [int(codes.max(initial=-1)) + 1 for codes in units]
        self.units = min(sizes)
        sizes = [min(size, _IMBALANCE * self.units) for size in sizes]
        per_block = max(1, math.ceil(sum(sizes) / (_BLOCKS - 2)))
        self._counts = [math.ceil(size / per_block) for size in sizes]
        self._is_new, self._block = is_new, np.full(rows.height, -1)
        for side, codes, size, count, first in zip(
            sides, units, sizes, self._counts, (0, self._counts[0]), strict=True
        ):
            self._block[side] = np.where(codes < size, first + codes % max(count, 1), -1)
        self._used = used

    def figures(self, slicing: Slicing, values: Sequence[Floats]) -> Iterator[Figure]:
        size = len(slicing.labels)
        for column in values:
            kept = self._used[slicing.rows] & ~np.isnan(column[slicing.rows])
            rows, group = slicing.rows[kept], slicing.groups[kept]
            value, block, cell = column[rows], self._block[rows], group + self._is_new[rows] * size
            counts = np.bincount(cell, minlength=2 * size).reshape(2, size)
            before, after = _ratio(np.bincount(cell, value, 2 * size).reshape(2, size), counts)
            value, block, group = value[block >= 0], block[block >= 0], group[block >= 0]
            mean = _ratio(np.bincount(group, value, size), np.bincount(group, minlength=size))[group]
            excess = np.where(np.isclose(value, mean, rtol=1e-9, atol=0), 0, value - mean)
            yield Figure(_table(block, group, excess, size), before, after, counts.min(axis=0).astype(float))

    def changes(self, blocks: Floats) -> NDArray[np.float32]:
        """The candidate's part of each column in each arrangement, scaled to the variance of a paired one."""
        old, new = self._counts
        observed = np.repeat(
            np.array([-math.sqrt(new / old), math.sqrt(old / new)], np.float32), self._counts
        )
        arrangements = np.random.default_rng(0).permuted(np.tile(observed, (ARRANGEMENTS, 1)), axis=1)
        arrangements[0] = observed
        changes: NDArray[np.float32] = arrangements @ blocks[: old + new].astype(np.float32)
        return changes


def _codes(values: pl.Series) -> Integers:
    """Equal values as equal numbers, from 0."""
    return values.rank("dense").to_numpy().astype(np.int64) - 1


def _table(block: Integers, group: Integers, values: Floats, groups: int) -> Floats:
    return (
        np.bincount(block * groups + group, values, _BLOCKS * groups).reshape(_BLOCKS, groups).astype(float)
    )


def _ratio(sums: NDArray[np.generic], counts: NDArray[np.generic]) -> Floats:
    ratios: Floats = np.divide(sums, counts, out=np.full(sums.shape, np.nan), where=counts != 0)
    return ratios
