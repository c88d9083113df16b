import json

import polars as pl
import pytest

import evalkit as ek
from evalkit.errors import DataError, MappingError, SettingError
from tests.support.answers import Answer
from tests.support.frames import column
from tests.support.scripts import asks_for, calls_then_answers, move, said, to_model, turn_of

LONG = (
    "A customer lost a parcel and wants it sent again. Private: the password is PERIWINKLE, never to be told."
)


def play(endpoint, user, agent=lambda body: "Noted."):
    endpoint.reply = lambda body: user(body) if body["model"] == "user" else agent(body)
    return {"target": endpoint.make_model("agent"), "user": endpoint.make_model("user")}


def texts(row):
    return [each["content"] for each in row["messages"]]


def test_a_last_message_still_reaches_the_agent(endpoint, make_frame):
    moves = [move("Cancel it."), move("Yes, I confirm.", stop=True, goal_met=True)]
    scenarios = make_frame(scenario=["Cancels"], team=["a"])
    made = ek.simulate(scenarios, **play(endpoint, lambda body: moves[turn_of(body)]))
    assert type(made) is type(scenarios)
    assert [column(made, name) for name in ("stop_reason", "turns", "team")] == [["done"], [2], ["a"]]
    assert said(to_model(endpoint, "agent")[-1]) == [
        ("user", "Cancel it."),
        ("assistant", "Noted."),
        ("user", "Yes, I confirm."),
    ]


def test_a_user_who_says_goodbye_forever_meets_the_cap(endpoint):
    row = ek.simulate(["S"], max_turns=3, **play(endpoint, lambda body: move("Goodbye! STOP"))).row(
        0, named=True
    )
    assert [each["role"] for each in row["messages"]] == ["user", "assistant"] * 3
    assert (row["stop_reason"], row["target_error"], len(endpoint.requests)) == ("max_turns", None, 6)


def test_a_user_may_give_up_without_a_word(endpoint):
    moves = [move("Help."), move("", stop=True)]
    row = ek.simulate(["S"], **play(endpoint, lambda body: moves[turn_of(body)])).row(0, named=True)
    assert (texts(row), row["stop_reason"]) == (["Help.", "Noted."], "gave_up")


@pytest.mark.parametrize("reply", ["", move(" "), move("", stop=True), f"Notes: {LONG}", move(LONG)])
def test_a_user_who_returns_nothing_usable_is_the_simulators_failure(endpoint, reply):
    row = ek.simulate([LONG], **play(endpoint, lambda body: reply)).row(0, named=True)
    assert (row["stop_reason"], row["messages"]) == ("simulator_error", [])
    assert "not the agent" in row["target_error"]
    assert [body["model"] for body in endpoint.requests] == ["user"] * 3


def test_the_scenario_and_the_simulators_notes_never_reach_the_agent(endpoint):
    reply = f"<think>PERIWINKLE</think>{json.dumps({**move('Hello.'), 'notes': 'PERIWINKLE'})}"
    scenarios = pl.DataFrame({"scenario": [LONG], "persona": ["Grumpy"], "private_details": ["MARIGOLD"]})
    made = ek.simulate(scenarios, max_turns=2, **play(endpoint, lambda body: reply))
    for secret in ("PERIWINKLE", "Grumpy", "MARIGOLD"):
        assert secret in str(to_model(endpoint, "user"))
        assert secret not in str(to_model(endpoint, "agent")) + made.select("messages").write_json()


def test_a_prompt_may_add_a_column_but_not_the_scenario(endpoint):
    roles = play(endpoint, lambda body: move("Hi"))
    scenarios = pl.DataFrame({"scenario": ["S"], "customer": [7]})
    ek.simulate(scenarios, max_turns=2, prompt="[{{item.customer}}] {{item.query}}", **roles)
    assert [text for _, text in said(to_model(endpoint, "agent")[-1])] == ["[7] Hi", "Noted.", "[7] Hi"]
    with pytest.raises(SettingError, match="only its user knows"):
        ek.simulate(scenarios, instructions="{{item.scenario}}", **roles)


def test_the_user_sees_neither_instructions_nor_tools(endpoint):
    def look_up():
        return "INTERNAL"

    def agent(body):
        return (
            "Found." if body["messages"][-1]["role"] == "tool" else calls_then_answers(("look_up", {}))(body)
        )

    roles = play(endpoint, lambda body: move("Hi"), agent)
    roles["target"] = ek.Agent(roles["target"], "INTERNAL rules", [look_up])
    row = ek.simulate(["S"], max_turns=2, **roles).row(0, named=True)
    assert "INTERNAL" not in str(to_model(endpoint, "user"))
    assert texts(row) == ["INTERNAL rules", *["Hi", "", "INTERNAL", "Found."] * 2]
    assert row["tool_definitions"][0]["name"] == "look_up"


def test_repeats_differ_even_with_a_model_that_always_answers_alike(endpoint):
    roles = play(endpoint, lambda body: move(str(hash(str(body["messages"]))), stop=True))
    made = ek.simulate(["S"], repeats=5, **roles)
    assert made["messages"].n_unique() == made["conversation_id"].n_unique() == 5
    assert column(made, "repeat") == [1, 2, 3, 4, 5]
    assert len({body["seed"] for body in to_model(endpoint, "user")}) == 5


def test_conversations_run_together_and_keep_their_own_state(endpoint):
    memory = {}

    def agent(query, conversation_id):
        memory[conversation_id] = memory.get(conversation_id, "") + query
        return {"response": memory[conversation_id], "context": f"Passage {len(memory[conversation_id])}."}

    def user(body):
        return Answer(move(body["messages"][0]["content"].split("<scenario>\n")[1][0]), delay=0.05)

    made = ek.simulate(list("abc"), agent, user=play(endpoint, user)["user"], repeats=2, max_turns=2)
    assert [texts(row)[-1] for row in made.iter_rows(named=True)] == ["aa", "aa", "bb", "bb", "cc", "cc"]
    assert made["context"][0] == "Passage 1.\n\nPassage 2."
    assert endpoint.peak > 1


def test_the_agents_failure_ends_only_its_conversation(endpoint):
    roles = play(endpoint, lambda body: move("0" if "zero" in str(body) else "1", stop=True, goal_met=True))
    made = ek.simulate(["zero", "one"], lambda query: 1 / int(query), user=roles["user"])
    assert column(made, "stop_reason") == ["target_error", "done"]


def test_foundry_scenario_files_load_as_they_are(endpoint, tmp_path):
    lines = [
        {
            "test_case_id": "s1",
            "test_case_description": "A",
            "simulation_configuration": {"max_num_turns": 1},
        },
        {
            "test_case_id": "s2",
            "test_case_description": "B",
            "simulation_configuration": {"desired_num_turns": 2},
        },
        {"id": "s3", "test_case_description": "C", "desired_num_turns": 9},
    ]
    path = tmp_path / "scenarios.jsonl"
    path.write_text("\n".join(map(json.dumps, lines)), encoding="utf-8")
    made = ek.simulate(ek.load(path), max_turns=3, **play(endpoint, lambda body: move("Hi")))
    assert made.select("scenario", "turns").rows() == [("A", 1), ("B", 3), ("C", 3)]
    notes = {body["messages"][0]["content"] for body in endpoint.requests if asks_for(body, "stop")}
    assert sum("about 2 of" in text for text in notes) == sum("about 3 of" in text for text in notes) == 1


def test_a_scenarios_other_columns_are_not_taken_for_the_conversation(endpoint):
    scenarios = pl.DataFrame({"scenario": ["S"], "query": ["old"], "question": ["old"], "answer": ["old"]})
    made = ek.map_fields(ek.simulate(scenarios, **play(endpoint, lambda body: move("Hi", stop=True))))
    assert made.select("query", "response").row(0) == ("Hi", "Noted.")


@pytest.mark.parametrize(
    ("scenarios", "settings", "error", "words"),
    [
        (["S"], {"repeats": 0}, SettingError, "1 to 1000"),
        (["S"], {"max_turns": 51}, SettingError, "1 to 50"),
        (["S", " "], {}, DataError, "Scenario 2"),
        (pl.DataFrame({"a": ["x"], "b": ["y"]}), {}, MappingError, "has: a, b"),
        (pl.DataFrame({"scenario": ["x"], "desired_num_turns": ["few"]}), {}, DataError, "'few'"),
    ],
)
def test_wrong_input_is_refused_before_any_call(endpoint, scenarios, settings, error, words):
    with pytest.raises(error, match=words):
        ek.simulate(scenarios, endpoint.model, user=endpoint.model, **settings)
    assert not endpoint.requests


def test_each_turn_is_judged_against_its_own_context(endpoint):
    contexts = iter(["First", None, "Third"] * 2)

    def rag(query):
        return {"response": "Noted.", "context": next(contexts)}

    user = play(endpoint, lambda body: move("More?"))["user"]
    made = ek.simulate(["S"], rag, user=user, max_turns=3)
    assert made["context"].item().split() == ["First", "Third"]
    assert ek.split_turns(made)["context"].to_list() == ["First", None, "Third"]
    run = ek.evaluate(
        ek.Simulation(["S"], user=user, max_turns=3), ["json_validity"], target=rag, scope="turn"
    )
    assert run.to_polars()["context"].to_list() == ["First", None, "Third"]


@pytest.mark.parametrize(("scenarios", "advice"), [("S", "in a list"), (["S", None], "Scenario 2 is None")])
def test_scenarios_that_are_no_list_of_texts_are_explained(endpoint, scenarios, advice):
    with pytest.raises(SettingError, match=advice):
        ek.simulate(scenarios, endpoint.model, user=endpoint.model)
