"""Getting a stopped run's plan back, with what a stored spec cannot hold: keys and unnamed functions."""

from dataclasses import replace
from typing import Any

from evalkit.analysis.results import CODE, RunInfo
from evalkit.criteria.evaluator import Evaluator, PerRow
from evalkit.criteria.function_names import find_function
from evalkit.criteria.options import read_scale
from evalkit.criteria.serialization import to_spec
from evalkit.errors import SettingError
from evalkit.evaluation.edits import as_defined_now, check_edits
from evalkit.evaluation.run_folder import Record, RunFolder, is_recording
from evalkit.evaluation.run_plan import RunPlan, peek, plan_runs
from evalkit.evaluation.sources import Simulation, Source, Synthetic, read_part
from evalkit.evaluation.spec import Spec
from evalkit.evaluation.spec_format import same_results
from evalkit.judges.choice import judge_of, make_judge, named_judge
from evalkit.models.model import Model
from evalkit.scoring.plan import resolve_all
from evalkit.store import datasets
from evalkit.targets.target import Target


def stored_spec(folder: RunFolder, info: RunInfo, **live: Any) -> Spec:
    """The spec that a run stored. Entries in `live` are taken as they are, and not looked up by name."""
    given = {setting: value for setting, value in live.items() if value is not None}
    return Spec.from_dict(info.spec | given, folder.home.path.parent)


def plan_again(
    folder: RunFolder,
    record: Record,
    live: Spec | None,
    *,
    judge: Any,
    target: Any,
    evaluators: Any,
    generator: Any,
    budget: float | None,
    margin: float | None,
    batch: bool | None,
    repeat_calls: bool,
    allow_edits: bool,
) -> RunPlan:
    info = record.info
    live = live and as_defined_now(live, info.spec)
    if (
        margin is not None
        and "margin" not in info.spec
        and any(row.get("not_sampled") for row in record.summary)
    ):
        raise SettingError(
            "This run scored the answers of a sample. Continue the run that has the target, and score that again."
        )
    if margin and margin > info.spec.get("margin", 0):
        raise SettingError(
            f"margin={margin} is wider than this run's. Resuming can only take more rows: give a smaller margin, "
            "or 0 for all rows."
        )
    if target is not None and "target" not in info.spec:
        raise SettingError(
            "This run has no target, and resuming cannot add one. Start a new run with ek.evaluate."
        )
    if target is not None and not isinstance(target, Target):
        # A bare function or agent stands in for the one that was stored, and keeps its prompts and limits.
        settings = {k: v for k, v in info.spec["target"].items() if k in Target.__dataclass_fields__}
        for hook in settings.keys() & {"setup", "teardown"}:
            root = folder.home.path.parent
            settings[hook] = getattr(live.target[0], hook) if live else find_function(settings[hook], root)
        target = Target(target, **settings)
    given = {"judge": judge, "target": target, "budget": budget, "margin": margin, "batch": batch}
    if evaluators is not None:
        named = {evaluator.name: evaluator for evaluator in resolve_all(evaluators)}
        before = live.evaluators if live and live.evaluators else info.spec["evaluators"]
        given["evaluators"] = [
            _scaled_as(named.pop(m.name), stored) if m.name in named else entry
            for m, entry, stored in zip(info.measures, before, info.spec["evaluators"], strict=True)
        ]
        if named:
            raise SettingError(
                f"This run has no evaluator {next(iter(named))!r}. Add one with a new ek.evaluate."
            )
    given = {setting: value for setting, value in given.items() if value is not None}
    spec = replace(live, **given) if live else stored_spec(folder, info, **given)
    if generator is not None:
        spec = replace(spec, data=generated_by(spec.data, generator))
    if repeat_calls:
        spec = replace(spec, target=tuple(replace(target, idempotent=True) for target in spec.target))
    before, now = info.spec["judge"], named_judge(spec.judge)
    goes_live = bool(info.spec.get("batch")) and not spec.batch
    if goes_live and isinstance(before, dict) and isinstance(now, Model):
        # On Azure, the same model is one deployment for batches and another for live calls.
        now = replace(now, name=before["name"])
    same_judge = same_results(before, now.to_spec()) if isinstance(now, Model) else before == now
    if live and isinstance(live.judge, Model) and isinstance(now, Model) and not goes_live:
        # A stored spec hides the headers and queries that may be secret, though they may choose the model.
        same_judge = live.judge.identity == now.identity
    _check_same(spec, folder, record, same_judge=same_judge)
    notes = check_edits(spec, folder, record, allowed=allow_edits)
    rows = (
        read_part(datasets.parts(folder.home, info.data_version)[0]) if info.data_version else peek(spec)[0]
    )
    plan = plan_runs(spec, rows, recorded=is_recording(info))[0]
    plan = replace(plan, is_extended=margin is not None, notes=notes)
    if not goes_live:
        return plan
    batched = make_judge(now, repeats=spec.repeats, separate=spec.separate, batch=isinstance(now, Model))
    judges = {e.name: judge_of(e, batched) for e in plan.scoring.evaluators if e.name in plan.scoring.judges}
    return replace(plan, withdrawn=replace(plan.scoring, judges=judges))


def _scaled_as(evaluator: Evaluator, stored: Any) -> Evaluator:
    """A function with no return annotation keeps the scale that the run stored for it."""
    scale = read_scale(stored.get("scale")) if isinstance(stored, dict) else None
    if not (evaluator.scale.provisional and scale):
        return evaluator
    threshold = stored["threshold"] if evaluator.threshold is None else evaluator.threshold
    return replace(evaluator, scale=scale, threshold=threshold)


def generated_by(source: Source, model: Any) -> Source:
    """The source, with another model writing its rows and playing its user, or a pair that do one each."""
    if isinstance(source, Simulation):
        writer, user = model if isinstance(model, tuple) else (model, model)
        return replace(source, user=user, scenarios=generated_by(source.scenarios, writer))
    return replace(source, model=model) if isinstance(source, Synthetic) else source


def _check_same(spec: Spec, folder: RunFolder, record: Record, *, same_judge: bool) -> None:
    """One run never mixes the work of two judges, two targets or two forms of an evaluator."""
    info, advice = record.info, "Start a new run with ek.evaluate; it pays only for what is not cached."
    keeping = "Start a new run. ek.evaluate(run, ...) keeps the answers that the target has given."
    rescoring = advice if is_recording(info) else keeping
    scored = {row["evaluator"] for row in record.summary if row["scored"]}
    for evaluator, measure, before in zip(
        spec.evaluators or (), info.measures, info.spec["evaluators"], strict=True
    ):
        now = to_spec(evaluator)
        if isinstance(evaluator.method, PerRow) and isinstance(before, dict) and isinstance(now, dict):
            # Its description is its docstring, an edit of which `check_edits` finds.
            before, now = (written | {"description": ""} for written in (before, now))
        changed = evaluator.version != measure.version or not same_results(before, now)
        if changed and measure.name in scored:
            raise SettingError(f"{measure.name} has changed since this run began. {rescoring}")
    if not same_judge and any(info.judges[name] != CODE for name in scored):
        raise SettingError(
            f"This run has scores from another judge, or from one with other settings. {rescoring}"
        )
    changed = any(not same_results(info.spec["target"], target.to_spec()) for target in spec.target)
    if changed and folder.has_work_kept():
        raise SettingError(
            f"This run has answers from another target, or from one with other prompts. {advice}"
        )
