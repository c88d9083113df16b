import json

import polars as pl
import pytest

import evalkit as ek
from evalkit.errors import SettingError, StopError
from tests.support.answers import Answer, error

ROW = pl.DataFrame({"query": ["Q"]})
SAID = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "A"}]}
OWN_ROUTE = "/api/projects/p/agents/support/endpoint/protocols/openai/responses?api-version=v1"


def agent(endpoint, path="", **settings):
    return ek.FoundryAgent("support", f"{endpoint.origin}/api/projects/p{path}", api_key="k", **settings)


def answer(endpoint, *output):
    endpoint.reply = lambda body: Answer(payload={"status": "completed", "output": output})
    return ek.respond(ROW, agent(endpoint)).row(0, named=True)


@pytest.mark.parametrize(
    "tool",
    ["azure_ai_search", "bing_grounding", "sharepoint_grounding_preview", "a2a_preview", "not_invented_yet"],
)
def test_a_providers_tool_is_a_call_and_never_the_answer(endpoint, tool):
    output = [
        {"type": "workflow_action", "kind": "InvokeAzureAgent", "status": "completed"},
        {"type": f"{tool}_call", "id": "a", "call_id": "c", "arguments": '{"query":"Q"}'},
        {"type": f"{tool}_call_output", "id": "b", "call_id": "c", "output": "Found."},
        {"type": "novelty", "content": "Not said."},
        SAID,
    ]
    calls = [{"id": "c", "name": tool, "arguments": '{"query":"Q"}', "hosted": True, "result": "Found."}]
    rows = [answer(endpoint, *output), ek.respond(ROW, ek.HostedAgent(endpoint.url)).row(0, named=True)]
    for stored in (output, {"output": output}):
        rows.append(ek.map_fields(ROW.with_columns(response=pl.lit(json.dumps(stored)))).row(0, named=True))
    assert [(row["response"], row["tool_calls"]) for row in rows] == [("A", calls)] * 4


def test_a_named_call_of_the_provider_needs_no_definition(endpoint):
    [call] = answer(endpoint, {"type": "openapi_call", "call_id": "c", "name": "weather"}, SAID)["tool_calls"]
    assert (call["name"], call["hosted"]) == ("weather", True)


def test_an_answer_that_is_a_list_of_typed_objects_stays_json():
    text = '[{"type":"phone_call","call_id":"7"},{"type":"visit"}]'
    assert ek.map_fields(ROW.with_columns(response=pl.lit(text)))["response"].item() == text


@pytest.mark.parametrize(
    ("item", "words"),
    [
        (
            {"type": "mcp_approval_request", "id": "m", "name": "delete", "arguments": "{}"},
            "approval to call delete",
        ),
        ({"type": "function_call", "call_id": "c", "name": "stock", "arguments": "{}"}, "to run stock"),
        ({"type": "oauth_consent_request", "consent_link": "x"}, "sign in"),
        ({"type": "novelty"}, "no message. It has: novelty"),
    ],
)
def test_an_agent_that_has_not_answered_is_an_error(endpoint, item, words):
    row = answer(endpoint, item)
    assert row["response"] is None
    assert words in row["target_error"]


@pytest.fixture
def container(endpoint):
    refusal = error(400, "Hosted agents can only be called through the agent endpoint")
    endpoint.reply = lambda body: refusal if "agent_reference" in body else "A"
    return endpoint


def test_a_hosted_agent_is_found_at_its_own_endpoint(container):
    target = ek.Target(agent(container), concurrency=1)
    spec = target.to_spec()
    assert ek.respond(pl.concat([ROW, ROW]), target)["response"].to_list() == ["A", "A"]
    assert container.paths == ["/api/projects/p/openai/v1/responses", OWN_ROUTE, OWN_ROUTE]
    assert target.to_spec() == spec


def test_a_hosted_agent_may_be_named_as_one(container):
    for named in (agent(container, hosted=True), agent(container, OWN_ROUTE.removeprefix("/api/projects/p"))):
        assert ek.respond(ROW, named)["response"].item() == "A"
        assert named.to_spec()["foundry"]["hosted"]
    assert container.paths == [OWN_ROUTE] * 2


def test_a_version_that_would_be_ignored_is_refused(container):
    with pytest.raises(SettingError, match="chooses the version"):
        agent(container, hosted=True, version=2)
    with pytest.raises(StopError, match="chooses the version"):
        ek.respond(ROW, agent(container, version=2))
