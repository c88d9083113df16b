import polars as pl
import pytest

import evalkit as ek
from tests.support.judging import numbered, said, shown, verdicts

OLD = numbered(20)


def better(count):
    return OLD.with_columns(
        response=pl.when(pl.int_range(20) < count).then(pl.lit("Good.")).otherwise("response")
    )


@pytest.fixture
def judge(endpoint):
    endpoint.reply = lambda body: verdicts(body, 1 if "answer_1>>\nGood." in shown(body) else 2)
    return endpoint.model


def test_both_orders_are_asked_and_equal_answers_tie_for_free(endpoint, judge):
    found = ek.prefer(ek.evaluate(OLD, ["json_validity"]), better(12).reverse().to_pandas(), judge=judge)
    row = found.summary().row(0, named=True)
    assert [row[name] for name in ("wins", "losses", "ties", "win_rate", "verdict")] == [
        12,
        0,
        8,
        0.8,
        "improved",
    ]
    assert 0.5 < row["low"] < 0.8 < row["high"] < 1
    assert len(endpoint.requests) == 24
    assert found.to_polars().row(0)[:4] == ("Question 0?", "Answer 0.", "Good.", "win")
    assert ek.prefer(better(12), OLD, judge=judge).summary()["verdict"].item() == "degraded"
    assert len(endpoint.requests) == 24


def test_a_judge_that_always_picks_the_first_is_inconclusive(endpoint):
    endpoint.reply = lambda body: verdicts(body, 1)
    found = ek.prefer(OLD, better(20), judge=endpoint.model)
    assert found.summary().select("ties", "order_dependent", "verdict").row(0) == (20, 20, "inconclusive")
    assert "The order decided 100%" in repr(found)


def test_answers_that_could_not_be_judged_keep_a_win_from_counting(judge):
    def target(query):
        return "Good." if int(query[9:-1]) < 14 else 1 / 0

    found = ek.prefer(OLD, ek.respond(OLD.drop("response"), target), judge=judge).summary()
    assert found.select("wins", "errors", "verdict").row(0) == (14, 6, "inconclusive")


def test_each_answer_is_shown_with_its_own_context(endpoint, judge):
    ek.prefer(
        OLD.head(1), better(1).head(1).with_columns(context=pl.lit("Other.")), judge=judge, question="Kinder?"
    )
    assert "Kinder?" in endpoint.requests[0]["messages"][0]["content"]
    for body in endpoint.requests:
        assert "[context] Other.\n[response] Good." in shown(body)
        assert "[context] Passage 0.\n[response] Answer 0." in shown(body)


def test_whole_conversations_are_compared(endpoint):
    old, new = (
        pl.DataFrame({"messages": [[said("user", "Hi"), said("assistant", text)]]})
        for text in ("Go away", "Hello")
    )
    assert ek.prefer(old, new, judge=endpoint.model).summary()["verdict"].item() == "too_few_rows"
    assert all("Go away" in shown(body) and "Hello" in shown(body) for body in endpoint.requests)


def test_the_same_answers_need_no_call(endpoint):
    assert ek.prefer(OLD, OLD, judge=endpoint.model).summary()["ties"].item() == 20
    assert not endpoint.requests


@pytest.mark.parametrize(
    ("new", "judge", "message"),
    [
        (numbered(2, 50), True, "no query in common"),
        (OLD, False, "needs an LLM"),
        (OLD.drop("response"), True, "response"),
    ],
)
def test_what_cannot_be_compared_is_refused(endpoint, new, judge, message):
    with pytest.raises(ek.EvalkitError, match=message):
        ek.prefer(OLD, new, judge=endpoint.model if judge else None)


def test_the_judge_sees_the_querys_image(endpoint):
    old = ek.sample("images").head(1)
    ek.prefer(old, old.with_columns(response=pl.lit("A box.")), judge=endpoint.model)
    assert "image_url" in [part["type"] for part in shown(endpoint.requests[0])]


def test_rows_that_a_sample_left_out_are_no_errors(judge):
    old, new = (
        ek.evaluate(numbered(300), ["json_validity"], target=target, margin=0.2)
        for target in (lambda query: "Bad.", lambda query: "Good.")
    )
    assert ek.prefer(old, new, judge=judge).summary().select("errors", "verdict").row(0) == (0, "improved")
