"""The one 95% interval for a mean: Wilson's score interval, carried over to any bounded scale.

It holds every mean of a distribution on the scale that Pearson's chi-square test would not tell from the
sample. For pass or fail that is Wilson's interval exactly, and for paired ones it is close to Tango's.
It allows for scores that the sample happened to miss, so it keeps its width when all scores are equal,
leans the way the scores are skewed, and never leaves the scale.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Z = 1.959963984540054
# Close scores are pooled into this many steps, so that a million rows cost no more than a few thousand.
_STEPS = 2048


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


def unit_means(cells: pl.DataFrame) -> pl.DataFrame:
    """Rows of `group`, `unit` and `value` as one row a unit: its mean `value`, and its rows as `weight`."""
    present = cells.select("group", "unit", pl.col("value").cast(pl.Float64)).drop_nulls("value")
    if present["unit"].n_unique() == present.height:
        return present.with_columns(weight=pl.lit(1.0))
    return present.group_by("group", "unit").agg(pl.col("value").mean(), weight=pl.len().cast(pl.Float64))


def estimates(units: pl.DataFrame, low: float | None, high: float | None, z: float = Z) -> pl.DataFrame:
    """The `mean`, `low`, `high` and count of `units` in each `group`, from `unit_means`.

    An open end of the scale is taken to lie half as far again from the mean as the farthest score. If all
    scores are equal too, nothing bounds the mean on that side, and that limit is null. `z` sets the
    confidence: by default, 95%.
    """
    value, weight = units["value"].to_numpy(), units["weight"].to_numpy()
    groups, place = _distinct(units["group"])
    total, least, most = (
        np.bincount(place, weight),
        np.full(len(groups), np.inf),
        np.full(len(groups), -np.inf),
    )
    np.minimum.at(least, place, value)
    np.maximum.at(most, place, value)
    middle = np.clip(np.bincount(place, value * weight) / total, least, most)
    # Kish's effective sample size: units of unequal weight tell less than as many equal ones.
    size = total**2 / np.bincount(place, weight**2)
    step = np.rint((value - least[place]) / np.where(most > least, most - least, 1)[place] * _STEPS)
    pools, pool = _distinct(pl.Series(place * (_STEPS + 1) + step.astype(np.intp)))
    at, pooled = pools.to_numpy() // (_STEPS + 1), np.bincount(pool, weight)
    values, shares = np.bincount(pool, value * weight) / pooled, pooled / total[at]
    floor = middle - 1.5 * (middle - least) if low is None else np.minimum(low, least)
    ceiling = middle + 1.5 * (most - middle) if high is None else np.maximum(high, most)
    allowed = 1 + z**2 / size
    lower = np.clip(_lower_limits(at, values, shares, allowed, floor, most), floor, middle)
    upper = np.clip(-_lower_limits(at, -values, shares, allowed, -ceiling, -least), middle, ceiling)
    varies = least < most
    figures = {
        "mean": middle,
        "low": np.where(varies | (low is not None), lower, np.nan),
        "high": np.where(varies | (high is not None), upper, np.nan),
        "units": np.bincount(place),
    }
    return pl.DataFrame({"group": groups, **figures}, nan_to_null=True)


def estimate(units: pl.DataFrame, low: float, high: float, z: float = Z) -> Interval:
    """The mean and interval of one sample of units, which must not be empty.

    >>> ten_passes = pl.DataFrame({"value": [1.0] * 10, "weight": 1.0})
    >>> [round(number, 3) for number in estimate(ten_passes, 0, 1)]
    [1.0, 0.722, 1.0]
    """
    _, *interval, _ = estimates(units.with_columns(group=0), low, high, z).row(0)
    return Interval(*interval)


def _distinct(numbers: pl.Series) -> tuple[pl.Series, NDArray[np.intp]]:
    """The distinct numbers in order, and the place of each number among them."""
    found = numbers.unique().sort()
    return found, np.searchsorted(found.to_numpy(), numbers.to_numpy())


def _lower_limits(
    at: NDArray[np.intp], values: Floats, shares: Floats, allowed: Floats, floor: Floats, most: Floats
) -> Floats:
    """For each group, the least mean of any p on [floor, most] with sum(shares² / p) <= allowed.

    By Lagrange duality that is the greatest t + E[sqrt(value - t)]² / allowed over t <= floor.
    The function is concave, so bisection on its slope finds the top.
    """
    span = np.where(most > floor, most - floor, 1.0)
    above = np.maximum((values - floor[at]) / span[at], 0)
    # Bounds on the logarithm of how far t lies below the floor, in spans.
    near, far = np.full(len(allowed), -50.0), np.full(len(allowed), 12.0)
    for _ in range(32):
        halfway = (near + far) / 2
        gap = np.exp(halfway)
        roots = np.sqrt(above + gap[at])
        expected = np.bincount(at, shares * roots)
        too_near = expected * np.bincount(at, shares / roots) > allowed
        near, far = np.where(too_near, halfway, near), np.where(too_near, far, halfway)
    limits: Floats = floor + span * (expected**2 / allowed - gap)
    return limits
