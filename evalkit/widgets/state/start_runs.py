"""Starting, resuming and repeating runs. Stored specs hold no keys, so those come from the notebook."""

import json
import os
import re
from dataclasses import replace
from typing import Any

from evalkit.evaluation.evaluate import evaluate
from evalkit.evaluation.resume import generated_by
from evalkit.evaluation.run import Run
from evalkit.evaluation.spec import Spec
from evalkit.targets.target import as_target
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.state.target_choices import TYPED_KEY_PREFIX


def start(spec: Spec) -> list[Run]:
    made: Any = evaluate(spec, wait=False)
    return made if isinstance(made, list) else [made]


def missing_keys(run: Run, *, typed: bool = False) -> list[str]:
    """The key variables that a run reads and this process lacks. With `typed`, also those that a form set."""
    found = re.findall(rf'"api_key_env": "(\w+)"|\$\{{({TYPED_KEY_PREFIX}\w+)\}}', json.dumps(run.info.spec))
    names = dict.fromkeys(map("".join, found))
    return [name for name in names if name not in os.environ or (typed and name.startswith(TYPED_KEY_PREFIX))]


def models_from_notebook(run: Run, notebook: Notebook) -> dict[str, Any]:
    """The notebook's models and agent that equal the stored ones. After a restart, only they have their keys."""
    stored, found = run.info.spec, dict[str, Any]()
    for model in notebook.models().values():
        if model.to_spec() == stored.get("judge"):
            found["judge"] = model
        if _generators(stored.get("data")) == {json.dumps(model.to_spec())}:
            found["generator"] = model
    target = stored.get("target") or {}
    for each in (*notebook.models().values(), *notebook.agents().values()):
        ((kind, built), *_) = as_target(each).to_spec().items()
        if target.get(kind) == built:
            settings = {name: value for name, value in target.items() if name != kind}
            found["target"] = as_target(each, **settings)
    return found


def _generators(data: Any) -> set[str]:
    """The models that write a stored source's rows or play its user. One argument replaces them all."""
    parts = data.items() if isinstance(data, dict) else ()
    return {
        each for k, v in parts for each in ([json.dumps(v)] if k in ("model", "user") else _generators(v))
    }


def run_again(run: Run, notebook: Notebook) -> list[Run]:
    spec, found = run.spec, models_from_notebook(run, notebook)
    if generator := found.pop("generator", None):
        found["data"] = generated_by(spec.data, generator)
    return start(replace(spec, **found))
