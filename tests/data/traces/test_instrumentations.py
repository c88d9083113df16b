import os
import subprocess
import sys
from pathlib import Path

import pytest

import evalkit as ek
from tests.data.traces.sample_spans import calls, roles
from tests.support.endpoint import Answer

sdk = pytest.importorskip("opentelemetry.sdk.trace", reason="needs the test extra")

CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


@pytest.fixture
def record(endpoint, tmp_path):
    def reply(body):
        usage = {"prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 13}
        if answer := {"shipped": "It shipped.", "Thanks": "Welcome."}.get(body["messages"][-1]["content"]):
            return Answer(answer, usage=usage)
        return Answer(tool_calls=[("get_order", {"order": "A1"})], usage=usage)

    def run(names, settings):
        endpoint.reply, path = reply, tmp_path / "otlp.jsonl"
        program = [sys.executable, Path(__file__).with_name("instrumented.py"), endpoint.url, path]
        outside = {name: value for name, value in os.environ.items() if not name.startswith("OTEL_")}
        subprocess.run([*program, *names.split()], env=outside | settings, check=True)
        return path

    return run


@pytest.mark.parametrize(
    ("names", "settings"),
    [
        ("opentelemetry", {CAPTURE: "SPAN_ONLY"}),
        ("opentelemetry agent", {CAPTURE: "EVENT_ONLY"}),
        ("openinference", {}),
        ("opentelemetry openinference agent", {CAPTURE: "SPAN_ONLY"}),
    ],
)
def test_real_instrumentations_give_the_chat_that_took_place(record, names, settings):
    rows = ek.load_traces(record(names, settings))
    assert rows.select("turn", "query", "response", "input_tokens", "output_tokens").rows() == [
        (1, "Where is A1?", "It shipped.", 20, 6),
        (2, "Thanks", "Welcome.", 10, 3),
    ]
    assert (calls(rows, 0), calls(rows, 1)) == ([("get_order", "shipped")], [])
    assert roles(rows, 1) == "system user assistant tool assistant user assistant"


def test_the_default_of_recording_no_content_is_explained(record):
    with pytest.raises(ek.EvalkitError, match=CAPTURE):
        ek.load_traces(record("opentelemetry", {}))


def test_spans_of_the_sdk_are_read_from_memory():
    values = {"openinference.span.kind": "CHAIN", "input.value": "Hi", "output.value": "Hello"}
    with sdk.TracerProvider().get_tracer("shop").start_span("greet", attributes=values) as span:
        pass
    assert ek.load_traces([span]).select("agent", "query", "response").rows() == [("greet", "Hi", "Hello")]
