import json
import shutil

import pandas as pd
import polars as pl
import pytest

import evalkit as ek
from evalkit.criteria.presets import CONVERSATIONS, SYNTHETIC_OR_TRACES
from evalkit.data.samples import sample_paths
from evalkit.evaluation import sources
from tests.support.judging import calling, numbered, shown, verdicts

TRICKY = ["42", "007", "1.10", "NA", "null", "12345678901234567890"]


def test_a_run_is_stored_listed_and_opened(make_frame, endpoint):
    frame = make_frame(question=["Why?", "How?"], answer=["Because.", "So."])
    run = ek.evaluate(frame, ["relevance"], judge=endpoint.model, name="first")
    assert run.status == "completed"
    assert run.info.mapping == {"query": "question", "response": "answer"}
    assert run.info.usage["judge"].requests == 2
    assert run.to_polars().columns[:5] == ["question", "answer", "query", "response", "relevance"]
    assert run.to_pandas()["relevance"].tolist() == [5, 5]
    assert ek.open_run(run.id) == ek.open_run("first") == run
    assert ek.runs().select("id", "status", "judge", "rows").rows() == [(run.id, "completed", "judge", 2)]
    assert ek.runs()["scores"][0][0]["mean"] == 5
    assert run.summary().columns[:10] == [
        "evaluator",
        "mean",
        "low",
        "high",
        "pass_rate",
        "pass_low",
        "pass_high",
        "scored",
        "skipped",
        "errors",
    ]


def test_listing_and_opening_create_no_workspace(workspace):
    assert ek.runs().is_empty()
    assert ek.datasets().is_empty()
    assert ek.trends().is_empty()
    with pytest.raises(ek.EvalkitError, match="has no run"):
        ek.open_run("../x")
    assert not workspace.exists()


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_text_is_never_retyped_in_storing_or_export(tmp_path, suffix):
    rows = pl.DataFrame({"answer": TRICKY, "ground_truth": TRICKY, "id": TRICKY, "created_at": "2026-01-02"})
    path = tmp_path / f"rows{suffix}"
    (rows.write_csv if suffix == ".csv" else rows.write_ndjson)(path)
    run = ek.evaluate(path, ["exact_match"])
    assert run.summary()["mean"].item() == 1
    assert run.to_polars().select(rows.columns).equals(rows)
    assert ek.load(run.export(tmp_path / f"out{suffix}")).select(rows.columns).equals(rows)


def test_columns_with_names_that_look_like_patterns_survive():
    rows = pl.DataFrame({"response": ["a"], "ground_truth": ["a"], "^r.*$": [1], "*": [2], "": [3]})
    assert ek.evaluate(rows, ["f1"]).to_polars().row(0)[:5] == rows.row(0)


def test_a_named_pandas_index_is_kept():
    frame = pd.DataFrame({"response": ["a"], "ground_truth": ["a"]}, index=pd.Index(["t-1"], name="ticket"))
    assert ek.evaluate(frame, ["f1"]).to_polars()["ticket"].to_list() == ["t-1"]


def test_errors_make_a_run_partial_and_show_in_its_totals(endpoint, capsys):
    endpoint.refuse(
        "context_length_exceeded", when=lambda body: any(f"Answer {n}" in shown(body) for n in range(5))
    )
    run = ek.evaluate(numbered(10), ["fluency"], judge=endpoint.model)
    assert run.status == "partial"
    assert run.summary().select("pass_rate", "scored", "errors").row(0) == (1, 5, 5)
    assert "5 of 10 scored, 5 errors" in repr(run)
    assert "5 of 10 scored" in run._repr_html_()
    assert "Cells with an error: 5" in capsys.readouterr().err


@pytest.mark.parametrize("rows", [numbered(2).with_columns(context=None), numbered(0)])
def test_a_run_that_scores_nothing_has_failed(endpoint, rows):
    run = ek.evaluate(rows, ["groundedness"], judge=endpoint.model)
    assert run.status == "failed"
    assert run.error
    assert run.summary()["mean"].item() is None


def test_the_preset_says_what_it_left_out_and_why(endpoint):
    run = ek.evaluate(numbered(1).drop("context"), judge=endpoint.model)
    assert "context" in run.info.left_out["groundedness"]
    assert len(run.info.left_out) + len(run.info.measures) == 18
    assert "Left out" in repr(run)


def test_data_without_responses_gets_a_message_and_no_run(endpoint):
    with pytest.raises(ek.EvalkitError, match=r"(?s)needs the field 'response'.*target="):
        ek.evaluate(numbered(1).drop("response"), judge=endpoint.model)
    assert ek.runs().is_empty()


def test_a_row_that_cannot_be_read_stops_the_run_before_any_call(endpoint, monkeypatch):
    monkeypatch.setattr(sources, "_BATCH_BYTES", 200)
    good = json.dumps([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}])
    with pytest.raises(ek.EvalkitError, match="Row 10 "):
        ek.evaluate(pl.DataFrame({"messages": [good] * 9 + ["[1, 2]"]}), ["coherence"], judge=endpoint.model)
    assert not endpoint.requests
    assert ek.runs().is_empty()
    assert ek.datasets().is_empty()


def test_each_source_has_its_preset(endpoint):
    def scored(data, **settings):
        run = ek.evaluate(data, judge=endpoint.model, **settings)
        return run.info.scope, tuple(measure.name for measure in run.info.measures)

    traces = ek.Traces(sample_paths()["traces"])
    assert scored(ek.sample("conversations")) == ("conversation", CONVERSATIONS)
    assert scored(ek.map_fields(ek.sample("conversations"))) == ("conversation", CONVERSATIONS)
    assert len(scored(ek.sample("agent_turns"))[1]) == 18
    assert scored(traces) == ("turn", SYNTHETIC_OR_TRACES)
    assert scored(traces, scope="conversation") == ("conversation", CONVERSATIONS)


def test_recordings_never_call_the_target_and_store_their_dates(endpoint):
    calls = []
    path = sample_paths()["traces"]
    for data, scope in [(ek.sample("conversations"), "conversation"), (ek.Traces(path, since="3650d"), None)]:
        run = ek.evaluate(data, ["coherence"], judge=endpoint.model, target=calls.append, scope=scope)
        assert run.status == "completed"
        assert "not called" in run.info.notes[0]
    assert not calls
    assert run.info.spec["data"]["traces"]["since"].endswith("Z")


def test_several_targets_give_runs_that_are_ready_to_compare():
    rows = numbered(12).rename({"response": "ground_truth"})

    def right(query):
        return query.replace("Question", "Answer")

    def wrong(query):
        return "No idea"

    baseline, candidate = ek.evaluate(rows, ["f1"], target=[wrong, right], name="bot")
    assert (baseline.name, candidate.name) == ("bot (wrong)", "bot (right)")
    assert baseline.dataset == candidate.dataset
    assert ek.compare(baseline, candidate).select("verdict", "n", "paired").row(0) == ("improved", 12, True)


def test_what_the_target_returned_is_judged_whatever_the_mapping(endpoint):
    rows = pl.DataFrame({"Q": ["Why?"], "old": ["Stale answer."], "docs": ["Stale passage."]})
    run = ek.evaluate(
        rows,
        ["groundedness"],
        judge=endpoint.model,
        mapping={"query": "Q", "response": "old", "context": "docs"},
        target=lambda query: {"response": "Fresh answer.", "context": "Fresh passage."},
    )
    assert shown(endpoint.requests[0]).count("Fresh") == 2
    assert "Stale" not in shown(endpoint.requests[0])
    assert run.to_polars().select("old", "response").row(0) == ("Stale answer.", "Fresh answer.")


@pytest.mark.parametrize("lazy", [False, True])
def test_many_batches_give_what_one_gives(endpoint, monkeypatch, lazy):
    endpoint.reply = lambda body: verdicts(body, len(shown(body)) % 5 + 1)
    rows = numbered(30, start=85).with_columns(ground_truth=pl.col("response"))
    whole = ek.score(rows, ["fluency", "f1"], judge=endpoint.model, cache=False)
    monkeypatch.setattr(sources, "_BATCH_BYTES", 400)
    run = ek.evaluate(rows.lazy() if lazy else rows, ["fluency", "f1"], judge=endpoint.model)
    assert len(list(run._folder.path.glob("cells-*"))) > 2
    assert run.to_polars().equals(whole)
    assert run.scan().slice(12, 3).collect().equals(whole.slice(12, 3))


def test_a_dataset_is_versioned_by_content_and_a_run_gives_back_its_rows(tmp_path):
    path, rows = tmp_path / "rows.csv", pl.DataFrame({"answer": ["a"], "ground_truth": ["a"]})
    rows.write_csv(path)
    first, same = ek.evaluate(path, ["f1"]), ek.evaluate(path, ["exact_match"])
    rows.with_columns(answer=pl.lit("b")).write_csv(path)
    changed = ek.evaluate(path, ["f1"])
    assert first.dataset == same.dataset != changed.dataset
    assert first.dataset.to_polars().equals(rows)
    assert ek.evaluate(first.dataset, ["f1"]).summary()["mean"].item() == 1
    assert ek.evaluate(ek.Dataset("rows.csv"), ["f1"]).summary()["mean"].item() == 0
    assert ek.datasets().height == 2
    assert ek.trends("rows").filter(evaluator="f1")["mean"].to_list() == [1, 0, 1, 0]


def test_new_thresholds_make_a_new_run_without_a_call(endpoint):
    endpoint.reply = lambda body: verdicts(body, 4)
    run = ek.evaluate(numbered(3), ["fluency"], judge=endpoint.model)
    strict = run.with_thresholds(fluency=5)
    assert [each.summary()["pass_rate"].item() for each in (run, strict)] == [1, 0]
    assert (run.failures().height, strict.failures("fluency").height) == (0, 3)
    assert strict.spec.evaluators[0].threshold == 5
    assert len(endpoint.requests) == 3


def test_deleting_a_run_can_leave_nothing_of_its_text(endpoint, workspace):
    kept = ek.evaluate(ek.save_dataset(numbered(1), "golden"), ["fluency"], judge=endpoint.model)
    endpoint.reply = lambda body: {"fluency": {"reason": "It quotes something private.", "score": 3}}
    ek.evaluate(numbered(1, start=7), ["fluency"], judge=endpoint.model).delete(cached=True)
    assert not any(b"private" in path.read_bytes() for path in workspace.rglob("*") if path.is_file())
    kept.delete()
    assert ek.runs().is_empty()
    assert ek.datasets()["name"].to_list() == ["golden"]
    assert ek.clear_cache() == 1


def test_the_workspace_ignores_itself_holds_no_key_and_can_move(endpoint, workspace, tmp_path, monkeypatch):
    judge = endpoint.make_model("org/m:7b", api_key="sk-very-secret")
    run = ek.evaluate(numbered(2), ["fluency"], judge=judge, name="评测: a/b")
    run.to_html(workspace / "report.html")
    assert (workspace / ".gitignore").read_text() == "*\n"
    assert not any(b"very-secret" in path.read_bytes() for path in workspace.rglob("*") if path.is_file())
    rows = run.to_polars()
    monkeypatch.setenv("EVALKIT_HOME", str(shutil.move(workspace, tmp_path / "新しい [folder]")))
    assert ek.open_run(run.id).to_polars().equals(rows)


def test_a_workspace_of_a_later_format_is_refused_and_left_alone(workspace):
    ek.save_dataset(numbered(1), "golden")
    (workspace / "format").write_text("99")
    with pytest.raises(ek.EvalkitError, match=r"format 99.*Upgrade evalkit"):
        ek.runs()


def test_a_target_is_never_graded_against_its_own_answer():
    call = json.dumps([{"name": "stock", "arguments": {}}])
    rows = numbered(2).with_columns(tool_calls=pl.lit(call))
    mapping = {"ground_truth": "response", "expected_tool_calls": "tool_calls"}
    run = ek.evaluate(
        rows, ["exact_match", "tool_call_match"], mapping=mapping, target=lambda query: "Wrong."
    )
    assert run.summary()["mean"].to_list() == [0, 0]
    assert run.to_polars().select("ground_truth", "response").row(0) == ("Answer 0.", "Wrong.")


def test_a_target_gains_nothing_by_leaving_a_call_open(endpoint):
    run = ek.evaluate(
        numbered(1), ["task_completion"], judge=endpoint.model, target=lambda query: [calling("stock")]
    )
    assert run.to_polars()["task_completion_status"].item() == "scored"


def test_targets_share_the_budget_and_take_instructions(endpoint):
    judge, targets = (
        endpoint.make_model(price=(100, 100)),
        [endpoint.make_model(n, price=(1, 1)) for n in "ab"],
    )
    runs = ek.evaluate(
        numbered(60), ["fluency"], judge=judge, target=targets, instructions="Be brief.", budget=1
    )
    assert 0.5 < sum(used.cost for run in runs for used in run.info.usage.values()) <= 1
    assert endpoint.requests[0]["messages"][0]["content"] == "Be brief."
    with pytest.raises(ek.EvalkitError, match="Did you mean 'budget'"):
        ek.evaluate(numbered(1), ["fluency"], budgte=1)


def test_an_earlier_answers_scores_and_context_do_not_stand_beside_a_new_one(endpoint):
    rows = numbered(2).select("query", ground_truth="response")
    old = ek.evaluate(
        rows, ["f1", "fluency"], judge=endpoint.model, target=lambda q: {"response": q, "context": "Old."}
    )
    new = ek.evaluate(
        old.to_polars(), ["f1", "relevance"], judge=endpoint.model, target=lambda query: "New."
    ).to_polars()
    assert not {"fluency", "fluency_passed", "context"} & set(new.columns)
    assert new.select("fluency_original", "context_original", "f1").row(0) == (5, "Old.", 0)
    assert "Old." not in shown(endpoint.requests[-1])


def test_columns_that_a_prompt_reads_tell_rows_apart():
    rows = numbered(20).select(text="query", query=pl.lit("Translate"), ground_truth=pl.lit("Yes"))
    run = ek.evaluate(rows, ["f1"], target=lambda query: "Yes", prompt="Translate {{item.text}}")
    assert run.summary()["units"].item() == 20
