"""Splits a trace's tree into runs. A run is one request to one agent."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from evalkit.data.traces.formats.conventions import INPUT, agent_name
from evalkit.data.traces.spans import first
from evalkit.data.traces.turns.span_tree import SpanNode, without_repeats


@dataclass
class AgentRun:
    """What one agent did itself for one request. `delegates` are the agents that worked for it."""

    head: SpanNode
    agent: str = ""
    wrappers: list[SpanNode] = field(default_factory=list)  # the head and the chains in it, outermost first
    models: list[SpanNode] = field(default_factory=list)
    tools: list[SpanNode] = field(default_factory=list)
    retrievers: list[SpanNode] = field(default_factory=list)
    delegates: list[SpanNode] = field(default_factory=list)


def runs(roots: list[SpanNode]) -> list[AgentRun]:
    """The runs, in order. A tool outside them joins the run before it, and a retrieval the run after it."""
    if len(tops := list(_outermost(roots))) == 1 and tops[0].kind not in ("tool", "retriever"):
        return runs_of(tops[0])
    tops.sort(key=lambda node: node.span.start)
    without_repeats([node for node in tops if node.kind == "model"])
    found: list[AgentRun] = []
    waiting = AgentRun(roots[0])
    for node in tops:
        if node.kind in ("agent", "chain", "model"):
            run, *later = runs_of(node)
            run.tools[:0], run.retrievers[:0], waiting = waiting.tools, waiting.retrievers, AgentRun(node)
            found += run, *later
        else:
            _gather([node], found[-1] if found and node.kind == "tool" else waiting)
    if found:
        found[-1].retrievers += waiting.retrievers
    return found


def _outermost(nodes: list[SpanNode]) -> Iterator[SpanNode]:
    for node in nodes:
        if node.kind == "other" or _only_groups(node):
            yield from _outermost(node.children)
        elif node.kind != "aside":
            yield node


def _only_groups(node: SpanNode) -> bool:
    """Whether a span holds others together, but is no agent and recorded no request of its own."""
    if node.kind not in ("agent", "chain") or (node.kind == "agent" and agent_name(node.span)):
        return False
    if node.request.query:
        return False
    kinds = {below.kind for below in node.below()}
    return "agent" in kinds or (
        node.kind == "chain" and not ("model" in kinds and first(node.span.attributes, INPUT))
    )


def runs_of(head: SpanNode) -> list[AgentRun]:
    """The one run of a span, or several if it lasted for a whole conversation."""
    run = run_of(head)
    if len(run.models) < 2 or any(node.request.query for node in run.wrappers):
        return [run]
    opening, closing = run.models[0].request, run.models[-1].request
    if not any(m["role"] == "user" and m["content"] == opening.text for m in closing.history):
        return [run]
    if opening.text == closing.text and len(opening.history) == len(closing.history):
        return [run]
    parts = runs(head.children)
    for part in parts:
        part.agent = part.agent or run.agent
        part.wrappers.append(head)
    return parts


def run_of(head: SpanNode) -> AgentRun:
    run = AgentRun(head)
    _gather([head], run)
    run.models = without_repeats(run.models)
    run.tools.sort(key=lambda node: node.span.start)
    return run


def _gather(nodes: list[SpanNode], run: AgentRun, owner: SpanNode | None = None) -> None:
    for node in nodes:
        if node.kind == "tool":
            run.tools.append(node)
            _gather_inside_tool(node, run)
        elif node.kind == "retriever":
            run.retrievers.append(node)
        elif node.kind == "agent" and owner and _is_another(node, owner):
            run.delegates.append(node)
        elif node.kind != "aside":
            if node.kind != "other":
                (run.models if node.kind == "model" else run.wrappers).append(node)
            name = agent_name(node.span) if node.kind == "agent" else ""
            run.agent = run.agent or name
            if node.children:
                _gather(node.children, run, node if name or (node.kind == "agent" and not owner) else owner)


def _is_another(agent: SpanNode, owner: SpanNode) -> bool:
    """Whether an agent inside another is a different one, and not a second record or a workflow's member."""
    if name := agent_name(agent.span):
        return agent_name(owner.span) not in ("", name)
    inner, outer = agent.request.text, owner.request.text
    return bool(inner and outer and inner != outer)


def _gather_inside_tool(tool: SpanNode, run: AgentRun) -> None:
    """What a tool retrieves is the run's context. The tool's own model calls and agents are ignored."""
    for node in tool.children:
        if node.kind == "retriever":
            run.retrievers.append(node)
        elif node.kind != "agent":
            _gather_inside_tool(node, run)
