"""An exact metric's settings: the keyword-only parameters of its function."""

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from evalkit.criteria.evaluator import Evaluator, PerColumn
from evalkit.criteria.options import COMMON
from evalkit.errors import SettingError
from evalkit.settings import check_names, validated


@dataclass(frozen=True)
class Metric:
    """A built-in's function with the settings that the user chose, as JSON values."""

    name: str
    function: Callable[..., pl.DataFrame]
    # The field that a setting stands in for: given one pattern, the data needs no column of them.
    replaces: Mapping[str, str] = field(default_factory=dict, hash=False)
    settings: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __call__(self, fields: pl.DataFrame) -> pl.DataFrame:
        return self.function(fields, **self.settings)


def metric_of(evaluator: Evaluator) -> Metric | None:
    """The exact metric that an evaluator computes, if it is one."""
    compute = evaluator.method.compute if isinstance(evaluator.method, PerColumn) else None
    return compute if isinstance(compute, Metric) else None


def configure(base: Evaluator, settings: Mapping[str, Any]) -> Evaluator:
    """A copy of `base` with these settings, which are checked now rather than in the middle of a run."""
    metric = metric_of(base)
    parameters = dict(list(inspect.signature(metric.function).parameters.items())[1:]) if metric else {}
    check_names(base.name, settings, [*parameters, *COMMON])
    if not settings or not metric:
        return base
    checked = dict(metric.settings)
    for key, value in settings.items():
        checked[key] = _as_json(value, parameters[key].annotation, f"{base.name}'s setting {key!r}")
    metric = replace(metric, settings=checked)
    needs = [need for need in base.needs if need not in metric.replaces.values()]
    needs += [need for key, need in metric.replaces.items() if checked.get(key) is None]
    made = replace(base, method=PerColumn(metric), needs=tuple(needs))
    # Scoring no rows compiles a pattern or schema, and so finds what is wrong with it.
    metric(pl.DataFrame(schema=dict.fromkeys(made.fields, pl.String)))
    return made


def setting_for(evaluator: Evaluator, need: str) -> str | None:
    """The setting that can stand in for a field, as one pattern does for a column of them."""
    replaces = metric.replaces if (metric := metric_of(evaluator)) else {}
    return next((setting for setting, name in replaces.items() if name == need), None)


def _as_json(value: Any, annotation: Any, what: str) -> Any:
    if hasattr(value, "model_json_schema"):
        value = value.model_json_schema()
    try:
        return json.loads(json.dumps(validated(value, annotation, what)))
    except (TypeError, ValueError) as error:
        raise SettingError(f"{what} has to be made of JSON values. {error}.") from None
