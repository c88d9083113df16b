"""Results with chosen scores, as a run would store them."""

import polars as pl

from evalkit.analysis.results import Results, RunInfo
from evalkit.criteria.evaluator import Measure, Scale
from evalkit.data.identity import identify

CORRECT = Measure(name="correct", scale=Scale("boolean", 0, 1), threshold=1)
QUALITY = Measure(name="quality", scale=Scale("ordinal", 1, 5), threshold=3)
OVERLAP = Measure(name="overlap", scale=Scale("continuous", 0, 1), threshold=0.5)
WORDS = Measure(name="words", scale=Scale("continuous"), threshold=None)
HARM = Measure(
    name="harm", family="safety", scale=Scale("ordinal", 0, 7), threshold=3, higher_is_better=False
)
MEASURES = {measure.name: measure for measure in (CORRECT, QUALITY, OVERLAP, WORDS, HARM)}


def score_columns(measure, values):
    """The four columns. A value is a score, "skipped", "not_sampled", or the reason for an error."""
    scores = pl.Series(
        [None if isinstance(value, str) else float(value) for value in values], dtype=pl.Float64
    )
    passed = (
        pl.Series([None] * len(scores), dtype=pl.Boolean)
        if measure.threshold is None
        else measure.passes(scores)
    )
    reasons = pl.Series(
        [value if isinstance(value, str) else "Because." for value in values], dtype=pl.String
    )
    status = reasons.replace_strict(
        {"Because.": "scored", "skipped": "skipped", "not_sampled": "not_sampled"},
        default="error",
        return_dtype=pl.String,
    )
    return dict(zip(measure.columns, (scores, passed, reasons, status), strict=True))


def results(info=None, measures=MEASURES, **columns):
    """Columns named after a measure are its scores. Rows get distinct queries, unless `query` is given."""
    scored = {name: columns.pop(name) for name in list(columns) if name in measures}
    height = len(next(iter(scored.values())))
    data = pl.DataFrame(
        {"query": pl.Series([f"Question {row}" for row in range(height)], dtype=pl.String)} | columns
    )
    rows = data.hstack(identify(data, data, "turn", None))
    for name, values in scored.items():
        rows = rows.with_columns(**score_columns(measures[name], values))
    return Results(
        rows.lazy(), RunInfo(rows=height, measures=tuple(measures[name] for name in scored), **info or {})
    )
