import polars as pl

import evalkit as ek
from evalkit.criteria.serialization import save_version
from tests.widgets.test_restart_forms import keys_sent, opened, restart


def test_stored_answers_are_scored_with_other_evaluators_and_the_target_is_not_called(cells, endpoint):
    strict = ek.evaluator("f1", threshold=0.9)
    ek.evaluate("support.csv", [strict, "bleu"], target=ek.Agent(cells["model"]), judge="embedded")
    sent = len(endpoint.headers)
    driver = opened("support", "Score again", "Exact · 2")
    driver.set("bleu", False)
    driver.set("exact_match", True)
    driver.click("Estimate the cost")
    assert "No request, and no cost." in driver.text
    driver.click("Start")
    again = driver.wizard.run
    assert (again.name, again.status, len(endpoint.headers)) == ("support (again)", "completed", sent)
    assert {each.name: each.threshold for each in again.info.measures} == {"f1": 0.9, "exact_match": 1}


def test_the_runs_judge_gets_its_key_again_and_a_budget_needs_a_price(cells, endpoint):
    judge = ek.Model("unlisted", base_url=endpoint.url, api_key="old-key")
    ek.evaluate("support.csv", ["fluency"], judge=judge)
    restart()
    endpoint.headers.clear()
    driver = opened("support", "Score again")
    driver.set("relevance", True)
    driver.set("Key of the judge (unlisted)", "new-key")
    driver.set("Budget in $ (0: none)", 5)
    driver.click("Start")
    assert "A budget needs the price" in driver.text and ek.runs().height == 1
    driver.set("Price in", "1")
    driver.set("Price out", "2")
    driver.click("Start")
    again = driver.wizard.run
    assert (again.status, again.spec.budget, again.spec.judge.price) == ("completed", 5, (1, 2))
    assert keys_sent(endpoint) == {"Bearer new-key"}


def test_the_embedded_judges_doubtful_rows_are_shown_and_given_to_an_llm(cells):
    answers = ["", "Товар можно вернуть в течение тридцати дней.", "Доставку оплачивает магазин."]
    rows = pl.DataFrame({"query": ["a", "b", "c"], "response": answers, "context": "Returns take 30 days."})
    run = ek.evaluate(rows, ["groundedness"], name="mixed")
    assert run.doubtful().height == 2
    driver = opened("mixed", "Show 2 doubtful rows")
    assert ">2 rows<" in driver.text
    driver.click("Score these rows again", "LLM judge", "Start")
    again = driver.wizard.run
    assert (again.name, again.summary()["scored"].item()) == ("mixed (2 rows again)", 2)
    assert again.to_polars()["response"].to_list() == answers[1:]


def test_an_aligned_version_of_a_built_in_is_used_only_when_it_is_ticked(cells):
    ek.evaluate(ek.sample("support").head(2), ["fluency"], judge=cells["model"])
    save_version(ek.evaluator("fluency", threshold=4))
    driver = opened("frame")
    for is_aligned, threshold in ((True, 4), (False, 3)):
        driver.click("Score again")
        assert driver.find("Aligned version").value != is_aligned
        driver.set("Aligned version", is_aligned)
        driver.click("Start")
        (measure,) = driver.wizard.run.info.measures
        assert (measure.version == "aligned-1", measure.threshold) == (is_aligned, threshold)
