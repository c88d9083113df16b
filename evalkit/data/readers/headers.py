"""Finding the header of a table that people made, and naming its columns."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import polars as pl

from evalkit.data.columns import plainly_named
from evalkit.data.fields.aliases import MEANINGS, is_text_field, normal
from evalkit.data.readers.records import check_width
from evalkit.errors import DataError

Row = Sequence[str | None]
# How many rows are looked at to find the header.
SAMPLE_ROWS = 40
_TOTAL = r"(?i)^\s*((grand |sub)?totals?|sum|average|avg|mean|合计|总计|小计|平均[值分]?)\s*[:：]?\s*$"
_FIGURE = r"^[-+$€£¥\s]*\d[\d.,\s]*%?$"
_UNIT = r"^\s*[(（][^()]{1,20}[)）]\s*$"
# Under a field's name, (A) or (1+2) may be an answer, so only words count as a unit or a type.
_NAMED_UNIT = r"^\s*[(（\[](\p{L}[\p{L} /]{1,19}|\p{Han}|[%$€£¥s])[)）\]]\s*$"
# Without brackets, only well-known units count, and never under a field's name.
_BARE_UNIT = (
    r"(?i)^\s*([mµ]?s|(milli)?sec(ond)?s?|min(ute)?s?|h(ours?)?|[%$€£¥#]|percent|usd|eur|gbp|cny|[kmg]b|bytes"
    r"|tok(en)?s?(/s)?|chars|characters|words|count|points|[01] ?[-–] ?(1|5|10|100)|毫?秒|分钟?|元|次|个|字)\s*$"
)
_BARE_TYPE = r"(?i)^\s*(text|str|string|文本)\s*$"
_RULE = r"^[-–—=_:\s]*$"


def filled(row: Row) -> int:
    return sum(1 for cell in row if cell and not cell.isspace())


def known_names(row: Row) -> int:
    """How many cells name a field."""
    return sum(1 for cell in row if cell and len(cell) < 40 and normal(cell) in MEANINGS)


def find_header(rows: Sequence[Row]) -> int:
    """The index of the header: the first row, unless what stands above a later one is plainly a title.

    >>> find_header([["Refund test", ""], [], ["question", "answer"], ["Why?", "So."]])
    2
    """
    used = [(index, row) for index, row in enumerate(rows) if filled(row)]
    if not used:
        return 0
    width = max(filled(row) for _, row in used)
    above, names_above = 0, 0
    for index, row in used:
        names = known_names(row)
        fuller = filled(row) > above or (names > 1 and above <= 2)
        if (
            filled(row) > 1
            and names > names_above
            and fuller
            and (above <= 1 or all(map(_could_be_name, row)))
        ):
            return index
        above, names_above = max(above, filled(row)), max(names_above, names)
    first = used[0][1]
    if len(first) > 1 or not known_names(first):
        for index, row in used:
            if filled(row) > max(1, width / 2):
                return index if all(map(_could_be_name, row)) else used[0][0]
    return used[0][0]


def _could_be_name(cell: str | None) -> bool:
    text = (cell or "").strip()
    return len(text) <= 60 and not text.endswith((".", "?", "!", "。", "？")) and not text.isdigit()


def column_names(path: Path, header: Row) -> tuple[list[str], list[str]]:
    """A name for each column, and the names that were made up because the header has none."""
    check_width(path, len(header))
    given = [(cell or "").strip() for cell in header]
    if repeated := [name for name, count in Counter(given).items() if name and count > 1]:
        raise DataError(f"{path} has more than one column named {repeated[0]!r}. Rename all but one.")
    names = [name or f"unnamed_{number}" for number, name in enumerate(given, 1)]
    names = [name if was or name not in given else f"{name}_" for name, was in zip(names, given, strict=True)]
    return names, [name for name, was in zip(names, given, strict=True) if not was]


def data_rows(path: Path, pieces: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The rows of text cells below a header, less those that belong to the table's layout."""
    is_first = True
    for piece in map(_without_blank_rows, pieces):
        found = _totals_and_units(piece)
        if is_first and piece.height:
            is_first = False
            found = [0, *found] if 0 not in found and _names_units(piece.head(1)) else found
        if found:
            example = ", ".join(filter(None, piece.row(found[0])))
            warnings.warn(
                f"{path}: rows of totals or units are left out ({len(found)}), such as: {example}",
                stacklevel=2,
            )
        yield piece.filter(~pl.row_index().is_in(found)) if found else piece


def _only(pattern: str, cells: Iterable[pl.Expr]) -> pl.Expr:
    return pl.all_horizontal(cell.str.contains(pattern).fill_null(True) for cell in cells)


def _names_units(row: pl.DataFrame) -> bool:
    """Whether the row under the header gives each column's unit or type, or is a rule of dashes."""
    texts = [pl.nth(at) for at, name in enumerate(row.columns) if is_text_field(name)]
    marks = f"{_NAMED_UNIT}|{_RULE}"
    is_marked = _only(f"{_UNIT}|{marks}", [pl.all()]) & _only(marks, texts or [pl.all()])
    is_bare = (
        pl.any_horizontal(pl.all().str.contains(_BARE_UNIT))
        & _only(f"{_UNIT}|{marks}|{_BARE_TYPE}|{_BARE_UNIT}", [pl.all()])
        & _only(f"{marks}|{_BARE_TYPE}", texts or [pl.nth(0)])
    )
    return row.width > 1 and bool(row.select(is_marked | is_bare).item())


def _totals_and_units(frame: pl.DataFrame) -> list[int]:
    """The rows that have no text to evaluate: one label and then figures, or only units and dashes."""
    texts = [pl.nth(at) for at, name in enumerate(frame.columns) if is_text_field(name)]
    if not any(column.has_nulls() for column in frame if is_text_field(column.name)):
        return []
    gaps = pl.any_horizontal(cell.is_null() for cell in texts)
    textless = frame.select(gaps & _only(f"{_TOTAL}|{_FIGURE}", texts)).to_series().arg_true()
    is_labelled = pl.coalesce(pl.all()).str.contains(_TOTAL)
    figures = pl.sum_horizontal(pl.all().str.contains(_FIGURE))
    totals = is_labelled & (figures > 0) & (figures == pl.sum_horizontal(~pl.all().str.contains(_RULE)) - 1)
    return textless.filter(
        frame[textless].select(totals | _only(f"{_UNIT}|{_RULE}", [pl.all()])).to_series()
    ).to_list()


def _without_blank_rows(frame: pl.DataFrame) -> pl.DataFrame:
    """Drops the rows in which no cell holds anything, and repeats of the header where files were joined."""
    if not frame.width:
        return frame
    # Only a row whose first cell is blank or the column's name can be either, and most tables have none.
    first, name = plainly_named(frame.to_series()), frame.columns[0]
    if not (first.has_nulls() or first.str.contains(r"^\s*$").any() or first.str.ends_with(name).any()):
        return frame
    cells = [pl.nth(index) for index in range(frame.width)]
    blank = pl.all_horizontal(~cell.str.contains(r"\S").fill_null(False) for cell in cells)
    header = pl.all_horizontal(
        cell.str.strip_prefix("\ufeff").eq_missing(name)
        for cell, name in zip(cells, frame.columns, strict=True)
    )
    return frame.filter(~(blank | header) if frame.width > 1 else ~blank)
