"""A run in the workspace: its entry in the index, and its files.

A run's rows are three sets of files side by side, one of each for every batch: the dataset's rows, which runs
share; the columns that mapping and the target added (for a simulation, whole rows); and the cells. Journals
hold what has arrived since.
"""

import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from pathlib import Path
from typing import Any, Literal, NamedTuple

import orjson
import polars as pl
from filelock import BaseFileLock, FileLock
from pydantic import TypeAdapter

from evalkit.analysis.results import CODE, RunInfo
from evalkit.data.identity import IDENTITY
from evalkit.errors import WorkspaceError, did_you_mean
from evalkit.scoring.cells import CELL, UNFINISHED, replay, score_columns
from evalkit.store import datasets
from evalkit.store.journal import Journal
from evalkit.store.verdict_cache import KEY_BYTES
from evalkit.store.workspace import Workspace, remove_file

Kind = Literal["added", "cells"]
_KINDS: tuple[Kind, ...] = ("added", "cells")


class Record(NamedTuple):
    info: RunInfo
    # The summary's rows, kept so that listing runs opens none of them.
    summary: list[dict[str, Any]]


@cache
def _adapter() -> TypeAdapter[RunInfo]:
    return TypeAdapter(RunInfo)


def records(home: Workspace, run_id: str | None = None) -> list[Record]:
    """One run's record, or all of them, newest first."""
    if not home.exists:
        return []
    with home.index() as index:
        if run_id is None:
            found = index.execute("SELECT info, summary FROM runs ORDER BY created DESC").fetchall()
        else:
            found = index.execute("SELECT info, summary FROM runs WHERE id = ?", (run_id,)).fetchall()
    return [Record(_adapter().validate_json(info), orjson.loads(summary)) for info, summary in found]


def find_folder(home: Workspace, run: str) -> "RunFolder":
    """The run with this id, or the newest with this name."""
    stored = records(home, run) or records(home)
    for info, _ in stored:
        if run in (info.id, info.name):
            return RunFolder(home, info.id)
    hint = did_you_mean(run, [text for info, _ in stored for text in (info.id, info.name)])
    raise WorkspaceError(f"{home.path} has no run {run!r}.{hint} ek.runs() and `evalkit runs` list them.")


def is_simulation(info: RunInfo) -> bool:
    data = info.spec.get("data")
    return isinstance(data, dict) and "simulation" in data


@dataclass(frozen=True)
class RunFolder:
    home: Workspace
    id: str

    @property
    def path(self) -> Path:
        return self.home.path / "runs" / self.id

    def lock(self) -> BaseFileLock:
        """Held while the run works. The system frees it when the process dies, which is how death shows."""
        return FileLock(self.path / "lock", blocking=False, thread_local=False)

    def read(self) -> Record:
        for record in records(self.home, self.id):
            return record
        raise WorkspaceError(f"The run {self.id} is no longer in {self.home.path}.")

    def save(self, info: RunInfo, summary: list[dict[str, Any]]) -> None:
        entry = (
            self.id,
            str(info.created),
            _adapter().dump_json(info).decode(),
            orjson.dumps(summary).decode(),
        )
        with self.home.index() as index:
            index.execute("INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?)", entry)

    def remove(self, data_version: str) -> None:
        with self.home.index() as index:
            index.execute("DELETE FROM runs WHERE id = ?", (self.id,))
        with self.home.writing():
            shutil.rmtree(self.path)
            datasets.discard(self.home, data_version)

    def file(self, kind: Kind, number: int) -> Path:
        return self.path / f"{kind}-{number:05}.parquet"

    def write(self, kind: Kind, number: int, columns: pl.DataFrame) -> None:
        with self.home.writing():
            datasets.write_rows(columns, self.file(kind, number))
            if kind == "cells":
                remove_file(self._journal_file("cells", number))

    def discard_cells(self, number: int) -> None:
        with self.home.writing():
            remove_file(self.file("cells", number))
            remove_file(self._journal_file("cells", number))

    def note_cached(self, number: int, keys: Sequence[bytes]) -> None:
        """Remember which cached verdicts are this run's, so that they can be deleted with it."""
        if keys:
            with self.home.writing(), (self.path / f"cached-{number:05}.keys").open("ab") as file:
                file.write(b"".join(keys))

    def cached(self) -> Iterator[bytes]:
        for keys in map(Path.read_bytes, self.path.glob("cached-*.keys")):
            yield from (keys[start : start + KEY_BYTES] for start in range(0, len(keys), KEY_BYTES))

    def note_submitted(self) -> None:
        with self.home.writing():
            (self.path / "submitted").touch()

    def has_work_kept(self) -> bool:
        """Whether resuming would find something besides scores: a target's answers, or provider batches."""
        entries = (entry for path in self.path.glob("target-*.jsonl") for _, entry in Journal(path).items())
        return (self.path / "submitted").exists() or any(
            isinstance(e, dict) and "value" in e for e in entries
        )

    def journal(
        self, kind: Literal["cells", "target", "synthesis", "usage", "labels"], number: int = 0
    ) -> Journal:
        return Journal(self._journal_file(kind, number))

    def _journal_file(self, kind: str, number: int) -> Path:
        return self.path / f"{kind}-{number:05}.jsonl"

    def tidy(self) -> None:
        """Remove what only resuming needs."""
        for pattern in ("target-*.jsonl", "synthesis-*.jsonl", "usage-*.jsonl", "cache.sqlite*", "submitted"):
            for path in self.path.glob(pattern):
                with self.home.writing():
                    remove_file(path)

    def cells(self, number: int) -> pl.DataFrame | None:
        """A batch's cells, if scoring has reached it."""
        # The journal is read first: a worker folds it into the file before it removes it.
        journal = self.journal("cells", number)
        try:
            return replay(pl.read_parquet(self.file("cells", number).read_bytes()), journal)
        except FileNotFoundError:
            return None

    def rows(self, info: RunInfo) -> pl.LazyFrame:
        """Every row with its score columns, identity and labels, however far the run has come."""
        parts = list(self._parts(info)) or [
            pl.LazyFrame(schema=dict.fromkeys(IDENTITY, pl.UInt64) | {m.name: CELL for m in info.measures})
        ]
        unfinished = (
            UNFINISHED if info.status == "in_progress" else "Not scored: the run stopped before this row."
        )
        rows = pl.concat(parts, how="diagonal_relaxed")
        given = rows.collect_schema().names()
        columns: dict[str, pl.Expr] = {}
        for measure in info.measures:
            repeated = info.spec.get("repeats", 1) > 1 and info.judges[measure.name] != CODE
            columns |= score_columns(measure, given, repeated=repeated, unfinished=unfinished)
        for name, labels in self.labels().items():
            row = pl.int_range(pl.len())
            columns[f"{name}_label"] = row.replace_strict(labels, default=None, return_dtype=pl.Boolean)
            if f"{name}_label" in given:
                columns[f"{name}_label_original"] = pl.selectors.by_name(f"{name}_label")
        kept = [name for name in given if name not in columns]
        return rows.select(pl.selectors.by_name(kept), **columns)

    def _parts(self, info: RunInfo) -> Iterator[pl.LazyFrame]:
        given = datasets.parts(self.home, info.data_version) if info.data_version else []
        added, cells = ([self.file(kind, number) for number in range(len(given))] for kind in _KINDS)
        settled = info.status != "in_progress" and not any(self.path.glob("cells-*.jsonl"))
        if given and settled and all(map(Path.exists, cells)):
            # Polars can skip to a row of a scan of many files, but not of a union of scans.
            yield reduce(_beside, map(datasets.scan, [given, added, cells][is_simulation(info) :]))
            return
        unscored = {measure.name: pl.lit(None, CELL) for measure in info.measures}
        for number, part in enumerate(given):
            if not added[number].exists():
                return
            # A target's answers may replace the file before a lazy reader comes back to it.
            changing = info.status == "in_progress" and info.target is not None
            rows = pl.scan_parquet(added[number].read_bytes() if changing else added[number], glob=False)
            rows, found = (
                rows if is_simulation(info) else _beside(datasets.scan([part]), rows),
                self.cells(number),
            )
            yield rows.with_columns(**unscored) if found is None else _beside(rows, found.lazy())

    def labels(self) -> dict[str, dict[int, bool | None]]:
        labels: dict[str, dict[int, bool | None]] = {}
        for key, passed in self.journal("labels").items():
            row, name = key.split(" ", 1)
            labels.setdefault(name, {})[int(row)] = passed
        return labels


def _beside(left: pl.LazyFrame, right: pl.LazyFrame) -> pl.LazyFrame:
    """The columns of both, in the left one's order, less those that the right one replaces or sets aside."""
    first, second = left.collect_schema().names(), right.collect_schema().names()
    set_aside = {re.sub(r"_original(_\d+)?$", "", name) for name in second} - set(second)
    first = [name for name in first if name not in set_aside]
    kept = [name for name in first if name not in second]
    joined = pl.concat([left.select(pl.selectors.by_name(kept)), right], how="horizontal") if kept else right
    return joined.select(pl.selectors.by_name(list(dict.fromkeys(first + second))))
