"""The base of agents that are called over HTTP: their address, credentials, requests and retries."""

import asyncio
import random
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from itertools import count
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from yarl import URL

from evalkit.data.json_values import to_json
from evalkit.errors import RowError, SettingError, StopError
from evalkit.jobs import Usage
from evalkit.models.rate_limit.quota import retry_after
from evalkit.secrets import HIDDEN, KeyFunction, Secrets, TokenFetcher
from evalkit.targets.responder import Answer, TargetInput
from evalkit.targets.session import Session, UnknownOutcome
from evalkit.targets.templates import Template, map_text

Key = str | KeyFunction | None

_ATTEMPTS = 4
_MAX_BYTES = 32 * 2**20
# This many unreadable replies, before any good one, stop the run.
_MAX_UNUSABLE = 10
_CHECK_KEY, _CHECK_ADDRESS = "Check its key or headers.", "Check its address."
_ADVICE = {401: _CHECK_KEY, 403: _CHECK_KEY, 404: _CHECK_ADDRESS, 405: _CHECK_ADDRESS}


class HttpReply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    text: str
    seconds: float


class HttpAgent(ABC):
    """An agent that answers one JSON POST. Its credentials never appear in its repr, spec or errors."""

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
    async def _request(self, question: TargetInput) -> Any: ...

    @abstractmethod
    def _read(self, reply: HttpReply) -> Answer: ...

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

    async def answer(self, question: TargetInput, session: Session, key: str) -> Answer:
        body = await self._request(question)

        async def work() -> dict[str, Any]:
            reply = await self._post(body, session)
            try:
                answer = self._read(reply)
                session.replies["usable"] += 1
            except RowError as error:
                answer = Answer(error=self._secrets.scrub(f"{self.label} gave no usable answer. {error}"))
                session.replies["unusable"] += 1
                if session.replies["unusable"] >= _MAX_UNUSABLE and not session.replies["usable"]:
                    session.job.stop(StopError(answer.error))
            answer.seconds = reply.seconds
            usage = Usage(1, answer.input_tokens or 0, answer.output_tokens or 0, cost=None)
            session.job.spend("target", usage)
            return vars(answer)

        return Answer(**await session.at_most_once(key, work))

    async def _post(self, body: Any, session: Session) -> HttpReply:
        """The successful reply. The agent may act on a call, so one is repeated only if it surely did not."""
        attempts, waited, renewed = count(1), 0.0, False
        while not session.job.stopped:
            attempt, wait = next(attempts), None
            retry = attempt < _ATTEMPTS
            url, headers = await self._address()
            try:
                reply = await self._send(url, headers, body, session.timeout)
            except (StopError, UnknownOutcome) as error:
                fault: Exception = error
            else:
                if 200 <= reply.status < 300:
                    return reply
                if reply.status == 401 and self._tokens and not renewed:
                    self._tokens.expire()
                    renewed = True
                    continue
                problem = (
                    f"{self.label} answered {reply.status}: {self._secrets.scrub(reply.text)[:300].strip()}."
                )
                wait = retry_after(reply.headers)
                # A gateway also answers 503 when the agent fails in mid-call, but then it names no wait.
                if reply.status == 429 or (reply.status == 503 and wait is not None):
                    fault = StopError(f"{problem} Resume when it has capacity, or lower the concurrency.")
                    retry = waited < session.timeout and "insufficient_quota" not in reply.text
                    session.job.note = f"{self.label} is busy: waiting"
                elif reply.status >= 500:
                    fault = UnknownOutcome(problem)
                else:
                    raise _refusal(reply.status, problem, session)
            if not retry or (isinstance(fault, UnknownOutcome) and not session.idempotent):
                raise fault
            pause = min(wait or 0.2 * 2 ** min(attempt, 7) * random.uniform(0.5, 1), session.timeout)
            waited += pause
            await asyncio.sleep(pause)
            session.job.note = ""
        raise session.job.stopped

    async def _address(self) -> tuple[str, dict[str, str]]:
        """The URL and the headers, with their credentials."""
        url, headers, key = self._secrets.expand([self._url, self._headers, self._api_key], self.label)
        if token := await self._tokens.token() if self._tokens else key:
            headers["Authorization"] = f"Bearer {token.strip()}"
        return url, headers

    async def _send(self, url: str, headers: dict[str, str], body: Any, timeout: float) -> HttpReply:
        """One request. Raises StopError if it never left, and UnknownOutcome if no whole reply came."""
        # Imported here, because they take time to load and most commands call no agent.
        import aiohttp

        from evalkit.models.http import PROXY_ERRORS, http_request

        # A reused connection that the server has just closed would look like a call that broke off.
        usual = {"content-type": "application/json", "connection": "close"}
        started = time.monotonic()
        try:
            async with http_request(
                "POST",
                URL(url),
                data=to_json(body).encode(),
                headers=usual | {name.lower(): text for name, text in headers.items()},
                timeout=aiohttp.ClientTimeout(total=timeout, sock_connect=10),
            ) as reply:
                content = bytearray()
                async for part in reply.content.iter_any():
                    content += part
                    if len(content) > _MAX_BYTES:
                        raise UnknownOutcome(f"{self.label} sent more than {_MAX_BYTES >> 20} MB.")
                text = content.decode(reply.charset or "utf-8", errors="replace")
                return HttpReply(reply.status, reply.headers, text, time.monotonic() - started)
        except (
            aiohttp.ClientConnectorError,
            aiohttp.ConnectionTimeoutError,
            ValueError,
            *PROXY_ERRORS,
        ) as error:
            cause = self._secrets.scrub(str(error))
            raise StopError(f"{self.label} cannot be reached: {cause}. Is it running?") from None
        except TimeoutError:
            raise UnknownOutcome(f"{self.label} did not answer within {timeout:g} s.") from None
        except (aiohttp.ClientError, LookupError) as error:
            raise UnknownOutcome(f"{self.label} broke off its reply ({type(error).__name__}).") from None


def _refusal(status: int, problem: str, session: Session) -> Exception:
    """The error for a 3xx or 4xx reply. One that every row would get stops the run."""
    if status < 400:
        return StopError(f"{problem} A redirect could carry credentials elsewhere: give the final address.")
    if status == 401 or (status in _ADVICE and not session.replies["usable"]):
        return StopError(f"{problem} {_ADVICE[status]}")
    return RowError(problem)
