"""`load_traces`: reads an export into turns, then filters and samples them."""

import os
import warnings
from collections.abc import Iterable, Mapping
from datetime import datetime
from hashlib import blake2b
from typing import Any, Literal

import polars as pl

from evalkit.data.fields.matching import listing
from evalkit.data.garbage import collector_paused
from evalkit.data.messages.schema import Scope
from evalkit.data.traces.app_insights_query import AppInsights
from evalkit.data.traces.filters import OneOrMore, TurnFilter, accepted_values, ids_of
from evalkit.data.traces.formats.message_lists import clear_cache
from evalkit.data.traces.span_sources import read_source
from evalkit.data.traces.times import When, resolve_range, shown, to_datetime
from evalkit.data.traces.turns.assembly import TraceExport, assemble
from evalkit.data.traces.turns.conversation_rows import conversation_frame, group_turns, turn_frame
from evalkit.data.traces.turns.traced_turn import TracedTurn
from evalkit.errors import DataError, NoSpansError, NoTrafficError, SettingError, did_you_mean

_SWITCH_ON = """To record message content, set this where the agent runs, then run it again:
  OpenTelemetry: OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY
  Foundry, older OpenTelemetry: OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true
  Older Azure SDKs: AZURE_TRACING_GEN_AI_CONTENT_RECORDING_ENABLED=true
  Agent Framework: ENABLE_SENSITIVE_DATA=true
  Semantic Kernel: SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS_SENSITIVE=true
  OpenLLMetry: TRACELOOP_TRACE_CONTENT=true
  OpenInference: unset OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS
Content may also lie in logs, or in Application Insights' table AppGenAIContent: pass that export as well."""
_ELSEWHERE = (
    "Application Insights has moved content to the table AppGenAIContent, which gave no rows for it. A protected "
    "table looks empty without the role Privileged Monitoring Data Reader. With exported files, pass its export too."
)


def load_traces(
    source: Any,
    scope: Scope = "turn",
    *,
    agent: str | None = None,
    since: When | None = None,
    until: When | None = None,
    ids: str | Iterable[str] | None = None,
    user_id: OneOrMore | None = None,
    release: OneOrMore | None = None,
    environment: OneOrMore | None = None,
    metadata: Mapping[str, Any] | None = None,
    feedback: Literal["up", "down"] | None = None,
    failed: bool | None = None,
    sample: int | None = None,
    seed: int = 0,
) -> pl.DataFrame:
    """Recorded agent interactions, oldest first: one row a turn, or one row a conversation.

    Args:
        source: A file or folder of spans, a list of those, a frame of spans, spans in memory, or an `AppInsights`.
        scope: `"turn"` or `"conversation"`. A conversation is kept whole if any of its turns matches.
        agent: A name, or Foundry's `name:version`. An agent that only works for others gives its own turns.
        since: An age (`"12h"`, `"7d"`, `"3m"`; a month is 30 days), or a date or time, in UTC unless it names a zone.
        until: The same, for the end. Both ends are included, and a bare date is the whole day.
        ids: Trace ids or conversation ids. `"CONVERSATION_ID#2"` is its second turn alone, and `"CONVERSATION_ID#*"`
            the conversation without others of the same trace.
        user_id: One user's id, or several. `release` and `environment` work alike.
        release: The version of the service or the agent.
        environment: Such as "production".
        metadata: Keys of the metadata, each with the value, or a list of the values, to keep.
        feedback: "down" or "up", for the turns that people rated so.
        failed: True for the turns that ended in an error, and False for the others.
        sample: How many rows to keep.
        seed: One seed always picks the same sample.

    Returns:
        `agent`, `time` (the start, in UTC), `latency` (seconds), `trace_id`, `conversation_id`, `messages` (to the
        end of the turn), `tool_definitions`, and `input_tokens` and `output_tokens` (sub-agents' included). At turn
        scope also `turn`, `query`, `response` and `tool_calls`. `feedback` is "up", "down" or null.
        These are there if any row has them: `context` and `retrieved_documents` (the texts and ids left after any
        reranker), `trace_error`, `user_id`, `release`, `environment`, `metadata` (JSON) with a `metadata_KEY` for
        each of its 30 commonest keys, `feedback_comment`, and a `score_NAME` for each recorded score.
    """
    if scope not in ("turn", "conversation"):
        raise SettingError(f"scope must be 'turn' or 'conversation', not {scope!r}.")
    if sample is not None and (isinstance(sample, bool) or not hasattr(sample, "__index__") or sample < 1):
        raise SettingError(f"sample is a number of rows, 1 or more, not {sample!r}.")
    start, end = resolve_range(since, until)
    if isinstance(source, AppInsights) and start is None:
        start, _ = resolve_range("7d", None, now=end)
    accepted = accepted_values(
        metadata, user_id=user_id, release=release, environment=environment, feedback=feedback, failed=failed
    )
    wanted = TurnFilter(
        agent, start, end, None if ids is None else {ids} if isinstance(ids, str) else set(ids), accepted
    )
    with collector_paused():
        try:
            return _rows(source, scope, wanted, sample, seed)
        finally:
            clear_cache()


def _rows(source: Any, scope: Scope, wanted: TurnFilter, sample: int | None, seed: int) -> pl.DataFrame:
    name = str(source) if isinstance(source, str | os.PathLike | AppInsights) else "The source"
    if isinstance(source, AppInsights) and wanted.since:
        export = assemble(read_source(source.rows(wanted.since, wanted.until)))
        if not export.turns and (extent := source.extent()):
            raise NoTrafficError(f"No traces match {wanted}. {_contents(name, *extent)}")
    else:
        export = assemble(read_source(source))
    turns = _turns(export, wanted.agent, name)
    conversations = group_turns([turn for turn in turns if turn.is_recorded])
    chosen = _chosen(turns, wanted, export, name)
    if scope == "turn":
        rows = {f"{turn.conversation_id} {turn.start} {turn.number}": turn for turn in chosen}
        return turn_frame([rows[key] for key in _sampled(list(rows), sample, seed)], conversations)
    keys = sorted({turn.conversation_id for turn in chosen}, key=lambda k: (conversations[k][0].start, k))
    return conversation_frame([conversations[key] for key in _sampled(keys, sample, seed)], conversations)


def _turns(export: TraceExport, agent: str | None, name: str) -> list[TracedTurn]:
    if not export.spans:
        raise NoSpansError(
            f"{name} holds no spans. Traces are read from OTLP JSON, lists of spans, Langfuse, LangSmith, "
            "MLflow, and exports of "
            "Application Insights that keep operation_Id, id, operation_ParentId, timestamp, duration and "
            "customDimensions. For rows of questions and answers, use load."
        )
    if not export.turns:
        raise DataError(
            f"{name} holds {export.spans:,} spans, but none is of an agent or a model call. "
            "Instrument the agent with OpenTelemetry's gen_ai conventions or with OpenInference."
        )
    if agent is None or any(agent in turn.agents for turn in export.turns):
        return export.turns
    return export.turns_of(agent) or export.turns


def _chosen(turns: list[TracedTurn], wanted: TurnFilter, export: TraceExport, name: str) -> list[TracedTurn]:
    matching = [turn for turn in turns if wanted.takes(turn)]
    if not matching:
        agents = export.agents()
        first, last = to_datetime(export.turns[0].start), to_datetime(export.turns[-1].start)
        hint = did_you_mean(wanted.agent, agents) if wanted.agent and wanted.agent not in agents else ""
        hint += wanted.found_instead(turns)
        is_quiet = wanted.ids is None and (wanted.agent is None or wanted.agent in agents)
        error = NoTrafficError if is_quiet else DataError
        raise error(f"No traces match {wanted}. {_contents(name, first, last, agents)}{hint}")
    chosen = [turn for turn in matching if turn.is_recorded]
    is_short = len(chosen) < len(matching)
    elsewhere = f" {_ELSEWHERE}" if is_short and export.lacks_content() else ""
    if not chosen and elsewhere:
        raise DataError(f"{name} has traces, but not their message content.{elsewhere}")
    if not chosen:
        raise DataError(
            f"{name} has traces, but their message content was not recorded, or was cut short. {_SWITCH_ON}"
        )
    if is_short:
        bare = [turn.trace_id for turn in matching if not turn.is_recorded]
        warnings.warn(
            f"{len(bare):,} of {len(matching):,} turns are left out, because their question or answer was "
            f"not recorded, or was cut short. They are in the traces {listing(sorted(set(bare)), 3)}.{elsewhere}",
            stacklevel=4,
        )
    if wanted.ids and (missing := wanted.ids.difference(*map(ids_of, matching))):
        warnings.warn(
            f"No turn that matches has these ids: {listing(sorted(map(str, missing)), 10)}.", stacklevel=4
        )
    return chosen


def _contents(source: str, first: datetime, last: datetime, agents: Iterable[str]) -> str:
    names = listing(sorted(set(filter(None, agents))), 30)
    return f"{source} has traces from {shown(first)} to {shown(last)}, " + (
        f"of the agents: {names}." if names else "which name no agent."
    )


def _sampled(keys: list[str], size: int | None, seed: int) -> list[str]:
    """Ranked by a hash, so that a choice holds across releases, and mostly survives new traces arriving."""
    if size is None:
        return keys
    kept = set(sorted(keys, key=lambda key: blake2b(f"{seed} {key}".encode()).digest())[:size])
    return [key for key in keys if key in kept]
