"""Resuming and repeating runs, with the right keys and rows."""

import os
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest

import evalkit as ek
from evalkit.evaluation import active_runs
from evalkit.widgets.state.target_choices import Endpoint
from tests.widgets.driver import WidgetDriver


def restart():
    active_runs._STARTED.clear()
    for name in [name for name in os.environ if name.startswith("EVALKIT_KEY_")]:
        del os.environ[name]


def opened(name, *buttons):
    driver = WidgetDriver(ek.wizard())
    driver.click("Evaluations", name, *buttons)
    return driver


def keys_sent(endpoint):
    return {headers.get("authorization") for headers in endpoint.headers}


def accept_only(endpoint, key):
    endpoint.refuse(
        "invalid_api_key", when=lambda _: endpoint.headers[-1].get("authorization") != f"Bearer {key}"
    )


def test_another_key_for_the_same_server_is_not_billed_unasked(cells, endpoint):
    where = Endpoint(endpoint.url)
    where.keep_key("key-A")
    judge = ek.Model("typed", base_url=endpoint.url, api_key_env=where.variable)
    ek.evaluate("support.csv", ["fluency"], judge=judge, cache=False)
    restart()
    Endpoint(endpoint.url).keep_key("key-B")
    driver = opened("support", "Run again", "Start")
    assert "Fill in the field" in driver.text and ek.runs().height == 1
    driver.set("Key of the judge (typed)", "key-A")
    driver.click("Start")
    assert ek.runs()["status"].to_list() == ["completed"] * 2 and keys_sent(endpoint) == {"Bearer key-A"}


@pytest.mark.parametrize("is_restarted", [False, True])
def test_a_prompt_agent_gets_the_key_that_the_notebooks_model_has_now(cells, endpoint, is_restarted):
    accept_only(endpoint, "right")
    run = ek.evaluate("support.csv", ["f1"], target=ek.Agent(cells["model"]))
    if is_restarted:
        restart()
    cells["model"] = replace(cells["model"], api_key="right")
    opened("support", "Resume")
    assert run.status == "completed"


@pytest.mark.parametrize("kind", ["model", "hosted", "header"])
def test_a_scripts_run_has_a_field_for_each_key(cells, endpoint, kind):
    accept_only(endpoint, "right")
    url, body = f"{endpoint.url}/chat/completions", {"model": "m", "messages": "{{item.messages}}"}
    target, label = {
        "model": (ek.Model("other", base_url=endpoint.url, api_key="wrong-key"), "target (other)"),
        "hosted": (ek.HostedAgent(url, body, api_key="wrong-key", name="shop"), "agent (shop)"),
        "header": (
            ek.HostedAgent(url, body, headers={"Authorization": "Bearer wrong-key"}, name="shop"),
            "agent (shop, Authorization)",
        ),
    }[kind]
    run = ek.evaluate("support.csv", ["f1"], target=target)
    restart()
    driver = opened("support")
    driver.set(f"Key of the {label}", "right")
    driver.click("Resume")
    assert run.status == "completed", driver.text


def test_a_repeat_takes_the_stored_rows_or_the_current_ones(cells):
    ek.evaluate("support.csv", ["f1"])
    first = ek.runs()["id"].item()
    ek.sample("support").head(4).write_csv("support.csv")

    def repeat(*choice):
        driver = WidgetDriver(ek.wizard())
        driver.wizard.open_runs([ek.open_run(first)])
        driver.click("Run again", *choice, "Start")
        return driver.wizard.run.info.rows

    assert (repeat(), repeat("support.csv as it is now")) == (30, 4)
    Path("support.csv").unlink()
    assert repeat() == 30 and ek.runs().height == 4


def test_resume_says_why_it_leaves_calls_of_unknown_outcome(cells):
    exec(
        "import asyncio\nwaits = [60]\nasync def slow(query):\n    await asyncio.sleep(waits[0])\n    return 'So.'",
        cells,
    )
    run = ek.evaluate(
        ek.sample("support").head(2), ["f1"], target=ek.Target(cells["slow"], timeout=0.3), name="slow"
    )
    cells["waits"][0] = 0
    driver = opened("slow", "Resume")
    assert "In 2 rows, a call to the target was sent" in driver.text
    driver.set("Repeat calls whose outcome is unknown", True)
    driver.click("Resume")
    assert run.status == "completed"


def test_a_simulations_writer_and_user_each_get_their_key(cells, endpoint):
    accept_only(endpoint, "right")
    writer, user = (ek.Model(name, base_url=endpoint.url, api_key="wrong-key") for name in ("pen", "actor"))
    talks = ek.Simulation(ek.Synthetic("Returns", model=writer, rows=1), user=user, max_turns=1)
    run = ek.evaluate(talks, ["coherence"], target=cells["bot"], judge=user, name="talks")
    restart()
    driver = opened("talks")
    driver.set("Key of the writer of the rows (pen)", "right")
    driver.set("Key of the judge and simulated user (actor)", "right")
    driver.click("Resume")
    assert run.status == "completed"


EDITED = """
def shop(query):
    if "{broken}" in query:
        raise ValueError("The shop is down")
    return "{answer}"
"""


@pytest.mark.parametrize("is_restarted", [False, True])
def test_resume_refuses_edited_code_until_the_user_insists(cells, is_restarted):
    exec(EDITED.format(broken="return", answer="Old."), cells)
    run = ek.evaluate("support.csv", ["f1"], target=cells["shop"])
    if is_restarted:
        restart()
    driver = opened("support")
    exec(EDITED.format(broken="nothing at all", answer="New."), cells)
    driver.click("Resume")
    assert "would mix two versions" in driver.text and "allow_edits" not in driver.text
    assert run.status == "partial"
    driver.click("Resume with the edited code")
    assert run.status == "completed" and set(run.to_polars()["response"]) == {"Old.", "New."}
    assert "This run mixes two versions of the target" in driver.text


def test_a_repeat_calls_the_function_as_the_notebook_defines_it_now(cells):
    exec(EDITED.format(broken="return", answer="Old."), cells)
    ek.evaluate("support.csv", ["f1"], target=cells["shop"])
    exec(EDITED.format(broken="nothing at all", answer="New."), cells)
    assert set(opened("support", "Run again", "Start").wizard.run.to_polars()["response"]) == {"New."}


def test_a_sample_says_what_it_left_out_and_can_be_enlarged(cells):
    rows = pl.select(
        query=pl.format("q{}", pl.int_range(300)), response=pl.lit("Yes"), ground_truth=pl.lit("Yes")
    )
    run = ek.evaluate(rows, ["f1"], margin=0.1, name="sample")
    taken = run.summary()["scored"].item()
    driver = WidgetDriver(ek.wizard())
    driver.click("Evaluations")
    assert f"{taken} of 300 turns sampled" in driver.text
    driver.click("sample", "Failures")
    assert f"{300 - taken} other rows were not measured" in driver.text and "No row failed" not in driver.text
    driver.click("Rows")
    driver.set("Outcome", "not_sampled")
    assert f">{300 - taken} rows<" in driver.text
    driver.click("Score more of the rows")
    driver.set("Margin in points (0: all rows)", 0)
    driver.click("Resume")
    assert run.summary()["scored"].item() == 300


def test_no_key_is_asked_for_a_judge_that_the_run_does_not_use(cells, endpoint):
    where = Endpoint(endpoint.url)
    where.keep_key("key-A")
    judge = ek.Model("typed", base_url=endpoint.url, api_key_env=where.variable)
    ek.evaluate("support.csv", ["f1"], judge=judge)
    restart()
    opened("support", "Run again", "Start")
    assert ek.runs()["status"].to_list() == ["completed"] * 2
