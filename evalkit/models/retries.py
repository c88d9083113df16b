"""One request, from its first attempt to a reply or a final error. The retry policy lives here, once."""

import asyncio
import random
import time
from dataclasses import replace

from evalkit.errors import RowError, StopError
from evalkit.jobs import Job, Role, Usage
from evalkit.models.api_errors import MALFORMED, ApiError, final_error
from evalkit.models.deadlines import within_deadline
from evalkit.models.http import ConnectionFailed, Response, read_response, transport_of
from evalkit.models.rate_limit.pacer import Ticket
from evalkit.models.rate_limit.quota import retry_after
from evalkit.models.request_body import build_body, encode, refused_feature
from evalkit.models.requests import GREETING, Json, Reply, Request
from evalkit.models.server_state import state_of
from evalkit.models.settings import ModelSettings
from evalkit.models.tokens import priced_usage

# With one request in five failing, ten attempts lose one row in ten million.
ATTEMPTS = 10
FIRST_BACKOFF, LONGEST_BACKOFF = 0.1, 2.0
_TIMEOUTS = 3
# An endpoint that has answered before may only be restarting, so it gets longer to accept a connection.
_UNREACHABLE_SECONDS, _RESTART_SECONDS = 1.5, 5.0
# A limit that holds for longer is a daily quota, which is better resumed than waited for.
_RATE_LIMIT_SECONDS = 300.0
# When this many requests fail with no answer in between, the endpoint is at fault, and not the rows.
_OUTAGE = 8


class RetriedRequest:
    def __init__(self, model: ModelSettings, request: Request, tokens: int, job: Job, role: Role) -> None:
        self.model, self.request, self.job, self.role = model, request, job, role
        self.server = state_of(model)
        # What the server itself counted, and what was paid, also for a reply that could not be used.
        self.reported, self.paid = Usage(), Usage()
        self._tokens = tokens
        self._faults = self._timeouts = self._refusals = self._passed_over = 0
        self._renewed = False
        self._began = self._refused_at = 0.0

    async def reply(self) -> Reply:
        pacer = self.server.pacer
        while True:
            # A retry or a check goes first, unless it is refused so often that it would hold up the rest.
            urgent = (bool(self._began) or self.request is GREETING) and self._refusals < 4
            ticket = await pacer.enter(self.model, self.job, self._tokens, urgent)
            self._began = self._began or ticket.sent
            try:
                if reply := await self._attempt(ticket):
                    return reply
            finally:
                pacer.leave(ticket)

    async def _attempt(self, ticket: Ticket) -> Reply | None:
        model, lacks = self.model, self.server.lacks
        content = encode(build_body(model, self.request, lacks))
        try:
            sending = transport_of(model).send(model.provider.operation, content)
            response = await within_deadline(sending, self.server.pacer, model.timeout, self._timeouts)
        except TimeoutError:
            self._timed_out(time.monotonic() - ticket.sent)
            return None
        except ConnectionFailed as broken:
            if not broken.connected:
                self._check_reachable(broken)
            await self._back_off(str(broken))
            return None
        found = read_response(model, response, model.provider.answer_field)
        if not isinstance(found, ApiError):
            try:
                return self._accept(ticket, response, found)
            except (LookupError, TypeError, AttributeError):
                found = MALFORMED
        await self._handle(ticket, response, found, lacks)
        return None

    def _accept(self, ticket: Ticket, response: Response, payload: Json) -> Reply:
        seconds = time.monotonic() - ticket.sent
        self.reported = self.model.provider.usage(payload)
        try:
            reply = self.model.provider.reply(payload)
        except RowError:
            self._pay(ticket, response, "")
            raise
        self._pay(ticket, response, reply.text)
        return replace(reply, usage=self.paid, seconds=seconds)

    def _pay(self, ticket: Ticket, response: Response, text: str) -> None:
        self.paid = priced_usage(self.model, self.reported, self.request, text)
        self.server.failures, self.server.limited_since = 0, None
        self.server.pacer.reconnects = response.closes
        limits = self.model.provider.limit_headers(response.headers)
        self.server.pacer.answered(ticket, limits, self.paid.input_tokens + self.paid.output_tokens)
        self.job.spend(self.role, self.paid)

    async def _handle(
        self, ticket: Ticket, response: Response, refusal: ApiError, lacks: frozenset[str]
    ) -> None:
        """Prepare for another attempt, or raise."""
        model, server = self.model, self.server
        if refusal.status == 401 and not self._renewed and (tokens := transport_of(model).credentials.tokens):
            tokens.expire()
            self._renewed = True
        elif error := final_error(model, self.request, refusal):
            raise error
        elif refusal.status == 429:
            self._rate_limited(ticket, refusal, retry_after(response.headers))
        elif feature := self._refused_feature(refusal, lacks):
            if feature not in server.lacks:
                server.lacks |= {feature}
                server.pacer.probe_again()
        elif refusal.is_transient and response.headers.get("x-should-retry") != "false":
            # A chance fault says nothing about load. Only one that keeps coming back narrows the window.
            if refusal.status in (503, 529) and self._faults >= 3:
                server.pacer.window.overloaded(server.pacer.in_flight)
            await self._back_off(str(refusal), retry_after(response.headers))
        else:
            raise RowError(f"{model.name!r} rejected the request ({refusal}).")

    def _refused_feature(self, refusal: ApiError, lacks: frozenset[str]) -> str | None:
        if refusal.is_transient and not (refusal.status == 500 and refusal.says("support")):
            return None
        return refused_feature(self.model, self.request, lacks, refusal.words)

    def _rate_limited(self, ticket: Ticket, refusal: ApiError, wait: float | None) -> None:
        server, now = self.server, time.monotonic()
        if server.limited_since is None or now > server.limited_until + 60:
            server.limited_since = now
        server.limited_until = now + (wait or 0)
        if server.limited_until - server.limited_since > _RATE_LIMIT_SECONDS:
            server.limited_since = None
            when = f"in {wait / 60:.0f} minutes" if wait and wait > 120 else "later"
            raise StopError(
                f"The rate limit of {self.model.name!r} lets nothing through ({refusal}). "
                f"Resume the run {when}, or raise the quota."
            )
        server.pacer.rate_limited(ticket, wait)
        self._refusals += 1
        self._passed_over += server.pacer.last_answer > self._refused_at
        self._refused_at = now
        if self._passed_over >= 20 and now - self._began > _RATE_LIMIT_SECONDS:
            raise RowError(f"The rate limit lets other requests through, but never this one ({refusal}).")

    def _timed_out(self, seconds: float) -> None:
        self._timeouts += 1
        problem = f"timed out: no answer in {seconds:.3g} s; a slow model needs a larger timeout="
        self._count_failure(problem)
        if self._timeouts >= _TIMEOUTS:
            raise RowError(f"{self.model.name!r} failed {self._timeouts} times ({problem}).")

    def _check_reachable(self, broken: ConnectionFailed) -> None:
        pacer = self.server.pacer
        silent = time.monotonic() - max(self._began, pacer.last_answer)
        last_attempt = self._faults + 1 >= ATTEMPTS and pacer.last_answer < self._began
        if last_attempt or silent > (_RESTART_SECONDS if pacer.answers else _UNREACHABLE_SECONDS):
            raise StopError(
                f"Cannot connect to {self.model.address.root} ({broken}). "
                "Check base_url and that the server is running, then resume the run."
            )

    async def _back_off(self, problem: str, asked: float | None = None) -> None:
        """Wait while keeping the slot, so that a failing server is not sent ever more rows."""
        self._faults += 1
        if self._faults >= ATTEMPTS:
            self._count_failure(problem)
            raise RowError(f"{self.model.name!r} failed {ATTEMPTS} times ({problem}).")
        backoff = min(LONGEST_BACKOFF, FIRST_BACKOFF * 2 ** (self._faults - 1)) * random.uniform(0.5, 1)
        until = time.monotonic() + max(backoff, min(asked or 0.0, 60.0))
        while (left := until - time.monotonic()) > 0 and not self.job.stopped:
            await asyncio.sleep(min(left, 0.2))

    def _count_failure(self, problem: str) -> None:
        server = self.server
        server.failures += server.pacer.last_answer < self._began
        if server.failures >= _OUTAGE:
            server.failures = 0
            raise StopError(
                f"{self.model.name!r} at {self.model.address.root} is failing every request ({problem}). "
                "Resume the run when it is back."
            )
