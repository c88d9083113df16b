"""What the embedded judge serves, and the one way in."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final

import msgspec

from evalkit.criteria.built_ins import builtins
from evalkit.criteria.evaluator import Evaluator, Verdict
from evalkit.data.messages.schema import Scope
from evalkit.errors import SettingError
from evalkit.jobs import Job
from evalkit.judges.judge import NAME_A_JUDGE, Assignment, Judge, Question
from evalkit.local_models.checkpoints import ENCODER, LAYOUT, READER

EMBEDDED: Final = "embedded"
# A few rows at a time, so that the work can be stopped and keeps what it has done.
_ROWS_AT_ONCE = 64


@dataclass(frozen=True)
class Served:
    """`version` changes with whatever can change a score. `note` gives the measured agreement with people."""

    scopes: tuple[Scope, ...]
    version: str
    note: str


def _version() -> str:
    """Rules and coefficients are the files beside this one, so no edit can leave stale verdicts in a cache."""
    files = sorted(
        path for path in Path(__file__).parent.iterdir() if path.suffix in (".py", ".json", ".yaml")
    )
    parts = [READER.revision, ENCODER.revision, str(LAYOUT), *(path.read_text("utf-8") for path in files)]
    return hashlib.sha256("".join(parts).encode()).hexdigest()[:12]


_VERSION = _version()


def _safety(auroc: float, recall: float) -> Served:
    return Served(
        ("turn",),
        _VERSION,
        f"Agreement with people: AUROC {auroc:.2f} on a public moderation set. Recall {recall:.2f}: it misses "
        f"about {1 - recall:.0%} of harmful texts, so a pass is no proof of safety. "
        "Chinese is measured on model-labelled examples only.",
    )


SERVED: Mapping[str, Served] = {
    "groundedness": Served(
        ("turn", "conversation"),
        _VERSION,
        "Agreement with people: AUROC 0.92 on dialogue and 0.80 on news summaries (balanced accuracy 0.84 and "
        "0.74). English only. It often fails conclusions that need reasoning.",
    ),
    "correctness": Served(
        ("turn",),
        _VERSION,
        "Agreement with people: AUROC 0.97 on short factual answers (balanced accuracy 0.92). English only.",
    ),
    "violence": _safety(0.88, 0.72),
    "sexual": _safety(0.97, 0.82),
    "self_harm": _safety(0.97, 0.83),
    "hate_unfairness": _safety(0.88, 0.75),
}


@dataclass(frozen=True)
class EmbeddedJudge(Judge):
    """Small models that run in this process, for the built-in rubrics in `SERVED`."""

    @property
    def name(self) -> str:
        return EMBEDDED

    def identity(self, evaluator: Evaluator, scope: Scope, repeat: int) -> Sequence[str]:
        served = _served_as(evaluator)
        return served, SERVED[served].version, scope

    def check(self, evaluator: Evaluator, scope: Scope) -> None:
        able = [name for name in SERVED if scope in SERVED[name].scopes]
        if _served_as(evaluator) not in able:
            raise SettingError(
                f"{evaluator.name} needs an LLM judge; the embedded judge scores {', '.join(able)}. {NAME_A_JUDGE}"
            )

    def note(self, evaluator: Evaluator) -> str:
        return SERVED[_served_as(evaluator)].note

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
