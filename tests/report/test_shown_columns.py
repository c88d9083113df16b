"""What a report holds of each row, and what stands where an answer is missing."""

import polars as pl
import pytest

import evalkit as ek
from evalkit.cli import main
from evalkit.report.rows import rows_html

ROWS = pl.DataFrame(
    {
        "question": ["a", "b", "c", "d"],
        "expected": "truthtext",
        "email": [f"user{n}@example.com" for n in range(4)],
        "meta": [{"tier": "goldtier", "phone": "555-0100"}] * 4,
        "topic": ["kayaks", "kayaks", "tents", "tents"],
        "shop": "northshop",
    }
)
VALUES = ("user1@example.com", "555-0100", "goldtier", "kayaks", "northshop", "returnedvalue")


@ek.evaluator
def tiered(response: str, tier: str) -> bool:
    return False


def bot(query):
    return {"response": "Hello", "extra": "returnedvalue"}


def test_a_report_holds_only_the_columns_that_were_used_or_asked_for(tmp_path):
    run = ek.evaluate(ROWS, [tiered], target=bot, mapping={"tier": "meta.tier"})

    def held(**options):
        html = run.to_html(tmp_path / "report.html", **options).read_text("utf-8")
        return {value for value in VALUES if value in html}

    assert held() == {"goldtier", "returnedvalue"}
    assert held(by="topic", columns=["shop"]) == {"goldtier", "returnedvalue", "kayaks", "northshop"}
    assert held(columns=True) == set(VALUES)
    assert "example.com" not in run._repr_html_()
    with pytest.raises(ek.EvalkitError, match="not a column"):
        held(columns=["emial"])
    assert held(rows=False, by="topic") == {"kayaks"}
    with pytest.raises(ek.EvalkitError, match="identify rows"):
        held(rows=False, by="email")


def test_a_column_that_the_prompt_read_is_shown(tmp_path, endpoint):
    run = ek.evaluate(ROWS, ["f1"], target=ek.Target(endpoint.model, prompt="{{item.shop}}: {{item.query}}"))
    html = run.to_html(tmp_path / "report.html").read_text("utf-8")
    assert "<dt>shop</dt>" in html and "example.com" not in html


def test_a_missing_answer_is_not_replaced_by_the_ground_truth():
    def silent(query):
        return {"a": "", "b": " "}[query]

    html = rows_html(ek.evaluate(ROWS, ["f1"], target=silent).results, range(4))
    assert html.count('dir="auto">No answer</span>') == html.count('dir="auto">No answer</div>') == 4


@pytest.mark.parametrize("column", ["response", "answer", "回答"])
def test_the_datas_old_answer_does_not_stand_in_for_a_target_that_failed(column):
    def broken(query):
        raise RuntimeError("down")

    rows = pl.DataFrame({"query": ["a"], column: ["stale"], "ground_truth": ["b"]})
    conversation, _, other_columns = rows_html(
        ek.evaluate(rows, ["f1"], target=broken).results, [0]
    ).partition("Other columns")
    assert "No answer" in conversation and "stale" not in conversation and "stale" in other_columns


def test_the_command_line_adds_a_column_and_breaks_a_summary_down(tmp_path):
    run, path = ek.evaluate(ROWS, ["f1"], target=bot), tmp_path / "report.html"
    main(["report", run.id, "--report", str(path), "--column", "shop"])
    assert [value in path.read_text("utf-8") for value in ("northshop", "example.com")] == [True, False]
    main(["report", run.id, "--report", str(path), "--no-rows", "--by", "topic"])
    assert [value in path.read_text("utf-8") for value in ("kayaks", "truthtext")] == [True, False]
