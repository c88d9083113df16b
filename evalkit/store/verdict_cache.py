"""Judges' verdicts, kept by cell so that none is paid for twice."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

import msgspec
from filelock import FileLock, Timeout

from evalkit.errors import StopError, WorkspaceError
from evalkit.store.workspace import Workspace, connect, workspace

KEY_BYTES = 16
# `row` hashes the fields that a request carries; `asked` hashes the rubric, the judge and the repeat number.
# `details` holds a verdict's further parts, if it has any, as a JSON list.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS verdicts (
    row BLOB NOT NULL, asked BLOB NOT NULL, score REAL, reason TEXT, details BLOB,
    PRIMARY KEY (row, asked)) WITHOUT ROWID;
"""
_AT_ONCE = 900  # under the lowest limit on parameters that a build of SQLite has


def cache_key(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:KEY_BYTES]


class Cache:
    """Verdicts in one SQLite file, opened on first use. Unless enabled, it keeps nothing."""

    def __init__(self, home: Workspace, file: str = "cache.sqlite", *, enabled: bool = True) -> None:
        self.home, self._file, self._enabled = home, file, enabled
        self._database: sqlite3.Connection | None = None

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self.home.writing():
            if self._database is None:
                self._database = connect(self.home.folder() / self._file, _SCHEMA)
                # A cache of workspace format 1 lacks this column.
                with suppress(sqlite3.OperationalError):
                    self._database.execute("ALTER TABLE verdicts ADD COLUMN details BLOB")
            with self._database:
                yield self._database

    def get(self, rows: Iterable[bytes]) -> dict[bytes, tuple[Any, ...]]:
        """Every verdict on these rows as a plain tuple, by the two keys joined."""
        found: dict[bytes, tuple[Any, ...]] = {}
        if not self._enabled or not (self.home.path / self._file).exists():
            return found
        with self._transaction() as database:
            # In key order, the look-ups walk the file once.
            keys = sorted(rows)
            for start in range(0, len(keys), _AT_ONCE):
                some = keys[start : start + _AT_ONCE]
                query = f"SELECT * FROM verdicts WHERE row IN ({','.join('?' * len(some))})"
                # The garbage collector soon ignores plain tuples. Objects would double a cached run's time.
                for row, asked, score, reason, details in database.execute(query, some).fetchall():
                    verdict = score, reason, "skipped" if score is None else "scored"
                    found[row + asked] = (*verdict, *msgspec.json.decode(details)) if details else verdict
        return found

    def put(self, verdicts: Iterable[tuple[bytes, bytes, Sequence[Any]]]) -> None:
        """Store verdicts, but no errors. If they cannot be stored, the work stops, so that no more are paid for."""
        kept = [
            (row, asked, score, reason, None if rest.count(None) == len(rest) else msgspec.json.encode(rest))
            for row, asked, (score, reason, status, *rest) in verdicts
            if status != "error"
        ]
        if kept and self._enabled:
            try:
                with self._transaction() as database:
                    database.executemany("INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?)", kept)
            except WorkspaceError as error:
                raise StopError(str(error)) from error

    @contextmanager
    def exclusive(self, work: bytes, keep_waiting: Callable[[], bool]) -> Iterator[None]:
        """Wait until no other thread or process is filling the cache with this `work`, and keep them out."""
        if not self._enabled:
            yield
            return
        path = self.home.folder("locks") / f"{cache_key(self._file.encode() + work).hex()}.lock"
        lock = FileLock(path, timeout=0.1)
        while not lock.is_locked:
            with self.home.writing(), suppress(Timeout):
                lock.acquire()
            if not lock.is_locked and not keep_waiting():
                break
        try:
            yield
        finally:
            if lock.is_locked:
                with suppress(OSError):
                    path.unlink()
                lock.release()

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
