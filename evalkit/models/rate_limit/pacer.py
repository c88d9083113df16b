"""The queue in front of one model. Everything that calls the model shares it, and so shares its quota."""

import asyncio
import heapq
import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from weakref import WeakSet

from evalkit.errors import StopError
from evalkit.jobs import Job
from evalkit.models.rate_limit.quota import Quota
from evalkit.models.rate_limit.window import Sample, Window
from evalkit.models.settings import ModelSettings

# The first request goes ahead by this long, so that a wrong key or parameter is refused once.
_PROBE_SECONDS = 0.25
# Requests leave this far apart if they need a new connection, or have met a rate limit.
# A 429 then arrives before many have left, and a
# small server's backlog of connections does not overflow, which would stall some of them for a minute.
_CONNECT_GAP = 0.002
_LIMITED_SECONDS = 10.0
# What was learnt of a server's load and limits is stale after this long without a call.
_IDLE_SECONDS = 120.0


@dataclass(eq=False)
class Ticket:
    """One attempt's place in the queue, and then in flight."""

    model: ModelSettings
    job: Job
    tokens: int
    turn: asyncio.Future[None]
    sent: float = 0.0
    sample: Sample | None = None
    places: tuple[float, float] = (0.0, 0.0)


class Pacer:
    def __init__(self) -> None:
        self.in_flight = 0
        self.answers = 0
        self.last_answer = 0.0
        self.reconnects = False
        self._limited_at = -math.inf
        self._queue: list[tuple[int, int, Ticket]] = []
        self._jobs: WeakSet[Job] = WeakSet()
        self._entries = 0
        self._timer: asyncio.TimerHandle | None = None
        self._last_dropped = self._last_busy = 0.0
        self._probe_until = self._connect_at = self._capped_requests = self._capped_tokens = 0.0
        self._reset()

    def _reset(self) -> None:
        self.window = Window()
        self.peak = 0
        self.slowest = 0.0
        self._probing = True
        self._quota = Quota()

    async def enter(self, model: ModelSettings, job: Job, tokens: int, urgent: bool) -> Ticket:
        """Wait for a turn. Every ticket returned must be given back to `leave`."""
        if not self.in_flight and not self._queue and time.monotonic() - self._last_busy > _IDLE_SECONDS:
            self._reset()
        ticket = Ticket(model, job, tokens, asyncio.get_running_loop().create_future())
        self._entries += 1
        self._jobs.add(job)
        heapq.heappush(self._queue, (not urgent, self._entries, ticket))
        if self._queue[0][2] is ticket:
            self._admit()
        try:
            await ticket.turn
        except asyncio.CancelledError:
            if ticket.sent:
                self.leave(ticket)
            raise
        return ticket

    def leave(self, ticket: Ticket) -> None:
        self.window.lost(ticket.sample)
        self.in_flight -= 1
        self._last_busy = time.monotonic()
        # Deferred, so that a retry is back in the queue, or the job stopped, before the slot is given away.
        self._admit_in(0)

    def answered(self, ticket: Ticket, headers: Mapping[str, str], tokens: int) -> None:
        now = self.last_answer = time.monotonic()
        self.answers += 1
        self.slowest = max(self.slowest, now - ticket.sent)
        self._probe_until = 0.0
        in_demand = len(self._queue) > 0 and 8 * self.peak >= self.window.size
        self.window.answered(now - ticket.sent, ticket.sample, in_demand)
        ticket.sample = None
        model = ticket.model
        self._quota.answered(ticket.sent, ticket.places, headers, model.quota_share)
        if model.tokens_per_minute:
            self._capped_tokens += (
                60 * (tokens - ticket.tokens) / (model.tokens_per_minute * model.quota_share)
            )

    def rate_limited(self, ticket: Ticket, wait: float | None) -> None:
        self._probe_until = 0.0
        self._limited_at = time.monotonic()
        self._quota.refused(time.monotonic(), ticket.tokens, wait)

    def probe_again(self) -> None:
        self._probing, self._probe_until = True, 0.0

    def _admit(self) -> None:
        now = time.monotonic()
        if now - self._last_dropped > 0.1:
            self._last_dropped = now
            self._drop_withdrawn()
        while self._queue:
            ticket = self._queue[0][2]
            if not _is_withdrawn(ticket):
                wait = self._wait(ticket, now)
                if wait > 0:
                    self._admit_in(min(wait, 0.11))
                    return
                self._send(ticket, now)
            heapq.heappop(self._queue)

    def _admit_in(self, seconds: float) -> None:
        loop = asyncio.get_running_loop()
        if self._timer and self._timer.when() <= loop.time() + seconds:
            return
        if self._timer:
            self._timer.cancel()
        self._timer = loop.call_later(seconds, self._on_timer)

    def _on_timer(self) -> None:
        self._timer = None
        self._admit()

    def _drop_withdrawn(self) -> None:
        """Remove a stopped job's requests at once, wherever they are in the queue."""
        if stopped := [job for job in self._jobs if job.stopped]:
            self._jobs -= stopped
            self._queue = [entry for entry in self._queue if not _is_withdrawn(entry[2])]
            heapq.heapify(self._queue)

    def _wait(self, ticket: Ticket, now: float) -> float:
        model, job = ticket.model, ticket.job
        limited = self._quota.ready_at(ticket.tokens)
        capped = max(
            self._capped_requests if model.requests_per_minute else 0.0,
            self._capped_tokens if model.tokens_per_minute else 0.0,
        )
        if limited > now:
            self._limited_at = now
            if limited - now > 1:
                job.note = f"held back for {limited - now:.0f} s by the rate limit of {model.name}"
            else:
                job.note = f"held back by the rate limit of {model.name}"
        elif capped > now:
            job.note = f"held back by the cap set on {model.name}"
        elif self.window.size < 8:
            job.note = f"{model.name} takes only a few requests at a time"
        else:
            job.note = ""
        most = (
            max(1, int(model.concurrency_cap * model.quota_share))
            if model.concurrency_cap
            else self.window.widest
        )
        if self.in_flight >= min(int(self.window.size), most):
            return 1.0
        connect = self._connect_at if self._keeps_apart(self.in_flight + 1, now) else 0.0
        return max(limited, capped, connect, self._probe_until) - now

    def _keeps_apart(self, in_flight: int, now: float) -> bool:
        return self.reconnects or in_flight > self.peak or now < self._limited_at + _LIMITED_SECONDS

    def _send(self, ticket: Ticket, now: float) -> None:
        model = ticket.model
        self.in_flight += 1
        if self._keeps_apart(self.in_flight, now):
            self._connect_at = max(self._connect_at, now - _CONNECT_GAP) + _CONNECT_GAP
        self.peak = max(self.peak, self.in_flight)
        if self._probing:
            self._probing, self._probe_until = False, now + _PROBE_SECONDS
        if model.requests_per_minute:
            gap = 60 / (model.requests_per_minute * model.quota_share)
            self._capped_requests = max(self._capped_requests, now - min(gap, 0.005)) + gap
        if model.tokens_per_minute:
            gap = 60 * ticket.tokens / (model.tokens_per_minute * model.quota_share)
            self._capped_tokens = max(self._capped_tokens, now - min(gap, 0.005)) + gap
        ticket.places = self._quota.take(now, ticket.tokens)
        ticket.sent, ticket.sample = now, self.window.sent(self.in_flight)
        ticket.turn.set_result(None)


def _is_withdrawn(ticket: Ticket) -> bool:
    if ticket.job.stopped and not ticket.turn.done():
        # A copy, since one exception raised thousands of times would gather all their tracebacks.
        ticket.turn.set_exception(StopError(str(ticket.job.stopped)))
    return ticket.turn.done()
