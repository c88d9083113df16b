"""Starting, resuming and repeating runs."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from evalkit.evaluation.evaluate import evaluate
from evalkit.evaluation.run import Run
from evalkit.evaluation.run_folder import is_recording
from evalkit.evaluation.sources import (
    File,
    Simulation,
    Source,
    Subset,
    Synthetic,
    Traces,
    name_of,
    rows_source,
)
from evalkit.evaluation.spec import Spec
from evalkit.models.model import Model
from evalkit.targets.session import NOT_REPEATED
from evalkit.translation import tr


def start(spec: Spec) -> list[Run]:
    made: Any = evaluate(spec, wait=False)
    return made if isinstance(made, list) else [made]


def resume(run: Run, spec: Spec, **options: Any) -> None:
    """Resume with the models and agents of `spec`, which has the keys."""
    run.resume(
        wait=False,
        judge=spec.judge,
        target=spec.target[0] if spec.target else None,
        evaluators=[each for each in spec.evaluators or () if isinstance(each.judge, Model)] or None,
        generator=_generator(spec.data),
        **options,
    )


def _generator(data: Source) -> Any:
    writer = rows.model if isinstance(rows := rows_source(data), Synthetic) else None
    return (writer, data.user) if isinstance(data, Simulation) else writer


def unknown_outcomes(run: Run) -> int:
    """How many rows have a call to the target that may have taken effect, and so was not repeated."""
    rows = run.scan()
    if "target_error" not in rows.collect_schema():
        return 0
    is_unknown = pl.col("target_error").cast(pl.String).str.contains(NOT_REPEATED, literal=True)
    return int(rows.select(is_unknown.sum()).collect().item())


def fresh_rows(spec: Spec) -> str | None:
    """In words, how a repeat could get other rows than the stored ones. None if it cannot."""
    source = rows_source(spec.data)
    if isinstance(source, Synthetic):
        return tr("Newly written rows")
    # In a changed file, ticked positions would be other rows.
    if isinstance(source, Subset) and source.rows is None:
        source = source.data
    place = getattr(source, "source", source)
    place = place.path if isinstance(place, File) else place
    is_gone = isinstance(place, Path) and not place.exists()
    return (
        tr("{source} as it is now", source=name_of(source))
        if isinstance(source, Path | File | Traces) and not is_gone
        else None
    )


def run_again(run: Run, spec: Spec, *, stored_rows: bool) -> list[Run]:
    if stored_rows:
        data = replace(spec.data, scenarios=run.dataset) if isinstance(spec.data, Simulation) else run.dataset
        spec = replace(spec, data=data, target=() if is_recording(run.info) else spec.target)
    return start(spec)
