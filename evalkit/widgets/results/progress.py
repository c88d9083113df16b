"""The progress of running evaluations, and the form that resumes a stopped one."""

from collections.abc import Sequence

from markupsafe import Markup

from evalkit.evaluation.run import Run
from evalkit.formatting import counted, decimal, dollars, duration, percent
from evalkit.jobs import Usage
from evalkit.widgets import markup, ui
from evalkit.widgets.ui import Action, Box


def live(runs: Sequence[Run], finished: Action) -> Box:
    """Progress, the scores so far and Cancel, until every run has ended."""
    shown = ui.html(markup.busy("Starting"))

    def cancel() -> None:
        for run in runs:
            run.cancel()
        stop.disabled, stop.description = True, "Cancelling…"

    def look() -> list[Markup]:
        going = [run.job is not None or run.status == "in_progress" for run in runs]
        return [_progress(run) for run in runs] if any(going) else []

    def update(parts: list[Markup]) -> bool:
        if parts:
            shown.value = Markup('<div class="ek-stack">{}</div>').format(Markup().join(parts))
        else:
            finished()
        return bool(parts)

    stop = ui.button("Cancel", cancel)
    hint = markup.small(
        "You can run other cells meanwhile. A cancelled run keeps its work, and can be resumed."
    )
    box = Box(shown, stop, hint, look="column live")
    box.poll(look, update, 0.3)
    return box


def _progress(run: Run) -> Markup:
    info, job = run.info, run.job
    title = markup.title(info)
    if job is None:
        return title + markup.small("Another process is running it." * (info.status == "in_progress"))
    used, left = sum(list(job.usage.values()), Usage()), job.seconds_left
    facts = [
        f"{job.stage}: {job.done:,} of {job.total:,}" if job.stage else "Waiting to start",
        left and f"about {duration(max(round(left), 1))} left".replace(".0 s", " s"),
        used.requests and counted(used.requests, "request"),
        used.cost and dollars(used.cost),
    ]
    marked = {measure.name for measure in info.measures if measure.threshold is not None}
    scores = [
        [name, f"{scored:,}", decimal(total / scored), percent(passed / scored if name in marked else None)]
        for name, (scored, total, passed) in list(job.tally.items())
        if scored
    ]
    errors = [
        f"{name}: {counted(count, 'error')} so far. The latest: {reason[:300]}"
        for name, (count, reason) in list(job.errors.items())
    ]
    parts = [
        title,
        Markup("<div>{}{}</div>").format(
            markup.progress(job.done, job.total),
            markup.small(" · ".join(f for f in facts if isinstance(f, str))),
        ),
        job.note and markup.notice(job.note),
        errors and markup.notice("\n".join(errors)),
        scores and markup.table(["So far", "Scored", "Mean", "Passed"], scores),
    ]
    return Markup().join(part for part in parts if isinstance(part, str))
