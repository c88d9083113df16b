"""Chosen rows of a run, a page at a time."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from evalkit.analysis.results import Results
from evalkit.translation import tr
from evalkit.widgets import markup, ui
from evalkit.widgets.row_previews import listed_rows

PAGE = 10


def paged_rows(results: Results, positions: Sequence[int] | pl.Series, kept: ui.Kept | None = None) -> Any:
    if not len(positions):
        return markup.blank(tr("No row matches."))
    return ui.paged(
        len(positions), PAGE, lambda at: listed_rows(results, list(positions[at.start : at.stop])), kept=kept
    )
