"""An evaluation as one validated value, which can be written to a file with no credential in it."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, get_args

import yaml

from evalkit.criteria import serialization as written
from evalkit.criteria.evaluator import Evaluator, PerRow
from evalkit.data.messages.schema import Scope
from evalkit.errors import EvalkitError, SettingError, did_you_mean
from evalkit.evaluation.sources import (
    Simulation,
    Source,
    Synthetic,
    as_source,
    read_model,
    read_source,
    write_source,
)
from evalkit.jobs import check_budget
from evalkit.judges.embedded.judge import EMBEDDED
from evalkit.models.model import Model, as_model
from evalkit.scoring.plan import resolve_all
from evalkit.store.workspace import replacing
from evalkit.targets.target import Target, as_target

SUFFIXES = (".yaml", ".yml")


@dataclass(frozen=True, init=False, eq=False)
class Spec:
    """What to evaluate, and how. The arguments are those of `evaluate`.

    >>> Spec("support.csv", ["f1"], name="nightly").to_dict()
    {'name': 'nightly', 'data': 'support.csv', 'evaluators': ['f1']}
    """

    name: str | None
    data: Source
    target: tuple[Target, ...]
    scope: Scope | None
    mapping: Mapping[str, str]
    key: str | None
    evaluators: tuple[Evaluator, ...] | None
    judge: Model | Literal["embedded"] | None
    repeats: int
    separate: bool
    batch: bool
    cache: bool
    budget: float | None
    # The folder in which "module:function" is looked for.
    modules: Path

    def __init__(
        self,
        data: Any,
        evaluators: Any = None,
        *,
        judge: Any = None,
        target: Any = None,
        scope: Scope | None = None,
        mapping: Mapping[str, str] | None = None,
        name: str | None = None,
        key: str | None = None,
        repeats: int = 1,
        separate: bool = False,
        batch: bool = False,
        cache: bool = True,
        budget: float | None = None,
        modules: Path | None = None,
    ) -> None:
        targets = target if isinstance(target, list | tuple) else [] if target is None else [target]
        vars(self).update(
            name=name,
            data=as_source(data),
            target=tuple(map(as_target, targets)),
            scope=scope,
            mapping={} if mapping is None else mapping,
            key=key,
            evaluators=None if evaluators is None else resolve_all(evaluators),
            judge=judge if judge is None or judge == EMBEDDED else as_model(judge),
            repeats=repeats,
            separate=separate,
            batch=batch,
            cache=cache,
            budget=budget,
            modules=modules or Path.cwd(),
        )
        self._check()

    def _check(self) -> None:
        check_budget(self.budget)
        is_mapping = isinstance(self.mapping, Mapping) and all(
            isinstance(field, str) and isinstance(column, str | None)
            for field, column in self.mapping.items()
        )
        for setting, valid, expected in (
            ("name", isinstance(self.name, str | None), "text"),
            ("key", isinstance(self.key, str | None), "a column's name"),
            ("scope", self.scope in (None, *get_args(Scope)), '"turn" or "conversation"'),
            ("mapping", is_mapping, 'from field to column, as in {"query": "Question"}'),
            ("separate", isinstance(self.separate, bool), "true or false"),
            ("batch", isinstance(self.batch, bool), "true or false"),
            ("cache", isinstance(self.cache, bool), "true or false"),
        ):
            if not valid:
                raise SettingError(f"{setting} is {expected}, not {getattr(self, setting)!r}.")
        if isinstance(self.data, Synthetic | Simulation) and not self.target:
            raise SettingError(
                f"{type(self.data).__name__} needs a target to answer. Give target= a Model, an Agent or a function."
            )
        if isinstance(self.data, Synthetic) and self.scope == "conversation":
            raise SettingError(
                "Synthetic rows are single turns. For conversations use ek.Simulation(ek.Synthetic(...), user=...)."
            )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Spec) and self.to_dict() == other.to_dict()

    def to_dict(self, folder: Path | None = None) -> dict[str, Any]:
        """JSON values, less the defaults, with paths relative to `folder`. A frame is saved as a dataset."""
        folder, targets = folder or Path.cwd(), [target.to_spec() for target in self.target]
        names_code = any(not isinstance(t.target, Model | str) for t in self.target) or any(
            isinstance(evaluator.method, PerRow) for evaluator in self.evaluators or ()
        )
        values = {
            **vars(self),
            "data": write_source(self.data, folder),
            "modules": write_source(self.modules, folder) if names_code and self.modules != folder else None,
            "target": targets[0] if len(targets) == 1 else targets or None,
            "mapping": dict(self.mapping) or None,
            "evaluators": self.evaluators and [written.to_spec(evaluator) for evaluator in self.evaluators],
            "judge": self.judge.to_spec() if isinstance(self.judge, Model) else self.judge,
        }
        defaults = Spec.__init__.__kwdefaults__ or {}
        return {setting: value for setting, value in values.items() if value != defaults.get(setting)}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any], folder: Path | None = None) -> "Spec":
        """The spec that `to_dict` wrote. Paths and modules are looked for in `folder`."""
        folder = folder or Path.cwd()
        check_settings(values)
        if values.get("data") is None:
            raise SettingError("A spec needs data, such as `data: support.csv`.")
        settings = {setting: value for setting, value in values.items() if value is not None}
        settings["data"] = read_source(settings["data"], folder)
        folder = settings["modules"] = Path(os.path.normpath(folder / str(settings.get("modules", ""))))
        settings["judge"] = read_model(settings.get("judge"))
        if "evaluators" in settings:
            settings["evaluators"] = [
                written.from_spec(entry, folder) for entry in _list(settings["evaluators"])
            ]
        settings["target"] = [
            Target.from_spec(entry, folder) if isinstance(entry, Mapping | str) else entry
            for entry in _list(settings.get("target", []))
        ]
        return cls(**settings)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a YAML file that `evalkit run` and `Spec.load` read."""
        path = Path(path)
        if path.suffix.lower() not in SUFFIXES:
            raise SettingError(f"A spec is a YAML file. Name it {path.with_suffix('.yaml').name}.")
        text = yaml.safe_dump(self.to_dict(path.absolute().parent), sort_keys=False, allow_unicode=True)
        try:
            with replacing(path) as draft:
                draft.write_text(text, encoding="utf-8")
        except OSError as error:
            raise SettingError(f"The spec cannot be written to {path}: {error.strerror}.") from error
        return path

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Spec":
        """Read a spec file. It can name Python functions, so trust it as you would a script."""
        path = Path(path)
        try:
            values = yaml.safe_load(path.read_bytes())
            if not isinstance(values, Mapping):
                raise SettingError("It does not hold settings such as `data: support.csv`.")
            return cls.from_dict(values, path.absolute().parent)
        except yaml.MarkedYAMLError as error:
            # The parser's own message quotes the line, where someone may have typed a key.
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise SettingError(
                f"The spec {path} is not valid YAML at line {line}: {error.problem}."
            ) from None
        except (OSError, yaml.YAMLError, EvalkitError) as error:
            raise SettingError(f"The spec {path} cannot be used. {error}") from error


def check_settings(given: Iterable[Any]) -> None:
    known = [field.name for field in fields(Spec)]
    for setting in given:
        if setting not in known:
            hint = did_you_mean(str(setting), known)
            raise SettingError(f"An evaluation has no setting {setting!r}.{hint} It has: {', '.join(known)}.")


def _list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]
