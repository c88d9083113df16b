import json
from datetime import date
from pathlib import Path

import polars as pl
import pytest

import evalkit as ek
from evalkit.widgets.state.data_choices import keep_upload
from evalkit.widgets.state.start_runs import fresh_rows
from tests.widgets.drafts import answered, run_as_shown
from tests.widgets.test_setup_forms import chat_span


@pytest.mark.parametrize("location", ["upload", "disk", "workspace", "notebook"])
def test_rows_come_from_any_place(cells, location):
    cells["rows"] = ek.sample("support").to_pandas()
    places = {
        "upload": keep_upload("../a b.csv", Path("support.csv").read_bytes()),
        "disk": Path("support.csv").absolute(),
        "workspace": ("golden", ek.save_dataset(cells["rows"], "golden").version),
        "notebook": "rows",
    }
    assert run_as_shown(answered("dataset", data=places[location], location=location), cells).info.rows == 30


def test_a_frame_that_was_replaced_is_read_again(cells):
    cells["rows"] = pl.DataFrame({"query": ["Why?"], "said": ["So."]})
    draft = answered("dataset", data="rows", location="notebook")
    draft.dataset.mapping["response"] = "said"
    cells["rows"] = pl.DataFrame({"query": ["Why?"] * 2, "response": ["So.", "No."]})
    assert run_as_shown(draft, cells).info.rows == 2


def test_traces_are_filtered_then_sampled_or_ticked(cells):
    draft = answered("traces", data="traces")
    picked = draft.recordings
    picked.agent, picked.period, picked.since = "order-support", "custom", date(2026, 12, 17)
    picked.sample = 3
    assert len(picked.find(draft.notebook).ids) == 5 and picked.agents == {"order-support", "product-advisor"}
    assert run_as_shown(draft, cells).info.rows == picked.count == 3
    picked.ticked = {picked.listing.ids[4], "filtered out"}
    assert run_as_shown(draft, cells).to_polars()["trace_id"].to_list() == [
        picked.listing.rows.table["trace_id"][4]
    ]


def test_a_table_of_conversations_is_filtered_the_same_way(cells, make_frame):
    chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    times = ["2026-01-01", "2026-02-01", "2026-03-01", "2026-04-01"]
    cells["talks"] = make_frame(messages=[chat] * 4, agent=list("abaa"), time=times)
    draft = answered("agent", "conversation", "conversations", "talks", "notebook")
    vars(draft.recordings).update(agent="a", period="custom", until=date(2026, 3, 1))
    assert run_as_shown(draft, cells).to_polars()["time"].to_list() == [times[0], times[2]]
    draft.recordings.sample = 1
    assert run_as_shown(draft, cells).info.rows == 1


def test_ticked_conversations_are_named_by_their_file(cells):
    draft = answered("agent", "conversation", "conversations", Path("conversations.jsonl").absolute(), "disk")
    draft.recordings.ticked = {1, 3}
    assert "conversations.jsonl" in draft.spec().save("picked.yaml").read_text("utf-8")
    assert ek.datasets().is_empty()
    run = run_as_shown(draft, cells)
    assert (run.info.rows, run.info.data_name) == (2, "conversations (subset)")


def test_a_filtered_file_can_be_read_again_and_a_ticked_one_cannot(cells):
    assert (
        fresh_rows(ek.Spec(ek.Subset("conversations.jsonl", sample=2))) == "conversations.jsonl as it is now"
    )
    assert fresh_rows(ek.Spec(ek.Subset("conversations.jsonl", rows=[2]))) is None


def test_a_table_of_spans_takes_reading_options(cells):
    span = chat_span("a", 1, "Why?", "So.")
    Path("spans.json").write_text(json.dumps({"old": [span, span], "new": [span]}), encoding="utf-8")
    draft = answered("traces")
    draft.recordings.pick("disk", Path("spans.json").absolute())
    draft.recordings.options["key"] = "new"
    run = run_as_shown(draft, cells)
    assert (run.info.rows, run.info.data_name) == (1, "spans.json")
    assert ek.Spec.load(draft.spec().save("spans.yaml")).data == draft.spec().data
