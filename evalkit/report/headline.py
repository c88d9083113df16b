"""How the rows of a run fared, in a few sentences."""

import polars as pl

from evalkit.analysis.doubts import find_doubtful
from evalkit.analysis.failure_causes import RETRIEVAL, failure_cause
from evalkit.analysis.results import Results
from evalkit.formatting import counted, listed, percent
from evalkit.report.selection import OUTCOMES, row_outcome


def count_outcomes(results: Results, outcome: pl.Expr | None = None) -> dict[str, int]:
    """How many rows have each outcome: by default, that of the row as a whole."""
    outcome = row_outcome(results.info.measures) if outcome is None else outcome
    found = dict(results.rows.group_by(outcome.alias("outcome")).len().collect().iter_rows())
    return {name: found.get(at, 0) for at, name in enumerate(OUTCOMES)}


def outcome(results: Results, summary: pl.DataFrame, counts: dict[str, int]) -> str:
    """How the rows fared, given the `counts` of their outcomes."""
    total = sum(counts.values()) - counts["not_sampled"]
    rows = counted(total, "sampled row" if counts["not_sampled"] else "row")
    if not total:
        return "There are no rows."
    doubts = find_doubtful(results, results.info.measures)
    if not summary["scored"].sum():
        return f"None of the {rows} was scored. {_doubts(summary, doubts)}".strip()
    if not summary["pass_rate"].count():
        return f"{counts['scored']:,} of {rows} were scored, with no pass mark."
    several = summary.height > 1
    is_undecided = doubts["undecided"].any()
    rest = {
        "failed": "failed at least one evaluator" if several else "failed",
        "error": "could not be fully scored" if several else "could not be scored",
        "scored": "had no pass mark",
        "skipped": "could not be judged" if is_undecided else "had nothing to score",
    }
    if several and counts["failed"]:
        # A row with both a failure and an error counts as failed.
        rest["error"] = f"more {rest['error']}"
    is_partial = several and (summary["skipped"] > counts["skipped"]).any()
    passed = f"{counts['passed']:,} of {rows} passed{' what was measured' * is_partial}"
    sentences = [
        listed([passed, *(f"{counts[kind]:,} {said}" for kind, said in rest.items() if counts[kind])]) + "."
    ]
    failed = summary.select(
        "evaluator", n=((1 - pl.col("pass_rate")) * pl.col("scored")).round().fill_null(0)
    )
    (first, most), *others = failed.sort("n", descending=True).rows()
    if others and most > others[0][1]:
        sentences.append(f"Most often failed: {first}.")
    return " ".join(
        filter(None, [*sentences, _reliability(summary), _causes(results), _doubts(summary, doubts)])
    )


def _doubts(summary: pl.DataFrame, doubts: pl.DataFrame) -> str:
    if doubts.is_empty():
        return ""
    close, undecided = int(summary["close_calls"].sum()), int(doubts["undecided"].sum())
    said = [f"made {counted(close, 'close call')}"] * bool(close)
    said += [f"could not tell on {counted(undecided, 'row')}"] * bool(undecided)
    first = [f"{position + 1:,}" for position in doubts["row"].head(5)]
    rows = f"row{'s' * (len(first) > 1)} {listed(first)}"
    if doubts.height > len(first):
        rows = f"those {doubts.height:,} rows, starting with {rows}"
    return f"The embedded judge {listed(said)}: have an LLM judge or a person check {rows}."


def _reliability(summary: pl.DataFrame) -> str:
    repeated = (
        summary.filter(pl.col("attempts") > 1).drop_nulls("all_passed") if "attempts" in summary else None
    )
    if repeated is None or repeated.is_empty():
        return ""
    row = repeated.sort("all_passed", maintain_order=True).row(0, named=True)
    share, caveat = (
        percent(row["all_passed"]),
        ", not counting those that an error left open" * bool(row["errors"]),
    )
    return f"{share} of the cases passed {row['evaluator']} in all {row['attempts']} attempts{caveat}."


def _causes(results: Results) -> str:
    if not any(measure.name in RETRIEVAL for measure in results.info.measures):
        return ""
    causes = results.rows.select(failure_cause(results)).collect().to_series().drop_nulls()
    if causes.is_empty():
        return ""
    poor = int((causes == "retrieval").sum())
    return (
        f"Of {counted(len(causes), 'failing answer')}, {poor:,} had poor retrieval, "
        f"and {len(causes) - poor:,} failed in generation despite good retrieval."
    )
