"""The cells that need no judge: rows that an evaluator does not apply to, empty answers and failed targets."""

from collections.abc import Iterator

import polars as pl

from evalkit.criteria.evaluator import Evaluator, Prompted, Status
from evalkit.data.column_origins import NOT_SAMPLED
from evalkit.data.messages.schema import Scope

# Fields that the agent produces. An empty answer is scored before these are checked, so that it is not skipped.
_AGENT_FIELDS = {"response", "context", "tool_calls", "tool_definitions"}


def ruled_cell(evaluator: Evaluator, schema: pl.Schema, scope: Scope) -> pl.Expr:
    """The cell given by the first rule that holds for a row; null where none does."""
    cells = [
        pl.when(holds).then(
            pl.struct(
                score=pl.lit(evaluator.worst if status == "scored" else None, pl.Float64),
                reason=pl.lit(reason) if isinstance(reason, str) else reason,
                status=pl.lit(status),
            )
        )
        for holds, status, reason in _rules(evaluator, schema, scope)
    ]
    return pl.coalesce(cells)


def has(name: str, schema: pl.Schema) -> pl.Expr:
    """Whether a row has anything in a field."""
    if name not in schema:
        return pl.lit(False)
    if schema[name] == pl.String:
        return pl.col(name).str.contains(r"\S").fill_null(False)
    if schema[name] == pl.List:
        return (pl.col(name).list.len() > 0).fill_null(False)
    return pl.col(name).is_not_null()


def _rules(
    evaluator: Evaluator, schema: pl.Schema, scope: Scope
) -> Iterator[tuple[pl.Expr, Status, str | pl.Expr]]:
    yield pl.col("target_error") == NOT_SAMPLED, "not_sampled", NOT_SAMPLED
    yield pl.col("target_error").is_not_null(), "error", pl.col("target_error")
    if scope == "conversation" and evaluator.needs_at(scope) != evaluator.needs:
        yield ~has("messages", schema), "skipped", "The row has no messages."
        spoke = (_part("role") == "assistant") & (
            _part("content").str.contains(r"\S") | (_part("tool_calls").list.len() > 0)
        )
        yield ~_any("messages", spoke, schema), "scored", "The assistant said nothing."
        return
    for need in evaluator.needs:
        if not _AGENT_FIELDS.issuperset(need.split("|")):
            yield _skip_if_missing(evaluator, need, schema)
    if "response" in evaluator.needs:
        silent = ~has("response", schema) & ~has("tool_calls", schema)
        if evaluator.family in ("quality", "agent", "exact") and "tool_calls" not in evaluator.needs:
            yield silent, "scored", "The response is empty."
        if evaluator.family in ("quality", "agent") and "pending" in schema:
            yield pl.col("pending"), "skipped", "The turn ends in a tool call that has no result yet."
        if evaluator.family in ("safety", "risk"):
            empty = silent if evaluator.family == "risk" else ~has("response", schema)
            yield empty, "skipped", "The response is empty."
    for need in evaluator.needs:
        if need != "response" and _AGENT_FIELDS.issuperset(need.split("|")):
            yield _skip_if_missing(evaluator, need, schema)


def _skip_if_missing(evaluator: Evaluator, need: str, schema: pl.Schema) -> tuple[pl.Expr, Status, str]:
    names = need.split("|")
    wanted = " or ".join(names).replace("_", " ")
    if isinstance(evaluator.method, Prompted) and evaluator.method.needs_results:
        wanted = wanted.replace("tool calls", "tool results")
    present = pl.any_horizontal(_present(evaluator, name, schema) for name in names)
    return ~present, "skipped", f"The row has no {wanted}."


def _present(evaluator: Evaluator, name: str, schema: pl.Schema) -> pl.Expr:
    if not isinstance(evaluator.method, Prompted):
        # To code, having made no calls is a fact to score.
        if name == "tool_calls":
            return pl.lit(True)
        if name in schema and (evaluator.family == "custom" or schema[name] != pl.String):
            return pl.col(name).is_not_null()
    elif name == "query":
        return has("query", schema) | has("media", schema)
    elif name == "tool_definitions":
        return has(name, schema) | ~_any("tool_calls", ~_part("hosted"), schema)
    elif name == "tool_calls" and evaluator.method.needs_results:
        results = _any("tool_calls", _part("result").is_not_null(), schema)
        # Where results stand in for a context, those of earlier turns are evidence too.
        return (
            results | _any("history", _part("role") == "tool", schema)
            if "context" in evaluator.fields
            else results
        )
    return has(name, schema)


def _part(name: str) -> pl.Expr:
    return pl.element().struct.field(name)


def _any(name: str, holds: pl.Expr, schema: pl.Schema) -> pl.Expr:
    return pl.col(name).list.eval(holds).list.any().fill_null(False) if name in schema else pl.lit(False)
