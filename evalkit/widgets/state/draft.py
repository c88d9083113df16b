"""What follows from the wizard's answers: the rows and fields, each step's problem, and the spec."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from evalkit.criteria.evaluator import Evaluator, Prompted
from evalkit.criteria.presets import preset
from evalkit.data.fields.aliases import FIELDS
from evalkit.data.fields.matching import FieldMap
from evalkit.data.rows import Rows
from evalkit.errors import DataError, EvalkitError, MappingError, SettingError
from evalkit.evaluation.run_plan import coming_from, peek, unsimulated_rows, unwritten_rows
from evalkit.evaluation.spec import Spec
from evalkit.judges.choice import make_judge
from evalkit.judges.embedded.judge import EMBEDDED
from evalkit.models.model import Model
from evalkit.scoring.plan import expecting
from evalkit.synthetic.scenarios import read_scenarios
from evalkit.synthetic.simulate import check_simulation
from evalkit.targets.framework_agent import FrameworkTarget
from evalkit.translation import tr
from evalkit.widgets.state.answers import Answers, WizardStep
from evalkit.widgets.state.data_choices import check_document
from evalkit.widgets.state.evaluator_choices import EvaluatorOption
from evalkit.widgets.state.python_code import ValueWithCode, call, script
from evalkit.widgets.state.run_rows import RunRows
from evalkit.widgets.state.target_choices import TargetChoice


@dataclass
class Draft(Answers):
    # The rows, with the reading and the settings that they were made from.
    _rows: tuple[Any, str, RunRows] | None = None

    def load(self) -> None:
        """Read the data, unless that has been done, and match its fields. It may be slow."""
        if self.kind and (origin := self.origin) and origin.place:
            origin.load(self.notebook)
            self.fields()

    def needs_loading(self) -> bool:
        if not (self.kind and (origin := self.origin) and origin.place):
            return False
        origin.notice_changes(self.notebook)
        return not origin.reading

    def rows(self) -> RunRows:
        """The rows of the run, or one placeholder row if they are still to be generated."""
        if wanted := self.generation:
            names = unwritten_rows(self.source == "simulated", bool(wanted.files)).columns
            placeholder = pl.DataFrame({name: tr("(a generated {field})", field=name) for name in names})
            return RunRows.of([placeholder], {}, self.extra_fields())
        if not (origin := self.origin) or origin.place is None:
            raise SettingError(f"Choose the {'scenarios' if self.source == 'simulated' else 'data'} first.")
        if not (reading := origin.reading):
            raise SettingError("The data has not been read. Wait for its preview, or mend what it reports.")
        mapping, extra, known = self.mapping, self.extra_fields(), self._rows
        settings = repr((origin.settings, self.source, self.scope, mapping, extra))
        if not known or known[0] is not reading or known[1] != settings:
            tables: Iterable[pl.DataFrame] = reading.batches
            if self.source != "simulated":
                usual = {name: to for name, to in mapping.items() if name in FIELDS}
                spec = Spec(origin.build(self.notebook).value, scope=self.scope, mapping=usual)
                tables = peek(spec, tables)[1]
            self._rows = known = reading, settings, RunRows.of(tables, mapping, extra)
        return known[2]

    def extra_fields(self) -> list[str]:
        """What custom evaluators read besides the usual fields."""
        custom = (each.value for each in self.criteria.catalogue(self.notebook).values())
        return sorted({name for e in custom if e.family == "custom" for name in e.fields} - set(FIELDS))

    def fields(self) -> FieldMap:
        first = self.rows().first
        return (
            Rows(unsimulated_rows(first.table), None, first.extra).fields
            if self.source == "simulated"
            else first.fields
        )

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
        if "history" not in self.fields().available or self.source == "simulated":
            return False
        try:
            earlier = self.rows().first.read(["history"], unanswered=True)["history"]
        except DataError:
            # The step for fields comes later, and reports it.
            return False
        return bool(earlier.list.eval(pl.element().struct.field("role") == "user").list.any().any())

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

    def needs_judge(self) -> bool:
        return any(offer.chosen and isinstance(offer.evaluator.method, Prompted) for offer in self.offers())

    def called_models(self) -> list[Model]:
        """The models that the run would call through evalkit."""
        choices = [
            self.uses_llm and self.needs_judge() and self.judge,
            self.source in ("simulated", "synthetic") and self.generator,
            *(target.model_choice(self.notebook) for target in self.targets),
        ]
        return [choice.build(self.notebook, "model").value for choice in choices if choice]

    def _has_evidence(self) -> bool:
        """Whether simulated conversations are known to hold something to check the agent's claims against."""
        targets = [choice.build(self.notebook).value for choice in self.targets]
        # A framework's agent reports its calls, but may have no tool to call.
        return all(
            "tool_calls" in t.provides and not isinstance(t.responder, FrameworkTarget) for t in targets
        )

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
            rows = self.rows().first.table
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
                        self.rows().first.table, target, repeats=self.conversations, max_turns=self.max_turns
                    )
            if self.source == "synthetic":
                self._check_targets()
        if step == "fields":
            self._check_fields()
        if step == "evaluators":
            self.build_judge()
            if not any(offer.chosen for offer in self.offers()):
                raise SettingError(
                    "Tick at least one evaluator." + " Most need an LLM judge." * (not self.uses_llm)
                )

    def _check_fields(self) -> None:
        fields = self.fields()
        unread = {"response"} if self.calls_target else set()
        unread |= {"conversation_id"} if self.scope == "turn" else set()
        for name in (each for each in fields.ambiguous if each not in unread):
            raise MappingError(f"The field {name} can be read in more than one way. Choose one.")
        if missing := sorted(name for name in self.required() if not fields.has(name)):
            raise MappingError(f"Choose a column for {', '.join(missing)}.")
        self._check_targets()

    def _check_targets(self) -> None:
        rows = self.rows().first
        for target in (self.target(choice).value for choice in self.targets):
            target.check(replace(rows, extra=[*rows.extra, *target.inputs]) if target.inputs else rows)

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
        self.load()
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
            **{name: value for name, value in self.options.items() if name in self.option_names},
        )

    def spec(self) -> Spec:
        spec: Spec = self.build().value
        return spec

    def python(self, built: ValueWithCode | None = None) -> str:
        return script(built or self.build(), self.notebook.assigned_names)
