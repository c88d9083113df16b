import polars as pl

import evalkit as ek
from tests.widgets.driver import WidgetDriver

ROWS = pl.DataFrame(
    {"query": [f"q{n}" for n in range(40)], "response": ["yes"] * 30 + ["no"] * 10, "ground_truth": "yes"}
).with_columns(topic=pl.Series(["tents"] * 30 + ["kayaks"] * 10))


def opened(run, *clicks):
    driver = WidgetDriver(ek.wizard())
    driver.click("Evaluations", run.name, *clicks)
    return driver


def test_a_run_with_errors_leads_with_them_and_does_not_say_that_no_row_failed(cells):
    def down(query):
        raise ConnectionError("The shop is down")

    driver = opened(ek.evaluate(ROWS, ["f1"], target=down))
    assert driver.text.index("The shop is down") < driver.text.index("Not measured")
    driver.click("Failures")
    assert "No row failed" not in driver.text and "40 rows could not be fully scored" in driver.text


def test_a_gate_is_tried_by_slice_and_leaves_no_verdict_behind(cells):
    driver = opened(ek.evaluate(ROWS, ["f1"]), "Gate")
    driver.set("Least pass rate", "70%")
    driver.click("Check")
    assert "Gate passed" in driver.text
    driver.set("In each slice of", "topic")
    assert "Gate passed" not in driver.text
    driver.click("Check")
    assert "Gate failed" in driver.text and "kayaks" in driver.text
    assert ek.evaluate(ROWS, ["f1"]).check(baseline="frame")


def test_the_overview_has_the_runs_own_gate_pass_k_and_a_breakdown(cells):
    spec = ek.Spec(ROWS, ["f1"], target=lambda query: "no", attempts=2, gate={"min_pass_rate": 0.9})
    driver = opened(ek.evaluate(spec))
    assert "Gate failed" in driver.text and "pass^2 0%" in driver.text
    driver.set("Break down by", "topic")
    assert "Breakdown by topic" in driver.text


def test_opening_a_run_whose_regression_was_accepted_leaves_it_the_baseline(cells):
    good = ek.evaluate(ROWS, ["f1"])
    worse = ek.evaluate(ROWS, ["f1"], target=lambda query: "no", name="worse", gate={"baseline": good.id})
    assert worse.check(baseline=False)
    assert "Gate failed" in opened(worse).text
    assert ek.runs().filter(id=worse.id)["gate"].item() == "passed"


def test_the_rows_on_show_are_added_to_a_dataset_once(cells):
    driver = opened(ek.evaluate(ROWS, ["f1"]), "Rows")
    driver.set("Outcome", "failed")
    driver.click("Add these rows to a dataset", "Add 10 rows")
    assert "Added 10 new rows to regressions" in driver.text
    driver.click("Add 10 rows")
    assert "Added 0 new rows" in driver.text
    assert ek.Dataset("regressions").to_polars()["topic"].to_list() == ["kayaks"] * 10


def test_the_message_at_fault_is_marked_in_rows_but_not_while_labelling(cells):
    @ek.evaluator
    def discreet(response: str) -> bool:
        return "4111" not in response

    said = ["Hi", "Card 4111", "Thanks", "Bye"]
    talk = [
        {"role": role, "content": text} for role, text in zip(["user", "assistant"] * 2, said, strict=True)
    ]
    driver = opened(ek.evaluate(pl.DataFrame({"messages": [talk]}), [discreet]), "Rows")
    assert "First at fault: discreet" in driver.text
    driver.click("Check the judge")
    assert "Card 4111" in driver.text and "at fault" not in driver.text


def test_a_gates_pass_rate_may_be_full_width_and_a_wrong_one_names_no_argument(cells):
    driver = opened(ek.evaluate(ROWS, ["f1"]), "Gate")
    for typed, said in {"７０％": "Gate passed", "70": ">Write a pass rate as 90% or 0.9, not '70'."}.items():
        driver.set("Least pass rate", typed)
        driver.click("Check")
        assert said in driver.text


def test_an_unknown_ending_of_an_export_is_told_of_html_too(cells):
    driver = opened(ek.evaluate(ROWS, ["f1"]), "Export")
    driver.set("File", "report.docx")
    driver.click("Save")
    assert "End its name in .html, .csv" in driver.text


def test_labelling_says_when_agreement_can_be_shown_and_asks_for_no_more_rows_than_exist(cells):
    text = opened(ek.evaluate(ROWS.head(12), ["f1"]), "Check the judge").text
    assert "once you have labelled 10." in text and "Aim for" not in text


def test_a_gate_that_asks_nothing_of_the_scores_is_not_passed(cells):
    driver = opened(ek.evaluate(ROWS.tail(10), ["f1"]), "Gate", "Check")
    assert "Gate passed" not in driver.text and "Give a least pass rate" in driver.text
