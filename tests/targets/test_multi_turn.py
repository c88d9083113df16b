import polars as pl
import pytest

import evalkit as ek

SCRIPTS = pl.DataFrame({"system": ["You are brief."] * 2, "turns": [["Describe ink.", "Shorter."], ["Hi."]]})


def echo(messages):
    return "|".join(each["content"][:4] for each in messages)


def test_scripted_turns_are_sent_one_after_the_other():
    answered = ek.respond(SCRIPTS, echo, progress=False)
    assert answered.select("query", "response").rows() == [
        ("Shorter.", "You |Desc|You |Shor"),
        ("Hi.", "You |Hi."),
    ]
    said = [each["content"] for each in answered["messages"][0]]
    assert said == ["You are brief.", "Describe ink.", "You |Desc", "Shorter.", "You |Desc|You |Shor"]
    assert ek.respond(answered, echo, progress=False)["messages"].equals(answered["messages"])


@pytest.mark.parametrize("scope", [None, "conversation"])
def test_every_scripted_turn_is_scored(scope):
    def is_long(response):
        return len(response) > 10

    rows = SCRIPTS.head(1)
    run = ek.evaluate(rows, [is_long], target=echo, scope=scope, progress=False)
    chained = ek.score(ek.respond(rows, echo, progress=False), [is_long], scope=scope, progress=False)
    for scored in (run.to_polars(), chained):
        assert scored.select("is_long_passed", "is_long_at").row(0) == (False, 2)


def test_a_failed_turn_ends_the_script_and_resuming_asks_only_what_is_left():
    asked, broken = [], [True]

    def flaky(query):
        asked.append(query)
        if query == "b" and broken:
            raise ValueError("down")
        return query.upper()

    run = ek.evaluate(
        pl.DataFrame({"turns": [list("abc"), ["x"]]}),
        [ek.evaluator("regex", pattern=".")],
        target=flaky,
        progress=False,
    )
    assert "down" in run.to_polars()["target_error"][0]
    assert sorted(asked) == ["a", "b", "x"]
    broken.clear()
    assert run.resume(target=flaky, progress=False).to_polars()["response"].to_list() == ["C", "X"]
    assert sorted(asked) == ["a", "b", "b", "c", "x"]
