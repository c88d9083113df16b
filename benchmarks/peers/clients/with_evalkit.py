"""evalkit on its default settings, with the cache and the store on."""

import polars as pl

from evalkit import Model, evaluate

QUALITY = ["groundedness", "relevance", "coherence", "fluency"]
AGENT = [
    "task_completion",
    "response_completeness",
    "intent_resolution",
    "task_adherence",
    "tool_call_success",
    "tool_selection",
    "tool_output_utilization",
    "tool_input_accuracy",
    "tool_call_accuracy",
]


def score(path, origin, model, agent=False, margin=None, **tuning):
    names = QUALITY + AGENT if agent else QUALITY
    run = evaluate(
        path, names, judge=Model(model, base_url=f"{origin}/v1", api_key="benchmark"), margin=margin
    )
    return run.to_polars().select(pl.all_horizontal(pl.col(names).is_not_null()).sum()).item()
