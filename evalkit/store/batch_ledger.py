"""Requests that are with a provider's Batch API, and their results until they are used.

It belongs to the workspace and not to a run, so that running again joins a batch instead of paying for another.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from evalkit.store.workspace import Workspace, connect

_SCHEMA = """
CREATE TABLE IF NOT EXISTS uploads (file TEXT PRIMARY KEY, batch TEXT);
CREATE TABLE IF NOT EXISTS items (id TEXT PRIMARY KEY, file TEXT NOT NULL, result BLOB);
CREATE INDEX IF NOT EXISTS items_of_file ON items (file);
"""


class Upload(NamedTuple):
    file: str
    # None until the provider has confirmed that it started one.
    batch: str | None


@dataclass(frozen=True)
class Ledger:
    home: Workspace

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with (
            self.home.writing(),
            closing(connect(self.home.folder() / "batches.sqlite", _SCHEMA)) as database,
            database,
        ):
            yield database

    def known(self, items: Iterable[str]) -> set[str]:
        with self._transaction() as database:
            return {
                item
                for item in items
                if database.execute("SELECT 1 FROM items WHERE id = ?", (item,)).fetchone()
            }

    def add(self, file: str, items: Iterable[str]) -> None:
        with self._transaction() as database:
            database.execute("INSERT OR REPLACE INTO uploads VALUES (?, NULL)", (file,))
            database.executemany(
                "INSERT OR REPLACE INTO items VALUES (?, ?, NULL)", ((item, file) for item in items)
            )

    def started(self, file: str, batch: str) -> None:
        with self._transaction() as database:
            database.execute("UPDATE uploads SET batch = ? WHERE file = ?", (batch, file))

    def uploads(self, items: Iterable[str]) -> list[Upload]:
        """The uploads that hold any of these items, and are still with the provider."""
        query = "SELECT file, batch FROM items JOIN uploads USING (file) WHERE id = ?"
        with self._transaction() as database:
            return list({Upload(*row): None for item in items for row in database.execute(query, (item,))})

    def keep_results(self, file: str, results: Iterable[tuple[str, bytes]], otherwise: bytes) -> None:
        lines = [(line, item, file) for item, line in results]
        with self._transaction() as database:
            database.executemany(
                "UPDATE items SET result = ? WHERE id = ? AND file = ? AND result IS NULL", lines
            )
            database.execute(
                "UPDATE items SET result = ? WHERE file = ? AND result IS NULL", (otherwise, file)
            )

    def close(self, file: str) -> None:
        """Note that nothing of an upload is left with the provider."""
        with self._transaction() as database:
            database.execute("DELETE FROM uploads WHERE file = ?", (file,))

    def forget(self, file: str) -> None:
        """Drop an upload that never became a batch, so that its items can be sent anew."""
        with self._transaction() as database:
            database.execute("DELETE FROM items WHERE file = ?", (file,))
            database.execute("DELETE FROM uploads WHERE file = ?", (file,))

    def results(self, items: Iterable[str]) -> dict[str, bytes]:
        query = "SELECT id, result FROM items WHERE id = ? AND result IS NOT NULL"
        with self._transaction() as database:
            return dict(row for item in items for row in database.execute(query, (item,)))

    def remove(self, items: Iterable[str]) -> None:
        with self._transaction() as database:
            database.executemany("DELETE FROM items WHERE id = ?", zip(items))
