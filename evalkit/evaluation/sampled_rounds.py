"""A run with a margin works in rounds, each on a larger random sample, until its answer is precise enough."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from evalkit.analysis.results import NOT_SAMPLED, Results
from evalkit.analysis.sampling import draw_order, fewest_units, most_units, next_size, shortfall
from evalkit.evaluation.pipeline import Pipeline


def rounds(run: Pipeline) -> Iterator[pl.Series | None]:
    """For each round, a mask of the rows taken so far. Without a margin there is one round, of all rows."""
    spec = run.plan.spec
    if not spec.margin:
        yield None
        return
    rows = _results(run).rows
    order = draw_order(rows, spec.seed)
    total = order.n_unique()
    # A provider batch may take a day, so its first round is one that is nearly always enough.
    size = (most_units if run.plan.scoring.is_deferred else fewest_units)(spec.margin)
    size = max(size, _units_taken(run, order))
    while True:
        yield (taken := order < size)
        if size >= total or run.job.stopped:
            return
        results = _results(run)
        needed = shortfall(replace(results, rows=results.rows.filter(taken)), spec.margin)
        if needed <= 1:
            return
        size = next_size(size, needed)


def _results(run: Pipeline) -> Results:
    info = run.folder.read().info
    info = replace(info, measures=run.folder.decided(info.measures))
    return Results(run.folder.rows(info), info)


def _units_taken(run: Pipeline, order: pl.Series) -> int:
    """How far an earlier attempt got. Its rounds all began with the first batch of rows."""
    cells = run.folder.cells(0)
    if cells is None:
        return 0
    taken = cells.to_series().struct.field("status").ne_missing(NOT_SAMPLED)
    return int(order.head(cells.height).filter(taken).cast(pl.Int64).to_numpy().max(initial=-1)) + 1
