"""One agent run as a turn: what the user asked, which tools the agent called, and what it answered."""

from dataclasses import dataclass, field

from evalkit.data.json_values import to_text
from evalkit.data.messages.normalize import message
from evalkit.data.messages.schema import Message, ToolDefinition
from evalkit.data.messages.turns import call_messages
from evalkit.data.traces.formats.conventions import (
    OUTPUT,
    agent_name,
    conversation_id,
    definitions,
    described_tool,
    documents,
)
from evalkit.data.traces.formats.production import Circumstances
from evalkit.data.traces.spans import CUT_SHORT, first
from evalkit.data.traces.turns.agent_runs import AgentRun, run_of
from evalkit.data.traces.turns.span_tree import (
    ChatInput,
    SpanNode,
    Tokens,
    instrumentation,
    split_input,
    tokens_spent,
)
from evalkit.data.traces.turns.tool_steps import (
    ToolStep,
    add_executions,
    calls_of,
    fill_results,
    steps_in,
    tool_name,
)


@dataclass(slots=True, eq=False)
class TracedTurn:
    trace_id: str
    conversation_id: str
    agents: set[str]  # every name and id that its agent goes by
    agent: str
    start: int
    end: int
    tokens: Tokens
    history: list[Message]  # what came before the query, instructions included
    query: list[Message]  # the user's messages; none if they were not recorded
    question: str  # the text of the query
    given: list[Message]  # what its input held after the query: the work of an earlier run
    earlier: list[ToolStep]  # the calls in that
    steps: list[ToolStep]
    answer: Message | None
    has_output: bool  # whether an output was recorded, even a call or an empty one
    definitions: list[ToolDefinition]
    context: list[str]
    document_ids: list[str]
    error: str | None
    instrumentation: object
    lone_call: bool  # a model call with nothing around it
    circumstances: Circumstances = field(default_factory=Circumstances)
    number: int = 1  # in its conversation
    position: int = 0  # among those of its conversation's turns that were exported
    traces: list[str] = field(default_factory=list)  # further traces in which the turn continued

    @property
    def last_words(self) -> str:
        if self.answer:
            return self.answer["content"]
        return self.steps[-1].text if self.steps else ""

    @property
    def is_recorded(self) -> bool:
        """Whether there is something to judge. A failure counts: leaving it out would flatter the agent."""
        asked = bool(self.question) or any(m["media"] for m in self.query)
        is_whole = not (self.question.endswith(CUT_SHORT) or self.last_words.endswith(CUT_SHORT))
        return asked and is_whole and bool(self.answer or self.has_output or self.error)

    def messages(self) -> list[Message]:
        messages = self.query + [each for step in self.steps for each in call_messages(step.calls, step.text)]
        return [*messages, self.answer] if self.answer else messages


def turn_of(run: AgentRun, trace_conversation: str) -> TracedTurn:
    head, models = run.head, run.models
    wrapper = next((node for node in run.wrappers if _precedes(node, models) and node.request.query), None)
    history, query, question, given = _request(wrapper, models) if models else (wrapper or head).request
    reported = [] if head.kind == "model" else head.request.after + _reply(head.outputs)
    earlier = steps_in(given) if given else []
    steps = _steps(run, earlier, reported)
    answer = _answer(run, reported)
    if run.delegates and not (query and answer):  # a handoff, or a workflow that only calls its members
        if not query:
            opener = turn_of(run_of(run.delegates[0]), "")
            query, question = opener.query, opener.question
        answer = answer or turn_of(run_of(run.delegates[-1]), "").answer
    nodes = run.wrappers + models
    named = next((node.span for node in nodes if agent_name(node.span)), head.span)
    agent = run.agent or agent_name(named) or _fallback_name(head)
    document_ids, context = retrieved(run.retrievers) if run.retrievers else ([], [])
    return TracedTurn(
        trace_id=head.span.trace_id,
        conversation_id=next(filter(None, (conversation_id(n.span) for n in nodes)), trace_conversation),
        agents={agent, str(named.attributes.get("gen_ai.agent.id") or agent)},
        agent=agent,
        start=head.span.start,
        end=head.span.end,
        tokens=tokens_spent(head),
        history=history,
        query=query,
        question=question,
        given=given,
        earlier=earlier,
        steps=steps,
        answer=answer,
        has_output=bool(head.outputs or (models and models[-1].outputs)),
        definitions=_definitions(run),
        context=context,
        document_ids=document_ids,
        error=head.span.error or (models[-1].span.error if models and not answer else None),
        instrumentation=instrumentation(models[0].span if models else head.span),
        lone_call=head.kind == "model",
    )


def _reply(outputs: list[Message]) -> list[Message]:
    """A graph returns its whole state, with the query and the earlier turns in it."""
    return outputs if len(outputs) == 1 and outputs[0]["role"] == "assistant" else split_input(outputs).after


def _fallback_name(head: SpanNode) -> str:
    service = to_text(head.span.resource.get("service.name") or "")
    service = "" if service.startswith("unknown_service") else service
    return service or ("" if head.kind == "model" else head.span.name)


def _precedes(node: SpanNode, models: list[SpanNode]) -> bool:
    """A chain that starts after the first model call reads that call's output, not the user's words."""
    return not models or node.span.start <= models[0].span.start


def _request(wrapper: SpanNode | None, models: list[SpanNode]) -> ChatInput:
    """What the run was asked.

    The outermost record has the user's own words, which a model may get inside a template. The model's
    record has the instructions and the earlier turns.
    """
    opening: ChatInput = next((model for model in models if model.inputs), models[0]).request
    if wrapper is None:
        # Calls that route or rewrite come first. The query is the one that the last call answered, unless
        # that only wraps the first call's.
        closing: ChatInput = models[-1].request
        wraps = opening.text and opening.text in closing.text
        return closing._replace(after=[]) if closing.text and not wraps else opening
    history, query, text, _ = wrapper.request
    seen = opening if opening.query and text.strip() in opening.text else models[-1].request
    if not (seen.query and text.strip() in seen.text):
        return ChatInput(history or [m for m in opening.history if m["role"] == "system"], query, text, [])
    if len(seen.history) >= len(history):
        history = seen.history
    elif history[0]["role"] != "system":
        history = [m for m in seen.history if m["role"] == "system"] + history
    if text.strip() in ("", seen.text.strip()):
        query, text = seen.query, seen.text
    return ChatInput(history, query, text, seen.after)


def _steps(run: AgentRun, earlier: list[ToolStep], reported: list[Message]) -> list[ToolStep]:
    models = run.models
    generated = [m for model in models for m in model.outputs]
    # The last request shows the results as the model saw them, and calls whose own spans are missing.
    steps = steps_in(models[-1].request.after + models[-1].outputs)[len(earlier) :] if models[1:] else []
    if len(calls_of(steps)) < _count_calls(generated):
        steps = steps_in(generated)
    # An agent's own report may take in its delegates' calls.
    if not (models and run.delegates) and _count_calls(reported) > len(calls_of(earlier + steps)):
        steps = steps_in(reported)[len(earlier) :]
    if any(call["result"] is None for call in calls_of(earlier + steps)):
        fill_results(earlier + steps, reported)
        shown = (m for model in models[1:] for m in model.request.after if m["role"] == "tool")
        fill_results(steps, list({(m["tool_call_id"], m["content"]): m for m in shown}.values()))
    if run.tools:
        add_executions(steps, run.tools, earlier)
    return steps


def _count_calls(messages: list[Message]) -> int:
    return sum([len(m["tool_calls"]) for m in messages])


def _answer(run: AgentRun, reported: list[Message]) -> Message | None:
    """What the outermost span says that it returned, else what the last model call said."""
    generated = _final(run.models[-1].outputs) if run.models else None
    returned = _final(reported)
    if returned is None and generated is None:
        returned = next(filter(None, (_final(node.outputs) for node in run.wrappers[1:2])), None)
    if returned and generated and returned["content"].endswith(CUT_SHORT):
        return generated
    if returned and not (generated and generated["content"].strip() == returned["content"].strip()):
        return returned
    if generated is None and not run.head.outputs and run.head.kind != "model":
        value = first(run.head.span.attributes, OUTPUT)  # a structured answer
        return message("assistant", to_text(value)) if value and to_text(value).endswith(("}", "]")) else None
    return generated


def _final(messages: list[Message]) -> Message | None:
    last = messages[-1] if messages else None
    if last and last["role"] == "assistant" and not last["tool_calls"] and (last["content"] or last["media"]):
        return last
    return None


def _definitions(run: AgentRun) -> list[ToolDefinition]:
    found = {tool["name"]: tool for node in run.wrappers + run.models for tool in definitions(node.span)}
    for node in run.tools:
        if (name := tool_name(node.span)) not in found:
            found |= {tool["name"]: tool for tool in described_tool(node.span, name)}
    return list(found.values())


def retrieved(retrievers: list[SpanNode]) -> tuple[list[str], list[str]]:
    """The ids and the texts of the retrieved documents, each once. What a reranker dropped never reached the model."""
    reranked = [
        node for node in retrievers if node.span.attributes.get("openinference.span.kind") == "RERANKER"
    ]
    found = [pair for node in reranked for pair in documents(node.span)]
    for node in () if found else retrievers:
        inner = (pair for n in node.below() if n.kind == "retriever" for pair in documents(n.span))
        found += documents(node.span) or inner
    return [*dict.fromkeys(key for key, _ in found if key)], [
        *dict.fromkeys(text for _, text in found if text)
    ]
