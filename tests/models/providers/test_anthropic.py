from datetime import UTC, datetime, timedelta

import pytest

import evalkit as ek
from evalkit.errors import RowError, StopError
from evalkit.jobs import Job
from evalkit.models.providers.anthropic import PROVIDER
from tests.support.answers import Answer, error, schema_of
from tests.support.asking import SCHEMA, ask
from tests.support.judging import numbered

AUDIO = [{"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}}]


@pytest.fixture
def claude(endpoint):
    return endpoint.make_model("claude-haiku-4-5", api="anthropic")


def test_a_judges_request_has_the_schema_the_effort_and_a_cached_rubric(endpoint):
    judge = endpoint.make_model(
        api="anthropic", reasoning_effort="low", extra_body={"output_config": {"x": 1}}
    )
    assert ek.score(numbered(1), ["fluency"], judge=judge)["fluency"].item() == 5
    (body,), (headers,) = endpoint.requests, endpoint.headers
    assert (headers["x-api-key"], headers["anthropic-version"]) == ("test-key", "2023-06-01")
    assert "authorization" not in headers
    assert body["system"][0]["cache_control"] == {"type": "ephemeral"}
    assert body["output_config"].keys() == {"format", "effort", "x"}


def test_each_vendors_key_goes_only_to_its_own_endpoint(endpoint, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "for-anthropic")
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
    ek.Model("claude", endpoint.url, api="anthropic").check()
    assert "for-" not in str(endpoint.headers)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", endpoint.origin)
    ek.Model("claude", api="anthropic").check()
    assert endpoint.headers[1]["x-api-key"] == "for-anthropic"


def test_cache_reads_and_writes_are_counted_and_priced(endpoint, claude):
    usage = {
        "input_tokens": 100,
        "output_tokens": 10,
        "cache_read_input_tokens": 1000,
        "cache_creation_input_tokens": 2000,
    }
    endpoint.reply = lambda body: Answer(
        payload={"content": [{"type": "text", "text": "Hi"}], "usage": usage}
    )
    used = ask(claude).usage
    assert (used.input_tokens, used.cached_tokens) == (3100, 1000)
    assert used.cost == pytest.approx((100 * 1 + 10 * 5 + 1000 * 0.1 + 2000 * 1.25) / 1e6)


def test_a_model_without_structured_output_or_room_for_the_default_limit_still_answers(endpoint, claude):
    def reply(body):
        if body["max_tokens"] > 4096:
            return error(400, f"max_tokens: {body['max_tokens']} > 4096, which is the maximum allowed")
        return error(400, "output_config.format: not supported") if schema_of(body) else {"score": 2}

    endpoint.reply = reply
    assert ask(claude, schema=SCHEMA).text == '{"score":2}'
    assert "JSON schema" in endpoint.requests[-1]["system"][0]["text"]


def test_images_are_sent_and_audio_is_refused_on_either_api(endpoint, claude):
    ask(claude, [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}])
    source = endpoint.requests[0]["messages"][0]["content"][0]["source"]
    assert source == {"type": "base64", "media_type": "image/png", "data": "AAAA"}
    for model in (claude, endpoint.make_model("claude-haiku-4-5"), endpoint.make_model(api="anthropic")):
        with pytest.raises(RowError, match="cannot take audio"):
            ask(model, AUDIO)
    assert len(endpoint.requests) == 1


def test_refusals_overload_and_an_empty_account_are_told_apart(endpoint, claude):
    answers = iter(
        [error(529, "Overloaded"), Answer(refusal="No."), error(400, "Your credit balance is too low.")]
    )
    endpoint.reply = lambda body: next(answers)
    with pytest.raises(RowError, match="refused"):
        ask(claude, job=(job := Job()))
    assert job.usage["judge"].requests == 1
    with pytest.raises(StopError, match="Add credit"):
        ask(claude)


def test_limit_headers_are_read():
    reset = (datetime.now(UTC) + timedelta(seconds=30)).isoformat().replace("+00:00", "Z")
    limits = PROVIDER.limit_headers(
        {"anthropic-ratelimit-tokens-remaining": "900", "anthropic-ratelimit-tokens-reset": reset}
    )
    assert limits["x-ratelimit-remaining-tokens"] == "900"
    assert 0 < float(limits["x-ratelimit-reset-tokens"]) <= 30
