"""The stages of a run, and what is stored between them.

    load -> fields -> respond or simulate -> score

`respond_rows`, `simulate_rows` and `Scorer` are also all that `ek.respond`, `ek.simulate` and `ek.score` call.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from evalkit.data.column_origins import TargetRecord
from evalkit.data.frames import displaced
from evalkit.data.identity import IDENTITY, INPUTS, identify
from evalkit.data.rows import Rows
from evalkit.data.split_turns import split_turns
from evalkit.errors import StopError
from evalkit.evaluation.run_folder import RunFolder
from evalkit.evaluation.run_plan import RunPlan
from evalkit.evaluation.sources import Simulation, read_part
from evalkit.jobs import Job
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


@dataclass
class Pipeline:
    """Takes the batches of one run through its stages."""

    folder: RunFolder
    plan: RunPlan
    job: Job
    _loaded: dict[int, Rows] = field(default_factory=dict, init=False)

    def load(self, number: int, table: pl.DataFrame, start: int) -> None:
        """Read a batch's fields and store its identity, so that a bad row shows before any call is paid for."""
        plan, scope = self.plan, self.plan.scoring.scope
        if plan.answers == "simulate":
            return
        rows, unanswered = plan.rows(table, start), plan.answers == "respond"
        fields = rows.read([*SHOWN, *INPUTS, *plan.scoring.read], scope, unanswered=unanswered)
        if set(IDENTITY) <= set(table.columns) and not unanswered:
            # The rows of a stored run, which must still pair with it.
            identity = table.select(IDENTITY)
        else:
            identity = identify(
                rows.table, fields, scope, plan.spec.key, plan.target.inputs if unanswered else ()
            )
        if unanswered:
            fields = fields.drop("response", "messages", "tool_calls", strict=False)
        elif scope == "conversation":
            # The last turn's query and response would only confuse.
            fields = fields.drop(set(fields.columns) - {"messages", *rows.fields.sources})
        self._store(number, _showing(rows, fields), identity)
        self._loaded = self._loaded | {number: rows} if number < _BATCHES_KEPT else {}

    def withdraw(self, version: str, cache: Cache) -> None:
        """Cancel the provider batches of an earlier attempt, and keep the verdicts that they have given."""
        assert self.plan.withdrawn
        for number, path, start in self._unfinished(version):
            if rows := self._stored_answers(number, path, start):
                scorer = Scorer(self.plan.withdrawn, rows, cache, self.folder.cells(number))
                self._fill(number, scorer, scorer.withdraw)

    def run(self, version: str, cache: Cache) -> None:
        """Answer and score whatever has no score yet, until the job stops."""
        deferred = self.plan.scoring.is_deferred
        for number, path, start in self._unfinished(version):
            rows = self._given(number, path, start)
            try:
                answered = self._answer(number, rows)
            except KeyboardInterrupt:
                # A stopped job calls nothing, so this only stores the answers that there are.
                self.job.stop(StopError("The run was interrupted."))
                self._score(number, self._answer(number, rows), cache)
                raise
            # Every provider batch is sent before any is waited for, since each may take a day.
            if deferred and not self.job.stopped:
                self._submit(number, answered, cache)
            else:
                self._score(number, answered, cache)
        for number, path, start in self._unfinished(version) if deferred else ():
            if stored := self._stored_answers(number, path, start):
                self._score(number, stored, cache)

    def _unfinished(self, version: str) -> Iterator[tuple[int, Path, int]]:
        """The number, file and first row of each batch that has open cells or errors."""
        start = 0
        for number, path in enumerate(datasets.parts(self.folder.home, version)):
            if not self.job.stopped and not self.folder.is_scored(number):
                yield number, path, start
            start += pl.scan_parquet(path, glob=False).select(pl.len()).collect().item()

    def _given(self, number: int, path: Path, start: int) -> Rows:
        return self._loaded.pop(number, None) or self.plan.rows(read_part(path), start)

    def _stored_answers(self, number: int, path: Path, start: int) -> Rows | None:
        """A batch as the target left it, or None if the target has not reached it."""
        if self.plan.answers == "recorded":
            return self._given(number, path, start)
        table = self.folder.answered(self.folder.read().info, number)
        if table is None:
            return None
        mapping = {name: column for name, column in self.plan.spec.mapping.items() if name not in SHOWN}
        return Rows(table.collect(), mapping, self.plan.first_batch.extra, start)

    def _answer(self, number: int, rows: Rows) -> Rows:
        if self.plan.answers == "respond":
            return self._respond(number, rows)
        return self._simulate(number, rows) if self.plan.answers == "simulate" else rows

    def _respond(self, number: int, rows: Rows) -> Rows:
        answered = respond_rows(rows, self.plan.target, self.job, self.folder.journal("target", number))
        fields = answered.read([*SHOWN, *self.plan.scoring.read])
        shown = _showing(answered, fields.drop(answered.added, strict=False))
        self._store(number, shown, self.folder.read_added(number, IDENTITY))
        return answered

    def _simulate(self, number: int, scenarios: Rows) -> Rows:
        spec, scope = self.plan.spec, self.plan.scoring.scope
        assert isinstance(spec.data, Simulation)
        table = simulate_rows(
            scenarios.table,
            self.plan.target,
            user=spec.data.user,
            repeats=spec.data.repeats,
            max_turns=spec.data.max_turns,
            job=self.job,
            journal=self.folder.journal("target", number),
        )
        if scope == "turn":
            # Tokens are counted by conversation, so only its first turn keeps them, and sums stay right.
            once = pl.when(pl.col("turn") <= 1).then(pl.col("input_tokens", "output_tokens")).name.keep()
            table = split_turns(table).with_columns(once)
        rows = Rows(table, spec.mapping, scenarios.extra)
        identity = identify(table, rows.read([*INPUTS, *self.plan.scoring.read], scope), scope, spec.key)
        # Another attempt can give other rows, which earlier cells would not line up with.
        self.folder.discard_cells(number)
        self._store(number, rows, identity)
        return rows

    def _store(self, number: int, rows: Rows, identity: pl.DataFrame) -> None:
        if self.plan.answers == "simulate" or self.plan.spec.attempts > 1:
            # These rows do not line up with the dataset's, so they are stored whole.
            rows = rows.with_columns(rows.table)
        self.folder.write_added(number, rows.with_columns(identity))

    def _submit(self, number: int, rows: Rows, cache: Cache) -> None:
        self.job.begin(rows.progress_label("Sending batches"), 1)
        if Scorer(self.plan.scoring, rows, cache, self.folder.cells(number)).submit(self.job):
            self.folder.note_submitted()

    def _score(self, number: int, rows: Rows, cache: Cache) -> None:
        scorer = Scorer(self.plan.scoring, rows, cache, self.folder.cells(number))
        scorer.count(self.job)
        self._fill(number, scorer, scorer.finish)

    def _fill(self, number: int, scorer: Scorer, calls: Callable[[Job, Journal], None]) -> None:
        """Store the cells that cost nothing, make the calls, and store the cells again."""
        self.folder.note_cached(number, scorer.row_keys)
        self.folder.write_cells(number, scorer.sheet.cells())
        if scorer.steps and not self.job.stopped:
            calls(self.job, self.folder.journal("cells", number))
            self.folder.write_cells(number, scorer.sheet.cells())


def loading(pipelines: Sequence[Pipeline], tables: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The batches. Each run loads a batch on another thread while the caller stores it."""
    start = 0
    with ThreadPoolExecutor(1, "evalkit-load") as thread:
        for number, table in enumerate(tables):
            loads = [thread.submit(pipeline.load, number, table, start) for pipeline in pipelines]
            yield table
            for load in loads:
                load.result()
            start += table.height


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
