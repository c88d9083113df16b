"""Which columns are the dataset's own, and which a target or an evaluator added."""

from collections.abc import Collection, Iterable

import polars as pl

from evalkit.data.json_values import structure

# JSON text: the further columns that a target returned, each with where the dataset's own was kept, if anywhere.
RETURNED = "target_columns"
# Of a simulated conversation: what the target retrieved in each turn, where `context` has all of it.
CONTEXT_BY_TURN = "context_by_turn"


def score_names(columns: Collection[str]) -> list[str]:
    """The evaluators that have a full set of score columns.

    >>> score_names(["f1", "f1_passed", "f1_reason", "f1_status", "order", "order_status"])
    ['f1']
    """
    known = set(columns)
    return [name for name in columns if {f"{name}_passed", f"{name}_reason", f"{name}_status"} <= known]


def returned_by_target(rows: pl.DataFrame) -> dict[str, str | None]:
    """What RETURNED says, of the columns that the rows still have."""
    if rows.schema.get(RETURNED) != pl.String:
        return {}
    records = filter(lambda record: isinstance(record, dict), map(structure, rows[RETURNED].unique()))
    return {
        name: kept if kept in rows.columns else None
        for record in records
        for name, kept in record.items()
        if name in rows.columns
    }


def without_returned(rows: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """The rows with the dataset's own column, or none, in place of each of these that a target returned."""
    returned = returned_by_target(rows)
    undone = {name: returned[name] for name in names if name in returned}
    own = [rows[kept].alias(name) for name, kept in undone.items() if kept]
    return rows.select(pl.selectors.all() - pl.selectors.by_name(list(undone))).with_columns(own)
