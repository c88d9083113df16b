"""The window against servers of several capacities, on a virtual clock."""

import heapq
import random
from itertools import count

import pytest

from evalkit.models.rate_limit.window import Window


def simulate(slots, seconds_of, rows):
    """The share of the best possible speed that is reached, and the mean size over the second half."""
    window, order, now, work = Window(widest=512), count(), 0.0, 0.0
    free, landing, sizes = [0.0] * slots, [], []
    for row in range(rows):
        while len(landing) >= int(window.size):
            now, _, sent, sample = heapq.heappop(landing)
            window.answered(now - sent, sample, in_demand=True)
        work += (seconds := seconds_of(row))
        lands = max(now, heapq.heappop(free)) + seconds
        heapq.heappush(free, lands)
        heapq.heappush(landing, (lands, next(order), now, window.sent(len(landing) + 1)))
        sizes.append(window.size)
    return work / min(slots, 512) / now, sum(sizes[rows // 2 :]) / (rows / 2)


def varying(spread, seed):
    chance = random.Random(seed)
    return lambda row: chance.lognormvariate(0, spread)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("spread", [0, 0.3])
@pytest.mark.parametrize("slots", [1, 4, 32])
def test_a_small_server_is_kept_busy_without_a_long_queue(slots, spread, seed):
    speed, size = simulate(slots, varying(spread, seed), 300 * slots)
    assert speed > 0.9
    assert size < 8 * slots


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("spread", [0, 0.3, 0.6])
def test_replies_of_varying_length_are_not_taken_for_a_queue(spread, seed):
    speed, _ = simulate(10_000, varying(spread, seed), 10_000)
    assert speed > 0.85


def test_rows_that_turn_longer_are_not_taken_for_a_queue():
    speed, _ = simulate(10_000, lambda row: 1 if row < 2000 else 10, 10_000)
    assert speed > 0.7
