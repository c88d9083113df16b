"""Reading what a function or a hosted agent returned."""

import json
from datetime import date
from numbers import Number
from typing import Any

from evalkit.data.fields.aliases import ALIAS, MEANINGS, normal
from evalkit.data.fields.text_cells import passages
from evalkit.data.json_values import to_json
from evalkit.data.messages.dialects import is_messages, listed
from evalkit.data.messages.normalize import message, read_messages
from evalkit.data.messages.schema import Message
from evalkit.data.messages.tool_calls import read_tool_definitions
from evalkit.errors import DataError, RowError
from evalkit.targets.responder import Answer
from evalkit.targets.templates import as_text

_SHAPES = 'text, messages, or a dict with "response" and, if you like, "context" and further columns'


def read_answer(returned: Any) -> Answer:
    """Text, messages, or a dict of columns, as an answer. Anything else raises RowError."""
    try:
        # A copy in plain values, which the journal can keep and the function cannot go on changing.
        value = json.loads(to_json(returned), parse_int=_whole_number)
        if isinstance(value, dict) and {"response", "messages"} & (columns := _by_field(value)).keys():
            return _from_columns(columns)
        is_object = isinstance(value, str) and not isinstance(returned, str | Number | date)
        if not is_object and (not isinstance(value, dict | list) or not value or is_messages(listed(value))):
            return Answer(_new_messages(value))
    except (DataError, TypeError, ValueError, RecursionError) as error:
        raise RowError(f"What it returned cannot be read: {error}. Return {_SHAPES}.") from None
    keys = f" of {', '.join(value)}" if isinstance(value, dict) else ""
    raise RowError(f"It returned a {type(returned).__name__}{keys}. Return {_SHAPES}.")


def _whole_number(digits: str) -> int | str:
    # Neither a column nor the journal holds more than 64 bits.
    return int(digits) if abs(int(digits)) < 2**63 else digits


def _by_field(returned: dict[str, Any]) -> dict[str, Any]:
    """The dict, with aliases such as "answer" and "contexts" renamed to response and context."""
    columns = dict(returned)
    for field in ("response", "context"):
        names = [name for name in returned if MEANINGS.get(normal(name)) == (field, ALIAS)]
        if field not in returned and len(names) == 1:
            columns[field] = columns.pop(names[0])
    return columns


def _from_columns(columns: dict[str, Any]) -> Answer:
    response, recorded = columns.pop("response", None), columns.pop("messages", None)
    messages = _new_messages(read_messages(recorded)) if recorded else []
    if not messages or (response and isinstance(response, str) and response != Answer(messages).text):
        # Where both are given, the response is the final answer, in place of the one in the messages.
        if messages and messages[-1]["role"] == "assistant" and not messages[-1]["tool_calls"]:
            messages.pop()
        messages += _new_messages(response)
    calls = columns.pop("tool_calls", None)
    if calls and not any(each["tool_calls"] for each in messages):
        acted = read_messages([{"role": "assistant", "tool_calls": calls}])
        messages = acted + [each for each in messages if each["content"]]
    answer = Answer(messages, columns)
    if "tool_definitions" in columns:
        answer.tool_definitions = read_tool_definitions(columns.pop("tool_definitions") or [])
    if "context" in columns:
        columns["context"] = passages(columns["context"])
    counts = [columns.pop(name, None) for name in ("input_tokens", "output_tokens")]
    answer.add(None, *(int(count) if isinstance(count, int | float) else None for count in counts))
    return answer


def _new_messages(value: Any) -> list[Message]:
    if isinstance(value, str) or not is_messages(listed(value)):
        return [message("assistant", "" if value in ([], {}) else as_text(value))]
    messages = read_messages(value)
    # Many frameworks hand back the whole conversation.
    asked = [place for place, each in enumerate(messages) if each["role"] == "user"]
    new = [each for each in messages[asked[-1] + 1 if asked else 0 :] if each["role"] != "system"]
    return new or [message("assistant", "")]
