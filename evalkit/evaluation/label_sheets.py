"""Rows out to a spreadsheet for a colleague to label, and the filled-in sheet back as labels."""

import re
from pathlib import Path
from typing import Any

import polars as pl

from evalkit.analysis.label_values import allowed_labels, read_label
from evalkit.analysis.results import Results
from evalkit.analysis.row_fields import as_text, rows_of
from evalkit.criteria.evaluator import Measure
from evalkit.data.fields.aliases import normal
from evalkit.data.frames import to_polars
from evalkit.data.identity import ANSWER
from evalkit.data.readers.load import load
from evalkit.errors import DataError, SettingError
from evalkit.evaluation.run_folder import RunFolder
from evalkit.evaluation.stored_labels import clean_reason, fields_read, keys_of
from evalkit.report.export import export_rows
from evalkit.store import labels as store
from evalkit.store.labels import Label

_ID = "label_id"
# The sheet's own columns. An evaluator may read columns of these names, which must not be taken for them.
_OWN_COLUMNS = {
    "label": "label",
    "labelid": _ID,
    "reason": "reason",
    "author": "author",
    "criterion": "criterion",
}
_NOTHING_STORED = "Nothing was stored."


def write_sheet(
    folder: RunFolder, results: Results, measure: Measure, path: Path, sample: int | None, seed: int
) -> Path:
    """The distinct scored answers in random order, with no score or label that could sway the reader."""
    if sample is not None and (type(sample) is not int or sample < 1):
        raise SettingError(f"sample is a number of rows, or None for all; not {sample!r}.")
    if path.expanduser().exists():
        raise SettingError(
            f"{path} exists, and may hold someone's labels. Choose another name, or delete it."
        )
    scored = results.rows.select(scored=pl.col(measure.columns[3]) == "scored").collect()
    answers = (
        scored.with_columns(key=keys_of(folder, results, measure)).with_row_index("row").filter("scored")
    )
    chosen = answers.unique("key", maintain_order=True).sample(fraction=1, shuffle=True, seed=seed)[:sample]
    if chosen.is_empty():
        raise DataError(f"{measure.name} scored no row of this run, so there is nothing to label.")
    reads, scope = fields_read(results, measure), results.info.scope
    names = ["history", "context" if "context" in reads else "query", *ANSWER[scope], *reads]
    names = [name for name in names if scope == "turn" or name not in ANSWER["turn"]]
    fields = rows_of(results, reads, chosen["row"].sort().to_list()).read(names, scope)
    fields = fields[chosen["row"].rank("ordinal") - 1]
    readable = [
        _readable(column).alias("data: " * bool(_own_column(column.name)) + column.name) for column in fields
    ]
    blank = pl.lit(None, pl.String)
    sheet = pl.DataFrame([column for column in readable if column.count()]).with_columns(
        blank.alias(f"label ({allowed_labels(measure)})"),
        reason=blank,
        criterion=pl.lit(f"{measure.name}: {measure.description}".removesuffix(": ")),
        **{_ID: measure.name + ":" + chosen["key"]},
    )
    return export_rows(sheet.lazy(), path)


def read_sheet(folder: RunFolder, results: Results, sheet: Any, author: str | None) -> int:
    """Store a filled-in sheet's labels, and give their number. One bad cell stores none."""
    table = load(sheet) if isinstance(sheet, str | Path) else to_polars(sheet)
    found = {own: name for name in reversed(table.columns) if (own := _own_column(name))}
    if not {"label", _ID} <= found.keys():
        raise DataError(
            f"A sheet of labels has the columns 'label' and '{_ID}', as run.export_labels writes them. "
            f"This one has: {', '.join(table.columns)}."
        )
    cells = pl.DataFrame({own: table[name] for own, name in found.items()})
    measures = {measure.name: measure for measure in results.info.measures}
    known: dict[str, set[str]] = {}
    labels: dict[tuple[str, str, str], Label] = {}
    # A spreadsheet's first row is its header.
    for line, row in enumerate(cells.iter_rows(named=True), 2):
        if row["label"] is None or not str(row["label"]).strip():
            continue
        name, _, key = str(row[_ID]).strip().rpartition(":")
        if name in measures and name not in known:
            known[name] = set(keys_of(folder, results, measures[name]))
        if key not in known.get(name, ()):
            raise DataError(
                f"Row {line}: its {_ID} is no answer of this run. Leave that column as it was written, and "
                f"import the sheet into the run that it came from. {_NOTHING_STORED}"
            )
        try:
            value = read_label(row["label"], measures[name])
        except SettingError as error:
            raise DataError(f"Row {line}: {error} Nothing was stored.") from None
        if not (by := clean_reason(row.get("author")) or clean_reason(author)):
            raise SettingError("Say whose labels these are with author=, so that they replace nobody else's.")
        label = Label(name, key, by, value, clean_reason(row.get("reason")), str(measures[name].scale))
        if value is not None and labels.setdefault((name, key, by), label).value != value:
            raise DataError(
                f"Row {line}: {by} gave this answer another label in an earlier row. {_NOTHING_STORED}"
            )
    if not labels:
        raise DataError(
            f"The column {found['label']!r} has no labels. Was the sheet saved after it was filled in?"
        )
    store.put(folder.home, labels.values())
    return len(labels)


def _own_column(header: str) -> str | None:
    """Which of the sheet's own columns a header names, however it is spelled and whatever follows in brackets."""
    return _OWN_COLUMNS.get(normal(re.split("[(（]", header)[0]))


def _readable(column: pl.Series) -> pl.Series:
    """Messages and tool calls as lines of text, in place of JSON."""
    if not column.dtype.is_nested():
        return column
    if column.name == "media":
        urls = pl.element().struct.field("url").str.replace(r"^data:([^;,]*).*", "(embedded $1)")
        return column.list.eval(urls).list.join("\n").replace("", None)
    return pl.Series(
        column.name, [as_text({column.name: cell}) or None for cell in column.to_list()], pl.String
    )
