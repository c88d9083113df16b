import _thread
import asyncio
import threading
from itertools import count

import pytest

from evalkit.concurrency.event_loop import run, run_each
from evalkit.errors import SettingError
from evalkit.jobs import Job
from tests.support.answers import Answer
from tests.support.asking import answered, ask, ask_many


def test_a_plain_call_works_inside_a_running_event_loop(endpoint):
    async def cell():
        return ask(endpoint.model).text

    assert asyncio.run(cell())


def test_a_stop_lets_calls_in_flight_land_and_starts_no_more(endpoint):
    job = Job()

    def reply(body):
        if len(endpoint.requests) == 4:
            job.stop()
        return Answer("Fine.", delay=1)

    endpoint.reply = reply
    assert (
        answered(ask_many(endpoint.make_model(max_concurrency=4), 10**9, job)) == len(endpoint.requests) == 4
    )


def test_a_stop_does_not_wait_for_a_call_that_hangs_and_frees_its_slot(endpoint, monkeypatch):
    monkeypatch.setattr("evalkit.concurrency.event_loop.GRACE_SECONDS", 0.05)
    model, job = endpoint.make_model(max_concurrency=1), Job()
    endpoint.refuse("hang", times=1, when=lambda body: not job.stop())
    assert ask_many(model, 5, job) == {}
    assert ask(model).text


def test_an_interrupt_keeps_what_is_in_flight_and_is_raised():
    job, done = Job(), []

    async def work(number):
        if number == 2:
            threading.Timer(0.01, _thread.interrupt_main).start()
        await asyncio.sleep(0.6)
        done.append(number)

    with pytest.raises(KeyboardInterrupt):
        run_each(job, count(), work, limit=3)
    assert (done, bool(job.stopped)) == ([0, 1, 2], True)


@pytest.mark.parametrize("kind", [ValueError, SystemExit])
def test_any_other_exception_reaches_the_caller_and_the_engine_lives(kind):
    async def work(number):
        raise kind("broken")

    with pytest.raises(kind, match="broken"):
        run_each(Job(), count(), work)
    assert run(asyncio.sleep(0, "alive")) == "alive"


def test_waiting_for_the_engine_from_inside_it_is_an_error_not_a_hang():
    async def nested():
        return run(asyncio.sleep(0))

    with pytest.raises(SettingError, match="to_thread"):
        run(nested())
