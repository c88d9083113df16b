import json
import threading
import time
from dataclasses import dataclass
from functools import partial
from typing import Literal

import pandas as pd
import polars as pl
import pytest

import evalkit as ek
from evalkit.errors import SettingError
from tests.support.answers import Answer
from tests.support.frames import column
from tests.support.scripts import calls_then_answers

ROW = pl.DataFrame({"query": ["Where is order 7?"]})


def get_order(order_id: int, view: Literal["short", "full"] = "short"):
    """Look up an order.

    Args:
        order_id: The number on the receipt.
    """
    if order_id < 0:
        raise LookupError("no such order")
    return {"id": order_id, "city": "東京"}


def test_a_tool_is_described_run_and_recorded(endpoint):
    endpoint.reply = calls_then_answers(("get_order", {"order_id": "7"}))
    row = ek.respond(ROW, ek.Agent(endpoint.model, instructions="Help.", tools=[get_order])).row(
        0, named=True
    )
    offered = endpoint.requests[0]["tools"][0]["function"]
    assert offered["description"] == "Look up an order."
    assert offered["parameters"]["required"] == ["order_id"]
    assert offered["parameters"]["properties"] == {
        "order_id": {"type": "integer", "description": "The number on the receipt."},
        "view": {"type": "string", "enum": ["short", "full"], "default": "short"},
    }
    assert row["response"] == row["tool_calls"][0]["result"] == '{"id":7,"city":"東京"}'
    assert [each["role"] for each in row["messages"]] == ["system", "user", "assistant", "tool", "assistant"]
    assert row["tool_definitions"][0]["name"] == "get_order"


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (("get_order", {"order_id": -1}), "LookupError: no such order"),
        (("get_order", {"order_id": "seven"}), "order_id: Input should be a valid integer"),
        (("get_order", {"order_id": 1, "colour": "red"}), "colour"),
        (("get_order", '{"order_id": '), "Invalid JSON"),
        (("refund", {}), "no tool named refund"),
    ],
)
def test_a_tools_failure_goes_to_the_model_and_the_record(endpoint, call, words):
    endpoint.reply = calls_then_answers(call)
    row = ek.respond(ROW, ek.Agent(endpoint.model, tools=[get_order])).row(0, named=True)
    assert words in row["response"]
    assert words in row["tool_calls"][0]["result"]
    assert row["target_error"] is None


def test_the_tool_loop_is_bounded(endpoint):
    endpoint.reply = lambda body: Answer(tool_calls=[("get_order", {"order_id": 7})])
    row = ek.respond(ROW, ek.Agent(endpoint.model, tools=[get_order], max_steps=3)).row(0, named=True)
    assert len(endpoint.requests) == len(row["tool_calls"]) == 3
    assert "max_steps" in row["target_error"]


def test_async_bound_and_typed_tools_work(endpoint):
    @dataclass
    class Address:
        city: str

    async def ship(to: Address, key: str):
        return f"{to.city} {key}"

    class Shop:
        def stock(self):
            return pd.DataFrame({"n": range(100)})

    endpoint.reply = calls_then_answers(("ship", {"to": {"city": "Oslo"}}), ("stock", ""))
    answered = ek.respond(ROW, ek.Agent(endpoint.model, tools=[partial(ship, key="SECRET"), Shop().stock]))
    shipped, stock = answered["response"][0].split(" | ")
    assert shipped == "Oslo SECRET"
    assert len(json.loads(stock)) == 100
    assert "SECRET" not in str(endpoint.requests[0])


def test_plain_tools_never_run_side_by_side(endpoint):
    lock = threading.Lock()

    def alone():
        assert lock.acquire(blocking=False)
        time.sleep(0.005)
        lock.release()
        return "ok"

    endpoint.reply = calls_then_answers(("alone", {}))
    answered = ek.respond(pl.DataFrame({"query": list("abcdefgh")}), ek.Agent(endpoint.model, tools=[alone]))
    assert set(column(answered, "response")) == {"ok"}


def test_an_agent_works_over_the_responses_api(endpoint):
    calling = Answer(tool_calls=[("get_order", {"order_id": 7})])
    endpoint.reply = lambda body: body["input"][-1].get("output") or calling
    answered = ek.respond(ROW, ek.Agent(endpoint.make_model(api="responses"), tools=[get_order]))
    assert answered["response"][0] == answered["tool_calls"][0][0]["result"] == '{"id":7,"city":"東京"}'


def test_instructions_can_be_replaced(endpoint):
    ek.respond(ROW, ek.Agent(endpoint.model, "Old."), instructions="New.")
    assert [each["content"] for each in endpoint.requests[0]["messages"]] == ["New.", "Where is order 7?"]


def test_a_model_can_be_offered_the_rows_tools(endpoint):
    endpoint.reply = lambda body: Answer(tool_calls=[(body["tools"][0]["function"]["name"], {})])
    frame = ROW.with_columns(tool_definitions=pl.lit('[{"name": "track"}]'))
    answered = ek.respond(frame, endpoint.model, offer_tools=True)
    assert [call["name"] for call in answered["tool_calls"][0]] == ["track"]
    assert len(endpoint.requests) == 1


def connect(lock: threading.Event): ...


@pytest.mark.parametrize(
    ("tools", "words"),
    [
        ([lambda: 1], "with def"),
        (["x"], "with def"),
        ([get_order] * 2, "same name"),
        ([connect], "JSON types"),
    ],
)
def test_unusable_tools_are_refused(endpoint, tools, words):
    with pytest.raises(SettingError, match=words):
        ek.Agent(endpoint.model, tools=tools)
