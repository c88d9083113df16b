"""From a spec to a plan: all that can be checked before a call is made."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal

import polars as pl

from evalkit.criteria.evaluator import Evaluator
from evalkit.data.messages.schema import MESSAGES, TOOL_DEFINITIONS
from evalkit.errors import SettingError
from evalkit.evaluation.sources import Simulation, Synthetic, Traces, batches, rows_source
from evalkit.evaluation.spec import Spec
from evalkit.judges.choice import make_judge, named_judge
from evalkit.scoring.plan import Plan, make_plan
from evalkit.synthetic.simulate import check_simulation
from evalkit.targets.target import Target

# What happens to the rows before they are scored.
Step = Literal["nothing", "respond", "simulate"]


@dataclass(frozen=True)
class Setup:
    """One run's spec, with nothing left to a default or to the environment, and its plan."""

    spec: Spec
    plan: Plan
    step: Step
    # When a run of provider batches is finished live: the plan whose batches may still be running.
    withdrawn: Plan | None = None

    @property
    def target(self) -> Target:
        return self.spec.target[0]


def peek(spec: Spec) -> tuple[pl.DataFrame, Iterator[pl.DataFrame]]:
    """The first batch of rows, and all batches. Rows that are still to be written are an empty frame."""
    source = rows_source(spec.data)
    if isinstance(source, Synthetic):
        texts = ["scenario"] if isinstance(spec.data, Simulation) else ["query"]
        texts += ["context", "ground_truth"] if source.files else []
        return pl.DataFrame(schema=dict.fromkeys(texts, pl.String)), iter(())
    rest = batches(source, spec.scope)
    first = next(rest)
    return first, chain([first], rest)


def set_up(spec: Spec, rows: pl.DataFrame) -> list[Setup]:
    """A setup for each target, or one if there is none. `rows` are those of `peek`."""
    labels = [target.label for target in spec.target]
    if len(set(labels)) < len(labels):
        # Two prompts for one model are the usual case. The runs must be told apart.
        targets = [
            replace(t, name=f"{t.label} {n}") if labels.count(t.label) > 1 else t
            for n, t in enumerate(spec.target, 1)
        ]
        spec = replace(spec, target=tuple(targets))
    # Equal shares of the budget, so that the first target cannot leave the others with nothing.
    budget = spec.budget and spec.budget / (len(spec.target) or 1)
    alone = [replace(spec, target=(target,), budget=budget) for target in spec.target] or [spec]
    setups = [_set_up(one, rows) for one in alone]
    if len(setups) > 1 and setups[0].step == "nothing":
        raise SettingError(
            "Recorded conversations and traces never call a target, so several targets would give equal runs. "
            "Filter the data by agent and evaluate each part."
        )
    return setups


def _set_up(spec: Spec, rows: pl.DataFrame) -> Setup:
    traced = isinstance(spec.data, Traces) or {"trace_id", "agent", "messages"} <= set(rows.columns)
    step: Step = "respond" if spec.target and not traced and spec.scope != "conversation" else "nothing"
    scope, mapping, coming = spec.scope, spec.mapping, frozenset[str]()
    if isinstance(spec.data, Simulation):
        step = "simulate"
        check_simulation(rows, spec.target[0], repeats=spec.data.repeats, max_turns=spec.data.max_turns)
        rows = rows.clear().with_columns(
            messages=pl.lit([], MESSAGES), tool_definitions=pl.lit([], TOOL_DEFINITIONS)
        )
        whole = all("conversation" in evaluator.scopes for evaluator in spec.evaluators or ())
        scope = scope or ("conversation" if whole else "turn")
    if step == "respond":
        target = spec.target[0]
        target.check(target.asker.match(rows, mapping), rows)
    if step != "nothing":
        coming = coming_from(spec.target[0], spec.evaluators or ())
    named = named_judge(spec.judge)
    judge = make_judge(named, repeats=spec.repeats, separate=spec.separate, batch=spec.batch)
    new = traced or isinstance(spec.data, Synthetic | Simulation)
    plan = make_plan(rows, mapping, spec.evaluators, judge, scope, coming=coming, synthetic_or_traces=new)
    if spec.budget is not None:
        plan.require_prices()
    explicit = replace(spec, evaluators=plan.evaluators, scope=plan.scope, judge=named)
    return Setup(explicit, plan, step)


def coming_from(target: Target, evaluators: Iterable[Evaluator]) -> frozenset[str]:
    """The fields that a target's answers may add."""
    # A function may return further columns, which is what a custom evaluator may be waiting for.
    awaited = {name for e in evaluators if e.family == "custom" and target.may_provide for name in e.fields}
    measured = {"latency", "input_tokens", "output_tokens"}
    return target.provides | target.may_provide | measured | (awaited - {"ground_truth"})
