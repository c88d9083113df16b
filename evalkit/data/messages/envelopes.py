"""The messages inside providers' replies and batch results.

Each envelope is known by a key that only a provider writes, so that an answer which is JSON stays as it is.
"""

from typing import Any

from evalkit.data.messages.tool_calls import first_of

Reply = dict[str, Any]


def reply_in(value: Reply) -> list[Any] | None:
    """The messages of a reply, in its provider's dialect. None if the value is no reply.

    A request that failed or was blocked gives one empty message.

    >>> reply_in({"status_code": 200, "body": {"object": "text_completion", "choices": [{"text": "Hi"}]}})
    [{'role': 'assistant', 'content': 'Hi'}]
    """
    readers = (_chat_completion, _response, _batch_result, _gemini, _langchain, _single_message)
    for read in (*readers, hugging_face_reply, _failure):
        if messages := read(value):
            return messages
    return None


def _chat_completion(value: Reply) -> list[Any] | None:
    choice = _first(value.get("choices"))
    reply = first_of(choice, "message", "delta")
    if isinstance(reply, dict) and reply.keys() & {"content", "tool_calls", "role"}:
        return [{**reply, "role": reply.get("role") or "assistant"}]
    is_reply = value.get("object") in ("text_completion", "chat.completion") or "finish_reason" in choice
    return _said(choice.get("text")) if is_reply else None


def _response(value: Reply) -> list[Any] | None:
    if value.get("object") != "response" or not isinstance(items := value.get("output"), list):
        return None
    return [item for item in items if not isinstance(item, dict) or item.get("type") != "reasoning"] or _said(
        ""
    )


def _batch_result(value: Reply) -> list[Any] | None:
    if "custom_id" in value and isinstance(inner := first_of(value, "response", "result"), dict):
        return reply_in(inner)
    if "status_code" in value and isinstance(body := value.get("body"), dict):  # OpenAI
        return reply_in(body) or (_said("") if body.get("error") and "request_id" in value else None)
    if value.get("type") == "succeeded" and isinstance(value.get("message"), dict):  # Anthropic
        return [value["message"]]
    has_failed = value.get("type") in ("errored", "canceled", "expired")
    return _said("") if has_failed and value.keys() <= {"type", "error"} else None


def _gemini(value: Reply) -> list[Any] | None:
    candidate = _first(value.get("candidates"))
    if isinstance(content := candidate.get("content"), dict) and content.get("parts"):
        return _said(content["parts"])
    return (
        _said("")
        if "promptFeedback" in value or candidate.keys() & {"finishReason", "finish_reason"}
        else None
    )


def _langchain(value: Reply) -> list[Any] | None:
    generation = _first(value.get("generations"))
    if not generation or not ("llm_output" in value or generation.keys() & {"generation_info", "message"}):
        return None
    return (
        [generation["message"]]
        if isinstance(generation.get("message"), dict)
        else _said(generation.get("text"))
    )


def _single_message(value: Reply) -> list[Any] | None:
    """Ollama, Bedrock and Cohere."""
    is_ollama = "done" in value and "model" in value
    inner = value["output"] if isinstance(value.get("output"), dict) else value
    if isinstance(inner.get("message"), dict) and (
        is_ollama or value.keys() & {"stopReason", "finish_reason"}
    ):
        return [inner["message"]]
    return _said(value["response"]) if is_ollama and "response" in value else None


def hugging_face_reply(value: Reply | list[Any]) -> list[Any] | None:
    """What a pipeline or an endpoint generated, alone or as the first of a list. A chat comes back whole."""
    first = value if isinstance(value, dict) else _first(value)
    keys = first.keys() - {"details"}
    if len(keys) != 1 or not keys <= {"generated_text", "summary_text", "translation_text"}:
        return None
    text = first[keys.pop()]
    return _said(text) if isinstance(text, str) else text if "role" in _first(text) else None


def _failure(value: Reply) -> list[Any] | None:
    """The body of an error from OpenAI or Anthropic."""
    error = value.get("error")
    if not isinstance(error, dict) or not {"message", "type"} <= error.keys():
        return None
    is_openai = value.keys() == {"error"} and {"param", "code"} <= error.keys()
    return _said("") if is_openai or (value.get("type") == "error" and "request_id" in value) else None


def _first(items: Any) -> Reply:
    if isinstance(items, list) and items:
        return items[0] if isinstance(items[0], dict) else _first(items[0])
    return {}


def _said(content: Any) -> list[Any]:
    return [{"role": "assistant", "content": content or ""}]
