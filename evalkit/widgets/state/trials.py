"""Small, real runs that show what the full one would do."""

import math
from dataclasses import replace
from typing import Any

import polars as pl

from evalkit.analysis.results import Results, RunInfo
from evalkit.data.messages.schema import Scope
from evalkit.errors import SettingError
from evalkit.evaluation.estimate import Estimate, estimate_spec
from evalkit.evaluation.evaluate import evaluate
from evalkit.evaluation.run_plan import peek
from evalkit.evaluation.sources import Simulation, Synthetic, batches
from evalkit.evaluation.spec import Spec
from evalkit.synthetic.simulate import simulate
from evalkit.synthetic.synthesize import synthesize
from evalkit.widgets.state.draft import Draft

_COUNTED = 2000


def _unscored(rows: pl.DataFrame, scope: Scope) -> Results:
    return Results(rows.lazy(), RunInfo(scope=scope))


def _few(source: Any, count: int, start: int = 0, spec: Spec | None = None) -> Any:
    if isinstance(source, Simulation):
        return replace(source, scenarios=_few(source.scenarios, count, start), repeats=1)
    if isinstance(source, Synthetic):
        return replace(source, rows=min(count, source.rows))
    for batch in peek(spec)[1] if spec else batches(source):
        if start < batch.height:
            return batch.slice(start, count)
        start -= batch.height
    raise SettingError("The data has no such row. Choose a lower number.")


def run_trial(spec: Spec, count: int, start: int = 0) -> list[Results]:
    """Each target's results on a few rows. No run stays behind, but the verdicts are cached for the full one."""
    small = replace(spec, data=_few(spec.data, count, start, spec), batch=False, margin=None, attempts=1)
    made: Any = evaluate(small, progress=False)
    runs, found = made if isinstance(made, list) else [made], []
    try:
        for results in (run.results for run in runs):
            found.append(Results(results.rows.collect().lazy(), results.info))
    finally:
        for run in runs:
            run.delete()
    return found


def estimate_draft(draft: Draft, spec: Spec) -> Estimate:
    """What the spec would use. Counting every row of large data would slow the notebook for many seconds."""
    if not (reading := draft.origin and draft.origin.reading):
        return estimate_spec(spec)
    return estimate_spec(spec, reading.batches, every=math.ceil(draft.rows().table.height / _COUNTED))


def generate_preview(draft: Draft, count: int) -> Results:
    """A few synthetic rows, or simulated conversations with the first agent."""
    draft.check("data")
    data = _few(draft.build_data().value, count)
    if not isinstance(data, Simulation):
        return _unscored(_synthesized(data, "questions"), "turn")
    if not draft.agents:
        if isinstance(data.scenarios, Synthetic):
            return _unscored(_synthesized(data.scenarios, "scenarios"), "turn")
        raise SettingError(
            "A conversation needs an agent. Choose one in the next step, and preview it there."
        )
    draft.check("agents")
    rows = _synthesized(data.scenarios, "scenarios") if draft.generation else data.scenarios
    target = draft.target(draft.agents[0]).value
    talks = simulate(rows, target, user=data.user, max_turns=data.max_turns, progress=False)
    return _unscored(talks.select("messages", "scenario", "stop_reason", "target_error"), "conversation")


def _synthesized(source: Synthetic, kind: Any) -> pl.DataFrame:
    files = list(source.files) or None
    return synthesize(
        source.description, source.rows, files=files, model=source.model, kind=kind, progress=False
    )
