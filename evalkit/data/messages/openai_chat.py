"""The standard message shape as OpenAI chat messages."""

from collections.abc import Iterable
from typing import Any

from evalkit.data.messages.media_access import content_part
from evalkit.data.messages.schema import Message


def to_chat(messages: Iterable[Message]) -> list[dict[str, Any]]:
    """Chat messages, with media as content parts. Raises RowError for media that may not be sent.

    >>> from evalkit.data.messages.normalize import message
    >>> to_chat([message("user", "Hi")])
    [{'role': 'user', 'content': 'Hi'}]
    """
    return [_chat_message(message) for message in messages]


def _chat_message(message: Message) -> dict[str, Any]:
    chat: dict[str, Any] = {"role": message["role"], "content": message["content"]}
    if message["media"]:
        text = [{"type": "text", "text": message["content"]}] if message["content"] else []
        chat["content"] = [*text, *map(content_part, message["media"])]
    if message["tool_calls"]:
        chat["content"] = chat["content"] or None
        chat["tool_calls"] = [
            {
                "id": call["id"],
                "type": "function",
                "function": {key: call[key] for key in ("name", "arguments")},
            }
            for call in message["tool_calls"]
        ]
    if message["role"] == "tool":
        chat["tool_call_id"] = message["tool_call_id"] or ""
    return chat
