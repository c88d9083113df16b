"""Keeping a job within its budget, by setting each call's likely cost aside before the call is made."""

import asyncio
from collections import deque
from weakref import WeakKeyDictionary

from evalkit.errors import SettingError, StopError
from evalkit.jobs import Job
from evalkit.models.settings import ModelSettings

# Until a model has answered once, allow for it to reason at many times the expected length.
_FIRST_MARGIN = 20.0


def require_price(model: ModelSettings) -> None:
    """A budget can be kept only if the price is known."""
    if model.cost(1, 1) is None:
        raise SettingError(
            f"A budget needs the price of {model.name!r}, which is unknown. Give it in US dollars a million "
            f"tokens, as in ek.Model({model.name!r}, price=(0.40, 1.60)) for input and output."
        )


class Budget:
    """What one job has reserved for its calls in flight. Near the limit they go one at a time."""

    def __init__(self) -> None:
        self._held: list[float] = []
        self._waiting: deque[asyncio.Future[None]] = deque()
        # For each model, the highest ratio of real to expected cost so far.
        self._margins: dict[str, float] = {}

    async def reserve(self, job: Job, budget: float, model: ModelSettings, expected: float) -> float:
        """Wait until the call is affordable, and return what was set aside for it."""
        try:
            while not job.stopped:
                spent = sum(usage.cost or 0.0 for usage in job.usage.values())
                margin = self._margins.get(model.identity)
                likely = expected * (margin or 1.0)
                most = expected * (1.25 * margin if margin else _FIRST_MARGIN)
                if spent + (sum(self._held) + most if self._held else likely) <= budget:
                    self._held.append(most)
                    self._wake()
                    return most
                if not self._held:
                    raise StopError(
                        f"The budget of ${budget:g} is reached: ${spent:.4g} is spent, and the next call "
                        "would pass it. Resume the run with a larger budget to finish."
                    )
                self._waiting.append(turn := asyncio.get_running_loop().create_future())
                await turn
            raise StopError(str(job.stopped))
        except BaseException:
            self._wake()
            raise

    def release(self, held: float, model: ModelSettings, ratio: float | None) -> None:
        self._held.remove(held)
        if ratio is not None:
            self._margins[model.identity] = max(ratio, self._margins.get(model.identity, 0.0))
        self._wake()

    def _wake(self) -> None:
        # One at a time, each waking the next if it got through, so that a reply does not wake thousands.
        while self._waiting:
            if not (turn := self._waiting.popleft()).done():
                turn.set_result(None)
                return


_budgets: WeakKeyDictionary[Job, Budget] = WeakKeyDictionary()


def budget_of(job: Job) -> Budget:
    return _budgets.get(job) or _budgets.setdefault(job, Budget())
