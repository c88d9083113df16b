"""When the next request may leave, given what the server has said about its rate limits.

Time is passed in, so that these rules can be tried against any kind of limiter without waiting.
"""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz

from evalkit.models.rate_limit.sliding import SlidingLimit
from evalkit.models.rate_limit.throttle import Throttle

_SECONDS = {"ms": 0.001, "s": 1.0, "m": 60.0, "h": 3600.0, "": 1.0}
_DURATION = re.compile(r"(\d+(?:\.\d+)?)(ms|s|m|h|)")


def duration(text: str | None) -> float | None:
    """
    >>> duration("6m0s"), duration("20ms"), duration("7"), duration("soon")
    (360.0, 0.02, 7.0, None)
    """
    if not text or _DURATION.sub("", text).strip():
        return None
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in _DURATION.findall(text))
    return max(0.0, seconds - time.time()) if seconds > 1e9 else seconds  # some give the time of the reset


def retry_after(headers: Mapping[str, str]) -> float | None:
    """How many seconds the server asks us to wait."""
    if (milliseconds := duration(headers.get("retry-after-ms"))) is not None:
        return milliseconds / 1000
    text = headers.get("retry-after", "")
    if date := parsedate_tz(text):
        # Against the server's own clock where that is far from ours. Its Date is only good to a second.
        now = time.time()
        theirs = mktime_tz(stated) if (stated := parsedate_tz(headers.get("date", ""))) else now
        return max(0.0, mktime_tz(date) - (theirs if abs(theirs - now) > 2 else now))
    return duration(text)


@dataclass
class Allowance:
    """What the x-ratelimit headers say is left, of requests or of tokens, less what was sent since."""

    unit: str
    sent: float = 0.0
    _left: float = math.inf
    _capacity: float = 0.0
    _as_of: float = 0.0
    _updated: float = 0.0
    _reset: float | None = None

    def ready_at(self, amount: float) -> float:
        return 0.0 if amount <= self._left else self._updated + self._wait

    def take(self, now: float, amount: float) -> float:
        """Count a request, and return the running total that places it among the others."""
        if amount > self._left:
            # We have waited for this much to come back.
            refill = self._capacity * self._wait / max(self._reset or 60.0, self._wait)
            self._left, self._updated, self._as_of = max(amount, refill), now, self.sent + amount
        self._left -= amount
        self.sent += amount
        return self.sent

    def update(self, sent: float, headers: Mapping[str, str], place: float, share: float) -> None:
        """Read an answer's headers, which say what was left when its request was `sent`."""
        if place < self._as_of or (text := headers.get(f"x-ratelimit-remaining-{self.unit}")) is None:
            return
        with suppress(ValueError):
            if (remaining := float(text) * share) >= 0:  # Azure sends -1 where it has no figure
                self._left = remaining - (self.sent - place)
                self._capacity = max(self._capacity, remaining)
                self._as_of, self._updated = place, sent
                self._reset = duration(headers.get(f"x-ratelimit-reset-{self.unit}"))

    @property
    def _wait(self) -> float:
        # The reset is when all of it is back. A limiter that refills steadily has some to give sooner.
        return 1.0 if self._reset is None else min(max(self._reset, 0.001), 10.0)


class Quota:
    """Follows the headers. If a request is refused all the same, what the refusals show takes over for a while."""

    def __init__(self) -> None:
        self._throttle, self._sliding = Throttle(), SlidingLimit()
        self._requests, self._tokens = Allowance("requests"), Allowance("tokens")

    def ready_at(self, tokens: float) -> float:
        if self._sliding.period:
            return self._sliding.ready_at(tokens)
        if self._throttle.is_active:
            return self._throttle.ready_at()
        return max(self._requests.ready_at(1), self._tokens.ready_at(tokens))

    def take(self, now: float, tokens: float) -> tuple[float, float]:
        """Count a request as sent, and return its places, for `answered`."""
        self._throttle.take(now, tokens)
        self._sliding.take(now, tokens)
        return self._requests.take(now, 1), self._tokens.take(now, tokens)

    def answered(
        self, sent: float, places: tuple[float, float], headers: Mapping[str, str], share: float
    ) -> None:
        self._requests.update(sent, headers, places[0], share)
        self._tokens.update(sent, headers, places[1], share)

    def refused(self, now: float, tokens: float, wait: float | None) -> None:
        self._throttle.refused(now, tokens, wait)
        self._sliding.refused(now, tokens, wait)
