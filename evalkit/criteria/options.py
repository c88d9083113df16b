"""The options that several kinds of evaluator share: name, threshold, direction, scale and scopes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Literal, get_args

from evalkit.criteria.evaluator import ANY_CATEGORY, BOOLEAN, Evaluator, Scale
from evalkit.data.messages.schema import Scope
from evalkit.errors import SettingError
from evalkit.settings import as_list, validated

ScaleSetting = Scale | Literal["boolean"] | Sequence[float]
# The options that every evaluator takes.
COMMON = ("name", "description", "version", "threshold", "higher_is_better")
# The default of an option for which None means something, as threshold=None means no pass or fail.
NOT_GIVEN: Any = ...


def with_options(base: Evaluator, given: Mapping[str, Any]) -> Evaluator:
    """A copy with those of the `COMMON` options that are given."""
    changes = {
        key: validated(given[key], str, f"An evaluator's {key}")
        for key in ("name", "description", "version")
        if given.get(key) is not None
    }
    higher = given.get("higher_is_better", base.higher_is_better)
    if not isinstance(higher, bool):
        raise SettingError(f"higher_is_better is True or False, not {higher!r}.")
    threshold = given.get("threshold", NOT_GIVEN)
    if threshold is NOT_GIVEN:
        # At the other end of a yes-or-no scale, the old threshold would pass every row.
        turned = base.scale.kind == "boolean" and higher != base.higher_is_better
        threshold = int(higher) if turned else base.threshold
    elif threshold is not None:
        threshold = read_number(threshold, f"{changes.get('name', base.name)}'s threshold")
    return replace(base, **changes, threshold=threshold, higher_is_better=higher, alignment=None)


def read_scale(given: ScaleSetting | Mapping[str, Any] | None) -> Scale | None:
    if given is None or isinstance(given, Scale):
        return given
    if given == "boolean":
        return BOOLEAN
    if isinstance(given, Mapping):
        scale: Scale = validated({"kind": "continuous", **given}, Scale | None, "The scale")
        return scale
    if isinstance(given, tuple | list) and len(given) == 2:
        low, high = (read_number(end, "Each end of a scale") for end in given)
        if low < high:
            return Scale("continuous", low, high)
    raise SettingError(f'A scale is "boolean" or (low, high) with low under high, not {given!r}.')


def category_scale(categories: Any, passing: Any, known: Scale | None = None) -> Scale:
    """The scale of these categories, or else of the `known` ones, with those that pass."""
    names, passes = (
        tuple(given if isinstance(given, Mapping) else as_list(given)) for given in (categories, passing)
    )
    if others := [name for name in (*names, *passes) if not isinstance(name, str)]:
        raise SettingError(
            f"A category is text, not {others[0]!r}. In YAML, put quotes around yes, no, null and numbers."
        )
    is_distinct = len({name.strip().casefold() for name in names} - {""}) == len(names)
    if categories is not None and (len(names) < 2 or not is_distinct):
        raise SettingError(
            'Give two or more different categories, as in categories=["wrong", "late", "fine"].'
        )
    names = names or (known.categories if known else ())
    if names and (unknown := [name for name in passes if name not in names]):
        raise SettingError(
            f"passing names {unknown[0]!r}, which is no category. They are: {', '.join(names)}."
        )
    return replace(ANY_CATEGORY, categories=names, passing=passes)


def read_scopes(given: Scope | Sequence[Scope] | None, fields: Sequence[str]) -> tuple[Scope, ...]:
    """The scopes given. By default both, unless the evaluator reads a field that only a turn has."""
    if given is None:
        one_turn = not fields or {"query", "response", "history", "media"} & set(fields)
        return ("turn",) if one_turn else ("turn", "conversation")
    scopes = as_list(given)
    if not scopes or any(scope not in get_args(Scope) for scope in scopes):
        raise SettingError(f'scopes is "turn", "conversation" or a list of both, not {given!r}.')
    return tuple(scope for scope in get_args(Scope) if scope in scopes)


def read_number(value: Any, what: str) -> float:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise SettingError(f"{what} has to be a number, not {value!r}.")
    return int(float(value)) if float(value).is_integer() else float(value)
