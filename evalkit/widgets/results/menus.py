"""The menus that several result pages share."""

from typing import Any

import ipywidgets as w
import polars as pl

from evalkit.evaluation import history
from evalkit.evaluation.run import Run
from evalkit.report.shown_columns import category_columns
from evalkit.widgets import ui
from evalkit.widgets.ui import Action, Widget


def baseline_menu(label: str, run: Run, form: dict[str, Any], then: Action | None = None) -> Widget:
    """Sets `form["baseline"]` to another run's id. The id also tells apart runs of one name and minute."""
    others = history.runs().filter(pl.col("id") != run.id).head(100).select("name", "id")
    options = [("None", ""), *((f"{name} · {at}", at) for name, at in others.iter_rows())]
    return ui.bound(w.Dropdown, label, form, "baseline", then, "wide", options=options)


def slice_menu(label: str, run: Run, form: dict[str, Any], then: Action | None = None) -> Widget | None:
    """Sets `form["by"]` to a column of categories, if the run has any."""
    options = [(name, name) for name in category_columns(run.results)]
    return (
        ui.bound(w.Dropdown, label, form, "by", then, options=[("None", ""), *options]) if options else None
    )
