"""The wizard in real JupyterLab and Chromium. One server and one kernel serve every test."""

import re
import shutil

import polars as pl
import pytest

import evalkit as ek
from evalkit.data.samples import bundled
from tests.support.endpoint import Endpoint
from tests.support.scripts import writer
from tests.widgets.jupyter import User, server
from tests.widgets.jupyter_scenes import AGENTS, choose_the_notebooks_judge, reply, submit_and_export

KEY = "sk-typed-0123456789"


@pytest.fixture(scope="module")
def llm():
    with Endpoint(reply=writer(reply)) as endpoint:
        yield endpoint


@pytest.fixture(scope="module")
def session(browser, llm, tmp_path_factory):
    home = tmp_path_factory.mktemp("lab")
    folder = shutil.copytree(bundled("datasets"), home / "work")
    with pytest.MonkeyPatch.context() as patch:
        # A model whose address a test forgot must not reach the default endpoint.
        patch.setenv("OPENAI_BASE_URL", f"{llm.origin}/default/v1")
        with server(home) as url, browser.new_context(viewport={"width": 1280, "height": 1700}) as context:
            user = User(context.new_page(), url, folder)
            user.run(f"import evalkit as ek\nURL = {llm.url!r}\n{AGENTS}")
            yield user


@pytest.fixture
def user(session, llm):
    llm.delay = 0
    yield session
    assert session.outside == session.dialogs == []


def test_a_dataset_is_uploaded_mapped_judged_and_exported_and_the_key_is_not_saved(user, llm):
    ek.sample("support").rename({"context": "help page"}).write_csv(user.folder / "answers.csv")
    user.open("wizard = ek.wizard()")
    assert not user.page.evaluate(
        "jupyterapp.isPluginActivated('@jupyterlab/apputils-extension:announcements')"
    )
    user.next("Choose what to evaluate.")
    user.click("Dataset")
    user.shot("target")
    user.next("What does one score cover?")
    user.shot("scope")
    user.next("Where do the rows come from?")
    user.click("Upload")
    user.see("Parquet or xlsx")
    user.upload("answers.csv")
    user.see("1–5 of 30")
    user.click("Later rows")
    user.see("6–10 of 30")
    user.shot("data")
    user.click("Next")
    user.see("Which column holds which field?")
    user.pick("context", "help page")
    user.field("context *").wait_for()
    user.shot("fields")
    user.next("Needs an LLM judge.")
    user.shot("evaluators-embedded")
    user.click("LLM judge")
    user.type("Endpoint", llm.url)
    with user.busy_cell():
        # The kernel is busy, so it can have emptied nothing by the time of the save.
        user.type("API key", KEY)
        assert KEY not in user.save()
    user.click("List models")
    user.pick("Listed models", "judge")
    user.click("Test connection")
    user.see("judge answered in")
    user.shot("evaluators")
    user.click("Custom")
    user.type("Rubric name", "polite")
    user.type("Question", "Is {{response}} polite?")
    user.click("Try it")
    user.see("Scores")
    user.shot("rubric")
    user.click("Save and add")
    user.field("polite").wait_for()
    saved = user.save()
    assert '"view": "key"' in saved and KEY not in saved
    submit_and_export(user, "dataset")
    assert llm.headers[-1]["authorization"] == f"Bearer {KEY}"
    stored = [path for path in user.folder.rglob("*") if path.is_file()]
    assert KEY not in user.save() and not [path for path in stored if KEY.encode() in path.read_bytes()]


def test_a_file_over_the_size_of_a_message_is_uploaded(user):
    rows = pl.DataFrame({"query": range(3000)}).with_columns(response=pl.lit("So it is. " * 400))
    rows.write_csv(user.folder / "large.csv")
    user.open("wizard = ek.wizard('support.csv')")
    user.click("Data", "Upload")
    for name, shown in (("large.csv", "1–5 of 3,000"), ("support.csv", "1–5 of 30")):
        user.upload(name)
        user.see(shown)
        (kept,) = user.folder.glob(f".evalkit/uploads/*/{name}")
        assert kept.read_bytes() == (user.folder / name).read_bytes()


def test_the_language_is_switched_in_place_and_nothing_typed_is_lost(user):
    user.open("wizard = ek.wizard('support.csv', judge=model)")
    user.click("Evaluators", "Custom")
    # The field is left by the click on the switch itself.
    user.field("Question").fill("Is {{response}} brief?")
    user.click("中文")
    user.see("编写评分标准")
    assert user.field("评判问题").input_value() == "Is {{response}} brief?"
    user.page.locator(".ek-wizard[lang=zh]").wait_for()
    user.click("English")
    user.see("Write a rubric")
    user.page.locator(".ek-wizard:not([lang])").wait_for()


def test_a_model_answers_synthetic_questions(user):
    user.open("wizard = ek.wizard(target=model)")
    user.next("Where do the rows come from?")
    user.click("Synthetic data")
    user.type("What to write", "Questions about returns")
    user.pick("Model from", "model (target)")
    user.click("Draw on files")
    user.type("Path", "returns_policy.md")
    user.button("returns_policy.md").wait_for()
    user.click("Preview 3 rows")
    user.wizard.locator(".ek-row").first.wait_for()
    user.shot("synthetic")
    user.next("Which model?")
    user.type("System prompt", "Be brief.")
    user.see("system: Be brief.")
    user.shot("model")
    user.next("What should be measured?")
    choose_the_notebooks_judge(user)
    submit_and_export(user, "model")


def test_two_agents_are_configured_and_compared(user):
    user.open("wizard = ek.wizard(judge=model)")
    user.click("Agent")
    user.next("What does one score cover?")
    user.next("Where do the rows come from?")
    user.click("File")
    user.type("Path", "support.csv")
    user.see("1–5 of 30")
    user.shot("file")
    user.click("Next")
    user.field("support_agent").check()
    user.see("system: You are a shop's support agent.")
    user.field("returns_bot").check()
    user.wizard.get_by_label("User prompt").nth(1).wait_for()
    user.pick("User prompt", "Custom text or JSON")
    user.type("Custom prompt", "On {{item.topic}}: {{item.query}}")
    user.see("user: On ")
    user.shot("agents")
    user.click("Hosted agent")
    user.next("Give the agent's address.")
    user.shot("hosted")
    user.click("Remove")
    user.field("Address").wait_for(state="detached")
    user.next("Which column holds which field?")
    user.next("What should be measured?")
    user.pick("Preset", "Answer quality")
    user.see("4 evaluators chosen")
    user.next("Ready to run?")
    user.click("Try on 5 rows")
    user.see("This is a scripted answer.")
    user.shot("try")
    user.click("Submit")
    user.see("Change in mean")
    user.shot("comparison")
    user.click("support (returns_bot)", "Export", "Save")
    user.see("Saved ")
    assert "<title>support (returns_bot)" in (user.folder / "support-returns_bot.html").read_text("utf-8")
    assert user.run("print(wizard.run.to_polars()['sent_prompt'][0])").startswith("On returns: How long")


def test_traces_are_filtered_and_ticked(user):
    user.open("wizard = ek.wizard(judge=model)")
    user.click("Traces")
    user.next("Which traces?")
    user.pick("Bundled sample", "traces.json")
    user.see("16 of 16 turns")
    user.pick("Agent", "order-support")
    user.see("9 of 9 turns")
    user.field("Row 2").check()
    user.field("Row 3").check()
    user.see("2 of 9 turns")
    user.shot("traces")
    user.click("Next")
    user.see("What should be measured?")
    submit_and_export(user, "traces")
    assert user.run("print(wizard.run.info.rows)") == "2"


def test_conversations_are_simulated(user):
    user.open("wizard = ek.wizard(target=support_agent, judge=model)")
    user.next("What does one score cover?")
    user.click("Whole conversations")
    user.next("Simulated conversations")
    user.pick("Bundled sample", "scenarios.jsonl")
    user.pick("Model from", "model (target)")
    user.type("Conversations a scenario", 2)
    user.see("1–5 of 6")
    user.click("Preview 2")
    user.see("Where is parcel 1?")
    user.shot("simulation")
    user.click("Next")
    user.see("Which agents?")
    user.next("What should be measured?")
    submit_and_export(user, "simulation")
    assert user.run("print(wizard.run.info.rows, wizard.run.info.scope)") == "12 conversation"


def test_a_run_goes_on_beside_other_cells_and_can_be_cancelled_resumed_and_submitted_again(user, llm):
    llm.delay = 0.5
    user.open(
        "import polars as pl\n"
        'many = pl.DataFrame({"query": "Why?", "response": [f"Reason {n}." for n in range(600)]})\n'
        'wizard = ek.wizard(many, judge=ek.Model("slow", base_url=URL, api_key="test-key", max_concurrency=2))'
    )
    user.click("Review", "Submit")
    user.see("So far")
    assert user.run("print(wizard.run.status)") == "in_progress"
    user.shot("running")
    with user.busy_cell():
        done = user.wizard.locator("progress").get_attribute("value")
        user.wizard.locator(f"progress:not([value='{done}'])").wait_for()
    user.click("Cancel")
    user.see("The run was cancelled.")
    user.shot("cancelled")
    user.click("Resume")
    user.see("So far")
    user.click("Cancel")
    user.button("Resume").wait_for()
    llm.delay = 0
    user.click("New evaluation", "Review", "Submit")
    user.see("Scored by")
    assert user.run("print(*ek.runs().filter(name='many')['status'])") == "completed partial"
    user.click("Evaluations")
    user.see("Partial")
    user.shot("list")


def test_users_text_stays_text(user):
    text = '</script><img src=x onerror="alert(1)"> $a$ <a href="javascript:alert(2)">link</a>'
    rows = {"query": [text] * 2, "response": [text, "No"], "ground_truth": [text] * 2, text: [text] * 2}
    pl.DataFrame(rows).write_csv(user.folder / "odd.csv")
    user.open("wizard = ek.wizard('odd.csv')")

    def shows_text():
        user.see(text)
        made = user.wizard.locator("img[src], script, a[href], mjx-container")
        assert made.evaluate_all("found => found.map(each => each.outerHTML)") == []

    user.click("Data")
    shows_text()
    user.next("Which column holds which field?")
    user.pick("context", text)
    user.field("context *").wait_for()
    shows_text()
    user.next("What should be measured?")
    user.pick("Preset", "Text overlap (no judge)")
    user.see("4 evaluators chosen")
    user.next("Ready to run?")
    user.type("Name", text)
    shows_text()
    user.click("Submit")
    user.see("Scored by")
    for tab in ("Rows", "Failures", "Check the judge", "Evaluations"):
        user.click(tab)
        user.wizard.locator(".ek-row, .ek-detail, .ek-run").first.wait_for()
        shows_text()


def test_results_are_explored_and_labelled(user):
    user.open(
        'run = ek.evaluate("support.csv", ["f1", "rouge_l", "bleu"], name="overlap")\nwizard = ek.wizard()'
    )
    user.click("Evaluations", "overlap", "Charts")
    user.wizard.locator(".js-plotly-plot .bars").first.wait_for()
    user.shot("charts")
    user.click("Rows")
    user.type("Search", "refund")
    user.wizard.get_by_text("30 rows").wait_for(state="detached")
    user.wizard.locator(".ek-row summary").first.click()
    user.shot("rows")
    user.click("Failures")
    user.wizard.locator(".js-plotly-plot .points").first.wait_for(state="attached")
    user.shot("failures")
    user.click("Check the judge")
    user.button("Pass").dblclick(delay=100)
    for done in range(1, 10):
        user.button("Pass").click(trial=True)
        user.see(re.compile(f"^{done} of 30 labelled"))
        user.type("Reason (optional)", f"Reason {done}")
        user.page.keyboard.press("p" if done % 3 else "f")
        user.see(f"{done + 1} of 30 labelled")
    user.see("10 of 30 labelled")
    user.click("Show agreement")
    user.see("Corrected pass rate")
    user.shot("labels")
    assert user.run("print(ek.agreement(run, 'f1')['n'].item())") == "10"
    assert user.run("print(run.label_table()['reason'].count())") == "9"

    # In a pinyin input method, the letters of a reason are no shortcuts, and the shortcuts start no word.
    typing = user.page.context.new_cdp_session(user.page)
    user.button("Pass").click(trial=True)
    user.field("Reason (optional)").focus()
    for pinyin in ("f", "fu", "fu y"):
        typing.send("Input.imeSetComposition", {"text": pinyin, "selectionStart": 1, "selectionEnd": 1})
    typing.send("Input.insertText", {"text": "敷衍"})
    user.page.keyboard.press("Tab")
    typing.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Process", "code": "KeyF"})
    user.see("11 of 30 labelled")
    assert user.run("print(run.label_table().filter(reason='敷衍')['label'].to_list())") == "['fail']"


def test_a_comparison_fits_a_small_window(user):
    user.open(
        "rows, names = ek.sample('support'), ['f1', 'response_completeness']\n"
        "bots = [lambda query: 'No', returns_bot]\n"
        "runs = [ek.evaluate(rows, names, judge=model, target=bot, attempts=2) for bot in bots]\n"
        "wizard = ek.wizard()\n"
        "wizard.open_runs(runs)"
    )
    user.pick("Break down by", "topic")
    tables = user.wizard.locator(".ek-comparison")
    tables.nth(1).wait_for()
    # The narrowest is what the file browser leaves of 900 pixels.
    for width in (466, 610, 870, 910, 1080):
        user.wizard.evaluate("(wizard, width) => (wizard.style.width = `${width}px`)", width)
        assert tables.evaluate_all("found => found.map(t => t.scrollWidth - t.clientWidth)") == [0, 0], width


def test_the_enter_that_picks_a_word_sends_no_message(user):
    user.open("wizard = ek.playground(returns_bot, judge=model)")
    typing = user.page.context.new_cdp_session(user.page)
    enter = {"type": "rawKeyDown", "key": "Enter", "code": "Enter", "windowsVirtualKeyCode": 229}
    user.field("Message").focus()
    typing.send("Input.imeSetComposition", {"text": "tui huo", "selectionStart": 7, "selectionEnd": 7})
    # Chromium reports the key before the word is written, and Safari after it.
    typing.send("Input.dispatchKeyEvent", enter)
    typing.send("Input.insertText", {"text": "退货"})
    typing.send("Input.dispatchKeyEvent", enter)
    assert user.field("Message").input_value() == "退货"
    user.page.keyboard.press("Enter")
    user.see("You have 30 days from delivery.")
    assert user.run("print([each['content'] for each in wizard.chat.messages[:-1]])") == "['退货']"


def test_images_are_shown_and_sounds_can_be_played(user):
    user.open("wizard = ek.wizard('images.jsonl')")
    user.click("Data")
    user.wizard.locator("img").first.wait_for()
    user.page.wait_for_function("document.querySelector('.ek-wizard img').naturalWidth > 0")
    user.shot("images")
    user.type("Path", "audio.jsonl")
    user.page.wait_for_function("document.querySelector('.ek-wizard audio')?.duration > 0")


def test_the_playground_chats_scores_and_leads_to_an_evaluation(user):
    user.open("wizard = ek.playground(returns_bot, judge=model)")
    user.field("Message").press("Enter")
    user.type("Message", "A draft")
    assert user.run("print(wizard.chat.pending, wizard.chat.messages)") == "None []"
    user.field("Message").fill("How long do I have to return boots?")
    user.field("Message").press("Enter")
    user.see("You have 30 days from delivery.")
    user.click("Score the replies")
    user.see("groundedness")
    user.shot("playground")
    user.click("Full evaluation")
    user.see("What do you want to evaluate?")
    assert user.run("print(wizard.draft.agents[0].variable)") == "returns_bot"
