"""`evaluate`: the whole chain, from a source of rows to stored runs."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, overload

from evalkit.data.messages.schema import Scope
from evalkit.errors import SettingError, WorkspaceError
from evalkit.evaluation.active_runs import launch
from evalkit.evaluation.execution import Work, close, create
from evalkit.evaluation.run import Run
from evalkit.evaluation.setup import peek, set_up
from evalkit.evaluation.sources import Dataset, Synthetic, Traces, name_of, pinned, rows_source
from evalkit.evaluation.spec import SUFFIXES, Spec, check_settings
from evalkit.store import datasets
from evalkit.store.workspace import workspace
from evalkit.targets.target import as_target


@overload
def evaluate(
    data: Any, evaluators: Any = None, *, target: list[Any] | tuple[Any, ...], **settings: Any
) -> list[Run]: ...
@overload
def evaluate(data: Any, evaluators: Any = None, **settings: Any) -> Run: ...
def evaluate(
    data: Any,
    evaluators: Any = None,
    *,
    judge: Any = None,
    target: Any = None,
    scope: Scope | None = None,
    mapping: dict[str, str] | None = None,
    name: str | None = None,
    wait: bool = True,
    progress: bool = True,
    **settings: Any,
) -> Run | list[Run]:
    """Score data, store the result as a new run, and return it. A list of targets gives a list of runs.

    `data` is a file, a frame, `Dataset`, `Traces`, `Synthetic`, `Simulation`, or a `Spec` or its file. A
    `target` answers the rows first, under `prompt` and `instructions` if given. `key` names the column that
    pairs rows between runs, and `repeats`, `separate`, `batch`, `cache` and `budget` are those of `score`.
    With `wait=False` the run goes on in the background.

    A wrong setting or mapping raises before any call. A run that stops later is returned with the cause in
    `run.error`, and `run.resume()` finishes it.

    >>> import polars as pl
    >>> run = evaluate(pl.DataFrame({"response": ["Paris"], "ground_truth": ["Paris"]}), ["f1"])
    >>> run.status, run.summary()["mean"].item()
    ('completed', 1.0)
    """
    spec = as_spec(
        data,
        evaluators=evaluators,
        judge=judge,
        target=target,
        scope=scope,
        mapping=mapping,
        name=name,
        **settings,
    )
    works = start(spec)
    launch(works, wait=wait, progress=progress)
    runs = [Run(work.folder) for work in works]
    return runs if len(runs) > 1 or isinstance(target, list | tuple) else runs[0]


def as_spec(data: Any, **settings: Any) -> Spec:
    """The spec that `data` is or names, or else a new one, with the settings that were given."""
    given = {setting: value for setting, value in settings.items() if value is not None}
    for_target = {setting: given.pop(setting) for setting in ("prompt", "instructions") if setting in given}
    check_settings(given)
    if isinstance(data, str | os.PathLike) and Path(data).suffix.lower() in SUFFIXES:
        data = Spec.load(data)
    spec = replace(data, **given) if isinstance(data, Spec) else Spec(data, **given)
    if for_target and not spec.target:
        raise SettingError(f"{next(iter(for_target))}= is for a target. Give one with target=.")
    spec = replace(spec, target=tuple(as_target(target, **for_target) for target in spec.target))
    return replace(spec, data=spec.data.resolved()) if isinstance(spec.data, Traces) else spec


def start(spec: Spec) -> list[Work]:
    """Check the spec, freeze its rows, and create a run for each target."""
    home, source = workspace(), rows_source(spec.data)
    first, batches = peek(spec)
    setups = set_up(spec, first)
    data = None
    if isinstance(source, Dataset):
        data = datasets.find(home, source.name, source.version)
    elif not isinstance(source, Synthetic):
        data = datasets.freeze(home, batches, name_of(source))
    works: list[Work] = []
    try:
        for setup in setups:
            name = spec.name or Path(name_of(source)).stem
            if data:
                setup = replace(setup, spec=replace(setup.spec, data=pinned(spec.data, data)))
            works.append(
                create(home, setup, f"{name} ({setup.target.label})" if len(setups) > 1 else name, data)
            )
    except BaseException:
        for work in works:
            # The disk may be full. Once its lock is free, whoever next looks at the run closes it.
            with suppress(WorkspaceError):
                close(work.folder, "Another target of the evaluation could not start.")
            work.lock.release()
        if data:
            datasets.discard(home, data.version)
        raise
    return works
