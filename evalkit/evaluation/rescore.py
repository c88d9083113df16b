"""A stored run as the data of a new one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from evalkit.data.fields.aliases import FIELDS
from evalkit.data.identity import IDENTITY
from evalkit.errors import WorkspaceError
from evalkit.evaluation.active_runs import live_spec
from evalkit.evaluation.pipeline import SHOWN
from evalkit.evaluation.run import Run
from evalkit.evaluation.run_folder import RunFolder, is_recording, is_simulation
from evalkit.evaluation.sources import NamedFrame, Simulation
from evalkit.evaluation.spec import Spec
from evalkit.evaluation.spec_format import read_source
from evalkit.judges.embedded.judge import EMBEDDED
from evalkit.scoring.plan import custom_fields, resolve_all
from evalkit.store.workspace import workspace

_INHERITED = ("evaluators", "judge", "scope", "mapping", "key", "repeats", "separate", "cache", "modules")


def spec_to_rescore(run: Run, given: Mapping[str, Any]) -> Spec:
    """A spec for the run's rows and answers, with its settings where `given` has none.

    With a new target, the rows are those that the run was given, and they are answered anew.
    """
    folder, info = RunFolder(workspace(), run.id), run.info
    # A target's stored answers are already sampled and repeated.
    names = [*_INHERITED, "seed", "margin"] if "target" in given or is_recording(info) else [*_INHERITED]
    names += ["attempts"] if "target" in given else []
    inherited = {name: info.spec[name] for name in names if name in info.spec and name not in given}
    target = {"target": given["target"]} if "target" in given else {}
    if live := live_spec(folder):
        spec = Spec(run.dataset, **{name: getattr(live, name) for name in inherited}, **target)
    else:
        # The old target is not read, so its function or key need not be at hand.
        spec = Spec.from_dict({**inherited, **target, "data": run.dataset}, folder.home.path.parent)
    # A new run under the old name would become that name's baseline.
    spec = replace(spec, name=f"{info.name} (again)", judge=None if spec.judge == EMBEDDED else spec.judge)
    if "evaluators" in given:
        # The old mapping may name fields that only the old evaluators read.
        read = {*FIELDS, *custom_fields(resolve_all(given["evaluators"]))}
        spec = replace(spec, mapping={name: to for name, to in spec.mapping.items() if name in read})
    if "target" in given:
        if is_simulation(info):
            simulation = live.data if live else read_source(info.spec["data"], folder.home.path.parent)
            assert isinstance(simulation, Simulation)
            return replace(spec, data=replace(simulation, scenarios=run.dataset))
        return replace(spec, scope=None)
    if is_recording(info):
        return spec
    batches = [folder.answered(info, number) for number in range(len(run.dataset.parts()))]
    answered = [batch for batch in batches if batch is not None]
    if info.status == "in_progress" or len(answered) < len(batches):
        raise WorkspaceError(f"The target of {run.id} has not answered every row. Wait for it, or resume it.")
    rows = pl.concat(answered, how="diagonal_relaxed")
    if "key" in given or given.get("scope", info.scope) != info.scope:
        rows = rows.drop(IDENTITY)
    data = NamedFrame(rows, f"{info.data_name} answered by {info.target}")
    return replace(spec, data=data, mapping={k: v for k, v in spec.mapping.items() if k not in SHOWN})
