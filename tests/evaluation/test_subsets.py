import polars as pl
import pytest

import evalkit as ek


@pytest.fixture
def table():
    return pl.DataFrame(
        {
            "conversation_id": list("aabbcc"),
            "agent": list("xxyyxx"),
            "time": [f"2026-0{month}-01" for month in (1, 1, 2, 2, 3, 3)],
            "query": [f"Question {n}?" for n in range(6)],
            "response": "Yes",
            "ground_truth": "Yes",
        }
    )


def ids(run):
    return "".join(run.to_polars()["conversation_id"])


@pytest.mark.parametrize(
    ("conditions", "kept"),
    [({"agent": "x"}, "aacc"), ({"since": "2026-02-01", "agent": "x"}, "cc"), ({"rows": (2, 0)}, "ab")],
)
def test_a_subset_of_a_file_is_named_in_its_spec(table, tmp_path, conditions, kept):
    table.write_csv(path := tmp_path / "talks.csv")
    spec = ek.Spec(ek.Subset(path, **conditions), ["f1"])
    assert ek.Spec.load(spec.save(tmp_path / "spec.yaml")).data == spec.data
    assert ids(ek.evaluate(spec)) == kept and ek.datasets()["name"].to_list() == ["talks (subset)"]


def test_turns_are_joined_before_conversations_are_chosen(table):
    run = ek.evaluate(ek.Subset(table, rows=[1]), ["f1"], scope="conversation")
    assert ids(run) == "b" and run.to_polars()["messages"].list.len().item() == 4


def test_a_sample_repeats_and_is_no_new_version_of_its_dataset(table):
    subset = ek.Subset(ek.save_dataset(table, "golden"), sample=3)
    first, second = (ek.evaluate(subset, ["f1"]).info for _ in range(2))
    assert first.rows == 3 and first.data_version == second.data_version
    assert ek.Dataset("golden").to_polars().height == 6


@pytest.mark.parametrize(("conditions", "said"), [({"rows": [6]}, "no row 6"), ({"sample": 0}, "1 or more")])
def test_a_wrong_condition_is_refused(table, conditions, said):
    with pytest.raises(ek.EvalkitError, match=said):
        ek.evaluate(ek.Subset(table, **conditions), ["f1"])
