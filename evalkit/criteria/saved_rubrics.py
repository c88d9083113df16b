"""Rubrics kept in the workspace by name and version, one small JSON file a version."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from evalkit.criteria.evaluator import Evaluator, Prompted
from evalkit.criteria.serialization import from_spec, to_spec
from evalkit.errors import EvalkitError, SettingError, WorkspaceError
from evalkit.store.workspace import replacing, workspace


def save_rubric(rubric: Evaluator) -> Evaluator:
    """Keep a rubric in the workspace, and return it with its version.

    From then on "name" means its newest version, and "name@2" one version for good. Saving a changed rubric
    adds a version and never overwrites one; saving the newest again changes nothing.
    """
    _check(rubric)
    folder = workspace().folder("rubrics")
    try:
        with FileLock(folder / "lock"):
            versions = _versions(rubric.name)
            newest = max(versions, default=0)
            if newest and (last := _read(versions[newest])) == replace(rubric, version=last.version):
                return last
            rubric = replace(rubric, version=str(newest + 1))
            with replacing(folder / f"{_stem(rubric.name)}@{rubric.version}.json") as draft:
                draft.write_text(json.dumps(to_spec(rubric), ensure_ascii=False, indent=2), encoding="utf-8")
    except OSError as error:
        raise WorkspaceError(f"{rubric.name} could not be saved in {folder}: {error.strerror}.") from error
    return rubric


def saved_rubrics() -> Mapping[str, Evaluator]:
    """The newest version of each saved rubric, by name."""
    newest = {stem: path for stem, _, path in _files()}
    return {rubric.name: rubric for rubric in map(_read, newest.values())}


def find_saved(name: str) -> Evaluator | None:
    """The saved rubric "name" or "name@version", or None if no rubric has that name."""
    name, pinned, version = name.partition("@")
    versions = _versions(name)
    if not versions:
        return None
    if not pinned:
        return _read(versions[max(versions)])
    if not version.isdecimal() or int(version) not in versions:
        raise SettingError(f"{name} has no version {version!r}. It has: {', '.join(map(str, versions))}.")
    return _read(versions[int(version)])


def _check(rubric: Evaluator) -> None:
    # The catalogue lists saved rubrics.
    from evalkit.criteria.catalogue import builtins
    from evalkit.criteria.exact.metrics import ALIASES

    if not isinstance(rubric, Evaluator) or not isinstance(rubric.method, Prompted):
        raise SettingError(
            "Only a rubric can be saved. Keep a function in a module, and name it as module:function."
        )
    name = rubric.name.lower()
    if name in builtins() or name in ALIASES or name.startswith("builtin."):
        raise SettingError(f"{rubric.name} names a built-in evaluator. Save the rubric under another name.")


def _stem(name: str) -> str:
    # Some file systems ignore case or rewrite accents, so the hash is what tells names apart.
    readable = "".join(
        letter for letter in name[:40] if letter.isascii() and (letter.isalnum() or letter == "_")
    )
    return f"{readable}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _files() -> list[tuple[str, int, Path]]:
    """Stem, version and path of each file, oldest version first. Looking creates no workspace."""
    named = ((*path.stem.rpartition("@"), path) for path in (workspace().path / "rubrics").glob("*@*.json"))
    return sorted((stem, int(version), path) for stem, _, version, path in named if version.isdecimal())


def _versions(name: str) -> dict[int, Path]:
    return {version: path for stem, version, path in _files() if stem == _stem(name)}


def _read(path: Path) -> Evaluator:
    try:
        spec = json.loads(path.read_text(encoding="utf-8-sig"))
        # Listing the catalogue must not import a module that a file in a shared workspace names.
        if not isinstance(spec, dict) or spec.keys() & {"function", "expression"}:
            raise ValueError("It does not hold a rubric.")
        return from_spec(spec)
    except (OSError, ValueError, EvalkitError) as error:
        raise WorkspaceError(f"The saved rubric {path} cannot be read. Mend or delete it. {error}") from error
