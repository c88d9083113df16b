"""Judges' verdicts, kept by cell so that none is paid for twice."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager

from evalkit.criteria.evaluator import Verdict
from evalkit.errors import StopError, WorkspaceError
from evalkit.store.workspace import Workspace, connect, workspace

KEY_BYTES = 16
# `row` hashes the fields that a request carries; `asked` hashes the rubric, the judge and the repeat number.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS verdicts (
    row BLOB NOT NULL, asked BLOB NOT NULL, score REAL, reason TEXT, PRIMARY KEY (row, asked)) WITHOUT ROWID;
"""
_AT_ONCE = 900  # under the lowest limit on parameters that a build of SQLite has


class Cache:
    """Verdicts in one SQLite file, opened on first use. Unless enabled, it keeps nothing."""

    def __init__(self, home: Workspace, file: str = "cache.sqlite", *, enabled: bool = True) -> None:
        self.home, self._file, self._enabled = home, file, enabled
        self._database: sqlite3.Connection | None = None

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self.home.writing():
            self._database = self._database or connect(self.home.folder() / self._file, _SCHEMA)
            with self._database:
                yield self._database

    def get(self, rows: Sequence[bytes]) -> Iterator[tuple[bytes, bytes, float | None, str | None]]:
        """Every verdict on these rows. One with no score is a judge's "not applicable"."""
        if not self._enabled or not (self.home.path / self._file).exists():
            return
        # In key order, the look-ups walk the file once.
        rows = sorted(rows)
        with self._transaction() as database:
            for start in range(0, len(rows), _AT_ONCE):
                some = rows[start : start + _AT_ONCE]
                marks = ",".join("?" * len(some))
                yield from database.execute(f"SELECT * FROM verdicts WHERE row IN ({marks})", some).fetchall()

    def put(self, verdicts: Iterable[tuple[bytes, bytes, Verdict]]) -> None:
        """Keep verdicts, but no errors. If they cannot be kept, no more should be bought."""
        kept = [(row, asked, v.score, v.reason) for row, asked, v in verdicts if v.status != "error"]
        if kept and self._enabled:
            try:
                with self._transaction() as database:
                    database.executemany("INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?, ?)", kept)
            except WorkspaceError as error:
                raise StopError(str(error)) from error

    def forget(self, rows: Iterable[bytes] | None = None) -> int:
        """Delete the verdicts on these rows, or all; gives their number."""
        if not self._enabled or not (self.home.path / self._file).exists():
            return 0
        with self._transaction() as database:
            if rows is None:
                count = database.execute("DELETE FROM verdicts").rowcount
            else:
                count = database.executemany("DELETE FROM verdicts WHERE row = ?", zip(rows)).rowcount
        with self._transaction() as database:
            if rows is None:
                database.execute("VACUUM")
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return count

    def close(self) -> None:
        if self._database is not None:
            self._database.close()
            self._database = None


def clear_cache() -> int:
    """Forget every cached verdict, and give their number. Stored runs keep their scores."""
    with closing(Cache(workspace())) as cache:
        return cache.forget()
