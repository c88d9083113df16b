"""A run in plain text, for terminals and logs."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import polars as pl

from evalkit.analysis.comparison import slice_columns
from evalkit.analysis.results import CODE, Results, RunInfo
from evalkit.analysis.shares import describe_shares, without_free_categories
from evalkit.analysis.summaries import summary
from evalkit.analysis.unmeasured import cause, not_measured
from evalkit.formatting import MISSING, counted, decimal, dollars, listed, p_value, percent, signed
from evalkit.report.headline import count_outcomes, outcome


def describe(results: Results, rows: bool = True) -> str:
    """What was evaluated and what was not, and each evaluator's figures. Without `rows`, no cell is quoted."""
    results = results if rows else without_free_categories(results)
    info, figures = results.info, summary(results)
    target = f", answered by {info.shown_target}" if info.target else ""
    tags = "".join(f", {tag}={value}" for tag, value in info.tags.items())
    lines = [
        f"Run {info.id} ({info.name}{tags}): {info.status.replace('_', ' ')}",
        *filter(None, [cause(results) if rows and figures["errors"].sum() else info.error]),
        f"{counted(info.rows, info.row_name)} from {info.data_name}{target}",
        f"{not_measured(info, figures)} {outcome(results, figures, count_outcomes(results))}".strip(),
        f"\n{table(summary_rows(info, figures))}\n",
    ]
    lines += [
        f"{row['evaluator']}: {describe_shares(row['shares'], 10)}"
        for row in figures.to_dicts()
        if row.get("shares")
    ]
    lines += [f"Embedded judge, {name}: {note}" for name, note in info.judge_notes.items()]
    lines += _left_out(info)
    for role, used in info.usage.items():
        tokens = f"{used.input_tokens:,} tokens in, {used.output_tokens:,} out"
        lines.append(
            f"{role.capitalize()}: {counted(used.requests, 'request')}, {tokens}, {dollars(used.cost)}"
        )
    return printable("\n".join([*lines, *info.notes]).rstrip())


def summary_rows(info: RunInfo, figures: pl.DataFrame, by: Sequence[str] = ()) -> list[list[str]]:
    """A summary as a heading and rows of text. `by` names its first columns, if it has slices."""
    k = figures["attempts"].max() if "attempts" in figures else None
    reliability = (
        {"all": f"pass^{k!s} (all passed)", "any": f"pass@{k!s} (any passed)"} if k not in (None, 1) else {}
    )
    heading = [
        "evaluator",
        "mean (95% interval)",
        "pass rate (95% interval)",
        *reliability.values(),
        "rows",
        "judge",
    ]
    rows = [[*by, *heading]]
    for row in figures.iter_rows(named=True):
        counts = [f"{row['scored']:,} of {row['rows']:,} scored"]
        counts += [
            f"{row[n]:,} {n.replace('_', ' ')}" for n in ("skipped", "errors", "not_sampled") if row[n]
        ]
        rows.append(
            [
                *map(_value, list(row.values())[: len(by)]),
                row["evaluator"],
                _estimate(decimal, row["mean"], row["low"], row["high"]),
                _estimate(percent, row["pass_rate"], row["pass_low"], row["pass_high"]),
                *(
                    _estimate(percent, *(row[f"{n}_{part}"] for part in ("passed", "low", "high")))
                    for n in reliability
                ),
                ", ".join(counts),
                info.judges.get(row["evaluator"], CODE),
            ]
        )
    return rows


def comparison_rows(comparison: pl.DataFrame) -> list[list[str]]:
    """A comparison as a heading and rows of text."""
    keys = ["candidate"] * (comparison["candidate"].n_unique() > 1) + slice_columns(comparison)
    rates = {"pass_rate": "pass rate"} | ({"all_passed": "pass^k"} if "all_delta" in comparison else {})
    rows = [
        [
            *keys,
            "evaluator",
            *rates.values(),
            "mean change (95% interval)",
            "fixed",
            "broken",
            "p",
            "n",
            "verdict",
        ]
    ]
    for row in comparison.iter_rows(named=True):
        moved = ((row[f"baseline_{rate}"], row[f"candidate_{rate}"]) for rate in rates)
        rows.append(
            [
                *(_value(row[key]) for key in keys),
                row["evaluator"],
                *("-" if None in both else " to ".join(map(percent, both)) for both in moved),
                _estimate(signed, row["delta"], row["low"], row["high"]),
                *("-" if row[kind] is None else f"{row[kind]:,}" for kind in ("fixed", "broken")),
                _ascii(p_value(least_p_value(row))),
                f"{row['n']:,}",
                row["verdict"].replace("_", " "),
            ]
        )
    return rows


def least_p_value(row: Mapping[str, Any]) -> float | None:
    """Of a comparison's row, the corrected p-value that decides its verdict."""
    tested = (row.get(name) for name in ("p_value", "pass_p_value", "all_p_value"))
    return min((p for p in tested if p is not None), default=None)


def comparison_notes(comparison: pl.DataFrame) -> list[str]:
    """The notes of a comparison. A sentence that several rows share is given once, after their names."""
    keys = ["candidate"] * (comparison["candidate"].n_unique() > 1) + slice_columns(comparison)
    names: dict[str, list[str]] = {}
    for row in comparison.drop_nulls("note").iter_rows(named=True):
        within = f" ({', '.join(_value(row[key]) for key in keys)})" if keys else ""
        for sentence in re.split(r"(?<=\.) (?=[A-Z0-9])", row["note"]):
            names.setdefault(sentence, []).append(row["evaluator"] + within)
    sentences: dict[str, list[str]] = {}
    for sentence, whose in names.items():
        lead = "" if len(whose) == comparison.height > 1 else f"{listed(whose)}: "
        sentences.setdefault(lead, []).append(sentence)
    return [lead + " ".join(said) for lead, said in sentences.items()]


def describe_comparison(comparison: pl.DataFrame) -> str:
    return printable("\n".join([table(comparison_rows(comparison)), *comparison_notes(comparison)]))


def _value(value: object) -> str:
    return "(none)" if value is None else " ".join(str(value).split())[:60]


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
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]", "\N{REPLACEMENT CHARACTER}", text)
