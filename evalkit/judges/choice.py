"""From the `judge=`, `repeats=`, `separate=` and `batch=` that a user gives to a `Judge`."""

import os
from typing import Any, Literal

from evalkit.criteria.evaluator import Evaluator
from evalkit.errors import SettingError
from evalkit.judges.embedded.judge import EMBEDDED, EmbeddedJudge
from evalkit.judges.judge import NAME_A_JUDGE, Judge
from evalkit.judges.llm import LlmJudge
from evalkit.models.model import Model, as_model

MOST_REPEATS = 100


def named_judge(judge: Any) -> Model | Literal["embedded"]:
    """The judge named in code, or else in EVALKIT_JUDGE. An API key in the environment does not name one."""
    if judge is None:
        judge = os.environ.get("EVALKIT_JUDGE", "").strip() or EMBEDDED
    return EMBEDDED if judge == EMBEDDED else as_model(judge)


def make_judge(judge: Any, *, repeats: int = 1, separate: bool = False, batch: bool = False) -> Judge:
    """The judge for these settings. One that is already a `Judge` has its own."""
    if isinstance(judge, Judge):
        return judge
    named = named_judge(judge)
    if type(repeats) is not int or not 1 <= repeats <= MOST_REPEATS:
        raise SettingError(f"repeats is a whole number from 1 to {MOST_REPEATS}, not {repeats!r}.")
    if isinstance(named, Model):
        if not batch:
            return LlmJudge(named, repeats, separate)
        # Only this judge needs the openai package, which is slow to import.
        from evalkit.judges.llm_batch import BatchJudge

        return BatchJudge(named, repeats, separate)
    if batch:
        raise SettingError(f"batch=True is for a provider's Batch API. {NAME_A_JUDGE}")
    if repeats > 1:
        raise SettingError(
            f"The embedded judge always gives the same score, so it has no repeats. {NAME_A_JUDGE}"
        )
    return EmbeddedJudge()


def judge_of(evaluator: Evaluator, default: Judge) -> Judge:
    """The evaluator's own judge, asked in the same way as the default one; or else that."""
    if evaluator.judge is None:
        return default
    if evaluator.judge == EMBEDDED:
        return EmbeddedJudge()
    return make_judge(
        evaluator.judge, repeats=default.repeats, separate=default.separate, batch=default.is_deferred
    )
