"""Is the candidate better than the baseline, and which rows changed?"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from evalkit.analysis.inputs import Scored, as_results, rows_at, text_column
from evalkit.analysis.intervals import unit_means
from evalkit.analysis.pairing import Pair, pair
from evalkit.analysis.significance import Difference, holm, paired, unpaired
from evalkit.criteria.evaluator import Measure
from evalkit.errors import SettingError

FEWEST_UNITS = 10
LEVEL = 0.05
# A candidate that leaves this much more of its rows unscored is never called improved.
MATERIAL_SHARE = 0.05

_COMPARISON = pl.Schema(
    {"evaluator": pl.String}
    | dict.fromkeys(["delta", "low", "high", "p_value"], pl.Float64)
    | {"n": pl.Int64, "verdict": pl.String, "candidate": pl.String}
    | dict.fromkeys(
        ["baseline_mean", "candidate_mean", "baseline_pass_rate", "candidate_pass_rate"], pl.Float64
    )
    | {"paired": pl.Boolean, "test": pl.String, "p_unadjusted": pl.Float64}
    | dict.fromkeys(["fixed", "broken", "baseline_unscored", "candidate_unscored"], pl.Int64)
    | {"baseline_unmatched": pl.Int64, "candidate_unmatched": pl.Int64, "note": pl.String}
)


def compare(
    baseline: Scored,
    *candidates: Scored,
    cluster: str | None = None,
    key: str | None = None,
    evaluators: Sequence[Measure] = (),
) -> pl.DataFrame:
    """Each candidate's mean score less the baseline's, with a 95% interval, a p-value and a verdict.

    Args:
        baseline: A run, or a frame from `score`.
        candidates: The runs or frames to compare with it.
        cluster: A column whose equal values count as one unit, as in `summary`.
        key: The column that pairs rows. By default they are paired by their inputs.
        evaluators: The custom evaluators of scored frames, which do not record scales and directions.

    Returns:
        A row for each candidate and shared evaluator: the `verdict`; `delta`, `low` and `high`; `n` independent
        units; `p_value`, corrected for all the tests in the table, and `p_unadjusted`; whether the test was
        `paired`; the rows `fixed` and `broken`; each side's unscored and unmatched rows; and a `note` on what
        else differs between the runs.
    """
    listed = [run for given in candidates for run in (given if isinstance(given, list | tuple) else [given])]
    if not listed:
        raise SettingError("compare needs a baseline and at least one candidate: ek.compare(before, after).")
    base, *others = (as_results(run, evaluators) for run in (baseline, *listed))
    names = [run.info.name for run in others]
    table: list[dict[str, Any]] = []
    for number, run in enumerate(others, 1):
        label = run.info.name if names.count(run.info.name) == 1 else run.info.id
        both = pair(base, run, cluster, key)
        table += [
            _comparison_row(both, measure) | {"candidate": label or f"candidate {number}"}
            for measure in both.measures
        ]
    for row, p_value in zip(table, holm([row.get("p_unadjusted") for row in table]), strict=True):
        row["p_value"] = p_value
        if p_value is not None and p_value >= LEVEL:
            row["verdict"] = "inconclusive"
    return pl.DataFrame(table, schema=_COMPARISON)


def flipped(
    baseline: Scored, candidate: Scored, *, key: str | None = None, limit: int | None = None
) -> pl.DataFrame:
    """The rows that went from pass to fail ("broken", first) or back ("fixed"), with both answers.

    Repeated rows are listed once, if their share of passes changed, by a repeat that shows the change.
    `key` is the column that pairs rows, as in `compare`. `limit` keeps that many rows at most for each evaluator.
    """
    both = pair(baseline, candidate, key=key)
    tables = []
    for measure in both.measures:
        table = _flips(_matched(*both.cells(measure)), measure).sort("change", "candidate_row")[:limit]
        if not both.is_comparable(measure.name):
            table = table.clear()
        for side, run in zip(("baseline", "candidate"), both.runs, strict=True):
            shown = {
                f"{side}_score": pl.col(measure.name),
                f"{side}_response": text_column(run.rows, "response"),
                f"{side}_reason": text_column(run.rows, measure.columns[2]),
            }
            found = rows_at(run.rows, table[f"{side}_row"], query=text_column(run.rows, "query"), **shown)
            table = table.with_columns(found.drop("row").get_columns())
        tables.append(table.with_columns(evaluator=pl.lit(measure.name)))
    parts = ("score", "response", "reason", "row")
    sides = [f"{side}_{part}" for part in parts for side in ("baseline", "candidate")]
    return pl.concat(tables)["evaluator", "change", "query", *sides].sort("change", maintain_order=True)


def _comparison_row(both: Pair, measure: Measure) -> dict[str, Any]:
    """One row of the table, with the verdict that it gets if its corrected p-value is small enough."""
    before, after = both.cells(measure)
    span = _span(measure, before, after)
    if both.is_paired:
        before, after = before.filter("matched"), after.filter("matched")
    row, difference = (_paired if both.is_paired else _unpaired)(before, after, measure, span)
    row |= {"evaluator": measure.name, "paired": both.is_paired, "verdict": "too_few_rows"}
    for side, rows, unmatched in zip(("baseline", "candidate"), (before, after), both.unmatched, strict=True):
        row |= {f"{side}_unscored": rows["score"].null_count(), f"{side}_unmatched": unmatched}
    notes = both.caveats(measure.name)
    if not both.is_comparable(measure.name):
        row |= {"verdict": "inconclusive", "fixed": None, "broken": None}
    elif difference is not None:
        # On an open scale, scores that are all equal give no hint of how far they could differ.
        row |= difference._asdict() if span else {"delta": difference.delta}
        if row["n"] >= FEWEST_UNITS:
            row |= {"p_unadjusted": difference.p, "verdict": _direction(difference, measure)}
    if doubt := _reason_to_withhold(row, measure, before, after, span):
        row["verdict"] = "inconclusive"
    return row | {"note": " ".join([doubt, *notes]).strip() or None}


def _reason_to_withhold(
    row: dict[str, Any], measure: Measure, before: pl.DataFrame, after: pl.DataFrame, span: float
) -> str:
    """Why a difference, though real, cannot be given its verdict; or nothing."""
    outcomes = pl.concat([before["passed"], after["passed"]]).drop_nulls().n_unique()
    if row["verdict"] in ("improved", "degraded") and not measure.version and outcomes < 2:
        return "These frames do not show whether higher is better. Pass the evaluator in evaluators=[...]."
    was, now = (rows["score"].null_count() / max(rows.height, 1) for rows in (before, after))
    # Less than a material share still matters if the worst scores on those rows would undo the gain.
    if row["verdict"] == "improved" and now - was >= min(MATERIAL_SHARE, abs(row["delta"]) / span) - 1e-12:
        return f"Not called improved: {now:.1%} of the candidate's rows are unscored, against {was:.1%}."
    return ""


def _paired(
    before: pl.DataFrame, after: pl.DataFrame, measure: Measure, span: float
) -> tuple[dict[str, Any], Difference | None]:
    pairs = _matched(before, after)
    weight = pl.col("weight")

    def mean(value: pl.Expr) -> pl.Expr:
        return ((value * weight).sum() / weight.filter(value.is_not_null()).sum()).fill_nan(None)

    changes = pairs.select("unit", "weight", value=pl.col("candidate_mean") - pl.col("baseline_mean"))
    if changes["unit"].n_unique() < changes.height:
        changes = changes.group_by("unit").agg(mean(pl.col("value")), weight.sum())
    # Rounding error in a mean of repeats must not pass for a change.
    changes = changes.with_columns(
        value=pl.when(pl.col("value").abs() > span * 1e-12).then("value").otherwise(0)
    )
    figures = [f"{side}_{part}" for side in ("baseline", "candidate") for part in ("mean", "pass_rate")]
    flips = _flips(pairs, measure)["change"]
    binary = measure.scale.kind == "boolean" and (changes["weight"] == 1).all()
    row = pairs.select(mean(pl.col(name)) for name in figures).row(0, named=True) | {
        "n": changes.height,
        "test": "McNemar exact" if binary else "paired permutation",
        "fixed": (flips == "fixed").sum(),
        "broken": (flips == "broken").sum(),
    }
    return row, paired(changes, span) if changes.height else None


def _unpaired(
    before: pl.DataFrame, after: pl.DataFrame, measure: Measure, span: float
) -> tuple[dict[str, Any], Difference | None]:
    ours, theirs = (unit_means(rows.with_columns(group=0, value="score")) for rows in (before, after))
    row: dict[str, Any] = {"n": min(ours.height, theirs.height), "test": "unpaired permutation"}
    for side, rows in (("baseline", before), ("candidate", after)):
        row |= {f"{side}_mean": rows["score"].mean(), f"{side}_pass_rate": rows["passed"].mean()}
    return row, unpaired(ours, theirs, span) if row["n"] else None


def _matched(before: pl.DataFrame, after: pl.DataFrame) -> pl.DataFrame:
    """One row for each identity that both runs scored. Its weight is its rows, as in a summary's mean."""

    def collapsed(rows: pl.DataFrame, side: str) -> pl.DataFrame:
        scored = rows.drop_nulls(["identity", "score"]).select(
            "identity",
            "unit",
            mean="score",
            pass_rate=pl.col("passed").cast(pl.Float64),
            rows=pl.lit(1.0),
            passing=pl.when("passed").then("row"),
            failing=pl.when(~pl.col("passed")).then("row"),
        )
        if scored["identity"].n_unique() < scored.height:
            scored = scored.group_by("identity").agg(
                pl.col("mean", "pass_rate").mean(),
                pl.col("rows").sum(),
                pl.col("unit", "passing", "failing").min(),
            )
        return scored.select("identity", pl.exclude("identity").name.prefix(f"{side}_"))

    pairs = collapsed(before, "baseline").join(collapsed(after, "candidate"), on="identity")
    # The runs may group their rows differently, as when only one has conversation ids. The coarser is safe.
    unit = min("baseline_unit", "candidate_unit", key=lambda name: pairs[name].n_unique())
    return pairs.with_columns(unit=unit, weight=(pl.col("baseline_rows") + pl.col("candidate_rows")) / 2)


def _flips(pairs: pl.DataFrame, measure: Measure) -> pl.DataFrame:
    passes = pl.col("candidate_pass_rate") - pl.col("baseline_pass_rate")
    gain = (pl.col("candidate_mean") - pl.col("baseline_mean")) * (1 if measure.higher_is_better else -1)
    fixed = passes > 0
    # The score has to move the same way, or a new threshold alone would flip rows.
    return pairs.filter(passes * gain > 0).select(
        change=pl.when(fixed).then(pl.lit("fixed")).otherwise(pl.lit("broken")),
        baseline_row=pl.when(fixed).then("baseline_failing").otherwise("baseline_passing").cast(pl.Int64),
        candidate_row=pl.when(fixed).then("candidate_passing").otherwise("candidate_failing").cast(pl.Int64),
    )


def _direction(difference: Difference, measure: Measure) -> str:
    if difference.low <= 0 <= difference.high:
        return "inconclusive"
    return "improved" if (difference.delta > 0) == measure.higher_is_better else "degraded"


def _span(measure: Measure, before: pl.DataFrame, after: pl.DataFrame) -> float:
    """The width of the scale. The scores seen stand in for an open end."""
    ends = [end for end in (measure.scale.low, measure.scale.high) if end is not None]
    values = np.concatenate([ends, before["score"].drop_nulls(), after["score"].drop_nulls()])
    return float(np.ptp(values)) if len(values) else 0.0
