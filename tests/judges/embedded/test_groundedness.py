import json

import polars as pl
import pytest

import evalkit as ek

POLICY = (
    "Parcels are delivered within 4 business days. Orders above $60 ship free. "
    "Opened software cannot be returned. The help desk answers calls on weekdays."
)


def judge(response, context=POLICY, **fields):
    rows = pl.DataFrame([{"response": response, "context": context, **fields}])
    return cell(ek.score(rows, ["groundedness"]))


def cell(scored):
    row = scored.row(0, named=True)
    return {"score": row["groundedness"]} | {
        part: row[f"groundedness_{part}"] for part in ("passed", "reason", "status")
    }


def conversation(*answers):
    call = {"id": "1", "type": "function", "function": {"name": "get_order", "arguments": '{"id": "771"}'}}
    result = {"status": "shipped", "carrier": "UPS", "arrives": "2026-05-09"}
    messages = [
        {"role": "system", "content": "You work for a shop. The shop closes at 18:00."},
        {"role": "user", "content": "Where is order 771?"},
        {"role": "assistant", "content": "Let me check.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": json.dumps(result)},
        {"role": "assistant", "content": answers[0]},
        {"role": "user", "content": "Thanks. Remind me of the rest?"},
        {"role": "assistant", "content": answers[1]},
    ]
    return pl.DataFrame({"messages": [json.dumps(messages)]})


@pytest.mark.parametrize(
    "response",
    [
        "Your parcel will arrive in four business days at most.",
        "Shipping is free when you order more than $60.",
        "Once software has been opened, you can't send it back.",
        "Hi Sam! Here is what I found:\n\n- Orders above **$60** ship free [1].\n\nAnything else?",
    ],
)
def test_faithful_paraphrase_passes(response):
    assert judge(response)["passed"]


@pytest.mark.parametrize(
    "response",
    [
        "Parcels are delivered within 9 business days.",
        "Parcels are delivered within 60 business days.",
        "Parcels are not delivered within 4 business days.",
        "Opened software can be returned.",
        "Orders above $60 ship free. Every order comes with a gift.",
        "I can't help with that, because the help desk has been shut down.",
    ],
)
def test_changed_or_invented_claim_fails(response):
    assert judge(response)["passed"] is False


def test_reason_quotes_the_unsupported_sentence_and_its_closest_passage():
    reason = judge("Opened software cannot be returned. Orders above $45 ship free.")["reason"]
    assert "“Orders above $45 ship free.”" in reason
    assert "“Orders above $60 ship free.”" in reason
    assert "software" not in reason


@pytest.mark.parametrize(
    "response",
    [
        "Hello! How can I help you today?",
        "Could you give me your order number?",
        "I'm sorry, but I can't help with that request.",
        "The provided context does not mention gift wrapping.",
        "You're welcome, Ana. Have a great day!",
    ],
)
def test_greeting_question_or_refusal_is_no_unsupported_claim(response):
    verdict = judge(response)
    assert (verdict["score"], verdict["passed"]) == (3, True)


def test_bare_yes_or_no_is_checked_against_the_question():
    query = "Can opened software be returned?"
    assert [judge(answer, query=query)["passed"] for answer in ("No.", "Yes.")] == [True, False]


@pytest.mark.parametrize(
    "query", ["Do orders above $20 ship free?", "I heard that orders above $20 ship free."]
)
def test_users_guess_is_no_evidence(query):
    assert judge("Yes, orders above $20 ship free.", query=query)["passed"] is False


def test_long_context_and_long_response_are_covered_whole():
    filler = " ".join(f"Aisle {number} holds garden tools." for number in range(100, 2100))
    context = f"{filler} {POLICY}"
    assert judge("Orders above $60 ship free.", context)["passed"]
    assert judge(f"{POLICY} " * 50 + "The shop also sells cars.", context)["passed"] is False


@pytest.mark.parametrize(
    ("response", "context"),
    [
        ("订单满60美元免运费。", POLICY),
        ("Die Lieferung dauert vier Werktage.", POLICY),
        ("Orders above $60 ship free. Les logiciels ouverts ne sont pas remboursés.", POLICY),
        ("Orders above $60 ship free.", "Los pedidos de más de 60 dólares tienen envío gratuito."),
    ],
)
def test_unknown_language_is_skipped_with_a_reason(response, context):
    verdict = judge(response, context)
    assert (verdict["status"], verdict["score"]) == ("skipped", None)
    assert "English" in verdict["reason"]


def test_row_with_an_image_is_skipped():
    verdict = judge("The parcel is torn.", query="What is wrong?", image_url="data:image/png;base64,AAAA")
    assert verdict["status"] == "skipped"
    assert "images" in verdict["reason"]


def test_conversation_rests_on_tool_results_and_system_text():
    rows = conversation("Order 771 has shipped with UPS and arrives on May 9.", "The shop closes at 6 pm.")
    assert cell(ek.score(rows, ["groundedness"], scope="conversation"))["passed"]


def test_one_early_unsupported_claim_fails_the_conversation_but_not_the_last_turn():
    rows = conversation("Order 771 arrives on May 19.", "Your order has shipped with UPS.")
    whole = cell(ek.score(rows, ["groundedness"], scope="conversation"))
    assert whole["passed"] is False
    assert "May 19" in whole["reason"]
    assert cell(ek.score(rows, ["groundedness"], scope="turn"))["passed"]


def test_bundled_support_answers_mostly_get_their_labels():
    scored = ek.score(ek.sample("support"), ["groundedness"])
    passed = dict(scored.group_by("label_grounded").agg(pl.col("groundedness_passed").mean()).rows())
    assert {int(label): rate > 0.9 if int(label) else rate == 0 for label, rate in passed.items()} == {
        0: True,
        1: True,
    }
    assert scored["groundedness"].n_unique() > 10
