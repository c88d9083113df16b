"""Against servers that we did not write."""

from dataclasses import replace

import polars as pl
import pytest

import evalkit as ek
from evalkit.errors import RowError, StopError
from evalkit.jobs import Job
from evalkit.models.json_replies import json_object
from tests.support.asking import SCHEMA, ask


def test_the_server_lists_and_answers(ollama):
    assert ollama.list_models() == ["smol:latest"]
    reply = replace(ollama, max_output_tokens=3).check()
    assert reply.text
    assert 0 < reply.usage.output_tokens <= 3
    assert reply.usage.cost is None


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_schema_is_obeyed(ollama, api):
    reply = ask(replace(ollama, api=api), "Give a score.", schema=SCHEMA, temperature=0)
    assert json_object(reply.text)["score"] in (1, 2, 3)


def test_a_row_is_scored_and_stored(ollama):
    rubric = ek.Rubric("polite", "Is {{response}} polite?", levels={0: "rude", 1: "polite"})
    run = ek.evaluate(pl.DataFrame({"response": ["Thank you!"]}), [rubric], judge=ollama)
    assert run.status == "completed"
    assert run.to_polars()["polite"].item() in (0, 1)


@pytest.mark.parametrize("server", ["ollama", "llama_cpp"])
def test_anthropics_api_is_understood(request, server):
    reply = replace(request.getfixturevalue(server), api="anthropic", max_output_tokens=3).check()
    assert (bool(reply.text), reply.finish_reason, reply.usage.output_tokens) == (True, "length", 3)


def test_llama_cpp_obeys_a_schema_and_refuses_a_long_row_and_a_wrong_key(llama_cpp):
    assert json_object(ask(llama_cpp, "Give a score.", schema=SCHEMA, temperature=0).text)["score"] in (
        1,
        2,
        3,
    )
    with pytest.raises(RowError, match="too long"):
        ask(llama_cpp, "The parcel left the warehouse on Monday. " * 400)
    with pytest.raises(StopError, match="API key"):
        replace(llama_cpp, api_key="wrong").check()


@pytest.mark.parametrize("server", ["ollama", "llama_cpp"])
def test_a_budget_cuts_a_real_reply_and_holds(request, server):
    model = replace(request.getfixturevalue(server), max_output_tokens=None, price=(0, 1000))
    with pytest.raises(StopError, match="cut a reply short"):
        ask(model, "Tell me a long story.", Job(budget=0.0085), temperature=0, expected_output_tokens=4)


def test_an_unknown_model_stops(ollama):
    with pytest.raises(StopError, match="not found"):
        replace(ollama, name="absent").check()


@pytest.mark.parametrize("sentences", [1500, 300], ids=["by a lot", "by a little"])
def test_a_prompt_that_the_server_cuts_is_an_error(ollama, sentences):
    with pytest.raises(RowError, match="cut the prompt"):
        ask(replace(ollama, max_output_tokens=1), "The parcel left the warehouse on Monday. " * sentences)
