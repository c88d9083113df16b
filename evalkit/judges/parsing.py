"""Reading a judge's reply. Only a score that is on the evaluator's scale counts."""

from collections.abc import Sequence
from typing import Any

from evalkit.criteria.evaluator import Evaluator, Verdict
from evalkit.data.messages.schema import Scope
from evalkit.errors import storable
from evalkit.judges.prompt import allowed_scores, rubric_of
from evalkit.models.json_replies import json_object
from evalkit.models.requests import Reply


def read_verdicts(reply: Reply, evaluators: Sequence[Evaluator], scope: Scope) -> dict[str, Verdict]:
    """A verdict for each evaluator; an error says what was wrong with its part of the reply."""
    answer = json_object(reply.text)
    cut = reply.finish_reason == "length"
    if cut and answer and not reply.text.rstrip().endswith(("}", ",", "`")):
        last = next(reversed(answer))
        # The cut may have fallen inside the last score, turning 10 into 1.
        if reply.text.rstrip()[-1:] in "0123456789." and isinstance(answer[last], dict):
            answer[last].pop("score", None)
    if len(evaluators) == 1 and "score" in answer and not isinstance(answer["score"], dict):
        answer = {evaluators[0].name: answer}
    verdicts = {}
    for evaluator in evaluators:
        try:
            verdicts[evaluator.name] = _verdict(answer.get(evaluator.name), evaluator, scope)
        except ValueError as problem:
            why = "its reply was cut short at the limit on output tokens" if cut else problem
            verdicts[evaluator.name] = Verdict(None, f"The judge gave no valid verdict: {why}.", "error")
    return verdicts


def _verdict(entry: Any, evaluator: Evaluator, scope: Scope) -> Verdict:
    if not isinstance(entry, dict) or "score" not in entry:
        raise ValueError("its reply has no score")
    given, reason = entry["score"], entry.get("reason")
    reason = storable(str(reason).strip()) if reason else None
    if given is None and (case := rubric_of(evaluator, scope).not_applicable):
        return Verdict(None, reason or f"Not applicable: {case}", "skipped")
    try:
        if isinstance(given, bool) and evaluator.scale.kind != "boolean":
            raise TypeError
        score = float(given)
    except (TypeError, ValueError, OverflowError):
        raise ValueError("its score is not a number") from None
    allowed = allowed_scores(evaluator, scope)
    if score not in evaluator.scale or (allowed and score not in allowed):
        raise ValueError(f"{score:g} is not a score on the scale {evaluator.scale}")
    return Verdict(score, reason)
