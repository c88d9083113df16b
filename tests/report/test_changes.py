"""What a comparison says and shows, beyond its table."""

import polars as pl
import pytest

import evalkit as ek
from evalkit.analysis.trend import trend_table
from evalkit.report import figures
from evalkit.report.changes import winner
from evalkit.report.selection import find_rows
from tests.support.scores import results

GOOD, BAD = [1] * 30, [0] * 30


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ({"correct": BAD}, {"correct": GOOD}, "Winner: B, which is better on correct."),
        ({"correct": GOOD}, {"correct": BAD}, "Winner: A, which is better on correct."),
        ({"correct": GOOD}, {"correct": GOOD}, "No winner: no evaluator shows a clear difference."),
        (
            {"correct": BAD, "overlap": GOOD},
            {"correct": GOOD, "overlap": BAD},
            "No winner: B is better on correct; worse on overlap.",
        ),
        (
            {"correct": BAD, "overlap": GOOD},
            {"correct": GOOD},
            "Ahead on what was compared: B, which is better on correct. Not compared: overlap.",
        ),
    ],
)
def test_the_winner_is_named(before, after, said):
    baseline = results(**before)
    assert winner(ek.compare(baseline, results(**after)), baseline.info, ("A", "B")) == said


def test_a_report_shows_the_prompts_and_the_answers_that_differ(checked, endpoint, tmp_path):
    endpoint.reply = lambda body: "A <kind> word" if "kindly" in str(body) else "A <rude> word"
    rows = pl.DataFrame({"query": ["a", "b"]})
    old, new = (
        checked(rows, target=ek.Agent(endpoint.model, f"Answer {how}.")) for how in ("kindly", "fast")
    )
    html = new.to_html(tmp_path / "report.html", baseline=old).read_text("utf-8")
    assert "Answer <del>kindly</del>." in html and "Answer <ins>fast</ins>." in html
    assert "A &lt;<del>kind</del>&gt; word" in html and "A &lt;<ins>rude</ins>&gt; word" in html
    assert "kindly" not in new.to_html(tmp_path / "report.html", baseline=old, rows=False).read_text("utf-8")


def test_search_finds_what_was_said_and_not_how_it_is_stored(checked):
    talks = [
        [{"role": "user", "content": said}, {"role": "assistant", "content": "Yes"}]
        for said in ("Hi", "My role?")
    ]
    run = checked(
        pl.DataFrame({"conversation": talks, "meta": [{"tool": "saw"}, {"tool": "axe"}]}), scope="turn"
    )
    found = {
        word: find_rows(run.results, search=word).to_list()
        for word in ("role", "tool", "assistant", "AXE", "yes")
    }
    assert found == {"role": [1], "tool": [], "assistant": [], "AXE": [1], "yes": [0, 1]}


def test_a_partial_run_leads_with_its_cause(checked, tmp_path):
    run = checked(pl.DataFrame({"response": ["crash", "crash", "fine"]}))
    for html in (run.to_html(tmp_path / "report.html").read_text("utf-8"), run._repr_html_()):
        assert html.index("Cells with an error: 2. The commonest") < html.index("Not measured:")


def test_a_trend_marks_every_change_of_data():
    infos = [results({"data_version": str(n)}, correct=[1]) for n in range(5)]
    table = trend_table((each.info, ek.summary(each).to_dicts()) for each in infos)
    assert len(figures.trend(table, "correct")["layout"]["shapes"]) == 4
    assert "new data" in figures.trend_key(table)


def test_a_sliced_comparison_fits_at_1200_pixels(checked, opened):
    rows = pl.DataFrame(
        {
            "query": [f"q{n}" for n in range(40)],
            "topic": ["returns and exchanges", "international_shipping"] * 20,
        }
    )
    judged = ek.evaluator(lambda response: len(response) / 7, name="tool_call_accuracy_strict")
    old, new = (checked(rows.with_columns(response=pl.lit(text)), judged) for text in ("kind", "so rude"))
    page = opened(new, baseline=old, by="topic")
    page.set_viewport_size({"width": 1200, "height": 800})
    assert page.locator("#comparison .ek-scroll").evaluate_all(
        "all => all.map(e => e.scrollWidth - e.clientWidth)"
    ) == [0, 0]
