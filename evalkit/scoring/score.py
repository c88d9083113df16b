"""`score`: a frame in, and the same frame out with four columns for each evaluator."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from evalkit.data.frames import Frame, like, to_polars, with_columns
from evalkit.data.join_turns import join_turns, may_need_joining
from evalkit.data.messages.schema import Scope
from evalkit.data.rows import Rows
from evalkit.errors import SettingError
from evalkit.jobs import Job, showing
from evalkit.judges.choice import make_judge
from evalkit.scoring import dask
from evalkit.scoring.plan import custom_fields, make_plan, resolve_all
from evalkit.scoring.scorer import score_rows
from evalkit.settings import named_options
from evalkit.store.verdict_cache import Cache
from evalkit.store.workspace import workspace


@named_options
def score(
    frame: Frame,
    evaluators: Any = None,
    *,
    judge: Any = None,
    scope: Scope | None = None,
    mapping: Mapping[str, str] | None = None,
    repeats: int = 1,
    separate: bool = False,
    batch: bool = False,
    cache: bool = True,
    budget: float | None = None,
    progress: bool = True,
) -> Frame:
    """Score each row, and return the frame with `NAME`, `NAME_passed`, `NAME_reason` and `NAME_status`.

    If the work stops early this raises, and calling it again asks only for what is not cached.

    Args:
        frame: A pandas, polars or pyarrow frame. A Dask dataframe gives a lazy one.
        evaluators: Names, rubrics, functions or expressions. By default, those of the preset that can run.
        judge: A `Model` or a model's name. By default EVALKIT_JUDGE, or else the embedded judge.
        scope: "conversation" covers every turn, adds `NAME_at`, and is the default for data that has only
            messages. "turn" scores each row's last answered turn.
            At conversation scope, turns that share a `conversation_id` become one row.
        mapping: The column of each field that is not matched by name, as in {"query": "Question"}.
        repeats: How many times to ask the judge. More than one adds `NAME_spread` and `NAME_unstable`.
        separate: Give each evaluator a request of its own.
        batch: Use the provider's Batch API.
        cache: Reuse verdicts that were already paid for.
        budget: The most to spend, in US dollars.
        progress: Show a progress bar.

    >>> rows = pl.DataFrame({"answer": ["Paris", "Lyon"], "ground_truth": ["Paris", "Paris"]})
    >>> score(rows, ["exact_match"])["exact_match_passed"].to_list()
    [True, False]
    """
    table = dask.sample_of(frame) if dask.is_dask(frame) else to_polars(frame)
    chosen = None if evaluators is None else resolve_all(evaluators)
    rows = Rows(table, mapping, custom_fields(chosen or ()))
    if may_need_joining(rows, scope) and (joined := join_turns(rows)) is not None:
        if dask.is_dask(frame):
            raise SettingError(
                "The turns of a conversation may lie in different partitions. Use ek.evaluate."
            )
        frame, rows = like(frame, joined), Rows(joined, mapping, rows.extra)
    judge = make_judge(judge, repeats=repeats, separate=separate, batch=batch)
    plan = make_plan(rows.fields, chosen, judge, scope)
    if dask.is_dask(frame):
        if batch or budget is not None:
            raise SettingError("A budget and batch=True need one process to keep count. Use ek.evaluate.")
        lazy: Frame = dask.score_partitions(frame, plan, rows.next_batch(pl.DataFrame()), cache)
        return lazy
    if budget is not None:
        plan.require_prices()
    with showing(Job(budget=budget), progress) as job:
        return with_columns(frame, score_rows(plan, rows, job, Cache(workspace(), enabled=cache)))
