"""Learning a rate limit from the refusals alone."""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

_FIRST_GUESS = 0.1
# Numbers of requests between two refusals: too few to be a rate limit that we have matched, and enough.
_FEW, _LEAST_SPAN = 12, 40


class _Mark(NamedTuple):
    """A moment at which sending began or resumed, and how much had been accepted by then."""

    time: float
    tokens: float
    requests: int

    def rate_since(self, earlier: "_Mark") -> float:
        return (self.tokens - earlier.tokens) / max(self.time - earlier.time, 0.001)


@dataclass
class Throttle:
    """The rate learnt from 429s, for limits that no header announces.

    Whenever a pause ends the limiter is in the same state, so what it accepted between two such moments gives
    its rate. We resume near that rate and speed up until it refuses again: one refusal in some dozens keeps
    the measure fresh, and a limit that has gone is soon forgotten.
    """

    _tokens: float = 0.0
    _requests: int = 0
    _started: _Mark | None = None
    _marks: deque[_Mark] = field(default_factory=lambda: deque(maxlen=16))
    _next: float = 0.0
    _paused: bool = False
    _refused_at: float = 0.0
    # The length of the pause, when the server does not give one.
    _guess: float | None = None
    # Tokens a second at the last resumption, and the number of requests over which to speed up.
    _rate: float = math.inf
    _span: int = _LEAST_SPAN
    # How many times in a row a refusal came after only a few requests.
    _short_runs: int = 0

    @property
    def is_active(self) -> bool:
        return self._paused or bool(self._marks)

    def ready_at(self) -> float:
        return self._next

    def take(self, now: float, tokens: float) -> None:
        here = _Mark(now, self._tokens, self._requests)
        self._started = self._started or here
        resuming, self._paused = self._paused, False
        if resuming:
            self._resume(here, self._started, tokens)
        self._tokens += tokens
        self._requests += 1
        if not self._marks:
            return
        # Time counts too, or a rate that was measured far too low would take many minutes to correct itself.
        last = self._marks[-1]
        progress = min(3.1, max((self._requests - last.requests) / self._span, (now - last.time) / 25))
        # A timer that fires late is made up for, but idle time is not.
        gap = tokens / (self._rate * math.exp(progress**2 / 2))
        self._next = max(self._next, now - 0.02) + min(gap, 20.0)
        if resuming and self._guess:
            self._next = max(self._next, now + _FIRST_GUESS)  # the guess may be wrong, so one goes ahead
        if progress > 3:
            self._marks.clear()
            self._started, self._span, self._short_runs = None, _LEAST_SPAN, 0

    def refused(self, now: float, tokens: float, wait: float | None) -> None:
        self._tokens -= tokens
        self._requests -= 1
        if not self._paused:
            self._paused, self._refused_at, self._next = True, now, now
            accepted = self._requests - (self._marks[-1].requests if self._marks else 0)
            if wait:
                self._guess = None
            elif self._guess and accepted <= _FEW // 4:
                self._guess = min(2 * self._guess, 2.0) if accepted <= 0 else self._guess
            else:
                self._guess = _FIRST_GUESS * (1 if accepted < _LEAST_SPAN else 5)
        self._next = max(self._next, now + (wait or self._guess or _FIRST_GUESS))

    def _resume(self, here: _Mark, started: _Mark, tokens: float) -> None:
        marks = self._marks
        if marks and here.requests <= marks[-1].requests:
            marks.pop()  # nothing got through, so the pause had not really ended
        elif marks:
            self._short_runs = self._short_runs + 1 if here.requests - marks[-1].requests < _FEW else 0
        if not marks or here.requests - marks[0].requests < 4:
            # One refusal may be an accident, so only keep the requests apart.
            self._rate = max(3 * here.rate_since(started), 20 * tokens)
            self._span = max(_LEAST_SPAN, here.requests - started.requests)
        else:
            recent = next((m for m in reversed(marks) if here.requests - m.requests >= _LEAST_SPAN), marks[0])
            self._span = max(_LEAST_SPAN, here.requests - marks[-1].requests)
            rate = max(here.rate_since(recent), here.rate_since(marks[0]))
            if self._short_runs % 8 >= 6:
                # Refusals go on however much we slow down, so they may not be about our pace. Try a burst.
                self._rate = 20 * rate
            elif (here.time - self._refused_at) * rate > 3 * tokens:
                # A long pause is the sign of a quota counted in slices, and what a slice leaves is lost.
                self._rate = 1.1 * rate
            else:
                self._rate = 0.92 * rate
        marks.append(here)
