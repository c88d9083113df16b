"""`evaluate`: the whole chain, from a source of rows to stored runs."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from evalkit.data.messages.schema import Scope
from evalkit.errors import SettingError
from evalkit.evaluation.active_runs import launch
from evalkit.evaluation.lifecycle import create_runs
from evalkit.evaluation.rescore import spec_to_rescore
from evalkit.evaluation.run import Run
from evalkit.evaluation.sources import Simulation, Traces
from evalkit.evaluation.spec import SUFFIXES, Spec
from evalkit.settings import named_options
from evalkit.targets.target import as_target
from evalkit.targets.templates import Template


@named_options
def evaluate(
    data: Any,
    evaluators: Any = None,
    *,
    judge: Any = None,
    target: Any = None,
    prompt: Template | None = None,
    instructions: str | None = None,
    attempts: int | None = None,
    scope: Scope | None = None,
    mapping: Mapping[str, str] | None = None,
    name: str | None = None,
    key: str | None = None,
    repeats: int | None = None,
    separate: bool | None = None,
    batch: bool | None = None,
    cache: bool | None = None,
    budget: float | None = None,
    margin: float | None = None,
    seed: int | None = None,
    tags: Mapping[str, Any] | None = None,
    gate: Mapping[str, Any] | None = None,
    wait: bool = True,
    progress: bool = True,
) -> Run | list[Run]:
    """Score data, store the result as a new run, and return it. A list of targets gives a list of runs.

    It gives what `score(respond(load(data)))` gives, and stores each stage so that it can be resumed. A wrong
    setting or mapping raises before any call. A run that stops later is returned with the cause in `run.error`,
    and `run.resume()` finishes it. Options that are not listed below are those of `score`.

    Args:
        data: A file, a frame, `Dataset`, `Subset`, `Traces`, `Synthetic` or `Simulation`. A `Spec` or its file,
            whose settings the other arguments override. Or a `Run`, whose answers are scored again with no call
            to its target.
        target: A model, agent or function that answers the rows first, or a list of them.
        prompt: What a target is sent for each row, as in `Target`.
        instructions: A system prompt that replaces a target's own.
        attempts: How many times the target answers each row, to measure how reliably it passes.
        name: The run's name. By default, that of the data.
        key: The column that pairs rows between runs. By default rows are paired by their inputs.
        margin: Take rows in a random order, and stop when each evaluator's 95% interval reaches no further than
            this from its pass rate, such as 0.02. With a gate, stop when its verdict is settled.
        seed: Chooses that order. Runs with the same seed take the same rows.
        tags: Facts to keep with the run, such as `{"commit": "4f2a"}`. They add to those of a spec.
        gate: The arguments that `run.check()` takes by default, with a baseline's name or id as `baseline`.
        wait: False lets the run go on in the background.

    >>> import polars as pl
    >>> run = evaluate(pl.DataFrame({"response": ["Paris"], "ground_truth": ["Paris"]}), ["f1"])
    >>> run.status, run.summary()["mean"].item()
    ('completed', 1.0)
    """
    opened = create_runs(as_spec(**locals() | {"wait": None, "progress": None}))
    launch(opened, wait=wait, progress=progress)
    runs = [Run(run.folder) for run in opened]
    return runs if len(runs) > 1 or isinstance(target, list | tuple) else runs[0]


def as_spec(data: Any, **settings: Any) -> Spec:
    """The spec that `data` is or names, or else a new one, with the settings that were given."""
    given = {setting: value for setting, value in settings.items() if value is not None}
    for_target = {setting: given.pop(setting) for setting in ("prompt", "instructions") if setting in given}
    if isinstance(data, str | os.PathLike) and Path(data).suffix.lower() in SUFFIXES:
        data = Spec.load(data)
    elif isinstance(data, Run):
        data = spec_to_rescore(data, given)
    if isinstance(data, Spec) and isinstance(given.get("tags"), Mapping):
        given["tags"] = {**data.tags, **given["tags"]}
    spec = replace(data, **given) if isinstance(data, Spec) else Spec(data, **given)
    if for_target and not spec.target:
        raise SettingError(f"{next(iter(for_target))}= is for a target. Give one with target=.")
    spec = replace(spec, target=tuple(as_target(target, **for_target) for target in spec.target))
    if isinstance(spec.data, Simulation) and spec.attempts > 1:
        if spec.data.repeats > 1:
            raise SettingError("A simulation's repeats are its attempts. Give one of the two.")
        spec = replace(spec, data=replace(spec.data, repeats=spec.attempts), attempts=1)
    return replace(spec, data=spec.data.resolved()) if isinstance(spec.data, Traces) else spec
