"""Blind labelling of a random sample of a run, which can then correct the judge's pass rate."""

import hashlib
from dataclasses import replace

import numpy as np
import polars as pl
from markupsafe import Markup

from evalkit.analysis.results import Results
from evalkit.evaluation.run import Run
from evalkit.report.rows import detail_html
from evalkit.report.shown_columns import read_by


class Labelling:
    """The order is fixed by the run's id, so stopping and coming back continues one sample."""

    def __init__(self, run: Run, evaluator: str) -> None:
        self._run, self._name, self._results = run, evaluator, run.results
        rows = self._results.rows
        # A column of that name in the user's data holds labels from elsewhere, so only the run's own count.
        self._labelled = set(run.labels(evaluator))
        self._reasons: dict[int, str] = {}
        scored = rows.select(pl.col(evaluator).is_not_null()).collect().to_series().to_numpy()
        seed = int.from_bytes(hashlib.sha256(run.id.encode()).digest()[:4])
        # Unlike the newer generators, RandomState gives the same order in every release of numpy.
        order = np.random.RandomState(seed).permutation(len(scored))
        self.order: list[int] = order[scored[order]].tolist()

    @property
    def done(self) -> int:
        """How many rows are labelled, with no gap. A row cannot be skipped: hard ones belong in the sample."""
        return next((at for at, row in enumerate(self.order) if row not in self._labelled), len(self.order))

    @property
    def row(self) -> int | None:
        return self.order[self.done] if self.done < len(self.order) else None

    def mark(self, passed: bool, reason: str = "") -> None:
        if (row := self.row) is not None:
            self._run.label(self._name, row, passed, reason=reason)
            self._labelled.add(row)
            self._reasons[row] = reason

    def undo(self) -> None:
        if self.done:
            row = self.order[self.done - 1]
            self._run.label(self._name, row, None)
            self._labelled.remove(row)

    @property
    def reason(self) -> str:
        """The reason of the label that was just taken back from the row, so that it need not be typed again."""
        return "" if self.row is None else self._reasons.get(self.row, "")

    def blind(self, row: int) -> Markup:
        """A row as the evaluator read it. Any other column may hold a score or a label, so none is shown."""
        unscored = Results(self._results.rows, replace(self._results.info, measures=()))
        return detail_html(unscored, row, read_by(self._results, [self._name]))

    def sample(self) -> Results:
        """The results with this sample's labels alone. Others may have been picked because they look wrong."""
        results = self._run.results
        drawn = pl.int_range(pl.len()).is_in(self.order[: self.done])
        own, stored = f"{self._name}_label", results.labels.get(self._name)
        rows = results.rows.with_columns(pl.when(drawn).then(stored.column if stored else None).alias(own))
        measures = tuple(measure for measure in results.info.measures if measure.name == self._name)
        labels = {self._name: stored._replace(column=own)} if stored else {}
        return Results(rows, replace(results.info, measures=measures), labels=labels)
