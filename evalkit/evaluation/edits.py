"""Keeps a resume from silently mixing the results of two versions of the user's code."""

import sys
from dataclasses import replace
from datetime import UTC, datetime
from functools import reduce
from typing import Any

from evalkit.criteria.evaluator import Evaluator, PerRow
from evalkit.errors import SettingError
from evalkit.evaluation.run_folder import Record, RunFolder
from evalkit.evaluation.spec import Spec
from evalkit.targets.fingerprint import fingerprint

# No evaluator can have this name.
_TARGET = "(target)"


class EditedCodeError(SettingError):
    """A run would go on with other code than it began with."""


def fingerprints(spec: Spec) -> dict[str, str]:
    """The hash of the code of each evaluator that is a function, and of the target."""
    functions = {each.name: each.method for each in spec.evaluators or ()}
    found = {
        name: fingerprint(method.function, docstrings=False)
        for name, method in functions.items()
        if isinstance(method, PerRow)
    }
    return found | {_TARGET: spec.target[0].fingerprint()} if spec.target else found


def as_defined_now(live: Spec, written: dict[str, Any]) -> Spec:
    """The spec with the functions that their names lead to now, as after a restart.

    Running a notebook's cell again leaves a run of this process with the old ones.
    """
    targets = []
    for target in live.target:
        stored = written["target"]
        changes = {
            hook: _redefined(stored.get(hook), getattr(target, hook)) for hook in ("setup", "teardown")
        }
        changes["target"] = _redefined(stored.get("function"), target.target)
        is_same = all(value is getattr(target, name) for name, value in changes.items())
        targets.append(target if is_same else replace(target, **changes))
    evaluators = []
    for evaluator, stored in zip(live.evaluators or (), written["evaluators"], strict=True):
        if isinstance(evaluator.method, PerRow) and isinstance(stored, dict):
            found = _redefined(stored.get("function"), evaluator.method.function)
            evaluator = replace(evaluator, method=getattr(found, "method", PerRow(found)))
        evaluators.append(evaluator)
    return replace(live, target=tuple(targets), evaluators=tuple(evaluators))


def _redefined(name: str | None, old: Any) -> Any:
    module, _, path = (name or "").partition(":")
    found = reduce(lambda owner, part: getattr(owner, part, None), path.split("."), sys.modules.get(module))
    return found if isinstance(found, Evaluator) or callable(found) else old


def check_edits(spec: Spec, folder: RunFolder, record: Record, *, allowed: bool) -> tuple[str, ...]:
    """The note for a run that goes on with edited code. Raises unless that is `allowed`.

    Code that has produced nothing yet may change freely.
    """
    scored = {row["evaluator"] for row in record.summary if row["scored"]}
    edited = [
        "the target" if name == _TARGET else f"the evaluator {name}"
        for name, now in fingerprints(spec).items()
        if record.info.fingerprints.get(name, now) != now
        and (name in scored or (name == _TARGET and (scored or folder.has_work_kept())))
    ]
    if not edited:
        return ()
    what = " and ".join(edited)
    if not allowed:
        raise EditedCodeError(
            f"The code of {what} has changed since this run began, so resuming would mix two versions. Start a "
            "new run with ek.evaluate, or insist with run.resume(allow_edits=True) (--allow-edits), which the run "
            "then records."
        )
    when = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    return (f"This run mixes two versions of {what}: it was resumed after an edit, on {when}.",)
