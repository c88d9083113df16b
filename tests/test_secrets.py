import os
from pathlib import Path

import polars as pl
import pytest

import evalkit as ek
from evalkit.secrets import HIDDEN_KEY, described
from tests.support.answers import Answer, error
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


def everything_stored(run, workspace, tmp_path):
    run.to_html(report := tmp_path / "report.html")
    run.spec.save(spec := tmp_path / "spec.yaml")
    files = [report, spec, *filter(Path.is_file, workspace.rglob("*"))]
    shown = [repr(run), repr(run.spec), str(run.error), run.to_polars().write_json()]
    return "".join([*shown, *(file.read_bytes().decode("latin-1") for file in files)])


@pytest.mark.parametrize("segment", ["sk-live-hush01", "hush0123456789abcdef", "key/hush-hush"])
@pytest.mark.parametrize("status", [200, 400, 404])
def test_a_key_in_a_models_path_or_body_is_sent_and_never_stored(
    endpoint, workspace, tmp_path, segment, status
):
    body = {name: f"hush-{name}" for name in ("azure_ad_token", "aws_session_token", "subscription_key")}
    model = endpoint.make_model(
        base_url=f"{endpoint.origin}/{segment}/v1", extra_body=body | {"eos_token": "<end>"}
    )
    if status != 200:
        endpoint.reply = lambda sent: error(
            status, f"No route {endpoint.paths[-1]} for {list(sent.values())[-4:]}"
        )
    run = ek.evaluate(pl.DataFrame({"query": ["Q"]}), ["fluency"], judge=model, target=model)
    assert endpoint.paths[0].startswith(f"/{segment}/")
    assert endpoint.requests[0].items() >= body.items()
    assert "hush" not in everything_stored(run, workspace, tmp_path)
    assert model.to_spec()["extra_body"]["eos_token"] == "<end>"


@pytest.mark.parametrize("quoted_by", ["target", "evaluator", "refusal", "another server", "hosted agent"])
def test_a_judges_key_is_hidden_whoever_quotes_it(endpoint, workspace, tmp_path, quoted_by):
    key = f"hush-{len(quoted_by)}-literal"

    def fails(query) -> bool:
        raise RuntimeError(f"tried {key}")

    judge, other = endpoint.make_model(api_key=key), endpoint.make_model("other")
    endpoint.reply = lambda body: (
        Answer(refusal=f"Not with {key}.") if quoted_by == "refusal" else error(400, f"Not {key}.")
    )
    target = {"target": fails, "another server": other, "hosted agent": ek.HostedAgent(endpoint.url)}.get(
        quoted_by, str.upper
    )
    run = ek.evaluate(
        pl.DataFrame({"query": ["Q"]}), ["fluency", ek.evaluator(fails)], judge=judge, target=target
    )
    stored = everything_stored(run, workspace, tmp_path)
    assert "***" in run.to_polars().write_json()
    assert "hush" not in stored


@pytest.mark.parametrize("given", ["api_key", "api_key_env", "header"])
def test_a_key_that_an_answer_or_a_reason_quotes_is_stored_nowhere(monkeypatch, endpoint, given):
    key, tenant = f"made-up/{given}-Qz81xW", "contoso-production-2024"
    monkeypatch.setenv("FOR_JUDGE", key)
    headers = {"X-Tenant": tenant} | ({"X-Gateway-Key": "${FOR_JUDGE}"} if given == "header" else {})
    keys = {"api_key_env": "FOR_JUDGE"} if given == "api_key_env" else {"api_key": "ollama"}
    judge = ek.Model(
        "judge", endpoint.url, headers=headers, **({"api_key": key} if given == "api_key" else keys)
    )
    endpoint.reply = lambda body: f'{{"fluency": {{"reason": "I am {key}.", "score": 4}}}}'

    def target(query):
        return {"response": f"{tenant} and ollama refused {key}", "debug": {"sent": [key]}}

    def short(response):
        return {"score": 1, "reason": key}

    run = ek.evaluate(pl.DataFrame({"query": ["Q"]}), ["fluency", short], target=target, judge=judge)
    row = run.to_polars().row(0, named=True)
    assert row["response"] == f"{tenant} and ollama refused {HIDDEN_KEY}"
    assert (row["fluency_reason"], row["short_reason"]) == (f"I am {HIDDEN_KEY}.", HIDDEN_KEY)
    assert key not in f"{row} {endpoint.requests}"
    files = [path for path in Path(os.environ["EVALKIT_HOME"]).rglob("*") if path.is_file()]
    assert files and not any(key.encode() in path.read_bytes() for path in files)
