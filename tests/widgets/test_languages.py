"""The wizard in Chinese, and its switch."""

import re
import threading
from dataclasses import replace

import ipywidgets as w
import pytest
from markupsafe import Markup

import evalkit as ek
from evalkit.data.fields.aliases import FIELDS
from evalkit.widgets.state.target_choices import key_variables
from tests.widgets.driver import WidgetDriver
from tests.widgets.test_data_questions import two_sheets

PRODUCTS = ["Application Insights", "Log Analytics", "Chat Completions", "az login", "Authorization: Bearer"]


def english(driver, *names):
    """The texts on show that are one English word, or have two in a row. Code, menus of data and rows are left out."""
    texts = []
    for widget in driver.all():
        texts += [getattr(widget, trait, None) for trait in ("description", "placeholder", "tooltip")]
        texts += getattr(widget, "texts", {}).values()
        texts += widget._options_labels if isinstance(widget, w.Dropdown) else []
        if isinstance(widget, w.HTML):
            page = re.sub(r'(?s)<(style|pre|details)\b.*</\1>|<p class="ek-example".*?</p>', "", widget.value)
            texts += [Markup(part).unescape() for part in re.split("<[^>]*>", page)]
    known = {
        *key_variables(),
        "evalkit",
        "English",
        "API",
        "Responses",
        "zh",
        "polite",
        *FIELDS,
        *ek.evaluators()["name"],
        *names,
    }
    texts = (re.sub("|".join(PRODUCTS), "", text).strip(" *") for text in texts if text)
    return {text for text in texts if text not in known and re.search(r"^[A-Za-z]+$|[a-z]{2} [a-z]{2}", text)}


PATHS = {
    "dataset": "数据集 下一步 下一步 示例数据 上传 数据框 工作区 文件 读取选项 下一步 更多字段 下一步 "
    "智能体 安全 风险 精确指标 自定义 保存并添加 下一步 预算与选项 保存配置文件 保存",
    "agents": "智能体 下一步 下一步 下一步 提示词智能体 托管智能体 下一步",
    "traces": "追踪记录 下一步",
    "synthetic": "模型 下一步 合成数据 参考文件 下一步",
    "simulation": "智能体 下一步 完整对话 下一步 自动生成场景 现有对话",
}


@pytest.mark.parametrize("path", PATHS)
def test_no_step_shows_english(cells, path):
    driver = WidgetDriver(ek.wizard("support_zh.csv", judge=cells["model"], language="zh"))
    for label in PATHS[path].split():
        # A family's tab has its count after its name.
        buttons = [each for each in driver.all() if isinstance(each, w.Button)]
        [each for each in buttons if each.description.partition(" · ")[0] == label][-1].click()
        driver.settle()
        assert not english(driver, "bot", cells["model"].name), label


def test_the_loaders_question_is_asked_in_chinese(cells):
    driver = WidgetDriver(ek.wizard(two_sheets(), language="zh"))
    driver.click("数据")
    assert "“工作表”" in driver.text and not english(driver)


def test_two_wizards_keep_their_languages_and_store_the_same_run(cells, monkeypatch):
    monkeypatch.setenv("LANGUAGE", "zh_CN")
    given = {"target": cells["bot"], "judge": cells["model"]}
    chinese = WidgetDriver(ek.wizard("support.csv", **given))
    plain = WidgetDriver(ek.wizard("support.csv", **given, language="en"))
    for driver in (chinese, plain):
        driver.wizard.draft.options["cache"] = False
    chinese.click("确认")
    plain.click("Review")
    assert "请求数" in chinese.text and "Requests" in plain.text
    chinese.click("提交")
    plain.click("Submit")
    first, second = (driver.wizard.run for driver in (chinese, plain))
    assert first.to_polars().drop("latency").equals(second.to_polars().drop("latency"))
    own = {name: getattr(second.info, name) for name in ("id", "created", "seconds", "usage")}
    assert replace(first.info, **own) == second.info


def test_the_switch_waits_for_paid_work_and_keeps_its_results(cells):
    release, asked = threading.Event(), []

    def slow(query):
        asked.append(query)
        return release.wait(60) and "Thus."

    driver = WidgetDriver(ek.wizard("support.csv", target=slow, judge=cells["model"]))
    driver.click("Review", "Save the spec")
    driver.set("File", "mine.yaml")
    for label in ("Try on 5 rows", "中文"):
        driver.find(label).click()
    assert "still working" in driver.text
    release.set()
    driver.settle()
    driver.click("中文")
    assert "准备好运行了吗" in driver.text and "Thus." in driver.text and len(asked) == 5
    assert driver.find("文件").value == "mine.yaml"


def test_an_unknown_language_is_refused(cells):
    with pytest.raises(ek.EvalkitError, match="There are: 'en'"):
        ek.playground(cells["bot"], language="Klingon")


def test_fields_have_their_chinese_names_and_an_unticked_rubrics_are_folded_away(cells):
    ek.save_rubric(ek.Rubric("apt", "Does {{response}} suit {{topic}}?"))
    driver = WidgetDriver(ek.wizard("support.csv", judge=cells["model"], language="zh"))
    driver.click("字段")
    labels = [each.description for each in driver.all() if isinstance(each, w.Dropdown)]
    assert "response（回答） *" in labels and "topic" not in labels
    driver.click("更多字段")
    assert driver.find("topic").value == "topic"
