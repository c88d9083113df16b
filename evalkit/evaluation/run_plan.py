"""From a spec to a plan for each run. Whatever can be checked before a call is checked here."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Literal

import polars as pl

from evalkit.criteria.evaluator import Evaluator
from evalkit.data.identity import IDENTITY, INPUTS, identify
from evalkit.data.join_turns import join_turns, may_need_joining
from evalkit.data.messages.schema import MESSAGES, TOOL_DEFINITIONS, Scope
from evalkit.data.rows import Rows
from evalkit.errors import SettingError
from evalkit.evaluation.sources import Simulation, Subset, Synthetic, Traces, batches, rows_source
from evalkit.evaluation.spec import Spec
from evalkit.judges.choice import make_judge, named_judge
from evalkit.scoring.plan import Plan, custom_fields, make_plan
from evalkit.synthetic.simulate import check_simulation
from evalkit.targets.respond import with_attempts
from evalkit.targets.target import Target


@dataclass(frozen=True)
class RunPlan:
    """What one run will do. Its spec leaves nothing to a default or to the environment."""

    spec: Spec
    # Where the answers come from: the data, or one of the two stages that call a target.
    answers: Literal["recorded", "respond", "simulate"]
    scoring: Plan
    first_batch: Rows
    # The first batch as the dataset has it, before it was repeated for several attempts.
    first_table: pl.DataFrame
    # Whether the user named no evaluators.
    is_preset: bool = False
    # When a run of provider batches is finished live: the scoring that may still have batches running.
    withdrawn: Plan | None = None
    # Whether the user has resumed a sample with a margin. It then goes on even if its gate is settled.
    is_extended: bool = False
    # What resuming adds to the run's notes.
    notes: tuple[str, ...] = ()

    @property
    def target(self) -> Target:
        return self.spec.target[0]

    @property
    def is_target_uncalled(self) -> bool:
        return bool(self.spec.target) and self.answers == "recorded"

    def rows(self, table: pl.DataFrame, start: int) -> Rows:
        """A batch of the dataset, whose first row is at position `start`."""
        if table is self.first_table:
            return self.first_batch
        return self.first_batch.next_batch(
            with_attempts(table, self.spec.attempts), start * self.spec.attempts
        )

    def identify(self, rows: Rows) -> pl.DataFrame:
        """The identity columns of a batch of the dataset."""
        scope, unanswered = self.scoring.scope, self.answers == "respond"
        if set(IDENTITY) <= set(rows.table.columns) and not unanswered:
            # The rows of a stored run, which must still pair with it.
            return rows.table.select(IDENTITY)
        inputs = self.target.inputs if unanswered else []
        fields = rows.read([*INPUTS, *self.scoring.read], scope, unanswered=unanswered)
        return identify(rows.table, fields, scope, self.spec.key, inputs)


def peek(
    spec: Spec, read: Iterable[pl.DataFrame] | None = None
) -> tuple[pl.DataFrame, Iterator[pl.DataFrame]]:
    """The first batch of rows, and all batches. Rows that are still to be written are an empty frame.

    `read` are the batches of the source, or of a subset's whole table, if the caller has them already.
    """
    source = rows_source(spec.data)
    if isinstance(source, Synthetic):
        return unwritten_rows(isinstance(spec.data, Simulation), bool(source.files)), iter(())
    whole = source.data if isinstance(source, Subset) else source
    rest = batches(whole, spec.scope) if read is None else iter(read)
    extra = [*custom_fields(spec.evaluators or ()), *(name for each in spec.target for name in each.inputs)]
    if source is spec.data:
        rest = with_turns_joined(rest, spec.mapping, extra, spec.scope)
    if isinstance(source, Subset):
        rest = source.taken_from(rest)
    first = next(rest)
    return first, chain([first], rest)


def with_turns_joined(
    tables: Iterator[pl.DataFrame], mapping: Mapping[str, Any], extra: Collection[str], scope: Scope | None
) -> Iterator[pl.DataFrame]:
    """The batches, with one row a conversation if their rows are parts of conversations."""
    first = next(tables)
    if not may_need_joining(Rows(first, mapping, extra), scope):
        return chain([first], tables)
    # The turns of one conversation may lie anywhere in the data.
    every = [first, *tables]
    joined = join_turns(Rows(pl.concat(every, how="diagonal_relaxed"), mapping, extra))
    return iter(every) if joined is None else batches(joined)


def unwritten_rows(are_scenarios: bool, from_files: bool) -> pl.DataFrame:
    """An empty frame with the columns that a model will write."""
    texts = ["scenario" if are_scenarios else "query", *(["context", "ground_truth"] if from_files else [])]
    return pl.DataFrame(schema=dict.fromkeys(texts, pl.String))


def unsimulated_rows(scenarios: pl.DataFrame) -> pl.DataFrame:
    """An empty frame with the columns that evaluators will see: those of conversations, not only scenarios."""
    return scenarios.clear().with_columns(
        messages=pl.lit([], MESSAGES), tool_definitions=pl.lit([], TOOL_DEFINITIONS)
    )


def plan_runs(spec: Spec, first_batch: pl.DataFrame, *, recorded: bool = False) -> list[RunPlan]:
    """A plan for each target, or one if there is none. With `recorded`, no target is called."""
    labels = [target.label for target in spec.target]
    # Two prompts for one model are the usual case, and their runs must be told apart.
    targets = [
        replace(target, name=f"{target.label} {number}") if labels.count(target.label) > 1 else target
        for number, target in enumerate(spec.target, 1)
    ]
    # Equal shares of the budget, so that the first target cannot leave the others with nothing.
    budget = spec.budget and spec.budget / (len(targets) or 1)
    alone = [replace(spec, target=(target,), budget=budget) for target in targets] or [spec]
    plans = [_plan_run(one, first_batch, recorded) for one in alone]
    if (len(plans) > 1 or spec.attempts > 1) and plans[0].answers == "recorded":
        raise SettingError(
            'ek.Traces and scope="conversation" score a recording and call no target, so several targets or '
            "attempts would give equal scores. To replay the rows, pass them as a table, without that scope."
        )
    return plans


def _plan_run(spec: Spec, first_table: pl.DataFrame, recorded: bool) -> RunPlan:
    table = with_attempts(first_table, spec.attempts)
    scope, evaluators, coming = spec.scope, spec.evaluators or (), frozenset[str]()
    inputs = [name for target in spec.target for name in target.inputs]
    answers: Literal["recorded", "respond", "simulate"] = "recorded"
    if isinstance(spec.data, Simulation):
        answers = "simulate"
        check_simulation(table, spec.target[0], repeats=spec.data.repeats, max_turns=spec.data.max_turns)
        table = unsimulated_rows(table)
        scope = scope or "conversation"
    rows = Rows(table, spec.mapping, [*custom_fields(evaluators), *inputs])
    # Only a script of the user's turns lets a target take part in a whole conversation.
    is_recording = spec.scope == "conversation" and "scripted_turns" not in rows.fields.sources
    if (
        answers == "recorded"
        and spec.target
        and not (recorded or is_recording or isinstance(spec.data, Traces))
    ):
        answers = "respond"
        spec.target[0].check(rows)
    if answers != "recorded":
        coming = coming_from(spec.target[0], evaluators)
    judge = make_judge(spec.judge, repeats=spec.repeats, separate=spec.separate, batch=spec.batch)
    new = isinstance(spec.data, Traces | Synthetic | Simulation)
    scoring = make_plan(rows.fields, spec.evaluators, judge, scope, coming=coming, synthetic_or_traces=new)
    if spec.budget is not None:
        scoring.require_prices()
    explicit = replace(
        spec, evaluators=scoring.evaluators, scope=scoring.scope, judge=named_judge(spec.judge)
    )
    return RunPlan(explicit, answers, scoring, rows, first_table, is_preset=spec.evaluators is None)


def coming_from(target: Target, evaluators: Iterable[Evaluator]) -> frozenset[str]:
    """The fields that a target's answers may add."""
    # A function may return further columns, which is what a custom evaluator may be waiting for.
    awaited = {name for e in evaluators if e.family == "custom" and target.may_provide for name in e.fields}
    measured = {"latency", "input_tokens", "output_tokens"}
    return target.provides | target.may_provide | measured | (awaited - {"ground_truth"})
