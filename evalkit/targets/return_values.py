"""Reading what a function or a hosted agent returned."""

import json
from collections.abc import Mapping
from dataclasses import is_dataclass
from datetime import date
from enum import Enum
from numbers import Number
from typing import Any

from evalkit.data.fields.aliases import ALIAS, MEANINGS, normal
from evalkit.data.fields.text_cells import passages
from evalkit.data.json_values import plain, to_json
from evalkit.data.messages.dialects import is_messages, listed
from evalkit.data.messages.normalize import message, read_messages
from evalkit.data.messages.schema import Message
from evalkit.data.messages.tool_calls import read_tool_definitions
from evalkit.errors import DataError, RowError
from evalkit.targets.frameworks.adapter import after_last_query
from evalkit.targets.frameworks.registry import framework_of, read_native
from evalkit.targets.responder import Answer
from evalkit.targets.templates import as_text

_ADVICE = 'Return text, messages, or a dict with "response" and, if you like, "context" and further columns.'
_KNOWN = {"response", "messages", "context", "tool_calls", "tool_definitions", "retrieved_documents"}
# Where LangChain's older agents list their calls, as (action, result) pairs.
_STEPS = "intermediate_steps"


def read_answer(returned: Any) -> Answer:
    """Text, messages, a framework's result, or a dict of columns, as an answer. Anything else raises RowError."""
    if type(returned) is str:
        return Answer([message("assistant", returned if returned.isascii() else json_copy(returned))])
    try:
        if not isinstance(returned, Mapping) and (answer := read_native(returned)):
            return answer
        _check_readable(returned)
        value = json_copy(_with_native_parts(returned) if isinstance(returned, Mapping) else returned)
        if isinstance(value, dict) and {"response", "messages"} & (columns := _by_field(value)).keys():
            if (
                is_messages(listed(columns.get("response")))
                or isinstance(returned, Mapping)
                or _is_flat(columns)
            ):
                return _from_columns(columns)
        elif not isinstance(value, dict | list) or not value or is_messages(listed(value)):
            return Answer(_new_messages(value))
    except (AttributeError, DataError, TypeError, ValueError, RecursionError) as error:
        raise RowError(f"What it returned cannot be read: {error}. {_ADVICE}") from None
    if isinstance(value, dict):
        raise RowError(f"It returned a {type(returned).__name__} of {', '.join(value)}. {_ADVICE}")
    raise RowError(f"It returned a {type(returned).__name__}. {_ADVICE}")


def json_copy(value: Any) -> Any:
    """A copy in plain values, which the journal can keep and the user's code cannot go on changing."""
    return json.loads(to_json(value), parse_int=_whole_number)


def as_records(value: Any) -> Any:
    """A data frame as its rows, since its printed form leaves some out. Any other value as it is."""
    if hasattr(value, "to_dicts"):
        return value.to_dicts()
    return value.to_dict("records") if hasattr(value, "to_records") else value


def _whole_number(digits: str) -> int | str:
    # Neither a column nor the journal holds more than 64 bits.
    return int(digits) if abs(int(digits)) < 2**63 else digits


def _check_readable(value: Any) -> None:
    """Raise for an object that would become its printed form, or lose its calls on the way to JSON."""
    if isinstance(value, list | tuple):
        for item in value:
            _check_readable(item)
    elif not isinstance(value, str | Number | date | Enum | Mapping | None):
        is_record = is_dataclass(value) or hasattr(value, "__struct_fields__") or plain(value) is not value
        if not is_record or framework_of(type(value)):
            raise TypeError(f"evalkit does not know the type {type(value).__name__}")


def _is_flat(fields: dict[str, Any]) -> bool:
    """Whether an object's other fields are simple values. Records in them may be calls that would be missed."""
    others = (value for name, value in fields.items() if name not in _KNOWN)
    return not any(isinstance(item, dict | list) for value in others for item in _items(value))


def _items(value: Any) -> list[Any]:
    return list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []


def _with_native_parts(returned: Mapping[str, Any]) -> dict[str, Any]:
    """The dict, with a framework's objects under "response" or "messages" read into further entries."""
    columns = _by_field(dict(returned))
    if (
        isinstance(steps := columns.get(_STEPS), list)
        and steps
        and isinstance(steps[0], tuple)
        and hasattr(steps[0][0], "tool")
    ):
        del columns[_STEPS]
        calls = [
            {"name": step.tool, "arguments": step.tool_input, "result": result} for step, result in steps
        ]
        columns.setdefault("tool_calls", calls)
    for name in ("messages", "response"):
        part = columns.get(name)
        if native := (name == "messages" and read_native(columns)) or read_native(part):
            if native.error:
                raise RowError(native.error)
            found = {**native.columns, **vars(native)}
            for entry in ("handoffs", "tool_definitions", "input_tokens", "output_tokens"):
                if found.get(entry) is not None:
                    columns.setdefault(entry, found[entry])
            columns[name] = native.text if name == "response" and columns.get("messages") else native.messages
        else:
            _check_readable(part)
    return columns


def _by_field(returned: dict[str, Any]) -> dict[str, Any]:
    """The dict, with aliases such as "answer" and "contexts" renamed to response and context."""
    columns = dict(returned)
    for field in ("response", "context"):
        names = [name for name in returned if MEANINGS.get(normal(str(name))) == (field, ALIAS)]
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
    # Many frameworks hand back the whole conversation.
    return after_last_query(read_messages(value)) or [message("assistant", "")]
