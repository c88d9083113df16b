"""The progress of running evaluations, and the form that resumes a stopped one."""

import os
from collections.abc import Sequence
from typing import Any

import ipywidgets as w
from markupsafe import Markup

from evalkit.evaluation.run import Run
from evalkit.formatting import counted, decimal, dollars, duration, percent
from evalkit.jobs import Usage
from evalkit.widgets import markup, ui
from evalkit.widgets.forms.password_field import password
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.state.start_runs import missing_keys, models_from_notebook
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
    parts = [
        title,
        Markup("<div>{}{}</div>").format(
            markup.progress(job.done, job.total),
            markup.small(" · ".join(f for f in facts if isinstance(f, str))),
        ),
        job.note and markup.notice(job.note),
        scores and markup.table(["So far", "Scored", "Mean", "Passed"], scores),
    ]
    return Markup().join(part for part in parts if isinstance(part, str))


def key_fields(run: Run, typed: bool = False) -> list[Any]:
    """A field for each key that has to be given again or, with `typed`, may have been mistyped."""

    def field(name: str) -> ui.Widget:
        def keep(key: str) -> None:
            os.environ[name], made.placeholder = key.strip(), "✓ Kept in this kernel"

        made = password(name, keep, "wide")
        made.placeholder = "Paste another to replace it" if name in os.environ else "Paste the key"
        return made

    names = missing_keys(run, typed=typed)
    hint = markup.small("Keys are never stored, so this run needs them again.")
    return [not os.environ.keys() >= set(names) and hint, ui.row(*map(field, names))]


def resume_form(run: Run, notebook: Notebook, resumed: Action) -> Box:
    info, status = run.info, Box()
    form = {"budget": info.spec.get("budget") or 0.0, "repeat_calls": False}

    def resume() -> None:
        budget, repeat = float(form["budget"]) or None, bool(form["repeat_calls"])
        run.resume(wait=False, budget=budget, repeat_calls=repeat, **models_from_notebook(run, notebook))

    inputs = Box(
        ui.task("Resume", status, resume, lambda _: resumed(), "Resuming", "primary"),
        ui.html(markup.small("Only what is missing, or was an error, is asked for."), "grow"),
        "budget" in info.spec
        and ui.bound(w.BoundedFloatText, "Budget in $", form, "budget", look="beside mark", max=1e9),
        info.target and ui.bound(w.Checkbox, "Repeat calls whose outcome is unknown", form, "repeat_calls"),
        look="across middle",
    )
    return ui.panel(*key_fields(run, typed=True), inputs, status)
