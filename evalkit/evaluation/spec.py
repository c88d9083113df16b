"""An evaluation as one validated value, which can be written to a file with no credential in it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import yaml

from evalkit.criteria.evaluator import Evaluator, PerRow
from evalkit.criteria.serialization import from_spec, to_spec
from evalkit.data.messages.schema import Scope
from evalkit.errors import EvalkitError, SettingError
from evalkit.evaluation.gate.requirements import Gate, as_gate
from evalkit.evaluation.sources import Simulation, Source, Synthetic, as_source
from evalkit.evaluation.spec_format import read_model, read_path, read_source, read_target, write
from evalkit.jobs import check_budget
from evalkit.judges.embedded.judge import EMBEDDED
from evalkit.models.model import Model, as_model
from evalkit.scoring.plan import resolve_all
from evalkit.settings import as_list, from_settings, validated
from evalkit.store.workspace import replacing
from evalkit.targets.respond import check_attempts
from evalkit.targets.target import Target, as_target

SUFFIXES = (".yaml", ".yml")


@dataclass(frozen=True, init=False, eq=False)
class Spec:
    """What to evaluate, and how. The arguments are those of `evaluate`.

    `modules` is the folder in which a stored "module:function" is looked for. It is the working folder by default.

    >>> Spec("support.csv", ["f1"], name="nightly").to_dict()
    {'name': 'nightly', 'data': 'support.csv', 'evaluators': ['f1']}
    """

    name: str | None
    data: Source
    target: tuple[Target, ...]
    attempts: int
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
    margin: float | None
    seed: int
    tags: Mapping[str, str]
    gate: Gate | None
    modules: Path

    def __init__(
        self,
        data: Any,
        evaluators: Any = None,
        *,
        judge: Any = None,
        target: Any = None,
        attempts: int = 1,
        scope: Scope | None = None,
        mapping: Mapping[str, str] | None = None,
        name: str | None = None,
        key: str | None = None,
        repeats: int = 1,
        separate: bool = False,
        batch: bool = False,
        cache: bool = True,
        budget: float | None = None,
        margin: float | None = None,
        seed: int = 0,
        tags: Mapping[str, Any] | None = None,
        gate: Any = None,
        modules: Path | None = None,
    ) -> None:
        vars(self).update(
            name=name,
            data=as_source(data),
            target=tuple(map(as_target, as_list(target))),
            attempts=attempts,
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
            margin=margin,
            seed=seed,
            tags=_as_tags(tags),
            gate=None if gate is None else as_gate(gate),
            modules=modules or Path.cwd(),
        )
        self._check()

    def _check(self) -> None:
        check_budget(self.budget)
        check_attempts(self.attempts)
        if self.attempts > 1 and not self.target:
            raise SettingError(
                "attempts= runs a target several times, and there is none. To ask the judge again, use repeats=."
            )
        for setting in ("name", "key", "scope", "separate", "batch", "cache", "margin", "seed"):
            validated(getattr(self, setting), Spec.__annotations__[setting], setting, strict=True)
        validated(
            self.mapping, Mapping[str, str | None], 'mapping, as in {"query": "Question"},', strict=True
        )
        if not 0 <= (self.margin or 0) < 0.5:
            raise SettingError(
                f"margin is a share under 0.5, such as 0.02 for 2 points, not {self.margin!r}."
            )
        if self.margin and isinstance(self.data, Simulation):
            raise SettingError(
                "margin= samples rows that exist, and a simulation makes its own. Give it fewer scenarios."
            )
        if self.gate and self.evaluators:
            self.gate.check_names([evaluator.name for evaluator in self.evaluators])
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
        folder = folder or Path.cwd()
        models = [self.judge, *(target.target for target in self.target)]
        names_code = (
            any(not isinstance(t.target, Model | str) for t in self.target)
            or any(isinstance(model, Model) and model.function for model in models)
            or any(isinstance(evaluator.method, PerRow) for evaluator in self.evaluators or ())
        )
        values = {
            **vars(self),
            "modules": self.modules if names_code and self.modules != folder else None,
            "target": self.target[0] if len(self.target) == 1 else self.target or None,
            "mapping": dict(self.mapping) or None,
            "tags": dict(self.tags) or None,
            "gate": (self.gate and self.gate.to_spec()) or None,
            "evaluators": self.evaluators and list(map(to_spec, self.evaluators)),
        }
        values = {setting: write(value, folder) for setting, value in values.items()}
        defaults = Spec.__init__.__kwdefaults__ or {}
        return {setting: value for setting, value in values.items() if value != defaults.get(setting)}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any], folder: Path | None = None) -> "Spec":
        """The spec that `to_dict` wrote. Paths and modules are looked for in `folder`."""
        folder = folder or Path.cwd()
        modules = read_path(values.get("modules") or "", folder)
        return from_settings(
            cls,
            {setting: value for setting, value in values.items() if value is not None} | {"modules": modules},
            "An evaluation",
            data=partial(read_source, folder=folder),
            judge=partial(read_model, folder=modules),
            evaluators=lambda entries: [from_spec(entry, modules) for entry in as_list(entries)],
            target=lambda entries: [read_target(entry, modules) for entry in as_list(entries)],
        )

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


def _as_tags(tags: Any) -> dict[str, str]:
    """Tags as text, since YAML reads a build's number or a date as something else."""
    given = validated({} if tags is None else tags, dict[str, Any], 'tags, as in {"commit": "4f2a"},')
    for name, value in given.items():
        if value is None or isinstance(value, Mapping | list | tuple) or not name or "=" in name:
            raise SettingError(f"The tag {name!r} needs a name without '=', and one value: text or a number.")
    return {name: str(value) for name, value in given.items()}
