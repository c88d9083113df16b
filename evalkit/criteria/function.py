"""A user's function as an evaluator: the fields that it reads, its arguments, and what it returns."""

import inspect
import re
import reprlib
import typing
from collections.abc import Callable, Mapping
from dataclasses import replace
from decimal import Decimal
from enum import Enum
from functools import partial
from numbers import Real
from types import NoneType, SimpleNamespace, UnionType
from typing import Any, Literal

import numpy as np
from pydantic import TypeAdapter, ValidationError

from evalkit.criteria.evaluator import (
    ANY_CATEGORY,
    ANY_NUMBER,
    BOOLEAN,
    Evaluator,
    Measure,
    PerRow,
    Scale,
    Verdict,
)
from evalkit.errors import RowError, SettingError, storable

_PROVISIONAL = Scale("continuous", provisional=True)
_CATEGORY = re.compile(r"(?![-+]?[\d.,]+%?$).{1,100}")
_SHAPES = "Return a bool, a number or a category, alone or as (score, reason); None skips the row."


def from_function(function: Callable[..., Any], name: str | None, scale: Scale | None) -> Evaluator:
    """Its parameters name the fields that it reads, and its return annotation gives the scale."""
    inner = getattr(function, "func", function)
    name = name or getattr(inner, "__name__", type(inner).__name__)
    if name == "<lambda>":
        raise SettingError('A lambda has no name for its columns. Give one: ek.evaluator(..., name="short").')
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        parameters = {}.values()
    bound = function.keywords if isinstance(function, partial) else {}
    fields = [
        p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) and p.name not in bound
    ]
    if not fields or any(p.kind is p.POSITIONAL_ONLY for p in parameters):
        raise SettingError(
            f"{name} has to name the fields that it reads as parameters, as in def {name}(response, context)."
        )
    return Evaluator(
        name=str(name),
        description=(inspect.getdoc(inner) or "").partition("\n")[0],
        scale=scale or _scale(_hint(function, inspect.signature(function).return_annotation)) or _PROVISIONAL,
        threshold=1 if scale and scale.passing else None,
        method=PerRow(function),
        needs=tuple(p.name for p in fields if p.default is p.empty),
        optional=tuple(p.name for p in fields if p.default is not p.empty),
    )


def typed_call(function: Callable[..., Any]) -> Callable[[dict[str, Any]], Any]:
    """A function that calls `function` on a row. Text for an int, float or bool is converted, or raises RowError.

    A number for a str becomes text, since a file does not say whether 42 is a count or a code.

    >>> def is_good(label: int, checked: bool | None) -> bool:
    ...     return label == 1 and bool(checked)
    >>> typed_call(is_good)({"label": "1", "checked": "TRUE"})
    True
    """
    wanted: dict[str, tuple[str, TypeAdapter[Any]]] = {}
    texts = set()
    for name, parameter in inspect.signature(function).parameters.items():
        hint = _hint(function, parameter.annotation)
        options = typing.get_args(hint) if typing.get_origin(hint) in (typing.Union, UnionType) else [hint]
        kinds = [kind for kind in options if kind is not NoneType]
        if kinds == [str]:
            texts.add(name)
        elif kinds and all(kind in (int, float, bool) for kind in kinds):
            wanted[name] = " or ".join(kind.__name__ for kind in kinds), TypeAdapter(hint)

    def converted(name: str, value: Any) -> Any:
        if name in texts and type(value) in (int, float):
            return str(value).removesuffix(".0")
        if name not in wanted or not isinstance(value, str):
            return value
        kind, adapter = wanted[name]
        try:
            return adapter.validate_python(value.strip()) if value.strip() else None
        except ValidationError:
            raise RowError(
                f"{name} is {reprlib.repr(value)}, which is no {kind}. Correct the cell, or annotate {name}: str."
            ) from None

    return lambda row: function(**{name: converted(name, value) for name, value in row.items()})


def verdict_of(evaluator: Measure, returned: Any) -> Verdict:
    """What a function returned, as a cell. A value that is no score on the scale is that row's error."""
    score, reason, at = returned, None, None
    if isinstance(returned, Mapping) and "score" in returned:
        score, reason, at = returned["score"], returned.get("reason"), returned.get("at")
    elif isinstance(returned, tuple | list) and len(returned) == 2 and isinstance(returned[1], str | None):
        score, reason = returned
    reason = None if reason is None else str(reason)
    if score is None:
        return Verdict(None, reason or f"{evaluator.name} returned None.", "skipped")
    is_text = isinstance(score, str | Enum) and not isinstance(score, int)
    if evaluator.scale.kind == "categorical" or (is_text and evaluator.scale.provisional):
        category, known = _category(score) if is_text else "", evaluator.scale.categories
        if category in known or (not known and _CATEGORY.fullmatch(category)):
            return evaluator.scale.verdict(category, reason)
        wanted = f"one of: {evaluator.scale}" if known else "a short name on one line, and no number as text"
        return Verdict(
            None, f"{evaluator.name} returned {reprlib.repr(returned)}. A category is {wanted}.", "error"
        )
    if not isinstance(score, Real | Decimal | np.bool_):
        return Verdict(None, f"{evaluator.name} returned {reprlib.repr(returned)}. {_SHAPES}", "error")
    number, scale = float(score), evaluator.scale
    if scale.kind == "boolean" and number not in (0, 1):
        problem = "not True or False. Annotate the function with -> float if it gives numbers"
    elif number not in scale:
        problem = f"which is not on its scale ({scale})"
    elif at is not None and (not isinstance(at, int | np.integer) or not 0 <= at < 2**31):
        problem = f"with at={reprlib.repr(at)}, which is not the index of a message"
    else:
        return Verdict(
            number, reason, boolean=isinstance(score, bool | np.bool_), at=None if at is None else int(at)
        )
    return Verdict(None, f"{evaluator.name} returned {number:g}, {problem}.", "error")


def _category(value: str | Enum) -> str:
    if isinstance(value, Enum):
        value = value.value if isinstance(value.value, str) else value.name
    return storable(value).strip()


def _hint(function: Callable[..., Any], annotation: Any) -> Any:
    """One annotation, resolved alone: others may name what was imported only for type checking."""
    holder = SimpleNamespace(__annotations__={"hint": annotation})
    names = getattr(inspect.unwrap(getattr(function, "func", function)), "__globals__", {})
    try:
        return typing.get_type_hints(holder, {**vars(typing), **names})["hint"]
    except (NameError, AttributeError, SyntaxError, TypeError):
        return None


def _scale(hint: Any) -> Scale | None:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, UnionType):
        scales = {_scale(argument) for argument in arguments if argument is not NoneType} - {None}
        return ANY_NUMBER if len(scales) > 1 else next(iter(scales), None)
    if origin is tuple:
        return _scale(arguments[0])
    if origin is Literal and all(isinstance(value, int) for value in arguments):
        return BOOLEAN if set(arguments) == {0, 1} else Scale("ordinal", min(arguments), max(arguments))
    if origin is Literal:
        return replace(ANY_CATEGORY, categories=tuple(value for value in arguments if isinstance(value, str)))
    if isinstance(hint, type) and issubclass(hint, Enum) and not issubclass(hint, int):
        return replace(ANY_CATEGORY, categories=tuple(map(_category, hint)))
    if hint is str:
        return ANY_CATEGORY
    if hint in (bool, np.bool_):
        return BOOLEAN
    return ANY_NUMBER if isinstance(hint, type) and issubclass(hint, Real) else None
