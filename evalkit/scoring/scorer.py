"""Scoring one batch of rows: first all that is free, then what has to be called or paid for."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Literal

import polars as pl

from evalkit.criteria.evaluator import Evaluator, PerRow, Prompted, Verdict
from evalkit.data.fields.map_fields import FieldMap
from evalkit.data.fields.reading import read_fields
from evalkit.errors import StopError, storable
from evalkit.jobs import Job
from evalkit.judges.llm import ask_embedded, ask_model
from evalkit.scoring.cells import Cell, Sheet, as_cells, score_columns
from evalkit.scoring.code_evaluators import call_function, compute_cells, inputs_of
from evalkit.scoring.pending import Docket, Question
from evalkit.scoring.plan import Plan
from evalkit.scoring.rules import settled
from evalkit.store.batch_ledger import Ledger
from evalkit.store.journal import Journal
from evalkit.store.verdict_cache import Cache

if TYPE_CHECKING:
    from evalkit.judges.llm_batch import Deferred

# How an LLM's verdicts are had: by calls, by waiting for provider batches, or by cancelling those.
Way = Literal["live", "collect", "withdraw"]


def start_sheet(plan: Plan, fields: pl.DataFrame, earlier: pl.DataFrame | None = None) -> Sheet:
    """The cells that the rules decide, and those of an earlier attempt that were not errors."""
    if "target_error" not in fields.columns:
        fields = fields.with_columns(target_error=pl.lit(None, pl.String))
    ruled = fields.select(**{e.name: settled(e, fields.schema, plan.scope) for e in plan.evaluators})
    cells = pl.DataFrame({column.name: as_cells(column.struct.unnest()) for column in ruled})
    if earlier is not None:
        kept = earlier.select(pl.when(pl.all().struct.field("status") != "error").then(pl.all()).name.keep())
        cells = cells.select(pl.coalesce(pl.lit(kept[name]), name).alias(name) for name in cells.columns)
    return Sheet(cells)


class Batch:
    """Making one applies the rules, the cache and the exact metrics; `finish` does the rest."""

    def __init__(
        self, plan: Plan, fields: pl.DataFrame, cache: Cache, earlier: pl.DataFrame | None = None
    ) -> None:
        self._plan, self._fields, self._ledger = plan, fields, Ledger(cache.home)
        self._evaluators = {evaluator.name: evaluator for evaluator in plan.evaluators}
        self.sheet = start_sheet(plan, fields, earlier)
        self.docket = Docket(plan, fields, self.sheet, cache)
        self._functions: list[tuple[Evaluator, PerRow, pl.Series]] = []
        for evaluator in plan.evaluators:
            method = evaluator.method
            if isinstance(method, Prompted):
                continue
            rows = self.sheet.open_rows(evaluator.name).arg_true()
            if isinstance(method, PerRow):
                self._functions.append((evaluator, method, rows))
            elif len(rows):
                inputs = inputs_of(evaluator, fields, rows)
                self.sheet.put_column(evaluator.name, rows, compute_cells(evaluator, method, inputs))

    @property
    def steps(self) -> int:
        """How many calls are left."""
        return len(self.docket.questions) + sum(len(rows) for *_, rows in self._functions)

    def deferred(self, job: Job) -> "Deferred":
        """The open questions, for a provider's Batch API."""
        # Only this path needs the openai package, which is slow to import.
        from evalkit.judges.llm_batch import Deferred

        assert self._plan.judging.model
        return Deferred(self._plan.judging.model, self.docket, self._ledger, job)

    def finish(self, job: Job, journal: Journal, way: Way) -> None:
        """Make the calls, journalling each cell as it arrives, until they are done or the job is stopped."""

        def record(finished: list[tuple[str, list[int], Cell]]) -> None:
            if finished:
                name, rows, _ = finished[0]
                journal.put(f"{rows[0]} {name}", [(name, rows, tuple(cell)) for name, rows, cell in finished])
                self._count(job, finished)

        def answer(question: Question, verdicts: Mapping[str, Verdict]) -> None:
            record(self.docket.answer(question, verdicts))

        def keep(name: str, rows: list[int], index: int, verdict: Verdict) -> None:
            reason = verdict.reason and storable(verdict.reason)
            self.sheet.put(name, [rows[index]], cell := Cell(verdict.score, reason, verdict.status))
            record([(name, [rows[index]], cell)])
            job.advance()

        model, scope = self._plan.judging.model, self._plan.scope
        try:
            for evaluator, method, rows in self._functions if way != "withdraw" else ():
                inputs = inputs_of(evaluator, self._fields, rows)
                call_function(evaluator, method, inputs, job, partial(keep, evaluator.name, rows.to_list()))
            if model is None:
                ask_embedded(self._fields, self.docket.questions, scope, job, answer)
            elif self.docket.questions and not job.stopped:
                if way == "live":
                    ask_model(model, self.docket.questions, scope, job, answer)
                elif way == "collect":
                    self.deferred(job).collect(answer)
                else:
                    self.deferred(job).withdraw(answer)
        except StopError as error:
            job.stop(error)

    def count(self, job: Job) -> None:
        """Add the cells that are known so far to the job's running scores."""
        for column in self.sheet.cells():
            scores = column.struct.field("score").drop_nulls()
            passed = self._evaluators[column.name].passes(scores)
            job.count(column.name, len(scores), float(scores.sum()), 0 if passed is None else passed.sum())

    def _count(self, job: Job, finished: Iterable[tuple[str, list[int], Cell]]) -> None:
        for name, rows, cell in finished:
            if cell.score is not None:
                passed = bool(self._evaluators[name].passes(cell.score))
                job.count(name, len(rows), cell.score * len(rows), passed * len(rows))


def score_rows(plan: Plan, rows: pl.DataFrame, job: Job, cache: Cache) -> pl.DataFrame:
    """The score columns alone."""
    with closing(cache):
        batch = Batch(plan, fields_to_score(rows, plan.fields, plan), cache)
        job.begin("Scoring", batch.steps)
        batch.finish(job, Journal(), "collect" if plan.judging.batch else "live")
    if job.stopped:
        raise job.stopped
    columns: dict[str, pl.Expr] = {}
    for evaluator in plan.evaluators:
        repeated = plan.judging.repeats > 1 and evaluator in plan.judged
        columns |= score_columns(evaluator, rows.columns, repeated=repeated)
    return batch.sheet.cells().with_columns(**columns).select(list(columns))


def fields_to_score(rows: pl.DataFrame, fields: FieldMap, plan: Plan) -> pl.DataFrame:
    return with_target_error(read_fields(rows, fields, plan.scope, only=plan.read), rows)


def with_target_error(fields: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """The fields, and the error of a target that failed on their rows."""
    if rows.schema.get("target_error") != pl.String:
        return fields
    # A CSV export gives "" for no error.
    return fields.with_columns(rows["target_error"].replace("", None))
