"""A tool call in words. The entailment models take any call for a deed done, unless they are told that it failed."""

import json
import re
from collections.abc import Mapping
from typing import Any

from evalkit.judges.embedded.sentences import sentences
from evalkit.judges.embedded.words import terms

_ERROR = re.compile(r"(?i)\W*(?:\w*(?:error|exception) ?:|traceback\b|failed to\b|错误[:：])")


def introduction(call: Mapping[str, Any], result: str) -> str:
    """What a passage puts before a result, to tell what it is about.

    >>> introduction({"name": "cancel_order", "arguments": '{"id": 7}'}, '{"error": "Too late"}')
    'I tried to cancel order (the id is 7), but it failed. Result: '
    """
    arguments = " ".join(sentences(call["arguments"])).rstrip(".")
    # What a search was asked for is not what it found.
    if re.search(r"(?i)\b(?:query|question|q|keywords?) is ", arguments) or len(arguments) > 160:
        arguments = ""
    deed = f"{_name(call)} ({arguments})" if arguments else _name(call)
    return (
        f"I tried to {deed}, but it failed. Result: "
        if has_failed(call, result)
        else f"I ran {deed}. Result: "
    )


def has_failed(call: Mapping[str, Any], result: str) -> bool:
    """Whether a result reports that the call itself failed. A "failed" status may be that of what was looked up."""
    try:
        fields = json.loads(result)
    except (ValueError, RecursionError):
        fields = result
    if not isinstance(fields, dict):
        return isinstance(fields, str) and bool(_ERROR.match(fields))
    # As in `cancelled` of cancel_order.
    own = [key for key in fields if key.endswith("ed") and terms(key)[:1] == terms(_name(call))[:1]]
    return (
        bool(fields.get("error") or fields.get("isError"))
        or fields.get("status") == "error"
        or any(fields.get(key) is False for key in ("ok", "success", *own))
    )


def _name(call: Mapping[str, Any]) -> str:
    return re.sub(r"[_.-]+|(?<=[a-z])(?=[A-Z])", " ", call["name"])
