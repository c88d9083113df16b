import numpy as np
import pytest

import evalkit as ek
from tests.support.scores import results

LANGUAGES = ["zh"] * 50 + ["en"] * 250
BEFORE = [1] * 35 + [0] * 15 + [1] * 184 + [0] * 66
AFTER = [0] * 20 + [1] * 20 + [0] * 10 + [1] * 238 + [0] * 12


def test_comparison_by_a_column_has_a_row_for_each_slice_and_evaluator():
    runs = [results(correct=scores, quality=[4] * 300, language=LANGUAGES) for scores in (BEFORE, AFTER)]
    assert ek.compare(*runs, by="language").select("language", "evaluator", "n", "verdict").rows() == [
        ("en", "correct", 250, "improved"),
        ("zh", "correct", 50, "degraded"),
        ("en", "quality", 250, "inconclusive"),
        ("zh", "quality", 50, "inconclusive"),
    ]


@pytest.mark.parametrize(
    ("column", "name"),
    [
        (LANGUAGES, "c = zh"),
        ([language == "zh" for language in LANGUAGES], "c = True"),
        ([{"user": {"locale": language}} for language in LANGUAGES], "c.user.locale = zh"),
        ([f'{{"locale": "{language}"}}' for language in LANGUAGES], "c.locale = zh"),
        ([["faq", language] for language in LANGUAGES], "c = zh"),
    ],
)
def test_slice_that_moved_against_the_whole_is_named_unasked(column, name):
    before, after = (results(correct=scores, c=column, part=list("abcde") * 60) for scores in (BEFORE, AFTER))
    row = ek.compare(before, after).row(0, named=True)
    assert (row["verdict"], row["slices"]) == ("mixed", [name])
    assert f"the pass rate fell from 70% to 40% where {name} (50 rows)" in row["note"]
    row = ek.compare(after, before).row(0, named=True)
    assert (row["verdict"], row["slices"]) == ("degraded", [name])


def test_search_of_many_slices_names_none_by_chance():
    random = np.random.default_rng(0)
    columns = {f"c{n}": random.integers(0, 10, 400) for n in range(12)}
    before = results(correct=random.random(400) < 0.6, **columns)
    verdicts = [ek.compare(before, results(correct=random.random(400) < 0.75, **columns)) for _ in range(8)]
    assert all(table["slices"].is_null().all() for table in verdicts)


def test_column_that_follows_the_outcome_is_no_slice():
    before, after = ([1, 0] * 100, [0, 1] * 100)
    runs = [
        results(correct=scores, mood=["good" if s else "bad" for s in scores]) for scores in (before, after)
    ]
    assert ek.compare(*runs).select("verdict", "slices").row(0) == ("inconclusive", None)


def test_column_that_only_one_run_has_serves_both():
    runs = results(correct=BEFORE), results(correct=AFTER, language=LANGUAGES)
    assert ek.compare(*runs, by="language")["baseline_pass_rate"].to_list() == [0.736, 0.7]
    assert ek.compare(*reversed(runs), by="language")["candidate_pass_rate"].to_list() == [0.736, 0.7]


def test_column_of_another_type_in_each_run_gives_the_same_slices():
    runs = results(correct=[1] * 20, level=[1, 2] * 10), results(correct=[0] * 20, level=["1", "2"] * 10)
    assert ek.compare(*runs, by="level").select("level", "n").rows() == [("1", 10), ("2", 10)]


@pytest.mark.parametrize("name", ["*", "^a$", "row", "slice", "group", "evaluator"])
def test_column_may_have_any_name(name):
    runs = [results(correct=scores, **{name: LANGUAGES}) for scores in (BEFORE, AFTER)]
    assert ek.compare(*runs)["slices"].to_list() == [[f"{name} = zh"]]
    assert ek.compare(*runs, by=name).to_series(0).to_list() == ["en", "zh"]


def test_row_counts_once_under_each_of_its_tags():
    run = results(correct=[1, 0, 1], tags=[["a", "b", "a"], ["b"], []])
    assert ek.summary(run, by="tags").select("tags", "rows", "pass_rate").rows() == [
        ("a", 1, 1),
        ("b", 2, 0.5),
        (None, 1, 1),
    ]


@pytest.mark.parametrize(
    ("by", "message"), [("langauge", "Did you mean 'language'"), ("query", "600 slices")]
)
def test_slices_that_cannot_be_compared_are_refused(by, message):
    run = results(correct=[1] * 600, language=["en"] * 600)
    with pytest.raises(ek.EvalkitError, match=message):
        ek.compare(run, run, by=by)
