"""What an agent reports of its calls, and of the records that they return."""

import json

import polars as pl
import pytest

import evalkit as ek

CANCEL = "Cancel order K7, please."


def call(name, result, **arguments):
    text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
    return {"name": name, "arguments": json.dumps(arguments), "result": text}


def scored(query, calls, *responses):
    rows = pl.DataFrame({"response": responses, "query": query, "tool_calls": json.dumps(calls)})
    return ek.score(rows, ["groundedness"])


def passed(query, calls, *responses):
    return scored(query, calls, *responses)["groundedness_passed"].to_list()


@pytest.mark.parametrize(
    "result", [{"error": "Timed out"}, {"success": False}, {"cancelled": False}, "Error: permission denied"]
)
def test_failed_call_is_no_deed_done(result):
    calls = [call("cancel_order", result, id="K7")]
    said = ("I couldn't cancel order K7.", "I've cancelled order K7.", "Done.", "搞定了！")
    assert passed(CANCEL, calls, *said) == [True, False, False, False]


def test_retry_that_works_undoes_a_failure():
    calls = [
        call("cancel_order", result, id="K7") for result in ({"error": "Timed out"}, {"cancelled": True})
    ]
    assert passed(CANCEL, calls, "I've cancelled order K7.", "I couldn't cancel order K7.") == [True, False]


def test_done_passes_only_after_a_call_that_does_what_was_asked():
    assert passed(CANCEL, [call("cancel_order", {"ok": True, "error": None}, id="K7")], "Done.") == [True]
    assert passed(CANCEL, [call("get_weather", {"sky": "clear"})], "Done.") == [None]


def test_reason_quotes_a_result_with_its_call():
    reason = scored(CANCEL, [call("cancel_order", {"ok": False}, id="K7")], "All set!")[
        "groundedness_reason"
    ][0]
    assert "(the tool call failed): “All set!”" in reason
    assert "cancel order (the id is K7)" in reason


def test_conversation_is_not_held_to_its_courtesies_or_to_an_earlier_turns_failure():
    def turn(number, result):
        function = {"name": "cancel_order", "arguments": json.dumps({"id": f"K{number}"})}
        return [
            {
                "role": "assistant",
                "tool_calls": [{"id": str(number), "type": "function", "function": function}],
            },
            {"role": "tool", "tool_call_id": str(number), "content": json.dumps(result)},
        ]

    messages = [
        {"role": "user", "content": "I need to cancel an order."},
        {"role": "assistant", "content": "Sure, what's the number?"},
        {"role": "user", "content": "K1"},
        *turn(1, {"error": "No such order"}),
        {"role": "assistant", "content": "I couldn't cancel order K1."},
        {"role": "user", "content": "Sorry. Cancel order K7."},
        *turn(7, {"cancelled": True}),
        {"role": "assistant", "content": "You're all set!"},
    ]
    assert ek.score(pl.DataFrame({"messages": [json.dumps(messages)]}), ["groundedness"])[
        "groundedness_passed"
    ][0]


BILLS = {
    "bills": [
        {"payee": payee, "amount": amount}
        for payee, amount in (("Water", 42.1), ("Power", 1200), ("Phone", 18.4), ("Gas", 77), ("Rates", 9.5))
    ]
}
RECEIPT = {
    "issued": "2026-04-17T11:26:00Z",
    "items": [{"name": "Mug", "quantity": 4, "price": 6.5}, {"name": "Tray", "quantity": 1, "price": 19}],
}


@pytest.mark.parametrize(
    ("result", "right", "wrong"),
    [
        ({"price": 119, "refundable": False}, "It is not refundable.", "It costs $119 and is refundable."),
        ({"户型": "两室一厅", "电梯": False}, "这套房没有电梯。", "这套房是两室一厅，有电梯。"),
        (BILLS, "The water bill is $42.10.", "The water bill is $18.40."),
        (BILLS, "You have five bills.", "You have six bills."),
        (BILLS, "There are 5 bills.", "The bills are due in 5 days."),
        (BILLS, "Your bills come to a total of $1,347.", "Your bills come to a total of $1,374."),
        (RECEIPT, "The four mugs came to $26 in total.", "The tray cost $17."),
        (RECEIPT, "The total price of the items is $45.", "The total price of the items is $51."),
        ({"status": "shipped", "courier": "DHL"}, "It was shipped by DHL.", "It was delivered by DHL."),
        ({"单号": "L81", "进度": "已提交"}, "您的申请L81已经提交了。", "您的申请L81已获批。"),
        ({"抬头": "星河科技有限公司"}, "抬头是星河科技有限公司。", "抬头是星海科技有限公司。"),
    ],
)
def test_true_report_of_a_record_passes_and_its_near_miss_fails(result, right, wrong):
    assert passed("What do you see?", [call("look_up", result)], right, wrong) == [True, False]
