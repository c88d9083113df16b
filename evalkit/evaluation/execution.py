"""A run's life: created, worked on, and closed with a status, even if its process died."""

import secrets
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version

import polars as pl
from filelock import BaseFileLock, Timeout

from evalkit.analysis.results import Results, RunInfo, RunStatus
from evalkit.analysis.summaries import summary
from evalkit.criteria.evaluator import Evaluator, Measure
from evalkit.errors import EvalkitError, StopError, WorkspaceError
from evalkit.evaluation.pipeline import Part, lay_out
from evalkit.evaluation.run_folder import CODE, Record, RunFolder
from evalkit.evaluation.setup import Setup
from evalkit.evaluation.sources import Simulation, Synthetic, name_of, rows_source
from evalkit.jobs import Job, Role, Usage
from evalkit.store import datasets
from evalkit.store.journal import Journal
from evalkit.store.verdict_cache import Cache
from evalkit.store.workspace import Workspace
from evalkit.synthetic.synthesize import shortfall, synthesize_rows

NO_ROWS = "The data has no rows."
NOTHING_APPLIES = "No evaluator applies to any row; each cell's reason says why."


class RunJob(Job):
    """A job that journals what it spends, so that a killed run still knows what it cost."""

    journal = Journal()

    def spend(self, role: Role, usage: Usage) -> None:
        super().spend(role, usage)
        # The reply that was just paid for matters more. A full disk stops the run when that is stored.
        with suppress(StopError):
            self.journal.put(role, vars(self.usage[role]))


@dataclass(frozen=True)
class Work:
    """A run that this process holds the lock of, until `execute` is through with it."""

    folder: RunFolder
    setup: Setup
    job: RunJob
    lock: BaseFileLock
    # The fields, if laying the rows out has left them ready to score.
    fields: pl.DataFrame | None = None


def new_folder(home: Workspace) -> RunFolder:
    folder = RunFolder(home, f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}")
    home.folder(f"runs/{folder.id}")
    return folder


def create(home: Workspace, setup: Setup, name: str, data: datasets.Version | None) -> Work:
    """Enter a new run in the workspace. Rows that cannot be read raise, and leave nothing behind."""
    folder = new_folder(home)
    work = _take(folder, setup)
    try:
        if data:
            work = replace(work, fields=lay_out(folder, setup, data.version))
        info = RunInfo(
            id=folder.id,
            name=name,
            status="in_progress",
            created=datetime.now(UTC),
            rows=data.rows if data else 0,
            left_out=dict(setup.plan.left_out),
            notes=("The target was not called: these rows are a recording.",)
            * (bool(setup.spec.target) and setup.step == "nothing"),
            data_name=name_of(setup.spec.data),
            data_version=data.version if data else "",
            evalkit_version=version("evalkit-notebook"),
        )
        folder.save(_described(info, setup, home), [])
    except BaseException:
        work.lock.release()
        shutil.rmtree(folder.path, ignore_errors=True)
        raise
    return work


def reopen(folder: RunFolder, setup: Setup) -> Work | None:
    """Put a stopped run back in progress, unless someone has completed it in the meantime."""
    work = _take(folder, setup)
    with ExitStack() as undo:
        undo.callback(work.lock.release)
        before = folder.read().info
        if before.status == "completed":
            return None
        info = _described(before, setup, folder.home)
        if setup.withdrawn:
            # Until its batches are withdrawn, a later resume must still be able to find them.
            info = replace(info, spec=info.spec | {name: before.spec[name] for name in ("judge", "batch")})
        folder.save(replace(info, status="in_progress", error=None), [])
        undo.pop_all()
    return work


def _take(folder: RunFolder, setup: Setup) -> Work:
    lock = folder.lock()
    try:
        # Someone who lists the runs holds the lock for a moment too.
        lock.acquire(timeout=2, blocking=True)
    except Timeout:
        raise WorkspaceError(
            f"The run {folder.id} is still in progress. Wait for it, or cancel it."
        ) from None
    return Work(folder, setup, RunJob(budget=setup.spec.budget), lock)


def _described(info: RunInfo, setup: Setup, home: Workspace) -> RunInfo:
    """The run's facts, with those that its setup decides."""
    plan = setup.plan
    notes = {e.name: plan.judges[e.name].note(e) for e in plan.evaluators if e.name in plan.judges}
    return replace(
        info,
        scope=plan.scope,
        measures=tuple(map(measure_of, plan.evaluators)),
        judges={e.name: plan.judges[e.name].name if e.name in plan.judges else CODE for e in plan.evaluators},
        judge_notes={name: note for name, note in notes.items() if note},
        target=setup.target.label + " (recorded)" * (setup.step == "nothing") if setup.spec.target else None,
        mapping={}
        if setup.step == "simulate"
        else {
            field: source
            for field, source in plan.fields.sources.items()
            if (field, setup.step) != ("response", "respond")
        },
        spec=replace(setup.spec, name=info.name).to_dict(home.path.parent),
    )


def measure_of(evaluator: Evaluator) -> Measure:
    return Measure(**{name: getattr(evaluator, name) for name in Measure.__dataclass_fields__})


def execute(work: Work, siblings: Sequence[Work] = ()) -> None:
    """Do what is left of a run, and close it however that ends. `siblings` share its synthetic rows."""
    folder, setup, job = work.folder, work.setup, work.job
    started = time.monotonic()
    try:
        info = replace(folder.read().info, status="in_progress", error=None)
        job.usage, job.journal = _usage(folder, info), folder.journal("usage")
        folder.save(info, [])
        if not info.data_version and not job.stopped:
            _synthesize(work, siblings)
            info = folder.read().info
        if info.data_version:
            # Without the shared cache, a run still must not pay twice for what it has had.
            file = "cache.sqlite" if setup.spec.cache else f"runs/{folder.id}/cache.sqlite"
            with closing(Cache(folder.home, file)) as cache:
                _work_through(work, info.data_version, cache)
    except EvalkitError as error:
        job.stop(StopError(str(error)))
    except BaseException as error:
        interrupted = isinstance(error, KeyboardInterrupt)
        job.stop(
            StopError(
                "The run was interrupted."
                if interrupted
                else f"The run met an unexpected {type(error).__name__}."
            )
        )
        raise
    finally:
        try:
            close(folder, str(job.stopped) if job.stopped else None, time.monotonic() - started)
        finally:
            work.lock.release()


def _work_through(work: Work, data_version: str, cache: Cache) -> None:
    setup, job = work.setup, work.job
    parts, start = [], 0
    for number, path in enumerate(datasets.parts(work.folder.home, data_version)):
        parts.append(Part(work.folder, setup, job, cache, number, path, start, work.fields))
        start += pl.scan_parquet(path, glob=False).select(pl.len()).collect().item()

    def unfinished() -> Iterator[Part]:
        return (part for part in parts if not job.stopped and not part.is_done())

    if setup.withdrawn:
        for part in unfinished():
            if part.is_produced():
                part.withdraw(setup.withdrawn)
        if not job.stopped:
            work.folder.save(_described(work.folder.read().info, setup, work.folder.home), [])
    for part in unfinished():
        try:
            part.produce()
        except KeyboardInterrupt:
            # A stopped job calls nothing, so this only stores the answers that there are.
            job.stop(StopError("The run was interrupted."))
            part.produce()
            part.score()
            raise
        # Every provider batch is sent before any is waited for, since each may take a day.
        if setup.plan.is_deferred and not job.stopped:
            part.submit()
        else:
            part.score()
    for part in unfinished() if setup.plan.is_deferred else ():
        part.score()


def _synthesize(work: Work, siblings: Sequence[Work]) -> None:
    source = rows_source(work.setup.spec.data)
    assert isinstance(source, Synthetic)
    rows = synthesize_rows(
        source.description,
        rows=source.rows,
        files=source.files,
        model=source.model,
        kind="scenarios" if isinstance(work.setup.spec.data, Simulation) else "questions",
        job=work.job,
        journal=work.folder.journal("synthesis"),
    )
    if work.job.stopped:
        return
    data = datasets.freeze(work.folder.home, [rows], name_of(source))
    note = shortfall(rows.height, source.rows)
    for sharing in (work, *siblings):
        lay_out(sharing.folder, sharing.setup, data.version)
        info = sharing.folder.read().info
        notes = (*info.notes, note) if note else info.notes
        sharing.folder.save(replace(info, data_version=data.version, rows=data.rows, notes=notes), [])


def _usage(folder: RunFolder, info: RunInfo) -> dict[Role, Usage]:
    journalled: dict[Role, Usage] = {role: Usage(**used) for role, used in folder.journal("usage").items()}  # type: ignore[misc]
    return info.usage | journalled


def close(folder: RunFolder, stopped: str | None, seconds: float = 0) -> Record:
    """Give a run the status that its cells show, and store its summary."""
    info = folder.read().info
    info = replace(info, status="partial", usage=_usage(folder, info), seconds=info.seconds + seconds)
    rows = folder.rows(info)
    table = summary(Results(rows, info))
    height, scored, errors = (
        rows.select(pl.len()).collect().item(),
        table["scored"].sum(),
        table["errors"].sum(),
    )
    status: RunStatus = "partial" if errors else "completed"
    if not scored:
        status = "partial" if stopped and folder.has_work_kept() else "failed"
    if status == "completed":
        stopped = None
    elif not stopped and not errors:
        stopped = NOTHING_APPLIES if height else NO_ROWS
    record = Record(replace(info, status=status, rows=height, error=stopped), table.to_dicts())
    folder.save(*record)
    if status == "completed":
        # Only now: had the record not been saved, the journals would be all that knows the usage.
        folder.tidy()
    return record


def current(folder: RunFolder, record: Record | None = None) -> Record:
    """A run's record. One that reads "in progress" while nobody holds its lock has died, and is closed."""
    record = record or folder.read()
    if record.info.status != "in_progress":
        return record
    try:
        with folder.lock():
            record = folder.read()
            died = record.info.status == "in_progress"
            return close(folder, "The process that was running it ended.") if died else record
    except Timeout:
        return record._replace(info=replace(record.info, usage=_usage(folder, record.info)))
