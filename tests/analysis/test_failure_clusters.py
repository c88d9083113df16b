import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

import evalkit as ek
from evalkit.analysis import failure_clusters
from evalkit.analysis.clustering import find_groups
from tests.support.scores import results

THINGS = ["jacket", "tent", "boots", "stove", "lantern", "backpack"]
FAULTS = {
    "refund": (
        "When is the refund for my {} paid?",
        "It gives a refund deadline that the policy contradicts.",
    ),
    "warranty": ("Is my torn {} under warranty?", "It invents a lifetime warranty."),
    "运费": ("寄{}的运费是多少？", "运费金额与资料不符。"),
}


def failing(times=1):
    """Three kinds of failure, six rows each, between rows that pass."""
    rows = [
        (kind, query.format(thing), why) for kind, (query, why) in FAULTS.items() for thing in THINGS
    ] * times
    kinds, queries, reasons = (list(np.repeat(column, 2)) for column in zip(*rows, strict=True))
    scored = results(quality=[1, 5] * len(rows), query=queries)
    return replace(scored, rows=scored.rows.with_columns(quality_reason=pl.Series(reasons))), np.array(kinds)


@pytest.mark.parametrize(("method", "times"), [("words", 1), ("words", 50), ("embeddings", 1)])
def test_kinds_of_failure_are_found_and_lie_apart_on_the_map(method, times):
    scored, kinds = failing(times)
    table = ek.clusters(scored, method=method)
    assert sorted(kind for rows in table["rows"] for kind in set(kinds[rows])) == sorted(FAULTS)
    points = table.explode("rows", "x", "y")
    assert sorted(points["rows"]) == list(range(0, len(kinds), 2))
    places, centres = points["x", "y"].to_numpy(), np.array([table[axis].list.mean() for axis in "xy"]).T
    nearest = np.linalg.norm(places[:, None] - centres, axis=2).argmin(axis=1)
    assert (nearest + 1 == points["cluster"].to_numpy()).all()


def test_cluster_is_named_by_its_own_words_and_shows_typical_rows():
    scored, kinds = failing()
    for cluster in ek.clusters(scored, method="words").iter_rows(named=True):
        kind = kinds[cluster["rows"][0]]
        assert cluster["name"].startswith("quality: ") and kind in cluster["name"]
        assert cluster["typical"] == cluster["rows"][:3] and all(kind in text for text in cluster["examples"])


@pytest.mark.parametrize("count", [1, 2, 3, 30])
@pytest.mark.parametrize("query", [None, "The same question"])
def test_few_equal_or_textless_failures_make_one_cluster(count, query):
    table = ek.clusters(results(correct=[0] * count, query=[query] * count), method="words")
    assert table["size"].to_list() == [count] and table["x"][0].is_finite().all()


def test_few_texts_that_fail_often_each_make_a_cluster():
    queries = ["Where is my refund?", "Is the tent waterproof?", "Reset my password"] * 10
    assert ek.clusters(results(correct=[0] * 30, query=queries), method="words")["size"].to_list() == [10] * 3


def test_errors_and_passes_are_not_failures():
    table = ek.clusters(results(correct=[1, "Timed out.", "skipped"], words=[1, 2, 3]))
    assert table.is_empty() and "name" in table.columns


def test_evaluators_can_be_chosen():
    scored = results(correct=[0, 1, 1], harm=[0, 7, 0])
    assert ek.clusters(scored, evaluators="harm", method="words").select("evaluators", "rows").row(0) == (
        ["harm"],
        [1],
    )


def test_sampling_past_the_limit_is_stated(monkeypatch):
    monkeypatch.setattr(failure_clusters, "MOST_FAILURES", 10)
    table = ek.clusters(failing()[0], method="words")
    assert table["size"].sum() == 10 and "10 of the 18" in table["note"][0]


def test_model_sees_each_clusters_typical_rows_and_adds_its_reading(endpoint):
    def reply(body):
        return {"diagnosis": json.loads(body["messages"][-1]["content"])[0]["reason"], "advice": "Mend it."}

    endpoint.reply = reply
    table = ek.clusters(failing()[0], endpoint.model, method="words")
    assert len(endpoint.requests) == 3 and set(table["advice"]) == {"Mend it."}
    assert all(row["diagnosis"] in row["examples"][0] for row in table.iter_rows(named=True))


def test_refused_diagnosis_keeps_the_clusters(endpoint):
    endpoint.refuse("content_filter")
    table = ek.clusters(failing()[0], endpoint.model, method="words")
    assert table["diagnosis"].to_list() == [None] * 3 and "content filter" in table["note"][0]


def test_groups_are_a_cut_of_wards_tree():
    vectors = np.random.default_rng(0).standard_normal((80, 5), dtype=np.float32)
    groups = find_groups(vectors, 12)
    reference = fcluster(linkage(vectors, "ward"), groups.max() + 1, "maxclust")
    assert len(set(zip(groups, reference, strict=True))) == groups.max() + 1 > 1


def test_overlap_figures_are_shown_but_name_no_cluster():
    rows = pl.DataFrame({"query": [f"Refund {thing}" for thing in THINGS], "response": "No", "ideal": "Yes"})
    table = ek.clusters(ek.evaluate(rows, ["f1"]), method="words")
    assert "recall" not in " ".join(table["name"]) and "recall 0%" in table["examples"][0][0]


def test_the_embedded_judges_stock_words_name_no_cluster():
    reasons = [
        "Not supported: “Refunds” Closest passage: “Refunds”",
        "This reads as violent content: “Punch”",
    ]
    scored = results(quality=[1] * 8, query=["Hi"] * 8)
    rows = scored.rows.with_columns(quality_reason=pl.Series(reasons * 4))
    scored = replace(scored, rows=rows, info=replace(scored.info, judges={"quality": "embedded"}))
    assert set(ek.clusters(scored, method="words")["name"]) == {"quality: refunds", "quality: punch"}
