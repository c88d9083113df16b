import random
import socket
from itertools import count

import polars as pl
import pytest

import evalkit as ek
from evalkit.errors import RowError, StopError
from evalkit.jobs import Job
from evalkit.models import deadlines
from tests.support.answers import REFUSALS, Answer, error, schema_of
from tests.support.asking import SCHEMA, answered, ask, ask_many
from tests.support.endpoint import Endpoint

WORDS = "The parcel left the warehouse on Monday and came back. "
IMAGE = [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}]


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("kind", ["content_filter", "filtered_output", "refusal"])
def test_a_filtered_row_is_an_error_asked_once_and_never_safe(endpoint, make_frame, kind, api):
    endpoint.refuse(kind)
    scored = ek.score(make_frame(response=["text"]), ["violence"], judge=endpoint.make_model(api=api))
    assert str(scored["violence_status"][0]) == "error"
    assert str(scored["violence_passed"][0]) in ("None", "<NA>", "nan")
    assert len(endpoint.requests) == 1


def test_a_filtered_reply_is_still_paid_for(endpoint):
    endpoint.refuse("filtered_output")
    ask_many(endpoint.model, 1, job := Job())
    assert job.usage["judge"].requests == 1


@pytest.mark.parametrize(
    "refusal",
    [
        REFUSALS["context_length_exceeded"],
        error(400, "This model's maximum context length is 4096 tokens. Reduce the messages or max_tokens."),
        error(500, "the request exceeds the available context size, try increasing it"),
        Answer(status=413, payload=b"<html><h1>Request Entity Too Large</h1></html>"),
    ],
)
def test_a_row_that_is_too_long_is_an_error_at_once(endpoint, refusal):
    endpoint.reply = lambda body: refusal
    with pytest.raises(RowError, match="too long"):
        ask(endpoint.make_model(max_output_tokens=50))
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize(
    ("text", "read"),
    [(WORDS * 800, 4096), (WORDS * 800, 50), ("包裹已于周一发出。" * 2000, 2000)],
    ids=["long", "tiny count", "Chinese"],
)
def test_a_prompt_that_the_server_cut_is_an_error(endpoint, text, read):
    endpoint.reply = lambda body: Answer("Fine.", usage={"prompt_tokens": read, "completion_tokens": 1})
    with pytest.raises(RowError, match="cut the prompt"):
        ask(endpoint.model, text)


def test_a_prompt_cut_by_a_little_is_found_with_one_more_call(endpoint):
    endpoint.reply = lambda body: Answer("Fine.", usage={"prompt_tokens": 4096, "completion_tokens": 1})
    for _ in range(2):
        with pytest.raises(RowError, match="cut the prompt"):
            ask(endpoint.model, WORDS * 320)
    assert len(endpoint.requests) == 3


WHOLE = {
    "no usage": (WORDS * 800, {}),
    "made-up usage": (WORDS * 100, {"prompt_tokens": 10}),
    "cached prefix": (WORDS * 800, {"prompt_tokens": 40, "prompt_tokens_details": {"cached_tokens": 9000}}),
    "compact text": (("-" * 80 + " " * 80 + "cell\n") * 500, {"prompt_tokens": 1600}),
    "compact Chinese": ("中华人民共和国" * 1000, {"prompt_tokens": 1750}),
    "a large image": (IMAGE * 10, {"prompt_tokens": 850}),
    "a window's length by chance": ("word" * 4096, None),
}


@pytest.mark.parametrize("case", WHOLE)
def test_a_whole_prompt_is_not_taken_for_cut(endpoint, case):
    content, usage = WHOLE[case]
    endpoint.reply = lambda body: Answer("Fine.", usage=usage)
    assert ask(endpoint.model, content).text == "Fine."


def test_a_media_model_that_refuses_the_schema_still_gets_the_row(endpoint):
    refusal = error(400, "'response_format' of type 'json_schema' is not supported with gpt-4o-audio.")
    endpoint.reply = lambda body: refusal if schema_of(body) else "Fine."
    assert ask(endpoint.model, IMAGE, schema=SCHEMA).text == "Fine."


def test_a_model_that_cannot_see_says_so(endpoint):
    endpoint.reply = lambda body: error(400, "image_url is only supported by certain models.")
    with pytest.raises(RowError, match="cannot take this row's image"):
        ask(endpoint.model, IMAGE)


@pytest.mark.parametrize(
    ("refusal", "cause"),
    [
        (REFUSALS["invalid_api_key"], "API key"),
        (error(403, "Forbidden."), "API key"),
        (REFUSALS["model_not_found"], "not found"),
        (REFUSALS["insufficient_quota"], "quota"),
        (error(429, "No credit.", "credit_balance_exhausted"), "quota"),
        (Answer(status=429, payload={"error": {"type": "insufficient_quota", "message": "No."}}), "quota"),
        (error(429, "Daily limit.", headers={"retry-after": "7200"}), "in 120 minutes"),
        (Answer(status=404, payload=b"404 page not found"), "/v1"),
    ],
)
def test_what_no_retry_can_mend_stops_the_work_with_its_cause(endpoint, refusal, cause):
    endpoint.reply = lambda body: refusal
    assert ask_many(endpoint.model, 500, job := Job()) == {}
    assert cause in str(job.stopped)
    assert len(endpoint.requests) <= 40


@pytest.mark.parametrize("words", ["Request blocked.", "Your input was flagged by moderation."])
def test_a_403_for_one_rows_text_is_that_rows_error(endpoint, words):
    endpoint.reply = lambda body: error(403, words) if "Row 0" in str(body) else "Fine."
    outcomes = ask_many(endpoint.model, 30, job := Job())
    assert (answered(outcomes), job.stopped) == (29, None)
    assert "blocked" in str(outcomes[0])


def test_a_dead_endpoint_stops_the_work():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        model = ek.Model("judge", base_url=f"http://127.0.0.1:{bound.getsockname()[1]}/v1", api_key="k")
        assert ask_many(model, 500, job := Job()) == {}
    assert "Cannot connect" in str(job.stopped)


def test_an_endpoint_that_dies_midway_stops_the_work():
    with Endpoint() as endpoint:
        ask(endpoint.model)
    assert ask_many(endpoint.model, 500, job := Job()) == {}
    assert "Cannot connect" in str(job.stopped)


def test_an_endpoint_that_answers_nothing_stops_the_work(endpoint):
    endpoint.refuse("hang")
    assert len(ask_many(endpoint.make_model(timeout=0.1), 500, job := Job())) < 8
    assert "timed out" in str(job.stopped)


def test_an_outage_stops_the_work_and_does_not_fail_every_row(endpoint):
    endpoint.refuse("server_error")
    assert len(ask_many(endpoint.model, 2000, job := Job())) < 20
    assert "failing every request" in str(job.stopped)


def test_a_spent_quota_leaves_a_run_that_resumes(endpoint):
    healthy, calls = endpoint.reply, count()
    endpoint.reply = lambda body: healthy(body) if next(calls) < 20 else REFUSALS["insufficient_quota"]
    rows = pl.DataFrame({"response": [f"Answer {number}." for number in range(50)]})
    run = ek.evaluate(rows, ["fluency"], judge=endpoint.model)
    assert run.status == "partial"
    endpoint.reply, before = healthy, len(endpoint.requests)
    run.resume()
    assert (ek.open_run(run.id).status, len(endpoint.requests) - before) == ("completed", 30)


def test_one_request_in_five_failing_loses_no_row(endpoint):
    chance = random.Random(0)
    faults = [
        REFUSALS["drop"],
        error(500, "Oops."),
        error(503, "Busy."),
        Answer(status=502, payload=b"<html>Bad gateway</html>"),
        Answer(payload=b'{"choices": [{"mess'),
        Answer(payload={"choices": []}),
        Answer(payload={"error": {"code": 502, "message": "Upstream failed."}}),
    ]
    endpoint.reply = lambda body: chance.choice(faults) if chance.random() < 0.2 else "Fine."
    assert answered(ask_many(endpoint.model, 500)) == 500


def test_rows_that_always_fail_do_not_stop_the_others(endpoint):
    endpoint.refuse("server_error", when=lambda body: body["messages"][0]["content"].endswith("7"))
    outcomes = ask_many(endpoint.model, 200, job := Job())
    assert (len(outcomes), answered(outcomes), job.stopped) == (200, 180, None)
    assert "500" in str(outcomes[7])


def test_a_request_that_is_never_answered_is_sent_again(endpoint):
    endpoint.refuse("hang", times=1, when=lambda body: body["messages"][0]["content"] == "Row 9")
    assert answered(ask_many(endpoint.make_model(timeout=0.5), 10)) == 10


def test_a_lost_request_is_noticed_long_before_the_default_timeout(endpoint, monkeypatch):
    monkeypatch.setattr(deadlines, "LEAST_SECONDS", 0.3)
    endpoint.refuse("hang", times=1, when=lambda body: body["messages"][0]["content"] == "Row 3")
    assert answered(ask_many(endpoint.model, 4)) == 4
    assert len(endpoint.requests) == 5


def test_a_row_that_always_hangs_becomes_an_error(endpoint):
    endpoint.refuse("hang")
    with pytest.raises(RowError, match="timed out"):
        ask(endpoint.make_model(timeout=0.1))


def test_a_redirect_is_not_followed(endpoint):
    with Endpoint() as other:
        endpoint.reply = lambda body: Answer(status=307, payload={}, headers={"location": other.url})
        with pytest.raises(StopError, match="redirects"):
            ask(endpoint.model)
        assert other.requests == []
