"""The cells of one batch of rows, as they fill in, and the score columns that they become."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import Any

import polars as pl

from evalkit.criteria.checklist import ITEMS
from evalkit.criteria.evaluator import Measure, Verdict
from evalkit.data.column_origins import NOT_SAMPLED_REASON
from evalkit.store.journal import Journal

UNFINISHED = "Not scored: the run has not reached this row."
_TEXT_AMONG_SCORES = (
    "The function returned text, where other rows have scores. Return (score, reason) instead."
)


# An evaluator's name, row numbers, and the verdict that those rows get.
Finished = tuple[str, list[int], Verdict]

# A sheet has one column of verdicts for each evaluator, null where a cell is still open. Runs store it.
# Pass or fail is not stored but worked out on reading, so the threshold can change without scoring again.
_CELL_FIELDS: dict[str, Any] = {
    "score": pl.Float64,
    "reason": pl.String,
    "status": pl.String,
    "repeats": pl.List(pl.Float64),
    "boolean": pl.Boolean,
    "at": pl.Int64,
    "category": pl.String,
    "items": pl.String,
}
CELL = pl.Struct(_CELL_FIELDS)


def as_cells(frame: pl.DataFrame) -> pl.Series:
    """Cells from a frame that has some of their parts. A row without a status stays open."""
    parts = [
        (pl.col(name) if name in frame.columns else pl.lit(None)).cast(kind).alias(name)
        for name, kind in _CELL_FIELDS.items()
    ]
    return frame.select(pl.when(pl.col("status").is_not_null()).then(pl.struct(parts))).to_series()


class Sheet:
    """A column of cells for each evaluator. Single cells are buffered, and merged in when a column is read."""

    def __init__(self, cells: pl.DataFrame) -> None:
        self._cells = cells
        self._arrived: dict[str, dict[int, Sequence[Any]]] = {name: {} for name in cells.columns}

    def open_rows(self, name: str) -> pl.Series:
        """Which rows have no cell yet, as a mask."""
        return self._merged(name).is_null()

    def put(self, name: str, rows: Iterable[int], cell: Sequence[Any]) -> None:
        for row in rows:
            self._arrived[name][row] = cell

    def put_column(self, name: str, rows: pl.Series, cells: pl.Series) -> None:
        """Set the cells of these row numbers at once."""
        self._cells = self._cells.with_columns(_scattered(self._cells[name], rows, cells))

    def cells(self) -> pl.DataFrame:
        return pl.DataFrame([self._merged(name) for name in self._arrived])

    def _merged(self, name: str) -> pl.Series:
        if arrived := self._arrived[name]:
            self._arrived[name] = {}
            # A cached or journalled verdict may end before its last parts, and most verdicts leave those empty.
            columns = zip(_CELL_FIELDS, zip_longest(*arrived.values()), strict=False)
            parts = {part: values for part, values in columns if values.count(None) < len(values)}
            frame = pl.DataFrame(parts, {part: _CELL_FIELDS[part] for part in parts}, strict=False)
            self.put_column(name, pl.Series(list(arrived)), as_cells(frame))
        return self._cells[name]


def reopened(cells: pl.DataFrame, taken: pl.Series | None, *, retry: bool) -> pl.DataFrame:
    """The cells to start a round from: those of rows not `taken` are not sampled, and the rest may be open.

    Scores and skips always stay. Errors are opened again only to `retry` them.
    """
    final = ["scored", "skipped", *([] if retry else ["error"])]
    not_sampled = as_cells(pl.DataFrame({"status": "not_sampled", "reason": NOT_SAMPLED_REASON}))
    return cells.select(
        pl.when(pl.col(name).struct.field("status").is_in(final))
        .then(pl.col(name))
        .when(False if taken is None else ~taken)
        .then(pl.lit(not_sampled).first())
        .alias(name)
        for name in cells.columns
    )


def replay(cells: pl.DataFrame, journal: Journal) -> pl.DataFrame:
    """The cells, with those that were journalled since."""
    # Cells that an earlier version stored lack the newer parts.
    whole = (c if c.dtype == CELL else as_cells(c.struct.unnest()).alias(c.name) for c in cells)
    sheet = Sheet(pl.DataFrame(list(whole)))
    for _, finished in journal.items():
        for name, rows, cell in finished:
            sheet.put(name, rows, cell)
    return sheet.cells()


def _scattered(column: pl.Series, rows: pl.Series, values: pl.Series) -> pl.Series:
    # Series.scatter does not take structs.
    size = len(column)
    taken = pl.int_range(size, eager=True).scatter(rows, pl.int_range(size, size + len(rows), eager=True))
    return pl.concat([column, values.alias(column.name)]).gather(taken)


def score_columns(
    measure: Measure,
    given: Collection[str],
    *,
    repeated: bool = False,
    located: bool = False,
    unfinished: str = UNFINISHED,
) -> Mapping[str, pl.Expr]:
    """An evaluator's flat columns, from its column of cells. An open cell is an error, never a zero.

    `repeated` adds the spread of the repeats, and `located` the index of the first message at fault.
    """
    cell = pl.col(measure.name).struct
    score, status = cell.field("score"), cell.field("status")
    reason = cell.field("reason")
    if measure.scale.provisional:
        is_text = cell.field("category").is_not_null()
        score = pl.when(~is_text).then(score)
        status = pl.when(is_text).then(pl.lit("error")).otherwise(status)
        reason = pl.when(is_text).then(pl.lit(_TEXT_AMONG_SCORES)).otherwise(reason)
    passed = measure.passes(score)
    flat = (
        cell.field("category") if measure.scale.kind == "categorical" else score,
        pl.lit(None, pl.Boolean) if passed is None else passed,
        pl.when(status.is_null()).then(pl.lit(unfinished)).otherwise(reason),
        status.fill_null("error"),
    )
    columns = dict(zip(measure.columns, flat, strict=True))
    if measure.itemized:
        columns[items_column(measure.name)] = cell.field("items").str.json_decode(ITEMS)
    # Further columns of an earlier scoring, among the `given` ones, are replaced along with its scores.
    if located or all(name in given for name in (*measure.columns, at_column(measure.name))):
        columns[at_column(measure.name)] = pl.when(~flat[1]).then(cell.field("at"))
    if repeated or all(name in given for name in (measure.name, *noise_columns(measure.name))):
        each = cell.field("repeats").list
        low, high = (
            (each.min(), each.max()) if passed is None else map(measure.passes, (each.min(), each.max()))
        )
        columns |= zip(noise_columns(measure.name), (each.std(), low != high), strict=True)
    return columns


def at_column(name: str) -> str:
    """The column that scoring whole conversations adds."""
    return f"{name}_at"


def items_column(name: str) -> str:
    """The column in which a checklist has its verdict on each requirement."""
    return f"{name}_items"


def noise_columns(name: str) -> tuple[str, str]:
    """The columns that repeats add."""
    return f"{name}_spread", f"{name}_unstable"
