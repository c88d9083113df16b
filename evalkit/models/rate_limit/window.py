"""How many requests may be in flight. It opens fast, and narrows when more would only wait in a queue."""

import sys
from dataclasses import dataclass, field

_FIRST = 16
# A reply is slow when it takes this many times the usual time, plus an allowance for our own event loop.
_SLOW, _SLACK = 3.0, 0.05
# In a queue every request waits, while replies that merely vary in length include quick ones. So a sample of
# requests is judged by its second quickest.
_SAMPLE, _RANK = 12, 2


def _widest() -> int:
    if sys.platform == "win32":
        return 1024
    import resource

    # Each request holds a socket, and a judge and a target may be busy at once. macOS allows 256 files.
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return 1024 if files < 0 else max(_FIRST, min(1024, files * 2 // 5))


@dataclass(eq=False)
class Sample:
    """Requests sent into a full window of one size."""

    sent: int = 0
    times: list[float] = field(default_factory=list)
    # The mean number in flight when they were sent.
    load: float = 0.0


@dataclass
class Window:
    size: float = _FIRST
    widest: int = field(default_factory=_widest)
    # Slots gained with each quick reply. At first the window grows eightfold a round.
    _growth: float = 7.0
    # The time of a reply that met no queue.
    _usual: float | None = None
    _sample: Sample = field(default_factory=Sample)
    # The time and the load before narrowing, while its effect is being measured.
    _trial: tuple[float, float] | None = None

    def sent(self, in_flight: int) -> Sample | None:
        """The sample that this request joins, if any."""
        if self._sample.sent >= _SAMPLE or in_flight < 0.5 * self.size:
            return None
        self._sample.sent += 1
        self._sample.load += (in_flight - self._sample.load) / self._sample.sent
        return self._sample

    def lost(self, sample: Sample | None) -> None:
        """A request failed, so its time tells nothing."""
        if sample:
            sample.sent -= 1

    def answered(self, seconds: float, sample: Sample | None, in_demand: bool) -> None:
        self._usual = self._usual or seconds
        if in_demand and not _is_slow(seconds, self._usual):
            # Full growth only for a reply that shows no sign of having waited at all.
            growth = self._growth if seconds < 1.5 * self._usual + _SLACK else min(self._growth, 2.0)
            self.size = min(self.widest, self.size + growth)
        if sample is self._sample:
            sample.times.append(seconds)
            if 2 * len(sample.times) >= _SAMPLE:
                self._adjust(sorted(sample.times)[_RANK - 1], self._usual)

    def overloaded(self, in_flight: int) -> None:
        """Narrow the window, because the server is overloaded."""
        self.size, self._growth = max(1.0, min(self.size, in_flight) * 0.8), 0.1

    def _adjust(self, seconds: float, usual: float) -> None:
        load, self._sample = self._sample.load, Sample()
        if not _is_slow(seconds, usual):
            # A wait can only add to the time, so a quicker sample is nearer the truth.
            self._usual, self._trial = min(usual, 0.75 * usual + 0.25 * seconds), None
            return
        seconds_before, load_before = self._trial = self._trial or (seconds, load)
        load_ratio = load / load_before
        # In a queue the wait falls with the load. If it hardly fell, these replies simply take longer.
        if (load_ratio < 0.5 and seconds / seconds_before > load_ratio**0.4) or (
            load <= 2 and self.size <= 2
        ):
            self._usual, self._trial = seconds, None
            self.size, self._growth = max(self.size, load_before), 2.0
        else:
            self.size, self._growth = max(2.0, min(self.size, load) / 2.5), 0.25


def _is_slow(seconds: float, usual: float) -> bool:
    return seconds > _SLOW * usual + _SLACK
