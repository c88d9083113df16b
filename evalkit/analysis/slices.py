"""Slices: the rows that share a value of a column, of a nested path, or in a list of tags."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evalkit.analysis.pairing import Pair
from evalkit.analysis.results import Results
from evalkit.analysis.units import require_columns
from evalkit.data.column_origins import RETURNED
from evalkit.data.fields.aliases import FIELDS
from evalkit.data.fields.column_paths import Table, column_in
from evalkit.data.identity import IDENTITY
from evalkit.data.json_values import structure
from evalkit.errors import SettingError

By = str | Sequence[str] | None
Integers = NDArray[np.int64]

# A search reads columns with at most this many values, and this many such columns.
FEW_VALUES = 30
_MOST_COLUMNS = 50
MOST_SLICES = 500
_PREVIEW = 500
# What a run records about an answer. Slicing by it would select rows by their outcome.
_OUTPUTS = {"attempt", "repeat", "stop_reason", "target_error", "input_tokens", "output_tokens", RETURNED}
_SCORE_PARTS = ("label", "label_stored", "items", "at", "spread", "unstable")


@dataclass(frozen=True)
class Slicing:
    """Slices of two runs. `rows` are positions in the baseline's rows followed by the candidate's."""

    labels: list[str]
    rows: Integers
    # For each of `rows`, its slice's place in `labels`.
    groups: Integers
    is_named: bool = False


def as_paths(by: By) -> list[str]:
    paths = list(by) if isinstance(by, list | tuple) else [] if by is None else [by]
    if not all(isinstance(path, str) for path in paths):
        raise SettingError(f"by= takes the name of a column, or a list of names, not {by!r}.")
    return list(dict.fromkeys(map(str, paths)))


def values_at(rows: pl.LazyFrame, path: str) -> pl.Series | None:
    """A column, or the values at a path such as `metadata.language`. None if the rows have neither."""
    root = column_in(path, rows.collect_schema().names())
    values = Table(rows.select(pl.selectors.by_name(root)).collect()).get(path) if root else None
    if values is None:
        return None
    values = values.alias("value")
    if values.dtype == pl.String and values.str.starts_with("[").all():
        # A CSV file holds a list of tags as text.
        texts = values.drop_nulls().unique()
        lists = [structure(text) for text in texts]
        if lists and all(isinstance(tags, list) for tags in lists):
            tags = pl.Series([list(map(str, each)) for each in lists], dtype=pl.List(pl.String))
            values = tags.gather(
                values.replace_strict(texts, pl.int_range(len(texts), eager=True), default=None)
            )
    return values.alias(path)


def require_values(rows: pl.LazyFrame, path: str) -> pl.Series:
    if (values := values_at(rows, path)) is None:
        require_columns(rows, [path], "by")
    assert values is not None
    return values


def memberships(columns: Sequence[pl.Series]) -> pl.DataFrame:
    """A `row` and its `slice` (a struct of the columns' values), once for each tag where a column has lists.

    >>> memberships([pl.Series("tags", [["a", "b"], []])]).rows()
    [(0, {'tags': 'a'}), (0, {'tags': 'b'}), (1, {'tags': None})]
    """
    table = pl.DataFrame({str(at): column for at, column in enumerate(columns)}).with_row_index("row")
    for at, column in enumerate(columns):
        if isinstance(column.dtype, pl.List):
            table = table.with_columns(pl.col(str(at)).list.unique(maintain_order=True))
            table = table.explode(str(at), empty_as_null=True)
    return table.select("row", slice=pl.struct(pl.col(str(at)).alias(c.name) for at, c in enumerate(columns)))


def numbered(*members: pl.DataFrame) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
    """The distinct slices in order, each with a `group` number, and each table as `row` and `group`."""
    together = pl.concat(members, how="vertical_relaxed")
    # By position, because polars reads a name such as "*" as a pattern.
    fields = [str(at) for at in range(len(together["slice"].struct.fields))]
    order = pl.col("slice").struct.rename_fields(fields).struct.unnest()
    groups = together.select("slice").unique().sort(order, nulls_last=True).with_row_index("group")
    placed = together.join(groups, on="slice", how="left", nulls_equal=True, maintain_order="left")
    starts = [sum(table.height for table in members[:at]) for at in range(len(members))]
    return groups, [placed["row", "group"].slice(at, t.height) for at, t in zip(starts, members, strict=True)]


def beside(slices: pl.Series, table: pl.DataFrame) -> pl.DataFrame:
    """The slices' values as the table's first columns. One with a name that is taken becomes `by_NAME`."""
    keys = slices.struct.unnest()
    return pl.DataFrame([*keys.rename({n: f"by_{n}" for n in keys.columns if n in table.columns}), *table])


def label(values: dict[str, Any]) -> str:
    """A slice in words.

    >>> label({"language": "zh", "plan": None})
    'language = zh, plan = (none)'
    """
    return ", ".join(f"{name} = {'(none)' if v is None else str(v)[:60]}" for name, v in values.items())


def unnamed(text: str, labels: Iterable[str]) -> str:
    """The text without the values of these slices, for output that must not quote the rows.

    >>> unnamed("It fell where user = Ann.", ["user = Ann"])
    'It fell where user has one value.'
    """
    for name in sorted(labels, key=len, reverse=True):
        text = text.replace(name, f"{name.partition(' = ')[0]} has one value") if " = " in name else text
    return text


def shared_slices(pair: Pair, paths: Sequence[str]) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
    """The slices of both runs, as `numbered` gives them."""
    groups, members = numbered(*map(memberships, zip(*(_in_both(pair, path) for path in paths), strict=True)))
    if groups.height > MOST_SLICES:
        raise SettingError(
            f"by={', '.join(paths)} gives {groups.height:,} slices, and at most {MOST_SLICES} can be compared. "
            "Choose a column with fewer values."
        )
    return groups, members


def slicings(pair: Pair, by: By = None) -> list[Slicing]:
    """The slices that `by` names, and those of every column that has few values in both runs."""
    named = as_paths(by)
    found = [_slicing(pair, *shared_slices(pair, named), is_named=True)] if named else []
    ours, theirs = map(_searchable, pair.runs)
    for path in (path for path in ours if path in theirs and [path] != named):
        members = [memberships([column]) for column in _in_both(pair, path)]
        if all(1 < table["slice"].n_unique() <= FEW_VALUES for table in members):
            found.append(_slicing(pair, *numbered(*members), is_named=False))
    return found


def _slicing(pair: Pair, groups: pl.DataFrame, members: list[pl.DataFrame], *, is_named: bool) -> Slicing:
    ours, theirs = members
    both = pl.concat([ours, theirs.with_columns(pl.col("row") + pair.identities[0].height)]).cast(pl.Int64)
    return Slicing(
        list(map(label, groups["slice"])), both["row"].to_numpy(), both["group"].to_numpy(), is_named
    )


def _in_both(pair: Pair, path: str) -> list[pl.Series]:
    """The values in each run. A run that lacks the column takes it from the other's matching rows."""
    found = [values_at(run.rows, path) for run in pair.runs]
    known = int(found[1] is not None or found[0] is None)
    if all(own is not None for own in found):
        return [own for own in found if own is not None]
    values = require_values(pair.runs[known].rows, path)
    lookup = pair.identities[known].select("identity", value=values).unique("identity", keep="first")
    taken = pair.identities[1 - known].join(lookup, on="identity", how="left", maintain_order="left")["value"]
    return [taken.alias(path), values] if known else [values, taken.alias(path)]


def _searchable(results: Results) -> list[str]:
    """The columns and nested paths that have few values in the first rows, and so may be worth slicing by."""
    ignored = {*IDENTITY, *FIELDS, *_OUTPUTS, *(results.info.mapping.get(f) for f in ("query", "response"))}
    for measure in results.info.measures:
        ignored |= {*measure.columns, *(f"{measure.name}_{part}" for part in _SCORE_PARTS)}
    names = [name for name in results.rows.collect_schema() if name not in ignored]
    preview = Table(results.rows.select(pl.selectors.by_name(names)).head(_PREVIEW).collect())

    def paths(path: str, depth: int) -> Iterator[str]:
        values = preview.get(path)
        if values is None:
            return
        values = values.alias("value")
        if keys := Table(values.to_frame()).keys("value"):
            yield from (found for key in keys[:50] if depth for found in paths(f"{path}.{key}", depth - 1))
            return
        values = values.explode(empty_as_null=True) if isinstance(values.dtype, pl.List) else values
        if not values.dtype.is_nested() and values.dtype != pl.Binary:
            # The first rows of a sorted file may all have one value, and tags as text have many combinations.
            is_text_list = values.dtype == pl.String and values.str.starts_with("[").all()
            least = 1 if preview.rows.height == _PREVIEW else 2
            if is_text_list or least <= values.n_unique() <= FEW_VALUES:
                yield path

    return [path for name in names for path in paths(name, 2)][:_MOST_COLUMNS]
