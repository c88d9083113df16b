import shutil
from pathlib import Path

import pytest
import yaml

import evalkit as ek
from evalkit.evaluation.spec_format import same_results
from tests.support.judging import numbered

CHECKS = """
import evalkit as ek

def agent(query):
    return "Order #1 is on its way."

@ek.evaluator
def cites_order(response: str) -> bool:
    return "#" in response
"""


def test_a_spec_survives_its_file_without_its_key(endpoint, tmp_path):
    spec = ek.Spec(
        tmp_path / "data" / "rows.csv",
        ["fluency", ek.evaluator("f1", threshold=0.8), ek.Rubric("礼貌", "Is {{response}} polite?")],
        judge=endpoint.make_model(api_key="sk-very-secret"),
        target=[
            ek.Target(endpoint.make_model("a"), prompt="Answer: {{item.query}}"),
            endpoint.make_model("b"),
        ],
        mapping={"query": "Q"},
        name="nightly",
        repeats=2,
    )
    text = spec.save(tmp_path / "spec.yaml").read_text(encoding="utf-8")
    assert "data: data/rows.csv" in text
    assert "礼貌" in text
    assert "very-secret" not in text
    assert ek.Spec.load(tmp_path / "spec.yaml") == spec


def test_every_source_survives_a_spec_file(endpoint, tmp_path):
    written = ek.Synthetic("Refunds", rows=5, files=tmp_path / "policy.md", model=endpoint.model)
    for data in (
        numbered(2),
        ek.Traces(tmp_path / "spans.json", agent="shop", since="1d", ids=["a"], sample=3),
        written,
        ek.Simulation(written, user=endpoint.model, repeats=2),
        ek.Simulation(numbered(1), user=endpoint.model),
    ):
        spec = ek.Spec(data, target=endpoint.model)
        assert ek.Spec.load(spec.save(tmp_path / "spec.yml")) == spec
        assert str(tmp_path) not in (tmp_path / "spec.yml").read_text()


def test_a_typed_spec_finds_its_data_and_functions_beside_it(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    numbered(2).write_csv(folder / "rows.csv")
    (folder / "spec_checks.py").write_text(CHECKS)
    lines = [
        "data: rows.csv",
        "target: {function: 'spec_checks:agent'}",
        "evaluators: ['spec_checks:cites_order']",
    ]
    (folder / "spec.yaml").write_text("\r\n".join(lines), encoding="utf-16")
    moved = shutil.move(folder, tmp_path / "moved")
    run = ek.evaluate(moved / "spec.yaml", name="renamed")
    assert (run.name, run.summary()["pass_rate"].item()) == ("renamed", 1)
    assert ek.evaluate(run.spec).status == "completed"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("data: a.csv\nevaluator: [f1]", "Did you mean 'evaluators'"),
        ("evaluators: [f1]", "needs 'data'"),
        ("data: a.csv\nscope: turns", "scope is"),
        ("data: a.csv\nbudget: lots", "budget is"),
        ("data: a.csv\nmapping: [query]", "mapping, as in"),
        ("data: a.csv\njudge: {name: m, api_key: k}", "api_key_env"),
        ("data: {traces: {sorce: a.json}}", "Did you mean 'source'"),
        ("data: {synthetic: {description: Refunds}}", "incomplete"),
        ("data: {synthetic: {description: Refunds, model: m}}", "needs a target"),
        ("data: [a.csv", "line 1"),
        ("- a.csv", "does not hold settings"),
    ],
)
def test_a_wrong_spec_names_its_fault(tmp_path, text, message):
    (tmp_path / "spec.yaml").write_text(text)
    with pytest.raises(ek.EvalkitError, match=f"(?s)spec.yaml.*{message}"):
        ek.Spec.load(tmp_path / "spec.yaml")


def test_a_setting_of_the_wrong_type_is_named_and_not_quoted():
    target = {"hosted": {"url": "http://127.0.0.1:9/chat", "headers": "Bearer sk-very-secret"}}
    with pytest.raises(ek.EvalkitError, match="hosted agent's setting 'headers'") as raised:
        ek.Spec.from_dict({"data": "a.csv", "target": target})
    assert "very-secret" not in str(raised.value)


def test_a_run_whose_model_forces_a_tool_resumes(endpoint):
    model = endpoint.make_model(
        extra_body={"tool_choice": {"type": "function", "function": {"name": "find"}}}
    )
    run = ek.evaluate(numbered(2), [ek.evaluator(lambda response: 1 / 0, name="n")], target=model)
    assert run.resume(evaluators=[ek.evaluator(lambda response: True, name="n")]).status == "completed"


def test_a_prompt_that_differs_in_a_key_named_like_a_setting_is_another_prompt():
    assert same_results({"model": {"name": "m", "price": [1, 2]}}, {"model": {"name": "m"}, "timeout": 5})
    assert not same_results(*({"model": {"name": "m"}, "prompt": {"price": price}} for price in (1, 2)))


def test_specs_that_the_first_release_wrote_load_and_are_written_alike(tmp_path):
    for written in yaml.safe_load(Path(__file__).with_name("released_specs.yaml").read_bytes()):
        assert ek.Spec.from_dict(written, tmp_path).to_dict(tmp_path) == written
