"""The interface between scoring and whatever gives a rubric's verdicts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from evalkit.criteria.evaluator import Evaluator, Verdict
from evalkit.data.messages.schema import Scope
from evalkit.errors import SettingError
from evalkit.jobs import Job
from evalkit.models.requests import Reply, Request
from evalkit.store.verdict_cache import Cache

NAME_A_JUDGE = (
    'Name a judge: judge=ek.Model("gpt-6-luna"), or --judge gpt-6-luna on the command line, '
    "or set EVALKIT_JUDGE. A local server works too: ek.Model(name, base_url=...)."
)


@dataclass(frozen=True, slots=True)
class Question:
    """One distinct row, and the evaluators that are asked about it together."""

    # The row's fields as a JSON object, without those that are empty.
    content: bytes
    evaluators: tuple[Evaluator, ...]
    # The two halves of each verdict's cache key: one for the row, and one for each evaluator by name.
    row_key: bytes
    verdict_keys: Mapping[str, bytes]

    def errors(self, reason: str) -> dict[str, Verdict]:
        """The same error for each of its evaluators."""
        return {evaluator.name: Verdict(None, reason, "error") for evaluator in self.evaluators}


@dataclass(frozen=True)
class Assignment:
    """The questions for one judge. It calls `answer` with verdicts, by evaluator, as soon as it has them."""

    questions: Sequence[Question]
    scope: Scope
    answer: Callable[[Question, Mapping[str, Verdict]], None]
    cache: Cache

    def cached(self, questions: Collection[Question]) -> Iterator[dict[str, Verdict]]:
        """For each question, the verdicts that another run has put in the cache since it was made."""
        found = self.cache.get({question.row_key for question in questions})
        for question in questions:
            keys = ((name, question.row_key + key) for name, key in question.verdict_keys.items())
            yield {name: Verdict(*found[key]) for name, key in keys if key in found}


class RequestSize(NamedTuple):
    """The tokens that a question's request is expected to use, without its images and sounds."""

    question: Question
    input_tokens: int
    output_tokens: int
    media: int


class Judge(ABC):
    """Gives verdicts on rows. Scoring decides what to ask, and caches and combines the answers."""

    # How many times each question is asked, and whether each evaluator is asked in a question of its own.
    repeats: int = 1
    separate: bool = False
    # Whether verdicts take so long that all the rows of a run should be submitted before any is waited for.
    is_deferred: bool = False

    @property
    @abstractmethod
    def name(self) -> str:
        """What a run's report calls the judge."""

    @abstractmethod
    def identity(self, evaluator: Evaluator, scope: Scope, repeat: int) -> Sequence[str]:
        """Everything besides the row that decides a verdict. The cache key is a hash of it."""

    @abstractmethod
    def ask(self, assignment: Assignment, job: Job) -> None:
        """Answer every question, and advance the job once for each. Return early if the job is stopped."""

    def check(self, evaluator: Evaluator, scope: Scope) -> None:
        """Raise a SettingError if this judge does not serve the evaluator."""
        return

    def reads_conversations(self, evaluator: Evaluator) -> bool:
        """Whether it takes a whole conversation for this evaluator. If not, it is asked about each turn."""
        try:
            self.check(evaluator, "conversation")
        except SettingError:
            return False
        return True

    def note(self, evaluator: Evaluator) -> str | None:
        """What a reader should know about this judge's scores for the evaluator."""
        return None

    def write(self, request: Request, job: Job) -> Reply | None:
        """The reply to a request for free text, or None if this judge gives only verdicts."""
        return None

    def submit(self, assignment: Assignment, job: Job) -> None:
        """Hand the questions to a deferred judge. `ask` then waits for them."""
        return

    def settle(self, assignment: Assignment, job: Job, *, cancel: bool) -> None:
        """Wait for submitted questions, or cancel them, and answer those that have been paid for. Submit no more."""
        return

    def require_price(self) -> None:
        """Raise a SettingError if a budget could not be kept, because the judge's price is unknown."""
        return

    def request_sizes(self, assignment: Assignment) -> Iterator[RequestSize]:
        """The paid requests that `ask` would make."""
        return iter(())

    def cost(self, input_tokens: int, output_tokens: int) -> float | None:
        """The price of one request in US dollars, or None if it is unknown."""
        return 0.0

    @property
    def context_window(self) -> int | None:
        """The most tokens that one request may have, if that is known."""
        return None

    def shared_by(self, processes: int) -> "Judge":
        """The judge for one of several processes that share its rate limit."""
        return self
