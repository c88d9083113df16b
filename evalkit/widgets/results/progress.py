"""The progress of running evaluations."""

from collections.abc import Iterator, Sequence

from markupsafe import Markup

from evalkit.analysis.results import RunInfo
from evalkit.evaluation.run import Run
from evalkit.formatting import decimal, percent
from evalkit.jobs import Job, Usage
from evalkit.translation import counted, dollars, duration, listed, tr, translated, trn
from evalkit.widgets import markup, ui
from evalkit.widgets.ui import Action, Box

_REASON_CHARACTERS = 400


def live(runs: Sequence[Run], finished: Action) -> Box:
    """Progress, the scores so far and Cancel, until every run has ended."""
    shown = ui.html(markup.busy(tr("Starting")))

    def cancel() -> None:
        for run in runs:
            run.cancel()
        stop.disabled, stop.description = True, tr("Cancelling…")

    def look() -> list[Markup]:
        going = [run.job is not None or run.status == "in_progress" for run in runs]
        return [_progress(run) for run in runs] if any(going) else []

    def update(parts: list[Markup]) -> bool:
        if parts:
            shown.value = Markup('<div class="ek-stack">{}</div>').format(Markup().join(parts))
        else:
            finished()
        return bool(parts)

    stop = ui.button(tr("Cancel"), cancel)
    hint = tr("You can run other cells meanwhile. A cancelled run keeps its work, and can be resumed.")
    box = Box(shown, stop, markup.small(hint), look="column live")
    box.poll(look, update, 0.3)
    return box


def _progress(run: Run) -> Markup:
    info, job = run.info, run.job
    title = markup.title(info)
    if job is None:
        return title + markup.small(tr("Another process is running it.") * (info.status == "in_progress"))
    sample = job.sampled and tr(
        "This round brings the random sample to {sampled} rows. More rounds follow if the result is not yet "
        "precise enough.",
        sampled=counted(job.sampled),
    )
    parts = [
        title,
        Markup("<div>{}{}</div>").format(markup.progress(job.done, job.total), markup.small(_facts(job))),
        sample and markup.small(sample),
        job.note and markup.notice(job.note),
        job.errors and markup.notice("\n".join(_errors(job))),
        _scores(info, job),
    ]
    return Markup().join(part for part in parts if isinstance(part, str))


def _facts(job: Job) -> str:
    used, left = sum(list(job.usage.values()), Usage()), job.seconds_left
    steps = {"stage": translated(job.stage), "done": counted(job.done), "total": counted(job.total)}
    facts = [
        tr("{stage}: {done} of {total}", **steps) if job.stage else tr("Waiting to start"),
        left and tr("about {time} left", time=duration(max(round(left), 1)).replace(".0 ", " ")),
        used.requests and counted(used.requests, "request"),
        used.cost and dollars(used.cost),
    ]
    return " · ".join(fact for fact in facts if isinstance(fact, str))


def _errors(job: Job) -> Iterator[str]:
    # A row on which the target failed is an error of every evaluator too.
    names: dict[tuple[int, str], list[str]] = {}
    for name, errors in list(job.errors.items()):
        names.setdefault(errors, []).append(translated(name))
    for (count, reason), sharing in names.items():
        yield trn(
            "{name}: {n} error so far. The latest: {reason}",
            "{name}: {n} errors so far. The latest: {reason}",
            count,
            name=listed(sharing),
            reason=markup.advice(reason)[:_REASON_CHARACTERS],
        )


def _scores(info: RunInfo, job: Job) -> str:
    marked = {measure.name for measure in info.measures if measure.threshold is not None}
    lines = [
        [name, f"{scored:,}", decimal(total / scored), percent(passed / scored if name in marked else None)]
        for name, (scored, total, passed) in list(job.tally.items())
        if scored
    ]
    return markup.table([tr("So far"), tr("Scored"), tr("Mean"), tr("Pass rate")], lines) if lines else ""
