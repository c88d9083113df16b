import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest

from tests.support.answers import Answer, error
from tests.support.asking import answered, ask, ask_many
from tests.support.endpoint import Endpoint
from tests.support.limiters import Bucket, Slices


def arrivals(endpoint):
    times, reply = [], endpoint.reply
    endpoint.reply = lambda body: times.append(time.monotonic()) or reply(body)
    return times


@pytest.mark.parametrize("form", ["milliseconds", "seconds", "date"])
def test_retry_after_is_obeyed(endpoint, form):
    def reply(body):
        headers = {
            "milliseconds": {"retry-after-ms": "600", "retry-after": "400"},
            "seconds": {"retry-after": "1"},
            "date": {"retry-after": formatdate(time.time() + 1.7, usegmt=True)},
        }
        return "Fine." if len(times) > 1 else error(429, "Slow down.", headers=headers[form])

    endpoint.reply = reply
    times = arrivals(endpoint)
    assert ask(endpoint.model).text == "Fine."
    assert times[1] - times[0] >= 0.55


@pytest.mark.parametrize("tells", ["nothing", "retry-after-ms", "headers"])
@pytest.mark.parametrize("kind", [Slices, Bucket])
def test_a_rate_limit_loses_no_row(endpoint, kind, tells):
    limiter = kind(40, 0.3, tells, unit="requests")
    endpoint.reply = limiter.guard(endpoint.reply)
    assert answered(ask_many(endpoint.model, 120)) == limiter.accepted == 120
    assert limiter.refused < 60


def test_time_in_the_servers_queue_is_not_a_time_out():
    with Endpoint(delay=0.1, slots=1) as endpoint:
        assert answered(ask_many(endpoint.make_model(timeout=0.8), 30)) == 30
    assert len(endpoint.requests) == 30


def test_a_server_that_turns_away_the_surplus_loses_no_row(endpoint):
    endpoint.reply = lambda body: (
        error(503, "Busy.") if endpoint.in_flight > 2 else Answer("Fine.", delay=0.02)
    )
    assert answered(ask_many(endpoint.model, 60)) == 60


def test_concurrency_opens_up_by_itself(endpoint):
    endpoint.delay = 0.4
    ask_many(endpoint.model, 400)
    assert endpoint.peak > 60


def test_everything_that_calls_one_model_shares_its_cap(endpoint):
    endpoint.delay = 0.02
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(lambda _: ask_many(endpoint.make_model(max_concurrency=3), 15), range(3)))
    assert (len(endpoint.requests), endpoint.peak) == (45, 3)


@pytest.mark.parametrize(
    "cap",
    [
        {"requests_per_minute": 1200},
        {"requests_per_minute": 2400, "quota_share": 0.5},
        {"tokens_per_minute": 120_000},
    ],
)
def test_caps_on_the_rate_hold(endpoint, cap):
    endpoint.reply = lambda body: Answer("Fine.", usage={"prompt_tokens": 5, "completion_tokens": 95})
    began = time.monotonic()
    ask_many(endpoint.make_model(**cap), 11, expected_output_tokens=95)
    assert time.monotonic() - began >= 0.48
