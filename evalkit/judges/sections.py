"""A row as a judge reads it: named sections, divided by markers that the row cannot forge."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, groupby
from typing import Any

import msgspec

from evalkit.criteria.checklist import REQUIREMENTS
from evalkit.data.messages.media_access import content_part
from evalkit.data.messages.schema import Media, Message
from evalkit.data.messages.turns import pair_calls

# What rows have in common goes first, where a provider's prefix cache covers it.
_ORDER = ("tool_definitions", "history", "messages", "context", "query", "media", "tool_calls", "response")

Section = tuple[str, str] | Media


def sections_of(content: bytes) -> list[Section]:
    """A row's fields, given as JSON, as named texts and media in reading order."""
    row: dict[str, Any] = msgspec.json.decode(content)
    if "tool_definitions" in row and "response" in row:
        # A judge overlooks what is merely absent, so it is told that no call was made.
        row.setdefault("tool_calls", [])
    numbers = count(1)
    sections: list[Section] = []
    for name in [*filter(row.__contains__, _ORDER), *(name for name in row if name not in _ORDER)]:
        value = row[name]
        if name in ("history", "messages"):
            sections += _messages(value, "earlier " if name == "history" else "#{} ", numbers)
        elif name == REQUIREMENTS:
            sections += ((f"requirement {number}", text) for number, text in enumerate(value, 1))
        elif name == "media":
            sections += value
        elif name == "tool_definitions":
            tools = (f"{tool['name']}: {tool['description']}\n{tool['parameters']}" for tool in value)
            sections.append(("available tools", "\n".join(tools)))
        elif name == "tool_calls":
            sections += [] if value else [("tool calls", "none")]
            for call, number in zip(value, numbers, strict=False):
                sections.append(_call(call, "", number))
                if call["result"] is not None:
                    sections.append((f"tool result {number}", call["result"]))
        else:
            sections.append((name, value if isinstance(value, str) else msgspec.json.encode(value).decode()))
    return sections


def _messages(messages: Sequence[Message], label: str, numbers: Iterator[int]) -> Iterator[Section]:
    """Each message under `label`, filled with its index. One whose content is null is hidden from this judge."""
    # Numbers pair a result with its call: ids are long, and some agents reuse them.
    numbered = list(zip(pair_calls(messages), numbers, strict=False))
    results = {pair.result_at: f" {number}" for pair, number in numbered}
    calls = (number for _, number in numbered)
    for index, message in enumerate(messages):
        prefix, role = label.format(index), message["role"]
        if message["content"] is not None:
            if role == "tool":
                yield f"{prefix}tool result{results.get(index, '')}", message["content"]
            elif message["content"] or not message["tool_calls"]:
                yield prefix + role, message["content"]
            yield from message["media"]
        for call in message["tool_calls"]:
            yield _call(call, prefix, next(calls))


def _call(call: Mapping[str, Any], prefix: str, number: int) -> Section:
    hosted = ", built into the provider" if call["hosted"] else ""
    return f"{prefix}tool call {number}{hosted}", f"{call['name']} {call['arguments']}"


def message_content(sections: Sequence[Section]) -> str | list[dict[str, Any]]:
    """The sections as the content of a user message: text, or parts if there are media."""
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
