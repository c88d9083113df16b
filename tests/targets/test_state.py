import asyncio
import json
import sqlite3
import threading
from contextlib import contextmanager

import polars as pl
import pytest

import evalkit as ek
from evalkit.errors import MappingError, SettingError, StopError
from evalkit.widgets.state.chat import Chat
from tests.support.answers import Answer, default_reply

ROWS = pl.DataFrame({"query": list("abcd"), "start": [1, 2, 3, 4]})


def add(query, state):
    state["seen"].append(query)
    return "Done."


def user(body):
    return {"message": "More.", "stop": False, "goal_met": False}


def test_each_row_has_its_own_state_and_the_last_of_it_is_a_column():
    answered = ek.respond(ROWS, ek.Target(add, setup=lambda start: {"seen": [str(start)]}))
    assert answered["final_state"].to_list() == [{"seen": [str(n), q]} for q, n in ROWS.rows()]


@pytest.mark.parametrize(
    "setup",
    [
        lambda row: {"seen": row["basket"]},
        lambda **columns: {"seen": columns["basket"]},
        lambda basket, conversation_id, absent=None: {"seen": basket},
    ],
)
@pytest.mark.parametrize("basket", [["x"], '["x"]'])
def test_repeats_of_a_scenario_share_nothing(endpoint, setup, basket):
    endpoint.reply = user
    scenarios = pl.DataFrame({"scenario": ["S"], "basket": [basket]})
    talks = ek.simulate(scenarios, ek.Target(add, setup=setup), user=endpoint.model, repeats=7, max_turns=2)
    assert talks["final_state"].to_list() == [{"seen": ["x", "More.", "More."]}] * 7


def test_a_connection_stays_on_one_thread_while_rows_overlap():
    together = threading.Barrier(4, timeout=20)

    def setup():
        database = sqlite3.connect(":memory:")
        database.execute("CREATE TABLE seen (query)")
        return database

    def write(query, state):
        together.wait()
        state.execute("INSERT INTO seen VALUES (?)", [query])

    def teardown(database):
        seen = [query for (query,) in database.execute("SELECT * FROM seen")]
        database.close()
        return seen

    answered = ek.respond(ROWS, ek.Target(write, setup=setup, teardown=teardown))
    assert answered["final_state"].to_list() == [[query] for query in "abcd"]


def test_async_functions_find_the_state_without_a_parameter():
    async def setup(start):
        return {"count": start}

    async def double(query):
        await asyncio.sleep(0)
        ek.current_state()["count"] *= 2

    async def teardown(state):
        return state["count"]

    assert ek.respond(ROWS, ek.Target(double, setup=setup, teardown=teardown))["final_state"].to_list() == [
        2,
        4,
        6,
        8,
    ]
    assert "There is no state here" in ek.respond(ROWS, double)["target_error"][0]


def test_a_setup_that_resets_a_shared_store_runs_rows_in_turn():
    store = []

    async def write(query):
        await asyncio.sleep(0.01)
        store.append(query)

    answered = ek.respond(ROWS, ek.Target(write, setup=lambda: store.clear(), teardown=lambda: store))
    assert answered["final_state"].to_list() == [[query] for query in "abcd"]


@pytest.mark.parametrize("shared", [{"seen": []}, "shop.db"])
def test_one_state_for_two_rows_at_once_stops_the_work(shared):
    async def slow(query):
        await asyncio.sleep(0.3)

    with pytest.raises(StopError, match="same state"):
        ek.respond(ROWS, ek.Target(slow, setup=lambda: shared))
    assert (
        ek.respond(ROWS[:2], ek.Target(slow, setup=lambda: shared, concurrency=1))["target_error"]
        .is_null()
        .all()
    )


def test_tools_get_the_state_and_the_model_and_the_judge_never_do(endpoint):
    def note(text: str, state: dict) -> str:
        state["notes"].append(text)
        return "Noted."

    def tax(state: str) -> str:
        return state

    def reply(body):
        if "tools" not in body or body["messages"][-1]["role"] == "tool":
            return default_reply(body)
        return Answer(tool_calls=[("note", {"text": "hi"}), ("tax", {"state": "Ohio"})])

    endpoint.reply = reply
    target = ek.Target(ek.Agent(endpoint.model, "Help.", [note, tax]), setup=lambda: {"notes": ["PRIVATE"]})
    rows = pl.DataFrame({"query": ["Q"], "expected_state": [{"notes": ["PRIVATE", "hi"]}]})
    same = ek.evaluator(lambda final_state, expected_state: final_state == expected_state, name="same")
    row = ek.evaluate(
        rows, [same, "task_adherence", "relevance"], target=target, judge=endpoint.model
    ).to_polars()
    assert (row["same"].item(), row["tool_calls"][0][1]["result"]) == (1, "Ohio")
    offered = [list(tool["function"]["parameters"]["properties"]) for tool in endpoint.requests[0]["tools"]]
    assert offered == [["text"], ["state"]]
    assert "PRIVATE" not in json.dumps(endpoint.requests)
    ek.score(row, ["groundedness"], judge=endpoint.model, mapping={"context": "final_state.notes"})
    assert "PRIVATE" in json.dumps(endpoint.requests[-1])


def test_without_a_setup_a_tools_state_parameter_is_the_models(endpoint):
    def tax(state):
        return state

    ek.respond(ROWS[:1], ek.Agent(endpoint.model, tools=[tax]))
    assert list(endpoint.requests[0]["tools"][0]["function"]["parameters"]["properties"]) == ["state"]


def test_states_with_different_keys_reach_evaluators_as_dicts():
    target = ek.Target(lambda query: "A", setup=lambda query: {query: None})
    has_own = ek.evaluator(lambda query, final_state: final_state == {query: None}, name="own")
    assert ek.evaluate(ROWS, [has_own], target=target).to_polars()["own"].to_list() == [1] * 4


def test_a_failure_at_any_step_is_the_rows_error_and_what_was_set_up_is_torn_down():
    ended = []

    def teardown(state):
        ended.append(state[0])
        return object() if state == [4] else 1 / (state[0] - 3)

    target = ek.Target(
        lambda query, state: 1 / (state[0] - 2),
        setup=lambda start: [start + 0 // (start - 1)],
        teardown=teardown,
    )
    errors = ek.respond(ROWS, target)["target_error"].to_list()
    starts = [
        "setup raised Zero",
        "lambda raised Zero",
        "teardown raised Zero",
        "The final state cannot be stored",
    ]
    assert all(error.startswith(start) for error, start in zip(errors, starts, strict=True))
    assert sorted(ended) == [2, 3, 4]


def test_a_resume_starts_an_unfinished_conversation_again_and_keeps_a_finished_one(endpoint):
    opened, closed = [], []

    def setup(scenario):
        opened.append(scenario)
        return {"seen": []}

    endpoint.reply = user
    endpoint.refuse(
        "insufficient_quota", times=1, when=lambda body: "Second" in str(body) and len(body["messages"]) > 2
    )
    target = ek.Target(add, setup=setup, teardown=lambda state: closed.append(1), concurrency=1)
    data = ek.Simulation(pl.DataFrame({"scenario": ["First", "Second"]}), user=endpoint.model, max_turns=2)
    run = ek.evaluate(
        data, [ek.evaluator(lambda final_state: len(final_state["seen"]) == 2, name="both")], target=target
    )
    assert (run.status, len(closed)) == ("partial", 2)
    assert run.resume().to_polars()["both"].to_list() == [1, 1]
    assert (opened, len(closed)) == (["First", "Second", "Second"], 3)


def test_a_chat_keeps_one_state_until_it_ends():
    ended = []
    chat = Chat(ek.Target(add, setup=lambda: {"seen": []}, teardown=ended.append))
    chat.say("a")
    chat.say("b")
    chat.end()
    assert ended == [{"seen": ["a", "b"]}]


def test_wrong_settings_are_refused_before_any_call():
    with pytest.raises(MappingError, match="Did you mean 'start'"):
        ek.respond(ROWS, ek.Target(add, setup=lambda strat: {}))
    with pytest.raises(SettingError, match="needs a state"):
        ek.respond(ROWS, add)
    with pytest.raises(SettingError, match="do not call it"):
        ek.Target(add, setup={"seen": []})


def test_a_setup_that_yields_is_refused():
    def fixture():
        yield {}

    for setup in (fixture, contextmanager(fixture)):
        with pytest.raises(SettingError, match="Return the state instead"):
            ek.Target(add, setup=setup)


def test_expected_states_with_different_keys_match_although_the_frame_pads_them():
    def same(final_state, expected_state) -> bool:
        return final_state == expected_state

    final = {"a": {"A": [{"x": 1}]}, "b": {"B": 2, "note": None}, "c": {"B": 2, "note": "left over"}}
    expected = [{"A": [{"x": 1}]}, {"B": 2, "note": None}, {"B": 2}]
    rows = pl.DataFrame([{"query": q, "expected_state": e} for q, e in zip(final, expected, strict=True)])
    run = ek.evaluate(rows, [same], target=ek.Target(str.upper, setup=lambda query: final[query]))
    assert run.to_polars()["same"].to_list() == [1, 1, 0]


def test_one_state_for_rows_that_do_not_overlap_stops_the_work():
    shared = {"seen": []}

    async def setup(start):
        await asyncio.sleep(0.1 * (start - 1))
        return shared

    answered = ek.respond(ROWS[:2], ek.Target(add, setup=setup))
    assert "same state" in answered["target_error"][1]
    assert shared == {"seen": ["a"]}
