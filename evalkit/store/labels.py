"""People's labels, kept by answer, evaluator and author. They outlive the runs in which they were given."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from evalkit.store.workspace import Workspace, connect

_FILE = "labels.sqlite"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS labels (
    evaluator TEXT NOT NULL, answer TEXT NOT NULL, author TEXT NOT NULL, value TEXT NOT NULL, reason TEXT,
    scale TEXT NOT NULL, created TEXT NOT NULL, PRIMARY KEY (evaluator, answer, author)) WITHOUT ROWID;
"""
# A pass or fail, a score, or a category.
Value = bool | float | str


class Label(NamedTuple):
    evaluator: str
    # The hash of the row's content, from `data.identity.answer_keys`.
    answer: str
    author: str
    value: Value | None
    reason: str | None = None
    # The evaluator's scale at the time, as text. A score means nothing on another one.
    scale: str = ""


def put(home: Workspace, labels: Iterable[Label]) -> None:
    """Store labels, all or none. Each replaces its own author's earlier one, and a value of None removes that."""
    now = datetime.now(UTC).isoformat()
    with home.writing(), closing(connect(home.folder() / _FILE, _SCHEMA)) as database, database:
        for *key, value, reason, scale in labels:
            if value is None:
                database.execute("DELETE FROM labels WHERE (evaluator, answer, author) = (?, ?, ?)", key)
            else:
                row = (*key, msgspec.json.encode(value).decode(), reason, scale, now)
                database.execute("INSERT OR REPLACE INTO labels VALUES (?, ?, ?, ?, ?, ?, ?)", row)


def read(home: Workspace, evaluators: Sequence[str]) -> list[Label]:
    """Every label for these evaluators, oldest first."""
    if not (home.path / _FILE).exists():
        return []
    query = (
        "SELECT evaluator, answer, author, value, reason, scale FROM labels "
        f"WHERE evaluator IN ({','.join('?' * len(evaluators))}) ORDER BY created"
    )
    with home.writing(), closing(connect(home.path / _FILE, _SCHEMA)) as database:
        rows = database.execute(query, evaluators).fetchall()
    return [Label(name, key, by, msgspec.json.decode(value), *rest) for name, key, by, value, *rest in rows]
