"""A target's set-up and tear-down, which give each row or conversation a state of its own."""

import copy
import inspect
import sqlite3
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
import polars as pl

from evalkit.criteria.function import typed_call
from evalkit.data.columns import cells_of
from evalkit.data.json_values import plain, structure
from evalkit.errors import MappingError, RowError, SettingError, did_you_mean
from evalkit.targets.return_values import as_records, json_copy
from evalkit.targets.session import STATE


def current_state() -> Any:
    """What the target's `setup` returned for the row or conversation that is being answered.

    Call it inside a target or a tool. It works in the tools of any framework, with no argument to pass along.
    """
    try:
        return STATE.get()
    except LookupError:
        raise SettingError(
            "There is no state here. ek.current_state() works inside a target, or its tools, that evalkit is "
            "running with ek.Target(..., setup=)."
        ) from None


class Setup:
    """Calls the set-up function with the columns that its parameters name."""

    def __init__(self, function: Callable[..., Any]) -> None:
        inner = inspect.unwrap(function)
        if inspect.isgeneratorfunction(inner) or inspect.isasyncgenfunction(inner):
            raise SettingError(
                "setup yields, as a fixture or a context manager does. Return the state instead, and move what "
                "follows the yield to teardown=."
            )
        self._call = typed_call(function)
        parameters = inspect.signature(function).parameters.values()
        self._takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters)
        self._named = {each.name: each for each in parameters if "VAR" not in each.kind.name}

    def check(self, columns: Collection[str]) -> None:
        for name, parameter in self._named.items():
            if name not in (*columns, "row", "conversation_id") and parameter.default is parameter.empty:
                raise MappingError(
                    f"setup needs the column {name!r}. The data has: {', '.join(columns) or 'no columns'}."
                    f"{did_you_mean(name, columns)} Give the parameter a default, or name it row to get all columns."
                )

    def rows(self, table: pl.DataFrame) -> list[dict[str, Any]]:
        """The cells of each row that the function reads."""
        wanted = [
            name for name in table.columns if name in self._named or self._takes_all or "row" in self._named
        ]
        cells = {name: cells_of(table[name]) for name in wanted}
        return [{name: column[place] for name, column in cells.items()} for place in range(table.height)]

    def bind(self, row: Mapping[str, Any], conversation_id: str) -> Callable[[], Any]:
        # A copy, so that two repeats of a scenario cannot share a list that one of them changes.
        row = {name: self._value(name, cell) for name, cell in copy.deepcopy(dict(row)).items()}
        given = {"row": row, **row, "conversation_id": conversation_id}
        # As with an evaluator, an empty cell leaves a parameter its default.
        named = {
            name: given[name]
            for name, parameter in self._named.items()
            if name in given and (given[name] is not None or parameter.default is parameter.empty)
        }
        rest = {name: cell for name, cell in row.items() if self._takes_all and name not in self._named}
        return partial(self._call, named | rest)

    def _value(self, name: str, cell: Any) -> Any:
        """A list or an object is given as one, also if the file held it as JSON text."""
        is_text = name in self._named and self._named[name].annotation in (str, "str")
        return cell if is_text else structure(cell)


def bind_teardown(function: Callable[..., Any], state: Any) -> Callable[[], Any]:
    return partial(function, state) if inspect.signature(function).parameters else function


def as_final_state(value: Any) -> Any:
    """A copy in JSON values. Raises RowError for an object, whose printed form would say nothing of its state."""
    try:
        return json_copy(msgspec.to_builtins(value, enc_hook=_as_builtin, str_keys=True))
    except (TypeError, ValueError, RecursionError) as error:
        raise RowError(
            f"The final state cannot be stored: {error}. Return lists, dicts, text and numbers."
        ) from None


def snapshot(state: Any) -> Any:
    """A copy of a state that is plain data, or else None."""
    with suppress(RowError):
        return as_final_state(state)
    return None


def _as_builtin(value: Any) -> Any:
    simpler = dict(value) if isinstance(value, sqlite3.Row) else plain(as_records(value))
    if simpler is value:
        raise TypeError(f"it holds a {type(value).__name__}")
    return simpler
