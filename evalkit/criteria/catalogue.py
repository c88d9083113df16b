"""Every evaluator that can be named: the rubric files, the exact metrics and the workspace's saved rubrics."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl
import yaml

from evalkit.criteria.custom import evaluator
from evalkit.criteria.evaluator import Evaluator, Prompted, Scale
from evalkit.criteria.exact.metrics import ALIASES, EXACT
from evalkit.criteria.presets import TURNS
from evalkit.criteria.saved_rubrics import find_saved, saved_rubrics
from evalkit.errors import SettingError, did_you_mean


@cache
def builtins() -> Mapping[str, Evaluator]:
    """The built-in evaluators by name, those of the presets first."""
    rubrics = {path.stem: _read(path) for path in sorted(Path(__file__).with_name("rubrics").glob("*.yaml"))}
    return {name: rubrics[name] for name in TURNS} | rubrics | {metric.name: metric for metric in EXACT}


def resolve(named: Any) -> Evaluator:
    """The evaluator that a name, a function or an evaluator stands for.

    >>> resolve("builtin.fluency").threshold
    3
    """
    if isinstance(named, Evaluator):
        return named
    if not isinstance(named, str):
        return evaluator(named)
    name = named.strip().removeprefix("builtin.")
    if found := builtins().get(ALIASES.get(name.lower(), name.lower())) or find_saved(name):
        return found
    hint = did_you_mean(name, [*builtins(), *saved_rubrics()])
    raise SettingError(f"There is no evaluator {named!r}.{hint} ek.evaluators() lists them all.")


def evaluators() -> pl.DataFrame:
    """The catalogue: one row for each built-in evaluator and saved rubric.

    >>> evaluators().filter(name="violence").select("low", "high", "threshold", "higher_is_better").row(0)
    (0.0, 7.0, 3.0, False)
    """
    return pl.DataFrame(
        [
            {
                "name": entry.name,
                "family": entry.family,
                "description": entry.description,
                "scopes": list(entry.scopes),
                "needs": [need.replace("|", " or ") for need in entry.needs],
                "low": entry.scale.low,
                "high": entry.scale.high,
                "threshold": entry.threshold,
                "higher_is_better": entry.higher_is_better,
                "judged": isinstance(entry.method, Prompted),
                "version": entry.version,
            }
            for entry in (*builtins().values(), *saved_rubrics().values())
        ],
        schema_overrides=dict.fromkeys(("low", "high", "threshold"), pl.Float64),
    )


def _read(path: Path) -> Evaluator:
    # The C parser takes a tenth of the time, which every process would otherwise pay.
    rubric = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    method = Prompted(rubric["question"], rubric["levels"], needs_results=rubric.get("needs_results", False))
    if whole := rubric.get("conversation"):
        method = replace(method, conversation=replace(method, **whole))
    low, high = rubric.get("scale") or (min(method.levels), max(method.levels))
    return Evaluator(
        name=path.stem,
        description=rubric["description"],
        version=str(rubric.get("version", 1)),
        family=rubric["family"],
        scale=Scale("boolean" if (low, high) == (0, 1) else "ordinal", low, high),
        threshold=rubric["threshold"],
        higher_is_better=rubric.get("higher_is_better", True),
        method=method,
        needs=tuple(rubric["needs"]),
        optional=tuple(rubric.get("optional", ())),
        scopes=("turn", "conversation") if whole else ("turn",),
    )
