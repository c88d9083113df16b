"""The question and the answer in the arguments and results of chains and functions, which have no schema."""

import re
from typing import Any

from evalkit.data.json_values import structure, to_text
from evalkit.data.messages.dialects import Role, unwrapped
from evalkit.data.messages.envelopes import reply_in
from evalkit.data.messages.normalize import message
from evalkit.data.messages.schema import Message
from evalkit.data.traces.formats.conventions import INPUT, OUTPUT
from evalkit.data.traces.formats.message_lists import read_list
from evalkit.data.traces.spans import Span, dig, first

_ASKED = ("query", "question", "input", "user_input", "task", "prompt", "message", "user_message", "user_msg")
_ANSWERED = ("answer", "response", "final_answer", "final_output", "output", "result", "raw", "content")
_WRAPPERS = (
    "inputs",
    "outputs",
    "kwargs",
    "args",
    "new_message",
    "prompts",
    "str_or_query_bundle",
    "query_str",
    "text",
)
# How an object is printed when it cannot be written as JSON. It is neither a question nor an answer.
_PRINTED = re.compile(
    r"""content=["'\[].* additional_kwargs=|[A-Z]\w+\(\w+=|<[\w.]+ object |messages=\[""", re.DOTALL
)


def plain_input(span: Span) -> list[Message]:
    """The question, or the messages, among the arguments of a chain or a function."""
    return _unwrapped(first(span.attributes, INPUT), "user", _ASKED)


def plain_output(span: Span) -> list[Message]:
    """The answer, or the messages, in what a chain or a function returned."""
    return _unwrapped(first(span.attributes, OUTPUT), "assistant", _ANSWERED)


def _unwrapped(given: Any, role: Role, keys: tuple[str, ...], depth: int = 0) -> list[Message]:
    value = structure(given)
    if isinstance(value, str):
        if _PRINTED.match(value):
            return []
        if depth == 0 and value.startswith('"') and isinstance(quoted := structure(f"[{value}]"), list):
            value = to_text(quoted[0])
        return (
            read_list(value, role) if isinstance(structure(value), str) else _unwrapped(value, role, keys, 1)
        )
    if isinstance(value, int | float):
        return [message(role, str(value))]
    if not value or depth > 4:
        return []
    if isinstance(value, list):
        if len(value) == 2 and value[0] in ("user", "human") and isinstance(value[1], str):
            return [message("user", value[1])]
        if all(map(_is_message, value)):
            return read_list(value, role)
        return _unwrapped(value[-1], role, keys, depth + 1) if len(value) == 1 else []
    if not isinstance(value, dict):
        return []
    if _is_message(value):
        return read_list([value], role)
    if reply := reply_in(value):
        return read_list(reply, role)
    if value.get("choices"):
        return []
    texts = [key for key, inner in value.items() if isinstance(inner, str)] if len(value) == 1 else []
    for key in ("messages", *keys, *_WRAPPERS, *texts):
        if key in value and (found := _unwrapped(value[key], role, keys, depth + 1)):
            return found
    return []


def _is_message(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    kind = value.get("type") if value.get("type") != "constructor" else None
    if "kwargs" in value and unwrapped(value):  # as LangChain serialises one
        return True
    return "role" in value or (kind or dig(value, "kwargs", "type")) in ("human", "ai", "system", "tool")
