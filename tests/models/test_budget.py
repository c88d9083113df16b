import polars as pl
import pytest

import evalkit as ek
from evalkit.errors import SettingError, StopError
from evalkit.jobs import Job
from tests.support.answers import Answer, error
from tests.support.asking import answered, ask, ask_many
from tests.support.billing import Bill
from tests.support.judging import numbered

PRICE = (2, 10)


@pytest.mark.parametrize("written", [10, 300, 5000], ids=["brief", "as expected", "reasoning"])
def test_a_budget_is_used_up_but_not_passed(endpoint, written):
    endpoint.reply = lambda body: Answer("Fine.", usage={"prompt_tokens": 5, "completion_tokens": written})
    endpoint.delay, each = 0.01, (5 + written) / 1000
    job = Job(budget=100.5 * each)
    assert answered(ask_many(endpoint.make_model(price=(1000, 1000)), 3000, job)) == len(endpoint.requests)
    assert len(endpoint.requests) in (99, 100)
    assert "budget" in str(job.stopped)


def test_a_budget_holds_when_the_server_reports_no_usage(endpoint):
    endpoint.reply = lambda body: Answer("word" * 300, usage={})
    ask_many(endpoint.make_model(price=(0, 1000)), 100, Job(budget=3.1))
    assert len(endpoint.requests) == 10


def test_a_budget_needs_a_price(endpoint):
    with pytest.raises(SettingError, match="price="):
        ask_many(endpoint.model, 5, Job(budget=1))
    assert endpoint.requests == []


@pytest.mark.parametrize("later", [2500, 9000, 200_000])
def test_replies_that_suddenly_grow_cannot_pass_the_budget(endpoint, later):
    bill = Bill(endpoint, PRICE, lambda number: 50 if number < 200 else later, Answer(delay=0.02))
    run = ek.evaluate(numbered(1000), ["fluency"], judge=endpoint.make_model(price=PRICE), budget=1.5)
    assert 1 < bill.total <= 1.5
    assert run.info.usage["judge"].cost == pytest.approx(bill.total)
    assert (run.status, "budget" in run.error) == ("partial", True)
    # A reply that was cut has a whole verdict in it here, and still does not count.
    assert run.to_polars()["fluency"].count() == bill.requests - bill.cut


def test_a_reply_that_the_budget_cuts_stops_the_run_and_is_no_answer(endpoint):
    Bill(endpoint, PRICE, lambda number: 50_000)
    rows, model = pl.DataFrame({"query": ["Write at length."]}), endpoint.make_model(price=PRICE)
    with pytest.raises(StopError, match="cut a reply short"):
        ask(model, job=Job(budget=0.1))
    assert (
        ek.evaluate(rows, ["fluency"], target=model, judge=model, budget=0.1).to_polars()["fluency"].count()
        == 0
    )


def test_a_cap_is_sent_only_where_the_budget_needs_one(endpoint):
    ask(endpoint.make_model(price=PRICE), job=Job(budget=1000))
    ask(endpoint.make_model(price=(1, 0)), job=Job(budget=1))
    ask(endpoint.make_model(price=PRICE, max_output_tokens=30_000), job=Job(budget=1))
    ask(endpoint.make_model(price=PRICE), job=Job(budget=1))
    assert [body.get("max_tokens") for body in endpoint.requests] == [None, None, 30_000, 16_384]


def test_a_cap_in_extra_body_is_lowered_in_place(endpoint):
    ask(endpoint.make_model(price=PRICE, extra_body={"max_completion_tokens": 50_000}), job=Job(budget=0.1))
    assert "max_tokens" not in endpoint.requests[0]
    assert 9000 < endpoint.requests[0]["max_completion_tokens"] < 10_000


def test_the_budgets_cap_is_lowered_to_what_the_model_takes(endpoint):
    too_large = error(400, "max_tokens is too large. This model supports at most 4096 completion tokens.")
    endpoint.reply = lambda body: too_large if body["max_tokens"] > 4096 else "Fine."
    assert ask(endpoint.make_model(price=PRICE), job=Job(budget=1)).text == "Fine."


@pytest.mark.parametrize("lost", [Answer(delay=3600), Answer(drop=True), Answer(status=504, payload={})])
def test_attempts_whose_answer_is_lost_count_as_spent(endpoint, lost):
    bill = Bill(endpoint, PRICE, lambda number: 3000, lost)
    ask_many(
        endpoint.make_model(price=PRICE, timeout=0.2, max_output_tokens=3000), 200, job := Job(budget=0.2)
    )
    assert 0 < bill.total <= job.spent <= 0.2
    assert job.usage["judge"].requests == bill.requests


def test_an_attempt_that_is_abandoned_counts_without_a_budget_too(endpoint):
    job = Job()
    job.slowest_call = 0.01
    endpoint.refuse("hang", when=lambda body: not job.stop())
    ask_many(endpoint.make_model(price=PRICE), 1, job)
    assert (job.usage["judge"].requests, job.spent > 0) == (1, True)


@pytest.mark.parametrize("budget", [None, 1])
def test_every_cap_leaves_room_for_claudes_thinking(endpoint, budget):
    message = {"content": [{"type": "text", "text": "Fine."}], "stop_reason": "end_turn"}
    endpoint.reply = lambda body: Answer(payload=message | {"usage": {"input_tokens": 9, "output_tokens": 9}})
    thinking = {"thinking": {"type": "enabled", "budget_tokens": 20_000}}
    model = endpoint.make_model(api="anthropic", price=PRICE, extra_body=thinking)
    assert answered(ask_many(model, 20, Job(budget=budget))) == 20
    assert min(body["max_tokens"] for body in endpoint.requests) > 20_000
