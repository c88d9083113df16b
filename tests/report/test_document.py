"""What a report says, read from the file."""

import re
import sys
from html import unescape

import polars as pl
import pytest

import evalkit as ek
from evalkit.report import explorer
from evalkit.report.document import write_report
from tests.support.scores import results


def text_of(html):
    shown = re.sub(r"<(script|style).*?</\1>", "", html, flags=re.S)
    return unescape(" ".join(re.sub(r"<[^>]*>", " ", shown).split()))


@pytest.fixture
def written(tmp_path):
    def write(run, **options):
        path = tmp_path / "报告 1" / "report.html"
        path = run.to_html(path, **options) if isinstance(run, ek.Run) else write_report(run, path, **options)
        return path.read_text(encoding="utf-8")

    return write


def test_errors_stand_beside_the_pass_rate(checked, written):
    run = checked(pl.DataFrame({"response": [f"{word} {n}" for word in ("kind", "crash") for n in range(5)]}))
    for text in (text_of(written(run)), text_of(written(run, rows=False)), text_of(run._repr_html_())):
        assert "Partial" in text
        assert "100% of 5 passed" in text
        assert "5 of 10 scored, 5 errors" in text
        assert "5 of 10 rows passed and 5 could not be scored." in text


def test_run_with_nothing_scored_shows_no_rate(checked, written):
    text = text_of(written(checked(pl.DataFrame({"response": ["crash"] * 3}))))
    assert "None of the 3 rows was scored." in text
    assert "Cannot read crash" in text
    assert not re.search(r"\d% passed", text)


def test_one_failure_in_thousands_is_not_rounded_away(written):
    assert ">99.9% passed" in text_of(written(results(correct=[1] * 2999 + [0]), rows=False))


def test_filtered_rows_stand_beside_the_defect_rate(written):
    text = text_of(written(results(harm=[0, 0, 0, "The content filter blocked this row."])))
    assert "Defect rate 0% Up to 25% defects with 1 filtered row" in text


def test_no_rows_still_make_a_report(written):
    assert "There are no rows." in text_of(written(results(correct=[], overlap=[])))


def test_any_language_stays_readable(checked, written):
    html = written(
        checked(pl.DataFrame({"response": ["東京は首都です。"] * 30, "备注": "مرحبا 😀"})), columns=True
    )
    assert html.count("東京は首都です。") >= 30
    assert "备注 مرحبا 😀" in text_of(html)


def test_aggregates_only_form_holds_no_row_text(checked, written, endpoint):
    secret = "quokkafig"
    rows = pl.DataFrame(
        {"query": [f"{secret} {n}" for n in range(12)], "scenario": secret, "context": secret}
    )
    replies = iter([f"rude {secret}", f"crash {secret}"] * 12)
    endpoint.reply = lambda body: (
        {"tone": {"reason": secret, "score": 0}} if "response_format" in body else next(replies)
    )
    rubric = ek.Rubric("tone", f"Is {{{{response}}}} like {secret}?", levels={0: secret, 1: "yes"})
    target = ek.Target(endpoint.model, prompt=f"{secret}: {{{{item.query}}}}", instructions=secret)
    before, after = (checked(rows, rubric, target=target, judge=endpoint.model, name="x") for _ in range(2))
    assert secret in written(after, baseline=before)
    html = written(after, baseline=before, rows=False)
    assert secret not in html.lower()
    assert 'type="application/gzip"' not in html
    assert "6 of 12 scored" in text_of(html)


def test_aggregates_only_form_drops_errors_and_notes(written):
    stopped = results({"error": "400: quokkafig", "notes": ("quokkafig",), "status": "partial"}, correct=[1])
    assert text_of(written(stopped)).count("quokkafig") == 2
    assert "quokkafig" not in written(stopped, rows=False)


def test_large_run_keeps_aggregates_exact_and_failures_first(written):
    correct = pl.Series([1] * 100_000).scatter(range(99_000, 100_000, 10), 0).to_list()
    html = written(results(correct=["a time-out", *correct[1:]]), max_rows=300)
    text = text_of(html)
    assert "99,899 of 100,000 rows passed, 100 failed and 1 could not be scored." in text
    assert "holds 300 of 100,000 rows, failures first. Left out: 99,700 passed." in text
    assert all(f"Question {row}<" in html for row in (0, 99_000, 99_990))
    assert html.count("* plotly.js v") == 1
    assert len(html) < 6_000_000


def test_heavy_rows_are_left_out_whole(written, monkeypatch):
    monkeypatch.setattr(explorer, "MAX_CHARACTERS", 25_000)
    texts = [letter * 10_000 for letter in "abcd"]
    html = written(results(correct=[1, 1, 1, 0], context=texts))
    assert [text in html for text in texts] == [True, False, False, True]
    assert "holds 2 of 4 rows" in text_of(html)


def test_report_needs_no_embedding_model(written, monkeypatch):
    monkeypatch.setitem(sys.modules, "evalkit.local_models.embedding", None)
    assert "Failure clusters" in text_of(written(results(correct=[0] * 12)))


def test_breakdown_puts_the_weakest_group_first(written):
    text = text_of(written(results(correct=[1, 1, 0, 1], topic=["a", "a", "b", "b"]), by="topic"))
    assert re.search(r"b 2 50% .* a 2 100%", text)


def test_labels_give_agreement(checked, written):
    run = checked(pl.DataFrame({"response": ["kind", "nice", "rude", "so rude"], "truth": [1, 0, 0, 0]}))
    assert "Kappa" not in text_of(written(run))
    assert "Labelled rows 4 Agreement 75% Kappa 0.50" in text_of(written(run, labels={"polite": "truth"}))
    run.label("polite", 0, True)
    assert "Labelled rows 1" in text_of(written(run))


def test_report_ends_with_a_spec_that_repeats_the_run(written, tmp_path):
    run = ek.evaluate(ek.sample("support"), ["f1"], name="nightly: 夜")
    spec = re.search(r'ek-spec"[^>]*>(.*?)</pre>', written(run), re.S)[1]
    (tmp_path / "spec.yaml").write_text(unescape(spec), encoding="utf-8")
    assert ek.evaluate(ek.Spec.load(tmp_path / "spec.yaml")).summary().equals(run.summary())


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("data.csv", {}, "End it in .html"),
        ("data.csv/report.html", {}, "Cannot write"),
        ("report.html", {"max_rows": 0}, "rows=False"),
        ("report.html", {"rows": False, "by": "query"}, "that column's values"),
    ],
)
def test_bad_request_is_refused_and_harms_no_file(tmp_path, name, options, message):
    (tmp_path / "data.csv").write_bytes(b"mine")
    with pytest.raises(ek.EvalkitError, match=message):
        write_report(results(correct=[1]), tmp_path / name, **options)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"mine"]


def test_trend_counts_only_the_runs_that_it_draws(checked, tmp_path):
    rows = pl.DataFrame({"response": ["Hello"]})
    ek.evaluate(rows, ["json_validity"])
    checked(rows)
    assert "2 runs of this name" in checked(rows).to_html(tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("gate", "shown"),
    [({"min_pass_rate": 0.9}, ["failed"]), ({"min_pass_rate": 0.5}, ["passed"]), ({"baseline": "frame"}, [])],
)
def test_a_report_gives_the_verdict_of_the_specs_gate_and_stores_none(tmp_path, gate, shown):
    rows = pl.DataFrame({"query": ["a", "b"], "response": ["x", "y"], "ground_truth": ["x", "z"]})
    html = ek.evaluate(rows, ["f1"], gate=gate).to_html(tmp_path / "report.html").read_text("utf-8")
    assert [word for word in ("passed", "failed") if f">Gate {word}</span>" in html] == shown
    assert ek.runs()["gate"].to_list() == [None]
