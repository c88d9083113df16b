"""One pass of a target over rows: its concurrency and time limits, and the journal of its calls."""

import asyncio
import copy
import secrets
import threading
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from contextvars import ContextVar
from typing import Any, TypeVar

from evalkit.concurrency.event_loop import LOOK_AHEAD, run_each
from evalkit.concurrency.user_code import ASYNC_CONCURRENCY, CodeRunner, Outcome, Variables
from evalkit.errors import RowError, StopError
from evalkit.jobs import Job
from evalkit.secrets import without_keys
from evalkit.store.journal import Journal

T = TypeVar("T")

# What the set-up returned, inside a call of a target or a tool.
STATE: ContextVar[Any] = ContextVar("evalkit_state")

NOT_REPEATED = (
    "It may have taken effect, so it is not repeated. If a repeat does no harm, use "
    "run.resume(repeat_calls=True), or ek.Target(..., idempotent=True)."
)


class UnknownOutcome(RowError):
    """A call was sent, and it is not known whether it took effect."""


class Session:
    """What the calls of one `respond` or `simulate` share. Create it on the caller's thread."""

    def __init__(
        self, job: Job, journal: Journal, *, concurrency: int | None, timeout: float, idempotent: bool
    ) -> None:
        self.job, self.journal, self.timeout, self.idempotent = job, journal, timeout, idempotent
        self.runner = CodeRunner(concurrency or 1)
        self._plain_slots = asyncio.Semaphore(concurrency or 1)
        self._async_slots = asyncio.Semaphore(concurrency or ASYNC_CONCURRENCY)
        self._in_flight: set[asyncio.Task[Any]] = set()
        self._interrupted = threading.Event()
        # Until a hosted agent has given one usable reply, a failure more likely means a wrong setting.
        self.replies = Counter[str]()
        self.is_stateful = False
        self.state: Any = None

    def with_state(self, runner: CodeRunner, state: Any) -> "Session":
        """The session of one conversation that has a state.

        It journals nothing: the state does not outlive a stop, so an unfinished conversation starts again.
        """
        own = copy.copy(self)
        own.runner, own.journal, own.is_stateful, own.state = runner, Journal(), True, state
        own._plain_slots = own._async_slots = asyncio.Semaphore()
        return own

    def run_each(
        self, items: Iterable[T], work: Callable[[T], Awaitable[None]], limit: int = LOOK_AHEAD
    ) -> None:
        """Work through the items until they are done or the job stops, then let the threads end."""
        try:
            run_each(self.job, items, work, limit)
        finally:
            self.runner.close()
        if self._interrupted.is_set():
            raise KeyboardInterrupt

    def run_id(self) -> str:
        """The prefix of conversation ids. It is unique to the run, and stays the same after a resume."""
        if not (name := self.journal.get("generate:id")):
            self.journal.put("generate:id", name := secrets.token_hex(4))
        return str(name)

    def kept(self, key: str) -> Any:
        """The journalled value of a finished step, or None."""
        return (self.journal.get(key) or {}).get("value")

    def keep(self, key: str, value: Any) -> None:
        self.journal.put(key, {"value": without_keys(value)})

    def outcome(self, key: str) -> Any:
        """What a row or conversation came to, if it has finished or has failed in this job. Otherwise None."""
        return self.kept(key) or self.job.failures.get(key)

    async def once(self, key: str, work: Callable[[], Awaitable[T]]) -> T:
        """The step's value, from the journal if it has finished before."""
        value: T | None = self.kept(key)
        if value is None:
            value = await work()
            self.keep(key, value)
        return value

    async def at_most_once(self, key: str, work: Callable[[], Awaitable[T]], *, plain: bool = False) -> T:
        """Like `once`, for a step with side effects: if its outcome is unknown, it is never started again."""
        entry = self.journal.get(key) or {}
        if "value" in entry:
            return await self.once(key, work)
        if "unknown" in entry and not self.idempotent:
            raise UnknownOutcome(f"{entry['unknown']} {NOT_REPEATED}")
        slots = self._plain_slots if plain else self._async_slots
        await slots.acquire()
        # A stop cancels the caller but not the call, so a late result is still journalled.
        task = asyncio.ensure_future(self._journalled(key, work, slots))
        self._in_flight.add(task)
        task.add_done_callback(self._forget)
        return await asyncio.shield(task)

    async def call(
        self, name: str, call: Callable[[], Any], *, plain: bool, variables: Variables | None = None
    ) -> Outcome:
        """Run a user's function. What it raises is in the outcome, unless that ends the whole job."""
        variables = {**(variables or {}), **({STATE: self.state} if self.is_stateful else {})}
        try:
            async with asyncio.timeout(self.timeout):
                outcome = await self.runner.run(call, plain=plain, variables=variables)
        except TimeoutError:
            problem = f"{name} did not return within {self.timeout:g} s."
            if plain:
                # A thread cannot be ended, and another call must not run beside it.
                self.job.stop(StopError(f"{problem} Find why it hangs, or set ek.Target(..., timeout=)."))
            raise UnknownOutcome(problem) from None
        if isinstance(outcome.error, KeyboardInterrupt):
            self._interrupted.set()
            raise StopError("The run was interrupted.")
        if isinstance(outcome.error, StopError):
            raise outcome.error
        return outcome

    async def _journalled(self, key: str, work: Callable[[], Awaitable[T]], slots: asyncio.Semaphore) -> T:
        try:
            if self.job.stopped:
                raise self.job.stopped
            self.journal.put(key, {"unknown": "The call was under way when the run stopped."})
            started = time.monotonic()
            try:
                value = await work()
                self.job.slowest_call = max(self.job.slowest_call, time.monotonic() - started)
            except UnknownOutcome as error:
                self.journal.put(key, {"unknown": str(error)})
                if self.idempotent or self.is_stateful:
                    raise
                raise UnknownOutcome(f"{error} {NOT_REPEATED}") from None
            except (RowError, StopError):
                self.journal.put(key, {})
                raise
            self.keep(key, value)
            return value
        except StopError as cause:
            self.job.stop(cause)  # Before the slot is free, so that the next call does not start.
            raise
        finally:
            slots.release()

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._in_flight.discard(task)
        if not task.cancelled():
            task.exception()  # Marks it as seen, since its caller may have been cancelled.
