"""The report as one self-contained HTML file, and its short form for notebooks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl
from markupsafe import Markup

from evalkit.analysis.comparison import compare, without_slices
from evalkit.analysis.results import Results
from evalkit.analysis.shares import without_free_categories
from evalkit.analysis.slices import By, as_paths, require_values
from evalkit.data.fields.aliases import is_text_field
from evalkit.errors import SettingError
from evalkit.report import sections
from evalkit.report.explorer import MAX_ROWS, explorer
from evalkit.report.export import check_report_name, replacing
from evalkit.report.overview import Overview, overview
from evalkit.report.rendering import fragment, macros, static, stylesheet
from evalkit.report.rows import rendered_rows, row_list
from evalkit.report.script_elements import scripts
from evalkit.report.selection import find_rows
from evalkit.report.shown_columns import used_columns
from evalkit.translation import tr, trc

# The short form is saved with the notebook, so a row with large media stays out of it.
_ROW_CHARACTERS = 200_000


def write_report(
    results: Results,
    path: str | Path,
    *,
    baseline: Results | None = None,
    trend: pl.DataFrame | None = None,
    rows: bool = True,
    columns: Sequence[str] | bool = False,
    by: By = None,
    cluster: str | None = None,
    labels: Mapping[str, str] | None = None,
    failures: pl.DataFrame | None = None,
    max_rows: int = MAX_ROWS,
    gate_reasons: Sequence[str] | None = None,
) -> Path:
    """Write the report in the current language, and return its path. `Run.to_html` explains the options."""
    path = Path(path).expanduser()
    check_report_name(path)
    if isinstance(max_rows, bool) or not isinstance(max_rows, int) or max_rows < 1:
        raise SettingError(f"max_rows is 1 or more, not {max_rows!r}. For no rows at all, pass rows=False.")
    if not rows:
        _require_groups(results, by)

    results = results if rows else without_free_categories(results, trc("category", "other"))
    view = overview(results, baseline, cluster)
    view = view if rows else _without_free_text(view)
    sliced = compare(baseline, results, by=by, cluster=cluster) if baseline and by else None
    named = [] if isinstance(columns, bool) else [columns] if isinstance(columns, str) else list(columns)
    grouped = [*as_paths(by), *filter(None, [cluster]), *(labels or {}).values()]
    grouped += as_paths((results.info.spec.get("gate") or {}).get("by"))
    shown = None if columns is True else used_columns(results, named, grouped)
    embedded = explorer(results, baseline, max_rows, shown) if rows and view.rows else None
    parts = [
        sections.distributions(results, view),
        sections.comparison(view, sliced, embedded),
        sections.trends(trend, view),
        sections.breakdown(results, by, cluster) if rows or by else None,
        sections.trust(results, labels or {}, cluster),
        sections.failures(results, failures, embedded) if embedded else None,
        sections.row_explorer(view, embedded) if embedded else None,
        sections.details(results, view, rows),
    ]
    elements, policy = scripts(list(embedded.html.values()) if embedded else [])
    styles = stylesheet() + Markup(f"<style>{static('page.css')}</style>")
    page = macros("page").page(view, [part for part in parts if part], styles, policy, rows, gate_reasons)
    with replacing(path) as draft, draft.open("wb") as file:
        file.writelines([page.encode(), *elements, b"</body></html>\n"])
    return path


def compact_html(results: Results) -> str:
    """The verdict, the cards and the first three failing rows. It holds no script."""
    view = overview(results)
    count = min(3, view.counts["failed"] + view.counts["error"])
    positions = find_rows(results).head(count).to_list() if count else []
    found = dict(rendered_rows(results, positions, columns=used_columns(results)))
    rows = [found[at] for at in positions if len(found[at]) <= _ROW_CHARACTERS]
    return fragment(macros("overview").compact(view, row_list(rows) if rows else ""))


def _require_groups(results: Results, by: By) -> None:
    """A report without rows may name groups of rows, but no column that quotes or identifies single rows."""
    for path in as_paths(by):
        values = require_values(results.rows, path)
        if is_text_field(path) or 2 * values.n_unique() > len(values):
            raise SettingError(
                f"by={path!r} would print that column's values, which quote or identify rows. "
                "Choose a column of categories, or include the rows."
            )


def _without_free_text(view: Overview) -> Overview:
    """Drop whatever could quote a row: a server's error, a note, a prompt, a custom rubric's wording, a slice."""
    cards = [
        replace(card, measure=replace(card.measure, description=""))
        if card.measure.family == "custom"
        else card
        for card in view.cards
    ]
    cause = view.cause and tr("The run did not finish. The full report gives the cause.")
    info = replace(view.info, error=None, notes=(), spec={"tags": view.info.tags})
    comparison = None if view.comparison is None else without_slices(view.comparison)
    return replace(view, info=info, cards=cards, comparison=comparison, cause=cause)
