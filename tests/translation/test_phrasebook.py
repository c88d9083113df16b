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
        "It has: {0}.": "它有：{0!s}。",
        "{0} raised {1}": "{0} 抛出了 {1!s}",
        "The row has no {0}.": "此行没有 {0:context=上下文|query=问题}。",
        "{0} or {1}": "{0} 或 {1}",
        "{0} is a {1}.": "{0} 是 {1}。",
        "{0} agrees with the ground truth{1}: {2}": "{0} 与标准答案一致{1}：{2}",
        "where {0}, {1}": "当 {0} 时，{1}",
        "it fell where {0} ({1})": "当 {0} 时下降（{1}）",
        "{0} returned {1}, {2}.": "{0} 返回了 {1}，{2}。",
        "not True or False.": "不是 True 或 False。",
        "The storage account {0}": "存储账户 {0!s}",
        "{0} refused the query.": "{0} 拒绝了查询。",
        "the file {0}": "{0} 文件",
        "It must be a list.": "它必须是列表。",
        "{0} is empty.": "{0!s} 为空。",
        "{0} broken scores": "{0} 个分数",
        "{0} ({1})": "{0}（{1}）",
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


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It has: ground truth, 3 rows.", "它有：ground truth, 3 rows。"),
        ("check raised KeyError: ground truth", "check 抛出了 KeyError: ground truth"),
        ("it fell where plan = 3 rows or more (5 rows)", "当 plan = 3 rows or more 时下降（5 行）"),
        ("check raised Error: out of range or 3 rows", "check 抛出了 Error: out of range or 3 rows"),
        ("f returned [1, 2].", "f returned [1, 2]."),
        ("( needs the field a.", "( 需要字段 a。"),
        ("{'k': 3} is empty.", "{'k': 3} 为空。"),
        ("f raised Error: The file is empty. (a.py)", "f 抛出了 Error: The file is empty. (a.py)"),
        ("f raised Error: The file is empty.", "f 抛出了 Error: The file is empty."),
        ("The server refused (400: It must be a list.).", "服务器拒绝了请求（400: It must be a list.）。"),
        ("it fell where plan = (none) (5 rows)", "当 plan = (none) 时下降（5 行）"),
        (
            "“It agrees with the ground truth: no” agrees with the ground truth (2 rows): “A “b”. It has: c.”",
            "“It agrees with the ground truth: no”与标准答案一致（2 行）：“A “b”. It has: c.”",
        ),
        (
            "where a = 1, b = x or y, my check passed 1 of 2 rows, under 80%.",
            "当 a = 1, b = x or y 时，my check 在 2 行中通过了 1，低于 80%。",
        ),
        ("my own check passed 1 of 2 rows, under 80%", "my own check 在 2 行中通过了 1，低于 80%"),
    ],
)
def test_a_users_value_is_never_altered(text, expected):
    assert BOOK.reword(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The row has no context or ground truth.", "此行没有上下文或标准答案。"),
        ("The row has no query time.", "此行没有 query time。"),
        ("context needs the field query.", "context 需要字段 query。"),
    ],
)
def test_a_single_word_is_reworded_only_where_the_wording_lists_it(text, expected):
    assert BOOK.reword(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("f returned 2, not True or False.", "f 返回了 2，不是 True 或 False。"),
        ("The server refused (It must be a list).", "服务器拒绝了请求（它必须是列表）。"),
        ("The storage account a1 refused the query.", "存储账户 a1 拒绝了查询。"),
        ("the file 'a'.", "'a' 文件。"),
        ("the file a; the file b", "a 文件；b 文件"),
        ("the file 2 broken scores", "2 个分数文件"),
        ("3 rows; 1 of 2", "3 行；2 的 1"),
        ("the file 2027-01-01 00:00", "2027-01-01 00:00 文件"),
    ],
)
def test_each_clause_is_read_by_its_own_template(text, expected):
    assert BOOK.reword(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "The model is out of memory today.",
        "It read all the rows",
        "a; b: c, d.",
        "This key is a test key.",
        "Either it is down or it refused the query.",
    ],
)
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
        ("""f"No {a}.{hint} ek.runs() lists them." """, ["No {0}.", "ek.runs() lists them."]),
        ("""f"{first}Join them." """, ["Join them."]),
        ("""pl.format("Found {} of {}.", a, b)""", ["Found {0} of {1}."]),
        ("""f", with {n} more" """, ["{0}, with {1} more"]),
        ("""re.compile("one or two"), "a an the".split(), "SELECT a FROM b", "name" """, []),
    ],
)
def test_templates_are_found_in_source(source, expected):
    assert [template for _, template in templates_in(ast.parse(source))] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a, b or c failed here.", "a、b 或 c 失败。"),
        ("It has: the id, 'x, y', z.", "有：the id、'x, y'、z。"),
        ("It said: yes, please.", "它说：yes, please。"),
        ("First: It said: No. Now or never.", "首先：它说：No。Now or never."),
        ("First: f raised Error: Too late.", "首先：f 抛出了 Error: Too late."),
    ],
)
def test_lists_get_the_languages_comma_and_users_prose_keeps_its_own(text, expected):
    wordings = {
        "{0} failed here.": "{0} 失败。",
        "{0} or {1}": "{0} 或 {1}",
        "It has: {0}.": "有：{0!a}。",
        "It said: {0}.": "它说：{0!s}。",
        "First: {0}": "首先：{0}",
        "{0} raised {1}": "{0} 抛出了 {1!s}",
        "{0}.": "{0}。",
    }
    assert Phrasebook(wordings, comma="、").reword(text) == expected
