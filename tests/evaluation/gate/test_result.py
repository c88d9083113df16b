import json
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from evalkit.analysis.results import LAST_TURN
from evalkit.evaluation.gate.check import check
from evalkit.evaluation.gate.requirements import Gate
from tests.support.scores import results

HOSTILE = (
    "</failure>]]> <img src=x> | [a](http://b.test) ![c](d) **e** `f` @team\n# g \x1b[2J \x00 \uffff 中文"
)


@pytest.fixture
def verdict():
    def run(scores, info):
        queries = [f"{HOSTILE} {n}" for n in range(30)]
        return results(
            info, correct=scores, quality=[4] * 30, query=queries, kind=[HOSTILE] * 10 + ["b"] * 20
        )

    new = run([0] * 8 + [1] * 22, {"id": "new", "name": HOSTILE, "spec": {"tags": {"commit": HOSTILE}}})
    return check(new, Gate(min_pass_rate=0.7, by="kind"), run([1] * 30, {"id": "old"}))


def test_junit_has_a_case_for_each_check_and_holds_any_text(verdict):
    (suite,) = ElementTree.fromstring(verdict.to_junit().encode())
    failed = {case.get("name"): case[0] for case in suite.iter("testcase") if len(case)}
    assert list(failed) == ["correct: pass rate at least 70%", "correct: no regression"]
    assert (suite.get("tests"), suite.get("failures")) == (str(len(verdict.checks)), "2")
    assert "Row 1 broke in correct: </failure>]]>" in failed["correct: no regression"].text


def test_json_has_the_verdict_and_the_figures(verdict):
    written = json.loads(verdict.to_json())
    assert (written["passed"], written["reasons"]) == (False, verdict.reasons)
    assert (written["run"]["tags"], written["baseline"]["id"]) == ({"commit": HOSTILE}, "old")
    assert written["comparison"][0]["broken"] == len(written["broken"]) == 8


def test_markdown_keeps_users_text_as_text(verdict):
    html = MarkdownIt("commonmark").enable("table").render(verdict.to_markdown())
    assert html.startswith("<h3>Gate failed") and "100% to 73%" in html
    assert not any(markup in html for markup in ("<img", "<a ", "<code", "<h1", "<strong>e", "@team", "\x1b"))
    assert html.count("<tr>") == 3 + 3 + 9 and "[a](http://b.test)" in html


def test_without_rows_nothing_quotes_a_row_or_a_slice(verdict):
    bare = verdict.without_rows()
    assert "kind has one value" in repr(bare) and "img" not in repr(bare)
    assert not bare.passed and json.loads(bare.to_json())["broken"] == []


def test_pass_says_what_was_checked_and_what_could_hide():
    run = results({"id": "old"}, correct=[1] * 30)
    assert repr(check(run, Gate())) == "Gate passed: finished, no errors. No floor or baseline was set."
    assert "A fall of up to 11 points in the pass rate could still hide" in repr(check(run, Gate(), run))


def test_last_line_of_a_pass_says_what_was_not_measured():
    verdict = check(results(correct=[1] * 3, quality=["skipped"] * 3), Gate(min_pass_rate={"correct": 0.9}))
    assert repr(verdict).splitlines()[-1].endswith("at least 90%. Not measured: quality on any row.")


def test_last_line_of_a_pass_names_the_rows_and_turns_that_it_does_not_cover():
    run = results({"notes": (LAST_TURN,)}, correct=[1] * 30 + [0] * 25)
    last = repr(check(run, Gate(), results(correct=[1] * 30))).splitlines()[-1]
    assert "25 rows that the baseline lacks" in last and "turns before each conversation's last" in last
