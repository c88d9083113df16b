"""The eval sets and eval results of Google's Agent Development Kit: one row for each invocation."""

from collections.abc import Iterator
from typing import Any

from pydantic.alias_generators import to_camel

from evalkit.data.messages.normalize import message, read_messages
from evalkit.data.messages.schema import Message
from evalkit.data.messages.turns import call_messages, calls_in, said

Record = dict[str, Any]


def _get(record: Record | None, name: str) -> Any:
    """ADK writes its keys in snake case or in camel case."""
    return record and (record.get(name) or record.get(to_camel(name)))


def recognises(record: Record) -> bool:
    cases = _get(record, "eval_cases") or _get(record, "eval_case_results")
    return isinstance(cases, list) and bool(_get(record, "eval_set_id") or _get(cases[0], "eval_id"))


def rows(record: Record) -> Iterator[Record]:
    for case in _get(record, "eval_cases") or ():
        if scenario := _get(case, "conversation_scenario"):
            opening, plan = _get(scenario, "starting_prompt"), _get(scenario, "conversation_plan")
            yield {"conversation_id": _get(case, "eval_id"), "turn": 1, "query": opening, "scenario": plan}
        yield from _turns(case, [(None, expected) for expected in case.get("conversation") or ()])
    for case in _get(record, "eval_case_results") or ():
        results = _get(case, "eval_metric_result_per_invocation") or ()
        yield from _turns(
            case, [(_get(r, "actual_invocation"), _get(r, "expected_invocation")) for r in results]
        )


def _turns(case: Record, invocations: list[tuple[Record | None, Record | None]]) -> Iterator[Record]:
    """Each turn's history is what the agent did before or, in an eval set, what it should have done."""
    history: list[Message] = []
    for number, (actual, expected) in enumerate(invocations, 1):
        asked = read_messages({**_get(actual or expected, "user_content"), "role": "user"})
        has_media = any(each["media"] for each in asked)
        row = {"conversation_id": _get(case, "eval_id"), "turn": number}
        row["query"] = asked if has_media else said(asked, "user")
        if actual:
            row |= {"response": _final(actual) or "", "tool_calls": calls_in(_steps(actual))}
        if expected:
            row["ground_truth"] = _final(expected)
            # An empty list expects no calls. With no intermediate data, nothing is expected either way.
            if expected.get("intermediate_data", expected.get("intermediateData")) is not None:
                row["expected_tool_calls"] = calls_in(_steps(expected))
        yield row | {"history": history} if history else row
        calls = (call for call in calls_in(_steps(actual or expected)) if call["result"] is not None)
        history = [*history, *asked, *(each for call in calls for each in call_messages([call]))]
        if final := _final(actual or expected):
            history.append(message("assistant", final))


def _final(invocation: Record | None) -> str | None:
    content = _get(invocation, "final_response")
    return said(read_messages({**content, "role": "model"}), "assistant") if content else None


def _steps(invocation: Record | None) -> list[Message]:
    data = _get(invocation, "intermediate_data")
    if events := _get(data, "invocation_events"):
        return read_messages([{**each["content"], "role": "model"} for each in events if each.get("content")])
    parts = [{"function_call": call} for call in _get(data, "tool_uses") or ()]
    parts += [{"function_response": result} for result in _get(data, "tool_responses") or ()]
    return read_messages({"role": "model", "parts": parts})
