import pytest

import evalkit as ek
from tests.support.scripts import writer


def first(query):
    return "One."


def second(query):
    return "Two."


@pytest.mark.parametrize("wait", [True, False])
def test_runs_that_stopped_before_their_rows_were_written_get_the_same_ones(endpoint, wait):
    is_refusing = [True]
    endpoint.reply = writer()
    endpoint.refuse("invalid_api_key", when=lambda _: is_refusing[0])
    rows = ek.Synthetic("Returns", model=endpoint.model, rows=3)
    runs = ek.evaluate(rows, ["fluency"], judge=endpoint.model, target=[first, second])
    is_refusing[0] = False
    for run in reversed(runs):
        run.resume(wait=wait)
    assert [run.wait().status for run in runs] == ["completed"] * 2
    assert runs[0].dataset == runs[1].dataset
    assert (
        sum("generator" in run.info.usage and run.info.usage["generator"].output_tokens > 0 for run in runs)
        == 1
    )
