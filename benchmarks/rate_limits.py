"""How much of a rate limit a run uses, and how many of its requests are refused.

python -m benchmarks.rate_limits

1,000 rows go to a scripted endpoint whose replies take about two seconds. It allows 600,000 tokens a minute,
counted over a sliding window of ten seconds.
"""

import os
import random
import time
from tempfile import TemporaryDirectory

import evalkit as ek
from tests.support.answers import Answer, default_reply
from tests.support.endpoint import Endpoint
from tests.support.judging import numbered
from tests.support.limiters import Sliding

TOKENS_A_SECOND, WINDOW = 10_000, 10


def measure(tells: str) -> str:
    chance, limiter = random.Random(0), Sliding(TOKENS_A_SECOND * WINDOW, WINDOW, tells)
    arrivals = []

    def reply(body):
        arrivals.append(time.monotonic())
        return Answer(default_reply(body), delay=chance.uniform(1.5, 2.5))

    rows = numbered(1000)
    rows = rows.with_columns(response=rows["response"] + " The parcel left on Monday." * 80)
    with Endpoint(limiter.guard(reply), record=False) as endpoint:
        ek.score(rows, ["fluency", "coherence"], judge=endpoint.model, cache=False, progress=False)
        seconds = time.monotonic() - arrivals[0]
    refused = limiter.refused / (limiter.refused + limiter.accepted)
    return f"{tells}: {seconds:.0f} s, {limiter.used / seconds / TOKENS_A_SECOND:.1%} used, {refused:.1%} refused"


if __name__ == "__main__":
    with TemporaryDirectory() as home:
        os.environ["EVALKIT_HOME"] = home
        for tells in ("nothing", "retry-after", "retry-after-ms", "headers"):
            print(measure(tells), flush=True)
