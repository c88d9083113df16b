"""Posting to a hosted agent. It may act on a call, so only one that it surely turned away is repeated."""

import asyncio
import random
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import aiohttp
from yarl import URL

from evalkit.data.json_values import to_json
from evalkit.errors import RowError, StopError
from evalkit.models.http import http_session, route
from evalkit.models.rate_limit.quota import retry_after
from evalkit.targets.session import Session, UnknownOutcome

_ATTEMPTS = 4
_MAX_BYTES = 32 * 2**20
_ADVICE = {401: "its key or headers", 403: "its key or headers", 404: "its address", 405: "its address"}


@dataclass(frozen=True)
class Posted:
    status: int
    headers: Mapping[str, str]
    text: str
    seconds: float


class Unauthorized(StopError):
    """A 401. The agent did not act, so the call can be repeated with a new token."""


class _Unreached(Exception):
    pass


@lru_cache(maxsize=64)
def _route(origin: URL) -> dict[str, Any]:
    return route(origin)


async def post(
    session: Session, label: str, url: str, headers: dict[str, str], body: Any, scrub: Callable[[str], str]
) -> Posted:
    """The agent's successful reply. Raises RowError or StopError, with no credential in it."""
    attempts, waited = 0, 0.0
    while True:
        if session.job.stopped:
            raise session.job.stopped
        attempts += 1
        again, asked = attempts < _ATTEMPTS, None
        try:
            reply = await _send(session, url, headers, body)
        except _Unreached as error:
            fault: Exception = StopError(f"{label} cannot be reached: {scrub(str(error))}. Is it running?")
        except UnknownOutcome as error:
            fault = UnknownOutcome(f"{label} {scrub(str(error))}.")
        else:
            if 200 <= reply.status < 300:
                return reply
            problem = f"{label} answered {reply.status}: {scrub(reply.text)[:300].strip()}."
            asked = retry_after(reply.headers)
            # A gateway also answers 503 when the agent fails in mid-call, but then it names no wait.
            if reply.status == 429 or (reply.status == 503 and asked is not None):
                fault = StopError(f"{problem} Resume when it has capacity, or lower the concurrency.")
                again = waited < session.timeout and "insufficient_quota" not in reply.text
                session.job.note = f"{label} is busy: waiting"
            else:
                fault = _fault(reply.status, problem, session)
                again = again and isinstance(fault, UnknownOutcome)
        if not again or (isinstance(fault, UnknownOutcome) and not session.idempotent):
            raise fault
        pause = min(asked or 0.2 * 2 ** min(attempts, 7) * random.uniform(0.5, 1), session.timeout)
        waited += pause
        await asyncio.sleep(pause)
        session.job.note = ""


def _fault(status: int, problem: str, session: Session) -> Exception:
    if status >= 500:
        return UnknownOutcome(problem)
    if 300 <= status < 400:
        return StopError(f"{problem} A redirect could carry credentials elsewhere: give the final address.")
    if status == 401:
        return Unauthorized(f"{problem} Check {_ADVICE[status]}.")
    if status in _ADVICE and not session.usable:
        return StopError(f"{problem} Check {_ADVICE[status]}.")
    return RowError(problem)


async def _send(session: Session, url: str, headers: dict[str, str], body: Any) -> Posted:
    # A kept connection that the server has just closed would look like a call that broke off.
    usual = {"content-type": "application/json", "connection": "close"}
    started = time.monotonic()
    try:
        async with http_session().post(
            url,
            data=to_json(body).encode(),
            headers=usual | {name.lower(): text for name, text in headers.items()},
            timeout=aiohttp.ClientTimeout(total=session.timeout, sock_connect=10),
            allow_redirects=False,
            **_route(URL(url).origin()),
        ) as reply:
            content = bytearray()
            async for part in reply.content.iter_any():
                content += part
                if len(content) > _MAX_BYTES:
                    raise UnknownOutcome(f"sent more than {_MAX_BYTES >> 20} MB")
            text = content.decode(reply.charset or "utf-8", errors="replace")
            return Posted(reply.status, reply.headers, text, time.monotonic() - started)
    except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, ValueError) as error:
        raise _Unreached(str(error)) from None
    except TimeoutError:
        raise UnknownOutcome(f"did not answer within {session.timeout:g} s") from None
    except (aiohttp.ClientError, LookupError) as error:
        raise UnknownOutcome(f"broke off its reply ({type(error).__name__})") from None
