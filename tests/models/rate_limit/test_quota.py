"""The pacing rules against each kind of limiter, on a virtual clock."""

import heapq
import random
from itertools import count

import pytest

from evalkit.models.rate_limit.quota import Quota, retry_after
from tests.support.limiters import Bucket, Limiter, Slices, Sliding


def simulate(limiter, rows=1000, latency=0.5, start=3.0):
    """Send the rows as fast as the rules allow, and give the seconds taken. A refusal takes 30 ms."""
    chance, order = random.Random(1), count()
    quota = Quota()
    waiting, landing, now = [chance.randint(900, 1700) for _ in range(rows)], [], start
    while waiting or landing:
        # Our own count is never quite the server's.
        ours = waiting[-1] * 1.15 if waiting else 0
        ready = max(now + 0.002, quota.ready_at(ours))
        if not waiting or (landing and (landing[0][0] <= ready or len(landing) >= 1024)):
            when, _, cost, allowed, headers, sent, place = heapq.heappop(landing)
            now = max(now, when)
            if allowed:
                quota.answered(sent, place, headers, 1.0)
            else:
                quota.refused(now, cost * 1.15, retry_after(headers))
                waiting.append(cost)
        else:
            now = last_sent = ready
            cost = waiting.pop()
            allowed, headers = limiter.ask(now, cost)
            lands = now + (latency * chance.uniform(0.5, 1.5) if allowed else 0.03)
            heapq.heappush(landing, (lands, next(order), cost, allowed, headers, now, quota.take(now, ours)))
    return last_sent - start


@pytest.mark.parametrize("latency", [0.01, 0.5, 5])
@pytest.mark.parametrize("tells", ["nothing", "retry-after", "retry-after-ms", "headers"])
@pytest.mark.parametrize("kind", [Slices, Bucket, Sliding])
def test_most_of_the_quota_is_used_and_few_requests_are_refused(kind, tells, latency):
    limiter = kind(100_000, 10, tells)
    seconds = simulate(limiter, latency=latency)
    assert limiter.accepted == 1000
    assert limiter.used / (seconds * 10_000) > 0.9
    assert limiter.refused / (limiter.refused + limiter.accepted) < 0.1


@pytest.mark.parametrize("tells", ["nothing", "retry-after", "retry-after-ms", "headers"])
@pytest.mark.parametrize(("amount", "period"), [(100_000, 10), (300_000, 60)])
def test_a_sliding_window_is_kept_full(amount, period, tells):
    limiter = Sliding(amount, period, tells)
    seconds = simulate(limiter, latency=2)
    assert limiter.used / (seconds * amount / period) > 0.95
    assert limiter.refused / (limiter.refused + limiter.accepted) < 0.05


class Lifted(Sliding):
    def take(self, now, cost):
        return super().take(now, cost) if now < 20 else (None, 0, 0)


def test_a_sliding_window_that_is_lifted_is_left_behind():
    assert simulate(Lifted(30_000, 10), rows=3000) < 200


class Fickle(Limiter):
    """Refuses every fifth request, whatever the pace."""

    def take(self, now, cost):
        return 0.05 if (self.accepted + self.refused) % 5 == 4 else None, 0, 0


def test_refusals_that_ignore_the_pace_do_not_slow_it_to_a_crawl():
    assert simulate(Fickle(1, 1, "retry-after-ms")) < 45


class Once(Limiter):
    def take(self, now, cost):
        return 1.0 if (self.accepted, self.refused) == (3, 0) else None, 0, 0


def test_one_refusal_is_soon_forgotten():
    assert simulate(Once(1, 1)) < 8
