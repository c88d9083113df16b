"""The rows that passed in one run and fail in the other."""

import polars as pl

from evalkit.analysis.failure_causes import has_context, is_about_answers, retrieval_passed
from evalkit.analysis.inputs import Scored, rows_at, score_of, text_column
from evalkit.analysis.pairing import Pair, pair
from evalkit.criteria.evaluator import Measure

SIDES = ("baseline", "candidate")


def flipped(
    baseline: Scored, candidate: Scored, *, key: str | None = None, limit: int | None = None
) -> pl.DataFrame:
    """The rows that went from pass to fail ("broken", first) or back ("fixed"), with both answers.

    Repeated rows are listed once, if their share of passes changed, by a repeat that shows the change.

    Args:
        baseline: A run, or a frame from `score`.
        candidate: The run or frame to compare with it.
        key: The column that pairs rows, as in `compare`.
        limit: The most rows to keep for each evaluator.

    Returns:
        The `evaluator`, `change` and `query`, and each run's score, response, reason and row (from 0). Where
        there is a context, a broken answer's `cause` is "retrieval" if the context changed and no retrieval
        evaluator passes the new one, and otherwise "generation".
    """
    return flip_table(pair(baseline, candidate, key=key), limit)


def flipped_positions(both: Pair, measure: Measure) -> pl.DataFrame:
    """The `change`, `baseline_row` and `candidate_row` of each flip, broken ones first. No text is read."""
    table = flips(matched(*both.cells(measure)), measure).sort("change", "candidate_row")
    return table if both.has_one_scale(measure.name) else table.clear()


def flip_table(both: Pair, limit: int | None = None) -> pl.DataFrame:
    tables = []
    for measure in both.measures:
        table = flipped_positions(both, measure)[:limit]
        for side, run in zip(SIDES, both.runs, strict=True):
            shown = {
                f"{side}_score": score_of(measure),
                f"{side}_response": text_column(run.rows, "response"),
                f"{side}_reason": text_column(run.rows, measure.columns[2]),
            }
            found = rows_at(run.rows, table[f"{side}_row"], query=text_column(run.rows, "query"), **shown)
            table = table.with_columns(found.drop("row").get_columns())
        tables.append(table.with_columns(evaluator=pl.lit(measure.name), cause=causes(both, measure, table)))
    sides = [f"{side}_{part}" for part in ("score", "response", "reason", "row") for side in SIDES]
    table = pl.concat(tables).select("evaluator", "change", "query", *sides, "cause")
    return table.sort("change", maintain_order=True)


def causes(both: Pair, measure: Measure, flipped_rows: pl.DataFrame) -> pl.Series:
    """For each broken answer of a RAG system, "retrieval" or "generation". Otherwise null."""
    candidate = both.runs[1]
    if not is_about_answers(measure) or not all(has_context(run) for run in both.runs):
        return pl.repeat(None, flipped_rows.height, dtype=pl.String, eager=True)
    old, new = (
        rows_at(run.rows, flipped_rows[f"{side}_row"], context=pl.col("context").hash())["context"]
        for side, run in zip(SIDES, both.runs, strict=True)
    )
    is_good = rows_at(candidate.rows, flipped_rows["candidate_row"], good=retrieval_passed(candidate))["good"]
    cause = (
        pl.when((old != new) & ~is_good.fill_null(False))
        .then(pl.lit("retrieval"))
        .otherwise(pl.lit("generation"))
    )
    return flipped_rows.select(pl.when(pl.col("change") == "broken").then(cause)).to_series()


def matched(before: pl.DataFrame, after: pl.DataFrame) -> pl.DataFrame:
    """One row for each identity that both runs scored. Its weight is its rows, as in a summary's mean."""

    def collapsed(rows: pl.DataFrame, side: str) -> pl.DataFrame:
        scored = rows.drop_nulls(["identity", "score"]).select(
            "identity",
            "unit",
            mean="score",
            pass_rate=pl.col("passed").cast(pl.Float64),
            all_passed=pl.col("all_passed").cast(pl.Float64),
            rows=pl.lit(1.0),
            passing=pl.when("passed").then("row"),
            failing=pl.when(~pl.col("passed")).then("row"),
        )
        if scored["identity"].n_unique() < scored.height:
            scored = scored.group_by("identity").agg(
                pl.col("mean", "pass_rate", "all_passed").mean(),
                pl.col("rows").sum(),
                pl.col("unit", "passing", "failing").min(),
            )
        return scored.select("identity", pl.exclude("identity").name.prefix(f"{side}_"))

    pairs = collapsed(before, "baseline").join(collapsed(after, "candidate"), on="identity")
    # The runs may group their rows differently, as when only one has conversation ids. The coarser is safe.
    unit = min("baseline_unit", "candidate_unit", key=lambda name: pairs[name].n_unique())
    return pairs.with_columns(unit=unit, weight=(pl.col("baseline_rows") + pl.col("candidate_rows")) / 2)


def flips(pairs: pl.DataFrame, measure: Measure) -> pl.DataFrame:
    passes = pl.col("candidate_pass_rate") - pl.col("baseline_pass_rate")
    gain = (pl.col("candidate_mean") - pl.col("baseline_mean")) * (1 if measure.higher_is_better else -1)
    fixed = passes > 0
    # The score has to move the same way, or a new threshold alone would flip rows.
    return pairs.filter(passes * gain > 0).select(
        change=pl.when(fixed).then(pl.lit("fixed")).otherwise(pl.lit("broken")),
        baseline_row=pl.when(fixed).then("baseline_failing").otherwise("baseline_passing").cast(pl.Int64),
        candidate_row=pl.when(fixed).then("candidate_passing").otherwise("candidate_failing").cast(pl.Int64),
    )
