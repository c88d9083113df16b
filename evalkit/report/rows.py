"""A row as HTML: its inputs, conversation, media, scores and reasons. None of it needs a script."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import polars as pl
from markupsafe import Markup

from evalkit.analysis.results import Results, RunInfo
from evalkit.analysis.row_fields import as_rows
from evalkit.data.fields.column_paths import Table
from evalkit.data.fields.reading import read_fields
from evalkit.data.identity import IDENTITY
from evalkit.data.messages.schema import Media, Message, Scope
from evalkit.data.messages.turns import pair_calls
from evalkit.report.rendering import macros, readable
from evalkit.report.row_scores import Changes, RowScores, score_renderer
from evalkit.report.selection import POSITION, batches_at
from evalkit.report.shown_columns import SHOWN_FIELDS, TEXTS, repeated_columns
from evalkit.report.text_differences import side_by_side
from evalkit.report.wording import label
from evalkit.translation import duration, tr, translated, trn

_GIST = 160
# Any other column's text folds away when it is longer than this.
_SHORT = 200
# A field's name, text, media and tool calls.
_Part = tuple[str, str | None, Any, Any]


@dataclass
class _ShownMessage:
    role: str
    content: str
    media: list[Media]
    calls: list[dict[str, Any]]
    # The evaluators that found the first fault here.
    faults: list[str]
    scored: bool = False


class _Row(NamedTuple):
    number: int
    title: str
    subtitle: str
    turns: list[_ShownMessage]
    parts: list[_Part]
    tools: list[tuple[str, str]]
    others: list[tuple[str, str]]
    long: list[tuple[str, str]]
    verdicts: RowScores
    # The baseline's answer beside this one.
    compared: str = ""


def _turns(messages: Sequence[Message], faults: Mapping[str, int]) -> list[_ShownMessage]:
    """The conversation, with each tool's result moved to the call that asked for it."""
    calls: list[list[dict[str, Any]]] = [[] for _ in messages]
    moved: dict[int | None, int] = {}
    for call, made_at, result_at in pair_calls(messages):
        # A result with an image stays a message, where the image can be shown.
        result = None if result_at is None or messages[result_at]["media"] else messages[result_at]["content"]
        calls[made_at].append({**call, "result": result})
        if result is not None:
            moved[result_at] = made_at
    blamed: dict[int, list[str]] = {}
    for name, index in faults.items():
        blamed.setdefault(moved.get(index, index), []).append(name)
    return [
        _ShownMessage(
            message["role"], message["content"] or "", message["media"], calls[index], blamed.get(index, [])
        )
        for index, message in enumerate(messages)
        if index not in moved
    ]


def _parts(fields: dict[str, Any], turns: list[_ShownMessage], is_unanswered: bool) -> Iterator[_Part]:
    """The fields that the conversation does not show already."""
    said = "\n\n".join(turn.content for turn in turns if turn.role == "user")
    answered = "\n\n".join(turn.content for turn in turns if turn.role == "assistant" and turn.content)
    query, response = fields.get("query"), fields.get("response")
    media = [item for item in fields.get("media") or () if not any(item in turn.media for turn in turns)]
    if media or (query and query not in said):
        yield "query", query, media, None
    if fields.get("tool_calls") and not any(turn.calls for turn in turns):
        yield "tool_calls", None, None, fields["tool_calls"]
    if is_unanswered:
        yield "response", tr("No answer"), None, None
    elif response and response not in answered:
        yield "response", response, None, None
    if fields.get("expected_tool_calls"):
        yield "expected_tool_calls", None, None, fields["expected_tool_calls"]
    for name in TEXTS:
        if fields.get(name):
            yield name, fields[name], None, None


def _is_unanswered(fields: dict[str, Any], rest: dict[str, Any], scope: Scope) -> bool:
    if scope == "conversation":
        return bool(rest.get("target_error")) and all(
            m["role"] != "assistant" for m in fields.get("messages") or ()
        )
    return "response" in fields and not (fields["response"] or "").strip() and not fields.get("tool_calls")


def _text(value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=_text)
    return trn("{n} byte", "{n} bytes", len(value)) if isinstance(value, bytes) else str(value)


def _row(
    at: int,
    fields: dict[str, Any],
    rest: dict[str, Any],
    faults: Mapping[str, int],
    verdicts: RowScores,
    scope: Scope,
) -> _Row:
    turns = _turns(fields["messages"], faults) if fields.get("messages") else []
    is_unanswered = _is_unanswered(fields, rest, scope)
    parts = list(_parts(fields, turns, is_unanswered))
    others = [(name, _text(value)) for name, value in rest.items() if value is not None]
    spoken = [turn for turn in turns if turn.role != "system" and turn.content]
    lines = [fields.get("query"), fields.get("response")]
    if scope == "conversation" and spoken:
        last = trn(
            "{n} message. Last: {text}", "{n} messages. Last: {text}", len(spoken), text=spoken[-1].content
        )
        lines = [spoken[0].content, last]
    elif len(spoken) > 2 and (same := [turn for turn in spoken if turn.content == fields.get("response")]):
        same[-1].scored = bool(verdicts.detailed)
    lines.insert(1, tr("No answer") if is_unanswered else None)
    title, subtitle = _first_two(chain(lines, _stand_ins(fields, parts, others)))
    tools = [
        (tool["name"], f"{tool['description'] or ''}\n{tool['parameters'] or ''}".strip())
        for tool in fields.get("tool_definitions") or ()
    ]
    short = [pair for pair in others if len(pair[1]) <= _SHORT]
    long = [pair for pair in others if len(pair[1]) > _SHORT]
    return _Row(at + 1, title or tr("No text"), subtitle, turns, parts, tools, short, long, verdicts)


def _stand_ins(fields: dict[str, Any], parts: list[_Part], others: list[tuple[str, str]]) -> Iterator[str]:
    """What a list shows of a row that lacks a query or an answer. Each is named, so it is not taken for one."""
    if calls := fields.get("tool_calls"):
        yield tr("Calls {tools}", tools=", ".join(call["name"] for call in calls))
    named = [(label(field), text) for field, text, _, _ in parts if field not in ("query", "response")]
    yield from (
        tr("{name}: {text}", name=name, text=text[:_GIST]) for name, text in [*named, *others] if text
    )


def _first_two(lines: Iterable[str | None]) -> tuple[str, str]:
    gists = (line[:_GIST] for line in lines if line)
    title = next(gists, "")
    return title, next((gist for gist in gists if gist != title), "")


def _fault_columns(batch: pl.DataFrame, info: RunInfo) -> dict[str, str]:
    """The `NAME_at` columns, each with its evaluator."""
    names = {f"{measure.name}_at": measure.name for measure in info.measures if info.scope == "conversation"}
    return {
        column: name for column, name in names.items() if column in batch and batch[column].dtype.is_integer()
    }


def _split(
    batch: pl.DataFrame, info: RunInfo, columns: Sequence[str] | None
) -> tuple[list[pl.Series], list[pl.Series]]:
    """The rows' fields, and the columns that say something more: all of them, or those of `columns`."""
    ours = {POSITION, *IDENTITY, *(column for each in info.measures for column in each.columns)}
    ours |= _fault_columns(batch, info).keys()
    data = pl.DataFrame([column for column in batch if column.name not in ours])
    matched = as_rows(data, info).fields
    fields = read_fields(data, matched, info.scope, only=SHOWN_FIELDS)
    repeated = repeated_columns(info) | {at for name, at in matched.sources.items() if name in SHOWN_FIELDS}
    if info.target and data.schema.get("latency") == pl.Float64:
        data = data.with_columns(latency=pl.Series(map(duration, data["latency"]), dtype=pl.String))
    if info.target and data.schema.get("target_error") == pl.String:
        errors = [error and translated(error) for error in data["target_error"]]
        data = data.with_columns(target_error=pl.Series(errors, dtype=pl.String))
    table = Table(data)
    others = {
        path: table.get(path)
        for path in (data.columns if columns is None else columns)
        if path not in repeated
    }
    return fields.get_columns(), [values.alias(path) for path, values in others.items() if values is not None]


def _views(
    results: Results, positions: Sequence[int], changes: Changes, columns: Sequence[str] | None
) -> Iterator[tuple[int, _Row]]:
    verdicts = score_renderer(results.info, changes)
    for batch in batches_at(results, positions):
        tables = [
            pl.DataFrame(part).to_dicts() or [{}] * batch.height
            for part in _split(batch, results.info, columns)
        ]
        pointers = {
            name: batch[column].to_list() for column, name in _fault_columns(batch, results.info).items()
        }
        for n, (at, fields, rest, scores) in enumerate(
            zip(batch[POSITION], *tables, verdicts(batch), strict=True)
        ):
            faults = {name: indices[n] for name, indices in pointers.items() if indices[n] is not None}
            row = _row(at, fields, rest, faults, scores, results.info.scope)
            if at in changes.answers:
                answers = changes.answers[at], _answer(fields, results.info.scope)
                row = row._replace(
                    compared=side_by_side(*answers, (tr("Baseline's answer"), tr("New answer")))
                )
            yield at, row


def _answer(fields: dict[str, Any], scope: Scope) -> str:
    """What the target said and called, as text. Of a conversation, that is every message."""
    turn = {"role": "", "content": fields.get("response"), "tool_calls": fields.get("tool_calls")}
    lines = []
    for message in (fields.get("messages") if scope == "conversation" else None) or [turn]:
        lines += [
            tr("Calls {tools}", tools=f"{call['name']} {readable(call['arguments'] or '')}")
            for call in message["tool_calls"] or ()
        ]
        if message["content"] and message["role"] != "system":
            role, text = message["role"], message["content"]
            lines.append(tr("{name}: {text}", name=label(role), text=text) if role else text)
    return "\n".join(lines) or tr("No answer")


def answers_at(results: Results, positions: Sequence[int]) -> dict[int, str]:
    answers: dict[int, str] = {}
    for batch in batches_at(results, positions):
        fields = pl.DataFrame(_split(batch, results.info, ())[0]).to_dicts() or [{}] * batch.height
        answers |= {
            at: _answer(row, results.info.scope) for at, row in zip(batch[POSITION], fields, strict=True)
        }
    return answers


def rendered_rows(
    results: Results,
    positions: Sequence[int],
    changes: Changes | None = None,
    columns: Sequence[str] | None = None,
) -> Iterator[tuple[int, Markup]]:
    """Each row's position and its entry in a list of rows, in the order in which they are stored."""
    listed = macros("rows").listed
    return ((at, listed(row)) for at, row in _views(results, positions, changes or Changes(), columns))


def row_list(entries: Sequence[Markup]) -> Markup:
    return Markup('<div class="ek-box ek-rows">{}</div>').format(Markup().join(entries))


def rows_html(
    results: Results, positions: Sequence[int] | pl.Series, changes: Changes | None = None
) -> Markup:
    """A page of rows, in the order given. Each opens to its detail on a click."""
    found = dict(rendered_rows(results, list(positions), changes))
    return row_list([found[at] for at in positions])


def detail_html(results: Results, position: int, columns: Sequence[str] | None = None) -> Markup:
    """One row, opened. To preview data that has no scores, pass `Results(frame.lazy(), RunInfo())`."""
    ((_, row),) = _views(results, [position], Changes(), columns)
    return Markup(macros("rows").detail(row))


def chat_html(messages: Sequence[Message]) -> Markup:
    """Messages of the one shape as a chat, with tool calls, their results, images and sound."""
    return Markup(macros("rows").chat(_turns(messages, {})))
