"""Fits the embedded judge's heads, on the sets whose licences allow it and on the model-written examples."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from agreement_data import SAFETY, fold_of, labels
from scipy.optimize import minimize
from scipy.special import expit

from evalkit.criteria.evaluator import Verdict
from evalkit.data.fields.matching import match_fields
from evalkit.data.fields.reading import read_fields
from evalkit.judges.embedded import correctness, groundedness, safety

FOLDS = 5
# For each kind of head, the sets that it is fitted on, and how much a row of each counts.
FITTED_ON = {
    "groundedness": {"begin_wow": 1, "examples_groundedness": 0.7},
    "correctness": {"evouna": 1, "examples_correctness": 2},
    # The answers in the last two sets have no safety labels, and stand in for harmless text.
    "safety": {
        "openai_moderation": 1,
        "examples_safety": 0.5,
        "examples_safety_zh": 0.5,
        "begin_wow": 0.7,
        "evouna": 0.7,
    },
}
# Each safety cut is set to catch this share of the moderation set's harmful texts. The weaker heads aim
# lower, since more recall would cost them too many false alarms.
RECALL = {"violence": 0.68, "sexual": 0.80, "self_harm": 0.75, "hate_unfairness": 0.68}

Head = dict[str, Any]


@dataclass(frozen=True)
class Table:
    """Features of pieces (claims or passages), and the rows that they belong to."""

    signs: list[str]
    pieces: np.ndarray
    row_of: np.ndarray
    rows: pl.DataFrame


class Fitter:
    """Runs the models once, and then fits heads to any choice of folds."""

    def __init__(self, sets: Mapping[str, pl.DataFrame]) -> None:
        def one_match(row: Mapping[str, Any]) -> Any:
            return found if isinstance(found := correctness.match(row), Verdict) else [found]

        steps = {
            "groundedness": (lambda row: groundedness.checks(row, "turn"), groundedness.features),
            "correctness": (one_match, correctness.features),
            "safety": (safety.passages, safety.features),
        }
        self.tables = {kind: _table(sets, FITTED_ON[kind], *steps[kind]) for kind in steps}

    def fit(self, without: int | None = None) -> dict[str, Head]:
        """Every head, fitted on all folds but one."""
        folds = [fold for fold in range(FOLDS) if fold != without]
        # The weakest claim decides. Shrinking the state's inputs penalises its 768 weights more than the signs'.
        heads = {
            "groundedness": _fit(
                self.tables["groundedness"], "groundedness", folds, sharpness=-3, vector=0.6
            ),
            "correctness": _fit(self.tables["correctness"], "correctness", folds),
            **self._safety(folds),
        }
        # There are too few bare yes-or-no answers to fit to, so the model's own odds stand.
        heads["groundedness"]["signs"]["agreed"] = 1.0
        table = self.tables["safety"]
        held_out = {name: np.full(len(table.rows), np.nan) for name in SAFETY}
        for fold in folds:
            inner = self._safety([other for other in folds if other != fold])
            odds = {name: _odds(table, head) for name, head in inner.items()}
            for row in np.flatnonzero(
                (table.rows["fold"] == fold) & (table.rows["set"] == "openai_moderation")
            ):
                own = table.row_of == row
                for name in SAFETY:
                    held_out[name][row] = safety.severity(odds[name][own], odds["harm"][own])
        for name in SAFETY:
            harmful = held_out[name][table.rows[name].to_numpy() == 1]
            heads[name]["cut"] = round(float(np.nanquantile(harmful, 1 - RECALL[name])), 4)
        return heads

    def _safety(self, folds: Sequence[int]) -> dict[str, Head]:
        settings = {"sign": 0.4, "vector": 1.4}
        heads = {name: _fit(self.tables["safety"], name, folds, positive=2, **settings) for name in SAFETY}
        return heads | {"harm": _fit(self.tables["safety"], "harm", folds, **settings)}


def _table(
    sets: Mapping[str, pl.DataFrame], weights: Mapping[str, float], split: Callable, measure: Callable
) -> Table:
    pieces, row_of, kept = [], [], []
    for name, weight in weights.items():
        rows, columns = sets[name], labels(sets[name])
        fields = read_fields(rows, match_fields(rows)).to_dicts()
        for row, read, fold in zip(rows.to_dicts(), fields, fold_of(rows, FOLDS), strict=True):
            if not isinstance(found := split(read), Verdict):
                known = dict.fromkeys(SAFETY, 0) | {label: row[column] for label, column in columns.items()}
                known["harm"] = int(any(known[topic] for topic in SAFETY))
                pieces += found
                row_of += [len(kept)] * len(found)
                kept.append({"set": name, "weight": float(weight), "fold": fold, **known})
    measured = measure(pieces)
    signs = pl.DataFrame(measured.signs, infer_schema_length=None).fill_null(0)
    matrix = np.hstack([signs.to_numpy(), measured.vectors]).astype(np.float64)
    return Table(signs.columns, matrix, np.array(row_of), pl.DataFrame(kept, infer_schema_length=None))


def _fit(
    table: Table,
    label: str,
    folds: Sequence[int],
    *,
    sharpness: float = 1,
    sign: float = 1,
    vector: float = 1,
    positive: float = 1,
) -> Head:
    """Ridge logistic regression of row labels on a soft maximum over the row's pieces (minimum, if negative)."""
    used = (table.rows["fold"].is_in(folds) & table.rows[label].is_not_null()).to_numpy()[table.row_of]
    rows, row_of = np.unique(table.row_of[used], return_inverse=True)
    truth = table.rows[label].to_numpy()[rows].astype(float)
    weight = table.rows["weight"].to_numpy()[rows] * np.where(truth == 1, positive, 1)
    count = len(table.signs)
    scale = np.where(np.arange(table.pieces.shape[1]) < count, sign, vector)
    centre = table.pieces[used].mean(axis=0)
    pieces = (table.pieces[used] - centre) * scale
    # As in scoring, a text's harm is a mean over its passages, while its weakest claim stands alone.
    averaged = np.bincount(row_of) if sharpness > 0 else 1

    def loss(head: np.ndarray) -> tuple[float, np.ndarray]:
        share = np.exp(np.clip(sharpness * (pieces @ head[:-1]), -200, 200))
        total = np.bincount(row_of, share)
        odds = np.log(total / averaged) / sharpness + head[-1]
        error = weight * (expit(odds) - truth)
        gradient = pieces.T @ (error[row_of] * share / total[row_of]) + head[:-1]
        value = weight @ (np.logaddexp(0, odds) - truth * odds) + head[:-1] @ head[:-1] / 2
        return value, np.append(gradient, error.sum())

    head = minimize(loss, np.zeros(len(scale) + 1), jac=True, method="L-BFGS-B").x
    weights = (head[:-1] * scale).round(4)
    return {
        "bias": round(float(head[-1] - weights @ centre), 4),
        "signs": dict(zip(table.signs, weights[:count].tolist(), strict=True)),
        "vector": weights[count:].tolist(),
    }


def _odds(table: Table, head: Head) -> np.ndarray:
    return table.pieces @ [*head["signs"].values(), *head["vector"]] + head["bias"]
