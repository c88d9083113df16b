"""The manual's recipes, with a stand-in for each provider in place of its host."""

import re
from pathlib import Path

import polars as pl
import pytest

import evalkit as ek
from tests.support import providers
from tests.support.scripts import move

PAGE = Path(__file__).parents[3] / "docs" / "providers.md"
ROW = pl.DataFrame({"query": ["Where is order A1?"]})
RECIPES = {
    "claude": (providers.claude, "/v1/messages", "x-api-key"),
    "gemini": (providers.gemini, "/v1beta/openai/chat/completions", "authorization"),
    "bedrock": (providers.bedrock, "/openai/v1/chat/completions", "authorization"),
    "deepseek": (providers.deepseek, "/chat/completions", "authorization"),
    "qwen": (providers.qwen, "/compatible-mode/v1/chat/completions", "authorization"),
    "gateway": (providers.plain, "/v1/chat/completions", "x-gateway-key"),
}


def get_order(order: str) -> str:
    return f"{order} has shipped."


@pytest.fixture
def recipes(endpoint, monkeypatch):
    code = re.search(r"## Recipes\n\n```py\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)[1]
    monkeypatch.setenv("ANTHROPIC_BASE_URL", endpoint.origin)
    for variable in re.findall(r"[A-Z_]+_(?:KEY|BEDROCK)", code):
        monkeypatch.setenv(variable, "made-up-key")
    exec(re.sub(r"https?://[^/\"]+", endpoint.origin, code), models := {"ek": ek})
    return models


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_answers_with_a_tool_and_judges(endpoint, recipes, name):
    endpoint.reply, path, key_header = RECIPES[name]
    run = ek.evaluate(
        ROW, ["fluency"], target=ek.Agent(recipes[name], tools=[get_order]), judge=recipes[name]
    )
    assert run.status == "completed"
    assert run.to_polars()["response"].item() == "A1 has shipped."
    assert set(endpoint.paths) == {path}
    assert all(sent[key_header].endswith("made-up-key") for sent in endpoint.headers)


def test_a_gpt_model_that_refuses_tools_in_chat_moves_to_responses_with_its_effort(endpoint):
    endpoint.reply = providers.gpt
    agent = ek.Agent(endpoint.make_model(reasoning_effort="high"), tools=[get_order])
    row = ek.respond(ROW, agent).row(0, named=True)
    assert (row["response"], row["target_error"]) == ("A1 has shipped.", None)
    assert "Looking" not in str(row["messages"])
    assert endpoint.requests[-1]["reasoning"] == {"effort": "high"}


def test_a_model_that_is_held_to_chat_stops_with_the_hint(endpoint):
    endpoint.reply = providers.gpt
    with pytest.raises(ek.EvalkitError, match="api='responses'"):
        ek.respond(ROW, ek.Agent(endpoint.make_model(api="chat"), tools=[get_order]))


@pytest.mark.parametrize("provider", [providers.gemini, providers.deepseek])
def test_later_turns_of_a_simulation_send_the_earlier_reasoning_back(endpoint, provider):
    endpoint.reply = lambda body: provider(body) if body.get("tools") else move("And A1?")
    agent = ek.Agent(endpoint.model, tools=[get_order])
    made = ek.simulate(["Ask about A1."], agent, user=endpoint.make_model("user"), max_turns=3)
    assert made.select("turns", "target_error").row(0) == (3, None)
    first_call = next(said for said in endpoint.requests[-1]["messages"] if said.get("tool_calls"))
    assert "c2lnbmVk" in str(first_call) or first_call["reasoning_content"] == "Look it up."
