import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit.judges.embedded.claims import claims
from evalkit.judges.embedded.conflicts import conflict
from evalkit.judges.embedded.language import language
from evalkit.judges.embedded.sentences import LONGEST, sentences
from evalkit.judges.embedded.words import terms


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Open at 9 a.m. on weekdays. J. K. Lee runs it.",
            ["Open at 9 a.m. on weekdays.", "J. K. Lee runs it."],
        ),
        ("| Plan | Price |\r\n|---|---|\r\n| Team | $12 |", ["Plan: Team, Price: $12"]),
        ('{"in_stock": false, "item": {"unitPrice": 1.10}}', ["in stock: no.", "item - unit price: 1.10."]),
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
        ("I am happy to confirm that it ships free.", ["it ships free."]),
        ("Feel free to return it within 90 days.", ["return it within 90 days."]),
        ("If you need anything else, feel free to ask.", []),
        ("Did you know that shipping is free?", ["shipping is free"]),
        ("Run this:\n```bash\nmake all\n```\nIt takes an hour.", ["It takes an hour."]),
        ("Please contact support on 555 0100.", ["Please contact support on 555 0100."]),
        ("I don't have that information. Please contact support.", []),
    ],
)
def test_courtesy_is_dropped_and_the_claim_behind_it_kept(response, expected):
    assert claims(response) == expected


@pytest.mark.parametrize(
    ("source", "claim"),
    [
        ("The trial lasts 14 days.", "The trial lasts two weeks."),
        ("It leaves at 19:30.", "It leaves at 7:30 pm."),
        ("The fee is 0.15 of the price.", "The fee is 15% of the price."),
        ("The fare is $120 and the bag costs $35.", "The total is $155."),
        ("It has 1,982 members.", "It has about 2,000 members."),
        ("Dental care is excluded.", "Dental care is not included."),
        ("Flights: UA4, DL9.", "I found two flights."),
    ],
)
def test_restating_a_number_or_a_denial_is_no_conflict(source, claim):
    assert conflict(claim, [terms(source)], terms(source)) is None


@given(st.text() | st.text('{}[]":,.|#*-\n 19a中?'))
def test_any_text_can_be_read(text):
    assert language(text) in ("en", "zh", "other")
    assert all(claim.strip() and terms(claim) for claim in claims(text))
