"""The evaluators that the wizard offers, the user's settings for them, and the form for a new rubric."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from evalkit.criteria.built_ins import builtins
from evalkit.criteria.catalogue import aligned_builtins, saved_rubrics
from evalkit.criteria.evaluator import Evaluator, Prompted
from evalkit.criteria.exact.configure import setting_for
from evalkit.criteria.rubric import Rubric
from evalkit.criteria.serialization import to_spec
from evalkit.data.fields.matching import FieldMap
from evalkit.data.messages.schema import Scope
from evalkit.errors import SettingError
from evalkit.judges.judge import Judge
from evalkit.scoring.plan import check_runs
from evalkit.translation import listed, tr, tr_later, trc, trn
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.state.python_code import ValueWithCode, call

EXAMPLE_QUESTIONS: dict[Scope, str] = {
    "turn": tr_later("Is {{response}} polite to the customer who asked {{query}}?"),
    "conversation": tr_later("Is the assistant polite throughout {{messages}}?"),
}


class EvaluatorOption(NamedTuple):
    evaluator: Evaluator
    built: ValueWithCode
    wanted: bool
    # Why it cannot run.
    obstacle: str | None
    # A setting that can replace a field, such as one regex pattern in place of a column of patterns.
    setting: str | None

    @property
    def chosen(self) -> bool:
        return self.wanted and not self.obstacle


@dataclass
class EvaluatorChoices:
    # A preset that the user picked, in place of the one that suits the data.
    preset: Sequence[str] | None = None
    ticks: dict[str, bool] = field(default_factory=dict)
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    # The evaluators of a run that is scored again, with the settings that they had there.
    earlier: dict[str, ValueWithCode] = field(default_factory=dict)
    # For a built-in that has been aligned: whether the user wants that version or the original.
    aligned: dict[str, bool] = field(default_factory=dict)

    def use(self, preset: Sequence[str] | None) -> None:
        self.preset, self.ticks = preset, {}

    def adjust(self, evaluator: Evaluator, setting: str, value: Any) -> None:
        """Change a threshold or a setting. A wrong one raises, and changes nothing."""
        if setting == "schema" and value:
            try:
                value = json.loads(value)
            except ValueError as error:
                raise SettingError(f"The schema is not JSON: {error}.") from None
        settings = {**self.settings.get(evaluator.name, {}), setting: value}
        settings = {name: given for name, given in settings.items() if given not in ("", None)}
        call("evaluator", evaluator, **settings)
        self.settings[evaluator.name] = settings

    def catalogue(self, notebook: Notebook) -> dict[str, ValueWithCode]:
        """Each evaluator by name, with the user's settings."""
        found = {name: ValueWithCode(each, json.dumps(name)) for name, each in builtins().items()}
        found |= {name: built for name, built in self.earlier.items() if name not in self.aligned}
        for name, rubric in aligned_builtins().items():
            found[name] = _written_out(rubric) if self.aligned.get(name) else found[name]
        for name, rubric in saved_rubrics().items():
            found[name] = _written_out(rubric)
        found |= {each.name: ValueWithCode(each, name) for name, each in notebook.evaluators().items()}
        for name, settings in self.settings.items():
            if settings and name in found:
                found[name] = call("evaluator", found[name], **settings)
        return found

    def offer(
        self, built: ValueWithCode, usual: Sequence[str], fields: FieldMap, scope: Scope, judge: Judge
    ) -> EvaluatorOption:
        evaluator: Evaluator = built.value
        name = evaluator.name
        wanted = self.ticks.get(name, name in (usual if self.preset is None else self.preset))
        settings = [*(setting_for(evaluator, need) for need in evaluator.needs), *self.settings.get(name, ())]
        setting = next((each for each in settings if each and each != "threshold"), None)
        return EvaluatorOption(evaluator, built, wanted, obstacle(evaluator, fields, scope, judge), setting)


def _written_out(rubric: Evaluator) -> ValueWithCode:
    """A saved rubric with code that does not depend on the workspace."""
    settings: Any = to_spec(rubric)
    if "question" not in settings:
        return ValueWithCode(rubric, json.dumps(f"{rubric.name}@{rubric.version}", ensure_ascii=False))
    return ValueWithCode(rubric, call("Rubric", settings.pop("name"), **settings).code)


def obstacle(evaluator: Evaluator, fields: FieldMap, scope: Scope, judge: Judge) -> str | None:
    """Why an evaluator cannot run, in the wizard's terms: the library's own advice names Python arguments."""
    if scope == "turn" and scope not in evaluator.scopes:
        return tr("Scores whole conversations only.")
    if missing := [need for need in evaluator.needs_at(scope) if not fields.has(need)]:
        names = listed(need.replace("|", f" {trc('between fields', 'or')} ") for need in missing)
        return trn("Needs the field {names}.", "Needs the fields {names}.", len(missing), names=names)
    if old := fields.old_answers_in(evaluator.fields):
        return tr(
            "Reads the old answers in {column}. For the target's, write {placeholder}.",
            column=old,
            placeholder="{{response}}",
        )
    try:
        check_runs(evaluator, fields, scope, judge)
    except SettingError:
        return tr("Needs an LLM judge.")
    return None


@dataclass
class RubricForm:
    name: str = ""
    question: str = ""
    # One level a line, as in "1: rude". With none, the judge answers yes or no.
    levels: str = ""
    higher_is_better: bool = True
    row: int = 1

    # The name of the saved rubric that the form was filled from.
    edits: str = ""

    @classmethod
    def of(cls, saved: Evaluator) -> "RubricForm":
        assert isinstance(saved.method, Prompted)
        levels = "\n".join(f"{score}: {meaning}" for score, meaning in saved.method.levels.items())
        form = cls(saved.name, saved.method.question, levels, saved.higher_is_better, edits=saved.name)
        if replace(form.rubric("turn"), version=saved.version, description=saved.description) != saved:
            raise SettingError(f"{saved.name} has settings that this form would lose. Edit it in Python.")
        return form

    def rubric(self, scope: Scope) -> Evaluator:
        if not self.name:
            raise SettingError("Give the rubric a name, such as polite.")
        if not self.question:
            raise SettingError(f'Write the question, as in "{tr(EXAMPLE_QUESTIONS[scope])}"')
        levels = {}
        for line in filter(str.strip, self.levels.splitlines()):
            if not (found := re.fullmatch(r"\s*(-?\d+(?:\.\d+)?)\s*[:=：]\s*(.+)", line)):
                raise SettingError(
                    f'{line!r} is not a level. Write a score and its meaning, as in "1: rude".'
                )
            if found[1] in levels:
                raise SettingError(f"The score {found[1]} has two lines. Keep one.")
            levels[found[1]] = found[2].strip()
        made = Rubric(self.name, self.question, levels or None, higher_is_better=self.higher_is_better)
        if scope not in made.scopes:
            raise SettingError(
                "This question is about one turn, and whole conversations are being scored. Name the "
                f'conversation in it, as in "{tr(EXAMPLE_QUESTIONS[scope])}"'
            )
        return made
