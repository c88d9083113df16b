import time

import polars as pl
import pytest

import evalkit as ek
from evalkit.widgets.results import labels_tab
from tests.widgets.driver import WidgetDriver


@pytest.fixture
def labelling(cells):
    rows = pl.DataFrame(
        {"response": ["yes one", "yes two", "no"], "ground_truth": "yes", "human": "humanverdict"}
    )
    run = ek.evaluate(rows, ["f1"], name="few")
    driver = WidgetDriver(ek.wizard())
    driver.click("Evaluations", "few", "Check the judge")
    return run, driver


def test_a_double_click_gives_one_label(labelling, monkeypatch):
    run, driver = labelling
    monkeypatch.setattr(labels_tab, "_READING_SECONDS", 2)
    before = driver.text.partition("ek-detail")[2].partition("labelled")[0][:-40]
    driver.find("Pass").click()
    while before in driver.text:
        time.sleep(0.01)
    driver.click("Pass")
    assert len(run.labels("f1")) == 1


def test_no_other_column_stands_beside_a_row_that_is_judged_blind(labelling):
    text = labelling[1].text
    assert "Ground truth" in text and "humanverdict" not in text


def test_rows_are_labelled_by_keyboard_and_the_disagreements_show_the_reasons(labelling):
    run, driver = labelling
    driver.set("Label by keyboard", "p")
    driver.set("Label by keyboard", "u")
    for _ in range(3):
        driver.set("Reason (optional)", "Too curt")
        driver.set("Label by keyboard", "f")
    assert run.label_table()["label", "reason"].rows() == [("fail", "Too curt")] * 3
    assert driver.find("Reason (optional)").value == ""
    driver.click("Show disagreements")
    assert "2 disagreements" in driver.text and driver.text.count("Too curt") == 2


def test_the_judge_is_aligned_with_the_labels(cells):
    run = ek.evaluate("support.csv", ["fluency"], judge=cells["model"])
    driver = WidgetDriver(ek.wizard())
    driver.click("Evaluations", "support", "Check the judge", "Align the judge with the labels", "Align")
    assert "Label some rows first" in driver.text
    for row in range(30):
        run.label("fluency", row, row % 3 > 0)
    driver.click("Align")
    assert "fluency, on 30 labels" in driver.text


def test_aligning_stops_at_its_budget(cells, endpoint):
    judge = ek.Model("dear", base_url=endpoint.url, api_key="test-key", price=(1000, 1000))
    run = ek.evaluate("support.csv", ["fluency"], judge=judge)
    for row in range(30):
        run.label("fluency", row, row % 3 > 0)
    sent, driver = len(endpoint.headers), WidgetDriver(ek.wizard())
    driver.click("Evaluations", "support", "Check the judge", "Align the judge with the labels")
    driver.set("Budget in $ (0: none)", 0.01)
    driver.click("Align")
    assert "The budget of $0.01 is reached" in driver.text and len(endpoint.headers) == sent


def test_undo_brings_the_reason_back_with_its_row(labelling):
    run, driver = labelling
    driver.set("Reason (optional)", "Too curt")
    driver.click("Pass", "Undo", "Fail")
    assert run.label_table()["label", "reason"].rows() == [("fail", "Too curt")]
    assert driver.find("Reason (optional)").value == ""
