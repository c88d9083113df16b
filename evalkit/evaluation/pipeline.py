"""The stages of a run, and what is stored between them.

    load -> fields -> respond or simulate -> score

`respond_rows`, `simulate_rows` and `Scorer` are also all that `ek.respond`, `ek.simulate` and `ek.score` call.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from evalkit.data.column_origins import NOT_SAMPLED_REASON, TargetRecord
from evalkit.data.frames import displaced, original_name
from evalkit.data.identity import IDENTITY, INPUTS, identify
from evalkit.data.messages.schema import Scope
from evalkit.data.rows import Rows
from evalkit.data.split_turns import split_turns
from evalkit.errors import StopError
from evalkit.evaluation.portions import portions
from evalkit.evaluation.run_folder import RunFolder
from evalkit.evaluation.run_plan import RunPlan
from evalkit.evaluation.sources import Simulation, read_part
from evalkit.jobs import Job
from evalkit.scoring.cells import CELL, reopened
from evalkit.scoring.plan import Plan
from evalkit.scoring.scorer import Scorer
from evalkit.store import datasets
from evalkit.store.journal import Journal
from evalkit.store.verdict_cache import Cache
from evalkit.synthetic.simulate import simulate_rows
from evalkit.targets.respond import respond_rows

# The fields that a stored run has under their own names, whatever the data called them.
SHOWN = ("query", "response", "context", "ground_truth", "messages", "tool_calls", "tool_definitions")
# A dataset of up to this many batches stays in memory between loading and scoring.
_BATCHES_KEPT = 4


class _Batch(NamedTuple):
    """A batch of the dataset that has work left in this round."""

    number: int
    path: Path
    start: int
    # In a run with a margin: whether each of the run's rows in this batch is in the sample.
    taken: pl.Series | None


@dataclass
class Pipeline:
    """Takes the batches of one run through its stages."""

    folder: RunFolder
    plan: RunPlan
    job: Job
    _loaded: dict[int, Rows] = field(default_factory=dict, init=False)
    _tried: set[int] = field(default_factory=set, init=False)

    def load(self, number: int, table: pl.DataFrame, start: int) -> None:
        """Read a batch's fields and store its identity, so that a bad row shows before any call is paid for."""
        plan, scope = self.plan, self.plan.scoring.scope
        if plan.answers == "simulate":
            return
        rows, unanswered = plan.rows(table, start), plan.answers == "respond"
        rows.read([*SHOWN, *INPUTS, *plan.scoring.read], scope, unanswered=unanswered)
        self._store(number, as_stored(rows, scope, unanswered=unanswered), plan.identify(rows))
        self._loaded = self._loaded | {number: rows} if number < _BATCHES_KEPT else {}

    def withdraw(self, version: str, cache: Cache) -> None:
        """Cancel the provider batches of an earlier attempt, and keep the verdicts that they have given."""
        assert self.plan.withdrawn
        self._settle(self.plan.withdrawn, self._unfinished(version, None), cache, cancel=True)

    def _settle(self, scoring: Plan, batches: Iterable[_Batch], cache: Cache, *, cancel: bool) -> None:
        for batch in batches:
            if rows := self._stored_answers(batch):
                scorer = Scorer(scoring, rows, cache, self._open_cells(batch))
                self._fill(batch, scorer, partial(scorer.settle, cancel=cancel))

    def run(self, version: str, cache: Cache, taken: pl.Series | None) -> None:
        """Answer and score whatever has no score yet, in all rows or those `taken`, until the job stops."""
        is_resumed = self.plan.scoring.is_deferred and not self._tried and self.folder.has_submitted()
        if is_resumed and self.job.budget is not None:
            # What is left of the budget is known only once an earlier attempt's provider batches have ended.
            self._settle(self.plan.scoring, self._unfinished(version, taken), cache, cancel=False)
        submitted = []
        self.job.tally.clear()
        self.job.errors.clear()
        for batch in self._unfinished(version, taken):
            rows = self._given(batch)
            try:
                self._work_ahead(batch, rows, cache)
                answered = self._answer(batch, rows)
            except KeyboardInterrupt:
                # A stopped job calls nothing, so this only stores the answers that there are.
                self.job.stop(StopError("The run was interrupted."))
                self._score(batch, self._answer(batch, rows), cache)
                raise
            # Every provider batch is sent before any is waited for, since each may take a day.
            if self.plan.scoring.is_deferred and not self.job.stopped:
                self._submit(batch, answered, cache)
                submitted.append(batch)
            else:
                self._score(batch, answered, cache)
        for batch in submitted:
            if not self.job.stopped and (stored := self._stored_answers(batch)):
                self._score(batch, stored, cache)

    def narrow_preset(self, version: str) -> None:
        """Leave out the evaluators that were chosen for what the target might return, if no answer has it."""
        scoring, unmet = self.plan.scoring, None
        for number, path in enumerate(datasets.parts(self.folder.home, version)):
            rows = self._stored_answers(_Batch(number, path, 0, None))
            # A row that failed may yet return it.
            if rows is None or rows.table["target_error"].replace(NOT_SAMPLED_REASON, None).count():
                return
            found = scoring.obstacles(rows.fields)
            unmet = {name: why for name, why in found.items() if unmet is None or name in unmet}
            if not unmet:
                return
        if unmet and (kept := tuple(each for each in scoring.evaluators if each.name not in unmet)):
            scoring = replace(scoring.only(kept, scoring.scope), left_out={**scoring.left_out, **unmet})
            self.plan = replace(self.plan, scoring=scoring, spec=replace(self.plan.spec, evaluators=kept))

    def _unfinished(self, version: str, taken: pl.Series | None) -> Iterator[_Batch]:
        start, attempts = 0, self.plan.spec.attempts
        for number, path in enumerate(datasets.parts(self.folder.home, version)):
            height = datasets.height(path)
            mask = None if taken is None else taken.slice(start * attempts, height * attempts)
            batch, start = _Batch(number, path, start, mask), start + height
            if self.job.stopped:
                return
            cells = self._open_cells(batch)
            # A first round also has to mark the rows that it leaves out.
            is_first_round = mask is not None and number not in self._tried
            if cells is None or is_first_round or any(column.has_nulls() for column in cells):
                yield batch

    def _open_cells(self, batch: _Batch) -> pl.DataFrame | None:
        """The batch's cells, open where this round has work to do."""
        cells = self.folder.cells(batch.number)
        if cells is None:
            if batch.taken is None:
                return None
            unscored = pl.repeat(None, len(batch.taken), dtype=CELL, eager=True)
            cells = pl.DataFrame({evaluator.name: unscored for evaluator in self.plan.scoring.evaluators})
        return reopened(cells, batch.taken, retry=batch.number not in self._tried)

    def _given(self, batch: _Batch) -> Rows:
        return self._loaded.get(batch.number) or self.plan.rows(read_part(batch.path), batch.start)

    def _stored_answers(self, batch: _Batch) -> Rows | None:
        """A batch as the target left it, or None if the target has not reached it."""
        if self.plan.answers == "recorded":
            return self._given(batch)
        table = self.folder.answered(self.folder.read().info, batch.number)
        if table is None:
            return None
        mapping = {name: column for name, column in self.plan.spec.mapping.items() if name not in SHOWN}
        return Rows(table.collect(), mapping, self.plan.first_batch.extra, batch.start)

    def _work_ahead(self, batch: _Batch, rows: Rows, cache: Cache) -> None:
        """Under a budget, answer and judge a portion of the rows at a time, so that answers cannot use it all up.

        It stores nothing: the pass over the whole batch then finds the answers journalled and the verdicts cached.
        """
        job, scoring = self.job, self.plan.scoring
        paid = [
            e for e in scoring.evaluators if e.name in scoring.judges and scoring.judges[e.name].cost(1, 1)
        ]
        if job.budget is None or self.plan.answers == "recorded" or scoring.is_deferred or not paid:
            return
        waiting = pl.repeat(True, rows.height, eager=True)
        if self.plan.answers == "respond" and (cells := self._open_cells(batch)) is not None:
            waiting = cells.select(pl.any_horizontal(pl.all().is_null())).to_series()
        journal, counts = self.folder.journal("target", batch.number), (dict(job.tally), dict(job.errors))
        for first, height in portions(waiting, job):
            part = rows.next_batch(rows.table.slice(first, height), rows.start + first)
            if self.plan.answers == "simulate":
                answered = self._conversations(part, journal, first)
            else:
                withheld = _withheld(waiting.slice(first, height))
                answered = respond_rows(part, self.plan.target, job, journal, withheld)
            Scorer(scoring.only(paid, scoring.scope), answered, cache).finish(job, Journal())
        job.tally, job.errors = counts

    def _answer(self, batch: _Batch, rows: Rows) -> Rows:
        if self.plan.answers == "respond":
            return self._respond(batch, rows)
        return self._simulate(batch.number, rows) if self.plan.answers == "simulate" else rows

    def _respond(self, batch: _Batch, rows: Rows) -> Rows:
        number, withheld = batch.number, None if batch.taken is None else _withheld(batch.taken)
        answered = respond_rows(
            rows, self.plan.target, self.job, self.folder.journal("target", number), withheld
        )
        fields = answered.read([*SHOWN, *self.plan.scoring.read])
        shown = _showing(answered, fields.drop(answered.added, strict=False))
        self._store(
            number, _clear_of_scores(shown, self.plan.scoring), self.folder.read_added(number, IDENTITY)
        )
        return answered

    def _simulate(self, number: int, scenarios: Rows) -> Rows:
        rows = self._conversations(scenarios, self.folder.journal("target", number))
        scope = self.plan.scoring.scope
        fields = rows.read([*INPUTS, *self.plan.scoring.read], scope)
        # Another attempt can give other rows, which earlier cells would not line up with.
        self.folder.discard_cells(number)
        self._store(number, rows, identify(rows.table, fields, scope, self.plan.spec.key))
        return rows

    def _conversations(self, scenarios: Rows, journal: Journal, start: int = 0) -> Rows:
        spec, scope = self.plan.spec, self.plan.scoring.scope
        assert isinstance(spec.data, Simulation)
        table = simulate_rows(
            scenarios.table,
            self.plan.target,
            user=spec.data.user,
            repeats=spec.data.repeats,
            max_turns=spec.data.max_turns,
            job=self.job,
            journal=journal,
            start=start,
        )
        if scope == "turn":
            # Tokens are counted by conversation, so only its first turn keeps them, and sums stay right.
            once = pl.when(pl.col("turn") <= 1).then(pl.col("input_tokens", "output_tokens")).name.keep()
            table = split_turns(table).with_columns(once)
        return Rows(table, spec.mapping, scenarios.extra)

    def _store(self, number: int, rows: Rows, identity: pl.DataFrame) -> None:
        if self.plan.answers == "simulate" or self.plan.spec.attempts > 1:
            # These rows do not line up with the dataset's, so they are stored whole.
            rows = replace(rows, added=tuple(rows.table.columns))
        self.folder.write_added(number, rows.with_columns(identity))

    def _submit(self, batch: _Batch, rows: Rows, cache: Cache) -> None:
        self.job.begin(rows.progress_label("Sending batches"), 1)
        if Scorer(self.plan.scoring, rows, cache, self._open_cells(batch)).submit(self.job):
            self.folder.note_submitted()

    def _score(self, batch: _Batch, rows: Rows, cache: Cache) -> None:
        scorer = Scorer(self.plan.scoring, rows, cache, self._open_cells(batch))
        scorer.count(self.job)
        self._fill(batch, scorer, scorer.finish)
        self._tried.add(batch.number)

    def _fill(self, batch: _Batch, scorer: Scorer, calls: Callable[[Job, Journal], None]) -> None:
        """Store the cells that cost nothing, make the calls, and store the cells again."""
        self.folder.note_cached(batch.number, scorer.row_keys)
        self.folder.write_cells(batch.number, scorer.sheet.cells())
        if scorer.steps and not self.job.stopped:
            calls(self.job, self.folder.journal("cells", batch.number))
            self.folder.write_cells(batch.number, scorer.sheet.cells())


def store_and_load(
    pipelines: Sequence[Pipeline], tables: Iterable[pl.DataFrame], name: str
) -> datasets.Version:
    """Store the rows as a dataset, and have each run load them meanwhile."""
    home, heights = pipelines[0].folder.home, list[int]()
    data = datasets.freeze(home, _loading(pipelines, tables, heights), name)
    parts = datasets.parts(home, data.version)
    if heights != list(map(datasets.height, parts)):
        # The same rows were stored before, in other batches, and a run's files have to line up with those.
        load(pipelines, map(read_part, parts))
    return data


def load(pipelines: Sequence[Pipeline], tables: Iterable[pl.DataFrame]) -> None:
    """Have each run load rows that are already stored."""
    deque(_loading(pipelines, tables, []), maxlen=0)


def _loading(
    pipelines: Sequence[Pipeline], tables: Iterable[pl.DataFrame], heights: list[int]
) -> Iterator[pl.DataFrame]:
    """The batches, whose `heights` it notes. Each run loads one on another thread while the caller has it."""
    with ThreadPoolExecutor(1, "evalkit-load") as thread:
        for number, table in enumerate(tables):
            loads = [thread.submit(pipeline.load, number, table, sum(heights)) for pipeline in pipelines]
            heights.append(table.height)
            yield table
            for each in loads:
                each.result()


def _withheld(taken: pl.Series) -> pl.Series:
    """The `target_error` of each row that is not to be asked."""
    return pl.select(pl.when(~taken).then(pl.lit(NOT_SAMPLED_REASON))).to_series()


def _clear_of_scores(rows: Rows, scoring: Plan) -> Rows:
    """A column that a target returned under a score's name becomes NAME_original. It is too late to refuse it."""
    scores = {name for evaluator in scoring.evaluators for name in scoring.columns_of(evaluator)}
    table, clashing = rows.table, [name for name in rows.added if name in scores]
    kept = pl.DataFrame(table[name].alias(original_name(name, table.columns)) for name in clashing)
    return rows.with_columns(kept, without=clashing)


def as_stored(rows: Rows, scope: Scope, *, unanswered: bool) -> Rows:
    """The rows as a run has them before any call."""
    fields = rows.read(SHOWN, scope, unanswered=unanswered)
    if unanswered:
        fields = fields.drop("response", "messages", "tool_calls", strict=False)
    elif scope == "conversation":
        # The last turn's query and response would only confuse.
        fields = fields.drop(set(fields.columns) - {"messages", *rows.fields.sources})
    return _showing(rows, fields)


def _showing(rows: Rows, fields: pl.DataFrame) -> Rows:
    """The rows with their fields under their own names, where the data does not have them so."""
    table = rows.table
    new = pl.DataFrame(
        column
        for column in fields.select(name for name in SHOWN if name in fields.columns)
        if column.name not in table.columns or not column.equals(table[column.name], check_dtypes=True)
    )
    moved = displaced(table, new)
    new = new.with_columns(table[name].alias(spare) for name, spare in moved.items())
    return rows.with_columns(TargetRecord.of(table).after_moving(moved).add_to(new) if moved else new)
