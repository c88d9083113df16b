"""Ending a run with a signal. The server bills every request that it accepts."""

import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

import evalkit as ek
from tests.support.judging import numbered, shown, until

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot signal one child process.")
SCRIPT = """
import signal, sys, evalkit as ek
signal.signal(signal.SIGINT, signal.default_int_handler)
ek.evaluate(sys.argv[2], ["fluency"], judge=ek.Model("judge", sys.argv[1], "k"))
"""


@contextmanager
def running(endpoint, tmp_path):
    """A run of 40 rows in a process of its own, once its first 16 requests are in flight."""
    numbered(40).write_csv(path := tmp_path / "rows.csv")
    command = [sys.executable, "-c", SCRIPT, endpoint.url, path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            until(lambda: len(endpoint.requests) >= 16)
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(("sent", "seconds"), [(signal.SIGTERM, 1.5), (signal.SIGINT, 6)])
def test_calls_in_flight_land_and_no_row_is_paid_for_twice(endpoint, tmp_path, sent, seconds):
    endpoint.delay = seconds
    with running(endpoint, tmp_path) as process:
        process.send_signal(sent)
        assert "waiting for the calls in flight" in process.stderr.read()
        assert process.wait() in (128 + sent, -sent)
    run, endpoint.delay = ek.open_run("rows"), 0
    assert run.to_polars()["fluency"].count() == len(endpoint.requests)
    assert run.resume(judge=endpoint.model).status == "completed"
    assert len(endpoint.requests) == len(set(map(shown, endpoint.requests))) == 40


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGINT])
def test_a_second_signal_stops_at_once_and_counts_what_it_abandons(endpoint, tmp_path, sent):
    endpoint.delay = 3600
    with running(endpoint, tmp_path) as process:
        process.send_signal(sent)
        assert "Interrupt again" in process.stderr.readline()
        process.send_signal(sent)
        process.communicate(timeout=30)
    assert ek.open_run("rows").info.usage["judge"].requests == 16
