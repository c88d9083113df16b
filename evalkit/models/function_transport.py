"""A Python function in place of an endpoint. It gets a request's fields as arguments.

What it returns or raises is put in the form of an HTTP answer, so pacing, retries, fallbacks and budgets
treat it as they treat a server.
"""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec

from evalkit.concurrency.user_code import ASYNC_CONCURRENCY, CodeRunner, is_async
from evalkit.data.json_values import to_json
from evalkit.data.messages.dialects import is_messages, listed
from evalkit.data.messages.normalize import read_messages
from evalkit.data.messages.openai_chat import to_chat
from evalkit.errors import DataError, StopError
from evalkit.models.requests import Json, parts, text_of
from evalkit.models.response import Response
from evalkit.models.settings import ModelSettings
from evalkit.secrets import described

_TEXT_PARAMETERS = ("prompt", "text", "query", "question")


class FunctionTransport:
    def __init__(self, model: ModelSettings) -> None:
        assert model.function
        self._model, self._function = model, model.function
        self._parameters = inspect.signature(model.function).parameters
        self._takes_any = any(each.kind is each.VAR_KEYWORD for each in self._parameters.values())
        # What functools.partial has bound is the user's choice, which evalkit's defaults must not replace.
        self._bound = getattr(model.function, "keywords", {})
        # Twice as many as the calls in flight, since a call that timed out keeps its thread.
        self._runner = CodeRunner(2 * (model.max_concurrency or ASYNC_CONCURRENCY))

    async def send(self, operation: str, content: bytes | None) -> Response:
        if content is None:
            return _answer(200, {"data": [{"id": self._model.name}]})
        try:
            call = self._call(msgspec.json.decode(content))
        except TypeError as error:
            return _answer(400, {"error": str(error)})
        outcome = await self._runner.run(call, plain=not is_async(self._function))
        if isinstance(outcome.error, StopError):
            raise outcome.error
        return _failure(outcome.error) if outcome.error else _answer(200, self._payload(outcome.value))

    def _call(self, body: Json) -> Callable[[], Any]:
        """Raises TypeError for a field that the function has no parameter for."""
        required = [name for name, each in self._parameters.items() if each.default is each.empty]
        if "model" not in required:
            body.pop("model", None)
        first = next((each for name, each in self._parameters.items() if name != "model"), None)
        given = []
        if (
            first
            and "messages" in body
            and "messages" not in self._parameters
            and first.kind < first.VAR_POSITIONAL
        ):
            messages = body.pop("messages")
            is_text = first.annotation in (str, "str") or first.name in _TEXT_PARAMETERS
            given = [body.pop("model")] if next(iter(self._parameters)) == "model" and "model" in body else []
            given.append(_as_text(messages) if is_text else messages)
        for name in body:
            if name in self._bound or not (self._takes_any or name in self._parameters):
                raise TypeError(f"Unsupported parameter: the function does not take {name!r}.")
        return partial(self._function, *given, **body)

    def _payload(self, value: Any) -> Any:
        value = value.model_dump(exclude_none=True) if hasattr(value, "model_dump") else value
        if isinstance(value, dict) and isinstance(value.get(self._model.provider.answer_field), list):
            return value
        if not isinstance(value, str | int | float | dict | list) or self._model.api not in (None, "chat"):
            raise StopError(
                f"The function of {self._model.name!r} returned {type(value).__name__}. "
                "Return the API's response or, with the chat API, the reply's text or message."
            )
        if isinstance(value, dict) and ("content" in value or "tool_calls" in value):
            return {"choices": [{"message": value}], "usage": value.get("usage")}
        return {"choices": [{"message": _as_message(value)}]}


def _as_message(value: Any) -> Json:
    """Text, the answer in another SDK's response, or else a structured answer as JSON."""
    if isinstance(value, dict) and isinstance(value.get("response"), str):
        value = value["response"]
    if isinstance(value, str):
        return {"content": value}
    if is_messages(listed(value)):
        with suppress(DataError, IndexError):
            return to_chat(read_messages(value))[-1]
    return {"content": to_json(value)}


def _as_text(messages: list[Json]) -> str:
    if any("text" not in part for message in messages for part in parts(message)):
        raise TypeError("The function takes text, so no image or audio. Name its first parameter 'messages'.")
    is_dialogue = any(message["role"] == "assistant" for message in messages)
    return "\n\n".join((f"{each['role']}: " if is_dialogue else "") + text_of(each) for each in messages)


def _failure(error: BaseException) -> Response:
    """SDKs give their errors the status and the headers of the server's answer."""
    response = getattr(error, "response", None)
    status = getattr(error, "status_code", None) or getattr(response, "status_code", None)
    if not isinstance(status, int) or status < 400:
        kinds = " ".join(kind.__name__ for kind in type(error).__mro__)
        status = 504 if "Timeout" in kinds else 503 if "Connect" in kinds else 400
    headers = {name.lower(): value for name, value in dict(getattr(response, "headers", None) or {}).items()}
    return _answer(status, {"error": {"message": described(error)}})._replace(headers=headers)


def _answer(status: int, payload: Any) -> Response:
    return Response(status, {}, to_json(payload).encode())
