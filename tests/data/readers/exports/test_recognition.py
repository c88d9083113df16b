"""The files of other tools, in the shapes that their own source gives them."""

import json
import sys

import polars as pl
import pytest

import evalkit as ek

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile


def result(question, **rest):
    return {"prompt": {"raw": f"Answer: {question}", "label": "short"}, "vars": {"question": question}} | rest


RESULTS = [
    result(
        "Do you sell stamps?",
        response={"output": "Yes.", "cached": False},
        testCase={"assert": [{"type": "contains", "value": "Y"}, {"type": "equals", "value": "Yes, we do."}]},
        provider={"id": "openai:small", "label": ""},
        error="Expected output to equal Yes, we do.",
        success=False,
    ),
    result("And ink?", error="Rate limited", success=False),
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "out.json",
            {"evalId": "e", "results": {"version": 3, "prompts": [{"raw": "x"}], "results": RESULTS}},
        ),
        ("api.json", {"version": 2, "results": RESULTS}),
        ("out.jsonl", RESULTS),
    ],
)
def test_promptfoo_results_give_the_prompt_and_the_output(saved, fields, name, content):
    path = saved(name, content)
    assert fields(path, "query", "response", "ground_truth") == [
        ("Answer: Do you sell stamps?", "Yes.", "Yes, we do."),
        ("Answer: And ink?", "", None),
    ]
    assert ek.load(path).select("provider", "error").rows() == [
        ("openai:small", None),
        (None, "Rate limited"),
    ]


SAMPLE = {
    "id": 7,
    "epoch": 1,
    "input": "Which is a fruit?",
    "choices": ["Leek", "Plum"],
    "target": "B",
    "output": {
        "choices": [
            {
                "message": {
                    "content": [
                        {"type": "reasoning", "reasoning": "A?"},
                        {"type": "text", "text": "attachment://9f"},
                    ]
                }
            }
        ]
    },
    "scores": {"choice": {"value": "C"}},
    "attachments": {"9f": "ANSWER: B"},
}


@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD, None])
def test_an_inspect_log_gives_its_samples(saved, fields, tmp_path, compression):
    if compression is None:
        path = saved("log.json", {"version": 2, "status": "success", "eval": {}, "samples": [SAMPLE]})
    else:
        with zipfile.ZipFile(path := tmp_path / "log", "w", compression) as archive:
            archive.writestr("_journal/start.json", "{}")
            archive.writestr("samples/7_epoch_1.json", json.dumps(SAMPLE))
    assert fields(path, "query", "response", "ground_truth") == [
        ("Which is a fruit?\n\nA) Leek\nB) Plum", "ANSWER: B", "B")
    ]
    assert ek.load(path)["inspect_choice"].item() == "C"


def test_a_cut_inspect_log_says_so(tmp_path):
    (tmp_path / "log.eval").write_bytes(b"PK\x03\x04" + bytes(40))
    with pytest.raises(ek.EvalkitError, match="unfinished Inspect log"):
        ek.load(tmp_path / "log.eval")


def content(text):
    return {"parts": [{"text": text, "function_call": None}], "role": None}


CALL = {"id": None, "name": "stock", "args": {"item": "ink"}}


@pytest.mark.parametrize(
    "steps",
    [
        {"tool_uses": [CALL]},
        {"invocation_events": [{"author": "shop", "content": {"parts": [{"function_call": CALL}]}}]},
    ],
)
@pytest.mark.parametrize("camel", [False, True])
def test_an_adk_eval_set_gives_a_row_for_each_invocation(saved, fields, steps, camel):
    conversation = [
        {"user_content": content("Hi"), "final_response": content("Hello."), "intermediate_data": {}},
        {"user_content": content("Any ink?"), "final_response": content("Two."), "intermediate_data": steps},
    ]
    text = json.dumps({"eval_set_id": "s", "eval_cases": [{"eval_id": "c", "conversation": conversation}]})
    first, *rest = text.split("_")
    text = first + "".join(each[0].upper() + each[1:] for each in rest) if camel else text
    hello, ink = fields(
        saved("a.json", json.loads(text)), "query", "ground_truth", "expected_tool_calls", "history"
    )
    assert hello == ("Hi", "Hello.", [], [])
    assert ink[:2] == ("Any ink?", "Two.")
    assert [(call["name"], call["arguments"]) for call in ink[2]] == [("stock", '{"item":"ink"}')]
    assert [each["content"] for each in ink[3]] == ["Hi", "Hello."]


def test_adk_results_give_what_the_agent_did_beside_what_was_expected(saved):
    expected = {"user_content": content("Any ink?"), "final_response": content("Two.")}
    expected["intermediate_data"] = {"tool_uses": [CALL]}
    pair = {
        "expected_invocation": expected,
        "actual_invocation": expected | {"final_response": content("No.")},
    }
    results = {"eval_case_results": [{"eval_id": "c", "eval_metric_result_per_invocation": [pair]}]}
    row = ek.load(saved("result.json", json.dumps(results))).row(0, named=True)
    assert (row["response"], row["ground_truth"]) == ("No.", "Two.")
    assert "stock" in str(row["tool_calls"])


@pytest.mark.parametrize(
    ("tool", "value"),
    [
        ("Langfuse", {"id": "t", "input": "a", "observations": [{"id": "o", "traceId": "t"}]}),
        ("Langfuse", {"data": [{"type": "SPAN", "parentObservationId": each} for each in (None, "o")]}),
        ("LangSmith", [{"run_type": "llm", "inputs": {}, "parent_run_id": each} for each in (None, "r")]),
        ("MLflow", {"info": {}, "data": {"spans": []}}),
    ],
)
def test_the_steps_of_a_trace_are_not_taken_for_rows(saved, tool, value):
    with pytest.raises(ek.EvalkitError, match=f"traces from {tool}.*load_traces"):
        ek.load(saved("trace.json", value))


def test_a_table_of_traces_loses_the_json_quotes_around_its_answers(tmp_path, fields):
    table = {"request": ['{"question": "Any ink?"}'], "response": ['"Two \\"pots\\"."'], "spans": ["[]"]}
    pl.DataFrame(table).write_csv(tmp_path / "traces.csv")
    assert fields(tmp_path / "traces.csv", "query", "response") == [("Any ink?", 'Two "pots".')]
