"""Python values to polars columns and back.

A column gets a type of its own only if that changes no value. Otherwise it is text: strings as they are,
and everything else as JSON.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from evalkit.data.json_values import WrittenNumber, to_text, without_padding
from evalkit.data.messages.schema import MESSAGES, TOOL_CALLS

# The "shape" of a column is its polars type, or MIXED for values that share no type.
# A MIXED column is stored as text.
MIXED = pl.Object()
# Beyond this, a float drops digits of a whole number.
EXACT_FLOAT = 2**53
_SIMPLE: dict[type, pl.DataType] = {str: pl.String(), bool: pl.Boolean(), float: pl.Float64()}
_DEEPEST_TYPE = 12


def shape_of(values: Sequence[Any], depth: int = 0, listed: bool = False) -> pl.DataType:
    """The type that holds all the values unchanged, or MIXED.

    >>> shape_of([["a"], None, []]), shape_of([{"city": "Oslo"}, {"sku": 7}]) == MIXED
    (List(String), True)
    """
    kinds = set(map(type, values))
    if type(None) in kinds:
        kinds.remove(type(None))
        values = [value for value in values if value is not None]
    if not kinds:
        return pl.Null()
    if kinds == {int}:
        return pl.Int64() if min(values) >= -(2**63) and max(values) < 2**63 else MIXED
    if depth == 0 and kinds <= {int, float, WrittenNumber}:
        exact = all(abs(value) <= EXACT_FLOAT for value in values if type(value) is int)
        return pl.Float64() if exact else MIXED
    if len(kinds) > 1 or depth > _DEEPEST_TYPE:
        return MIXED
    if kinds == {list}:
        inner = shape_of(list(chain.from_iterable(values)), depth + 1, True)
        return MIXED if inner == MIXED else pl.List(inner)
    if kinds == {dict}:
        return _object_shape(values, depth, listed)
    return _SIMPLE.get(kinds.pop(), MIXED)


def _object_shape(objects: Sequence[dict[Any, Any]], depth: int, listed: bool) -> pl.DataType:
    keys = objects[0].keys()
    if not keys or any(type(key) is not str for key in keys) or any(each.keys() != keys for each in objects):
        return MIXED
    fields = {}
    for key in keys:
        values = [each[key] for each in objects]
        # In a list of structs, a real null could not be told from padding.
        fields[key] = (
            MIXED if listed and type(None) in map(type, values) else shape_of(values, depth + 1, listed)
        )
        if fields[key] == MIXED:
            return MIXED
    return pl.Struct(fields)


def common_shape(one: pl.DataType, other: pl.DataType, depth: int = 0) -> pl.DataType:
    """The shape of two lots of values taken together."""
    if one == other or other == pl.Null:
        return one
    if one == pl.Null:
        return other
    if depth == 0 and {one, other} == {pl.Int64(), pl.Float64()}:
        return pl.Float64()
    if isinstance(one, pl.List) and isinstance(other, pl.List):
        inner = common_shape(one.inner, other.inner, depth + 1)  # type: ignore[arg-type]
        return MIXED if inner == MIXED else pl.List(inner)
    if isinstance(one, pl.Struct) and isinstance(other, pl.Struct):
        ours, theirs = pl.Schema(one.to_schema()), pl.Schema(other.to_schema())
        if set(ours) == set(theirs):
            fields = {key: common_shape(ours[key], theirs[key], depth + 1) for key in ours}
            return MIXED if MIXED in fields.values() else pl.Struct(fields)
    return MIXED


def has_long_numbers(column: pl.Series) -> bool:
    """Whether a column has numbers of which a float may not keep every digit."""
    return any(
        isinstance(end, int | float) and abs(end) >= EXACT_FLOAT for end in (column.min(), column.max())
    )


def column_of(name: str, values: Sequence[Any], shape: pl.DataType) -> pl.Series:
    """A column of values whose shape is known."""
    if shape == MIXED:
        return pl.Series(name, [None if value is None else to_text(value) for value in values], pl.String)
    if shape.is_nested():
        return pl.Series(name, pa.array(values, pl.Series(dtype=shape).to_arrow().type))
    return pl.Series(name, values, pl.String if shape == pl.Null else shape)


def plainly_named(column: pl.Series) -> pl.Series:
    """The column, under a name that its own methods can find: polars takes `^a.*$` for a pattern."""
    is_pattern = column.name.startswith("^") and column.name.endswith("$")
    return column.alias(f"{column.name} ") if is_pattern else column


def frame_of(columns: dict[str, pl.Series], height: int) -> pl.DataFrame:
    """A frame that has its rows even if it has no columns."""
    return pl.DataFrame(columns) if columns else pl.DataFrame(height=height)


def values_of(column: pl.Series) -> list[Any]:
    """The same as `to_list`, and several times quicker on lists of structs."""
    if not column.dtype.is_nested():
        return column.to_list()
    try:
        # Gathering first, or converting a slice takes as long as converting the column that it came from.
        return column.gather(np.arange(len(column))).to_arrow().to_pylist()  # type: ignore[no-any-return]
    except pa.ArrowException:
        return column.to_list()


def cells_of(column: pl.Series) -> list[Any]:
    """A column as Python values, with no padding in its structs. A null in the standard shape is no padding."""
    if column.dtype in (MESSAGES, TOOL_CALLS) or not _has_null_fields(column):
        return values_of(column)
    return list(map(without_padding, values_of(column)))


def _has_null_fields(column: pl.Series) -> bool:
    if isinstance(column.dtype, pl.List | pl.Array):
        return _has_null_fields(column.explode(empty_as_null=False, keep_nulls=False))
    if isinstance(column.dtype, pl.Struct):
        return any(
            field.has_nulls() or _has_null_fields(field) for field in column.drop_nulls().struct.unnest()
        )
    return False
