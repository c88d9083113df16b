import polars as pl
import pytest

import evalkit as ek
from evalkit.widgets.state.evaluator_choices import RubricForm
from evalkit.widgets.state.trials import estimate_draft, generate_preview, run_trial
from tests.widgets.drafts import answered, run_as_shown


def test_a_try_leaves_no_run_and_its_verdicts_are_not_paid_for_twice(cells, endpoint):
    draft = answered("dataset", data="support")
    draft.criteria.use(["fluency"])
    (results,) = run_trial(draft.spec(), 5)
    assert (
        results.rows.collect()["fluency"].count() == 5 and ek.runs().is_empty() and ek.datasets().is_empty()
    )
    ek.evaluate(draft.spec())
    assert len(endpoint.requests) == 30


def test_the_estimate_for_large_data_is_scaled_from_a_sample(cells):
    cells["rows"] = pl.DataFrame(
        {"query": "Why?", "response": ["So. " * (n % 50) + str(n) for n in range(5000)]}
    )
    draft = answered("dataset", data="rows", location="notebook")
    draft.criteria.use(["fluency"])
    scaled, counted = estimate_draft(draft, draft.spec()), ek.estimate(draft.spec())
    assert scaled.requests == counted.requests and "Scaled" in scaled.assumptions[0]
    assert scaled.input_tokens == pytest.approx(counted.input_tokens, rel=0.02)


def test_a_rubric_is_tried_on_one_row(cells, endpoint):
    form = RubricForm("polite", "Is {{response}} polite?", "1: rude\n\n2 = civil")
    (results,) = run_trial(answered("dataset", data="support").build([form.rubric("turn")]).value, 1, 6)
    assert results.rows.collect().select("query", "polite").rows() == [(ek.sample("support")["query"][6], 2)]
    with pytest.raises(ek.EvalkitError, match="not a level"):
        RubricForm("polite", "Polite?", "rude").rubric("turn")


def test_generated_rows_can_be_previewed(cells):
    assert generate_preview(answered("model", source="synthetic"), 2).rows.collect()["query"].n_unique() == 2
    draft = answered("agent", "conversation", writes_scenarios=True)
    assert generate_preview(draft, 2).rows.collect()["messages"].list.len().min() >= 2
    assert run_as_shown(draft, cells).info.rows == 2
