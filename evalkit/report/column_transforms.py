"""Changing columns by their type, whatever they are called and however deep the values lie."""

from collections.abc import Callable
from typing import Any

import polars as pl


def each_column(rows: pl.LazyFrame, change: Callable[[pl.Expr, pl.DataType], pl.Expr]) -> pl.LazyFrame:
    # By position, because polars reads a name such as "*" or "^a$" as a pattern.
    columns = enumerate(rows.collect_schema().items())
    return rows.select(change(pl.nth(at), dtype).alias(name) for at, (name, dtype) in columns)


def each_value(
    value: pl.Expr, dtype: Any, kind: type[pl.DataType], change: Callable[[pl.Expr], pl.Expr]
) -> pl.Expr:
    """A column with `change` applied to the values of one kind, also inside lists and structs."""
    if dtype == kind:
        return change(value)
    if isinstance(dtype, pl.List) and kind.__name__ in str(dtype):
        return value.list.eval(each_value(pl.element(), dtype.inner, kind, change))
    if isinstance(dtype, pl.Struct) and kind.__name__ in str(dtype):
        fields = (each_value(pl.field(field.name), field.dtype, kind, change) for field in dtype.fields)
        return value.struct.with_fields(*fields)
    return value
