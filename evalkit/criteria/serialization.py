"""Evaluators as plain JSON values, for specs, stored runs and saved rubrics."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from evalkit.criteria.built_ins import builtins, find_builtin
from evalkit.criteria.catalogue import ALIGNED, find
from evalkit.criteria.custom import resolve
from evalkit.criteria.evaluator import Evaluator, PerRow, Prompted, Scale
from evalkit.criteria.exact.configure import metric_of
from evalkit.criteria.expression import Expression, read_expression, write_expression
from evalkit.criteria.function_names import find_function
from evalkit.criteria.options import COMMON
from evalkit.criteria.rubric import Rubric
from evalkit.errors import SettingError
from evalkit.models.model import Model
from evalkit.models.settings import NEVER_STORED
from evalkit.secrets import HIDDEN, has_variable, is_secret_name
from evalkit.settings import from_settings, name_of
from evalkit.store import rubrics
from evalkit.store.workspace import workspace


def to_spec(source: Evaluator) -> str | dict[str, Any]:
    """An unchanged built-in as its name; any other evaluator as a dict that `from_spec` reads.

    >>> to_spec(resolve("f1")), to_spec(resolve("f1", {"threshold": 0.8}))
    ('f1', {'builtin': 'f1', 'threshold': 0.8})
    """
    method, common = source.method, {key: getattr(source, key) for key in COMMON}
    metric = metric_of(source)
    plain, guided = method, {}
    if isinstance(method, Prompted):
        plain = replace(method, guidance=None, examples=())
        judge = source.judge.to_spec() if isinstance(source.judge, Model) else source.judge
        guided = {"guidance": method.guidance, "examples": list(map(dict, method.examples)), "judge": judge}
        guided = {key: value for key, value in guided.items() if value}
    same = (builtin for builtin in builtins().values() if builtin.method == plain)
    if base := builtins()[metric.name] if metric else next(same, None):
        changes = {key: value for key, value in common.items() if value != getattr(base, key)}
        changes |= metric.settings if metric else guided
        if "higher_is_better" in changes:
            changes["threshold"] = source.threshold
        return {"builtin": base.name, **changes} if changes else base.name
    common["scopes"] = list(source.scopes)
    if isinstance(method, Prompted):
        return {"question": method.question, **common, **_rubric_settings(method, source.scale), **guided}
    common["scale"] = {
        key: list(value) if isinstance(value, tuple) else value
        for key, value in vars(source.scale).items()
        if value is not False and value != ()
    }
    if isinstance(method, PerRow):
        return {"function": name_of(method.function), **common}
    compute = method.compute
    return {
        "expression": write_expression(compute.expression) if isinstance(compute, Expression) else None,
        **common,
    }


def from_spec(value: Any, folder: Path | None = None) -> Evaluator:
    """The evaluator that a name, "module:function" or a dict describes. Its module may be in `folder`."""
    if isinstance(value, str | Evaluator):
        return resolve(find_function(value, folder) if isinstance(value, str) and ":" in value else value)
    if not isinstance(value, Mapping):
        raise SettingError(f"An evaluator is written as a name or a mapping, not {value!r}.")
    options = dict(value)
    if "judge" in options:
        options["judge"] = read_model(options["judge"], folder)
    if "builtin" in options:
        return resolve(str(options.pop("builtin")), options)
    if "function" in options:
        found = find_function(str(options.pop("function")), folder)
        if isinstance(found, Evaluator) and isinstance(found.method, PerRow):
            # Made afresh from its function, because a finished evaluator takes no new scale or scopes.
            options = {key: getattr(found, key) for key in (*COMMON, "scale", "scopes")} | options
            found = found.method.function
        return resolve(found, options)
    if "expression" in options:
        return resolve(read_expression(options.pop("expression"), options.get("name", "it")), options)
    if "question" in options:
        return from_settings(Rubric, options, "A rubric")
    if "name" in options:
        return resolve(str(options.pop("name")), options)
    raise SettingError(
        f"{dict(value)!r} does not say which evaluator it is. "
        "Give it 'builtin', 'function', or a rubric's 'name' and 'question'."
    )


def read_model(written: Any, folder: Path | None = None) -> Any:
    """A mapping as a Model. Anything else, such as a model's name, is left to whoever takes the model."""
    if not isinstance(written, Mapping):
        return written
    for name in written.keys() & NEVER_STORED:
        raise SettingError(
            f"A spec cannot hold a model's {name!r}, since specs are stored and shared. "
            "Put the key in an environment variable, and name that in 'api_key_env'."
        )
    model = from_settings(Model, written, "A model", function=lambda name: find_function(str(name), folder))
    for name, value in (model.headers or {}).items():
        if is_secret_name(name) and value != HIDDEN and not has_variable(value):
            raise SettingError(
                f"A spec cannot hold the value of the header {name}, since specs are stored and shared. "
                "Put it in an environment variable, and write that as ${NAME}."
            )
    return model


def save_rubric(rubric: Evaluator) -> Evaluator:
    """Keep `rubric` in the workspace, and return it with its version.

    From then on "name" means its newest version, and "name@2" one version for good. Saving a changed rubric
    adds a version and never overwrites one; saving the newest again changes nothing. Its own `judge` is not saved.
    """
    if not isinstance(rubric, Evaluator) or not isinstance(rubric.method, Prompted):
        raise SettingError(
            "Only a rubric can be saved. Keep a function in a module, and name it as module:function."
        )
    if find_builtin(rubric.name) or rubric.name.lower().startswith("builtin."):
        raise SettingError(f"{rubric.name} names a built-in evaluator. Save the rubric under another name.")
    return save_version(rubric)


def save_version(rubric: Evaluator, notes: Mapping[str, Any] | None = None) -> Evaluator:
    """Save a rubric as the next version of its name. `notes` go in the file, for whoever reads it."""
    # A workspace may be shared, and its files must not decide where someone else's rows and keys are sent.
    home, saved = workspace(), replace(rubric, judge=None)
    prefix = ALIGNED if find_builtin(rubric.name) else ""
    with rubrics.locked(home):
        newest = max(rubrics.versions(home, rubric.name), default=0)
        if newest and (last := find(f"{rubric.name}@{prefix}{newest}")) == replace(
            saved, version=last.version
        ):
            return replace(rubric, version=last.version)
        version = f"{prefix}{newest + 1}"
        spec = to_spec(replace(saved, version=version))
        assert isinstance(spec, dict)
        rubrics.write(home, spec | ({"notes": notes} if notes else {}), rubric.name, str(newest + 1))
    return replace(rubric, version=version)


def _rubric_settings(method: Prompted, scale: Scale) -> dict[str, Any]:
    settings: dict[str, Any] = {"not_applicable": method.not_applicable} if method.not_applicable else {}
    if method.categories:
        return {"categories": dict(method.categories), "passing": list(scale.passing), **settings}
    if method.levels:
        return {"levels": {str(score): meaning for score, meaning in method.levels.items()}, **settings}
    return {"scale": [scale.low, scale.high], **settings}
