"""Testing a change to an evaluator on labels that it was not learned from."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import bdtr

from evalkit.analysis.judge_agreement import agreement_and_kappa, best_cut
from evalkit.criteria.evaluator import Measure
from evalkit.formatting import decimal, percent
from evalkit.translation import dollars, listed, speaking, tr, translated, trc, trn
from evalkit.translation.console import for_console

FOLDS = 3
# At the usual 5%, fifty labels could rarely show even a gain that removes half the errors.
LEVEL = 0.1
_BETTER_THAN_CHANCE = 0.01
_SHUFFLES = 1999


@dataclass(frozen=True)
class Trial:
    """How one form of an evaluator did on the labelled rows. `fixed` and `broken` compare it with the original."""

    change: str
    agreement: float
    kappa: float | None
    errors: int
    fixed: int
    broken: int
    p_value: float
    is_gain: bool


@dataclass(frozen=True, repr=False)
class Alignment:
    """What `align` tried, and what it kept."""

    name: str
    labels: int
    trials: tuple[Trial, ...]
    kept: Trial
    cost: float | None
    notes: tuple[str, ...]

    def summary(self) -> pl.DataFrame:
        """A row for the original and for each `change` that was tried.

        `agreement`, `kappa` and `errors` are measured on rows that the change was not learned from. `fixed`,
        `broken` and the one-sided `p_value` compare it with the original. `kept` marks the one that was returned.
        """
        rows = [vars(trial) | {"n": self.labels, "kept": trial is self.kept} for trial in self.trials]
        return pl.DataFrame(rows, schema_overrides={"kappa": pl.Float64}).drop("is_gain")

    def to_text(self, *, language: str | None = None) -> str:
        """The report as it is printed, in a `language` ("en" or "zh"; by default the locale's)."""
        with speaking(language):
            lines = [
                trn(
                    "{name}, on {n} label, each held out from what was learned:",
                    "{name}, on {n} labels, each held out from what was learned:",
                    self.labels,
                    name=self.name,
                ),
                *(f"  {self._line(trial)}" for trial in self.trials),
                *map(translated, self.notes),
            ]
            cost = [tr("Cost: {cost}.", cost=dollars(self.cost))] if self.cost else []
            return "\n".join([*lines, *cost])

    def _line(self, trial: Trial) -> str:
        is_original = trial is self.trials[0]
        line = trn(
            "{change}: {share} agreement, kappa {kappa}, {n} error",
            "{change}: {share} agreement, kappa {kappa}, {n} errors",
            trial.errors,
            change=shown_change(trial.change),
            share=percent(trial.agreement),
            kappa=decimal(trial.kappa),
        )
        if not is_original:
            line = tr(
                "{trial}; {fixed} fixed, {broken} broken", trial=line, fixed=trial.fixed, broken=trial.broken
            )
        return tr("{trial} (kept)", trial=line) if trial is self.kept else line

    def __repr__(self) -> str:
        return for_console(self.to_text)


def shown_change(change: str) -> str:
    # One word is too little for `translated` to recognise.
    words = {"original": trc("change", "original"), "guidance": trc("change", "guidance")}
    return listed(words.get(part) or translated(part) for part in change.split(" and "))


def folds_of(rows: pl.DataFrame) -> pl.Series:
    """Each row's fold. Related rows share one, and labels and disagreements are spread evenly."""
    units = rows.group_by("unit").agg(pl.col("label_outcome").min(), pl.col("outcome").min())
    order = units.sort("label_outcome", "outcome", "unit")["unit"]
    return rows["unit"].replace_strict(order, pl.Series(np.arange(len(order)) % FOLDS))


def trial(change: str, rows: pl.DataFrame, outcomes: pl.Series) -> Trial:
    """Compare `outcomes` with the rows' labels, and with their original `outcome`. A missing one is wrong."""
    labels = rows["label_outcome"]
    was_right, is_right = rows["outcome"] == labels, outcomes.eq_missing(labels)
    same, kappa = agreement_and_kappa(list(zip(outcomes, labels, strict=True)))
    gains = (
        rows.select("unit", gain=is_right.cast(pl.Int64) - was_right.cast(pl.Int64))
        .group_by("unit")
        .sum()["gain"]
    )
    worse, moved = int((gains < 0).sum()), int((gains != 0).sum())
    # The sign test's mid-p, which keeps to its level where the exact one, on so few rows, would stay far under it.
    p_value = float(bdtr(worse, moved, 0.5) + (bdtr(worse - 1, moved, 0.5) if worse else 0)) / 2
    # Passing every row also removes errors when most labels pass, so the verdicts have to beat chance too.
    _, before = agreement_and_kappa(rows.select("outcome", "label_outcome").rows())
    once = rows["unit"].is_first_distinct()
    beats_chance = (kappa or 0) > (before or 0) and _by_chance(
        outcomes.filter(once), labels.filter(once)
    ) < _BETTER_THAN_CHANCE
    fixed, broken = int((is_right & ~was_right).sum()), int((was_right & ~is_right).sum())
    is_gain = bool(beats_chance and p_value <= LEVEL and fixed > broken)
    return Trial(change, same, kappa, int((~is_right).sum()), fixed, broken, p_value, is_gain)


def recalibrated(
    measure: Measure, scores: pl.Series, rows: pl.DataFrame, folds: pl.Series
) -> tuple[float, pl.Series]:
    """The threshold that suits all the labels, and each row's outcome at the one that suits the other folds."""
    sign = 1 if measure.higher_is_better else -1
    values, wanted, fold = sign * scores.to_numpy(), rows["label_passed"].to_numpy(), folds.to_numpy()
    current, is_scored = sign * (measure.threshold or 0), ~np.isnan(values)

    def cut(among: np.ndarray) -> float:
        return best_cut(values[among], wanted[among], current) if among.any() else current

    cuts = np.array([cut(is_scored & (fold != held)) for held in range(FOLDS)])
    outcomes = pl.Series(np.where(values >= cuts[fold], "pass", "fail")).set(scores.is_null(), None)
    return round(sign * cut(is_scored), 6) + 0.0, outcomes


def _by_chance(outcomes: pl.Series, labels: pl.Series) -> float:
    """How often shuffled labels would agree with the outcomes as well as the real ones do."""
    codes = pl.concat([outcomes.fill_null(""), labels]).rank("dense").to_numpy()
    said, wanted = np.split(codes, 2)
    shuffled = np.random.default_rng(0).permuted(np.tile(wanted, (_SHUFFLES, 1)), axis=1)
    return float(1 + ((shuffled == said).sum(axis=1) >= (wanted == said).sum()).sum()) / (1 + _SHUFFLES)
