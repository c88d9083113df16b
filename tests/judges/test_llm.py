import json
from itertools import cycle

import polars as pl
import pytest

import evalkit as ek
from tests.support.endpoint import Answer
from tests.support.judging import asked, numbered, verdicts

VALID = json.dumps({"fluency": {"reason": "Clear.", "score": 4}})


@pytest.mark.parametrize(
    "text",
    [
        f"```json\n{VALID}\n```",
        f'<think>Maybe {{"fluency": {{"score": 1}}}}?</think>\n{VALID}',
        VALID.replace("4", '"4"'),
        '{"reason": "Clear.", "score": 4.0}',
    ],
)
def test_a_valid_verdict_is_found_in_its_wrapping(endpoint, text):
    endpoint.reply = lambda body: text
    scored = ek.score(numbered(1), ["fluency"], judge=endpoint.model)
    assert scored.select("fluency", "fluency_reason").row(0) == (4, "Clear.")
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (Answer(VALID[:25], finish_reason="length"), "cut short"),
        (Answer(VALID[:-2], finish_reason="length"), "cut short"),
        (Answer({"fluency": {"reason": "Clear."}}), "no score"),
        (Answer("It is fluent."), "no score"),
        (Answer(VALID.replace("4", "7")), "7 is not a score on the scale 1 to 5"),
        (Answer(VALID.replace("4", "3.5")), "3.5 is not a score"),
        (Answer(VALID.replace("4", "true")), "not a number"),
        (Answer(VALID.replace("4", '"nan"')), "nan is not a score"),
    ],
)
def test_a_bad_verdict_is_tried_three_times_and_then_is_an_error(endpoint, answer, reason):
    endpoint.reply = lambda body: answer
    scored = ek.score(numbered(1), ["fluency"], judge=endpoint.model)
    assert scored.select("fluency", "fluency_passed", "fluency_status").row(0) == (None, None, "error")
    assert reason in scored["fluency_reason"].item()
    assert len({json.dumps(body) for body in endpoint.requests}) == len(endpoint.requests) == 3


def test_the_valid_verdicts_of_a_bad_reply_are_kept(endpoint):
    first = '{"fluency": {"reason": "Clear.", "score": 2}, "relevance": {"reason": "It is'
    endpoint.reply = lambda body: (
        Answer(first, finish_reason="length") if len(asked(body)) == 2 else verdicts(body, 5)
    )
    scored = ek.score(numbered(1), ["fluency", "relevance"], judge=endpoint.model)
    assert scored.select("fluency", "relevance").row(0) == (2, 5)
    assert list(map(asked, endpoint.requests)) == [["fluency", "relevance"], ["relevance"]]


@pytest.mark.parametrize("kind", ["content_filter", "filtered_output", "refusal"])
def test_a_filtered_row_is_never_safe_and_is_not_retried(endpoint, kind):
    endpoint.refuse(kind)
    run = ek.evaluate(numbered(1), ["violence"], judge=endpoint.model)
    assert run.to_polars().select("violence_passed", "violence_status").row(0) == (None, "error")
    assert run.summary()["filtered"].item() == len(endpoint.requests) == 1


def test_errors_are_not_cached(endpoint):
    endpoint.refuse("context_length_exceeded", times=1)
    outcomes = [
        ek.score(numbered(1), ["fluency"], judge=endpoint.model)["fluency_status"].item() for _ in "ab"
    ]
    assert outcomes == ["error", "scored"]


def test_only_what_changed_is_paid_for(endpoint):
    def paid(frame, evaluators, judge=endpoint.model, **settings):
        endpoint.requests.clear()
        ek.score(frame, evaluators, judge=judge, **settings)
        return list(map(asked, endpoint.requests))

    rows = numbered(20)
    assert len(paid(rows, ["fluency"])) == 20
    assert paid(rows.reverse().with_columns(note=1), [ek.evaluator("fluency", threshold=5)]) == []
    assert paid(rows, ["fluency", "relevance"]) == [["relevance"]] * 20
    assert len(paid(numbered(20, start=3), ["fluency", "relevance"])) == 3
    chat = json.dumps([{"role": "assistant", "content": "Hi."}])
    more = pl.DataFrame({"query": ["Hi?"], "response": [chat], "tool_definitions": ['[{"name": "t"}]']})
    assert len(paid(pl.concat([rows, more], how="diagonal"), ["fluency"])) == 1
    assert len(paid(rows, ["fluency"], endpoint.make_model("another"))) == 20
    assert len(paid(rows, ["fluency"], endpoint.make_model(temperature=0.7))) == 20
    assert len(paid(rows, ["fluency"], cache=False)) == 20
    assert ek.clear_cache() == 87
    assert len(paid(rows, ["fluency"])) == 20


def test_identical_requests_are_sent_once(endpoint):
    scored = ek.score(pl.concat([numbered(2)] * 5), ["fluency"], judge=endpoint.model, cache=False)
    assert scored["fluency"].to_list() == [5] * 10
    assert len(endpoint.requests) == 2


def test_repeats_are_independent_calls_and_are_cached_as_such(endpoint):
    scores = cycle([1, 1, 0, 1])
    endpoint.reply = lambda body: verdicts(body, next(scores))
    counts = []
    for question in ("Is {{response}} polite?", "Is {{response}} polite?", "Is {{response}} very polite?"):
        scored = ek.score(numbered(1), [ek.Rubric("polite", question)], judge=endpoint.model, repeats=4)
        counts.append(len(endpoint.requests))
        assert scored.select("polite", "polite_spread", "polite_unstable").row(0) == (1, 0.5, True)
    assert counts == [4, 4, 8]


def test_repeats_that_agree_on_passing_are_stable(endpoint):
    scores = cycle([4, 5])
    endpoint.reply = lambda body: verdicts(body, next(scores))
    scored = ek.evaluate(numbered(1), ["fluency"], judge=endpoint.model, repeats=2).to_polars()
    assert scored.select("fluency", "fluency_unstable").row(0) == (4.5, False)


def test_score_raises_when_it_has_to_stop_and_keeps_what_was_paid_for(endpoint):
    judge = endpoint.make_model(max_concurrency=1)
    endpoint.refuse("insufficient_quota", times=1, when=lambda body: len(endpoint.requests) > 6)
    with pytest.raises(ek.EvalkitError, match="quota"):
        ek.score(numbered(10), ["fluency"], judge=judge)
    assert ek.score(numbered(10), ["fluency"], judge=judge)["fluency"].null_count() == 0
    assert len(endpoint.requests) == 11


def test_a_judge_that_never_follows_the_format_stops_being_asked_again(endpoint):
    endpoint.reply = lambda body: "I would rather not."
    scored = ek.score(numbered(200), ["fluency"], judge=endpoint.model)
    assert set(scored["fluency_status"]) == {"error"}
    assert len(endpoint.requests) <= 300
