"""One test of whether anything got worse: any figure of any evaluator, overall or in any slice.

It is Westfall and Young's max-T permutation test. Each figure's change is standardized and compared with the
largest change that shuffling the two runs gives any figure. The chance of a false alarm so stays at one level
however many figures there are, and figures that move together, or do not move, cost no power.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evalkit.analysis.intervals import Floats
from evalkit.analysis.pairing import FEWEST_UNITS, Pair
from evalkit.analysis.permutation import ARRANGEMENTS, Flags, Paired, Unpaired
from evalkit.analysis.slices import Slicing
from evalkit.formatting import counted, decimal, percent

# Under 5%, to leave room for the gate's other tests. Above 1 in 32, so that five rows breaking are enough.
LEVEL = 0.036
# Scoring this much less than the baseline is a regression, if it is not chance.
FEWER_SCORED = 0.02
# Each figure's share of the level, relative to an evaluator's main figure (its pass rate, or else its mean).
_WEIGHTS = {"passed": 1.0, "score": 0.15, "all_passed": 0.5, "scored": 0.05}
_TOGETHER, _NAMED_SLICES, _SEARCHED_SLICES = 0.5, 0.3, 0.1
# Parts of the rows that are tested as slices are, but that no column's value names.
NOT_SLICES = _REPLACED, _NEWLY_SCORED = "the two runs have different inputs", "the baseline has no score"
_FIGURES = {"passed": "pass rate", "score": "mean", "all_passed": "pass^k", "scored": "share of rows scored"}
_SMALLEST_SLICE = 5


@dataclass(frozen=True)
class Change:
    """One figure in both runs. `evaluator` is None for all pass rates together."""

    evaluator: str | None
    figure: str
    # The slice in words, or nothing for the whole run.
    slice: str
    before: float
    after: float
    rows: int
    weight: float
    p_value: float = 1.0

    def __str__(self) -> str:
        show = decimal if self.figure == "score" else percent
        return (
            f"the {_FIGURES[self.figure]} {'fell' if self.after < self.before else 'rose'} "
            f"from {show(self.before)} to {show(self.after)}{f' where {self.slice}' if self.slice else ''} "
            f"({counted(self.rows, 'row')})"
        )


@dataclass(frozen=True)
class _Tests:
    """Changes, each with its standardized fall as observed (first) and in every shuffle."""

    changes: list[Change]
    falls: NDArray[np.float32]

    def significant(self, level: float) -> list[Change]:
        """The changes whose corrected p-value is at most `level`, strongest first."""
        if not self.changes:
            return []
        # A figure with a smaller share of the level has to clear a higher bar.
        bars = [NormalDist().inv_cdf(1 - 0.005 * change.weight) for change in self.changes]
        excess = self.falls - np.array(bars, np.float32)
        p_values = (excess.max(axis=1)[:, None] >= excess[0] - 1e-4).mean(axis=0)
        found = [at for at in np.argsort(-excess[0]) if p_values[at] <= level and self.falls[0, at] > 0]
        return [replace(self.changes[at], p_value=float(p_values[at])) for at in found]


@dataclass(frozen=True)
class RegressionTest:
    pair: Pair
    slicings: list[Slicing]

    def falls(self, level: float = LEVEL) -> list[Change]:
        """The figures that got worse by more than chance explains, strongest first."""
        return [
            change
            for change in self._tests.significant(level)
            if change.figure != "scored" or change.after <= change.before * (1 - FEWER_SCORED)
        ]

    def against(self, verdicts: Mapping[str, str]) -> list[Change]:
        """The slices that moved the other way, of evaluators that improved or degraded as a whole."""
        sides = {name: {"improved": 1, "degraded": -1}.get(verdict, 0) for name, verdict in verdicts.items()}
        if not self.slicings or not any(sides.values()):
            return []
        changes = self._tests.changes
        signs = np.array(
            [sides.get(c.evaluator or "", 0) * (c.slice != "" and c.figure != "scored") for c in changes]
        )
        chosen = np.flatnonzero(signs)
        falls = self._tests.falls[:, chosen] * signs[chosen].astype(np.float32)
        return _Tests([changes[at] for at in chosen], falls).significant(0.05)

    @cached_property
    def newly_scored(self) -> dict[str, Flags]:
        """By evaluator: the baseline's scored rows, then the shared rows that only the candidate has a score for.

        A paired test cannot see the latter, such as harmful answers where the baseline gave none.
        """
        found, is_scored = {}, pl.col("score").is_not_null()
        for measure in self.pair.measures if self.pair.is_paired else ():
            before, after = self.pair.all_cells(measure)
            if not before["score"].has_nulls() or not before["score"].count():
                continue
            unscored = before.filter("sampled", "matched").filter(~is_scored.any().over("identity"))
            is_gained = after.select(is_scored & pl.col("identity").is_in(unscored["identity"].implode()))
            gained = is_gained.to_series().fill_null(False)
            if gained.sum() >= _SMALLEST_SLICE:
                found[measure.name] = np.concatenate([before["score"].is_not_null(), gained])
        return found

    @cached_property
    def _values(self) -> dict[tuple[str, str], tuple[Floats, float]]:
        """By evaluator and figure: its value in each row of both runs, and its weight, negative if lower is better."""
        values = {}
        for measure in self.pair.measures:
            if self.pair.obstacle(measure.name):
                continue
            table = pl.concat(self.pair.all_cells(measure))
            table = table.with_columns(scored=pl.when("sampled").then(pl.col("score").is_not_null()))
            weights = _WEIGHTS if table["passed"].count() else {"score": 1.0, "scored": _WEIGHTS["scored"]}
            for figure, weight in weights.items():
                is_repeat = figure == "score" and measure.scale.kind == "boolean" and "passed" in weights
                if table[figure].drop_nulls().n_unique() > 1 and not is_repeat:
                    sign = -1 if figure == "score" and not measure.higher_is_better else 1
                    values[measure.name, figure] = table[figure].cast(pl.Float64).to_numpy(), sign * weight
        return values

    @cached_property
    def _tests(self) -> _Tests:
        rows = pl.concat(self.pair.identities)
        is_new = np.arange(rows.height) >= self.pair.identities[0].height
        matched = rows["matched"].to_numpy() & self.pair.is_paired
        whole = Slicing([""], np.arange(rows.height), np.zeros(rows.height, np.int64))
        slicings, parts = [whole, *self.slicings], [_Tests([], np.empty((ARRANGEMENTS, 0), np.float32))]
        if matched.any():
            values = [column for column, _ in self._values.values()]
            parts.append(self._shuffled(Paired(rows, is_new, matched, values), slicings))
            for name, used in self.newly_scored.items():
                design, part = Unpaired(rows, is_new, used), replace(whole, labels=[_NEWLY_SCORED])
                found, count = self._shuffled(design, [part], name), int((used & is_new).sum())
                parts.append(replace(found, changes=[replace(c, rows=count) for c in found.changes]))
            # Rows that took the place of others must not be a blind spot.
            slicings = [replace(whole, labels=[_REPLACED])]
        if not matched.all() and (unpaired := Unpaired(rows, is_new, ~matched)).units >= FEWEST_UNITS:
            parts.append(self._shuffled(unpaired, slicings))
        return _Tests([c for part in parts for c in part.changes], np.hstack([part.falls for part in parts]))

    def _shuffled(
        self, design: Paired | Unpaired, slicings: list[Slicing], only: str | None = None
    ) -> _Tests:
        changes = self._changes(design, slicings)
        tested = [(c, blocks) for c, blocks in changes if blocks.any() and only in (None, c.evaluator)]
        rates = [
            (change, blocks) for change, blocks in tested if change.figure == "passed" and not change.slice
        ]
        if len(rates) > 2:
            # A fall that is spread over many evaluators may be too small to show in any one.
            before, after = np.mean([(change.before, change.after) for change, _ in rates], axis=0)
            together = replace(
                rates[0][0], evaluator=None, before=float(before), after=float(after), weight=_TOGETHER
            )
            tested.append((together, np.sum([blocks for _, blocks in rates], axis=0)))
        if not tested:
            return _Tests([], np.empty((ARRANGEMENTS, 0), np.float32))
        table = np.column_stack([blocks / (np.linalg.norm(blocks) or 1) for _, blocks in tested])
        return _Tests([change for change, _ in tested], -design.changes(table))

    def _changes(self, design: Paired | Unpaired, slicings: list[Slicing]) -> Iterator[tuple[Change, Floats]]:
        """Each figure in each slice, with each block's part in its gain."""
        values = [column for column, _ in self._values.values()]
        for slicing in slicings:
            alike = sum(
                len(s.labels) for s in slicings if s.is_named == slicing.is_named and s.labels != [""]
            )
            share = (_NAMED_SLICES if slicing.is_named else _SEARCHED_SLICES) / max(alike, 1)
            for ((name, figure), (_, weight)), found in zip(
                self._values.items(), design.figures(slicing, values), strict=True
            ):
                for at, label in enumerate(slicing.labels):
                    if found.rows[at] >= (_SMALLEST_SLICE if label else 1):
                        before, after, rows = (
                            float(found.before[at]),
                            float(found.after[at]),
                            int(found.rows[at].round()),
                        )
                        change = Change(
                            name, figure, label, before, after, rows, abs(weight) * (share if label else 1)
                        )
                        yield change, found.blocks[:, at] * np.sign(weight)
