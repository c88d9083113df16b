"""Cells of CSV files and workbooks: which columns are numbers, and escaping text that looks like a formula."""

import re
from collections.abc import Iterable

import polars as pl

from evalkit.data.columns import plainly_named
from evalkit.data.fields.aliases import MEANINGS, normal
from evalkit.data.fields.text_cells import as_text
from evalkit.data.score_columns import score_names

# Text that starts with apostrophes already gets one more, so that taking one off is always right.
_FORMULA = r"'*(?:\s*[=+\-@]|[\t\r])"
_SIGNED = r"^[+-]?\d+(?:\.\d+)?$"
# Fifteen digits are what a float and a spreadsheet keep.
_WHOLE = r"^(?:0|-?[1-9][0-9]{0,14})$"
# In such a column 4.0 is the number 4. Elsewhere it may be an answer, to be matched as it is written.
_RATING = re.compile(r"^(?!.*(?:answer|response)).*(?:score|rating|human|grade)", re.IGNORECASE)


def defused(text: pl.Expr) -> pl.Expr:
    """CSV has no types, so only a leading apostrophe keeps a spreadsheet from running text as a formula."""
    runs = text.str.contains(f"^{_FORMULA}") & ~text.str.contains(_SIGNED)
    return pl.when(runs).then("'" + text).otherwise(text)


def defused_name(name: str) -> str:
    return f"'{name}" if re.match(_FORMULA, name) else name


def restored(cells: pl.DataFrame) -> pl.DataFrame:
    """Undoes `defused` and `defused_name`."""
    cells = cells.with_columns(pl.all().str.replace(f"^'({_FORMULA})", "$1"))
    return cells.rename(lambda name: re.sub(f"^'(?={_FORMULA})", "", name))


def number_types(pieces: Iterable[pl.DataFrame]) -> dict[str, pl.DataType]:
    """The columns that are no field and hold only plain numbers, each with its type.

    A number is plain if it reads back as it was written, because any column may yet be mapped to a field.

    >>> number_types([pl.DataFrame({"label": ["1", "0"], "code": ["1", "007"], "answer": ["4", "2"]})])
    {'label': Int64}
    """
    found: dict[str, pl.DataType] | None = None
    for piece in pieces:
        if found is None:
            found = {name: pl.Null() for name in piece.columns if not _is_field(name)}
            scores = score_names(piece.columns)
        for name in list(found):
            cells = plainly_named(piece[name]).drop_nulls()
            if cells.is_empty():
                continue
            if cells.head(1).cast(pl.Float64, strict=False).has_nulls():
                del found[name]
            elif cells.str.contains(_WHOLE).all():
                found[name] = pl.Int64() if found[name] == pl.Null else found[name]
            elif _are_decimals(
                cells.str.replace(r"^(-?\d+)\.0$", "$1") if is_rating(name, scores) else cells
            ):
                found[name] = pl.Float64()
            else:
                del found[name]
        if not found:
            break
    return {name: dtype for name, dtype in (found or {}).items() if dtype != pl.Null}


def with_types(cells: pl.DataFrame, types: dict[str, pl.DataType]) -> pl.DataFrame:
    """Casts columns by position, because polars takes a name such as `*` for a pattern."""
    return cells.with_columns(pl.nth(cells.get_column_index(name)).cast(to) for name, to in types.items())


def is_rating(name: str, scores: list[str]) -> bool:
    """Whether a column holds an evaluator's scores or people's ratings."""
    return name in scores or bool(_RATING.search(name))


def _are_decimals(cells: pl.Series) -> bool:
    numbers = cells.cast(pl.Float64, strict=False)
    return bool((as_text(numbers).eq_missing(cells) & (numbers.abs() < 1e15)).all())


def _is_field(name: str) -> bool:
    return normal(re.sub(r".*\.|^(input|output)_", "", name)) in MEANINGS or normal(name) in MEANINGS
