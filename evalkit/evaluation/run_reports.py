"""The methods of `ek.Run` that show it: as a report, as text and in a notebook."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from evalkit.analysis.inputs import as_results
from evalkit.analysis.results import Results
from evalkit.analysis.slices import By
from evalkit.analysis.trend import trend_table
from evalkit.errors import SettingError, WorkspaceError
from evalkit.evaluation.gate.baselines import find_to_compare, own_verdict
from evalkit.evaluation.gate.result import GateResult
from evalkit.evaluation.run_folder import RunFolder, records
from evalkit.report.text import describe
from evalkit.translation import speaking
from evalkit.translation.console import for_console


class RunReports(ABC):
    _folder: RunFolder

    @abstractmethod
    def __init__(self, folder: RunFolder) -> None: ...

    @property
    @abstractmethod
    def results(self) -> Results: ...

    def to_html(
        self,
        path: str | os.PathLike[str] = "report.html",
        *,
        baseline: Any = None,
        rows: bool = True,
        columns: Sequence[str] | bool = False,
        by: By = None,
        cluster: str | None = None,
        labels: Mapping[str, str] | None = None,
        failures: pl.DataFrame | None = None,
        max_rows: int = 10_000,
        verdict: GateResult | None = None,
        language: str | None = None,
    ) -> Path:
        """Write the report as one HTML file, and return its path.

        Args:
            path: The file to write.
            baseline: A run to compare with, or its id or name.
            rows: False keeps all text of rows, reasons and prompts out of the file.
            columns: Further columns to show with each row, or True for all. By default the file holds only
                those that the evaluation read, wrote or grouped by.
            by: Slices, as in `summary`, to break the pass rates and the comparison down by.
            cluster: A column whose equal values count as one unit in intervals and tests.
            labels: For each evaluator, a column of labels to check it against.
            failures: A table from `clusters`, to show in place of the report's own.
            max_rows: How many rows to embed, failures first. The figures cover every row.
            verdict: What `check` returned, to show at the top. By default, that of the spec's `gate`, if it has one.
            language: "en" or "zh". By default, that of the locale.
        """
        from evalkit.report.document import write_report

        results, home = self.results, self._folder.home
        info = results.info
        history = [
            r for r in records(home) if r.info.name == info.name and str(r.info.created) <= str(info.created)
        ]
        if isinstance(baseline, str):
            baseline = type(self)(find_to_compare(home, baseline, info))
        if verdict is None and "gate" in info.spec:
            # A gate that cannot be applied, as for want of a baseline, has no verdict.
            with suppress(SettingError, WorkspaceError):
                verdict = own_verdict(self._folder, results)
        reasons = None
        # With no floor or baseline, "Gate passed" would vouch for scores that nothing checked.
        if verdict is not None and (verdict.is_gated or not verdict):
            reasons = (verdict if rows else verdict.without_rows()).reasons
        with speaking(language):
            return write_report(
                results,
                Path(path),
                baseline=None if baseline is None else as_results(baseline),
                trend=trend_table(history),
                rows=rows,
                columns=columns,
                by=by,
                cluster=cluster,
                labels=labels,
                failures=failures,
                max_rows=max_rows,
                gate_reasons=reasons,
            )

    def to_text(self, *, language: str | None = None) -> str:
        """The summary as it is printed, in a `language` ("en" or "zh"; by default the locale's)."""
        with speaking(language):
            return describe(self.results)

    def __repr__(self) -> str:
        return for_console(self.to_text)

    def _repr_html_(self) -> str:
        from evalkit.report.document import compact_html

        with speaking():
            return compact_html(self.results)
