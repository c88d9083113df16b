"""Reading the fields of rows, once their columns are known."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import polars as pl

from evalkit.data.columns import cells_of, column_of, frame_of, plainly_named
from evalkit.data.fields.aliases import FIELDS, normal
from evalkit.data.fields.column_paths import Table, paths_in
from evalkit.data.fields.ground_truth import is_plural, lists_alternatives, printed_list, read_ground_truth
from evalkit.data.fields.matching import FieldMap
from evalkit.data.fields.row_turn import (
    contexts_by_turn,
    read_answers,
    read_calls,
    read_scripted_turns,
    read_text_or_messages,
    turn_fields,
)
from evalkit.data.fields.text_cells import as_passages, as_text, may_hold_structure, passages
from evalkit.data.garbage import collector_paused
from evalkit.data.json_values import structure, to_text
from evalkit.data.limits import refusing_deep_cells
from evalkit.data.messages.inline_steps import REASONING_MARK, without_inline_steps, without_reasoning
from evalkit.data.messages.media_parts import media_list, read_media
from evalkit.data.messages.normalize import read_messages
from evalkit.data.messages.schema import MEDIA, MESSAGES, TOOL_CALLS, TOOL_DEFINITIONS, Scope
from evalkit.data.messages.tool_calls import read_expected_calls, read_tool_definitions
from evalkit.data.messages.turns import last_turn, turns_of
from evalkit.errors import DataError


def _unless_blank(reader: Callable[[Any], Any]) -> Callable[[Any], Any]:
    # An empty list says that there are no calls, whereas a blank cell says nothing.
    return lambda cell: None if cell is None or cell == "" else reader(cell)


TURN_TYPES: dict[str, pl.DataType] = {
    "query": pl.String(),
    "response": pl.String(),
    "messages": MESSAGES,
    "history": MESSAGES,
    "media": MEDIA,
    "tool_calls": TOOL_CALLS,
    "pending": pl.Boolean(),
}
_READERS: dict[str, Callable[[Any], Any]] = {
    "query": partial(read_text_or_messages, role="user"),
    "response": partial(read_text_or_messages, role="assistant"),
    "messages": read_messages,
    "history": read_messages,
    "tool_calls": _unless_blank(read_calls),
    "image_url": partial(read_media, kind="image"),
    "audio_data": partial(read_media, kind="audio"),
    "media": media_list,
    "system_prompt": passages,
    "scripted_turns": read_scripted_turns,
}
# Rows exist as Python objects only this many at a time, which bounds memory and spares the garbage collector.
_SLICE = 250


@refusing_deep_cells()
@collector_paused()
def read_fields(
    rows: pl.DataFrame,
    fields: FieldMap,
    scope: Scope = "turn",
    *,
    unanswered: bool = False,
    offset: int = 0,
    only: Iterable[str] | None = None,
) -> pl.DataFrame:
    """One column for each available field, or for `only` some of them, in the standard shape.

    The turn is the last that the assistant answered or, with `unanswered`, the last that the user began.
    `offset` is the number of rows before these, for error messages.
    """
    columns = source_columns(rows, fields)
    wanted = set(fields.available)
    if scope == "conversation" and {"query", "response"} & wanted:
        wanted.add("messages")
    if only is not None:
        wanted &= set(only)
    if unanswered and fields.is_conversation:
        # These were copied from the last answered turn, which need not be the one to answer now.
        columns.pop("query", None)
    parts = {name: column for name, column in columns.items() if name in _READERS}
    names = wanted & TURN_TYPES.keys()
    # Text is enough unless it has a gap that messages or media could fill.
    is_flat = names <= parts.keys() & {"query", "response"} and not any(
        may_hold_structure(parts[name]).any()
        or (parts[name].has_nulls() and parts.keys() - {"query", "response"})
        or "scripted_turns" in parts
        for name in names
    )
    read: dict[str, pl.Series] = {}
    if not is_flat:
        read = _read_turns(
            parts, names, rows.height, offset, partial(turn_fields, scope=scope, unanswered=unanswered)
        )
    for name in wanted & columns.keys() - read.keys():
        read[name] = (
            _read_ground_truth(columns, offset)
            if name == "ground_truth"
            else _read_alone(name, columns[name], offset)
        )
    if "context" in wanted and fields.messages_have_context and "messages" in columns:
        own = read_cells(columns["messages"], partial(_context, scope=scope, unanswered=unanswered), offset)
        shared = read["context"].to_list() if "context" in read else [None] * rows.height
        read["context"] = pl.Series(
            [passages(list(pair)) for pair in zip(shared, own, strict=True)], dtype=pl.String
        )
    order = dict.fromkeys([*FIELDS, *fields.sources])
    return frame_of({name: read[name] for name in order if name in read}, rows.height)


def source_columns(rows: pl.DataFrame, fields: FieldMap) -> dict[str, pl.Series]:
    """Each field's cells as the data has them, in a column named for where they came from."""
    table, columns = Table(rows), {}
    for name, path in fields.sources.items():
        column = table.get(path)
        # A nested key can be missing from all the rows of one batch.
        columns[name] = (
            pl.Series(path, [None] * rows.height, pl.String)
            if column is None
            else plainly_named(column.alias(path))
        )
    return columns


def read_cells(column: pl.Series, reader: Callable[[Any], Any], offset: int = 0) -> list[Any]:
    """Each cell through a reader, whose error is given the row and column."""
    if column.dtype == MESSAGES and reader is read_messages:
        return [without_inline_steps(cell or []) for cell in cells_of(column)]
    values: list[Any] = []
    try:
        for cell in cells_of(column):
            values.append(reader(cell))
    except (DataError, RecursionError) as error:
        problem = error if isinstance(error, DataError) else "it is nested too deeply"
        raise DataError(
            f"Row {offset + len(values) + 1} of the column {column.name!r} cannot be read: {problem}. "
            "Correct or remove that row, or map the field to another column."
        ) from None
    return values


def _read_turns(
    parts: dict[str, pl.Series],
    names: set[str],
    height: int,
    offset: int,
    assemble: Callable[[dict[str, Any]], dict[str, Any]],
) -> dict[str, pl.Series]:
    for name in parts.keys() & {"query", "response"}:
        if not parts[name].dtype.is_nested():
            parts[name] = as_text(parts[name])
    pieces: dict[str, list[pl.Series]] = {name: [] for name in names}
    readers = _READERS | ({"response": read_answers} if "scripted_turns" in parts else {})
    for start in range(0, height or 1, _SLICE):
        cells = [
            read_cells(c.slice(start, _SLICE), readers[name], offset + start) for name, c in parts.items()
        ]
        turns = [assemble(dict(zip(parts, row, strict=True))) for row in zip(*cells, strict=True)]
        for name in names:
            pieces[name].append(column_of(name, [turn[name] for turn in turns], TURN_TYPES[name]))
    return {name: pl.concat(series, rechunk=True) for name, series in pieces.items()}


def _read_alone(name: str, column: pl.Series, offset: int) -> pl.Series:
    """A field that depends on no other."""
    if name == "context":
        return as_passages(column)
    if name == "response":
        return _after_reasoning(as_text(column))
    if name in ("query", "conversation_id"):
        return as_text(column)
    if name == "scripted_turns":
        return pl.Series(read_cells(column, read_scripted_turns, offset), dtype=pl.List(pl.String))
    if name == "tool_definitions":
        return _read_repeated(column, read_tool_definitions, TOOL_DEFINITIONS, offset)
    if name == "expected_tool_calls":
        return _read_repeated(column, _unless_blank(read_expected_calls), TOOL_CALLS, offset)
    if name in ("retrieved_documents", "retrieval_ground_truth"):
        return _read_repeated(
            column, _unless_blank(lambda cell: to_text(structure(cell))), pl.String(), offset
        )
    return column


def _read_repeated(
    column: pl.Series, reader: Callable[[Any], Any], shape: pl.DataType, offset: int
) -> pl.Series:
    """Reads a run of equal cells once: a dataset's rows mostly share their tools."""
    runs = column.rle_id()
    try:
        distinct = read_cells(column.filter(runs.is_first_distinct()), reader)
    except DataError:
        read_cells(column, reader, offset)
        raise
    return column_of(column.name, distinct, shape).gather(runs)


def _after_reasoning(texts: pl.Series) -> pl.Series:
    if not texts.str.contains(REASONING_MARK).any():
        return texts
    return pl.Series([text and without_reasoning(text) for text in texts], dtype=pl.String)


def _read_ground_truth(columns: dict[str, pl.Series], offset: int) -> pl.Series:
    column = columns["ground_truth"]
    path, blank = paths_in(column.name, ())[0], column.clear(len(column))
    if "expectedfacts" in map(normal, path.split(".")):
        return as_passages(column)
    if is_plural(path) and column.dtype == pl.String and column.str.contains(r"^[\[(]").any():
        column = pl.Series(column.name, [*map(printed_list, column)], pl.String)
    if not may_hold_structure(column).any():
        return _after_reasoning(as_text(column))
    responses = iter(read_cells(columns.get("response", blank), _written_answer, offset))
    scripts = iter(read_cells(columns.get("scripted_turns", blank), read_scripted_turns, offset))
    alternatives = lists_alternatives(path)

    def read(cell: Any) -> str | None:
        # A script may have a reference for each turn, and the row's query is its last.
        if (
            (script := next(scripts))
            and isinstance(listed := structure(cell), list)
            and len(listed) == len(script)
        ):
            cell = listed[-1]
        return read_ground_truth(cell, next(responses), alternatives=alternatives)

    return pl.Series(read_cells(column, read, offset), dtype=pl.String)


def _written_answer(cell: Any) -> str | None:
    answer = read_text_or_messages(cell, "assistant")
    return last_turn(answer).response if isinstance(answer, list) else answer


def _context(cell: Any, scope: Scope, unanswered: bool) -> str | None:
    contexts = contexts_by_turn(cell)
    if scope == "conversation":
        return passages(list(dict.fromkeys(contexts)))
    conversation = read_messages(cell)
    number = turns_of(conversation).index(last_turn(conversation, unanswered=unanswered))
    return contexts[min(number, len(contexts) - 1)]
