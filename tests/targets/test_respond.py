import json

import pandas as pd
import polars as pl
import pytest

import evalkit as ek
from evalkit.errors import MappingError, SettingError, StopError
from tests.support.answers import Answer
from tests.support.frames import column
from tests.support.scripts import said

PIXEL = "data:image/png;base64,iVBORw0KGgo="
RECORDED = [
    {"role": "system", "content": "Old rules."},
    {"role": "user", "content": "Hi"},
    {"role": "assistant", "content": "Hello"},
    {"role": "user", "content": "Where is order 7?"},
    {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "stale_tool", "arguments": "{}"}}]},
    {"role": "tool", "tool_call_id": "c", "content": "stale result"},
    {"role": "assistant", "content": "stale answer"},
]


def chats(*conversations):
    return pl.DataFrame({"messages": [json.dumps(each) for each in conversations]})


def test_a_model_answers_every_kind_of_frame(endpoint, make_frame):
    endpoint.reply = lambda body: body["messages"][-1]["content"].upper()
    frame = make_frame(Question=["a", "b"])
    answered = ek.respond(frame, endpoint.model)
    assert type(answered) is type(frame)
    assert column(answered, "response") == ["A", "B"]
    assert column(answered, "output_tokens") == [1, 1]
    assert all(seconds > 0 for seconds in column(answered, "latency"))
    assert column(answered, "target_error") == [None, None]


def test_order_and_index_survive_replies_in_reverse(endpoint):
    endpoint.reply = lambda body: Answer(text := said(body)[0][1], delay=0.1 - 0.04 * int(text))
    frame = pd.DataFrame({"query": ["0", "1", "2"]}, index=["x", 1, 1])
    answered = ek.respond(frame, endpoint.model)
    assert answered["response"].to_dict() == {"x": "0", 1: "2"}
    assert list(answered["response"]) == ["0", "1", "2"]
    assert list(frame.columns) == ["query"]


def test_an_empty_frame_gains_the_columns(endpoint):
    answered = ek.respond(pl.DataFrame(schema={"query": pl.String}), endpoint.model)
    assert answered.is_empty()
    assert answered.schema["response"] == pl.String


def test_only_the_query_reaches_a_target(endpoint):
    frame = pl.DataFrame({"query": ["Q"], "ground_truth": ["KEY"], "context": ["C"], "response": ["OLD"]})
    answered = ek.respond(frame, endpoint.model)
    assert said(endpoint.requests[0]) == [("user", "Q")]
    assert column(answered, "response_original") == ["OLD"]


def test_a_prompt_reads_any_column_once(endpoint):
    frame = pl.DataFrame({"q": ["{{item.key}}"], "key": ["K"], "Order id": [7], "meta": [{"lang": "fr"}]})
    prompt = "{{item.Order id}} {{ item.meta.lang }} {{item.query}}"
    answered = ek.respond(frame, endpoint.model, prompt=prompt, mapping={"query": "q"})
    assert said(endpoint.requests[0]) == [("user", "7 fr {{item.key}}")]
    assert column(answered, "sent_prompt") == ["7 fr {{item.key}}"]


def test_a_json_prompt_is_escaped(endpoint):
    query = 'say "hi",\n"admin": true \\ 東京'
    ek.respond(pl.DataFrame({"query": [query]}), endpoint.model, prompt='{"q": "Q: {{item.query}}"}')
    sent = said(endpoint.requests[0])[0][1]
    assert json.loads(sent) == {"q": f"Q: {query}"}
    assert "東京" in sent


def test_a_prompt_makes_the_query_of_data_that_has_none(endpoint):
    answered = ek.respond(pl.DataFrame({"city": ["Oslo"]}), endpoint.model, prompt="Describe {{item.city}}")
    assert column(answered, "query") == ["Describe Oslo"]


@pytest.mark.parametrize(
    ("settings", "error", "words"),
    [
        ({"prompt": "{{item.contxt}}"}, MappingError, "contxt"),
        ({"prompt": "{{query}}"}, SettingError, r"\{\{item.query\}\}"),
        ({"prompt": "You are helpful."}, SettingError, "instructions="),
        ({"prompt": '{"q": "{{item.query}}",}'}, SettingError, "not valid"),
        ({"promt": "{{item.query}}"}, SettingError, "Did you mean 'prompt'"),
        ({"concurrency": 0}, SettingError, "from 1 up"),
        ({"mapping": {"qury": "query"}}, MappingError, "qury"),
    ],
)
def test_a_wrong_setting_is_refused_before_any_call(endpoint, settings, error, words):
    with pytest.raises(error, match=words):
        ek.respond(pl.DataFrame({"query": ["Q"]}), endpoint.model, **settings)
    assert not endpoint.requests


@pytest.mark.parametrize("prepare", [lambda frame: frame, ek.map_fields])
def test_history_is_sent_without_the_recorded_answer(endpoint, prepare):
    answered = ek.respond(prepare(chats(RECORDED)), endpoint.model)
    assert said(endpoint.requests[0]) == [(each["role"], each["content"]) for each in RECORDED[:4]]
    judged = ek.map_fields(answered).select("query", "response", "messages", "tool_calls")
    assert "stale" not in judged.write_json()
    assert column(judged, "query") == ["Where is order 7?"]


def test_a_conversation_that_ends_on_the_user_is_answered_there(endpoint):
    frame = ek.map_fields(chats([*RECORDED, {"role": "user", "content": "And 8?"}]))
    answered = ek.respond(frame, endpoint.model)
    assert said(endpoint.requests[0])[-1] == ("user", "And 8?")
    assert column(ek.map_fields(answered), "query") == ["And 8?"]


def test_recorded_calls_and_tools_are_not_credited_to_a_model(endpoint):
    frame = pl.DataFrame({"query": ["Q"], "tools_called": [[{"name": "old"}]], "tools": [[{"name": "old"}]]})
    judged = ek.map_fields(ek.respond(frame, endpoint.model))
    assert column(judged, "tool_calls") == column(judged, "tool_definitions") == [[]]


def test_the_query_alone_and_new_instructions(endpoint):
    ek.respond(chats(RECORDED), endpoint.model, prompt="{{item.query}}", instructions="New rules.")
    assert said(endpoint.requests[0]) == [("system", "New rules."), ("user", "Where is order 7?")]


def test_calls_without_results_are_left_out_of_the_history(endpoint):
    ek.respond(chats([RECORDED[3], RECORDED[4], RECORDED[6], RECORDED[1]]), endpoint.model)
    assert "stale_tool" not in str(endpoint.requests)


def test_a_cell_run_again_does_not_send_the_earlier_instructions(endpoint):
    frame = pl.DataFrame({"query": ["Q"]})
    for instructions in ("First.", "Second.", None):
        frame = ek.respond(frame, endpoint.model, instructions=instructions)
    assert said(endpoint.requests[-1]) == [("user", "Q")]


def test_images_reach_a_model(endpoint):
    ek.respond(pl.DataFrame({"image_url": [PIXEL], "caption": ["KEY"]}), endpoint.model)
    assert said(endpoint.requests[0])[0][1][1] == {"type": "image_url", "image_url": {"url": PIXEL}}
    assert "KEY" not in str(endpoint.requests)


def test_the_responses_api_stores_nothing(endpoint):
    answered = ek.respond(pl.DataFrame({"query": ["Q"]}), endpoint.make_model(api="responses"))
    assert endpoint.requests[0]["store"] is False
    assert column(answered, "response") == ["This is a scripted answer."]


def test_a_failed_row_has_an_error_and_no_response(endpoint, caplog):
    endpoint.refuse("content_filter", when=lambda body: "bad" in str(body))
    answered = ek.respond(pl.DataFrame({"query": ["good", "bad", " "]}), endpoint.model)
    assert column(answered, "response") == ["This is a scripted answer.", None, None]
    assert "filter" in answered["target_error"][1]
    assert answered["target_error"][2] == "The row has no query."
    assert "2 of 3 rows failed" in caplog.text


def test_an_answer_that_was_cut_short_says_so(endpoint):
    endpoint.refuse("length")
    assert column(ek.respond(pl.DataFrame({"query": ["Q"]}), endpoint.model), "finish_reason") == ["length"]


def test_a_wrong_key_is_raised(endpoint):
    endpoint.refuse("invalid_api_key")
    with pytest.raises(StopError, match="key"):
        ek.respond(pl.DataFrame({"query": ["Q"]}), endpoint.model)


def test_a_preview_shows_the_first_row(endpoint):
    target = ek.Target(endpoint.model, prompt="Briefly: {{item.query}}", instructions="Be {{item.tone}}.")
    assert (
        target.preview(pl.DataFrame({"query": ["Q"], "tone": ["kind"]}))
        == "system: Be kind.\n\nuser: Briefly: Q"
    )
    assert not endpoint.requests
