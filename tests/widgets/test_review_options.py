"""Budget and options."""

import polars as pl
import pytest

import evalkit as ek
from evalkit.widgets.state.trials import estimate_draft
from tests.widgets.drafts import answered, run_as_shown
from tests.widgets.driver import WidgetDriver

MARGIN = "Margin (0: all rows)"


def test_a_margin_and_attempts_reach_the_summary_the_estimate_and_the_run(cells):
    cells["rows"] = pl.DataFrame({"query": [f"Why {n}?" for n in range(400)], "ground_truth": "In 30 days."})
    driver = WidgetDriver(ek.wizard(cells["rows"], target=cells["bot"]))
    driver.wizard.draft.criteria.use(["exact_match"])
    driver.click("Review", "Budget and options")
    driver.set("Attempts a row", 2)
    assert "answered 2 times" in driver.text and ">800<" in driver.text
    driver.set(MARGIN, 7)
    assert "±7 points" in driver.text and "margin=0.07" in driver.wizard.python
    assert f">{ek.estimate(driver.wizard.spec).requests}<" in driver.text and ">800<" not in driver.text
    run = run_as_shown(driver.wizard.draft, cells)
    assert run.summary()["not_sampled"].item() > 0 and run.to_polars()["attempt"].max() == 2


@pytest.mark.parametrize(
    ("path", "applied"),
    [
        (("model", "turn", "dataset", "support"), (0.05, 3)),
        (("dataset", "turn", None, "support"), (0.05, 1)),
        (("traces", "turn", None, "traces"), (0.05, 1)),
        (("agent", "turn", "synthetic"), (None, 3)),
        (("agent", "conversation", "simulated", "scenarios"), (None, 1)),
    ],
)
def test_an_option_is_dropped_where_it_does_not_apply(cells, path, applied):
    spec = answered(*path, options={"margin": 0.05, "attempts": 3}).spec()
    assert (spec.margin, spec.attempts) == applied


def test_the_estimate_of_a_margin_on_large_data_is_that_of_the_library(cells):
    cells["rows"] = pl.DataFrame({"query": [f"Why {n}?" for n in range(4500)], "response": "So."})
    draft = answered("dataset", data="rows", location="notebook", options={"margin": 0.03})
    draft.criteria.use(["fluency"])
    assert estimate_draft(draft, draft.spec()).requests == ek.estimate(draft.spec()).requests < 1200


@pytest.mark.parametrize("code", ["ek.Agent(m, 'Help.')", "ek.Target(ek.Agent(m))", "ek.Target(m)"])
def test_a_notebook_agents_model_gets_its_price_from_the_form(cells, endpoint, code):
    exec(f"m = ek.Model('unpriced', base_url={endpoint.url!r}, api_key='test-key')\nagent = {code}", cells)
    driver = WidgetDriver(ek.wizard("support.csv", target=cells["agent"]))
    driver.wizard.draft.criteria.use(["f1"])
    driver.click("Review", "Budget and options")
    for label, value in {"Budget in $ (0: none)": 5, "Price in": "0.4", "Price out": "1.6"}.items():
        driver.set(label, value)
    run = run_as_shown(driver.wizard.draft, cells)
    assert run.status == "completed" and run.info.usage["target"].cost > 0 and cells["m"].price is None


def test_a_price_is_asked_once_for_each_model_that_is_called(cells, endpoint):
    model = endpoint.make_model("unpriced")
    cells.update(old=ek.Agent(model, "Help."), new=ek.Agent(model, "Be brief."))
    driver = WidgetDriver(ek.wizard("support.csv", target=[cells["old"], cells["new"]], judge=cells["model"]))
    driver.wizard.draft.criteria.use(["f1"])
    driver.click("Review", "Budget and options")
    assert driver.text.count("A budget needs the price of") == 1 and "<dt>Judge" not in driver.text
    for label, value in {"Budget in $ (0: none)": 5, "Price in": "0.4", "Price out": "1.6"}.items():
        driver.set(label, value)
    assert all(run.info.usage["target"].cost > 0 for run in ek.evaluate(driver.wizard.spec))
