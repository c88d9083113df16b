import json
from pathlib import Path

import polars as pl
import pytest

import evalkit as ek
from evalkit.cli import main
from tests.support.answers import error
from tests.support.judging import numbered, verdicts

NIGHTLY = "run nightly.yaml --baseline nightly --fail-on-regression"


def evalkit(line):
    return main(line.split())


def answers(wrong):
    right = pl.int_range(30) >= wrong
    numbered(30).with_columns(
        ground_truth="response",
        response=pl.when(right).then("response").otherwise(pl.lit("Secret")),
        language=pl.Series(["zh"] * 10 + ["en"] * 20),
    ).write_csv("rows.csv")


def test_night_with_an_expired_key_does_not_become_the_baseline(endpoint, capsys):
    answers(0)
    ek.Spec("rows.csv", ["relevance"], judge=ek.Model("judge"), name="nightly", cache=False).save(
        "nightly.yaml"
    )
    endpoint.reply = lambda body: verdicts(body, 5)
    assert evalkit(NIGHTLY) == 2 and not endpoint.requests
    assert evalkit(f"{NIGHTLY} --no-baseline") == 0
    endpoint.refuse("invalid_api_key")
    assert evalkit(NIGHTLY) == 1
    endpoint.reply = lambda body: verdicts(body, 1)
    assert [evalkit(NIGHTLY), evalkit(NIGHTLY)] == [1, 1]
    assert capsys.readouterr().err.count("the pass rate fell from 100% to 0%") == 2


def test_specs_gate_is_applied_and_written_in_every_form(capsys, monkeypatch):
    Path("spec.yaml").write_text(
        "name: n\ndata: rows.csv\nevaluators: [exact_match]\ntags: {team: a}\n"
        "gate: {min_pass_rate: 85%, by: language, baseline: n, max_broken: 0}"
    )
    answers(0)
    assert evalkit("run spec.yaml --no-baseline") == 0
    answers(2)
    outputs = "--junit out/j.xml --json out/j.json --markdown out/m.md --report out/r.html"
    assert evalkit(f"run spec.yaml --tag commit=4f2a {outputs}") == 1
    written = json.loads(Path("out/j.json").read_text())
    assert written["run"]["tags"] == {"team": "a", "commit": "4f2a"}
    assert written["reasons"] == ek.open_run("n").check().reasons and len(written["reasons"]) == 2
    for name in ("j.xml", "m.md", "r.html"):
        assert "where language = zh" in Path("out", name).read_text(encoding="utf-8")
    capsys.readouterr()
    # Under pytest, check prints a failing verdict in full.
    monkeypatch.delenv("PYTEST_CURRENT_TEST")
    assert evalkit(f"check n --no-rows {outputs}") == 1
    texts = [*capsys.readouterr(), *(file.read_text(encoding="utf-8") for file in Path("out").iterdir())]
    assert not any(quoted in text for text in texts for quoted in ("Secret", "= zh", "Question 1"))


def test_resuming_or_checking_a_run_applies_the_gate_that_it_was_given():
    answers(10)
    assert evalkit("run rows.csv -e exact_match --min-pass-rate 0.9") == 1
    assert [evalkit("resume rows"), evalkit("check rows"), evalkit("check rows --min-pass-rate 0.5")] == [
        1,
        1,
        0,
    ]


def test_one_sided_gate_and_hard_limit(capsys):
    answers(0)
    evalkit("run rows.csv -e exact_match --name good")
    answers(5)
    assert evalkit("run rows.csv -e exact_match --baseline good --fail-on-regression") == 1
    answers(1)
    assert evalkit("run rows.csv -e exact_match --baseline good --fail-on-regression") == 0
    assert evalkit("run rows.csv -e exact_match --baseline good --max-broken 0") == 1
    capsys.readouterr()
    assert evalkit("compare good rows --by language") == 0
    assert "zh        exact_match  100% to 90%" in capsys.readouterr().out


@pytest.mark.parametrize(
    "options",
    [
        "--by langauge",
        "--max-broken 0",
        "--min-pass-rate 90",
        "--json rows.csv",
        "--json a --junit a",
        "--tag =x",
    ],
)
def test_unusable_gate_is_refused_before_any_call(endpoint, options):
    answers(0)
    assert evalkit(f"run rows.csv -e fluency --judge judge {options}") == 2
    assert not endpoint.requests


def test_window_with_no_traffic_is_not_bad_input_and_not_a_pass(capsys):
    def spec(**settings):
        data = {"traces": {"source": str(ek.sample_path("traces")), "until": "2001-01-01", **settings}}
        Path("spec.yaml").write_text(json.dumps({"data": data, "evaluators": ["json_validity"]}))

    spec()
    assert evalkit("run spec.yaml --json verdict.json --markdown verdict.md --junit verdict.xml") == 1
    assert "no traffic" in capsys.readouterr().err
    assert json.loads(Path("verdict.json").read_text())["passed"] is False
    assert evalkit("run spec.yaml --allow-empty") == 0
    spec(agent="nobody")
    assert evalkit("run spec.yaml --allow-empty") == 2


def test_gate_over_a_target_that_was_not_called_fails(capsys):
    Path("broken_agent.py").write_text("def answer(query):\n    raise RuntimeError('Down')")
    line = "run sample:conversations -e fluency --judge judge --scope conversation"
    assert evalkit(f"{line} --target-function broken_agent:answer") == 1
    assert "the target was not called" in capsys.readouterr().err


def test_attempts_samples_and_scoring_again(capsys):
    answers(0)
    Path("echoing_agent.py").write_text("def answer(query):\n    return query.replace('Question', 'Answer')")
    line = "run rows.csv -e f1 --target-function echoing_agent:answer"
    assert evalkit(f"{line} --attempts 3 --min-all-passed 0.9") == 0
    assert "pass^3" in capsys.readouterr().out
    assert evalkit("run run:rows -e rouge_l") == 0
    assert "90 of 90 scored" in capsys.readouterr().out
    numbered(3000).with_columns(ground_truth="response").write_csv("many.csv")
    assert evalkit("run many.csv -e f1 --margin 0.1 --seed 3") == 0
    assert "not sampled" in capsys.readouterr().out
    assert evalkit("resume many --margin 0") == 0
    assert "3,000 of 3,000 scored" in capsys.readouterr().out


def test_bad_input_leaves_no_earlier_verdict_to_publish():
    answers(0)
    assert evalkit("run rows.csv -e exact_match --markdown gate.md") == 0
    assert evalkit("run rows.csv -e exact_match --markdown gate.md --baseline gone --fail-on-regression") == 2
    assert not Path("gate.md").exists()


def test_verdict_never_overwrites_a_specs_traces():
    Path("spans.json").write_text("[]")
    Path("spec.yaml").write_text("data: {traces: {source: spans.json}}\nevaluators: [relevance]")
    assert evalkit("run spec.yaml --json spans.json") == 2 and Path("spans.json").read_text() == "[]"


def test_report_of_a_failed_gate_does_not_lead_with_no_change():
    for wrong, code in ((0, 0), (5, 1)):
        answers(wrong)
        against = "--baseline rows --fail-on-regression" * code
        assert evalkit(f"run rows.csv -e exact_match --report report.html {against}") == code
    assert "No evaluator shows a clear change" not in Path("report.html").read_text()


@pytest.mark.parametrize("rows", [3, 30])
def test_no_rows_keeps_a_servers_echo_of_a_row_out_of_the_log(endpoint, capsys, rows):
    numbered(rows).write_csv("rows.csv")
    endpoint.reply = lambda body: error(400, "Cannot read 'Secret'.")
    assert (
        evalkit("run rows.csv -e relevance --judge judge --no-rows") == evalkit("resume rows --no-rows") == 1
    )
    printed = "".join(capsys.readouterr())
    assert "Secret" not in printed and "evalkit report" in printed
    assert evalkit("report rows") == 0 and "Secret" in capsys.readouterr().out


@pytest.mark.parametrize(("options", "is_shown"), [("", False), ("--min-pass-rate 0.1", True)])
def test_a_report_says_that_a_gate_passed_only_if_there_was_one(options, is_shown):
    answers(20)
    assert evalkit(f"run rows.csv -e exact_match --report r.html {options}") == 0
    assert ("Gate passed" in Path("r.html").read_text(encoding="utf-8")) == is_shown
