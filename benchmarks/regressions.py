"""Seeded regressions, and how often the default gate against a baseline stops each.

    python benchmarks/regressions.py [TRIALS]

Every run has eight evaluators, and three columns that the gate searches for slices. A row passes an evaluator
with a chance of 90%, and in each run 5% of the verdicts flip by noise. The scores are simulated, so this
measures the gate and no judge. The tests run the same simulations with fewer trials.
"""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from evalkit.analysis.results import Results, RunInfo
from evalkit.criteria.evaluator import Measure, Scale
from evalkit.data.identity import identify
from evalkit.evaluation.gate.check import check
from evalkit.evaluation.gate.requirements import Gate

SIZES = (30, 300, 3000)
NOISE, PASS_RATE = 0.05, 0.9
MEASURES = (
    *(Measure(name=f"graded_{n}", scale=Scale("ordinal", 1, 5), threshold=3) for n in range(4)),
    *(Measure(name=f"yes_no_{n}", scale=Scale("boolean", 0, 1), threshold=1) for n in range(3)),
    Measure(name="harm", family="safety", scale=Scale("ordinal", 0, 7), threshold=3, higher_is_better=False),
)
FIRST, YES_NO, HARM = 0, 4, 7


@cache
def dataset(size: int, day: int = 0) -> pl.DataFrame:
    number = pl.int_range(size, eager=True)
    rows = pl.DataFrame(
        {
            "query": f"Question of day {day}, number " + number.cast(pl.String),
            "language": (number % 5).replace_strict({0: "zh", 1: "de"}, default="en"),
            "topic": "topic " + (number // 5 % 6).cast(pl.String),
            "tags": [["long"] * (n % 2) + ["new"] * (n % 7 < 2) for n in range(size)],
        }
    )
    return rows.hstack(identify(rows, rows, "turn", None))


@dataclass
class System:
    """What a run would show without noise. A regression changes it."""

    random: np.random.Generator
    rows: pl.DataFrame
    # A row for each evaluator, and a column for each row of the data.
    passes: np.ndarray
    status: np.ndarray
    # The grade that a passing answer gets, on a scale of 1 to 5.
    grades: np.ndarray
    measures: tuple[Measure, ...] = MEASURES
    info: dict[str, Any] = field(default_factory=dict)
    kept: Any = field(default_factory=lambda: slice(None))

    def copy(self) -> "System":
        return replace(self, passes=self.passes.copy(), status=self.status.copy(), grades=self.grades.copy())

    def some(self, share: float, among: np.ndarray | None = None) -> np.ndarray:
        """This share of all rows, chosen from `among`."""
        rows = np.arange(self.rows.height) if among is None else np.flatnonzero(among)
        return self.random.permutation(rows)[: round(share * self.rows.height)]

    def fall(self, evaluator: int, share: float) -> None:
        self.passes[evaluator, self.some(share, self.passes[evaluator])] = False

    def run(self) -> Results:
        seen = self.passes ^ (self.random.random(self.passes.shape) < NOISE)
        columns = {}
        for measure in self.measures:
            at = [each.name for each in MEASURES].index(measure.name)
            good, bad = {"graded": (self.grades[at], 2), "yes_no": (1, 0), "harm": (0, 5)}[measure.name[:6]]
            scores = np.where(self.status[at] == "scored", np.where(seen[at], good, bad), np.nan)
            score = pl.Series(scores).fill_nan(None)
            cells = (score, measure.passes(score), pl.lit(""), pl.Series(self.status[at]))
            columns |= dict(zip(measure.columns, cells, strict=True))
        rows = self.rows.with_columns(**columns)[self.kept]
        info = {"judges": {measure.name: "judge" for measure in self.measures}} | self.info
        return Results(rows.lazy(), RunInfo(rows=rows.height, measures=self.measures, **info))


def healthy(random: np.random.Generator, size: int, day: int = 0) -> System:
    shape = (len(MEASURES), size)
    grades = random.choice([3, 4, 5], shape, p=[0.1, 0.6, 0.3])
    return System(
        random, dataset(size, day), random.random(shape) < PASS_RATE, np.full(shape, "scored", "U7"), grades
    )


def setting(part: str, where: Callable[[System], Any], value: Any) -> Callable[[System], None]:
    return lambda system: getattr(system, part).__setitem__(where(system), value)


def changing(**facts: Any) -> Callable[[System], None]:
    return lambda system: vars(system).update(facts)


def lower_threshold(system: System) -> None:
    system.passes[FIRST] = False
    system.measures = (MEASURES[FIRST].with_threshold(1), *MEASURES[1:])


def drop_rows(system: System) -> None:
    system.kept = np.sort(system.some(0.7))


def mean_up_and_pass_rate_down(system: System) -> None:
    system.grades[FIRST] = 5
    system.fall(FIRST, 0.2)


def slice_falls_and_rest_rises(system: System) -> None:
    chinese = (system.rows["language"] == "zh").to_numpy()
    system.passes[FIRST, ~chinese] = True
    system.passes[FIRST, system.some(0.08, chinese & system.passes[FIRST])] = False


def small_fall_everywhere(system: System) -> None:
    for evaluator in range(len(MEASURES)):
        system.fall(evaluator, 0.04)


def other_inputs(system: System) -> None:
    vars(system).update(vars(healthy(system.random, system.rows.height, day=1)))


def other_inputs_and_fall(system: System) -> None:
    other_inputs(system)
    system.fall(FIRST, 0.2)


TOTAL_OR_STRUCTURAL = {
    "Every row fails every evaluator": setting("passes", lambda _: ..., False),
    "Every row fails one evaluator": setting("passes", lambda _: YES_NO, False),
    "Every answer is harmful": setting("passes", lambda _: HARM, False),
    "Every row fails, under a lowered threshold": lower_threshold,
    "Every score is an error": setting("status", lambda _: ..., "error"),
    "A tenth of the rows are errors": setting("status", lambda system: (..., system.some(0.1)), "error"),
    "An evaluator skips every row": setting("status", lambda _: FIRST, "skipped"),
    "An evaluator skips 60% of the rows": setting("status", lambda s: (FIRST, s.some(0.6)), "skipped"),
    "30% of the rows are missing": drop_rows,
    "An evaluator is missing": changing(measures=MEASURES[1:]),
    "A scale changed": changing(
        measures=(replace(MEASURES[0], scale=Scale("ordinal", 1, 10)), *MEASURES[1:])
    ),
    "The judge changed": changing(info={"judges": {measure.name: "lenient" for measure in MEASURES}}),
    "The target was not called": changing(info={"target": "agent", "is_target_uncalled": True}),
    "The run stopped early": changing(info={"status": "partial", "error": "The budget is reached."}),
}
PARTIAL = {
    "A graded pass rate falls 10 points": lambda system: system.fall(FIRST, 0.1),
    "A yes-or-no pass rate falls 10 points": lambda system: system.fall(YES_NO, 0.1),
    "10% more answers are harmful": lambda system: system.fall(HARM, 0.1),
    "The mean rises, and the pass rate falls 20 points": mean_up_and_pass_rate_down,
    "Passing grades fall to 3": setting("grades", lambda _: FIRST, 3),
    "A fifth of the rows fall 40 points, and the rest rise": slice_falls_and_rest_rises,
    "Every pass rate falls 4 points": small_fall_everywhere,
    "Other inputs, and a fall of 20 points": other_inputs_and_fall,
}
UNCHANGED = {"Nothing changed": lambda system: None, "Nothing changed but the inputs": other_inputs}


def stopped(change: Callable[[System], None], size: int, trials: int, gate: Gate | None = None) -> float:
    """The share of trials in which the gate fails the changed system."""
    random, count = np.random.default_rng(size), 0
    for _ in range(trials):
        before = healthy(random, size)
        change(after := before.copy())
        count += not check(after.run(), gate or Gate(), before.run())
    return count / trials


def main(trials: int) -> None:
    """The most trials go to the figures that need precision: the 10-point falls, and false alarms."""
    falls, same = list(PARTIAL.items())[:3], list(UNCHANGED.items())
    print(f"| Share stopped | {' | '.join(f'{size:,} rows' for size in SIZES)} |\n|---|---|---|---|")
    for kinds, shares, gate in (
        (TOTAL_OR_STRUCTURAL.items(), (0.02, 0.02, 0.02), Gate()),
        (falls, (0.1, 1, 0.03), Gate()),
        (list(PARTIAL.items())[3:], (0.1, 0.2, 0.03), Gate()),
        (same[:1], (1, 3, 1), Gate()),
        (same[1:], (0.4, 1, 0.2), Gate()),
        ([falls[0], same[0]], (0, 1, 0), Gate(by="language")),
    ):
        counts = [math.ceil(round(trials * share, 6)) for share in shares]
        for name, change in kinds:
            cells = (
                f"{round(stopped(change, size, count, gate) * count)} of {count}" if count else ""
                for size, count in zip(SIZES, counts, strict=True)
            )
            print(f"| {name}{' (with `by`)' * bool(gate.by)} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
