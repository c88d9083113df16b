"""The difference between two runs' means: its interval, and a test that the two are the same system.

Both tests permute whole units, so they assume nothing about the shape of the scores.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from evalkit.analysis.intervals import Floats, estimate

# Up to this many changed units, the paired test is exact. The normal limit serves beyond.
_EXACT = 200
# Sizes of change are rounded to this many steps, which keeps halves, thirds, quarters and fifths exact.
_STEPS = 240
_SHUFFLES = 9999


class Difference(NamedTuple):
    delta: float
    low: float
    high: float
    p: float
    # Of the difference, times the number of units.
    variance: float


def paired(changes: pl.DataFrame, span: float) -> Difference:
    """From each unit's mean change (`value`) and rows (`weight`). No change can exceed `span`."""
    values = changes["value"].to_numpy()
    moved = np.abs(values[values != 0])
    # The interval allows for changes that the sample missed, in either direction, as large as the usual one.
    # Where few units changed, they say little about what is usual, and the whole scale weighs in.
    still = 1 - len(moved) / len(values)
    reach = float((moved.sum() + still * span) / (len(moved) + still))
    p = _sign_flip(values * changes["weight"].to_numpy())
    return Difference(*estimate(changes, -reach, reach), p, float(np.mean(values**2)))


def unpaired(baseline: pl.DataFrame, candidate: pl.DataFrame, span: float) -> Difference:
    """From two independent samples of units, with Newcombe's interval: the two means' own, combined."""
    pooled = pl.concat([baseline, candidate])
    values, weights = pooled["value"].to_numpy(), pooled["weight"].to_numpy()
    least, most = float(values.min()), float(values.max())
    ends = (least, most if most > least else least + span)
    before, after = estimate(baseline, *ends), estimate(candidate, *ends)
    delta, centred = after.mean - before.mean, weights * (values - np.average(values, weights=weights))
    return Difference(
        delta,
        delta - math.hypot(after.mean - after.low, before.high - before.mean),
        delta + math.hypot(after.high - after.mean, before.mean - before.low),
        _shuffle(centred, baseline.height) if most > least else 1.0,
        2 * float(values.var()),
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction: the chance of any false finding among all the tests stays at the level of one.

    >>> holm([0.04, 0.01])
    [0.04, 0.02]
    """
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return [min(1.0, float(p)) for p in adjusted[np.argsort(order)]]


def _sign_flip(totals: Floats) -> float:
    """Two-sided p, if each change was as likely to go the other way. For pass or fail: McNemar's test."""
    from scipy.special import bdtr, ndtr

    totals = totals[totals != 0]
    sizes = np.abs(totals)
    if not len(totals):
        return 1.0
    if np.allclose(sizes, sizes[0], atol=0):
        tail = bdtr(min((totals > 0).sum(), (totals < 0).sum()), len(totals), 0.5)
    elif len(totals) > _EXACT:
        tail = ndtr(-abs(totals.sum()) / np.linalg.norm(totals))
    else:
        steps = np.maximum(np.rint(sizes / sizes.max() * _STEPS), 1).astype(int)
        # The chance of each total that the units on the lighter side could have.
        chances = np.zeros(min(steps[totals > 0].sum(), steps[totals < 0].sum()) + 1)
        chances[0] = 1
        for step in steps:
            chances[step:] += chances[:-step].copy()
            chances /= 2
        tail = chances.sum()
    return min(1.0, 2 * float(tail))


def _shuffle(totals: Floats, first: int) -> float:
    """Two-sided p, if any unit could as well be among the `first`. For pass or fail: Fisher's, sampled."""
    # Drawing counts of like units, not the units, makes the cost independent of their number.
    _, kind, counts = np.unique(
        np.rint(totals / np.abs(totals).max() * 30), return_inverse=True, return_counts=True
    )
    worth = np.bincount(kind, totals) / counts
    drawn = np.random.default_rng(0).multivariate_hypergeometric(counts, first, _SHUFFLES)
    excess = (drawn - np.bincount(kind[:first], minlength=len(counts))) @ worth
    tie = 1e-9 * np.abs(worth).max()
    return min(1.0, 2 * (1 + int(min((excess >= -tie).sum(), (excess <= tie).sum()))) / (1 + _SHUFFLES))
