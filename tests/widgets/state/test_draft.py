import polars as pl
import pytest

import evalkit as ek
from evalkit.widgets.state.draft import Draft
from evalkit.widgets.state.target_choices import CUSTOM, Endpoint, ModelChoice, TargetChoice
from tests.widgets.drafts import answered, chosen, run_as_shown

ODD = 'a "b" \\ \n\u2028 """ {x} \'c\' 東京 \x00'


PATHS = {
    ("agent", "turn", "dataset", "support"): "scope data agents fields",
    ("agent", "turn", "synthetic", None): "scope data agents",
    ("agent", "turn", "traces", "traces"): "scope data",
    ("agent", "conversation", "simulated", "scenarios"): "scope data agents",
    ("agent", "conversation", "conversations", "traces"): "scope data",
    ("agent", "conversation", "conversations", "conversations"): "scope data fields",
    ("model", "conversation", "dataset", "images"): "data model fields",
    ("model", "turn", "synthetic", None): "data model",
    ("dataset", "turn", None, "agent_turns"): "scope data fields",
    ("dataset", "turn", None, "audio"): "scope data fields",
    ("dataset", "conversation", None, "conversations"): "scope data fields",
    ("traces", "turn", None, "traces"): "data",
    ("traces", "conversation", None, "traces"): "data",
}


@pytest.mark.parametrize("path", PATHS, ids=str)
def test_each_target_and_source_has_its_steps_and_python_that_runs_as_shown(cells, path):
    draft = answered(*path, name=ODD)
    assert draft.steps == ["target", *PATHS[path].split(), "evaluators", "review"]
    run = run_as_shown(draft, cells)
    assert (run.status, run.name) == ("completed", ODD)
    assert (run.info.target is not None) == bool({"agents", "model"} & set(draft.steps))


def test_described_agents_and_changed_settings_are_in_the_python(cells, endpoint):
    exec("def get_order(order_id: str):\n    return 'shipped'", cells)
    where = Endpoint(endpoint.url)
    where.keep_key("typed-secret")
    agents = [
        TargetChoice(
            "prompt", model=ModelChoice("target", endpoint=where), tools=["get_order"], instructions=ODD
        ),
        TargetChoice(
            "hosted",
            endpoint=Endpoint(f"{endpoint.url}/chat/completions", where.variable),
            key_header="x-api-key",
            body='{"model": "m", "messages": "{{item.messages}}"}',
            answer="choices[0].message",
        ),
        TargetChoice(
            "foundry", name="support", version="3", endpoint=Endpoint(endpoint.origin, where.variable)
        ),
        TargetChoice("notebook", "bot", send=CUSTOM, prompt="On {{item.topic}}: {{item.query}}"),
    ]
    draft = answered("agent", data="support", agents=agents, options={"repeats": 2})
    draft.criteria.use(["f1", "regex"])
    draft.criteria.adjust(ek.evaluator("f1"), "threshold", 0.8)
    draft.criteria.adjust(ek.evaluator("regex"), "pattern", r"\d+")
    exec(draft.python(), cells)
    assert cells["spec"] == draft.spec() and "typed-secret" not in draft.python()
    assert [run.status for run in cells["runs"]] == ["completed"] * 4
    assert {m.name: m.threshold for m in cells["runs"][0].info.measures} == {"regex": 1, "f1": 0.8}
    assert "typed-secret" in {headers.get("x-api-key") for headers in endpoint.headers}


def test_each_step_says_what_is_missing(cells):
    assert Draft().problem("target") == "Choose what to evaluate."
    assert Draft(kind="dataset").problem("data") == "Choose the data first."
    assert "Describe" in Draft(kind="model", asked_source="synthetic").problem("data")
    assert "plays the user" in answered(
        "agent", "conversation", data="scenarios", generator=ModelChoice()
    ).problem("data")
    assert "Tick an agent" in answered("agent", data="support", agents=[]).problem("agents")
    assert "Name the judge" in answered("dataset", data="support", judge=ModelChoice()).problem("evaluators")
    with pytest.raises(ek.EvalkitError, match="Choose what"):
        Draft().spec()


def test_unmatched_and_ambiguous_fields_have_to_be_settled(cells):
    cells["rows"] = pl.DataFrame({"q": ["Why?"], "answer": ["So."], "output": ["No."]})
    draft = answered("dataset", data="rows", location="notebook")
    assert draft.problem("fields") == "The field response can be read in more than one way. Choose one."
    draft.dataset.mapping["response"] = "output"
    assert draft.problem("fields") == "Choose a column for query."
    draft.dataset.mapping["query"] = None
    assert "fluency" in chosen(draft) and "relevance" not in chosen(draft)
    assert run_as_shown(draft, cells).to_polars()["response"].to_list() == ["No."]
