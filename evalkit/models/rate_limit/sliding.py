"""Recognising a limit that counts what was sent in the last so many seconds, and keeping just under it.

Such a limit frees its quota in the pattern in which that was used, so no steady pace matches it.
"""

from bisect import bisect_right
from dataclasses import dataclass, field

# The periods that providers count over, in seconds.
_PERIODS = (60.0, 10.0)
# The server counts a request from a moment after it left.
_MARGIN = 0.05
# A pause may end this much later than it had to: retry-after is in whole seconds, and without it we guess.
_LATE = 2.2
# Fewer requests than this say too little about the limit.
_LEAST_REQUESTS = 15
# Refusals that keep coming after a few requests are not those of a limit that we have matched.
_MOST_SHORT_RUNS = 3
# Our counts of tokens are only close to the server's.
_CLOSE = 0.93


@dataclass
class SlidingLimit:
    period: float | None = None
    # The tokens that fitted into one period when the server last refused.
    _level: float = 0.0
    _refused_at: float = 0.0
    _next: float = 0.0
    _is_paused: bool = False
    # The requests accepted since the last refusal, and how many such runs in a row were short.
    _run: int = 0
    _short_runs: int = 0
    # For each recent request: when it left, and the tokens of all requests up to and with it.
    _times: list[float] = field(default_factory=lambda: [float("-inf")])
    _totals: list[float] = field(default_factory=lambda: [0.0])

    def ready_at(self, tokens: float) -> float:
        assert self.period
        # The limit may have risen, so we try for more: 1% after two periods, and then ever faster.
        periods = max(0.0, self._times[-1] - self._refused_at) / self.period
        level = self._level * (1 + 0.001 * min(periods, 1000) ** 3)
        leaving = bisect_right(self._totals, self._totals[-1] + min(tokens, level) - level - 1e-6)
        return max(self._next, self._times[min(leaving, len(self._times) - 1)] + self.period + _MARGIN)

    def take(self, now: float, tokens: float) -> None:
        if self._is_paused and not self.period and self._short_runs < _MOST_SHORT_RUNS:
            self._recognise(now)
        self._is_paused = False
        self._run += 1
        self._times.append(now)
        self._totals.append(self._totals[-1] + tokens)
        if self.period:
            # Spread out, so that a refusal is heard before many more have left.
            self._next = max(self._next, now) + tokens * self.period / (3 * self._level)
            # By then we send nearly three times as much, so the limit has gone.
            if now > self._refused_at + 12 * self.period:
                self.period = None
        if len(self._times) > 2000 and self._times[1000] < now - 2 * _PERIODS[0]:
            del self._times[1:1000], self._totals[1:1000]

    def refused(self, now: float, tokens: float, wait: float | None) -> None:
        # Refusals come back at once, so this one was among the last to leave.
        if len(self._times) > 1:
            self._times.pop()
            self._totals.pop()
        if self._run > 1:
            self._short_runs = self._short_runs + 1 if self._run < _LEAST_REQUESTS else 0
        self._run = 0
        if self._short_runs >= _MOST_SHORT_RUNS:
            self.period = None
        if self.period and not self._is_paused:
            held = self._held(now, self.period)
            if held + tokens < _CLOSE * self._level:
                self.period = None
            self._level = held + tokens / 2
        elif self.period:
            self._level = min(self._level, self._held(now, self.period) + tokens / 2)
        self._is_paused, self._refused_at = True, now
        self._next = max(self._next, now + (wait or 0.1))

    def _recognise(self, now: float) -> None:
        """As a pause ends, look for a period that was at its fullest at the refusal, and has just had room again."""
        for period in _PERIODS:
            first = bisect_right(self._times, self._refused_at - period)
            if len(self._times) - first < _LEAST_REQUESTS:
                continue
            held, freed = self._held(self._refused_at, period), self._times[first] + period
            most = max(self._held(time, period) for time in self._times[1:])
            # A limit that refills steadily may happen to run out one period after the first request.
            was_idle = now - self._times[-1] > 0.5 or self._held(now - 1, period) >= _CLOSE * held
            if freed - 0.15 <= now <= freed + _LATE and held >= _CLOSE * most and was_idle:
                self.period, self._level = period, held
                return

    def _held(self, end: float, period: float) -> float:
        last, before = (bisect_right(self._times, time) - 1 for time in (end, end - period))
        return self._totals[last] - self._totals[before]
