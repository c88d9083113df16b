"""Agreement between a judge's scores and labels: kappa, rank correlation and the best threshold."""

from collections import Counter
from collections.abc import Sequence
from itertools import permutations
from typing import Any

import numpy as np
import polars as pl

from evalkit.analysis.inputs import Scored, rows_at, text_column
from evalkit.analysis.intervals import Floats
from evalkit.analysis.label_values import outcomes, values_of
from evalkit.analysis.labels import Labelled, Labels, Passing, labelled
from evalkit.analysis.results import StoredLabels
from evalkit.criteria.evaluator import Measure
from evalkit.formatting import percent

_FOLDS = 5
_FEW = 30
# The four ways in which a judge's verdict and a label can fall.
_CELLS = {
    "both_pass": pl.col("passed") & pl.col("label_passed"),
    "both_fail": ~pl.col("passed") & ~pl.col("label_passed"),
    "false_pass": pl.col("passed") & ~pl.col("label_passed"),
    "false_fail": ~pl.col("passed") & pl.col("label_passed"),
}
_AGREEMENT = pl.Schema(
    {"evaluator": pl.String, "n": pl.Int64}
    | dict.fromkeys(["agreement", "kappa", "kappa_low", "kappa_high", "spearman"], pl.Float64)
    | dict.fromkeys(_CELLS, pl.Int64)
    | dict.fromkeys(["threshold", "best_threshold", "best_kappa"], pl.Float64)
    | {"people_n": pl.Int64, "people_agreement": pl.Float64, "people_kappa": pl.Float64, "note": pl.String}
)


def agreement(
    source: Scored,
    name: str | Measure,
    labels: Labels = None,
    *,
    passing: Passing = None,
    cluster: str | None = None,
) -> pl.DataFrame:
    """How well the evaluator `name` agrees with labels, in one row.

    Args:
        source: A run, or a frame from `score`.
        name: The evaluator.
        labels: A column, or a list with a label for each row. Blanks are left out. By default, the labels
            stored with `run.label`, and for other rows the column `NAME_label`.
        passing: The labels that mean pass. By default True, "pass", numbers that pass the threshold, and 1
            or "yes" (0 or "no" where lower is better).
        cluster: As in `summary`.

    Returns:
        `n` labelled rows; the share in `agreement`; Cohen's `kappa` with `kappa_low` and `kappa_high`; the
        rank correlation `spearman`; the counts `both_pass`, `both_fail`, `false_pass` (the judge passes what
        the label fails) and `false_fail`; and `best_threshold` with its cross-validated `best_kappa`.
        On the `people_n` rows that several authors labelled, `people_agreement` and `people_kappa` say how well
        they agree with each other. That is the ceiling to read the judge's figures against.
    """
    return agreement_of(labelled(source, name, labels, passing, cluster))


def agreement_of(found: Labelled) -> pl.DataFrame:
    pairs, measure = found.pairs, found.measure
    row: dict[str, Any] = {"evaluator": measure.name, "n": pairs.height, "threshold": measure.threshold}
    notes = [found.reading]
    if found.by_category:
        row["agreement"], row["kappa"] = agreement_and_kappa(pairs.select("outcome", "label_outcome").rows())
    else:
        row["spearman"] = pairs.select(pl.corr("score", "label", method="spearman")).item()
    if not found.by_category and not pairs["label_passed"].has_nulls():
        row |= _tuned(pairs, measure)
        if not pairs["passed"].has_nulls():
            row |= _outcomes(pairs)
        if pairs["label_passed"].n_unique() == 1:
            notes.append(
                "The labels all pass or all fail, so they cannot show whether the judge tells the two apart."
            )
    if found.stored:
        row |= _between_people(found.stored, measure, notes)
    if unscored := found.rows["label"].count() - pairs.height:
        notes.append(f"Labelled rows left out because they have no score: {unscored}.")
    if pairs["unit"].n_unique() < _FEW:
        notes.append(f"With under {_FEW} independent labels, these figures are rough.")
    return pl.DataFrame([row | {"note": " ".join(notes)}], schema=_AGREEMENT).fill_nan(None)


def confusion(
    source: Scored, name: str | Measure, labels: Labels = None, *, passing: Passing = None
) -> pl.DataFrame:
    """The confusion matrix: rows by what the label says, columns by what the judge says.

    `name`, `labels` and `passing` are as in `agreement`.
    """
    found = labelled(source, name, labels, passing)
    found.require_outcomes()
    counts = Counter(found.pairs.select("label_outcome", "outcome").rows())
    outcomes = sorted({one for both in counts for one in both}) if found.by_category else ["pass", "fail"]
    judged = {f"judge_{said}": [counts[label, said] for label in outcomes] for said in outcomes}
    return pl.DataFrame({"label": outcomes, **judged})


def disagreements(
    source: Scored, name: str | Measure, labels: Labels = None, *, passing: Passing = None
) -> pl.DataFrame:
    """The rows on which judge and label differ, with the judge's reasons. Wrongly passed rows come first.

    `name`, `labels` and `passing` are as in `agreement`.
    """
    found = labelled(source, name, labels, passing)
    found.require_outcomes()
    rows = found.results.rows
    differ = found.pairs.filter(pl.col("outcome") != pl.col("label_outcome")).sort("label_passed", "row")
    texts = rows_at(
        rows,
        differ["row"],
        query=text_column(rows, "query"),
        response=text_column(rows, "response"),
        reason=text_column(rows, found.measure.columns[2]),
    )
    shown = {"category": "outcome", "label": "label_outcome"} if found.by_category else {}
    table = texts.hstack(
        differ.select(**shown) if shown else differ.select("score", "passed", "label_passed")
    )
    return (
        table.with_columns(label_reason=pl.Series(map(found.reason_of, differ["row"]), dtype=pl.String))
        if found.stored
        else table
    )


def agreement_and_kappa(pairs: Sequence[tuple[Any, Any]]) -> tuple[float, float | None]:
    """The share of pairs that are equal, and Cohen's kappa, for any number of outcomes.

    >>> agreement_and_kappa([("a", "a"), ("b", "b"), ("c", "c"), ("a", "b")])
    (0.75, 0.6363636363636364)
    """
    ones, others = (Counter(side) for side in zip(*pairs, strict=True))
    same = sum(one == other for one, other in pairs) / len(pairs)
    by_chance = sum(count * others[outcome] for outcome, count in ones.items()) / len(pairs) ** 2
    return same, (same - by_chance) / (1 - by_chance) if by_chance < 1 else None


def _between_people(stored: StoredLabels, measure: Measure, notes: list[str]) -> dict[str, Any]:
    """Agreement over every two authors of an answer. It adds what it finds to the notes."""
    shared = {labels[0].answer: labels for labels in stored.by_row.values() if len(labels) > 1}
    if not shared:
        return {}
    by_answer = (outcomes(values_of(labels), measure) for labels in shared.values())
    same, kappa = agreement_and_kappa([pair for given in by_answer for pair in permutations(given, 2)])
    notes.append(
        f"People agree with each other on {percent(same)} of {len(shared)} answers: the judge's ceiling."
    )
    if split := len(stored.by_row) - len(stored.agreed):
        notes.append(f"Rows left out because people are evenly split: {split}.")
    return {"people_n": len(shared), "people_agreement": same, "people_kappa": kappa}


def _counts(pairs: pl.DataFrame) -> dict[str, int]:
    return pairs.select(**{name: cell.sum() for name, cell in _CELLS.items()}).row(0, named=True)


def _outcomes(pairs: pl.DataFrame) -> dict[str, Any]:
    counts = _counts(pairs)
    cells = np.array(list(counts.values()), dtype=float)
    kappa = float(_kappa(*cells))
    row = counts | {"agreement": cells[:2].sum() / pairs.height, "kappa": kappa}
    if pairs["label_passed"].n_unique() == 1:
        return row
    # Jeffreys' posterior for the four cells, with the rows shrunk to Kish's effective number of units.
    shrink = pairs.height / (pairs["unit"].unique_counts().to_numpy().astype(float) ** 2).sum()
    draws = np.random.default_rng(0).dirichlet(cells * shrink + 0.5, 10_000)
    low, high = np.quantile(_kappa(*draws.T), [0.025, 0.975])
    return row | {"kappa_low": min(low, kappa), "kappa_high": max(high, kappa)}


def _kappa(both_pass: Any, both_fail: Any, false_pass: Any, false_fail: Any) -> Any:
    """Cohen's kappa, of counts or arrays of them. NaN when both sides only ever give the same answer."""
    judge_passes, judge_fails = both_pass + false_pass, both_fail + false_fail
    by_chance = judge_passes * (both_fail + false_pass) + judge_fails * (both_pass + false_fail)
    with np.errstate(invalid="ignore"):
        return np.divide(2 * (both_pass * both_fail - false_pass * false_fail), by_chance)


def _tuned(pairs: pl.DataFrame, measure: Measure) -> dict[str, float]:
    """The best threshold on all rows, and the kappa of thresholds chosen without the rows they decide."""
    wanted = pairs["label_passed"].to_numpy()
    if min(wanted.sum(), (~wanted).sum()) < 2 or pairs["unit"].n_unique() < 2 * _FOLDS:
        return {}
    sign = 1 if measure.higher_is_better else -1
    scores = sign * pairs["score"].to_numpy()
    # Whole units are held out, or a repeat of a row would give its label away. Dealing them out by label
    # balances the folds, and by identity makes them independent of the order of the rows.
    order = pairs.group_by("unit").agg(pl.col("label_passed").mean()).sort("label_passed", "unit")
    folds = (
        pairs["unit"].replace_strict(order["unit"], pl.Series(np.arange(order.height) % _FOLDS)).to_numpy()
    )
    current = None if measure.threshold is None else sign * measure.threshold
    passed = np.empty(len(scores), dtype=bool)
    for fold in range(_FOLDS):
        held = folds == fold
        passed[held] = scores[held] >= best_cut(scores[~held], wanted[~held], current)
    counts = _counts(pairs.with_columns(passed=pl.Series(passed)))
    return {
        "best_threshold": sign * best_cut(scores, wanted, current) + 0.0,
        "best_kappa": float(_kappa(*counts.values())),
    }


def best_cut(scores: Floats, wanted: Any, current: float | None) -> float:
    """The threshold with the highest kappa. The current one stays unless another beats it."""
    cuts = np.unique(scores)
    if (cuts != cuts.round()).any():
        # New scores will fall between these, and a cut midway is the least likely to misplace them.
        cuts = np.append(cuts[0], (cuts[:-1] + cuts[1:]) / 2)
    cuts = cuts if current is None else np.append(current, cuts)
    false_fail, both_fail = (np.searchsorted(np.sort(scores[side]), cuts) for side in (wanted, ~wanted))
    kappas = _kappa(wanted.sum() - false_fail, both_fail, (~wanted).sum() - both_fail, false_fail)
    return float(cuts[np.argmax(np.nan_to_num(kappas))])
