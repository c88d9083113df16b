"""Reports and summaries in Chinese, and what stays English whatever the language."""

import io
import re
import sys
from html import unescape

import polars as pl
import pytest
from wcwidth import wcswidth

import evalkit as ek
from evalkit.cli import main
from evalkit.report.rows import detail_html
from evalkit.report.selection import find_rows
from evalkit.translation import speaking
from tests.support.judging import said

CHINESE = re.compile("[\u4e00-\u9fff]")
ROWS = pl.DataFrame(
    {
        "query": [f"第 {n} 号订单何时发货？" for n in range(24)],
        "ground_truth": "三天内发货。",
        "渠道": ["网页", "电话客服"] * 12,
        "标注": [True, True, False] * 8,
    }
)
# Names of evaluators, columns, fields and files, and terms that Chinese writes in Latin letters.
KEPT = {"evalkit", "exact_match", "attempt", "latency", "target_error", "query", "ground_truth", "frame"}
KEPT |= {"pass", "Kappa", "token", "UTC", "ID", "ValueError", "JupyterLab", "Trust", "HTML", "flipped", "ek"}
KEPT |= {"True", "False", "true"}


def 简洁(response: str) -> bool:
    return len(response) < 8


def english_in(text):
    text = re.sub(r"\d{8}-\d{6}-\w+|\b[0-9a-f]{16}\b|\(\w+\.py, line \d+\)|\(baseline, run\)", "", text)
    return set(re.findall(r"[A-Za-z_]{2,}", text)) - KEPT


def seen_in(html):
    """The text of a page, with its tooltips, labels, figures and script's messages, but not its code."""
    html = html.partition("</footer>")[0]
    labels = re.findall(r'(?:title|aria-label|placeholder|alt)="([^"]*)"', html)
    drawn = re.findall(r'"(?:hovertext|text|ticktext|messages)":(\[.*?\]|".*?"|\{.*?"\})', html)
    body = re.sub(r"(?s)<(script|style|code)\b.*?</\1>|<pre class=\"ek-text ek-spec.*?</pre>", "", html)
    return unescape(re.sub(r'<[^>]*>|"\w+":|\{\w+\}', " ", " ".join([body, *labels, *drawn])))


@pytest.fixture
def chinese_locale(monkeypatch):
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("LANG", "zh_CN.UTF-8")


@pytest.fixture
def runs():
    """A baseline, and a partial run that is worse."""

    def 客服(query):
        number = int(query.split()[1])
        if number == 0:
            raise ValueError("上游超时")
        return ["三天内发货。", "", "不知道，可能要等很久。"][number % 3]

    old = ek.Target(lambda query: "三天内发货。", name="旧版")
    return [
        ek.evaluate(ROWS, ["f1", "exact_match", 简洁], target=target, attempts=2, name="发货")
        for target in (old, 客服)
    ]


def test_a_rich_chinese_report_and_verdict_hold_no_english(runs, tmp_path):
    old, new = runs
    verdict = new.check(min_pass_rate=0.9, baseline=old, by="渠道", max_broken=1)
    options = {"baseline": old, "by": "渠道", "verdict": verdict, "language": "zh"}
    full = new.to_html(tmp_path / "a.html", labels={"f1": "标注"}, max_rows=30, **options).read_text("utf-8")
    bare = new.to_html(tmp_path / "b.html", rows=False, **options).read_text("utf-8")
    assert '<html lang="zh">' in full and "Noto Sans CJK SC" in full
    assert all(f'id="{name}"' in full for name in ("comparison", "trend", "agreement", "failures", "rows"))
    # The settings in which the targets differ are a part of the spec.
    full = re.sub(r"(?s)<h3>评估对象的差异.*?</section>", "", full)
    for html in (full, bare, ek.show(new, language="zh")._repr_html_(), verdict.to_markdown(language="zh")):
        assert english_in(seen_in(html)) == set()
    assert english_in(new.to_text(language="zh") + verdict.to_text(language="zh")) == set()


def test_the_locale_changes_what_is_shown_and_nothing_that_is_stored(chinese_locale, tmp_path):
    rows = pl.DataFrame({"response": ["a b", ""] * 5, "ground_truth": ["a b"] * 9 + [None]})
    run = ek.evaluate(rows.with_row_index("n").with_columns(query=pl.col("n").cast(str)), ["f1"])
    with speaking():
        verdict = run.check(min_pass_rate=0.9, baseline=ek.evaluate(run.spec))
        kept = [verdict.to_json(), verdict.to_junit(), *verdict.reasons, *verdict.notes, repr(run.info)]
        kept += [frame.write_json() for frame in (run.to_polars(), run.summary(), ek.runs())]
        kept.append(run.export(tmp_path / "rows.csv").read_text("utf-8"))
    assert verdict.reasons and verdict.notes and not CHINESE.search("".join(kept))
    shown = [repr(run), run._repr_html_(), repr(verdict), verdict.to_markdown(), repr(ek.estimate(run.spec))]
    assert all(map(CHINESE.search, [*shown, repr(ek.show(rows))]))
    assert '<html lang="zh">' in run.to_html(tmp_path / "report.html").read_text("utf-8")
    assert not CHINESE.search(repr(ek.show(run, language="en")) + verdict.to_markdown(language="en"))


def test_only_the_reasons_that_evalkit_wrote_are_translated(endpoint):
    ours = "Precision 50%, recall 50%."
    endpoint.reply = lambda body: {"fluency": {"reason": ours, "score": 5}}
    mine = ek.evaluator(lambda response: (True, ours), name="mine")
    rows = pl.DataFrame({"response": ["red fox", ""], "ground_truth": "red hen", "query": ours})
    results = ek.evaluate(rows, ["f1", "fluency", mine], judge=endpoint.model).results
    with speaking("zh"):
        answered, empty = (detail_html(results, row) for row in (0, 1))
        assert find_rows(results, search="召回率").to_list() == [0]
    assert answered.count(ours) == 3 and answered.count("召回率") == 1
    assert empty.count("回答为空") == 2


def test_a_conversation_is_shown_in_chinese():
    chat = [said("system", "客服"), said("user", "你好"), said("assistant", "这个问题我现在还回答不了。")]
    run = ek.evaluate(pl.DataFrame({"messages": [chat * 2]}), [简洁], name="对话", scope="conversation")
    html = ek.show(run, language="zh")._repr_html_()
    assert "首个出问题的消息" in html and english_in(seen_in(html)) == set()


@pytest.mark.parametrize("language", ["en", "zh"])
def test_columns_line_up_with_wide_characters(language):
    text = ek.evaluate(ROWS.with_columns(response="query"), ["f1", 简洁]).to_text(language=language)
    lines = text.split("\n\n")[1].splitlines()
    assert len(lines) == 3 and len({wcswidth(line.rpartition("  ")[0]) for line in lines}) == 1


def test_a_console_that_cannot_encode_chinese_gets_english(chinese_locale, monkeypatch, tmp_path):
    run = ek.evaluate(ROWS.with_columns(response="query"), [简洁], name="发货")
    monkeypatch.setattr(
        sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    )
    print(run, run.check())
    assert main(["check", run.id, "--language", "zh", "--markdown", str(tmp_path / "gate.md")]) == 0
    assert console.buffer.getvalue().count(b"Gate passed") == 2
    assert "门禁通过" in (tmp_path / "gate.md").read_text("utf-8")


def test_an_unknown_language_is_refused_before_anything_is_written(tmp_path, capsys):
    run = ek.evaluate(ROWS.with_columns(response="query"), [简洁])
    with pytest.raises(ek.EvalkitError, match=r"no language 'fr'.*'zh'"):
        run.to_html(tmp_path / "report.html", language="fr")
    assert main(["report", run.id, "--report", str(tmp_path / "report.html"), "--language", "fr"]) == 2
    assert "no language 'fr'" in capsys.readouterr().err and not (tmp_path / "report.html").exists()


def test_commands_speak_chinese_and_write_english_for_programs(runs, tmp_path, capsys):
    old, new = runs
    files = {form: tmp_path / f"gate.{form}" for form in ("json", "junit")}
    gate = ["check", new.id, "--baseline", old.id, *(f"--{form}={path}" for form, path in files.items())]
    for command in (gate, ["runs"], ["compare", old.id, new.id], ["labels", new.id, "--sample=1"]):
        main([*command, "--language", "zh"])
        printed = "".join(capsys.readouterr())
        assert english_in(printed) <= {
            "fail",
            "on",
            "regression",
            "code",
            "sample",
            "export",
            "FILE",
        } and CHINESE.search(printed)
    assert all("has errors in 2 of 48 rows" in path.read_text("utf-8") for path in files.values())
    with pytest.raises(SystemExit):
        main(["report", "--help", "--language=zh"])
    assert "生成 HTML 报告" in capsys.readouterr().out
