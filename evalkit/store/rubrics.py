"""Saved rubrics, as one JSON file for each name and version."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from evalkit.store.workspace import Workspace, replacing


def versions(home: Workspace, name: str) -> dict[int, Path]:
    """The files of one rubric, oldest first."""
    return {version: path for stem, version, path in _files(home) if stem == _stem(name)}


def newest(home: Workspace) -> list[Path]:
    """The newest file of each rubric."""
    return list({stem: path for stem, _, path in _files(home)}.values())


@contextmanager
def locked(home: Workspace) -> Iterator[None]:
    """Held while a version's number is chosen and its file is written."""
    with home.writing(), FileLock(home.folder("rubrics") / "lock"):
        yield


def write(home: Workspace, spec: Any, name: str, version: str) -> None:
    with replacing(home.folder("rubrics") / f"{_stem(name)}@{version}.json") as draft:
        draft.write_text(json.dumps(spec, ensure_ascii=False, indent=2), encoding="utf-8")


def delete(home: Workspace, name: str) -> None:
    """Remove every version of a rubric."""
    with locked(home):
        for path in versions(home, name).values():
            path.unlink()


def _stem(name: str) -> str:
    # Some file systems ignore case or rewrite accents, so the hash is what tells names apart.
    return f"{re.sub('[^A-Za-z0-9_]', '', name[:40])}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _files(home: Workspace) -> list[tuple[str, int, Path]]:
    """Stem, version and path of each file, oldest version first. Looking creates no workspace."""
    named = ((*path.stem.rpartition("@"), path) for path in (home.path / "rubrics").glob("*@*.json"))
    return sorted((stem, int(version), path) for stem, _, version, path in named if version.isdecimal())
