"""Summary tables of a run: means and pass rates with their intervals and counts, usage and latency."""

from collections.abc import Sequence
from dataclasses import asdict

import polars as pl

from evalkit.analysis import slices
from evalkit.analysis.attempts import find_attempts, reliability
from evalkit.analysis.doubts import is_close_call, may_doubt
from evalkit.analysis.inputs import Scored, as_results, cells
from evalkit.analysis.intervals import estimates, unit_means
from evalkit.analysis.results import Results
from evalkit.analysis.shares import shares
from evalkit.analysis.units import is_collapsed, units
from evalkit.criteria.evaluator import Measure
from evalkit.jobs import Role, Usage

_SUMMARY = pl.Schema(
    {"evaluator": pl.String}
    | dict.fromkeys(["mean", "low", "high", "pass_rate", "pass_low", "pass_high"], pl.Float64)
    | dict.fromkeys(["scored", "skipped", "errors", "rows", "units"], pl.Int64)
    | {"defect_rate": pl.Float64, "filtered": pl.Int64, "defect_worst": pl.Float64, "note": pl.String}
    | {"not_sampled": pl.Int64, "close_calls": pl.Int64}
)
_RELIABILITY = ["all_passed", "any_passed", "all_low", "all_high", "any_low", "any_high", "attempts"]
_PERFORMANCE = pl.Schema(
    {"role": pl.String}
    | dict.fromkeys(["requests", "input_tokens", "output_tokens", "cached_tokens"], pl.Int64)
    | dict.fromkeys(["cost", "latency_p50", "latency_p90", "latency_p95", "latency_p99"], pl.Float64)
)
_HARMS = ("safety", "risk")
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
        by: What to break the table down by: a column, a path such as `metadata.language`, or several. A row
            with a list of tags counts under each. A name that the table already has becomes `by_NAME`.
        cluster: A column whose equal values count as one unit. By default, rows with the same inputs, turns
            of one conversation and repeats of one scenario do.
        evaluators: The custom evaluators of a scored frame, which does not record their scales.

    Returns:
        `mean`, `low`, `high`, `pass_rate`, `pass_low` and `pass_high`, all of the scored rows. The counts
        `scored`, `skipped` and `errors`, which add up to `rows`; the rows `not_sampled`; and the independent
        `units` scored. `close_calls` counts the verdicts that the embedded judge is unsure of.
        For safety evaluators the `defect_rate`, the rows that a provider `filtered`, and
        `defect_worst`, which counts those as defects. With `attempts=` or a simulation: pass^k as
        `all_passed` (`all_low`, `all_high`), pass@k as `any_passed` (`any_low`, `any_high`), and k as
        `attempts`. These leave out a case whose outcome an error leaves open. An evaluator that gives
        categories adds `shares`: a list with each `category`, its `rows`, and its `share`, `low` and `high`.
    """
    results = as_results(source, evaluators)
    columns = [slices.require_values(results.rows, path) for path in slices.as_paths(by)]
    (identities,) = units([results.rows], cluster)
    note = _note(advise=cluster is None and is_collapsed(results.rows, identities))
    if (attempts := find_attempts(results)) is not None:
        identities = identities.hstack(attempts)
    groups, members = pl.DataFrame({"group": [0]}, {"group": pl.UInt32}), None
    if columns:
        groups, (members,) = slices.numbered(slices.memberships(columns))
    tables = []
    for measure in results.info.measures:
        table = identities.hstack(_cells(results, measure))
        table = (
            table.with_columns(group=pl.lit(0, pl.UInt32))
            if members is None
            else table[members["row"]].with_columns(members["group"])
        )
        table = _evaluator_summary(measure, table, groups, note)
        tables.append(slices.beside(groups["slice"], table) if columns else table)
    return pl.concat(tables, how="diagonal") if tables else _SUMMARY.to_frame()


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


def _cells(results: Results, measure: Measure) -> pl.DataFrame:
    """The cells, with which of them are `errors`, and which of those a provider `filtered`."""
    table = cells(results.rows, measure).with_columns(
        errors=pl.col("score").is_null() & ~pl.col("skipped") & pl.col("sampled")
    )
    if measure.scale.kind == "categorical":
        category = results.rows.select(measure.name).collect().to_series()
        table = table.with_columns(category=pl.when(pl.col("score").is_not_null()).then(category))
    close = refused = pl.lit(False)
    if may_doubt(results, measure):
        close = pl.lit(
            results.rows.select(is_close_call(results, measure)).collect(engine="streaming").to_series()
        )
    if measure.family in _HARMS and table["errors"].any():
        matches = results.rows.select(pl.col(measure.columns[2]).str.contains(_FILTERED))
        refused = pl.lit(matches.collect(engine="streaming").to_series())
    return table.with_columns(close_calls=close, filtered=pl.col("errors") & refused)


def _evaluator_summary(
    measure: Measure, table: pl.DataFrame, groups: pl.DataFrame, note: pl.Expr
) -> pl.DataFrame:
    harms = measure.family in _HARMS
    counts = table.group_by("group").agg(
        pl.col("skipped", "errors", "filtered", "close_calls").sum(),
        scored=pl.col("score").count(),
        rows=pl.col("sampled").sum(),
        not_sampled=(~pl.col("sampled")).sum(),
    )
    means = estimates(unit_means(table.rename({"score": "value"})), measure.scale.low, measure.scale.high)
    rates = estimates(unit_means(table.rename({"passed": "value"})), 0, 1).select(
        "group", pass_rate="mean", pass_low="low", pass_high="high"
    )
    further = _RELIABILITY if "case" in table else []
    found = groups
    if "category" in table:
        found, further = (
            found.join(shares(table, measure), on="group", how="left", maintain_order="left"),
            [*further, "shares"],
        )
        # Categories have no mean, unless it is the share that passes.
        means = means if measure.scale.passing else means.with_columns(mean=None, low=None, high=None)
    for part in (counts, means, rates, *(reliability(table) if "case" in table else ())):
        found = found.join(part, on="group", how="left", maintain_order="left")
    scored, filtered, defects = pl.col("scored"), pl.col("filtered"), 1 - pl.col("pass_rate")
    found = found.with_columns(
        pl.col(
            "scored", "skipped", "errors", "rows", "units", "filtered", "not_sampled", "close_calls"
        ).fill_null(0)
    ).with_columns(
        evaluator=pl.lit(measure.name),
        defect_rate=pl.when(harms).then(defects),
        filtered=pl.when(harms).then(filtered),
        defect_worst=pl.when(harms)
        .then((defects.fill_null(0) * scored + filtered) / (scored + filtered))
        .fill_nan(None),
        note=note,
    )
    return found.select(*_SUMMARY, *further).cast(_SUMMARY)


def _note(*, advise: bool) -> pl.Expr:
    scored, rows, counted = pl.col("scored"), pl.col("rows"), pl.col("units")
    return pl.concat_str(
        pl.when(scored < rows).then(pl.format("{} of {} scored.", scored, rows)),
        pl.when(counted < scored).then(
            pl.format("Related rows count once (independent units: {})." + _NAME_THE_KEY * advise, counted)
        ),
        pl.when(pl.col("not_sampled") > 0).then(pl.format("{} not sampled.", "not_sampled")),
        separator=" ",
        ignore_nulls=True,
    ).replace("", None)
