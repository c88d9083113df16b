import pandas as pd
import polars as pl
import pytest

import evalkit as ek

TURNS = {
    "Chat": ["a", "b", "a", None],
    "turn": [2, 1, 1, 1],
    "Q": ["And ink?", "Bye", "Stamps?", "Alone"],
    "answer": ["No.", "Bye.", "Yes.", "Yes."],
    "Found": ["No ink.", None, "Stamps: 9.", None],
    "latency": [1.0, 2.0, 4.0, None],
}
MAPPING = {"conversation_id": "Chat", "query": "Q", "context": "Found"}
SAID = ["Stamps? Yes. And ink? No.", "Bye Bye.", "Alone Yes."]


@pytest.fixture
def seen():
    return []


@pytest.fixture
def reader(seen):
    def reads(messages):
        seen.append(" ".join(each["content"] for each in messages))
        return True

    return reads


@pytest.mark.parametrize("how", ["score", "evaluate", "dataset"])
def test_turns_that_share_an_id_are_one_conversation(how, reader, seen):
    options = {"scope": "conversation", "mapping": MAPPING, "progress": False}
    if how == "score":
        rows = pl.from_pandas(ek.score(pd.DataFrame(TURNS), [reader], **options).drop(columns="messages"))
    else:
        data = pl.DataFrame(TURNS) if how == "evaluate" else ek.save_dataset(pl.DataFrame(TURNS), "turns")
        rows = ek.evaluate(data, [reader], **options).to_polars()
    assert sorted(seen) == sorted(SAID)
    assert rows.select("Found", "latency").rows() == [("Stamps: 9.\n\nNo ink.", 5), (None, 2), (None, None)]


def test_at_turn_scope_each_row_stays():
    assert (
        ek.score(
            pl.DataFrame(TURNS), [ek.evaluator(lambda response: True, name="any")], mapping=MAPPING
        ).height
        == 4
    )


def test_joining_undoes_splitting(reader, seen):
    chats = ek.sample("conversations")
    ek.score(chats, [reader], scope="conversation", progress=False)
    whole, seen[:] = sorted(seen), []
    ek.score(ek.split_turns(chats), [reader], scope="conversation", progress=False)
    # Splitting leaves out last words that were not answered.
    assert len(seen) == len(whole)
    assert all(any(text.startswith(part) for text in whole) for part in seen)


def test_a_log_with_a_message_a_row_is_joined_at_any_scope(reader, seen):
    log = {
        "session_id": [1, 2, 1, 2],
        "Role": ["user", "user", "bot", "bot"],
        "Content": ["a", "b", "A", "B"],
    }
    assert ek.evaluate(pl.DataFrame(log), [reader], progress=False).to_polars().height == 2
    assert sorted(seen) == ["a A", "b B"]
