"""A judge that writes its requests to a file and reads the answers from others, so that any model can answer.

A request is a line {"id", "messages", "schema"}, and an answer a line {"id", "reply"}, where the reply is the
model's text or its JSON object. An id is a hash of the messages: it says nothing about the row, and an answer
counts only for the very prompt that it was given to.
"""

import argparse
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from evalkit.criteria.evaluator import Evaluator
from evalkit.data.messages.schema import Scope
from evalkit.errors import RowError
from evalkit.jobs import Job
from evalkit.judges.judge import Assignment, Judge
from evalkit.judges.parsing import read_verdicts
from evalkit.judges.prompt import Prompts, prompt_identity
from evalkit.judges.sections import sections_of
from evalkit.models.model import Model
from evalkit.models.requests import Reply, Request
from evalkit.store.verdict_cache import cache_key


class FileJudge(Judge):
    """Sends what an LLM judge would send. Use it with cache=False; an unanswered row is an error."""

    def __init__(self, answers: Iterable[Path] = ()) -> None:
        lines = (line for path in answers for line in path.read_text("utf-8").splitlines() if line.strip())
        self._replies = {answer["id"]: answer["reply"] for answer in map(json.loads, lines)}
        self.unanswered: dict[str, dict[str, Any]] = {}

    @property
    def name(self) -> str:
        return "answers from a file"

    def identity(self, evaluator: Evaluator, scope: Scope, repeat: int) -> Sequence[str]:
        return *prompt_identity(evaluator, scope), self.name

    def ask(self, assignment: Assignment, job: Job) -> None:
        prompts = Prompts(assignment.scope)
        for question in assignment.questions:
            request = prompts.request(question.evaluators, sections_of(question.content))
            with suppress(RowError):
                assignment.answer(
                    question, read_verdicts(self.write(request, job), question, assignment.scope)
                )
            job.advance()

    def write(self, request: Request, job: Job) -> Reply:
        key = cache_key(json.dumps(request.messages).encode()).hex()[:10]
        if (reply := self._replies.get(key)) is None:
            self.unanswered[key] = {"id": key, "messages": request.messages, "schema": request.schema}
            raise RowError("The request has no answer yet.")
        return Reply(reply if isinstance(reply, str) else json.dumps(reply))

    def write_requests(self, path: Path) -> None:
        """Write the unanswered requests. Those of one prompt stand together, in the random order of their ids."""
        requests = sorted(
            self.unanswered.values(), key=lambda one: (one["messages"][0]["content"], one["id"])
        )
        path.write_text("".join(json.dumps(one, ensure_ascii=False) + "\n" for one in requests), "utf-8")


def add_options(parser: argparse.ArgumentParser) -> None:
    """The options that choose the rows and the judge."""
    parser.add_argument("--half", choices=["tune", "report"], default="report")
    parser.add_argument("--rows", type=int, help="the most rows to take from each set")
    parser.add_argument(
        "--requests", type=Path, help="write the requests that have no answer yet to this file"
    )
    parser.add_argument("--answers", type=Path, nargs="+", default=[])
    parser.add_argument("--judge", metavar="MODEL")
    parser.add_argument("--base-url")
    parser.add_argument("--api-key-env", metavar="NAME", help="the variable that holds the judge's key")


@contextmanager
def chosen_judge(parser: argparse.ArgumentParser, options: argparse.Namespace) -> Iterator[Judge | Model]:
    """The model that the options name, or else a `FileJudge`, whose open requests are written at the end."""
    if bool(options.judge) == bool(options.requests or options.answers):
        parser.error("give either --judge, or --requests or --answers")
    if options.judge:
        yield Model(options.judge, base_url=options.base_url, api_key_env=options.api_key_env)
        return
    yield (judge := FileJudge(options.answers))
    if options.requests:
        judge.write_requests(options.requests)
        print(f"Wrote {len(judge.unanswered):,} requests to {options.requests}.")
