"""The forms that resume a stopped run, enlarge a sample, and repeat a finished run."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import ipywidgets as w

from evalkit.errors import EvalkitError
from evalkit.evaluation.edits import EditedCodeError
from evalkit.evaluation.run import Run
from evalkit.jobs import Usage
from evalkit.translation import tr, trn
from evalkit.widgets import markup, ui
from evalkit.widgets.forms.browser_controls import key_field
from evalkit.widgets.results.menus import View
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.state.run_keys import KeyNeed, RunKeys
from evalkit.widgets.state.start_runs import fresh_rows, resume, run_again, unknown_outcomes
from evalkit.widgets.ui import Action, Box


def key_fields(keys: RunKeys) -> list[ui.Widget]:
    def field(need: KeyNeed) -> ui.Widget:
        def keep(key: str) -> None:
            need.keep(key)
            made.placeholder = kept

        made, kept = key_field(need.label, keep, "wide"), tr("✓ Kept in this kernel")
        made.placeholder = kept if need.typed else need.origin or tr("Paste the key: it is never stored")
        return made

    return list(map(field, keys.needs))


def resume_form(run: Run, notebook: Notebook, view: View, resumed: Action) -> Box:
    """Finishes a stopped run. For a completed sample, it takes more rows."""
    info, status, keys = run.info, Box(), RunKeys(run, notebook, view)
    try:
        keys.unchecked_spec()
    except EvalkitError as error:
        return ui.panel(markup.label(tr("This run cannot be resumed here yet")), markup.error(error))
    is_completed = info.status == "completed"
    margin = round(50 * info.spec.get("margin", 0), 6)
    form = view.setdefault(
        "form", {"budget": info.spec.get("budget") or 0.0, "repeat_calls": False, "margin": margin}
    )

    def go_on(allow_edits: bool = False) -> EditedCodeError | None:
        options = {"budget": form["budget"] or None, "repeat_calls": form["repeat_calls"]}
        options |= {"margin": form["margin"] / 100} if is_completed else {}
        try:
            resume(run, keys.spec(), allow_edits=allow_edits, **options)
        except EditedCodeError as error:
            return error
        return None

    def ended(refusal: EditedCodeError | None) -> Any:
        if not refusal:
            return resumed()
        insist = ui.task(
            tr("Resume with the edited code"), status, partial(go_on, True), ended, tr("Resuming")
        )
        hint = tr(
            "If the edit does not change the results, go on. The run then says that it mixes two versions."
        )
        return [markup.error(refusal), Box(insist, ui.html(markup.small(hint), "grow"), look="across middle")]

    repeat, number = tr("Repeat calls whose outcome is unknown"), partial(ui.bound, w.BoundedFloatText)
    has_budget = "budget" in info.spec or (is_completed and sum(info.usage.values(), Usage()).cost)
    options = ui.row(
        *key_fields(keys),
        is_completed and number(tr("Margin in points (0: all rows)"), form, "margin", max=2 * margin),
        has_budget and number(tr("Budget in $"), form, "budget", look="narrow", max=1e9),
        info.target and not is_completed and ui.bound(w.Checkbox, repeat, form, "repeat_calls"),
    )
    button = ui.task(tr("Resume"), status, go_on, ended, tr("Resuming"), "primary")
    hint = markup.small(tr("Only what is missing, or was an error, is asked for."))
    unknown = (count := unknown_outcomes(run)) and trn(
        "In {n} row, a call to the target was sent and no answer came. It may have taken effect, so Resume "
        "leaves such rows as they are. If a repeat does no harm, tick “Repeat calls whose outcome is unknown”.",
        "In {n} rows, a call to the target was sent and no answer came. It may have taken effect, so Resume "
        "leaves such rows as they are. If a repeat does no harm, tick “Repeat calls whose outcome is unknown”.",
        count,
    )
    return ui.panel(
        unknown and markup.notice(unknown), options, Box(button, hint, look="across middle"), status
    )


def repeat_form(
    run: Run, notebook: Notebook, view: View, started: Callable[[Sequence[Run]], Any], close: ui.Widget
) -> Box:
    info, status, keys = run.info, Box(), RunKeys(run, notebook, view)
    form = view.setdefault("form", {"stored": bool(info.data_version)})
    sources = {
        True: info.data_version
        and trn("The same {n} row as before", "The same {n} rows as before", info.rows),
        False: fresh_rows(keys.unchecked_spec()),
    }
    offered = {stored: words for stored, words in sources.items() if words}
    start = ui.task(
        tr("Start"),
        status,
        lambda: run_again(run, keys.spec(), stored_rows=form["stored"]),
        started,
        tr("Starting"),
        "primary",
    )
    return ui.panel(
        markup.label(tr("Run again"), tr("A new run with the same settings. Cached verdicts are free.")),
        ui.row(ui.switch(offered, form["stored"], lambda stored: form.update(stored=stored))),
        ui.row(*key_fields(keys)),
        Box(start, close, look="across middle"),
        status,
    )
