"""Runs users' functions: targets, tools and evaluators.

They never run on evalkit's own event loop, so they may block, start a loop of their own or call evalkit.
"""

import asyncio
import contextvars
import inspect
import os
import queue
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from types import AsyncGeneratorType, GeneratorType
from typing import Any, NamedTuple

# The default for async functions, which usually call a service whose limits evalkit cannot see.
ASYNC_CONCURRENCY = 16

# How many users' functions further up the stack are waiting for evalkit.
_depth = contextvars.ContextVar("evalkit_depth", default=0)
_LIBRARIES = (f"{Path(os.__file__).parent}{os.sep}", f"{Path(__file__).parents[1]}{os.sep}", "<frozen")

Variables = Mapping[contextvars.ContextVar[Any], Any]


class Outcome(NamedTuple):
    """What a call returned or raised. What a generator yields is collected, and joined if it is all text."""

    value: Any = None
    error: BaseException | None = None
    seconds: float = 0.0

    def unwrap(self) -> Any:
        if self.error is not None:
            raise self.error
        return self.value


_Calls = queue.SimpleQueue[tuple[Callable[[], Any], Future[Outcome]] | None]
# For each process, the queue of the thread that the last run used. The next run takes that thread, because what a
# function has made may be tied to it: a connection, or the event loop behind a framework's `run_sync`.
_idle_thread: dict[int, _Calls] = {}


def is_async(function: Callable[..., Any]) -> bool:
    return any(
        inspect.iscoroutinefunction(part) or inspect.isasyncgenfunction(part)
        for part in (function, type(function).__call__)
    )


def is_users_file(path: str) -> bool:
    """Whether code is the user's own, and not that of Python, an installed package or evalkit."""
    return not (path.startswith(_LIBRARIES) or "site-packages" in path or "dist-packages" in path)


class CodeRunner:
    """Runs plain functions on up to `threads` threads, and async functions on a loop that is kept for them.

    Create it on the caller's thread, so that the functions see the caller's context variables.
    """

    def __init__(self, threads: int = 1) -> None:
        self._max_threads = threads
        self._threads = 0
        self._calls = _Calls()
        self._last_call: Future[Outcome] | None = None
        self._hands_on = threads == 1
        self._context = contextvars.copy_context()
        self._depth = _depth.get()
        self._context.run(_depth.set, self._depth + 1)

    def sibling(self) -> "CodeRunner":
        """A runner with the same context and a thread of its own. Any thread may create it."""
        runner = CodeRunner()
        runner._context, runner._depth, runner._hands_on = self._context, self._depth, False
        return runner

    async def run(
        self, call: Callable[[], Any], *, plain: bool, variables: Variables | None = None
    ) -> Outcome:
        """Make the call without blocking the running loop. It sees the context `variables`."""
        context = self._context.copy()
        for variable, value in (variables or {}).items():
            context.run(variable.set, value)
        if not plain:
            return await asyncio.wrap_future(self._on_loop(context, call))
        outcome = await asyncio.wrap_future(self._on_thread(context, call))
        if _is_pending(outcome.value):
            return await asyncio.wrap_future(self._on_loop(context, lambda: outcome.value, outcome.seconds))
        return outcome

    def resolve(self, value: Any) -> Any:
        """What a plain function returned on this thread, once it has been awaited if it has to be."""
        if not _is_pending(value):
            return value
        return self._on_loop(self._context, lambda: value).result().unwrap()

    def close(self) -> None:
        """Let the threads end once their calls have returned, or keep an only thread for the next runner."""
        calls, threads, last = self._calls, self._threads, self._last_call
        self._calls, self._threads, self._last_call = _Calls(), 0, None
        is_idle = last is not None and last.done() and not last.cancelled()
        if not (self._hands_on and is_idle and _idle_thread.setdefault(os.getpid(), calls) is calls):
            for _ in range(threads):
                calls.put(None)

    def _on_loop(
        self, context: contextvars.Context, call: Callable[[], Any], seconds: float = 0.0
    ) -> Future[Outcome]:
        coroutine = _call_async(call, time.monotonic() - seconds)
        return context.run(asyncio.run_coroutine_threadsafe, coroutine, _loop(self._depth, os.getpid()))

    def _on_thread(self, context: contextvars.Context, call: Callable[[], Any]) -> Future[Outcome]:
        if self._threads < self._max_threads:
            self._threads += 1
            if self._hands_on and (calls := _idle_thread.pop(os.getpid(), None)):
                self._calls = calls
            else:
                # Unlike an executor's threads, a daemon whose function hangs cannot keep the process from ending.
                threading.Thread(
                    target=_serve, args=[self._calls], name="evalkit-user-code", daemon=True
                ).start()
        self._last_call = future = Future[Outcome]()
        self._calls.put((partial(context.run, _call, call), future))
        return future


def _serve(calls: _Calls) -> None:
    while work := calls.get():
        call, future = work
        if future.set_running_or_notify_cancel():
            future.set_result(call())
        del work, call, future  # An idle thread must not keep the last call's objects alive.


def _is_pending(value: Any) -> bool:
    return hasattr(value, "__await__") or type(value) is AsyncGeneratorType


def _call(call: Callable[[], Any]) -> Outcome:
    started = time.monotonic()
    try:
        value = call()
        value = _joined(list(value)) if type(value) is GeneratorType else value
    except BaseException as error:
        return Outcome(error=error)
    return Outcome(value, None, time.monotonic() - started)


async def _call_async(call: Callable[[], Any], started: float) -> Outcome:
    try:
        value = call()
        value = _joined([part async for part in value]) if inspect.isasyncgen(value) else await value
    except BaseException as error:  # An uncaught SystemExit would end the loop for every other call.
        return Outcome(error=error)
    return Outcome(value, None, time.monotonic() - started)


def _joined(parts: list[Any]) -> Any:
    return "".join(parts) if all(isinstance(part, str) for part in parts) else parts


@cache
def _loop(depth: int, process: int) -> asyncio.AbstractEventLoop:
    # The loop is never closed, because async clients bind to the first loop that uses them. A function that calls
    # evalkit blocks its loop until that call ends, so each depth has its own loop, and so has a forked process.
    loop = asyncio.new_event_loop()
    # Frameworks run plain tools and graph nodes there, and by default only a few would run at once.
    loop.set_default_executor(ThreadPoolExecutor(256, "evalkit-user-thread"))
    threading.Thread(target=loop.run_forever, name=f"evalkit-user-loop-{depth}", daemon=True).start()
    return loop
