"""A judge's request: the rubrics first, so that providers can cache them, and the row last."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evalkit.criteria.built_ins import builtins
from evalkit.criteria.evaluator import Evaluator, Prompted
from evalkit.data.fields.placeholders import substitute
from evalkit.data.messages.schema import Scope
from evalkit.judges.sections import Section, message_content
from evalkit.models.requests import Request, strict_object

_FOR_ANY_ROW, _FOR_CONVERSATIONS = (
    Path(__file__).with_name(name).read_text(encoding="utf-8").strip()
    for name in ("instructions.txt", "conversation_instructions.txt")
)
_INSTRUCTIONS = {"turn": _FOR_ANY_ROW, "conversation": f"{_FOR_ANY_ROW}\n{_FOR_CONVERSATIONS}"}
# Part of every cache key. Raise it when the layout of a row changes so much that old verdicts no longer hold.
_LAYOUT_VERSION = 1
_TOKENS_PER_VERDICT = 50


class Prompts:
    """Builds a judge's requests. The system message and the schema are written once for each set of rubrics."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._written: dict[tuple[str, ...], tuple[str, dict[str, Any]]] = {}

    def request(
        self, evaluators: Sequence[Evaluator], sections: Sequence[Section], correction: str = ""
    ) -> Request:
        """The request for one row. With media in it, this may wait for a download."""
        names, scope = tuple(evaluator.name for evaluator in evaluators), self._scope
        if names not in self._written:
            verdicts = {evaluator.name: _verdict_schema(evaluator, scope) for evaluator in evaluators}
            rubrics = [rubric_text(evaluator, scope) for evaluator in evaluators]
            self._written[names] = "\n\n".join([_INSTRUCTIONS[scope], *rubrics]), strict_object(**verdicts)
        system, schema = self._written[names]
        return Request(
            messages=[
                {"role": "system", "content": f"{system}\n\n{correction}" if correction else system},
                {"role": "user", "content": message_content(sections)},
            ],
            schema=schema,
            temperature=0,
            expected_output_tokens=_TOKENS_PER_VERDICT * len(evaluators),
        )


def prompt_identity(evaluator: Evaluator, scope: Scope) -> tuple[str, str]:
    """What a prompt adds to a cache key. Thresholds and the other evaluators in the request are no part of it."""
    rubric = rubric_text(evaluator, scope)
    # The judge is shown the name, so it counts. A built-in's own name follows from its wording.
    if evaluator.family != "custom" and evaluator.name in builtins():
        rubric = rubric.removeprefix(evaluator.name)
    return rubric, f"{_LAYOUT_VERSION} {_INSTRUCTIONS[scope]}"


def rubric_of(evaluator: Evaluator, scope: Scope) -> Prompted:
    assert isinstance(evaluator.method, Prompted)
    return evaluator.method.at(scope)


def allowed_scores(evaluator: Evaluator, scope: Scope) -> Sequence[float]:
    """The scores that a judge may give; none on a continuous scale."""
    levels, scale = rubric_of(evaluator, scope).levels, evaluator.scale
    if evaluator.family == "custom" or scale.low is None or scale.high is None:
        return list(levels)
    # The safety rubrics describe every other step of their scale.
    return range(int(scale.low), int(scale.high) + 1)


def rubric_text(evaluator: Evaluator, scope: Scope) -> str:
    rubric = rubric_of(evaluator, scope)
    mark = "" if scope in evaluator.scopes else " (every turn)"
    lines = [f"{evaluator.name}{mark}: {rubric.question}"]
    lines += [f"{score:g} {meaning}" for score, meaning in rubric.levels.items()] or [
        f"Any number from {evaluator.scale}."
    ]
    if rubric.not_applicable:
        lines.append(f"null if {rubric.not_applicable}")
    return substitute("\n".join(lines), lambda name: f"[{name}]")


def _verdict_schema(evaluator: Evaluator, scope: Scope) -> dict[str, Any]:
    at = {"at": {"anyOf": [{"type": "integer"}, {"type": "null"}]}} if scope == "conversation" else {}
    return strict_object(reason={"type": "string"}, **at, score=_score_schema(evaluator, scope))


def _score_schema(evaluator: Evaluator, scope: Scope) -> dict[str, Any]:
    # Azure's strict schemas have no minimum or maximum, so a range is an enum or is checked afterwards.
    schema: dict[str, Any] = {"type": "number"}
    if scores := list(allowed_scores(evaluator, scope)):
        schema = {"type": "integer" if all(isinstance(s, int) for s in scores) else "number", "enum": scores}
    return {"anyOf": [schema, {"type": "null"}]} if rubric_of(evaluator, scope).not_applicable else schema
