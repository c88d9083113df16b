import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit.judges.embedded.arithmetic import trace_numbers
from evalkit.judges.embedded.claims import statements
from evalkit.judges.embedded.language import is_readable
from evalkit.judges.embedded.sentences import LONGEST, sentences
from evalkit.judges.embedded.words import as_spoken, terms


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Open at 9 a.m. on weekdays. J. K. Lee runs it.",
            ["Open at 9 a.m. on weekdays.", "J. K. Lee runs it."],
        ),
        ("| Plan | Price |\r\n|---|---|\r\n| Team | $12 |", ["For Plan Team, the Price is $12."]),
        (
            '{"in_stock": false, "item": {"unitPrice": 1.10}}',
            ["it is not in stock.", "For item, the unit price is 1.10."],
        ),
        ("Call the desk (ext. 4400) today. It is free.", ["Call the desk (ext. 4400) today.", "It is free."]),
        ("| Team | $12 |", ["Team, $12"]),
        ("See [the guide](https://example.com/a).", ["See the guide."]),
        ("已发货。请查收！", ["已发货。", "请查收！"]),
        (
            "A refund for an item that arrives damaged is paid in full within\nfive days.",
            ["A refund for an item that arrives damaged is paid in full within five days."],
        ),
    ],
)
def test_text_as_it_is_really_written_becomes_sentences(text, expected):
    assert sentences(text) == expected


def test_run_without_a_full_stop_is_cut_into_windows_and_loses_nothing():
    words = [f"w{number}" for number in range(2000)]
    windows = sentences(" ".join(words))
    assert " ".join(windows).split() == words
    assert max(map(len, windows)) < LONGEST + 50


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        ("Sorry, refunds take 90 days.", ["refunds take 90 days."]),
        ("It ships today, would you like a receipt?", ["It ships today"]),
        ("Thanks for your patience today, the refund was sent.", ["the refund was sent."]),
        ("I am happy to confirm that it ships free.", ["I am happy to confirm that it ships free."]),
        ("Feel free to return it within 90 days.", ["Feel free to return it within 90 days."]),
        ("您好，订单已经发货了。还有其他问题吗？", ["订单已经发货了。"]),
        ("建议您咨询一下客服人员。", []),
        ("If you need anything else, feel free to ask.", []),
        ("Did you know that shipping is free?", ["Did you know that shipping is free?"]),
        ("Run this:\n```bash\nmake all\n```\nIt takes an hour.", ["It takes an hour."]),
        ("Please contact support on 555 0100.", ["Please contact support on 555 0100."]),
        ("I don't have that information. Please contact support.", []),
    ],
)
def test_courtesy_is_dropped_and_the_claim_behind_it_kept(response, expected):
    assert statements([response])[0].claims == expected


@pytest.mark.parametrize(
    ("source", "claim"),
    [
        ("The trial lasts 14 days.", "The trial lasts two weeks."),
        ("It leaves at 19:30.", "It leaves at 7:30 pm."),
        ("The fee is 0.15 of the price.", "The fee is 15% of the price."),
        ("The fare is $120 and the bag costs $35.", "The total is $155."),
        ("It has 1,982 members.", "It has about 2,000 members."),
        ("Flights: UA4, DL9.", "I found two flights."),
        ("It is 20°C.", "It is 68°F."),
        ("Tea is $3, cake is $4.50 and soup is $6.", "That is $13.50 in total."),
        ("It costs $80, and members get 15% off.", "Members pay $68."),
        ("营收为3500万元。", "营收为0.35亿元。"),
        ("保修期为24个月。", "保修两年。"),
    ],
)
def test_restated_or_calculated_number_is_accounted_for(source, claim):
    assert trace_numbers(as_spoken(claim), as_spoken(source)).unexplained == []


@pytest.mark.parametrize(
    ("source", "claim", "number"),
    [
        ("Take 5 mg.", "Take 5 g.", "5 g"),
        ("It costs €40.", "It costs $40.", "$40"),
        ("Free over $50.", "Free over $48.", "$48"),
        ("It holds 1.4 litres.", "It holds 1 litre.", "1 litre"),
        ("It is 5 outside.", "It is -5 outside.", "-5"),
        ("七天内退货。", "十五天内退货。", "十五天"),
    ],
)
def test_changed_number_or_unit_is_not(source, claim, number):
    assert trace_numbers(claim, source).unexplained == [number]


@given(st.text() | st.text('{}[]":,.|#*-$%\n 019akm中十万?'))
def test_any_text_can_be_read(text):
    assert is_readable(text) in (True, False)
    assert all(sentence.strip() for sentence in sentences(text))
    assert all(term != "" for term in terms(text))
    assert trace_numbers(text, text).unexplained == []
