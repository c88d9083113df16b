"""The results of `promptfoo eval`, as JSON or JSON Lines: one row for each prompt, provider and test."""

from collections.abc import Iterator
from typing import Any


def _results(record: dict[str, Any]) -> Any:
    """The file wraps the list of results twice, the Node API once, and JSON Lines not at all."""
    inner = record.get("results")
    return _results(inner) if isinstance(inner, dict) else inner if isinstance(inner, list) else [record]


def recognises(record: dict[str, Any]) -> bool:
    result = next(iter(_results(record)), None)
    if not isinstance(result, dict) or not isinstance(result.get("prompt"), dict):
        return False
    return "raw" in result["prompt"] and not result.keys().isdisjoint(("vars", "testCase", "success"))


def rows(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for result in _results(record):
        test, provider = result.get("testCase") or {}, result.get("provider") or {}
        reply = result.get("response") or {}
        expected = [each.get("value") for each in test.get("assert") or () if each.get("type") == "equals"]
        # `error` also holds the reason of a failed assertion, which is no failure of the provider.
        failure = reply.get("error") or (result.get("error") if reply.get("output") is None else None)
        row = {
            "query": result["prompt"]["raw"],
            "response": "" if reply.get("output") is None else reply["output"],
            "ground_truth": expected[0] if expected else None,
            "vars": result.get("vars") or test.get("vars") or None,
            "description": test.get("description"),
            "prompt_label": result["prompt"].get("label"),
            "provider": provider.get("label") or provider.get("id"),
            "latency": None if result.get("latencyMs") is None else result["latencyMs"] / 1000,
            "error": failure,
            "promptfoo_success": result.get("success"),
            "promptfoo_score": result.get("score"),
        }
        yield {name: value for name, value in row.items() if value is not None}
