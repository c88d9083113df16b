"""Messages of every dialect, in the standard shape.

The dialects differ in little but names, so one reader knows them all: OpenAI chat and Responses items, Foundry
parts, Anthropic and Bedrock blocks, OpenTelemetry and Gemini parts, and LangChain, Ragas and ShareGPT records.
"""

from functools import cached_property
from typing import Any

from evalkit.data.json_values import to_text
from evalkit.data.messages.dialects import (
    CONTENT_KEYS,
    REASONING_TYPES,
    ROLES,
    Role,
    call_in,
    check_no_text_lost,
    content_of,
    exchange_in,
    is_messages,
    is_responses_output,
    message_items,
    role_of,
    text_in,
    tool_result_in,
    unwrapped,
)
from evalkit.data.messages.inline_steps import without_inline_steps
from evalkit.data.messages.media_parts import media_in, media_list
from evalkit.data.messages.schema import Call, Media, Message
from evalkit.data.messages.tool_calls import (
    CALL_IDS,
    first_of,
    items_in,
    read_call,
    result_in,
)
from evalkit.errors import DataError

_RESULT_KEYS = ("tool_result", "content", "response", "result", "output", "function_call_output")
_RARER_RESULT_KEYS = ("tool_call_output", "server_tool_call_response", "approve", "value", "text")
_FILES = ("file", "input_file", "document", "image_file", "blob", "uri")


def message(role: Role, content: str = "", media: list[Media] | None = None) -> Message:
    """A message with no tool calls."""
    return {"role": role, "content": content, "media": media or [], "tool_calls": [], "tool_call_id": None}


def tool_message(call_id: str, result: str) -> Message:
    return {"role": "tool", "content": result, "media": [], "tool_calls": [], "tool_call_id": call_id}


def read_messages(value: Any) -> list[Message]:
    """Messages of any dialect, from Python values or JSON text. The standard shape reads back unchanged.

    >>> read_messages('[{"role": "developer", "parts": [{"type": "text", "content": "Be brief."}]}]')
    [{'role': 'system', 'content': 'Be brief.', 'media': [], 'tool_calls': [], 'tool_call_id': None}]
    """
    reader = _Reader(items := message_items(value))
    for item in items:
        if type(item) is not dict:
            reader.read_exchange(item)
            continue
        # Most messages are plain text, and this is the hottest loop in loading.
        role, text = item.get("role"), item.get("content") or _only_text(item.get("parts"))
        if len(item) == 2 and type(text) is str and role in ("user", "assistant", "system"):
            reader.messages.append(message(ROLES[role], text))
        else:
            reader.read(item)
    return without_inline_steps(reader.messages)


def _only_text(parts: Any) -> Any:
    """The text of OpenTelemetry's parts, if they are one text and nothing else."""
    part = parts[0] if type(parts) is list and len(parts) == 1 else None
    return (
        part.get("content") if type(part) is dict and len(part) == 2 and part.get("type") == "text" else None
    )


class _Reader:
    """Collects messages, and gives an id to each call and result that has none."""

    def __init__(self, items: list[Any]) -> None:
        self._items = items
        self.messages: list[Message] = []
        self._waiting: dict[str, Call] = {}
        self._calls = 0
        # Results that were recorded inside their calls, and follow the message that is being read.
        self._results: list[Message] = []

    @cached_property
    def _is_responses_output(self) -> bool:
        return is_responses_output(self._items)

    def read(self, item: dict[str, Any]) -> None:
        role = role_of(item)
        if role is None:
            self._read_item(item)
            return
        content = item.get("content")
        if content in (None, "", []):
            item = item["data"] if isinstance(item.get("data"), dict) else item
            content = content_of(item, CONTENT_KEYS)
        if role == "tool":
            self._read_tool_message(item, content)
            return
        before = len(self.messages)
        current = message(role, content) if type(content) is str else self._read_parts(message(role), content)
        if media := item.get("media"):
            current["media"] += media_list(media)
        if calls := item.get("tool_calls") or item.get("function_call") or item.get("tools_called"):
            known = {call["id"] for call in current["tool_calls"]}
            for each in items_in(calls, "tool calls"):
                # LangChain lists an Anthropic call twice: as a block, and here.
                if not (known and read_call(each)["id"] in known):
                    self._add_call(current, each)
        if content is None and not _says_something(current):
            check_no_text_lost(item)
        # A user message that only carried tool results is not the user speaking.
        if len(self.messages) == before or _says_something(current):
            self._finish(current)

    def read_exchange(self, item: Any) -> None:
        if not (sides := exchange_in(item)):
            raise DataError(f"a message should be an object with a role, not {to_text(item)[:80]!r}")
        for each in sides:
            self.read(each)

    def _read_item(self, item: dict[str, Any]) -> None:
        """A record with no role, such as a Responses item."""
        kind = str(item.get("type"))
        if inner := unwrapped(item) or (not item.keys() & {"role", "type"} and exchange_in(item)):
            for each in inner:
                self.read(each)
        elif result := tool_result_in(item):
            self._add_result(result)
        elif not is_messages(item) and not self._is_responses_output:
            if role := item.get("role"):
                problem = f"a message has the role {role!r}."
            else:
                problem = f"a message has no role: {to_text(item)[:80]}."
            raise DataError(f"{problem} The roles are system, user, assistant and tool")
        # A type that evalkit does not know is read by its name. One that is no call or result says nothing.
        elif kind.endswith("_output") and "call_id" in item:
            self._add_result(item)
        elif call := item if kind.endswith("_call") or "call_id" in item else call_in(item):
            # Calls made together belong to one message.
            together = self.messages and self.messages[-1]["role"] == "assistant"
            current = self.messages.pop() if together else message("assistant")
            self._add_call(current, call)
            self._finish(current)

    def _read_tool_message(self, item: dict[str, Any], content: Any) -> None:
        parts = content if isinstance(content, list) else [content]
        results = [result for part in parts if (result := tool_result_in(part))]
        if results and len(results) == len(parts):
            for result in results:
                self._add_result(result, item.get("tool_call_id"))
        else:
            self._add_result(
                {**item, "id": None, "content": item.get("content") if content is None else content}
            )

    def _read_parts(self, current: Message, content: Any) -> Message:
        parts = content if isinstance(content, list) else [content]
        # Anthropic cuts an answer into blocks wherever a citation starts or ends, also within a sentence.
        is_cut = any(type(part) is dict and part.get("citations") for part in parts)
        between = "" if is_cut and current["role"] == "assistant" else "\n"
        for part in parts:
            if not isinstance(part, dict):
                _add_text(current, part)
            elif (
                str(part.get("type")) in REASONING_TYPES
                or part.get("thought") is True
                or "reasoningContent" in part
            ):
                continue
            elif (text := text_in(part)) is not None:
                _add_text(current, text, between)
            elif call := call_in(part):
                self._add_call(current, call)
            elif result := tool_result_in(part):
                # A result is a message of its own. The assistant's call must precede it; the user's words follow.
                if current["role"] != "user" and _says_something(current):
                    self._finish(current)
                    current = message(current["role"])
                self._add_result(result)
            elif media := media_in(part):
                current["media"].append(media)
            else:
                _add_text(current, _attachment(part) if part.get("type") in _FILES else part)
        return current

    def _add_call(self, current: Message, item: Any) -> None:
        call = read_call(item)
        self._calls += 1
        call["id"] = call["id"] or f"call_{self._calls}"
        if not current["tool_calls"] and self.messages and self.messages[-1]["role"] == "user":
            self._waiting.clear()
        current["tool_calls"].append(call)
        if (result := result_in(item)) is not None:
            self._results.append(tool_message(call["id"], result))
        elif not call["hosted"]:
            self._waiting[call["id"]] = call

    def _finish(self, current: Message) -> None:
        self.messages.append(current)
        if self._results:
            self.messages += self._results
            self._results = []

    def _add_result(self, part: dict[str, Any], outer_id: Any = None) -> None:
        result = message("tool", media=media_list(part["media"]) if part.get("media") else None)
        value = content_of(part, _RESULT_KEYS + _RARER_RESULT_KEYS)
        if value is None and (error := part.get("error")):
            value = f"Error: {error.get('message', error) if isinstance(error, dict) else error}"
        elif value is None:
            check_no_text_lost(part)
            value = first_of(part, *_RESULT_KEYS)
        if isinstance(value, list) and value and all(map(_is_text_or_media, value)):
            self._read_parts(result, value)
        elif value is not None:
            result["content"] = to_text(value)
        if part.get("is_error") is True:
            result["content"] = f"Error: {result['content']}"
        identifier = first_of(part, *CALL_IDS)
        result["tool_call_id"] = self._answered(
            outer_id if identifier is None else identifier, part.get("name")
        )
        self.messages.append(result)

    def _answered(self, identifier: Any, name: Any) -> str | None:
        """The id of the call that a result answers: the one that it names, or else the first that waits."""
        if identifier is None or identifier == "":
            same_name = (
                (key for key, call in self._waiting.items() if call["name"] == name) if name else iter(())
            )
            identifier = next(same_name, None) or next(iter(self._waiting), None)
        if identifier is None:
            return None
        self._waiting.pop(str(identifier), None)
        return str(identifier)


def _says_something(current: Message) -> bool:
    return bool(current["content"] or current["media"] or current["tool_calls"])


def _is_text_or_media(part: Any) -> bool:
    return isinstance(part, dict) and (text_in(part) is not None or ("type" in part and bool(media_in(part))))


def _add_text(current: Message, value: Any, between: str = "\n") -> None:
    if value is not None and (text := to_text(value)):
        current["content"] += between + text if current["content"] else text


def _attachment(part: dict[str, Any]) -> str:
    """A document's text, or else its name: its bytes would mean nothing to a judge."""
    inner = first_of(part, "file", "source", "image_file")
    body = {**part, **inner} if isinstance(inner, dict) else part
    if body.get("type") == "text":
        return to_text(body.get("data"))
    return f"[attached file: {first_of(body, 'filename', 'title', 'file_id', 'url', 'uri') or 'unnamed'}]"
