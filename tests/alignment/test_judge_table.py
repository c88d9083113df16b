import pytest

import evalkit as ek
from tests.support.judging import numbered, shown, verdicts


@pytest.fixture
def run(endpoint):
    endpoint.reply = lambda body: verdicts(
        body, 1 if body["model"] == "keen" and "Answer 1." in shown(body) else 5
    )
    run = ek.evaluate(numbered(6), ["relevance"], judge=endpoint.make_model("lax", price=(1, 1)))
    for row in range(4):
        run.label("relevance", row, row != 1, author="one")
    run.label("relevance", 0, True, author="two")
    return run


def test_judges_are_measured_on_the_labelled_rows_with_their_cost(endpoint, run):
    judges = [endpoint.make_model("lax", price=(1, 1)), endpoint.make_model("keen", price=(10, 10))]
    table = ek.compare_judges("relevance", run, judges)
    assert table.select("judge", "n", "agreement").rows() == [
        ("lax", 4, 0.75),
        ("keen", 4, 1),
        ("people", 1, 1),
    ]
    lax, keen, _ = table.to_dicts()
    assert (lax["spent"], len(endpoint.requests)) == (0, 10)
    assert keen["cost_per_1000"] == pytest.approx(250 * keen["spent"])
    assert lax["cost_per_1000"] == pytest.approx(keen["cost_per_1000"] / 10, rel=0.5)


def test_a_judge_gains_nothing_by_leaving_a_hard_row_unscored(endpoint, run):
    endpoint.refuse("content_filter", when=lambda body: body["model"] == "shy" and "Answer 1." in shown(body))
    judges = {name: endpoint.make_model(name) for name in ("shy", "keen")}
    table = ek.compare_judges("relevance", run, judges).head(2)
    assert table.select("n", "unscored", "cost_per_1000").rows() == [(3, 1, None), (3, 0, None)]


def test_a_judge_that_cannot_score_it_is_refused_before_any_call(endpoint, run):
    with pytest.raises(ek.EvalkitError, match="needs an LLM"):
        ek.compare_judges("relevance", run, [endpoint.make_model("keen"), "embedded"])
    assert len(endpoint.requests) == 6
