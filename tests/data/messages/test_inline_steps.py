import polars as pl
import pytest

import evalkit as ek
from evalkit.data.messages.normalize import read_messages
from evalkit.data.messages.turns import calls_in


@pytest.mark.parametrize(
    ("written", "answer"),
    [
        ("<think>Is it 7?\nNo.</think>\n\n9", "9"),
        (" <thinking>7</thinking><think></think> 9", "9"),
        ("Is it 7? No.</think>9", "9"),
        ("Is it 7? No.\n</think>\n\n9", "9"),
        ("[THINK]7[/THINK]9", "9"),
        (
            "<|channel|>analysis<|message|>7<|end|><|start|>assistant<|channel|>final<|message|>9<|return|>",
            "9",
        ),
        ("<think>It is 9, but I ran out of", ""),
        *(
            (text, text)
            for text in ["Close it with </think>.", "Use <think>a</think> first.", '{"a": "b</think>"}']
        ),
    ],
)
def test_reasoning_is_no_part_of_the_answer(fields, written, answer):
    chat = [{"role": "user", "content": "<think>Mine.</think>"}, {"role": "assistant", "content": written}]
    assert fields(pl.DataFrame({"response": [written]}), "response") == [(answer,)]
    assert fields(pl.DataFrame({"messages": [chat]}), "query", "response") == [(chat[0]["content"], answer)]
    assert ek.map_fields(pl.DataFrame({"response": [written]}))["response"].item() == answer


def test_a_targets_reasoning_is_not_scored():
    rows = pl.DataFrame({"query": ["a", "b"], "ground_truth": ["7", "9"]})
    answered = ek.respond(rows, lambda query: "<think>Is it 7? No.</think> 9", progress=False)
    assert ek.score(answered, ["contains"], progress=False)["contains"].to_list() == [0, 1]


@pytest.mark.parametrize(
    ("action", "arguments"),
    [("tides(Leith)", '{"input":"Leith"}'), ('tides\nAction Input: {"port": "Leith"}', '{"port": "Leith"}')],
)
def test_a_react_observation_is_a_tool_result(action, arguments):
    texts = [
        "High tide?",
        f"Thought: look it up.\nAction: {action}",
        "Observation: 06:10",
        "At ten past six.",
    ]
    messages = read_messages(
        [{"role": r, "content": t} for r, t in zip(["user", "assistant"] * 2, texts, strict=True)]
    )
    assert [(c["name"], c["arguments"], c["result"]) for c in calls_in(messages)] == [
        ("tides", arguments, "06:10")
    ]
    assert ek.split_turns(pl.DataFrame({"messages": [messages]})).select("query", "response").rows() == [
        (texts[0], texts[3])
    ]


def test_a_user_may_make_an_observation():
    chat = [
        {"role": "assistant", "content": "Anything else?"},
        {"role": "user", "content": "Observation: it leaks."},
    ]
    assert read_messages(chat)[1]["role"] == "user"
