"""Row identity, seen through what gets paired and what counts as one unit."""

import polars as pl
import pytest

import evalkit as ek
from evalkit.data.identity import IDENTITY, KEY, identify

ROWS = 24


@ek.evaluator
def good(response: str) -> bool:
    return response.startswith("good")


@ek.evaluator(scopes=["conversation"])
def ends_well(messages) -> bool:
    return messages[-1]["content"].startswith("good")


def answers():
    return ["good" if row % 3 else "bad" for row in range(ROWS)]


def numbered(text):
    return [f"{text} {row}" for row in range(ROWS)]


def chat(*texts, system=None):
    said = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]
    return [{"role": "system", "content": system}, *said] if system else said


def run(frame=None, evaluator=good, *, key=None, target=None, **columns):
    frame = pl.DataFrame(columns) if frame is None else frame
    return ek.evaluate(frame, [evaluator], key=key, target=target, progress=False)


def compared(baseline, candidate):
    return ek.compare(baseline, candidate).row(0, named=True)


def units(scored):
    return ek.summary(scored)["units"].item()


def assert_same_rows(baseline, candidate, n=ROWS):
    row = compared(baseline, candidate)
    assert (row["paired"], row["n"], row["delta"], row["fixed"], row["broken"]) == (True, n, 0, 0, 0)


INPUTS = {
    "queries": {"query": numbered("Question")},
    "a generic query and contexts": {"query": ["Summarize this"] * ROWS, "context": numbered("Article")},
    "a generic query and truths": {"query": ["Name it"] * ROWS, "ground_truth": numbered("Name")},
    "contexts alone": {"context": numbered("Article")},
    "contexts and truths that only together differ": {
        "context": [f"Article {row // 2}" for row in range(ROWS)],
        "ground_truth": ["yes", "no"] * (ROWS // 2),
    },
    "images": {"image_url": [f"https://example.invalid/{row}.png" for row in range(ROWS)]},
    "histories": {"messages": [chat(text, "Sure?", "Yes") for text in numbered("Cancel order")]},
    "system texts": {"messages": [chat("Summarize this", system=text) for text in numbered("Article")]},
}


@pytest.mark.parametrize("inputs", INPUTS)
def test_run_matches_a_shuffled_copy_and_a_subset_of_itself(inputs):
    frame = pl.DataFrame(INPUTS[inputs] | {"response": answers()})
    whole = run(frame)
    assert units(whole) == ROWS
    assert_same_rows(whole, run(frame.sample(fraction=1, shuffle=True, seed=1)))
    assert_same_rows(whole, run(frame[12:]), n=12)
    # Alone in its run, a generic query does not look generic.
    assert_same_rows(run(frame[3]), whole, n=1)


def test_rows_with_the_same_inputs_are_one_unit():
    frame = pl.DataFrame({"query": numbered("Question"), "context": "Policy", "response": answers()})
    assert units(run(pl.concat([frame] * 3))) == ROWS


def test_rows_without_inputs_are_separate_units_and_never_paired():
    first = run(response=answers())
    row = compared(first, first)
    assert (units(first), row["paired"], row["baseline_unmatched"]) == (ROWS, False, ROWS)


def test_specific_queries_pair_although_recorded_contexts_differ():
    runs = [run(query=numbered("Question"), context=numbered(text), response=answers()) for text in "AB"]
    assert_same_rows(*runs)


def retriever():
    """A target that never returns the same context twice."""
    calls = []

    def answer(query):
        calls.append(query)
        return {"response": "good", "context": f"Passage {id(calls)} {len(calls)}"}

    answer.calls = calls
    return answer


def test_context_that_a_target_returns_is_no_part_of_identity():
    targets = retriever(), retriever()
    runs = [run(query=numbered("Question") * 2, target=target) for target in targets]
    assert units(runs[0]) == ROWS
    assert_same_rows(*runs)


def test_generic_queries_keep_the_datasets_context_when_a_target_returns_its_own():
    frame, targets = pl.DataFrame(INPUTS["a generic query and contexts"]), [retriever() for _ in range(3)]
    first = run(frame, target=targets[0])
    assert_same_rows(first, run(frame.reverse(), target=targets[1]))
    assert_same_rows(first, ek.score(ek.respond(frame, targets[2]), [good]))


def test_new_system_prompt_keeps_rows_paired():
    runs = [
        run(messages=[chat(text, "good", system=system) for text in numbered("Question")])
        for system in ("Be brief.", "Be kind.")
    ]
    assert_same_rows(*runs)


def test_flat_rows_match_the_same_turns_as_messages():
    messages = [chat(*pair) for pair in zip(numbered("Question"), answers(), strict=True)]
    chats = ek.evaluate(pl.DataFrame({"messages": messages}), [good], scope="turn", progress=False)
    assert_same_rows(run(query=numbered("Question"), response=answers()), chats)


def test_key_wins_over_inputs_whatever_its_type():
    before = run(key="case", case=list(map(float, range(ROWS))), query=numbered("Old"), response=answers())
    after = run(key="case", case=list(map(str, range(ROWS))), query=numbered("New"), response=answers())
    assert_same_rows(before, after)


def test_unknown_key_is_refused():
    with pytest.raises(ek.EvalkitError, match="Did you mean 'case'"):
        run(key="cases", case=[1], response=["good"])


@pytest.mark.parametrize("column", ["conversation_id", "id"])
def test_recorded_conversations_pair_by_id(column):
    def recorded(wording):
        messages = [chat(wording, answer) for answer in answers()]
        return pl.DataFrame({column: numbered("c"), "messages": messages})

    assert_same_rows(run(recorded("Hi"), ends_well), run(recorded("Hello").reverse(), ends_well))


def test_conversations_without_ids_pair_by_what_the_user_said():
    def recorded(wording):
        pairs = zip(numbered("Order"), answers(), strict=True)
        return pl.DataFrame({"messages": [chat(order, wording, "Yes", answer) for order, answer in pairs]})

    assert_same_rows(run(recorded("Sure?"), ends_well), run(recorded("Really?").reverse(), ends_well))


def test_turns_of_a_conversation_are_one_unit_and_a_shared_greeting_joins_none():
    messages = [chat("Hi", "good day", order, "good", "Thanks", "bad") for order in numbered("Order")]
    turns = ek.split_turns(pl.DataFrame({"messages": messages}))
    assert (len(turns), units(run(turns))) == (3 * ROWS, ROWS)


def test_frame_of_conversations_scored_by_turn_matches_its_run(endpoint):
    frame, settings = ek.sample("conversations"), {"judge": endpoint.model, "scope": "turn"}
    assert_same_rows(
        ek.evaluate(frame, ["fluency"], **settings), ek.score(frame, ["fluency"], **settings), n=12
    )


def test_same_question_in_different_conversations_is_one_unit():
    assert units(run(conversation_id=numbered("c"), query=["Hi", "Bye"] * 12, response=answers())) == 2


def test_simulations_pair_by_scenario_and_repeats_are_one_unit(endpoint):
    def simulated(scenarios):
        talks = ek.simulate(scenarios, lambda query: "good", user=endpoint.model, repeats=2, max_turns=1)
        return ek.score(talks, [ends_well])

    first = simulated(numbered("Refund"))
    assert (len(first), units(first)) == (2 * ROWS, ROWS)
    assert_same_rows(first, simulated(numbered("Refund")[::-1]))


def test_datasets_own_scenario_column_is_only_a_category():
    assert units(run(query=numbered("Question"), scenario=["refund"] * ROWS, response=answers())) == ROWS


def test_stored_identity_is_the_same_in_every_release_and_file_format():
    rows = pl.DataFrame({"query": ["東京\nabc", " 東京\r\nabc\n", "", None]})
    assert identify(rows, rows, "turn", None)[KEY].to_list() == [3671568015351995117] * 2 + [None] * 2


def test_batches_give_the_identities_of_the_whole():
    rows = pl.DataFrame(INPUTS["a generic query and contexts"])
    parts = [identify(part, part, "turn", None) for part in (rows[:1], rows[:0], rows[1:])]
    assert pl.concat(parts).equals(identify(rows, rows, "turn", None))
    assert parts[0].columns == list(IDENTITY)


def test_marking_acceptable_answers_leaves_their_identity_alone():
    rows = ek.map_fields(pl.DataFrame({"ideal": ['["A", "B"]', "A\n\nB"]}))
    assert rows["ground_truth"].n_unique() == 2 and identify(rows, rows, "turn", None).n_unique() == 1
