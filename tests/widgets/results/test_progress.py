import threading
import time

import polars as pl
import pytest

import evalkit as ek
from evalkit.widgets.results.progress import _progress


@pytest.mark.parametrize("role", ["target", "judge"])
def test_errors_show_while_the_run_works(endpoint, role):
    release = threading.Event()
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
    try:
        deadline = time.monotonic() + 30
        while not run.job.errors and time.monotonic() < deadline:
            time.sleep(0.02)
        assert f"{'The target' if role == 'target' else 'fluency'}: 1 error so far" in _progress(run)
    finally:
        release.set()
        run.wait()
