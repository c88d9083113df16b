"""A run in plain text, for terminals and logs."""

import re
from collections.abc import Callable, Sequence

import polars as pl

from evalkit.analysis.results import CODE, Results, RunInfo
from evalkit.analysis.summaries import summary
from evalkit.formatting import MISSING, decimal, dollars, p_value, percent, signed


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
        mean = _estimate(decimal, row["mean"], row["low"], row["high"])
        passed = _estimate(percent, row["pass_rate"], row["pass_low"], row["pass_high"])
        rows.append(
            (row["evaluator"], mean, passed, ", ".join(counts), info.judges.get(row["evaluator"], CODE))
        )
    lines += ["", table(rows), ""]
    lines += [f"Embedded judge, {name}: {note}" for name, note in info.judge_notes.items()]
    lines += _left_out(info)
    for role, used in info.usage.items():
        tokens = f"{used.input_tokens:,} tokens in, {used.output_tokens:,} out"
        lines.append(f"{role.capitalize()}: {used.requests:,} requests, {tokens}, {dollars(used.cost)}")
    return printable("\n".join([*lines, *info.notes, info.error or ""]).rstrip())


def describe_comparison(comparison: pl.DataFrame) -> str:
    rows = [("candidate", "evaluator", "change (95% interval)", "p", "n", "verdict")]
    notes: dict[str | None, list[str]] = {}
    for row in comparison.iter_rows(named=True):
        change = _estimate(signed, row["delta"], row["low"], row["high"])
        p = _ascii(p_value(row["p_value"]))
        verdict = row["verdict"].replace("_", " ")
        rows.append((str(row["candidate"]), row["evaluator"], change, p, f"{row['n']:,}", verdict))
        notes[row["note"]] = [*notes.get(row["note"], ()), row["evaluator"]]
    lines = [f"{', '.join(dict.fromkeys(names))}: {note}" for note, names in notes.items() if note]
    return printable("\n".join([table(rows), *lines]))


def _left_out(info: RunInfo) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in info.left_out.items():
        by_reason.setdefault(reason.removeprefix(name).strip(), []).append(name)
    return [f"Left out ({reason.rstrip('.')}): {', '.join(names)}" for reason, names in by_reason.items()]


def _estimate(
    show: Callable[[float], str], value: float | None, low: float | None, high: float | None
) -> str:
    if value is None:
        return "-"
    interval = "no interval" if low is None or high is None else f"{show(low)} to {show(high)}"
    return _ascii(f"{show(value)} ({interval})")


def _ascii(figure: str) -> str:
    """A figure with plain hyphens, which every console can show."""
    return figure.replace("−", "-").replace(MISSING, "-")


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def printable(text: str) -> str:
    """Text without the control characters by which a row or a name could drive a terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", text)
