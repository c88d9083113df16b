"""The runs that this process works on, in the foreground or on a thread."""

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from evalkit.analysis.results import Results, RunInfo
from evalkit.analysis.unmeasured import cause
from evalkit.evaluation.lifecycle import NO_ROWS, NOTHING_APPLIES, OpenRun, execute
from evalkit.evaluation.run_folder import RunFolder
from evalkit.evaluation.spec import Spec
from evalkit.jobs import Job, showing
from evalkit.report.text import printable
from evalkit.translation import translated
from evalkit.translation.console import for_console


@dataclass
class _Started:
    # It has the keys and unnamed functions that a stored spec lacks, so resuming here needs no arguments.
    spec: Spec
    job: Job
    finished: threading.Event = field(default_factory=threading.Event)


_STARTED: dict[RunFolder, _Started] = {}
_PRINTS_TROUBLE = ContextVar("prints_trouble", default=True)


@contextmanager
def printing_trouble(is_wanted: bool) -> Iterator[None]:
    """Whether a run in the foreground prints what went wrong, which may quote a row."""
    token = _PRINTS_TROUBLE.set(is_wanted)
    try:
        yield
    finally:
        _PRINTS_TROUBLE.reset(token)


def launch(runs: Sequence[OpenRun], *, wait: bool, progress: bool) -> None:
    """Execute runs, one after another."""
    for run in runs:
        _STARTED[run.folder] = _Started(run.plan.spec, run.job)
    if wait:
        _execute_all(runs, progress, speak=_PRINTS_TROUBLE.get())
    else:
        threading.Thread(
            target=_execute_all, args=(runs, False, False), name="evalkit-run", daemon=True
        ).start()


def _execute_all(runs: Sequence[OpenRun], progress: bool, speak: bool) -> None:
    run, *rest = runs
    started = _STARTED[run.folder]
    try:
        with showing(run.job, progress):
            execute(run, rest)
        # The answers may have narrowed the preset.
        started.spec = run.plan.spec
        info = run.folder.read().info
        if speak and (words := trouble(run.folder, info)):
            print(for_console(lambda: translated(words)), file=sys.stderr)
        if run.job.stopped and not info.data_version:
            # The others would each write rows of their own, and could not be compared.
            for other in rest:
                other.job.stop(run.job.stopped)
    except BaseException:
        for other in rest:
            other.job.stop(run.job.stopped)
        raise
    finally:
        started.finished.set()
        if rest:
            _execute_all(rest, progress, speak)


def trouble(folder: RunFolder, info: RunInfo) -> str:
    """What went wrong in a run that has just ended, and what to do; nothing if all is well."""
    if info.status == "completed":
        return printable("\n".join(info.notes))
    why = cause(Results(folder.rows(info), info))
    outcome = "The run scored nothing." if info.status == "failed" else "The run is partial."
    advice = (
        ""
        if why in (NO_ROWS, NOTHING_APPLIES)
        else f"\nTo finish it: run.resume(), or evalkit resume {info.id}"
    )
    return printable(f"{outcome} {why}{advice}")


def live_spec(folder: RunFolder) -> Spec | None:
    return _STARTED[folder].spec if folder in _STARTED else None


def job_of(folder: RunFolder) -> Job | None:
    started = _STARTED.get(folder)
    return started.job if started and not started.finished.is_set() else None


def wait_for(folder: RunFolder, timeout: float | None) -> None:
    if started := _STARTED.get(folder):
        started.finished.wait(timeout)


def forget(folder: RunFolder) -> None:
    _STARTED.pop(folder, None)
