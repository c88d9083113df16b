"""The forms that resume a stopped run and repeat a finished one."""

from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as w

from evalkit.errors import EvalkitError
from evalkit.evaluation.run import Run
from evalkit.formatting import counted
from evalkit.widgets import markup, ui
from evalkit.widgets.forms.browser_controls import key_field
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.state.run_keys import KeyNeed, RunKeys
from evalkit.widgets.state.start_runs import fresh_rows, resume, run_again, unknown_outcomes
from evalkit.widgets.ui import Action, Box


def _key_fields(keys: RunKeys) -> Any:
    def field(need: KeyNeed) -> ui.Widget:
        def keep(key: str) -> None:
            need.keep(key)
            made.placeholder = "✓ Kept in this kernel"

        made = key_field(need.label, keep, "wide")
        made.placeholder = need.origin or "Paste the key: it is never stored"
        return made

    needs = keys.needs()
    return needs and ui.row(*map(field, needs))


def resume_form(run: Run, notebook: Notebook, resumed: Action) -> Box:
    info, status, keys = run.info, Box(), RunKeys(run, notebook)
    form = {"budget": info.spec.get("budget") or 0.0, "repeat_calls": False}

    def go_on() -> None:
        resume(run, keys.spec(), budget=form["budget"] or None, repeat_calls=form["repeat_calls"])

    repeat = "Repeat calls whose outcome is unknown"
    inputs = Box(
        ui.task("Resume", status, go_on, lambda _: resumed(), "Resuming", "primary"),
        ui.html(markup.small("Only what is missing, or was an error, is asked for."), "grow"),
        "budget" in info.spec
        and ui.bound(w.BoundedFloatText, "Budget in $", form, "budget", look="beside mark", max=1e9),
        info.target and ui.bound(w.Checkbox, repeat, form, "repeat_calls"),
        look="across middle",
    )
    unknown = (count := unknown_outcomes(run)) and markup.notice(
        f"In {counted(count, 'row')}, a call to the target was sent and no answer came. It may have taken effect, "
        f"so Resume leaves such rows as they are. If a repeat does no harm, tick “{repeat}”."
    )
    try:
        return ui.panel(_key_fields(keys), unknown, inputs, status)
    except EvalkitError as error:
        return ui.panel(markup.label("This run cannot be resumed here yet"), markup.error(error))


def repeat_form(
    run: Run, notebook: Notebook, started: Callable[[Sequence[Run]], Any], close: ui.Widget
) -> Box:
    info, status, keys = run.info, Box(), RunKeys(run, notebook)
    fields, form = _key_fields(keys), {"stored": bool(info.data_version)}
    sources = {
        True: info.data_version and f"The same {counted(info.rows, 'row')} as before",
        False: fresh_rows(keys.unchecked_spec()),
    }
    offered = {stored: words for stored, words in sources.items() if words}
    start = ui.task(
        "Start",
        status,
        lambda: run_again(run, keys.spec(), stored_rows=form["stored"]),
        started,
        "Starting",
        "primary",
    )
    return ui.panel(
        markup.label("Run again", "A new run with the same settings. Cached verdicts are free."),
        ui.row(ui.switch(offered, form["stored"], lambda stored: form.update(stored=stored))),
        fields,
        Box(start, close, look="across middle"),
        status,
    )
