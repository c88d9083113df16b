"""What analysis and reports are given: scored rows, and the facts of the run that made them."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

import polars as pl

from evalkit.criteria.evaluator import Measure
from evalkit.data.messages.schema import Scope
from evalkit.jobs import Role, Usage
from evalkit.store.labels import Label, Value

# The status of a cell whose row was not needed for the precision asked for.
NOT_SAMPLED = "not_sampled"
# Stands in `RunInfo.judges` for an evaluator that needs no judge.
CODE = "code"
# The note of a run that was given conversations at turn scope.
LAST_TURN = 'Only the last turn of each conversation was scored. scope="conversation" covers every turn.'
RunStatus = Literal["in_progress", "completed", "partial", "failed"]


@dataclass(frozen=True, kw_only=True)
class RunInfo:
    """The facts of one run. It holds no credential and no row text."""

    id: str = ""
    name: str = ""
    status: RunStatus = "completed"
    created: datetime | None = None
    seconds: float = 0.0
    scope: Scope = "turn"
    rows: int = 0
    measures: tuple[Measure, ...] = ()
    # By evaluator: the model's name, "embedded", or "code" for exact and custom functions.
    judges: dict[str, str] = field(default_factory=dict)
    # By evaluator, for the embedded judge: how well it agrees with people, in a sentence.
    judge_notes: dict[str, str] = field(default_factory=dict)
    # Whether the evaluators are the preset's, and those of it that did not run, each with the reason.
    is_preset: bool = False
    left_out: dict[str, str] = field(default_factory=dict)
    # What else a reader has to know, such as a shortfall of synthetic rows.
    notes: tuple[str, ...] = ()
    target: str | None = None
    # Whether the target was given with a recording, so that the scores say nothing about it.
    is_target_uncalled: bool = False
    data_name: str = ""
    data_version: str = ""
    mapping: dict[str, str] = field(default_factory=dict)
    usage: dict[Role, Usage] = field(default_factory=dict)
    # Why the run stopped early, and what to do.
    error: str | None = None
    # The spec as it is written to a file: all that is needed to repeat the run.
    spec: dict[str, Any] = field(default_factory=dict)
    # By evaluator: the fields that it reads, which decide whether a label holds for a row.
    reads: dict[str, tuple[str, ...]] = field(default_factory=dict)
    evalkit_version: str = ""
    # Hashes of the user's code, of each evaluator and of the target, which show what was edited.
    fingerprints: dict[str, str] = field(default_factory=dict)
    # The same code has another hash in another version of Python.
    python_version: str = ""

    @property
    def tags(self) -> dict[str, str]:
        return dict(self.spec.get("tags") or {})

    @property
    def row_name(self) -> str:
        """What one row is: a "turn", a "conversation", or the "last turn" of a conversation."""
        return "last turn" if LAST_TURN in self.notes else self.scope

    @property
    def shown_target(self) -> str | None:
        """The target's name for a reader, who must not take a recording's scores for the target's."""
        return f"{self.target} (recorded)" if self.is_target_uncalled else self.target


class StoredLabels(NamedTuple):
    """The labels that the workspace holds for a run's rows and one evaluator."""

    # The column of the rows that shows `agreed`.
    column: str
    by_row: dict[int, list[Label]]
    agreed: dict[int, Value]


@dataclass(frozen=True)
class Results:
    """Rows with their fields, score columns and identity columns (see `data.identity`)."""

    rows: pl.LazyFrame
    info: RunInfo
    # A frame does not record its thresholds, judges or scope, so those in `info` were inferred.
    is_frame: bool = False
    labels: dict[str, StoredLabels] = field(default_factory=dict)
