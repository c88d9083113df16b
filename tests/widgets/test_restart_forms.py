"""Resuming and repeating runs, with the right keys and rows."""

import os
from dataclasses import replace
from pathlib import Path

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
