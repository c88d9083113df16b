"""The row explorer, in a real browser."""

import pandas as pd
import polars as pl
import pytest

import evalkit as ek
from evalkit.report import script_elements

expect = pytest.importorskip("playwright.sync_api").expect


def answers(rude=(4, 30), crash=(7,), count=45):
    responses = [
        f"{'rude' if row in rude else 'crash' if row in crash else 'kind'} answer {row}"
        for row in range(1, count + 1)
    ]
    queries = [f"Question {row}" for row in range(1, count + 1)]
    truths = [*responses[:1], "something else", "kind reply 3", *responses[3:]]
    contexts = ["Long " * 100 + ("R&D's 东京 office" if row == 41 else "") for row in range(1, count + 1)]
    return pl.DataFrame(
        {"query": queries, "response": responses, "ground_truth": truths, "context": contexts}
    )


def shows(page, numbers):
    expect(page.locator(".ek-row .ek-no")).to_have_text([str(number) for number in numbers])


def choose(page, **choices):
    for name, label in choices.items():
        page.locator(f"select[name={name}]").select_option(label=label)


@pytest.mark.parametrize("plain", [10**9, 0], ids=["plain", "compressed"])
def test_rows_are_filtered_sorted_searched_and_paged(opened, checked, monkeypatch, plain):
    monkeypatch.setattr(script_elements, "_PLAIN_CHARACTERS", plain)
    page = opened(checked(answers(), "f1"))
    shows(page, [2, 4, 30, 7, 1, 3, 5, 6, *range(8, 20)])
    page.get_by_role("button", name="Next").click()
    page.get_by_role("button", name="Next").click()
    shows(page, range(41, 46))
    expect(page.get_by_role("status")).to_have_text("Rows 41–45 of 45")

    choose(page, outcome="Failed")
    shows(page, [2, 4, 30])
    choose(page, evaluator="polite")
    shows(page, [4, 30])
    choose(page, outcome="Error")
    shows(page, [7])
    choose(page, outcome="All outcomes", evaluator="f1", sort="Lowest score")
    shows(page, [2, 3, 1, *range(4, 21)])
    choose(page, evaluator="All evaluators", outcome="Passed")
    expect(page.get_by_role("status")).to_have_text("Rows 1–20 of 41")

    choose(page, outcome="All outcomes")
    for words, found in [("r&d's 东京", [41]), ("RUDE 30", [30]), ("cannot read", [7])]:
        page.get_by_label("Search").fill(words)
        shows(page, found)
    # Neither the page's own labels nor its markup are rows' text.
    for words in ("ground truth", "amp", "span"):
        page.get_by_label("Search").fill("rude")
        shows(page, [4, 30])
        page.get_by_label("Search").fill(words)
        expect(page.get_by_text("No rows match.")).to_be_visible()


def test_keyboard_alone_searches_and_opens_a_row(opened, checked):
    page = opened(checked(answers(rude=())))
    page.get_by_label("Search").focus()
    page.keyboard.type("crash")
    shows(page, [7])
    for _ in range(4):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    detail = page.locator(".ek-row[open] .ek-detail")
    expect(detail).to_contain_text("Cannot read crash answer 7")
    expect(detail.get_by_text("Question 7")).to_be_visible()


def test_comparison_and_clusters_lead_to_their_rows(opened, checked):
    before = checked(answers(rude=range(10, 40), crash=()), name="nightly")
    page = opened(checked(answers(rude=(4, 30), crash=()), name="nightly"), baseline=before)
    expect(page.locator(".ek-lede")).to_contain_text("Improved since the baseline: polite.")
    expect(page.locator("#comparison tbody tr")).to_contain_text("0.33 → 0.96")
    expect(page.locator("#trend .point")).to_have_count(2)

    page.get_by_role("button", name="Show the broken rows").click()
    shows(page, [4])
    page.locator("#failures").get_by_role("button", name="Show").click()
    shows(page, [4, 30])
    point = page.locator("#failures .point").first
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(page.locator(".ek-row[open]")).to_contain_text("rude answer")


def test_conversation_shows_each_result_with_its_call(opened, endpoint):
    def call(city):
        function = {"name": "weather", "arguments": f'{{"city": "{city}"}}'}
        return {"id": city, "type": "function", "function": function}

    messages = [
        {"role": "user", "content": "Oslo or Rome?"},
        {"role": "assistant", "tool_calls": [call("Oslo"), call("Rome")]},
        {"role": "tool", "tool_call_id": "Rome", "content": r'{"sky": "\u6674"}'},
        {"role": "tool", "tool_call_id": "Oslo", "content": "snow"},
        {"role": "assistant", "content": "Rome."},
    ]
    page = opened(
        ek.evaluate(pd.DataFrame({"messages": [messages]}), ["task_completion"], judge=endpoint.model)
    )
    page.locator(".ek-row > summary").click()
    expect(page.locator(".ek-bubble")).to_have_text(["Oslo or Rome?", "Rome."])
    expect(page.locator(".ek-call").first).to_contain_text('"Oslo"}Resultsnow')
    expect(page.locator(".ek-call").last).to_contain_text("晴")
    assert "tool_call_id" not in page.locator(".ek-row").text_content()


def test_image_is_shown_and_sound_loads(opened, checked):
    rows = pl.concat([ek.sample("images").head(1), ek.sample("audio").head(1)], how="diagonal")
    page = opened(checked(rows.select("image_url", "audio_data", "response")))
    for summary in page.locator(".ek-row > summary").all():
        summary.click()
    expect(page.locator(".ek-row img")).to_be_visible()
    page.wait_for_function("document.querySelector('.ek-row img').naturalWidth > 0")
    page.wait_for_function("document.querySelector('.ek-row audio').duration > 0")


def test_remote_media_waits_for_a_click(opened, checked):
    url = "http://127.0.0.1:8/cat.svg"
    page = opened(checked(pl.DataFrame({"image_url": [url], "response": ["A cat."]})))
    picture = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
    page.route(url, lambda route: route.fulfill(body=picture, content_type="image/svg+xml"))
    page.locator(".ek-row > summary").click()
    link = page.get_by_role("link", name="Load image")
    link.hover()
    assert page.fetched == []
    link.click()
    page.wait_for_function("document.querySelector('.ek-row img').naturalWidth === 9")
    assert page.fetched.pop() == url


def test_a_chinese_report_is_searched_and_filtered_in_chinese(opened):
    rows = pl.DataFrame({"response": ["三天内发货", "", "明天退款"], "ground_truth": "三天内发货"})
    page = opened(ek.evaluate(rows, ["f1"]), language="zh")
    for words, count in (("回答为空", "共 1 行"), ("发货\u3000召回率", "共 2 行"), ("没有这个词", "0 行")):
        page.get_by_label("搜索").fill(words)
        page.locator("#ek-count", has_text=count).wait_for()
    assert page.locator("#ek-rows").inner_text() == "没有匹配的行。"
    page.get_by_label("搜索").fill("")
    page.locator("[name=outcome]").select_option(label="未通过")
    page.locator("#ek-count", has_text="第 1–2 行，共 2 行").wait_for()
