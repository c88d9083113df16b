import polars as pl
import pytest

import evalkit as ek
from tests.support.judging import asked, numbered, shown

TOOLS = '[{"name": "cancel", "description": "Cancel an order.", "parameters": {"type": "object"}}]'
CALLS = '[{"name": "cancel", "arguments": {}, "result": "done"}]'


@pytest.mark.parametrize(
    "name", ["retrieval", "tool_selection", "tool_input_accuracy", "tool_call_accuracy", "tool_call_success"]
)
def test_an_evaluator_that_does_not_read_the_response_keeps_its_score_when_only_that_changes(endpoint, name):
    rows = numbered(1).with_columns(tool_calls=pl.lit(CALLS), tool_definitions=pl.lit(TOOLS))
    for response in ("First wording.", "Second wording."):
        ek.score(rows.with_columns(response=pl.lit(response)), [name, "relevance"], judge=endpoint.model)
    (body,) = (body for body in endpoint.requests if name in asked(body))
    assert "wording" not in shown(body)


def test_retrieval_in_a_conversation_is_not_sent_the_answers(endpoint):
    ek.score(numbered(1), ["retrieval"], judge=endpoint.model, scope="conversation")
    assert "Question 0?" in shown(endpoint.requests[0])
    assert "Answer" not in shown(endpoint.requests[0])
