import threading
from pathlib import Path

import polars as pl

import evalkit as ek
from tests.widgets.driver import WidgetDriver


def opened(*clicks):
    driver = WidgetDriver(ek.wizard())
    driver.click("Evaluations", *clicks)
    return driver


def test_an_export_without_rows_holds_none(cells):
    ek.evaluate("support.csv", ["f1"])
    driver = opened("support", "Export")
    driver.set("Include rows", False)
    driver.set("Break the report down by", "topic")
    driver.click("Save")
    assert "Breakdown by topic" in Path("support.html").read_text("utf-8")
    driver.set("File", "rows.csv")
    driver.click("Save")
    assert "would hold every row" in driver.text and not Path("rows.csv").exists()


def test_baselines_of_one_minute_can_be_told_apart(cells):
    for _ in range(3):
        ek.evaluate("support.csv", ["f1"])
    assert len({label for label, _ in opened("support", "Export").find("Baseline").options}) == 3


def test_nothing_is_deleted_while_one_of_the_runs_is_in_progress(cells, monkeypatch):
    release = threading.Event()
    done = ek.evaluate("support.csv", ["f1"], name="done")
    rows = pl.DataFrame({"query": ["a"], "ground_truth": ["b"]})
    slow = ek.evaluate(rows, ["f1"], target=lambda query: str(release.wait(60)), name="slow", wait=False)
    # The list polls for as long as a run works.
    monkeypatch.setattr("evalkit.widgets.ui.Box.poll", lambda *_: None)
    try:
        driver = opened()
        for run in (done, slow):
            driver.set(f"Select {run.id}", True)
        driver.click("Delete")
        assert f"Nothing was deleted. Still in progress: slow ({slow.id})" in driver.text
    finally:
        release.set()
    slow.wait()
    driver.click("Delete")
    assert f"Delete done ({done.id}) and slow ({slow.id})?" in driver.text and ek.runs().height == 2
    driver.click("Delete for good")
    assert ek.runs().is_empty()


def test_a_report_holds_an_unused_column_only_if_that_is_ticked(cells):
    ek.evaluate(ek.sample("support").head(2).with_columns(email=pl.lit("kim@example.com")), ["f1"])
    driver = opened("frame", "Export")
    driver.click("Save")
    assert "kim@example.com" not in Path("frame.html").read_text("utf-8")
    driver.set("Unused columns in the report", True)
    driver.set("Replace", True)
    driver.click("Save")
    assert "kim@example.com" in Path("frame.html").read_text("utf-8")


def test_the_list_shows_a_failed_gate_and_an_evaluator_that_scored_nothing(cells, endpoint):
    endpoint.refuse("content_filter")
    rows = ek.sample("support").head(2)
    ek.evaluate(rows, ["f1", "bleu", "rouge_l", "fluency"], judge=cells["model"]).check()
    text = opened().text
    assert "Gate failed" in text and text.index("fluency not measured") < text.index("bleu")
