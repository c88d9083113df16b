import polars as pl
import pytest

import evalkit as ek
from evalkit.judges.embedded.verdicts import cannot_tell, graded
from evalkit.report.explorer import explorer

VERDICTS = {
    "sure": graded(4, "Supported."),
    "close": graded(0.8, "Supported."),
    "closest": graded(-0.1, "Not supported."),
    "code": cannot_tell("it is code."),
    "wrong": graded(-4, "Not supported."),
}
ROWS = pl.DataFrame({"response": list(VERDICTS), "context": "Any.", "team": list("aabbb")})


@pytest.fixture(autouse=True)
def known_verdicts(monkeypatch):
    monkeypatch.setattr(
        "evalkit.judges.embedded.groundedness.judge_groundedness",
        lambda rows, scope: [VERDICTS[row["response"]] for row in rows],
    )


def test_summary_counts_close_calls_of_a_run_and_of_a_frame():
    run = ek.evaluate(ROWS, ["groundedness"], cache=False)
    assert run.summary(by="team")["close_calls"].to_list() == [1, 1]
    assert ek.summary(ek.score(ROWS, ["groundedness"], cache=False))["close_calls"].to_list() == [2]


def test_undecided_rows_come_first_and_then_the_closest_calls():
    run = ek.evaluate(ROWS, ["groundedness"], cache=False)
    assert run.doubtful()["response"].to_list() == ["code", "closest", "close"]
    assert run.doubtful().columns == run.to_polars().columns
    for shown in (repr(run), run._repr_html_()):
        assert "made 2 close calls and could not tell on 1 row" in shown
        assert "rows 4, 3 and 2" in shown


def test_headline_says_when_it_names_only_some_rows():
    run = ek.evaluate(pl.concat([ROWS, ROWS]), ["groundedness"], cache=False)
    assert "check those 6 rows, starting with rows 4, 9, 3, 8 and 2." in repr(run)


def test_headline_says_why_nothing_was_scored():
    run = ek.evaluate(ROWS.filter(response="code"), ["groundedness"], cache=False)
    assert "could not tell on 1 row" in repr(run)


def test_report_filters_doubtful_rows_and_keeps_them_before_sure_passes():
    run = ek.evaluate(ROWS.with_columns(ground_truth="response"), ["groundedness", "f1"], cache=False)
    rows = explorer(run.results, None, 4, None)
    assert list(rows.html) == [2, 4, 3, 1]
    assert rows.index["groups"] == {"doubtful": {"any": [], "all": [3, 2, 1], "0": [3, 2, 1]}}


def test_run_without_the_embedded_judge_has_no_doubts():
    run = ek.evaluate(ROWS.with_columns(ground_truth="response"), ["f1"])
    assert run.doubtful().is_empty()
    assert run.summary()["close_calls"].to_list() == [0]
    assert "close call" not in repr(run)
