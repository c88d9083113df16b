"""The built-in evaluators: the rubric files and the exact metrics."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

import yaml

from evalkit.criteria.evaluator import Evaluator, Prompted, Scale
from evalkit.criteria.exact.metrics import ALIASES, EXACT
from evalkit.criteria.presets import TURNS


@cache
def builtins() -> Mapping[str, Evaluator]:
    """The built-in evaluators by name, those of the presets first."""
    rubrics = {path.stem: _read(path) for path in sorted(Path(__file__).with_name("rubrics").glob("*.yaml"))}
    return {name: rubrics[name] for name in TURNS} | rubrics | {metric.name: metric for metric in EXACT}


def find_builtin(name: str) -> Evaluator | None:
    """The built-in with this name, in any case, or with this name in Foundry."""
    name = name.strip().removeprefix("builtin.").lower()
    return builtins().get(ALIASES.get(name, name))


def _read(path: Path) -> Evaluator:
    # The C parser takes a tenth of the time, which every process would otherwise pay.
    rubric = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    flags = {flag: rubric.get(flag, False) for flag in ("needs_results", "needs_outcome", "judges_no_call")}
    method = Prompted(rubric["question"], rubric["levels"], **flags)
    if whole := rubric.get("conversation"):
        method = replace(method, conversation=replace(method, **whole))
    low, high = rubric.get("scale") or (min(method.levels), max(method.levels))
    itemized = rubric.get("itemized", False)
    return Evaluator(
        name=path.stem,
        description=rubric["description"],
        version=str(rubric.get("version", 1)),
        family=rubric["family"],
        scale=Scale(
            "continuous" if itemized else "boolean" if (low, high) == (0, 1) else "ordinal", low, high
        ),
        itemized=itemized,
        threshold=rubric["threshold"],
        higher_is_better=rubric.get("higher_is_better", True),
        method=method,
        needs=tuple(rubric["needs"]),
        optional=tuple(rubric.get("optional", ())),
        scopes=("turn", "conversation") if whole or itemized else ("turn",),
    )
