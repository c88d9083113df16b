import numpy as np
import pytest

import evalkit as ek
from evalkit.concurrency.event_loop import run
from evalkit.errors import RowError
from evalkit.jobs import Job
from evalkit.models.client import complete
from evalkit.models.requests import Request
from tests.support.answers import Answer, default_reply, error, schema_of
from tests.support.asking import SCHEMA, answered, ask, ask_many
from tests.support.judging import numbered

TOOL = {"type": "function", "function": {"name": "get_order", "parameters": {"type": "object"}}}
CALL = {"id": "c1", "type": "function", "function": {"name": "get_order", "arguments": "{}"}}


def test_refused_parameters_are_dropped_once_and_remembered(endpoint):
    def reply(body):
        if "temperature" in body:
            return error(400, "Unsupported value.", "unsupported_value", param="temperature")
        if "max_tokens" in body:
            return error(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        if schema_of(body):
            return error(400, "'response_format' of type 'json_schema' is not supported with this model.")
        return {"score": 1}

    endpoint.reply = reply
    model = endpoint.make_model("prod-1", max_output_tokens=99)
    assert answered(ask_many(model, 40, schema=SCHEMA, temperature=0)) == 40
    before = len(endpoint.requests)
    ask(model, schema=SCHEMA, temperature=0)
    (last,) = endpoint.requests[before:]
    assert (last["response_format"], last["max_completion_tokens"]) == ({"type": "json_object"}, 99)
    assert "JSON schema" in last["messages"][0]["content"]


def test_abilities_are_not_guessed_from_a_name(endpoint):
    ask(endpoint.make_model("o3-mini"), schema=SCHEMA, temperature=0)
    assert (endpoint.requests[0]["temperature"], schema_of(endpoint.requests[0])) == (0, SCHEMA)


def test_a_server_without_json_mode_or_system_messages_is_asked_in_words(endpoint):
    def reply(body):
        if "response_format" in body:
            detail = [{"loc": ["body", "response_format"], "msg": "Extra inputs", "input": body}]
            return Answer(status=422, payload={"detail": detail})
        return error(400, "System role not supported") if len(body["messages"]) > 1 else {"score": 2}

    endpoint.reply = reply
    assert ask(endpoint.model, schema=SCHEMA, temperature=0).text == '{"score":2}'
    last = endpoint.requests[-1]
    assert last["temperature"] == 0
    assert last["messages"][0]["content"].endswith('"additionalProperties":false}\n\nHello')


def test_a_server_that_ignores_the_schema_is_told_it(endpoint):
    endpoint.reply = lambda body: {"score": 1} if "JSON schema" in str(body["messages"]) else "Quite good."
    assert [ask(endpoint.model, schema=SCHEMA).text for _ in range(2)] == ["Quite good.", '{"score":1}']


def test_an_error_about_a_parameter_that_was_not_sent_is_a_row_error(endpoint):
    endpoint.reply = lambda body: error(400, "Bad temperature.")
    with pytest.raises(RowError, match="Bad temperature"):
        ask(endpoint.model, temperature=0)
    assert len(endpoint.requests) == 2


def test_the_models_own_settings_win(endpoint):
    model = endpoint.make_model(
        temperature=np.float64(0.7), reasoning_effort="low", extra_body={"top_p": 0.5}
    )
    ask(model, temperature=0, seed=4)
    sent = {name: endpoint.requests[0][name] for name in ("temperature", "reasoning_effort", "top_p", "seed")}
    assert sent == {"temperature": 0.7, "reasoning_effort": "low", "top_p": 0.5, "seed": 4}


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_both_apis_give_the_same_reply(endpoint, api):
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 60}}
    endpoint.reply = lambda body: Answer("稍等", [("get_order", {"id": "7"})], usage=usage)
    reply = ask(endpoint.make_model(api=api, price=(1, 10, 0.5)), tools=[TOOL])
    assert (reply.text, reply.finish_reason) == ("稍等", "tool_calls")
    assert [(call["name"], call["arguments"]) for call in reply.tool_calls] == [("get_order", '{"id":"7"}')]
    assert reply.usage.cost == pytest.approx((40 + 100 + 30) / 1e6)
    endpoint.refuse("length")
    assert ask(endpoint.make_model(api=api)).finish_reason == "length"


def test_a_conversation_goes_to_the_responses_api_unstored(endpoint):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    messages = [
        {"role": "user", "content": [{"type": "text", "text": "Where?"}, image]},
        {"role": "assistant", "content": None, "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "c1", "content": "Shipped"},
    ]
    request = Request(messages, SCHEMA, [TOOL])
    model = endpoint.make_model(api="responses", extra_body={"agent": "support", "model": None})
    run(complete(model, request, Job(), "target"))
    (body,) = endpoint.requests
    assert (endpoint.paths, body["store"], body["agent"]) == (["/v1/responses"], False, "support")
    assert "model" not in body
    assert [item["type"] for item in body["input"]] == ["message", "function_call", "function_call_output"]
    assert body["input"][0]["content"][1]["image_url"] == "data:image/png;base64,AAAA"
    assert (body["tools"][0]["name"], body["text"]["format"]["schema"]) == ("get_order", SCHEMA)


def test_audio_is_refused_before_it_goes_to_the_responses_api(endpoint):
    with pytest.raises(RowError, match="audio"):
        ask(endpoint.make_model(api="responses"), [{"type": "input_audio", "input_audio": {"data": "AAAA"}}])
    assert endpoint.requests == []


def test_a_refused_setting_of_the_users_stops_that_model_and_no_other(endpoint):
    refusal = error(400, "Unsupported value: 'reasoning_effort' does not support 'minimal' with this model.")
    endpoint.reply = lambda body: refusal if body.get("reasoning_effort") == "minimal" else "Fine."
    assert answered(ask_many(endpoint.make_model(reasoning_effort="minimal"), 100, job := Job())) == 0
    assert "reasoning_effort='minimal'" in str(job.stopped)
    assert len(endpoint.requests) < 40
    for effort in ("low", "high"):
        ask(endpoint.make_model(reasoning_effort=effort))
        assert endpoint.requests[-1]["reasoning_effort"] == effort


def test_a_refused_default_temperature_does_not_remove_the_users(endpoint):
    endpoint.reply = lambda body: error(400, "Bad temperature.") if body.get("temperature") == 0 else "Fine."
    ask(endpoint.model, temperature=0)
    ask(endpoint.make_model(temperature=1))
    assert [body.get("temperature") for body in endpoint.requests] == [0, None, 1]


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_the_rubrics_are_marked_for_a_cache_that_needs_a_mark(endpoint, api):
    for name in ("gpt-6-luna", "gpt-5.5"):
        ek.score(numbered(1), ["fluency"], judge=endpoint.make_model(name, api=api))
    marked, plain = endpoint.requests
    instructions = marked.get("messages", marked.get("input"))[0]["content"][0]
    assert instructions["prompt_cache_breakpoint"] == marked["prompt_cache_options"] == {"mode": "explicit"}
    assert "prompt_cache" not in str(plain)


def test_a_deployment_that_charges_for_caching_gets_the_mark_unless_it_refuses_it(endpoint):
    usage = {
        "prompt_tokens": 300,
        "completion_tokens": 9,
        "prompt_tokens_details": {"cache_write_tokens": 300},
    }
    endpoint.reply = lambda body: (
        error(400, "Unknown parameter: 'prompt_cache_options'.")
        if "prompt_cache_options" in body
        else Answer(default_reply(body), usage=usage)
    )
    assert (
        ek.score(numbered(3), ["fluency"], judge=endpoint.make_model(max_concurrency=1))["fluency"].count()
        == 3
    )
    assert ["prompt_cache_options" in body for body in endpoint.requests] == [False, True, False, False]
