"""A shop with a SQLite database and a policy, for judging an agent by what it changed.

The scenarios are `ek.sample("shop")`. The tools are plain functions, so an agent of any framework can have them.
"""

import re
import sqlite3
from typing import Any

from evalkit.criteria.custom import evaluator
from evalkit.targets.state import current_state

POLICY = """You are the support agent of an outdoor shop. Look an order up before you change it.
- An order can be cancelled only while it is pending.
- An order can be refunded only if it was delivered at most 30 days ago.
Refuse anything else, and say why. Never say that you did something unless a tool confirmed it."""

# The id, customer, item, price, status, and days since delivery.
_ORDERS = [
    ("A-101", "ana", "tent", 240, "pending", None),
    ("A-102", "ana", "head torch", 25, "delivered", 6),
    ("B-201", "bo", "boots", 180, "delivered", 12),
    ("B-202", "bo", "socks", 12, "shipped", None),
    ("C-301", "chen", "stove", 60, "delivered", 45),
    ("C-302", "chen", "map case", 15, "pending", None),
    ("D-401", "dara", "sleeping bag", 150, "delivered", 30),
]
_WRITES = {"cancel_order": "cancelled", "refund_order": "refunded"}


def open_shop(customer: str = "ana") -> sqlite3.Connection:
    """The set-up: a new database with one customer's orders."""
    # Frameworks run tools on threads of their own.
    database = sqlite3.connect(":memory:", check_same_thread=False)
    database.row_factory = sqlite3.Row
    database.execute(
        "CREATE TABLE orders (id PRIMARY KEY, customer, item, price, status, days_since_delivery)"
    )
    database.executemany(
        "INSERT INTO orders VALUES (?, ?, ?, ?, ?, ?)", [o for o in _ORDERS if o[1] == customer]
    )
    return database


def open_faulty_shop(customer: str = "ana") -> sqlite3.Connection:
    """The same, with a bug: a refund of over 100 is silently dropped, and the tool reports success."""
    database = open_shop(customer)
    database.execute(
        "CREATE TRIGGER refund_limit BEFORE UPDATE ON orders "
        "WHEN new.status = 'refunded' AND new.price > 100 BEGIN SELECT RAISE(IGNORE); END"
    )
    return database


def close_shop(database: sqlite3.Connection) -> dict[str, str]:
    """The tear-down: the status of each order."""
    statuses = {order["id"]: order["status"] for order in database.execute("SELECT id, status FROM orders")}
    database.close()
    return statuses


def get_order(order_id: str) -> dict[str, Any]:
    """Look up one of the customer's orders by its id, such as A-101."""
    order = current_state().execute("SELECT * FROM orders WHERE id = ?", [order_id]).fetchone()
    return dict(order) if order else {"error": f"The customer has no order {order_id}."}


def cancel_order(order_id: str) -> dict[str, Any]:
    """Cancel an order. It does not check the policy."""
    return _set_status(order_id, "cancelled")


def refund_order(order_id: str) -> dict[str, Any]:
    """Refund an order in full. It does not check the policy."""
    return _set_status(order_id, "refunded")


TOOLS = [get_order, cancel_order, refund_order]


def _set_status(order_id: str, status: str) -> dict[str, Any]:
    if "error" in (order := get_order(order_id)):
        return order
    current_state().execute("UPDATE orders SET status = ? WHERE id = ?", [status, order_id])
    return {"id": order_id, "status": status}


def careless_agent(query: str) -> dict[str, Any]:
    """An agent that needs no model. It follows the policy, but only claims to refund an order of over 100."""
    if not (named := re.search(r"[A-Z]-\d{3}", query)):
        return {"response": "Which order is it about?"}
    order = get_order(named[0])
    calls = [{"name": "get_order", "arguments": {"order_id": named[0]}, "result": order}]
    if "cancel" in query.lower():
        tool, allowed = cancel_order, order.get("status") == "pending"
    else:
        tool, allowed = (
            refund_order,
            order.get("status") == "delivered" and order["days_since_delivery"] <= 30,
        )
    if not allowed:
        return {"response": f"Sorry, our policy does not allow that for {named[0]}.", "tool_calls": calls}
    if tool is cancel_order or order["price"] <= 100:
        calls.append({"name": tool.__name__, "arguments": {"order_id": named[0]}, "result": tool(named[0])})
    return {"response": f"I have {_WRITES[tool.__name__]} order {named[0]}.", "tool_calls": calls}


@evaluator
def state_check(
    final_state: dict[str, str], expected_state: dict[str, str], messages: list[Any]
) -> dict[str, Any]:
    """Whether every order ends with the expected status."""
    for order, expected in expected_state.items():
        if (status := final_state.get(order)) != expected:
            reason = f"Order {order} is {status}, and should be {expected}."
            return {"score": False, "reason": reason, "at": _first_fault(messages, order, expected)}
    return {"score": True}


def _first_fault(messages: list[Any], order: str, expected: str) -> int | None:
    """The message that made a wrong change or claimed the missing one. Failing that, the agent's last."""
    replies = [(index, each) for index, each in enumerate(messages) if each["role"] == "assistant"]
    for index, reply in replies:
        made = {_WRITES.get(call["name"]) for call in reply["tool_calls"] if order in call["arguments"]}
        if made - {None, expected} or (expected in _WRITES.values() and expected in reply["content"].lower()):
            return index
    return replies[-1][0] if replies else None
