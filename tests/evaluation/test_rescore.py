import polars as pl
import pytest

import evalkit as ek
from evalkit.evaluation import active_runs
from tests.support.scripts import asks_for, move, to_model

ROWS = pl.DataFrame({"Q": ["a", "b"], "response": ["a", "old"], "Topic": ["x", "y"]})
MAPPING = {"query": "Q", "ground_truth": "response", "topic": "Topic"}


def on_x(topic) -> bool:
    return topic == "x"


@pytest.fixture
def asked():
    return []


@pytest.fixture
def run(asked, endpoint):
    def target(query):
        asked.append(query)
        return {"response": query, "context": f"About {query}"}

    return ek.evaluate(ROWS, ["f1", on_x], target=target, mapping=MAPPING, attempts=2, judge=endpoint.model)


def test_further_evaluators_see_the_same_answers_and_the_target_is_not_called(run, asked, endpoint):
    again = ek.evaluate(run, ["exact_match", "groundedness", on_x])
    assert (again.status, len(asked)) == ("completed", 4)
    scores = again.to_polars().select("attempt", "response", "exact_match", "on_x").rows()
    assert scores == [(1, "a", 1, 1), (2, "a", 1, 1), (1, "b", 0, 0), (2, "b", 0, 0)]
    assert "About b" in str(endpoint.requests)
    assert ek.compare(run, again).select("evaluator", "paired", "delta").row(0) == ("on_x", True, 0)
    assert ek.open_run(run.name) == run


def test_the_new_run_says_whose_answers_to_which_data_it_scored(tmp_path):
    ROWS.rename({"Q": "query", "response": "ground_truth"}).write_csv(path := tmp_path / "cases.csv")
    run = ek.evaluate(path, ["f1"], target=ek.Target(str.upper, name="shouter"))
    again = ek.evaluate(run, ["exact_match"])
    assert "2 turns from cases.csv answered by shouter" in repr(again)
    assert ek.evaluate(again, ["f1"]).info.data_name == again.info.data_name
    assert "response" not in ek.Dataset("cases.csv").to_polars().columns


def test_another_process_needs_neither_the_target_nor_the_old_evaluators(run):
    active_runs._STARTED.clear()
    assert ek.evaluate(ek.open_run(run.id), ["exact_match"], judge="embedded").summary()["mean"].item() == 0.5


@pytest.mark.parametrize("is_another_process", [False, True])
def test_a_new_target_answers_the_rows_that_the_run_was_given_as_often(run, is_another_process):
    if is_another_process:
        active_runs._STARTED.clear()
    replayed = ek.evaluate(run, ["f1"], target=lambda query: "old", judge="embedded")
    assert replayed.to_polars()["f1"].to_list() == [0, 0, 1, 1]
    assert replayed.info.data_version == run.info.data_version


def test_a_run_without_a_target_shares_its_rows():
    run = ek.evaluate(ROWS, ["f1"], mapping={"ground_truth": "Q"})
    again = ek.evaluate(run, ["exact_match"])
    assert (again.summary()["mean"].item(), again.info.data_version) == (0.5, run.info.data_version)


def test_a_simulation_is_scored_again_without_a_new_conversation(endpoint):
    otherwise = endpoint.reply
    endpoint.reply = lambda body: move("Hi", stop=True) if asks_for(body, "stop") else otherwise(body)
    data = ek.Simulation(["Say hello.", "Greet."], user=endpoint.make_model("user"), repeats=2)
    run = ek.evaluate(data, ["coherence"], judge=endpoint.model, target=lambda query: "Hello")
    again = ek.evaluate(run, ["task_completion"])
    assert (again.info.scope, again.by_scenario().height, len(to_model(endpoint, "user"))) == (
        "conversation",
        2,
        4,
    )
