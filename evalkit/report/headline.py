"""How the rows of a run fared, in a few sentences."""

import polars as pl

from evalkit.analysis.doubts import find_doubtful
from evalkit.analysis.failure_causes import RETRIEVAL, failure_cause
from evalkit.analysis.results import Results
from evalkit.formatting import percent
from evalkit.report.selection import OUTCOMES, row_outcome
from evalkit.report.wording import joined
from evalkit.translation import counted, listed, sentences, tr, tr_later, trc, trn


def count_outcomes(results: Results, outcome: pl.Expr | None = None) -> dict[str, int]:
    """How many rows have each outcome: by default, that of the row as a whole."""
    outcome = row_outcome(results.info.measures) if outcome is None else outcome
    found = dict(results.rows.group_by(outcome.alias("outcome")).len().collect().iter_rows())
    return {name: found.get(at, 0) for at, name in enumerate(OUTCOMES)}


def outcome(results: Results, summary: pl.DataFrame, counts: dict[str, int]) -> str:
    """How the rows fared, given the `counts` of their outcomes."""
    total = sum(counts.values()) - counts["not_sampled"]
    if not total:
        return tr("There are no rows.")
    rows = trn("{n} row", "{n} rows", total)
    if counts["not_sampled"]:
        rows = trn("{n} sampled row", "{n} sampled rows", total)
    doubts = find_doubtful(results, results.info.measures)
    if not summary["scored"].sum():
        return sentences([tr("None of the {rows} was scored.", rows=rows), _doubts(summary, doubts)])
    if not summary["pass_rate"].count():
        return tr("{n} of {rows} were scored, with no pass mark.", n=counted(counts["scored"]), rows=rows)
    return sentences(
        [
            _tally(summary, counts, rows, doubts["undecided"].any()),
            _most_failed(summary),
            _reliability(summary),
            _causes(results),
            _doubts(summary, doubts),
        ]
    )


def _tally(summary: pl.DataFrame, counts: dict[str, int], rows: str, is_undecided: bool) -> str:
    """One sentence, with a clause for each outcome that any row has."""
    passed = tr("{n} of {rows} passed", n=counted(counts["passed"]), rows=rows)
    clauses = {
        "failed": tr_later("{n} failed"),
        "error": tr_later("{n} could not be scored"),
        "scored": tr_later("{n} had no pass mark"),
        "skipped": tr_later("{n} could not be judged" if is_undecided else "{n} had nothing to score"),
    }
    if summary.height > 1:
        clauses["failed"] = tr_later("{n} failed at least one evaluator")
        # A row with both a failure and an error counts as failed.
        clauses["error"] = tr_later(
            "{n} more could not be fully scored" if counts["failed"] else "{n} could not be fully scored"
        )
        if (summary["skipped"] > counts["skipped"]).any():
            passed = tr("{n} of {rows} passed what was measured", n=counted(counts["passed"]), rows=rows)
    *first, last = [
        passed,
        *(tr(said, n=counted(counts[kind])) for kind, said in clauses.items() if counts[kind]),
    ]
    if not first:
        return trc("clauses", "{only}.", only=last)
    return trc("clauses", "{first} and {last}.", first=joined(first), last=last)


def _most_failed(summary: pl.DataFrame) -> str:
    failed = summary.select(
        "evaluator", n=((1 - pl.col("pass_rate")) * pl.col("scored")).round().fill_null(0)
    )
    (first, most), *others = failed.sort("n", descending=True).rows()
    return tr("Most often failed: {evaluator}.", evaluator=first) if others and most > others[0][1] else ""


def _doubts(summary: pl.DataFrame, doubts: pl.DataFrame) -> str:
    if doubts.is_empty():
        return ""
    close, undecided = int(summary["close_calls"].sum()), int(doubts["undecided"].sum())
    first = [counted(position + 1) for position in doubts["row"].head(5)]
    check = trn("row {numbers}", "rows {numbers}", len(first), numbers=listed(first))
    if doubts.height > len(first):
        check = tr("those {n} rows, starting with {rows}", n=counted(doubts.height), rows=check)
    calls, rows = trn("{n} close call", "{n} close calls", close), trn("{n} row", "{n} rows", undecided)
    if close and undecided:
        said = tr_later(
            "The embedded judge made {calls} and could not tell on {rows}: have an LLM judge or a person check {check}."
        )
    elif close:
        said = tr_later("The embedded judge made {calls}: have an LLM judge or a person check {check}.")
    else:
        said = tr_later(
            "The embedded judge could not tell on {rows}: have an LLM judge or a person check {check}."
        )
    return tr(said, calls=calls, rows=rows, check=check)


def _reliability(summary: pl.DataFrame) -> str:
    repeated = (
        summary.filter(pl.col("attempts") > 1).drop_nulls("all_passed") if "attempts" in summary else None
    )
    if repeated is None or repeated.is_empty():
        return ""
    row = repeated.sort("all_passed", maintain_order=True).row(0, named=True)
    return tr(
        "{share} of the cases passed {evaluator} in all {k} attempts, not counting those that an error left open."
        if row["errors"]
        else "{share} of the cases passed {evaluator} in all {k} attempts.",
        share=percent(row["all_passed"]),
        evaluator=row["evaluator"],
        k=row["attempts"],
    )


def _causes(results: Results) -> str:
    if not any(measure.name in RETRIEVAL for measure in results.info.measures):
        return ""
    causes = results.rows.select(failure_cause(results)).collect().to_series().drop_nulls()
    if causes.is_empty():
        return ""
    poor = int((causes == "retrieval").sum())
    return trn(
        "Of {n} failing answer, {poor} had poor retrieval, and {rest} failed in generation despite good retrieval.",
        "Of {n} failing answers, {poor} had poor retrieval, and {rest} failed in generation despite good retrieval.",
        len(causes),
        poor=counted(poor),
        rest=counted(len(causes) - poor),
    )
