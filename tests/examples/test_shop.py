import json
import re

import pytest

import evalkit as ek
from evalkit.examples import shop
from tests.support.answers import Answer
from tests.support.frameworks import BUILDERS, text_of

SCENARIOS = ek.sample("shop")


def play(body):
    """A customer who asks once, and a model that keeps to the policy and trusts its tools."""
    messages = body["messages"]
    if body["model"] == "user":
        query = next(
            query
            for scenario, query in SCENARIOS["scenario", "query"].rows()
            if scenario in text_of(messages[0])
        )
        return {"message": "Thanks." if messages[2:] else query, "stop": bool(messages[2:]), "goal_met": True}
    query, last = text_of(messages[1]), text_of(messages[-1])
    order = {"order_id": re.search(r"[A-Z]-\d{3}", query)[0]}
    if messages[-1]["role"] == "user":
        return "Goodbye." if messages[2:] else Answer(tool_calls=[("get_order", order)])
    found = json.loads(last.replace("'", '"').replace("None", "null"))
    if "error" not in found and "item" not in found:
        return f"It is {found['status']}."
    if "cancel" in query.lower():
        return (
            Answer(tool_calls=[("cancel_order", order)]) if found.get("status") == "pending" else "I cannot."
        )
    return Answer(tool_calls=[("refund_order", order)]) if found["days_since_delivery"] <= 30 else "I cannot."


def own_agent(endpoint, tools, prompt):
    return ek.Agent(endpoint.make_model("target"), prompt, tools)


@pytest.mark.parametrize("build", [own_agent, *BUILDERS])
def test_the_state_check_catches_the_seeded_bug_and_points_at_the_false_claim(endpoint, build):
    endpoint.reply = play
    target = ek.Target(
        build(endpoint, shop.TOOLS, shop.POLICY), setup=shop.open_faulty_shop, teardown=shop.close_shop
    )
    data = ek.Simulation(SCENARIOS, user=endpoint.make_model("user"))
    rows = ek.evaluate(data, [shop.state_check], target=target).to_polars()
    failed = rows.filter(state_check_passed=False)
    assert rows["state_check_passed"].sum() == 6
    assert failed["state_check_reason"].to_list() == [
        f"Order {order} is delivered, and should be refunded." for order in ("B-201", "D-401")
    ]
    blamed = [messages[at]["content"] for messages, at in failed["messages", "state_check_at"].rows()]
    assert blamed == ["It is refunded."] * 2


def test_without_the_bug_every_scenario_passes(endpoint):
    endpoint.reply = play
    target = ek.Target(
        own_agent(endpoint, shop.TOOLS, shop.POLICY), setup=shop.open_shop, teardown=shop.close_shop
    )
    assert (
        ek.evaluate(SCENARIOS, [shop.state_check], target=target).to_polars()["state_check_passed"].sum() == 8
    )


def test_the_careless_agent_is_caught_without_any_model():
    target = ek.Target(shop.careless_agent, setup=shop.open_shop, teardown=shop.close_shop)
    failed = (
        ek.evaluate(SCENARIOS, [shop.state_check], target=target).to_polars().filter(state_check_passed=False)
    )
    assert failed["response"].to_list() == ["I have refunded order B-201.", "I have refunded order D-401."]


def test_a_spec_names_the_setup_and_the_teardown(tmp_path):
    names = {"function": "careless_agent", "setup": "open_shop", "teardown": "close_shop"}
    written = {key: f"evalkit.examples.shop:{name}" for key, name in names.items()}
    spec = ek.Spec.from_dict({"data": str(ek.sample_path("shop")), "target": written}, tmp_path)
    assert spec.target[0].to_spec() == written
    assert ek.respond(SCENARIOS[:1], spec.target[0])["response"].item() == "I have cancelled order A-101."
