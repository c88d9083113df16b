"""A run with a margin works in rounds, each on a larger random sample, until its answer is precise enough."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import polars as pl

from evalkit.analysis.results import NOT_SAMPLED, Results
from evalkit.analysis.sampling import draw_order, fewest_units, most_units, next_size, shortfall
from evalkit.errors import WorkspaceError
from evalkit.evaluation.gate.baselines import find_baseline, stored_gate
from evalkit.evaluation.gate.requirements import Gate
from evalkit.evaluation.gate.settling import decides_anything, is_settled
from evalkit.evaluation.pipeline import Pipeline
from evalkit.evaluation.spec import Spec
from evalkit.store.workspace import Workspace

# How much larger each round is while a gate's verdict is open.
_GROWTH = 1.5


def with_baselines_seed(spec: Spec, home: Workspace) -> Spec:
    """A sample with no seed of its own takes that of its baseline, and so the same rows."""
    if spec.margin and not spec.seed and spec.gate and spec.gate.baseline:
        with suppress(WorkspaceError):
            return replace(spec, seed=find_baseline(home, spec.gate.baseline).read().info.spec.get("seed", 0))
    return spec


def rounds(run: Pipeline) -> Iterator[pl.Series | None]:
    """For each round, a mask of the rows taken so far. Without a margin there is one round, of all rows."""
    spec, folder = run.plan.spec, run.folder
    if not spec.margin:
        yield None
        return

    def results() -> Results:
        info = folder.read().info
        info = replace(info, status="completed", measures=folder.decided(info.measures))
        return Results(folder.rows(info), info)

    start = results()
    order = draw_order(start.rows, spec.seed)
    # A provider batch may take a day, so its first round is one that is nearly always enough.
    first = (most_units if run.plan.scoring.is_deferred else fewest_units)(spec.margin)
    gate, baseline = Gate() if run.plan.is_extended else stored_gate(start.info), None
    if gate.baseline:
        try:
            earlier = find_baseline(folder.home, gate.baseline, start.info)
            baseline = Results(earlier.rows(info := earlier.read().info), info)
        except WorkspaceError:
            # The check will say that there is none. This run may become the first baseline, so it gets its margin.
            gate = Gate()
    for taken in samples(order, max(first, _units_taken(run, order)), results, spec.margin, gate, baseline):
        run.job.sampled = int(taken.sum())
        yield taken
        if run.job.stopped:
            return


def samples(
    order: pl.Series,
    size: int,
    results: Callable[[], Results],
    margin: float,
    gate: Gate,
    baseline: Results | None,
) -> Iterator[pl.Series]:
    """Ever larger samples, from `size` units on. `results` gives the scores once the last sample has them."""
    total = order.n_unique()
    while True:
        yield order < min(size, total)
        if size >= total:
            return
        if decides_anything(gate):
            if is_settled(results(), gate, baseline, margin):
                return
            size = math.ceil(size * _GROWTH)
        elif (needed := shortfall(results(), margin)) > 1:
            size = next_size(size, needed)
        else:
            return


def _units_taken(run: Pipeline, order: pl.Series) -> int:
    """How far the run got before it was resumed. Each round begins with the first batch of rows."""
    cells = run.folder.cells(0)
    if cells is None:
        return 0
    taken = cells.to_series().struct.field("status").ne_missing(NOT_SAMPLED)
    return int(order.head(cells.height).filter(taken).cast(pl.Int64).to_numpy().max(initial=-1)) + 1
