"""The forms that set up a run give the run that they show."""

import json
from pathlib import Path

import polars as pl
import pytest

import evalkit as ek
from evalkit.widgets.state.data_choices import keep_upload
from evalkit.widgets.state.evaluator_choices import EXAMPLE_QUESTIONS, RubricForm
from evalkit.widgets.state.target_choices import Endpoint, ModelChoice, TargetChoice
from tests.support.frameworks import pydantic_agent
from tests.widgets.drafts import answered, chosen, run_as_shown
from tests.widgets.driver import WidgetDriver
from tests.widgets.test_app import with_typed_judge


def chat_span(trace, second, *texts):
    said = [
        {"role": ("user", "assistant")[at % 2], "parts": [{"type": "text", "content": text}]}
        for at, text in enumerate(texts)
    ]
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps(said[:-1]),
        "gen_ai.output.messages": json.dumps(said[-1:]),
    }
    times = {"start_time": f"2026-01-01T00:00:{second}0Z", "end_time": f"2026-01-01T00:00:{second}1Z"}
    ids = {"trace_id": trace * 32, "span_id": str(second) * 16}
    return {"name": "chat", "context": ids, "attributes": attributes, **times}


@pytest.mark.parametrize(("scope", "total"), [("turn", 4), ("conversation", 2)])
def test_a_tick_picks_one_row_of_traces_that_have_no_conversation_ids(cells, scope, total):
    talk = ["One?", "1.", "Two?", "2.", "Three?", "3."]
    spans = [chat_span("a", 1, *talk[:2]), chat_span("b", 2, *talk[:4]), chat_span("b", 3, *talk)]
    Path("spans.json").write_text(json.dumps([*spans, chat_span("a", 4, "Else?", "No.")]), encoding="utf-8")
    draft = answered("traces", scope, data=Path("spans.json").absolute(), location="disk")
    listing = draft.recordings.listing
    assert len(listing.ids) == total
    for name, messages in zip(listing.ids, listing.rows.table["messages"].to_list(), strict=True):
        draft.recordings.ticked = {name}
        assert ek.load_traces(**vars(draft.spec().data), scope=scope)["messages"].to_list() == [messages]


def test_a_described_agents_system_prompt_is_filled(cells, endpoint):
    agent = TargetChoice("prompt", model=ModelChoice(variable="model"), instructions="On {{item.topic}}.")
    draft = answered("agent", data="support", agents=[agent])
    draft.criteria.use(["f1"])
    run_as_shown(draft, cells)
    sent = {body["messages"][0]["content"] for body in endpoint.requests}
    assert sent == {f"On {topic}." for topic in ek.sample("support")["topic"]}


def test_the_python_and_the_spec_give_the_same_run_from_another_folder(cells, tmp_path, monkeypatch):
    upload = keep_upload("late.csv", b"query,response\nA,B\nquestion,answer\nWhy?,So.\n")
    ek.save_rubric(ek.Rubric("polite", "Is {{response}} polite?", {1: "rude", 2: "curt", 3: "polite"}))
    draft = answered("dataset", data=upload, location="upload")
    draft.dataset.options["header_row"] = 3
    draft.criteria.use(["polite"])
    python, spec = draft.python(), draft.spec()
    saved = spec.save("late.yaml").absolute()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EVALKIT_HOME", str(tmp_path / "elsewhere"))
    upload.write_bytes(upload.read_bytes() + b"How?,Thus.\n")
    exec(python, cells)
    assert cells["spec"] == ek.Spec.load(saved) == spec
    assert cells["run"].to_polars()["query"].to_list() == ["Why?", "How?"]


def test_the_example_of_a_keys_header_works(cells, endpoint):
    where = Endpoint(f"{endpoint.url}/chat/completions")
    where.keep_key("typed-secret")
    body = '{"model": "m", "messages": "{{item.messages}}"}'
    agent = TargetChoice("hosted", endpoint=where, key_header="Authorization: Bearer", body=body)
    draft = answered("agent", data="support", agents=[agent])
    draft.criteria.use(["f1"])
    assert run_as_shown(draft, cells).status == "completed"
    assert {headers["authorization"] for headers in endpoint.headers} == {"Bearer typed-secret"}


def test_conversations_under_another_name_are_mapped_and_previewed(cells):
    cells["talks"] = ek.sample("conversations").select(log="messages")
    draft = answered("agent", "conversation", "conversations", "talks", "notebook")
    assert draft.problem("fields") == "Choose a column for messages."
    draft.recordings.mapping["messages"] = "log"
    assert run_as_shown(draft, cells).status == "completed"


def test_a_preview_follows_the_mapping(cells):
    rows = pl.DataFrame({"query": ["Why?"], "response": ["Old."], "mine": ["New."]})
    driver = WidgetDriver(ek.wizard(rows))
    driver.click("Fields")
    driver.set("response *", "mine")
    driver.click("Data")
    summary = driver.text.partition("<summary")[2].partition("</summary>")[0]
    assert "New." in summary and "Old." not in summary


def test_an_unreadable_document_is_refused_in_its_step(cells):
    Path("broken.pdf").write_bytes(b"no document")
    draft = answered("model", source="synthetic")
    draft.questions.files = [Path("broken.pdf")]
    assert "broken.pdf" in draft.problem("data")


def test_a_keyless_simulation_ticks_no_groundedness_without_evidence(cells):
    draft = answered("agent", "conversation", data="scenarios", uses_llm=False)
    assert chosen(draft) == set() and "LLM judge" in draft.problem("evaluators")


def test_a_frameworks_agent_is_not_taken_to_have_evidence(cells, endpoint):
    cells["bot"] = pydantic_agent(endpoint)
    assert chosen(answered("agent", "conversation", data="scenarios", uses_llm=False)) == set()


@pytest.mark.parametrize("is_typed", [True, False])
def test_a_budget_takes_its_price_from_the_form(cells, endpoint, is_typed):
    cells["unpriced"] = ek.Model("unpriced", base_url=endpoint.url, api_key="test-key")
    driver = with_typed_judge(endpoint)
    if not is_typed:
        driver.set("Model from", "unpriced")
    driver.click("Review", "Budget and options")
    driver.set("Budget in $ (0: none)", 5)
    driver.click("Submit")
    assert "Give it under Budget and options" in driver.text
    driver.set("Price in", "0.4")
    assert "price=" not in driver.wizard.python
    driver.set("Price out", "1.6")
    run = run_as_shown(driver.wizard.draft, cells)
    assert run.status == "completed" and run.info.usage["judge"].cost > 0


def write_rubric(driver, question):
    driver.set("Rubric name", "polite")
    driver.set("Question", question)
    driver.click("Save and add")


def test_rubrics_suit_the_scope_and_are_read_edited_and_deleted(cells):
    driver = WidgetDriver(ek.wizard(ek.sample("conversations"), judge=cells["model"]))
    driver.click("Evaluators", "Custom")
    write_rubric(driver, EXAMPLE_QUESTIONS["turn"])
    assert "about one turn" in driver.text and "polite" not in ek.evaluators()["name"]
    write_rubric(driver, driver.find("Question").placeholder)
    assert "polite" in chosen(driver.wizard.draft)
    write_rubric(driver, "Is {{messages}} rude?")
    assert "There is a saved rubric" in driver.text and ek.evaluator("polite").version == "1"
    driver.click("Saved rubric polite, version 1", "Edit")
    assert driver.find("Question").value == EXAMPLE_QUESTIONS["conversation"]
    write_rubric(driver, "Is {{messages}} kind?")
    driver.click("Saved rubric polite, version 2")
    assert "question: Is {{messages}} kind?" in driver.text
    driver.click("Delete", "Delete for good")
    assert "polite" not in ek.evaluators()["name"]


def test_nothing_stale_stays_on_show(cells, endpoint):
    driver = WidgetDriver(ek.wizard("support.csv"))
    driver.click("Evaluators", "LLM judge", "Next")
    assert "Name the judge" in driver.text
    driver.set("Model name", "judge")
    assert "Name the judge" not in driver.text
    driver.set("API key", "sk-early")
    driver.set("Endpoint", "http://127.0.0.1:1/v1")
    assert "given for another address" in driver.text
    driver.set("Endpoint", endpoint.url)
    driver.click("Test connection")
    assert "answered in" in driver.text
    driver.set("Model name", "other")
    assert "answered in" not in driver.text
    driver.click("Review")
    driver.set("Name", "first")
    driver.click("Data")
    driver.set("Path", "support_v2.csv")
    driver.click("Review")
    assert driver.wizard.spec.name == "support_v2"


def test_a_pending_exchange_outlasts_a_change_of_tab(cells):
    exec(
        "import threading\nrelease = threading.Event()\ndef slow(query):\n    return release.wait(60) and 'So.'",
        cells,
    )
    driver = WidgetDriver(ek.playground(cells["slow"]))
    driver.set("Message", "Why so?")
    for label in ("Send", "New evaluation", "Playground"):
        driver.find(label).click()
    assert "Why so?" in driver.text and "Waiting" in driver.text
    cells["release"].set()
    driver.settle()
    assert "So." in driver.text and "Waiting" not in driver.text


def test_a_rubric_on_the_column_of_old_answers_is_not_used_for_a_target(cells):
    cells["rows"] = pl.DataFrame({"问题": ["多久？"], "回答": ["30 天。"]})
    ek.save_rubric(ek.Rubric("polite", "{{回答}} 是否礼貌？"))
    drafts = [answered(kind, data="rows", location="notebook") for kind in ("dataset", "agent")]
    for draft in drafts:
        draft.criteria.use(["polite", "fluency"])
    assert list(map(chosen, drafts)) == [{"polite", "fluency"}, {"fluency"}]
    driver = WidgetDriver(ek.wizard(cells["rows"], target=cells["bot"], judge=cells["model"]))
    driver.wizard.draft.criteria.use(["polite", "fluency"])
    driver.click("Review")
    assert "polite: Reads the old answers in 回答" in driver.text


def test_a_rubric_without_a_question_is_shown_the_example_of_its_scope():
    with pytest.raises(ek.EvalkitError, match=r"throughout \{\{messages"):
        RubricForm("polite").rubric("conversation")


def test_an_unreadable_upload_is_called_by_its_own_name(cells):
    driver = WidgetDriver(ek.wizard("support.csv"))
    driver.wizard.draft.origin.pick("upload", keep_upload("empty.csv", b""))
    driver.click("Data")
    assert ">empty.csv is empty" in driver.text
