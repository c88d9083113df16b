import re
from dataclasses import replace

import polars as pl
import pytest

import evalkit as ek
from evalkit.report.document import compact_html, write_report
from evalkit.report.rows import detail_html
from evalkit.report.text import describe
from tests.support.judging import said
from tests.support.scores import MEASURES, QUALITY, results

CHAT = [said("user", "Hi"), said("assistant", "Card 4111"), said("user", "Bye"), said("assistant", "Goodbye")]


@pytest.fixture(params=["terminal", "notebook", "report"])
def shown(request, tmp_path):
    def show(run):
        if request.param == "terminal":
            return describe(run)
        html = (
            compact_html(run)
            if request.param == "notebook"
            else write_report(run, tmp_path / "r.html").read_text("utf-8")
        )
        body = re.sub(r"(?s)<style>.*?</style>", "", html.partition("<script")[0])
        return " ".join(re.sub(r"<[^>]+>", " ", body).split())

    return show


def test_headline_leads_with_what_was_not_measured(shown):
    run = results(correct=[1] * 12, overlap=[1] * 9 + ["skipped"] * 3, quality=["skipped"] * 12)
    expected = (
        "Not measured: quality on any row; overlap on 3 of 12 rows. 12 of 12 rows passed what was measured."
    )
    assert expected in shown(run)


def test_rows_that_were_not_sampled_are_not_called_skipped_or_passed(shown):
    text = shown(results(correct=[1] * 20 + ["not_sampled"] * 80))
    assert (
        "20 of 20 sampled rows passed." in text
        and "80 not sampled" in text
        and "skipped" not in text.lower()[:400]
    )


def test_reliability_stands_beside_the_pass_rate(shown):
    text = shown(
        results(correct=[0, 1] * 4 + [1] * 12, query=[str(n // 2) for n in range(20)], attempt=[1, 2] * 10)
    )
    assert (
        "60% of the cases passed correct in all 2 attempts." in text and "pass^2" in text and "pass@2" in text
    )


def test_failing_answers_are_put_down_to_retrieval_or_generation(shown):
    measures = MEASURES | {"retrieval": replace(QUALITY, name="retrieval")}
    run = results(None, measures, correct=[0] * 5 + [1] * 5, retrieval=[1, 1, 1, 5, 5] * 2)
    assert "Of 5 failing answers, 3 had poor retrieval, and 2 failed in generation" in shown(run)


def test_run_says_when_only_the_last_turn_was_scored(shown):
    short = ek.evaluator(lambda response: len(response) < 8, name="short")
    assert "1 last turn" in shown(ek.evaluate(pl.DataFrame({"chat": [CHAT]}), [short], scope="turn").results)
    assert "last turn" not in shown(ek.evaluate(pl.DataFrame({"messages": [CHAT]}), [short]).results)


def test_transcript_marks_the_first_message_at_fault():
    discreet = ek.evaluator(lambda response: "4111" not in response, name="discreet")
    html = detail_html(ek.evaluate(pl.DataFrame({"messages": [CHAT]}), [discreet]).results, 0)
    assert html.index("Card 4111") < html.index("First at fault: discreet") < html.index("Bye")
    assert "discreet_at" not in html


def test_report_names_what_it_could_not_compare_and_hides_slices_with_the_rows(tmp_path):
    users = ["Ann Private"] * 20 + ["Bob"] * 80
    before = results(correct=[1] * 20 + [0] * 80, quality=[4] * 100, user=users)
    after = results(correct=[0] * 20 + [1] * 80, user=users)
    full, bare = (
        write_report(after, tmp_path / "r.html", baseline=before, rows=r).read_text("utf-8")
        for r in (True, False)
    )
    assert (
        "Not compared with the baseline: quality. Improved as a whole, but worse in a slice: correct." in bare
    )
    assert "where user = Ann Private" in full and "Ann Private" not in bare


def test_reliability_says_that_it_leaves_out_cases_with_errors(shown):
    scores = ["Timed out.", 1] * 4 + [1] * 12
    text = shown(results(correct=scores, query=[str(n // 2) for n in range(20)], attempt=[1, 2] * 10))
    assert "in all 2 attempts, not counting those that an error left open." in text
