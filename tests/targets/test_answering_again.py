import polars as pl
import pytest

import evalkit as ek
from evalkit.data.frames import column_names
from tests.support.frames import column


def retrieving(passage):
    return lambda query: {"response": "Found.", "context": passage}


def test_scores_of_the_old_answer_are_set_aside(make_frame):
    scored = ek.score(make_frame(query=["Q"], response=["A"], ground_truth=["A"]), ["f1"])
    again = ek.respond(scored, lambda query: "B")
    assert not {"f1", "f1_passed", "f1_reason", "f1_status"} & set(column_names(again))
    assert (column(again, "f1_original"), column(again, "f1_passed_original")) == ([1], [True])
    assert column(scored, "f1") == [1]


def test_an_earlier_targets_context_is_set_aside(make_frame):
    again = ek.respond(ek.respond(make_frame(query=["Q"]), retrieving("First's")), lambda query: "B")
    assert not {"context", "target_columns"} & set(column_names(again))
    assert column(again, "context_original") == ["First's"]


@pytest.mark.parametrize("retrievers", [0, 1, 2])
def test_the_datasets_own_context_applies_again(retrievers):
    rows = ek.respond(pl.DataFrame({"query": ["Q"], "context": ["Own"]}), lambda query: "A")
    for number in range(retrievers):
        rows = ek.respond(rows, retrieving(f"Passage {number}"))
        assert rows["context"].item() == f"Passage {number}"
    assert ek.respond(rows, lambda query: "B")["context"].item() == "Own"


def test_a_prompt_may_read_what_an_earlier_target_retrieved():
    found = ek.respond(pl.DataFrame({"query": ["Q"]}), retrieving("Passage"))
    again = ek.respond(found, lambda query: query, prompt="{{item.context}} {{item.query}}")
    assert again.select("response", "context").row(0) == ("Passage Q", "Passage")
