"""One evaluator in two runs: the change in its mean, its pass rate and its pass^k, and the verdict on them."""

import math
from dataclasses import dataclass
from typing import Any

import polars as pl

from evalkit.analysis.flips import SIDES, flips, matched
from evalkit.analysis.intervals import unit_means
from evalkit.analysis.pairing import FEWEST_UNITS, Pair
from evalkit.analysis.significance import Difference, paired, unpaired
from evalkit.criteria.evaluator import Measure
from evalkit.formatting import decimal, percent, points

LEVEL = 0.05
# A candidate that leaves this much more of its rows unscored is never called improved.
MATERIAL_SHARE = 0.05
# The smallest change, as a share of the scale, for which a comparison says how many rows would settle it.
_SMALLEST_CHANGE = 0.02
# Each figure's column of cells, and the prefix of its columns in the table.
_FIGURES = {"mean": ("score", ""), "pass_rate": ("passed", "pass_"), "all_passed": ("all_passed", "all_")}
_NAMES = {"mean": "mean", "pass_rate": "pass rate", "all_passed": "pass^k"}


@dataclass
class Differences:
    """A row of the comparison. Its verdict waits for the corrected p-values, which depend on all the rows."""

    measure: Measure
    row: dict[str, Any]
    by_figure: dict[str, Difference]
    # The width of the scale.
    span: float
    # The share of each run's rows that has no score.
    unscored: list[float]
    obstacle: str
    notes: list[str]
    is_direction_known: bool

    @property
    def tests(self) -> dict[str, float]:
        """The p-values to correct. A figure that repeats the mean's test, or did not move, is no further test."""
        if self.obstacle or self.row["n"] < FEWEST_UNITS:
            return {}
        mean = self.by_figure["mean"].p
        further = {
            name: d.p for name, d in self.by_figure.items() if d.variance and not math.isclose(d.p, mean)
        }
        return {"mean": mean} | further

    def concluded(self, corrected: dict[str, float]) -> dict[str, Any]:
        """The row with its verdict and note, given the corrected value of each of `tests`."""
        if self.obstacle:
            return self._with("inconclusive", f"No verdict on the system. {self.obstacle}")
        if not corrected:
            return self._with("too_few_rows")
        self.row["p_unadjusted"], moved = self.by_figure["mean"].p, {}
        for name, change in self.by_figure.items():
            p_value = corrected.get(name, corrected["mean"] if change.variance else 1.0)
            self.row[f"{_FIGURES[name][1]}p_value"] = p_value
            if p_value < LEVEL and not change.low <= 0 <= change.high:
                moved[name] = self._gain(name, change.delta) > 0
        if moved and not self.is_direction_known:
            advice = (
                "These frames do not show whether higher is better. Pass the evaluator in evaluators=[...]."
            )
            return self._with("inconclusive", advice)
        if fallen := [name for name, is_gain in moved.items() if not is_gain]:
            return self._with("degraded", "" if "mean" in fallen else self._fell(fallen[0]))
        if not moved:
            return self._with("inconclusive", self._what_could_hide())
        doubt = self._reason_to_withhold()
        return (
            self._with("inconclusive", f"Not called improved. {doubt}") if doubt else self._with("improved")
        )

    def _with(self, verdict: str, note: str = "") -> dict[str, Any]:
        was, now = self.unscored
        is_material = now - was >= MATERIAL_SHARE - 1e-12 and "unscored" not in note
        notes = [note, self._unscored_note if is_material else "", *self.notes]
        return self.row | {"verdict": verdict, "note": " ".join(filter(None, notes)) or None}

    @property
    def _unscored_note(self) -> str:
        was, now = map(percent, self.unscored)
        return f"{now} of the candidate's rows are unscored, against {was}."

    def _gain(self, figure: str, change: float) -> float:
        return change if figure != "mean" or self.measure.higher_is_better else -change

    def _fell(self, figure: str) -> str:
        before, after = ((decimal if figure == "mean" else percent)(self.row[f"{s}_{figure}"]) for s in SIDES)
        return f"The {_NAMES[figure]} went from {before} to {after}."

    def _reason_to_withhold(self) -> str:
        for name, change in self.by_figure.items():
            # As a gate would see it: one-sided, and uncorrected.
            if self._gain(name, change.delta) < 0 and change.p < 2 * LEVEL:
                return self._fell(name)
        was, now = self.unscored
        # Less than a material share still matters if the worst scores on those rows would undo the gain.
        gain = abs(self.by_figure["mean"].delta) / self.span
        return self._unscored_note if now > was and now - was >= min(MATERIAL_SHARE, gain) - 1e-12 else ""

    def _what_could_hide(self) -> str:
        """How large a fall the interval allows, and how many rows would settle it. Both join the row."""
        figure = "pass_rate" if "pass_rate" in self.by_figure else "mean"
        change, span = self.by_figure[figure], 1 if figure == "pass_rate" else self.span
        if not span:
            return ""
        show = points if figure == "pass_rate" else decimal
        hidden = max(0.0, -min(self._gain(figure, change.low), self._gain(figure, change.high)))
        hidden = min(hidden, self.row["baseline_pass_rate"]) if figure == "pass_rate" else hidden
        size = max(abs(change.delta), _SMALLEST_CHANGE * span)
        # For 80% power in a two-sided test at 5%. Rows that change cannot vary less than the change itself needs.
        needed = 7.85 * max(change.variance, size * span if figure == "pass_rate" else 0) / size**2
        rows = int(float(f"{max(needed / self.row['n'], 1.5) * self.row['rows']:.2g}"))
        self.row |= {"could_hide": hidden, "rows_needed": rows}
        worse = "fall" if self._gain(figure, 1) > 0 else "rise"
        bound = (
            f"A {worse} of up to {show(hidden)} in the {_NAMES[figure]} could still hide." if hidden else ""
        )
        if max(hidden, abs(change.delta)) <= _SMALLEST_CHANGE * span:
            self.row["rows_needed"] = None
            return bound
        return f"{bound} About {rows:,} rows would settle a change of {show(size)}.".strip()


def differences(both: Pair, measure: Measure, before: pl.DataFrame, after: pl.DataFrame) -> Differences:
    """From the cells of both runs, or of one slice of them."""
    span = _span(measure, before, after)
    row: dict[str, Any] = {"evaluator": measure.name, "paired": both.is_paired}
    for side, rows in zip(SIDES, (before, after), strict=True):
        row[f"{side}_unmatched"] = (~rows["matched"]).sum()
    if both.is_paired:
        before, after = before.filter("matched"), after.filter("matched")
    figures, by_figure = (_paired if both.is_paired else _unpaired)(before, after, measure, span)
    row |= figures | {
        f"{s}_unscored": t["score"].null_count() for s, t in zip(SIDES, (before, after), strict=True)
    }
    if not both.has_one_scale(measure.name):
        row, by_figure = row | {"fixed": None, "broken": None}, {}
    if measure.scale.kind == "categorical" and measure.threshold is None:
        row, by_figure = row | {f"{side}_mean": None for side in SIDES}, {}
    for name, change in by_figure.items():
        prefix = _FIGURES[name][1]
        row[f"{prefix}delta"] = change.delta
        # On an open scale, scores that are all equal give no hint of how far they could differ.
        row |= {f"{prefix}low": change.low, f"{prefix}high": change.high} if span or prefix else {}
    unscored = [rows["score"].null_count() / max(rows.height, 1) for rows in (before, after)]
    is_known = (
        bool(measure.version) or pl.concat([before["passed"], after["passed"]]).drop_nulls().n_unique() > 1
    )
    obstacle, notes = both.obstacle(measure.name), both.caveats(measure.name)
    return Differences(measure, row, by_figure, span, unscored, obstacle, notes, is_known)


def _paired(
    before: pl.DataFrame, after: pl.DataFrame, measure: Measure, span: float
) -> tuple[dict[str, Any], dict[str, Difference]]:
    pairs, weight = matched(before, after), pl.col("weight")

    def mean(value: pl.Expr) -> pl.Expr:
        return ((value * weight).sum() / weight.filter(value.is_not_null()).sum()).fill_nan(None)

    row = pairs.select(mean(pl.col(f"{side}_{name}")) for side in SIDES for name in _FIGURES).row(
        0, named=True
    )
    units, by_figure = pairs["unit"].n_unique(), dict[str, Difference]()
    for name in _FIGURES:
        if name == "pass_rate" and measure.scale.kind == "boolean" and _is_same(pairs, "mean", name):
            by_figure |= {name: by_figure["mean"]} if by_figure else {}
            continue
        changes = pairs.select(
            "unit", "weight", value=pl.col(f"candidate_{name}") - pl.col(f"baseline_{name}")
        )
        changes, width = changes.drop_nulls("value"), span if name == "mean" else 1
        if units < pairs.height:
            changes = changes.group_by("unit").agg(mean(pl.col("value")), weight.sum())
        # Rounding error in a mean of repeats must not pass for a change.
        rounded = pl.when(pl.col("value").abs() > width * 1e-12).then("value").otherwise(0)
        if changes.height:
            by_figure[name] = paired(changes.with_columns(value=rounded), width)
    changed = flips(pairs, measure)["change"]
    is_binary = measure.scale.kind == "boolean" and units == pairs.height and (pairs["weight"] == 1).all()
    row |= {
        "n": units,
        "rows": pairs["weight"].sum(),
        "test": "McNemar exact" if is_binary else "paired permutation",
    }
    return row | {kind: (changed == kind).sum() for kind in ("fixed", "broken")}, by_figure


def _is_same(pairs: pl.DataFrame, one: str, other: str) -> bool:
    return all(pairs[f"{side}_{one}"].equals(pairs[f"{side}_{other}"]) for side in SIDES)


def _unpaired(
    before: pl.DataFrame, after: pl.DataFrame, measure: Measure, span: float
) -> tuple[dict[str, Any], dict[str, Difference]]:
    row: dict[str, Any] = {
        "test": "unpaired permutation",
        "rows": min(t["score"].count() for t in (before, after)),
    }
    by_figure = {}
    for name, (column, _) in _FIGURES.items():
        ours, theirs = (unit_means(rows.with_columns(group=0, value=column)) for rows in (before, after))
        row |= {f"baseline_{name}": before[column].mean(), f"candidate_{name}": after[column].mean()}
        row.setdefault("n", min(ours.height, theirs.height))
        if ours.height and theirs.height:
            by_figure[name] = unpaired(ours, theirs, span if name == "mean" else 1)
    return row, by_figure


def _span(measure: Measure, before: pl.DataFrame, after: pl.DataFrame) -> float:
    """The width of the scale. The scores seen stand in for an open end."""
    ends = [end for end in (measure.scale.low, measure.scale.high) if end is not None]
    seen = [end for rows in (before, after) for end in (rows["score"].min(), rows["score"].max())]
    values = [*ends, *(end for end in seen if isinstance(end, int | float))]
    return float(max(values) - min(values)) if values else 0.0
