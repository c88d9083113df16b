import os
import signal
import subprocess
import sys

import pytest

import evalkit as ek
from evalkit.store import verdict_cache as cache
from tests.support.endpoint import Answer, default_reply
from tests.support.judging import numbered, shown, until

SCRIPT = """
import sys, evalkit as ek
judge = ek.Model("judge", base_url=sys.argv[1], api_key="test-key", max_concurrency=4)
ek.evaluate(sys.argv[2], ["fluency", "relevance"], judge=judge, cache=sys.argv[3] == "True")
"""


def start(endpoint, tmp_path, rows, cached=True):
    path = tmp_path / f"{rows['query'][0][:-1]}.csv"
    rows.write_csv(path)
    return subprocess.Popen(
        [sys.executable, "-c", SCRIPT, endpoint.url, path, str(cached)], stderr=subprocess.DEVNULL
    )


def hang_after(endpoint, count):
    endpoint.reply = lambda body: Answer(
        default_reply(body), delay=0 if len(endpoint.requests) <= count else 3600
    )


def scored(run):
    return run.to_polars()["fluency"].count()


@pytest.mark.parametrize(("ending", "cached"), [("kill", True), ("kill", False), ("interrupt", True)])
def test_a_run_ended_at_row_60_keeps_its_rows_and_pays_only_for_the_rest(endpoint, tmp_path, ending, cached):
    if ending == "interrupt" and os.name == "nt":
        pytest.skip("Windows cannot interrupt one child process.")
    hang_after(endpoint, 60)
    with start(endpoint, tmp_path, numbered(100), cached) as process:
        try:
            until(lambda: len(endpoint.requests) == 64)
            run = ek.open_run(ek.runs()["id"].item())
            until(lambda: scored(run) == 60)
            assert run.status == "in_progress"
            with pytest.raises(ek.EvalkitError, match="still in progress"):
                run.delete()
            if ending == "interrupt":
                process.send_signal(signal.SIGINT)
                process.wait(30)
        finally:
            process.kill()
    assert ek.runs()["status"].item() == run.status == "partial"
    assert run.summary().select("scored", "errors").rows() == [(60, 40)] * 2
    # The four calls that were given up on are counted too, unless the process had no chance to.
    abandoned = 4 if ending == "interrupt" else 0
    assert run.info.usage["judge"].requests == 60 + abandoned
    endpoint.reply = default_reply
    assert run.resume(judge=endpoint.model).status == "completed"
    assert len(endpoint.requests) == 64 + 40
    assert run.info.usage["judge"].requests - abandoned == scored(run) == 100


def test_two_processes_share_a_workspace(endpoint, tmp_path):
    processes = [start(endpoint, tmp_path, numbered(60, start=first)) for first in (0, 100)]
    assert [process.wait(120) for process in processes] == [0, 0]
    assert ek.runs()["status"].to_list() == ["completed"] * 2
    assert ek.clear_cache() == 240


@pytest.mark.parametrize(
    ("kind", "cause"),
    [("invalid_api_key", "key"), ("model_not_found", "model"), ("insufficient_quota", "quota")],
)
def test_a_refusal_that_cannot_pass_stops_the_run_resumably(endpoint, kind, cause, capsys):
    endpoint.refuse(kind)
    run = ek.evaluate(numbered(300), ["fluency"], judge=endpoint.model)
    assert run.status == "failed"
    assert cause in run.error
    assert f"evalkit resume {run.id}" in capsys.readouterr().err
    assert len(endpoint.requests) < 300
    endpoint.reply = default_reply
    assert ek.open_run(run.id).resume().status == "completed"
    assert run.error is None


def test_a_budget_stops_a_run_and_covers_all_of_it(endpoint):
    judge = endpoint.make_model(price=(100, 100))
    run = ek.evaluate(numbered(100), ["fluency"], judge=judge, budget=1)
    assert run.status == "partial"
    assert "budget" in run.error
    assert 0.5 < run.resume().info.usage["judge"].cost <= 1
    assert run.resume(budget=10).status == "completed"
    assert len(endpoint.requests) == 100


def test_a_full_disk_stops_the_spending_and_loses_nothing_that_was_kept(endpoint, monkeypatch):
    connect = cache.connect

    def small_disk(*arguments):
        database = connect(*arguments)
        database.execute("PRAGMA max_page_count=3")
        return database

    with monkeypatch.context() as patch:
        patch.setattr(cache, "connect", small_disk)
        run = ek.evaluate(numbered(400), ["fluency"], judge=endpoint.make_model(max_concurrency=2))
    assert run.status == "partial"
    assert "disk is full" in run.error
    assert 0 < scored(run) == len(endpoint.requests) < 400
    assert run.resume().status == "completed"
    assert len(endpoint.requests) == 400


def test_resuming_asks_again_only_for_errors_and_calls_no_function_twice(endpoint):
    calls = []

    def target(query):
        calls.append(query)
        return f"About {query}"

    @ek.evaluator
    def counted(response: str) -> bool:
        calls.append(response)
        return True

    endpoint.refuse("context_length_exceeded", times=1, when=lambda body: "Question 2" in shown(body))
    run = ek.evaluate(numbered(5), ["fluency", counted], judge=endpoint.model, target=target, cache=False)
    assert run.status == "partial"
    assert run.resume().status == run.resume().status == "completed"
    assert (len(endpoint.requests), len(calls)) == (6, 10)


def test_a_targets_failure_is_its_rows_error():
    def flaky(query):
        if query == "Question 1?":
            raise RuntimeError("The index is down.")
        return query

    run = ek.evaluate(numbered(3).with_columns(ground_truth="query"), ["f1"], target=flaky)
    assert run.status == "partial"
    assert run.to_polars()["f1_status"].to_list() == ["scored", "error", "scored"]
    assert "The index is down." in run.to_polars()["f1_reason"][1]


def test_one_run_never_mixes_two_judges(endpoint):
    endpoint.refuse("model_not_found", when=lambda body: body["model"] == "typo")
    endpoint.refuse("context_length_exceeded", when=lambda body: "Answer 0" in shown(body))
    run = ek.evaluate(numbered(3), ["fluency"], judge=endpoint.make_model("typo"))
    assert run.resume(judge=endpoint.model).info.judges == {"fluency": "judge"}
    with pytest.raises(ek.EvalkitError, match="another judge"):
        run.resume(judge=endpoint.make_model("other"))


def test_a_background_run_shows_progress_and_can_be_cancelled_and_resumed(endpoint, monkeypatch):
    monkeypatch.setattr("evalkit.concurrency.event_loop.GRACE_SECONDS", 0.1)
    hang_after(endpoint, 5)
    run = ek.evaluate(numbered(20), ["fluency"], judge=endpoint.model, wait=False)
    until(lambda: run.job.done == 5)
    assert (run.status, run.job.total, run.job.tally["fluency"]) == ("in_progress", 20, (5, 25, 5))
    run.cancel()
    assert (run.wait().status, run.error, run.job) == ("partial", "The run was cancelled.", None)
    endpoint.reply = default_reply
    assert run.resume(wait=False).wait().status == "completed"


def test_one_run_never_mixes_two_targets_or_rubrics(endpoint):
    endpoint.refuse("context_length_exceeded", times=1)
    polite = ek.Rubric("polite", "Is {{response}} polite?")
    run = ek.evaluate(numbered(3), [polite], judge=endpoint.model, target=endpoint.make_model("a"))
    with pytest.raises(ek.EvalkitError, match="another target"):
        run.resume(target=endpoint.make_model("b"))
    with pytest.raises(ek.EvalkitError, match="polite has changed"):
        run.resume(evaluators=[ek.Rubric("polite", "Is {{response}} rude?")])
    assert run.resume(target=endpoint.make_model("a", timeout=5), evaluators=[polite]).status == "completed"
