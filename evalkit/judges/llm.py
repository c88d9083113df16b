"""An LLM behind an endpoint as the judge."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from evalkit.concurrency.event_loop import run, run_each
from evalkit.criteria.evaluator import Evaluator
from evalkit.data.messages.schema import Scope
from evalkit.errors import RowError
from evalkit.jobs import Job
from evalkit.judges.judge import Assignment, Judge, Question, RequestSize
from evalkit.judges.parsing import read_verdicts
from evalkit.judges.prompt import Prompts, prompt_identity
from evalkit.judges.sections import sections_of
from evalkit.models.budget import require_price
from evalkit.models.client import complete
from evalkit.models.model import Model
from evalkit.models.requests import Reply, Request
from evalkit.models.tokens import count_tokens

_ATTEMPTS = 3
# After this many invalid verdicts and no valid one, asking again is not worth paying for.
_INVALID_BEFORE_GIVING_UP = 100


@dataclass(frozen=True)
class LlmJudge(Judge):
    """Makes one call for each question. Valid verdicts are kept at once, and the others asked for again."""

    model: Model
    repeats: int = 1
    separate: bool = False

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def context_window(self) -> int | None:
        return self.model.context_window

    def identity(self, evaluator: Evaluator, scope: Scope, repeat: int) -> Sequence[str]:
        return *prompt_identity(evaluator, scope), self.model.identity, str(self.separate), str(repeat)

    def require_price(self) -> None:
        require_price(self.model)

    def cost(self, input_tokens: int, output_tokens: int) -> float | None:
        return self.model.cost(input_tokens, output_tokens)

    def shared_by(self, processes: int) -> Judge:
        return replace(self, model=replace(self.model, quota_share=self.model.quota_share / processes))

    def request_sizes(self, assignment: Assignment) -> Iterator[RequestSize]:
        prompts = Prompts(assignment.scope)
        for question in assignment.questions:
            sections = sections_of(question.content)
            texts = [section for section in sections if isinstance(section, tuple)]
            request = prompts.request(question.evaluators, texts)
            media = len(sections) - len(texts)
            yield RequestSize(question, count_tokens(request), request.expected_output_tokens, media)

    def write(self, request: Request, job: Job) -> Reply:
        return run(complete(self.model, request, job, "judge"))

    def ask(self, assignment: Assignment, job: Job) -> None:
        prompts = Prompts(assignment.scope)
        statuses: Counter[str] = Counter()

        async def ask_one(question: Question) -> None:
            sections = sections_of(question.content)
            has_media = not all(isinstance(section, tuple) for section in sections)
            correction = ""
            for attempt in range(1, _ATTEMPTS + 1):
                try:
                    if has_media:
                        request = await asyncio.to_thread(
                            prompts.request, question.evaluators, sections, correction
                        )
                    else:
                        request = prompts.request(question.evaluators, sections, correction)
                    reply = await complete(self.model, request, job, "judge")
                except RowError as error:
                    assignment.answer(question, question.errors(str(error)))
                    break
                verdicts = read_verdicts(reply, question, assignment.scope)
                statuses.update(verdict.status for verdict in verdicts.values())
                never_valid = statuses["error"] > _INVALID_BEFORE_GIVING_UP and len(statuses) == 1
                is_last = attempt == _ATTEMPTS or never_valid
                final = {
                    name: found for name, found in verdicts.items() if found.status != "error" or is_last
                }
                assignment.answer(question, final)
                waiting = tuple(evaluator for evaluator in question.evaluators if evaluator.name not in final)
                if not waiting:
                    break
                question = replace(question, evaluators=waiting)
                # At temperature 0 the same request would only get the same reply.
                correction = (
                    f"This is attempt {attempt + 1}. {verdicts[waiting[0].name].reason} "
                    "Reply with the JSON object alone, keep each reason short, and use only the scores listed."
                )
            job.advance()

        run_each(job, assignment.questions, ask_one)
