"""What a span is, and where each convention keeps its names, ids, token counts, tools and documents."""

import re
from functools import lru_cache
from itertools import count, takewhile
from typing import Any, Literal

from evalkit.data.json_values import structure, to_text
from evalkit.data.messages.schema import ToolDefinition
from evalkit.data.messages.tool_calls import read_tool_definitions
from evalkit.data.traces.spans import Span, dig, first, indexed
from evalkit.errors import EvalkitError

SpanKind = Literal["agent", "chain", "model", "tool", "retriever", "aside", "other"]

INPUT = (
    "input.value",
    "traceloop.entity.input",
    "langfuse.observation.input",
    "mlflow.spanInputs",
    "ai.prompt",
)
OUTPUT = (
    "output.value",
    "traceloop.entity.output",
    "langfuse.observation.output",
    "mlflow.spanOutputs",
    "final_result",
    "gen_ai.output",
)

_VERSION = re.compile(r":\d+$")
_KIND_KEYS = (
    "openinference.span.kind",
    "gen_ai.operation.name",
    "traceloop.span.kind",
    "llm.request.type",
    "langfuse.observation.type",
    "mlflow.spanType",
    "langsmith.span.kind",
    "ai.operationId",
)
_KIND_NAMES: dict[SpanKind, str] = {
    "agent": "agent invoke_agent",
    "chain": "chain workflow task invoke_workflow execute_task ai.generatetext ai.streamtext",
    "model": "llm chat chat_model completion text_completion generate_content generation responses call_llm "
    "chat.completions chat.streaming_completions ai.generatetext.dogenerate ai.streamtext.dostream",
    "tool": "tool execute_tool ai.toolcall",
    "retriever": "retriever retrieval retrieve reranker",
    # Work beside the conversation: a model called in there is not answering the user.
    "aside": "embedding embeddings guardrail evaluator create_agent prompt parser",
}
_KINDS = {word: kind for kind, words in _KIND_NAMES.items() for word in words.split()}
_KIND_BY_ATTRIBUTE: dict[str, SpanKind] = {
    "gen_ai.tool.name": "tool",
    "pydantic_ai.all_messages": "agent",
    "all_messages_events": "agent",
    "gen_ai.request.model": "model",
    "gen_ai.input.messages": "model",
    "gen_ai.prompt.0.content": "model",
    "llm.input_messages.0.message.role": "model",
    "retrieval.documents.0.document.content": "retriever",
    **dict.fromkeys(INPUT, "chain"),
}
_CONVERSATION = (
    "gen_ai.conversation.id",
    "gen_ai.thread.id",
    "session.id",
    "gcp.vertex.agent.session_id",
    "traceloop.association.properties.session_id",
    "traceloop.association.properties.thread_id",
    "langfuse.session.id",
    "ai.telemetry.metadata.sessionId",
)
_INPUT_TOKENS = (
    "gen_ai.usage.input_tokens",
    "llm.token_count.prompt",
    "gen_ai.usage.prompt_tokens",
    "ai.usage.promptTokens",
)
_OUTPUT_TOKENS = (
    "gen_ai.usage.output_tokens",
    "llm.token_count.completion",
    "gen_ai.usage.completion_tokens",
    "ai.usage.completionTokens",
)
_DEFINITIONS = ("gen_ai.tool.definitions", "gen_ai.request.tools", "ai.prompt.tools")
_REQUESTS = ("llm.invocation_parameters", "gcp.vertex.agent.llm_request", "model_request_parameters")
_DOCUMENTS = ("gen_ai.retrieval.documents", "retrieval.documents", "reranker.output_documents")


def kind_of(span: Span) -> SpanKind:
    attributes = span.attributes
    for key in _KIND_KEYS:
        if key in attributes and (kind := _KINDS.get(str(attributes[key]).strip('"').lower())):
            return "chain" if kind == "agent" and _is_misnamed(span) else kind
    if "gen_ai.operation.name" in attributes and "gen_ai.input.messages" not in attributes:
        return "other"
    if (operation := span.name.partition(" ")[0]) in ("invoke_agent", "execute_tool", "call_llm"):
        return _KINDS[operation]
    if any(
        name in ("gen_ai.user.message", "gen_ai.choice", "gen_ai.content.prompt") for name, _ in span.events
    ):
        return "model"
    return next((kind for key, kind in _KIND_BY_ATTRIBUTE.items() if key in attributes), "other")


def _is_misnamed(span: Span) -> bool:
    """LangChain's instrumentation calls any step an agent if its name has that word."""
    return span.name.startswith("Runnable") or "langgraph_step" in str(span.attributes.get("metadata", ""))


def agent_name(span: Span) -> str:
    """The agent that a span names, if any. Foundry's ids are `name:version`."""
    name = first(span.attributes, ("gen_ai.agent.name", "agent.name", "agent_name"))
    if name is None and span.attributes.get("openinference.span.kind") == "AGENT":
        name = span.attributes.get("graph.node.id")
    if name is not None:
        return str(name)
    in_title = span.name.startswith("invoke_agent ") and span.name.removeprefix("invoke_agent ")
    return _VERSION.sub("", in_title or str(span.attributes.get("gen_ai.agent.id") or ""))


def conversation_id(span: Span) -> str:
    found = first(span.attributes, _CONVERSATION)
    return "" if found is None else str(found)


def tokens(span: Span) -> tuple[int | None, int | None]:
    return _count(first(span.attributes, _INPUT_TOKENS)), _count(first(span.attributes, _OUTPUT_TOKENS))


def _count(value: Any) -> int | None:
    if value is None:
        return None
    try:
        return int(number) if 0 <= (number := float(value)) < 2**40 else None
    except (TypeError, ValueError):
        return None


def definitions(span: Span) -> list[ToolDefinition]:
    """The tools that a model or an agent was offered."""
    attributes = span.attributes
    if (given := first(attributes, _DEFINITIONS)) is not None:
        return _definitions(to_text(given))
    if "llm.tools.0.tool.json_schema" in attributes:
        schemas = (attributes.get(f"llm.tools.{index}.tool.json_schema") for index in count())
        return [tool for schema in takewhile(bool, schemas) for tool in _definitions(to_text(schema))]
    if isinstance(listed := structure(attributes.get("llm.tools")), list):  # as Phoenix exports them
        return _definitions(to_text([dig(tool, "tool", "json_schema") for tool in listed]))
    if "llm.request.functions.0.name" in attributes:
        return _definitions(to_text(indexed(attributes, "llm.request.functions.")))
    if not (request := structure(first(attributes, _REQUESTS))):
        return []
    given = dig(request, "tools") or dig(request, "config", "tools") or dig(request, "function_tools")
    return _definitions(to_text(given)) if given else []


def described_tool(span: Span, name: str) -> list[ToolDefinition]:
    """The definition that a tool's own span carries, if it carries one."""
    description = first(span.attributes, ("gen_ai.tool.description", "tool.description"))
    schema = structure(first(span.attributes, ("gen_ai.tool.json_schema", "tool.parameters")))
    schema = schema if dig(schema, "properties") is not None else None  # some write the arguments there
    if description is None and schema is None:
        return []
    return _definitions(to_text([{"name": name, "description": description, "parameters": schema}]))


@lru_cache(maxsize=256)
def _definitions(text: str) -> list[ToolDefinition]:
    tools = structure(text)
    try:
        return read_tool_definitions([*map(structure, tools)] if isinstance(tools, list) else tools)
    except EvalkitError:  # cut short by the exporter
        return []


def documents(span: Span) -> list[tuple[str, str]]:
    """The id and the text of what a retriever returned, or a reranker kept. Either may be empty."""
    attributes = span.attributes
    found = (
        structure(first(attributes, _DOCUMENTS))
        or indexed(attributes, "retrieval.documents.")
        or indexed(attributes, "reranker.output_documents.")
        or structure(first(attributes, OUTPUT))
    )
    if isinstance(found, dict):
        found = first(found, ("documents", "outputs", "output", "results"))
    items = map(structure, found if isinstance(found, list) else [found])
    return [pair for item in items if any(pair := (_document_id(item), _document(item)))]


def _document(item: Any) -> str:
    if isinstance(item, dict):
        inner = first(item, ("content", "document.content", "page_content", "text", "document", "kwargs"))
        return _document(inner)
    return item if isinstance(item, str) else ""


def _document_id(item: Any) -> str:
    if not isinstance(item, dict):
        return ""
    # In a serialised LangChain document, "id" is the path of its class.
    if isinstance(own := first(item, ("id", "document.id", "doc_id", "doc_uri")), str | int):
        return str(own)
    return _document_id(structure(first(item, ("document", "kwargs", "metadata", "document.metadata"))))
