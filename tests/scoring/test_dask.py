import logging
import os
import re

import polars as pl
import pytest

import evalkit as ek
from tests.support.endpoint import Answer
from tests.support.judging import numbered, shown, until, verdicts

dd = pytest.importorskip("dask.dataframe", reason="The dask extra is not installed.")
distributed = pytest.importorskip("distributed", reason="The dask extra is not installed.")

NAMES = ["fluency", "groundedness", "f1"]


@pytest.fixture(scope="module")
def client():
    settings = {
        "host": "127.0.0.1",
        "scheduler_kwargs": {"dashboard": False},
        "dashboard_address": "127.0.0.1:0",
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **settings) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def rows(endpoint):
    def reply(body):
        return Answer(verdicts(body, int(re.search(r"Answer (\d+)", shown(body))[1]) % 5 + 1), delay=0.05)

    endpoint.reply = reply
    context = pl.when(pl.int_range(80) != 7).then("context")
    return numbered(80).with_columns(context, ground_truth="query").to_pandas()


def test_a_cluster_gives_what_one_process_gives_even_if_a_worker_is_killed(client, endpoint, rows, caplog):
    caplog.set_level(logging.INFO)
    judge = endpoint.make_model(api_key="sk-very-secret", max_concurrency=4)
    lazy = ek.score(dd.from_pandas(rows, npartitions=8), NAMES, judge=judge)
    assert not endpoint.requests
    assert "very-secret" not in str(dict(lazy.dask))
    worker = next(iter(client.run(os.getpid).values()))
    computing = client.compute(lazy)
    until(lambda: len(endpoint.requests) >= 30)
    assert endpoint.peak <= 4
    os.kill(worker, 9)
    scored = computing.result(120)
    # Only the calls that were in flight are paid for again.
    assert len(endpoint.requests) <= 80 + 2
    assert pl.from_pandas(scored).equals(pl.from_pandas(ek.score(rows, NAMES, judge=judge, cache=False)))
    assert scored.index.equals(rows.index)
    assert scored.dtypes.equals(lazy.dtypes)
    assert "very-secret" not in caplog.text + str(client.get_worker_logs()) + str(client.get_scheduler_logs())


def test_the_result_can_be_stored_as_a_run(client, endpoint, rows):
    with client.as_current():
        lazy = ek.score(dd.from_pandas(rows, npartitions=3), NAMES, judge=endpoint.model, cache=False)
        run = ek.save_run(lazy, NAMES, judge=endpoint.model, name="cluster")
    assert len(endpoint.requests) == 80
    assert (run.status, run.info.judges["fluency"]) == ("completed", "judge")
    assert run.summary().equals(ek.evaluate(rows, NAMES, judge=endpoint.model).summary())


def test_the_embedded_models_load_once_a_worker(client):
    rows = ek.sample("support").head(8).to_pandas()
    scored = client.compute(
        ek.score(dd.from_pandas(rows, npartitions=4), ["groundedness"], cache=False)
    ).result()
    alone = ek.score(rows, ["groundedness"], cache=False)
    assert scored["groundedness"].tolist() == pytest.approx(alone["groundedness"].tolist(), abs=0.02)

    def loaded():
        import gc

        return sum(type(thing).__name__ == "Deberta" for thing in gc.get_objects())

    assert max(client.run(loaded).values()) <= 1


def test_a_gap_is_reported_before_anything_is_computed(endpoint, rows):
    with pytest.raises(ek.EvalkitError, match="needs the field 'context'"):
        ek.score(dd.from_pandas(rows.drop(columns="context"), npartitions=2), NAMES, judge=endpoint.model)
