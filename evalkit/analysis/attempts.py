"""Reliability over several attempts at each case: pass^k (all passed) and pass@k (any passed).

A case is a row that a target answered several times, or a scenario that was simulated several times.
"""

import polars as pl

from evalkit.analysis.inputs import Scored, as_results, cells
from evalkit.analysis.intervals import estimates, unit_means
from evalkit.analysis.results import Results
from evalkit.data.column_origins import is_simulation
from evalkit.data.identity import CONTEXT, KEY, TRUTH
from evalkit.errors import SettingError


def find_attempts(results: Results) -> pl.DataFrame | None:
    """Each row's `case` and `attempt`, or None if the rows are not attempts."""
    schema = results.rows.collect_schema()
    if is_simulation(schema.names()):
        return results.rows.select(case="scenario", attempt="repeat").collect()
    if "attempt" not in schema or not schema["attempt"].is_numeric():
        return None
    # Two equal rows of the dataset are two cases, each with its own attempts.
    inputs = (KEY, CONTEXT, TRUTH)
    occurrence = pl.int_range(pl.len()).over(*inputs, "attempt")
    found = results.rows.select(case=pl.struct(*inputs, occurrence).hash(), attempt="attempt").collect()
    count = found["attempt"].n_unique()
    # A dataset may have a column of this name that means something else.
    is_complete = count > 1 and found["case"].n_unique() * count == found.height
    return found if is_complete or results.info.spec.get("attempts", 1) > 1 else None


def case_outcomes(table: pl.DataFrame, *within: str) -> pl.DataFrame:
    """One row for each case, from cells with their `case` and `attempt`.

    An attempt passes when all its scored rows do. Where an error leaves the answer open, it is null.
    """
    passed = pl.col("passed")
    # A skipped cell does not apply, so it decides nothing. An error is unknown, which Kleene logic carries.
    applicable = passed.filter(~pl.col("skipped"))
    attempts = table.filter("sampled").group_by(*within, "case", "attempt", maintain_order=True)
    outcomes = attempts.agg(
        passed=pl.when(~pl.col("skipped").all()).then(applicable.all(ignore_nulls=False)),
        skipped=pl.col("skipped").all(),
        unit=pl.col("unit").first(),
    )
    judged = passed.count() > 0
    return outcomes.group_by(*within, "case", maintain_order=True).agg(
        repeats=pl.len().cast(pl.Int64),
        scored=passed.count().cast(pl.Int64),
        passed=passed.sum().cast(pl.Int64),
        pass_rate=passed.mean(),
        all_passed=pl.when(judged).then(applicable.all(ignore_nulls=False)),
        any_passed=pl.when(judged).then(applicable.any(ignore_nulls=False)),
        unit=pl.col("unit").first(),
    )


def reliability(table: pl.DataFrame) -> list[pl.DataFrame]:
    """Tables by `group` of pass^k and pass@k with their intervals, and of k as `attempts`."""
    cases = case_outcomes(table, "group")
    # Keeping a case for only the share that it settles would let errors raise the other.
    settled = cases.drop_nulls(["all_passed", "any_passed"])
    shares = [
        estimates(unit_means(settled.with_columns(value=f"{kind}_passed")), 0, 1)
        .drop("units")
        .rename({"mean": f"{kind}_passed", "low": f"{kind}_low", "high": f"{kind}_high"})
        for kind in ("all", "any")
    ]
    return [*shares, cases.group_by("group").agg(attempts=pl.col("repeats").max())]


def by_scenario(source: Scored) -> pl.DataFrame:
    """For each scenario of a simulation and each evaluator: whether all repeats passed, and whether any did.

    A repeat passes when all its scored rows do. Where an error leaves the answer open, it is null.
    """
    results = as_results(source)
    if not is_simulation(results.rows.collect_schema().names()):
        raise SettingError("These rows are not simulated conversations. Use summary(by=...) for other data.")
    attempts = results.rows.select(case="scenario", attempt="repeat", unit=0).collect()
    return pl.concat(
        case_outcomes(attempts.hstack(cells(results.rows, measure))).select(
            pl.col("case").alias("scenario"),
            pl.lit(measure.name).alias("evaluator"),
            pl.exclude("case", "unit"),
        )
        for measure in results.info.measures
    )
