"""The widgets, worked without a browser."""

import json
import os
import threading
from pathlib import Path

import ipywidgets as w
import pytest
from ipywidgets.embed import embed_data

import evalkit as ek
from evalkit.evaluation import active_runs
from tests.widgets.driver import WidgetDriver

KEY = "sk-typed-0123456789"


def with_typed_judge(endpoint, key=KEY):
    driver = WidgetDriver(ek.wizard("support.csv"))
    driver.click("Evaluators", "LLM judge")
    for label, value in {"Endpoint": endpoint.url, "API key": key, "Model name": "judge"}.items():
        driver.set(label, value)
    driver.set("Preset", ())
    driver.set("fluency", True)
    return driver


def test_answers_are_kept_when_going_back(cells, endpoint):
    driver = with_typed_judge(endpoint)
    driver.set("1 to 5, passes ≥", 4)
    before = driver.wizard.spec
    driver.click("Target", "Traces", "Next", "Back", "Dataset", "Evaluators")
    assert driver.wizard.spec == before
    assert (driver.find("Model name").value, driver.find("1 to 5, passes ≥").value) == ("judge", 4)


def test_a_typed_key_is_in_no_widget_code_or_spec(cells, endpoint):
    driver = with_typed_judge(endpoint)
    driver.set("Endpoint", f"{endpoint.url}?api-key={KEY}")
    assert "holds a credential" in driver.text
    assert KEY not in json.dumps(embed_data([driver.wizard]))
    driver.click("Review", "Save the spec", "Save", "Submit")
    assert KEY not in driver.wizard.python + Path("support.yaml").read_text("utf-8")
    assert ek.Spec.load("support.yaml") == driver.wizard.spec
    assert {headers["authorization"] for headers in endpoint.headers} == {f"Bearer {KEY}"}


def test_a_run_is_resumed_after_a_restart_with_the_key_typed_again(cells, endpoint):
    endpoint.refuse("invalid_api_key", when=lambda _: endpoint.headers[-1]["authorization"] == "Bearer wrong")
    driver = with_typed_judge(endpoint, "wrong")
    driver.click("Review", "Submit")
    variable = driver.wizard.spec.judge.api_key_env
    del os.environ[variable]
    active_runs._STARTED.clear()
    driver = WidgetDriver(ek.wizard())
    driver.click("Evaluations", "support")
    driver.set("Key of the judge (judge)", KEY)
    driver.click("Resume")
    assert driver.wizard.run.status == "completed"


def test_a_run_is_repeated_after_a_restart_with_the_notebooks_model(cells, endpoint):
    model = cells["model"]
    ek.evaluate(
        ek.Synthetic("Returns", model=model, rows=2), ["fluency"], judge=model, target=model, name="old"
    )
    active_runs._STARTED.clear()
    driver = WidgetDriver(ek.wizard())
    driver.click("Evaluations", "old", "Run again", "Start")
    assert ek.runs()["status"].to_list() == ["completed"] * 2
    assert {headers["authorization"] for headers in endpoint.headers} == {"Bearer test-key"}


def test_runs_are_compared_and_deleted_only_when_confirmed(cells, endpoint):
    runs = [
        ek.evaluate(name, ["f1", "fluency"], judge=cells["model"])
        for name in ("support.csv", "support_v2.csv")
    ]
    driver = WidgetDriver(ek.wizard())
    driver.click("Evaluations")
    for run in reversed(runs):
        driver.set(f"Select {run.id}", True)
    driver.click("Compare")
    assert driver.wizard.runs == runs and "Change in mean" in driver.text
    driver.click("support", "Delete", "Keep")
    assert ek.runs().height == 2
    driver.click("Delete")
    driver.set("Delete the cached verdicts too", True)
    driver.click("Delete for good")
    assert ek.runs()["name"].to_list() == ["support_v2"] and driver.wizard.run is None
    assert ek.estimate("support.csv", ["fluency"], judge=cells["model"]).requests > 0


def test_an_export_replaces_no_file_unasked(cells):
    ek.evaluate("support.csv", ["f1"])
    before = Path("support.csv").read_bytes()
    driver = WidgetDriver(ek.wizard())
    driver.click("Evaluations", "support", "Export")
    driver.set("File", "support.csv")
    driver.click("Save")
    assert "exists" in driver.text and Path("support.csv").read_bytes() == before
    driver.set("Replace", True)
    driver.click("Save")
    assert "f1_passed" in ek.load("support.csv").columns


def test_errors_appear_in_place(cells):
    Path("broken.jsonl").write_text('{"query": "a"}\n{"query": \n{"query": "b"}\n', encoding="utf-8")
    driver = WidgetDriver(ek.wizard("broken.jsonl"))
    driver.click("Data")
    assert "line 2" in driver.text.lower()
    driver.set("Path", "nowhere.csv")
    assert "There is no file" in driver.text
    driver.set("Path", "support.csv")
    driver.click("Evaluators")
    driver.set("1 to 5, passes ≥", 9)
    assert "cannot be its threshold" in driver.text and driver.find("1 to 5, passes ≥").value == 3


def test_reading_options_reach_the_spec(cells):
    Path("late.csv").write_text("query,response\nA,B\nquestion,answer\nWhy?,So.\n", encoding="utf-8")
    driver = WidgetDriver(ek.wizard("late.csv"))
    driver.click("Data", "Reading options")
    driver.set("Header row (0: find it)", 3)
    assert (
        driver.wizard.spec.data == ek.File("late.csv", header_row=3)
        and "header_row=3" in driver.wizard.python
    )


def test_slow_work_does_not_hold_the_click_and_is_not_started_twice(cells):
    release, asked = threading.Event(), []

    def slow(query):
        asked.append(query)
        return release.wait(60) and "So."

    driver = WidgetDriver(ek.wizard("support.csv", target=slow, judge=cells["model"]))
    driver.click("Review")
    for _ in range(2):
        driver.find("Try on 5 rows").click()
    assert "Trying" in driver.text
    release.set()
    driver.settle()
    assert len(asked) == 5 and "So." in driver.text


def test_leaving_a_step_closes_its_widgets(cells):
    driver = WidgetDriver(ek.wizard("support.csv"))
    driver.click("Review", "Target")
    before = len(w.widgets.widget._instances)
    driver.click("Data", "Fields", "Evaluators", "Review", "Target")
    assert len(w.widgets.widget._instances) == before


def test_the_playground_keeps_one_conversation_and_survives_a_failure(cells):
    seen = []

    def agent(messages, conversation_id):
        seen.append((len(messages), conversation_id))
        return f"Reply {1 // len(messages[-1]['content'].strip('!'))}"

    driver = WidgetDriver(ek.playground(agent, judge=cells["model"]))
    for text in ("Hi", "!", "More"):
        driver.set("Message", text)
        driver.click("Send")
        assert ("ZeroDivisionError" in driver.text) == (driver.find("Message").value == "!") == (text == "!")
    assert [count for count, _ in seen] == [1, 3, 3] and len({name for _, name in seen}) == 1
    driver.click("Score the replies")
    assert driver.text.count('class="ek-row"') == 2 and ek.runs().is_empty()


def test_wrong_arguments_are_refused_at_once(cells):
    with pytest.raises(ek.EvalkitError, match="not a list"):
        ek.wizard([1, 2])
    with pytest.raises(ek.EvalkitError, match="cannot be a target"):
        ek.wizard(target=3)
