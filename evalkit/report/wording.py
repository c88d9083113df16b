"""Stored codes, names and reasons as a reader sees them, in the current language."""

from evalkit.analysis.results import CODE, RunInfo
from evalkit.criteria.evaluator import Measure
from evalkit.formatting import words
from evalkit.scoring.rules import is_ruled
from evalkit.translation import tr, translated, trc, trn
from evalkit.translation.languages import once_per_language


@once_per_language
def _labels() -> dict[str, str]:
    return {
        "passed": trc("outcome", "Passed"),
        "failed": trc("outcome", "Failed"),
        "error": trc("outcome", "Error"),
        "scored": trc("outcome", "Scored"),
        "skipped": trc("outcome", "Skipped"),
        "not_sampled": trc("outcome", "Not sampled"),
        "broken": trc("change", "Broken"),
        "fixed": trc("change", "Fixed"),
        "improved": trc("verdict", "Improved"),
        "degraded": trc("verdict", "Degraded"),
        "mixed": trc("verdict", "Mixed"),
        "inconclusive": trc("verdict", "Inconclusive"),
        "too_few_rows": trc("verdict", "Too few rows"),
        "user": trc("role", "User"),
        "assistant": trc("role", "Assistant"),
        "tool": trc("role", "Tool"),
        "judge": trc("role", "Judge"),
        "target": trc("role", "Target"),
        "generator": trc("role", "Generator"),
        "turn": trc("scope", "Turn"),
        "last turn": trc("scope", "Last turn"),
        "conversation": trc("scope", "Conversation"),
        "query": trc("field", "Query"),
        "response": trc("field", "Response"),
        "messages": trc("field", "Messages"),
        "tool_definitions": trc("field", "Tool definitions"),
        "tool_calls": trc("field", "Tool calls"),
        "expected_tool_calls": trc("field", "Expected tool calls"),
        "ground_truth": trc("field", "Ground truth"),
        "context": trc("field", "Context"),
        "retrieved_documents": trc("field", "Retrieved documents"),
        "retrieval_ground_truth": trc("field", "Retrieval ground truth"),
    }


def label(code: str) -> str:
    """The word for an outcome, a change, a verdict, a role, a scope or a field."""
    return _labels().get(code) or words(code)


def status_label(status: str) -> str:
    return {
        "in_progress": trc("status", "In progress"),
        "completed": trc("status", "Completed"),
        "partial": trc("status", "Partial"),
        "failed": trc("status", "Failed"),
    }[status]


def outcome_count(outcome: str, n: int) -> str:
    """
    >>> outcome_count("error", 2), outcome_count("not_sampled", 1200)
    ('2 errors', '1,200 not sampled')
    """
    if outcome == "error":
        return trn("{n} error", "{n} errors", n)
    return tr("{n} {outcome}", n=f"{n:,}", outcome=label(outcome).lower())


def row_count(info: RunInfo, n: int) -> str:
    """A number of rows, by what one row is."""
    return {
        "turn": trn("{n} turn", "{n} turns", n),
        "last turn": trn("{n} last turn", "{n} last turns", n),
        "conversation": trn("{n} conversation", "{n} conversations", n),
    }[info.row_name]


def joined(items: list[str]) -> str:
    """Short statements with commas between them."""
    return trc("clauses", ", ").join(items)


def judge_name(judge: str) -> str:
    return {"embedded": trc("judge", "Embedded judge"), CODE: trc("judge", "Code")}.get(judge, judge)


def target_name(info: RunInfo) -> str | None:
    return tr("{target} (recorded)", target=info.target) if info.is_target_uncalled else info.target


def description(measure: Measure) -> str:
    return measure.description if measure.family == "custom" else translated(measure.description)


def shown_reason(info: RunInfo, measure: Measure, status: str | None, reason: str | None) -> str | None:
    """A cell's reason. It is translated if evalkit wrote it, and never if an LLM or a user's function did."""
    is_built_in = measure.family != "custom" and info.judges.get(measure.name) in (CODE, "embedded")
    is_ours = is_built_in or measure.family == "exact" or status not in ("scored", "skipped")
    return translated(reason) if reason and (is_ours or is_ruled(reason)) else reason
