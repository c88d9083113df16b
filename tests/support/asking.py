"""Calling the request engine from a test."""

from evalkit.concurrency.event_loop import run, run_each
from evalkit.errors import RowError
from evalkit.jobs import Job
from evalkit.models.client import complete
from evalkit.models.requests import Request

SCHEMA = {
    "type": "object",
    "properties": {"score": {"type": "integer", "enum": [1, 2, 3]}},
    "required": ["score"],
    "additionalProperties": False,
}


def request(content="Hello", **settings):
    return Request([{"role": "user", "content": content}], **settings)


def ask(model, content="Hello", job=None, **settings):
    return run(complete(model, request(content, **settings), job or Job(), "judge"))


def ask_many(model, count, job=None, **settings):
    """By row number, the reply or the row's error. Rows that a stop left undone are missing."""
    job, outcomes = job or Job(), {}

    async def work(number):
        try:
            outcomes[number] = await complete(model, request(f"Row {number}", **settings), job, "judge")
        except RowError as error:
            outcomes[number] = error

    run_each(job, range(count), work)
    return outcomes


def answered(outcomes):
    return sum(not isinstance(outcome, RowError) for outcome in outcomes.values())
