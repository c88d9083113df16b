"""The rows that a run would get, read and matched to fields by the run's own code."""

import threading
import warnings
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

import polars as pl

from evalkit.analysis.results import Results, RunInfo
from evalkit.data.messages.schema import Scope
from evalkit.data.rows import Rows
from evalkit.evaluation.pipeline import as_stored
from evalkit.evaluation.sources import as_source, batches

# Catching warnings swaps a global, so two readers must not overlap.
_CATCHING = threading.Lock()


class Reading(NamedTuple):
    """A source's batches, and what its reader warned of."""

    batches: list[pl.DataFrame]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, data: Any, scope: Scope | None = None) -> "Reading":
        source: Any = as_source(data)
        with _CATCHING, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            tables = list(batches(source, scope))
        notes = (str(each.message) for each in caught if each.category is UserWarning)
        return cls(tables, tuple(dict.fromkeys(notes)))


class RunRows(NamedTuple):
    table: pl.DataFrame
    # As in a run, the first batch decides which column holds which field.
    first: Rows

    @classmethod
    def of(
        cls, tables: Iterable[pl.DataFrame], mapping: Mapping[str, Any], extra: Collection[str] = ()
    ) -> "RunRows":
        every = list(tables)
        whole = every[0] if len(every) == 1 else pl.concat(every, how="diagonal_relaxed", rechunk=False)
        return cls(whole, Rows(every[0], dict(mapping), [*extra, *mapping]))

    def page(self, positions: range, scope: Scope, *, unanswered: bool = False) -> Results:
        """Results without scores, which hold these rows as a run would store them."""
        rows = self.first.next_batch(self.table.slice(positions.start, len(positions)), positions.start)
        stored = as_stored(rows, scope, unanswered=unanswered).table
        # A row's number is its position, so empty rows stand in for the earlier pages.
        padded = pl.concat([stored.clear(positions.start), stored], rechunk=False)
        return Results(padded.lazy(), RunInfo(scope=scope, mapping=rows.fields.sources))
