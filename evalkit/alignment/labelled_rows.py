"""The rows that people have labelled for one judged evaluator, ready to be scored again."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from evalkit.analysis.labels import Labelled, Labels, Passing, given_labels
from evalkit.analysis.row_fields import rows_of, with_answers
from evalkit.criteria.custom import resolve
from evalkit.criteria.evaluator import Evaluator, Prompted
from evalkit.criteria.serialization import from_spec, read_model
from evalkit.data.messages.schema import Scope
from evalkit.data.rows import Rows
from evalkit.errors import DataError, EvalkitError, SettingError
from evalkit.evaluation.run import Run
from evalkit.jobs import Job
from evalkit.judges.judge import Judge
from evalkit.scoring.plan import Plan, custom_fields, make_plan
from evalkit.scoring.scorer import score_rows
from evalkit.store.verdict_cache import Cache
from evalkit.store.workspace import workspace


@dataclass(frozen=True)
class LabelledRows:
    evaluator: Evaluator
    # The labels, with a line for each of `rows`.
    labels: Labelled
    rows: Rows
    cache: bool

    @property
    def scope(self) -> Scope:
        return self.labels.results.info.scope

    def plan(self, evaluator: Evaluator, judge: Judge) -> Plan:
        return make_plan(self.rows.fields, [replace(evaluator, judge=None)], judge, self.scope)

    def scored(self, evaluator: Evaluator, judge: Judge, job: Job) -> Labelled:
        """The labels beside this evaluator's scores, with the judge's `reason` for each."""
        cache = Cache(workspace(), enabled=self.cache)
        plan = self.plan(evaluator, judge)
        own_names = dict(zip(plan.evaluators[0].columns, evaluator.columns, strict=True))
        scores = score_rows(plan, self.rows, job, cache).rename(own_names)
        found = self.labels.beside(scores.lazy())
        return replace(found, rows=found.rows.with_columns(reason=scores[evaluator.columns[2]]))

    def only(self, kept: pl.Series) -> "LabelledRows":
        labels = replace(self.labels, rows=self.labels.rows.filter(kept))
        return replace(self, labels=labels, rows=self.rows.next_batch(self.rows.table.filter(kept)))


def labelled_rows(
    evaluator: Any,
    source: Any,
    labels: Labels,
    passing: Passing,
    *,
    mapping: Mapping[str, str] | None,
    scope: Scope | None,
    cache: bool,
) -> LabelledRows:
    """Find the evaluator, in the run if it is there, and read its labels."""
    if isinstance(evaluator, Run):
        raise SettingError('The evaluator comes first and the run second, as in ("groundedness", run).')
    found = evaluator_in_run(source, evaluator) or resolve(evaluator)
    if not isinstance(found.method, Prompted):
        raise SettingError(
            f"{found.name} is computed without a judge. ek.agreement gives the threshold that suits your labels."
        )
    extra = custom_fields([found])
    results = with_answers(source, mapping, scope, extra)
    given = given_labels(results, found, labels, passing)
    given = replace(given, rows=given.rows.drop_nulls("label"))
    if given.rows.is_empty():
        raise DataError(f"No row has a label for {found.name}. Add some with run.label or run.import_labels.")
    rows = rows_of(results, extra, given.rows["row"].to_list())
    return LabelledRows(found, given, rows, cache)


def judge_in_run(source: Any) -> Any:
    """The judge of a run, with its key if this process started the run."""
    if not isinstance(source, Run):
        return None
    # The run's spec cannot be read if it names a function that is not defined here.
    with suppress(EvalkitError):
        return source.spec.judge
    return read_model(source.info.spec.get("judge"))


def evaluator_in_run(source: Any, name: Any) -> Evaluator | None:
    """The evaluator with the settings that it has in the run, if `source` is a run that has it."""
    if not (isinstance(source, Run) and isinstance(name, str)):
        return None
    info = source.info
    at = next((at for at, measure in enumerate(info.measures) if measure.name == name), None)
    if at is None:
        return None
    with suppress(EvalkitError):
        return (source.spec.evaluators or ())[at]
    return from_spec(info.spec["evaluators"][at])
