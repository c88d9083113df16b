"""What hosted agents share: an address, credentials that are never shown, and one POST an answer."""

import asyncio
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlsplit

from evalkit.errors import RowError, SettingError, StopError, described
from evalkit.jobs import Usage
from evalkit.targets.hosted_credentials import WITHHELD, Credentials
from evalkit.targets.posting import Posted, post
from evalkit.targets.responder import Answer, Question
from evalkit.targets.session import Session
from evalkit.targets.templates import Template, map_text

Key = str | Callable[[], str] | None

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
        self._credentials = credentials = Credentials()
        self._url, self._api_key = url.strip(), api_key or (api_key_env and f"${{{api_key_env}}}")
        self._headers = {header: str(value).strip() for header, value in (headers or {}).items()}
        self._shown_url = credentials.url(self._url)
        self._shown: dict[str, Any] = {
            "headers": {header: credentials.named(header, value) for header, value in self._headers.items()},
            "api_key": WITHHELD if callable(self._api_key) else credentials.hide(self._api_key or ""),
        }
        self.label = name or urlsplit(self._shown_url).netloc.rpartition("@")[2] or "hosted agent"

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
        if WITHHELD in texts or WITHHELD in self._url:
            raise SettingError(
                f"The credentials of {self.label} were not stored. Pass the agent again as target=, "
                'or write each secret as an environment variable, such as api_key="${AGENT_KEY}".'
            )
        self._credentials.expand(given)

    async def answer(self, question: Question, session: Session, key: str) -> Answer:
        body, credentials = await self._request(question), self._credentials

        async def work() -> dict[str, Any]:
            headers = credentials.expand(self._headers)
            if token := await self._token():
                headers["Authorization"] = f"Bearer {token}"
            reply = await post(
                session, self.label, credentials.expand(self._url), headers, body, credentials.scrub
            )
            try:
                answer = self._read(reply)
                session.usable += 1
            except RowError as error:
                answer = Answer(error=credentials.scrub(f"{self.label} gave no usable answer. {error}"))
                session.unusable += 1
                if session.unusable >= _BAD_START and not session.usable:
                    session.job.stop(StopError(answer.error))
            answer.seconds = reply.seconds
            session.job.spend(
                "target", Usage(1, answer.input_tokens or 0, answer.output_tokens or 0, cost=None)
            )
            return vars(answer)

        return Answer(**await session.effect(key, work))

    async def _token(self) -> str:
        if not callable(self._api_key):
            return str(self._credentials.expand(self._api_key or "")).strip()
        try:
            token = await asyncio.to_thread(self._api_key)
        except Exception as error:
            raise StopError(f"The api_key function of {self.label} raised {described(error)}") from error
        self._credentials.hide(token)
        return token
