"""Excel workbooks. Every cell is read as text, as in a CSV file, and a formatted number as it is shown."""

import io
import re
import warnings
import zipfile
import zlib
from collections import defaultdict
from pathlib import Path

import polars as pl

from evalkit.data.fields.aliases import is_text_field
from evalkit.data.limits import MAX_SHEET_CELLS
from evalkit.data.readers.file_bytes import check_unpacked, opened
from evalkit.data.readers.headers import SAMPLE_ROWS, column_names, data_rows, find_header, known_names
from evalkit.data.readers.number_formats import is_plain, shown
from evalkit.data.readers.spreadsheet_cells import is_rating
from evalkit.data.score_columns import score_names
from evalkit.errors import DataError


def read_workbook(path: Path, sheet: str | None, header_row: int | None) -> tuple[pl.DataFrame, list[str]]:
    """The table of the named sheet, or of the only one that could be meant, and its unnamed columns."""
    import fastexcel

    with opened(path) as file:
        content = file.read()
    try:
        _check_size(path, content)
        workbook = fastexcel.read_excel(content)
        if sheet is not None and sheet not in workbook.sheet_names:
            raise DataError(f"{path} has no sheet {sheet!r}. It has: {', '.join(workbook.sheet_names)}.")
        tables, skipped = {}, {}
        for name in workbook.sheet_names if sheet is None else [sheet]:
            loaded = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if loaded.width and (sheet or loaded.visible == "visible"):
                cells = loaded.to_polars().select(pl.all().replace("", None))
                index = header_row - 1 if header_row else find_header(cells.head(SAMPLE_ROWS).rows())
                if 0 <= index < cells.height:
                    tables[name], skipped[name] = cells[index:], index
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(
            f"{path} cannot be read as a workbook ({str(error).splitlines()[0]}). "
            "If it is a zip archive, unpack it; otherwise save it again as .xlsx or CSV."
        ) from None
    likely = [name for name, cells in tables.items() if known_names(cells.row(0))] or list(tables)
    if not likely:
        raise DataError(f"{path} has no header row. A sheet should start with the names of its columns.")
    if len(likely) > 1:
        raise DataError(
            f"{path} has data on more than one sheet: {', '.join(likely)}. "
            f"Choose one, as in ek.load(path, sheet={likely[0]!r})."
        )
    cells = tables[likely[0]]
    names, unnamed = column_names(path, cells.row(0))
    cells = cells[1:].rename(dict(zip(cells.columns, names, strict=True)))
    cells = cells.with_columns(_dates_and_times(pl.nth(at), name) for at, name in enumerate(names))
    if _has_number_formats(content):
        cells = _as_shown(cells, content, likely[0], skipped[likely[0]] + 1)
    return next(data_rows(path, [cells])), unnamed


def _dates_and_times(cell: pl.Expr, name: str) -> pl.Expr:
    """The reader gives a time of day the workbook's first date, and a date the time of midnight."""
    cell = cell.str.replace(r"^1899-12-31 (\d\d:\d\d:\d\d)$", "$1")
    return cell.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1") if is_text_field(name) else cell


def _has_number_formats(content: bytes) -> bool:
    """Whether any cell style has a format besides General, text and the built-in dates and times."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        styles = archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else b""
    used = re.findall(rb'<(?:\w+:)?xf [^>]*numFmtId="(\d+)"', styles)
    return bool(set(map(int, used)) - {0, 49, *range(14, 23)})


def _as_shown(cells: pl.DataFrame, content: bytes, sheet: str, skipped: int) -> pl.DataFrame:
    """The cells with their numbers as the workbook shows them, except in columns that are for computing."""
    # Much slower than the reader of values, which does not give formats.
    import openpyxl

    with warnings.catch_warnings(action="ignore"):
        table = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)[sheet]
        table.reset_dimensions()
        used = [cell for row in table.iter_rows() for cell in row if cell.value is not None]
    # The table of values starts at the first column that is used.
    left = min(cell.column for cell in used)
    names, scores = cells.columns, score_names(cells.columns)
    changes: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for cell in used:
        row, at = cell.row - 1 - skipped, cell.column - left
        if type(cell.value) in (int, float) and 0 <= row < cells.height and at < len(names):
            is_quantity = is_plain(cell.number_format) or is_rating(names[at], scores)
            if (is_text_field(names[at]) or not is_quantity) and (
                text := shown(cell.value, cell.number_format)
            ):
                changes[names[at]][row] = text
    return cells.with_columns(
        cells[name].clone().scatter([*new], [*new.values()]) for name, new in changes.items()
    )


def _check_size(path: Path, content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_unpacked(path, sum(member.file_size for member in archive.infolist()))
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            # The reader makes room for every cell up to the last, so one stray far-off value fills the memory.
            cell = r'<(?:\w+:)?c r="([A-Z]{1,3}\d{1,7})"[^>]*[^/]>'
            text = pl.Series([archive.read(name).decode(errors="replace")])
            places = text.str.extract_all(cell).explode().drop_nulls().str.extract(cell)
            columns = [_column_number(letters) for letters in places.str.extract("[A-Z]+", 0).unique()]
            rows = places.str.extract(r"\d+", 0).cast(pl.Int64).max()
            if isinstance(rows, int) and rows * max(columns) > MAX_SHEET_CELLS:
                raise DataError(
                    f"{path} has a sheet that reaches row {rows:,} and column {max(columns):,}, over the limit "
                    f"of {MAX_SHEET_CELLS:,} cells. Delete any stray cells outside the table, or save it as CSV."
                )


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters)))
