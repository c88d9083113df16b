"""The methods of `ek.Run` that find rows for people to check, and store and read their labels."""

import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import polars as pl

from evalkit.analysis.doubts import doubtful
from evalkit.analysis.inputs import find_measure
from evalkit.analysis.results import Results
from evalkit.evaluation import label_sheets, stored_labels
from evalkit.evaluation.run_folder import RunFolder
from evalkit.store.labels import Value


class RunLabels(ABC):
    _folder: RunFolder

    @property
    @abstractmethod
    def results(self) -> Results: ...

    def doubtful(self, evaluator: str | None = None) -> pl.DataFrame:
        """The rows on which the embedded judge could not tell, then its closest calls, for one evaluator or any."""
        results = self.results
        return doubtful(results, [find_measure(results, evaluator)] if evaluator else results.info.measures)

    def label(
        self,
        evaluator: str,
        row: int,
        value: Value | None,
        *,
        reason: str | None = None,
        author: str | None = None,
    ) -> None:
        """Store your own verdict on a row. It shows in every run that has the same answer.

        Labels appear in the column `NAME_label`, or `NAME_label_stored` if the data has its own `NAME_label`.

        Args:
            evaluator: The evaluator that the label is for.
            row: The row's position, counted from 0.
            value: True or False (or "pass" or "fail"), a score on the evaluator's scale, or a category.
                None removes this author's label.
            reason: Why. `align` learns from it.
            author: Who says so. By default EVALKIT_AUTHOR, or else the login name. Each author has one label.
        """
        results = self.results
        stored_labels.put_label(
            self._folder, results, find_measure(results, evaluator), row, value, reason, author
        )

    def labels(self, evaluator: str) -> dict[int, Value]:
        """The stored labels by row. Of several authors' it is the majority's, and none if they are evenly split."""
        results = self.results
        stored = results.labels.get(find_measure(results, evaluator).name)
        return stored.agreed if stored else {}

    def label_table(self) -> pl.DataFrame:
        """Every stored label of this run's rows, with its `row`, `evaluator`, `author`, `label` and `reason`."""
        return stored_labels.label_table(self.results)

    def export_labels(
        self, evaluator: str, path: str | os.PathLike[str], *, sample: int | None = None, seed: int = 0
    ) -> Path:
        """Write a spreadsheet (.xlsx or .csv) in which someone can label the rows without seeing their scores.

        Args:
            evaluator: The evaluator that the labels are for.
            path: A new file.
            sample: How many rows to draw at random. By default all that were scored, in random order.
            seed: The same seed draws the same rows, so that several people can label them.
        """
        results = self.results
        measure = find_measure(results, evaluator)
        return label_sheets.write_sheet(self._folder, results, measure, Path(path), sample, seed)

    def import_labels(self, sheet: Any, *, author: str | None = None) -> int:
        """Store the labels of a sheet from `export_labels`, and return their number. Blank labels are left out.

        Args:
            sheet: The file, or a frame. Its rows may have been sorted or deleted.
            author: Who filled it in. It is needed unless the sheet has an `author` column.
        """
        return label_sheets.read_sheet(self._folder, self.results, sheet, author)
