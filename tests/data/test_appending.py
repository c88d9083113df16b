import polars as pl

import evalkit as ek
from tests.data.traces.sample_spans import chat, span, text


def asked(trace, *said, prompt="Yesterday's prompt.", start=0):
    roles = ("user", "assistant", "user")
    call = chat(
        [text("system", prompt), *map(text, roles, said)],
        "Wrong.",
        start + 1,
        trace=trace,
        extra={"feedback": 0},
    )
    found = {"openinference.span.kind": "RETRIEVER", "retrieval.documents.0.document.content": "Old passage."}
    return [span(found, start, start + 0.5, trace=trace), call]


def add(spans):
    return ek.save_dataset(ek.Traces(spans, feedback="down"), "regressions", append=True)


def test_turns_are_added_once_and_keep_their_traces():
    monday = asked("a", "Hi", "Hello.", "Where is it?")
    tuesday = asked("b", "Hi", "Hello.", "Where is it?", prompt="New.") + asked("c", "Where is it?", start=60)
    first, second = add(monday), add(tuesday)
    assert first.to_polars()["trace_id"].to_list() == ["a"]
    assert ek.Dataset("regressions").to_polars()["trace_id"].to_list() == ["a", "c"]
    assert first != second == add(monday + tuesday)
    assert ek.datasets().height == 2


def test_a_replay_sends_the_history_and_nothing_else_of_production():
    heard = []

    def agent(messages):
        heard.append([each["content"] for each in messages])
        return "Right."

    dataset = add(asked("a", "Hi", "Hello.", "Where is it?"))
    rows = ek.evaluate(
        dataset, [ek.evaluator(lambda response: response == "Right.", name="fixed")], target=agent
    ).to_polars()
    assert heard == [["Hi", "Hello.", "Where is it?"]]
    assert rows.select("fixed", "trace_id", "response_original", "context_original").row(0) == (
        1,
        "a",
        "Wrong.",
        "Old passage.",
    )
    assert "context" not in rows.columns
    assert (
        ek.respond(dataset.to_polars(), lambda query: query, prompt="{{item.context}}")["response"].item()
        == "Old passage."
    )


def test_the_failing_rows_of_a_run_can_be_added_and_replayed():
    right = ek.evaluator(lambda response: response == "Right.", name="right")
    failing = ek.evaluate(ek.Traces(asked("a", "Hi")), [right]).to_polars().filter(right_passed=False)
    dataset = ek.save_dataset(failing, "regressions", append=True)
    assert ek.evaluate(dataset, [right], target=lambda query: "Right.").to_polars()[
        "right_passed"
    ].to_list() == [True]


def test_other_rows_are_duplicates_only_if_every_cell_is_the_same():
    ek.save_dataset(pl.DataFrame({"query": ["Q", "Q"], "context": ["a", "a"]}), "tests")
    added = ek.save_dataset(pl.DataFrame({"query": ["Q", "Q"], "context": ["a", "b"]}), "tests", append=True)
    assert added.to_polars()["context"].to_list() == ["a", "a", "b"]
    added = ek.save_dataset(
        pl.DataFrame({"query": ["Q"], "context": [[{"text": "a"}]]}), "tests", append=True
    )
    assert added.to_polars()["context"].to_list() == ["a", "a", "b", '[{"text":"a"}]']


def test_a_turn_is_the_same_from_any_kind_of_frame_or_file(tmp_path):
    turns = ek.load_traces(ek.sample_path("traces"))
    turns.write_ndjson(tmp_path / "turns.jsonl")
    for data in (turns.filter(feedback="down").to_pandas(), turns, tmp_path / "turns.jsonl"):
        dataset = ek.save_dataset(data, "regressions", append=True)
    answered = ek.respond(dataset.to_polars(), lambda messages: messages[-1]["content"])
    assert sorted(answered["response"]) == sorted(turns["query"])
