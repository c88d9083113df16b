"""The engine's own thread. Plain calls wait on it, so they work in scripts and in running event loops."""

import asyncio
import atexit
import os
import sys
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, TypeVar

from evalkit.errors import SettingError, StopError
from evalkit.jobs import Job
from evalkit.secrets import described

T = TypeVar("T")

# Calls in flight are paid for, so a stop waits for them. It takes them for hung when none has ended for this
# long, or for three times the slowest call so far; or, before any call has ended, for twelve times as long.
GRACE_SECONDS = 5.0
# More than the widest window, so that a free slot always finds a request ready.
LOOK_AHEAD = 1280
_WAITING = "waiting for the calls in flight, which are paid for"
_THREAD = "evalkit-engine"
_starting = threading.Lock()


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on the engine's thread, and wait for its result."""
    future = _submit(coroutine)
    try:
        return _result(future)
    finally:
        future.cancel()


def run_each(
    job: Job, items: Iterable[T], work: Callable[[T], Awaitable[None]], limit: int = LOOK_AHEAD
) -> None:
    """Do `work` for each item, at most `limit` at a time, and wait. Items are pulled on the engine's thread.

    A StopError from the work, or `job.stop()`, ends it early and returns normally, with `job.stopped` set.
    An interrupt ends it in the same way and is raised again, as is any other exception from the work. Calls in
    flight may finish first, unless a second interrupt comes.
    """
    failures: list[BaseException] = []
    given_up = threading.Event()
    future = _submit(_each(job, items, work, limit, failures, given_up))
    try:
        _result(future)
    except KeyboardInterrupt:
        job.stop(StopError("The run was interrupted."))
        with suppress(KeyboardInterrupt):
            if not wait([future], timeout=0.3).done:
                print(f"Stopping: {_WAITING}. Interrupt again to stop at once.", file=sys.stderr, flush=True)
            _result(future)
        given_up.set()
        _result(future)
        raise
    finally:
        future.cancel()
    if failures:
        raise failures[0]


def at_exit(close: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Have something that lives on the engine's loop closed when this process ends."""
    loop, owner = asyncio.get_running_loop(), os.getpid()

    @atexit.register
    def finish() -> None:
        if os.getpid() == owner:
            wait([asyncio.run_coroutine_threadsafe(close(), loop)], timeout=1)


async def _each(
    job: Job,
    items: Iterable[T],
    work: Callable[[T], Awaitable[None]],
    limit: int,
    failures: list[BaseException],
    given_up: threading.Event,
) -> None:
    tasks: set[asyncio.Task[None]] = set()
    changed, last_ended = asyncio.Event(), 0.0

    @contextmanager
    def stopping_the_job() -> Iterator[None]:
        try:
            yield
        except StopError as cause:
            job.stop(cause)
        except (Exception, SystemExit, KeyboardInterrupt) as error:  # the last two would end the loop itself
            failures.append(error)
            job.stop(StopError(f"The run failed: {described(error)}"))

    async def do(item: T) -> None:
        with stopping_the_job():
            await work(item)

    def finished(task: asyncio.Task[None]) -> None:
        nonlocal last_ended
        last_ended = time.monotonic()
        tasks.discard(task)
        changed.set()

    async def until(condition: Callable[[], object]) -> None:
        while not condition():
            changed.clear()
            # The timer is for `job.stop()`, which another thread calls without a signal.
            timer = asyncio.get_running_loop().call_later(0.05, changed.set)
            await changed.wait()
            timer.cancel()

    try:
        with stopping_the_job():
            for number, item in enumerate(() if job.stopped else items):
                task = asyncio.create_task(do(item))
                tasks.add(task)
                task.add_done_callback(finished)
                if number % 16 == 0:
                    await asyncio.sleep(0)  # so that the first requests leave while the rest are prepared
                await until(lambda: len(tasks) < limit or job.stopped)
                if job.stopped:
                    break
        await until(lambda: not tasks or job.stopped)
        job.note, last_ended = f"stopping: {_WAITING}", time.monotonic()
        await until(lambda: not tasks or given_up.is_set() or time.monotonic() > last_ended + _patience(job))
    finally:
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks, timeout=1)
        job.note = ""


def _patience(job: Job) -> float:
    return max(GRACE_SECONDS, 3 * job.slowest_call) if job.slowest_call else 12 * GRACE_SECONDS


def _result(future: Future[T]) -> T:
    # Short waits, because on Windows an endless one cannot be interrupted.
    while not future.done():
        with suppress(TimeoutError):
            future.exception(timeout=0.1)
    return future.result()


def _submit(coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    if threading.current_thread().name == _THREAD:
        coroutine.close()
        raise SettingError(
            "An async function that evalkit is running cannot wait for evalkit itself. "
            "Make it a plain function, or make the inner call with asyncio.to_thread."
        )
    with _starting:
        loop = _loop_of(os.getpid())
    return asyncio.run_coroutine_threadsafe(coroutine, loop)


@cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    """One loop a process: a forked child inherits the loop, but not its thread."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=_THREAD, daemon=True).start()
    return loop
