"""Converting frames: pandas, polars or pyarrow in, polars inside, and the caller's kind out."""

import sys
from collections import Counter
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

import polars as pl
import pyarrow as pa

from evalkit.data.columns import MIXED, cells_of, column_of, frame_of, shape_of, values_of
from evalkit.data.json_values import plain, structure, without_padding
from evalkit.errors import DataError

if TYPE_CHECKING:
    import pandas as pd

Frame = TypeVar("Frame", bound="pd.DataFrame | pl.DataFrame | pa.Table")


def column_names(frame: Any) -> list[str]:
    """The names of a frame's columns, as text. Raises DataError if it is no frame or a name is repeated."""
    # Whoever holds a pandas frame has imported pandas, so nobody else waits for that import.
    pandas = sys.modules.get("pandas")
    if isinstance(frame, pa.Table):
        labels = frame.column_names
    elif isinstance(frame, pl.DataFrame) or (pandas and isinstance(frame, pandas.DataFrame)):
        labels = frame.columns
    else:
        fix = "Call .collect() on it" if isinstance(frame, pl.LazyFrame) else "Read a file with ek.load(path)"
        raise DataError(f"Expected a pandas, polars or pyarrow frame, not {type(frame).__name__}. {fix}.")
    names = [".".join(map(str, label)) if isinstance(label, tuple) else str(label) for label in labels]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(f"More than one column is named {repeated[0]!r}. Rename or drop all but one.")
    return names


def to_polars(frame: Any, columns: Iterable[str] | None = None) -> pl.DataFrame:
    """Any frame as a polars frame; with `columns`, only those of them that it has.

    A column of Python objects whose shapes differ becomes text, with lists and dicts as JSON.
    """
    names = column_names(frame)
    wanted = set(names if columns is None else columns)
    chosen = [(index, name) for index, name in enumerate(names) if name in wanted]
    if isinstance(frame, pl.DataFrame):
        series = [frame.to_series(index) for index, _ in chosen]
        series = [_from_objects(s.name, s.to_list()) if s.dtype == pl.Object else s for s in series]
    elif isinstance(frame, pa.Table):
        series = [pl.Series(name, frame.column(index)).alias(name) for index, name in chosen]
    else:
        series = [_from_pandas(name, frame.iloc[:, index]) for index, name in chosen]
    return frame_of({each.name: each for each in series}, len(frame))


def _from_pandas(name: str, column: "pd.Series[Any]") -> pl.Series:
    if column.dtype.name == "category":
        column = column.astype(object)
    if column.dtype.name != "object" and not column.dtype.name.startswith(("period", "interval")):
        try:
            return pl.Series(name, pa.array(column, from_pandas=True))
        except (pa.ArrowException, TypeError):
            pass
    missing = column.isna().tolist()
    return _from_objects(name, [None if gap else cell for cell, gap in zip(column, missing, strict=True)])


def _from_objects(name: str, cells: list[Any]) -> pl.Series:
    values = [
        cell if type(cell) is str else list(cell) if type(cell) is tuple else plain(cell) for cell in cells
    ]
    shape = shape_of(values)
    kinds = {type(value) for value in values if value is not None}
    if shape == MIXED and len(kinds) == 1 and kinds.pop().__name__ in _ARROW_KNOWS:
        return pl.Series(name, pa.array(values))
    try:
        return column_of(name, values, shape)
    except (UnicodeEncodeError, RecursionError) as error:
        raise DataError(f"The column {name!r} holds a value that cannot be stored: {error}.") from None


_ARROW_KNOWS = ("date", "datetime", "time", "timedelta", "Timestamp", "Decimal", "bytes")


def _for_pandas(column: pl.Series) -> "pd.Series[Any]":
    import pandas as pd

    if column.dtype.is_nested():
        return pd.Series(values_of(column), dtype=object)
    if column.dtype.is_integer() and column.has_nulls():
        # The default would be floats, which drop the last digits of a long id.
        return pd.Series(column.to_list(), dtype=str(column.dtype))
    return column.to_pandas()


def with_columns(frame: Frame, new: pl.DataFrame, without: Iterable[str] = ()) -> Frame:
    """A copy of the frame with the new columns, which replace those of the same name, and without some."""
    if dropped := set(without) - set(new.columns):
        kept = [at for at, name in enumerate(column_names(frame)) if name not in dropped]
        whole: Any = frame
        frame = whole.select(kept) if isinstance(frame, pa.Table) else getattr(whole, "iloc", whole)[:, kept]
    names = column_names(frame)
    result: Any = frame
    if isinstance(frame, pl.DataFrame):
        result = frame.with_columns(new.get_columns())
    elif isinstance(frame, pa.Table):
        for name, column in zip(new.columns, new.to_arrow().columns, strict=True):
            if name in names:
                result = result.set_column(names.index(name), name, column)
            else:
                result = result.append_column(name, column)
    else:
        # Assigning by position, because an index with duplicates cannot be aligned.
        result = result.reset_index(drop=True)
        labels = dict(zip(names, result.columns, strict=True))
        added = like(result, new)
        for name in labels.keys() & set(new.columns):
            result[labels[name]] = added.pop(name)
        result = sys.modules["pandas"].concat([result, added], axis=1)
        result.index, result.attrs = frame.index, dict(frame.attrs)
    return result  # type: ignore[no-any-return]


def like(frame: Frame, rows: pl.DataFrame) -> Frame:
    """New rows, as the same kind of frame."""
    result: Any = rows
    if isinstance(frame, pa.Table):
        result = rows.to_arrow()
    elif not isinstance(frame, pl.DataFrame):
        import pandas as pd

        columns = {column.name: _for_pandas(column) for column in rows}
        result = pd.DataFrame(columns, index=pd.RangeIndex(rows.height))
    return result  # type: ignore[no-any-return]


def same_cells(new: pl.Series, old: pl.Series) -> bool:
    """Whether a column holds the same as an older one, whose lists `to_polars` may have turned into JSON."""
    if new.dtype == old.dtype:
        return new.equals(old)
    if not new.dtype.is_nested():
        return False
    # Columns that differ mostly do so at once, and long conversations are slow to parse.
    if _parsed(new.head(1)) != _parsed(old.head(1)):
        return False
    pieces = zip(new.to_frame().iter_slices(256), old.to_frame().iter_slices(256), strict=True)
    return all(_parsed(ours.to_series()) == _parsed(theirs.to_series()) for ours, theirs in pieces)


def _parsed(column: pl.Series) -> list[Any]:
    return [without_padding(structure(cell)) for cell in cells_of(column)]


def original_name(name: str, taken: Collection[str]) -> str:
    """Where a replaced column is kept: NAME_original or, so that none is overwritten, NAME_original_2."""
    spare, number = f"{name}_original", 1
    while spare in taken:
        number += 1
        spare = f"{name}_original_{number}"
    return spare


def displaced(rows: pl.DataFrame, new: pl.DataFrame) -> dict[str, str]:
    """The columns of `rows` that `new` would replace with something different, each with its NAME_original."""
    replaced = [c.name for c in new if c.name in rows.columns and not same_cells(c, rows[c.name])]
    return {name: original_name(name, rows.columns + new.columns) for name in replaced}


def keeping_originals(rows: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """`new`, plus NAME_original for each column of `rows` that it displaces."""
    return new.with_columns(rows[name].alias(spare) for name, spare in displaced(rows, new).items())


def set_aside(rows: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """The rows with these columns renamed to NAME_original, where nothing takes them for a field or a score."""
    return rows.rename({name: original_name(name, rows.columns) for name in names})
