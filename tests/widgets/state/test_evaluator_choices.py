import polars as pl

import evalkit as ek
from evalkit.criteria.presets import CONVERSATIONS, SYNTHETIC_OR_TRACES, TURNS
from tests.widgets.drafts import answered, chosen


def test_the_preselection_follows_the_source(cells):
    cells["full"] = ek.sample("agent_turns").with_columns(context=pl.lit("Policy"))
    assert chosen(answered("dataset", data="full", location="notebook")) == set(TURNS)
    assert chosen(answered("traces", data="traces")) == set(SYNTHETIC_OR_TRACES)
    assert chosen(answered("agent", source="synthetic")) == set(SYNTHETIC_OR_TRACES)
    assert chosen(answered("agent", "conversation", data="scenarios")) == set(CONVERSATIONS)


def test_an_evaluator_that_cannot_run_is_left_out_with_its_reason(cells):
    draft = answered("dataset", data="support", uses_llm=False)
    draft.criteria.ticks["fluency"] = True
    reasons = {offer.evaluator.name: offer.obstacle for offer in draft.offers()}
    assert reasons["fluency"] == "Needs an LLM judge." and "tool_calls" in reasons["tool_selection"]
    assert "fluency" not in [each.name for each in draft.spec().evaluators]
    whole = answered("dataset", "conversation", data="conversations").offers()
    assert {offer.evaluator.name: offer.obstacle for offer in whole}["fluency"] is None
