"""Evaluators as plain JSON values, for specs, stored runs and saved rubrics."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evalkit.criteria.custom import Rubric, evaluator
from evalkit.criteria.evaluator import Evaluator, PerColumn, PerRow, Prompted, Scale
from evalkit.criteria.exact.settings import COMMON, Metric
from evalkit.criteria.expressions import Expression, read_expression, write_expression
from evalkit.criteria.function_names import find_function, name_of
from evalkit.errors import SettingError, did_you_mean


def to_spec(source: Evaluator) -> str | dict[str, Any]:
    """An unchanged built-in as its name; any other evaluator as a dict that `from_spec` reads.

    >>> to_spec(evaluator("f1")), to_spec(evaluator("f1", threshold=0.8))
    ('f1', {'builtin': 'f1', 'threshold': 0.8})
    """
    method, common = source.method, {key: getattr(source, key) for key in COMMON}
    if base := _builtin_behind(source):
        changes = {key: value for key, value in common.items() if value != getattr(base, key)}
        if isinstance(method, PerColumn) and isinstance(method.compute, Metric):
            changes |= method.compute.settings
        if "higher_is_better" in changes:
            changes["threshold"] = source.threshold
        return {"builtin": base.name, **changes} if changes else base.name
    common["scopes"] = list(source.scopes)
    if isinstance(method, Prompted):
        return {"question": method.question, **common, **_rubric_settings(method, source.scale)}
    common["scale"] = {"kind": source.scale.kind, "low": source.scale.low, "high": source.scale.high}
    if isinstance(method, PerRow):
        return {"function": name_of(method.function), **common}
    compute = method.compute
    return {
        "expression": write_expression(compute.expression) if isinstance(compute, Expression) else None,
        **common,
    }


def from_spec(value: Any, folder: Path | None = None) -> Evaluator:
    """The evaluator that a name, "module:function" or a dict describes. Its module may be in `folder`."""
    if isinstance(value, Evaluator):
        return value
    if isinstance(value, str):
        return evaluator(find_function(value, folder) if ":" in value else value)
    if not isinstance(value, Mapping):
        raise SettingError(f"An evaluator is written as a name or a mapping, not {value!r}.")
    settings = {str(key): setting for key, setting in value.items()}
    if isinstance(settings.get("scale"), Mapping):
        settings["scale"] = _scale(settings["scale"])
    if "builtin" in settings:
        return evaluator(str(settings.pop("builtin")), **settings)
    if "function" in settings:
        found = find_function(str(settings.pop("function")), folder)
        if isinstance(found, Evaluator) and isinstance(found.method, PerRow):
            # Made afresh from its function, because a finished evaluator takes no new scale or scopes.
            settings = {key: getattr(found, key) for key in (*COMMON, "scale", "scopes")} | settings
            found = found.method.function
        return evaluator(found, **settings)
    if "expression" in settings:
        return evaluator(read_expression(settings.pop("expression"), settings.get("name", "it")), **settings)
    if "question" in settings and "name" in settings:
        known = inspect.signature(Rubric).parameters
        if unknown := sorted(settings.keys() - known):
            raise SettingError(f"A rubric has no setting {unknown[0]!r}.{did_you_mean(unknown[0], known)}")
        return Rubric(**settings)
    if "name" in settings:
        return evaluator(str(settings.pop("name")), **settings)
    raise SettingError(
        f"{dict(value)!r} does not say which evaluator it is. "
        "Give it 'builtin', 'function', or a rubric's 'name' and 'question'."
    )


def _builtin_behind(source: Evaluator) -> Evaluator | None:
    # The catalogue reads saved rubrics, which are parsed here.
    from evalkit.criteria.catalogue import builtins

    method = source.method
    if isinstance(method, PerColumn) and isinstance(method.compute, Metric):
        return builtins()[method.compute.name]
    return next((builtin for builtin in builtins().values() if builtin.method == method), None)


def _rubric_settings(method: Prompted, scale: Scale) -> dict[str, Any]:
    settings: dict[str, Any] = {"not_applicable": method.not_applicable} if method.not_applicable else {}
    if method.levels:
        return {"levels": {str(score): meaning for score, meaning in method.levels.items()}, **settings}
    return {"scale": [scale.low, scale.high], **settings}


def _scale(written: Mapping[str, Any]) -> Scale:
    kind, ends = written.get("kind", "continuous"), (written.get("low"), written.get("high"))
    if kind not in ("boolean", "ordinal", "continuous") or not all(
        isinstance(e, int | float | None) for e in ends
    ):
        raise SettingError(f'{dict(written)!r} is not a scale. Write "boolean" or [low, high].')
    return Scale(kind, *ends)
