"""Writing files that the user names: rows as CSV, JSONL, Parquet or xlsx, and the checks on any such file."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from evalkit.data.readers.spreadsheet_cells import defused, defused_name
from evalkit.errors import SettingError
from evalkit.report.column_transforms import each_column, each_value
from evalkit.store import workspace

XLSX_ROWS = 1_048_575
XLSX_COLUMNS = 16_384
XLSX_CELL = 32_767

_ASTRAL = r"[\x{10000}-\x{10FFFF}]"


def export_rows(rows: pl.LazyFrame, path: str | Path) -> Path:
    """Write the rows in the format that the file's suffix names, without holding them all in memory."""
    path = Path(path).expanduser()
    write = writer_for(path)
    with replacing(path) as draft:
        write(rows, draft)
    return path


def writer_for(path: Path) -> Callable[[pl.LazyFrame, Path], object]:
    if (write := _WRITERS.get(path.suffix.lower())) is None:
        raise SettingError(f"Cannot tell the format of {path.name!r}. End its name in {', '.join(_WRITERS)}.")
    return write


def check_report_name(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise SettingError(f"A report is an HTML file, so {path.name!r} cannot be its name. End it in .html.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write to, which takes the place of `path` once the block has succeeded."""
    with _writing(path), workspace.replacing(path) as draft:
        yield draft


def write_text(path: Path, text: str) -> None:
    """Write in place, since a build system may have given a device, or a file that it holds open."""
    with _writing(path := path.expanduser()):
        path.write_text(text, encoding="utf-8")


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise SettingError(
            f"Cannot write {path}: {error.strerror or error}. Close it if it is open, or choose another path."
        ) from error


def _without_bytes(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Bytes as base64 text: JSON has no other way to hold them."""
    return each_value(value, dtype, pl.Binary, lambda data: data.bin.encode("base64"))


def _flat(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """What one cell of a table can hold: lists and structs become JSON text."""
    value = _without_bytes(value, dtype)
    if dtype.is_nested():
        wrapped = pl.struct(v=value).struct.json_encode()
        return pl.when(value.is_not_null()).then(wrapped.str.strip_prefix('{"v":').str.strip_suffix("}"))
    if isinstance(dtype, pl.Duration):
        return value.dt.to_string("iso")
    return value.cast(pl.String) if isinstance(dtype, pl.Categorical | pl.Enum) else value


def _write_csv(rows: pl.LazyFrame, path: Path) -> None:
    rows = each_column(
        each_column(rows, _flat), lambda text, dtype: defused(text) if dtype == pl.String else text
    )
    # Without the byte order mark, Excel reads the file in the machine's legacy encoding.
    rows.rename(defused_name).sink_csv(path, include_bom=True)


def _split_long_cells(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Text too long for one cell runs on in columns named `NAME (part 2)` and so on."""

    def longest(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        if dtype != pl.String:
            return pl.lit(0)
        # Excel counts UTF-16 units, of which an emoji has two.
        return (value.str.len_chars() + value.str.count_matches(_ASTRAL)).max().fill_null(0)

    step = 16_000
    columns = []
    for at, (name, length) in enumerate(each_column(rows, longest).collect().row(0, named=True).items()):
        if length <= XLSX_CELL:
            columns.append(pl.nth(at))
            continue
        for part, start in enumerate(range(0, length, step), 1):
            piece = pl.nth(at).str.slice(start, step)
            columns.append(piece.alias(name if part == 1 else f"{name} (part {part})"))
    return rows.select(columns)


def _write_cell(sheet: Any, row: int, column: int, value: Any) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif (isinstance(value, float) and math.isfinite(value)) or (type(value) is int and abs(value) < 10**15):
        sheet.write_number(row, column, value)
    elif value is not None:
        # Excel would round a longer integer to 15 digits, and has no time zones.
        text = str(value)
        if text.startswith("<r>") and text.endswith("</r>"):
            # write_string would take this for its own markup, and write it unescaped.
            sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            sheet.write_string(row, column, text)


def _write_xlsx(rows: pl.LazyFrame, path: Path) -> None:
    from xlsxwriter import Workbook

    def refuse_over(limit: int, count: int, what: str) -> None:
        if count > limit:
            raise SettingError(
                f"A spreadsheet holds {limit:,} {what}, and these results have {count:,}. "
                "Export to .parquet, .jsonl or .csv, or filter them first."
            )

    height = rows.select(pl.len()).collect().item()
    refuse_over(XLSX_ROWS, height, "rows")
    rows = _split_long_cells(each_column(rows, _flat))
    names = rows.collect_schema().names()
    refuse_over(XLSX_COLUMNS, len(names), "columns")
    with path.open("wb") as file, Workbook(file, {"constant_memory": True, "use_zip64": True}) as book:
        sheet = book.add_worksheet("Rows")
        sheet.set_row(0, None, book.add_format({"bold": True}))
        sheet.set_column(0, len(names) - 1, 24)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, height, len(names) - 1)
        for column, name in enumerate(names):
            _write_cell(sheet, 0, column, name)
        cells = (values for batch in rows.collect_batches(chunk_size=5_000) for values in batch.iter_rows())
        for row, values in enumerate(cells, 1):
            for column, value in enumerate(values):
                _write_cell(sheet, row, column, value)


_WRITERS: dict[str, Callable[[pl.LazyFrame, Path], object]] = {
    ".csv": _write_csv,
    ".jsonl": lambda rows, path: each_column(rows, _without_bytes).sink_ndjson(path),
    ".parquet": lambda rows, path: rows.sink_parquet(path, row_group_size=10_000),
    ".xlsx": _write_xlsx,
}
