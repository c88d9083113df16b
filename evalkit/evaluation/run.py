"""A stored run: its rows, its summary and its report, and what can be done with it afterwards."""

import os
import shutil
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import polars as pl

from evalkit.analysis.attempts import by_scenario
from evalkit.analysis.results import Results, RunInfo, RunStatus
from evalkit.analysis.slices import By
from evalkit.analysis.summaries import performance, summary
from evalkit.criteria.evaluator import Measure
from evalkit.data.frames import like
from evalkit.data.identity import IDENTITY
from evalkit.errors import SettingError, WorkspaceError, did_you_mean
from evalkit.evaluation import active_runs
from evalkit.evaluation.gate.baselines import check_run
from evalkit.evaluation.gate.requirements import Limit
from evalkit.evaluation.gate.result import GateResult
from evalkit.evaluation.lifecycle import close, current, new_folder, reopen
from evalkit.evaluation.resume import plan_again, stored_spec
from evalkit.evaluation.run_folder import RunFolder
from evalkit.evaluation.run_labels import RunLabels
from evalkit.evaluation.run_reports import RunReports
from evalkit.evaluation.sources import Dataset
from evalkit.evaluation.spec import Spec
from evalkit.evaluation.stored_labels import with_labels
from evalkit.jobs import Job
from evalkit.store.verdict_cache import Cache

if TYPE_CHECKING:
    import pandas as pd


class Run(RunLabels, RunReports):
    """One evaluation of one set of rows. It reads from the workspace, so it is always up to date."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder

    @property
    def id(self) -> str:
        return self._folder.id

    @property
    def info(self) -> RunInfo:
        """The run's facts: judges, mapping, usage, the data's version, and evaluators that were left out."""
        return current(self._folder).info

    @property
    def name(self) -> str:
        return self.info.name

    @property
    def tags(self) -> dict[str, str]:
        """The tags that `evaluate` was given."""
        return self.info.tags

    @property
    def status(self) -> RunStatus:
        """One of in_progress, completed, partial and failed."""
        return self.info.status

    @property
    def error(self) -> str | None:
        """Why the run stopped early."""
        return self.info.error

    @property
    def spec(self) -> Spec:
        """What `evaluate` takes to do the same again."""
        return active_runs.live_spec(self._folder) or stored_spec(self._folder, self.info)

    @property
    def dataset(self) -> Dataset:
        """Exactly the rows that the run was given; for a simulation, its scenarios."""
        info = self.info
        if not info.data_version:
            raise WorkspaceError(
                f"The rows of {self.id} have not been written yet. Wait for it, or resume it."
            )
        return Dataset(info.data_name, info.data_version)

    @property
    def job(self) -> Job | None:
        """The progress of a run that this process is working on."""
        return active_runs.job_of(self._folder)

    @property
    def results(self) -> Results:
        info = self.info
        return with_labels(self._folder, Results(self._folder.rows(info), info))

    def scan(self) -> pl.LazyFrame:
        """The rows with their fields and scores, read lazily."""
        return self.results.rows.drop(IDENTITY, strict=False)

    def to_polars(self) -> pl.DataFrame:
        """Every row, with its fields and scores."""
        return self.scan().collect()

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return like(pd.DataFrame(), self.to_polars())

    def failures(self, evaluator: str | None = None) -> pl.DataFrame:
        """The rows that failed one evaluator, or any."""
        measures = [self._measure(evaluator)] if evaluator else self.info.measures
        return self.scan().filter(pl.any_horizontal(~pl.col(f"{m.name}_passed") for m in measures)).collect()

    def summary(self, by: By = None, cluster: str | None = None) -> pl.DataFrame:
        """For each evaluator: the mean and pass rate with 95% intervals, and how many rows were scored."""
        return summary(self, by=by, cluster=cluster)

    def performance(self) -> pl.DataFrame:
        """Latency percentiles, tokens and cost."""
        return performance(self)

    def by_scenario(self) -> pl.DataFrame:
        """For each scenario of a simulation: whether all its repeats passed, and whether any did."""
        return by_scenario(self)

    def check(
        self,
        *,
        min_pass_rate: Limit = None,
        min_all_passed: Limit = None,
        min_coverage: Limit = None,
        baseline: "Run | str | Literal[False] | None" = None,
        by: By = None,
        max_broken: Limit = None,
        max_fall: Limit = None,
        allow_errors: bool | None = None,
    ) -> GateResult:
        """Whether the run is good enough to ship. The arguments add to, or override, the spec's `gate`.

        A limit is one number, or a mapping by evaluator in which "*" covers the rest. The verdict is stored,
        and a run that fails is never what a baseline's name means.

        Args:
            min_pass_rate: The share of scored rows that must pass.
            min_all_passed: The share of cases that must pass in every attempt (pass^k).
            min_coverage: The share of rows that must be scored. With a floor, half by default.
            baseline: A run that this one must not be worse than: a `Run`, an id, or a name or `tag=value` for
                the newest such run that completed and did not fail a gate. False ignores the spec's.
            by: Slices, as in `summary`. Each must reach the floors, and is tested against the baseline.
            max_broken: How many rows that passed in the baseline may now fail or go unscored.
            max_fall: The largest fall in a pass rate that its 95% interval may leave open, such as 0.05.
            allow_errors: True lets a run pass though some scores are errors.

        Returns:
            A verdict that is true if the run `passed`. It has the `reasons`, `notes`, `broken` rows and
            `comparison`, and `to_junit()`, `to_json()`, `to_markdown()` and `without_rows()`.
        """
        settings = {name: value for name, value in locals().items() if name != "self"}
        return check_run(self._folder, self.results, settings)

    def export(self, path: str | os.PathLike[str]) -> Path:
        """Write the rows as CSV, JSONL, Parquet or xlsx, by the file's ending."""
        from evalkit.report.export import export_rows

        return export_rows(self.scan(), Path(path))

    def resume(
        self,
        *,
        judge: Any = None,
        target: Any = None,
        evaluators: Any = None,
        generator: Any = None,
        budget: float | None = None,
        margin: float | None = None,
        batch: bool | None = None,
        repeat_calls: bool = False,
        allow_edits: bool = False,
        wait: bool = True,
        progress: bool = True,
    ) -> Self:
        """Finish the run over the same rows, calling only for what is missing or was an error.

        Keys and unnamed functions are not stored, so another process may have to pass the same `judge`,
        `target`, `evaluators` or `generator` (the model that writes rows or plays the user, or a pair) again. `budget`
        covers the whole run. `batch=False` cancels provider batches, keeps what they have done, and judges the
        rest live. `repeat_calls` repeats calls to a target whose outcome is unknown. A smaller `margin`
        continues a sample, even a completed one, and `margin=0` takes all its rows. A target or evaluator whose
        code has been edited is refused, unless `allow_edits` is set; the run then notes that it mixes two versions.
        """
        record = current(self._folder)
        is_sample = any(row.get("not_sampled") for row in record.summary)
        if record.info.status != "completed" or (margin is not None and is_sample):
            plan = plan_again(
                self._folder,
                record,
                active_runs.live_spec(self._folder),
                judge=judge,
                target=target,
                evaluators=evaluators,
                generator=generator,
                budget=budget,
                margin=margin,
                batch=batch,
                repeat_calls=repeat_calls,
                allow_edits=allow_edits,
            )
            if opened := reopen(self._folder, plan):
                active_runs.launch([opened], wait=wait, progress=progress)
        return self

    def cancel(self) -> None:
        """Stop a run that is going on in the background. It keeps what it has, and can be resumed."""
        if job := self.job:
            job.stop()
        elif self.status == "in_progress":
            raise WorkspaceError(f"Another process is running {self.id}. Interrupt it there.")

    def wait(self, timeout: float | None = None) -> Self:
        """Wait for a run that is going on in the background."""
        active_runs.wait_for(self._folder, timeout)
        return self

    def with_thresholds(self, **thresholds: float) -> "Run":
        """A new run with the same scores and other thresholds. No judge is called."""
        info = self.info
        if info.status == "in_progress":
            raise WorkspaceError(f"The run {self.id} is still in progress. Wait for it first.")
        changed = {
            name: self._measure(name).with_threshold(float(value)) for name, value in thresholds.items()
        }
        written = [
            entry
            if m.name not in changed
            else {
                **(entry if isinstance(entry, dict) else {"builtin": entry}),
                "threshold": thresholds[m.name],
            }
            for m, entry in zip(info.measures, info.spec["evaluators"], strict=True)
        ]
        folder = new_folder(self._folder.home)
        with folder.home.writing():
            shutil.copytree(
                self._folder.path,
                folder.path,
                ignore=shutil.ignore_patterns("lock", "usage-*"),
                dirs_exist_ok=True,
            )
        measures = tuple(changed.get(measure.name, measure) for measure in info.measures)
        spec = info.spec | {"evaluators": written}
        folder.save(
            replace(info, id=folder.id, created=datetime.now(UTC), measures=measures, spec=spec, usage={}), []
        )
        close(folder, info.error)
        return Run(folder)

    def delete(self, *, cached: bool = False) -> None:
        """Remove the run, and its rows unless they are saved or shared. `cached` removes its verdicts too."""
        info = self.info
        if info.status == "in_progress":
            raise WorkspaceError(f"The run {self.id} is still in progress. Cancel it first.")
        if cached:
            with closing(Cache(self._folder.home)) as cache:
                cache.forget(self._folder.cached())
        self._folder.remove(info.data_version)
        active_runs.forget(self._folder)

    def _measure(self, name: str) -> Measure:
        measures = {measure.name: measure for measure in self.info.measures}
        if name not in measures:
            raise SettingError(
                f"This run has no evaluator {name!r}. It has: {', '.join(measures)}.{did_you_mean(name, measures)}"
            )
        return measures[name]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Run) and self._folder == other._folder

    def __hash__(self) -> int:
        return hash(self._folder)
