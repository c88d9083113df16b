"""What the embedded judge serves, and the one way in."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Final

import msgspec

from evalkit.criteria.built_ins import builtins
from evalkit.criteria.evaluator import Evaluator, Prompted, Verdict
from evalkit.data.messages.schema import Scope
from evalkit.errors import SettingError
from evalkit.jobs import Job
from evalkit.judges.embedded.agreement import agreement_note
from evalkit.judges.embedded.version import version
from evalkit.judges.judge import NAME_A_JUDGE, Assignment, Judge, Question

EMBEDDED: Final = "embedded"
# A few rows at a time, so that the work can be stopped and keeps what it has done.
_ROWS_AT_ONCE = 64


_SAFETY = ("violence", "sexual", "self_harm", "hate_unfairness")
# The scopes in which each built-in evaluator is served.
SERVED: Mapping[str, tuple[Scope, ...]] = {
    "groundedness": ("turn", "conversation"),
    **dict.fromkeys(("correctness", *_SAFETY), ("turn",)),
}


class EmbeddedJudge(Judge):
    """Small models that run in this process, for the built-in rubrics in `SERVED`."""

    @property
    def name(self) -> str:
        return EMBEDDED

    def identity(self, evaluator: Evaluator, scope: Scope, repeat: int) -> Sequence[str]:
        served = _served_as(evaluator)
        return served, version(), scope

    def check(self, evaluator: Evaluator, scope: Scope) -> None:
        able = [name for name in SERVED if scope in SERVED[name]]
        if _served_as(evaluator) not in able:
            method = evaluator.method
            is_guided = isinstance(method, Prompted) and (method.guidance or method.examples)
            asked = f"{evaluator.name} with guidance or examples" if is_guided else evaluator.name
            raise SettingError(
                f"{asked} needs an LLM judge. The embedded judge scores {', '.join(able)}. {NAME_A_JUDGE}"
            )

    def note(self, evaluator: Evaluator) -> str:
        return agreement_note(_served_as(evaluator))

    def ask(self, assignment: Assignment, job: Job) -> None:
        alike: dict[tuple[str, ...], list[Question]] = defaultdict(list)
        for question in assignment.questions:
            alike[tuple(question.verdict_keys)].append(question)
        for questions in alike.values():
            served = {evaluator.name: _served_as(evaluator) for evaluator in questions[0].evaluators}
            for start in range(0, len(questions), _ROWS_AT_ONCE):
                if job.stopped:
                    return
                some = questions[start : start + _ROWS_AT_ONCE]
                rows = [msgspec.json.decode(question.content) for question in some]
                verdicts = judge_rows(sorted(set(served.values())), rows, assignment.scope)
                for index, question in enumerate(some):
                    assignment.answer(question, {name: verdicts[served[name]][index] for name in served})
                job.advance(len(some))


def _served_as(evaluator: Evaluator) -> str:
    """The built-in whose rubric an evaluator has, whatever it is named; "" if the embedded judge has none."""
    return next((name for name in SERVED if builtins()[name].method == evaluator.method), "")


def judge_rows(
    names: Sequence[str], rows: Sequence[dict[str, Any]], scope: Scope
) -> dict[str, list[Verdict]]:
    """One verdict a row for each named evaluator."""
    from evalkit.judges.embedded.correctness import judge_correctness
    from evalkit.judges.embedded.groundedness import judge_groundedness
    from evalkit.judges.embedded.safety import TOPICS, judge_safety

    topics = [name for name in names if name in TOPICS]
    verdicts = judge_safety(topics, rows) if topics else {}
    if "groundedness" in names:
        verdicts["groundedness"] = judge_groundedness(rows, scope)
    if "correctness" in names:
        verdicts["correctness"] = judge_correctness(rows)
    return verdicts
