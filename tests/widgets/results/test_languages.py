"""The pages of results in Chinese. The rows are Chinese too, so any English is evalkit's own."""

import html
import re
import zipfile
from pathlib import Path

import ipywidgets as w
import polars as pl
import pytest

import evalkit as ek
from evalkit.criteria.built_ins import builtins
from evalkit.translation import speaking, tr
from evalkit.widgets.results import labels_tab
from evalkit.widgets.results.progress import _progress
from tests.evaluation.test_formats import FIXTURES
from tests.support.answers import fill, schema_of
from tests.support.judging import until
from tests.widgets.driver import WidgetDriver

ROWS = pl.DataFrame(
    {
        "query": [f"第 {n} 个问题" for n in range(12)],
        "response": ["三十天内", "不知道"] * 6,
        "ground_truth": "三十天内",
        "主题": ["退货"] * 6 + ["物流"] * 6,
    }
)
TABS = ("Overview", "Charts", "Rows", "Failures", "Check the judge", "Gate")
# Names of files, columns, fields and variables, values of Python, and terms that Chinese keeps.
KEPT = re.compile(
    r"evalkit|English|LLM|API|UTC|[Kk]appa|token|pass|model|frame|regressions|html|csv|jsonl|parquet|xlsx"
    r"|ValueError|latency|attempt|context|requirements|[Tt]rue|False|\w+_\w+"
)


@pytest.fixture(autouse=True)
def no_pause(monkeypatch):
    monkeypatch.setattr(labels_tab, "_READING_SECONDS", 0)


def english_in(text):
    text = html.unescape(re.sub(r"<code>.*?</code>|<[^>]*>", " ", text))
    # Ids, and places in code.
    text = re.sub(r"\b[0-9a-f]{6}\b|\.py, line", "", text, flags=re.ASCII)
    return {
        text[max(word.start() - 20, 0) : word.end() + 20]
        for word in re.finditer(r"[A-Za-z]\w{2,}", text, re.ASCII)
        if not (KEPT.fullmatch(word[0]) or word[0] in builtins())
    }


class ChineseReader(WidgetDriver):
    """Takes English labels, and gathers the English that shows after each action."""

    def __init__(self, wizard):
        self.english = set()
        super().__init__(wizard)

    def settle(self):
        super().settle()
        labels = [getattr(each, name, "") for each in self.all() for name in ("description", "placeholder")]
        labels += [label for each in self.all() for label in getattr(each, "_options_labels", ())]
        pages = [
            each.value for each in self.all() if isinstance(each, w.HTML) and "<style>" not in each.value
        ]
        self.english |= english_in(" ".join(labels + pages))

    def find(self, label, kind=w.Widget):
        with speaking("zh"):
            return super().find(tr(label), kind)

    def open(self, *runs):
        self.wizard.open_runs(runs)
        self.settle()


@pytest.fixture
def judge(cells, endpoint):
    endpoint.reply = lambda body: fill(schema_of(body), "有道理。") if schema_of(body) else "三十天内"
    cells["model"] = endpoint.make_model("裁判", price=(1, 1))
    return cells["model"]


def test_a_run_its_tabs_and_its_forms_have_no_english(judge):
    run = ek.evaluate(ROWS, ["f1", "fluency"], judge=judge, name="客服", gate={"min_pass_rate": 0.9})
    reader = ChineseReader(ek.wizard(language="zh"))
    reader.click("Evaluations", "客服", *TABS)
    reader.set("In each slice of", "主题")
    reader.click("Check", "Rows", "Add these rows to a dataset", "Check the judge")
    reader.set("Evaluator", "fluency")
    for letter in "ppf" * 4:
        reader.set("Label by keyboard", letter)
    reader.click("Show agreement", "Show disagreements", "Align the judge with the labels", "Align")
    reader.click("Run again", "Delete", "Score again", "Estimate the cost", "Export")
    assert reader.english == set() and len(run.labels("fluency")) == 12
    reader.click("Save")
    assert '<html lang="zh' in Path("客服.html").read_text(encoding="utf-8")


def test_partial_runs_comparisons_and_the_playground_have_no_english(judge):
    def 客服(query):
        if "1" in query:
            raise ValueError("故障")
        return "三十天内"

    partial = ek.evaluate(ROWS, ["f1"], target=客服, attempts=2, name="部分")
    runs = [
        ek.evaluate(rows, ["f1"], name="对比") for rows in (ROWS, ROWS.with_columns(response="ground_truth"))
    ]
    reader = ChineseReader(ek.playground(客服, judge=judge, language="zh"))
    reader.set("Message", "多久")
    reader.click("Score the replies", "Evaluations", partial.name, *TABS)
    reader.open(*runs)
    reader.set("Break down by", "主题")
    reader.click("Ask a judge which answers are better", "Ask the judge")
    assert reader.english == set()


def test_progress_has_no_english(judge, endpoint):
    endpoint.delay = 0.3
    run = ek.evaluate(ROWS, ["f1", "fluency"], judge=judge, margin=0.2, name="客服", wait=False)
    try:
        until(lambda: endpoint.requests)
        with speaking("zh"):
            assert english_in(_progress(run)) == set()
    finally:
        run.cancel()
        run.wait()


def test_the_switch_keeps_the_run_its_tab_the_filters_and_the_place_in_the_labelling(cells):
    run = ek.evaluate(ROWS, ["f1", "rouge_l"], name="客服")
    driver = WidgetDriver(ek.wizard())
    driver.click("Evaluations", "客服", "Rows")
    driver.set("Search", "不知道")
    driver.click("中文")
    assert driver.find("搜索").value == "不知道" and ">6 行<" in driver.text
    driver.click("English", "Check the judge")
    driver.set("Evaluator", "rouge_l")
    driver.click("Pass", "Fail")
    driver.set("Reason (optional)", "太短")
    row = re.search(r"第 \d+ 个问题", driver.text)[0]
    driver.click("中文")
    assert "已标注 2 行" in driver.text and row in driver.text
    driver.click("不通过")
    assert run.label_table().drop_nulls("reason")["evaluator", "reason"].rows() == [("rouge_l", "太短")]


def test_the_switch_keeps_an_open_form_with_its_key_and_budget(cells, endpoint):
    ek.evaluate(ROWS.head(1), ["fluency"], judge=endpoint.make_model(price=(1, 1)))
    driver = WidgetDriver(ek.wizard())
    driver.click("Evaluations", "frame", "Score again")
    driver.set("Key of the judge (judge)", "typed-key")
    driver.set("Budget in $ (0: none)", 2)
    driver.set("relevance", True)
    driver.click("中文")
    assert driver.find("评判模型的密钥（judge）")
    driver.click("开始")
    spec = driver.wizard.run.spec
    assert (spec.budget, len(spec.evaluators), endpoint.headers[-1]["authorization"]) == (
        2,
        2,
        "Bearer typed-key",
    )


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
def test_stored_runs_of_earlier_formats_open_in_either_language(cells, workspace, fixture):
    with zipfile.ZipFile(fixture) as archive:
        archive.extractall(workspace)
    driver = WidgetDriver(ek.wizard())
    driver.click("Evaluations")
    for name in ek.runs()["name"]:
        driver.wizard.open_runs([ek.open_run(name)])
        for clicks in (("English", "Rows"), ("中文",), ("概览",)):
            driver.click(*clicks)
            assert name in driver.text and 'role="alert"' not in driver.text


def test_the_chat_its_scores_and_an_unsent_message_outlast_a_change_of_language(cells):
    driver = WidgetDriver(ek.playground(cells["bot"], judge=cells["model"]))
    driver.set("Message", "How long?")
    driver.click("Send", "Score the replies")
    driver.set("Message", "And boots?")
    driver.click("中文")
    assert "How long?" in driver.text and "groundedness" in driver.text
    assert driver.find("消息").value == "And boots?"


def test_an_unsent_message_outlasts_a_change_of_tab_but_not_a_new_chat(cells):
    driver = WidgetDriver(ek.playground(cells["bot"], judge=cells["model"]))
    driver.set("Message", "And boots?")
    driver.click("Evaluations", "Playground")
    assert driver.find("Message").value == "And boots?"
    driver.click("New chat")
    assert driver.find("Message").value == ""


def test_the_switch_keeps_the_page_the_folds_and_what_was_typed_in_them(cells):
    ek.evaluate(ROWS, ["f1"], name="客服")
    driver = WidgetDriver(ek.wizard())
    driver.click("Evaluations", "客服", "Rows", "Later rows", "Add these rows to a dataset", "Export")
    driver.set("Dataset", "回归集")
    driver.set("File", "摘要.html")
    driver.click("中文")
    assert "第 11–12 行" in driver.text
    assert (driver.find("数据集").value, driver.find("文件").value) == ("回归集", "摘要.html")
    driver.set("搜索", "问题")
    assert "第 1–10 行" in driver.text


def test_the_switch_keeps_the_list_of_changed_rows_that_is_on_show(cells):
    rows = pl.DataFrame({"query": [f"问题 {n}" for n in range(24)], "ground_truth": "是"})
    answers = (["是", "否"] * 12, ["否", "是"] * 12)
    driver = WidgetDriver(ek.wizard())
    driver.wizard.open_runs([ek.evaluate(rows.with_columns(response=pl.Series(a)), ["f1"]) for a in answers])
    driver.settle()
    driver.click("12 fixed rows", "Later rows", "中文")
    assert "第 11–12 行" in driver.text and "问题 23" in driver.text


@pytest.mark.parametrize("kind", ["Dataset", "Traces"])
def test_the_switch_keeps_the_page_of_a_preview(cells, kind):
    driver = WidgetDriver(ek.wizard())
    driver.click(kind, "Data")
    driver.set("Bundled sample", "support" if kind == "Dataset" else "traces")
    driver.click("Later rows", "中文")
    assert "第 6–10 行" in driver.text


def test_a_cluster_is_not_named_by_the_english_of_a_translated_reason(cells):
    ek.evaluate(ROWS, ["f1"], target=lambda query: "", name="客服")
    driver = WidgetDriver(ek.wizard(language="zh"))
    driver.click("评估列表", "客服", "未通过")
    names = [each.description for each in driver.all() if "1. f1" in getattr(each, "description", "")]
    assert names and names[0].startswith("1. f1：") and not english_in(names[0])
