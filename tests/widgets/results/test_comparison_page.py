from contextlib import suppress
from dataclasses import replace

import polars as pl

import evalkit as ek
from tests.widgets.driver import WidgetDriver


def test_a_comparison_names_the_winner_and_shows_what_differs(cells, endpoint):
    endpoint.reply = lambda body: "In 30 days" if "policy" in str(body) else "In 90 years"
    rows = pl.DataFrame(
        {"query": [f"q{n}" for n in range(12)], "ground_truth": "In 30 days", "topic": ["a", "b"] * 6}
    )
    runs = [
        ek.evaluate(rows, ["f1"], target=ek.Agent(cells["model"], f"Follow the {what}."), name=what)
        for what in ("policy", "mood")
    ]
    driver = WidgetDriver(ek.wizard())
    driver.wizard.open_runs(runs)
    driver.settle()
    assert "Winner: policy, which is better on f1." in driver.text
    assert "Follow the <ins>mood</ins>." in driver.text and "In <del>30 days</del>" in driver.text
    assert driver.find("12 broken rows")
    driver.set("Baseline", runs[1])
    driver.set("Break down by", "topic")
    assert (
        "Winner: policy" in driver.text and driver.find("12 fixed rows") and "<th>topic</th>" in driver.text
    )


def test_a_judge_is_asked_which_answers_are_better(cells, endpoint):
    runs = [
        ek.evaluate(name, ["fluency"], judge=cells["model"]) for name in ("support.csv", "support_v2.csv")
    ]
    driver = WidgetDriver(ek.wizard())
    driver.wizard.open_runs(runs)
    driver.settle()
    sent = len(endpoint.headers)
    driver.click("Ask a judge which answers are better")
    driver.set("What makes an answer better", "Which is more polite?")
    assert len(endpoint.headers) == sent
    driver.click("Ask the judge")
    assert len(endpoint.headers) > sent
    assert repr(ek.prefer(*runs, judge=cells["model"], question="Which is more polite?")) in driver.text
    driver.set("What makes an answer better", "Which is shorter?")
    assert "Baseline's answer" not in driver.text.partition("both orders")[2]


def test_a_preference_stops_at_its_budget(cells, endpoint):
    cells["model"] = replace(cells["model"], price=(1000, 1000))
    driver = WidgetDriver(ek.wizard())
    driver.wizard.open_runs([ek.evaluate(name, ["f1"]) for name in ("support.csv", "support_v2.csv")])
    driver.settle()
    driver.click("Ask a judge which answers are better")
    driver.set("Budget in $ (0: none)", 0.01)
    driver.click("Ask the judge")
    assert "The budget of $0.01 is reached" in driver.text and not endpoint.headers


def test_runs_that_stopped_before_any_row_are_not_compared(cells, endpoint):
    endpoint.refuse("invalid_api_key")
    rows = ek.Synthetic("Returns", model=cells["model"], rows=2)
    runs = ek.evaluate(rows, ["json_validity"], target=[cells["bot"], cells["model"]], wait=False)
    for run in runs:
        with suppress(ek.EvalkitError):
            run.wait()
    driver = WidgetDriver(ek.wizard())
    driver.wizard.open_runs(runs)
    driver.settle()
    assert "To resume a run that stopped" in driver.text and "no rows to compare" in driver.text


def test_a_comparison_says_why_a_run_is_partial(cells):
    def flaky(query):
        if query == "q1":
            raise ConnectionError("The shop is down")
        return "yes"

    rows = pl.DataFrame({"query": ["q1", "q2"], "ground_truth": "yes"})
    driver = WidgetDriver(ek.wizard())
    driver.wizard.open_runs(ek.evaluate(rows, ["f1"], target=[cells["bot"], flaky]))
    driver.settle()
    assert "The shop is down" in driver.text and "To resume a run" in driver.text
