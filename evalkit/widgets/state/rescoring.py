"""The choices for scoring a stored run's answers again."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from evalkit.alignment.labelled_rows import evaluator_in_run
from evalkit.analysis.row_fields import as_rows
from evalkit.data.fields.matching import FieldMap
from evalkit.errors import EvalkitError, SettingError
from evalkit.evaluation.evaluate import as_spec
from evalkit.evaluation.run import Run
from evalkit.evaluation.sources import batches
from evalkit.formatting import counted
from evalkit.widgets.state.draft import Draft
from evalkit.widgets.state.python_code import ValueWithCode

_HEAD = 500


@dataclass(kw_only=True)
class Rescoring(Draft):
    """A draft whose rows are a run's, or those at `positions`. The run's evaluators are ticked at first."""

    run: Run
    positions: pl.Series | None
    chosen_judge: Callable[[], Any]

    def __post_init__(self) -> None:
        results = self.run.results
        self._info, self._head = results.info, results.rows.head(_HEAD).collect()
        self.kind, self.asked_scope = "dataset", self._info.scope
        for name in (measure.name for measure in self._info.measures):
            # A function that is not defined here cannot be offered.
            with suppress(EvalkitError):
                self.criteria.earlier[name] = ValueWithCode(evaluator_in_run(self.run, name), name)
        self.criteria.preset = tuple(self.criteria.earlier)

    def fields(self) -> FieldMap:
        return as_rows(self._head, self._info, self.extra_fields()).fields

    def build(self, evaluators: list[Any] | None = None) -> ValueWithCode:
        chosen = evaluators or [offer.evaluator for offer in self.offers() if offer.chosen]
        if not chosen:
            raise SettingError("Tick at least one evaluator.")
        once = {} if self.uses_llm else {"repeats": 1, "separate": False}
        spec = as_spec(self.run, evaluators=chosen, judge=self.chosen_judge(), **once)
        if self.positions is not None:
            rows = pl.concat(batches(spec.data), how="diagonal_relaxed")[self.positions.sort()]  # type: ignore[arg-type]
            # Under another name, so that its pass rate is not taken for that of the whole run.
            name = f"{self._info.name} ({counted(rows.height, 'row')} again)"
            spec = replace(spec, data=rows, name=name, margin=None)
        return ValueWithCode(spec, "")
