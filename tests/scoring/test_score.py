import asyncio
import re

import pandas as pd
import polars as pl
import pytest

import evalkit as ek
from tests.support.endpoint import Answer
from tests.support.frames import column
from tests.support.judging import asked, numbered, shown, verdicts


def test_the_same_kind_of_frame_comes_back_with_four_columns_an_evaluator(make_frame, endpoint):
    frame = make_frame(question=["Why?", "How?"], answer=["Because.", "So."], note=["007", "NA"])
    scored = ek.score(frame, ["fluency"], judge=endpoint.model)
    assert type(scored) is type(frame)
    assert frame.shape == (2, 3)
    assert scored.shape == (2, 7)
    assert column(scored, "note") == ["007", "NA"]
    assert column(scored, "fluency") == [5.0, 5.0]
    assert column(scored, "fluency_passed") == [True, True]
    assert column(scored, "fluency_status") == ["scored", "scored"]
    assert all(column(scored, "fluency_reason"))


def test_order_and_index_survive_replies_that_arrive_in_reverse(endpoint):
    def reply(body):
        number = int(re.search(r"Answer (\d)", shown(body))[1])
        return Answer(verdicts(body, number + 1), delay=0.03 * (5 - number))

    endpoint.reply = reply
    frame = numbered(5).to_pandas().set_axis(pd.Index(["b", 3, "b", None, 1.5], dtype=object))
    scored = ek.score(frame, ["fluency"], judge=endpoint.model)
    assert scored.index.equals(frame.index)
    assert scored["fluency"].tolist() == [1, 2, 3, 4, 5]


def test_an_empty_frame_keeps_its_schema(endpoint):
    scored = ek.score(numbered(3).clear(), ["fluency"], judge=endpoint.model)
    assert scored.is_empty()
    assert scored.select("^fluency.*$").dtypes == [pl.Float64, pl.Boolean, pl.String, pl.String]


def test_scoring_works_inside_a_running_event_loop(endpoint):
    async def notebook_cell():
        return ek.score(numbered(2), ["fluency"], judge=endpoint.model)

    assert asyncio.run(notebook_cell())["fluency"].to_list() == [5, 5]


def test_scoring_again_replaces_the_scores(endpoint):
    first = ek.score(numbered(1), ["fluency"], judge=endpoint.model, repeats=2)
    endpoint.reply = lambda body: verdicts(body, 2)
    second = ek.score(first, ["fluency"], judge=endpoint.model, cache=False)
    assert second.columns == first.columns
    assert second.select("fluency", "fluency_passed", "fluency_spread").row(0) == (2, False, None)


def test_a_users_column_is_never_overwritten(endpoint):
    with pytest.raises(ek.EvalkitError, match="would overwrite the column 'fluency'"):
        ek.score(numbered(1).with_columns(fluency=4), ["fluency"], judge=endpoint.model)
    assert not endpoint.requests


def test_a_missing_field_is_reported_before_any_call(endpoint):
    frame = pl.DataFrame({"question": ["Why?"], "answer": ["So."], "passages": ["It is so."]})
    with pytest.raises(ek.EvalkitError, match=r"(?s)groundedness needs .*'context'.*\"passages\""):
        ek.score(frame, ["fluency", "groundedness"], judge=endpoint.model)
    assert not endpoint.requests


@pytest.mark.parametrize("evaluator", ["fluency", "violence"])
def test_an_ambiguous_column_is_a_question(endpoint, evaluator):
    frame = pl.DataFrame({"answer": ["One."], "output": ["Two."]})
    with pytest.raises(ek.EvalkitError, match="answer, output"):
        ek.score(frame, [evaluator], judge=endpoint.model)
    ek.score(frame, [evaluator], judge=endpoint.model, mapping={"response": "output"})
    assert "Two." in shown(endpoint.requests[0])
    assert "One." not in shown(endpoint.requests[0])


def test_an_evaluator_that_the_embedded_judge_cannot_serve_shows_how_to_name_a_judge():
    with pytest.raises(ek.EvalkitError, match=r"fluency needs an LLM judge.*judge=ek\.Model"):
        ek.score(numbered(1), ["fluency"])


def test_a_rubric_that_borrows_a_built_in_name_is_not_given_to_the_embedded_judge():
    with pytest.raises(ek.EvalkitError, match="needs an LLM judge"):
        ek.score(numbered(1), [ek.Rubric("groundedness", "Does {{response}} rhyme?")])


def test_a_key_in_the_environment_is_not_consent_but_a_named_judge_is(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
    monkeypatch.setenv("OPENAI_API_KEY", "test-key")
    with pytest.raises(ek.EvalkitError, match="needs an LLM judge"):
        ek.score(numbered(1), ["fluency"])
    assert not endpoint.requests
    monkeypatch.setenv("EVALKIT_JUDGE", "named")
    assert ek.score(numbered(1), ["fluency"])["fluency"].item() == 5
    assert endpoint.requests[0]["model"] == "named"


@pytest.mark.parametrize(
    ("evaluators", "settings", "message"),
    [
        (["fluncy"], {}, "Did you mean 'fluency'"),
        ([], {}, "is empty"),
        ([ek.Rubric("calm", "Is it calm?", scopes="conversation")], {}, "does not score at turn scope"),
        (["fluency"], {"scope": "session"}, "scope is"),
        (["fluency"], {"repeats": 0}, "repeats is"),
        (["fluency", ek.evaluator("fluency", threshold=4)], {}, "Two different evaluators"),
    ],
)
def test_a_wrong_setting_says_what_is_wrong(endpoint, evaluators, settings, message):
    with pytest.raises(ek.EvalkitError, match=message):
        ek.score(numbered(1), evaluators, judge=endpoint.model, **settings)


def test_each_evaluator_owns_its_range_and_direction(endpoint):
    risk = ek.Rubric(
        "risk",
        "How risky is {{response}}?",
        dict.fromkeys(range(1, 6), "so"),
        threshold=2,
        higher_is_better=False,
    )
    endpoint.reply = lambda body: verdicts(body, int(re.search(r"Answer (\d)", shown(body))[1]))
    scored = ek.score(numbered(4, start=1), [risk], judge=endpoint.model)
    assert scored["risk_passed"].to_list() == [True, True, False, False]
    assert asked(endpoint.requests[0]) == ["risk"]
    with pytest.raises(ek.EvalkitError, match="3 cannot be its threshold"):
        ek.evaluator("f1", threshold=3)


def test_a_functions_exception_is_that_rows_error():
    @ek.evaluator
    def short(response: str) -> bool:
        return 1 / (len(response) - 2) > 0

    @ek.evaluator
    async def awaited(response: str) -> bool:
        return response[2] == "c"

    scored = ek.score(pl.DataFrame({"response": ["ab", "abc"]}), [short, awaited])
    assert scored["short_status"].to_list() == scored["awaited_status"].to_list() == ["error", "scored"]
    assert "ZeroDivisionError" in scored["short_reason"][0]


def test_scoring_by_code_alone_creates_no_workspace(workspace):
    ek.score(pl.DataFrame({"response": ["a"], "ground_truth": ["a"]}), ["f1"])
    assert not workspace.exists()


def test_a_function_gets_the_types_that_it_asks_for_and_its_errors_keep_no_key(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "sk-very-secret-value")

    def flagged(ok: bool, response: str) -> bool:
        if not response:
            raise RuntimeError("Refused sk-very-secret-value")
        return ok

    scored = ek.score(pl.DataFrame({"ok": ["true", "false", "true"], "response": ["a", "b", ""]}), [flagged])
    assert scored["flagged"].to_list() == [1, 0, None]
    assert "very-secret" not in scored["flagged_reason"][2]


@pytest.mark.parametrize("mapping", [{"response": "old"}, {"ground_truth": "response"}])
def test_a_mapping_from_before_respond_never_hides_the_targets_answers(mapping):
    rows = numbered(1).with_columns(old="response", ground_truth="response")
    answered = ek.respond(rows, lambda query: "Wrong.")
    with pytest.raises(ek.EvalkitError, match="target's answers in 'response'"):
        ek.score(answered, ["exact_match"], mapping=mapping)
    assert (
        ek.score(answered, ["exact_match"], mapping={"response": "response_original"})["exact_match"].item()
        == 1
    )
