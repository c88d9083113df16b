"""The rows that pass from one stage of an evaluation to the next."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import polars as pl

from evalkit.data.column_origins import TargetRecord, has_answers, is_simulation
from evalkit.data.columns import frame_of
from evalkit.data.fields.aliases import FIELDS
from evalkit.data.fields.column_paths import Table, column_in
from evalkit.data.fields.matching import FieldMap, match_fields
from evalkit.data.fields.reading import read_fields
from evalkit.data.frames import with_columns
from evalkit.data.messages.schema import Scope
from evalkit.errors import MappingError


@dataclass(frozen=True, eq=False)
class Rows:
    """A batch of rows that knows which column holds which field, and which columns the stages changed.

    Fields are matched once and read once, when they are first needed.

    >>> rows = Rows(pl.DataFrame({"Q": ["Why?"], "answer": [42]}), {"query": "Q"})
    >>> rows.read(["query", "response"]).row(0)
    ('Why?', '42')
    """

    table: pl.DataFrame
    # From field to column. None leaves a field unassigned.
    mapping: Mapping[str, Any] | None = None
    # Further fields that evaluators or a target's prompt read.
    extra: Collection[str] = ()
    # The first row's position in the dataset.
    start: int = 0
    # The fields of the dataset's first batch. Its choices hold for every later batch.
    first: FieldMap | None = None
    added: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    _read: dict[tuple[Scope, bool, str], pl.Series | None] = field(default_factory=dict, init=False)

    @property
    def height(self) -> int:
        return self.table.height

    @cached_property
    def fields(self) -> FieldMap:
        """Which column holds which field. Raises MappingError if the mapping does not fit."""
        if has_answers(self.table):
            return self._match_answered()
        if self.first is None:
            return match_fields(self.table, self.mapping, self.extra)
        with suppress(MappingError):
            return match_fields(self.table, {**(self.mapping or {}), **self._first_choices()}, self.extra)
        # A nested key that this batch lacks cannot be named in a mapping, but reads as null.
        return self.first

    def read(self, names: Iterable[str], scope: Scope = "turn", *, unanswered: bool = False) -> pl.DataFrame:
        """Those of these fields that the rows have, in the one shape. See `read_fields`."""
        keys = {name: (scope, unanswered, name) for name in names}
        if unread := [name for name, key in keys.items() if key not in self._read]:
            found = read_fields(
                self.table, self.fields, scope, unanswered=unanswered, offset=self.start, only=unread
            )
            self._read.update({keys[name]: found.get_column(name, default=None) for name in unread})
        columns = {name: column for name, key in keys.items() if (column := self._read[key]) is not None}
        return frame_of(columns, self.height)

    def with_columns(self, new: pl.DataFrame, without: Collection[str] = ()) -> "Rows":
        """The rows after a stage that added or replaced the `new` columns, and dropped some."""
        table = with_columns(self.table, new, without)
        return replace(
            self,
            table=table,
            added=tuple(name for name in dict.fromkeys([*self.added, *new.columns]) if name in table),
            dropped=tuple(name for name in (*self.dropped, *without) if name not in new.columns),
        )

    def next_batch(self, table: pl.DataFrame, start: int = 0) -> "Rows":
        """Further rows of the same dataset."""
        return Rows(table, self.mapping, self.extra, start, self.first or self.fields)

    def progress_label(self, doing: str) -> str:
        return f"{doing} from row {self.start + 1:,}" if self.start else doing

    def _first_choices(self) -> dict[str, str]:
        if self.first is None:
            return {}
        derived = ("query", "response") if self.first.is_conversation else ()
        return {name: path for name, path in self.first.sources.items() if name not in derived}

    def _match_answered(self) -> FieldMap:
        """The fields of rows that a target has answered. Each source of a mapping outranks those before it."""
        record = TargetRecord.of(self.table)
        mapping = {
            **self._chosen_before_answering(record),
            **self._from_target(record),
            # What `respond` was given names columns as they were before it. The record has them as they are now.
            **{
                name: to
                for name, to in (self.mapping or {}).items()
                if (name, to) not in record.mapping.items()
            },
        }
        fields = match_fields(self.table, mapping, self.extra)
        # A target that has returned will never finish a call that it left open, so that excuses nothing.
        return fields if record.offer_tools else replace(fields, available=fields.available - {"pending"})

    def _chosen_before_answering(self, record: TargetRecord) -> dict[str, Any]:
        """The dataset's columns that were matched or mapped then, as far as they are still there and wanted."""
        matched = {
            name: path
            for name, path in self._first_choices().items()
            if name not in self.added and not column_in(path, self.added)
        }
        table, wanted = Table(self.table), {*FIELDS, *self.extra}
        return {
            name: path and table.find(path)
            for name, path in {**matched, **record.sources}.items()
            if name in wanted and (not path or column_in(path, self.table.columns))
        }

    def _from_target(self, record: TargetRecord) -> dict[str, str]:
        """The fields among the columns that the target returned, and its answer, even if every call failed."""
        found: dict[str, str] = {}
        if record.returned:
            found |= match_fields(self.table.select(list(record.returned)), None, self.extra).sources
        if not is_simulation(self.table.columns):
            found |= {name: name for name in ("response", "messages") if name in self.table.columns}
        return found
