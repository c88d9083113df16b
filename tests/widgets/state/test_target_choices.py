import os

import pytest

import evalkit as ek
from evalkit.widgets.state.target_choices import Endpoint
from tests.widgets.drafts import answered


def test_earlier_turns_are_sent_unless_the_user_says_otherwise(cells):
    assert answered("model", data="support").spec().target[0].prompt == "{{item.query}}"
    assert answered("model", data="conversations").spec().target[0].prompt is None


def test_a_key_stays_with_its_server_and_replaces_no_other(cells):
    first, second = Endpoint("http://127.0.0.1:1/v1"), Endpoint("http://127.0.0.1:1/agent")
    first.keep_key(" one\n")
    second.keep_key("two")
    assert [os.environ[each.variable] for each in (first, second)] == ["one", "two"]
    first.move("http://127.0.0.1:1/v2")
    second.move("http://127.0.0.1:2/agent")
    assert first.variable and not second.variable


@pytest.mark.parametrize("url", ["http://me:pw@127.0.0.1/v1", "http://127.0.0.1/?api-key=abc", "sk-abc"])
def test_an_address_with_a_credential_is_refused_and_not_repeated(url):
    with pytest.raises(ek.EvalkitError) as caught:
        Endpoint().move(url)
    assert url not in str(caught.value)
