import asyncio
import threading
import time

import polars as pl
import pytest

import evalkit as ek
from evalkit.translation import speaking
from evalkit.widgets.results.progress import _progress
from tests.support.answers import REFUSALS
from tests.support.endpoint import default_reply
from tests.support.scripts import asks_for, move


@pytest.fixture
def release():
    """Holds the work back until the test has seen its progress."""
    return threading.Event()


def progress_once(run, release, is_ready):
    try:
        deadline = time.monotonic() + 30
        while not is_ready(run.job) and time.monotonic() < deadline:
            time.sleep(0.02)
        return _progress(run)
    finally:
        release.set()
        run.wait()


@pytest.mark.parametrize("role", ["target", "judge"])
def test_errors_show_while_the_run_works(endpoint, role, release):
    texts = ["brokenrow", "slowrow"]
    rows = pl.DataFrame({"query": texts, "response": texts})

    def bot(query):
        if query == "brokenrow":
            raise ValueError("The shop is down")
        return str(release.wait(60))

    endpoint.refuse("rate_limit", when=lambda body: "slowrow" in str(body) and not release.is_set())
    endpoint.refuse("content_filter", when=lambda body: "brokenrow" in str(body))
    run = ek.evaluate(
        rows, ["fluency"], judge=endpoint.model, target=bot if role == "target" else None, wait=False
    )
    shown = progress_once(run, release, lambda job: job.errors)
    assert f"{'The target' if role == 'target' else 'fluency'}: 1 error so far" in shown


@pytest.mark.parametrize(("role", "reason"), [("target", "The shop is down"), ("user", "filter")])
def test_errors_show_while_conversations_are_simulated(endpoint, release, role, reason):
    def reply(body):
        said = "brokenrow" if "brokenrow" in str(body) else "slowrow"
        return move(said) if asks_for(body, "goal_met") else default_reply(body)

    def bot(query):
        if query == "brokenrow":
            raise ValueError("The shop is down")
        return str(release.wait(60))

    endpoint.reply = reply
    endpoint.refuse("content_filter", when=lambda body: role == "user" and "brokenrow" in str(body))
    talks = ek.Simulation(
        pl.DataFrame({"scenario": ["brokenrow", "slowrow"]}), user=endpoint.model, max_turns=1
    )
    run = ek.evaluate(talks, ["coherence"], judge=endpoint.model, target=bot, wait=False)
    shown = progress_once(run, release, lambda job: job.errors and job.done)
    assert "Simulating conversations: 1 of 2" in shown
    assert reason in shown.partition("The simulation: 1 error so far")[2]


def test_rows_outside_a_sample_do_not_count_as_done(release):
    rows = pl.select(query=pl.format("q{}", pl.int_range(2000)), ground_truth=pl.lit("True"))
    run = ek.evaluate(rows, ["f1"], target=lambda query: str(release.wait(60)), margin=0.1, wait=False)
    shown = progress_once(run, release, lambda job: job.stage)
    taken = run.summary()["scored"].item()
    assert f": 0 of {taken}<" in shown and f"the random sample to {taken} rows" in shown


def test_an_error_in_progress_advises_a_control_and_no_python(endpoint, release):
    async def reply(body):
        while body["query"] == "slowrow" and not release.is_set():
            await asyncio.sleep(0.02)
        return REFUSALS["server_error"]

    endpoint.reply = reply
    agent = ek.HostedAgent(endpoint.url, body={"query": "{{item.query}}"}, api_key="test-key")
    rows = pl.DataFrame({"query": ["brokenrow", "slowrow"], "ground_truth": "yes"})
    with speaking("zh"):
        run = ek.evaluate(rows, ["f1"], target=agent, wait=False)
        shown = progress_once(run, release, lambda job: job.errors)
    assert "勾选“重新发起结果未知的调用”" in shown and "repeat_calls" not in shown
