from collections import Counter

import polars as pl
import pytest

import evalkit as ek
from evalkit.errors import SettingError
from evalkit.evaluation import sources
from tests.support.frames import column
from tests.support.scripts import asks_for, move

ROWS = pl.DataFrame({"query": ["a", "b", "c"], "ground_truth": ["a", "b", "c"]})


def flaky():
    """Answers rightly, except at its second try of "b"."""
    tries = Counter()

    def answer(query):
        tries[query] += 1
        return "wrong" if (query, tries[query]) == ("b", 2) else query

    return answer


@pytest.mark.parametrize("batch_bytes", [32_000_000, 2])
def test_each_attempt_is_a_row_and_a_question_is_one_unit(monkeypatch, batch_bytes):
    monkeypatch.setattr(sources, "_BATCH_BYTES", batch_bytes)
    run = ek.evaluate(ROWS, ["exact_match"], target=flaky(), attempts=3)
    rows = run.to_polars()
    assert rows.select("query", "attempt").rows() == [(q, n) for q in "abc" for n in (1, 2, 3)]
    assert run.failures().select("query", "attempt").rows() == [("b", 2)]
    assert run.summary().select("scored", "units").row(0) == (9, 3)
    assert run.dataset.to_polars().equals(ROWS)


def test_respond_repeats_rows_as_evaluate_does(make_frame):
    answered = ek.respond(make_frame(query=["a", "b"], attempt=["mine", "mine"]), flaky(), attempts=2)
    assert column(answered, "response") == ["a", "a", "b", "wrong"]
    assert (column(answered, "attempt"), column(answered, "attempt_original")) == ([1, 2, 1, 2], ["mine"] * 4)


def test_the_estimate_and_a_resume_count_every_attempt(endpoint):
    target = endpoint.make_model(price=(9, 9))
    assert ek.estimate(ROWS, ["f1"], target=target, attempts=4).requests == 12
    run = ek.evaluate(ROWS, ["f1"], target=target, attempts=4, budget=0)
    assert (run.resume(budget=5).status, len(endpoint.requests), run.spec.attempts) == ("completed", 12, 4)


def test_attempts_at_a_simulation_are_its_repeats(endpoint):
    otherwise = endpoint.reply
    endpoint.reply = lambda body: move("Hi", stop=True) if asks_for(body, "stop") else otherwise(body)
    data = ek.Simulation(["Say hello."], user=endpoint.model)
    run = ek.evaluate(data, ["coherence"], judge=endpoint.model, target=lambda query: query, attempts=3)
    assert run.to_polars()["repeat"].to_list() == [1, 2, 3]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"attempts": 2}, "use repeats="),
        ({"attempts": 0, "target": flaky()}, "from 1 to 100"),
        ({"attempts": 2, "target": flaky(), "scope": "conversation"}, "score a recording"),
    ],
)
def test_attempts_that_could_not_differ_are_refused(options, words):
    with pytest.raises(SettingError, match=words):
        ek.evaluate(
            ROWS.with_columns(response="query"), [ek.evaluator(lambda messages: True, name="ok")], **options
        )


def test_the_datas_columns_come_first_and_a_target_cannot_renumber_the_attempts():
    run = ek.evaluate(ROWS, ["f1"], target=lambda query: {"response": query, "attempt": 7}, attempts=2)
    rows = run.to_polars()
    assert rows.columns[:4] == ["query", "ground_truth", "attempt", "response"]
    assert rows.select("attempt", "target_attempt").rows() == [(1, 7), (2, 7)] * 3
