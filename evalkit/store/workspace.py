"""The folder that holds a user's runs, datasets and cache. Nothing in it names its own path, so it can move."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

from evalkit.errors import WorkspaceError

FORMAT = 2
# This file marks a workspace whose runs may still hold labels of format 1. Moving them needs the runs' rows.
UNMIGRATED_LABELS = "labels-to-migrate"

_INDEX = """
CREATE TABLE IF NOT EXISTS runs (
    id TEXT PRIMARY KEY, created TEXT NOT NULL, info TEXT NOT NULL, summary TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS datasets (
    name TEXT NOT NULL, version TEXT NOT NULL, created TEXT NOT NULL, rows INTEGER NOT NULL,
    saved INTEGER NOT NULL, PRIMARY KEY (name, version));
"""


@dataclass(frozen=True)
class Workspace:
    path: Path

    @property
    def exists(self) -> bool:
        return (self.path / "format").exists()

    def folder(self, name: str = "") -> Path:
        """A folder of the workspace. Both are created on first use."""
        with self.writing():
            if not self.exists:
                self._create()
            found = (self.path / "format").read_text(encoding="utf-8").strip()
            if found == "1":
                # All else that format 2 added is optional on reading. The number keeps older versions away.
                (self.path / UNMIGRATED_LABELS).touch()
                self._write_format()
            elif found != str(FORMAT):
                raise WorkspaceError(
                    f"The workspace {self.path} has format {found}, and this evalkit reads format {FORMAT}. "
                    "Upgrade evalkit, or set EVALKIT_HOME to another folder."
                )
            (self.path / name).mkdir(parents=True, exist_ok=True)
        return self.path / name

    def _create(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path / "setup.lock"):
            # EVALKIT_HOME may name a folder of the user's, with a .gitignore of its own.
            if not (self.path / ".gitignore").exists():
                (self.path / ".gitignore").write_text("*\n", encoding="utf-8")
            self._write_format()

    def _write_format(self) -> None:
        with replacing(self.path / "format") as draft:
            draft.write_text(f"{FORMAT}\n", encoding="utf-8")

    @contextmanager
    def index(self) -> Iterator[sqlite3.Connection]:
        """One transaction on the index of runs and datasets."""
        with self.writing(), closing(connect(self.folder() / "index.sqlite", _INDEX)) as database, database:
            yield database

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Turn a full disk or a read-only folder into an error that says what to do."""
        try:
            yield
        except (OSError, sqlite3.DatabaseError) as error:
            raise WorkspaceError(
                f"The workspace {self.path} cannot be written: {error}. Free some disk space and resume, "
                "or set EVALKIT_HOME to a folder that you can write to."
            ) from error


def workspace() -> Workspace:
    """The workspace that EVALKIT_HOME names, else `.evalkit` in the working folder."""
    return Workspace(Path(os.environ.get("EVALKIT_HOME") or ".evalkit").expanduser().absolute())


def connect(path: Path, schema: str) -> sqlite3.Connection:
    """A database that several processes can share, and whose commits survive a killed process."""
    database = sqlite3.connect(path, timeout=60, check_same_thread=False)
    try:
        if not database.execute("PRAGMA user_version").fetchone()[0]:
            # SQLite does not wait its turn when two processes switch the journal mode at once.
            with FileLock(path.with_name("setup.lock")):
                database.executescript(f"PRAGMA journal_mode=WAL; {schema} PRAGMA user_version={FORMAT};")
        database.execute("PRAGMA synchronous=NORMAL")
        # Reasons quote rows, so what a user deletes must not linger in free pages.
        database.execute("PRAGMA secure_delete=ON")
    except BaseException:
        database.close()
        raise
    return database


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which then becomes `path` in one step: a reader never sees half a file."""
    draft = path.with_name(f".{uuid4().hex}.draft")
    try:
        yield draft
        _once_free(lambda: draft.replace(path))
    finally:
        draft.unlink(missing_ok=True)


def remove_file(path: Path) -> None:
    """Remove a file that may be missing, or that someone may be reading."""
    _once_free(lambda: path.unlink(missing_ok=True))


def _once_free(change: Callable[[], object]) -> None:
    # Windows refuses to replace or remove a file while it is open, as it is when a run's progress is read.
    for pause in (0.01, 0.05, 0.2, 0.5, 1.0):
        with suppress(PermissionError):
            change()
            return
        time.sleep(pause)
    change()
