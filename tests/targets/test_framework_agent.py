import json
import threading

import polars as pl
import pytest
from pydantic import BaseModel

import evalkit as ek
from evalkit.errors import SettingError
from evalkit.widgets.state.chat import Chat
from evalkit.widgets.state.notebook import Notebook
from tests.support.answers import Answer
from tests.support.frameworks import BUILDERS, PROMPT, langgraph_agent, microsoft_agent, openai_agent, text_of

ROW = pl.DataFrame({"query": ["Q"]})
USAGE = {"prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 13}
CALL = {"id": "old", "type": "function", "function": {"name": "stock", "arguments": '{"sku":"Z"}'}}
HISTORY = [
    {"role": "system", "content": "Yesterday's prompt."},
    {"role": "user", "content": "Any Z?"},
    {"role": "assistant", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "old", "content": "none"},
    {"role": "assistant", "content": "No."},
    {"role": "user", "content": "Any A?"},
]


def stock(sku: str) -> str:
    """Count an item."""
    return f"3 of {sku}"


def reply(body):
    if body["model"] == "user":
        return {"message": "Any A?", "stop": False, "goal_met": False}
    if body["messages"][-1]["role"] == "tool":
        return Answer("We have three.", usage=USAGE)
    return Answer(tool_calls=[("stock", {"sku": "A"})], usage=USAGE)


def sent(body):
    return [(each["role"], text_of(each)) for each in body["messages"]]


@pytest.fixture(params=BUILDERS)
def build(request, endpoint):
    endpoint.reply = reply
    return request.param


def test_the_record_is_the_same_in_every_framework(endpoint, build):
    row = ek.respond(ROW, build(endpoint, [stock])).row(0, named=True)
    assert (row["target_error"], row["response"], row["handoffs"]) == (None, "We have three.", [])
    assert (row["input_tokens"], row["output_tokens"]) == (20, 6)
    [call], [tool] = row["tool_calls"], row["tool_definitions"]
    assert (call["name"], json.loads(call["arguments"]), call["result"]) == ("stock", {"sku": "A"}, "3 of A")
    assert (tool["name"], tool["description"]) == ("stock", "Count an item.")
    assert json.loads(tool["parameters"])["required"] == ["sku"]
    assert [each["role"] for each in row["messages"]] == ["system", "user", "assistant", "tool", "assistant"]
    assert row["messages"][0]["content"] == PROMPT


def test_the_agent_gets_the_history_under_its_own_prompt(endpoint, build):
    row = ek.respond(pl.DataFrame({"messages": [json.dumps(HISTORY)]}), build(endpoint, [stock])).row(
        0, named=True
    )
    assert sent(endpoint.requests[0]) == [("system", PROMPT), *sent({"messages": HISTORY[1:]})]
    assert endpoint.requests[0]["messages"][2]["tool_calls"][0]["id"] == "old"
    assert [call["result"] for call in row["tool_calls"]] == ["3 of A"]
    assert "Yesterday" not in str(row["messages"])


def test_instructions_replace_the_prompt_or_are_refused(endpoint, build):
    agent = build(endpoint, [stock])
    if build is langgraph_agent:
        with pytest.raises(SettingError, match="Build a second graph"):
            ek.Target(agent, instructions="New.")
        return
    assert ek.respond(ROW, agent, instructions="New.")["messages"][0][0]["content"] == "New."
    ek.respond(ROW, agent)
    prompts = [[text for role, text in sent(body) if role == "system"] for body in endpoint.requests]
    assert prompts == [["New."], ["New."], [PROMPT], [PROMPT]]


def test_a_simulation_goes_on_after_tool_calls(endpoint, build):
    talks = ek.simulate(["S", "T"], build(endpoint, [stock]), user=endpoint.make_model("user"), max_turns=3)
    assert talks.select("stop_reason", "turns", "input_tokens").rows() == [("max_turns", 3, 60)] * 2
    roles = ["system", *["user", "assistant", "tool", "assistant"] * 3]
    assert [each["role"] for each in talks["messages"][0]] == roles
    longest = max(endpoint.requests, key=lambda body: len(body["messages"]))
    assert [role for role, _ in sent(longest)] == roles[:-1]


def test_the_playground_and_evaluate_take_the_agent(endpoint, build):
    agent = build(endpoint, [stock])
    chat = Chat(ek.Target(agent))
    chat.say("Any A?")
    chat.say("Sure?")
    assert len(endpoint.requests[-1]["messages"]) == len(chat.messages) - 1 == 8
    assert Notebook({"mine": agent, "rows": ROW}).agents() == {"mine": agent}
    run = ek.evaluate(
        ROW, [ek.evaluator(lambda tool_calls: len(tool_calls) == 1, name="acted")], target=agent
    )
    assert (run.status, run.info.target, run.to_polars()["acted"].item()) == ("completed", "support", 1)


def test_an_image_reaches_the_model(endpoint, build):
    image = "data:image/png;base64,iVBORw0KGgo="
    answered = ek.respond(ROW.with_columns(image_url=pl.lit(image)), build(endpoint, [stock]))
    assert answered["target_error"].item() is None
    assert f'"image_url": {{"url": "{image}"' in json.dumps(endpoint.requests[0])


def test_a_failing_model_is_the_rows_error(endpoint, build):
    endpoint.refuse("bad_request")
    assert "support raised" in ek.respond(ROW, build(endpoint))["target_error"].item()


def test_a_spec_names_the_variable_that_holds_the_agent(endpoint, tmp_path, monkeypatch):
    endpoint.reply = reply
    monkeypatch.setattr("__main__.shop_agent", langgraph_agent(endpoint, [stock]), raising=False)
    ROW.write_csv(tmp_path / "rows.csv")
    written = {"data": "rows.csv", "target": {"framework": "__main__:shop_agent"}}
    spec = ek.Spec.from_dict(written, tmp_path)
    assert spec.to_dict(tmp_path)["target"] == written["target"]
    assert ek.respond(ROW, spec.target[0])["response"].item() == "We have three."


@pytest.mark.parametrize("build", [each for each in BUILDERS if each is not openai_agent])
def test_an_answer_cut_at_the_token_limit_is_marked(endpoint, build):
    endpoint.reply = lambda body: Answer("We have", finish_reason="length")
    assert ek.respond(ROW, build(endpoint))["finish_reason"].item() == "length"


def test_a_graphs_refusal_is_its_answer(endpoint):
    endpoint.refuse("refusal")
    assert ek.respond(ROW, langgraph_agent(endpoint))["response"].item() == "I cannot help with that."


class Count(BaseModel):
    count: int


def test_a_structured_output_is_the_whole_response(endpoint, build):
    def reply(body):
        if body["messages"][-1]["role"] == "user":
            return Answer("Let me look.", tool_calls=[("stock", {"sku": "A"})])
        output = {tool["function"]["name"] for tool in body["tools"]} - {"stock"}
        return Answer(tool_calls=[(output.pop(), {"count": 3})]) if output else {"count": 3}

    endpoint.reply = reply
    settings = {
        langgraph_agent: {"response_format": Count},
        microsoft_agent: {"default_options": {"response_format": Count}},
    }.get(build, {"output_type": Count})
    row = ek.respond(ROW, build(endpoint, [stock], **settings)).row(0, named=True)
    assert json.loads(row["response"]) == {"count": 3}
    assert [call["result"] for call in row["tool_calls"]] == ["3 of A"]


def test_a_second_run_finds_what_a_plain_function_tied_to_its_thread():
    first, second = (ek.respond(ROW, lambda query: str(threading.get_native_id())) for _ in range(2))
    assert first["response"].item() == second["response"].item()


def test_a_client_of_another_event_loop_is_explained():
    def ask(query):
        raise RuntimeError("<Event> is bound to a different event loop")

    assert "Create the agent again" in ek.respond(ROW, ask)["target_error"].item()
