"""Keeping a job within its budget. Each attempt reserves its worst case, which a cap on its output bounds."""

import asyncio
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

from evalkit.errors import SettingError, StopError
from evalkit.jobs import Job
from evalkit.models.requests import Request, has_audio
from evalkit.models.settings import ModelSettings
from evalkit.models.tokens import most_tokens

# About the most that current models write in one reply.
UNCAPPED = 128_000
# No cap is sent while the budget could pay for this many such replies.
_AMPLE = 32
# Caps leave room to reason: much before a model has answered, and then several times its longest reply. A
# larger cap would let fewer calls be in flight, and providers count it against the rate limit.
FIRST_CAP, _LEAST_CAP, _HEADROOM = 16_384, 4096, 4


def require_price(model: ModelSettings) -> None:
    """A budget can be kept only if the price is known."""
    if model.cost(1, 1) is None:
        raise SettingError(
            f"A budget needs the price of {model.name!r}, which is unknown. Give it in US dollars a million "
            f"tokens, as in ek.Model({model.name!r}, price=(0.40, 1.60)) for input and output."
        )


class WorstCase(NamedTuple):
    """In US dollars, the most that a request's input can cost, and the most for each token of its reply."""

    prompt: float
    token: float
    input_tokens: int

    def cost(self, output_tokens: int) -> float:
        return self.prompt + output_tokens * self.token


def worst_case(model: ModelSettings, request: Request, input_ratio: float = 1.0) -> WorstCase:
    bound, extra = most_tokens(request), model.extra_body or {}
    tokens = round(bound * input_ratio)
    if not (rates := model.rates(tokens)):
        require_price(model)
    assert rates
    read = max(rates.input, rates.cache_write, rates.audio_input * has_audio(request))
    written = max(rates.output, rates.audio_output * ("audio" in extra))
    return WorstCase(tokens * read / 1e6, written * (extra.get("n") or 1) / 1e6, bound)


@dataclass
class _Seen:
    """What a model's replies in this job have shown."""

    longest_reply: int = 0
    # How far its count of the input has exceeded our bound, as with large images or a gateway's own prompt.
    input_ratio: float = 1.0

    @property
    def cap(self) -> int:
        return max(_LEAST_CAP, _HEADROOM * self.longest_reply) if self.longest_reply else FIRST_CAP


@dataclass(frozen=True, eq=False)
class Reservation:
    dollars: float
    # The cap on output tokens that the budget adds, if it needs one.
    cap: int | None
    # Whether the cap is all that is left of the budget.
    is_last: bool
    seen: _Seen
    # Our bound on the request's input tokens.
    input_tokens: int

    @property
    def is_outgrown(self) -> bool:
        """Whether a reply that would not fit under the cap has come since."""
        return self.cap is not None and not self.is_last and self.seen.longest_reply >= self.cap

    def learn(self, input_tokens: int, output_tokens: int) -> None:
        self.seen.longest_reply = max(self.seen.longest_reply, output_tokens, 1)
        self.seen.input_ratio = max(self.seen.input_ratio, input_tokens / self.input_tokens)


@dataclass
class Budget:
    """What one job has reserved for its calls in flight. Near the limit they go one at a time."""

    _held: set[Reservation] = field(default_factory=set)
    _reserved: float = 0.0
    _waiting: deque[asyncio.Future[None]] = field(default_factory=deque)
    _seen: dict[tuple[str, str], _Seen] = field(default_factory=dict)

    async def reserve(self, job: Job, model: ModelSettings, request: Request) -> Reservation:
        """Wait until the worst case is affordable. Give every reservation back to `release`."""
        seen = self._seen.setdefault((model.name, model.variant), _Seen())
        worst = worst_case(model, request, seen.input_ratio)
        try:
            while not job.stopped:
                if reservation := self._offer(job, model, request, worst, seen):
                    self._held.add(reservation)
                    self._reserved += reservation.dollars
                    return reservation
                job.note = "held back by the budget, which must cover every call in flight"
                self._waiting.append(turn := asyncio.get_running_loop().create_future())
                await turn
            raise StopError(str(job.stopped))
        finally:
            self._wake()

    def release(self, reservation: Reservation) -> None:
        self._held.remove(reservation)
        self._reserved = self._reserved - reservation.dollars if self._held else 0.0
        self._wake()

    def _offer(
        self, job: Job, model: ModelSettings, request: Request, worst: WorstCase, seen: _Seen
    ) -> Reservation | None:
        left = job.budget_left - self._reserved
        given = request.max_output_tokens or model.output_cap
        most = given or model.required_cap or UNCAPPED
        is_ample = not worst.token or left >= _AMPLE * worst.cost(most)
        cap = most if given or is_ample else min(most, seen.cap + model.thinking_budget)
        if worst.cost(cap) <= left:
            return Reservation(worst.cost(cap), cap if cap < most else None, False, seen, worst.input_tokens)
        if self._held:
            return None
        cap = int((left - worst.prompt) / worst.token) if worst.token else 0
        # A call that would probably be cut is not worth paying for.
        if cap < min(most, model.thinking_budget + (seen.longest_reply or request.expected_output_tokens)):
            raise reached(job, "the next call could pass it")
        return Reservation(worst.cost(cap), cap, True, seen, worst.input_tokens)

    def _wake(self) -> None:
        # One at a time, each waking the next if it got through, so that a reply does not wake thousands.
        while self._waiting:
            if not (turn := self._waiting.popleft()).done():
                turn.set_result(None)
                return


def reached(job: Job, why: str) -> StopError:
    return StopError(
        f"The budget of ${job.budget:g} is reached: ${job.spent:.4g} is spent, and {why}. "
        "Resume with a larger budget to finish."
    )


_budgets: WeakKeyDictionary[Job, Budget] = WeakKeyDictionary()


def budget_of(job: Job) -> Budget:
    return _budgets.get(job) or _budgets.setdefault(job, Budget())
