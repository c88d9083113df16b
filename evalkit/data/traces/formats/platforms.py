"""The traces of Langfuse, LangSmith and MLflow, rewritten as flat spans with attributes of known conventions."""

from collections.abc import Iterator
from typing import Any

from evalkit.data.fields.aliases import normal
from evalkit.data.json_values import from_json, structure
from evalkit.data.traces.spans import Attributes, dig, first
from evalkit.data.traces.times import to_nanoseconds

_SESSION = ("thread_id", "session_id", "conversation_id")
# The columns that mark each platform's table, and the others that are read.
_TABLES = {
    "run_type inputs": "id name outputs trace_id parent_run_id start_time end_time error extra",
    "request spans": "trace_id request_id request_time trace_metadata assessments",
    "traceId type startTime input": "id name output endTime parentObservationId sessionId userId level metadata",
    "id timestamp input output": "name sessionId userId latency metadata release",
}


def platform_columns(names: list[str]) -> list[str]:
    """A table's column names as its platform spells them, whatever case and spacing they were saved in."""
    given = set(map(normal, names))
    for marks, others in _TABLES.items():
        if set(map(normal, marks.split())) <= given:
            spelling = {normal(name): name for name in f"{marks} {others}".split()}
            return [spelling.get(normal(name), name) for name in names]
    return names


def platform_spans(record: Attributes) -> list[Attributes] | None:
    """The spans in a record of one of these platforms, or None for any other record."""
    if "run_type" in record and ("inputs" in record or "start_time" in record):
        return list(_langsmith_run(record, None, None))
    if isinstance(record.get("info"), dict) and dig(record, "data", "spans") is not None:
        return _mlflow_trace(record["info"], record["data"]["spans"])
    if "request" in record and "spans" in record:  # a row of mlflow.search_traces
        return _mlflow_trace(record, structure(record["spans"]) or [])
    if "type" in record and first(record, ("startTime", "start_time")) and _is_observation(record):
        return [_langfuse_observation(record)]
    if isinstance(trace := record.get("trace"), dict) and "observations" in record:
        return list(
            _langfuse_trace({**trace, "observations": record["observations"] or trace.get("observations")})
        )
    if {"id", "timestamp", "input", "output"} <= record.keys():
        return list(_langfuse_trace(record))
    return None


def _is_observation(record: Attributes) -> bool:
    has_parent = "parentObservationId" in record or "parent_observation_id" in record
    return has_parent or ("traceId" in record and "input" in record)


def _decoded(value: Any) -> Any:
    """These platforms write even a plain text as JSON."""
    try:
        return (
            from_json(value)
            if isinstance(value, str) and value.startswith(('"', "null"))
            else structure(value)
        )
    except ValueError:
        return value


def _feedback(name: Any, value: Any, explanation: Any, source: Any = None) -> Attributes:
    attributes = {
        "gen_ai.evaluation.name": name,
        "gen_ai.evaluation.score.value": value,
        "gen_ai.evaluation.explanation": explanation,
        "microsoft.gen_ai.evaluation.actor.type": "human" if source in ("HUMAN", "ANNOTATION") else None,
    }
    return {"name": "gen_ai.evaluation.result", "attributes": attributes}


def _status(error: Any) -> Attributes:
    return {"code": "ERROR", "message": error} if error else {"code": "OK"}


def _langfuse_attributes(record: Attributes) -> Attributes:
    return {
        "langfuse.observation.input": _decoded(record.get("input")),
        "langfuse.observation.output": _decoded(record.get("output")),
        "session.id": first(record, ("sessionId", "session_id")),
        "user.id": first(record, ("userId", "user_id")),
        "service.version": first(record, ("release", "version")),
        "deployment.environment.name": record.get("environment"),
        "metadata": _decoded(record.get("metadata")),
    }


def _langfuse_trace(trace: Attributes) -> Iterator[Attributes]:
    """A trace has an input and an output of its own, so it is the span above its observations."""
    # A list of traces has only the ids of their observations and scores.
    observations, scores = (
        [each for each in structure(trace.get(key)) or () if isinstance(each, dict)]
        for key in ("observations", "scores")
    )
    spans = [_langfuse_observation({"traceId": trace["id"], **each}) for each in observations]
    start = min(
        to_nanoseconds(time) for time in (trace["timestamp"], *(span["start_time"] for span in spans)) if time
    )
    ends = [to_nanoseconds(span["end_time"]) for span in spans if span["end_time"]]
    root, known = f"trace-{trace['id']}", {span["span_id"] for span in spans}
    yield {
        "trace_id": trace["id"],
        "span_id": root,
        "name": trace.get("name"),
        "start_time": start,
        "end_time": max(ends, default=start + round(float(trace.get("latency") or 0) * 1e9)),
        "attributes": _langfuse_attributes(trace),
        "events": [
            _feedback(s.get("name"), first(s, ("value", "stringValue")), s.get("comment"), s.get("source"))
            for s in scores
        ],
    }
    yield from (span if span["parent_id"] in known else span | {"parent_id": root} for span in spans)


def _langfuse_observation(record: Attributes) -> Attributes:
    usage = structure(first(record, ("usageDetails", "usage_details")) or record.get("usage"))
    kind, has_failed = str(record["type"]).lower(), record.get("level") == "ERROR"
    attributes = _langfuse_attributes(record) | {
        "langfuse.observation.type": kind,
        "gen_ai.agent.name": record.get("name") if kind == "agent" else None,
        "gen_ai.usage.input_tokens": dig(usage, "input") or record.get("promptTokens") or None,
        "gen_ai.usage.output_tokens": dig(usage, "output") or record.get("completionTokens") or None,
    }
    attributes["gen_ai.tool.definitions"] = dig(attributes["langfuse.observation.input"], "tools")
    return {
        "trace_id": first(record, ("traceId", "trace_id")),
        "span_id": record["id"],
        "parent_id": first(record, ("parentObservationId", "parent_observation_id")),
        "name": record.get("name"),
        "start_time": first(record, ("startTime", "start_time")),
        "end_time": first(record, ("endTime", "end_time")),
        "status": _status(has_failed and (first(record, ("statusMessage", "status_message")) or "failed")),
        "attributes": attributes,
    }


def _langsmith_run(run: Attributes, trace_id: Any, parent: Any) -> Iterator[Attributes]:
    kind, extra = str(run["run_type"]).lower(), structure(run.get("extra"))
    given, returned = structure(run.get("inputs")), structure(run.get("outputs"))
    # The run's own session_id is its project.
    metadata = dig(extra, "metadata") or structure(run.get("metadata")) or {}
    span_id = first(run, ("id", "run_id"))
    trace_id = run.get("trace_id") or trace_id or span_id
    stats = structure(run.get("feedback_stats")) or {}
    yield {
        "trace_id": str(trace_id),
        "span_id": str(span_id),
        "parent_id": str(run.get("parent_run_id") or parent or ""),
        "name": run.get("name"),
        "start_time": run.get("start_time"),
        "end_time": run.get("end_time"),
        "status": _status(run.get("error")),
        "events": [_feedback(name, dig(figures, "avg"), None) for name, figures in stats.items()],
        "attributes": {
            "langsmith.span.kind": kind,
            "input.value": given or None,
            "output.value": returned["output"]
            if kind == "tool" and dig(returned, "output")
            else returned or None,
            "gen_ai.tool.definitions": dig(extra, "invocation_params", "tools") or dig(given, "tools"),
            "gen_ai.usage.input_tokens": run.get("prompt_tokens") or None,
            "gen_ai.usage.output_tokens": run.get("completion_tokens") or None,
            "session.id": first(metadata, _SESSION),
            "user.id": metadata.get("user_id"),
            "service.version": metadata.get("revision_id"),
            "metadata": metadata or None,
        },
    }
    for child in structure(run.get("child_runs")) or ():
        yield from _langsmith_run(child, trace_id, span_id)


def _mlflow_trace(info: Attributes, spans: list[Attributes]) -> list[Attributes]:
    metadata = structure(first(info, ("trace_metadata", "request_metadata"))) or {}
    judged = (each for each in structure(info.get("assessments")) or () if "feedback" in each)
    feedback = [
        _feedback(
            a.get("assessment_name"),
            dig(a, "feedback", "value"),
            a.get("rationale"),
            dig(a, "source", "source_type"),
        )
        for a in judged
    ]
    found = []
    for span in spans:
        attributes = {
            key: _decoded(value) for key, value in (structure(span.get("attributes")) or {}).items()
        }
        usage = attributes.get("mlflow.chat.tokenUsage")
        known = {
            "gen_ai.tool.definitions": attributes.get("mlflow.chat.tools"),
            "gen_ai.usage.input_tokens": dig(usage, "input_tokens"),
            "gen_ai.usage.output_tokens": dig(usage, "output_tokens"),
        }
        flat = {"timestamp": first(info, ("request_time", "timestamp_ms")), **span}
        if not first(span, ("parent_span_id", "parent_id")):
            known |= {
                "session.id": metadata.get("mlflow.trace.session"),
                "user.id": metadata.get("mlflow.trace.user"),
            }
            flat["events"] = [*(span.get("events") or ()), *feedback]
        # The trace's id is the one that MLflow shows. Its spans have another spelling of it.
        trace_id = first(info, ("trace_id", "request_id"))
        flat |= {"trace_id": trace_id, "span_id": span.get("span_id") or dig(span, "context", "span_id")}
        found.append(flat | {"context": None, "attributes": known | attributes})
    return found
