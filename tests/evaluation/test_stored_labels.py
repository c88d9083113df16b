import json

import polars as pl
import pytest

import evalkit as ek
from evalkit.evaluation import sources
from tests.support.judging import calling, numbered, said

ROWS = numbered(4).with_columns(ground_truth="response")


def shown(run, name="f1_label"):
    return run.to_polars().get_column(name, default=pl.Series([])).to_list()


def test_a_label_shows_wherever_the_answer_is_the_same_and_outlives_its_run(monkeypatch):
    monkeypatch.setattr(sources, "_BATCH_BYTES", 80)
    first = ek.evaluate(ROWS, ["f1"])
    for row, value in [(0, True), (3, "不通过"), (1, "通过"), (2, True), (2, None)]:
        first.label("f1", row, value)
    assert (shown(first), first.labels("f1")) == ([True, True, None, False], {0: True, 1: True, 3: False})
    first.delete()
    changed = ROWS.with_columns(pl.col("response").replace("Answer 1.", "Another."), note=1).reverse()
    assert shown(ek.evaluate(changed.rename({"query": "Q"}), ["f1"], mapping={"query": "Q"})) == [
        False,
        None,
        None,
        True,
    ]
    answered = ek.evaluate(ROWS.drop("response"), ["f1"], target=lambda query: "Answer 0.")
    assert shown(answered) == [True, None, None, None]


def test_only_what_the_evaluator_reads_can_change_a_labelled_row():
    cites = ek.evaluator(lambda response, order: True, name="cites")
    run = ek.evaluate(ROWS.with_columns(order=1), ["f1", cites])
    for name in ("f1", "cites"):
        run.label(name, 0, False)
    other = ek.evaluate(ROWS.with_columns(order=2, context=pl.lit("New.")), ["f1", cites])
    assert (other.labels("f1"), other.labels("cites")) == ({0: False}, {})
    other = ek.evaluate(ROWS.with_columns(order=1, ground_truth=pl.lit("New.")), ["f1", cites])
    assert (other.labels("f1"), other.labels("cites")) == ({}, {0: False})


@pytest.mark.parametrize("scope", ["turn", "conversation"])
def test_a_tool_calls_id_is_no_part_of_an_answer_and_its_arguments_are(scope):
    def run(arguments, call_id):
        result = said("tool", "Done", tool_call_id=call_id)
        chat = [
            said("user", "Cancel it"),
            calling("cancel", arguments, call_id),
            result,
            said("assistant", "OK"),
        ]
        return ek.evaluate(
            pl.DataFrame({"messages": [json.dumps(chat)]}),
            [ek.evaluator(lambda tool_calls: True, name="n")],
            scope=scope,
        )

    run('{"id": 1}', "a").label("n", 0, False)
    assert (run('{"id": 1}', "b").labels("n"), run('{"id": 2}', "a").labels("n")) == ({0: False}, {})


def test_authors_do_not_overwrite_each_other_and_their_agreement_is_the_ceiling():
    run = ek.evaluate(ROWS, ["f1"])
    for author, values in {"one": [True, 0.2, True, False], "two": ["pass", 0.1, False, None]}.items():
        for row, value in enumerate(values):
            run.label("f1", row, value, author=author, reason=f"Says {author}.")
    assert shown(run) == [True, False, None, False]
    assert run.label_table().filter(row=1).select("author", "label").rows() == [
        ("one", "0.2"),
        ("two", "0.1"),
    ]
    found = ek.agreement(run, "f1").row(0, named=True)
    assert (found["n"], found["people_n"], found["people_agreement"]) == (3, 3, 2 / 3)
    assert "evenly split: 1" in found["note"]
    assert ek.disagreements(run, "f1")["label_reason"].to_list() == ["Says one. Says two.", "Says one."]


def test_the_lowest_score_is_no_pass(endpoint):
    run = ek.evaluate(ROWS, ["fluency"], judge=endpoint.model)
    run.label("fluency", 0, 1)
    assert ek.agreement(run, "fluency")["false_pass"].item() == 1


def test_the_datas_own_labels_stay_and_count_where_none_is_stored():
    run = ek.evaluate(ROWS.with_columns(f1_label=pl.Series(["通过", "通过", "不通过", None])), ["f1"])
    run.label("f1", 0, False)
    assert shown(run) == ["通过", "通过", "不通过", None]
    assert shown(run, "f1_label_stored") == [False, None, None, None]
    assert ek.agreement(run, "f1").select("n", "false_pass").row(0) == (3, 2)


@pytest.mark.parametrize(
    ("row", "value", "message"),
    [
        (4, True, "from 0 to 3"),
        ("1", True, "from 0 to 3"),
        (0, 7, "score from 0 to 1"),
        (0, "pas", "pass, fail"),
    ],
)
def test_a_wrong_label_is_refused(row, value, message):
    with pytest.raises(ek.EvalkitError, match=message):
        ek.evaluate(ROWS, ["f1"]).label("f1", row, value)


def test_a_score_does_not_carry_over_to_another_scale_and_a_pass_does():
    five, ten = (
        ek.evaluator(lambda response: 3, name="n", scale=(0, top), threshold=top / 2) for top in (5, 10)
    )
    run = ek.evaluate(ROWS, [five])
    run.label("n", 0, 4)
    run.label("n", 1, True)
    assert ek.evaluate(ROWS, [ten]).labels("n") == {1: True}
