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
    value, weight = pl.col("value"), pl.col("weight")
    mean = (value * weight).sum() / weight.sum()
    # Most scales have few values, so everything after this works on a few rows.
    distinct = units.group_by("group", "value").agg(weight.sum(), squares=(weight**2).sum(), units=pl.len())
    groups = distinct.group_by("group").agg(
        # Kish's effective sample size: units of unequal weight tell less than as many equal ones.
        size=weight.sum() ** 2 / pl.col("squares").sum(),
        mean=mean.clip(value.min(), value.max()),
        units=pl.col("units").sum().cast(pl.Int64),
        least=value.min(),
        most=value.max(),
        total=weight.sum(),
    )
    step = ((value - pl.col("least")) / (pl.col("most") - pl.col("least")) * _STEPS).fill_nan(0).round()
    pooled = (
        distinct.lazy()
        .join(groups.lazy().with_row_index("at"), on="group")
        .group_by("at", step.alias("step"))
        .agg(value=mean, share=weight.sum() / pl.col("total").first())
        .sort("at", "step")
        .collect()
    )
    at, values, shares = (pooled[name].to_numpy() for name in ("at", "value", "share"))
    size, middle, least, most = (groups[name].to_numpy() for name in ("size", "mean", "least", "most"))
    floor = middle - 1.5 * (middle - least) if low is None else np.minimum(low, least)
    ceiling = middle + 1.5 * (most - middle) if high is None else np.maximum(high, most)
    allowed = 1 + z**2 / size
    lower = np.clip(_lower_limits(at, values, shares, allowed, floor, most), floor, middle)
    upper = np.clip(-_lower_limits(at, -values, shares, allowed, -ceiling, -least), middle, ceiling)
    varies = pl.col("least") < pl.col("most")
    return groups.select(
        "group",
        "mean",
        low=pl.when(varies | (low is not None)).then(pl.Series(lower)),
        high=pl.when(varies | (high is not None)).then(pl.Series(upper)),
        units="units",
    )


def estimate(units: pl.DataFrame, low: float, high: float, z: float = Z) -> Interval:
    """The mean and interval of one sample of units, which must not be empty.

    >>> ten_passes = pl.DataFrame({"value": [1.0] * 10, "weight": 1.0})
    >>> [round(number, 3) for number in estimate(ten_passes, 0, 1)]
    [1.0, 0.722, 1.0]
    """
    return Interval(*estimates(units.with_columns(group=0), low, high, z).select(Interval._fields).row(0))


def _lower_limits(
    at: NDArray[np.uint32], values: Floats, shares: Floats, allowed: Floats, floor: Floats, most: Floats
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
