"""Agents behind any HTTP endpoint that takes JSON."""

import json
import re
from collections.abc import Mapping
from typing import Any

from evalkit.errors import RowError, SettingError
from evalkit.targets.http_agent import HttpAgent, HttpReply, Key
from evalkit.targets.responder import Answer, TargetInput, as_chat
from evalkit.targets.return_values import read_answer
from evalkit.targets.templates import Template, fill, placeholders, read_template


class HostedAgent(HttpAgent):
    """An agent behind an HTTP endpoint that takes a JSON POST.

    ${NAME} in the address, a header or the body reads an environment variable.

    Args:
        url: The address to post to.
        body: The JSON to post, with placeholders such as {{item.query}} and {{item.messages}}.
        answer: The path to the answer's text or messages in the reply, such as "choices[0].message". Without
            it, the reply is read like a function's return value.
        context: The path to the passages that the agent retrieved.
        tool_calls: The path to the calls that the agent made.
        headers: Further request headers.
        api_key: A bearer token, or a plain or async function that returns one.
        api_key_env: The environment variable that holds the token.
        name: What runs and reports call the agent. By default, its host.
    """

    def __init__(
        self,
        url: str,
        body: Template = '{"query": "{{item.query}}"}',
        answer: str | None = None,
        *,
        context: str | None = None,
        tool_calls: str | None = None,
        headers: Mapping[str, str] | None = None,
        api_key: Key = None,
        api_key_env: str | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(url, name, headers, api_key, api_key_env)
        self._body = read_template(body)
        if not isinstance(self._body, dict | list):
            raise SettingError('The body must be a JSON object, such as {"question": "{{item.query}}"}.')
        self.reads = placeholders(self._body)
        self._paths = {"response": answer, "context": context, "tool_calls": tool_calls}
        self._shown |= {"body": self.shown(), "answer": answer, "context": context}
        self._shown |= {"tool_calls": tool_calls, "name": name}

    def shown(self, body: Template | None = None) -> Any:
        """A body, by default the agent's own, without its credentials."""
        return self._secrets.body(body or self._body)

    def settings(self) -> dict[str, Any]:
        return {"url": self._shown_url, **{key: value for key, value in self._shown.items() if value}}

    def to_spec(self) -> dict[str, Any]:
        return {"hosted": self.settings()}

    def how_to_send(self, name: str) -> str:
        return f"Put {{{{{name}}}}} in its body."

    def check(self, body: Template | None = None) -> None:
        super().check(body or self._body)

    async def _request(self, question: TargetInput) -> Any:
        # Variables are expanded first, so that a ${NAME} in a row stays text.
        body = self._secrets.expand(question.body or self._body, self.label)
        chat = await as_chat(question.messages) if "item.messages" in placeholders(body) else None
        return fill(body, {**question.values, "item.messages": chat})

    def _read(self, reply: HttpReply) -> Answer:
        kind = reply.headers.get("content-type", "")
        if "event-stream" in kind or "html" in kind:
            raise RowError(f"It sent {kind}. Give the address, and the body, that get one JSON reply.")
        try:
            value = json.loads(reply.text)
        except json.JSONDecodeError:
            if any(self._paths.values()) or "json" in kind:
                raise RowError(f"Its reply is not JSON: {self._secrets.scrub(reply.text)[:200]!r}") from None
            value = reply.text
        found = {name: _follow(value, path) for name, path in self._paths.items() if path}
        if isinstance(value, dict):
            shape = f"The reply has: {', '.join(value)}."
        else:
            shape = f"The reply is a {type(value).__name__}."
        if found.get("response") is _ABSENT:
            raise RowError(f"Nothing is at {self._paths['response']!r}. {shape} Correct answer=.")
        found = {name: None if part is _ABSENT else part for name, part in found.items()}
        try:
            answer = read_answer(found if "response" in found else (value | found) if found else value)
        except (RowError, TypeError):
            raise RowError(f"{shape} Give the path to its answer, as answer=.") from None
        # Any other part of the reply may be an echo of what was sent, credentials included.
        answer.columns = {name: part for name, part in answer.columns.items() if name == "context"}
        return answer


_ABSENT = object()


def _follow(value: Any, path: str) -> Any:
    """The part of a JSON value at a path, or _ABSENT.

    >>> _follow({"choices": [{"text": "a"}, {"text": "b"}]}, "$.choices[-1].text")
    'b'
    """
    if isinstance(value, dict) and path in value:
        return value[path]
    for step in re.findall(r"[^.\[\]'\"]+", path.removeprefix("$")):
        try:
            value = value[int(step)] if isinstance(value, list) else value[step]
        except (LookupError, TypeError, ValueError):
            return _ABSENT
    return value
