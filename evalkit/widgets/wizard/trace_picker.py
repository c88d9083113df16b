"""Picking traces or recorded conversations: by agent and date, as a sample, or one by one."""

from typing import Any

import ipywidgets as w
from markupsafe import Markup

from evalkit.formatting import counted, moment
from evalkit.report.rows import rendered_rows
from evalkit.widgets import markup, ui
from evalkit.widgets.forms.data_picker import data_picker
from evalkit.widgets.row_previews import PAGE
from evalkit.widgets.state.data_choices import LoadedRows, RecordingsChoice
from evalkit.widgets.state.draft import Draft
from evalkit.widgets.state.trials import unscored
from evalkit.widgets.ui import Action, Box

_PERIODS = [
    ("All time", ""),
    ("Last day", "1d"),
    ("Last 7 days", "7d"),
    ("Last month", "1m"),
    ("Last 3 months", "3m"),
    ("Custom dates", "custom"),
]


def recordings_form(draft: Draft, changed: Action) -> list[Any]:
    origin, filters, shown, count = draft.recordings, Box(look="across"), Box(), ui.html("")

    def recount() -> None:
        total = len(origin.reading.ids) if origin.reading else 0
        which = "A random sample." if origin.count < total else "All that match."
        how = "The ticked ones." if origin.ticks else f"{which} Tick rows to evaluate only those."
        title = f"{origin.count:,} of {counted(total, draft.scope)} will be evaluated"
        count.value = markup.label(title, how) if total else ""

    def draw(reading: LoadedRows) -> list[Any]:
        if offered != origin.agents:
            draw_filters()
        recount()
        changed()
        return [*map(markup.notice, reading.notes), _tickable(origin, reading, recount)]

    def load() -> None:
        origin.scope, count.value = draft.scope, ""
        shown.load(lambda: origin.load(draft.notebook), draw, f"Reading {origin.name}")

    def reload() -> None:
        draw_filters()
        load()

    def draw_filters() -> None:
        offered.clear()
        offered.update(origin.agents)
        agents = [("All agents", ""), *((name, name) for name in sorted(offered))]
        scopes = [("Single turns", "turn"), ("Whole conversations", "conversation")]
        dates = {"since": "From (UTC)", "until": "To (UTC)"} if origin.period == "custom" else {}
        filters.show(
            draft.kind == "traces"
            and ui.bound(w.Dropdown, "Score", draft, "asked_scope", load, options=scopes),
            ui.bound(w.Dropdown, "Agent", origin, "agent", load, options=agents),
            ui.bound(w.Dropdown, "Period", origin, "period", reload, options=_PERIODS),
            *(ui.bound(w.DatePicker, label, origin, name, load, "narrow") for name, label in dates.items()),
            ui.bound(w.BoundedIntText, "Sample (0: all)", origin, "sample", recount, "narrow", max=10**9),
        )

    def suits(sample: str) -> bool:
        return sample == "traces" or sample == draft.source

    offered: set[str] = set()
    if origin.place is not None:
        reload()
    return [ui.panel(data_picker(origin, draft.notebook, suits, reload), filters), count, shown]


def _tickable(origin: RecordingsChoice, reading: LoadedRows, changed: Action) -> Box:
    results = unscored(reading.rows, origin.scope, origin.mapping)

    def entry(position: int, shown: Markup) -> Box:
        name = reading.ids[position]

        def tick(on: bool) -> None:
            (origin.ticked.add if on else origin.ticked.discard)(name)
            changed()

        box = ui.control(w.Checkbox, f"Row {position + 1}", name in origin.ticked, tick, "bare")
        facts = (
            [reading.rows["agent"][position] or "", moment(reading.rows["time"][position])]
            if reading.spans
            else []
        )
        return Box(
            box,
            ui.html(shown, "grow"),
            facts and ui.html(Markup("<br>").join(facts), "aside"),
            look="entry",
        )

    def page(positions: range) -> list[tuple[int, Markup]]:
        return list(rendered_rows(results, positions))

    return ui.paged(
        reading.rows.height, PAGE, page, lambda rows: Box(*(entry(*r) for r in rows), look="entries")
    )
