"""How the rows of an evaluator that gives categories divide among them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from evalkit.analysis.intervals import estimates, unit_means
from evalkit.analysis.results import Results
from evalkit.criteria.evaluator import Measure
from evalkit.formatting import percent

SHARES = pl.List(
    pl.Struct({"category": pl.String, "rows": pl.Int64} | dict.fromkeys(["share", "low", "high"], pl.Float64))
)
# A function may return a new text for every row. Only the commonest are listed.
MOST_CATEGORIES = 30


def shares(table: pl.DataFrame, measure: Measure) -> pl.DataFrame:
    """For each `group` of rows with a `unit` and a `category`: its `shares`, largest first, with 95% intervals."""
    table = table.select("group", "unit", "category").drop_nulls("category")
    seen = table.group_by("category").len().sort("len", "category", descending=[True, False])["category"]
    parts = []
    for category in measure.scale.categories or seen[:MOST_CATEGORIES]:
        rows = table.with_columns(value=pl.col("category") == category)
        counts = rows.group_by("group").agg(rows=pl.col("value").sum())
        parts.append(
            estimates(unit_means(rows), 0, 1).join(counts, on="group").with_columns(category=pl.lit(category))
        )
    if not parts:
        return table.select("group", shares=pl.lit(None, SHARES))
    ranked = pl.concat(parts).sort("mean", descending=True, maintain_order=True)
    each = pl.struct("category", "rows", pl.col("mean").alias("share"), "low", "high")
    return ranked.group_by("group").agg(shares=each).cast({"shares": SHARES})


def describe_shares(found: Sequence[Mapping[str, Any]] | None, most: int = 5) -> str:
    """
    >>> describe_shares([{"category": "late", "share": 0.75}, {"category": "wrong", "share": 0.25}], 1)
    'late 75%, and more'
    """
    seen = [f"{one['category']} {percent(one['share'])}" for one in found or () if one["share"]]
    return ", ".join([*seen[:most], *["and more"] * (len(seen) > most)])


def without_free_categories(results: Results, other: str = "other") -> Results:
    """The results with `other` for each category that was not named in advance, since it could quote a row."""
    hidden = [
        pl.when(pl.col(m.name).is_in(list(m.scale.passing)))
        .then(m.name)
        .when(pl.col(m.name).is_not_null())
        .then(pl.lit(other))
        for m in results.info.measures
        if m.scale.kind == "categorical" and not m.scale.categories
    ]
    names = {expression.meta.output_name() for expression in hidden}
    labels = {name: stored for name, stored in results.labels.items() if name not in names}
    return replace(results, rows=results.rows.with_columns(hidden), labels=labels)
