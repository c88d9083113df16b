"""Storing a frame that `score` has already scored as a run."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from evalkit.criteria.evaluator import Evaluator, Prompted
from evalkit.data.json_values import to_text
from evalkit.data.messages.schema import Scope
from evalkit.errors import SettingError
from evalkit.evaluation.lifecycle import close, create_runs
from evalkit.evaluation.run import Run
from evalkit.evaluation.sources import read_part
from evalkit.evaluation.spec import Spec
from evalkit.scoring.cells import as_cells, at_column, items_column
from evalkit.settings import named_options
from evalkit.store import datasets

# A frame that was exported and loaded again has its flags as text.
_FLAGS = {"true": True, "false": False}
_NOTE = "These rows were scored before they were stored, so the judge's usage is not recorded."


@named_options
def save_run(
    scored: Any,
    evaluators: Any,
    *,
    judge: Any = None,
    scope: Scope | None = None,
    mapping: Mapping[str, str] | None = None,
    name: str | None = None,
    key: str | None = None,
    tags: Mapping[str, Any] | None = None,
) -> Run:
    """Store a scored frame, of any kind or from Dask, as a run. No judge is called.

    Give the `evaluators`, `judge` ("embedded" for that one), `scope` and `mapping` that `score` was given.
    `name`, `key` and `tags` are those of `evaluate`.
    """
    spec = Spec(scored, evaluators, judge=judge, scope=scope, mapping=mapping, name=name, key=key, tags=tags)
    if not spec.evaluators:
        raise SettingError("save_run takes the evaluators that scored the frame.")
    if judge is None and any(isinstance(evaluator.method, Prompted) for evaluator in spec.evaluators):
        raise SettingError('Say which judge gave these scores: judge=ek.Model(...), or judge="embedded".')
    (run,) = create_runs(spec)
    folder, info = run.folder, run.folder.read().info
    try:
        for number, part in enumerate(datasets.parts(folder.home, info.data_version)):
            rows = read_part(part)
            folder.write_cells(
                number, pl.DataFrame({e.name: _cells(rows, e) for e in run.plan.scoring.evaluators})
            )
        folder.save(replace(info, notes=(_NOTE,)), [])
        close(folder, None)
    except BaseException:
        run.lock.release()
        folder.remove(info.data_version)
        raise
    run.lock.release()
    return Run(folder)


def _cells(rows: pl.DataFrame, evaluator: Evaluator) -> pl.Series:
    if missing := [column for column in evaluator.columns if column not in rows.columns]:
        raise SettingError(
            f"The frame has no column {missing[0]!r}. Score it with ek.score, or use ek.evaluate."
        )
    score, passed, reason, status = (rows[column] for column in evaluator.columns)
    given, score = score, score.cast(pl.Float64, strict=False)
    is_text = evaluator.scale.kind == "categorical" or (
        evaluator.scale.provisional and given.count() > score.count()
    )
    if is_text:
        score = given.cast(pl.String).is_in(list(evaluator.scale.passing)).cast(pl.Float64).alias(given.name)
    if not all(value in evaluator.scale for value in (score.min(), score.max()) if isinstance(value, float)):
        raise SettingError(f"{score.name} has scores that are not on its scale, {evaluator.scale}.")
    passed = passed.cast(pl.String).str.to_lowercase().replace_strict(_FLAGS, default=None)
    parts = {"score": score, "reason": reason, "status": status, "boolean": passed.is_not_null()}
    if (at := rows.get_column(at_column(evaluator.name), default=None)) is not None:
        parts["at"] = at.cast(pl.Float64, strict=False)
    if is_text:
        parts["category"] = given
    if (
        evaluator.itemized
        and (items := rows.get_column(items_column(evaluator.name), default=None)) is not None
    ):
        parts["items"] = pl.Series(
            [None if cell is None else to_text(cell) for cell in items.to_list()], dtype=pl.String
        )
    cells = as_cells(pl.DataFrame(parts))
    evaluator = evaluator.decided(cells)
    if (expected := evaluator.passes(score)) is not None and expected.ne_missing(passed).any():
        raise SettingError(
            f"{passed.name} does not follow from a threshold of {evaluator.threshold:g}. "
            "Pass the evaluator that scored the frame, with its threshold."
        )
    return cells
