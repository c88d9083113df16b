import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import evalkit as ek
from tests.support.judging import numbered, until


def test_the_same_run_started_in_two_processes_pays_for_each_row_once(endpoint, tmp_path):
    endpoint.delay = 1
    numbered(40).write_csv(path := tmp_path / "rows.csv")
    script = f"import evalkit as ek; ek.evaluate({str(path)!r}, ['fluency'], judge=ek.Model('judge', {endpoint.url!r}))"
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        until(lambda: endpoint.requests)
        assert ek.evaluate(path, ["fluency"], judge=endpoint.model).status == "completed"
    assert (process.returncode, len(endpoint.requests)) == (0, 40)
    assert ek.runs()["status"].to_list() == ["completed"] * 2


def test_the_same_rows_scored_on_several_threads_are_paid_for_once(endpoint, workspace):
    endpoint.delay = 0.2
    with ThreadPoolExecutor(3) as threads:
        scored = list(
            threads.map(lambda _: ek.score(numbered(30), ["fluency"], judge=endpoint.model), range(3))
        )
    assert [frame["fluency"].count() for frame in scored] == [30] * 3
    assert len(endpoint.requests) == 30


def test_a_run_that_waits_for_another_says_so_and_can_be_cancelled(endpoint):
    endpoint.delay = 2
    first = ek.evaluate(numbered(3), ["fluency"], judge=endpoint.model, wait=False)
    until(lambda: endpoint.requests)
    second = ek.evaluate(numbered(3), ["fluency"], judge=endpoint.model, wait=False)
    until(lambda: not second.job or "another run" in second.job.note)
    second.cancel()
    second.wait()
    assert (first.wait().status, len(endpoint.requests)) == ("completed", 3)
