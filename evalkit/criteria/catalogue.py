"""The evaluators that can be named: the built-ins and the workspace's saved rubrics."""

import json
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from evalkit.criteria.built_ins import builtins, find_builtin
from evalkit.criteria.evaluator import Evaluator, Prompted
from evalkit.criteria.guidance import with_guidance
from evalkit.criteria.options import with_options
from evalkit.criteria.rubric import Rubric
from evalkit.errors import EvalkitError, SettingError, WorkspaceError, did_you_mean
from evalkit.settings import from_settings
from evalkit.store import rubrics
from evalkit.store.workspace import workspace

# Starts the version of a built-in that `align` has changed. The bare name always means the built-in itself.
ALIGNED = "aligned-"


def find(name: str) -> Evaluator:
    """The built-in of this name, or the saved rubric "name" or "name@version".

    >>> find("builtin.fluency").threshold
    3
    """
    if found := find_builtin(name):
        return found
    name, pinned, version = name.strip().partition("@")
    prefix = ALIGNED if find_builtin(name) else ""
    versions = {f"{prefix}{number}": path for number, path in rubrics.versions(workspace(), name).items()}
    if prefix and not versions:
        raise SettingError(f"This workspace has no aligned version of {name}. ek.align makes one.")
    if not versions:
        hint = did_you_mean(name, [*builtins(), *saved_rubrics()])
        raise SettingError(f"There is no evaluator {name!r}.{hint} ek.evaluators() lists them all.")
    if pinned and version not in versions:
        raise SettingError(f"{name} has no version {version!r}. It has: {', '.join(versions)}.")
    return _read(versions[version if pinned else next(reversed(versions))])


def saved_rubrics() -> Mapping[str, Evaluator]:
    """The newest version of each saved rubric, by name. Aligned built-ins are not among them."""
    return {name: rubric for name, rubric in _saved().items() if name == rubric.name}


def aligned_builtins() -> Mapping[str, Evaluator]:
    """The newest version that `align` saved of each built-in, by the built-in's name."""
    return {rubric.name: rubric for name, rubric in _saved().items() if name != rubric.name}


def _saved() -> dict[str, Evaluator]:
    """The newest version of all that is saved, by the text that `find` takes."""
    newest = map(_read, rubrics.newest(workspace()))
    return {f"{one.name}@{one.version}" if find_builtin(one.name) else one.name: one for one in newest}


def evaluators() -> pl.DataFrame:
    """The catalogue: one row for each built-in evaluator and saved rubric.

    >>> evaluators().filter(name="violence").select("low", "high", "threshold", "higher_is_better").row(0)
    (0.0, 7.0, 3.0, False)
    """
    return pl.DataFrame(
        [
            {
                "name": name,
                "family": entry.family,
                "description": entry.description,
                "scopes": list(entry.scopes),
                "needs": [need.replace("|", " or ") for need in entry.needs],
                "low": entry.scale.low,
                "high": entry.scale.high,
                "threshold": entry.threshold,
                "higher_is_better": entry.higher_is_better,
                "judged": isinstance(entry.method, Prompted),
                "version": entry.version,
            }
            for name, entry in {**builtins(), **_saved()}.items()
        ],
        schema_overrides=dict.fromkeys(("low", "high", "threshold"), pl.Float64),
    )


def _read(path: Path) -> Evaluator:
    # Only rubrics are read here: listing the catalogue must not import a module that a shared workspace names.
    try:
        spec = json.loads(path.read_bytes())
        if not isinstance(spec, dict) or "judge" in spec:
            raise ValueError("It has to hold a rubric, and no judge.")
        spec.pop("notes", None)
        if base := find_builtin(str(spec.get("builtin"))):
            return with_guidance(with_options(base, spec), spec)
        return from_settings(Rubric, spec, "A rubric")
    except (OSError, ValueError, EvalkitError) as error:
        raise WorkspaceError(f"The saved rubric {path} cannot be read. Mend or delete it. {error}") from error
