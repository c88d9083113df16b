"""What a run did not measure, and why."""

import polars as pl

from evalkit.analysis.results import Results, RunInfo
from evalkit.formatting import counted, listed

NOT_MEASURED = "Not measured:"
# Long enough for an error with its advice, and short of a server's whole page.
_REASON_CHARACTERS = 600


def cause(results: Results) -> str:
    """Why a run is partial or failed. It may quote a row."""
    info = results.info
    if info.error or not info.measures:
        return info.error or ""
    reasons = pl.concat(
        results.rows.filter(pl.col(status) == "error").select(reason=reason)
        for _, _, reason, status in (measure.columns for measure in info.measures)
    )
    counts = reasons.group_by("reason").len().sort("len", "reason", descending=True).collect()
    if counts.is_empty():
        return ""
    reason = (counts["reason"][0] or "")[:_REASON_CHARACTERS]
    return f"Cells with an error: {counts['len'].sum():,}. The commonest: {reason}"


def not_measured(info: RunInfo, summary: pl.DataFrame) -> str:
    """The target, the evaluators and the rows that the figures say nothing about, if there are any."""
    by_gap: dict[tuple[int, int], list[str]] = {}
    for row in summary.sort(pl.col("scored") / pl.col("rows"), maintain_order=True).iter_rows(named=True):
        if gap := row["rows"] - row["scored"]:
            by_gap.setdefault((gap, row["rows"]), []).append(row["evaluator"])
    gaps = ["the target, which was not called"] * info.is_target_uncalled
    gaps += [
        f"{listed(names)} on any row" if gap == rows else f"{listed(names)} on {gap:,} of {rows:,} rows"
        for (gap, rows), names in by_gap.items()
    ]
    if untaken := max(summary["not_sampled"], default=0):
        gaps.append(f"{counted(untaken, 'row')} not sampled")
    if names := list(info.left_out):
        gaps.append(
            f"{listed(names) if len(names) < 4 else counted(len(names), 'evaluator')}, which did not run"
        )
    return f"Not measured: {'; '.join(gaps)}." if gaps else ""
