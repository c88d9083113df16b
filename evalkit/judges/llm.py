"""Putting questions to the two judges: an LLM behind an endpoint, or the embedded models."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence

import polars as pl

from evalkit.criteria.evaluator import Evaluator, Verdict
from evalkit.data.messages.schema import Scope
from evalkit.errors import RowError
from evalkit.jobs import Job
from evalkit.judges.embedded.judge import judge_rows
from evalkit.judges.parsing import read_verdicts
from evalkit.judges.prompt import Prompt, Section, sections_of
from evalkit.models.client import complete, run_each
from evalkit.models.model import Model
from evalkit.models.requests import Request
from evalkit.scoring.pending import Question
from evalkit.scoring.plan import fields_read, served_as

Answer = Callable[[Question, Mapping[str, Verdict]], None]

ATTEMPTS = 3
_HOPELESS = 100
_EMBEDDED_ROWS = 64


class Requests:
    """Builds judges' requests, writing out each set of rubrics once."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._prompts: dict[tuple[str, ...], Prompt] = {}

    def build(
        self, evaluators: Sequence[Evaluator], sections: Sequence[Section], correction: str = ""
    ) -> Request:
        names = tuple(evaluator.name for evaluator in evaluators)
        if names not in self._prompts:
            self._prompts[names] = Prompt(evaluators, self._scope)
        return self._prompts[names].request(sections, correction)


def ask_model(model: Model, questions: Sequence[Question], scope: Scope, job: Job, answer: Answer) -> None:
    """Ask an LLM. The valid verdicts of a reply are kept at once, and only the others are asked for again."""
    requests = Requests(scope)
    outcomes: Counter[str] = Counter()

    async def ask(question: Question) -> None:
        sections = sections_of(question.case.content)
        has_media = not all(isinstance(section, tuple) for section in sections)
        waiting, correction = question.evaluators, ""
        for attempt in range(1, ATTEMPTS + 1):
            try:
                if has_media:
                    request = await asyncio.to_thread(requests.build, waiting, sections, correction)
                else:
                    request = requests.build(waiting, sections, correction)
                verdicts = read_verdicts(await complete(model, request, job, "judge"), waiting, scope)
            except RowError as error:
                answer(
                    question, {evaluator.name: Verdict(None, str(error), "error") for evaluator in waiting}
                )
                break
            outcomes.update(verdict.status for verdict in verdicts.values())
            # A judge that has never followed the format is not worth paying three times for every row.
            is_last = attempt == ATTEMPTS or (outcomes["error"] > _HOPELESS and len(outcomes) == 1)
            final = {
                name: verdict for name, verdict in verdicts.items() if verdict.status != "error" or is_last
            }
            answer(question, final)
            waiting = tuple(evaluator for evaluator in waiting if evaluator.name not in final)
            if not waiting:
                break
            # At temperature 0 the same request would only get the same reply.
            correction = (
                f"This is attempt {attempt + 1}. {verdicts[waiting[0].name].reason} "
                "Reply with the JSON object alone, keep each reason short, and use only the scores listed."
            )
        job.advance()

    run_each(job, questions, ask)


def ask_embedded(
    fields: pl.DataFrame, questions: Sequence[Question], scope: Scope, job: Job, answer: Answer
) -> None:
    """Ask the embedded judge, a few rows at a time, so that it can be stopped and keeps what it has done."""
    alike: dict[tuple[str, ...], list[Question]] = defaultdict(list)
    for question in questions:
        alike[tuple(evaluator.name for evaluator in question.evaluators)].append(question)
    for names, group in alike.items():
        evaluators = group[0].evaluators
        served = {evaluator.name: str(served_as(evaluator)) for evaluator in evaluators}
        read = fields.select(name for name in fields_read(evaluators[0], scope) if name in fields.columns)
        for start in range(0, len(group), _EMBEDDED_ROWS):
            if job.stopped:
                return
            some = group[start : start + _EMBEDDED_ROWS]
            rows = [question.case.rows[names[0]][0] for question in some]
            verdicts = judge_rows(sorted(set(served.values())), read[rows], scope)
            for index, question in enumerate(some):
                answer(question, {name: verdicts[served[name]][index] for name in names})
            job.advance(len(some))
