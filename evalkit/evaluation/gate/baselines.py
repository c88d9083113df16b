"""Gates over stored runs: what a baseline's name means, and the record of which runs have failed."""

import os
import sys
from typing import Any

import msgspec

from evalkit.analysis.inputs import as_results
from evalkit.analysis.results import Results, RunInfo
from evalkit.errors import SettingError, WorkspaceError
from evalkit.evaluation.gate.check import check
from evalkit.evaluation.gate.requirements import Gate, as_gate
from evalkit.evaluation.gate.result import GateResult
from evalkit.evaluation.run_folder import RunFolder, find_folder, records
from evalkit.formatting import counted
from evalkit.store.workspace import Workspace

_START = "To start a baseline, run once with --no-baseline, or check(baseline=False)."


def stored_gate(info: RunInfo) -> Gate:
    return as_gate(info.spec.get("gate"))


def check_run(folder: RunFolder, results: Results, settings: dict[str, Any]) -> GateResult:
    """`Run.check`, whose arguments are the `settings`."""
    given, baseline = settings["baseline"], None
    if not (given is None or given is False or isinstance(given, str)):
        baseline = as_results(given)
        settings = settings | {"baseline": baseline.info.id or "a frame"}
    gate = stored_gate(results.info).overridden(**settings)
    verdict = _check_stored(folder, results, gate, baseline, starts_chain=given is False)
    if not verdict and "pytest" in sys.modules and "PYTEST_CURRENT_TEST" in os.environ:
        # pytest cuts a failed assertion's values down to one line, but shows all that the test printed.
        print(verdict)
    return verdict


def own_verdict(folder: RunFolder, results: Results) -> GateResult:
    """The verdict of the spec's gate, to be shown. Looking at a run must not change whether it is a baseline."""
    return _check_stored(folder, results, stored_gate(results.info), is_recorded=False)


def _check_stored(
    folder: RunFolder,
    results: Results,
    gate: Gate,
    baseline: Results | None = None,
    *,
    starts_chain: bool = False,
    is_recorded: bool = True,
) -> GateResult:
    """Check a run, and record the verdict with it. Without `baseline`, the gate's is looked up."""
    gate.require_baseline()
    origin, first = None, results.info.id if starts_chain else None
    if baseline is None and gate.baseline is not None:
        baseline = _results(find_baseline(folder.home, gate.baseline, results.info))
        if gate.baseline in _names(results.info):
            first = _start_of_chain(folder.home, gate.baseline, baseline.info)
            origin = None if first == baseline.info.id else _results(RunFolder(folder.home, first))
    if baseline is not None and baseline.info.id == results.info.id:
        raise SettingError(f"The run {results.info.id} cannot be its own baseline. Give an earlier run.")
    verdict = check(results, gate, baseline, origin)
    if is_recorded and results.info.status != "in_progress":
        # By gate, so that only the gate that a run failed can clear it.
        key = msgspec.json.encode(gate.to_spec(), order="sorted").decode()
        folder.journal("gate").put(key, {"passed": verdict.passed, "chain": gate.baseline, "origin": first})
    return verdict


def _start_of_chain(home: Workspace, wanted: str, baseline: RunInfo) -> str:
    """The id of the run that a name's or a tag's chain of baselines began with.

    A run that was compared with nothing may serve as a baseline, but only `baseline=False` starts a new chain.
    """
    for info, _ in records(home):
        if wanted not in _names(info) or str(info.created) > str(baseline.created):
            continue
        verdicts = _verdicts(RunFolder(home, info.id))
        origins = [v["origin"] for v in verdicts if v["origin"] and v.get("chain") in (None, wanted)]
        if origins and all(verdict["passed"] for verdict in verdicts):
            first: str = info.id if info.id in origins else origins[0]
            return first if records(home, first) else info.id
    return baseline.id


def find_baseline(home: Workspace, wanted: str, candidate: RunInfo | None = None) -> RunFolder:
    """The run with this id, or the newest of this name or `tag=value` that completed and did not fail a gate."""
    if records(home, wanted):
        return RunFolder(home, wanted)
    named = [info for info, _ in records(home) if wanted in _names(info)]
    if candidate is not None and wanted in _names(candidate):
        named = [info for info in named if str(info.created) < str(candidate.created)]
    elif not named:
        try:
            find_folder(home, wanted)
        except WorkspaceError as error:
            raise WorkspaceError(f"{error} {_START}") from None
    completed = [info for info in named if info.status == "completed"]
    _check_unchecked(home, completed)
    for folder in (RunFolder(home, info.id) for info in completed):
        if gate_status(folder) != "failed":
            return folder
    there = f"None of its {counted(len(named), 'earlier run')} completed without failing a gate."
    raise WorkspaceError(
        f"{wanted!r} has no baseline. {there if named else 'It has no earlier run.'} {_START}"
    )


def find_to_compare(home: Workspace, wanted: str, candidate: RunInfo | None = None) -> RunFolder:
    """The same for a comparison that decides nothing. If no run of that name qualifies, the newest serves."""
    try:
        return find_baseline(home, wanted, candidate)
    except WorkspaceError:
        return find_folder(home, wanted)


def gate_status(folder: RunFolder) -> str | None:
    """Whether the run "passed" or "failed" the gates that it was checked against, if any."""
    verdicts = [entry["passed"] for entry in _verdicts(folder)]
    return None if not verdicts else "passed" if all(verdicts) else "failed"


def _check_unchecked(home: Workspace, newest_first: list[RunInfo]) -> None:
    """A run whose spec has a gate does not escape it because nobody asked for the verdict."""
    unchecked = []
    for info in newest_first:
        status = gate_status(RunFolder(home, info.id))
        if status is None and "gate" in info.spec:
            unchecked.append(info)
        elif status != "failed":
            break
    for info in reversed(unchecked):
        folder, gate = RunFolder(home, info.id), stored_gate(info)
        # Runs that name each other as baselines must not check each other for ever.
        folder.journal("gate").put("unchecked", {"passed": False, "origin": None})
        try:
            try:
                _check_stored(folder, _results(folder), gate)
            except WorkspaceError:
                # The first run of a name has no baseline.
                _check_stored(folder, _results(folder), gate.overridden(baseline=False))
        except SettingError:
            continue
        folder.journal("gate").put("unchecked", {"passed": True, "origin": None})


def _names(info: RunInfo) -> set[str]:
    return {info.name, *(f"{tag}={value}" for tag, value in info.tags.items())}


def _verdicts(folder: RunFolder) -> list[dict[str, Any]]:
    return [entry for _, entry in folder.journal("gate").items()]


def _results(folder: RunFolder) -> Results:
    info = folder.read().info
    return Results(folder.rows(info), info)
