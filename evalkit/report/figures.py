"""Plotly figures as plain dicts, aggregated first. `plotly.io.show(figure)` displays one.

Their colours suit light and dark backgrounds alike, and a pattern or a number always backs a colour up.
"""

import json
import math
from datetime import datetime
from html import escape
from itertools import cycle
from typing import Any

import polars as pl

from evalkit.analysis.inputs import cells
from evalkit.analysis.results import Results
from evalkit.criteria.evaluator import Measure
from evalkit.formatting import decimal, number, percent
from evalkit.report.rendering import static
from evalkit.report.text import text_width
from evalkit.report.wording import judge_name, outcome_count
from evalkit.translation import counted, moment, sentences, tr, trc

Figure = dict[str, Any]

CLUSTER_COLOURS = (
    *("#4263d8", "#c8502e", "#12867a", "#9550c4", "#a06f0a", "#c43f7c"),
    *("#2b7fae", "#66708a", "#55831f", "#8a5a44", "#6f5bd6", "#b03a48"),
)
_THEME = json.loads(static("plot_theme.json"))
_BARS = {True: _THEME["passed"], False: _THEME["failed"], None: _THEME["scored"]}
_BINS = 20
_CATEGORIES = 8
_POINTS = 1_500


def _figure(data: list[dict[str, Any]], height: int | None, x: Figure, y: Figure, **layout: Any) -> Figure:
    axes = {"xaxis": _THEME["axis"] | {"showgrid": False, "showline": True} | x, "yaxis": _THEME["axis"] | y}
    # Plotly's tool bar has a button that uploads the figure.
    config = {"displayModeBar": False, "showSendToCloud": False, "responsive": True}
    return {"data": data, "layout": _THEME["layout"] | axes | {"height": height} | layout, "config": config}


def _marks(labels: dict[float, str], middle: float) -> Figure:
    """The layout of dotted vertical lines, by their x. Labels point to the middle, so no edge cuts them."""
    return {
        "shapes": [_THEME["mark"] | {"x0": x, "x1": x} for x in labels],
        "annotations": [
            _THEME["mark_label"] | {"x": x, "text": text, "xanchor": "right" if x > middle else "left"}
            for x, text in labels.items()
        ],
    }


def distribution(results: Results, measure: Measure) -> Figure:
    """How many rows got each score."""
    if measure.scale.kind == "categorical":
        return _categories(results, measure)
    scores = cells(results.rows, measure).drop_nulls("score")
    score, scale = pl.col("score"), measure.scale
    least, most, whole = scores.select(score.min(), most=score.max(), whole=(score % 1 == 0).all()).row(0)
    low = scale.low if scale.low is not None else least or 0
    high = scale.high if scale.high is not None else most or 0
    levels = low == high or (whole and high - low <= _BINS and (scale.kind != "continuous" or high - low > 1))
    width = 1 if levels else (high - low) / _BINS
    # The nudge keeps a score on a bin's edge, such as 0.15, out of the bin below.
    middle = low + (((score - low) / width + 1e-9).floor().clip(0, _BINS - 1) + 0.5) * width
    counts = scores.group_by("passed", x=score if levels else middle).len().sort("x", "passed")
    data = []
    for (passed,), bars in counts.group_by("passed", maintain_order=True):
        spans = [
            number(x)
            if levels
            else tr("{low} to {high}", low=number(x - width / 2), high=number(x + width / 2))
            for x in bars["x"]
        ]
        said = [
            tr("{scores}: {count}", scores=span, count=outcome_count(_BARS[passed]["name"], n))
            for span, n in zip(spans, bars["len"], strict=True)
        ]
        trace = {"type": "bar", "x": bars["x"].to_list(), "y": bars["len"].to_list(), **_BARS[passed]}
        trace |= {"width": width * (0.72 if levels else 0.88), "hovertext": said, "hoverinfo": "text"}
        if levels and high - low <= 10:
            trace |= {"texttemplate": "%{y:,}", "textposition": "outside", "cliponaxis": False}
        data.append(trace)
    if levels:
        x = {"range": [low - 0.5, high + 0.5], "tick0": low, "dtick": 1 if high - low <= 10 else 5}
        y: Figure = {"visible": False} if high - low <= 10 else {"nticks": 4}
        return _figure(data, 150, x, y, barmode="stack")
    marks = {} if measure.threshold is None else {measure.threshold: tr("pass mark")}
    x = {"range": [low - width / 4, high + width / 4], "nticks": 6}
    y = {"nticks": 4, "tickformat": ",d"} | (
        {"dtick": 1} if scores.height < 30 and counts["len"].le(3).all() else {}
    )
    return _figure(data, 150, x, y, barmode="stack", **_marks(marks, (low + high) / 2))


def _categories(results: Results, measure: Measure) -> Figure:
    """Bars that lie on their side, so that each has room for its name. The rarest share the last one."""
    rows = results.rows.select(category=measure.name, passed=measure.columns[1]).drop_nulls("category")
    ranked = rows.group_by("category", "passed").len().sort("len", "category", descending=[True, False])
    counts = ranked.collect().rows()
    if len(counts) > _CATEGORIES:
        counts, rest = counts[: _CATEGORIES - 1], counts[_CATEGORIES - 1 :]
        counts.append((tr("{n} others", n=counted(len(rest))), None, sum(count for *_, count in rest)))
    style = {"type": "bar", "orientation": "h", "width": 0.72, "hoverinfo": "text"}
    style |= {
        "texttemplate": "%{x:,}",
        "textposition": "outside",
        "cliponaxis": False,
        "constraintext": "none",
    }
    # Plotly reads a label as markup.
    data = [
        style | _BARS[passed] | {"x": [count], "y": [at], "hovertext": escape(name, quote=False)}
        for at, (name, passed, count) in enumerate(counts)
    ]
    names = [escape(_shortened(name, 14), quote=False) for name, *_ in counts]
    x = {"visible": False, "range": [0, 1.2 * max((count for *_, count in counts), default=1)]}
    y = {"tickvals": list(range(len(names))), "ticktext": names, "autorange": "reversed", "showgrid": False}
    margin = {"l": 4, "r": 8, "t": 4, "b": 4}
    return _figure(data, 150, x, y | {"ticklabelstandoff": 6}, barmode="overlay", margin=margin)


def _shortened(name: str, columns: int) -> str:
    """A name that is at most so many Latin letters wide. A Chinese character is as wide as two.

    >>> _shortened("refunds", 6), _shortened("退款和退货", 6)
    ('refun…', '退款…')
    """
    start = name[:columns]
    while text_width(start) >= columns:
        start = start[:-1]
    return name if text_width(name) <= columns else f"{start}…"


def _changes(runs: list[dict[str, Any]]) -> list[str]:
    """For each run, what makes it unlike the one before, such as "new judge"."""
    kinds = {"judge": trc("new", "judge"), "rubric": trc("new", "rubric"), "data": trc("new", "data")}
    changed = ([word for kind, word in kinds.items() if run[f"{kind}_changed"]] for run in runs)
    return [tr("new {things}", things=trc("list", ", ").join(words)) if words else "" for words in changed]


def trend_key(table: pl.DataFrame) -> str:
    """What the marks in the trends of this table mean."""
    changed = table.select(pl.any_horizontal(pl.col("^.*_changed$").any())).item()
    marks = {
        tr("A cross is a run that did not complete."): (table["status"] != "completed").any(),
        tr(
            "A dotted line marks new data, a new judge or a new rubric: scores across it may not be comparable."
        ): changed,
    }
    return sentences(said for said, is_drawn in marks.items() if is_drawn)


def _time_axis(dates: list[datetime | None]) -> Figure:
    """Runs stand at even steps, because they come in bursts."""
    ticks = list(range(len(dates))) if len(dates) <= 3 else [0, len(dates) // 2, len(dates) - 1]
    form = "%H:%M" if len({date and date.date() for date in dates}) == 1 else trc("strftime", "%d %b")
    labels = [f"{dates[at]:{form}}" if dates[at] else "" for at in ticks]
    return {"tickvals": ticks, "ticktext": labels, "range": [-0.5, len(dates) - 0.5]}


def trend(table: pl.DataFrame, evaluator: str) -> Figure:
    """One evaluator's pass rate, or else its mean, over the runs of a trend table, with changes marked."""
    table = table.filter(pl.col("evaluator") == evaluator)
    rated = table["pass_rate"].count() > 0
    if rated:
        table = table.with_columns(mean="pass_rate", low="pass_low", high="pass_high")
    runs, show = table.to_dicts(), percent if rated else decimal
    changes = _changes(runs)

    def hover_text(run: dict[str, Any], change: str) -> str:
        total = run["scored"] + run["skipped"] + run["errors"]
        lines = [
            tr(
                "{value} ({low} to {high})",
                value=show(run["mean"]),
                low=show(run["low"]),
                high=show(run["high"]),
            ),
            tr("{n} of {total} scored", n=counted(run["scored"]), total=counted(total)),
            run["created"] and moment(run["created"]),
            run["target"] and tr("Target: {target}", target=run["target"]),
            run["judge"] and tr("Judge: {judge}", judge=judge_name(run["judge"])),
            change.capitalize(),
        ]
        return "<br>".join(escape(line, quote=False) for line in lines if line)

    above, below = (table["high"] - table["mean"]).to_list(), (table["mean"] - table["low"]).to_list()
    band = {"color": "rgba(111,134,221,0.25)", "width": 0, "thickness": 6 if len(runs) < 30 else 2}
    symbols = ["circle" if run["status"] == "completed" else "x" for run in runs]
    line = _THEME["trend"] | {
        "y": table["mean"].to_list(),
        "marker": {"size": 7 if len(runs) < 30 else 4, "symbol": symbols},
        "error_y": {"array": above, "arrayminus": below, **band},
        "hovertext": list(map(hover_text, runs, changes)),
    }
    marks = _marks({at - 0.5: change for at, change in enumerate(changes) if change}, (len(runs) - 1) / 2)
    # Labels would run into each other, so only one change has one, and hovering tells the rest. Traces are new
    # data in every run, so a new judge or rubric goes first.
    new_data = tr("new {things}", things=trc("new", "data"))
    marks["annotations"] = sorted(marks["annotations"], key=lambda label: label["text"] != new_data)[-1:]
    y = {"tickformat": ".0%", "range": [-0.04, 1.04], "dtick": 0.25} if rated else {"nticks": 5}
    return _figure([line], 170, _time_axis(table["created"].to_list()), y, **marks)


def cluster_map(clusters: pl.DataFrame) -> Figure:
    """Failing rows as points, in a numbered disc for each cluster. A point's `customdata` is its row."""
    step = math.ceil(clusters["rows"].list.len().sum() / _POINTS) or 1
    data, discs, badges = [], [], []
    for cluster, colour in zip(clusters.iter_rows(named=True), cycle(CLUSTER_COLOURS)):
        rows, xs, ys = (cluster[name][::step] for name in ("rows", "x", "y"))
        name = escape(cluster["name"], quote=False)
        marker = {"color": colour, "size": 8 if len(rows) * step < 60 else 5, "opacity": 0.75}
        points = {"x": xs, "y": ys, "customdata": rows, "marker": marker}
        data.append(
            _THEME["points"]
            | points
            | {"hovertext": [f"{tr('Row {number}', number=row + 1)}<br>{name}" for row in rows]}
        )
        x, y = (min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2
        reach = 0.05 + max(math.dist(point, (x, y)) for point in zip(xs, ys, strict=True))
        disc = {"type": "circle", "x0": x - reach, "x1": x + reach, "y0": y - reach, "y1": y + reach}
        discs.append(disc | {"fillcolor": colour, "opacity": 0.12, "line": {"width": 0}, "layer": "below"})
        badge = {"text": str(cluster["cluster"]), "bgcolor": colour, "width": 14, "font": {"color": "#fff"}}
        badges.append(badge | {"x": x, "y": y + reach, "yshift": 4, "showarrow": False})
    axes = {"visible": False}, {"visible": False, "scaleanchor": "x"}
    return _figure(data, None, *axes, shapes=discs, annotations=badges)
