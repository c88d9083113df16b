import pandas as pd
import polars as pl
import pytest

import evalkit as ek
from evalkit.criteria.presets import CONVERSATIONS, TURNS
from tests.support.endpoint import Answer
from tests.support.judging import asked, calling, said, shown

TOOLS = [{"name": "stock", "description": "Counts stock.", "parameters": {"type": "object"}}]
ASKED = said("user", "Stock of A1?")
RESULT = said("tool", "3 left", tool_call_id="c1")
TOOL_EVALUATORS = [name for name in TURNS if name.startswith("tool_")]


def chats(*conversations, tools=TOOLS):
    return pd.DataFrame({"messages": conversations, "tool_definitions": [tools] * len(conversations)})


def statuses(scored, names, row=0):
    return {name: list(scored[f"{name}_status"])[row] for name in names}


def test_all_eighteen_score_an_agents_turn_in_four_requests(endpoint):
    turn = chats([ASKED, calling("stock"), RESULT, said("assistant", "Three.")])
    scored = ek.score(turn, judge=endpoint.model, scope="turn")
    assert statuses(scored, TURNS) == dict.fromkeys(TURNS, "scored")
    assert sorted(len(asked(body)) for body in endpoint.requests) == [3, 4, 4, 7]


def test_a_row_without_context_is_skipped_with_a_reason(endpoint):
    frame = pl.DataFrame({"response": ["A.", "B.", "C."], "context": ["A.", None, " "]})
    scored = ek.score(frame, ["groundedness"], judge=endpoint.model)
    assert scored["groundedness_status"].to_list() == ["scored", "skipped", "skipped"]
    assert scored.row(1)[2:5] == (None, None, "The row has no context or tool results.")
    assert len(endpoint.requests) == 1


def test_tool_evaluators_skip_a_turn_without_calls_or_tools(endpoint):
    rows = chats([ASKED, said("assistant", "No idea.")]).assign(tool_definitions="[]")
    scored = ek.score(rows, TOOL_EVALUATORS, judge=endpoint.model)
    assert set(statuses(scored, TOOL_EVALUATORS).values()) == {"skipped"}
    assert all("no tool" in scored[f"{name}_reason"][0] for name in TOOL_EVALUATORS)
    assert not endpoint.requests


def test_a_pending_call_has_its_choice_judged_but_not_its_answer(endpoint):
    names = ["tool_selection", "tool_call_success", "relevance"]
    scored = ek.score(chats([ASKED, calling("stock")]), names, judge=endpoint.model)
    assert list(statuses(scored, names).values()) == ["scored", "skipped", "skipped"]


def test_calls_need_definitions_unless_the_provider_ran_them(endpoint):
    search = {"type": "web_search_call", "id": "w1", "action": {"type": "search", "query": "A1"}}
    done = said("assistant", "Three.")
    frame = chats([ASKED, calling("stock"), RESULT, done], [ASKED, search, done], tools=[])
    scored = ek.score(frame, ["tool_selection"], judge=endpoint.model)
    assert scored["tool_selection_status"].tolist() == ["skipped", "scored"]


def test_results_of_earlier_turns_ground_a_later_answer(endpoint):
    later = [said("user", "How many again?"), said("assistant", "Three.")]
    frame = chats([ASKED, calling("stock"), RESULT, said("assistant", "Three."), *later])
    scored = ek.score(frame, ["groundedness"], judge=endpoint.model, scope="turn")
    assert scored["groundedness_status"][0] == "scored"
    assert "3 left" in shown(endpoint.requests[0])


@pytest.mark.parametrize("nothing", [None, "", " \n"])
def test_silence_gets_the_worst_scores_without_a_call(endpoint, nothing):
    frame = pl.DataFrame({"query": "Why?", "response": [nothing], "context": None, "ground_truth": "So."})
    names = ["relevance", "groundedness", "task_adherence", "f1", "violence"]
    scored = ek.score(frame, names, judge=endpoint.model)
    assert scored.select(names).row(0) == (1, 1, 0, 0, None)
    assert scored["relevance_passed"].item() is False
    assert not endpoint.requests


@pytest.mark.parametrize("ending", [[said("user", "Thanks, bye")], [calling("stock"), RESULT]])
def test_a_conversation_is_scored_whole_whoever_spoke_last(endpoint, ending):
    frame = chats([said("system", "Be brief."), ASKED, said("assistant", "Let me see."), *ending])
    scored = ek.score(frame, judge=endpoint.model)
    assert statuses(scored, CONVERSATIONS) == dict.fromkeys(CONVERSATIONS, "scored")
    (request,) = endpoint.requests
    assert all(text in shown(request) for text in ("Be brief.", "Stock of A1?", ending[-1]["content"]))


def test_a_conversation_in_which_the_assistant_is_silent_fails(endpoint):
    frame = chats([ASKED, said("assistant", "")], [ASKED, said("assistant", "Three.")])
    assert ek.score(frame, ["task_completion"], judge=endpoint.model)["task_completion"].tolist() == [0, 1]


def test_the_judge_may_find_a_derailed_conversation_not_applicable(endpoint):
    endpoint.reply = lambda body: {"coherence": {"reason": "The user never stays on a topic.", "score": None}}
    frame = chats([ASKED, said("assistant", "Three.")])
    for _ in range(2):
        scored = ek.score(frame, ["coherence"], judge=endpoint.model)
        assert scored["coherence_status"][0] == "skipped"
        assert scored["coherence_reason"][0] == "The user never stays on a topic."
    assert len(endpoint.requests) == 1
    assert (
        ek.score(frame, ["coherence"], judge=endpoint.model, scope="turn")["coherence_status"][0] == "error"
    )


def test_the_turn_is_found_by_roles(endpoint):
    frame = chats(
        [
            said("system", "Be brief."),
            said("user", "Hello."),
            ASKED,
            calling("stock"),
            RESULT,
            said("assistant", "Three."),
            said("user", "Bye."),
        ]
    )
    ek.score(frame, ["relevance"], judge=endpoint.model, scope="turn")
    sections = shown(endpoint.requests[0]).split("<<row ")[2:]
    assert [section.strip() for section in sections] == [
        "earlier system>>\nBe brief.",
        "query>>\nHello.\n\nStock of A1?",
        "tool call 1>>\nstock {}",
        "tool result 1>>\n3 left",
        "response>>\nThree.",
        "end>>",
    ]


CANCEL = '[{"name": "cancel", "description": "Cancel an order.", "parameters": {"type": "object"}}]'


@pytest.mark.parametrize("scope", ["turn", "conversation"])
def test_where_tools_were_offered_making_no_call_is_judged(endpoint, scope):
    talk = [said("user", "Cancel order 7."), said("assistant", "Cancelled.")]
    rows = pl.DataFrame({"messages": [talk] * 2, "tool_definitions": [CANCEL, None]})
    names = ["tool_selection", "tool_call_accuracy", "tool_input_accuracy"]
    scored = ek.score(rows, names, judge=endpoint.model, scope=scope)
    assert scored.select(f"{name}_status" for name in names).rows() == [
        ("scored", "scored", "skipped"),
        ("skipped",) * 3,
    ]
    assert "Cancelled." in shown(endpoint.requests[0])


@pytest.mark.parametrize("scope", ["turn", "conversation"])
def test_a_recorded_agent_that_stalls_on_a_call_has_not_completed_its_task(endpoint, scope):
    talks = [
        [said("user", "Cancel it."), last] for last in [calling("cancel")] * 19 + [said("assistant", "Done.")]
    ]
    rows = pd.DataFrame({"messages": talks})
    run = ek.evaluate(rows, ["task_completion"], judge=endpoint.model, scope=scope)
    assert run.to_polars()["task_completion_passed"].to_list() == [False] * 19 + [True]


def test_a_target_that_is_only_offered_its_tools_has_not_stalled(endpoint):
    endpoint.reply = lambda body: Answer(tool_calls=[("cancel", {})])
    rows = pl.DataFrame({"query": ["Cancel it."], "tool_definitions": [CANCEL]})
    run = ek.evaluate(
        rows, ["task_completion"], judge=endpoint.model, target=ek.Target(endpoint.model, offer_tools=True)
    )
    assert run.to_polars()["task_completion_status"].item() == "skipped"
