"""Paged previews of rows, drawn with the report's templates."""

from collections.abc import Sequence
from typing import Any

import polars as pl
from markupsafe import Markup

from evalkit.analysis.results import Results
from evalkit.report.rows import rows_html
from evalkit.widgets import markup, ui
from evalkit.widgets.ui import Box

PAGE = 5
_CLOSED, _OPEN = Markup('<details class="ek-row">'), Markup('<details class="ek-row" open>')


def listed_rows(results: Results, positions: Sequence[int], first_open: bool = False) -> Markup:
    shown = rows_html(results, positions)
    has_media = 'class="ek-media"' in shown
    return shown.replace(_CLOSED, _OPEN, 1) if first_open or has_media else shown


def height(results: Results) -> int:
    return int(results.rows.select(pl.len()).collect().item())


def preview(results: Results, first_open: bool = False) -> Box:
    return ui.paged(height(results), PAGE, lambda shown: listed_rows(results, shown, first_open))


def trial(found: list[Results]) -> list[Any]:
    """The scored rows of a trial run, for each target. They are too few to show a pass rate."""
    parts: list[Any] = []
    for results in found:
        info = results.info
        parts += [len(found) > 1 and markup.label(info.target or ""), info.error and markup.error(info.error)]
        parts += [(count := height(results)) and preview(results, first_open=count == 1)]
    return parts
