import polars as pl
import pytest

import evalkit as ek
from tests.support.judging import said, shown


def items(*met):
    return {
        "checklist": {
            "items": [{"number": n, "reason": "Seen.", "met": m} for n, m in enumerate(met, 1)][::-1]
        }
    }


@pytest.mark.parametrize(
    "written", [["Greets", "Apologises"], '["Greets", "Apologises"]', "1. Greets\r\n- Apologises\n"]
)
def test_each_requirement_gets_a_verdict_in_one_request(endpoint, written):
    endpoint.reply = lambda body: items(True, False)
    rows = pl.DataFrame({"response": ["Hello."], "musts": [written]})
    for _ in ("asked", "cached"):
        run = ek.evaluate(rows, ["checklist"], judge=endpoint.model, mapping={"requirements": "musts"})
        row = run.to_polars().row(0, named=True)
        assert (row["checklist"], row["checklist_passed"]) == (0.5, False)
        assert row["checklist_reason"] == "1 of 2 met. Not met: Apologises (Seen.)"
        assert [tuple(item.values())[:2] for item in row["checklist_items"]] == [
            ("Greets", True),
            ("Apologises", False),
        ]
    (request,) = endpoint.requests
    assert "<<row requirement 2>>\nApologises\n" in shown(request)


def test_a_requirement_that_the_judge_passes_over_is_never_met(endpoint):
    endpoint.reply = lambda body: items(True)
    rows = pl.DataFrame({"response": ["Hi", "Hi", ""], "requirements": ["A\nB", "[]", "A"]})
    scored = ek.score(rows, ["checklist"], judge=endpoint.model)
    assert scored.select("checklist", "checklist_status").rows() == [
        (None, "error"),
        (None, "skipped"),
        (0, "scored"),
    ]


def test_a_conversation_is_checked_as_a_whole_and_can_be_saved(endpoint):
    endpoint.reply = lambda body: items(True)
    chat = [said("user", "Hi"), said("assistant", "Hello"), said("user", "Bye"), said("assistant", "Goodbye")]
    scored = ek.score(
        pl.DataFrame({"messages": [chat], "requirements": [["Greets"]]}), ["checklist"], judge=endpoint.model
    )
    (request,) = endpoint.requests
    assert all(word in shown(request) for word in ("Hello", "Goodbye", "Greets"))
    saved = ek.save_run(scored, ["checklist"], judge=endpoint.model).to_polars()
    assert saved["checklist_items"].to_list() == [
        [{"requirement": "Greets", "passed": True, "reason": "Seen."}]
    ]


@pytest.mark.parametrize("mapping", [None, {"requirements": "checklist"}])
def test_a_column_named_checklist_is_read_and_kept(endpoint, mapping):
    endpoint.reply = lambda body: {"checklist_score": items(True, False)["checklist"]}
    rows = pl.DataFrame({"response": ["Hi"], "checklist": ["A\nB"]})
    options = {"judge": endpoint.model, "mapping": mapping}
    scored, run = ek.score(rows, ["checklist"], **options), ek.evaluate(rows, ["checklist"], **options)
    runs = (
        run,
        ek.evaluate(run, ["checklist"]),
        ek.evaluate(run.spec),
        ek.save_run(scored, ["checklist"], **options),
    )
    for frame in (scored, ek.score(scored, ["checklist"], **options), *(each.to_polars() for each in runs)):
        assert frame.select("checklist", "checklist_score").row(0) == ("A\nB", 0.5)
    tuned = ek.align("checklist", rows, labels=[False], **options)
    assert tuned.alignment.summary()["agreement"].item() == 1


def test_earlier_scores_are_not_taken_for_requirements(endpoint):
    endpoint.reply = lambda body: items(True)
    scored = ek.score(
        pl.DataFrame({"response": ["Hi"], "requirements": ["A"]}), ["checklist"], judge=endpoint.model
    )
    with pytest.raises(ek.EvalkitError, match="needs the field 'requirements'"):
        ek.score(scored.drop("requirements"), ["checklist"], judge=endpoint.model)
