"""The wizard's answers so far, and the steps that apply to them."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from evalkit.data.messages.schema import Scope
from evalkit.judges.embedded.judge import EMBEDDED
from evalkit.widgets.state.data_choices import DataChoice
from evalkit.widgets.state.evaluator_choices import EvaluatorChoices, RubricForm
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.state.recordings import RecordingsChoice
from evalkit.widgets.state.target_choices import ModelChoice, TargetChoice

Subject = Literal["agent", "model", "dataset", "traces"]
DataSource = Literal["dataset", "synthetic", "traces", "simulated", "conversations"]
WizardStep = Literal["target", "scope", "data", "agents", "model", "fields", "evaluators", "review"]

_SOURCES: dict[tuple[Subject | None, Scope], tuple[DataSource, ...]] = {
    ("agent", "conversation"): ("simulated", "conversations"),
    ("agent", "turn"): ("dataset", "synthetic", "traces"),
    ("model", "turn"): ("dataset", "synthetic"),
    ("traces", "turn"): ("traces",),
    ("traces", "conversation"): ("traces",),
}


@dataclass
class Generation:
    """Rows, or scenarios, for a model to write."""

    description: str = ""
    rows: int = 20
    files: list[Path] = field(default_factory=list)


@dataclass
class Answers:
    """Every answer is kept, whether or not its step applies now."""

    notebook: Notebook = field(default_factory=Notebook)
    step: WizardStep = "target"
    kind: Subject | None = None
    asked_scope: Scope = "turn"
    asked_source: DataSource | None = None
    dataset: DataChoice = field(default_factory=DataChoice)
    scenarios: DataChoice = field(default_factory=DataChoice)
    recordings: RecordingsChoice = field(default_factory=RecordingsChoice)
    questions: Generation = field(default_factory=Generation)
    new_scenarios: Generation = field(default_factory=lambda: Generation(rows=10))
    writes_scenarios: bool = False
    # The model that writes synthetic rows and plays the simulated user.
    generator: ModelChoice = field(default_factory=ModelChoice)
    conversations: int = 1
    max_turns: int = 20
    agents: list[TargetChoice] = field(default_factory=list)
    models: list[TargetChoice] = field(default_factory=lambda: [TargetChoice("model")])
    judge: ModelChoice = field(default_factory=ModelChoice)
    uses_llm: bool = False
    criteria: EvaluatorChoices = field(default_factory=EvaluatorChoices)
    rubric: RubricForm = field(default_factory=RubricForm)
    name: str = ""
    # The data that the name was typed for.
    named_data: str = ""
    # Further arguments of `Spec`.
    options: dict[str, Any] = field(default_factory=dict)
    # What the open step shows besides the answers, such as its tab or a trial's results.
    view: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if (named := os.environ.get("EVALKIT_JUDGE", "").strip()) not in ("", EMBEDDED):
            self.judge.name, self.uses_llm = named, True

    @property
    def scope(self) -> Scope:
        return "turn" if self.kind == "model" else self.asked_scope

    @property
    def sources(self) -> tuple[DataSource, ...]:
        return _SOURCES.get((self.kind, self.scope), ("dataset",))

    @property
    def source(self) -> DataSource:
        return self.asked_source if self.asked_source in self.sources else self.sources[0]

    @property
    def generation(self) -> Generation | None:
        if self.source == "simulated" and self.writes_scenarios:
            return self.new_scenarios
        return self.questions if self.source == "synthetic" else None

    @property
    def origin(self) -> DataChoice | None:
        """The existing rows that were chosen, or None if a model will generate them."""
        if self.source in ("traces", "conversations"):
            self.recordings.scope = self.scope
            return self.recordings
        return None if self.generation else self.scenarios if self.source == "simulated" else self.dataset

    @property
    def calls_target(self) -> bool:
        return self.kind in ("agent", "model") and self.origin is not self.recordings

    @property
    def targets(self) -> list[TargetChoice]:
        return [] if not self.calls_target else self.agents if self.kind == "agent" else self.models

    @property
    def steps(self) -> list[WizardStep]:
        applies: dict[WizardStep, Any] = {
            "target": True,
            "scope": self.kind in ("agent", "dataset", None),
            "data": True,
            "agents": self.calls_target and self.kind == "agent",
            "model": self.kind == "model",
            "fields": self.source == "dataset"
            or (self.origin is self.recordings and self.recordings.is_table),
            "evaluators": True,
            "review": True,
        }
        return [step for step, shown in applies.items() if shown]

    @property
    def default_name(self) -> str:
        return Path(self.origin.name).stem if self.origin else self.source

    @property
    def mapping(self) -> dict[str, Any]:
        """The user's corrections. None stands for "Unassigned"."""
        chosen = self.origin.mapping if self.origin and "fields" in self.steps else {}
        return {name: to for name, to in chosen.items() if not (name == "response" and self.calls_target)}

    @property
    def option_names(self) -> list[str]:
        """The further arguments of `Spec` that apply. A simulation has its own numbers of rows and attempts."""
        applies = {
            "budget": True,
            "margin": self.source not in ("synthetic", "simulated"),
            "attempts": self.calls_target and self.source != "simulated",
            **dict.fromkeys(("repeats", "cache", "separate", "batch"), self.uses_llm),
        }
        return [name for name, shown in applies.items() if shown]
