"""The wizard shows the rows that a run gets, and each question that the loader asks can be answered in it."""

import json
from pathlib import Path

import openpyxl
import polars as pl
import pytest

import evalkit as ek
from tests.widgets.drafts import run_as_shown
from tests.widgets.driver import WidgetDriver

ROW = {"query": "Why?", "response": "So.", "ground_truth": "So."}
TALK = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "So."}]


def submitted(driver, cells):
    driver.wizard.draft.criteria.use(["f1"])
    return run_as_shown(driver.wizard.draft, cells).to_polars()


def two_sheets():
    book = openpyxl.Workbook()
    for sheet, answer in ((book.active, "No."), (book.create_sheet("May "), "So.")):
        sheet.append(list(ROW))
        sheet.append(["Why?", answer, "So."])
    book.save("rows.xlsx")
    return "rows.xlsx"


def written(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


BIG5 = "query,response,ground_truth\n退貨期限是多久？,So.,三十天內可以退貨。\n"
OPTIONS = {
    "Sheet": (two_sheets, "'May '"),
    "JSON key": (
        lambda: written("rows.json", json.dumps({"old": [ROW | {"response": "No."}], "new": [ROW]})),
        "new",
    ),
    "Encoding": (lambda: written("rows.csv", BIG5, "big5"), "big5"),
    "Header row (0: find it)": (
        lambda: written(
            "rows.csv", "query,response\n" + "a,b\n" * 120 + "query,response,ground_truth\nWhy?,So.,So.\n"
        ),
        122,
    ),
}


@pytest.mark.parametrize("option", OPTIONS)
def test_a_question_about_a_file_opens_the_option_that_answers_it(cells, option):
    write, answer = OPTIONS[option]
    driver = WidgetDriver(ek.wizard(write()))
    driver.click("Data")
    assert "Reading options" in driver.text
    driver.set(option, answer)
    assert submitted(driver, cells)["response"].to_list() == ["So."]


def test_a_file_of_conversations_has_reading_options_too(cells):
    talks = {"old": [{"messages": TALK}], "new": [{"messages": TALK}] * 2}
    driver = WidgetDriver(ek.wizard(written("talks.json", json.dumps(talks)), judge=cells["model"]))
    driver.click("Agent", "Scope", "Whole conversations", "Next", "Existing conversations")
    assert "more than one key" in driver.text
    driver.set("JSON key", "new")
    assert "2 of 2 conversations" in driver.text and run_as_shown(driver.wizard.draft, cells).info.rows == 2


LATE = [None] * 600
DOUBTS = {
    "printed lists": ({"response": ["['a', 'b']"]}, "response", "The items of response", "a\n\nb"),
    "a list as written": ({"response": ["['a', 'b']"]}, "response", "response", "['a', 'b']"),
    "a late gap": (
        {"response": ["So."] * 600 + [None], "text": [*LATE, "Late."]},
        "response",
        "response, or else text",
        "Late.",
    ),
    "two queries": (
        {"query": [None], "question": ["A"], "prompt": ["B"]},
        "query",
        "question + prompt",
        "A\n\nB",
    ),
}


@pytest.mark.parametrize("doubt", DOUBTS)
def test_each_reading_of_a_doubtful_field_is_in_its_menu(cells, doubt):
    columns, field, choice, last = DOUBTS[doubt]
    rows = pl.DataFrame(ROW | columns)
    driver = WidgetDriver(ek.wizard(rows.drop("query") if field == "query" else rows))
    driver.click("Evaluators")
    assert "more than one way" in driver.text and "mapping=" not in driver.text
    driver.find(f"{field} *").label = choice
    assert submitted(driver, cells)[field][-1] == last


def test_a_nested_source_is_suggested_and_can_be_typed(cells):
    rows = pl.DataFrame([{"query": "Why?", "out": {"best": {"answer": "So."}}, "ground_truth": "So."}])
    driver = WidgetDriver(ek.wizard(rows))
    driver.click("Fields")
    assert "out.best.answer" in driver.text
    driver.find("response *").label = "A path or template…"
    driver.set("Source of response", "out.worst")
    assert "no such column" in driver.text and driver.wizard.draft.mapping == {}
    driver.set("Source of response", "out.best.answer")
    assert submitted(driver, cells)["response"].to_list() == ["So."]


def test_rows_that_the_loader_leaves_out_are_reported(cells):
    driver = WidgetDriver(
        ek.wizard(written("rows.csv", "query,response,ms\nWhy?,So.,3\nHow?,Thus.,4\nTotal,,7\n"))
    )
    driver.click("Data")
    assert "2 rows" in driver.text and "totals or units are left out" in driver.text


def test_turns_are_counted_previewed_and_tried_as_the_conversations_that_they_become(cells):
    turns = pl.DataFrame({"chat": list("aaaaaab"), "query": list("1234567"), "response": "So."})
    driver = WidgetDriver(ek.wizard(turns, judge=cells["model"]))
    driver.click("Scope", "Whole conversations", "Fields")
    driver.set("conversation_id", "chat")
    driver.click("Data")
    assert "2 rows" in driver.text and "12 messages" in driver.text
    driver.click("Review", "Try on 5 rows")
    assert "2 rows" in driver.text and driver.text.count('class="ek-row"') == 2
    assert run_as_shown(driver.wizard.draft, cells).info.rows == 2
