"""Scores over time, with a mark wherever the judge, the rubric or the data changed."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from evalkit.analysis.results import RunInfo

_TREND: dict[str, Any] = (
    {"name": pl.String, "run": pl.String, "created": pl.Datetime("us", "UTC"), "status": pl.String}
    | {"evaluator": pl.String}
    | dict.fromkeys(["mean", "low", "high", "pass_rate", "pass_low", "pass_high"], pl.Float64)
    | dict.fromkeys(["scored", "skipped", "errors"], pl.Int64)
    | dict.fromkeys(["target", "judge", "version", "data_version"], pl.String)
    | {"threshold": pl.Float64}
)


def trend_table(runs: Iterable[tuple[RunInfo, list[dict[str, Any]]]]) -> pl.DataFrame:
    """One row for each run and evaluator, oldest first, from runs with the rows of their summaries.

    `judge_changed`, `rubric_changed` (its version or threshold) and `data_changed` look back to the last
    run of the same name that had that evaluator.
    """
    table = []
    for info, summary in runs:
        measures = {measure.name: measure for measure in info.measures}
        facts = {"name": info.name, "run": info.id, "created": info.created, "status": info.status}
        facts |= {"target": info.shown_target, "data_version": info.data_version}
        for figures in summary:
            measure = measures[figures["evaluator"]]
            scoring = {"version": measure.version, "threshold": measure.threshold}
            table.append(figures | facts | scoring | {"judge": info.judges.get(measure.name)})

    def changed(column: str) -> pl.Expr:
        differs = pl.col(column).ne_missing(pl.col(column).shift()) & (pl.int_range(pl.len()) > 0)
        return differs.over("name", "evaluator")

    return (
        pl.DataFrame(table, schema=_TREND)
        .sort("created", maintain_order=True)
        .with_columns(
            judge_changed=changed("judge"),
            rubric_changed=changed("version") | changed("threshold"),
            data_changed=changed("data_version"),
        )
    )
