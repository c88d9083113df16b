"""What counts as a model's answer, and what it costs."""

import polars as pl
import pytest

import evalkit as ek
from evalkit.errors import RowError
from evalkit.jobs import Job
from tests.support.answers import Answer
from tests.support.asking import ask
from tests.support.judging import numbered
from tests.support.providers import chat


@pytest.mark.parametrize(
    ("query", "content", "answer"),
    [
        ("Where?", "<think>\nIt is in France.\n</think>\n\nParis.", "Paris."),
        ("Where?", "It is in France.</think>Paris.", "Paris."),
        ("Where?", "[THINK]France.[/THINK]Paris.", "Paris."),
        ("Where?", "<thought>France.</thought>Paris.", "Paris."),
        ("How?", "Close it with the </think> tag.", None),
        ("Where?", "Paris <b>is</b> in France.", None),
        ("Where? Reason in <reasoning> tags first.", "<reasoning>France.</reasoning> Paris.", None),
    ],
)
def test_reasoning_is_no_part_of_a_targets_answer(endpoint, query, content, answer):
    endpoint.reply = lambda body: content
    assert ek.respond(pl.DataFrame({"query": [query]}), endpoint.model)["response"].item() == (
        answer or content
    )


def test_a_verdict_that_the_server_put_in_the_reasoning_is_read_in_one_call(endpoint):
    endpoint.reply = lambda body: chat(
        content="", reasoning_content='{"fluency": {"reason": "Clear.", "score": 4}}'
    )
    assert ek.score(numbered(1), ["fluency"], judge=endpoint.model)["fluency"].item() == 4
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize(
    "message", [{"content": None}, {"content": "<think>First I"}, {"reasoning_content": "First I"}]
)
def test_a_reply_that_was_cut_before_it_began_is_an_error_asked_once(endpoint, message):
    endpoint.reply = lambda body: chat("length", **message)
    assert (
        "max_output_tokens"
        in ek.respond(pl.DataFrame({"query": ["Q"]}), endpoint.model)["target_error"].item()
    )
    assert (
        "max_output_tokens"
        in ek.score(numbered(1), ["fluency"], judge=endpoint.model)["fluency_reason"].item()
    )
    assert len(endpoint.requests) == 2


CAUSE = {"code": 502, "message": "Provider returned error", "metadata": {"raw": "upstream reset"}}
HALF = {"message": {"content": "Half an ans"}, "finish_reason": "error"}


@pytest.mark.parametrize(
    "payload", [{"choices": [HALF | {"error": CAUSE}]}, {"choices": [HALF], "error": CAUSE}]
)
def test_a_reply_that_broke_off_is_paid_for_and_is_an_error_with_its_cause(endpoint, payload):
    endpoint.reply = lambda body: Answer(
        payload=payload | {"usage": {"prompt_tokens": 9, "completion_tokens": 3}}
    )
    with pytest.raises(RowError, match="upstream reset"):
        ask(endpoint.model, job=(job := Job()))
    assert job.usage["judge"].output_tokens == 3 * len(endpoint.requests) == 9


@pytest.mark.parametrize(
    ("name", "price", "usage", "dollars"),
    [
        ("thinks", (2, 10), {"prompt_tokens": 400, "completion_tokens": 100, "total_tokens": 1400}, 0.0108),
        (
            "gpt-audio",
            None,
            {
                "prompt_tokens": 1100,
                "completion_tokens": 1010,
                "prompt_tokens_details": {"audio_tokens": 1000},
                "completion_tokens_details": {"audio_tokens": 1000},
            },
            (100 * 2.5 + 1000 * 32 + 10 * 10 + 1000 * 64) / 1e6,
        ),
        (
            "openai/gpt-6-sol",
            None,
            {
                "prompt_tokens": 3000,
                "completion_tokens": 50,
                "prompt_tokens_details": {"cache_write_tokens": 3000},
            },
            0.008,
        ),
        (
            "own",
            {"input": 1, "output": 2, "audio_input": 30},
            {"prompt_tokens": 110, "completion_tokens": 5, "prompt_tokens_details": {"audio_tokens": 100}},
            3020 / 1e6,
        ),
    ],
)
def test_every_kind_of_token_has_its_price(endpoint, name, price, usage, dollars):
    endpoint.reply = lambda body: Answer("Fine.", usage=usage)
    assert ask(endpoint.make_model(name, price=price)).usage.cost == pytest.approx(dollars)
