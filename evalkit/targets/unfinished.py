"""What a call outside a run had paid for when it stopped, kept so that the same call can go on from there."""

import hashlib
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import polars as pl

from evalkit.data.json_values import to_json
from evalkit.errors import SettingError
from evalkit.jobs import Job, showing
from evalkit.store.journal import Journal
from evalkit.store.workspace import workspace
from evalkit.targets.target import Target

_FOLDER = "unfinished"
_MAY_CHANGE = ("concurrency", "timeout", "idempotent")


class _HeldJournal(Journal):
    """It stays in memory unless it is saved, so a call that finishes leaves nothing on the disk."""

    def __init__(self, earlier: Path | None) -> None:
        super().__init__(earlier)
        self._path = earlier or Path()
        self._lines = [earlier.read_bytes()] if earlier else []

    def _write(self, line: bytes) -> None:
        self._lines.append(line)

    def save(self, path: Path) -> None:
        path.write_bytes(b"".join(self._lines))


def described_call(table: pl.DataFrame, target: Target, *options: object) -> str:
    """The arguments that decide a target's answers, as text."""
    deciding = {name: value for name, value in target.to_spec().items() if name not in _MAY_CHANGE}
    return to_json([table.columns, table.rows(), deciding, target.fingerprint(), options])


@contextmanager
def resumable(
    name: str, arguments: Callable[[], str], *, resume: bool, progress: bool
) -> Iterator[tuple[Job, Journal]]:
    """The job and the journal for a call of `ek.NAME`, which is known again by the text of its `arguments`."""
    home = workspace()

    @cache
    def path() -> Path:
        digest = hashlib.sha256(arguments().encode(errors="replace")).hexdigest()[:24]
        return home.path / _FOLDER / f"{name}-{digest}.jsonl"

    if resume and not path().exists():
        raise SettingError(
            f"No stopped ek.{name} with these arguments is kept in {home.path}. "
            "Pass the arguments that it had, with a target that has not been edited, or "
            "leave out resume=True to start again."
        )
    journal = _HeldJournal(path() if resume else None)
    with showing(Job(), progress) as job:
        try:
            yield job, journal
        except KeyboardInterrupt:
            job.stop()
            raise
        finally:
            if job.stopped and (job.done or job.usage or resume):
                home.folder(_FOLDER)
                with home.writing():
                    journal.save(path())
                print(
                    f"What was done is kept. To go on, repeat ek.{name}(...) with resume=True.",
                    file=sys.stderr,
                )
        if not job.stopped and (home.path / _FOLDER).exists():
            path().unlink(missing_ok=True)
