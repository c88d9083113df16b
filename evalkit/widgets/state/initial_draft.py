"""Filling in a draft from the arguments of `ek.wizard`."""

import os
from pathlib import Path
from typing import Any

from evalkit.data.fields.matching import match_fields
from evalkit.errors import SettingError
from evalkit.evaluation.sources import Dataset, as_source, batches
from evalkit.judges.embedded.judge import EMBEDDED
from evalkit.models.model import Model, as_model
from evalkit.targets.target import as_target
from evalkit.widgets.state.draft import Draft
from evalkit.widgets.state.notebook import Notebook, is_frame
from evalkit.widgets.state.target_choices import ModelChoice, TargetChoice


def initial_draft(notebook: Notebook, data: Any = None, target: Any = None, judge: Any = None) -> Draft:
    draft = Draft(notebook)
    if judge is not None:
        draft.uses_llm = judge != EMBEDDED
        draft.judge = _model(notebook, judge, "judge") if draft.uses_llm else ModelChoice()
    if data is not None:
        _take_data(draft, data)
    targets = target if isinstance(target, list | tuple) else [] if target is None else [target]
    for each in targets:
        as_target(each)
    if targets and all(isinstance(each, Model | str) for each in targets):
        draft.kind = "model"
        draft.models = [TargetChoice("model", model=_model(notebook, each, "target")) for each in targets]
    elif targets:
        draft.kind, draft.asked_scope = "agent", "turn"
        draft.agents = [TargetChoice("notebook", notebook.name_of(each, "target")) for each in targets]
    return draft


def _model(notebook: Notebook, model: Any, role: str) -> ModelChoice:
    if isinstance(model, str):
        return ModelChoice(model)
    return ModelChoice(variable=notebook.name_of(as_model(model), role))


def _take_data(draft: Draft, data: Any) -> None:
    draft.kind = "dataset"
    if isinstance(data, str | os.PathLike):
        draft.dataset.pick("disk", Path(data).expanduser().absolute())
    elif isinstance(data, Dataset):
        draft.dataset.pick("workspace", (data.name, data.version))
    elif is_frame(data):
        draft.dataset.pick("notebook", draft.notebook.name_of(data, "data"))
        head = data.head(20) if hasattr(data, "head") else data.slice(0, 20)
        if match_fields(next(batches(as_source(head)))).is_conversation:  # type: ignore[arg-type]
            draft.asked_scope = "conversation"
    else:
        raise SettingError(
            f"The wizard opens on a dataframe, a file's path or an ek.Dataset, not a {type(data).__name__}. "
            "Choose traces, synthetic rows or a simulation in its steps."
        )
    for origin in (draft.scenarios, draft.recordings):
        origin.pick(draft.dataset.location, draft.dataset.place)
