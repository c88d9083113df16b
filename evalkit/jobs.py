"""What all the steps of one piece of work share: progress, usage, a budget and a stop switch."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from numbers import Real
from signal import SIGTERM
from typing import Any, Literal

from evalkit.errors import SettingError, StopError

# Simulated users and synthesis are "generator": they are neither what is tested nor what judges.
Role = Literal["judge", "target", "generator"]


@dataclass(frozen=True)
class Usage:
    """What calls used. `cost` is in US dollars, and None when any price is unknown."""

    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost: float | None = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.requests + other.requests,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
        )


def check_budget(budget: object) -> None:
    if budget is not None and not (isinstance(budget, Real) and float(budget) >= 0):
        raise SettingError(f"budget is a number of US dollars, not {budget!r}.")


@dataclass(eq=False)
class Job:
    """Running work. Any thread may read it or stop it; `budget` is in US dollars."""

    budget: float | None = None
    # The most that each request in a provider's batch can cost, until its result is in.
    pledged: dict[str, float] = field(default_factory=dict)
    usage: dict[Role, Usage] = field(default_factory=dict)
    stage: str = ""
    done: int = 0
    total: int = 0
    stage_started: float = field(default_factory=time.monotonic)
    # In a run with a margin: how many rows the sample has in this round.
    sampled: int = 0
    # Why the work is slow right now, in words, such as waiting for a rate limit.
    note: str = ""
    stopped: StopError | None = None
    # In seconds. After a stop, it tells how long the calls in flight are worth waiting for.
    slowest_call: float = 0.0
    # For each evaluator: the cells scored so far, the sum of their scores, and how many passed.
    tally: dict[str, tuple[int, float, int]] = field(default_factory=dict)
    # For the target and each evaluator: how many rows have ended in an error so far, and the latest reason.
    errors: dict[str, tuple[int, str]] = field(default_factory=dict)
    # What a target's failed rows and conversations came to, by their keys in its journal. Only a resume tries them
    # again: further tries in one job would flatter an unreliable target.
    failures: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_budget(self.budget)

    def begin(self, stage: str, total: int) -> None:
        self.stage, self.done, self.total, self.stage_started = stage, 0, total, time.monotonic()
        self.slowest_call = 0.0

    def advance(self, steps: int = 1) -> None:
        self.done += steps

    def spend(self, role: Role, usage: Usage) -> None:
        self.usage[role] = self.usage.get(role, Usage()) + usage

    def count(self, name: str, scored: int, total: float, passed: int) -> None:
        before = self.tally.get(name, (0, 0.0, 0))
        self.tally[name] = (before[0] + scored, before[1] + total, before[2] + passed)

    def count_errors(self, name: str, rows: int, reason: str) -> None:
        self.errors[name] = (self.errors.get(name, (0, ""))[0] + rows, reason)

    def stop(self, cause: StopError | None = None) -> None:
        """Start no more calls. The first cause is kept."""
        self.stopped = self.stopped or cause or StopError("The run was cancelled.")

    @property
    def spent(self) -> float:
        return sum(usage.cost or 0.0 for usage in list(self.usage.values()))

    @property
    def budget_left(self) -> float:
        return math.inf if self.budget is None else self.budget - self.spent - sum(self.pledged.values())

    @property
    def seconds_left(self) -> float | None:
        elapsed = time.monotonic() - self.stage_started
        return elapsed * (self.total - self.done) / self.done if self.done else None


@contextmanager
def showing(job: Job, progress: bool = True) -> Iterator[Job]:
    """Run a job in the foreground: show its progress, and stop it on SIGTERM as on Ctrl-C."""
    finished = threading.Event()
    follower = threading.Thread(target=_follow, args=(job, finished), name="evalkit-progress", daemon=True)
    if not progress:
        finished.set()
    follower.start()
    try:
        with _interrupted_by_sigterm():
            yield job
    finally:
        finished.set()
        follower.join()


class _Terminated(KeyboardInterrupt):
    pass


@contextmanager
def _interrupted_by_sigterm() -> Iterator[None]:
    """CI systems and containers end a process with SIGTERM. A handler of the program's own is left alone."""
    if (
        threading.current_thread() is not threading.main_thread()
        or signal.getsignal(SIGTERM) != signal.SIG_DFL
    ):
        yield
        return

    def interrupt(*_: object) -> None:
        raise _Terminated

    signal.signal(SIGTERM, interrupt)
    try:
        yield
    except _Terminated:
        raise SystemExit(128 + SIGTERM) from None
    finally:
        signal.signal(SIGTERM, signal.SIG_DFL)


def _follow(job: Job, finished: threading.Event) -> None:
    """One bar for each stage. Quick work shows none."""
    while not finished.wait(0.5):
        if job.done >= job.total:
            continue
        from tqdm.auto import tqdm

        stage = job.stage_started
        # With disable=None, a log file gets no bar.
        with tqdm(
            desc=job.stage, total=job.total, initial=job.done, leave=False, unit="", smoothing=0, disable=None
        ) as bar:
            while not finished.wait(0.2) and job.stage_started == stage:
                bar.update(job.done - bar.n)
                bar.set_postfix_str(job.note)
            # A notebook keeps a bar that closes unfinished, in red.
            bar.n = bar.total or 0
