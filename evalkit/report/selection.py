"""Which rows to show, and in what order. A row is named by its position in `Results.rows`."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import Any, Literal

import polars as pl
import polars.selectors as cs

from evalkit.analysis.results import NOT_SAMPLED, Results
from evalkit.criteria.evaluator import Measure
from evalkit.report.column_transforms import each_column, each_value
from evalkit.report.shown_columns import repeated_columns
from evalkit.report.wording import shown_reason
from evalkit.translation.messages import english_for

# "scored" is a score with no threshold to pass. A row as a whole takes the first of these that it has.
Outcome = Literal["failed", "error", "passed", "scored", "skipped", "not_sampled"]
OUTCOMES: tuple[Outcome, ...] = ("failed", "error", "passed", "scored", "skipped", "not_sampled")
Sort = Literal["failures", "order", "lowest", "highest"]
POSITION = "_row_position"
# Of a message, a tool call and a medium, each known by one field: the fields that are not what anyone wrote.
_BOOKKEEPING = {"role": {"role", "tool_call_id", "media"}, "arguments": {"id"}, "url": {"kind"}}


def outcome_of(measure: Measure) -> pl.Expr:
    """A cell's outcome, as its place in OUTCOMES."""
    return _outcome(*measure.columns)


@lru_cache
def _outcome(*columns: str) -> pl.Expr:
    _, passed, _, status = map(pl.col, columns)
    return (
        pl.when(status == "skipped")
        .then(OUTCOMES.index("skipped"))
        .when(status == NOT_SAMPLED)
        .then(OUTCOMES.index("not_sampled"))
        .when(status.ne_missing("scored"))
        .then(OUTCOMES.index("error"))
        .when(passed.is_null())
        .then(OUTCOMES.index("scored"))
        .when(passed)
        .then(OUTCOMES.index("passed"))
        .otherwise(OUTCOMES.index("failed"))
        .cast(pl.UInt8)
    )


def row_outcome(measures: Sequence[Measure]) -> pl.Expr:
    return pl.min_horizontal([*map(outcome_of, measures)] or pl.lit(OUTCOMES.index("skipped"), pl.UInt8))


def _count(measures: Sequence[Measure], outcome: Outcome) -> pl.Expr:
    return pl.sum_horizontal(pl.lit(0), *(outcome_of(each) == OUTCOMES.index(outcome) for each in measures))


def _holds(value: pl.Expr, dtype: Any, pattern: str) -> pl.Expr:
    """Whether a value matches, or any value inside it. Keys, and the bookkeeping of messages, do not count."""
    if isinstance(dtype, pl.List):
        return value.list.eval(_holds(pl.element(), dtype.inner, pattern)).list.any()
    if isinstance(dtype, pl.Struct):
        names = {field.name for field in dtype.fields}
        hidden = set().union(*(unseen for sign, unseen in _BOOKKEEPING.items() if sign in names))
        inner = (
            _holds(value.struct[at], f.dtype, pattern)
            for at, f in enumerate(dtype.fields)
            if f.name not in hidden
        )
        return pl.any_horizontal(value.is_null() & False, *inner)
    return (
        value.cast(pl.String).str.contains(pattern)
        if dtype in (pl.String, pl.Categorical, pl.Enum)
        else value.is_null() & False
    )


def _mentions(results: Results, word: str) -> pl.Expr:
    hidden = repeated_columns(results.info) | {measure.columns[3] for measure in results.info.measures}
    columns = [(name, dtype) for name, dtype in results.rows.collect_schema().items() if name not in hidden]
    pattern = f"(?i){pl.escape_regex(word)}"
    return pl.any_horizontal(
        pl.lit(False),
        *_in_translated_reasons(results, word),
        *(_holds(cs.by_name(name).as_expr(), dtype, pattern) for name, dtype in columns),
    )


def _in_translated_reasons(results: Results, word: str) -> Iterator[pl.Expr]:
    """For each evaluator, whether a reason that is stored in English has the word as it is shown."""
    phrases = [] if word.isascii() else english_for(word)
    for measure in results.info.measures if phrases else ():
        _, _, reason, status = measure.columns
        likely = results.rows.select(status, reason).filter(pl.col(reason).str.contains_any(phrases))
        cells = likely.unique().collect().iter_rows()
        found = [cell[1] for cell in cells if word in (shown_reason(results.info, measure, *cell) or "")]
        yield pl.col(reason).is_in(found)


def find_rows(
    results: Results,
    *,
    evaluator: str | None = None,
    outcome: Outcome | None = None,
    search: str = "",
    sort: Sort = "failures",
) -> pl.Series:
    """The positions of the rows that match, in order. `lowest` and `highest` sort by the evaluator's score.

    Without an evaluator, a row has an outcome if any of its cells has; but it has passed only if none failed.
    """
    measures = [each for each in results.info.measures if evaluator in (None, each.name)]
    rows = results.rows.with_row_index(POSITION)
    if outcome == "passed":
        rows = rows.filter(row_outcome(measures) == OUTCOMES.index(outcome))
    elif outcome:
        rows = rows.filter(_count(measures, outcome) > 0)
    for word in search.split():
        rows = rows.filter(_mentions(results, word))
    keys = []
    if sort == "failures":
        keys = [row_outcome(measures), -_count(measures, "failed").cast(pl.Int32)]
    elif sort != "order" and evaluator:
        keys = [pl.col(evaluator) if sort == "lowest" else -pl.col(evaluator)]
    named = {str(at): key for at, key in enumerate(keys)}
    return rows.select(POSITION, **named).collect().sort(*named, POSITION, nulls_last=True)[POSITION]


def batches_at(results: Results, positions: Sequence[int]) -> Iterator[pl.DataFrame]:
    """Those rows with a POSITION column, a batch at a time, in the order in which they are stored."""
    if positions:
        start = min(positions)
        rows = results.rows.slice(start, max(positions) - start + 1).with_row_index(POSITION, start)
        # Filtered text is a view that keeps all its neighbours in memory. A copy lets them go.
        copied = partial(each_value, kind=pl.String, change=lambda text: text + "")
        rows = each_column(rows.filter(pl.col(POSITION).is_in(positions)), copied)
        yield from rows.collect_batches(chunk_size=1_000)
