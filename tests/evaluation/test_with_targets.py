"""Every source of rows that has a target, through `evaluate`."""

import json

import polars as pl
import pytest

import evalkit as ek
from evalkit.data.samples import sample_paths
from tests.support.answers import Answer, default_reply
from tests.support.frames import column
from tests.support.scripts import asks_for, calls_then_answers, move, to_model, turn_of, writer


def get_order(order_id: str):
    """Look up an order."""
    return {"status": "FRESH"}


@pytest.fixture
def models(endpoint):
    """An agent with a tool, a bare model, a user who speaks twice, a writer and a judge."""
    act = calls_then_answers(("get_order", {"order_id": "7"}))

    def reply(body):
        if asks_for(body, "stop"):
            return move(f"Message {turn_of(body)}, {body['seed']}", stop=turn_of(body) == 1, goal_met=True)
        return act(body) if body.get("tools") else default_reply(body)

    endpoint.reply = writer(reply)
    named = {name: endpoint.make_model(name) for name in ("model", "user", "writer", "judge")}
    return {**named, "agent": ek.Agent(endpoint.make_model("agent"), "Help.", [get_order])}


@pytest.mark.parametrize(
    ("kind", "data"),
    [("agent", name) for name in ("agent_turns", "conversations", "images")]
    + [("model", name) for name in ("support_zh", "agent_turns", "audio")],
)
def test_a_target_answers_an_existing_dataset(models, kind, data):
    rows = ek.sample(data)
    run = ek.evaluate(rows, target=models[kind], judge=models["judge"])
    assert (run.status, run.info.scope, run.error) == ("completed", "turn", None)
    answer = '{"status":"FRESH"}' if kind == "agent" else "This is a scripted answer."
    assert column(run.to_polars(), "response") == [answer] * rows.height
    assert run.info.usage["target"].requests == rows.height * (2 if kind == "agent" else 1)


@pytest.mark.parametrize("kind", ["agent", "model"])
@pytest.mark.parametrize("with_files", [False, True])
def test_a_target_answers_synthetic_rows(endpoint, models, kind, with_files, tmp_path):
    (tmp_path / "policy.md").write_text("Refunds take five days.", encoding="utf-8")
    data = ek.Synthetic(
        "Refunds", rows=6, files=[tmp_path / "policy.md"] * with_files, model=models["writer"]
    )
    run = ek.evaluate(data, target=models[kind], judge=models["judge"])
    assert (run.status, run.to_polars().height, run.dataset.to_polars().height) == ("completed", 6, 6)
    assert ("groundedness" in column(run.summary(), "evaluator")) == (with_files or kind == "agent")
    assert "five days" not in str(to_model(endpoint, kind))


def test_a_shortfall_is_noted_on_the_run(endpoint):
    data = ek.Synthetic("Refunds", rows=20, model=endpoint.model)
    run = ek.evaluate(data, ["fluency"], target=endpoint.model, judge=endpoint.model)
    assert "Only 1 of 20 rows" in repr(run)


@pytest.mark.parametrize(("scope", "height"), [(None, 12), ("turn", 24)])
def test_simulated_conversations_are_scored_at_either_scope(endpoint, models, scope, height):
    data = ek.Simulation(ek.sample("scenarios"), user=models["user"], repeats=2, max_turns=5)
    run = ek.evaluate(data, target=models["agent"], judge=models["judge"], scope=scope)
    assert (run.status, run.info.scope) == ("completed", scope or "conversation")
    assert column(run.to_polars(), "stop_reason") == ["done"] * height
    assert run.by_scenario()["scenario"].n_unique() == 6
    assert "clearance" not in str(to_model(endpoint, "agent") + to_model(endpoint, "judge"))
    if scope:
        assert [len(calls) for calls in run.to_polars()["tool_calls"]] == [1] * height


def test_scenarios_can_be_synthesized(models):
    data = ek.Simulation(ek.Synthetic("Lost parcels", rows=3, model=models["writer"]), user=models["user"])
    run = ek.evaluate(data, ["coherence"], target=models["agent"], judge=models["judge"])
    assert (run.status, run.summary()["scored"].item()) == ("completed", 3)


@pytest.mark.parametrize("scope", [None, "turn"])
def test_a_simulators_failure_is_not_the_agents_score(endpoint, models, scope):
    otherwise = endpoint.reply
    endpoint.reply = lambda body: "" if "mute" in str(body) else otherwise(body)
    data = ek.Simulation(pl.DataFrame({"scenario": ["mute", "talks"]}), user=models["user"])
    run = ek.evaluate(data, ["coherence"], target=models["model"], judge=models["judge"], scope=scope)
    assert (run.status, *run.summary().select("mean", "errors").row(0)) == ("partial", 5, 1)
    assert "simulated user failed" in run.to_polars()["coherence_reason"][0]


@pytest.mark.parametrize("scope", ["turn", "conversation"])
def test_traces_never_call_the_agent(endpoint, models, scope):
    traces = ek.Traces(sample_paths()["traces"])
    run = ek.evaluate(traces, ["coherence"], target=models["agent"], judge=models["judge"], scope=scope)
    assert run.status == "completed"
    assert not to_model(endpoint, "agent")


def test_recorded_conversations_never_call_the_agent(endpoint, models):
    run = ek.evaluate(
        ek.sample("conversations"), target=models["agent"], judge=models["judge"], scope="conversation"
    )
    assert run.status == "completed"
    assert not to_model(endpoint, "agent")


STALE_CALL = {"id": "c", "type": "function", "function": {"name": "STALE", "arguments": "{}"}}
STALE_ANSWER = [
    {"role": "assistant", "tool_calls": [STALE_CALL]},
    {"role": "tool", "tool_call_id": "c", "content": "STALE"},
    {"role": "assistant", "content": "STALE"},
]
ASKED = [{"role": "user", "content": "Q"}]


@pytest.mark.parametrize("kind", ["model", "function"])
@pytest.mark.parametrize(
    ("row", "mapping"),
    [
        ({"query": "Q", "response": "STALE", "tool_calls": [STALE_CALL]}, None),
        ({"q": "Q", "a": "STALE", "c": [STALE_CALL]}, {"query": "q", "response": "a", "tool_calls": "c"}),
        ({"query": "Q", "answer": "STALE", "output": "STALE"}, None),
        ({"query": ASKED, "response": STALE_ANSWER}, None),
        ({"conversation": ASKED + STALE_ANSWER}, None),
        ({"log": ASKED + STALE_ANSWER}, {"messages": "log"}),
        ({"query": "Q", "response": "STALE", "messages": ASKED + STALE_ANSWER}, None),
        ({"conversation": {"messages": [*ASKED, {**STALE_ANSWER[2], "context": "STALE"}]}}, None),
        ({"item": {"query": "Q"}, "sample": {"output_text": "STALE", "tool_calls": [STALE_CALL]}}, None),
    ],
)
def test_nothing_recorded_leaks_into_the_new_answer_or_its_judging(
    endpoint, models, tmp_path, kind, row, mapping
):
    path = tmp_path / "rows.jsonl"
    path.write_text(json.dumps(row), encoding="utf-8")
    run = ek.evaluate(
        path, target=models.get(kind, lambda messages: "New"), judge=models["judge"], mapping=mapping
    )
    assert run.status == "completed"
    assert "STALE" not in str(endpoint.requests)


@pytest.mark.parametrize("mapping", [None, {"context": "docs"}])
def test_a_rag_functions_context_is_the_one_judged(endpoint, mapping):
    rows = pl.DataFrame({"query": ["Q"], "context": ["STALE"], "docs": ["STALE"]})
    answer = {"response": "A", "context": "FRESH"}
    for data in (rows, rows.drop("context")):
        run = ek.evaluate(
            data, ["groundedness"], target=lambda query: answer, judge=endpoint.model, mapping=mapping
        )
        assert run.to_polars().select("context", "groundedness_status").row(0) == ("FRESH", "scored")
    assert "FRESH" in str(endpoint.requests)
    assert "STALE" not in str(endpoint.requests)


def test_several_targets_give_runs_that_are_ready_to_compare(endpoint):
    endpoint.reply = lambda body: Answer(payload={"response": "wrong"})
    rows = pl.DataFrame({"query": [f"q{n}" for n in range(12)]}).with_columns(ground_truth="query")
    runs = ek.evaluate(rows, ["exact_match"], target=[ek.HostedAgent(endpoint.url), lambda query: query])
    assert ek.compare(*runs).select("delta", "n", "verdict").row(0) == (1, 12, "improved")


def test_a_targets_failure_is_counted_in_the_summary():
    rows = pl.DataFrame({"query": ["0", "1"], "ground_truth": ["1.0"] * 2, "response": ["1.0"] * 2})
    run = ek.evaluate(rows, ["exact_match"], target=lambda query: 1 / int(query))
    assert (run.status, *run.summary().select("scored", "errors").row(0)) == ("partial", 1, 1)


def test_a_target_given_with_rows_saved_from_traces_is_called(endpoint):
    rows = ek.load_traces(sample_paths()["traces"])
    run = ek.evaluate(rows, ["coherence"], judge=endpoint.model, target=lambda query: 1 / 0)
    assert (run.status, *run.summary().select("scored", "errors").row(0)) == ("failed", 0, rows.height)


QUESTIONS = pl.DataFrame({"query": [f"Question {n}" for n in range(12)]})
TOOLS = [{"name": "find", "description": "Finds.", "parameters": {}}]


@pytest.mark.parametrize("returned", [{}, {"tool_definitions": TOOLS}, {"context": "A passage."}])
def test_the_preset_of_a_function_is_that_of_the_chain(endpoint, returned):
    def agent(query):
        return {"response": "Yes.", **(returned if query == "Question 7" else {})}

    run = ek.evaluate(QUESTIONS, target=agent, judge=endpoint.model)
    chained = ek.score(ek.respond(QUESTIONS, agent), judge=endpoint.model)
    assert run.summary()["evaluator"].equals(ek.summary(chained)["evaluator"])
    is_left_out = "tool_definitions" not in returned
    assert ("tool_selection" in run.info.left_out) == is_left_out
    assert ("tool_selection" not in run.to_polars().columns) == is_left_out
    assert [each.name for each in run.spec.evaluators] == run.summary()["evaluator"].to_list()


def test_the_preset_is_narrowed_only_once_every_row_is_answered(endpoint):
    failing = ["Question 3"]

    def agent(query):
        assert query not in failing
        return "Yes."

    run = ek.evaluate(QUESTIONS, target=agent, judge=endpoint.model)
    assert "tool_selection" in run.summary()["evaluator"]
    baseline = ek.evaluate(QUESTIONS, run.spec.evaluators, target=lambda query: "Yes.", judge=endpoint.model)
    failing.clear()
    assert "tool_selection" in run.resume().info.left_out
    assert run.check(baseline=baseline)


def test_an_evaluator_cannot_score_the_old_answers_in_place_of_the_targets(models):
    rows = pl.DataFrame({"question": ["Why?"], "answer": ["An old answer."]})

    def short(answer: str) -> bool:
        return len(answer) < 20

    def unchanged(response: str, answer: str) -> bool:
        return response == answer

    for evaluator in (short, ek.Rubric("polite", "Is {{answer}} polite?")):
        with pytest.raises(ek.EvalkitError, match="reads 'answer', which holds the data's old answers"):
            ek.evaluate(rows, [evaluator], target=models["model"], judge=models["judge"])
    assert column(ek.evaluate(rows, [short]).to_polars(), "short_passed") == [True]
    as_truth = ek.evaluate(rows, [short], target=models["model"], mapping={"ground_truth": "answer"})
    assert column(as_truth.to_polars(), "short_passed") == [True]
    run = ek.evaluate(rows, [unchanged], target=models["model"])
    assert column(run.to_polars(), "unchanged_passed") == [False]
