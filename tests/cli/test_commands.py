import os
import subprocess
import sys

import polars as pl
import pytest

import evalkit as ek
from evalkit.cli import main
from tests.support.judging import numbered, shown


@pytest.fixture(autouse=True)
def csv_files(folder):
    rows = numbered(20).with_columns(ground_truth="response")
    rows.write_csv("good.csv")
    rows.with_columns(
        response=pl.when(pl.int_range(20) < 4).then("response").otherwise(pl.lit("No"))
    ).write_csv("bad.csv")


def evalkit(line):
    return main(line.split())


def test_run_prints_a_summary_and_writes_a_report_and_rows(folder, capsys):
    assert evalkit("run good.csv -e f1,fluency --judge judge --report out.html --export out.jsonl") == 0
    printed = capsys.readouterr().out
    assert "completed" in printed
    assert printed.count("20 of 20 scored") == 2
    assert "fluency" in (folder / "out.html").read_text(encoding="utf-8")
    assert ek.load("out.jsonl").height == 20


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ("", 0),
        ("--min-pass-rate 0.2", 0),
        ("--min-pass-rate 21%", 1),
        ("--min-pass-rate 0.9 --min-pass-rate f1=0.1", 0),
        ("--min-pass-rate f2=0.1", 2),
        ("--baseline good", 0),
        ("--baseline good --fail-on-regression", 1),
        ("--fail-on-regression", 2),
    ],
)
def test_the_gate_sets_the_exit_code(options, code):
    evalkit("run good.csv -e f1")
    assert evalkit(f"run bad.csv -e f1 {options}") == code


def test_errors_fail_the_gate_until_they_are_allowed_or_resumed(endpoint, capsys):
    answering = endpoint.reply
    endpoint.refuse("context_length_exceeded", when=lambda body: "Answer 1" in shown(body))
    assert evalkit("run good.csv -e fluency --judge judge --min-pass-rate 0.9") == 1
    assert "fluency has errors in 11 of 20 rows" in capsys.readouterr().err
    assert evalkit("run good.csv -e fluency --judge judge --allow-errors") == 0
    assert evalkit("run good.csv -e fluency --judge judge --allow-errors --min-coverage 0.5") == 1
    endpoint.reply = answering
    paid = len(endpoint.requests)
    assert evalkit("resume good --export rows.doc") == 2
    assert len(endpoint.requests) == paid
    assert evalkit("resume good") == 0


def test_a_run_that_scores_nothing_fails_even_if_errors_are_allowed(endpoint):
    endpoint.refuse("invalid_api_key")
    assert evalkit("run good.csv -e fluency --judge judge --allow-errors") == 1


def test_bad_input_is_a_message_and_no_traceback(capsys):
    assert evalkit("run missing.csv -e f1") == 2
    assert "missing.csv" in capsys.readouterr().err


def test_a_spec_runs_and_stored_runs_are_listed_compared_and_reported(folder, capsys):
    ek.Spec("good.csv", ["f1"], name="nightly").save("spec.yaml")
    for line, expected in [
        ("run spec.yaml", "nightly"),
        ("run bad.csv -e f1", "20%"),
        ("run sample:support -e f1", "support.csv"),
        ("runs", "bad.csv"),
        ("compare nightly bad", "degraded"),
        ("report bad --baseline nightly --no-rows", "report.html"),
        ("estimate good.csv -e fluency --judge judge", "20 requests"),
        ("evaluators", "tool_selection"),
        ("clear-cache", "0 verdicts"),
    ]:
        assert evalkit(line) == 0
        assert expected in capsys.readouterr().out
    assert "Question 7" not in (folder / "report.html").read_text(encoding="utf-8")


def test_files_are_utf8_whatever_the_locale(folder):
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    line = (
        "-m evalkit run sample:support_zh -e f1 -e fluency --judge judge --report out.html --export out.csv"
    )
    subprocess.run([sys.executable, *line.split()], env=environment, check=True, capture_output=True)
    question = ek.sample("support_zh")["问题"][0]
    assert question in (folder / "out.html").read_text(encoding="utf-8")
    assert question in (folder / "out.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "options", ["--export o.txt", "--export good.csv", "--report r.csv", "--api-key-env UNSET"]
)
def test_what_would_be_refused_later_is_refused_before_any_call(endpoint, options):
    assert evalkit(f"run good.csv -e fluency --judge judge {options}") == 2
    assert not endpoint.requests


def test_a_regression_that_cannot_be_tested_fails_the_gate(folder, capsys):
    ek.load("bad.csv").tail(3).write_csv("few.csv")
    evalkit("run good.csv -e f1")
    assert evalkit("run few.csv -e f1 --baseline good --fail-on-regression") == 1
    assert "too few rows" in capsys.readouterr().err


def test_another_judge_for_a_spec_stays_at_its_endpoint(endpoint):
    ek.Spec("good.csv", ["fluency"], judge=ek.Model("one", f"{endpoint.origin}/private/v1")).save("spec.yaml")
    assert evalkit("run spec.yaml --judge two") == 0
    assert (endpoint.paths[0], endpoint.requests[0]["model"]) == ("/private/v1/chat/completions", "two")


def test_a_run_resumes_with_the_functions_beside_its_spec(folder):
    (beside := folder / "sub").mkdir()
    (beside / "shop.py").write_text("def answer(query):\n    return open('answer.txt').read()")
    (beside / "spec.yaml").write_text(
        "data: ../good.csv\nevaluators: [f1]\ntarget: {function: 'shop:answer'}"
    )
    command = [sys.executable, "-m", "evalkit"]
    assert subprocess.run([*command, "run", "sub/spec.yaml"], capture_output=True).returncode == 1
    (folder / "answer.txt").write_text("Answer")
    assert subprocess.run([*command, "resume", "good"], capture_output=True).returncode == 0


def test_a_reader_that_leaves_early_causes_no_traceback():
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-u", "-m", "evalkit", "evaluators"]
    ended = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, check=False)
    os.close(writing)
    assert (ended.returncode, ended.stderr) == (141, b"")
