"""Datasets, stored once for each content and named by its hash."""

import hashlib
import shutil
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from uuid import uuid4

import polars as pl

from evalkit.errors import WorkspaceError, did_you_mean
from evalkit.store.workspace import Workspace, replacing


class Version(NamedTuple):
    name: str
    version: str
    rows: int


def write_rows(rows: pl.DataFrame, path: Path, metadata: dict[str, str] | None = None) -> None:
    """Write a Parquet file in one step. A full disk is an OSError, as for any other file."""
    with replacing(path) as draft:
        try:
            rows.write_parquet(draft, compression_level=1, statistics=False, metadata=metadata)
        except pl.exceptions.ComputeError as error:
            raise OSError(str(error)) from error


def freeze(home: Workspace, batches: Iterable[pl.DataFrame], name: str, *, saved: bool = False) -> Version:
    """Store rows, and give their version. A saved dataset outlives the runs that used it."""
    folder = home.folder("datasets")
    digest, rows = hashlib.sha256(), 0
    with home.writing(), TemporaryDirectory(dir=folder, prefix=".") as scratch:
        draft = Path(scratch, "rows")
        draft.mkdir()
        for number, batch in enumerate(batches):
            if number == 0:
                digest.update(repr(list(batch.schema.items())).encode())
            batch.with_columns(pl.col(pl.Binary).bin.encode("hex")).write_ndjson(_Hashing(digest))  # type: ignore[call-overload]
            write_rows(batch, draft / f"{number:05}.parquet")
            rows += batch.height
        version = digest.hexdigest()[:16]
        try:
            draft.rename(folder / version)
        except OSError:
            if not (folder / version).is_dir():
                raise
    with home.index() as index:
        index.execute(
            "INSERT INTO datasets VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE "
            "SET saved = max(saved, excluded.saved), created = excluded.created",
            (name, version, datetime.now(UTC).isoformat(), rows, saved),
        )
    return Version(name, version, rows)


class _Hashing:
    """A file that only hashes what is written to it."""

    def __init__(self, digest: "hashlib._Hash") -> None:
        self._digest = digest

    def write(self, content: bytes) -> int:
        self._digest.update(content)
        return len(content)

    def flush(self) -> None:
        pass


def parts(home: Workspace, version: str) -> list[Path]:
    """The files of one version, in order."""
    found = sorted((home.path / "datasets" / version).glob("*.parquet"))
    if not found:
        raise WorkspaceError(f"The rows of dataset version {version} are missing from {home.path}.")
    return found


def height(part: Path) -> int:
    rows: int = pl.scan_parquet(part, glob=False).select(pl.len()).collect().item()
    return rows


def scan(files: Sequence[Path]) -> pl.LazyFrame:
    """The rows of several files. Their columns can differ, as when a target returns more for some rows."""
    alike = (
        list(run)
        for _, run in groupby(files, key=lambda file: pl.scan_parquet(file, glob=False).collect_schema())
    )
    return pl.concat((pl.scan_parquet(run, glob=False) for run in alike), how="diagonal_relaxed")


def listing(home: Workspace) -> pl.DataFrame:
    """Every stored version, newest first."""
    rows = []
    if home.exists:
        with home.index() as index:
            rows = index.execute(
                "SELECT name, version, rows, created FROM datasets ORDER BY created DESC"
            ).fetchall()
    schema = {"name": pl.String, "version": pl.String, "rows": pl.Int64, "created": pl.String}
    return pl.DataFrame(rows, schema, orient="row").with_columns(
        pl.col("created").str.to_datetime("%+", time_unit="us", time_zone="UTC")
    )


def find(home: Workspace, name: str, version: str | None = None) -> Version:
    """One version of a dataset, by default its newest."""
    stored = [Version(*row) for row in listing(home).drop("created").iter_rows()]
    named = [found for found in stored if found.name == name]
    if not named:
        hint = did_you_mean(name, [found.name for found in stored])
        raise WorkspaceError(f"{home.path} has no dataset {name!r}.{hint} ek.datasets() lists them.")
    for found in named:
        if version in (None, found.version):
            return found
    versions = ", ".join(found.version for found in named)
    raise WorkspaceError(f"The dataset {name!r} has no version {version}. It has: {versions}.")


def discard(home: Workspace, version: str) -> None:
    """Remove a version, unless a run uses it or the user saved it."""
    with home.index() as index:
        wanted = index.execute(
            "SELECT 1 FROM datasets WHERE version = :version AND saved "
            "UNION SELECT 1 FROM runs WHERE json_extract(info, '$.data_version') = :version",
            {"version": version},
        ).fetchone()
        if wanted or not index.execute("DELETE FROM datasets WHERE version = ?", (version,)).rowcount:
            return
        # Moved away in one step, because `freeze` takes any folder of this name for the whole version.
        folder = home.path / "datasets"
        unwanted = (folder / version).rename(folder / f".{uuid4().hex}")
    shutil.rmtree(unwanted)
