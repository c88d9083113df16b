import ast

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit.translation.library_text import templates_in
from evalkit.translation.phrasebook import Phrasebook

BOOK = Phrasebook(
    {
        "{0} needs the field {1}.": "{0} 需要字段 {1}。",
        "The data has: {0}.": "数据中有：{0}。",
        "The evidence does not support: {0}": "证据不支持：{0}",
        "The server refused ({0}).": "服务器拒绝了请求（{0}）。",
        "This is a close call.": "这是临界判定。",
        "passed {0} of {1}, under {2}": "在 {1}中通过了 {0}，低于 {2}",
        "ground truth": "标准答案",
        "{0} rows": "{0} 行",
        "{0} of {1}": "{1} 的 {0}",
        "{0}; {1}": "{0}；{1}",
        "{0}.": "{0}。",
    }
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "f1 needs the field 'ground truth'. The data has: question, ground truth.\nThis is a close call.",
            "f1 需要字段 'ground truth'。数据中有：question, ground truth。\n这是临界判定。",
        ),
        (
            "The evidence does not support: “We sold 3 rows. This is a close call.” This is a close call.",
            "证据不支持：“We sold 3 rows. This is a close call.” 这是临界判定。",
        ),
        (
            "The server refused (Out of quota. Try later).",
            "服务器拒绝了请求（Out of quota. Try later）。",
        ),
        (
            "f1 passed 3 of 1,200 rows, under 90%; bleu passed 1 of 2 rows, under 80%.",
            "f1 在 1,200 行中通过了 3，低于 90%；bleu 在 2 行中通过了 1，低于 80%。",
        ),
    ],
)
def test_sentences_are_recognised_and_what_they_quote_is_kept(text, expected):
    assert BOOK.reword(text) == expected


@pytest.mark.parametrize("text", ["The model is out of memory today.", "It read all the rows", "a; b: c, d."])
def test_prose_that_only_resembles_a_short_template_is_left_alone(text):
    assert BOOK.reword(text) == text


@given(st.text(alphabet="xyz{}0.;:, \n'\"“”()?"))
def test_unknown_text_comes_back_whole(text):
    assert BOOK.reword(text) == text


def test_an_empty_wording_drops_the_sentence():
    assert Phrasebook({"Pass key=.": ""}).reword("No key. Pass key=. Sorry. Pass key=.") == "No key. Sorry."


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("""f"{a} is {'too long' if b else 'empty'}." """, ["{0} is too long.", "{0} is empty."]),
        ("""f"There is no {a!r}.{hint} Use {{'k': {b}}}." """, ["There is no {0}.", "Use {{'k': {0}}}."]),
        ("""f"{error} Try again." + " Or stop." * late""", ["Try again.", "Try again.", "Or stop."]),
        ("""pl.format("Found {} of {}.", a, b)""", ["Found {0} of {1}."]),
        ("""f", with {n} more" """, ["{0}, with {1} more"]),
        ("""re.compile("one or two"), "a an the".split(), "SELECT a FROM b", "name" """, []),
    ],
)
def test_templates_are_found_in_source(source, expected):
    assert [template for _, template in templates_in(ast.parse(source))] == expected
