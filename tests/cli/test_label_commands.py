import polars as pl

import evalkit as ek
from evalkit.cli import main
from tests.support.judging import asked, numbered, shown, verdicts


def evalkit(line):
    return main(line.split())


def test_a_sheet_of_labels_leads_to_an_aligned_evaluator_that_a_run_can_name(endpoint, capsys):
    endpoint.reply = lambda body: verdicts(body, 4 if "Answer 1" in shown(body) else 5)
    numbered(24).write_csv("rows.csv")
    assert evalkit("run rows.csv -e relevance --judge judge") == 0
    assert evalkit("labels rows --export sheet.csv") == 0
    ek.load("sheet.csv").select("label_id", label=~pl.col("response").str.contains("Answer 1")).write_csv(
        "back.csv"
    )
    assert evalkit("labels rows --import back.csv") == 2
    assert evalkit("labels rows --import back.csv --author legal") == 0
    assert "relevance: 54" in capsys.readouterr().out
    assert evalkit("align rows relevance") == 0
    assert evalkit("run rows.csv -e relevance@aligned-1 --judge judge") == 0
    assert evalkit("labels rows") == 0
    assert "relevance: 100% agreement on 24 rows" in capsys.readouterr().out


def test_two_runs_are_put_to_the_new_ones_judge(endpoint, capsys):
    for name, rows in {
        "old": numbered(3),
        "new": numbered(3).with_columns(response=pl.lit("Other.")),
    }.items():
        ek.evaluate(
            rows, ["fluency"], judge=ek.Model("own", base_url=endpoint.url, api_key="test-key"), name=name
        )
    assert evalkit("prefer old new") == 0
    assert "tie 3" in capsys.readouterr().out
    assert (endpoint.requests[-1]["model"], asked(endpoint.requests[-1])) == ("own", ["prefer"])
