import json

import polars as pl
import pytest

import evalkit as ek
from evalkit.errors import DataError, NoTrafficError, SettingError
from tests.data.traces.sample_spans import agent, as_otlp, as_workspace_rows, chat, exchange, pairs, span


def score(value, name="user_feedback", **more):
    values = {"gen_ai.evaluation.name": name, "gen_ai.evaluation.score.value": value, **more}
    return {"name": "gen_ai.evaluation.result", "attributes": values}


def turn(number, attributes=None, events=(), **more):
    spans = exchange(f"Q{number}", start=number * 60, trace=f"t{number}")
    spans[0]["attributes"] |= attributes or {}
    spans[0] |= {"events": list(events), **more}
    return spans


def facts(user, release, plan):
    return {"user.id": user, "service.version": release, "metadata": json.dumps({"plan": plan, "seats": 2})}


TRAFFIC = [
    *turn(1, facts("ana", "1.0", "pro"), [score(0, **{"gen_ai.evaluation.explanation": "Wrong order."})]),
    *turn(2, facts("bo", "1.0", "free"), [score(1), score(0, "relevance")]),
    *turn(3, facts(7, "1.1", "pro"), status={"code": "ERROR", "message": "Timeout"}),
]


def test_circumstances_are_columns_that_slice_a_run():
    rows = ek.load_traces(TRAFFIC)
    assert rows.select(
        "user_id", "release", "metadata_plan", "feedback", "feedback_comment", "score_relevance"
    ).rows() == [
        ("ana", "1.0", "pro", "down", "Wrong order.", None),
        ("bo", "1.0", "free", "up", None, 0),
        ("7", "1.1", "pro", None, None, None),
    ]
    assert json.loads(rows["metadata"][0]) == {"plan": "pro", "seats": 2}
    run = ek.evaluate(ek.Traces(TRAFFIC), [ek.evaluator(lambda response: True, name="any")])
    assert sorted(run.summary(by="metadata_plan")["metadata_plan"]) == ["free", "pro"]


@pytest.mark.parametrize(
    ("filters", "kept"),
    [
        ({"user_id": ["ana", 7]}, "13"),
        ({"release": "1.0", "metadata": {"plan": "pro", "seats": 2}}, "1"),
        ({"feedback": "down"}, "1"),
        ({"failed": True}, "3"),
        ({"failed": False, "feedback": "up"}, "2"),
    ],
)
def test_filters_choose_turns_also_from_a_spec(filters, kept, tmp_path):
    (tmp_path / "spans.json").write_text(json.dumps(TRAFFIC), encoding="utf-8")
    spec = ek.Spec(ek.Traces(tmp_path / "spans.json", **filters), ["json_validity"])
    run = ek.evaluate(ek.Spec.from_dict(spec.to_dict(tmp_path), tmp_path))
    assert run.to_polars()["query"].to_list() == [f"Q{number}" for number in kept]


def test_a_filter_that_nothing_meets_says_what_there_is():
    with pytest.raises(NoTrafficError, match=r"Their release is: 1.0, 1.1. None of them records environment"):
        ek.load_traces(TRAFFIC, release="2", environment="prod")
    with pytest.raises(SettingError, match='"up" or "down"'):
        ek.load_traces(TRAFFIC, feedback="bad")


@pytest.mark.parametrize(
    "attributes",
    [
        {
            "langfuse.user.id": "u",
            "langfuse.release": "r",
            "langfuse.environment": "e",
            "langfuse.trace.metadata.k": "v",
        },
        {
            f"traceloop.association.properties.{k}": v
            for k, v in {"user_id": "u", "release": "r", "env": "e", "k": "v"}.items()
        },
        {"enduser.id": "u", "metadata": '{"release": "r", "environment": "e", "k": "v"}'},
    ],
)
def test_each_convention_is_read_from_a_span_above_the_agent(attributes):
    request = span(attributes, 0, 20)
    rows = ek.load_traces([request, *exchange(parent=request)])
    assert rows.select("user_id", "release", "environment", "metadata_k").row(0) == ("u", "r", "e", "v")


def test_the_resource_gives_the_release_and_the_environment():
    export = as_otlp(exchange())
    resource = {"service.version": "4f2a", "deployment.environment.name": "prod"}
    export["resourceSpans"][0]["resource"] = {"attributes": pairs(resource)}
    assert ek.load_traces(export).select("release", "environment").row(0) == ("4f2a", "prod")


@pytest.mark.parametrize(
    ("values", "thumbs"),
    [
        ([True, False], ["up", "down"]),
        ([1, -1], ["up", "down"]),
        (["thumbs_up", "Negative"], ["up", "down"]),
        ([1, 5], [None, None]),
    ],
)
def test_thumbs_are_read_from_any_yes_or_no_and_never_from_a_scale(values, thumbs):
    spans = [each for number, value in enumerate(values) for each in turn(number, {"user.feedback": value})]
    assert ek.load_traces(spans)["feedback"].to_list() == thumbs


def test_feedback_stays_with_its_own_turn_and_marks_its_conversation():
    request = span({"gen_ai.conversation.id": "c"}, 0, 60)
    spans = [
        request,
        agent("shop", "Q1", "A", 1, parent=request),
        agent("shop", "Q2", "A", 20, parent=request),
    ]
    spans[2]["events"] = [score(1), score(0)]
    assert ek.load_traces(spans)["feedback"].to_list() == [None, "down"]
    assert ek.load_traces(spans, "conversation")["feedback"].to_list() == ["down"]


def test_foundrys_feedback_finds_its_response_from_a_later_request():
    rows = as_workspace_rows(turn(1, {"gen_ai.response.id": "resp_1"}) + turn(2))
    rows[0] |= {"AppVersion": "3", "UserAuthenticatedId": "ana"}
    said = score("1.0", "task_completion")["attributes"] | {"gen_ai.evaluation.score.label": "fail"}
    said |= {"gen_ai.response.id": "resp_1", "microsoft.gen_ai.evaluation.actor.type": "human"}
    event = {
        "Type": "AppEvents",
        "OperationId": "later",
        "Name": "gen_ai.evaluation.result",
        "Properties": said,
    }
    loaded = ek.load_traces([*rows, event]).select("user_id", "release", "feedback")
    assert loaded.rows() == [("ana", "3", "down"), (None, None, None)]


def test_the_ids_of_retrieved_documents_can_be_scored():
    top = agent("shop", "Q", "A")
    found = {"retrieval.documents.0.document.id": "a", "retrieval.documents.0.document.content": "One."}
    found |= {"retrieval.documents.1.document.id": "b", "openinference.span.kind": "RETRIEVER"}
    rows = ek.load_traces([top, span(found, 1, parent=top)]).with_columns(
        retrieval_ground_truth=pl.lit(["b"])
    )
    assert rows.select("retrieved_documents", "context").row(0) == (["a", "b"], "One.")
    assert ek.score(rows, ["mrr"])["mrr"].item() == 0.5


@pytest.mark.parametrize("pointer", ["content/17", "[See the AppGenAIContent table]"])
def test_a_pointer_to_the_content_table_is_never_content(pointer):
    spans = exchange()
    spans[2]["attributes"] |= dict.fromkeys(
        ["gen_ai.tool.call.arguments", "gen_ai.tool.call.result"], pointer
    )
    assert pointer not in ek.load_traces(as_workspace_rows(spans[::2])).write_json()
    keys = ["gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.system_instructions"]
    with pytest.raises(DataError, match="Privileged Monitoring Data Reader") as raised:
        ek.load_traces(as_workspace_rows([chat(extra=dict.fromkeys(keys, pointer))]))
    assert "CAPTURE_MESSAGE_CONTENT" not in str(raised.value)


def test_an_answer_that_the_exporter_cut_is_never_taken_as_whole():
    whole = "word " * 2000
    cut = {
        "openinference.span.kind": "AGENT",
        "agent.name": "shop",
        "input.value": "Q",
        "output.value": whole[:8192],
    }
    tops = [span(cut, 0, 9, trace="alone"), span(cut, 20, 29, trace="with its model")]
    with pytest.warns(UserWarning, match="1 of 2 turns are left out"):
        rows = ek.load_traces(as_workspace_rows([*tops, chat("Q", whole, 21, parent=tops[1])]))
    assert rows["response"].item().strip() == whole.strip()
