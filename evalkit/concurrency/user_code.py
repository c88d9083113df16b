"""Running users' functions away from the engine's loop, where they may block, run a loop or call evalkit."""

import asyncio
import contextvars
import inspect
import os
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cache
from typing import Any

# How many targets are calling evalkit further up the stack.
_depth = contextvars.ContextVar("evalkit_depth", default=0)


@dataclass(frozen=True)
class Outcome:
    """What a call returned or raised."""

    value: Any = None
    error: BaseException | None = None
    seconds: float = 0.0


def is_async(function: Callable[..., Any]) -> bool:
    return any(
        inspect.iscoroutinefunction(part) or inspect.isasyncgenfunction(part)
        for part in (function, type(function).__call__)
    )


class Workers:
    """Threads for plain functions. They are daemons, so a function that hangs cannot hold up the exit."""

    def __init__(self, threads: int) -> None:
        self._most = threads
        self._threads = 0
        self._calls: queue.SimpleQueue[tuple[Callable[[], Any], Future[Outcome]] | None] = queue.SimpleQueue()
        self._context = contextvars.copy_context()
        self._depth = _depth.get()
        self._context.run(_depth.set, self._depth + 1)

    async def run(self, call: Callable[[], Any], *, plain: bool) -> Outcome:
        started = time.monotonic()
        if plain:
            outcome = await asyncio.wrap_future(self._submit(call))
            if not (inspect.isawaitable(outcome.value) or inspect.isasyncgen(outcome.value)):
                return outcome
            call = lambda: outcome.value  # noqa: E731
        waiting = self._context.run(
            asyncio.run_coroutine_threadsafe, _awaited(call, started), _loop(self._depth, os.getpid())
        )
        return await asyncio.wrap_future(waiting)

    def close(self) -> None:
        for _ in range(self._threads):
            self._calls.put(None)

    def _submit(self, call: Callable[[], Any]) -> Future[Outcome]:
        if self._threads < self._most:
            self._threads += 1
            threading.Thread(target=self._serve, name="evalkit-target", daemon=True).start()
        future: Future[Outcome] = Future()
        self._calls.put((call, future))
        return future

    def _serve(self) -> None:
        while work := self._calls.get():
            call, future = work
            if future.set_running_or_notify_cancel():
                future.set_result(self._context.copy().run(_called, call))


def _called(call: Callable[[], Any]) -> Outcome:
    started = time.monotonic()
    try:
        value = call()
        value = _gathered(list(value)) if inspect.isgenerator(value) else value
    except BaseException as error:
        return Outcome(error=error)
    return Outcome(value, seconds=time.monotonic() - started)


async def _awaited(call: Callable[[], Any], started: float) -> Outcome:
    try:
        value = call()
        value = _gathered([part async for part in value]) if inspect.isasyncgen(value) else await value
    except BaseException as error:  # SystemExit, left to rise, would end the loop for every other call.
        return Outcome(error=error)
    return Outcome(value, seconds=time.monotonic() - started)


def _gathered(parts: list[Any]) -> Any:
    return "".join(parts) if all(isinstance(part, str) for part in parts) else parts


@cache
def _loop(depth: int, process: int) -> asyncio.AbstractEventLoop:
    # It lasts, because async clients bind to the first loop that uses them. A function that calls evalkit
    # blocks its loop until that call ends, so each depth has its own. So has a forked process.
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=f"evalkit-async-target-{depth}", daemon=True).start()
    return loop
