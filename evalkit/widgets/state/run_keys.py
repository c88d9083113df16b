"""The keys that a stored run needs to go on. It holds none, so they come from the notebook or from a form."""

import os
import re
from dataclasses import dataclass, replace
from typing import Any

from evalkit.criteria.evaluator import Prompted
from evalkit.criteria.function_names import find_function
from evalkit.errors import SettingError
from evalkit.evaluation.active_runs import live_spec
from evalkit.evaluation.edits import as_defined_now
from evalkit.evaluation.resume import stored_spec
from evalkit.evaluation.run import Run
from evalkit.evaluation.run_folder import RunFolder
from evalkit.evaluation.sources import Simulation, Source, Synthetic
from evalkit.evaluation.spec import Spec
from evalkit.evaluation.spec_format import read_model, read_target
from evalkit.models.model import Model, as_model
from evalkit.secrets import HIDDEN
from evalkit.store.workspace import workspace
from evalkit.targets.agent import Agent
from evalkit.targets.http_agent import HttpAgent
from evalkit.targets.target import Target, as_target
from evalkit.translation import listed, tr
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.state.target_choices import keep_key

_SECRET = re.compile(rf"\$\{{(\w+)\}}|{re.escape(HIDDEN)}")


@dataclass
class KeyNeed:
    """One model, or one secret of an agent. Roles that share a model share its key."""

    roles: list[str]
    name: str
    url: str
    # Where the key comes from unless one is typed, in words. None if it is known to be missing.
    origin: str | None
    # The variable that holds a typed key.
    typed: str = ""

    @property
    def label(self) -> str:
        return tr("Key of the {roles} ({name})", roles=listed(self.roles), name=self.name)

    def keep(self, key: str) -> None:
        self.typed = keep_key(self.url, key)


class RunKeys:
    """`view` is where a form keeps its state, so that typed keys outlast a change of language."""

    def __init__(self, run: Run, notebook: Notebook, view: dict[str, Any]) -> None:
        self._run, self._notebook = run, notebook
        self._needs: dict[str, KeyNeed] = view.setdefault("keys", {})
        for need in self._needs.values():
            need.roles.clear()

    @property
    def needs(self) -> list[KeyNeed]:
        """Those of the spec or the models that have been asked for."""
        return list(self._needs.values())

    def spec(self) -> Spec:
        """The run's spec with its keys. This raises if one is known to be missing."""
        spec = self.unchecked_spec()
        self.require()
        return spec

    def require(self) -> None:
        for need in self.needs:
            if need.origin is None and not need.typed:
                raise SettingError(f"Keys are never stored. Fill in the field “{need.label}”.")

    def unchecked_spec(self) -> Spec:
        folder, info = RunFolder(workspace(), self._run.id), self._run.info
        live = live_spec(folder)
        spec = as_defined_now(live, info.spec) if live else stored_spec(folder, info, **self._unnamed())
        is_judged = any(isinstance(e.method, Prompted) and not e.judge for e in spec.evaluators or ())
        return replace(
            spec,
            judge=self.with_key(spec.judge, tr("judge")) if is_judged else spec.judge,
            target=tuple(map(self._target, spec.target)),
            evaluators=tuple(
                replace(
                    each, judge=self.with_key(each.judge, tr("judge of {evaluator}", evaluator=each.name))
                )
                for each in spec.evaluators or ()
            ),
            data=self._source(spec.data),
        )

    def _unnamed(self) -> dict[str, Any]:
        """The notebook's judge and target that equal the stored ones, which may have no name to be found by."""
        stored, found = self._run.info.spec, dict[str, Any]()
        target = stored.get("target") or {}
        for each in self._notebook.agents().values():
            ((kind, built), *_) = as_target(each).to_spec().items()
            if target.get(kind) == built:
                found["target"] = self._with_settings(each, kind)
        for model in self._notebook.models().values():
            if model.function and model.to_spec() == stored.get("judge"):
                found["judge"] = model
        return found

    def _with_settings(self, agent: Any, kind: str) -> Target:
        settings = {name: value for name, value in self._run.info.spec["target"].items() if name != kind}
        hooks = {
            name: find_function(settings[name], None) for name in settings.keys() & {"setup", "teardown"}
        }
        return as_target(agent, **settings | hooks)

    def _typed(self, identity: object, role: str, name: str, url: str, origin: str | None) -> str:
        need = self._needs.setdefault(repr(identity), KeyNeed([], name, url, origin))
        need.roles, need.origin = list(dict.fromkeys([*need.roles, role])), origin
        return need.typed

    def with_key(self, model: Any, role: str) -> Any:
        if not isinstance(model, Model):
            return model
        written = model.to_spec()
        same = {
            name: each
            for name, each in self._notebook.models().items()
            if each.to_spec() == written and (_own_key(each) or each.function or model.missing_secrets)
        }
        keys = {_own_key(each) for each in same.values()}
        origin: str | None = tr("Paste one, if it needs one")
        if len(keys) == 1:
            name, model = next(iter(same.items()))
            origin = tr("Uses that of the notebook's {name}", name=name)
        elif _own_key(model):
            origin = tr("Uses the same as before")
        elif keys:
            # The notebook has this model with several keys, and a guess could bill the wrong account.
            origin = None
        elif model.api_key_env:
            origin = _from_variable(model.api_key_env)
        if model.function:
            return model
        if typed := self._typed((written, _own_key(model)), role, model.name, model.shown_url, origin):
            return replace(read_model(written) if model.client else model, api_key=None, api_key_env=typed)
        return model

    def _target(self, target: Target) -> Target:
        agent = target.target
        if isinstance(agent, Model | str):
            return replace(target, target=self.with_key(as_model(agent), tr("target")))
        if isinstance(agent, Agent):
            return replace(
                target, target=replace(agent, model=self.with_key(agent.model, tr("agent's model")))
            )
        return replace(target, target=self._http_agent(agent)) if isinstance(agent, HttpAgent) else target

    def _http_agent(self, agent: Any) -> Any:
        ((kind, written),) = agent.to_spec().items()
        headers = written.get("headers", {})
        places = {"api_key": written.get("api_key", ""), **headers}
        secret = {place: text for place, text in places.items() if _SECRET.search(text)} or {"api_key": ""}
        typed = {}
        for place, text in secret.items():
            variable = (found := _SECRET.search(text)) and found[1]
            origin = tr("Uses the same as before") if text else tr("Paste one, if it needs one")
            if variable or (text and not _has_credentials(agent)):
                origin = _from_variable(variable)  # type: ignore[assignment]
            name = agent.label if place == "api_key" else f"{agent.label}, {place}"
            if kept := self._typed(
                place, tr("agent"), name, written.get("url") or written["endpoint"], origin
            ):
                # A hidden header has lost its scheme too. Any other than Bearer is typed with the key.
                is_bare = (place.lower(), text) == ("authorization", HIDDEN) and " " not in os.environ[kept]
                typed[place] = "Bearer " * is_bare + _SECRET.sub(f"${{{kept}}}", text or HIDDEN)
        if not typed:
            return agent
        written = written | ({"api_key": typed.pop("api_key")} if "api_key" in typed else {})
        return read_target({kind: written | ({"headers": headers | typed} if headers else {})}).target

    def _source(self, source: Source) -> Source:
        if isinstance(source, Simulation):
            user = self.with_key(source.user, tr("simulated user"))
            return replace(source, user=user, scenarios=self._source(source.scenarios))
        if isinstance(source, Synthetic):
            return replace(source, model=self.with_key(source.model, tr("writer of the rows")))
        return source


def _own_key(model: Model) -> Any:
    return model.api_key or model.client


def _from_variable(name: str | None) -> str | None:
    return tr("Uses the same variable as before") if name and name in os.environ else None


def _has_credentials(agent: HttpAgent) -> bool:
    try:
        agent.check()
    except SettingError:
        return False
    return True
