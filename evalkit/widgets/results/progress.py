"""Runs while they work, and getting a stopped one going again."""

import os
from collections.abc import Sequence
from typing import Any

import ipywidgets as w
from markupsafe import Markup

from evalkit.evaluation.run import Run
from evalkit.jobs import Usage
from evalkit.report.formatting import counted, decimal, dollars, duration, percent
from evalkit.widgets import controls as kit
from evalkit.widgets import markup as looks
from evalkit.widgets.controls import Action, Box
from evalkit.widgets.passwords import password
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.state.repeating import keys_of, with_keys


def live(runs: Sequence[Run], finished: Action) -> Box:
    """Progress, the scores so far and Cancel, until every run has ended."""
    shown = kit.html(looks.busy("Starting"))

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

    stop = kit.button("Cancel", cancel)
    hint = looks.small(
        "You can run other cells meanwhile. A cancelled run keeps its work, and can be resumed."
    )
    box = Box(shown, stop, hint, look="column live")
    box.follow(look, update, 0.3)
    return box


def _progress(run: Run) -> Markup:
    info, job = run.info, run.job
    title = looks.title(info)
    if job is None:
        return title + looks.small("Another process is running it." * (info.status == "in_progress"))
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
            looks.progress(job.done, job.total),
            looks.small(" · ".join(f for f in facts if isinstance(f, str))),
        ),
        job.note and looks.notice(job.note),
        scores and looks.table(["So far", "Scored", "Mean", "Passed"], scores),
    ]
    return Markup().join(part for part in parts if isinstance(part, str))


def key_fields(run: Run, typed: bool = False) -> list[Any]:
    """A field for each key that has to be given again or, with `typed`, may have been mistyped."""

    def field(name: str) -> kit.Widget:
        def keep(key: str) -> None:
            os.environ[name], made.placeholder = key.strip(), "✓ Kept in this kernel"

        made = password(name, keep, "wide")
        made.placeholder = "Paste another to replace it" if name in os.environ else "Paste the key"
        return made

    names = keys_of(run, typed=typed)
    hint = looks.small("Keys are never stored, so this run needs them again.")
    return [not os.environ.keys() >= set(names) and hint, kit.row(*map(field, names))]


def resumer(run: Run, notebook: Notebook, resumed: Action) -> Box:
    info, status = run.info, Box()
    form = {"budget": info.spec.get("budget") or 0.0, "repeat_calls": False}

    def resume() -> None:
        budget, repeat = float(form["budget"]) or None, bool(form["repeat_calls"])
        run.resume(wait=False, budget=budget, repeat_calls=repeat, **with_keys(run, notebook))

    controls = Box(
        kit.task("Resume", status, resume, lambda _: resumed(), "Resuming", "primary"),
        kit.html(looks.small("Only what is missing, or was an error, is asked for."), "grow"),
        "budget" in info.spec
        and kit.bound(w.BoundedFloatText, "Budget in $", form, "budget", look="beside mark", max=1e9),
        info.target and kit.bound(w.Checkbox, "Repeat calls whose outcome is unknown", form, "repeat_calls"),
        look="across middle",
    )
    return kit.panel(*key_fields(run, typed=True), controls, status)
