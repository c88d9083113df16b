"""A run's life: created, executed, and closed with a status, even if its process died."""

import secrets
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from sysconfig import get_python_version

import polars as pl
from filelock import BaseFileLock, Timeout

from evalkit.analysis.results import CODE, LAST_TURN, Results, RunInfo, RunStatus
from evalkit.analysis.summaries import summary
from evalkit.criteria.evaluator import Evaluator, Measure
from evalkit.errors import EvalkitError, StopError, WorkspaceError
from evalkit.evaluation import shared_rows
from evalkit.evaluation.edits import fingerprints
from evalkit.evaluation.pipeline import Pipeline, load, store_and_load
from evalkit.evaluation.run_folder import Record, RunFolder
from evalkit.evaluation.run_plan import RunPlan, peek, plan_runs
from evalkit.evaluation.sampled_rounds import rounds, with_baselines_seed
from evalkit.evaluation.sources import Dataset, Simulation, Synthetic, name_of, pinned, read_part, rows_source
from evalkit.evaluation.spec import Spec
from evalkit.jobs import Job, Role, Usage
from evalkit.store import datasets
from evalkit.store.journal import Journal
from evalkit.store.verdict_cache import Cache
from evalkit.store.workspace import Workspace, workspace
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


@dataclass(kw_only=True)
class OpenRun(Pipeline):
    """A run whose lock this process holds, until `execute` has closed it."""

    job: RunJob
    lock: BaseFileLock


def new_folder(home: Workspace) -> RunFolder:
    folder = RunFolder(home, f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}")
    home.folder(f"runs/{folder.id}")
    return folder


def create_runs(spec: Spec) -> list[OpenRun]:
    """Check the spec, store its rows, and create a run for each target. An error leaves nothing behind."""
    home, source = workspace(), rows_source(spec.data)
    first, tables = peek(spec)
    plans = plan_runs(with_baselines_seed(spec, home), first)
    with ExitStack() as undo:
        runs: list[OpenRun] = []
        data: datasets.Version | None = None
        undo.callback(lambda: datasets.discard(home, data.version) if data else None)
        for plan in plans:
            runs.append(run := _lock(new_folder(home), plan))
            undo.callback(_abandon, run)
        if isinstance(source, Dataset) and not first.equals(read_part(source.parts()[0])):
            data = store_and_load(runs, tables, f"{source.name} conversations")  # its turns were joined
        elif isinstance(source, Dataset):
            data = datasets.find(home, source.name, source.version)
            load(runs, tables)
        elif not isinstance(source, Synthetic):
            data = store_and_load(runs, tables, name_of(source))
        elif len(runs) > 1:
            shared_rows.join([run.folder for run in runs])
        name = spec.name or Path(name_of(source)).stem
        for run in runs:
            _enter(run, f"{name} ({run.plan.target.label})" if len(runs) > 1 else name, data)
        undo.pop_all()
    return runs


def _enter(run: OpenRun, name: str, data: datasets.Version | None) -> None:
    """Enter a new run in the workspace's index."""
    if data:
        run.plan = replace(run.plan, spec=replace(run.plan.spec, data=pinned(run.plan.spec.data, data)))
    notes = ["The target was not called: these rows are a recording."] if run.plan.is_target_uncalled else []
    if (
        run.plan.scoring.scope == "turn"
        and run.plan.answers == "recorded"
        and run.plan.first_batch.fields.is_conversation
    ):
        notes.append(LAST_TURN)
    info = RunInfo(
        id=run.folder.id,
        name=name,
        status="in_progress",
        created=datetime.now(UTC),
        rows=data.rows if data else 0,
        is_preset=run.plan.is_preset,
        notes=tuple(notes),
        data_name=name_of(run.plan.spec.data),
        data_version=data.version if data else "",
        evalkit_version=version("evalkit-notebook"),
    )
    run.folder.save(_with_plan(info, run), [])


def _abandon(run: OpenRun) -> None:
    run.lock.release()
    # The disk may be full. Whoever next looks at a run that stays listed closes it.
    with suppress(WorkspaceError):
        run.folder.remove()


def reopen(folder: RunFolder, plan: RunPlan) -> OpenRun | None:
    """Put a stopped run back in progress, unless someone has completed it in the meantime."""
    run = _lock(folder, plan)
    with ExitStack() as undo:
        undo.callback(run.lock.release)
        before = folder.read().info
        if before.status == "completed" and not plan.is_extended:
            return None
        info = _with_plan(before, run)
        if plan.withdrawn:
            # Until its batches are withdrawn, a later resume must still be able to find them.
            info = replace(info, spec=info.spec | {name: before.spec[name] for name in ("judge", "batch")})
        folder.save(replace(info, status="in_progress", error=None), [])
        undo.pop_all()
    return run


def _lock(folder: RunFolder, plan: RunPlan) -> OpenRun:
    lock = folder.lock()
    try:
        # Someone who lists the runs holds the lock for a moment too.
        lock.acquire(timeout=2, blocking=True)
    except Timeout:
        raise WorkspaceError(
            f"The run {folder.id} is still in progress. Wait for it, or cancel it."
        ) from None
    return OpenRun(folder, plan, job=RunJob(budget=plan.spec.budget), lock=lock)


def _with_plan(info: RunInfo, run: OpenRun) -> RunInfo:
    """The run's facts, with those that its plan decides."""
    plan, evaluators, judges = run.plan, run.plan.scoring.evaluators, run.plan.scoring.judges
    mapping = {} if plan.answers == "simulate" else dict(plan.first_batch.fields.sources)
    if plan.answers == "respond":
        mapping.pop("response", None)
    return replace(
        info,
        scope=plan.scoring.scope,
        measures=tuple(map(measure_of, evaluators)),
        left_out=info.left_out | dict(plan.scoring.left_out),
        reads={e.name: e.fields for e in evaluators},
        judges={e.name: judges[e.name].name if e.name in judges else CODE for e in evaluators},
        judge_notes={
            e.name: note for e in evaluators if e.name in judges and (note := judges[e.name].note(e))
        },
        target=plan.target.label if plan.spec.target else None,
        is_target_uncalled=plan.is_target_uncalled,
        mapping=mapping,
        fingerprints=fingerprints(plan.spec),
        python_version=get_python_version(),
        notes=(*info.notes, *(note for note in plan.notes if note not in info.notes)),
        spec=replace(plan.spec, name=info.name).to_dict(run.folder.home.path.parent),
    )


def measure_of(evaluator: Evaluator) -> Measure:
    return Measure(**{name: getattr(evaluator, name) for name in Measure.__dataclass_fields__})


def execute(run: OpenRun, siblings: Sequence[OpenRun] = ()) -> None:
    """Do what is left of a run, and close it however that ends. `siblings` share its synthetic rows."""
    folder, job, started = run.folder, run.job, time.monotonic()
    try:
        info = folder.read().info
        job.usage, job.journal = _usage(folder, info), folder.journal("usage")
        if data_version := info.data_version or _synthesize(run, siblings):
            # Without the shared cache, a run still must not pay twice for a verdict.
            file = "cache.sqlite" if run.plan.spec.cache else f"runs/{folder.id}/cache.sqlite"
            with closing(Cache(folder.home, file)) as cache:
                if run.plan.withdrawn:
                    run.withdraw(data_version, cache)
                    if not job.stopped:
                        folder.save(_with_plan(info, run), [])
                for taken in rounds(run):
                    run.run(data_version, cache, taken)
            if info.is_preset and run.plan.answers == "respond" and not job.stopped:
                run.narrow_preset(data_version)
                folder.save(_with_plan(folder.read().info, run), [])
    except EvalkitError as error:
        job.stop(StopError(str(error)))
    except KeyboardInterrupt:
        job.stop(StopError("The run was interrupted."))
        raise
    except BaseException as error:
        job.stop(StopError(f"The run met an unexpected {type(error).__name__}."))
        raise
    finally:
        try:
            close(folder, str(job.stopped) if job.stopped else None, time.monotonic() - started)
        finally:
            run.lock.release()


def _synthesize(run: OpenRun, siblings: Sequence[OpenRun]) -> str | None:
    """Store the rows that a sibling has, or else new ones. Gives their version, unless the job stops."""
    source = rows_source(run.plan.spec.data)
    assert isinstance(source, Synthetic)
    with shared_rows.turn_to_write(run.folder, run.job) as rows:
        if rows is None and not run.job.stopped:
            rows = synthesize_rows(
                source.description,
                rows=source.rows,
                files=source.files,
                model=source.model,
                kind="scenarios" if isinstance(run.plan.spec.data, Simulation) else "questions",
                job=run.job,
                journal=run.folder.journal("synthesis"),
            )
        if rows is None or run.job.stopped:
            return None
        data = store_and_load([run, *siblings], [rows], name_of(source))
        note = shortfall(rows.height, source.rows)
        for folder in (sharing.folder for sharing in (run, *siblings)):
            info = folder.read().info
            notes = (*info.notes, note) if note else info.notes
            folder.save(replace(info, data_version=data.version, rows=data.rows, notes=notes), [])
    return data.version


def _usage(folder: RunFolder, info: RunInfo) -> dict[Role, Usage]:
    journalled: dict[Role, Usage] = {role: Usage(**used) for role, used in folder.journal("usage").items()}  # type: ignore[misc]
    return info.usage | journalled


def close(folder: RunFolder, stopped: str | None, seconds: float = 0) -> Record:
    """Give a run the status that its cells show, and store its summary."""
    info = folder.read().info
    info = replace(info, status="partial", usage=_usage(folder, info), seconds=info.seconds + seconds)
    info = replace(info, measures=folder.decided(info.measures))
    rows = folder.rows(info)
    table = summary(Results(rows, info))
    height, scored, errors = (
        rows.select(pl.len()).collect().item(),
        table["scored"].sum(),
        table["errors"].sum(),
    )
    is_sample = bool(table["not_sampled"].sum())
    # A sample that was cut short has not reached its margin.
    status: RunStatus = "partial" if errors or (stopped and is_sample) else "completed"
    if not scored:
        status = "partial" if stopped and folder.has_work_kept() else "failed"
    if status == "completed":
        stopped = None
    elif not stopped and not errors:
        stopped = NOTHING_APPLIES if height else NO_ROWS
    record = Record(replace(info, status=status, rows=height, error=stopped), table.to_dicts())
    folder.save(*record)
    if status == "completed" and not is_sample:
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
        info = record.info
        return record._replace(
            info=replace(info, usage=_usage(folder, info), measures=folder.decided(info.measures))
        )
