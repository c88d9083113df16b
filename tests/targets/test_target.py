import json

import polars as pl
import pytest

import evalkit as ek
from evalkit.errors import SettingError
from evalkit.evaluation.spec_format import read_target


def shout(query: str):
    return query.upper()


def test_every_kind_of_target_comes_back_from_its_spec(endpoint):
    model = ek.Model("m", base_url=endpoint.url, api_key_env="SOME_KEY")
    targets = [
        ek.Target(model, prompt="Say {{item.query}}", instructions="Be kind.", name="kind"),
        ek.Target(ek.Agent(model, "Help.", [shout], max_steps=4)),
        ek.Target(shout, concurrency=4, idempotent=True, timeout=5),
        ek.Target(ek.HostedAgent(endpoint.url, {"q": "{{item.query}}"}, "a.b", name="shop")),
        ek.Target(ek.FoundryAgent("support", endpoint.origin, version=2, api_key_env="SOME_KEY")),
    ]
    restored = [read_target(json.loads(json.dumps(target.to_spec()))) for target in targets]
    assert restored[:3] == targets[:3]
    assert [target.to_spec() for target in restored] == [target.to_spec() for target in targets]
    assert [target.label for target in restored] == ["kind", "m", "shout", "shop", "support:2"]


def test_a_function_is_found_beside_the_spec(tmp_path):
    (tmp_path / "beside_the_spec.py").write_text(
        "def answer(query):\n    return query * 2\n", encoding="utf-8"
    )
    target = read_target({"function": "beside_the_spec:answer"}, tmp_path)
    assert ek.respond(pl.DataFrame({"query": ["a"]}), target)["response"][0] == "aa"


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({}, "exactly one of"),
        ({"model": "m", "function": "a:b"}, "exactly one of"),
        ({"model": "m", "instruction": "x"}, "Did you mean 'instructions'"),
        ({"agent": {"instructions": "x"}}, "'model'"),
        ({"hosted": {"address": "x"}}, "address"),
    ],
)
def test_a_wrong_spec_says_what_is_wrong(spec, words):
    with pytest.raises(SettingError, match=words):
        read_target(spec)


@pytest.mark.parametrize(
    ("target", "words"), [(3, "cannot be a target"), ("http://localhost/x", "HostedAgent")]
)
def test_other_things_are_not_targets(target, words):
    with pytest.raises(SettingError, match=words):
        ek.Target(target)
