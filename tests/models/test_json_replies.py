import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit.models.json_replies import json_object


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('```json\n{"a": 1}\n```', {"a": 1}),
        ('<think>{"a": 5}</think>{"a": 1}', {"a": 1}),
        ('Maybe {"a": 5}.</think>\n{"a": 1}', {"a": 1}),
        ('<think>Perhaps {"a": 5}', {}),
        ('It says {"a": 5}, but: {"a": 1}. Done {sic}.', {"a": 1}),
        ('```\n{"r": "it wrote </think>", "a": 1}\n```', {"r": "it wrote </think>", "a": 1}),
        ('{"r": "two\nlines", "a": 1}', {"r": "two\nlines", "a": 1}),
        ('{"a": {"s": 4}, "b": {"r": "cut sh', {"a": {"s": 4}, "b": {}}),
        ('{"a": {"s": 4}, "b": {"s": 0.', {"a": {"s": 4}, "b": {}}),
        ('{"a": {"s": 4},}', {"a": {"s": 4}}),
        ("[1, 2]", {}),
        ("", {}),
        pytest.param('{"a":' * 5000, {}, id="deep"),
    ],
)
def test_the_object_is_found(text, found):
    assert json_object(text) == found


@given(st.dictionaries(st.text(min_size=1), st.integers(-999, 999) | st.text()), st.integers(0, 200))
def test_a_cut_never_changes_a_value(whole, length):
    assert json_object(json.dumps(whole)[:length]).items() <= whole.items()
