"""Stopping and resuming: finished calls are not made again, and neither are those that may have acted."""

import _thread
import subprocess
import sys
import threading
import time
from collections import Counter

import polars as pl
import pytest

import evalkit as ek
from tests.support.answers import REFUSALS, Answer
from tests.support.frames import column
from tests.support.scripts import asks_for, calls_then_answers, move, said, to_model, turn_of, writer

ROWS = pl.DataFrame({"query": [f"q{n}" for n in range(10)]}).with_columns(ground_truth="query")
AGENT = """
import os, pathlib

def answer(query):
    calls = pathlib.Path(__file__).with_name("calls.txt")
    with calls.open("a") as file:
        file.write(query + " ")
    if query == "q6" and os.environ.get("DIE"):
        os._exit(9)
    return query
"""


def quota_ends_after(endpoint, replies):
    """Returns the bodies that were answered. Each call to `refill` allows all that follow."""
    otherwise, answered = endpoint.reply, []

    def reply(body):
        if len(answered) >= quota["replies"]:
            return REFUSALS["insufficient_quota"]
        answered.append(body)
        return otherwise(body)

    quota, endpoint.reply = {"replies": replies}, reply
    return answered, lambda: quota.update(replies=float("inf"))


def test_a_model_is_asked_only_for_unfinished_rows(endpoint):
    endpoint.reply = lambda body: said(body)[0][1]
    answered, refill = quota_ends_after(endpoint, 6)
    run = ek.evaluate(ROWS, ["exact_match"], target=endpoint.model)
    assert run.status in ("partial", "failed")
    assert run.to_polars()["response"].count() == 6
    refill()
    assert (run.resume().status, run.summary()["mean"].item(), len(answered)) == ("completed", 1, 10)


@pytest.mark.parametrize("how", ["signal", "raise"])
def test_an_interrupted_function_goes_on_where_it_was(how):
    calls = []

    def answer(query):
        calls.append(query)
        if len(calls) == 6 and how == "raise":
            raise KeyboardInterrupt
        if len(calls) == 6:
            _thread.interrupt_main()
            time.sleep(0.5)
        return query

    with pytest.raises(KeyboardInterrupt):
        ek.evaluate(ROWS, ["exact_match"], target=answer)
    assert len(calls) == 6
    run = ek.open_run(ek.runs()["id"][0])
    assert run.status == "partial"
    assert (run.resume().status, run.summary()["mean"].item()) == ("completed", 1)
    assert Counter(calls) - Counter(ROWS["query"]) == ({"q5": 1} if how == "raise" else {})


def test_a_call_under_way_at_a_kill_is_repeated_only_if_allowed(tmp_path, monkeypatch):
    (tmp_path / "killed_agent.py").write_text(AGENT, encoding="utf-8")
    ROWS.write_csv(tmp_path / "rows.csv")
    monkeypatch.chdir(tmp_path)
    code = "import os, evalkit, killed_agent as a; os.environ['DIE'] = '1'; "
    code += "evalkit.evaluate('rows.csv', ['exact_match'], target=a.answer)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 9
    run = ek.open_run(ek.runs()["id"][0]).resume()
    assert (tmp_path / "calls.txt").read_text().split() == column(ROWS, "query")
    assert (run.status, run.summary()["scored"].item()) == ("partial", 9)
    assert "repeat_calls=True" in run.to_polars()["exact_match_reason"][6]
    assert run.resume(repeat_calls=True).status == "completed"
    assert (tmp_path / "calls.txt").read_text().split()[10:] == ["q6"]


def test_a_hosted_call_that_broke_off_is_not_repeated_but_a_refused_one_is(endpoint):
    endpoint.reply = lambda body: Answer(payload={"response": body["query"]})
    endpoint.refuse("drop", times=1, when=lambda body: body["query"] == "q1")
    endpoint.refuse("bad_request", times=1, when=lambda body: body["query"] == "q2")
    run = ek.evaluate(
        ROWS, ["exact_match"], target=ek.HostedAgent(endpoint.url, api_key="SECRET-KEY")
    ).resume()
    assert endpoint.requests[10:] == [{"query": "q2"}]
    assert run.resume(repeat_calls=True).status == "completed"


def test_no_credential_is_stored(endpoint, workspace):
    endpoint.refuse("bad_request", times=1)
    agent = ek.HostedAgent(f"{endpoint.url}?code=SECRET-1", headers={"x-key": "SECRET-2"}, api_key="SECRET-3")
    run = ek.evaluate(ROWS, ["exact_match"], target=agent)
    assert run.status == "partial"
    assert not any(b"SECRET" in path.read_bytes() for path in workspace.rglob("*") if path.is_file())
    assert "SECRET" not in repr(run) + repr(run.spec)


def test_a_tool_that_has_acted_does_not_act_again(endpoint):
    refunds = []

    def refund():
        refunds.append(1)
        return "q0"

    endpoint.reply = calls_then_answers(("refund", {}))
    answered, refill = quota_ends_after(endpoint, 1)
    run = ek.evaluate(ROWS.head(1), ["exact_match"], target=ek.Agent(endpoint.model, tools=[refund]))
    refill()
    assert (run.resume().status, run.summary()["mean"].item()) == ("completed", 1)
    assert (len(refunds), len(answered)) == (1, 2)


@pytest.mark.parametrize("scope", ["conversation", "turn"])
def test_a_simulation_goes_on_in_mid_conversation(endpoint, scope):
    heard, otherwise = [], endpoint.reply

    def agent(query, conversation_id):
        heard.append((conversation_id, query))
        return "Noted."

    endpoint.reply = lambda body: move(f"m{turn_of(body)}") if asks_for(body, "stop") else otherwise(body)
    answered, refill = quota_ends_after(endpoint, 7)
    data = ek.Simulation(
        pl.DataFrame({"scenario": ["a", "b"]}), user=endpoint.make_model("user"), repeats=2, max_turns=3
    )
    run = ek.evaluate(data, ["coherence"], target=agent, judge=endpoint.model, scope=scope)
    assert "stopped" in column(run.to_polars(), "stop_reason")
    refill()
    assert run.resume().status == "completed"
    assert len(heard) == len(set(heard)) == sum(body["model"] == "user" for body in answered) == 12
    assert {name for name, _ in heard} == set(run.to_polars()["conversation_id"])


def test_synthesis_keeps_the_replies_that_were_paid_for(endpoint):
    endpoint.reply = writer()
    answered, refill = quota_ends_after(endpoint, 3)
    data = ek.Synthetic("Refunds", rows=20, model=endpoint.make_model("writer"))
    run = ek.evaluate(data, ["fluency"], target=endpoint.make_model("target"), judge=endpoint.model)
    assert "quota" in run.error
    assert not to_model(endpoint, "target")
    refill()
    assert (run.resume().status, run.summary()["scored"].item()) == ("completed", 20)
    assert sum(body["model"] == "writer" for body in answered) == 6


def test_a_call_that_outlives_a_cancel_is_kept(monkeypatch):
    monkeypatch.setattr("evalkit.concurrency.event_loop.GRACE_SECONDS", 0)
    calls, entered, release = [], threading.Event(), threading.Event()

    def answer(query):
        calls.append(query)
        entered.set()
        release.wait(30)
        return query

    run = ek.evaluate(ROWS, ["exact_match"], target=answer, wait=False)
    entered.wait(30)
    run.cancel()
    assert run.wait().status != "completed"
    release.set()
    # A resume that starts before the late answer is written leaves that row for the next one.
    assert any(run.resume().status == "completed" for _ in range(5))
    assert calls == column(ROWS, "query")
