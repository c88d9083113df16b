import contextlib
import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import evalkit as ek
from tests.data.traces.sample_spans import as_otlp, as_workspace_rows, calls, exchange, exchanges
from tests.data.traces.test_conventions import FORMS, chain

WORDS = st.text(min_size=1, max_size=30).filter(str.strip)
TURNS = st.lists(st.tuples(WORDS, WORDS, st.sampled_from("abc")), min_size=1, max_size=6)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["role", "content", "parts", "type", "message", "0", "key"]), inner)
    ),
    max_leaves=6,
)


def recorded(turns):
    return [
        each
        for number, (query, answer, conversation) in enumerate(turns)
        for each in exchange(query, answer, number * 60, trace=f"t{number}", conversation=conversation)
    ]


@given(TURNS, st.randoms(use_true_random=False))
def test_any_words_come_back_whatever_the_order_repeats_and_format(turns, random):
    spans = recorded(turns)
    rows = ek.load_traces(spans)
    assert rows.select("query", "response", "conversation_id").rows() == turns
    assert all(calls(rows, row) == [("get_order", "shipped")] for row in range(len(turns)))
    mixed = random.sample(spans + spans[:3], len(spans) + 3)
    for export in (as_otlp(mixed), as_workspace_rows(mixed)):
        assert_frame_equal(ek.load_traces(export), rows)


@given(TURNS)
def test_conversations_split_into_the_same_turns(turns):
    spans = recorded(turns)
    whole = ek.load_traces(spans, "conversation")
    assert sorted(exchanges(ek.split_turns(whole))) == sorted(exchanges(ek.load_traces(spans)))


def places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from places(inner)


@pytest.mark.filterwarnings("ignore:.*turns are left out")
@pytest.mark.parametrize(
    "export",
    [exchange(), as_otlp(exchange()), as_workspace_rows(exchange()), [*FORMS.values(), chain("a", "b")]],
    ids=["flat", "otlp", "insights", "conventions"],
)
@given(st.data())
def test_a_damaged_export_is_read_or_refused_but_never_crashes(export, data):
    export = copy.deepcopy(export)
    for holder, key in data.draw(st.lists(st.sampled_from(list(places(export))), min_size=1, max_size=4)):
        holder[key] = data.draw(JSON | JSON.map(json.dumps))
    with contextlib.suppress(ek.EvalkitError):
        assert ek.load_traces([export])["query"].null_count() == 0
