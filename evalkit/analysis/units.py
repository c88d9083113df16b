"""Row identity across runs, and the independent units (groups of related rows) that statistics count."""

from collections.abc import Iterable, Sequence

import polars as pl

from evalkit.data.column_origins import is_simulation
from evalkit.data.identity import CONTEXT, CONVERSATION, IDENTITY, KEY, SYSTEM, TRUTH
from evalkit.errors import SettingError, did_you_mean


def require_columns(rows: pl.LazyFrame, names: Iterable[str], argument: str) -> None:
    """Raise unless the rows have every column that the user named in `argument`."""
    known = [name for name in rows.collect_schema().names() if name not in IDENTITY]
    for name in names:
        if not isinstance(name, str):
            raise SettingError(f"{argument}= takes the name of a column, not a {type(name).__name__}.")
        if name not in known:
            raise SettingError(
                f"{argument}={name!r} is not a column. The rows have: {', '.join(known)}."
                + did_you_mean(name, known)
            )


def units(runs: Sequence[pl.LazyFrame], cluster: str | None = None) -> list[pl.DataFrame]:
    """For each run, every row's `identity` (null without inputs) and `unit`.

    Runs are resolved together, so a query that is generic in one of them is generic in all.
    """
    parts = [rows.select(IDENTITY).collect() for rows in runs]
    found = []
    for rows, part, identity in zip(runs, parts, _identities(parts), strict=True):
        table = part.with_columns(identity=identity).with_columns(
            unit=pl.coalesce("identity", pl.int_range(pl.len(), dtype=pl.UInt64))
        )
        if part[CONVERSATION].count():
            # A conversation is all its inputs: its repeats are one unit, yet a shared "Hi" joins none.
            whole = pl.col("unit").unique().sum().over(CONVERSATION)
            table = table.with_columns(
                unit=pl.when(pl.col(CONVERSATION).is_null()).then("unit").otherwise(whole)
            )
        if cluster is not None:
            require_columns(rows, [cluster], "cluster")
            given = rows.select(pl.when(pl.col(cluster).is_not_null()).then(pl.col(cluster).hash()))
            table = table.with_columns(unit=pl.coalesce(given.collect().to_series(), "unit"))
        found.append(table.select("identity", "unit"))
    return found


def is_collapsed(rows: pl.LazyFrame, identities: pl.DataFrame) -> bool:
    """Whether rows share identities so often that what tells them apart may be in another column."""
    identity = identities["identity"]
    distinct = identity.drop_nulls().n_unique() + identity.null_count()
    names = rows.collect_schema().names()
    attempts = rows.select(pl.col("attempt").n_unique()).collect().item() if "attempt" in names else 1
    return 2 * distinct * attempts < identities.height and not is_simulation(names)


def _identities(parts: list[pl.DataFrame]) -> list[pl.Series]:
    """The key, refined by each detail in turn wherever rows of one run share it and differ in that detail."""
    if all(part[KEY].drop_nulls().n_unique() == part.height for part in parts):
        return [part[KEY] for part in parts]
    table = pl.concat([part.with_columns(run=pl.lit(index, pl.UInt32)) for index, part in enumerate(parts)])
    for detail in (CONTEXT, TRUTH, SYSTEM):
        # A detail that one run lacks altogether could only keep its rows from being paired.
        if not all(part[detail].count() for part in parts):
            continue
        value = pl.col(detail).fill_null(0)
        generic = table.group_by(KEY, "run").agg(varies=value.min() != value.max()).filter("varies")[KEY]
        needed = (
            pl.col(KEY).is_in(generic.implode()).fill_null(detail != SYSTEM) & pl.col(detail).is_not_null()
        )
        if detail == TRUTH:
            # With no other input, a ground truth that recurs is a class label, and says nothing of the input.
            labels = table.filter(pl.col(KEY).is_null()).filter(pl.len().over(TRUTH, "run") > 1)[TRUTH]
            needed &= pl.col(KEY).is_not_null() | ~pl.col(TRUTH).is_in(labels.drop_nulls().implode())
        table = table.with_columns(
            pl.when(needed).then(pl.struct(KEY, detail).hash()).otherwise(KEY).alias(KEY)
        )
    return [table.filter(run=index)[KEY] for index in range(len(parts))]
