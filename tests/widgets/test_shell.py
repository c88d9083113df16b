"""The widgets, worked without a browser."""

import json
import os
import threading
from pathlib import Path

import ipywidgets as w
import pytest
from ipywidgets.embed import embed_data

import evalkit as ek
from evalkit.evaluation import active_runs as workers
from evalkit.widgets.lab import copy_notebook
from tests.widgets.hands import Hands

KEY = "sk-typed-0123456789"


def with_typed_judge(endpoint, key=KEY):
    hands = Hands(ek.wizard("support.csv"))
    hands.click("Evaluators", "LLM judge")
    for label, value in {"Endpoint": endpoint.url, "API key": key, "Model name": "judge"}.items():
        hands.set(label, value)
    hands.set("Preset", ())
    hands.set("fluency", True)
    return hands


def test_answers_are_kept_when_going_back(cells, endpoint):
    hands = with_typed_judge(endpoint)
    hands.set("1 to 5, passes ≥", 4)
    before = hands.wizard.spec
    hands.click("Target", "Traces", "Next", "Back", "Dataset", "Evaluators")
    assert hands.wizard.spec == before
    assert (hands.find("Model name").value, hands.find("1 to 5, passes ≥").value) == ("judge", 4)


def test_a_typed_key_is_in_no_widget_code_or_spec(cells, endpoint):
    hands = with_typed_judge(endpoint)
    hands.set("Endpoint", f"{endpoint.url}?api-key={KEY}")
    assert "holds a credential" in hands.text
    assert KEY not in json.dumps(embed_data([hands.wizard]))
    hands.click("Review", "Save the spec", "Save", "Submit")
    assert KEY not in hands.wizard.python + Path("support.yaml").read_text("utf-8")
    assert ek.Spec.load("support.yaml") == hands.wizard.spec
    assert {headers["authorization"] for headers in endpoint.headers} == {f"Bearer {KEY}"}


def test_a_run_is_resumed_after_a_restart_with_the_key_typed_again(cells, endpoint):
    endpoint.refuse("invalid_api_key", when=lambda _: endpoint.headers[-1]["authorization"] == "Bearer wrong")
    hands = with_typed_judge(endpoint, "wrong")
    hands.click("Review", "Submit")
    variable = hands.wizard.spec.judge.api_key_env
    del os.environ[variable]
    workers._STARTED.clear()
    hands = Hands(ek.wizard())
    hands.click("Evaluations", "support")
    hands.set(variable, KEY)
    hands.click("Resume")
    assert hands.wizard.run.status == "completed"


def test_a_run_is_repeated_after_a_restart_with_the_notebooks_model(cells, endpoint):
    model = cells["model"]
    ek.evaluate(
        ek.Synthetic("Returns", model=model, rows=2), ["fluency"], judge=model, target=model, name="old"
    )
    workers._STARTED.clear()
    hands = Hands(ek.wizard())
    hands.click("Evaluations", "old", "Run again", "Start")
    assert ek.runs()["status"].to_list() == ["completed"] * 2
    assert {headers["authorization"] for headers in endpoint.headers} == {"Bearer test-key"}


def test_runs_are_compared_and_deleted_only_when_confirmed(cells, endpoint):
    runs = [
        ek.evaluate(name, ["f1", "fluency"], judge=cells["model"])
        for name in ("support.csv", "support_v2.csv")
    ]
    hands = Hands(ek.wizard())
    hands.click("Evaluations")
    for run in reversed(runs):
        hands.set(f"Select {run.id}", True)
    hands.click("Compare")
    assert hands.wizard.runs == runs and "Mean, before" in hands.text
    hands.click("support", "Delete", "Keep")
    assert ek.runs().height == 2
    hands.click("Delete")
    hands.set("Delete the cached verdicts too", True)
    hands.click("Delete for good")
    assert ek.runs()["name"].to_list() == ["support_v2"] and hands.wizard.run is None
    assert ek.estimate("support.csv", ["fluency"], judge=cells["model"]).requests > 0


def test_an_export_replaces_no_file_unasked(cells):
    ek.evaluate("support.csv", ["f1"])
    before = Path("support.csv").read_bytes()
    hands = Hands(ek.wizard())
    hands.click("Evaluations", "support", "Export")
    hands.set("File", "support.csv")
    hands.click("Save")
    assert "exists" in hands.text and Path("support.csv").read_bytes() == before
    hands.set("Replace", True)
    hands.click("Save")
    assert "f1_passed" in ek.load("support.csv").columns


def test_errors_appear_in_place(cells):
    Path("broken.jsonl").write_text('{"query": "a"}\n{"query": \n{"query": "b"}\n', encoding="utf-8")
    hands = Hands(ek.wizard("broken.jsonl"))
    hands.click("Data")
    assert "line 2" in hands.text.lower()
    hands.set("Path", "nowhere.csv")
    assert "There is no file" in hands.text
    hands.set("Path", "support.csv")
    hands.click("Evaluators")
    hands.set("1 to 5, passes ≥", 9)
    assert "cannot be its threshold" in hands.text and hands.find("1 to 5, passes ≥").value == 3


def test_reading_options_reach_the_spec(cells):
    Path("late.csv").write_text("query,response\nA,B\nquestion,answer\nWhy?,So.\n", encoding="utf-8")
    hands = Hands(ek.wizard("late.csv"))
    hands.click("Data", "Reading options")
    hands.set("Header row (0: find it)", 3)
    assert hands.wizard.spec.data.rows() == [("Why?", "So.")] and "header_row=3" in hands.wizard.python


def test_slow_work_does_not_hold_the_click_and_is_not_started_twice(cells):
    release, asked = threading.Event(), []

    def slow(query):
        asked.append(query)
        return release.wait(60) and "So."

    hands = Hands(ek.wizard("support.csv", target=slow, judge=cells["model"]))
    hands.click("Review")
    for _ in range(2):
        hands.find("Try on 5 rows").click()
    assert "Trying" in hands.text
    release.set()
    hands.settle()
    assert len(asked) == 5 and "So." in hands.text


def test_leaving_a_step_closes_its_widgets(cells):
    hands = Hands(ek.wizard("support.csv"))
    hands.click("Review", "Target")
    before = len(w.widgets.widget._instances)
    hands.click("Data", "Fields", "Evaluators", "Review", "Target")
    assert len(w.widgets.widget._instances) == before


def test_the_playground_keeps_one_conversation_and_survives_a_failure(cells):
    seen = []

    def agent(messages, conversation_id):
        seen.append((len(messages), conversation_id))
        return f"Reply {1 // len(messages[-1]['content'].strip('!'))}"

    hands = Hands(ek.playground(agent, judge=cells["model"]))
    for text in ("Hi", "!", "More"):
        hands.set("Message", text)
        hands.click("Send")
        assert ("ZeroDivisionError" in hands.text) == (hands.find("Message").value == "!") == (text == "!")
    assert [count for count, _ in seen] == [1, 3, 3] and len({name for _, name in seen}) == 1
    hands.click("Score the replies")
    assert hands.text.count('class="ek-row"') == 2 and ek.runs().is_empty()


def test_wrong_arguments_are_refused_at_once(cells):
    with pytest.raises(ek.EvalkitError, match="not a list"):
        ek.wizard([1, 2])
    with pytest.raises(ek.EvalkitError, match="cannot be a target"):
        ek.wizard(target=3)


def test_the_lab_command_never_overwrites_a_notebook(cells):
    copy_notebook()
    notebook = Path("wizard.ipynb")
    assert "ek.wizard()" in notebook.read_text("utf-8")
    notebook.write_text("mine", "utf-8")
    copy_notebook()
    assert notebook.read_text("utf-8") == "mine"
