import json

import polars as pl
import pytest

SAID = {"role": "assistant", "content": "At noon."}
CHAT = {
    "object": "chat.completion",
    "choices": [{"finish_reason": "stop", "message": SAID | {"reasoning_content": "Hm."}}],
}
CLAUDE = {
    "type": "message",
    "role": "assistant",
    "content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "At noon."}],
}
ITEM = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "At noon."}]}
REPLIES = {
    "chat": CHAT,
    "completion": {"object": "text_completion", "choices": [{"text": "At noon."}]},
    "responses": {
        "object": "response",
        "instructions": "Be brief.",
        "output": [{"type": "reasoning", "summary": []}, ITEM],
    },
    "anthropic": CLAUDE,
    "gemini": {
        "candidates": [{"content": {"parts": [{"text": "Hm.", "thought": True}, {"text": "At noon."}]}}]
    },
    "bedrock": {
        "output": {"message": {"role": "assistant", "content": [{"text": "At noon."}]}},
        "stopReason": "end_turn",
    },
    "ollama chat": {"model": "m", "message": SAID, "done": True},
    "ollama": {"model": "m", "response": "At noon.", "thinking": "Hm.", "done": True},
    "langchain": {"generations": [[{"text": "At noon.", "generation_info": None}]]},
    "hugging face": [{"generated_text": "At noon."}],
    "hugging face endpoint": {"generated_text": "At noon.", "details": {"finish_reason": "length"}},
    "hugging face chat": [{"generated_text": [{"role": "user", "content": "When?"}, SAID]}],
    "hugging face summary": [[{"summary_text": "At noon."}]],
    "batch": {"status_code": 200, "request_id": "r", "body": CHAT},
    "whole batch line": {"custom_id": "1", "result": {"type": "succeeded", "message": CLAUDE}},
}


@pytest.mark.parametrize("name", REPLIES)
@pytest.mark.parametrize("write", [json.dumps, repr, lambda value: value])
def test_a_reply_is_unwrapped(saved, fields, name, write):
    assert fields(saved("a.jsonl", [{"response": write(REPLIES[name])}]), "response") == [("At noon.",)]


def test_a_failed_request_in_a_batch_has_an_empty_answer(saved, fields):
    failed = {"status_code": 400, "request_id": "r", "body": {"error": {"message": "Too long"}}}
    openai = [{"custom_id": "1", "response": each} for each in (REPLIES["batch"], failed)]
    anthropic = [REPLIES["whole batch line"], {"custom_id": "2", "result": {"type": "errored", "error": {}}}]
    for lines in (openai, anthropic):
        assert fields(saved("a.jsonl", lines), "response") == [("At noon.",), ("",)]


def test_a_batch_of_requests_gives_the_queries(saved, fields):
    asked = [{"role": "user", "content": "When?"}]
    gemini = {"contents": [{"role": "user", "parts": [{"text": "When?"}]}]}
    for line in (
        {"body": {"messages": asked}},
        {"params": {"messages": asked}},
        {"request": gemini},
        {"body": {"model": "m", "instructions": "Be brief.", "input": "When?"}},
    ):
        assert fields(saved("a.jsonl", [line]), "query") == [("When?",)]


@pytest.mark.parametrize(
    "answer",
    [
        '{"choices": [{"text": "Tea"}, {"text": "Milk"}]}',
        '{"choices": [{"message": "Pick me"}]}',
        '{"candidates": [{"content": "Ann"}]}',
        '{"status_code": 404, "body": {"error": "No such page"}}',
        '{"message": {"to": "Ann"}, "done": true}',
        '{"output": ["a"], "generations": [{"text": "X"}]}',
        '[{"generated_text": "A slogan", "tone": "warm"}]',
        "{'printed': 'by the model'}",
    ],
)
def test_an_answer_that_is_json_stays_as_it_is(fields, answer):
    assert fields(pl.DataFrame({"response": [answer]}), "response") == [(answer,)]


def test_a_providers_error_is_no_answer_but_an_answer_about_an_error_is(fields):
    error = {"message": "Slow down.", "type": "rate_limit_error"}
    failures = [
        {"error": error | {"param": None, "code": "429"}},
        {"type": "error", "error": error, "request_id": "r"},
    ]
    answer = json.dumps({"error": error})
    rows = pl.DataFrame({"response": [*map(json.dumps, failures), answer]})
    assert fields(rows, "response") == [("",), ("",), (answer,)]
