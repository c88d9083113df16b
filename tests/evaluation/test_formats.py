"""Workspaces that released versions wrote have to open, whole, in every later version."""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

import evalkit as ek
from tests.evaluation.workspaces.write import contents

FIXTURES = sorted(Path(__file__).with_name("workspaces").glob("format-*.zip"))


@pytest.fixture(params=FIXTURES, ids=lambda path: path.stem)
def expected(request, workspace):
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall(workspace)
    return json.loads((workspace / "expected.json").read_text(encoding="utf-8"))


def test_every_run_dataset_and_rubric_reads_as_it_did(expected, tmp_path):
    assert contents() == expected
    for run in map(ek.open_run, ek.runs()["id"]):
        for language, word in (("en", "Overview"), ("zh", "概览")):
            assert word in run.to_html(tmp_path / "report.html", language=language).read_text("utf-8")
        assert run.spec.evaluators
    assert ek.trends().height > 0


def test_an_old_run_pairs_with_a_new_one(expected):
    old = ek.open_run("exact")
    assert ek.compare(old, ek.evaluate(old.spec)).select("paired", "n", "delta").row(0) == (True, 12, 0)


def test_an_old_run_that_was_killed_resumes(expected):
    run = ek.open_run("killed").resume()
    assert run.status == "completed"
    assert run.to_polars()["response"].to_list() == ["Kept."] * 4


@pytest.fixture
def format_1(workspace):
    with zipfile.ZipFile(FIXTURES[0]) as archive:
        archive.extractall(workspace)
    return next(workspace.glob("runs/*/labels-00000.jsonl"))


def test_labels_of_format_1_move_to_their_answers(format_1, workspace):
    again = ek.evaluate(ek.Dataset("golden").to_polars().reverse(), ["f1"])
    assert (ek.open_run("exact").labels("f1"), again.labels("f1")) == ({1: False}, {10: False})
    assert ((workspace / "format").read_text(), format_1.exists()) == ("2\n", False)
    again.label("f1", 10, None)
    assert ek.open_run("exact").labels("f1") == {}


def test_format_1_labels_that_contradict_each_other_are_both_kept(format_1, workspace):
    copy = ek.open_run("exact").with_thresholds(f1=0.9)
    (workspace / "runs" / copy.id / format_1.name).write_text('["1 f1", true]\n["2 f1", null]')
    assert sorted(copy.label_table()["label"]) == ["fail", "pass"]


def test_a_target_that_an_old_run_marked_by_its_name_is_still_uncalled(workspace):
    run = ek.evaluate(ek.sample("support"), ["f1"], target=ek.Target(str.upper, name="agent (recorded)"))
    assert not run.info.is_target_uncalled
    with closing(sqlite3.connect(workspace / "index.sqlite")) as index, index:
        index.execute("UPDATE runs SET info = json_remove(info, '$.is_target_uncalled')")
    assert (run.info.target, run.info.is_target_uncalled) == ("agent", True)
    assert ek.runs()["target"].item() == "agent (recorded)"
    assert "the target was not called" in repr(run.check())
