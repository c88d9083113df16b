"""The order in which a run with a margin takes its rows, and how many it needs."""

import math

import numpy as np
import polars as pl

from evalkit.analysis.intervals import Z
from evalkit.analysis.results import Results
from evalkit.analysis.summaries import summary
from evalkit.analysis.units import units


def draw_order(rows: pl.LazyFrame, seed: int) -> pl.Series:
    """For each row, the place of its unit in a random order, from 0.

    The order follows from the rows' inputs, so any run with the same seed takes the same rows, however its data
    is sorted.
    """
    unit = units([rows])[0]["unit"].to_numpy() + np.random.default_rng(abs(seed)).integers(
        2**64, dtype=np.uint64
    )
    # SplitMix64's finalizer. Polars' own hash changes between its releases.
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        unit = (unit ^ (unit >> np.uint64(shift))) * np.uint64(factor)
    return pl.Series(unit).rank("dense") - 1


def fewest_units(margin: float) -> int:
    """The first round: twice the units that give this margin if all pass. Stopping sooner would reward luck.

    >>> fewest_units(0.02)
    377
    """
    return math.ceil(2 * Z**2 * (1 - margin) / margin)


def most_units(margin: float) -> int:
    """How many units give this margin at the worst pass rate, which is near a half.

    >>> most_units(0.02)
    2401
    """
    return math.ceil((Z / 2 / margin) ** 2)


def shortfall(results: Results, margin: float) -> float:
    """About how many times as many units the widest interval needs. At most 1 if all are narrow enough.

    A mean's margin is a share of its scale, or of the scores' range where the scale is open. An evaluator that
    has scored no row does not hold the others up: the summary says that it measured nothing.
    """
    widths, table = [], summary(results)
    if not table["scored"].sum() and 2 * int(table["errors"].sum()) > int(table["rows"].sum()):
        # The target or the judge is broken, and more rows would only be paid for in vain.
        return 0
    for measure, row in zip(results.info.measures, table.to_dicts(), strict=True):
        if row["pass_rate"] is not None:
            widths.append(max(row["pass_rate"] - row["pass_low"], row["pass_high"] - row["pass_rate"]))
        widths += (
            max(one["share"] - one["low"], one["high"] - one["share"]) for one in row.get("shares") or ()
        )
        if row["mean"] is not None:
            low, high, score = measure.scale.low, measure.scale.high, pl.col(measure.name)
            if low is None or high is None:
                low, high = results.rows.select(low=score.min(), high=score.max()).collect().row(0)
            sides = [abs(row[side] - row["mean"]) for side in ("low", "high") if row[side] is not None]
            widths.append(max(sides) / (high - low) if high > low else 0.0)
    return float(max(widths) / margin) ** 2 if widths else math.inf


def next_size(taken: int, needed: float) -> int:
    """How many units to have after the next round, given the `shortfall` of those taken.

    It aims a little short, since the estimate is rough and a unit too many cannot be given back.

    >>> next_size(200, 7.0), next_size(1000, 1.5), next_size(1000, 1.01)
    (400, 1425, 1030)
    """
    return math.ceil(taken * min(2, max(0.95 * needed, 1.03)))
