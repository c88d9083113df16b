"""What makes a row the same row in another run: its inputs, never its position or its outputs.

Whether a query is generic depends on the other rows, and rows arrive batch by batch. So this module
stores the parts of an identity, and `analysis.units` decides which of them a row needs.
"""

from collections.abc import Collection, Sequence
from hashlib import sha256

import numpy as np
import polars as pl

from evalkit.data.column_origins import TargetRecord, is_simulation, without_returned
from evalkit.data.fields.column_paths import Table
from evalkit.data.fields.matching import match_fields
from evalkit.data.fields.reading import read_fields
from evalkit.data.messages.schema import OR, Scope
from evalkit.errors import SettingError, did_you_mean

KEY = "_row_key"
# What tells rows with one key apart, in the order in which it is tried.
CONTEXT, TRUTH, SYSTEM = "_row_context", "_row_truth", "_row_system"
CONVERSATION = "_row_conversation"
IDENTITY = (KEY, CONTEXT, TRUTH, SYSTEM, CONVERSATION)
# The fields that identity reads.
INPUTS = ("query", "history", "media", "messages", "context", "ground_truth", "conversation_id")
# The fields that make an answer the same answer, whichever evaluator a label is for.
ANSWER: dict[Scope, tuple[str, ...]] = {
    "turn": ("history", "query", "media", "tool_calls", "response"),
    "conversation": ("messages",),
}

_NOTHING = pl.lit(None, pl.String)
_ROLE = pl.element().struct.field("role")


def identify(
    rows: pl.DataFrame, fields: pl.DataFrame, scope: Scope, key: str | None, inputs: Sequence[str] = ()
) -> pl.DataFrame:
    """The identity columns of `rows`, whose fields are `fields`. A part that a row lacks is null.

    `inputs` are the columns that a target's prompt reads. Like the context, they count only where the query
    is missing or generic, so that two prompts which read different columns can still be paired.

    >>> rows = pl.DataFrame({"query": ["Hi", " Hi ", None]})
    >>> identify(rows, rows, "turn", None)[KEY].to_list()
    [8336913914519304502, 8336913914519304502, None]
    """
    conversation = _label(fields["conversation_id"]) if "conversation_id" in fields.columns else _NOTHING
    parts = dict.fromkeys(IDENTITY, _NOTHING)
    if is_simulation(rows.columns):
        parts[KEY] = parts[CONVERSATION] = _label(rows["scenario"])
    else:
        parts = _inputs(rows, fields, scope, inputs) | {CONVERSATION: conversation}
        if scope == "conversation":
            conversation = pl.coalesce(conversation, _label(rows["id"]) if "id" in rows.columns else _NOTHING)
            parts = {name: pl.when(conversation.is_null()).then(part) for name, part in parts.items()}
            parts |= {KEY: pl.coalesce(conversation, parts[KEY]), CONVERSATION: conversation}
    if key is not None:
        if key not in rows.columns:
            raise SettingError(
                f"key={key!r} is not a column. The data has: {', '.join(rows.columns)}."
                + did_you_mean(key, rows.columns)
            )
        parts |= {KEY: _label(rows[key]), CONTEXT: _NOTHING, TRUTH: _NOTHING, SYSTEM: _NOTHING}
    # The index gives constant parts their length when there are no fields at all.
    texts = (fields if fields.width else rows.select(pl.int_range(pl.len()))).with_columns(**parts)
    return pl.DataFrame([_digests(texts[name]) for name in IDENTITY])


def answer_keys(fields: pl.DataFrame, scope: Scope, reads: Collection[str], *, system: bool) -> pl.Series:
    """A hash of each row's question, answer and whatever else an evaluator `reads`. Labels are stored by it.

    The system prompt counts with `system`, and where it may stand in for a context that the row lacks.

    >>> rows = pl.DataFrame({"query": "Hi", "response": ["Hello", "Hello ", "Bye"], "context": ["a", "b", "c"]})
    >>> answer_keys(rows, "turn", ["response"], system=False).to_list()
    ['e295366c00d41868d610255a', 'e295366c00d41868d610255a', '11b208e35b1a1ff8d2c97bf7']
    """
    parts = []
    # Tool definitions are left out: offering one more tool leaves an answer what it was.
    for name in sorted({*ANSWER[scope], *reads}.intersection(fields.columns) - {"tool_definitions"}):
        if name in ("history", "messages"):
            part = _transcript(pl.col(name), _ROLE != "system")
            whole = _transcript(pl.col(name), _ROLE.is_not_null())
            if system:
                part = whole
            elif "context" in reads:
                part = (
                    pl.when(_label(fields["context"]).is_not_null() if "context" in fields else False)
                    .then(part)
                    .otherwise(whole)
                )
        elif name == "media":
            part = _urls(pl.col(name))
        elif name in ("tool_calls", "expected_tool_calls"):
            call = pl.element().struct.field("name", "arguments", *["result"] * (name == "tool_calls"))
            part = _tidy(
                pl.col(name)
                .list.eval(pl.concat_str(call, separator="\x1f", ignore_nulls=True))
                .list.join("\n")
            )
        else:
            part = _label(fields[name])
        parts.append(pl.lit(f"{name}=") + part)
    texts = fields.with_columns(
        _text=pl.concat_str(pl.lit(scope), *parts, separator="\x1e", ignore_nulls=True)
    )
    return pl.Series(
        [sha256(text).hexdigest()[:24] for text in texts["_text"].cast(pl.Binary).to_list()], dtype=pl.String
    )


def _inputs(
    rows: pl.DataFrame, fields: pl.DataFrame, scope: Scope, inputs: Sequence[str]
) -> dict[str, pl.Expr]:
    def text(name: str) -> pl.Expr:
        return _tidy(pl.col(name)) if name in fields.columns else _NOTHING

    def said(name: str, by: pl.Expr) -> pl.Expr:
        return _transcript(pl.col(name), by) if name in fields.columns else _NOTHING

    if scope == "conversation" and "messages" in fields.columns:
        # The assistant's side is what is being scored, so only the user's side is input.
        asked, system = said("messages", _ROLE == "user"), said("messages", _ROLE == "system")
    else:
        # A system prompt is what people change between two runs, so it is no part of the key.
        media = _urls(pl.col("media")) if "media" in fields.columns else _NOTHING
        asked = _joined(said("history", _ROLE != "system"), text("query"), media)
        system = said("history", _ROLE == "system")
    context = text("context")
    if "context" in TargetRecord.of(rows).returned.keys() - set(inputs):
        given = without_returned(rows, ["context"])
        own = read_fields(given, match_fields(given), scope, only=["context"])
        context = _label(own["context"]) if own.width else _NOTHING
    read = [_read(rows, fields, name) for name in sorted(set(inputs) - {"context", "history", "media"})]
    if "sent_prompt" in rows.columns and not inputs:
        # All that a frame from `respond` knows of the columns that its prompt read.
        system = _joined(system, _label(rows["sent_prompt"]))
    # Stored hashes have a blank line between acceptable answers.
    truth = text("ground_truth").str.replace_all(OR, "\n\n", literal=True)
    return {KEY: asked, CONTEXT: _joined(context, *read), TRUTH: truth, SYSTEM: system}


def _read(rows: pl.DataFrame, fields: pl.DataFrame, name: str) -> pl.Expr:
    """What a prompt gets for {{item.NAME}}, marked with that name."""
    table = Table(rows)
    values = fields.get_column(name, default=None)
    if values is None:
        values = table.get(table.find(f"{{{{item.{name}}}}}") or name)
    return _NOTHING if values is None else pl.lit(f"{name}=") + _label(values)


def _transcript(messages: pl.Expr, by: pl.Expr) -> pl.Expr:
    """The chosen messages as text. Call ids are left out, because they are random."""
    part = pl.element().struct.field
    calls = part("tool_calls").list.eval(part("name") + part("arguments")).list.join("\x1f")
    line = _joined(_ROLE, _tidy(part("content")), _urls(part("media")), _tidy(calls))
    return _tidy(messages.list.filter(by).list.eval(line).list.join("\n"))


def _urls(media: pl.Expr) -> pl.Expr:
    return _tidy(media.list.eval(pl.element().struct.field("url")).list.join("\x1f"))


def _joined(*texts: pl.Expr) -> pl.Expr:
    return pl.concat_str(texts, separator="\x1f", ignore_nulls=True).replace("", None)


def _tidy(text: pl.Expr) -> pl.Expr:
    """Text as it is however the file was saved, and null when it is blank."""
    return (
        text.cast(pl.String).str.replace_all("\r\n", "\n", literal=True).str.strip_chars().replace("", None)
    )


def _label(values: pl.Series) -> pl.Expr:
    """Any column as text, so that the id 7 is the same in CSV, in JSON and in a column of floats."""
    if values.dtype.is_nested() or values.dtype == pl.Duration:
        values = pl.Series(
            [None if value is None else str(value) for value in values.to_list()], dtype=pl.String
        )
    elif values.dtype.is_float():
        values = values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return _tidy(pl.lit(values))


def _digests(texts: pl.Series) -> pl.Series:
    """The first 64 bits of each text's SHA-256. Polars' own hash changes between its releases."""
    digests = b"".join([sha256(text).digest()[:8] for text in texts.drop_nulls().cast(pl.Binary).to_list()])
    nulls = pl.repeat(None, len(texts), dtype=pl.UInt64, eager=True).alias(texts.name)
    return nulls.scatter(texts.is_not_null().arg_true(), np.frombuffer(digests, "<u8")) if digests else nulls
