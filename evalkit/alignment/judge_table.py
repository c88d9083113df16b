"""`ek.compare_judges`: several judges on the same labels, with what each costs."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

import polars as pl

from evalkit.alignment.labelled_rows import LabelledRows, labelled_rows
from evalkit.analysis.judge_agreement import agreement_of
from evalkit.analysis.labels import Labels, Passing
from evalkit.data.messages.schema import Scope
from evalkit.errors import DataError, SettingError
from evalkit.jobs import Job, Usage, showing
from evalkit.judges.choice import make_judge
from evalkit.judges.judge import Judge
from evalkit.scoring.pending import PendingCells
from evalkit.scoring.scorer import fields_to_score, start_sheet
from evalkit.settings import as_list, named_options
from evalkit.store.verdict_cache import Cache
from evalkit.store.workspace import workspace

_FIGURES = ("n", "agreement", "kappa", "kappa_low", "kappa_high", "spearman", "false_pass", "false_fail")


@named_options
def compare_judges(
    evaluator: Any,
    source: Any,
    judges: Any,
    *,
    labels: Labels = None,
    passing: Passing = None,
    mapping: Mapping[str, str] | None = None,
    scope: Scope | None = None,
    cache: bool = True,
    budget: float | None = None,
    progress: bool = True,
) -> pl.DataFrame:
    """Have several judges score the labelled rows, and show how well each agrees with the labels.

    The other arguments are those of `align`. `budget` is for all the judges together.

    Args:
        judges: Models, their names, or "embedded"; or a dict that gives each a name for the table.

    Returns:
        A row for each `judge`, with the figures of `agreement` on the `n` rows that all of them scored; how
        many it left `unscored`; its `cost_per_1000` rows, and what was `spent` now, in US dollars. If several
        people labelled the same rows, a last row has their agreement with each other.
    """
    sample = labelled_rows(evaluator, source, labels, passing, mapping=mapping, scope=scope, cache=cache)
    chosen = [
        make_judge(judge) for judge in (judges.values() if isinstance(judges, Mapping) else as_list(judges))
    ]
    names = (
        [str(name) for name in judges] if isinstance(judges, Mapping) else [judge.name for judge in chosen]
    )
    if not chosen or len(set(names)) < len(names):
        raise SettingError(
            'Give judges with different names, or name them: judges={"low": one, "high": other}.'
        )
    for judge in chosen:
        plan = sample.plan(sample.evaluator, judge)
        if budget is not None:
            plan.require_prices()
    scored, costs = [], list[dict[str, Any]]()
    for judge in chosen:
        left = None if budget is None else max(budget - sum(cost["spent"] or 0 for cost in costs), 0)
        with showing(Job(budget=left), progress) as job:
            scored.append(sample.scored(sample.evaluator, judge, job))
        scored[-1].check_direction(labels, passing)
        costs.append(_costs(sample, judge, job.usage.get("judge", Usage())))
    # A judge that scored nothing must not leave the others with no rows to be measured on.
    masks = [found.rows["score"].is_not_null() for found in scored if not found.pairs.is_empty()]
    if not masks or not (shared := pl.select(pl.all_horizontal(masks)).to_series()).any():
        raise DataError(f"No labelled row was scored by all the judges. {scored[0].rows['reason'][0]}")
    tables = [
        agreement_of(replace(found, rows=found.rows.filter(shared))) if found.pairs.height else None
        for found in scored
    ]
    rows = []
    for name, found, table, cost in zip(names, scored, tables, costs, strict=True):
        unscored = found.rows.filter(pl.col("score").is_null())
        figures = {} if table is None else table.select(_FIGURES).row(0, named=True)
        notes = [cost.pop("note"), unscored.height and f"Unscored, for example: {unscored['reason'][0]}"]
        note = " ".join(note for note in notes if note) or None
        rows.append({"judge": name, **figures, "unscored": unscored.height, **cost, "note": note})
    first = next(table for table in tables if table is not None)
    if first["people_n"].item():
        people = first.select(n="people_n", agreement="people_agreement", kappa="people_kappa").row(
            0, named=True
        )
        rows.append({"judge": "people", **people, "note": "With each other: the ceiling for any judge."})
    schema = {"judge": pl.String(), **first.select(_FIGURES).schema, "unscored": pl.Int64()}
    return pl.DataFrame(
        rows, schema | {"cost_per_1000": pl.Float64(), "spent": pl.Float64(), "note": pl.String()}
    )


def _costs(sample: LabelledRows, judge: Judge, used: Usage) -> dict[str, Any]:
    """What was spent, and what a thousand such rows would cost without the cache."""
    plan, _ = sample.plan(sample.evaluator, judge).split()
    sizes = []
    if plan.evaluators:
        fields = fields_to_score(sample.rows, plan)
        with closing(Cache(workspace(), enabled=False)) as cache:
            pending = PendingCells(plan, judge, fields, start_sheet(plan, fields), cache)
        sizes = list(judge.request_sizes(pending.assignment()))
    whole, note = used.cost, None
    if used.requests < len(sizes):
        prices = [judge.cost(size.input_tokens, size.output_tokens) for size in sizes]
        whole = None if None in prices else sum(filter(None, prices))
        note = "Its verdicts were cached, so the cost is estimated, without any reasoning tokens."
    if whole is None:
        return {"spent": used.cost, "note": "Its price is unknown. Give the Model price=."}
    return {"cost_per_1000": 1000 * whole / sample.rows.height, "spent": used.cost, "note": note}
