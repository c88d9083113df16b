"""Ridge logistic regression where a row has the label and its pieces (claims or passages) have the features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.optimize import minimize
from scipy.special import expit

from evalkit.judges.embedded.heads import Features

Head = dict[str, Any]


@dataclass(frozen=True)
class Table:
    """The features of pieces, and the rows that they belong to. Each row has labels, a `weight` and a `fold`."""

    names: list[str]
    pieces: np.ndarray
    row_of: np.ndarray
    rows: pl.DataFrame

    @classmethod
    def of(cls, features: Features, counts: list[int], rows: list[dict[str, Any]]) -> "Table":
        named = pl.DataFrame(features.named, infer_schema_length=None).fill_null(0)
        parts = [named.to_numpy()] if features.embeddings is None else [named.to_numpy(), features.embeddings]
        row_of = np.repeat(np.arange(len(rows)), counts)
        return cls(
            named.columns, np.hstack(parts, dtype=float), row_of, pl.DataFrame(rows, infer_schema_length=None)
        )

    def odds(self, head: Head) -> np.ndarray:
        return self.pieces @ [*head["named"].values(), *head["embedding"]] + head["bias"]


def fit(
    table: Table,
    label: str,
    without: tuple[int, ...] = (),
    *,
    sharpness: float = 1,
    named: float = 1,
    embedding: float = 1,
    positive: float = 1,
) -> Head:
    """Fit a head to the rows outside the folds `without`.

    A row's log-odds are a soft maximum over its pieces, or a soft minimum if `sharpness` is negative. `named` and
    `embedding` scale those features, so a smaller one is a stronger penalty. `positive` weighs the rows labelled 1.
    """
    used = (~table.rows["fold"].is_in(without) & table.rows[label].is_not_null()).to_numpy()[table.row_of]
    rows, row_of = np.unique(table.row_of[used], return_inverse=True)
    truth = table.rows[label].to_numpy()[rows].astype(float)
    weight = table.rows["weight"].to_numpy()[rows] * np.where(truth == 1, positive, 1)
    count = len(table.names)
    scale = np.where(np.arange(table.pieces.shape[1]) < count, named, embedding)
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

    head = minimize(loss, np.zeros(len(scale) + 1), jac=True, method="L-BFGS-B", options={"ftol": 1e-7}).x
    weights = (head[:-1] * scale).round(4)
    return {
        "bias": round(float(head[-1] - weights @ centre), 4),
        "named": dict(zip(table.names, weights[:count].tolist(), strict=True)),
        "embedding": weights[count:].tolist(),
    }
