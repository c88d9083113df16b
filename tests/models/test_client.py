"""Refusals that every row would get, and prompts that the server cut to half its window."""

import json

import pytest

from evalkit.errors import RowError
from evalkit.jobs import Job
from tests.support import providers
from tests.support.answers import Answer, error
from tests.support.asking import answered, ask, ask_many


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (lambda body: error(400, f"Not in this region (request {id(body)})."), "region"),
        (providers.qwen, "extra_body="),
    ],
)
def test_a_refusal_that_every_row_gets_stops_the_work_early(endpoint, reply, cause):
    endpoint.reply = reply
    ask_many(endpoint.model, 1000, job := Job())
    assert cause in str(job.stopped)
    assert len(endpoint.requests) < 60


def test_many_bad_rows_at_the_start_do_not_stop_the_rest(endpoint):
    endpoint.refuse("bad_request", when=lambda body: len(body["messages"][0]["content"]) < len("Row 100"))
    assert answered(ask_many(endpoint.model, 150, job := Job())) == 50
    assert not job.stopped
    assert len(endpoint.requests) <= 154


@pytest.mark.parametrize(
    "words", ["Allocated quota exceeded.", "You exceeded your current quota. See error-code#token-limit"]
)
def test_dashscopes_limit_for_a_minute_is_waited_for(endpoint, words):
    answers = iter([error(429, words, "insufficient_quota"), "Fine."])
    endpoint.reply = lambda body: next(answers)
    assert ask(endpoint.model).text == "Fine."


ROWS = {
    "Markdown": "| 12 | a-b | **ok** |\n" * 420,
    "JSON": json.dumps([{"id": number, "ok": True} for number in range(430)]),
    "Chinese": "包裹已于周一发出。" * 500,
}


@pytest.mark.parametrize("kind", ROWS)
@pytest.mark.parametrize("half", [2050, 2061, 2502])
def test_a_prompt_cut_to_half_the_window_is_an_error(endpoint, kind, half):
    endpoint.reply = lambda body: Answer("Fine.", usage={"prompt_tokens": 3900, "completion_tokens": 1})
    ask(endpoint.model, "word " * 3900)
    endpoint.reply = lambda body: Answer("Fine.", usage={"prompt_tokens": half, "completion_tokens": 1})
    with pytest.raises(RowError, match="cut the prompt"):
        ask(endpoint.model, ROWS[kind])


def test_a_whole_prompt_of_half_a_windows_length_is_used(endpoint):
    text = ROWS["JSON"]
    endpoint.reply = lambda body: Answer(
        "Fine.", usage={"prompt_tokens": 2050 + len(body["messages"][0]["content"]) - len(text)}
    )
    assert ask(endpoint.model, text).text == "Fine."
