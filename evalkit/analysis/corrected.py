"""The pass rate that people would give, from the judge's verdicts on all rows and their labels on a few.

This is prediction-powered inference in its post-stratified form: the labels show how many of the judge's
passes, and how many of its fails, really pass, and the whole run shows how many there are of each.
"""

import math

import polars as pl

from evalkit.analysis.inputs import Scored
from evalkit.analysis.intervals import Interval, estimate, unit_means
from evalkit.analysis.labels import Labels, Passing, labelled
from evalkit.criteria.evaluator import Measure


def corrected_pass_rate(
    source: Scored,
    name: str | Measure,
    labels: Labels = None,
    *,
    passing: Passing = None,
    cluster: str | None = None,
) -> pl.DataFrame:
    """The scored rows' pass rate, corrected for the judge's bias, with a 95% interval, in one row.

    The labelled rows must be a random sample. Sampling the judge's fails more heavily than its passes is
    fine; choosing the rows that look wrong is not. The arguments are as in `agreement`.
    The columns are `pass_rate`, `low`, `high`, `judge_pass_rate`, `label_pass_rate`, the counts and a `note`.
    """
    found = labelled(source, name, labels, passing, cluster)
    found.require_outcomes()
    scored, pairs = found.rows.drop_nulls("score"), found.pairs
    judged = _rate(scored, "passed")
    notes = [found.reading, "The labelled rows are taken to be a random sample."]
    strata = []
    for verdict, share in ((True, judged.mean), (False, 1 - judged.mean)):
        sample = pairs.filter(passed=verdict)
        strata.append(_rate(sample, "label_passed") if sample.height else Interval(float(verdict), 0, 1))
        if share and sample.is_empty():
            notes.append(
                f"The judge's {'passes' if verdict else 'fails'} have no label and stand uncorrected."
            )
    if scored.height < found.rows.height:
        notes.append(f"{scored.height} of {found.rows.height} scored.")
    rate, low, high = _combined(judged, *strata)
    row = {"evaluator": found.measure.name, "pass_rate": rate, "low": low, "high": high}
    row |= {"judge_pass_rate": judged.mean, "label_pass_rate": pairs["label_passed"].mean()}
    row |= {"labelled": pairs.height, "scored": scored.height, "rows": found.rows.height}
    return pl.DataFrame([row | {"note": " ".join(notes)}])


def _rate(rows: pl.DataFrame, column: str) -> Interval:
    return estimate(unit_means(rows.with_columns(group=0, value=column)), 0, 1)


def _combined(judged: Interval, of_passes: Interval, of_fails: Interval) -> Interval:
    """The weighted sum. The three rates' margins add in quadrature on each side, as in Newcombe's method."""
    parts = ((judged.mean, of_passes), (1 - judged.mean, of_fails), (of_passes.mean - of_fails.mean, judged))
    shifts = [
        sorted((slope * (rate.low - rate.mean), slope * (rate.high - rate.mean))) for slope, rate in parts
    ]
    down, up = (math.hypot(*side) for side in zip(*shifts, strict=True))
    mean = judged.mean * of_passes.mean + (1 - judged.mean) * of_fails.mean
    return Interval(mean, max(0.0, mean - down), min(1.0, mean + up))
