"""Scoring a Dask dataframe: one plan, and the same scoring code in every partition."""

import os
import socket
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import uuid4

import polars as pl

from evalkit.data.frames import to_polars, with_columns
from evalkit.data.rows import Rows
from evalkit.jobs import Job
from evalkit.scoring.plan import Plan
from evalkit.scoring.scorer import score_rows
from evalkit.store.verdict_cache import Cache
from evalkit.store.workspace import Workspace, workspace

# Fields are matched by what their cells hold as well as by name, so the plan needs some rows.
_SAMPLE = 1_000
_NULLABLE: dict[object, str] = {pl.Boolean: "boolean", pl.Int64: "Int64"}


def is_dask(frame: object) -> bool:
    return hasattr(frame, "map_partitions") and hasattr(frame, "__dask_graph__")


def sample_of(frame: Any) -> pl.DataFrame:
    return to_polars(frame.partitions[0].map_partitions(lambda rows: rows.head(_SAMPLE)).compute())


def score_partitions(frame: Any, plan: Plan, sample: Rows, cache: bool) -> Any:
    """The lazy frame with score columns. Nothing is judged until it is computed."""
    scorer = _Scorer(plan, sample, cache)
    return frame.map_partitions(scorer, meta=scorer(frame._meta), enforce_metadata=False)


@dataclass(frozen=True, repr=False)
class _Scorer:
    plan: Plan
    # Holds the choice of fields, which every partition follows.
    sample: Rows
    cache: bool
    home: Workspace = field(default_factory=workspace)
    host: str = field(default_factory=socket.gethostname)
    process: int = field(default_factory=os.getpid)
    token: str = field(default_factory=lambda: uuid4().hex)

    # Dask names tasks from these three, and logs the names. None of them may derive from a key.
    __name__ = "evalkit-score"

    def __dask_tokenize__(self) -> str:
        return self.token

    def __repr__(self) -> str:
        return self.__name__

    def __call__(self, partition: Any) -> Any:
        plan, is_here = self.plan, self.host == socket.gethostname()
        if plan.judges and len(partition):
            processes = _processes(is_here and self.process == os.getpid())
            plan = replace(
                plan, judges={name: judge.shared_by(processes) for name, judge in plan.judges.items()}
            )
        rows = self.sample.next_batch(to_polars(partition))
        cache = Cache(self.home if is_here else workspace(), enabled=self.cache)
        scores = score_rows(plan, rows, Job(), cache)
        # Every partition has to have the same types, whether or not it has unscored rows.
        types = {column.name: _NULLABLE[column.dtype] for column in scores if column.dtype in _NULLABLE}
        return with_columns(partition, scores).astype(types)


def _processes(is_callers: bool) -> int:
    """How many processes share the quota. The threads of one process already share its pacing."""
    if is_callers:
        return 1
    import dask.config
    import distributed

    try:
        client: Any = distributed.get_client()
        return len(client.nthreads()) or 1
    except ValueError:
        return int(dask.config.get("num_workers", None) or os.cpu_count() or 1)
