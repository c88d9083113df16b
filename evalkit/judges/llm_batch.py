"""Judging through a provider's Batch API: the same prompts, parser and cache, at half the price, within a day."""

import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from evalkit.concurrency.event_loop import run
from evalkit.criteria.evaluator import Verdict
from evalkit.errors import RowError, StopError
from evalkit.jobs import Job, Usage
from evalkit.judges.judge import Assignment, Question
from evalkit.judges.llm import LlmJudge
from evalkit.judges.parsing import read_verdicts
from evalkit.judges.prompt import Prompts
from evalkit.judges.sections import sections_of
from evalkit.models import batch_api
from evalkit.models.answers import require_answer
from evalkit.models.api_errors import Rejected
from evalkit.models.batch_api import BatchApi, QueueFull, Rephrase
from evalkit.models.budget import FIRST_CAP, UNCAPPED, reached, worst_case
from evalkit.models.client import PROBE_TOKENS, probe
from evalkit.models.requests import Reply, Request
from evalkit.models.server_state import abilities_of
from evalkit.models.tokens import count_tokens
from evalkit.store.batch_ledger import Ledger, Upload
from evalkit.store.verdict_cache import cache_key

# The share of the listed price that OpenAI and Azure charge for a batch.
_PRICE_SHARE = 0.5
# Until replies have shown their length, a budget that allows less than this is spent in several rounds.
_LEAST_CAP = 1024
_MOST_FULL_QUEUES = 8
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

    def settle(self, assignment: Assignment, job: Job, *, cancel: bool) -> None:
        _Batches(self, assignment, job).wait(cancel=cancel)


class _Batches:
    """Questions on their way through the Batch API. Every step can be repeated after the process is killed."""

    def __init__(self, judge: BatchJudge, assignment: Assignment, job: Job) -> None:
        self._judge, self._assignment, self._job = judge, assignment, job
        self._questions = {_item_id(question): question for question in assignment.questions}
        self._ledger = Ledger(assignment.cache.home)
        self._api, self._prompts = BatchApi(judge.model), Prompts(assignment.scope)
        self._refused: dict[str, str] = {}
        self._abilities = abilities_of(judge.model)
        self._round_tokens = self._full_queues = self._longest_reply = 0

    def submit(self) -> None:
        """Upload the questions that the provider does not have yet."""
        # Under the lock, so that two processes cannot both find a question missing.
        with FileLock(self._ledger.home.folder() / "batches.lock"), TemporaryDirectory() as scratch:
            for upload in self._ledger.uploads(self._questions):
                if upload.batch is None:
                    self._settle_unconfirmed(upload.file)
            known = self._ledger.known(self._questions)
            files = list(self._files(self._next_round(known), Path(scratch)))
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

    def _files(
        self, requests: Iterator[tuple[str, Request]], folder: Path
    ) -> Iterator[tuple[Path, list[str]]]:
        """The requests, in files within the provider's limits."""
        lines: list[bytes] = []
        held: list[str] = []
        size = 0
        written = ((item, self._api.line(item, request)) for item, request in requests)
        for item, line in chain(written, [("", b"")]):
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

    def _requests(self, items: Iterable[str]) -> Iterator[tuple[str, Request]]:
        for item in items:
            try:
                yield item, self._request(item)
            except RowError as error:
                self._refused[item] = str(error)

    def _next_round(self, known: set[str]) -> Iterator[tuple[str, Request]]:
        """As many of the unsent requests as the budget and the provider's queue allow. The rest wait."""
        job, unsent = self._job, [item for item in self._questions if item not in known]
        cap = None if job.budget is None else self._cap(unsent, known)
        if unsent:
            self._learn_parameters()
            self._api = BatchApi(self._judge.model)
        left_after_pledges, room = job.budget_left, self._abilities.queue_tokens
        if known and room < math.inf:
            return
        self._round_tokens = 0
        for item, request in self._requests(unsent):
            tokens = count_tokens(request)
            if self._round_tokens and self._round_tokens + tokens > room:
                return
            if job.budget is not None:
                if (worst := self._worst_cost(request, cap)) > left_after_pledges:
                    return
                job.pledged[item] = worst
                left_after_pledges -= worst
            self._round_tokens += tokens
            yield item, replace(request, max_output_tokens=cap)

    def _cap(self, unsent: list[str], known: set[str]) -> int | None:
        """The cap on each reply that shares out the budget. Raises StopError if even the likely cost is too high."""
        job, model = self._job, self._judge.model
        likely = prompts = token = 0.0
        for _, request in self._requests([*unsent, *known]):
            worst = worst_case(model, request)
            prompts, token = prompts + worst.prompt, token + worst.token
            likely += self._judge.cost(count_tokens(request), request.expected_output_tokens) or 0.0
        left = (job.budget or 0.0) - job.spent
        if unsent and likely > left:
            raise StopError(
                f"The batch would pass the budget of ${job.budget:g}, and cannot be stopped midway, so it "
                "was not sent. ek.estimate gives its price; resume with a larger budget."
            )
        share = (left / _PRICE_SHARE - prompts) / token if token else math.inf
        least = 4 * max(self._longest_reply, 64) if self._longest_reply else _LEAST_CAP
        cap = None if model.output_cap or share > UNCAPPED else int(min(max(share, least), FIRST_CAP))
        # What another run sent is not in the usage yet, but will be charged.
        for item, request in self._requests(known - job.pledged.keys()):
            job.pledged[item] = self._worst_cost(request, cap)
        return cap

    def _worst_cost(self, request: Request, cap: int | None) -> float:
        model = self._judge.model
        return _PRICE_SHARE * worst_case(model, request).cost(cap or model.output_cap or UNCAPPED)

    def _learn_parameters(self) -> None:
        """One small live request shows what the model refuses, which a batch would show only hours later."""
        model = self._judge.model
        if self._abilities.was_tried:
            return
        try:
            request = replace(self._request(next(iter(self._questions))), max_output_tokens=PROBE_TOKENS)
            run(probe(model, request, self._job, "judge"))
        except (RowError, StopError) as error:
            # Azure's batch deployments take no live requests, so only the refusal of a setting counts.
            if (
                isinstance(error, Rejected)
                and error.is_about_settings
                and error.cause.says("temperature|effort")
            ):
                raise error.as_stop() from None
        self._abilities.was_tried = True

    def _request(self, item: str) -> Request:
        question = self._questions[item]
        return self._prompts.request(question.evaluators, sections_of(question.content))

    def collect(self) -> None:
        """Wait for every verdict. A request with a parameter that the model refuses is sent again without it."""
        while self._questions and not self._job.stopped:
            self.submit()
            for item, problem in self._refused.items():
                if question := self._questions.pop(item, None):
                    self._assignment.answer(question, question.errors(problem))
            if self._questions and not self._job.stopped and not self._ledger.known(self._questions):
                self._take_cached()
                if self._questions and not self._round_tokens:
                    raise reached(self._job, "the next batch could pass it")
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
        self._longest_reply = max(self._longest_reply, listed.output_tokens)
        self._job.spend("judge", replace(listed, cost=listed.cost and listed.cost * _PRICE_SHARE))

    def _take_results(self) -> None:
        results = self._ledger.results(self._questions)
        too_many: dict[str, QueueFull] = {}
        for item, line in results.items():
            question = self._questions[item]
            self._job.pledged.pop(item, None)
            try:
                reply = self._api.reply(item, line, self._request(item), self._spend)
                self._answer(item, read_verdicts(self._uncut(reply), question, self._assignment.scope))
            except QueueFull as error:
                too_many[item] = error
            except RowError as error:
                self._answer(item, question.errors(str(error)))
            except Rephrase:
                continue
        if too_many:
            self._send_fewer(too_many)
        elif results:
            self._full_queues = 0
        self._ledger.remove(results)

    def _uncut(self, reply: Reply) -> Reply:
        if (
            reply.finish_reason == "length"
            and self._job.budget is not None
            and not self._judge.model.output_cap
        ):
            self._job.stop(
                stop := reached(self._job, "the cap that keeps the batch within it cut a reply short")
            )
            raise RowError(str(stop))
        return require_answer(reply, self._judge.model)

    def _send_fewer(self, failed: dict[str, QueueFull]) -> None:
        """Make the next rounds fit the provider's queue, or give up if other batches keep it full."""
        error = next(iter(failed.values()))
        self._full_queues += 1
        if self._full_queues > _MOST_FULL_QUEUES:
            self._abilities.queue_tokens = math.inf
            for item, question in list(self._questions.items()):
                self._answer(item, question.errors(str(error)))
            return
        tokens = sum(count_tokens(request) for _, request in self._requests(failed))
        # Our count of tokens is only close to the provider's.
        stated = 0.8 * error.limit
        self._abilities.queue_tokens = stated if stated < tokens else tokens / 2

    def _take_cached(self) -> None:
        """Another run that waited for the same batch may have moved its results from the ledger to the cache."""
        waiting = dict(self._questions)
        for (item, question), verdicts in zip(
            waiting.items(), self._assignment.cached(waiting.values()), strict=True
        ):
            if len(verdicts) == len(question.evaluators):
                self._answer(item, verdicts)

    def _answer(self, item: str, verdicts: dict[str, Verdict]) -> None:
        self._assignment.answer(self._questions.pop(item), verdicts)
        self._job.advance()


def _item_id(question: Question) -> str:
    """A question's id in a batch. Every process gives it the same one."""
    return cache_key(b"".join([question.row_key, *sorted(question.verdict_keys.values())])).hex()
