import re
import subprocess
import sys

import openai
import pytest

import evalkit as ek
from evalkit.evaluation import sources
from evalkit.models import batch_api
from tests.support.answers import default_reply, error
from tests.support.batch_service import BatchService
from tests.support.judging import numbered, shown, until, verdicts


@pytest.fixture
def service():
    with BatchService() as server:
        yield server


def by_number(body):
    return verdicts(body, int(re.search(r"Answer (\d+)|$", shown(body))[1] or 0) % 5 + 1)


def test_a_batch_has_the_prompts_parser_and_cache_of_live_calls_at_half_the_price(service):
    service.reply = by_number
    judge, rows = service.make_model(price=(2, 8)), numbered(12)
    batched = ek.evaluate(rows, ["fluency", "relevance"], judge=judge, batch=True)
    assert batched.to_polars()["fluency"].to_list() == [number % 5 + 1 for number in range(12)]
    assert ek.score(rows, ["fluency", "relevance"], judge=judge).equals(batched.to_polars())
    assert "Answer" not in shown(service.requests.pop())
    assert not service.requests
    assert not service.files
    live = ek.evaluate(rows, ["fluency", "relevance"], judge=judge, cache=False)
    assert sorted(service.requests, key=shown) == sorted((line["body"] for line in service.lines), key=shown)
    # The one live request that tries the parameters is paid in full.
    assert batched.info.usage["judge"].cost == pytest.approx(
        live.info.usage["judge"].cost * (0.5 + 1 / 12), rel=0.03
    )
    half, whole = (
        ek.estimate(rows, ["fluency"], judge=judge, cache=False, batch=b).cost for b in (True, False)
    )
    assert half == whole / 2


@pytest.mark.parametrize(("limit", "value"), [("MOST_REQUESTS", 4), ("MOST_BYTES", 5_500)])
def test_files_are_split_at_the_providers_limits(service, monkeypatch, limit, value):
    monkeypatch.setattr(batch_api, limit, value)
    scored = ek.score(numbered(10), ["fluency"], judge=service.model, batch=True)
    assert scored["fluency"].count() == len(service.lines) == 10
    assert len(service.batches) == 3


def test_every_batch_of_a_large_run_is_sent_before_any_is_waited_for(service, monkeypatch):
    monkeypatch.setattr(sources, "_BATCH_BYTES", 200)
    service.ending = "in_progress"
    run = ek.evaluate(
        numbered(20), ["fluency"], judge=service.model, batch=True, target=str.upper, wait=False
    )
    until(lambda: len(service.lines) == 20)
    service.ending = "completed"
    assert run.wait().status == "completed"
    assert len(service.batches) > 2


def test_a_batch_survives_its_process_and_is_never_paid_for_twice(service, tmp_path):
    service.ending = "in_progress"
    numbered(8).write_csv(path := tmp_path / "rows.csv")
    script = (
        f"ek.evaluate({str(path)!r}, ['fluency'], judge=ek.Model('judge', {service.url!r}, 'k'), batch=True)"
    )
    with subprocess.Popen([sys.executable, "-c", f"import evalkit as ek; {script}"]) as process:
        try:
            until(lambda: any("batches/" in path for path, _ in service.seen))
        finally:
            process.kill()
    run = ek.open_run("rows")
    assert run.status == "partial"
    service.ending = "completed"
    assert ek.evaluate(numbered(3), ["fluency"], judge=service.model, batch=True).status == "completed"
    assert run.resume(judge=service.model).status == "completed"
    assert len(service.lines) == 8
    assert not service.files


def test_a_batch_whose_confirmation_was_lost_is_found_and_not_sent_again(service):
    service.lose_confirmation = True
    run = ek.evaluate(numbered(3), ["fluency"], judge=service.model, batch=True)
    assert "Batch API" in run.error
    assert run.resume().status == "completed"
    assert len(service.batches) == 1


@pytest.mark.parametrize(
    ("ending", "scored", "cause"), [("expired", 5, "expired"), ("failed", 0, "enqueued")]
)
def test_what_a_batch_left_is_reported_and_can_be_finished_live(service, ending, scored, cause):
    service.ending, service.share = ending, 0.5
    run = ek.evaluate(numbered(10), ["fluency"], judge=service.model, batch=True)
    reasons = run.to_polars().filter(fluency_status="error")["fluency_reason"]
    assert len(reasons) == 10 - scored
    assert all(cause in reason and "batch=False" in reason for reason in reasons)
    assert not service.files
    assert run.resume(batch=False).status == "completed"
    assert len(service.requests[1:]) == 10 - scored


def test_finishing_live_cancels_a_running_batch_and_keeps_what_it_did(service):
    service.ending, service.share = "in_progress", 0.3
    run = ek.evaluate(
        numbered(10), ["fluency"], judge=service.make_model("for-batches"), batch=True, wait=False
    )
    until(lambda: run.job.note)
    run.cancel()
    assert run.wait().resume(batch=False, judge=service.make_model("for-calls")).status == "completed"
    assert [body["model"] for body in service.requests[1:]] == ["for-calls"] * 7
    assert not service.files


@pytest.mark.parametrize(("takes_live", "batches"), [(True, 1), (False, 2)])
def test_a_refused_parameter_is_dropped_and_a_filtered_row_is_an_error(service, takes_live, batches):
    service.takes_live = takes_live
    refused = error(400, "Unsupported value: 'temperature'.", "unsupported_value", "temperature")
    service.reply = lambda body: refused if "temperature" in body else default_reply(body)
    service.refuse("content_filter", when=lambda body: "Answer 0" in shown(body))
    scored = ek.score(numbered(3), ["violence"], judge=service.model, batch=True)
    assert scored["violence_status"].to_list() == ["error", "scored", "scored"]
    assert len(service.batches) == batches


def test_a_batch_over_the_budget_is_not_sent(service):
    run = ek.evaluate(
        numbered(50), ["fluency"], judge=service.make_model(price=(100, 100)), batch=True, budget=0.1
    )
    assert "budget" in run.error
    assert not service.seen and not service.requests


def test_azures_older_form_gets_its_own_urls_and_only_its_own_key(service, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-azure")
    monkeypatch.setenv("OPENAI_ORG_ID", "not-for-azure")
    judge = ek.Model(
        "prod", f"{service.origin}/openai/deployments/prod", "azure-key", api_version="2024-10-21"
    )
    ek.score(numbered(1), ["fluency"], judge=judge, batch=True)
    assert service.seen[0][0] == "/openai/files?api-version=2024-10-21"
    assert service.lines[0]["url"] == service.batches["batch-2"]["endpoint"] == "/chat/completions"
    for _, headers in service.seen:
        assert headers["api-key"] == "azure-key"
        assert "authorization" not in headers
        assert "not-for-azure" not in str(headers)


def test_a_users_own_client_is_used(service):
    with openai.OpenAI(base_url=service.url, api_key="own-key") as client:
        scored = ek.score(numbered(2), ["fluency"], judge=ek.Model("judge", client=client), batch=True)
    assert scored["fluency"].count() == 2
    assert service.seen[0][1]["authorization"] == "Bearer own-key"
    assert service.lines[0]["url"] == "/v1/chat/completions"


def test_a_refused_parameter_is_dropped_from_every_batch_of_a_large_run(service, monkeypatch):
    service.takes_live = False
    monkeypatch.setattr(sources, "_BATCH_BYTES", 200)
    refused = error(400, "Unsupported value: 'temperature'.", "unsupported_value", "temperature")
    service.reply = lambda body: refused if "temperature" in body else default_reply(body)
    run = ek.evaluate(numbered(8), ["fluency"], judge=service.model, batch=True)
    assert run.status == "completed"
    assert len(service.batches) > 2
    assert len(service.lines) == 2 * 8


def test_two_runs_that_wait_for_one_batch_pay_for_it_once(service, monkeypatch):
    service.ending = "in_progress"
    rows, retrieve = numbered(5), batch_api.BatchApi.retrieve

    def after_another_run(api, batch):
        monkeypatch.setattr(batch_api.BatchApi, "retrieve", retrieve)
        service.ending = "completed"
        assert ek.evaluate(rows, ["fluency"], judge=service.model, batch=True).status == "completed"
        return retrieve(api, batch)

    monkeypatch.setattr(batch_api.BatchApi, "retrieve", after_another_run)
    assert ek.evaluate(rows, ["fluency"], judge=service.model, batch=True).status == "completed"
    assert len(service.lines) == 5


@pytest.mark.parametrize("file_expired", [False, True])
def test_an_upload_that_never_became_a_batch_is_not_started_by_a_smaller_run(service, file_expired):
    service.refused = {("POST", "batches")}
    run = ek.evaluate(numbered(10), ["fluency"], judge=service.model, batch=True)
    assert "refused" in run.error
    service.refused = set()
    if file_expired:
        service.files.clear()
    assert ek.evaluate(numbered(2), ["fluency"], judge=service.model, batch=True).status == "completed"
    assert len(service.lines) == 2
    assert run.resume().status == "completed"
    assert len(service.lines) == 10
    assert not service.files


def test_a_key_that_may_not_delete_files_still_gets_its_results(service, caplog):
    service.refused = {("DELETE", "files")}
    assert ek.evaluate(numbered(3), ["fluency"], judge=service.model, batch=True).status == "completed"
    assert len(service.files) == 2
    assert all(file in caplog.text for file in service.files)


def test_finishing_live_after_a_failed_attempt_still_keeps_what_the_batch_did(service):
    service.ending, service.share = "in_progress", 0.3
    run = ek.evaluate(
        numbered(10), ["fluency"], judge=service.make_model("for-batches"), batch=True, wait=False
    )
    until(lambda: run.job.note)
    run.cancel()
    service.refused = {("POST", "batches")}
    assert run.wait().resume(batch=False, judge=service.make_model("for-calls")).status == "partial"
    service.refused = set()
    assert run.resume().status == "completed"
    assert [body["model"] for body in service.requests[1:]] == ["for-calls"] * 7
    assert not service.files
    assert "batch" not in run.info.spec
    assert run.info.spec["judge"]["name"] == "for-calls"


def test_finishing_live_scores_no_row_before_its_target_has_answered(service, monkeypatch):
    monkeypatch.setattr(sources, "_BATCH_BYTES", 200)
    service.lose_confirmation = True
    run = ek.evaluate(numbered(20), ["fluency"], judge=service.model, batch=True, target=str.upper)
    assert 0 < len(service.lines) < 20
    assert run.resume(batch=False).status == "completed"
    assert run.to_polars()["fluency"].to_list() == [5] * 20
