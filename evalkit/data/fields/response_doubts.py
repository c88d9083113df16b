"""Responses that would be scored wrongly if their column were read as it stands."""

import re
from collections.abc import Mapping

import polars as pl

from evalkit.data.fields.column_paths import Table, column_in, either_source, paths_in
from evalkit.data.fields.hints import is_named_like
from evalkit.data.fields.text_cells import structures_in

# Columns that say why a row has no response, or that were set aside.
_REMARK = re.compile(
    r"(?i)err|exception|traceback|fail|reason|status|note|comment|remark|warning|_original$|^__|错误|备注|原因"
)
_PRINTED_LIST = r"""(?s)^\[(['"].*['"])?\]$"""


def response_readings(table: Table, sources: Mapping[str, str], *, is_mapped: bool) -> list[str]:
    """The sources that the response could have. More than one is a question for the user."""
    source = sources["response"]
    column = table.get(source)
    if column is None or (is_mapped and source == "response"):
        return [source]
    longest, items = 0 if "scripted_turns" in sources else _longest_printed_list(column), f"{source}[]"
    if longest and column_in(source, table.rows.columns) and paths_in(source, ()) == [source]:
        if longest == 1:
            return [items]
        # Beside a ground truth that is a list too, the list is the very answer.
        truth = table.get(sources["ground_truth"]) if "ground_truth" in sources else None
        is_answer = truth is not None and isinstance(next(structures_in(truth), None), list)
        if not is_mapped and not is_answer:
            return [items, source]
    others = [] if is_mapped else _filling_gaps(table, sources, column)
    return [either_source([source, *others]), source] if others else [source]


def _longest_printed_list(column: pl.Series) -> int:
    """The most items in a cell, if every cell is a list of texts as Python prints it. Otherwise 0."""
    if column.dtype != pl.String or not str(column.first(ignore_nulls=True)).startswith("["):
        return 0
    if not (column.str.contains(_PRINTED_LIST).all() and column.str.starts_with("['").any()):
        return 0
    cells = list(structures_in(column))
    are_texts = all(isinstance(cell, list) and all(isinstance(each, str) for each in cell) for cell in cells)
    return max(map(len, cells)) if are_texts else 0


def _filling_gaps(table: Table, sources: Mapping[str, str], response: pl.Series) -> list[str]:
    """The columns of unknown meaning that are filled only in rows with no response."""
    answered = _is_filled(response)
    if answered.all() or not answered.any():
        return []
    for name in sources.keys() & {"messages", "tool_calls"}:
        if (column := table.get(sources[name])) is not None:
            answered |= _is_filled(column)
    columns = table.rows.columns
    used = {path for source in sources.values() for path in paths_in(source, columns)}
    group = column_in(sources["response"], columns)
    beside = [f"{group}.{key}" for key in table.keys(group)] if group and group not in used else []
    found = []
    for path in (*columns, *beside):
        if path in used or _REMARK.search(path) or (column := table.get(path)) is None:
            continue
        if column.dtype == pl.String or is_named_like("response", path):
            filled = _is_filled(column)
            if filled.any() and not (filled & answered).any():
                found.append(path)
    return found


def _is_filled(column: pl.Series) -> pl.Series:
    return (column != "").fill_null(False) if column.dtype == pl.String else column.is_not_null()
