"""Two runs' answers to the same queries, side by side as text, for a judge to choose between."""

from typing import Any

import polars as pl

from evalkit.analysis.results import Results
from evalkit.analysis.row_fields import as_text, rows_of
from evalkit.data.messages.schema import Scope
from evalkit.errors import DataError

_ASKED = ("history", "query", "media")
# What the judge is shown once if both runs have the same, and otherwise with each answer.
BACKGROUND = ("context", "ground_truth")


def matched_rows(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """The rows of each pair. Of several attempts at one case, the first goes with the first, and so on."""
    old, new = (side.with_columns(nth=pl.int_range(pl.len()).over("identity")) for side in (old, new))
    pairs = old.join(new, on=["identity", "nth"], maintain_order="left")
    if pairs.is_empty():
        raise DataError(
            "The two sides have no query in common. If their rows do correspond, name the id with key=."
        )
    return pairs.select("unit", old_row="row", new_row="row_right")


def side_by_side(
    runs: tuple[Results, Results], pairs: pl.DataFrame, scope: Scope
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The pairs with both answers as text, and the fields that the judge is shown before those."""
    answering = ("messages",) if scope == "conversation" else ("tool_calls", "response")
    sides, failures = [], []
    for run, positions in zip(runs, (pairs["old_row"], pairs["new_row"]), strict=True):
        rows = rows_of(run)
        rows.fields.require(answering[-1], "prefer")
        sides.append(
            rows.read([*(_ASKED if scope == "turn" else ()), *BACKGROUND, *answering], scope)[positions]
        )
        failures.append(
            rows.table.get_column("target_error", default=pl.Series([None] * rows.height))[positions]
        )
    old, new = sides
    # A system prompt that changed is part of what is compared, not of the question.
    shared = [name for name in (*_ASKED, *BACKGROUND) if name in old.columns and name in new.columns]
    shown = old.select(
        pl.when(old[name].eq_missing(new[name]) | (name in _ASKED)).then(name) for name in shared
    )
    if "history" in shared:
        spoken = pl.col("history").list.filter(pl.element().struct.field("role") != "system")
        shown = shown.with_columns(
            pl.when(old["history"].eq_missing(new["history"])).then("history").otherwise(spoken)
        )
    if "media" in shared:
        # Media are read from a column for each kind.
        item = pl.element().struct.field
        urls = {
            name: pl.col("media").list.filter(item("kind") == kind).list.eval(item("url"))
            for name, kind in (("image_url", "image"), ("audio_data", "audio"))
        }
        shown = shown.with_columns(**urls).drop("media")
    texts = {}
    for name, side in zip(("old", "new"), sides, strict=True):
        if "context" in side.columns and "context" in shared:
            side = side.with_columns(pl.when(shown["context"].is_null()).then("context"))
        own = side.select(pl.selectors.by_name("context", *answering, require_all=False))
        texts[name] = pl.Series([_answer(row) for row in own.iter_rows(named=True)], dtype=pl.String)
    failure = pl.coalesce(errors.cast(pl.String).replace("", None) for errors in failures)
    query = old.get_column("query", default=pl.Series([None] * old.height, dtype=pl.String))
    return pairs.with_columns(query=query, **texts, failure=failure), shown


def _answer(fields: dict[str, Any]) -> str:
    given = {name: value for name, value in fields.items() if value}
    return (given["response"].strip() if list(given) == ["response"] else as_text(given)) or "(no answer)"
