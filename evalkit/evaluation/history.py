"""What the workspace holds: runs, their trends, and datasets."""

from typing import Any

import polars as pl

from evalkit.analysis.results import CODE
from evalkit.analysis.trend import trend_table
from evalkit.evaluation.gate.baselines import gate_status
from evalkit.evaluation.lifecycle import current
from evalkit.evaluation.run import Run
from evalkit.evaluation.run_folder import Record, RunFolder, find_folder, records
from evalkit.store.datasets import listing
from evalkit.store.workspace import workspace

_SCORES = pl.List(
    pl.Struct(
        {"evaluator": pl.String}
        | dict.fromkeys(("mean", "low", "high", "pass_rate", "pass_low", "pass_high"), pl.Float64)
        | dict.fromkeys(("scored", "skipped", "errors", "not_sampled"), pl.Int64)
    )
)
_RUNS: dict[str, Any] = {
    "id": pl.String,
    "name": pl.String,
    "status": pl.String,
    "created": pl.Datetime("us", "UTC"),
    "target": pl.String,
    "data": pl.String,
    "data_version": pl.String,
    "scope": pl.String,
    "rows": pl.Int64,
    "judge": pl.String,
    "judge_tokens": pl.Int64,
    "target_tokens": pl.Int64,
    "scores": _SCORES,
    "gate": pl.String,
}


def runs() -> pl.DataFrame:
    """The stored runs, newest first.

    `scores` holds each evaluator's summary, `gate` is "passed" or "failed" if the run was checked, and `tags`
    has a field for each tag.
    """
    rows, home = [], workspace()
    for info, summary in _current_records():
        judge = next((judge for judge in info.judges.values() if judge != CODE), None)
        tokens = {
            f"{role}_tokens": used.input_tokens + used.output_tokens for role, used in info.usage.items()
        }
        rows.append({**vars(info), **tokens, "data": info.data_name, "judge": judge, "scores": summary})
        rows[-1] |= {
            "gate": gate_status(RunFolder(home, info.id)),
            "tags": info.tags,
            "target": info.shown_target,
        }
    tags = {name: pl.String for row in rows for name in row["tags"]}
    schema = _RUNS | {"tags": pl.Struct(tags)}
    return pl.DataFrame({column: [row.get(column) for row in rows] for column in schema}, schema)


def open_run(run: str | Run) -> Run:
    """The run with this id, or the newest with this name."""
    return run if isinstance(run, Run) else Run(find_folder(workspace(), str(run)))


def trends(name: str | None = None) -> pl.DataFrame:
    """The summaries of the runs with this name, or of all runs, oldest first.

    `judge_changed`, `rubric_changed` and `data_changed` mark the runs where a change in score may have another cause.
    """
    return trend_table(record for record in _current_records() if name in (None, record.info.name))


def datasets() -> pl.DataFrame:
    """The stored versions of datasets, newest first."""
    return listing(workspace())


def _current_records() -> list[Record]:
    home = workspace()
    return [current(RunFolder(home, record.info.id), record) for record in records(home)]
