"""Which columns are the dataset's own, and which a target added."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from evalkit.data.fields.column_paths import column_in, with_paths
from evalkit.data.json_values import structure, to_json

# The column that holds a TargetRecord as JSON text, so that the record survives any file format.
RETURNED = "target_columns"
# Which of the target's attempts at a row this is, from 1.
ATTEMPT = "attempt"
# Of a row that a run with a margin did not take: each score's reason, and the `target_error`.
NOT_SAMPLED_REASON = "Not sampled: the run reached its margin without this row."
# What a target's tear-down returned, and what the dataset says that it should be.
FINAL_STATE, EXPECTED_STATE = "final_state", "expected_state"
# Of a simulated conversation: what the target retrieved in each turn, where `context` has all of it.
CONTEXT_BY_TURN = "context_by_turn"


@dataclass(frozen=True)
class TargetRecord:
    """What `respond` did to a frame, beyond adding its usual columns."""

    # The further columns that the target returned, each with where the dataset's own is kept, if anywhere.
    returned: Mapping[str, str | None] = field(default_factory=dict)
    # The mapping that `respond` was given.
    mapping: Mapping[str, str | None] = field(default_factory=dict)
    # Where each mapped field is now. One that the target's answer superseded is left out.
    sources: Mapping[str, str | None] = field(default_factory=dict)
    # The model was offered tools that nobody runs, so it could not finish its calls.
    offer_tools: bool = False

    @classmethod
    def of(cls, table: pl.DataFrame) -> "TargetRecord":
        """The record in a frame, which may be several frames joined. Columns that are gone are left out."""
        cells = table[RETURNED].unique(maintain_order=True) if table.schema.get(RETURNED) == pl.String else ()
        written = {k: v for cell in map(structure, cells) if isinstance(cell, dict) for k, v in cell.items()}
        returned = {
            name: kept if kept in table.columns else None
            for name, kept in written.items()
            if name in table.columns
        }
        return cls(
            returned, written.get("_mapping", {}), written.get("_sources", {}), "_offer_tools" in written
        )

    def after_moving(self, moved: Mapping[str, str]) -> "TargetRecord":
        """The record once these columns have been renamed."""

        def follow(path: str) -> str:
            name = column_in(path, moved)
            return moved[name] + path.removeprefix(name) if name else path

        return replace(
            self, sources={name: to and with_paths(to, follow) for name, to in self.sources.items()}
        )

    def add_to(self, columns: pl.DataFrame) -> pl.DataFrame:
        """The columns, and the record if it has anything to say."""
        notes = {f"_{name}": value for name, value in vars(self).items() if value and name != "returned"}
        written = {**self.returned, **notes}
        return columns.with_columns(pl.lit(to_json(written)).alias(RETURNED)) if written else columns


def has_answers(table: pl.DataFrame) -> bool:
    """Whether `respond` or `simulate` made this frame."""
    return {"messages", "target_error"} <= set(table.columns)


def is_from_traces(columns: Collection[str]) -> bool:
    """Whether `load_traces` made these rows."""
    return {"trace_id", "agent", "messages"} <= set(columns)


def is_traced(columns: Collection[str]) -> bool:
    """Whether `load_traces` made these rows, and no target has answered them since."""
    return is_from_traces(columns) and "target_error" not in columns


def is_simulation(columns: Collection[str]) -> bool:
    """Whether `simulate` made these rows. A dataset's own `scenario` column is often just a category."""
    return {"scenario", "repeat", "stop_reason"} <= set(columns)


def without_returned(table: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """The frame with the dataset's own column, or none, in place of each of these that a target returned."""
    returned = TargetRecord.of(table).returned
    undone = {name: returned[name] for name in names if name in returned}
    own = [table[kept].alias(name) for name, kept in undone.items() if kept]
    return table.select(pl.selectors.all() - pl.selectors.by_name(list(undone))).with_columns(own)
