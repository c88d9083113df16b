"""A run in plain text, for terminals and logs."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import polars as pl

from evalkit.analysis.comparison import slice_columns
from evalkit.analysis.results import CODE, Results, RunInfo
from evalkit.analysis.shares import without_free_categories
from evalkit.analysis.summaries import summary
from evalkit.analysis.unmeasured import cause, not_measured
from evalkit.formatting import MISSING, decimal, listed, p_value, percent, signed
from evalkit.report.headline import count_outcomes, outcome
from evalkit.report.wording import joined, label, outcome_count, row_count, status_label, target_name
from evalkit.translation import counted, dollars, sentences, tr, translated, trc, trn

_CATEGORIES = 10


def describe(results: Results, rows: bool = True) -> str:
    """What was evaluated and what was not, and each evaluator's figures. Without `rows`, no cell is quoted."""
    results = results if rows else without_free_categories(results, trc("category", "other"))
    info, figures = results.info, summary(results)
    name = joined([info.name, *(f"{tag}={value}" for tag, value in info.tags.items())])
    source = tr(
        "{rows} from {data}, answered by {target}" if info.target else "{rows} from {data}",
        rows=row_count(info, info.rows),
        data=info.data_name,
        target=target_name(info),
    )
    why = translated(cause(results) if figures["errors"].sum() else info.error or "")
    if why and not rows:
        why = tr("The cause may quote a row, so it is left out. `evalkit report {id}` shows it.", id=info.id)
    lines = [
        tr("Run {id} ({name}): {status}", id=info.id, name=name, status=status_label(info.status).lower()),
        *filter(None, [why]),
        source,
        sentences(
            [translated(not_measured(info, figures)), outcome(results, figures, count_outcomes(results))]
        ),
        f"\n{table(summary_rows(info, figures))}\n",
    ]
    lines += [
        tr("{name}: {text}", name=row["evaluator"], text=_shares(row["shares"]))
        for row in figures.to_dicts()
        if row.get("shares")
    ]
    lines += [
        tr("Embedded judge, {evaluator}: {note}", evaluator=name, note=translated(note))
        for name, note in info.judge_notes.items()
    ]
    lines += _left_out(info)
    lines += [
        trn(
            "{role}: {n} request, {read} tokens in, {written} out, {cost}",
            "{role}: {n} requests, {read} tokens in, {written} out, {cost}",
            used.requests,
            role=label(role),
            read=counted(used.input_tokens),
            written=counted(used.output_tokens),
            cost=dollars(used.cost),
        )
        for role, used in info.usage.items()
    ]
    return printable("\n".join([*lines, *map(translated, info.notes if rows else ())]).rstrip())


def summary_rows(info: RunInfo, figures: pl.DataFrame, by: Sequence[str] = ()) -> list[list[str]]:
    """A summary as a heading and rows of text. `by` names its first columns, if it has slices."""
    k = figures["attempts"].max() if "attempts" in figures else None
    reliability = {"all": tr("pass^{k} (all passed)", k=k), "any": tr("pass@{k} (any passed)", k=k)}
    reliability = {} if k in (None, 1) else reliability
    heading = [
        trc("heading", "evaluator"),
        trc("heading", "mean (95% interval)"),
        trc("heading", "pass rate (95% interval)"),
        *reliability.values(),
        trc("heading", "rows"),
        trc("heading", "judge"),
    ]
    judges = {"embedded": trc("judge", "embedded"), CODE: trc("judge", "code")}
    rows = [[*by, *heading]]
    for row in figures.iter_rows(named=True):
        unscored = {"skipped": row["skipped"], "error": row["errors"], "not_sampled": row["not_sampled"]}
        counts = [tr("{n} of {total} scored", n=counted(row["scored"]), total=counted(row["rows"]))]
        counts += [outcome_count(kind, n) for kind, n in unscored.items() if n]
        judge = info.judges.get(row["evaluator"], CODE)
        rows.append(
            [
                *(_value(value, tr("(none)")) for value in list(row.values())[: len(by)]),
                row["evaluator"],
                _estimate(decimal, row["mean"], row["low"], row["high"]),
                _estimate(percent, row["pass_rate"], row["pass_low"], row["pass_high"]),
                *(
                    _estimate(percent, *(row[f"{n}_{part}"] for part in ("passed", "low", "high")))
                    for n in reliability
                ),
                joined(counts),
                judges.get(judge, judge),
            ]
        )
    return rows


def comparison_rows(comparison: pl.DataFrame) -> list[list[str]]:
    """A comparison as a heading and rows of text."""
    keys = ["candidate"] * (comparison["candidate"].n_unique() > 1) + slice_columns(comparison)
    rates = {"pass_rate": trc("heading", "pass rate")}
    rates |= {"all_passed": "pass^k"} if "all_delta" in comparison else {}
    rows = [
        [
            *(trc("heading", "candidate") if key == "candidate" else key for key in keys),
            trc("heading", "evaluator"),
            *rates.values(),
            trc("heading", "mean change (95% interval)"),
            label("fixed").lower(),
            label("broken").lower(),
            "p",
            "n",
            trc("heading", "verdict"),
        ]
    ]
    for row in comparison.iter_rows(named=True):
        moved = ((row[f"baseline_{rate}"], row[f"candidate_{rate}"]) for rate in rates)
        rows.append(
            [
                *(_value(row[key], tr("(none)")) for key in keys),
                row["evaluator"],
                *(
                    "-"
                    if None in (was, now)
                    else tr("{before} to {after}", before=percent(was), after=percent(now))
                    for was, now in moved
                ),
                _estimate(signed, row["delta"], row["low"], row["high"]),
                *("-" if row[kind] is None else f"{row[kind]:,}" for kind in ("fixed", "broken")),
                _ascii(p_value(least_p_value(row))),
                f"{row['n']:,}",
                label(row["verdict"]).lower(),
            ]
        )
    return rows


def least_p_value(row: Mapping[str, Any]) -> float | None:
    """Of a comparison's row, the corrected p-value that decides its verdict."""
    tested = (row.get(name) for name in ("p_value", "pass_p_value", "all_p_value"))
    return min((p for p in tested if p is not None), default=None)


def comparison_notes(comparison: pl.DataFrame) -> list[str]:
    """A comparison's notes, in English. A sentence that several rows share is given once, after their names."""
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
    notes = map(translated, comparison_notes(comparison))
    return printable("\n".join([table(comparison_rows(comparison)), *notes]))


def _value(value: object, none: str = "(none)") -> str:
    return none if value is None else " ".join(str(value).split())[:60]


def _shares(shares: Sequence[Mapping[str, Any]]) -> str:
    seen = [f"{one['category']} {percent(one['share'])}" for one in shares if one["share"]]
    first = joined(seen[:_CATEGORIES])
    return tr("{categories}, and more", categories=first) if len(seen) > _CATEGORIES else first


def _left_out(info: RunInfo) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in info.left_out.items():
        by_reason.setdefault(translated(reason).removeprefix(name).strip().rstrip(".。"), []).append(name)
    return [
        tr("Left out ({reason}): {evaluators}", reason=reason, evaluators=trc("list", ", ").join(names))
        for reason, names in by_reason.items()
    ]


def _estimate(
    show: Callable[[float], str], value: float | None, low: float | None, high: float | None
) -> str:
    if value is None:
        return "-"
    if low is None or high is None:
        return _ascii(tr("{value} (no interval)", value=show(value)))
    return _ascii(tr("{value} ({low} to {high})", value=show(value), low=show(low), high=show(high)))


def _ascii(figure: str) -> str:
    """A figure with plain hyphens, which every console can show."""
    return figure.replace("−", "-").replace(MISSING, "-")


def text_width(text: str) -> int:
    """How many columns of a terminal a text takes."""
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return wcswidth(printable(text).replace("\t", " ").replace("\n", " "))


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(text_width, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell + " " * (width - text_width(cell)) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in rows
    )


def printable(text: str) -> str:
    """Text without the control characters by which a row or a name could drive a terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]", "\N{REPLACEMENT CHARACTER}", text)
