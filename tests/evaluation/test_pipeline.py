"""`evaluate` gives what the chain of public functions gives."""

import inspect

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import evalkit as ek
from evalkit.evaluation import sources
from tests.support.answers import default_reply, fill
from tests.support.scripts import asks_for, move, turn_of

CALL = {"id": "c", "type": "function", "function": {"name": "find", "arguments": "{}"}}
OPEN_CALL = [{"role": "assistant", "content": "One moment.", "tool_calls": [CALL]}]
DONE = [
    *OPEN_CALL,
    {"role": "tool", "tool_call_id": "c", "content": "7"},
    {"role": "assistant", "content": "7"},
]
RETURNS = {
    "text": lambda query: f"About {query}",
    "nothing": lambda query: "",
    "an error": lambda query: 1 / 0,
    "context": lambda query: {"response": query, "context": f"Fresh {query}"},
    "context by another name": lambda query: {"response": query, "retrieved_contexts": [f"Fresh {query}"]},
    "columns": lambda query: {"response": query, "price_original": 9, "topic": "returned"},
    "calls": lambda query: DONE,
    "an open call": lambda query: OPEN_CALL,
}
# For each field: the columns that may hold it, and whether the mapping has to name them.
COLUMNS = {
    "query": [("query", False), ("question", False), ("Q", True), ("context", True)],
    "response": [("response", False), ("answer", False), ("old", True), (None, False)],
    "context": [("context", False), ("docs", True), (None, False)],
    "ground_truth": [("ground_truth", False), ("expected", True), ("response", True)],
    "topic": [("topic", False), ("Subject", True)],
}


def on_topic(response, topic) -> float:
    return len(response + topic) / 100


@st.composite
def datasets(draw):
    queries = draw(st.lists(st.sampled_from(["a b", "b c", "東京", "c"]), min_size=1, max_size=4))
    table, mapping = {"price": list(range(len(queries)))}, {}
    for name, options in COLUMNS.items():
        column, is_mapped = draw(st.sampled_from(options))
        if column is not None and column not in table:
            table[column] = [f"{name} {query}" for query in queries]
            mapping |= {name: column} if is_mapped else {}
    if "ground_truth" not in mapping and "ground_truth" not in table:
        table["ground_truth"] = queries
    return pl.DataFrame(table), mapping, queries


def assert_same(run, chained, evaluators):
    stored = run.to_polars()
    names = [getattr(evaluator, "__name__", evaluator) for evaluator in evaluators]
    scores = [name + part for name in names for part in ("", "_passed", "_reason", "_status")]
    assert stored.select(scores).to_dicts() == chained.select(scores).to_dicts()
    assert set(chained.columns) <= set(stored.columns)


@pytest.fixture
def judge(endpoint):
    """Its reason is the length of the request, so cells differ whenever their rows were shown differently."""

    def reply(body):
        if asks_for(body, "stop"):
            return move(f"Message {turn_of(body)}", stop=turn_of(body) == 1, goal_met=True)
        verdicts = fill(body["response_format"]["json_schema"]["schema"])
        return {name: {**verdict, "reason": str(len(str(body)))} for name, verdict in verdicts.items()}

    endpoint.reply = lambda body: reply(body) if "response_format" in body else default_reply(body)
    return endpoint.model


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(datasets(), st.lists(st.sampled_from(list(RETURNS)), min_size=1, max_size=2), st.booleans())
def test_evaluate_equals_score_of_respond(judge, dataset, kinds, repeats_mapping):
    table, mapping, _ = dataset
    evaluators = ["f1", "relevance", "task_completion", on_topic]

    def target(query):
        return RETURNS[kinds[len(query) % len(kinds)]](query)

    run = ek.evaluate(table, evaluators, judge=judge, target=target, mapping=mapping, progress=False)
    answered = ek.respond(table, target, mapping=mapping, progress=False)
    chained = ek.score(
        answered, evaluators, judge=judge, mapping=mapping if repeats_mapping else None, cache=False
    )
    assert_same(run, chained, evaluators)
    assert run.to_polars()["price"].to_list() == table["price"].to_list()


@pytest.mark.parametrize("name", ["support", "agent_turns", "conversations", "images"])
def test_evaluate_equals_score_of_a_file(judge, name):
    run = ek.evaluate(ek.sample_path(name), judge=judge)
    chained = ek.score(ek.sample(name), judge=judge, cache=False)
    assert_same(run, chained, [measure.name for measure in run.info.measures])


@pytest.mark.parametrize(("scope", "then"), [("conversation", lambda rows: rows), ("turn", ek.split_turns)])
def test_evaluate_equals_score_of_simulate(judge, scope, then):
    scenarios, target = ["Ask about a refund.", "Complain."], RETURNS["context"]
    run = ek.evaluate(
        ek.Simulation(scenarios, user=judge), ["groundedness"], judge=judge, target=target, scope=scope
    )
    talks = then(ek.simulate(scenarios, target, user=judge))
    assert_same(
        run, ek.score(talks, ["groundedness"], judge=judge, scope=scope, cache=False), ["groundedness"]
    )


def test_many_batches_give_what_one_gives(judge, monkeypatch):
    table = pl.DataFrame({"Q": [f"Question {n}" for n in range(12)], "context": ["Own"] * 12})
    options = {
        "judge": judge,
        "target": RETURNS["context"],
        "mapping": {"query": "Q", "ground_truth": "context"},
    }
    whole = ek.evaluate(table, ["f1", "groundedness"], **options)
    monkeypatch.setattr(sources, "_BATCH_BYTES", 30)
    split = ek.evaluate(table.with_columns(n=0), ["f1", "groundedness"], **options)
    assert len(split.dataset.parts()) > 4
    assert_same(split, whole.to_polars(), ["f1", "groundedness"])
    assert split.to_polars()["ground_truth"].to_list() == ["Own"] * 12


def test_a_returned_column_that_ends_in_original_hides_nothing():
    table = pl.DataFrame({"query": ["Q"], "ground_truth": ["Q"], "price": [5]})
    run = ek.evaluate(table, ["f1"], target=RETURNS["columns"])
    assert run.to_polars().select("price", "price_original").row(0) == (5, 9)


def test_a_call_that_a_target_left_open_is_no_excuse(judge):
    answered = ek.respond(pl.DataFrame({"query": ["Q"]}), RETURNS["an open call"])
    assert ek.score(answered, ["task_completion"], judge=judge)["task_completion_status"].item() == "scored"


def test_the_scores_of_an_earlier_answer_are_not_in_the_new_run():
    scored = ek.score(
        ek.respond(pl.DataFrame({"query": ["Q"], "ground_truth": ["Q"]}), RETURNS["context"]), ["f1"]
    )
    rows = ek.evaluate(scored, ["exact_match"], target=RETURNS["text"]).to_polars()
    assert not {"f1", "context", "target_columns"} & set(rows.columns)
    assert rows.select("f1_original", "context_original").row(0) == (1, "Fresh Q")


def test_every_option_is_named_and_estimate_takes_the_same():
    assert inspect.signature(ek.estimate).parameters == inspect.signature(ek.evaluate).parameters
    functions = [ek.evaluate, ek.score, ek.respond, ek.simulate, ek.synthesize, ek.save_run, ek.Run.to_html]
    options = [option for function in functions for option in inspect.signature(function).parameters.values()]
    assert not [option for option in options if option.kind == option.VAR_KEYWORD]


def test_rows_that_were_stored_in_other_batches_line_up(monkeypatch):
    table = pl.DataFrame({"answer": list("abcdef"), "ground_truth": list("abcxyz")})
    whole = ek.evaluate(table, ["exact_match"])
    monkeypatch.setattr(sources, "_BATCH_BYTES", 4)
    assert ek.evaluate(table, ["exact_match"]).to_polars().equals(whole.to_polars())


def test_old_answers_stay_the_ground_truth_when_a_target_repeats_them():
    table, mapping = pl.DataFrame({"query": ["a"], "response": ["a"]}), {"ground_truth": "response"}
    run = ek.evaluate(table, ["f1"], target=lambda query: query, mapping=mapping)
    assert_same(run, ek.score(ek.respond(table, lambda query: query, mapping=mapping), ["f1"]), ["f1"])
    assert ek.evaluate(run, ["exact_match"]).summary()["mean"].item() == 1


def test_a_returned_column_with_the_name_of_a_score_is_kept():
    table = pl.DataFrame({"query": ["a"], "ground_truth": ["a"]})
    run = ek.evaluate(table, ["f1"], target=lambda query: {"response": "a", "f1": 7, "f1_reason": "Mine"})
    assert run.to_polars().select("f1", "f1_original", "f1_reason_original").row(0) == (1, 7, "Mine")
    assert ek.evaluate(run).status == "completed"


def test_traced_rows_get_one_preset(judge):
    messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    table = pl.DataFrame([{"trace_id": "t", "agent": "a", "messages": messages}])
    run = ek.evaluate(table, judge=judge, scope="turn")
    scored = ek.summary(ek.score(table, judge=judge, scope="turn"))
    assert scored["evaluator"].to_list() == run.summary()["evaluator"].to_list()
