from datetime import UTC, date, datetime, timedelta

import pytest

import evalkit as ek
from evalkit.data.samples import bundled
from evalkit.data.traces import resolve_range, resolve_time
from tests.data.traces.sample_spans import EPOCH, agent

SAMPLE = bundled("datasets") / "traces.json"
DAY = 86_400


def conversations(**choice):
    return ek.load_traces(SAMPLE, "conversation", **choice)["conversation_id"].to_list()


def test_rows_are_chosen_by_agent_dates_and_ids():
    assert conversations(agent="product-advisor") == ["chat-02", "chat-04", "chat-07"]
    assert conversations(since="2026-12-03", until=date(2026, 12, 8)) == ["chat-02", "chat-03"]
    assert conversations(since="2026-12-21T21:00+01:00", until="2026-12-21T21:10+01:00") == ["chat-06"]
    assert conversations(ids=["chat-05", ek.load_traces(SAMPLE)["trace_id"][1]]) == ["chat-01", "chat-05"]


def test_an_age_counts_back_from_now():
    now = datetime.now(UTC).timestamp() - EPOCH
    spans = [
        agent("shop", f"{age}", "Yes", now - age * DAY, trace=f"t{age}") for age in (0.5, 5, 20, 80, 100)
    ]
    assert [ek.load_traces(spans, since=age).height for age in ("1d", "7d", "1m", "3m")] == [1, 2, 3, 4]


def test_a_turn_in_range_keeps_the_history_outside_it():
    spans = [agent("shop", "Hi", "Yes", day * DAY, trace=f"t{day}", conversation="c") for day in (0, 1)]
    rows = ek.load_traces(spans, since="2027-01-02")
    assert (rows["turn"].to_list(), len(rows["messages"][0])) == ([2], 4)


def test_an_agent_is_found_by_its_name_or_its_versioned_id():
    top = agent(None, "Hi", "Hello")
    top["attributes"]["gen_ai.agent.id"] = "shop:3"
    assert [ek.load_traces([top], agent=name)["agent"].item() for name in ("shop", "shop:3")] == ["shop"] * 2


def test_a_sample_follows_its_seed_and_keeps_the_order():
    chosen = conversations(sample=3)
    assert len(chosen) == 3
    assert chosen == sorted(chosen) == conversations(sample=3)
    assert len({tuple(conversations(sample=3, seed=seed)) for seed in range(5)}) > 1
    assert ek.load_traces(SAMPLE, sample=5).height == 5
    assert len(conversations(sample=100)) == 7


@pytest.mark.parametrize("choice", [{"agent": "order-suport"}, {"until": "2020-01-01"}, {"ids": ["x"]}])
def test_a_filter_that_finds_nothing_says_what_exists(choice):
    with pytest.raises(ek.EvalkitError, match=r"2026-12-01.*2026-12-28.*order-support, product-advisor"):
        ek.load_traces(SAMPLE, **choice)


def test_an_id_that_is_not_there_is_reported():
    with pytest.warns(UserWarning, match="chat-99"):
        assert conversations(ids=["chat-01", "chat-99"]) == ["chat-01"]


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ({"scope": "turns"}, "scope"),
        ({"sample": 0}, "sample"),
        ({"sample": 0.5}, "sample"),
        ({"since": "01/02/2027"}, "year first"),
        ({"since": "99999999999d"}, "not a time"),
        ({"since": "2027-02-01", "until": "2027-01-01"}, "later than"),
    ],
)
def test_a_bad_setting_is_refused(choice, cause):
    with pytest.raises(ek.EvalkitError, match=cause):
        ek.load_traces(SAMPLE, **choice)


def test_resolved_dates_resolve_to_themselves():
    now = datetime(2027, 3, 31, 12, tzinfo=UTC)
    ends = resolve_range("1m", "2027-03-30", now)
    assert ends[0] == resolve_time(timedelta(days=30), now) == datetime(2027, 3, 1, 12, tzinfo=UTC)
    assert resolve_range(*(end.isoformat() for end in ends)) == ends


@pytest.mark.parametrize(("scope", "rows"), [("turn", 16), ("conversation", 7)])
def test_the_rows_are_scored_as_they_are(scope, rows, endpoint):
    scored = ek.score(ek.load_traces(SAMPLE, scope), ["coherence"], judge=endpoint.model)
    assert scored["coherence_status"].to_list() == ["scored"] * rows
    assert "Norway, yes or no?" in str(endpoint.requests)
