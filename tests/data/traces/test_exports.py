import base64
import csv
import gzip
import io
import json

import pandas as pd
import pytest
from polars.testing import assert_frame_equal

import evalkit as ek
from tests.data.traces.sample_spans import (
    agent,
    as_otlp,
    as_workspace_rows,
    chat,
    exchange,
    exchanges,
    moment,
    span,
    with_content_apart,
)

TRACE = "b47d761fe79be88aee41342cdd527268"
SPANS = exchange("Où est A1 ?", 'Il est "parti",\nlundi.', 47_109.12, trace=TRACE)
ROWS = as_workspace_rows(SPANS)


def tempo():
    def packed(each):
        ids = ("trace_id", "span_id", "parent_span_id")
        return each | {key: base64.b64encode(bytes.fromhex(each[key] or "")).decode() for key in ids}

    (resource,) = as_otlp(map(packed, SPANS))["resourceSpans"]
    return {"batches": [{"instrumentationLibrarySpans": resource["scopeSpans"]}]}


def console(each):
    return {
        "name": each["name"],
        "context": {"trace_id": f"0x{each['trace_id']}", "span_id": f"0x{each['span_id']}"},
        "parent_id": each["parent_span_id"] and f"0x{each['parent_span_id']}",
        "start_time": moment(each["start_time"]).isoformat(),
        "end_time": moment(each["end_time"]).isoformat(),
        "attributes": each["attributes"],
    }


def jaeger(each):
    return {
        "traceID": each["trace_id"],
        "spanID": each["span_id"],
        "operationName": each["name"],
        "references": [{"spanID": each["parent_span_id"]}] if each["parent_span_id"] else [],
        "startTime": each["start_time"] // 1000,
        "duration": (each["end_time"] - each["start_time"]) // 1000,
        "tags": [{"key": key, "value": value} for key, value in each["attributes"].items()],
    }


def portal_csv(date="{0.month}/{0.day}/{0.year}, {1}:{0:%M:%S}.120 PM", zone="UTC"):
    file = io.StringIO()
    rows = csv.writer(file)
    header = [f"timestamp [{zone}]", "id", "name", "duration", "customDimensions"]
    rows.writerow([*header, "operation_Id", "operation_ParentId"])
    for each, row in zip(SPANS, ROWS, strict=True):
        when = moment(each["start_time"])
        cells = (row[key] for key in ("Id", "Name", "DurationMs", "Properties", "OperationId", "ParentId"))
        rows.writerow([date.format(when, when.hour - 12), *cells])
    return "\ufeff" + file.getvalue()


FILES = {
    "otlp.json": json.dumps(as_otlp(SPANS), indent=2),
    "collector.json": "\r\n\r\n".join(json.dumps(as_otlp([each])) for each in SPANS),
    "exports.json": json.dumps([as_otlp([each]) for each in reversed(SPANS)]),
    "twice.jsonl": "\n".join(map(json.dumps, SPANS + SPANS)),
    "tempo.json": json.dumps(tempo()),
    "wrapped.json": json.dumps({"session": "s", "spans": SPANS}),
    "console.txt": "\n".join(json.dumps(console(each), indent=4) for each in SPANS),
    "one_line.json": "".join(json.dumps(console(each)) for each in SPANS),
    "jaeger.json": json.dumps({"data": [{"traceID": TRACE, "spans": [jaeger(each) for each in SPANS]}]}),
    "portal.csv": portal_csv(),
    "german.csv": portal_csv("{0:%d.%m.%Y, %H:%M:%S}.120"),
    "cli.json": json.dumps(ROWS),
    "rest.json": json.dumps(
        {"tables": [{"columns": [{"name": name} for name in ROWS[0]], "rows": [[*r.values()] for r in ROWS]}]}
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_every_export_gives_the_same_rows(name, tmp_path):
    (path := tmp_path / name).write_bytes(FILES[name].encode())
    assert_frame_equal(ek.load_traces(path), ek.load_traces(SPANS))


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("a.json.gz", lambda text: gzip.compress(text.encode())),
        ("a.json", lambda text: text.encode("utf-16")),
    ],
)
def test_compressed_and_windows_files_are_read(name, pack, tmp_path):
    (tmp_path / name).write_bytes(pack(json.dumps(SPANS, ensure_ascii=False)))
    assert_frame_equal(ek.load_traces(tmp_path / name), ek.load_traces(SPANS))


def test_content_is_joined_from_its_own_table(tmp_path):
    spans, content = with_content_apart(SPANS)
    pd.DataFrame(spans).to_csv(tmp_path / "spans.csv", index=False)
    with pytest.raises(ek.EvalkitError, match="AppGenAIContent"):
        ek.load_traces(tmp_path)
    pd.DataFrame(content).to_csv(tmp_path / "content.csv", index=False)
    assert_frame_equal(ek.load_traces(tmp_path), ek.load_traces(SPANS))


def test_events_are_joined_from_the_traces_table():
    (row,) = as_workspace_rows([chat()])
    said = {"gen_ai.user.message": {"content": "Hi"}, "gen_ai.choice": {"message": {"content": "Hello"}}}
    place = {"timestamp": row["TimeGenerated"], "operation_Id": "t1", "operation_ParentId": row["Id"]}
    events = [
        place | {"message": name, "customDimensions": {"gen_ai.event.content": json.dumps(body)}}
        for name, body in said.items()
    ]
    assert exchanges(ek.load_traces([row, *events])) == [("Hi", "Hello")]


def test_a_phoenix_frame_is_read():
    def listed(role, content):
        return [{"message.role": role, "message.content": content}]

    frame = pd.DataFrame(
        {
            "name": ["answer", "search"],
            "span_kind": ["LLM", "RETRIEVER"],
            "parent_id": [None, None],
            "start_time": pd.to_datetime(["2027-01-01T00:00:02Z", "2027-01-01T00:00:00Z"]),
            "end_time": pd.to_datetime(["2027-01-01T00:00:03Z", "2027-01-01T00:00:01Z"]),
            "context.trace_id": ["t", "t"],
            "attributes.llm.input_messages": [listed("user", "Stock?"), None],
            "attributes.llm.output_messages": [listed("assistant", "Three."), None],
            "attributes.llm.token_count.prompt": [12, None],
            "attributes.retrieval.documents": [None, [{"document.content": "3 left"}]],
        },
        index=pd.Index(["a", "b"], name="context.span_id"),
    )
    rows = ek.load_traces(frame).select("query", "response", "context", "input_tokens").rows()
    assert rows == [("Stock?", "Three.", "3 left", 12)]


def test_a_turn_whose_messages_were_cut_short_is_left_out_with_a_warning():
    cut = agent("shop", "Stock?", "Three.", 60, trace="cut")
    cut["attributes"]["gen_ai.output.messages"] = cut["attributes"]["gen_ai.output.messages"][:30]
    with pytest.warns(UserWarning, match="1 of 2 turns are left out.*traces cut"):
        assert ek.load_traces([*SPANS, cut])["trace_id"].to_list() == [TRACE]


def test_messages_cut_short_in_one_span_are_taken_from_another():
    spans = exchange()
    for each in spans[0], spans[3]:
        each["attributes"]["gen_ai.input.messages"] = each["attributes"]["gen_ai.input.messages"][:30]
    assert_frame_equal(ek.load_traces(spans), ek.load_traces(exchange()))


@pytest.mark.parametrize(
    "bare",
    [
        chat(),
        chat(
            {"role": "user", "parts": [{"type": "text"}]}, {"role": "assistant", "parts": [{"type": "text"}]}
        ),
        span(
            {"openinference.span.kind": "LLM", "input.value": "__REDACTED__", "output.value": "__REDACTED__"}
        ),
    ],
)
def test_traces_without_content_say_how_to_record_it(bare):
    with pytest.raises(ek.EvalkitError, match="OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true"):
        ek.load_traces([bare])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("cut.jsonl", json.dumps(SPANS[0]) + "\n\n" + json.dumps(SPANS[1])[:-9], r"cut\.jsonl, line 3"),
        ("middle.jsonl", json.dumps(SPANS[0]) + '\n{"a": }\n' + json.dumps(SPANS[1]), r"line 2"),
        ("rows.jsonl", '{"query": "a", "response": "b"}', "holds no spans.*use load"),
        ("empty.json", "", "no spans|empty"),
        ("web.json", json.dumps([span({"http.method": "GET"})]), "none is of an agent"),
        ("deep.json", "[" * 100_000, "nested beyond the limit"),
        ("time.json", json.dumps([SPANS[0] | {"start_time": "noon"}]), r"time\.json.*noon"),
        ("day.csv", portal_csv("3/7/2027, 13:05:09"), "row 1.*day or its month first"),
        ("local.csv", portal_csv(zone="Local Time"), "names no time zone"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_file_names_its_cause(name, content, cause, tmp_path):
    (path := tmp_path / name).write_bytes(content.encode())
    with pytest.raises(ek.EvalkitError, match=cause):
        ek.load_traces(path)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ek.EvalkitError, match=r"gone\.json"):
        ek.load_traces(tmp_path / "gone.json")


def test_spans_nested_past_the_limit_or_in_a_ring_are_refused():
    spans = [agent("shop", "Hi", "Hello")]
    for _ in range(300):
        spans.append(span({}, parent=spans[-1]))
    with pytest.raises(ek.EvalkitError, match="more than 200 deep"):
        ek.load_traces(spans)
    with pytest.raises(ek.EvalkitError, match="each other's parents"):
        ek.load_traces([spans[0] | {"parent_span_id": spans[1]["span_id"]}, spans[1]])


@pytest.mark.parametrize("copies", [1, 2])
def test_messages_are_joined_from_otlp_logs(copies):
    def log(name, body):
        return {"traceId": "t1", "spanId": bare["span_id"], "eventName": f"gen_ai.{name}", "body": body}

    def mapping(**values):
        return {"kvlistValue": {"values": [{"key": key, "value": value} for key, value in values.items()]}}

    bare, yes, sure = chat(), *(mapping(content={"stringValue": word}) for word in ("Yes", "Sure?"))
    said = [log("user.message", yes), log("assistant.message", sure), log("user.message", yes)]
    logs = {"resourceLogs": [{"scopeLogs": [{"logRecords": [*said, log("choice", mapping(message=sure))]}]}]}
    rows = ek.load_traces([as_otlp([bare]), *[logs] * copies])
    assert [message["content"] for message in rows["messages"][0]] == ["Yes", "Sure?", "Yes", "Sure?"]


def test_a_session_too_long_to_repeat_in_every_turn_is_refused():
    spans = [agent("shop", "Hi", "Hello", n * 10, trace=f"t{n}", conversation="all") for n in range(1500)]
    with pytest.raises(ek.EvalkitError, match="'all' has 1,500"):
        ek.load_traces(spans)
    assert ek.load_traces(spans, sample=3).height == 3


@pytest.mark.parametrize(
    ("written", "seconds"), [("1500,0", 1.5), ("1.500,0", 1.5), ("1,500.0", 1.5), ("1 500", 1.5), ("", None)]
)
def test_a_duration_survives_a_spreadsheet(written, seconds):
    assert ek.load_traces([ROWS[0] | {"DurationMs": written}])["latency"].item() == seconds


@pytest.mark.parametrize("written", ["1,500", "n/a"])
def test_a_doubtful_duration_is_refused(written):
    with pytest.raises(ek.EvalkitError, match=f"duration '{written}'"):
        ek.load_traces([ROWS[0] | {"DurationMs": written}])


def test_a_missing_start_is_null_and_not_1970():
    rows = ek.load_traces([SPANS[0] | {"start_time": None}])
    assert rows.select("time", "latency").rows() == [(None, None)]
