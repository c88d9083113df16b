"""What is done to one batch of a run: laying it out, calling the target, and scoring it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from evalkit.data.column_origins import RETURNED
from evalkit.data.fields.map_fields import FieldMap
from evalkit.data.fields.reading import read_fields
from evalkit.data.frames import keeping_originals
from evalkit.data.identity import IDENTITY, INPUTS, identify
from evalkit.data.split_turns import split_turns
from evalkit.evaluation.run_folder import RunFolder
from evalkit.evaluation.setup import Setup
from evalkit.evaluation.sources import Simulation, read_part
from evalkit.jobs import Job
from evalkit.scoring.plan import Plan, fields_for
from evalkit.scoring.scorer import Scorer, fields_to_score, with_target_error
from evalkit.store import datasets
from evalkit.store.journal import Journal
from evalkit.store.verdict_cache import Cache
from evalkit.synthetic.simulate import simulate_rows
from evalkit.targets.respond import respond_rows, stale_columns

_SHOWN = ("query", "response", "context", "ground_truth", "messages", "tool_calls", "tool_definitions")
_ANSWERED = ("response", "messages", "tool_calls")


def lay_out(folder: RunFolder, setup: Setup, version: str) -> pl.DataFrame | None:
    """Read the fields of every row and store its identity, so that a bad row shows before a call is paid for.

    Where they are one batch that is ready to score, the fields are returned, to save reading them again.
    """
    if setup.step == "simulate":
        return None
    plan, start = setup.plan, 0
    for number, part in enumerate(datasets.parts(folder.home, version)):
        rows = read_part(part)
        matched = plan.fields_of(rows)
        fields = read_fields(
            rows,
            matched,
            plan.scope,
            unanswered=setup.step == "respond",
            offset=start,
            only={*plan.read, *_SHOWN, *INPUTS},
        )
        identity = identify(
            rows, fields, plan.scope, setup.spec.key, setup.target.inputs if setup.step == "respond" else ()
        )
        if setup.step == "respond":
            fields = fields.drop(_ANSWERED, strict=False)
        # Of a conversation, the last turn's query and response would only confuse.
        shown = [
            name for name in fields.columns if plan.scope == "turn" or name in ("messages", *matched.sources)
        ]
        folder.write("added", number, _beside(identity, _field_columns(rows, fields.select(shown))))
        start += rows.height
    return with_target_error(fields, rows) if setup.step == "nothing" and number == 0 else None


@dataclass(frozen=True)
class Part:
    """One batch of a run. `start` is its first row's place in the dataset."""

    folder: RunFolder
    setup: Setup
    job: Job
    cache: Cache
    number: int
    path: Path
    start: int
    fields: pl.DataFrame | None

    def is_done(self) -> bool:
        cells = self.folder.cells(self.number)
        finished = (pl.all().struct.field("status").fill_null("error") != "error").all().name.keep()
        return cells is not None and all(cells.select(finished).row(0))

    def is_produced(self) -> bool:
        """Whether the rows can be scored. Before the target's turn, they would look like empty answers."""
        added = self.folder.file("added", self.number)
        return added.exists() and (
            self.setup.step == "nothing" or "target_error" in datasets.scan([added]).collect_schema()
        )

    def produce(self) -> None:
        """Have the target answer or converse, as far as the job allows, and store what it has said."""
        if self.setup.step == "respond":
            self._respond(read_part(self.path))
        elif self.setup.step == "simulate":
            self._simulate(read_part(self.path))

    def submit(self) -> None:
        """Hand the judge's questions to the provider's Batch API."""
        scorer = self._scorer(self.setup.plan)
        self.job.begin(self._stage("Sending batches"), 1)
        if scorer.submit(self.job):
            self.folder.note_submitted()

    def withdraw(self, plan: Plan) -> None:
        """Cancel the provider batches of an earlier plan, and keep the verdicts that they have given."""
        scorer = self._scorer(plan)
        self._fill(scorer, scorer.withdraw)

    def score(self) -> None:
        scorer = self._scorer(self.setup.plan)
        scorer.count(self.job)
        self._fill(scorer, scorer.finish)

    def _fill(self, scorer: Scorer, work: Callable[[Job, Journal], None]) -> None:
        self.folder.note_cached(self.number, scorer.row_keys)
        self.folder.write("cells", self.number, scorer.sheet.cells())
        if scorer.steps and not self.job.stopped:
            self.job.begin(self._stage("Scoring"), scorer.steps)
            work(self.job, self.folder.journal("cells", self.number))
            self.folder.write("cells", self.number, scorer.sheet.cells())

    def _stage(self, doing: str) -> str:
        return f"{doing} from row {self.start + 1:,}" if self.start else doing

    def _scorer(self, plan: Plan) -> Scorer:
        fields = self._read_fields(plan) if self.fields is None else self.fields
        return Scorer(plan, fields, self.cache, self.folder.cells(self.number))

    def _read_fields(self, plan: Plan) -> pl.DataFrame:
        if self.setup.step == "nothing":
            given = read_part(self.path)
            return fields_to_score(given, plan.fields_of(given), plan)
        added = read_part(self.folder.file("added", self.number))
        if self.setup.step == "simulate":
            fields = fields_to_score(added, _own_fields(added, plan.mapping, plan), plan)
        else:
            fields = with_target_error(self._answered_fields(read_part(self.path), added, plan.read), added)
        # A target that has returned will never finish a call that it left open, so that excuses nothing.
        return fields if self.setup.target.offer_tools else fields.drop("pending", strict=False)

    def _answered_fields(self, given: pl.DataFrame, added: pl.DataFrame, wanted: set[str]) -> pl.DataFrame:
        """The target's fields from what it added, and the others from the dataset as it was given.

        A mapping names the dataset's columns, also those that the target has replaced since.
        """
        plan, stale = self.setup.plan, stale_columns(given, self.setup.target)
        produced = _own_fields(added, {}, plan)
        inputs = wanted - {*_ANSWERED, *produced.sources, *stale, "history", "pending"}
        # A context inside a recorded answer belongs to that answer.
        matched = replace(plan.fields_of(given), messages_have_context=False)
        asked = read_fields(given, matched, unanswered=True, only=inputs)
        return _beside(read_fields(added, produced, only=wanted - set(asked.columns)), asked)

    def _respond(self, given: pl.DataFrame) -> None:
        setup, journal = self.setup, self.folder.journal("target", self.number)
        self.job.begin(self._stage(f"Asking {setup.target.label}"), given.height)
        answered = respond_rows(
            given, setup.target, mapping=setup.spec.mapping, job=self.job, journal=journal, offset=self.start
        )
        kept = given.drop(stale_columns(given, setup.target))
        added = _beside(_changed(kept, answered), answered.select("response", "messages", "target_error"))
        if RETURNED in given.columns and RETURNED not in answered.columns:
            added = added.with_columns(pl.lit(None, pl.String).alias(RETURNED))
        fields = self._answered_fields(given, added, set(_SHOWN) - set(added.columns))
        identity = read_part(self.folder.file("added", self.number)).select(IDENTITY)
        self.folder.write("added", self.number, _beside(identity, added, _field_columns(answered, fields)))

    def _simulate(self, scenarios: pl.DataFrame) -> None:
        source, scope = self.setup.spec.data, self.setup.plan.scope
        assert isinstance(source, Simulation)
        rows = simulate_rows(
            scenarios,
            self.setup.target,
            user=source.user,
            repeats=source.repeats,
            max_turns=source.max_turns,
            job=self.job,
            journal=self.folder.journal("target", self.number),
        )
        if scope == "turn":
            # Tokens are counted by conversation, so only its first turn keeps them, and sums stay right.
            once = pl.when(pl.col("turn") <= 1).then(pl.col("input_tokens", "output_tokens")).name.keep()
            rows = split_turns(rows).with_columns(once)
        fields = read_fields(
            rows, _own_fields(rows, self.setup.plan.mapping, self.setup.plan), scope, only=INPUTS
        )
        # Another attempt can give other rows, which earlier cells would not line up with.
        self.folder.discard_cells(self.number)
        self.folder.write(
            "added", self.number, _beside(rows, identify(rows, fields, scope, self.setup.spec.key))
        )


def _own_fields(rows: pl.DataFrame, mapping: Mapping[str, str], plan: Plan) -> FieldMap:
    """The fields of rows that a target made. Its answer is in the columns of those names, even if they are empty."""
    return fields_for(
        rows, {**mapping, **{name: name for name in _ANSWERED if name in rows.columns}}, plan.evaluators
    )


def _field_columns(rows: pl.DataFrame, fields: pl.DataFrame) -> pl.DataFrame:
    """The fields that a reader of the run wants under their own names, where the rows do not have them so."""
    return _changed(
        rows, keeping_originals(rows, fields.select(name for name in _SHOWN if name in fields.columns))
    )


def _changed(before: pl.DataFrame, after: pl.DataFrame) -> pl.DataFrame:
    same = [c.name for c in after if c.name in before.columns and c.equals(before[c.name], check_dtypes=True)]
    return pl.DataFrame([column for column in after if column.name not in same])


def _beside(*frames: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame(list({column.name: column for frame in frames for column in frame}.values()))
