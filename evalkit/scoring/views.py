"""Which parts of a row a judge is shown for an evaluator. Evaluators with the same view share a request."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from evalkit.criteria.checklist import REQUIREMENTS
from evalkit.criteria.evaluator import Evaluator, Prompted
from evalkit.data.messages.schema import Scope
from evalkit.scoring.rules import has

_ASKED = ("history", "query", "media")
# A request depends on the family, never on the evaluators chosen, so that adding one changes no other score.
_FAMILY_FIELDS = {
    "agent": (*_ASKED, "response", "tool_calls", "tool_definitions"),
    "quality": (*_ASKED, "response", "context", "tool_calls", "tool_definitions"),
    "risk": (*_ASKED, "response", "context", "tool_calls"),
    "safety": (*_ASKED, "response"),
}
# The ground truth has a request of its own, where it cannot sway other scores.
_WITH_GROUND_TRUTH = (*_ASKED, "response", "ground_truth")
# A conversation's messages hold these fields of each of its turns.
_IN_MESSAGES = frozenset({"messages", *_ASKED, "response", "tool_calls"})


class View(NamedTuple):
    fields: tuple[str, ...]
    # Of "query", "response" and "tool_calls", those that are shown of `messages`. None shows all of it.
    parts: frozenset[str] | None = None

    def of(self, fields: pl.DataFrame) -> pl.DataFrame:
        """The fields that are shown. A hidden message keeps its place, with null for its content."""
        shown = fields.select(name for name in self.fields if name in fields.columns)
        if "messages" not in shown.columns:
            return shown
        for name in {"tool_calls", "media"}.intersection(shown.columns):
            # The column is shown only where the messages lack what it holds.
            held = pl.col("messages").list.eval(pl.element().struct.field(name).list.len()).list.sum()
            shown = shown.with_columns(pl.when(held == 0).then(name))
        if self.parts is None:
            return shown
        roles = {"query": "user", "response": "assistant", "tool_calls": "tool"}
        message = pl.element().struct
        is_shown = message.field("role").is_in([roles[part] for part in self.parts])
        hidden = message.with_fields(
            *(pl.when(is_shown).then(pl.field(name)).alias(name) for name in ("content", "media")),
            pl.field("tool_calls").list.head(0) if "tool_calls" not in self.parts else pl.field("tool_calls"),
        )
        return shown.with_columns(pl.col("messages").list.eval(hidden))


def views_of(evaluator: Evaluator, scope: Scope, schema: pl.Schema) -> Iterator[tuple[View, pl.Expr]]:
    """Each view of a judged evaluator, with a mask of the rows that get it."""
    rest = pl.lit(True)
    for fields, condition in _turn_views(evaluator, scope):
        holds = has(condition, schema) if condition else pl.lit(True)
        yield _at_scope(fields, scope), rest & holds
        rest &= ~holds


def fields_read(evaluator: Evaluator, scope: Scope) -> set[str]:
    """Every field that can reach an evaluator."""
    if not isinstance(evaluator.method, Prompted):
        return set(evaluator.fields)
    shown = {name for view, _ in views_of(evaluator, scope, pl.Schema()) for name in view.fields}
    return {"requirements" if name == REQUIREMENTS else name for name in shown}


def _turn_views(evaluator: Evaluator, scope: Scope) -> Iterator[tuple[tuple[str, ...], str | None]]:
    """The fields of each view, and the field that a row must have to get it. The first that fits is used."""
    reads = evaluator.fields
    if evaluator.family not in _FAMILY_FIELDS:
        yield (*sorted(reads), *(("media",) if "query" in reads else ())), None
        return
    family = _FAMILY_FIELDS[evaluator.family]
    if evaluator.itemized:
        yield (*family, REQUIREMENTS), None
        return
    if "ground_truth" in reads:
        yield _WITH_GROUND_TRUTH, "ground_truth"
    # An evaluator that does not read the response is not sent it, so the same inputs keep their score.
    if "response" not in reads and "tool_calls" not in reads:
        yield ("query", "context") if scope == "conversation" else (*_ASKED, "context"), None
        return
    if "response" not in reads and scope == "turn":
        # Where no call was made, only the response tells asking for details from pretending to act.
        yield tuple(name for name in family if name != "response"), "tool_calls"
    yield family, None


def _at_scope(fields: tuple[str, ...], scope: Scope) -> View:
    held = _IN_MESSAGES.intersection(fields)
    if scope == "turn" or not held:
        return View(fields)
    parts = None if held & {"messages", "history"} else held - {"media"} or frozenset({"query"})
    return View(("messages", *(name for name in fields if name not in held - {"tool_calls", "media"})), parts)
