"""What the list of evaluations says about one run, given its line of `ek.runs()`."""

from typing import Any

from markupsafe import Markup

from evalkit.formatting import decimal, percent
from evalkit.report.rendering import macros
from evalkit.translation import counted, tr
from evalkit.widgets import markup

_SCORES = 3


def run_facts(record: dict[str, Any]) -> Markup:
    scores = sorted(record["scores"] or (), key=_rank)
    marks = [_score(score) for score in scores[:_SCORES]]
    marks += [markup.small(f"+{len(scores) - _SCORES}")] * (len(scores) > _SCORES)
    rows = record["rows"]
    size = counted(rows, "turn") if record["scope"] == "turn" else counted(rows, "conversation")
    if untaken := max((score["not_sampled"] or 0 for score in scores), default=0):
        size = tr("{taken} of {rows} sampled", taken=counted(rows - untaken), rows=size)
    gates = {"passed": tr("Gate passed"), "failed": tr("Gate failed")}
    gate = markup.tag(gates[record["gate"]], record["gate"]) if record["gate"] else ""
    return Markup(
        '<div class="ek-run"><div class="ek-states">{}{}</div><div><p>{}</p>{}</div>{}</div>'
    ).format(
        macros("overview").status(record),
        gate,
        record["target"] or tr("Recorded outputs"),
        markup.small(f"{record['data']} · {size}"),
        markup.line(marks),
    )


def _rank(score: dict[str, Any]) -> float:
    """There is room for only a few: first those with nothing but errors, then the weakest."""
    if not score["scored"]:
        return -1 if score["errors"] else 3
    return 2 if score["pass_rate"] is None else float(score["pass_rate"])


def _score(score: dict[str, Any]) -> Markup:
    name, scored = score["evaluator"], counted(score["scored"])
    if not score["scored"]:
        return markup.tag(tr("{evaluator} not measured", evaluator=name))
    if score["pass_rate"] is None:
        low, high = decimal(score["low"]), decimal(score["high"])
        text = tr("{evaluator} mean {mean}", evaluator=name, mean=decimal(score["mean"]))
    else:
        low, high = percent(score["pass_low"]), percent(score["pass_high"])
        text = f"{name} {percent(score['pass_rate'])}"
    if score["skipped"] or score["errors"]:
        text = tr("{score} of {scored} scored", score=text, scored=scored)
    figures = {"low": low, "high": high, "scored": scored, "errors": counted(score["errors"])}
    return markup.tag(
        text, detail=tr("95% interval {low} to {high}; {scored} scored, {errors} errors", **figures)
    )
