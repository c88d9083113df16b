"""A budget that runs out leaves rows that are both answered and judged."""

from collections import Counter

import polars as pl
import pytest

import evalkit as ek
from tests.support.answers import default_reply, error
from tests.support.scripts import asks_for, move, to_model

ROWS = pl.DataFrame({"query": [f"Question {n}." for n in range(40)]})


@pytest.fixture
def priced(endpoint):
    def reply(body):
        if asks_for(body, "stop"):
            return move(f"Message {body['seed']}", stop=True, goal_met=True)
        return error(400, "No.") if body["model"] == "target" and "n 1." in str(body) else default_reply(body)

    endpoint.reply = reply
    return lambda name, price: endpoint.make_model(name, price=(price, price), max_output_tokens=20)


@pytest.mark.parametrize("margin", [None, 0.3])
def test_a_tight_budget_buys_scores_and_nothing_is_asked_twice(endpoint, priced, margin):
    settings = {"target": priced("target", 1000), "judge": priced("judge", 10), "margin": margin}
    whole = ek.evaluate(ROWS, ["relevance"], cache=False, **settings)
    asked, cost = Counter(body["model"] for body in endpoint.requests), whole.performance()["cost"].sum()
    endpoint.requests.clear()
    run = ek.evaluate(ROWS, ["relevance"], budget=cost / 2, **settings)
    assert "budget" in run.error
    assert run.performance()["cost"].sum() <= cost / 2
    assert run.summary()["scored"].item() >= 0.25 * whole.summary()["scored"].item()
    endpoint.requests.clear()
    run = ek.evaluate(ROWS, ["relevance"], budget=cost * 3, cache=False, **settings)
    assert Counter(body["model"] for body in endpoint.requests) == asked
    assert run.summary().equals(whole.summary())


def test_resuming_with_a_little_more_buys_more_scores(priced):
    settings = {"target": priced("target", 1000), "judge": priced("judge", 10)}
    cost = ek.evaluate(ROWS, ["relevance"], cache=False, **settings).performance()["cost"].sum()
    run = ek.evaluate(ROWS, ["relevance"], budget=cost * 0.4, **settings)
    before = run.summary()["scored"].item()
    assert run.resume(budget=cost * 0.7).summary()["scored"].item() >= before + 8


def test_a_tight_budget_buys_whole_judged_conversations(endpoint, priced):
    data = ek.Simulation([f"Scenario {n}" for n in range(12)], user=priced("user", 10))
    settings = {"target": priced("target", 1000), "judge": priced("judge", 1), "cache": False}
    cost = ek.evaluate(data, ["coherence"], **settings).performance()["cost"].sum()
    assert 2 <= ek.evaluate(data, ["coherence"], budget=cost / 2, **settings).summary()["scored"].item() < 12
    endpoint.requests.clear()
    assert ek.evaluate(data, ["coherence"], budget=cost * 9, **settings).status == "completed"
    assert len(to_model(endpoint, "target")) == 12
