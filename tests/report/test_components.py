"""The pieces that notebook widgets are made of."""

import plotly.graph_objects as go
import polars as pl
import pytest

import evalkit as ek
from evalkit.analysis.results import Results, RunInfo
from evalkit.analysis.trend import trend_table
from evalkit.report import figures
from evalkit.report.overview import comparison_html
from evalkit.report.rendering import fragment
from evalkit.report.rows import chat_html, detail_html, rows_html
from evalkit.report.selection import find_rows
from tests.support.scores import HARM, OVERLAP, QUALITY, WORDS, results


@pytest.mark.parametrize(
    ("settings", "positions"),
    [
        ({}, [3, 1, 2, 0, 4]),
        ({"outcome": "failed", "sort": "order"}, [1, 3]),
        ({"outcome": "passed"}, [0, 4]),
        ({"outcome": "skipped", "evaluator": "correct"}, [4]),
        ({"evaluator": "quality", "sort": "highest"}, [0, 1, 4, 3, 2]),
        ({"search": "QUESTION time-out"}, [2]),
        ({"search": "(東京"}, [1]),
        ({"search": "scored"}, []),
    ],
)
def test_rows_are_found_and_ordered(settings, positions):
    tags = [[], ["(東京)"], [], [], []]
    scored = results(correct=[1, 0, 1, 0, "skipped"], quality=[5, 4, "A time-out.", 1, 3], tags=tags)
    assert find_rows(scored, **settings).to_list() == positions


def test_page_of_rows_keeps_the_order_asked_for():
    html = rows_html(results(correct=[1, 0, 1]), [2, 0])
    assert html.index("Question 2") < html.index("Question 0")
    assert "Question 1" not in html


def test_failing_score_is_never_rounded_to_the_pass_mark():
    assert "Failed <b>0.49999</b>" in detail_html(results(overlap=[0.49999]), 0)


def test_unscored_data_can_be_previewed():
    rows = pl.LazyFrame({"Q": ["Why?"], "id": ["007"], "blob": [b"\xff"], "*": [{"a": "é"}]})
    html = detail_html(Results(rows, RunInfo(mapping={"query": "Q"})), 0)
    assert html.count("Why?") == 1
    assert all(text in html for text in (">007<", "1 byte", "é"))


def test_replaced_answer_is_shown_beside_the_new_one(checked):
    run = checked(
        pl.DataFrame({"question": ["Hi"], "answer": ["Old words"]}), target=lambda query: "New words"
    )
    html = detail_html(run.results, 0)
    assert (html.count("Old words"), html.count("New words"), html.count("Hi")) == (1, 1, 1)


@pytest.mark.parametrize("url", ["javascript:alert(1)", "file:///photo.png", "data:text/html,<b>"])
def test_media_that_is_not_media_stays_text(url):
    media = [{"kind": "image", "url": url}]
    html = chat_html(
        [{"role": "user", "content": "", "media": media, "tool_calls": [], "tool_call_id": None}]
    )
    assert "Cannot show this image" in html
    assert "href=" not in html
    assert "src=" not in html


def test_fragment_escapes_text_but_not_components():
    html = fragment("<b>" + rows_html(results(correct=[1]), [0]))
    assert "&lt;b&gt;" in html
    assert "<details" in html


def test_comparison_draws_better_to_the_right_in_either_direction():
    table = ek.compare(results(harm=[6] * 20), results(harm=[0] * 20))
    html = comparison_html(table, (HARM,))
    assert "Improved" in html
    assert float(html.split('<b style="left: ')[1].split("%")[0]) > 50


@pytest.mark.parametrize(
    ("measure", "scores", "bars"),
    [
        (QUALITY, [1, 3, 3, "skipped"], {("failed", 1): 1, ("passed", 3): 2}),
        (OVERLAP, [0.15, 0.5, 1, 0.97], {("failed", 0.175): 1, ("passed", 0.525): 1, ("passed", 0.975): 2}),
        (WORDS, [7.5, 7.5], {("scored", 7.5): 2}),
    ],
)
def test_distribution_counts_every_score(measure, scores, bars):
    figure = go.Figure(figures.distribution(results(**{measure.name: scores}), measure)["data"])
    assert {
        (bar.name, round(x, 3)): y for bar in figure.data for x, y in zip(bar.x, bar.y, strict=True)
    } == bars


def test_trend_marks_a_change_of_judge():
    runs = [results({"judges": {"correct": judge}}, correct=[1, 0]) for judge in "aab"]
    figure = figures.trend(trend_table([(run.info, ek.summary(run).to_dicts()) for run in runs]), "correct")
    assert [(mark["x"], mark["text"]) for mark in figure["layout"]["annotations"]] == [(1.5, "new judge")]


@pytest.mark.parametrize(
    ("name", "cell"),
    [("media", "Local radio"), ("tool_calls", 731), ("tool_calls", "none so far"), ("messages", 731)],
)
def test_unrelated_column_with_a_fields_name_is_shown(checked, name, cell):
    run = checked(pl.DataFrame({"query": ["Hi"], name: [cell]}), target=lambda query: "Hello")
    assert str(cell) in detail_html(run.results, 0)
