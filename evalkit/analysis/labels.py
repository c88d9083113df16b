"""People's labels beside a judge's scores, read as pass or fail."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import polars as pl

from evalkit.analysis.inputs import Scored, as_results, cells, find_measure
from evalkit.analysis.label_values import BLANKS, PASS_WORDS, YES_OR_NO, outcomes, values_of
from evalkit.analysis.results import Results, StoredLabels
from evalkit.analysis.units import require_columns, units
from evalkit.criteria.evaluator import Measure
from evalkit.errors import DataError, SettingError

# A column's name, or one label for each row (a list, an array or a series) with None where there is none.
Labels = str | Sequence[Any] | pl.Series | None
# The label that means pass, or several.
Passing = str | float | Sequence[str | float] | None

_SAME_CATEGORY = "A label agrees if it is the same category."


@dataclass(frozen=True)
class Labelled:
    """Each row's `row`, `unit`, `score`, `passed`, `label` (a number, as scores run) and `label_passed`.

    `outcome` and `label_outcome` are what has to be equal to agree: "pass" or "fail", or else a category.
    """

    results: Results
    measure: Measure
    rows: pl.DataFrame
    # How the labels were read, in a sentence.
    reading: str
    by_category: bool
    # Each author's own labels, if the labels are those of the workspace.
    stored: StoredLabels | None

    @property
    def pairs(self) -> pl.DataFrame:
        """The rows that have both a score and a label."""
        return self.rows.drop_nulls(["score", "label"])

    def beside(self, scores: pl.LazyFrame) -> "Labelled":
        """With the evaluator's cells in `scores`, which has a row for each of these."""
        found = cells(scores, self.measure)
        outcome = _as_words(found["passed"])
        if self.by_category:
            outcome = _text(scores.select(self.measure.name).collect().to_series(), self.measure)
        return replace(self, rows=self.rows.hstack(found).with_columns(outcome=outcome))

    def check_direction(self, labels: Labels, passing: Passing) -> None:
        """For a harm, "true" may mean harmful or fine. The judge's verdicts raise that question, never settle it."""
        measure = self.measure
        if passing is None and labels is not None and not measure.higher_is_better and _opposed(self.pairs):
            raise SettingError(
                f"{self.reading} Read so, the labels contradict most of {measure.name}'s passes and fails. "
                "Say which label means pass, such as passing=False or passing=1."
            )

    def reason_of(self, row: int) -> str | None:
        """Why people gave a row its stored label. The reasons of those who were outvoted are left out."""
        if not self.stored or row not in self.stored.agreed:
            return None
        labels = self.stored.by_row[row]
        agreed, *given = outcomes([self.stored.agreed[row], *values_of(labels)], self.measure)
        reasons = (label.reason for label, outcome in zip(labels, given, strict=True) if outcome == agreed)
        return " ".join(filter(None, reasons)) or None

    def require_outcomes(self) -> None:
        if self.pairs["outcome"].has_nulls():
            raise SettingError(
                f"{self.measure.name} has no threshold, so no row passes or fails. Give it one."
            )
        if self.pairs["label_outcome"].has_nulls():
            raise SettingError(self.reading)


def labelled(
    source: Scored, name: str | Measure, labels: Labels, passing: Passing, cluster: str | None = None
) -> Labelled:
    """An evaluator's cells beside the labels. At least one row has both."""
    results = as_results(source)
    measure = find_measure(results, name)
    found = given_labels(results, measure, labels, passing, cluster).beside(results.rows)
    if found.pairs.is_empty():
        raise DataError(
            f"No row has both a {measure.name} score and a label: {found.rows['score'].count()} are scored and "
            f"{found.rows['label'].count()} are labelled. Label some of the scored rows."
        )
    found.check_direction(labels, passing)
    return found


def given_labels(
    results: Results, measure: Measure, labels: Labels, passing: Passing, cluster: str | None = None
) -> Labelled:
    """Every row's label, without any scores yet."""
    rows = units([results.rows], cluster)[0].with_row_index("row")
    own, stored = f"{measure.name}_label", results.labels.get(measure.name) if labels is None else None
    has_own = own in results.rows.collect_schema() and not (stored and stored.column == own)
    if labels is None and not (stored or has_own):
        raise SettingError(
            f"No row has a label for {measure.name}. Name a column with labels=, or add some with run.label."
        )
    column = _column(results, stored.column if stored else own if labels is None else labels, rows.height)
    read, reading = _read(_text(column, measure), measure, passing, on_scale=bool(stored))
    if stored and has_own:
        read, reading = _with_own(read, reading, _column(results, own, rows.height), measure, passing)
    return Labelled(results, measure, rows.hstack(read), reading, reading.endswith(_SAME_CATEGORY), stored)


def _column(results: Results, labels: Labels, height: int) -> pl.Series:
    if isinstance(labels, str):
        require_columns(results.rows, [labels], "labels")
        return results.rows.select(labels).collect().to_series()
    if isinstance(labels, Mapping) or not isinstance(labels, Iterable):
        raise SettingError(f"labels= takes a column's name or a list, not a {type(labels).__name__}.")
    given = _series(labels)
    if len(given) != height:
        raise SettingError(
            f"There are {len(given)} labels for {height} rows. Give one for each row, in order, "
            "with None where a row has none."
        )
    return given


def _series(values: Any) -> pl.Series:
    """Any sequence as text, since people's labels mix numbers, words and gaps."""
    if isinstance(values, pl.Series):
        return values
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)


def _text(values: pl.Series, measure: Measure) -> pl.Series:
    """Labels in one spelling, so that 1, 1.0 and "1" are the same label."""
    if values.dtype.is_nested():
        raise DataError(
            f"The labels are of type {values.dtype}. Give one number, Boolean or word for each row."
        )
    # "none" is a common category, and otherwise a gap.
    kept = (
        {name.lower() for name in (*measure.scale.categories, "none")}
        if measure.scale.kind == "categorical"
        else ()
    )
    return (
        values.cast(pl.String)
        .str.strip_chars()
        .str.to_lowercase()
        .str.strip_suffix(".0")
        .replace([blank for blank in BLANKS if blank not in kept], [None])
    )


def _with_own(
    read: pl.DataFrame, reading: str, column: pl.Series, measure: Measure, passing: Passing
) -> tuple[pl.DataFrame, str]:
    """The stored labels, and for the other rows those of the data's own column."""
    try:
        own, own_reading = _read(_text(column, measure), measure, passing)
    except (DataError, SettingError):
        return read, f"{reading} The column {column.name} cannot be read as labels, and is left out."
    if own["label_outcome"].count() < own["label"].count():
        return read, f"{reading} The column {column.name} is on another scale, and is left out."
    both = read.select(pl.coalesce(name, own[name]) for name in read.columns)
    if own_reading != reading:
        # Scores and passes do not rank together.
        both = both.with_columns(label=(pl.col("label_passed") == measure.higher_is_better).cast(pl.Float64))
    return both, f"Stored labels come before those of the column {column.name}. {own_reading}"


def _as_words(passed: pl.Series) -> pl.Series:
    return passed.replace_strict({True: "pass", False: "fail"}, default=None, return_dtype=pl.String)


def _read(
    text: pl.Series, measure: Measure, passing: Passing, *, on_scale: bool = False
) -> tuple[pl.DataFrame, str]:
    """Each row's `label`, `label_passed` and `label_outcome`, and how they were read in a sentence."""
    scale, seen = measure.scale, set(text.drop_nulls())
    if scale.kind != "categorical" or passing is not None or (scale.passing and seen <= set(PASS_WORDS)):
        label, passed, reading = _read_passes(text, measure, passing, on_scale)
        return pl.DataFrame(
            {"label": label, "label_passed": passed, "label_outcome": _as_words(passed)}
        ), reading
    if scale.categories and (unknown := seen - {name.lower() for name in scale.categories}):
        raise DataError(
            f"The label {min(unknown)!r} is no category of {measure.name}: {', '.join(scale.categories)}."
        )
    passed = text.is_in([name.lower() for name in scale.passing])
    read = pl.DataFrame({"label": passed.cast(pl.Float64), "label_passed": passed, "label_outcome": text})
    return read, _SAME_CATEGORY


def _read_passes(
    text: pl.Series, measure: Measure, passing: Passing, on_scale: bool
) -> tuple[pl.Series, pl.Series, str]:
    """The labels as numbers that run the way scores do, whether each is a pass, and that rule in words."""
    seen = text.drop_nulls().unique().sort()
    numbers = text.replace(YES_OR_NO).cast(pl.Float64, strict=False)
    numeric = numbers.count() == text.count()
    if passing is not None:
        wanted = _text(_series([passing] if isinstance(passing, str | Real) else passing), measure)
        if len(seen) > 1 and not seen.is_in(wanted.implode()).any():
            raise SettingError(f"No label is {passing!r}. The labels are: {', '.join(seen.head(12))}.")
        outcome, reading = text.is_in(wanted.implode()), f"Labels of {', '.join(wanted)} count as a pass."
        graded = numeric and len(seen) > 2
    elif set(seen) <= set(PASS_WORDS):
        outcome = text.replace_strict(PASS_WORDS, default=None, return_dtype=pl.Boolean)
        reading, graded = 'Labels of "true" or "pass" count as a pass.', False
    elif not numeric:
        raise DataError(
            f"Cannot tell which labels mean pass among: {', '.join(seen.head(12))}. Name them, "
            f"such as passing={seen[0]!r}, or use numbers or True and False."
        )
    elif set(numbers.drop_nulls().unique()) <= {0, 1} and not (on_scale and measure.scale.kind != "boolean"):
        outcome, graded = numbers == int(measure.higher_is_better), False
        reading = f"Labels of {'1 or yes' if measure.higher_is_better else '0 or no'} count as a pass."
    elif measure.threshold is not None and all(
        value in measure.scale for value in numbers.drop_nulls().unique()
    ):
        outcome, graded = measure.passes(numbers), True
        side = "more" if measure.higher_is_better else "less"
        reading = f"Labels are read on {measure.name}'s scale: {measure.threshold:g} or {side} is a pass."
    else:
        outcome, graded = pl.repeat(None, len(text), dtype=pl.Boolean, eager=True), True
        reading = (
            "The threshold does not apply to these labels. Name those that pass, such as passing=[4, 5]."
        )
    return numbers if graded else (outcome == measure.higher_is_better).cast(pl.Float64), outcome, reading


def _opposed(pairs: pl.DataFrame) -> bool:
    """Whether two-valued labels differ from the judge on most rows of each of its verdicts."""
    differ = (
        pairs.drop_nulls("passed")
        .group_by("passed")
        .agg(share=(pl.col("passed") != pl.col("label_passed")).mean())
    )
    return (
        pairs["label"].n_unique() <= 2
        and differ.height > 0
        and bool((differ["share"].fill_null(0) > 0.5).all())
    )
