"""A trace as a tree of agents, chains, model calls and tools, in which each model call counts once."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from evalkit.data.limits import MAX_DEPTH
from evalkit.data.messages.inline_steps import without_inline_steps
from evalkit.data.messages.schema import Message
from evalkit.data.messages.turns import last_turn, said
from evalkit.data.traces.formats import span_messages
from evalkit.data.traces.formats.chain_payloads import plain_input, plain_output
from evalkit.data.traces.formats.conventions import SpanKind, kind_of, tokens
from evalkit.data.traces.spans import Span
from evalkit.errors import DataError

Tokens = tuple[int | None, int | None]  # input and output
UNKNOWN: Tokens = (None, None)
T = TypeVar("T")


class ChatInput(NamedTuple):
    history: list[Message]
    query: list[Message]  # the user's last messages
    text: str  # their text
    after: list[Message]


def split_input(messages: list[Message]) -> ChatInput:
    if len(messages) == 1 and messages[0]["role"] == "user":
        return ChatInput([], messages, messages[0]["content"], [])
    last = last_turn(without_inline_steps(messages), unanswered=True)
    query = [m for m in last.asked if m["role"] == "user"]
    return ChatInput(last.history, query, said(query, "user") or "", last.answer)


class _cached(cached_property[T]):
    """`cached_property` without the lock that it has in Python 3.11, which slows reading by a twentieth."""

    def __get__(self, node: Any, owner: Any = None) -> Any:
        value = node.__dict__[self.attrname] = self.func(node)
        return value


class SpanNode:
    """A span in its tree. Its messages are read once, and only if they are asked for."""

    def __init__(self, span: Span) -> None:
        self.span = span
        self.kind: SpanKind = kind_of(span)
        self.children: list[SpanNode] = []
        self.tokens = tokens(span) if self.kind in ("model", "agent", "chain") else UNKNOWN

    @_cached
    def inputs(self) -> list[Message]:
        if self.kind == "model" or "gen_ai.input.messages" in self.span.attributes:
            return span_messages.inputs(self.span) or plain_input(self.span)
        # A chain's own arguments are more reliable than the messages that an instrumentation guessed from them.
        return plain_input(self.span) or span_messages.inputs(self.span)

    @_cached
    def outputs(self) -> list[Message]:
        return span_messages.outputs(self.span) or plain_output(self.span)

    @_cached
    def request(self) -> ChatInput:
        return split_input(self.inputs)

    def absorb(self, twin: "SpanNode") -> None:
        """Merges a second record of the same model call into this one."""
        if not any(m["content"] or m["tool_calls"] for m in self.outputs):
            self.outputs = twin.outputs or self.outputs
        if not any(m["content"] for m in self.inputs):
            self.inputs, self.request = twin.inputs, twin.request
        if self.tokens == UNKNOWN:
            self.tokens = twin.tokens
        self.span.attributes = twin.span.attributes | self.span.attributes
        twin.kind, twin.tokens = "other", UNKNOWN

    def below(self) -> Iterator["SpanNode"]:
        stack = self.children[::-1]
        while stack:
            yield (node := stack.pop())
            stack += node.children[::-1]


def build_trees(spans: Iterable[Span]) -> list[SpanNode]:
    """The roots of one trace. A span whose parent is not in the export is a root."""
    nodes = {
        span.id: SpanNode(span) for span in sorted(spans, key=lambda span: (span.start, -span.end, span.id))
    }
    _move_agents_under_tools(nodes)
    roots: list[SpanNode] = []
    for node in nodes.values():
        parent = nodes.get(node.span.parent)
        (parent.children if parent and parent is not node else roots).append(node)
    if sum(_merge_nested_calls(root, 0) for root in roots) < len(nodes):
        trace_id = next(iter(nodes.values())).span.trace_id
        raise DataError(f"In trace {trace_id}, spans are each other's parents. Export it again.")
    return roots


def _move_agents_under_tools(nodes: dict[str, SpanNode]) -> None:
    """Some instrumentations record an agent that a tool ran as its caller's sibling. The times show the truth."""
    agents = [node for node in nodes.values() if node.kind == "agent"]
    if len(agents) < 2:
        return
    tools = [node.span for node in nodes.values() if node.kind == "tool"]
    starts = [tool.start for tool in tools]
    for agent in agents:
        span, latest = agent.span, bisect_right(starts, agent.span.start)
        for tool in reversed(tools[max(0, latest - 32) : latest]):
            if span.end <= tool.end and (caller := _sibling_above(tool, span, nodes)):
                if caller.start < span.start:
                    span.parent = tool.id
                break


def _sibling_above(tool: Span, agent: Span, nodes: dict[str, SpanNode]) -> Span | None:
    span = tool
    for _ in range(MAX_DEPTH):
        if not (parent := nodes.get(span.parent)) or (span := parent.span) is agent:
            break
        if span.parent == agent.parent:
            return span if parent.kind == "agent" else None
    return None


def _merge_nested_calls(node: SpanNode, depth: int) -> int:
    """Leaves one node for each model call below `node`, and returns how many spans it saw."""
    if not node.children:
        return 1
    if depth > MAX_DEPTH:
        raise DataError(
            f"Trace {node.span.trace_id} nests spans more than {MAX_DEPTH} deep, which is the limit."
        )
    seen = 1 + sum(_merge_nested_calls(child, depth + 1) for child in node.children)
    if node.kind == "model":
        inner = [child for child in _steps(node) if child.kind == "model"]
        if len(without_repeats(inner)) > 1:  # a client that runs the whole loop of calls and tools
            node.kind = "chain"
            return seen
        for twin in inner:
            node.absorb(twin)
    return seen


def _steps(node: SpanNode) -> Iterator[SpanNode]:
    for child in node.children:
        yield child
        if child.kind in ("other", "chain"):
            yield from _steps(child)


def without_repeats(calls: list[SpanNode]) -> list[SpanNode]:
    """Model calls in order of time, less those that a second instrumentation recorded as well."""
    if len(calls) < 2:
        return calls
    kept: list[SpanNode] = []
    for call in sorted(calls, key=lambda node: node.span.start):
        twin = next((other for other in kept[-8:] if _same_call(other, call)), None) if kept else None
        if twin:
            twin.absorb(call)
        else:
            kept.append(call)
    return kept


def instrumentation(span: Span) -> tuple[str, bool, bool, bool]:
    """What tells two instrumentations apart, also in exports that do not name them."""
    has = span.attributes.__contains__
    return span.library, has("openinference.span.kind"), has("gen_ai.prompt.0.role"), has("llm.request.type")


def _same_call(earlier: SpanNode, later: SpanNode) -> bool:
    a, b = earlier.span, later.span
    if b.start >= a.end and b.start != a.start:
        return False
    ids = a.attributes.get("gen_ai.response.id"), b.attributes.get("gen_ai.response.id")
    if all(ids):
        return bool(ids[0] == ids[1])
    if earlier.outputs and later.outputs:
        return instrumentation(a) != instrumentation(b) and _text_and_tools(
            earlier.outputs
        ) == _text_and_tools(later.outputs)
    return instrumentation(a) != instrumentation(b) and earlier.tokens == later.tokens


def _text_and_tools(messages: list[Message]) -> tuple[str, list[str]]:
    return "".join(m["content"] for m in messages), [c["name"] for m in messages for c in m["tool_calls"]]


def tokens_spent(head: SpanNode) -> Tokens:
    """The tokens of every model call at or below a span. An agent's own count repeats those of its calls."""
    spent, repeated = UNKNOWN, False
    for child in head.children:
        if (more := tokens_spent(child) if child.children else child.tokens) != UNKNOWN:
            spent, repeated = add_tokens(spent, more), repeated or child.kind != "tool"
    return spent if repeated and head.kind != "model" else add_tokens(spent, head.tokens)


def add_tokens(one: Tokens, other: Tokens) -> Tokens:
    (a, b), (c, d) = one, other
    return c if a is None else a + (c or 0), d if b is None else b + (d or 0)
