"""How a spec writes models, targets and sources as JSON values, and reads them back.

Each is written as the arguments of its class, so a new argument needs no code here unless it is a path, a model
or a function. A class that holds credentials has a `to_spec` method, which leaves them out. Evaluators are in
`criteria/serialization.py`.
"""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from evalkit.criteria.function_names import find_function, find_object
from evalkit.criteria.serialization import read_model as read_model
from evalkit.data.traces import AppInsights
from evalkit.errors import SettingError
from evalkit.evaluation.sources import (
    Dataset,
    File,
    InMemory,
    Simulation,
    Subset,
    Synthetic,
    Traces,
    save_dataset,
)
from evalkit.models.cache_identity import stored_identity
from evalkit.settings import as_list, from_settings
from evalkit.targets.agent import Agent
from evalkit.targets.foundry import FoundryAgent
from evalkit.targets.hosted import HostedAgent
from evalkit.targets.target import Target

_SOURCES: dict[str, Any] = {
    "file": File,
    "dataset": Dataset,
    "traces": Traces,
    "subset": Subset,
    "synthetic": Synthetic,
    "simulation": Simulation,
}
_SOURCE_NAMES = {made_by: kind for kind, made_by in _SOURCES.items()}
# Settings of a model or a target that decide how it is called, and not what it answers.
_OPERATIONAL = {
    "api_key",
    "api_key_env",
    "headers",
    "price",
    "timeout",
    "idempotent",
    "concurrency",
    "max_concurrency",
}
_OPERATIONAL |= {"requests_per_minute", "tokens_per_minute", "quota_share", "max_input_tokens"}
# The variable that holds a framework's agent. Its fingerprint tells whether the agent has changed.
_OPERATIONAL |= {"framework"}


def write(value: Any, folder: Path) -> Any:
    """A setting as JSON values, with paths relative to `folder`. A frame is saved as a dataset."""
    if isinstance(value, InMemory):
        value = save_dataset(value, "frame")
    if kind := _SOURCE_NAMES.get(type(value)):
        settings = {name: setting for name, setting in vars(value).items() if setting is not None}
        if isinstance(value, Traces):
            settings["source"] = _named_trace_source(value.source)
        return {kind: {name: write(setting, folder) for name, setting in settings.items()}}
    if isinstance(value, Path):
        # On Windows there is no relative path to another drive.
        same_drive = value.absolute().anchor == folder.absolute().anchor
        return Path(os.path.relpath(value, folder) if same_drive else value).as_posix()
    if isinstance(value, list | tuple):
        return [write(entry, folder) for entry in value]
    return value.to_spec() if hasattr(value, "to_spec") else to_jsonable_python(value)


def read_path(written: Any, folder: Path) -> Path:
    return Path(os.path.normpath(folder / Path(str(written)).expanduser()))


def read_target(written: Any, folder: Path | None = None) -> Any:
    """The target that a mapping describes. Its functions are looked for in `folder`."""
    if not isinstance(written, Mapping | str):
        return written

    def function(name: Any) -> Any:
        return find_function(str(name), folder)

    def functions(names: Any) -> list[Any]:
        return list(map(function, as_list(names)))

    readers: dict[str, Callable[[Any], Any]] = {
        "model": (model := partial(read_model, folder=folder)),
        "agent": partial(from_settings, Agent, owner="An agent", model=model, tools=functions),
        "function": function,
        "framework": lambda name: find_object(str(name), folder),
        "hosted": partial(from_settings, HostedAgent, owner="A hosted agent"),
        "foundry": partial(from_settings, FoundryAgent, owner="A Foundry agent"),
    }
    settings = dict(written) if isinstance(written, Mapping) else {}
    kinds = settings.keys() & readers
    if len(kinds) != 1:
        raise SettingError(f"A target needs exactly one of: {', '.join(readers)}.")
    target = readers[kind := kinds.pop()](settings.pop(kind))
    return from_settings(partial(Target, target), settings, "A target", setup=function, teardown=function)


def read_source(written: Any, folder: Path) -> Any:
    """The source that a path or a mapping describes. Paths start from `folder`."""
    if not isinstance(written, Mapping):
        return read_path(written, folder) if isinstance(written, str) else written
    kind = next(iter(written), "")
    if len(written) != 1 or kind not in _SOURCES:
        raise SettingError(
            f"data is a file's path, or one of {', '.join(_SOURCES)} with its settings under it."
        )
    return from_settings(
        _SOURCES[kind],
        written[kind],
        kind,
        model=partial(read_model, folder=folder),
        user=partial(read_model, folder=folder),
        path=partial(read_path, folder=folder),
        scenarios=partial(read_source, folder=folder),
        data=partial(read_source, folder=folder),
        files=lambda files: [read_path(file, folder) for file in as_list(files)],
        source=partial(_read_trace_source, folder=folder),
    )


def same_results(old: Any, new: Any) -> bool:
    """Whether two written models, targets or evaluators differ only in what cannot change their results."""
    return bool(_deciding(old) == _deciding(new))


def _deciding(written: Any) -> Any:
    """Less the operational settings and a function's module. A prompt, body or schema is compared whole."""
    if not isinstance(written, dict):
        return written
    if "base_url" in written:
        written = stored_identity(written)
    kept = {name: value for name, value in written.items() if name not in _OPERATIONAL}
    kept |= {
        name: _deciding(kept[name]) for name in kept.keys() & {"model", "judge", "agent", "hosted", "foundry"}
    }
    return kept | {
        name: kept[name].rpartition(":")[2] for name in kept.keys() & {"function", "setup", "teardown"}
    }


def _named_trace_source(source: Any) -> Any:
    """Paths and workspaces. Spans in memory hold users' text, which a spec must not."""
    entries = source if isinstance(source, list | tuple) else [source]
    is_named = all(isinstance(entry, str | Path | File | AppInsights) for entry in entries)
    return _read_trace_source(source, Path.cwd()) if is_named else "<spans in memory>"


def _read_trace_source(source: Any, folder: Path) -> Any:
    if isinstance(source, Mapping) and "file" in source:
        return read_source(source, folder)
    if isinstance(source, Mapping):
        if "credential" in source:
            raise SettingError(
                "A spec cannot hold a credential. Sign in with `az login` or a managed identity."
            )
        return from_settings(AppInsights, source, "An Application Insights source")
    if isinstance(source, list | tuple):
        return [_read_trace_source(entry, folder) for entry in source]
    return read_path(source, folder.absolute()) if isinstance(source, str | Path) else source
