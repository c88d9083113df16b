"""Azure's classic agents, whose spans are calls to a service and not steps of an agent, as one span a run.

Posting the question, running the thread and listing its messages are separate calls, often in separate
traces. The ids of thread, run and message are all that ties them together.
"""

from collections import defaultdict
from typing import Any

from evalkit.data.json_values import structure
from evalkit.data.traces.formats.conventions import tokens
from evalkit.data.traces.spans import Attributes, Span, dig, first

_RUNS = {"process_thread_run", "start_thread_run", "thread_run"}
_CALLS = _RUNS | {"create_thread", "create_message", "get_thread_run", "submit_tool_outputs"}
_LISTINGS = {"list_messages", "list_run_steps"}
_RUN_ID = "gen_ai.thread.run.id"


def thread_runs(spans: list[Span]) -> list[Span]:
    """The spans, with those of Azure threads replaced by an `invoke_agent` span for each run."""
    threads: defaultdict[str, list[Span]] = defaultdict(list)
    others = []
    for span in spans:
        if "gen_ai.thread.id" in span.attributes and _operation(span) in _CALLS | _LISTINGS:
            threads[str(span.attributes["gen_ai.thread.id"])].append(span)
        else:
            others.append(span)
    if not threads:
        return spans
    created = {str(s.attributes.get("gen_ai.agent.id")): s for s in others if _operation(s) == "create_agent"}
    for thread, calls in threads.items():
        others += _runs(thread, sorted(calls, key=lambda span: span.start), created)
    return others


def _operation(span: Span) -> str:
    return str(span.attributes.get("gen_ai.operation.name") or span.name.partition(" ")[0])


def _runs(thread: str, calls: list[Span], created: dict[str, Span]) -> list[Span]:
    runs: dict[Any, Span] = {}
    said: defaultdict[Any, dict[Any, Attributes]] = defaultdict(dict)  # by run, then by message or call
    posted: list[Attributes] = []
    run_id = None
    for span in calls:
        if _operation(span) in _RUNS:
            run_id = span.attributes.get(_RUN_ID, span.id)
            run = runs.setdefault(run_id, _run(thread, span, created))
            run.end, run.error = max(run.end, span.end), span.error
        if run_id and span.attributes.get(_RUN_ID) == run_id and tokens(span) != (None, None):
            runs[run_id].attributes |= {k: v for k, v in span.attributes.items() if ".usage." in k}
        for name, values in span.events:
            body = structure(values.get("gen_ai.event.content"))
            if name == "gen_ai.user.message":
                if (
                    _operation(span) not in _LISTINGS
                    and (message := _message("user", body)) not in posted[-1:]
                ):
                    posted.append(message)
            elif isinstance(body, dict):
                said[values.get(_RUN_ID, run_id)] |= _work(name, body, values)
        if _operation(span) in _RUNS and posted:
            runs[run_id].attributes["gen_ai.input.messages"], posted = posted, []
    for run_id, run in runs.items():
        # Listings come newest first, so the order is restored: calls, their results, then the answer.
        order = sorted(said[run_id].items(), key=lambda item: item[0][0])
        run.attributes["gen_ai.output.messages"] = [message for _, message in order]
    return list(runs.values())


def _run(thread: str, span: Span, created: dict[str, Span]) -> Span:
    agent = created.get(str(span.attributes.get("gen_ai.agent.id")), span)
    instructions = [
        _message("system", structure(values.get("gen_ai.event.content")))
        for name, values in agent.events
        if name == "gen_ai.system.message"
    ]
    attributes = span.attributes | {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.conversation.id": thread,
        "gen_ai.agent.name": agent.attributes.get("gen_ai.agent.name"),
        "gen_ai.system_instructions": instructions,
    }
    return Span(
        span.trace_id, span.id, "", span.name, span.start, span.end, attributes, resource=span.resource
    )


def _message(role: str, body: Any) -> Attributes:
    content = dig(body, "content")
    return {"role": role, "content": dig(content, "text", "value") if isinstance(content, dict) else content}


def _work(name: str, body: Attributes, values: Attributes) -> dict[Any, Attributes]:
    if calls := body.get("tool_calls") or dig(body, "content", "tool_calls"):
        return {(0, dig(call, "id")): {"role": "assistant", "tool_calls": [call]} for call in calls}
    if name == "gen_ai.tool.message":
        result = {"role": "tool", "tool_call_id": body.get("id"), "content": body.get("content")}
        return {(1, body.get("id")): result}
    if name == "gen_ai.assistant.message":
        return {(2, first(values, ("gen_ai.message.id",))): _message("assistant", body)}
    return {}
