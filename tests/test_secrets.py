import polars as pl
import pytest

import evalkit as ek
from evalkit.secrets import described
from tests.support.scripts import calls_then_answers

KEY = "made-up/key-123456"


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        (f"bad key {KEY}.", "bad key ***."),
        ("for /v1/made-up%2Fkey-123456", "for /v1/***"),
        ("https://host/x?key=abc&page=2&sig=d%2F", "https://host/x?key=***&page=2&sig=***"),
        ("postgres://me:hunter2@host/db", "postgres://me:***@host/db"),
        ("sent Bearer abc123def456", "sent Bearer ***"),
        ("true: Bearer authentication failed at http://host:80/a", None),
        ("cut \ud83d", "cut ?"),
    ],
)
def test_an_exception_is_described_without_credentials(monkeypatch, said, shown):
    monkeypatch.setenv("SHOP_API_KEY", KEY)
    monkeypatch.setenv("USE_AUTH", "true")
    assert described(ValueError(said)) == f"ValueError: {shown or said}"


def test_no_exception_of_a_target_tool_or_evaluator_stores_a_key(monkeypatch, endpoint):
    monkeypatch.setenv("SHOP_API_KEY", KEY)

    def get_order(query: str) -> bool:
        raise RuntimeError(f"401 for {KEY}")

    rows = pl.DataFrame({"query": ["Q"]})
    endpoint.reply = calls_then_answers(("get_order", {"query": "A1"}))
    for made in (
        ek.respond(rows, get_order),
        ek.respond(rows, ek.Agent(endpoint.model, tools=[get_order])),
        ek.score(rows, [ek.evaluator(get_order)]),
    ):
        assert "401 for ***" in made.write_json()
        assert "123456" not in made.write_json()


@pytest.mark.parametrize("is_async", [False, True])
def test_a_hosted_agents_key_function_is_called_once_and_again_after_a_401(endpoint, is_async):
    tokens = iter(["first", "second"])

    async def fetch():
        return next(tokens)

    agent = ek.HostedAgent(endpoint.url, api_key=fetch if is_async else lambda: next(tokens))
    ek.respond(pl.DataFrame({"query": ["Q"] * 5}), agent)
    endpoint.refuse("invalid_api_key", times=1)
    assert ek.respond(pl.DataFrame({"query": ["Q"]}), agent)["target_error"][0] is None
    assert [sent["authorization"] for sent in endpoint.headers] == ["Bearer first"] * 6 + ["Bearer second"]
