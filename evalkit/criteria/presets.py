"""The evaluators that are chosen when a user names none."""

from evalkit.data.messages.schema import Scope

CONVERSATIONS = ("customer_satisfaction", "task_completion", "coherence", "groundedness")
SYNTHETIC_OR_TRACES = ("relevance", "groundedness", "fluency", "coherence")
TURNS = (
    "intent_resolution",
    "task_adherence",
    "tool_call_success",
    "tool_selection",
    "tool_output_utilization",
    "tool_input_accuracy",
    "tool_call_accuracy",
    *CONVERSATIONS,
    "response_completeness",
    "fluency",
    "relevance",
    "violence",
    "sexual",
    "self_harm",
    "hate_unfairness",
)


def preset(scope: Scope, *, synthetic_or_traces: bool = False) -> tuple[str, ...]:
    if scope == "conversation":
        return CONVERSATIONS
    return SYNTHETIC_OR_TRACES if synthetic_or_traces else TURNS
