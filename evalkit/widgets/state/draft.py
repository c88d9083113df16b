"""The wizard's answers so far, the steps that apply to them, and the spec that they give."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import polars as pl

from evalkit.criteria.evaluator import Evaluator
from evalkit.criteria.presets import preset
from evalkit.data.fields.aliases import FIELDS
from evalkit.data.fields.matching import FieldMap, match_fields
from evalkit.data.fields.reading import read_fields
from evalkit.data.messages.schema import MESSAGES, Scope
from evalkit.errors import DataError, EvalkitError, MappingError, SettingError
from evalkit.evaluation.run_plan import coming_from
from evalkit.evaluation.spec import Spec
from evalkit.formatting import listed
from evalkit.judges.choice import make_judge
from evalkit.judges.embedded.judge import EMBEDDED
from evalkit.models.model import Model
from evalkit.scoring.plan import expecting
from evalkit.synthetic.scenarios import read_scenarios
from evalkit.synthetic.simulate import check_simulation
from evalkit.widgets.state.data_choices import DataChoice, RecordingsChoice, check_document
from evalkit.widgets.state.evaluator_choices import EvaluatorChoices, EvaluatorOption, RubricForm
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.state.python_code import ValueWithCode, call, script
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
# Steps look at this many rows, so that they are as quick with a million. Review checks the real data.
_HEAD = 500


@dataclass
class Generation:
    """Rows, or scenarios, for a model to write."""

    description: str = ""
    rows: int = 20
    files: list[Path] = field(default_factory=list)


@dataclass
class Draft:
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
        table = (reading := self.origin and self.origin.reading) and not reading.spans
        applies: dict[WizardStep, Any] = {
            "target": True,
            "scope": self.kind in ("agent", "dataset", None),
            "data": True,
            "agents": self.calls_target and self.kind == "agent",
            "model": self.kind == "model",
            "fields": self.source == "dataset" or (table and self.origin is self.recordings),
            "evaluators": True,
            "review": True,
        }
        return [step for step, shown in applies.items() if shown]

    @property
    def default_name(self) -> str:
        return Path(self.origin.name).stem if self.origin else self.source

    @property
    def model_choices(self) -> list[ModelChoice]:
        """The models that the run would call, of those that the forms describe."""
        described = [target.model for target in self.targets if target.kind in ("model", "prompt")]
        generates = self.source in ("simulated", "synthetic")
        return [*[self.judge] * self.uses_llm, *[self.generator] * generates, *described]

    def head(self) -> pl.DataFrame:
        """The first rows, or one placeholder row if they are still to be generated."""
        if wanted := self.generation:
            names = ["scenario" if self.source == "simulated" else "query"]
            names += ["context", "ground_truth"] if wanted.files else []
            return pl.DataFrame({name: f"(a generated {name})" for name in names})
        if not self.origin or self.origin.place is None:
            raise SettingError(f"Choose the {'scenarios' if self.source == 'simulated' else 'data'} first.")
        if not (reading := self.origin.reading):
            raise SettingError("The data has not been read. Wait for its preview, or mend what it reports.")
        return reading.rows.head(_HEAD)

    @property
    def mapping(self) -> dict[str, Any]:
        """The user's corrections. None stands for "Unassigned"."""
        chosen = self.origin.mapping if self.origin and "fields" in self.steps else {}
        return {name: to for name, to in chosen.items() if not (name == "response" and self.calls_target)}

    def extra_fields(self) -> list[str]:
        """What custom evaluators read besides the usual fields."""
        custom = (each.value for each in self.criteria.catalogue(self.notebook).values())
        return sorted({name for e in custom if e.family == "custom" for name in e.fields} - set(FIELDS))

    def fields(self) -> FieldMap:
        if self.source == "simulated":
            return match_fields(self.head().clear().with_columns(messages=pl.lit([], MESSAGES)))
        return match_fields(self.head(), self.mapping, [*self.extra_fields(), *self.mapping])

    def required(self) -> set[str]:
        """The fields that the scope and the chosen evaluators need."""
        if self.scope == "conversation":
            needs = {"messages"}
        else:
            no_queries = self.mapping.get("query", "") is None
            needs = {"query"} if self.calls_target else {"response"} if no_queries else {"query", "response"}
        there = self.fields().available
        for evaluator in (offer.evaluator for offer in self.offers() if offer.chosen):
            for need in evaluator.needs_at(self.scope):
                needs.update([name for name in need.split("|") if name in there][:1])
        return needs

    def has_history(self) -> bool:
        fields = self.fields()
        if "history" not in fields.available or self.source == "simulated":
            return False
        try:
            earlier = read_fields(self.head().head(50), fields, unanswered=True, only=["history"])["history"]
        except DataError:
            # The step for fields comes later, and reports it.
            return False
        return any(each["role"] == "user" for history in earlier.to_list() for each in history or ())

    def target(self, choice: TargetChoice) -> ValueWithCode:
        return choice.build(self.notebook, has_history=self.has_history())

    def build_judge(self) -> ValueWithCode | str:
        return self.judge.build(self.notebook, "judge") if self.uses_llm else EMBEDDED

    def offers(self) -> list[EvaluatorOption]:
        """Every evaluator, with whether it is ticked and why it cannot run."""
        catalogue, fields = self.criteria.catalogue(self.notebook), self.fields()
        if targets := [choice.build(self.notebook).value for choice in self.targets]:
            known: list[Evaluator] = [each.value for each in catalogue.values()]
            fields = expecting(fields, frozenset.intersection(*(coming_from(t, known) for t in targets)))
        usual: Sequence[str] = preset(self.scope, synthetic_or_traces=self.source in ("synthetic", "traces"))
        if self.source == "simulated" and not self.uses_llm and not self._has_evidence():
            usual = [name for name in usual if name != "groundedness"]
        # What can run depends on there being a judge, and not on which.
        judge = make_judge(Model("any") if self.uses_llm else EMBEDDED)
        return [self.criteria.offer(each, usual, fields, self.scope, judge) for each in catalogue.values()]

    def _has_evidence(self) -> bool:
        """Whether simulated conversations are known to hold something to check the agent's claims against."""
        return all("tool_calls" in choice.build(self.notebook).value.provides for choice in self.targets)

    def problem(self, step: WizardStep) -> str | None:
        """The message that keeps the user from leaving a step, if there is one."""
        try:
            self.check(step)
        except EvalkitError as error:
            return str(error)
        return None

    def check(self, step: WizardStep) -> None:
        if step == "target" and not self.kind:
            raise SettingError("Choose what to evaluate.")
        if step == "data":
            rows = self.head()
            if self.generation and not (self.generation.description or self.generation.files):
                raise SettingError("Describe what the model should write, or add a file to draw on.")
            for path in self.generation.files if self.generation else ():
                check_document(path)
            if self.source == "simulated":
                read_scenarios(rows)
            if self.source in ("simulated", "synthetic"):
                self.build_generator()
        if step in ("agents", "model"):
            if not self.targets:
                raise SettingError("Add a model." if step == "model" else "Tick an agent, or add one.")
            for target in (self.target(choice).value for choice in self.targets):
                target.check_credentials()
                if self.source == "simulated":
                    check_simulation(
                        self.head(), target, repeats=self.conversations, max_turns=self.max_turns
                    )
                elif self.source == "synthetic":
                    target.check(target.rows(self.head()))
        if step == "fields":
            self._check_fields()
        if step == "evaluators":
            self.build_judge()
            if not any(offer.chosen for offer in self.offers()):
                more = "" if self.uses_llm else " Most need an LLM judge."
                raise SettingError(f"Tick at least one evaluator.{more}")

    def _check_fields(self) -> None:
        fields = self.fields()
        for name, columns in fields.ambiguous.items():
            if name != "conversation_id" and not (name == "response" and self.calls_target):
                raise MappingError(f"{name} could be the column {' or '.join(columns)}. Choose one.")
        there = fields.available | ({"messages"} if {"query", "response"} <= fields.available else set())
        if missing := sorted(self.required() - there):
            raise MappingError(f"Choose a column for {listed(missing)}.")
        for target in (self.target(choice).value for choice in self.targets):
            target.check(target.rows(self.head(), self.mapping))

    def build_generator(self) -> ValueWithCode:
        role = "model that plays the user" if self.source == "simulated" else "model that writes the rows"
        return self.generator.build(self.notebook, role)

    def build_data(self) -> ValueWithCode:
        if wanted := self.generation:
            model, files = self.build_generator(), wanted.files or None
            data = call("Synthetic", wanted.description, model=model, rows=wanted.rows, files=files)
        else:
            assert self.origin
            data = self.origin.build(self.notebook)
        if self.source != "simulated":
            return data
        user = self.build_generator()
        return call("Simulation", data, user=user, repeats=self.conversations, max_turns=self.max_turns)

    def build(self, evaluators: list[Any] | None = None) -> ValueWithCode:
        """The spec with its code. This raises the first problem of any step."""
        if self.kind and self.origin and self.origin.place:
            self.origin.load(self.notebook)
        for step in self.steps:
            if not (evaluators and step == "evaluators"):
                self.check(step)
        offers = [offer for offer in self.offers() if offer.chosen]
        targets = [self.target(choice) for choice in self.targets]
        read = {*FIELDS, *(name for e in evaluators or [o.evaluator for o in offers] for name in e.fields)}
        return call(
            "Spec",
            self.build_data(),
            evaluators or [offer.built for offer in offers],
            name=self.name or self.default_name,
            target=targets[0] if len(targets) == 1 else targets or None,
            scope=self.scope,
            mapping={name: to for name, to in self.mapping.items() if name in read} or None,
            judge=self.build_judge(),
            **{name: value for name, value in self.options.items() if self.uses_llm or name == "budget"},
        )

    def spec(self) -> Spec:
        spec: Spec = self.build().value
        return spec

    def python(self, built: ValueWithCode | None = None) -> str:
        return script(built or self.build(), self.notebook.assigned_names)
