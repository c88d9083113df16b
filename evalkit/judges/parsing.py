"""Reading a judge's reply. Only a score that is on the evaluator's scale counts."""

from typing import Any

import msgspec

from evalkit.criteria.checklist import REQUIREMENTS
from evalkit.criteria.evaluator import Evaluator, Verdict
from evalkit.data.messages.schema import Scope
from evalkit.errors import storable
from evalkit.judges.judge import Question
from evalkit.judges.prompt import allowed_scores, rubric_of
from evalkit.judges.sections import sections_of
from evalkit.models.json_replies import json_objects
from evalkit.models.requests import Json, Reply


def read_verdicts(reply: Reply, question: Question, scope: Scope) -> dict[str, Verdict]:
    """A verdict for each evaluator; an error says what was wrong with its part of the reply."""
    objects, text = json_objects(reply.text), reply.text.strip()
    cut = reply.finish_reason == "length"
    # The cut may have fallen inside the last score, turning 10 into 1.
    if cut and objects and objects[-1] and text[-1] in "0123456789.":
        *_, last = objects[-1].values()
        if isinstance(last, dict):
            last.pop("score", None)
    if len(objects) > 1 or not (text.startswith("{") and text.endswith("}")):
        objects = _unquoted(objects, question)
    verdicts = {}
    for evaluator in question.evaluators:
        try:
            part = "items" if evaluator.itemized else "score"
            entry = _entry(objects, evaluator.name, part, is_alone=len(question.evaluators) == 1)
            verdict = _checklist(entry, question) if evaluator.itemized else _verdict(entry, evaluator, scope)
            at = _message_index(entry.get("at"), question) if verdict.score is not None else None
            verdicts[evaluator.name] = verdict if at is None else verdict._replace(at=at)
        except ValueError as problem:
            why = "its reply was cut short at the limit on output tokens" if cut else problem
            verdicts[evaluator.name] = Verdict(None, f"The judge gave no valid verdict: {why}.", "error")
    return verdicts


def _unquoted(objects: list[Json], question: Question) -> list[Json]:
    """The objects that the judge wrote itself. A row may hold a verdict, and the judge may quote it."""
    texts = (section[1] for section in sections_of(question.content) if isinstance(section, tuple))
    in_row = [found for text in texts if '"score"' in text or '"met"' in text for found in json_objects(text)]
    in_row += [part for found in in_row for part in found.values()]
    return [found for found in objects if found not in in_row]


def _entry(objects: list[Json], name: str, key: str, *, is_alone: bool) -> Json:
    """An evaluator's part of the reply. Asked about one evaluator, a judge may leave out its name."""
    parts = (found.get(name, found if is_alone else None) for found in objects)
    entries = [part for part in parts if isinstance(part, dict) and key in part]
    if not entries:
        raise ValueError(f"its reply has no {key}")
    if any(entry[key] != entries[0][key] for entry in entries[1:]):
        raise ValueError("its reply has several scores that differ")
    return entries[-1]


def _verdict(entry: Json, evaluator: Evaluator, scope: Scope) -> Verdict:
    given, reason = entry["score"], entry.get("reason")
    reason = storable(str(reason).strip()) if reason else None
    if given is None and (case := rubric_of(evaluator, scope).not_applicable):
        return Verdict(None, reason or f"Not applicable: {case}", "skipped")
    if categories := evaluator.scale.categories:
        if category := next(
            (name for name in categories if name.casefold() == str(given).strip().casefold()), None
        ):
            return evaluator.scale.verdict(category, reason)
        raise ValueError(f"its score is not one of: {evaluator.scale}")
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


def _checklist(entry: Json, question: Question) -> Verdict:
    """The share of requirements that are met. A requirement that the judge passed over never counts as met."""
    requirements = msgspec.json.decode(question.content)[REQUIREMENTS]
    listed = (
        [item for item in entry["items"] if isinstance(item, dict)]
        if isinstance(entry["items"], list)
        else []
    )
    by_number = {str(item.get("number")): item for item in listed if isinstance(item.get("met"), bool)}
    numbers = [str(number) for number in range(1, len(requirements) + 1)]
    if len(listed) != len(numbers) or by_number.keys() != set(numbers):
        raise ValueError(f"it needs one item, met or not, for each requirement from 1 to {len(numbers)}")
    items = [
        {
            "requirement": text,
            "passed": item["met"],
            "reason": storable(str(item.get("reason") or "").strip()),
        }
        for text, item in zip(requirements, map(by_number.__getitem__, numbers), strict=True)
    ]
    missed = [f"Not met: {item['requirement']} ({item['reason']})" for item in items if not item["passed"]]
    reason = " ".join([f"{len(items) - len(missed)} of {len(items)} met.", *missed])
    return Verdict((len(items) - len(missed)) / len(items), reason, items=msgspec.json.encode(items).decode())


def _message_index(given: Any, question: Question) -> int | None:
    """The assistant's message that the judge points at; for a tool's result, the message that made the call."""
    if not (digits := str(given).removeprefix("#")).isdecimal() or len(digits) > 9:
        return None
    messages, index = msgspec.json.decode(question.content).get("messages", ()), int(digits)
    while 0 < index < len(messages) and messages[index]["role"] == "tool":
        index -= 1
    return index if index < len(messages) and messages[index]["role"] == "assistant" else None
