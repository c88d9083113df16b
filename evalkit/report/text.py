"""A run in plain text, for terminals and logs."""

import re
from collections.abc import Sequence

import polars as pl

from evalkit.analysis.results import Results, RunInfo
from evalkit.analysis.summaries import summary
from evalkit.evaluation.execution import NO_ROWS, NOTHING_APPLIES
from evalkit.evaluation.run_folder import CODE, RunFolder


def describe(results: Results) -> str:
    """What was evaluated, and each evaluator's figures beside their intervals and counts."""
    info = results.info
    target = f", answered by {info.target}" if info.target else ""
    lines = [f"Run {info.id} ({info.name}): {info.status.replace('_', ' ')}"]
    lines.append(f"{info.rows:,} {info.scope}s from {info.data_name}{target}")
    rows = [("evaluator", "mean (95% interval)", "pass rate (95% interval)", "rows", "judge")]
    for row in summary(results).iter_rows(named=True):
        total = row["scored"] + row["skipped"] + row["errors"]
        counts = [f"{row['scored']:,} of {total:,} scored"]
        counts += [f"{row[kind]:,} {kind}" for kind in ("skipped", "errors") if row[kind]]
        mean = _estimate("{:.2f}", row["mean"], row["low"], row["high"])
        passed = _estimate("{:.0%}", row["pass_rate"], row["pass_low"], row["pass_high"])
        rows.append(
            (row["evaluator"], mean, passed, ", ".join(counts), info.judges.get(row["evaluator"], CODE))
        )
    lines += ["", table(rows), ""]
    lines += [f"Embedded judge, {name}: {note}" for name, note in info.judge_notes.items()]
    lines += _left_out(info)
    for role, used in info.usage.items():
        cost = "price unknown" if used.cost is None else f"${used.cost:,.4f}"
        tokens = f"{used.input_tokens:,} tokens in, {used.output_tokens:,} out"
        lines.append(f"{role.capitalize()}: {used.requests:,} requests, {tokens}, {cost}")
    return printable("\n".join([*lines, *info.notes, info.error or ""]).rstrip())


def describe_comparison(comparison: pl.DataFrame) -> str:
    rows = [("candidate", "evaluator", "change (95% interval)", "p", "n", "verdict")]
    notes: dict[str | None, list[str]] = {}
    for row in comparison.iter_rows(named=True):
        change = _estimate("{:+.2f}", row["delta"], row["low"], row["high"])
        p_value = "-" if row["p_value"] is None else f"{row['p_value']:.2g}"
        verdict = row["verdict"].replace("_", " ")
        rows.append((str(row["candidate"]), row["evaluator"], change, p_value, f"{row['n']:,}", verdict))
        notes[row["note"]] = [*notes.get(row["note"], ()), row["evaluator"]]
    lines = [f"{', '.join(dict.fromkeys(names))}: {note}" for note, names in notes.items() if note]
    return printable("\n".join([table(rows), *lines]))


def trouble(folder: RunFolder, info: RunInfo) -> str:
    """What went wrong in a run that has just ended, and what to do; nothing if all is well."""
    if info.status == "completed":
        return printable("\n".join(info.notes))
    cause = info.error or _commonest_error(folder.rows(info), info)
    outcome = "scored nothing" if info.status == "failed" else "is partial"
    advice = (
        ""
        if cause in (NO_ROWS, NOTHING_APPLIES)
        else f"\nTo finish it: run.resume(), or evalkit resume {info.id}"
    )
    return printable(f"The run {outcome}. {cause}{advice}")


def _commonest_error(rows: pl.LazyFrame, info: RunInfo) -> str:
    reasons = pl.concat(
        rows.filter(pl.col(status) == "error").select(reason=reason)
        for _, _, reason, status in (measure.columns for measure in info.measures)
    )
    counts = reasons.group_by("reason").len().sort("len", "reason", descending=True).collect()
    return f"Cells with an error: {counts['len'].sum():,}. The commonest: {counts['reason'][0][:300]}"


def _left_out(info: RunInfo) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in info.left_out.items():
        by_reason.setdefault(reason.removeprefix(name).strip(), []).append(name)
    return [f"Left out ({reason.rstrip('.')}): {', '.join(names)}" for reason, names in by_reason.items()]


def _estimate(form: str, value: float | None, low: float | None, high: float | None) -> str:
    if value is None:
        return "-"
    interval = "no interval" if low is None or high is None else f"{form.format(low)} to {form.format(high)}"
    return f"{form.format(value)} ({interval})"


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def printable(text: str) -> str:
    """Text without the control characters by which a row or a name could drive a terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", text)
