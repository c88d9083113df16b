"""Assembles an export's spans into turns. A turn may lie in several traces, and a trace may hold several turns."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import gcd

from evalkit.data.json_values import structure
from evalkit.data.traces.formats.app_insights import CONTENT_ELSEWHERE
from evalkit.data.traces.formats.azure_threads import thread_runs
from evalkit.data.traces.formats.conventions import agent_name, conversation_id
from evalkit.data.traces.formats.production import SCORE_EVENT, read_circumstances, settle_thumbs
from evalkit.data.traces.spans import Attributes, LogRecord, Span
from evalkit.data.traces.turns.agent_runs import AgentRun, runs, runs_of
from evalkit.data.traces.turns.span_tree import SpanNode, add_tokens, build_trees
from evalkit.data.traces.turns.tool_steps import calls_of, fill_results
from evalkit.data.traces.turns.traced_turn import TracedTurn, turn_of
from evalkit.errors import DataError

_MESSAGES = ("gen_ai.input.messages", "gen_ai.output.messages")
_CONTENT = (
    *_MESSAGES,
    "gen_ai.system_instructions",
    "gen_ai.tool.definitions",
    "gen_ai.prompt",
    "gen_ai.completion",
)


@dataclass
class TraceExport:
    turns: list[TracedTurn]
    trees: list[tuple[list[SpanNode], str]]  # each trace's roots, and its conversation
    spans: int

    def agents(self) -> set[str]:
        inner = {name for roots, _ in self.trees for name, _ in _agents(roots)}
        return inner | {turn.agent for turn in self.turns}

    def turns_of(self, agent: str) -> list[TracedTurn]:
        """The turns in which an agent worked for another, or took over from another."""
        turns: list[TracedTurn] = []
        for roots, named in self.trees:
            if own := [run for name, node in _agents(roots) if name == agent for run in runs_of(node)]:
                turns += _turns_of(
                    own, [node.span for root in roots for node in (root, *root.below())], named
                )
        return _joined(turns)

    def lacks_content(self) -> bool:
        """Whether a span's content was moved to Application Insights' content table, and was not found there."""
        nodes = (node for roots, _ in self.trees for root in roots for node in (root, *root.below()))
        return any(node.span.attributes.get(CONTENT_ELSEWHERE) for node in nodes)


def assemble(records: Iterable[Span | LogRecord]) -> TraceExport:
    traces = spans_by_trace(records)
    turns: list[TracedTurn] = []
    trees = []
    for trace_id, spans in traces.items():
        named = set(map(conversation_id, spans)) - {""}
        conversation = named.pop() if len(named) == 1 else ""
        try:
            roots = build_trees(spans)
            turns += _without_wrappers(list(_turns_of(runs(roots), spans, conversation)))
        except (TypeError, AttributeError, KeyError, IndexError, ValueError, RecursionError) as error:
            raise DataError(
                f"Trace {trace_id} has an attribute in a form that its convention does not allow ({error}). "
                "Correct the instrumentation, or take that trace out of the export."
            ) from error
        trees.append((roots, conversation))
    return TraceExport(_joined(turns), trees, sum(map(len, traces.values())))


def _turns_of(found: list[AgentRun], spans: list[Span], conversation: str) -> Iterator[TracedTurn]:
    """The turns of one trace, each with the circumstances that its own spans and those above it record."""
    by_id = {span.id: span for span in spans}
    for run in found:
        outer = [run.head.span]
        while (parent := by_id.get(outer[0].parent)) and parent not in outer:
            outer.insert(0, parent)
        own = spans if len(found) == 1 else [*outer, *(node.span for node in run.head.below())]
        turn = turn_of(run, conversation)
        turn.circumstances = read_circumstances(outer, own)
        yield turn


def _without_wrappers(turns: list[TracedTurn]) -> list[TracedTurn]:
    """A trace's turns, less any span that lasted around another turn and recorded no work of its own."""

    def wraps(outer: TracedTurn, inner: TracedTurn) -> bool:
        is_around = outer.start <= inner.start and inner.end <= outer.end
        return inner.is_recorded and is_around and outer.question in ("", inner.question)

    return [t for t in turns if t.steps or t.is_recorded or not any(wraps(t, other) for other in turns)]


def _agents(nodes: list[SpanNode], owner: str = "") -> Iterator[tuple[str, SpanNode]]:
    for node in nodes:
        name = (agent_name(node.span) or owner) if node.kind == "agent" else owner
        if name != owner:
            yield name, node
        if node.children:
            yield from _agents(node.children, name)


def spans_by_trace(records: Iterable[Span | LogRecord]) -> dict[str, list[Span]]:
    """Each trace's spans, once each, with the logs and the events that hold their content folded in."""
    spans: dict[tuple[str, str], Span] = {}
    logs: defaultdict[tuple[str, str], list[LogRecord]] = defaultdict(list)
    for record in records:
        if isinstance(record, LogRecord):
            logs[record.trace_id, record.span_id].append(record)
            continue
        record.id = record.id or f"span-{len(spans)}"
        record.trace_id = record.trace_id or "trace"
        known = spans.setdefault((record.trace_id, record.id), record)
        if known is not record:  # exported twice, perhaps once as it started
            known.attributes |= record.attributes
            known.events, known.end = max(known.events, record.events, key=len), max(known.end, record.end)
    _move_scores(spans, logs)
    for key, own in logs.items():
        if span := spans.get(key):
            for log in _distinct_logs(own):
                if not log.name:
                    span.attributes |= log.attributes
                elif log.name != SCORE_EVENT:
                    span.events.append((log.name, log.attributes))
    traces: defaultdict[str, list[Span]] = defaultdict(list)
    for span in thread_runs(list(spans.values())):
        if span.events:
            span.attributes = _from_events(span) | span.attributes
        traces[span.trace_id].append(span)
    return traces


def _move_scores(spans: dict[tuple[str, str], Span], logs: dict[tuple[str, str], list[LogRecord]]) -> None:
    """Feedback comes later, often in a request of its own. It belongs to the response or the trace that it names."""
    logged = (log for own in logs.values() for log in own if log.name == SCORE_EVENT)
    scores = [
        ((log.trace_id, log.span_id), log.attributes) for log in sorted(logged, key=lambda log: log.time)
    ]
    for key, span in spans.items():
        if span.events and (own := [(key, values) for name, values in span.events if name == SCORE_EVENT]):
            scores += own
            span.events = [event for event in span.events if event[0] != SCORE_EVENT]
    if not scores:
        return
    by_response = {span.attributes.get("gen_ai.response.id"): span for span in spans.values()} | {None: None}
    earliest = {span.trace_id: span for span in sorted(spans.values(), key=lambda span: -span.start)}
    for key, values in scores:
        if (
            owner := by_response.get(values.get("gen_ai.response.id"))
            or spans.get(key)
            or earliest.get(key[0])
        ):
            owner.events.append((SCORE_EVENT, values))


def _distinct_logs(logs: list[LogRecord]) -> Iterator[LogRecord]:
    """A span's logs in order. If all are repeated, the span was exported twice; a single repeat is real."""
    if len(logs) == 1:
        yield from logs
        return
    marks = [repr(log) for log in logs]
    left = Counter(marks)
    copies = gcd(*left.values())
    for mark, log in sorted(zip(marks, logs, strict=True), key=lambda pair: pair[1].time):
        if left[mark]:
            left[mark] -= copies
            yield log


def _from_events(span: Span) -> Attributes:
    found: Attributes = {}
    for name, values in span.events:
        body = structure(values.get("gen_ai.event.content"))
        if name in _MESSAGES and isinstance(body, list):  # Azure writes one event a message
            found[name] = [*(found.get(name) or []), *body]
        for holder in (values, body if isinstance(body, dict) else {}):
            found |= {key: holder[key] for key in _CONTENT if key in holder and key not in found}
    return found


def _joined(pieces: list[TracedTurn]) -> list[TracedTurn]:
    """Turns in order of time. A piece that continues an unfinished turn is merged into it."""
    pieces.sort(key=lambda turn: (turn.start, turn.trace_id))
    turns: list[TracedTurn] = []
    by_call: dict[tuple[str, str], list[TracedTurn]] = {}
    by_trace: dict[str, TracedTurn] = {}
    for piece in _without_duplicates(pieces):
        turn = _waiting_for(piece, by_call) or _handed_over(by_trace.get(piece.trace_id), piece)
        if turn:
            _extend(turn, piece)
        else:
            piece.steps[:0] = piece.earlier
            turns.append(turn := piece)
        by_trace[piece.trace_id] = turn
        if turn.answer is None and turn.steps:
            for call in turn.steps[-1].calls:
                for question in {turn.question, ""}:
                    by_call.setdefault((call["id"], question), []).append(turn)
    settle_thumbs([turn.circumstances for turn in turns])
    return turns


def _without_duplicates(pieces: list[TracedTurn]) -> Iterator[TracedTurn]:
    """Drops a lone call that another instrumentation recorded at the same time, in a trace of its own."""
    if len({piece.instrumentation for piece in pieces}) < 2:
        yield from pieces
        return
    running: defaultdict[str, list[TracedTurn]] = defaultdict(list)
    duplicates = set()
    for piece in pieces:
        for words in {piece.question, piece.last_words} - {""}:
            alike = running[words] = [other for other in running[words][-64:] if other.end > piece.start]
            for other in alike:
                copy, kept = (piece, other) if piece.lone_call else (other, piece)
                if (
                    copy.lone_call
                    and other.instrumentation != piece.instrumentation
                    and _is_duplicate(copy, kept)
                ):
                    duplicates.add(copy if kept not in duplicates else None)
            alike.append(piece)
    yield from (piece for piece in pieces if piece not in duplicates)


def _is_duplicate(call: TracedTurn, turn: TracedTurn) -> bool:
    made = {(c["id"], c["name"]) for c in calls_of(turn.steps)}
    same = call.last_words == turn.last_words if call.answer else True
    return (
        same
        and turn.question in call.question
        and all((c["id"], c["name"]) in made for c in calls_of(call.steps))
    )


def _waiting_for(piece: TracedTurn, by_call: dict[tuple[str, str], list[TracedTurn]]) -> TracedTurn | None:
    for message in reversed(piece.given):
        if message["role"] == "tool" and (
            waiting := by_call.get((message["tool_call_id"] or "", piece.question))
        ):
            while waiting and waiting[-1].answer:
                waiting.pop()
            for turn in reversed(waiting[-64:]):
                ids = {turn.conversation_id, piece.conversation_id} - {""}
                if turn.answer is None and len(ids) < 2 and turn.end <= piece.end:
                    return turn
    return None


def _handed_over(turn: TracedTurn | None, piece: TracedTurn) -> TracedTurn | None:
    """The same trace's last turn, if this piece is a retry of it, or the next agent to work on its query."""
    if turn is None or piece.question not in ("", turn.question) or piece.start < turn.end:
        return None
    if turn.conversation_id != piece.conversation_id:
        return None
    builds_on_it = turn.answer and any(m["content"] == turn.answer["content"] for m in piece.given)
    # What looked like an answer was a ReAct action, as the observation in the next request shows.
    builds_on_it = builds_on_it or (len(piece.earlier) > len(turn.steps) and "Action" in turn.last_words)
    return turn if turn.answer is None or builds_on_it else None


def _extend(turn: TracedTurn, piece: TracedTurn) -> None:
    fill_results(turn.steps, piece.given)
    turn.steps += piece.earlier[len(turn.steps) :] + piece.steps
    turn.answer, turn.error, turn.end = piece.answer, piece.error, max(turn.end, piece.end)
    turn.has_output = piece.has_output
    turn.tokens = add_tokens(turn.tokens, piece.tokens)
    turn.definitions += [tool for tool in piece.definitions if tool not in turn.definitions]
    turn.context = list(dict.fromkeys(turn.context + piece.context))
    turn.document_ids = list(dict.fromkeys(turn.document_ids + piece.document_ids))
    turn.circumstances.add(piece.circumstances)
    turn.conversation_id = turn.conversation_id or piece.conversation_id
    turn.traces.append(piece.trace_id)
