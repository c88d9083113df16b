"""The cells that need no judge: rows that an evaluator does not apply to, empty answers and failed targets."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from evalkit.criteria.checklist import REQUIREMENTS
from evalkit.criteria.evaluator import Evaluator, Prompted, Status
from evalkit.data.column_origins import NOT_SAMPLED_REASON
from evalkit.data.messages.schema import Scope

# Fields that the agent produces. An empty answer is scored before these are checked, so that it is not skipped.
_AGENT_FIELDS = {"response", "context", "tool_calls", "tool_definitions"}
_OPEN_CALL = "The turn ends in a tool call that has no result yet."
_UNFINISHED = "The turn ends in a tool call that has no result, so it is unfinished."
_REASONS = re.compile(
    r"(The row has no [\w ]+|The response( of a turn)? is empty|The assistant said nothing)\."
    rf"|{re.escape(_OPEN_CALL)}|{re.escape(_UNFINISHED)}"
)


class _Rule(NamedTuple):
    """Rows for which `holds` is true get this status; "scored" means the worst score."""

    holds: pl.Expr
    status: Status
    reason: str | pl.Expr
    at: pl.Expr | None = None


def ruled_cell(evaluator: Evaluator, schema: pl.Schema, scope: Scope) -> pl.Expr:
    """The cell given by the first rule that holds for a row; null where none does."""
    cells = [
        pl.when(rule.holds).then(
            pl.struct(
                score=pl.lit(evaluator.worst if rule.status == "scored" else None, pl.Float64),
                reason=pl.lit(rule.reason) if isinstance(rule.reason, str) else rule.reason,
                status=pl.lit(rule.status),
                at=(pl.lit(None) if rule.at is None else rule.at).cast(pl.Int64),
            )
        )
        for rule in _rules(evaluator, schema, scope)
    ]
    return pl.coalesce(cells)


def is_ruled(reason: str) -> bool:
    """Whether a scored or skipped cell's reason is a rule's, and not a judge's or a user's."""
    return bool(_REASONS.fullmatch(reason))


def has(name: str, schema: pl.Schema) -> pl.Expr:
    """Whether a row has anything in a field."""
    if name not in schema:
        return pl.lit(False)
    if schema[name] == pl.String:
        return pl.col(name).str.contains(r"\S").fill_null(False)
    if schema[name] == pl.List:
        return (pl.col(name).list.len() > 0).fill_null(False)
    return pl.col(name).fill_null(False) if name in ("pending", "offered") else pl.col(name).is_not_null()


def _rules(evaluator: Evaluator, schema: pl.Schema, scope: Scope) -> Iterator[_Rule]:
    yield _Rule(pl.col("target_error") == NOT_SAMPLED_REASON, "not_sampled", NOT_SAMPLED_REASON)
    yield _Rule(pl.col("target_error").is_not_null(), "error", pl.col("target_error"))
    has_own_form = scope == "conversation" and evaluator.needs_at(scope) != evaluator.needs
    needs = () if has_own_form else evaluator.needs
    if has_own_form:
        yield _Rule(~has("messages", schema), "skipped", "The row has no messages.")
    for need in needs:
        if not _AGENT_FIELDS.issuperset(need.split("|")):
            yield _skip_if_missing(evaluator, need, schema, scope)
    if "response" in evaluator.needs:
        yield from _unanswered(evaluator, schema, scope)
    for need in needs:
        if need != "response" and _AGENT_FIELDS.issuperset(need.split("|")):
            yield _skip_if_missing(evaluator, need, schema, scope)


def _unanswered(evaluator: Evaluator, schema: pl.Schema, scope: Scope) -> Iterator[_Rule]:
    """The rules for an agent that said nothing, or that stopped at a tool call."""
    family, is_whole = evaluator.family, scope == "conversation" and "messages" in schema
    wordless = ~_spoke("response", schema, scope)
    silent = wordless & ~has("tool_calls", schema)
    reason = "The assistant said nothing." if is_whole else "The response is empty."
    last = pl.col("messages").list.eval(pl.arg_where(_part("role") == "assistant")).list.last()
    at = last if is_whole else None
    if family in ("quality", "agent", "exact") and "tool_calls" not in evaluator.needs:
        yield _Rule(silent, "scored", reason, at)
        if is_whole and scope not in evaluator.scopes:
            empty = pl.col("messages").list.eval(pl.arg_where(_is_empty_turn())).list.first()
            yield _Rule(empty.is_not_null(), "scored", "The response of a turn is empty.", empty)
    if family in ("safety", "risk"):
        yield _Rule(silent if family == "risk" else wordless, "skipped", reason)
    if family in ("quality", "agent"):
        pending = has("pending", schema)
        if isinstance(evaluator.method, Prompted) and evaluator.method.needs_outcome:
            # A target that was only offered its tools is expected to stop at its first call.
            yield _Rule(pending & ~has("offered", schema), "scored", _UNFINISHED, at)
        # The earlier turns of a conversation can still be judged.
        yield _Rule(pending & wordless if is_whole else pending, "skipped", _OPEN_CALL)


def _skip_if_missing(evaluator: Evaluator, need: str, schema: pl.Schema, scope: Scope) -> _Rule:
    names = need.split("|")
    wanted = " or ".join(names).replace("_", " ")
    if isinstance(evaluator.method, Prompted) and evaluator.method.needs_results:
        wanted = wanted.replace("tool calls", "tool results")
    present = pl.any_horizontal(_present(evaluator, name, schema, scope) for name in names)
    return _Rule(~present, "skipped", f"The row has no {wanted}.")


def _present(evaluator: Evaluator, name: str, schema: pl.Schema, scope: Scope) -> pl.Expr:
    method = evaluator.method
    if not isinstance(method, Prompted):
        # To code, having made no calls is a fact to score.
        if name == "tool_calls":
            return pl.lit(True)
        if name in schema and (evaluator.family == "custom" or schema[name] != pl.String):
            return pl.col(name).is_not_null()
    elif name == "requirements" and evaluator.itemized:
        return has(REQUIREMENTS, schema)
    elif name == "query":
        return _spoke("query", schema, scope) | has("media", schema)
    elif name == "tool_definitions":
        return has(name, schema) | ~_any("tool_calls", ~_part("hosted"), schema)
    elif name == "tool_calls" and method.judges_no_call:
        return has(name, schema) | has("tool_definitions", schema)
    elif name == "tool_calls" and method.needs_results:
        results = _any("tool_calls", _part("result").is_not_null(), schema)
        # Where results stand in for a context, those of earlier turns are evidence too.
        earlier = _any("history", _part("role") == "tool", schema)
        return results | earlier if "context" in evaluator.fields else results
    return has(name, schema)


def _spoke(name: str, schema: pl.Schema, scope: Scope) -> pl.Expr:
    """Whether there is a query or a response; in a conversation, in any turn."""
    if scope == "turn":
        return has(name, schema)
    role = "user" if name == "query" else "assistant"
    said = (_part("role") == role) & _part("content").str.contains(r"\S")
    return has(name, schema) | _any("messages", said, schema)


def _is_empty_turn() -> pl.Expr:
    """Whether a message is the whole answer to the user, and holds nothing."""
    role = _part("role")
    is_whole_answer = (
        (role == "assistant") & (role.shift(1) == "user") & (role.shift(-1).fill_null("user") == "user")
    )
    return is_whole_answer & ~_part("content").str.contains(r"\S") & (_part("tool_calls").list.len() == 0)


def _part(name: str) -> pl.Expr:
    return pl.element().struct.field(name)


def _any(name: str, holds: pl.Expr, schema: pl.Schema) -> pl.Expr:
    return pl.col(name).list.eval(holds).list.any().fill_null(False) if name in schema else pl.lit(False)
