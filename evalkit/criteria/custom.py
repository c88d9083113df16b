"""Users' own evaluators: a row function, a polars expression, a rubric, or a built-in with other settings."""

import inspect
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any, Literal, get_args, overload

import polars as pl

from evalkit.criteria.evaluator import Evaluator, PerColumn, PerRow, Prompted, Scale
from evalkit.criteria.exact.settings import COMMON, configure
from evalkit.criteria.expressions import Expression, expression_scale, fields_of
from evalkit.criteria.returns import BOOLEAN, scale_of
from evalkit.criteria.returns import verdict_of as verdict_of
from evalkit.data.fields.aliases import MEANINGS, normal
from evalkit.data.fields.placeholders import ITEM, PLACEHOLDER, names_in, substitute
from evalkit.data.messages.schema import Scope
from evalkit.errors import SettingError, did_you_mean

ScaleSetting = Scale | Literal["boolean"] | Sequence[float]
Source = Callable[..., Any] | pl.Expr | Evaluator | str

# None is a threshold of its own (no pass or fail), so "not given" needs another mark.
_USUAL: Any = ...


@overload
def evaluator(source: Source, /, **settings: Any) -> Evaluator: ...
@overload
def evaluator(**settings: Any) -> Callable[[Source], Evaluator]: ...
def evaluator(source: Source | None = None, /, **settings: Any) -> Evaluator | Callable[[Source], Evaluator]:
    """Make an evaluator from a row function, a polars expression, or a built-in's name.

    A function's parameters name the fields that it reads, and its return type gives the scale. It returns a
    bool or a number, alone or as `(score, reason)`; None skips the row. A number has no pass or fail unless
    you give a threshold.

    Any evaluator takes `name`, `description`, `version`, `threshold` and `higher_is_better`. Functions and
    expressions also take `scale` ("boolean" or `(low, high)`) and `scopes`. Some built-ins have settings
    of their own.

    >>> @evaluator
    ... def cites_order(response: str) -> bool:
    ...     return "#" in response
    >>> cites_order.needs, cites_order.threshold
    (('response',), 1)
    >>> evaluator(pl.col("response").str.len_chars() < 400, name="short").scale.kind
    'boolean'
    >>> evaluator("f1", threshold=0.8).threshold
    0.8
    """
    if source is None:
        return partial(evaluator, **settings)
    if isinstance(source, str):
        # The catalogue reads saved rubrics, which are built here.
        from evalkit.criteria.catalogue import resolve

        source = resolve(source)
    if isinstance(source, Evaluator):
        common = {key: settings.pop(key) for key in COMMON if key in settings}
        return _described(configure(source, settings), **common)
    if unknown := sorted(settings.keys() - {*COMMON, "scale", "scopes"}):
        known = (*COMMON, "scale", "scopes")
        raise SettingError(
            f"ek.evaluator has no setting {unknown[0]!r}. It has: {', '.join(known)}."
            + did_you_mean(unknown[0], known)
        )
    scale, scopes = _scale(settings.pop("scale", None)), settings.pop("scopes", None)
    if isinstance(source, pl.Expr):
        made = _from_expression(source, settings.get("name"), scale)
    elif callable(source):
        made = _from_function(source, settings.get("name"), scale)
    else:
        raise SettingError(
            f"ek.evaluator takes a function, a polars expression or a built-in's name, not {source!r}."
        )
    threshold = 1 if made.scale.kind == "boolean" else None
    return _described(replace(made, threshold=threshold, scopes=_scopes(scopes, made.fields)), **settings)


def Rubric(
    name: str,
    question: str,
    levels: Mapping[Any, str] | None = None,
    *,
    scale: ScaleSetting | None = None,
    threshold: float | None = _USUAL,
    higher_is_better: bool = True,
    not_applicable: str | None = None,
    scopes: Scope | Sequence[Scope] | None = None,
    description: str = "",
    version: str | int = "1",
) -> Evaluator:
    """An evaluator that a judge scores by your question. `{{field}}` names a field for the judge to read.

    With `levels` the judge picks one of them; with `scale=(low, high)`, any number in that range; with
    neither it answers yes (1) or no (0). The threshold is the middle of the scale unless you give one.
    `not_applicable` describes the rows that the judge may skip.

    >>> polite = Rubric("polite", "Is {{response}} polite?", levels={0: "rude", 1: "polite"})
    >>> polite.needs, polite.scale.kind, polite.threshold
    (('response',), 'boolean', 1)
    """
    if not isinstance(question, str) or not question.strip():
        raise SettingError(f'{name} needs a question, such as "Is {{{{response}}}} polite?".')
    span = _scale(scale)
    if levels is None and span in (None, BOOLEAN):
        levels = {0: "No.", 1: "Yes."}
    elif levels is not None and span is not None:
        raise SettingError(f"{name} has both levels and a scale. Give one: the levels set their own scale.")
    steps = {} if levels is None else _levels(name, levels)
    if steps:
        span = BOOLEAN if set(steps) == {0, 1} else Scale("ordinal", min(steps), max(steps))
    if span is None or span.low is None or span.high is None:
        raise SettingError(f"{name} needs a scale with both ends, such as scale=(0, 10).")
    wording = " ".join([question, *steps.values(), not_applicable or ""])
    for word in re.findall(r"\{\s*(?:item\.|data\.)?(\w+)\s*\}", PLACEHOLDER.sub("", wording)):
        if known := MEANINGS.get(normal(word)):
            raise SettingError(
                f"{name} has {{{word}}} in single braces, so the judge would not be given that field. "
                f"Write {{{{{known[0]}}}}}. In an f-string, double the braces again."
            )
    named = tuple(dict.fromkeys(name.removeprefix(ITEM) for name in names_in(wording)))
    scopes = _scopes(scopes, named)
    needs = named or (("response",) if scopes == ("turn",) else ("messages",))
    question = substitute(question, lambda field: "{{" + field.removeprefix(ITEM) + "}}")
    made = Evaluator(
        name=_text("name", name),
        scale=span,
        threshold=1 if span == BOOLEAN else (span.low + span.high) / 2,
        method=Prompted(question, steps, not_applicable=not_applicable),
        needs=needs,
        optional=("query",) if not named and scopes == ("turn",) else (),
        scopes=scopes,
    )
    return _described(
        made,
        description=description or question,
        version=version,
        threshold=threshold,
        higher_is_better=higher_is_better,
    )


def _described(base: Evaluator, **given: Any) -> Evaluator:
    """A copy with the settings that every evaluator takes."""
    changes: dict[str, Any] = {
        key: _text(key, given[key])
        for key in ("name", "description", "version")
        if given.get(key) is not None
    }
    higher = given.get("higher_is_better", base.higher_is_better)
    if not isinstance(higher, bool):
        raise SettingError(f"higher_is_better is True or False, not {higher!r}.")
    threshold = given.get("threshold", _USUAL)
    if threshold is _USUAL:
        # At the other end of a yes-or-no scale, the old threshold would pass every row.
        turned = base.scale.kind == "boolean" and higher != base.higher_is_better
        threshold = int(higher) if turned else base.threshold
    elif threshold is not None:
        threshold = _number(threshold, f"{changes.get('name', base.name)}'s threshold")
    return replace(base, **changes, threshold=threshold, higher_is_better=higher)


def _from_function(function: Callable[..., Any], name: str | None, scale: Scale | None) -> Evaluator:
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
        name=_text("name", name),
        description=(inspect.getdoc(inner) or "").partition("\n")[0],
        scale=scale or scale_of(function),
        threshold=None,
        method=PerRow(function),
        needs=tuple(p.name for p in fields if p.default is p.empty),
        optional=tuple(p.name for p in fields if p.default is not p.empty),
    )


def _from_expression(expression: pl.Expr, name: str | None, scale: Scale | None) -> Evaluator:
    needs = fields_of(expression)
    name = name or expression.meta.output_name()
    if name in (*needs, "literal"):
        raise SettingError('An expression needs a name for its columns: ek.evaluator(..., name="short").')
    scale = scale or expression_scale(expression)
    method = PerColumn(Expression(expression, scale))
    return Evaluator(name=_text("name", name), scale=scale, threshold=None, method=method, needs=needs)


def _scale(given: ScaleSetting | None) -> Scale | None:
    if given is None or isinstance(given, Scale):
        return given
    if given == "boolean":
        return BOOLEAN
    if isinstance(given, tuple | list) and len(given) == 2:
        low, high = (_number(end, "Each end of a scale") for end in given)
        if low < high:
            return Scale("continuous", low, high)
    raise SettingError(f'A scale is "boolean" or (low, high) with low under high, not {given!r}.')


def _scopes(given: Scope | Sequence[Scope] | None, fields: Sequence[str]) -> tuple[Scope, ...]:
    if given is None:
        one_turn = not fields or {"query", "response", "history", "media"} & set(fields)
        return ("turn",) if one_turn else ("turn", "conversation")
    scopes = tuple(given) if isinstance(given, tuple | list) else (given,)
    if not scopes or any(scope not in get_args(Scope) for scope in scopes):
        raise SettingError(f'scopes is "turn", "conversation" or a list of both, not {given!r}.')
    return tuple(scope for scope in get_args(Scope) if scope in scopes)


def _levels(name: str, given: Mapping[Any, str]) -> dict[float, str]:
    advice = 'Give two or more, from score to meaning: levels={0: "rude", 1: "polite"}.'
    try:
        # JSON turns every key into text.
        levels = {_number(float(score), "A level"): meaning for score, meaning in given.items()}
    except (AttributeError, TypeError, ValueError):
        raise SettingError(f"{name}'s levels cannot be read. {advice}") from None
    if any(isinstance(meaning, bool) for meaning in levels.values()):
        raise SettingError(
            f"{name}'s levels need text for their meanings. YAML reads a bare yes or no as true or false, "
            'so put them in quotes: {0: "no", 1: "yes"}.'
        )
    if len(levels) < 2 or not all(
        isinstance(meaning, str) and meaning.strip() for meaning in levels.values()
    ):
        raise SettingError(f"{name}'s levels are incomplete. {advice}")
    return dict(sorted(levels.items()))


def _number(value: Any, what: str) -> float:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise SettingError(f"{what} has to be a number, not {value!r}.")
    return int(float(value)) if float(value).is_integer() else float(value)


def _text(key: str, value: Any) -> str:
    if not isinstance(value, str | int):
        raise SettingError(f"An evaluator's {key} has to be text, not {value!r}.")
    return str(value)
