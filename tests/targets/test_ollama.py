"""Against a real server. Its model is tiny, so these test the protocol, not the quality of what it writes."""

from dataclasses import replace

import polars as pl
import pytest

import evalkit as ek


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_target_answers(ollama, api):
    rows = pl.DataFrame({"query": ["What is the capital of France?"], "ground_truth": ["Paris"]})
    target = ek.Agent(replace(ollama, api=api, temperature=0, max_output_tokens=24), "Answer briefly.")
    run = ek.evaluate(rows, ["f1"], target=target)
    row = run.to_polars().row(0, named=True)
    assert run.status == "completed"
    assert "Paris" in row["response"]
    assert min(row["latency"], row["input_tokens"], row["output_tokens"]) > 0


def test_a_simulation_completes(ollama):
    agent = replace(ollama, temperature=0, max_output_tokens=24)
    user = replace(ollama, temperature=0, max_output_tokens=150)
    row = ek.simulate(["A customer has lost a parcel."], agent, user=user, max_turns=2).row(0, named=True)
    assert row["target_error"] is None
    assert row["turns"] >= 1
    assert [each["role"] for each in row["messages"]] == ["user", "assistant"] * row["turns"]


def test_a_synthesis_completes(ollama, tmp_path):
    (tmp_path / "policy.md").write_text("Refunds are paid within five days.", encoding="utf-8")
    model = replace(ollama, temperature=0, max_output_tokens=150)
    made = ek.synthesize("Questions about refunds", rows=1, files=[tmp_path / "policy.md"], model=model)
    assert made["context"].to_list() == ["Refunds are paid within five days."]
    assert made["query"][0]
    assert made["ground_truth"][0]
