"""Recognising messages and their parts, under the names that each dialect gives them."""

import re
from collections.abc import Iterable
from typing import Any, Literal

from evalkit.data.json_values import structure, to_text
from evalkit.data.messages.envelopes import hugging_face_reply, reply_in
from evalkit.data.messages.tool_calls import CALL_TYPES, first_of, items_in
from evalkit.errors import DataError

Role = Literal["system", "user", "assistant", "tool"]

ROLES: dict[str, Role] = {
    **dict.fromkeys(("system", "developer", "系统"), "system"),
    **dict.fromkeys(("user", "human", "customer", "用户"), "user"),
    **dict.fromkeys(
        ("assistant", "ai", "agent", "model", "gpt", "bot", "chatbot", "助手", "客服"), "assistant"
    ),
    **dict.fromkeys(("tool", "function", "ipython", "observation"), "tool"),
}
# A model's private reasoning is not part of its answer.
REASONING_TYPES = frozenset(
    {"reasoning", "thinking", "redacted_thinking", "mcp_list_tools", "item_reference"}
)
_ROLES_AS_TYPES = ("human", "ai", "system", "tool", "user", "assistant")
_TEXT = ("text", "input_text", "output_text", "refusal")
_RESULT_ENDINGS = ("tool_result", "tool-result", "_call_output", "_call_response", "mcp_approval_response")
_RESPONSES_ITEM = re.compile(r"message|reasoning|mcp_\w+|\w+_call(_output)?")
_WRAPPED_RESULT = ("functionResponse", "function_response", "toolResult")
CONTENT_KEYS = ("content", "parts", "value", "text", "message", "utterance", "refusal")
_BODY = frozenset({*CONTENT_KEYS, "tool_calls", "function_call", "data"}) - {"refusal"}
_SPEAKER = re.compile(
    r"(?i)(?:^\s*|[\n|][ \t]*)(system|user|human|customer|assistant|ai|agent|bot|系统|用户|助手|客服) ?[:：]"
)
_ASKING = ("human", "user", "input", "question", "query", "prompt")
_ANSWERING = ("assistant", "bot", "gpt", "ai", "output", "answer", "response")
# Keys that describe a message or a part. Text under any other key may be its content.
_DESCRIBING = re.compile(
    r"(?i)ids?$|name|time|date|_at$|edat$|model|type|status|state|reason|think|thought|signature|token|usage|meta"
    r"|kwargs|role|from|speaker|source|author|sender|recipient|channel|index|weight|loss|context|lang|annotation"
    r"|citation|cache|logprob|object|function|tool|media|error|phase|kind|filter|provider|internal|version|call"
)


def role_of(item: dict[str, Any]) -> Role | None:
    name = item.get("role") or item.get("from") or item.get("speaker")
    if isinstance(name, str):
        return ROLES.get(name) or ROLES.get(name.strip().lower())
    if item.get("type") == "message" and isinstance(item.get("content"), list):
        return "assistant"
    return ROLES[item["type"]] if item.get("type") in _ROLES_AS_TYPES else None


def listed(value: Any) -> Any:
    """The messages inside a request, a reply or a conversation object; any other value as it is."""
    value = structure(value)
    if type(value) is list:
        return hugging_face_reply(value) or value
    if type(value) is dict and "role" not in value:
        if reply := reply_in(value):
            return reply
        if isinstance(value.get("input"), str) and {"model", "instructions"} <= value.keys():
            value = value | {"input": [{"role": "user", "content": value["input"]}]}  # a Responses request
        for key in ("messages", "conversation", "turns", "contents", "output", "input"):
            if isinstance(value.get(key), list | dict) and is_messages(inner := listed(value[key])):
                system = first_of(value, "system", "instructions", "systemInstruction", "system_instruction")
                system = system.get("parts", system) if isinstance(system, dict) else system
                return [{"role": "system", "content": system}, *items_in(inner, "")] if system else inner
    return value


def message_items(value: Any) -> list[Any]:
    """The items of a cell that is known to hold messages, which may then also be a labelled transcript.

    >>> message_items("User: Hi\\nBot: Hello")
    [{'role': 'User', 'content': 'Hi'}, {'role': 'Bot', 'content': 'Hello'}]
    """
    if type(value) is list and len(value) == 1 and type(value[0]) is dict:
        return value  # Traces are read one message at a time.
    if not is_transcript(value):
        return items_in(listed(value), "messages")
    _, *pieces = _SPEAKER.split(value)
    items = []
    for role, text in zip(pieces[::2], pieces[1::2], strict=True):
        # DeepEval ends a message with what was retrieved for it.
        said, _, retrieved = text.strip().partition(" [retrieval_context: ")
        items.append(
            {"role": role, "content": said} | ({"context": retrieved.removesuffix("]")} if retrieved else {})
        )
    return items


def is_transcript(value: Any) -> bool:
    return isinstance(value, str) and bool(_SPEAKER.match(value))


def is_messages(value: Any) -> bool:
    """Whether a parsed value is a message or a list of them, and not an answer that happens to be JSON."""
    items = value if isinstance(value, list) else [value]
    known = bool(items) and all(isinstance(item, dict) and _is_message(item) for item in items)
    return known or is_responses_output(items)


def is_responses_output(items: list[Any]) -> bool:
    """Whether these are items of the Responses API. Providers keep adding types, so one known item is enough.

    >>> is_responses_output([{"type": "teleport_call"}, {"type": "message", "role": "assistant", "content": "Hi"}])
    True
    """
    return all(
        isinstance(item, dict) and (_is_message(item) or ("type" in item and text_in(item) is None))
        for item in items
    ) and any(_is_message(item) and _RESPONSES_ITEM.fullmatch(str(item.get("type"))) for item in items)


def _is_message(item: dict[str, Any]) -> bool:
    if role_of(item):
        return not _BODY.isdisjoint(item)
    kind = str(item.get("type"))
    return (
        kind in CALL_TYPES
        or kind in REASONING_TYPES
        or kind.endswith(_RESULT_ENDINGS)
        or bool(unwrapped(item))
    )


def unwrapped(item: dict[str, Any]) -> list[dict[str, Any]]:
    """The messages in a record that is not one itself."""
    if isinstance(inner := item.get("message"), dict) and role_of(inner):
        return [inner]
    path, settings = item.get("id"), item.get("kwargs")
    if isinstance(settings, dict) and isinstance(path, list) and "Message" in str(path[-1:]):  # LangChain
        return [{"role": str(path[-1]).removesuffix("Chunk").removesuffix("Message"), **settings}]
    if item.get("from") == "function_call":  # ShareGPT
        return [{"role": "assistant", "tool_calls": item.get("value")}]
    if item.keys() == {"inputs", "outputs"} and all(isinstance(side, dict) for side in item.values()):
        sides = {"user": item["inputs"], "assistant": item["outputs"]}  # prompt flow
        return [{"role": role, "content": list(side.values())} for role, side in sides.items()]
    return []


def exchange_in(item: Any) -> list[dict[str, Any]]:
    """The messages of a question with its answer, as in `["Hi", "Hello"]` or `{"human": "Hi", "bot": "Hello"}`."""
    if isinstance(item, list | tuple) and len(item) == 2 and isinstance(item[0], str):
        # LangChain writes one message as a pair of role and text.
        sides = {item[0]: item[1]} if item[0] in ROLES else {"user": item[0], "assistant": item[1]}
    elif isinstance(item, dict) and (asked := first_of(item, *_ASKING)) and item.keys() & set(_ANSWERING):
        sides = {
            "system": item.get("system") or None,
            "user": asked,
            "assistant": first_of(item, *_ANSWERING),
        }
    else:
        return []
    return [{"role": role, "content": text} for role, text in sides.items() if text is not None]


def content_of(item: dict[str, Any], keys: Iterable[str]) -> Any:
    """The first value under these keys that is not empty. A table gives each message every key."""
    for key in keys:
        if (value := item.get(key)) is not None and value != "" and value != []:
            return value
    return None


def check_no_text_lost(item: dict[str, Any]) -> None:
    """Raises if a message or a part that read as empty has text after all."""
    for key, value in item.items():
        if not _DESCRIBING.search(str(key)) and _has_text(value):
            raise DataError(
                f"the text under {key!r} would be lost, in {to_text(item)[:120]}. Name that key 'content'"
            )


def _has_text(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_text, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and bool(value.strip())


def text_in(part: dict[str, Any]) -> Any:
    """The text of a content part; None if it is another kind of part."""
    kind = part.get("type")
    if kind is None:
        given = [
            key
            for key, value in part.items()
            if value is not None and not re.search("^thought|[Mm]etadata$", str(key))
        ]
        return part[given[0]] if given in (["text"], ["json"]) else None
    if kind not in _TEXT and str(kind).strip().lower() not in _TEXT:
        return None
    text = content_of(part, ("text", "content", "value", "refusal"))
    if text is None:
        check_no_text_lost(part)
    # The Assistants API wraps text once more.
    return text.get("value", text) if isinstance(text, dict) else "" if text is None else text


def call_in(part: dict[str, Any]) -> Any:
    """The tool call of a content part, if it is one."""
    if str(part.get("type")) in CALL_TYPES:
        return part
    return first_of(part, "functionCall", "function_call", "toolUse")


def tool_result_in(part: Any) -> dict[str, Any] | None:
    """The tool result of a content part, if it is one."""
    if not isinstance(part, dict):
        return None
    inner = (
        part.get("content") if part.get("type") == "tool_call_output" else first_of(part, *_WRAPPED_RESULT)
    )
    if isinstance(inner, dict):
        return inner
    return part if str(part.get("type")).endswith(_RESULT_ENDINGS) else None
