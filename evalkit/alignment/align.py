"""`ek.align`: a judged evaluator, improved from people's labels, if the gain holds on rows held out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from evalkit.alignment.labelled_rows import LabelledRows, judge_in_run, labelled_rows
from evalkit.alignment.lessons import cases_of, taught
from evalkit.alignment.trials import FOLDS, Alignment, Trial, folds_of, recalibrated, trial
from evalkit.analysis.inputs import rows_at
from evalkit.analysis.judge_agreement import agreement_of
from evalkit.analysis.labels import Labelled, Labels, Passing
from evalkit.analysis.units import require_columns
from evalkit.criteria.evaluator import Evaluator
from evalkit.criteria.options import with_options
from evalkit.criteria.serialization import save_version
from evalkit.data.messages.schema import Scope
from evalkit.errors import DataError, RowError
from evalkit.formatting import percent
from evalkit.jobs import Job, Usage, showing
from evalkit.judges.choice import make_judge
from evalkit.judges.judge import Judge
from evalkit.report.text import printable
from evalkit.settings import named_options

FEWEST_LABELS = 10
_Candidate = tuple[Trial, Evaluator]


@named_options
def align(
    evaluator: Any,
    source: Any,
    *,
    judge: Any = None,
    labels: Labels = None,
    passing: Passing = None,
    reasons: str | None = None,
    mapping: Mapping[str, str] | None = None,
    scope: Scope | None = None,
    save: bool = True,
    cache: bool = True,
    budget: float | None = None,
    progress: bool = True,
) -> Evaluator:
    """Learn guidance, examples and a threshold for a judged evaluator from people's labels.

    Each change is cross-validated. If none clearly beats the original, the original is returned. Either way,
    the evaluator's `alignment` holds the report. The embedded judge only gets a new threshold. `labels` and
    `passing` are as in `agreement`; `cache` and `budget` as in `score`.

    Args:
        evaluator: A built-in's name or a rubric. The name of one in the run means it as it was there.
        source: A run, or a frame. About 50 labels are enough to start with.
        judge: The judge to align. By default the evaluator's own, or else the run's.
        reasons: A column that says why each label was given. Stored labels bring their own reasons.
        mapping: For a frame: the column of each field that is not matched by name.
        scope: For a frame: "turn" or "conversation". By default it follows from the data.
        save: Keep an improved evaluator in the workspace as a new version, which "NAME@VERSION" then names.
        progress: Show a progress bar, and print the report.
    """
    sample = labelled_rows(evaluator, source, labels, passing, mapping=mapping, scope=scope, cache=cache)
    original = sample.evaluator
    chosen = make_judge(judge or original.judge or judge_in_run(source))
    if reasons is not None:
        require_columns(sample.labels.results.rows, [reasons], "reasons")
    if budget is not None:
        chosen.require_price()
    with showing(Job(budget=budget), progress) as job:
        scored = sample.scored(original, chosen, job)
        notes = _notes_on(scored)
        scored.require_outcomes()
        scored.check_direction(labels, passing)
        sample, scored = sample.only(scored.rows["score"].is_not_null()), replace(scored, rows=scored.pairs)
        candidates = [(trial("original", scored.rows, scored.rows["outcome"]), original)]
        if obstacle := _obstacle(scored.rows):
            notes.append(obstacle)
        else:
            candidates += _changes(sample, scored, _reasons(scored, reasons), chosen, job, notes)
    # Of equal gains the first is kept, which is the one that makes requests no longer.
    gains = [candidate for candidate in candidates if candidate[0].is_gain]
    kept, tuned = min(gains, key=lambda candidate: candidate[0].errors, default=candidates[0])
    if not gains and not obstacle:
        notes.append(
            "No change did clearly better, so the original is returned. More labels could show a small gain."
        )
    trials = tuple(one for one, _ in candidates)
    report = Alignment(
        original.name, scored.rows.height, trials, kept, job.usage.get("judge", Usage()).cost, tuple(notes)
    )
    if gains and save:
        tuned = save_version(
            tuned, {"aligned_for": chosen.name, "report": report.to_text(language="en").splitlines()}
        )
        report = replace(report, notes=(*notes, f'Saved as "{tuned.name}@{tuned.version}".'))
    elif gains:
        tuned = replace(tuned, version=f"{original.version}-aligned")
    if progress:
        print(printable(repr(report)))
    # An evaluator with a judge of its own keeps the one that it was aligned for.
    return replace(
        tuned,
        alignment=report,
        judge=getattr(chosen, "model", tuned.judge) if gains and tuned.judge else tuned.judge,
    )


def _changes(
    sample: LabelledRows,
    scored: Labelled,
    reasons: Sequence[str | None],
    judge: Judge,
    job: Job,
    notes: list[str],
) -> list[_Candidate]:
    """A new threshold alone, and guidance with examples. Each is tried on the folds that it was not learned from."""
    rows, folds = scored.rows, folds_of(scored.rows)
    has_threshold = sample.evaluator.scale.kind in ("ordinal", "continuous")

    def candidate(change: str, evaluator: Evaluator, found: pl.DataFrame) -> _Candidate:
        if not has_threshold:
            return trial(change, rows, found["outcome"]), evaluator
        threshold, outcomes = recalibrated(evaluator, found["score"], rows, folds)
        change = " and ".join(filter(None, [change, f"threshold {threshold:g}"]))
        return trial(change, rows, outcomes), with_options(evaluator, {"threshold": threshold})

    candidates = [candidate("", sample.evaluator, rows)] if has_threshold else []
    cases, lessons, failures = cases_of(sample, scored, reasons), [], []
    job.begin("Learning from the labels", FOLDS + 1)
    # No row is in the last "fold", so that lesson is drawn from all of them.
    for held in range(FOLDS + 1):
        try:
            lesson = taught(
                sample, [case for case, fold in zip(cases, folds, strict=True) if fold != held], judge, job
            )
        except RowError as error:
            failures.append(str(error))
            lesson = sample.evaluator
        if lesson is None:
            return candidates
        lessons.append(lesson)
        job.advance()
    if lessons[-1] is sample.evaluator:
        notes.append(f"No guidance was written. {failures[-1]}")
        return candidates
    tested = (sample.only(folds == held).scored(lessons[held], judge, job).rows for held in range(FOLDS))
    return [*candidates, candidate("guidance", lessons[-1], pl.concat(tested).sort("row"))]


def _notes_on(scored: Labelled) -> list[str]:
    """What a reader needs to know about the labels. Raises if no labelled row has a score."""
    if scored.pairs.is_empty():
        raise DataError(f"None of the labelled rows could be scored. {scored.rows['reason'][0]}")
    unscored, ceiling = (
        scored.rows.height - scored.pairs.height,
        agreement_of(scored)["people_agreement"].item(),
    )
    notes = [
        unscored and f"Labelled rows left out because they have no score: {unscored}.",
        ceiling is not None and f"People agree with each other {percent(ceiling)} of the time.",
    ]
    return [note for note in notes if isinstance(note, str)]


def _obstacle(rows: pl.DataFrame) -> str | None:
    """Why there is nothing to learn, if that is so."""
    if (rows["outcome"] == rows["label_outcome"]).all():
        return "The judge already agrees with every label, so the original is returned."
    if rows["unit"].n_unique() < FEWEST_LABELS:
        return f"A gain cannot be tested on fewer than {FEWEST_LABELS} different rows, so the original is returned."
    if rows["label_outcome"].n_unique() == 1:
        return "The labels are all the same, so the original is returned. Label rows of both kinds."
    return None


def _reasons(scored: Labelled, column: str | None) -> list[str | None]:
    if column is None:
        return [scored.reason_of(row) for row in scored.rows["row"]]
    found = rows_at(scored.results.rows, scored.rows["row"], reason=pl.col(column).cast(pl.String))
    return found["reason"].to_list()
