"""A judge's request: the rubrics first, so that providers can cache them, and the row last."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, groupby
from pathlib import Path
from typing import Any

import msgspec

from evalkit.criteria.evaluator import Evaluator, Prompted
from evalkit.data.fields.placeholders import substitute
from evalkit.data.messages.media_access import content_part
from evalkit.data.messages.schema import Media, Message, Scope
from evalkit.data.messages.turns import pair_calls
from evalkit.models.requests import Request, strict_object

_INSTRUCTIONS = Path(__file__).with_name("instructions.txt").read_text(encoding="utf-8").strip()
# Part of every cache key. Raise the number when the layout of a row changes.
_PROMPT_VERSION = f"1 {_INSTRUCTIONS}"
_TOKENS_PER_VERDICT = 50
# What rows have in common goes first, where a provider's prefix cache covers it.
_ORDER = ("tool_definitions", "history", "messages", "context", "query", "media", "tool_calls", "response")

Section = tuple[str, str] | Media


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
            verdicts = {
                e.name: strict_object(reason={"type": "string"}, score=_score_schema(e, scope))
                for e in evaluators
            }
            rubrics = [rubric_text(evaluator, scope) for evaluator in evaluators]
            self._written[names] = "\n\n".join([_INSTRUCTIONS, *rubrics]), strict_object(**verdicts)
        system, schema = self._written[names]
        return Request(
            messages=[
                {"role": "system", "content": f"{system}\n\n{correction}" if correction else system},
                {"role": "user", "content": _content(sections)},
            ],
            schema=schema,
            temperature=0,
            expected_output_tokens=_TOKENS_PER_VERDICT * len(evaluators),
        )


def prompt_identity(evaluator: Evaluator, scope: Scope) -> tuple[str, str]:
    """What a prompt adds to a cache key. Thresholds and the other evaluators in the request are no part of it."""
    return rubric_text(evaluator, scope).removeprefix(evaluator.name), _PROMPT_VERSION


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
    lines = [f"{evaluator.name}: {rubric.question}"]
    lines += [f"{score:g} {meaning}" for score, meaning in rubric.levels.items()] or [
        f"Any number from {evaluator.scale}."
    ]
    if rubric.not_applicable:
        lines.append(f"null if {rubric.not_applicable}")
    return substitute("\n".join(lines), lambda name: f"[{name}]")


def _score_schema(evaluator: Evaluator, scope: Scope) -> dict[str, Any]:
    # Azure's strict schemas have no minimum or maximum, so a range is an enum or is checked afterwards.
    schema: dict[str, Any] = {"type": "number"}
    if scores := list(allowed_scores(evaluator, scope)):
        schema = {"type": "integer" if all(isinstance(s, int) for s in scores) else "number", "enum": scores}
    return {"anyOf": [schema, {"type": "null"}]} if rubric_of(evaluator, scope).not_applicable else schema


def sections_of(content: bytes) -> list[Section]:
    """A row's fields, given as JSON, as named texts and media in reading order."""
    row: dict[str, Any] = msgspec.json.decode(content)
    numbers = count(1)
    sections: list[Section] = []
    for name in [*filter(row.__contains__, _ORDER), *(name for name in row if name not in _ORDER)]:
        value = row[name]
        if name in ("history", "messages"):
            sections += _messages(value, "earlier " if name == "history" else "", numbers)
        elif name == "media":
            sections += value
        elif name == "tool_definitions":
            tools = (f"{tool['name']}: {tool['description']}\n{tool['parameters']}" for tool in value)
            sections.append(("available tools", "\n".join(tools)))
        elif name == "tool_calls":
            for call, number in zip(value, numbers, strict=False):
                sections.append(_call(call, "", number))
                if call["result"] is not None:
                    sections.append((f"tool result {number}", call["result"]))
        else:
            sections.append((name, value if isinstance(value, str) else msgspec.json.encode(value).decode()))
    return sections


def _messages(messages: Sequence[Message], when: str, numbers: Iterator[int]) -> Iterator[Section]:
    # Numbers pair a result with its call: ids are long, and some agents reuse them.
    numbered = list(zip(pair_calls(messages), numbers, strict=False))
    results = {pair.result_at: f" {number}" for pair, number in numbered}
    calls = (number for _, number in numbered)
    for index, message in enumerate(messages):
        if message["role"] == "tool":
            yield f"{when}tool result{results.get(index, '')}", message["content"]
        elif message["content"] or not message["tool_calls"]:
            yield when + message["role"], message["content"]
        yield from message["media"]
        for call in message["tool_calls"]:
            yield _call(call, when, next(calls))


def _call(call: Mapping[str, Any], when: str, number: int) -> Section:
    hosted = ", built into the provider" if call["hosted"] else ""
    return f"{when}tool call {number}{hosted}", f"{call['name']} {call['arguments']}"


def _content(sections: Sequence[Section]) -> str | list[dict[str, Any]]:
    code = _code([section[1] for section in sections if isinstance(section, tuple)])
    pieces = [
        f"<<{code} {section[0]}>>\n{section[1]}" if isinstance(section, tuple) else section
        for section in (*sections, ("end", ""))
    ]
    if not isinstance(pieces[0], str):
        pieces.insert(0, f"<<{code} query>>")
    parts: list[dict[str, Any]] = []
    for is_text, run in groupby(pieces, key=lambda piece: isinstance(piece, str)):
        found: list[Any] = list(run)
        parts += [{"type": "text", "text": "\n".join(found)}] if is_text else map(content_part, found)
    return parts if len(parts) > 1 else parts[0]["text"]


def _code(texts: Sequence[str]) -> str:
    """The word that marks a section's start. A row cannot forge one, since the word never occurs in it."""
    if not any("<<" in text for text in texts):
        return "row"
    joined = "".join(texts)
    code = hashlib.sha256(joined.encode()).hexdigest()[:8]
    while code in joined:
        code = hashlib.sha256(code.encode()).hexdigest()[:8]
    return code
