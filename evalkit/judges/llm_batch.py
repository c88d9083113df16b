"""Judging through a provider's Batch API: the same prompts, parser and cache, at half the price, within a day."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from evalkit.criteria.evaluator import Verdict
from evalkit.errors import RowError, StopError
from evalkit.jobs import Job, Usage
from evalkit.judges.judge import Assignment, Question
from evalkit.judges.llm import LlmJudge
from evalkit.judges.parsing import read_verdicts
from evalkit.judges.prompt import Prompts, sections_of
from evalkit.models import batch_api
from evalkit.models.batch_api import BatchApi, Rephrase
from evalkit.models.requests import Request
from evalkit.models.tokens import count_tokens
from evalkit.store.batch_ledger import Ledger, Upload
from evalkit.store.verdict_cache import cache_key

# The share of the listed price that OpenAI and Azure charge for a batch.
_PRICE_SHARE = 0.5
_FIRST_POLL, _LONGEST_POLL = 0.1, 60.0


class BatchJudge(LlmJudge):
    """An LLM that is asked through its provider's Batch API. It shares cached verdicts with live calls."""

    is_deferred = True

    def cost(self, input_tokens: int, output_tokens: int) -> float | None:
        listed = super().cost(input_tokens, output_tokens)
        return listed and listed * _PRICE_SHARE

    def submit(self, assignment: Assignment, job: Job) -> None:
        _Batches(self, assignment, job).submit()

    def ask(self, assignment: Assignment, job: Job) -> None:
        _Batches(self, assignment, job).collect()

    def withdraw(self, assignment: Assignment, job: Job) -> None:
        _Batches(self, assignment, job).wait(cancel=True)


class _Batches:
    """Questions on their way through the Batch API. Every step can be repeated after the process is killed."""

    def __init__(self, judge: BatchJudge, assignment: Assignment, job: Job) -> None:
        self._judge, self._assignment, self._job = judge, assignment, job
        self._questions = {_item_id(question): question for question in assignment.questions}
        self._ledger = Ledger(assignment.cache.home)
        self._api, self._prompts = BatchApi(judge.model), Prompts(assignment.scope)
        self._refused: dict[str, str] = {}

    def submit(self) -> None:
        """Upload the questions that the provider does not have yet."""
        # Under the lock, so that two processes cannot both find a question missing.
        with FileLock(self._ledger.home.folder() / "batches.lock"), TemporaryDirectory() as scratch:
            for upload in self._ledger.uploads(self._questions):
                if upload.batch is None:
                    self._settle_unconfirmed(upload.file)
            known = self._ledger.known(self._questions)
            # What an earlier attempt sent is not in the usage yet, but will be charged.
            for item in known if self._job.budget is not None else ():
                with suppress(RowError):
                    self._reserve_cost(self._request(item))
            files = list(self._files([item for item in self._questions if item not in known], Path(scratch)))
            for path, items in files:
                if self._job.stopped:
                    return
                file = self._api.upload(path)
                self._ledger.add(file, items)
                self._ledger.started(file, self._api.create(file))

    def _settle_unconfirmed(self, file: str) -> None:
        if batch := self._api.find(file):
            self._ledger.started(file, batch)
        else:
            # It is not started now: it may have expired, or hold more than this job wants or can afford.
            self._api.delete(file)
            self._ledger.forget(file)

    def _files(self, items: list[str], folder: Path) -> Iterator[tuple[Path, list[str]]]:
        """The requests, in files within the provider's limits."""
        lines: list[bytes] = []
        held: list[str] = []
        size = 0
        for item, line in chain(self._lines(items), [("", b"")]):
            if held and (
                not item or len(held) >= batch_api.MOST_REQUESTS or size + len(line) > batch_api.MOST_BYTES
            ):
                with (path := folder / held[0]).open("wb") as file:
                    file.writelines(lines)
                yield path, held
                lines, held, size = [], [], 0
            lines.append(line)
            held.append(item)
            size += len(line)

    def _lines(self, items: list[str]) -> Iterator[tuple[str, bytes]]:
        job = self._job
        for item in items:
            try:
                request = self._request(item)
            except RowError as error:
                self._refused[item] = str(error)
                continue
            if job.budget is not None:
                self._reserve_cost(request)
                if job.pledged + sum(used.cost or 0.0 for used in job.usage.values()) > job.budget:
                    raise StopError(
                        f"The batch would pass the budget of ${job.budget:g}, and cannot be stopped midway, so it "
                        "was not sent. ek.estimate gives its price; resume with a larger budget."
                    )
            yield item, self._api.line(item, request)

    def _reserve_cost(self, request: Request) -> None:
        self._job.pledged += self._judge.cost(count_tokens(request), request.expected_output_tokens) or 0.0

    def _request(self, item: str) -> Request:
        question = self._questions[item]
        return self._prompts.request(question.evaluators, sections_of(question.content))

    def collect(self) -> None:
        """Wait for every verdict. A request with a parameter that the model refuses is sent again without it."""
        while self._questions and not self._job.stopped:
            self._api = BatchApi(self._judge.model)
            self.submit()
            self._job.pledged = 0.0
            for item, problem in self._refused.items():
                if question := self._questions.pop(item, None):
                    self._assignment.answer(question, question.errors(problem))
            self.wait(cancel=False)
            self._take_cached()

    def wait(self, *, cancel: bool) -> None:
        """Poll the batches until they have ended, and take the verdicts that they gave."""
        uploads, pause = self._ledger.uploads(self._questions), _FIRST_POLL
        while True:
            states = {upload: self._poll(upload, cancel) for upload in uploads}
            if not states or None in states.values():
                self._take_results()
            uploads = [upload for upload, state in states.items() if state]
            self._job.note = "; ".join(filter(None, states.values()))
            until, pause = time.monotonic() + pause, min(_LONGEST_POLL, 1.5 * pause)
            while uploads and not self._job.stopped and time.monotonic() < until:
                time.sleep(0.1)
            if not uploads or self._job.stopped:
                return

    def _poll(self, upload: Upload, cancel: bool) -> str | None:
        """How far a batch is, in words. Once it has ended, its results are kept and its files removed."""
        started = upload.batch or self._api.find(upload.file)
        batch = self._api.retrieve(started) if started else None
        if batch and batch.status not in batch_api.ENDED:
            if cancel and batch.status != "cancelling":
                self._api.cancel(batch.id)
            counts = batch.request_counts
            return f"batch {batch.status.replace('_', ' ')}" + (
                f", {counts.completed:,} of {counts.total:,}" if counts and counts.total else ""
            )
        self._ledger.keep_results(
            upload.file, self._api.results(batch) if batch else (), batch_api.unanswered(batch)
        )
        self._api.delete(upload.file, *((batch.output_file_id, batch.error_file_id) if batch else ()))
        self._ledger.close(upload.file)
        return None

    def _spend(self, listed: Usage) -> None:
        self._job.spend("judge", replace(listed, cost=listed.cost and listed.cost * _PRICE_SHARE))

    def _take_results(self) -> None:
        results = self._ledger.results(self._questions)
        for item, line in results.items():
            question = self._questions[item]
            with suppress(Rephrase):
                try:
                    reply = self._api.reply(item, line, self._request(item), self._spend)
                    verdicts = read_verdicts(reply, question.evaluators, self._assignment.scope)
                except RowError as error:
                    verdicts = question.errors(str(error))
                self._answer(item, verdicts)
        self._ledger.remove(results)

    def _take_cached(self) -> None:
        """Another run that waited for the same batch may have moved its results from the ledger to the cache."""
        cached = self._assignment.cache.get({question.row_key for question in self._questions.values()})
        for item, question in list(self._questions.items()):
            keys = {name: question.row_key + key for name, key in question.verdict_keys.items()}
            if all(key in cached for key in keys.values()):
                self._answer(item, {name: Verdict(*cached[key]) for name, key in keys.items()})

    def _answer(self, item: str, verdicts: dict[str, Verdict]) -> None:
        self._assignment.answer(self._questions.pop(item), verdicts)
        self._job.advance()


def _item_id(question: Question) -> str:
    """A question's id in a batch. Every process gives it the same one."""
    return cache_key(b"".join([question.row_key, *sorted(question.verdict_keys.values())])).hex()
