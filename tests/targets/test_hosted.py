import json
import socket

import polars as pl
import pytest

import evalkit as ek
from evalkit.errors import SettingError, StopError
from evalkit.evaluation.spec_format import read_target
from tests.support.answers import Answer, error
from tests.support.frames import column

ROW = pl.DataFrame({"query": ["Q"]})


def test_the_body_is_filled_and_the_paths_are_followed(endpoint, monkeypatch):
    monkeypatch.setenv("PRIVATE", "leaked")
    endpoint.reply = lambda body: Answer(payload={"out": [{"text": "A"}], "docs": ["One.", "Two."]})
    query = '", "admin": true, "x": "\\ \n{{instructions}} ${PRIVATE}'
    body = '{"q": "{{item.query}}", "n": {{item.n}}, "chat": {{item.messages}}, "system": "{{instructions}}"}'
    agent = ek.HostedAgent(endpoint.url, body, "out[0].text", context="docs")
    answered = ek.respond(pl.DataFrame({"query": [query], "n": [2]}), agent, instructions="Be brief.")
    chat = [{"role": "user", "content": query}]
    assert endpoint.requests == [{"q": query, "n": 2, "chat": chat, "system": "Be brief."}]
    assert answered.select("response", "context").row(0) == ("A", "One.\n\nTwo.")


def test_a_text_prompt_fills_the_query_and_a_json_prompt_is_the_body(endpoint):
    agent = ek.HostedAgent(endpoint.url)
    ek.respond(ROW, agent, prompt="Briefly: {{item.query}}")
    answered = ek.respond(ROW, agent, prompt={"ask": ["{{item.query}}"]})
    assert endpoint.requests == [{"query": "Briefly: Q"}, {"ask": ["Q"]}]
    assert column(answered, "response") == ["This is a scripted answer."]


def test_instructions_need_a_placeholder(endpoint):
    with pytest.raises(SettingError, match=r"Put \{\{instructions\}\} in its body"):
        ek.Target(ek.HostedAgent(endpoint.url), instructions="New.")
    with pytest.raises(SettingError, match="new version"):
        ek.Target(ek.FoundryAgent("support", endpoint.origin, api_key="k"), instructions="New.")


@pytest.mark.parametrize("path", ["out.txt", None])
def test_a_wrong_path_lists_what_the_reply_has(endpoint, path):
    endpoint.reply = lambda body: Answer(payload={"out": {"text": "A"}, "id": 1})
    assert "has: out, id" in ek.respond(ROW, ek.HostedAgent(endpoint.url, answer=path))["target_error"][0]


@pytest.mark.parametrize("kind", ["server_error", "drop", "hang"])
def test_an_ambiguous_failure_is_repeated_only_if_allowed(endpoint, kind):
    agent = ek.HostedAgent(endpoint.url)
    endpoint.refuse(kind, times=2)
    assert "not repeated" in ek.respond(ROW, agent, timeout=0.5)["target_error"][0]
    assert len(endpoint.requests) == 1
    assert ek.respond(ROW, agent, timeout=0.5, idempotent=True)["target_error"][0] is None


def test_a_rate_limit_loses_no_row(endpoint):
    endpoint.refuse("rate_limit", times=8)
    assert column(ek.respond(ROW, ek.HostedAgent(endpoint.url)), "target_error") == [None]


@pytest.mark.parametrize("status", [401, 404, 307])
def test_a_wrong_address_or_key_stops_the_work(endpoint, status):
    endpoint.reply = lambda body: error(status, "No.", headers={"location": f"{endpoint.url}/elsewhere"})
    with pytest.raises(StopError, match=str(status)):
        ek.respond(pl.DataFrame({"query": ["Q"] * 50}), ek.HostedAgent(endpoint.url), concurrency=1)
    assert endpoint.paths == ["/v1"]


def test_a_dead_endpoint_stops_the_work_and_keeps_its_secret():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/chat?code=SECRET"
        with pytest.raises(StopError, match="cannot be reached") as raised:
            ek.respond(ROW, ek.HostedAgent(url), timeout=0.3)
    assert "SECRET" not in str(raised.value)


def test_credentials_are_sent_and_never_shown(endpoint):
    def echo(body):
        return error(400, f"{endpoint.paths[-1]} {dict(endpoint.headers[-1])} {body}")

    endpoint.reply = echo
    url = f"{endpoint.url}/SECRET0123456789abcdef/chat?code=SECRET-1&api-version=2"
    body = {"q": "{{item.query}}", "auth": {"token": "SECRET-2"}}
    agent = ek.HostedAgent(url, body, headers={"x-key": "SECRET-3"}, api_key="SECRET-4")
    login = ek.HostedAgent(endpoint.url.replace("//", "//me:SECRET-5@"))
    for target in (ek.Target(agent), ek.Target(agent, prompt=body), ek.Target(login)):
        answered = ek.respond(ROW, target)
        shown = [repr(target), repr(target.target), target.label, target.preview(ROW), answered.write_json()]
        assert "SECRET" not in json.dumps([shown, target.to_spec()])
        with pytest.raises(SettingError, match="were not stored"):
            ek.respond(ROW, read_target(target.to_spec()))
    assert endpoint.paths[0].endswith("/SECRET0123456789abcdef/chat?code=SECRET-1&api-version=2")
    assert (endpoint.headers[0]["x-key"], endpoint.headers[0]["authorization"]) == (
        "SECRET-3",
        "Bearer SECRET-4",
    )
    assert endpoint.requests[0]["auth"] == {"token": "SECRET-2"}
    assert endpoint.headers[2]["authorization"].startswith("Basic ")


def test_environment_variables_survive_a_spec(endpoint, monkeypatch):
    agent = ek.HostedAgent(
        endpoint.url + "?code=${AGENT_KEY}", headers={"x-key": "Key ${AGENT_KEY}"}, api_key_env="AGENT_KEY"
    )
    target = read_target(json.loads(json.dumps(ek.Target(agent).to_spec())))
    with pytest.raises(SettingError, match="AGENT_KEY"):
        ek.respond(ROW, target)
    monkeypatch.setenv("AGENT_KEY", "SECRET")
    ek.respond(ROW, target)
    assert endpoint.paths == ["/v1?code=SECRET"]
    assert (endpoint.headers[0]["x-key"], endpoint.headers[0]["authorization"]) == (
        "Key SECRET",
        "Bearer SECRET",
    )


def test_a_foundry_agent_is_called_by_name_and_its_tools_are_recorded(endpoint):
    output = [
        {"type": "web_search_call", "id": "w", "status": "completed", "action": {"query": "Q"}},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "A"}]},
    ]
    usage = {"input_tokens": 9, "output_tokens": 2}
    endpoint.reply = lambda body: Answer(payload={"status": "completed", "output": output, "usage": usage})
    agent = ek.FoundryAgent(
        "support", f"{endpoint.origin}/api/projects/p/", version=3, api_key=lambda: "token"
    )
    row = ek.respond(ROW, agent).row(0, named=True)
    assert endpoint.paths == ["/api/projects/p/openai/v1/responses"]
    assert endpoint.headers[0]["authorization"] == "Bearer token"
    assert endpoint.requests[0] == {
        "agent_reference": {"type": "agent_reference", "name": "support", "version": "3"},
        "input": [{"type": "message", "role": "user", "content": "Q"}],
        "store": False,
    }
    assert (row["response"], row["input_tokens"], row["tool_calls"][0]["hosted"]) == ("A", 9, True)


def test_an_incomplete_foundry_response_is_an_error(endpoint):
    endpoint.refuse("filtered_output")
    answered = ek.respond(ROW, ek.FoundryAgent("support", endpoint.origin, api_key="k"))
    assert "content_filter" in answered["target_error"][0]


def test_a_wrong_path_does_not_go_through_the_whole_dataset(endpoint):
    with pytest.raises(StopError, match="Nothing is at 'text'"):
        ek.respond(
            pl.DataFrame({"query": ["Q"] * 50}), ek.HostedAgent(endpoint.url, answer="text"), concurrency=1
        )
    assert len(endpoint.requests) == 10
