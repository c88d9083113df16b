"""A run in the workspace: its entry in the index, and its files.

A run's rows are three sets of files side by side, one of each for every batch: the dataset's rows, which runs
share; the columns that mapping and the target added (for a simulation, whole rows); and the cells. Journals
hold what has arrived since.
"""

import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from io import BytesIO
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal, NamedTuple, cast

import msgspec
import polars as pl
from filelock import BaseFileLock, FileLock
from pydantic import TypeAdapter

from evalkit.analysis.results import CODE, RunInfo
from evalkit.criteria.evaluator import Measure
from evalkit.data.column_origins import TargetRecord
from evalkit.data.identity import IDENTITY
from evalkit.data.json_values import from_json, to_json
from evalkit.data.rows import Rows
from evalkit.errors import WorkspaceError, did_you_mean
from evalkit.scoring.cells import CELL, UNFINISHED, replay, score_columns
from evalkit.store import datasets
from evalkit.store.journal import Journal
from evalkit.store.verdict_cache import KEY_BYTES
from evalkit.store.workspace import Workspace, remove_file

# The key, in an added file's metadata, of the dataset's columns that the run does not have.
_DROPPED = "evalkit.dropped"
_RECORDED = " (recorded)"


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
    return [Record(_read_info(info), msgspec.json.decode(summary)) for info, summary in found]


def _read_info(stored: str) -> RunInfo:
    info = _adapter().validate_json(stored)
    # Earlier versions marked a target that was not called by an ending of its name.
    if info.target and info.target.endswith(_RECORDED) and "is_target_uncalled" not in from_json(stored):
        return replace(info, target=info.target.removesuffix(_RECORDED), is_target_uncalled=True)
    return info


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


def is_recording(info: RunInfo) -> bool:
    """Whether the run scored answers that were in its data, and called no target."""
    return info.target is None or info.is_target_uncalled


def _has_own_rows(info: RunInfo) -> bool:
    """Whether the added files hold whole rows, because those do not line up with the dataset's."""
    return is_simulation(info) or info.spec.get("attempts", 1) > 1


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
            msgspec.json.encode(summary).decode(),
        )
        with self.home.index() as index:
            index.execute("INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?)", entry)

    def remove(self, data_version: str = "") -> None:
        with self.home.index() as index:
            index.execute("DELETE FROM runs WHERE id = ?", (self.id,))
        with self.home.writing():
            shutil.rmtree(self.path)
            datasets.discard(self.home, data_version)

    def _file(self, kind: Literal["added", "cells"], number: int) -> Path:
        return self.path / f"{kind}-{number:05}.parquet"

    def write_added(self, number: int, rows: Rows) -> None:
        """Store the columns that the stages added to a batch, and the names of those that they dropped."""
        added = rows.table.select(pl.selectors.by_name(rows.added))
        with self.home.writing():
            datasets.write_rows(added, self._file("added", number), {_DROPPED: to_json(rows.dropped)})

    def read_added(self, number: int, columns: Sequence[str]) -> pl.DataFrame:
        return pl.read_parquet(self._file("added", number), columns=list(columns), glob=False)

    def answered(self, info: RunInfo, number: int) -> pl.LazyFrame | None:
        """A batch with its target's answers and no scores, or None if the target has not reached it."""
        added = self._file("added", number)
        if not added.exists() or "target_error" not in datasets.scan([added]).collect_schema():
            return None
        given = [] if _has_own_rows(info) else [datasets.parts(self.home, info.data_version)[number]]
        return _joined(given, [added])

    def write_cells(self, number: int, cells: pl.DataFrame) -> None:
        with self.home.writing():
            datasets.write_rows(cells, self._file("cells", number))
            remove_file(self._journal_file("cells", number))

    def discard_cells(self, number: int) -> None:
        with self.home.writing():
            remove_file(self._file("cells", number))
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

    def has_submitted(self) -> bool:
        return (self.path / "submitted").exists()

    def has_work_kept(self) -> bool:
        """Whether resuming would find something besides scores: a target's answers, or provider batches."""
        entries = (entry for path in self.path.glob("target-*.jsonl") for _, entry in Journal(path).items())
        return self.has_submitted() or any(isinstance(e, dict) and "value" in e for e in entries)

    def journal(
        self, kind: Literal["cells", "target", "synthesis", "usage", "labels", "gate"], number: int = 0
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
            return replay(pl.read_parquet(self._file("cells", number).read_bytes()), journal)
        except FileNotFoundError:
            return None

    def decided(self, measures: tuple[Measure, ...]) -> tuple[Measure, ...]:
        """The measures, with each provisional scale settled by what its function has returned."""
        names = [measure.name for measure in measures if measure.scale.provisional]
        numbers = (int(file.stem.removeprefix("cells-")) for file in self.path.glob("cells-*.parquet"))
        found = [cells[names] for cells in map(self.cells, numbers) if cells is not None] if names else []
        return tuple(
            m.decided(pl.concat(found)[m.name]) if found and m.name in names else m for m in measures
        )

    def rows(self, info: RunInfo) -> pl.LazyFrame:
        """Every row with its score columns and identity, however far the run has come."""
        parts = list(self._parts(info)) or [
            pl.LazyFrame(schema=dict.fromkeys(IDENTITY, pl.UInt64) | {m.name: CELL for m in info.measures})
        ]
        unfinished = (
            UNFINISHED if info.status == "in_progress" else "Not scored: the run stopped before this row."
        )
        rows = pl.concat(parts, how="diagonal_relaxed")
        schema = rows.collect_schema()
        given = schema.names()
        columns: dict[str, pl.Expr] = {}
        for measure in info.measures:
            repeated = info.spec.get("repeats", 1) > 1 and info.judges[measure.name] != CODE
            # Runs of workspace format 1 did not record where a conversation went wrong.
            located = info.scope == "conversation" and "at" in dict(cast(pl.Struct, schema[measure.name]))
            columns |= score_columns(
                measure, given, repeated=repeated, located=located, unfinished=unfinished
            )
        # An evaluator that the preset left out in the end still has its cells.
        kept = [name for name in given if name not in columns and schema[name] != CELL]
        return rows.select(pl.selectors.by_name(kept), **columns)

    def _parts(self, info: RunInfo) -> Iterator[pl.LazyFrame]:
        parts = datasets.parts(self.home, info.data_version) if info.data_version else []
        given = [] if _has_own_rows(info) else parts
        added = [self._file("added", number) for number in range(len(parts))]
        cells = [self._file("cells", number) for number in range(len(parts))]
        settled = info.status != "in_progress" and not any(self.path.glob("cells-*.jsonl"))
        if parts and settled and all(map(Path.exists, cells)):
            # Polars can skip to a row of a scan of many files, but not of a union of scans.
            yield _joined(given, added, datasets.scan(cells))
            return
        unscored = {measure.name: pl.lit(None, CELL) for measure in info.measures}
        # A target's answers may replace the file before a lazy reader comes back to it.
        changing = info.status == "in_progress" and info.target is not None
        for number, file in enumerate(takewhile(Path.exists, added)):
            rows = _joined(given[number : number + 1], [file], snapshot=changing)
            found = self.cells(number)
            yield rows.with_columns(**unscored) if found is None else _beside([rows, found.lazy()])


def _joined(
    given: Sequence[Path], added: Sequence[Path], *cells: pl.LazyFrame, snapshot: bool = False
) -> pl.LazyFrame:
    """The dataset's rows as the stages left them, and any cells. With `snapshot`, the one added file is read now."""
    file = BytesIO(added[0].read_bytes()) if snapshot else added[0]
    new = pl.scan_parquet(file) if snapshot else datasets.scan(added)
    if not given:
        return _beside([new, *cells])
    if (written := pl.read_parquet_metadata(file).get(_DROPPED)) is not None:
        dropped = from_json(written)
    else:
        # A file without the list shows a dropped column only by its NAME_original.
        returned = TargetRecord.of(new.head(1).collect()).returned
        names = set(new.collect_schema().names())
        dropped = {re.sub(r"_original(_\d+)?$", "", name) for name in names - returned.keys()} - names
    return _beside([datasets.scan(given), new, *cells], dropped)


def _beside(sides: Sequence[pl.LazyFrame], dropped: Collection[str] = ()) -> pl.LazyFrame:
    """The columns of all sides, less those `dropped` from the first. A later one takes the place of its namesake."""
    owners = {
        name: at
        for at, side in enumerate(sides)
        for name in side.collect_schema()
        if at or name not in dropped
    }
    parts = []
    for at, side in enumerate(sides):
        # To count a side's rows, polars reads its first column even if none is wanted. An index costs nothing.
        index, own = f"_row_number_{at}", [name for name, owner in owners.items() if owner == at]
        parts += [side.with_row_index(index).select(pl.selectors.by_name([index, *own]))] if own else []
    return pl.concat(parts, how="horizontal").select(pl.selectors.by_name(list(owners)))
