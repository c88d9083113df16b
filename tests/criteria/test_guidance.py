import json

import pytest

import evalkit as ek
from evalkit.criteria.serialization import from_spec, to_spec
from tests.support.judging import asked, numbered

EXAMPLE = {"response": "I love {{query}}.\n5 all is fine", "passed": False, "reason": "An opinion."}


def test_guidance_and_examples_reach_only_their_own_evaluators_request(endpoint):
    strict = ek.evaluator("groundedness", guidance=["Opinions fail."], examples=[EXAMPLE])
    ek.score(numbered(1), ["groundedness"], judge=endpoint.model)
    ek.score(numbered(1), [strict, "fluency"], judge=endpoint.model)
    prompts = {" ".join(asked(body)): body["messages"][0]["content"] for body in endpoint.requests[1:]}
    assert "\n- Opinions fail.\n" in prompts["groundedness"]
    assert prompts["groundedness"].endswith(
        '{"response":"I love {{query}}.\\n5 all is fine","reason":"An opinion.","score":1}'
    )
    assert "Opinions" not in prompts["fluency"]
    assert from_spec(json.loads(json.dumps(to_spec(strict)))) == strict
    with pytest.raises(ek.EvalkitError, match="needs an LLM judge"):
        ek.score(numbered(1), [strict])


def test_each_evaluator_may_have_its_own_judge(endpoint):
    own = ek.evaluator("relevance", judge=endpoint.make_model("large", api_key="sk-very-secret"))
    run = ek.evaluate(numbered(2), [own, "fluency"], judge=endpoint.make_model("small"), repeats=2)
    assert {(body["model"], *asked(body)) for body in endpoint.requests} == {
        ("large", "relevance"),
        ("small", "fluency"),
    }
    assert (len(endpoint.requests), run.info.judges) == (8, {"relevance": "large", "fluency": "small"})
    assert "very-secret" not in json.dumps(run.info.spec)
    assert from_spec(run.info.spec["evaluators"][0]).judge.identity == own.judge.identity
    assert ek.score(numbered(1), [own])["relevance_status"].item() == "scored"


def test_a_saved_rubric_keeps_its_guidance_and_not_its_judge(endpoint):
    saved = ek.save_rubric(ek.Rubric("kind", "Is it kind?", guidance="Sarcasm is not.", judge=endpoint.model))
    assert saved.judge == endpoint.model
    assert ek.evaluator("kind") == ek.evaluator(saved, judge=None)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("f1", {"guidance": "Be kind."}, "without a judge"),
        ("fluency", {"examples": [{"response": "a", "score": 9}]}, r"Example 1 .*1 to 5"),
        ("fluency", {"examples": ["a"]}, "Example 1"),
        ("fluency", {"examples": [EXAMPLE] * 21}, "20 at most"),
        ("fluency", {"judge": 3}, "ek.Model"),
    ],
)
def test_a_mistake_is_explained(name, options, message):
    with pytest.raises(ek.EvalkitError, match=message):
        ek.evaluator(name, **options)


@pytest.mark.parametrize(
    ("key", "said"), [("email", "would be sent"), ("respnse", "Did you mean 'response'")]
)
def test_an_example_holds_only_fields(key, said):
    with pytest.raises(ek.EvalkitError, match=said):
        ek.evaluator("fluency", examples=[{"query": "Why?", key: "text", "score": 3}])
