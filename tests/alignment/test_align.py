import json
import re

import polars as pl
import pytest

import evalkit as ek
from tests.support.judging import asked, numbered, shown, verdicts

# The people fail every third answer, which holds an opinion. The rubric alone sees nothing wrong with those.
ROWS = numbered(30).with_columns(
    response=pl.Series([f"Answer {n}." + " I love it." * (n % 3 == 0) for n in range(30)]),
    good=pl.Series([n % 3 != 0 for n in range(30)]),
)
RULE = "An opinion gets 2."


def is_lesson(body):
    return "guidance" in asked(body)


def teachable(body, good=5, bad=2):
    if is_lesson(body):
        cases = map(json.loads, shown(body).splitlines())
        first = next(case["number"] for case in cases if "love" in case["row"]["response"])
        examples = [{"number": first, "reason": "An opinion.", "score": score} for score in (bad, good)]
        return {"analysis": "", "guidance": [RULE], "examples": [*examples, {"number": 99}]}
    return verdicts(body, bad if RULE in body["messages"][0]["content"] and "love" in shown(body) else good)


def test_guidance_is_learned_from_stored_labels_tested_on_other_rows_and_saved(endpoint, workspace, capsys):
    endpoint.reply = teachable
    run = ek.evaluate(ROWS, ["groundedness"], judge=endpoint.model)
    for row, good in enumerate(ROWS["good"]):
        run.label("groundedness", row, good, reason=None if good else "That is only its taste.")
    tuned = ek.align("groundedness", run)
    assert tuned.alignment.summary().select("errors", "kept").rows() == [(10, False), (10, False), (0, True)]
    assert 'Saved as "groundedness@aligned-1"' in capsys.readouterr().out
    assert (tuned.name, [example["score"] for example in tuned.method.examples]) == ("groundedness", [2])
    assert ek.evaluator("groundedness@aligned-1") == tuned != ek.evaluator("groundedness")
    assert "groundedness@aligned-1" in ek.evaluators()["name"]
    assert RULE in next(workspace.glob("rubrics/*.json")).read_text()

    lessons = [shown(body) for body in endpoint.requests if is_lesson(body)]
    assert [len(lesson.splitlines()) for lesson in lessons] == [20, 20, 20, 30]
    assert all("only its taste" in lesson for lesson in lessons)
    tests = endpoint.requests[34:]
    for lesson, fold in zip(lessons, (tests[:10], tests[10:20], tests[20:]), strict=False):
        assert not any(re.search(r"Question \d+\?", shown(body))[0] in lesson for body in fold)
    assert ek.agreement(ek.evaluate(run, [tuned]), "groundedness")["kappa"].item() == 1


def test_a_new_threshold_is_preferred_to_guidance_that_does_no_better(endpoint):
    endpoint.reply = lambda body: (
        teachable(body) if is_lesson(body) else verdicts(body, 4 if "love" in shown(body) else 5)
    )
    tuned = ek.align("relevance", ROWS.to_pandas(), labels="good", judge=endpoint.model, save=False)
    assert (tuned.threshold, tuned.method.guidance) == (5, None)
    assert tuned.version != ek.evaluator("relevance").version


def test_a_rubric_with_categories_becomes_its_next_version(endpoint):
    endpoint.reply = lambda body: teachable(body, "fact", "opinion")
    kind = ek.save_rubric(ek.Rubric("kind", "What is {{response}}?", categories=["fact", "opinion"]))
    labels = ["fact" if good else "Opinion" for good in ROWS["good"]]
    tuned = ek.align("kind", ROWS, labels=labels, judge=endpoint.model)
    assert (ek.evaluator("kind@1"), ek.evaluator("kind"), tuned.version) == (kind, tuned, "2")


@pytest.mark.parametrize("fails_every", [2, 7])
def test_labels_with_no_pattern_give_back_the_original(endpoint, fails_every):
    labels = [number % fails_every != 0 for number in range(30)]

    def reply(body):
        guided = RULE in body["messages"][0]["content"]
        return (
            teachable(body) if is_lesson(body) else verdicts(body, 5 if guided else 1 + len(shown(body)) % 5)
        )

    endpoint.reply = reply
    tuned = ek.align("relevance", ROWS, labels=labels, judge=endpoint.model)
    assert tuned == ek.evaluator("relevance")
    assert "the original is returned" in repr(tuned.alignment)
    assert ek.evaluators().filter(pl.col("name").str.contains("@")).is_empty()


@pytest.mark.parametrize(
    ("labels", "note"),
    [
        ([True] * 30, "already agrees"),
        ([False] * 30, "all the same"),
        ([True, False] + [None] * 28, "fewer than 10"),
    ],
)
def test_with_nothing_to_learn_no_guidance_is_paid_for(endpoint, labels, note):
    assert note in repr(ek.align("relevance", ROWS, labels=labels, judge=endpoint.model).alignment)
    assert not any(map(is_lesson, endpoint.requests))


def test_a_judge_that_writes_nothing_usable_leaves_the_original(endpoint):
    endpoint.reply = lambda body: "Sorry." if is_lesson(body) else verdicts(body, 5)
    assert "No guidance was written" in repr(
        ek.align("relevance", ROWS, labels="good", judge=endpoint.model).alignment
    )


def test_the_embedded_judge_is_recalibrated():
    days = range(11, 41)
    rows = pl.DataFrame(
        {
            "query": [f"How long does return {n} take?" for n in days],
            "ground_truth": [f"{n} days" for n in days],
            "response": [
                f"{n} days" if n % 2 else f"I believe that it is {n} days, or so they say." for n in days
            ],
        }
    )
    tuned = ek.align("correctness", rows, labels=[n % 2 == 1 for n in days])
    assert tuned.threshold > ek.evaluator("correctness").threshold
    assert ek.score(rows, [tuned])["correctness_passed"].to_list() == [n % 2 == 1 for n in days]


@pytest.mark.parametrize(
    ("name", "message"), [("f1", "without a judge"), ("relevance", "No row has a label")]
)
def test_what_cannot_be_aligned_is_refused_before_any_call(endpoint, name, message):
    with pytest.raises(ek.EvalkitError, match=message):
        ek.align(name, ROWS, judge=endpoint.model)
    assert not endpoint.requests


def test_whole_conversations_are_learned_from(endpoint):
    endpoint.reply = lambda body: {"guidance": [RULE]} if is_lesson(body) else verdicts(body, 1)
    run = ek.evaluate(ek.sample("conversations"), ["task_completion"], judge=endpoint.model)
    ek.align("task_completion", run, labels=[True, False] * 6)
    first = json.loads(shown(next(filter(is_lesson, endpoint.requests))).splitlines()[0])
    assert "[#1 user] " in first["row"]["messages"]
