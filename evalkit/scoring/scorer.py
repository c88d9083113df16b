"""Scoring one batch of rows: first all that is free, then what has to be called or paid for."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial

import polars as pl

from evalkit.criteria.checklist import with_requirements
from evalkit.criteria.evaluator import Evaluator, PerRow, Prompted, Verdict
from evalkit.data.column_origins import TargetRecord, has_answers
from evalkit.data.rows import Rows
from evalkit.errors import StopError, storable
from evalkit.jobs import Job
from evalkit.judges.judge import Assignment
from evalkit.scoring.cells import CELL, Finished, Sheet, as_cells, score_columns
from evalkit.scoring.code_evaluators import call_function, compute_cells, inputs_of
from evalkit.scoring.pending import PendingCells
from evalkit.scoring.plan import Plan
from evalkit.scoring.rules import ruled_cell
from evalkit.scoring.turns import Turns
from evalkit.secrets import without_keys
from evalkit.store.journal import Journal
from evalkit.store.verdict_cache import Cache


def start_sheet(
    plan: Plan, fields: pl.DataFrame, earlier: pl.DataFrame | None = None, also: Sequence[str] = ()
) -> Sheet:
    """The `earlier` cells, and where those are open, the cells that the rules decide.

    `also` names further evaluators, to which the rules are not applied.
    """
    if "target_error" not in fields.columns:
        fields = fields.with_columns(target_error=pl.lit(None, pl.String))
    ruled = fields.select(**{e.name: ruled_cell(e, fields.schema, plan.scope) for e in plan.evaluators})
    blank = [pl.Series(name, dtype=CELL).clear(fields.height) for name in also]
    cells = pl.DataFrame([*(as_cells(column.struct.unnest()).alias(column.name) for column in ruled), *blank])
    if earlier is not None:
        cells = cells.select(pl.coalesce(pl.lit(earlier[name]), name).alias(name) for name in cells.columns)
    return Sheet(cells)


# From a verdict on rows or on turns to the verdicts on rows that it completes.
_ToRows = Callable[[str, list[int], Verdict], list[Finished]]


class Scorer:
    """The constructor applies the rules, the cache and the exact metrics; `finish` makes the calls."""

    def __init__(self, plan: Plan, rows: Rows, cache: Cache, earlier: pl.DataFrame | None = None) -> None:
        fields = fields_to_score(rows, plan)
        self._stage = rows.progress_label("Scoring answers")
        self._evaluators = {evaluator.name: evaluator for evaluator in plan.evaluators}
        # What is left to ask and to call, each with the function that turns its verdicts into those of rows.
        self._pending: list[tuple[PendingCells, _ToRows]] = []
        self._functions: list[tuple[Evaluator, PerRow, pl.DataFrame, pl.Series, _ToRows]] = []
        whole, by_turn = plan.split()
        self.sheet = start_sheet(whole, fields, earlier, [evaluator.name for evaluator in by_turn.evaluators])
        self._start(whole, fields, self.sheet, cache, lambda *finished: [finished])
        if by_turn.evaluators:
            turns = Turns(rows, fields, by_turn.read)
            turn_sheet = start_sheet(by_turn, turns.fields)
            for evaluator in by_turn.evaluators:
                turns.expect(evaluator, self.sheet.open_rows(evaluator.name), turn_sheet)
            self._start(by_turn, turns.fields, turn_sheet, cache, turns.add)
            for cells in turn_sheet.cells():
                for finished in turns.start(cells):
                    self.sheet.put(*finished)

    def _start(self, plan: Plan, fields: pl.DataFrame, sheet: Sheet, cache: Cache, to_rows: _ToRows) -> None:
        """Fill in the cells that need no call, and note the others."""
        self._pending += [
            (PendingCells(plan, j, fields, sheet, cache), to_rows) for j in plan.distinct_judges
        ]
        for evaluator in plan.evaluators:
            method = evaluator.method
            if isinstance(method, Prompted):
                continue
            waiting = sheet.open_rows(evaluator.name).arg_true()
            if isinstance(method, PerRow):
                self._functions.append((evaluator, method, fields, waiting, to_rows))
            elif len(waiting):
                inputs = inputs_of(evaluator, fields, waiting)
                sheet.put_column(evaluator.name, waiting, compute_cells(evaluator, method, inputs))

    @property
    def steps(self) -> int:
        """How many calls are left."""
        questions = sum(len(pending.questions) for pending, _ in self._pending)
        return questions + sum(len(rows) for *_, rows, _ in self._functions)

    @property
    def row_keys(self) -> list[bytes]:
        """The cache keys of the rows that are judged."""
        return [key for pending, _ in self._pending for key in pending.row_keys]

    def submit(self, job: Job) -> bool:
        """Hand deferred judges their questions without waiting, and say whether there were any."""
        deferred = [
            pending for pending, _ in self._pending if pending.judge.is_deferred and pending.questions
        ]
        for pending in deferred:
            pending.judge.submit(pending.assignment(), job)
        return bool(deferred)

    def settle(self, job: Job, journal: Journal, *, cancel: bool) -> None:
        """Wait for what was submitted, or cancel it, and keep the verdicts that have been paid for."""
        self._with_judges(
            job, journal, lambda pending, given: pending.judge.settle(given, job, cancel=cancel)
        )

    def finish(self, job: Job, journal: Journal) -> None:
        """Make the calls, journalling each cell as it arrives, until they are done or the job is stopped."""

        def keep(name: str, rows: list[int], to_rows: _ToRows, index: int, verdict: Verdict) -> None:
            verdict = (
                verdict._replace(reason=storable(without_keys(verdict.reason))) if verdict.reason else verdict
            )
            self._record(job, journal, to_rows, [(name, [rows[index]], verdict)])
            job.advance()

        job.begin(self._stage, self.steps)
        try:
            for evaluator, method, fields, rows, to_rows in self._functions:
                kept = partial(keep, evaluator.name, rows.to_list(), to_rows)
                call_function(evaluator, method, inputs_of(evaluator, fields, rows), job, kept)
        except StopError as error:
            job.stop(error)
        self._with_judges(job, journal, lambda pending, assignment: pending.ask(assignment, job))

    def _with_judges(
        self, job: Job, journal: Journal, act: Callable[[PendingCells, Assignment], None]
    ) -> None:
        try:
            for pending, to_rows in self._pending:
                if pending.questions and not job.stopped:
                    act(pending, pending.assignment(partial(self._record, job, journal, to_rows)))
        except StopError as error:
            job.stop(error)

    def count(self, job: Job) -> None:
        """Add the cells that are known so far to the job's running scores."""
        for column in self.sheet.cells():
            scores = column.struct.field("score").drop_nulls()
            passed = self._evaluators[column.name].passes(scores)
            job.count(column.name, len(scores), float(scores.sum()), 0 if passed is None else passed.sum())
            reasons = column.struct.field("reason").filter(column.struct.field("status") == "error")
            if len(reasons):
                job.count_errors(column.name, len(reasons), reasons[-1] or "")

    def _record(self, job: Job, journal: Journal, to_rows: _ToRows, arrived: list[Finished]) -> None:
        """Put the cells that these verdicts finish on the sheet, in the journal and in the job's running scores."""
        if finished := [cell for verdict in arrived for cell in to_rows(*verdict)]:
            name, rows, _ = finished[0]
            journal.put(f"{rows[0]} {name}", [(name, rows, tuple(cell)) for name, rows, cell in finished])
        for name, rows, cell in finished:
            self.sheet.put(name, rows, cell)
            if cell.score is not None:
                passed = bool(self._evaluators[name].passes(cell.score))
                job.count(name, len(rows), cell.score * len(rows), passed * len(rows))
            elif cell.status == "error":
                job.count_errors(name, len(rows), cell.reason or "")


def score_rows(plan: Plan, rows: Rows, job: Job, cache: Cache) -> pl.DataFrame:
    """The score columns alone."""
    with closing(cache):
        scorer = Scorer(plan, rows, cache)
        scorer.finish(job, Journal())
    if job.stopped:
        raise job.stopped
    cells, columns = scorer.sheet.cells(), dict[str, pl.Expr]()
    for evaluator in plan.evaluators:
        measure = evaluator.decided(cells[evaluator.name])
        columns |= score_columns(
            measure,
            rows.table.columns,
            repeated=plan.is_repeated(evaluator.name),
            located=plan.scope == "conversation",
        )
    return cells.with_columns(**columns).select(list(columns))


def fields_to_score(rows: Rows, plan: Plan) -> pl.DataFrame:
    """The fields that the evaluators read, and the error of a target that failed on their rows."""
    fields = rows.read(plan.read, plan.scope)
    if any(evaluator.itemized for evaluator in plan.evaluators):
        fields = with_requirements(fields)
    if has_answers(rows.table) and TargetRecord.of(rows.table).offer_tools:
        fields = fields.with_columns(offered=True)
    if rows.table.schema.get("target_error") != pl.String:
        return fields
    # A CSV export gives "" for no error.
    return fields.with_columns(rows.table["target_error"].replace("", None))
