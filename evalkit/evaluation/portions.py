"""How many rows to take on at a time, so that a budget which runs out leaves rows that are finished."""

from collections.abc import Iterator

import polars as pl

from evalkit.jobs import Job

# A few rows say little about what many will cost.
_MOST_GROWTH = 32


def portions(waiting: pl.Series, job: Job) -> Iterator[tuple[int, int]]:
    """The first row and the height of each stretch of rows to finish next. `waiting` marks those with work left.

    The first has one such row, and each later one as many as half of the remaining budget should pay for. It ends
    when the next would hold all the rest.

    >>> list(portions(pl.Series([False] + [True] * 9), Job(budget=1)))
    [(1, 1), (2, 2), (4, 4)]
    """
    places, size = waiting.arg_true(), 1
    while size < len(places) and not job.stopped:
        before = job.budget_left
        yield places[0], places[size - 1] - places[0] + 1
        places, cost = places[size:], (before - job.budget_left) / size
        size = max(1, int(min(job.budget_left / 2 / cost, _MOST_GROWTH * size))) if cost > 0 else 2 * size
