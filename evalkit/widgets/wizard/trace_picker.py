"""Picking traces or recorded conversations: by agent and date, as a sample, or one by one."""

from typing import Any

import ipywidgets as w
from markupsafe import Markup

from evalkit.report.rows import rendered_rows
from evalkit.translation import counted, moment, sentences, tr, tr_later
from evalkit.widgets import markup, ui
from evalkit.widgets.forms.data_picker import DataReader, data_picker
from evalkit.widgets.row_previews import PAGE
from evalkit.widgets.state.draft import Draft
from evalkit.widgets.state.recordings import Listing, RecordingsChoice
from evalkit.widgets.ui import Action, Box

_PERIODS = [
    (tr_later("All time"), ""),
    (tr_later("Last day"), "1d"),
    (tr_later("Last 7 days"), "7d"),
    (tr_later("Last month"), "1m"),
    (tr_later("Last 3 months"), "3m"),
    (tr_later("Custom dates"), "custom"),
]


def recordings_form(draft: Draft, changed: Action) -> list[Any]:
    origin, filters, count = draft.recordings, Box(look="across"), ui.html("")

    def recount() -> None:
        total = len(origin.listing.ids) if origin.listing else 0
        which = tr("A random sample.") if origin.count < total else tr("All that match.")
        how = (
            tr("The ticked ones.")
            if origin.ticks
            else sentences([which, tr("Tick rows to evaluate only those.")])
        )
        whole = counted(total, "turn") if draft.scope == "turn" else counted(total, "conversation")
        title = tr("{count:,} of {total} will be evaluated", count=origin.count, total=whole)
        count.value = markup.label(title, how) if total else ""

    def find() -> Listing:
        origin.scope, count.value = draft.scope, ""
        return origin.find(draft.notebook)

    def draw(listing: Listing) -> list[Any]:
        if offered != origin.agents:
            draw_filters()
        recount()
        changed()
        kept = draft.view, f"page of {hash(tuple(listing.ids))}"
        return [*map(markup.notice, listing.reading.notes), _tickable(origin, listing, recount, kept)]

    def picked() -> None:
        draw_filters()
        reader.picked()

    def reload() -> None:
        draw_filters()
        load()

    def draw_filters() -> None:
        offered.clear()
        offered.update(origin.agents)
        agents = [(tr("All agents"), ""), *((name, name) for name in sorted(offered))]
        scopes = [(tr("Single turns"), "turn"), (tr("Whole conversations"), "conversation")]
        dates = {"since": tr("From (UTC)"), "until": tr("To (UTC)")} if origin.period == "custom" else {}
        filters.show(
            draft.kind == "traces"
            and ui.bound(w.Dropdown, tr("Scope"), draft, "asked_scope", load, options=scopes),
            ui.bound(w.Dropdown, tr("Agent"), origin, "agent", load, options=agents),
            ui.bound(
                w.Dropdown,
                tr("Period"),
                origin,
                "period",
                reload,
                options=[(tr(name), age) for name, age in _PERIODS],
            ),
            *(ui.bound(w.DatePicker, label, origin, name, load, "narrow") for name, label in dates.items()),
            ui.bound(w.BoundedIntText, tr("Sample (0: all)"), origin, "sample", recount, "narrow", max=10**9),
        )

    def suits(sample: str) -> bool:
        return sample == "traces" or sample == draft.source

    offered: set[str] = set()
    reader = DataReader(origin, draft.view, find, draw)
    load = reader.load
    if origin.place is not None:
        picked()
    picker = data_picker(origin, draft.notebook, suits, picked, draft.view)
    return [ui.panel(picker, filters, reader.options), count, reader.shown]


def _tickable(origin: RecordingsChoice, listing: Listing, changed: Action, kept: ui.Kept) -> Box:
    table = listing.rows.table

    def entry(position: int, shown: Markup) -> Box:
        name = listing.ids[position]

        def tick(on: bool) -> None:
            (origin.ticked.add if on else origin.ticked.discard)(name)
            changed()

        box = ui.control(
            w.Checkbox, tr("Row {number}", number=position + 1), name in origin.ticked, tick, "bare"
        )
        facts = [table["agent"][position] or "", moment(table["time"][position])] if listing.spans else []
        return Box(
            box,
            ui.html(shown, "grow"),
            facts and ui.html(Markup("<br>").join(facts), "aside"),
            look="entry",
        )

    def page(positions: range) -> list[tuple[int, Markup]]:
        return list(rendered_rows(listing.rows.page(positions, origin.scope), positions))

    return ui.paged(
        table.height, PAGE, page, lambda rows: Box(*(entry(*r) for r in rows), look="entries"), kept
    )
