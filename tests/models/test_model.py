import pickle
from dataclasses import replace

import openai
import pytest

import evalkit as ek
from evalkit.errors import SettingError, StopError
from evalkit.evaluation.spec_format import read_model
from tests.support.answers import error
from tests.support.asking import answered, ask_many
from tests.support.endpoint import Endpoint

LOCAL = "http://127.0.0.1:9/v1"


def test_the_environments_key_goes_only_to_the_environments_endpoint(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-environment")
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url + "/")
    ek.Model("judge").check()
    read_model(ek.Model("judge").to_spec()).check()
    assert [headers["authorization"] for headers in endpoint.headers] == ["Bearer sk-environment"] * 2
    with Endpoint() as other:
        ek.Model("judge", base_url=other.url).check()
        monkeypatch.delenv("OPENAI_BASE_URL")
        ek.Model("judge", base_url=other.url).check()
        assert "sk-environment" not in str(other.headers)


def test_a_named_variable_is_read_at_the_call(endpoint, monkeypatch):
    model = endpoint.make_model(api_key=None, api_key_env="TEAM_KEY")
    with pytest.raises(StopError, match="TEAM_KEY"):
        model.check()
    monkeypatch.setenv("TEAM_KEY", "sk-team\n")
    model.check()
    assert endpoint.headers[0]["authorization"] == "Bearer sk-team"


def test_no_credential_is_stored_or_shown():
    model = ek.Model(
        "judge",
        base_url="http://me:SECRET1@127.0.0.1:9/v1?code=SECRET2&api-version=1",
        api_key="SECRET3",
        headers={"x-gateway": "SECRET4"},
        extra_body={"source": {"api_key": "SECRET5"}, "top_p": 1},
        price=[1, 2],
    )
    assert "SECRET" not in f"{model!r} {model.address!r} {model.to_spec()} {model.identity}"
    with pytest.raises(StopError, match="headers and extra_body and base_url of 'judge' were not stored"):
        read_model(model.to_spec()).check()
    assert pickle.loads(pickle.dumps(model)) == model


def test_a_key_that_the_server_quotes_is_hidden(endpoint):
    endpoint.reply = lambda body: error(401, "Incorrect API key provided: sk-very-secret")
    with pytest.raises(StopError, match=r"provided: \*\*\*"):
        endpoint.make_model(api_key="sk-very-secret").check()


def test_identity_follows_only_what_changes_answers():
    model = ek.Model("judge", base_url=LOCAL)
    assert replace(model, api_key="k", max_concurrency=2, base_url=LOCAL + "/").identity == model.identity
    changes = [{"name": "b"}, {"temperature": 0}, {"reasoning_effort": "low"}, {"base_url": LOCAL + "2"}]
    assert len({model.identity, *(replace(model, **change).identity for change in changes)}) == 5


DEPLOYED = "/openai/deployments/prod/chat/completions?api-version=2024-10-21"


@pytest.mark.parametrize(
    ("path", "version"), [("", "2024-10-21"), ("/openai/deployments/prod", "2024-10-21"), (DEPLOYED, None)]
)
def test_azures_deployment_form(endpoint, path, version):
    endpoint.make_model("prod", base_url=endpoint.origin + path, api_version=version).check()
    assert (endpoint.paths, endpoint.headers[0]["api-key"]) == ([DEPLOYED], "test-key")


def test_a_token_is_asked_for_once_and_renewed_when_refused(endpoint):
    tokens = iter(["first", "second"])
    model = endpoint.make_model(base_url=f"{endpoint.origin}/openai/v1/", api_key=lambda: next(tokens))
    ask_many(model, 20)
    endpoint.refuse("invalid_api_key", times=1)
    model.check()
    assert [headers["authorization"] for headers in endpoint.headers] == ["Bearer first"] * 21 + [
        "Bearer second"
    ]
    assert set(endpoint.paths) == {"/openai/v1/chat/completions"}


@pytest.mark.parametrize("kind", [openai.OpenAI, openai.AsyncOpenAI])
def test_an_openai_client_is_used_with_its_own_settings(endpoint, kind):
    client = kind(base_url=endpoint.url, api_key="sk-client", default_headers={"x-team": "data"})
    model = ek.Model("judge", client=client)
    endpoint.refuse("rate_limit", times=1)
    endpoint.refuse("drop", times=1)
    assert answered(ask_many(model, 10)) == 10
    assert {(h["authorization"], h["x-team"]) for h in endpoint.headers} == {("Bearer sk-client", "data")}
    assert (model.list_models(), model.to_spec()) == (
        endpoint.models,
        {"name": "judge", "base_url": endpoint.url},
    )


def test_an_azure_client_keeps_its_form(endpoint):
    with openai.AzureOpenAI(azure_endpoint=endpoint.origin, api_key="k", api_version="2024-10-21") as client:
        model = ek.Model("prod", client=client)
        model.check()
    replace(read_model(model.to_spec()), api_key="k").check()
    assert endpoint.paths == [DEPLOYED] * 2


def test_prices_are_listed_given_or_unknown():
    listed = ek.Model("gpt-4.1-mini", base_url=LOCAL)
    assert listed.cost(1000, 100, cached_tokens=500) == pytest.approx((200 + 50 + 160) / 1e6)
    assert listed.context_window > 100_000
    assert replace(listed, price=(0, 0)).cost(1000, 100) == 0
    for name in ("prod-1", "deepseek-r1", "gpt-oss:20b"):
        assert (replace(listed, name=name).cost(1, 1), replace(listed, name=name).context_window) == (
            None,
            None,
        )


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"name": ""}, "name must be"),
        ({"base_url": "localhost:11434"}, "http or https"),
        ({"base_url": 11434}, "http or https"),
        ({"max_concurrency": 0}, "above 0"),
        ({"timeout": "60"}, "above 0"),
        ({"price": 2}, "million tokens"),
        ({"api": "batch"}, "'chat' or 'responses'"),
        ({"api_key": "sk-1"}, "api_key_env"),
        ({"api_key_env": "sk-proj-123"}, "not the key itself"),
        ({"api_key_env": "gsk_madeUp0123456789madeUp"}, "not the key itself"),
        ({"headers": {"Authorization": "Bearer $GATEWAY_KEY"}}, "sent as written"),
        ({"headers": {"X-Key": "${{ secrets.KEY }}"}}, "sent as written"),
        ({"temprature": 0}, "Did you mean 'temperature'"),
    ],
)
def test_a_bad_setting_is_named(spec, message):
    with pytest.raises(SettingError, match=message):
        read_model({"name": "judge", "base_url": LOCAL, **spec})
