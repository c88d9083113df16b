"""What hosted agents share: an address, credentials that are never shown, and one POST an answer."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from evalkit.errors import RowError, SettingError, StopError
from evalkit.jobs import Usage
from evalkit.secrets import HIDDEN, KeyFunction, Secrets, TokenFetcher
from evalkit.targets.posting import Posted, Unauthorized, post
from evalkit.targets.responder import Answer, Question
from evalkit.targets.session import Session
from evalkit.targets.templates import Template, map_text

Key = str | KeyFunction | None

_BAD_START = 10


class Remote(ABC):
    reads: set[str]

    def __init__(
        self,
        url: str,
        name: str | None,
        headers: Mapping[str, str] | None,
        api_key: Key,
        api_key_env: str | None,
    ) -> None:
        if not re.match(r"https?://[^/\s\[]|https?://\[[\d:a-f]+\]|\$\{", str(url).strip(), re.I):
            raise SettingError("A hosted agent's address must start with http:// or https://.")
        self._secrets = secrets = Secrets()
        self._url, self._api_key = url.strip(), api_key or (api_key_env and f"${{{api_key_env}}}")
        self._headers = {header: str(value).strip() for header, value in (headers or {}).items()}
        self._shown_url = secrets.url(self._url)
        self._shown: dict[str, Any] = {
            "headers": {header: secrets.named(header, value) for header, value in self._headers.items()},
            "api_key": HIDDEN if callable(self._api_key) else secrets.hide(self._api_key or ""),
        }
        self.label = name or urlsplit(self._shown_url).netloc.rpartition("@")[2] or "hosted agent"
        self._tokens = TokenFetcher(api_key, self.label, secrets) if callable(api_key) else None

    def __repr__(self) -> str:
        settings = ", ".join(f"{key}={value!r}" for key, value in self.settings().items())
        return f"{type(self).__name__}({settings})"

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """The arguments that make this agent again, without its credentials."""

    @abstractmethod
    async def _request(self, question: Question) -> Any: ...

    @abstractmethod
    def _read(self, reply: Posted) -> Answer: ...

    def check(self, body: Template | None = None) -> None:
        """Raise SettingError if a credential is missing."""
        given = [self._url, self._headers, self._api_key, body]
        texts: list[str] = []
        map_text(given, texts.append)
        if HIDDEN in texts or HIDDEN in self._url:
            raise SettingError(
                f"The credentials of {self.label} were not stored. Pass the agent again as target=, "
                'or write each secret as an environment variable, such as api_key="${AGENT_KEY}".'
            )
        self._secrets.expand(given, self.label)

    async def answer(self, question: Question, session: Session, key: str) -> Answer:
        body = await self._request(question)

        async def work() -> dict[str, Any]:
            try:
                reply = await self._post(body, session)
            except Unauthorized:
                if not self._tokens:
                    raise
                self._tokens.expire()
                reply = await self._post(body, session)
            try:
                answer = self._read(reply)
                session.usable += 1
            except RowError as error:
                answer = Answer(error=self._secrets.scrub(f"{self.label} gave no usable answer. {error}"))
                session.unusable += 1
                if session.unusable >= _BAD_START and not session.usable:
                    session.job.stop(StopError(answer.error))
            answer.seconds = reply.seconds
            session.job.spend(
                "target", Usage(1, answer.input_tokens or 0, answer.output_tokens or 0, cost=None)
            )
            return vars(answer)

        return Answer(**await session.effect(key, work))

    async def _post(self, body: Any, session: Session) -> Posted:
        url, headers, key = self._secrets.expand([self._url, self._headers, self._api_key], self.label)
        if token := await self._tokens.token() if self._tokens else key:
            headers["Authorization"] = f"Bearer {token.strip()}"
        return await post(session, self.label, url, headers, body, self._secrets.scrub)
