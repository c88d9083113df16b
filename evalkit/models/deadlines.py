"""A request's deadline. Time spent behind our other requests in the server's queue does not count."""

import asyncio
import time
from collections.abc import Awaitable
from typing import TypeVar

from evalkit.models.rate_limit.pacer import Pacer

T = TypeVar("T")

# Once a model's pace is known, a request that takes many times its slowest answer is taken for lost.
LEAST_SECONDS, _TIMES_SLOWEST = 30.0, 20


async def within_deadline(call: Awaitable[T], pacer: Pacer, timeout: float, earlier_timeouts: int) -> T:
    """Raises TimeoutError. Each of a request's earlier time-outs triples the patience, up to `timeout`."""
    loop, sent, answers = asyncio.get_running_loop(), time.monotonic(), pacer.answers
    timer: asyncio.TimerHandle

    def look() -> None:
        nonlocal timer
        patience = timeout
        if pacer.answers >= 3 and pacer.slowest:
            patience = min(timeout, max(LEAST_SECONDS, _TIMES_SLOWEST * pacer.slowest) * 3**earlier_timeouts)
        # A server that is still answering may not have reached this request, unless it has since answered
        # far more than were ever in flight.
        may_be_queued = pacer.answers - answers <= 3 * pacer.peak
        left = (max(sent, pacer.last_answer) if may_be_queued else sent) + patience - time.monotonic()
        if left > 0:
            timer = loop.call_later(min(left, 5.0), look)
        else:
            deadline.reschedule(loop.time())

    async with asyncio.timeout(None) as deadline:
        timer = loop.call_later(min(timeout, LEAST_SECONDS), look)
        try:
            return await call
        finally:
            timer.cancel()
