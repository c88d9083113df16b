"""Runs that were started together on synthetic rows get the same rows, whichever of them is resumed first."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import polars as pl
from filelock import FileLock, Timeout

from evalkit.evaluation.run_folder import RunFolder, records
from evalkit.evaluation.sources import Dataset
from evalkit.jobs import Job

_GROUP = "shares-rows-with.txt"


def join(folders: Sequence[RunFolder]) -> None:
    for folder in folders:
        with folder.home.writing():
            (folder.path / _GROUP).write_text("\n".join(each.id for each in folders), encoding="utf-8")


@contextmanager
def turn_to_write(folder: RunFolder, job: Job) -> Iterator[pl.DataFrame | None]:
    """Wait until no other run of the group is writing rows, or the job stops. Gives the rows that one has written."""
    path = folder.path / _GROUP
    ids = path.read_text(encoding="utf-8").split() if path.exists() else [folder.id]
    first = next(run for run in ids if RunFolder(folder.home, run).path.exists())
    lock = FileLock(RunFolder(folder.home, first).path / "synthesis.lock")
    try:
        while not (job.stopped or lock.is_locked):
            with suppress(Timeout):
                lock.acquire(timeout=0.2)
        written = (info for run in ids for info, _ in records(folder.home, run) if info.data_version)
        yield next((Dataset(info.data_name, info.data_version).to_polars() for info in written), None)
    finally:
        lock.release()
