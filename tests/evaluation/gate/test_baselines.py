import subprocess
import sys

import polars as pl
import pytest

import evalkit as ek


def stored(wrong=0, size=30, name="nightly", **settings):
    answers = ["No"] * wrong + ["Yes"] * (size - wrong)
    rows = pl.DataFrame(
        {"query": [f"Is {n} so?" for n in range(size)], "response": answers, "ground_truth": "Yes"}
    )
    return ek.evaluate(rows, ["exact_match"], name=name, progress=False, **settings)


def test_same_regression_fails_every_time():
    good = stored()
    for _ in range(2):
        verdict = stored(10).check(baseline="nightly")
        assert (verdict.passed, verdict.baseline.id, verdict.broken.height) == (False, good.id, 10)
    assert ek.runs()["gate"].to_list() == ["failed", "failed", None]


def test_easier_gate_does_not_clear_a_failure_and_an_id_is_taken_at_its_word():
    good, bad = stored(), stored(10)
    assert not bad.check(min_pass_rate=0.9) and bad.check()
    again = stored(10)
    assert again.check(baseline="nightly").baseline.id == good.id
    assert again.check(baseline=bad.id)


def test_name_never_means_the_run_itself_or_a_later_one():
    first, _ = stored(10), stored()
    with pytest.raises(ek.EvalkitError, match="no earlier run"):
        first.check(baseline="nightly")
    with pytest.raises(ek.EvalkitError, match="its own baseline"):
        first.check(baseline=first)


def test_specs_gate_holds_even_if_nobody_asked_for_its_verdict():
    gate = {"baseline": "nightly", "min_pass_rate": 0.5}
    good, _, last = stored(gate=gate), stored(10, gate=gate), stored(10, gate=gate)
    assert (last.check().passed, last.check().baseline.id) == (False, good.id)
    assert last.check(baseline=False) and not last.check(baseline=False, min_pass_rate=0.9)
    assert ek.Spec.from_dict(last.info.spec).to_dict()["gate"] == gate


def test_small_falls_cannot_add_up_unnoticed():
    first = stored(size=100)
    verdicts = [stored(wrong, 100).check(baseline="nightly") for wrong in (4, 8, 12)]
    assert [verdict.passed for verdict in verdicts] == [True, True, False]
    assert f"worse than {first.id}, which its chain of baselines began with" in verdicts[-1].reasons[0]
    assert stored(12, 100).check(baseline=False) and stored(12, 100).check(baseline="nightly")


def test_small_falls_cannot_add_up_under_a_tag_either():
    runs = [stored(wrong, 100, f"build {wrong}", tags={"branch": "main"}) for wrong in (0, 4, 8, 12)]
    assert [run.check(baseline="branch=main").passed for run in runs[1:]] == [True, True, False]


def test_run_that_was_compared_with_nothing_does_not_lower_the_bar():
    good = stored()
    assert good.check(baseline=False)
    assert stored(20).check()
    ungated = stored(20)
    verdict = stored(20).check(baseline="nightly")
    assert verdict.baseline.id == ungated.id and f"worse than {good.id}" in verdict.reasons[0]


def test_tags_are_stored_listed_and_can_name_a_baseline():
    main = stored(tags={"branch": "main", "build": 7})
    stored(10, tags={"branch": "other"})
    assert ek.open_run(main.id).tags == {"branch": "main", "build": "7"}
    assert ek.runs()["tags"].struct["branch"].to_list() == ["other", "main"]
    assert stored(10).check(baseline="branch=main").baseline.id == main.id
    assert ek.evaluate(main.spec, tags={"build": 8}).tags == {"branch": "main", "build": "8"}


def test_limit_on_broken_rows_needs_a_baseline():
    with pytest.raises(ek.EvalkitError, match="max_broken needs a baseline"):
        stored().check(max_broken=0)


def test_failed_assertion_in_pytest_shows_the_reasons_and_the_rows(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    old, new = stored(), stored(7)
    assertion = f"assert ek.open_run({new.id!r}).check(baseline={old.id!r}).passed"
    test = f"import evalkit as ek\ndef test_it():\n    {assertion}\n"
    (tmp_path / "test_release.py").write_text(test)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "test_release.py"]
    shown = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "exact_match is worse than in the baseline: the pass rate fell from 100% to 77%" in shown
    assert "Row 7 broke in exact_match: Is 6 so?\n    before: Yes\n    now: No" in shown
