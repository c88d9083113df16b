"""Batches against the provider's queue and the user's budget."""

import pytest

import evalkit as ek
from evalkit.errors import SettingError
from evalkit.evaluation import sources
from tests.support.answers import default_reply, error
from tests.support.batch_service import BatchService
from tests.support.billing import Bill
from tests.support.judging import numbered, until


@pytest.fixture
def service():
    with BatchService() as server:
        yield server


@pytest.mark.parametrize("batch_bytes", [10**6, 400])
def test_a_batch_over_the_queues_limit_is_sent_in_parts(service, monkeypatch, batch_bytes):
    monkeypatch.setattr(sources, "_BATCH_BYTES", batch_bytes)
    service.queue_limit = 2000
    run = ek.evaluate(numbered(30), ["fluency"], judge=service.model, batch=True)
    assert (run.status, len(service.lines), service.files) == ("completed", 30, {})


def test_a_refused_setting_of_the_users_stops_before_a_batch_is_sent(service):
    service.reply = lambda body: (
        error(400, "No 'temperature'.") if "temperature" in body else default_reply(body)
    )
    run = ek.evaluate(numbered(3), ["fluency"], judge=service.make_model(temperature=0.3), batch=True)
    assert "temperature=0.3" in run.error
    assert "temperature=0.3" in run.resume().error
    assert not service.batches


def test_a_temperature_is_tried_although_the_model_has_answered_without_it(service):
    service.reply = lambda body: (
        error(400, "No 'temperature'.") if body.get("temperature") else default_reply(body)
    )
    ek.evaluate(numbered(3), ["fluency"], judge=service.model)
    run = ek.evaluate(numbered(3), ["fluency"], judge=service.make_model(temperature=0.3), batch=True)
    assert "temperature=0.3" in run.error
    assert not service.batches


def test_a_tight_budget_is_spent_in_rounds_and_finishes(service):
    settings = {"judge": service.make_model(price=(100, 100)), "batch": True}
    budget = 1.3 * ek.estimate(numbered(40), ["fluency"], **settings).cost
    assert ek.evaluate(numbered(40), ["fluency"], budget=budget, **settings).status == "completed"
    assert len(service.batches) > 1


def test_long_replies_cannot_take_a_batch_past_its_budget(service):
    bill = Bill(service, (50, 50), lambda number: 5000)
    run = ek.evaluate(
        numbered(20), ["fluency"], judge=service.make_model(price=(100, 100)), batch=True, budget=1
    )
    assert "budget" in run.error
    assert 0.1 < bill.total <= 1
    assert run.to_polars()["fluency"].count() == 0


def test_batches_that_are_still_running_count_against_the_budget_of_a_resume(service):
    service.ending = "in_progress"
    judge = service.make_model(price=(100, 100))
    run = ek.evaluate(numbered(20), ["fluency"], judge=judge, batch=True, budget=0.5, wait=False)
    for _ in range(2):
        until(lambda: run.job.note)
        run.cancel()
        run.wait()
        assert len(service.batches) == 1
        assert len(service.lines) < 20
        run.resume(wait=False)
    run.cancel()
    run.wait()


def test_a_model_without_a_batch_api_is_refused():
    with pytest.raises(SettingError, match="Batch API"):
        ek.score(numbered(1), ["fluency"], judge=ek.Model("mine", function=lambda prompt: ""), batch=True)


def test_a_resume_sends_nothing_while_batches_of_later_rows_may_use_up_the_budget(service, monkeypatch):
    monkeypatch.setattr(sources, "_BATCH_BYTES", 400)
    service.ending = "in_progress"
    run = ek.evaluate(
        numbered(30), ["fluency"], judge=service.make_model(price=(1, 1)), batch=True, budget=5, wait=False
    )
    until(lambda: "batch in progress" in (run.job.note or ""))
    run.cancel()
    run.wait()
    first, *later = sent = list(service.batches.values())
    assert later
    # The first rows are left with errors, so that a resume has them to send.
    first["status"] = "expired"
    for _ in range(2):
        run.resume(wait=False)
        until(lambda: "batch in progress" in (run.job.note or ""))
        run.cancel()
        run.wait()
    assert len(service.batches) == len(sent)
    service.ending = "completed"
    run.resume()
    assert run.status == "completed"
