"""What will be scored, at which scope and by which judge. Every gap is found here, before a call is paid for."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, get_args

from evalkit.criteria.custom import resolve
from evalkit.criteria.evaluator import Evaluator, Prompted
from evalkit.criteria.exact.configure import setting_for
from evalkit.criteria.presets import preset
from evalkit.data.column_origins import is_from_traces
from evalkit.data.fields.aliases import FIELDS
from evalkit.data.fields.matching import FieldMap
from evalkit.data.messages.schema import Scope
from evalkit.errors import MappingError, SettingError
from evalkit.judges.choice import judge_of
from evalkit.judges.judge import Judge
from evalkit.scoring.cells import at_column, items_column, noise_columns
from evalkit.scoring.views import fields_read


@dataclass(frozen=True, kw_only=True)
class Plan:
    evaluators: tuple[Evaluator, ...]
    scope: Scope
    # The judge of each evaluator that has a rubric, by the evaluator's name.
    judges: Mapping[str, Judge]
    # Evaluators of the preset that cannot run, each with the reason.
    left_out: Mapping[str, str] = field(default_factory=dict)

    @property
    def distinct_judges(self) -> list[Judge]:
        judges = list(self.judges.values())
        return [judge for index, judge in enumerate(judges) if judge not in judges[:index]]

    @property
    def is_deferred(self) -> bool:
        """Whether any verdicts are to come from provider batches."""
        return any(judge.is_deferred for judge in self.judges.values())

    def is_repeated(self, name: str) -> bool:
        return name in self.judges and self.judges[name].repeats > 1

    def columns_of(self, evaluator: Evaluator) -> tuple[str, ...]:
        """Every column that scoring adds for this evaluator."""
        return (
            *evaluator.columns,
            *(noise_columns(evaluator.name) if self.is_repeated(evaluator.name) else ()),
            *([items_column(evaluator.name)] if evaluator.itemized else ()),
            *([at_column(evaluator.name)] if self.scope == "conversation" else ()),
        )

    def require_prices(self) -> None:
        """Raise if a budget could not be kept, because a judge's price is unknown."""
        for judge in self.distinct_judges:
            judge.require_price()

    @property
    def read(self) -> set[str]:
        """The fields that scoring looks at."""
        read = {"response"}.union(*(fields_read(evaluator, self.scope) for evaluator in self.evaluators))
        if any(evaluator.family != "custom" for evaluator in self.evaluators):
            # The rules of the built-in evaluators tell silence from work in progress.
            read |= {"tool_calls", "pending"}
        if self.scope == "turn":
            return read
        return read | {"messages", "query"} | self.split()[1].read

    def split(self) -> tuple["Plan", "Plan"]:
        """The plan for the evaluators that take each row whole, and for those that take its turns one by one."""

        def is_by_turn(evaluator: Evaluator) -> bool:
            if judge := self.judges.get(evaluator.name):
                return not judge.reads_conversations(evaluator)
            return "conversation" not in evaluator.scopes

        by_turn = [e for e in self.evaluators if self.scope == "conversation" and is_by_turn(e)]
        whole = [e for e in self.evaluators if e not in by_turn]
        return self.only(whole, self.scope), self.only(by_turn, "turn")

    def obstacles(self, fields: FieldMap) -> dict[str, str]:
        """The judged evaluators that cannot run on rows with these fields, each with the reason."""
        found = {}
        for evaluator in (each for each in self.evaluators if each.name in self.judges):
            try:
                check_runs(evaluator, fields, self.scope, self.judges[evaluator.name])
            except MappingError as error:
                found[evaluator.name] = _briefly(error)
        return found

    def only(self, evaluators: Sequence[Evaluator], scope: Scope) -> "Plan":
        judges = {e.name: self.judges[e.name] for e in evaluators if e.name in self.judges}
        return Plan(evaluators=tuple(evaluators), scope=scope, judges=judges)


def resolve_all(evaluators: Any) -> tuple[Evaluator, ...]:
    """Evaluators from one name or object, or from several. One that is given twice counts once."""
    several = isinstance(evaluators, Iterable) and not isinstance(evaluators, str)
    found: dict[str, Evaluator] = {}
    for evaluator in map(resolve, evaluators if several else [evaluators]):
        if found.setdefault(evaluator.name, evaluator) != evaluator:
            raise SettingError(
                f"Two different evaluators are named {evaluator.name}. Rename one: ek.evaluator(..., name=...)."
            )
    if not found:
        raise SettingError("The list of evaluators is empty. Name some, or leave it out to use the preset.")
    return tuple(found.values())


def custom_fields(evaluators: Iterable[Evaluator]) -> list[str]:
    """The further columns that these evaluators read."""
    return sorted({name for evaluator in evaluators for name in evaluator.fields} - set(FIELDS))


def check_runs(evaluator: Evaluator, fields: FieldMap, scope: Scope, judge: Judge) -> None:
    """Raise the reason why an evaluator cannot run, if there is one."""
    name = evaluator.name
    if scope == "turn" and scope not in evaluator.scopes:
        raise SettingError(f'{name} does not score at turn scope. Leave it out, or use scope="conversation".')
    if old := fields.old_answers_in(evaluator.fields):
        raise MappingError(
            f"{name} reads {old!r}, which holds the data's old answers and not the target's. Have it read "
            "response instead, as in {{response}}. If they are the right answers, map that column to ground_truth."
        )
    for need in evaluator.needs_at(scope):
        try:
            fields.require(need, name)
        except MappingError as error:
            if setting := setting_for(evaluator, need):
                instead = f'Or give one value for all rows: ek.evaluator("{name}", {setting}=...).'
                raise MappingError(f"{error}\n{instead}") from None
            raise
    if isinstance(evaluator.method, Prompted):
        judge = judge_of(evaluator, judge)
        judge.check(evaluator, scope if judge.reads_conversations(evaluator) else "turn")


def make_plan(
    fields: FieldMap,
    evaluators: Sequence[Evaluator] | None,
    judge: Judge,
    scope: Scope | None = None,
    *,
    coming: Collection[str] = (),
    synthetic_or_traces: bool = False,
) -> Plan:
    """Check that the evaluators can run, or take those of the preset that can.

    `coming` are the fields that a target will add before scoring.
    """
    if not coming and {"response", "target_error"} <= set(fields.columns):
        _check_answered(fields)
    if scope is None:
        is_whole = (fields.is_conversation and not coming) or "scripted_turns" in fields.sources
        scope = "conversation" if is_whole else "turn"
    elif scope not in get_args(Scope):
        raise SettingError(f'scope is "turn" or "conversation", not {scope!r}.')
    expected = expecting(fields, coming)
    chosen, left_out = [], {}
    synthetic_or_traces |= is_from_traces(fields.columns)
    for evaluator in evaluators or map(resolve, preset(scope, synthetic_or_traces=synthetic_or_traces)):
        try:
            check_runs(evaluator, expected, scope, judge)
            chosen.append(_named_apart(evaluator, fields))
        except (MappingError, SettingError) as error:
            if evaluators:
                raise
            left_out[evaluator.name] = error
    if not chosen:
        expected.require("response", "Every evaluator of the preset")
        raise MappingError(f"No evaluator of the preset can run. {list(left_out.values())[-1]}")
    # Two columns that could each be a field are a question even if the field is optional.
    for name in expected.ambiguous:
        if reader := next((e for e in chosen if name in fields_read(e, scope)), None):
            expected.require(name, reader.name)
    plan = Plan(
        evaluators=tuple(chosen),
        scope=scope,
        judges={e.name: judge_of(e, judge) for e in chosen if isinstance(e.method, Prompted)},
        left_out={name: _briefly(error) for name, error in left_out.items()},
    )
    _check_columns(plan, {*fields.columns, *coming})
    return plan


def _briefly(error: Exception) -> str:
    return str(error).partition(". ")[0].partition("; ")[0] + "."


def _named_apart(evaluator: Evaluator, fields: FieldMap) -> Evaluator:
    """An evaluator that reads a column of its own name becomes NAME_score, so that the column stays."""
    reads_namesake = any(fields.sources.get(name) == evaluator.name for name in custom_fields([evaluator]))
    if reads_namesake and not set(evaluator.columns) <= set(fields.columns):
        return replace(evaluator, name=f"{evaluator.name}_score")
    return evaluator


def _check_answered(fields: FieldMap) -> None:
    """Refuse a mapping that would score the old answers in place of a target's, or make the new ones the truth."""
    response = fields.sources.get("response", "response")
    if fields.sources.get("ground_truth") == "response" or not response.startswith("response"):
        raise MappingError(
            "These rows have a target's answers in 'response', but the mapping does not score them. Take response "
            "out of the mapping; a column that they replaced is now NAME_original. To score another column "
            "after all, drop 'target_error'."
        )


def expecting(fields: FieldMap, coming: Collection[str]) -> FieldMap:
    """The fields as they will be once a target has added its own."""
    ambiguous = {name: columns for name, columns in fields.ambiguous.items() if name not in coming}
    # The recorded answers that a target replaces may well be the ground truth, and can be suggested as that.
    sources, old = dict(fields.sources), None
    if "response" in coming and sources.get("response") != "response":
        old = sources.pop("response", None)
    available = fields.available | set(coming)
    return replace(fields, sources=sources, available=available, ambiguous=ambiguous, old_response=old)


def _check_columns(plan: Plan, columns: Collection[str]) -> None:
    """Scoring again replaces an evaluator's full set of columns. Any other clash would lose a user's data."""
    added = Counter(column for evaluator in plan.evaluators for column in evaluator.columns)
    for evaluator in plan.evaluators:
        rescored = all(column in columns for column in evaluator.columns)
        for column in plan.columns_of(evaluator):
            if (
                (column in columns and not rescored)
                or added[column] > (column in evaluator.columns)
                # Scores are never taken for a system prompt, which is text.
                or (column in FIELDS and column != "system_prompt")
            ):
                raise SettingError(
                    f"{evaluator.name} would overwrite the column {column!r}. Rename that column, or the "
                    f'evaluator: ek.evaluator("{evaluator.name}", name="{evaluator.name}_score").'
                )
