"""Reads the lists of messages that spans record.

Every model call repeats the conversation so far, so most messages have been read before. They are
cached by their recorded form while an export is read, so callers must not change them.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from itertools import chain, repeat
from typing import Any

import msgspec

from evalkit.data.json_values import from_json, structure
from evalkit.data.messages.dialects import Role
from evalkit.data.messages.normalize import message, read_messages
from evalkit.data.messages.schema import Message
from evalkit.data.traces.spans import Attributes, flat_items, nested
from evalkit.errors import EvalkitError

_HIDDEN = ("__REDACTED__", "<redacted>", "[REDACTED]")
_CUT_SHORT = ("[{", '["', '{"', "[\n", "{\n", "[ {", "({")
_SPLITTER = msgspec.json.Decoder(list[msgspec.Raw])


def read_list(given: Any, role: Role) -> list[Message]:
    """What an exporter hid or cut short gives no messages, so that another span is asked instead."""
    if not given:
        return []
    if type(given) is str and given.startswith("[{"):
        try:
            if found := _each([*map(bytes, _SPLITTER.decode(given))], from_json):
                return found
        except (msgspec.DecodeError, ValueError, RecursionError):
            pass
    given = structure(given)
    if isinstance(given, str):
        return [] if given.startswith(_CUT_SHORT + _HIDDEN) else [message(role, given)]
    if isinstance(given, dict):
        given = given.get("messages", [given])
    if not isinstance(given, list | tuple):
        return []
    return _read([{"role": role, "content": item} if type(item) is str else item for item in given])


def read_flat(attributes: Attributes, prefix: str, convert: Callable[[Any], Attributes]) -> list[Message]:
    """Messages that are spelled out as `prefix.0.role`, `prefix.0.content`, and so on."""
    items = flat_items(attributes, prefix)
    if not items:
        return []
    try:
        return _each(items, nested, convert) or _read([convert(nested(item)) for item in items])
    except TypeError:  # a value is a list, which cannot be a key
        return _read([convert(nested(item)) for item in items])


def clear_cache() -> None:
    _one.cache_clear()


def _each(items: Sequence[Hashable], parse: Callable[[Any], Any], convert: Any = None) -> list[Message]:
    each = [*map(_one, items, repeat(parse), repeat(convert))]
    return [*chain.from_iterable(each)] if all(each) else []


@lru_cache(maxsize=50_000)
def _one(item: Hashable, parse: Callable[[Any], Any], convert: Any) -> list[Message]:
    """One item's messages; none if it has a call or a result without an id, which only the list can pair."""
    messages = _read([convert(parse(item)) if convert else parse(item)])
    calls = 0
    for found in messages:
        if found["role"] == "tool" and found["tool_call_id"] is None:
            return []
        for call in found["tool_calls"]:
            # A call without an id was given its number as one.
            calls += 1
            if call["id"] == f"call_{calls}" and call["id"] not in str(item):
                return []
    return messages


def _read(items: list[Any]) -> list[Message]:
    try:
        found = read_messages(items)
    except EvalkitError:
        return []
    return [] if found and found[-1]["role"] != "tool" and found[-1]["content"] in _HIDDEN else found
