"""The evaluators that can be named: the built-ins and the workspace's saved rubrics."""

import json
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from evalkit.criteria.built_ins import builtins, find_builtin
from evalkit.criteria.evaluator import Evaluator, Prompted
from evalkit.criteria.options import with_options
from evalkit.criteria.rubric import Rubric
from evalkit.errors import EvalkitError, SettingError, WorkspaceError, did_you_mean
from evalkit.settings import from_settings
from evalkit.store import rubrics
from evalkit.store.workspace import workspace


def find(name: str) -> Evaluator:
    """The built-in of this name, or the saved rubric "name" or "name@version".

    >>> find("builtin.fluency").threshold
    3
    """
    if found := find_builtin(name):
        return found
    name, pinned, version = name.strip().partition("@")
    versions = rubrics.versions(workspace(), name)
    if not versions:
        hint = did_you_mean(name, [*builtins(), *saved_rubrics()])
        raise SettingError(f"There is no evaluator {name!r}.{hint} ek.evaluators() lists them all.")
    if pinned and not (version.isdecimal() and int(version) in versions):
        raise SettingError(f"{name} has no version {version!r}. It has: {', '.join(map(str, versions))}.")
    return _read(versions[int(version) if pinned else max(versions)])


def saved_rubrics() -> Mapping[str, Evaluator]:
    """The newest version of each saved rubric, by name."""
    return {rubric.name: rubric for rubric in map(_read, rubrics.newest(workspace()))}


def evaluators() -> pl.DataFrame:
    """The catalogue: one row for each built-in evaluator and saved rubric.

    >>> evaluators().filter(name="violence").select("low", "high", "threshold", "higher_is_better").row(0)
    (0.0, 7.0, 3.0, False)
    """
    return pl.DataFrame(
        [
            {
                "name": entry.name,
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
            for entry in (*builtins().values(), *saved_rubrics().values())
        ],
        schema_overrides=dict.fromkeys(("low", "high", "threshold"), pl.Float64),
    )


def _read(path: Path) -> Evaluator:
    # Only rubrics are read here: listing the catalogue must not import a module that a shared workspace names.
    try:
        spec = json.loads(path.read_bytes())
        if isinstance(spec, dict) and (base := find_builtin(str(spec.get("builtin")))):
            return with_options(base, spec)
        return from_settings(Rubric, spec, "A rubric")
    except (OSError, ValueError, EvalkitError) as error:
        raise WorkspaceError(f"The saved rubric {path} cannot be read. Mend or delete it. {error}") from error
