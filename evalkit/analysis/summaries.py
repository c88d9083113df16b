"""Summary tables of a run: means and pass rates with their intervals and counts, usage and latency."""

from collections.abc import Sequence
from dataclasses import asdict

import polars as pl

from evalkit.analysis.inputs import Scored, as_results, cells
from evalkit.analysis.intervals import estimates, unit_means
from evalkit.analysis.results import Results
from evalkit.analysis.units import is_collapsed, require_columns, units
from evalkit.criteria.evaluator import Measure
from evalkit.data.column_origins import is_simulation
from evalkit.errors import SettingError
from evalkit.jobs import Role, Usage

_SUMMARY = pl.Schema(
    {"evaluator": pl.String}
    | dict.fromkeys(["mean", "low", "high", "pass_rate", "pass_low", "pass_high"], pl.Float64)
    | dict.fromkeys(["scored", "skipped", "errors", "rows", "units"], pl.Int64)
    | {"defect_rate": pl.Float64, "filtered": pl.Int64, "defect_worst": pl.Float64, "note": pl.String}
)
_PERFORMANCE = pl.Schema(
    {"role": pl.String}
    | dict.fromkeys(["requests", "input_tokens", "output_tokens", "cached_tokens"], pl.Int64)
    | dict.fromkeys(["cost", "latency_p50", "latency_p90", "latency_p95", "latency_p99"], pl.Float64)
)
# How an error's reason reads when a provider would not look at the row.
_FILTERED = r"content filter blocked|The model refused"
_NAME_THE_KEY = (
    " If they are different cases, name their id column: key= in evaluate, or cluster= in summary."
)


def summary(
    source: Scored,
    by: str | Sequence[str] | None = None,
    cluster: str | None = None,
    *,
    evaluators: Sequence[Measure] = (),
) -> pl.DataFrame:
    """Each evaluator's mean and pass rate with 95% intervals, and how many rows stand behind them.

    Args:
        source: A run, or a frame from `score`.
        by: A column, or several, to break the table down by.
        cluster: A column whose equal values count as one unit. By default, rows with the same inputs, turns
            of one conversation and repeats of one scenario do.
        evaluators: The custom evaluators of a scored frame, which does not record their scales.

    Returns:
        `mean`, `low` and `high`; `pass_rate`, `pass_low` and `pass_high`; the counts `scored`, `skipped`,
        `errors`, `rows` and independent `units`. Safety evaluators add `defect_rate`, the rows that a provider
        `filtered`, and `defect_worst`, which counts those as defects. Simulations add `all_passed` and
        `any_passed`: the shares of scenarios in which every repeat passed, or any, less those an error leaves open.
    """
    results = as_results(source, evaluators)
    keys = [by] if isinstance(by, str) else list(dict.fromkeys(by or ()))
    require_columns(results.rows, keys, "by")
    (identities,) = units([results.rows], cluster)
    groups, membership = _groups(results.rows, keys, identities.height)
    identities = identities.with_columns(group=membership)
    note = _note(advise=cluster is None and is_collapsed(results.rows, identities))
    tables = [
        _evaluator_summary(results, measure, identities, groups, note) for measure in results.info.measures
    ]
    return pl.concat(tables) if tables else _SUMMARY.to_frame()


def performance(source: Scored) -> pl.DataFrame:
    """Requests, tokens and cost in US dollars for each role, and the target's latency in seconds.

    Latency is that of the rows which the target answered. An unknown figure is null.
    """
    results = as_results(source)
    schema = results.rows.collect_schema()
    usage: dict[Role, Usage] = results.info.usage
    table = {role: {"role": role, **asdict(used)} for role, used in usage.items()}
    numeric = {name for name, dtype in schema.items() if dtype.is_numeric()}
    figures: dict[str, pl.Expr] = {
        name: pl.when(pl.col(name).count() > 0).then(pl.col(name).sum().cast(pl.Int64))
        for name in numeric & {"input_tokens", "output_tokens"}
        if "target" not in usage
    }
    if "latency" in numeric:
        latency = pl.col("latency")
        if "target_error" in schema:
            latency = latency.filter(pl.col("target_error").is_null())
        figures |= {f"latency_p{rank}": latency.quantile(rank / 100, "linear") for rank in (50, 90, 95, 99)}
    if figures:
        recorded = results.rows.select(**figures).collect().row(0, named=True)
        table["target"] = table.get("target", {"role": "target"}) | recorded
    return pl.DataFrame(list(table.values()), schema=_PERFORMANCE)


def by_scenario(source: Scored) -> pl.DataFrame:
    """For each scenario of a simulation and each evaluator: whether all repeats passed, and whether any did.

    A repeat passes when all its scored rows do. Where an error leaves the answer open, it is null.
    """
    results = as_results(source)
    if not is_simulation(results.rows.collect_schema().names()):
        raise SettingError("These rows are not simulated conversations. Use summary(by=...) for other data.")
    repeats = results.rows.select("scenario", "repeat").collect()
    return pl.concat(_scenarios(repeats.hstack(cells(results.rows, m)), m) for m in results.info.measures)


def _groups(rows: pl.LazyFrame, keys: list[str], height: int) -> tuple[pl.DataFrame, pl.Series]:
    """The sorted groups, each with its number, and every row's number."""
    if not keys:
        return pl.DataFrame({"group": [0]}, {"group": pl.UInt32}), pl.zeros(height, pl.UInt32, eager=True)
    # Fields of a struct cannot clash with the working columns, whatever the user's columns are called.
    values = rows.select(by=pl.struct(keys)).collect()
    order = [pl.col("by").struct[at] for at in range(len(keys))]
    groups = values.unique().sort(order, nulls_last=True).with_row_index("group")
    return groups, values.join(groups, on="by", how="left", nulls_equal=True, maintain_order="left")["group"]


def _evaluator_summary(
    results: Results, measure: Measure, identities: pl.DataFrame, groups: pl.DataFrame, note: pl.Expr
) -> pl.DataFrame:
    table = identities.hstack(cells(results.rows, measure))
    failed = pl.col("score").is_null() & ~pl.col("skipped")
    harms = measure.family in ("safety", "risk")
    refused = pl.lit(False)
    if harms and table.select(failed.any()).item():
        matches = results.rows.select(pl.col(measure.columns[2]).str.contains(_FILTERED))
        refused = pl.lit(matches.collect(engine="streaming").to_series())
    counts = (
        table.with_columns(filtered=failed & refused, errors=failed)
        .group_by("group")
        .agg(pl.col("skipped", "errors", "filtered").sum(), scored=pl.col("score").count(), rows=pl.len())
    )
    means = estimates(unit_means(table.rename({"score": "value"})), measure.scale.low, measure.scale.high)
    rates = estimates(unit_means(table.rename({"passed": "value"})), 0, 1).select(
        "group", pass_rate="mean", pass_low="low", pass_high="high"
    )
    found = groups
    for part in (counts, means, rates):
        found = found.join(part, on="group", how="left", maintain_order="left")
    scored, filtered, defects = pl.col("scored"), pl.col("filtered"), 1 - pl.col("pass_rate")
    found = found.with_columns(
        pl.col("scored", "skipped", "errors", "rows", "units", "filtered").fill_null(0)
    ).with_columns(
        evaluator=pl.lit(measure.name),
        defect_rate=pl.when(harms).then(defects),
        filtered=pl.when(harms).then(filtered),
        defect_worst=pl.when(harms)
        .then((defects.fill_null(0) * scored + filtered) / (scored + filtered))
        .fill_nan(None),
        note=note,
    )
    extra = _reliability(results, measure, table, groups)
    shown = found.select(_SUMMARY.names()).cast(_SUMMARY).with_columns(extra)
    keys = groups["by"].struct.unnest() if "by" in groups.columns else pl.DataFrame()
    keys = keys.rename({name: f"by_{name}" for name in keys.columns if name in shown.columns})
    return pl.DataFrame([*keys, *shown])


def _note(*, advise: bool) -> pl.Expr:
    scored, rows, counted = pl.col("scored"), pl.col("rows"), pl.col("units")
    return pl.concat_str(
        pl.when(scored < rows).then(pl.format("{} of {} scored.", scored, rows)),
        pl.when(counted < scored).then(
            pl.format("Related rows count once (independent units: {})." + _NAME_THE_KEY * advise, counted)
        ),
        separator=" ",
        ignore_nulls=True,
    ).replace("", None)


def _reliability(
    results: Results, measure: Measure, table: pl.DataFrame, groups: pl.DataFrame
) -> list[pl.Series]:
    """For a simulation, the shares of each group's scenarios in which all repeats passed, and any did."""
    if not is_simulation(results.rows.collect_schema().names()):
        return []
    scenarios = _scenarios(
        table.hstack(results.rows.select("scenario", "repeat").collect()), measure, "group"
    )
    # Keeping a scenario for only the share that it settles would let errors raise the other.
    shares = (
        scenarios.drop_nulls(["all_passed", "any_passed"])
        .group_by("group")
        .agg(pl.col("all_passed", "any_passed").mean())
    )
    found = groups.join(shares, on="group", how="left", maintain_order="left")
    return [found["all_passed"], found["any_passed"]]


def _scenarios(table: pl.DataFrame, measure: Measure, *within: str) -> pl.DataFrame:
    passed = pl.col("passed")
    # A skipped cell does not apply, so it decides nothing. An error is unknown, which Kleene logic carries.
    applicable = passed.filter(~pl.col("skipped"))
    repeats = table.group_by(*within, "scenario", "repeat", maintain_order=True).agg(
        passed=pl.when(~pl.col("skipped").all()).then(applicable.all(ignore_nulls=False)),
        skipped=pl.col("skipped").all(),
    )
    judged = passed.count() > 0
    return repeats.group_by(*within, "scenario", maintain_order=True).agg(
        evaluator=pl.lit(measure.name),
        repeats=pl.len().cast(pl.Int64),
        scored=passed.count().cast(pl.Int64),
        passed=passed.sum().cast(pl.Int64),
        pass_rate=passed.mean(),
        all_passed=pl.when(judged).then(applicable.all(ignore_nulls=False)),
        any_passed=pl.when(judged).then(applicable.any(ignore_nulls=False)),
    )
