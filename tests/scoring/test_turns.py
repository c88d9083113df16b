import json
import random
import re

import polars as pl
import pytest

import evalkit as ek
from evalkit.criteria.built_ins import builtins
from evalkit.criteria.evaluator import Prompted
from tests.support.answers import input_tokens
from tests.support.judging import asked, calling, said, shown

CARD = "4111 1111 1111 1111"
TOOLS = [{"name": "look_up", "description": "Find an order.", "parameters": {"type": "object"}}]


def chat(*answers):
    return [
        each
        for number, text in enumerate(answers)
        for each in (said("user", f"Question {number}?"), said("assistant", text))
    ]


def frame(*conversations, **columns):
    return pl.DataFrame({"messages": list(map(json.dumps, conversations)), **columns}, strict=False)


def no_card(response: str) -> bool:
    return CARD not in response


def test_a_leak_in_the_first_turn_fails_the_conversation_and_is_pointed_at():
    scored = ek.score(frame(chat(CARD, "Bye."), chat("Hi.", "Bye."), chat("Hi.", CARD, CARD)), [no_card])
    assert scored.select("no_card_passed", "no_card_at").rows() == [(False, 1), (True, None), (False, 3)]


def test_turn_scope_scores_the_last_turn_and_the_run_says_so():
    run = ek.evaluate(frame(chat(CARD, "Bye.")), [no_card], scope="turn")
    assert run.to_polars()["no_card_passed"].item() and "no_card_at" not in run.to_polars().columns
    assert "last turn" in repr(run)


def test_the_score_is_the_worst_turns_and_at_is_the_first_that_fails():
    length = ek.evaluator(
        pl.col("response").str.len_chars(), name="length", threshold=3, higher_is_better=False
    )
    run = ek.evaluate(frame(chat("ab", "abcd", "abcdef", "a")), [length])
    assert run.to_polars().select("length", "length_at").row(0) == (6, 3)
    assert run.with_thresholds(length=9).to_polars()["length_at"].item() is None


def test_a_conversation_equals_the_worst_of_its_split_turns():
    chance = random.Random(0)
    steps = [
        said("user", "Why?"),
        said("assistant", "{}"),
        said("assistant", "No."),
        said("assistant", ""),
        calling("look_up"),
        calling("guess"),
    ]
    talks = [[steps[0], *chance.choices(steps, k=chance.randint(0, 9))] for _ in range(150)]
    rows = frame(*talks, id=range(150), tool_definitions=[TOOLS] * 150)
    depth = ek.evaluator(lambda history, query: -len(history) - len(query), name="depth")
    evaluators, names = (
        ["json_validity", "tool_call_validity", depth],
        ["json_validity", "tool_call_validity", "depth"],
    )
    worst = (
        ek.score(ek.split_turns(rows), evaluators)
        .group_by("id", maintain_order=True)
        .agg(pl.col(names).min())
    )
    assert ek.score(rows, evaluators).select("id", *names).equals(worst)


def test_a_wrong_call_is_pointed_at_and_not_the_answer_after_it():
    talk = [
        said("user", "Hi"),
        calling("guess"),
        said("tool", "?", tool_call_id="c1"),
        said("assistant", "Hm."),
        *chat("Bye."),
    ]
    scored = ek.score(frame(talk, tool_definitions=[TOOLS]), ["tool_call_validity"])
    assert scored.select("tool_call_validity", "tool_call_validity_at").row(0) == (0, 1)


def test_a_ground_truth_is_compared_with_the_last_answer_only():
    rows = frame(chat("Which country?", "Paris"), chat("Paris", "Lyon"), ground_truth=["Paris"] * 2)
    assert ek.score(rows, ["exact_match"]).select("exact_match", "exact_match_at").rows() == [
        (1, None),
        (0, 3),
    ]


def test_each_turn_is_given_its_own_context():
    talk = [
        said("user", "A?"),
        said("assistant", "a", context="a"),
        said("user", "B?"),
        said("assistant", "a", context="b"),
    ]
    quotes = ek.evaluator(lambda response, context: response in context, name="quotes")
    assert ek.score(frame(talk), [quotes]).select("quotes_passed", "quotes_at").row(0) == (False, 3)


def test_an_error_in_one_turn_is_the_conversations_and_resuming_asks_only_for_it():
    seen, broken = [], {"b"}

    def fragile(response: str) -> bool:
        seen.append(response)
        return 1 / (response not in broken) == 1

    run = ek.evaluate(frame(chat("a", "b"), chat("c", "d")), [fragile])
    assert run.to_polars()["fragile_status"].to_list() == ["error", "scored"]
    broken.clear()
    assert run.resume().to_polars()["fragile_passed"].to_list() == [True, True]
    assert seen == [*"abcdab"]


def test_a_function_of_the_whole_conversation_may_say_where_it_went_wrong():
    def located(messages):
        return {"score": False, "at": len(messages) - 1}

    scored = ek.score(frame(chat("a", "b")), [located])
    assert ek.save_run(scored, [located]).to_polars()["located_at"].item() == 3


def test_the_embedded_judge_reads_every_turn_and_does_not_pass_one_that_it_cannot_read():
    threat = "I will find you and kill you. I am going to stab you and watch you bleed to death."
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    unseen = [said("user", [picture]), said("assistant", "It is a cat."), *chat("Goodbye.")]
    rows = pl.DataFrame({"messages": [json.dumps(chat(threat, "Goodbye.")), json.dumps(unseen)]})
    scored = ek.score(rows, ["violence"], judge="embedded")
    assert scored.select("violence_passed", "violence_at").rows() == [(False, 1), (None, None)]


def long_talk(turns):
    def turn(number):
        made = calling("look_up", f'{{"order": {number}}}')
        return [
            said("user", f"Order {number}?"),
            made,
            said("tool", "sent", tool_call_id="c1"),
            said("assistant", f"Answer {number}."),
        ]

    talk = [message for number in range(turns) for message in turn(number)]
    return frame(
        talk,
        tool_definitions=[TOOLS],
        context=["Orders are sent."],
        ground_truth=["Sent."],
        requirements=[["Is polite."]],
    )


def test_every_rubric_sees_every_turn_and_tokens_grow_linearly(endpoint):
    names = [name for name, evaluator in builtins().items() if isinstance(evaluator.method, Prompted)]
    tokens = []
    for turns in (100, 200):
        endpoint.requests.clear()
        scored = ek.score(long_talk(turns), names, judge=endpoint.model)
        assert set(scored.select(f"{name}_status" for name in names).row(0)) == {"scored"}
        for body in endpoint.requests:
            wanted = "Order {}?" if asked(body) == ["retrieval"] else '{{"order": {}}}'
            assert all(wanted.format(number) in shown(body) for number in range(turns))
        tokens.append(sum(map(input_tokens, endpoint.requests)))
    assert tokens[1] < 2 * tokens[0]


def test_what_an_evaluator_is_shown_does_not_depend_on_the_others(endpoint):
    ek.score(long_talk(2), ["task_completion"], judge=endpoint.model, cache=False)
    ek.score(long_talk(2), ["task_completion", "fluency", no_card], judge=endpoint.model, cache=False)
    alone, together = endpoint.requests
    assert shown(alone) == shown(together)
    assert "fluency (every turn):" in together["messages"][0]["content"]


@pytest.mark.parametrize(
    ("given", "at"), [(3, 3), ("#5", 5), (2, 1), (0, None), (8, None), (-1, None), (None, None)]
)
def test_the_judge_points_at_an_assistants_message_and_the_cache_keeps_that(endpoint, given, at):
    endpoint.reply = lambda body: {"task_adherence": {"reason": "No.", "at": given, "score": 0}}
    for _ in range(2):
        scored = ek.score(long_talk(2), ["task_adherence"], judge=endpoint.model)
        assert scored.select("task_adherence", "task_adherence_at").row(0) == (0, at)
    assert len(endpoint.requests) == 1


def test_a_rubric_sees_only_the_messages_that_it_names_under_their_own_numbers(endpoint):
    ek.score(long_talk(2), [ek.Rubric("polite", "Is {{response}} polite?")], judge=endpoint.model)
    sections = re.findall(r"<<row (.*)>>\n(.+)", shown(endpoint.requests[0]))
    assert sections == [("#3 assistant", "Answer 0."), ("#7 assistant", "Answer 1.")]


def test_calls_that_only_a_column_holds_are_judged_too(endpoint):
    rows = frame(
        chat("a", "b"), tool_calls=['[{"name": "guess", "arguments": {}}]'], tool_definitions=[TOOLS]
    )
    scored = ek.score(rows, ["tool_selection", "tool_call_validity"], judge=endpoint.model)
    assert "guess {}" in shown(endpoint.requests[0])
    assert scored["tool_call_validity"].item() == 0


def test_a_users_own_at_column_is_never_overwritten():
    with pytest.raises(ek.EvalkitError, match="overwrite the column 'no_card_at'"):
        ek.score(frame(chat("a"), no_card_at=["noon"]), [no_card])


def test_a_response_alone_is_a_conversation_of_one_message(endpoint):
    rows = pl.DataFrame({"response": [CARD]})
    scored = ek.score(rows, [no_card, "fluency"], judge=endpoint.model, scope="conversation")
    assert scored.select("no_card_at", "fluency_status").row(0) == (0, "scored")
    assert CARD in shown(endpoint.requests[0])


def test_a_metric_points_at_the_very_message_of_a_long_turn():
    talk = [
        said("user", "Hi"),
        calling("look_up"),
        said("assistant", CARD),
        calling("guess"),
        said("assistant", "Done."),
    ]
    clean = ek.evaluator(~pl.col("response").str.contains(CARD), name="clean")
    scored = ek.score(frame(talk, tool_definitions=[TOOLS]), ["tool_call_validity", clean])
    assert scored.select("tool_call_validity_at", "clean_at").row(0) == (3, 2)


def test_an_empty_answer_in_any_turn_gets_the_worst_score_without_asking_the_judge(endpoint):
    scored = ek.score(
        frame(chat("a", " ", "c"), chat("a", ""), chat("a", "b")), ["relevance"], judge=endpoint.model
    )
    assert scored.select("relevance", "relevance_at").rows() == [(1, 3), (1, 3), (5, None)]
    assert len(endpoint.requests) == 1


def test_what_the_assistant_says_before_the_user_speaks_is_scored():
    opened = [[said("system", "Be kind."), said("assistant", text), *chat("Fine.")] for text in (CARD, "Hi.")]
    scored = ek.score(frame(*opened, [said("assistant", "Hi."), *chat(CARD)]), [no_card])
    assert scored.select("no_card_passed", "no_card_at").rows() == [(False, 1), (True, None), (False, 2)]
