"""Which columns a row shows beside its fields and scores."""

import json
from collections.abc import Collection, Iterable, Sequence

import polars as pl
import polars.selectors as cs

from evalkit.analysis.results import Results, RunInfo
from evalkit.analysis.slices import FEW_VALUES
from evalkit.analysis.units import require_columns
from evalkit.data.column_origins import ATTEMPT, FINAL_STATE, RETURNED, TargetRecord, is_simulation
from evalkit.data.fields.column_paths import column_in, paths_in
from evalkit.data.fields.placeholders import names_in
from evalkit.data.identity import IDENTITY

TEXTS = ("ground_truth", "context", "retrieved_documents", "retrieval_ground_truth")
# The fields that have a place of their own in a row.
SHOWN_FIELDS = {"query", "response", "messages", "media", "image_url", "audio_data", *TEXTS}
SHOWN_FIELDS |= {"tool_calls", "expected_tool_calls", "tool_definitions"}

_RECORDED = (ATTEMPT, "sent_prompt", "target_error", "latency", "input_tokens", "output_tokens", FINAL_STATE)
_PREVIEW = 2_000
_GROUPING = ("conversation_id", "trace_id")
_SIMULATED = ("scenario", "repeat", "turns", "stop_reason")
_SCORE_DETAILS = ("items", "spread", "unstable")


def repeated_columns(info: RunInfo) -> set[str]:
    """The columns that tell a reader nothing: evalkit's own records, and those that a field was copied from."""
    # Where a field was read from is that field over again, unless a target has since written it.
    unchanged = SHOWN_FIELDS - ({"response", "context"} if info.target else set())
    sources = {
        f"{name}_original" if at == name else at for name, at in info.mapping.items() if name in unchanged
    }
    return {"row_scope", RETURNED, *IDENTITY, *sources}


def read_by(results: Results, evaluators: Iterable[str]) -> list[str]:
    """The columns or paths that these evaluators read, apart from SHOWN_FIELDS."""
    info, columns = results.info, results.rows.collect_schema().names()
    # A run of format 1 did not record what each evaluator read, but its mapping has what any did.
    fields = [field for name in evaluators for field in info.reads.get(name, info.mapping)]
    sources = [info.mapping.get(field, field) for field in fields if field not in SHOWN_FIELDS]
    return _present((path for source in sources for path in paths_in(source, columns)), columns)


def used_columns(results: Results, asked: Sequence[str] = (), grouped: Sequence[str] = ()) -> list[str]:
    """The columns or paths that the evaluation read, wrote or `grouped` by, and those `asked` for."""
    info, columns = results.info, results.rows.collect_schema().names()
    require_columns(
        results.rows,
        [path for path in asked if not isinstance(path, str) or not column_in(path, columns)],
        "columns",
    )
    names = [measure.name for measure in info.measures]
    records = results.rows.select(cs.by_name(RETURNED, require_all=False)).unique()
    returned = TargetRecord.of(pl.concat([results.rows.head(0), records], how="diagonal").collect()).returned
    prompted = [
        name.removeprefix("item.")
        for name in names_in(json.dumps(info.spec.get("target"), ensure_ascii=False))
    ]
    used = [
        *read_by(results, names),
        *(path for path in prompted if path not in SHOWN_FIELDS),
        *_GROUPING,
        *(_SIMULATED if is_simulation(columns) else ()),
        *(_RECORDED if info.target else ()),
        *returned,
        *(f"{name}_{detail}" for name in names for detail in _SCORE_DETAILS),
        *(stored.column for stored in results.labels.values()),
    ]
    return _present([*used, *grouped, *asked], columns)


def category_columns(results: Results) -> list[str]:
    """The columns with a few repeated values, by which a breakdown makes sense."""
    hidden = repeated_columns(results.info) | SHOWN_FIELDS | set(_RECORDED)
    hidden |= {column for measure in results.info.measures for column in measure.columns}
    rows = (
        results.rows.head(_PREVIEW)
        .drop(cs.by_name(hidden, require_all=False) | cs.float() | cs.nested())
        .collect()
    )
    return [column.name for column in rows if 1 < column.n_unique() <= min(FEW_VALUES, rows.height / 2)]


def _present(paths: Iterable[str], columns: Collection[str]) -> list[str]:
    return [path for path in dict.fromkeys(paths) if column_in(path, columns)]
