"""The verdicts that the embedded judge is unsure of: its close calls, and the rows on which it cannot tell."""

from collections.abc import Sequence

import polars as pl

from evalkit.analysis.results import Results
from evalkit.criteria.evaluator import Measure
from evalkit.data.identity import IDENTITY
from evalkit.judges.embedded.verdicts import CANNOT_TELL, CLOSE_CALL, CUT


def may_doubt(results: Results, measure: Measure) -> bool:
    """Whether the embedded judge may have given these verdicts. A frame does not record its judges."""
    return results.is_frame or measure.name in results.info.judge_notes


def is_close_call(results: Results, measure: Measure) -> pl.Expr:
    return _says(results, measure, CLOSE_CALL, "scored")


def find_doubtful(results: Results, measures: Sequence[Measure]) -> pl.DataFrame:
    """The position of each doubtful `row`: first those that are `undecided`, then the closest calls."""
    # The embedded judge gives no categories, and their columns hold text.
    measures = [each for each in measures if each.scale.kind != "categorical"]
    undecided = pl.any_horizontal(False, *(_says(results, each, CANNOT_TELL, "skipped") for each in measures))
    margins = [
        pl.when(is_close_call(results, each)).then((pl.col(each.name) - CUT).abs()) for each in measures
    ]
    margin = pl.min_horizontal(pl.lit(None, pl.Float64), *margins)
    return (
        results.rows.with_row_index("_position")
        .select(row="_position", undecided=undecided, margin=margin)
        .filter(pl.col("undecided") | pl.col("margin").is_not_null())
        .sort(~pl.col("undecided"), "margin", "row")
        .drop("margin")
        .collect(engine="streaming")
    )


def doubtful(results: Results, measures: Sequence[Measure]) -> pl.DataFrame:
    """The doubtful rows themselves, in that order."""
    positions = find_doubtful(results, measures).select(_position="row").lazy()
    rows = positions.join(results.rows.with_row_index("_position"), on="_position", maintain_order="left")
    return rows.drop("_position", *IDENTITY, strict=False).collect()


def _says(results: Results, measure: Measure, words: str, status: str) -> pl.Expr:
    _, _, reason, found = map(pl.col, measure.columns)
    if not may_doubt(results, measure):
        return pl.repeat(False, pl.len())
    return (found == status).and_(reason.str.contains(words, literal=True)).fill_null(False)
