"""Reading what users pass to analysis (a run or a scored frame) as `Results`, and reading their columns."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from evalkit.analysis.results import NOT_SAMPLED, Results, RunInfo
from evalkit.criteria.built_ins import builtins
from evalkit.criteria.evaluator import ANY_CATEGORY, Measure, Scale
from evalkit.data.fields.matching import match_fields
from evalkit.data.fields.reading import read_fields
from evalkit.data.frames import to_polars
from evalkit.data.identity import IDENTITY, INPUTS, identify
from evalkit.data.messages.schema import Scope
from evalkit.data.score_columns import score_names
from evalkit.errors import DataError, SettingError, did_you_mean

# A Run, a Results, or a pandas, polars or pyarrow frame that `score` returned.
Scored = Any
_SHOWN = ("query", "response")


def as_results(source: Scored, evaluators: Sequence[Measure] = ()) -> Results:
    """The results of a run, or of a frame that `score` returned.

    A frame does not record its custom evaluators' scales and directions: `evaluators` supplies them.
    """
    if isinstance(source, Results):
        return source
    if isinstance(results := getattr(source, "results", None), Results):
        return results
    if isinstance(source, str):
        opener = "load" if Path(source).suffix[1:].isalpha() else "open_run"
        raise SettingError(f"Expected a run or a scored frame, not text. Use ek.{opener}({source!r}).")
    return _from_frame(source, {given.name: given for given in evaluators if isinstance(given, Measure)})


def find_measure(results: Results, name: str | Measure) -> Measure:
    """The evaluator that the user named, among those that scored these rows."""
    known = {measure.name: measure for measure in results.info.measures}
    wanted = name.name if isinstance(name, Measure) else str(name).removeprefix("builtin.")
    if wanted not in known:
        raise SettingError(
            f"{wanted!r} did not score these rows. They have: {', '.join(known)}."
            + did_you_mean(wanted, known)
        )
    return known[wanted]


def score_of(measure: Measure) -> pl.Expr:
    """An evaluator's scores as numbers. A category is 1 if it passes, and otherwise 0."""
    if measure.scale.kind != "categorical":
        return pl.col(measure.name)
    return pl.col(measure.name).cast(pl.String).is_in(list(measure.scale.passing)).cast(pl.Float64)


def cells(rows: pl.LazyFrame, measure: Measure) -> pl.DataFrame:
    """One evaluator's `score`, `passed`, `skipped` and `sampled`. Any other cell without a score is an error."""
    (_, passed, _, status), score = map(pl.col, measure.columns), score_of(measure)
    scored = (status == "scored") & score.is_finite()
    return rows.select(
        score=pl.when(scored).then(score),
        passed=pl.when(scored).then(passed.cast(pl.Boolean)),
        skipped=status.eq_missing("skipped"),
        sampled=status.ne_missing(NOT_SAMPLED),
    ).collect()


def text_column(rows: pl.LazyFrame, name: str) -> pl.Expr:
    """A text column, or nulls where the rows have none."""
    return (
        pl.col(name) if rows.collect_schema().get(name) == pl.String else pl.lit(None, pl.String).alias(name)
    )


def rows_at(rows: pl.LazyFrame, positions: pl.Series, **columns: pl.Expr) -> pl.DataFrame:
    """Columns of the rows at these positions, in that order, without holding the other rows' text."""
    wanted = positions.cast(pl.Int64).alias("row")
    # The index gives columns of constants their length.
    found = rows.with_row_index("_position").select(row=pl.col("_position").cast(pl.Int64), **columns)
    found = found.filter(pl.col("row").is_in(wanted.implode()))
    return wanted.to_frame().join(
        found.collect(engine="streaming"), on="row", how="left", maintain_order="left"
    )


def infer_measure(name: str, rows: pl.DataFrame) -> Measure:
    """The built-in of that name, if the scores fit it. Else a measure read from them, with no version."""
    unknown = Measure(name=name, scale=Scale("continuous"), threshold=None, version="")
    if rows.schema[name] == pl.String:
        passing = tuple(rows.filter(f"{name}_passed")[name].drop_nulls().unique().sort())
        return replace(
            unknown, scale=replace(ANY_CATEGORY, passing=passing), threshold=1 if passing else None
        )
    seen = cells(rows.lazy(), unknown).drop_nulls("score")
    scores = seen["score"].unique().to_list()
    passes, fails = (seen.filter(passed=outcome)["score"].to_numpy() for outcome in (True, False))
    measure = builtins().get(name) or unknown
    if scores and (min(scores) not in measure.scale or max(scores) not in measure.scale):
        measure = unknown
    if measure is unknown:
        if set(scores) <= {0, 1}:
            measure = replace(measure, scale=Scale("boolean", 0, 1))
        elif min(scores) >= 0 and max(scores) <= 1:
            measure = replace(measure, scale=Scale("continuous", 0, 1))
        if len(passes) and len(fails):
            measure = replace(measure, higher_is_better=bool(passes.mean() > fails.mean()))
    if measure.threshold is not None and (measure.passes(seen["score"]) == seen["passed"]).all():
        return measure
    if len(passes):
        return measure.with_threshold(float(passes.min() if measure.higher_is_better else passes.max()))
    return replace(measure, threshold=None)


def _typed(rows: pl.DataFrame, name: str, known: Measure | None) -> list[pl.Series]:
    """An evaluator's columns in their own types: a frame that has been through a CSV file holds only text."""
    passed = (
        rows[f"{name}_passed"].cast(pl.String).str.strip_chars().str.to_lowercase().str.strip_suffix(".0")
    )
    outcomes = {"true": True, "1": True, "false": False, "0": False}
    score = rows[name].str.strip_chars().replace("", None) if rows.schema[name] == pl.String else rows[name]
    numbers = score.cast(pl.Float64, strict=False)
    # Names are categories. A number written in another way, such as "4,5", is a mistake.
    is_named = (
        score.dtype == pl.String
        and name not in builtins()
        and score.count()
        and not score.str.contains(r"^[-+.\d]").any()
    )
    if known.scale.kind == "categorical" if known else is_named:
        numbers = score.cast(pl.String)
    elif numbers.count() < score.count():
        odd = score.filter(numbers.is_null()).drop_nulls()[0]
        raise DataError(
            f"The score column {name!r} holds {odd!r}, which is no number. Write scores as 0.5 or 4."
        )
    return [
        numbers,
        passed.replace_strict(outcomes, default=None, return_dtype=pl.Boolean),
        *(rows[f"{name}_{part}"].cast(pl.String) for part in ("reason", "status")),
    ]


def _from_frame(frame: Any, known: dict[str, Measure]) -> Results:
    rows = to_polars(frame)
    names = score_names(rows.columns)
    if not names:
        raise DataError(
            f"This frame has no score columns. It has: {', '.join(rows.columns)}. "
            "Pass a run, or the frame that ek.score returned."
        )
    known = {name: _decided(measure, rows) for name, measure in known.items() if name in names}
    rows = rows.with_columns(column for name in names for column in _typed(rows, name, known.get(name)))
    measures = tuple(known.get(name) or infer_measure(name, rows) for name in names)
    data = rows.drop(column for measure in measures for column in measure.columns)
    matched = match_fields(data)
    # Only whole conversations are given a NAME_at.
    is_whole = all(f"{name}_at" in rows.columns for name in names)
    scope: Scope = "conversation" if matched.is_conversation and is_whole else "turn"
    fields = read_fields(data, matched, scope, only={*INPUTS, *_SHOWN})
    if not set(IDENTITY) <= set(rows.columns):
        rows = rows.with_columns(identify(data, fields, scope, None))
    shown = [fields[name] for name in _SHOWN if name in fields.columns]
    info = RunInfo(scope=scope, rows=rows.height, measures=measures)
    return Results(rows.with_columns(shown).lazy(), info, is_frame=True)


def _decided(measure: Measure, rows: pl.DataFrame) -> Measure:
    """A function with no return annotation is what its scores show it to be: a check, categories or numbers."""
    if not measure.scale.provisional:
        return measure
    score, passed, *_ = _typed(rows, measure.name, None)
    is_text = score.dtype == pl.String
    parts = {
        "score": score.is_null().cast(pl.Float64).replace(1, None) if is_text else score,
        "boolean": passed.is_not_null(),
    }
    return measure.decided(pl.DataFrame(parts).with_columns(category=score if is_text else None).to_struct())
