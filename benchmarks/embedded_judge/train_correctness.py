"""Fits the heads that compare a response with the ground truth."""

from collections.abc import Mapping
from functools import cached_property

import polars as pl
from regression import Head, Table, fit
from sets import training_rows

from evalkit.judges.embedded import correctness

# For each head, the sets that it is fitted on, and how much a row of each counts.
FITTED_ON = {
    "correctness": {"evouna": 1, "examples_correctness": 2, "examples_correctness_near_misses": 2},
    "correctness_chinese": {
        "examples_correctness_zh": 1,
        "examples_correctness_near_misses_zh": 0.5,
        "evouna": 0.1,
    },
}


class CorrectnessTrainer:
    """Runs the models once, and then fits heads to any choice of folds."""

    def __init__(self, sets: Mapping[str, pl.DataFrame]) -> None:
        self._sets = sets

    def heads(self, without: tuple[int, ...] = ()) -> dict[str, Head]:
        return {name: fit(table, "correctness", without) for name, table in self._correctness.items()}

    @cached_property
    def _correctness(self) -> dict[str, Table]:
        tables = {}
        for name in ("correctness", "correctness_chinese"):
            matched = [
                (correctness.match(fields), row) for fields, row in training_rows(self._sets, FITTED_ON[name])
            ]
            matches, rows = zip(
                *(pair for pair in matched if isinstance(pair[0], correctness.Match)), strict=True
            )
            tables[name] = Table.of(correctness.features(matches), [1] * len(rows), list(rows))
        return tables
