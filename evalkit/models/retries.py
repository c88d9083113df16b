"""One request, from its first attempt to a reply or a final error. The retry policy lives here, once."""

import asyncio
import random
import time
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from evalkit.errors import RowError, StopError
from evalkit.jobs import Job, Role
from evalkit.models.answers import priced_usage, read_payload, read_reply
from evalkit.models.api_errors import CAP_WORDS, ApiError, final_error, rejection
from evalkit.models.budget import Reservation, budget_of, reached
from evalkit.models.deadlines import within_deadline
from evalkit.models.pricing import TokenCounts
from evalkit.models.rate_limit.pacer import Ticket
from evalkit.models.rate_limit.quota import retry_after
from evalkit.models.request_body import NEEDS_RESPONSES, build_body, encode, provider_for, refused_feature
from evalkit.models.requests import GREETING, Reply, Request
from evalkit.models.response import ConnectionFailed, Response
from evalkit.models.server_state import abilities_of, state_of
from evalkit.models.settings import ModelSettings
from evalkit.models.tokens import count_tokens
from evalkit.models.transports import credentials_of, transport_of

# With one request in five failing, ten attempts lose one row in ten million.
ATTEMPTS = 10
FIRST_BACKOFF, LONGEST_BACKOFF = 0.1, 2.0
# Attempts that time out or break off are billed, so there are fewer of them.
_TIMEOUTS = _BROKEN_REPLIES = 3
# A gateway gave up waiting, but the model behind it probably went on.
_GATEWAY_TIMEOUTS = (504, 524)
_SMALLEST_CAP = 256
# An endpoint that has answered before may only be restarting, so it gets longer to accept a connection.
_UNREACHABLE_SECONDS, _RESTART_SECONDS = 1.5, 5.0
# A limit that holds for longer is a daily quota, which is better resumed than waited for.
_RATE_LIMIT_SECONDS = 300.0
# When this many requests fail with no answer in between, the endpoint is at fault, and not the rows.
_OUTAGE = 8
_RESUME_LATER = "Resume the run when it is back."


class RetriedRequest:
    """A probe goes ahead of the queue, and it does not matter if its reply is cut."""

    def __init__(
        self, model: ModelSettings, request: Request, job: Job, role: Role, *, is_probe: bool = False
    ) -> None:
        if missing := model.missing_secrets:
            raise StopError(
                f"The secrets in the {' and '.join(missing)} of {model.name!r} were not stored. Pass the model "
                'again, or write each as an environment variable, such as "${GATEWAY_KEY}".'
            )
        self.model, self.request, self.job, self.role = model, request, job, role
        self.server, self._abilities = state_of(model), abilities_of(model)
        self._transport = transport_of(model)
        self.input_tokens = count_tokens(request)
        # What the server counted in its last answer.
        self.reported = TokenCounts()
        self._is_probe = is_probe or request is GREETING
        self._output_tokens = min(
            request.expected_output_tokens, model.output_cap or request.expected_output_tokens
        )
        self._output_limit = self._abilities.output_limit
        self._reservation: Reservation | None = None
        self._faults = self._timeouts = self._broken = self._refusals = self._passed_over = 0
        self._renewed = False
        self._began = self._refused_at = 0.0

    async def reply(self) -> Reply:
        pacer, job = self.server.pacer, self.job
        while True:
            with ExitStack() as held:
                if job.budget is not None:
                    self._reservation = await budget_of(job).reserve(job, self.model, self.request)
                    held.callback(budget_of(job).release, self._reservation)
                # A retry goes first, unless it is refused so often that it would hold up the rest.
                urgent = (bool(self._began) or self._is_probe) and self._refusals < 4
                ticket = await pacer.enter(self.model, job, self.input_tokens + self._output_tokens, urgent)
                held.callback(pacer.leave, ticket)
                self._began = self._began or ticket.sent
                if not (self._reservation and self._reservation.is_outgrown) and (
                    reply := await self._attempt(ticket)
                ):
                    return reply

    async def _attempt(self, ticket: Ticket) -> Reply | None:
        model, lacks, request = self.model, self._abilities.lacks, self._capped()
        provider, content = provider_for(model, lacks), encode(build_body(model, request, lacks))
        try:
            sending = self._transport.send(provider.operation, content)
            response = await within_deadline(sending, self.server.pacer, model.timeout, self._timeouts)
        except asyncio.CancelledError:
            self._pay_unanswered()
            raise
        except TimeoutError:
            self._pay_unanswered()
            self._timed_out(time.monotonic() - ticket.sent)
            return None
        except ConnectionFailed as failed:
            if failed.connected:
                self._pay_unanswered()
            else:
                self._check_reachable(failed)
            await self._back_off(str(failed))
            return None
        found: Any = read_payload(response, provider.answer_field, model)
        if not isinstance(found, ApiError):
            self.reported, found = read_reply(found, provider, model, request)
            if not isinstance(found, ApiError):
                return self._accept(ticket, response, request, found)
        if response.status == 200 and self.reported.output:
            self.job.spend(self.role, priced_usage(model, self.reported, request))
            self.reported, self._broken = TokenCounts(), self._broken + 1
        elif (response.status == 200 and found.is_transient) or response.status in _GATEWAY_TIMEOUTS:
            self._pay_unanswered()
        await self._handle(ticket, response, found, request, lacks)
        return None

    def _capped(self) -> Request:
        """The request with the cap that the budget or the API needs, within what the model takes."""
        cap = (self._reservation and self._reservation.cap) or self.request.max_output_tokens
        if self._output_limit and not self.model.output_cap:
            cap = cap or self.model.required_cap
            cap = cap and min(cap, self._output_limit)
        return replace(self.request, max_output_tokens=cap) if cap else self.request

    def _accept(
        self, ticket: Ticket, response: Response, request: Request, found: Reply | RowError
    ) -> Reply | None:
        model, server, seconds = self.model, self.server, time.monotonic() - ticket.sent
        paid = priced_usage(model, self.reported, request, found)
        server.failures, server.limited_since = 0, None
        server.rejections.clear()
        server.pacer.reconnects = response.closes
        limits = model.provider.limit_headers(response.headers)
        server.pacer.answered(ticket, limits, paid.input_tokens + paid.output_tokens)
        self._abilities.was_tried = True
        self._abilities.charges_for_caching |= self.reported.cache_write > 0
        self.job.spend(self.role, paid)
        self.job.slowest_call = max(self.job.slowest_call, seconds)
        is_cut = isinstance(found, Reply) and found.finish_reason == "length"
        if reservation := self._reservation:
            cap = (request.max_output_tokens or 0) if reservation.cap else 0
            # A function that returns only text does not say why it ended, and our count of tokens is rough.
            is_cut |= bool(model.function) and not self.reported.output and paid.output_tokens > cap / 2
            # A cut that is far below the cap came from the model's context window.
            is_cut_by_budget = is_cut and cap and not 0 < self.reported.output < 0.9 * cap
            written = max(paid.output_tokens, cap if is_cut_by_budget else 0)
            reservation.learn(paid.input_tokens, written)
            if is_cut_by_budget and not self._is_probe:
                if reservation.is_last:
                    raise reached(self.job, "what was left cut a reply short, so that reply is not used")
                if cap != reservation.cap:
                    raise RowError(
                        f"The reply passed {cap:,} tokens, the largest cap that {model.name!r} took."
                    )
                return None
        if isinstance(found, RowError):
            raise found
        return replace(found, usage=paid, seconds=seconds)

    def _pay_unanswered(self) -> None:
        """The server may have finished, and billed, an attempt whose answer never arrived."""
        usage = priced_usage(self.model, TokenCounts(output=self._output_tokens), self.request)
        self.job.spend(
            self.role, replace(usage, cost=self._reservation.dollars) if self._reservation else usage
        )

    async def _handle(
        self, ticket: Ticket, response: Response, refusal: ApiError, request: Request, lacks: frozenset[str]
    ) -> None:
        """Prepare for another attempt, or raise."""
        model, server = self.model, self.server
        error = final_error(model, request, refusal)
        may_be_about_form = refusal.status in (400, 422) or (
            refusal.status == 500 and refusal.says("support")
        )
        if refusal.status == 401 and not self._renewed and (tokens := credentials_of(model).tokens):
            tokens.expire()
            self._renewed = True
        elif (refusal.says(NEEDS_RESPONSES) or (may_be_about_form and not error)) and (
            feature := refused_feature(model, request, lacks, refusal.words)
        ):
            if feature not in self._abilities.lacks:
                self._abilities.lacks |= {feature}
                server.pacer.probe_again()
        elif may_be_about_form and self._lower_cap(request, refusal, is_about_row=bool(error)):
            pass
        elif error:
            raise error
        elif refusal.status == 429:
            self._rate_limited(ticket, refusal, retry_after(response.headers))
        elif self._broken >= _BROKEN_REPLIES:
            raise RowError(f"{model.name!r} failed {self._broken} times ({refusal}).")
        elif refusal.is_transient and response.headers.get("x-should-retry") != "false":
            # A chance fault says nothing about load. Only one that keeps coming back narrows the window.
            if refusal.status in (503, 529) and self._faults >= 3:
                server.pacer.window.overloaded(server.pacer.in_flight)
            await self._back_off(str(refusal), retry_after(response.headers))
        else:
            raise rejection(model, refusal)

    def _lower_cap(self, request: Request, refusal: ApiError, *, is_about_row: bool) -> bool:
        """Halve a cap that evalkit chose, if the server says that it is more than the model can write."""
        cap = request.max_output_tokens or self.model.required_cap
        if self.model.output_cap or not cap or not refusal.says(f"{CAP_WORDS}|in the completion"):
            return False
        if refusal.says("unsupported param") and self._reservation:
            raise StopError(
                f"A budget needs a limit on the reply's length, which {self.model.name!r} does not take "
                f"({refusal}). Give a function the parameter max_tokens, or leave the budget out."
            )
        thinking = self.model.thinking_budget
        if cap - thinking <= _SMALLEST_CAP:
            return False
        self._output_limit = lower = (cap + thinking) // 2
        if not is_about_row:
            self._abilities.output_limit = min(self._abilities.output_limit or cap, lower)
        return True

    def _rate_limited(self, ticket: Ticket, refusal: ApiError, wait: float | None) -> None:
        server, now = self.server, time.monotonic()
        if server.limited_since is None or now > server.limited_until + 60:
            server.limited_since = now
        server.limited_until = now + (wait or 0)
        if server.limited_until - server.limited_since > _RATE_LIMIT_SECONDS:
            server.limited_since = None
            if wait and wait > 120:
                advice = f"Resume the run in {wait / 60:.0f} minutes, or raise the quota."
            else:
                advice = "Resume the run later, or raise the quota."
            raise StopError(
                f"The rate limit of {self.model.name!r} lets nothing through ({refusal}). {advice}"
            )
        server.pacer.rate_limited(ticket, wait)
        self._refusals += 1
        self._passed_over += server.pacer.last_answer > self._refused_at
        self._refused_at = now
        if self._passed_over >= 20 and now - self._began > _RATE_LIMIT_SECONDS:
            raise RowError(f"The rate limit lets other requests through, but never this one ({refusal}).")

    def _timed_out(self, seconds: float) -> None:
        self._timeouts += 1
        problem = "timed out"
        advice = f"No answer came in {seconds:.3g} s. A slow model needs a larger timeout=."
        self._count_failure(problem, f"{advice} {_RESUME_LATER}")
        if self._timeouts >= _TIMEOUTS:
            raise RowError(f"{self.model.name!r} failed {self._timeouts} times ({problem}). {advice}")

    def _check_reachable(self, broken: ConnectionFailed) -> None:
        pacer = self.server.pacer
        silent = time.monotonic() - max(self._began, pacer.last_answer)
        last_attempt = self._faults + 1 >= ATTEMPTS and pacer.last_answer < self._began
        if last_attempt or silent > (_RESTART_SECONDS if pacer.answers else _UNREACHABLE_SECONDS):
            raise StopError(
                f"Cannot connect to {self.model.shown_url} ({broken}). "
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

    def _count_failure(self, problem: str, advice: str = _RESUME_LATER) -> None:
        server = self.server
        server.failures += server.pacer.last_answer < self._began
        if server.failures >= _OUTAGE:
            server.failures = 0
            raise StopError(
                f"{self.model.name!r} at {self.model.shown_url} is failing every request ({problem}). {advice}"
            )
