"""The menus that several result pages share."""

from collections.abc import Callable, Mapping
from typing import Any

import ipywidgets as w
import polars as pl

from evalkit.evaluation import history
from evalkit.evaluation.run import Run
from evalkit.report.shown_columns import category_columns
from evalkit.translation import tr
from evalkit.widgets import ui
from evalkit.widgets.ui import Action, Box, Kept, Widget

# What a page keeps while it is open, such as its tab and filters, so that it can be drawn again as it was.
View = dict[str, Any]


def baseline_menu(label: str, run: Run, form: dict[str, Any], then: Action | None = None) -> Widget:
    """Sets `form["baseline"]` to another run's id. The id also tells apart runs of one name and minute."""
    others = history.runs().filter(pl.col("id") != run.id).head(100).select("name", "id")
    options = [(tr("None"), ""), *((f"{name} · {at}", at) for name, at in others.iter_rows())]
    if form["baseline"] not in others["id"]:
        form["baseline"] = ""
    return ui.bound(w.Dropdown, label, form, "baseline", then, "wide", options=options)


def slice_menu(label: str, run: Run, form: dict[str, Any], then: Action | None = None) -> Widget | None:
    """Sets `form["by"]` to a column of categories, if the run has any."""
    options = [(tr("None"), ""), *((name, name) for name in category_columns(run.results))]
    return ui.bound(w.Dropdown, label, form, "by", then, options=options) if options[1:] else None


def list_switch(
    options: Mapping[Any, str], draw: Callable[[Any, Kept], Any], view: View, look: str = "segments"
) -> tuple[Box, Box]:
    """A switch between paged lists, and the box that shows the chosen one. `draw` is told where to keep its page."""

    def pick(option: Any) -> None:
        view["list"] = option
        listed.show(draw(option, (view, f"page of {option}")))

    listed = Box()
    pick(view["list"] if view.get("list") in options else next(iter(options)))
    return ui.switch(options, view["list"], pick, look), listed
