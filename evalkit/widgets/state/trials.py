"""Small, real runs that show what the full one would do."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from evalkit.analysis.results import Results, RunInfo
from evalkit.data.messages.schema import Scope
from evalkit.errors import SettingError
from evalkit.evaluation.estimate import Estimate, estimate
from evalkit.evaluation.evaluate import evaluate
from evalkit.evaluation.sources import Simulation, Synthetic, batches
from evalkit.evaluation.spec import Spec
from evalkit.jobs import Usage
from evalkit.synthetic.simulate import simulate
from evalkit.synthetic.synthesize import synthesize
from evalkit.widgets.state.draft import Draft

_COUNTED = 2000


def unscored(rows: pl.DataFrame, scope: Scope, mapping: Mapping[str, Any] | None = None) -> Results:
    """Rows to preview. As in a run, a column named for a field that is read from another becomes NAME_original."""
    mapping = mapping or {}
    renamed = {
        name: f"{name}_original" for name, to in mapping.items() if to != name and name in rows.columns
    }
    renamed = {name: new for name, new in renamed.items() if new not in rows.columns}
    sources = {name: renamed.get(to, to) for name, to in mapping.items() if to}
    return Results(rows.rename(renamed).lazy(), RunInfo(scope=scope, mapping=sources))


def _few(source: Any, count: int, start: int = 0, scope: Scope | None = None) -> Any:
    if isinstance(source, Simulation):
        return replace(source, scenarios=_few(source.scenarios, count, start), repeats=1)
    if isinstance(source, Synthetic):
        return replace(source, rows=min(count, source.rows))
    for batch in batches(source, scope):
        if start < batch.height:
            return batch.slice(start, count)
        start -= batch.height
    raise SettingError("The data has no such row. Choose a lower number.")


def run_trial(spec: Spec, count: int, start: int = 0) -> list[Results]:
    """Each target's results on a few rows. No run stays behind, but the verdicts are cached for the full one."""
    small = replace(spec, data=_few(spec.data, count, start, spec.scope), batch=False)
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
    reading = draft.dataset.reading if draft.source == "dataset" else None
    if not reading or reading.rows.height <= _COUNTED:
        return estimate(spec)
    found = estimate(replace(spec, data=reading.rows.sample(_COUNTED, seed=0)))
    times = reading.rows.height / _COUNTED
    for role, used in found.usage.items():
        counts = {
            name: round(getattr(used, name) * times) for name in ("requests", "input_tokens", "output_tokens")
        }
        found.usage[role] = Usage(**counts, cost=used.cost and used.cost * times)
    found.rows, found.cached_cells = reading.rows.height, round(found.cached_cells * times)
    found.assumptions.insert(0, f"Scaled up from a random {_COUNTED:,} rows.")
    return found


def generate_preview(draft: Draft, count: int) -> Results:
    """A few synthetic rows, or simulated conversations with the first agent."""
    draft.check("data")
    data = _few(draft.build_data().value, count)
    if not isinstance(data, Simulation):
        return unscored(_synthesized(data, "questions"), "turn")
    if not draft.agents:
        if isinstance(data.scenarios, Synthetic):
            return unscored(_synthesized(data.scenarios, "scenarios"), "turn")
        raise SettingError(
            "A conversation needs an agent. Choose one in the next step, and preview it there."
        )
    draft.check("agents")
    rows = _synthesized(data.scenarios, "scenarios") if draft.generation else data.scenarios
    target = draft.target(draft.agents[0]).value
    talks = simulate(rows, target, user=data.user, max_turns=data.max_turns, progress=False)
    return unscored(talks.select("messages", "scenario", "stop_reason", "target_error"), "conversation")


def _synthesized(source: Synthetic, kind: Any) -> pl.DataFrame:
    files = list(source.files) or None
    return synthesize(
        source.description, source.rows, files=files, model=source.model, kind=kind, progress=False
    )
