"""Tool calls and tool definitions of every dialect, in the standard shape."""

import re
from typing import Any

from evalkit.data.json_values import structure, to_text
from evalkit.data.messages.schema import Call, ToolCall, ToolDefinition
from evalkit.errors import DataError

# Foundry records the tools that it runs itself as ordinary calls with these names.
_FOUNDRY_HOSTED = frozenset(
    {"azure_ai_search", "azure_fabric", "bing_custom_search", "bing_grounding", "code_interpreter"}
    | {"code_interpreter_call", "fabric_dataagent", "file_search", "openapi_call", "sharepoint_grounding"}
)
_OWN_CALLS = frozenset(
    {"function_call", "tool_call", "tool-call", "tool_use", "custom_tool_call", "mcp_approval_request"}
)
_HOSTED_CALLS = frozenset(
    {"server_tool_use", "server_tool_call", "mcp_tool_use", "mcp_call", "web_search_call", "file_search_call"}
    | {"code_interpreter_call", "image_generation_call", "computer_call", "local_shell_call", "shell_call"}
    | {f"{name.removesuffix('_call')}_call" for name in _FOUNDRY_HOSTED}
)
CALL_TYPES = _OWN_CALLS | _HOSTED_CALLS
# A Responses item has an id of its own too, but results refer to call_id.
CALL_IDS = ("call_id", "tool_call_id", "tool_use_id", "toolUseId", "toolCallId", "approval_request_id", "id")
_ARGUMENTS = (
    "arguments",
    "args",
    "input",
    "tool_input",
    "toolInput",
    "input_parameters",
    "inputParameters",
    "parameters",
    "kwargs",
)
_HOSTED_ARGUMENTS = ("action", "queries", "code", "requesturl")
_RESULTS = ("result", "tool_result", "output", "outputs", "results", "response")


def first_of(item: dict[str, Any], *keys: str) -> Any:
    """The value of the first of the keys that has one."""
    for key in keys:
        if (value := item.get(key)) is not None:
            return value
    return None


def read_call(item: Any) -> Call:
    """One call. Its id is empty if the data has none."""
    if isinstance(item, str):
        return {"id": "", "name": item, "arguments": "{}", "hosted": False}
    if not isinstance(item, dict):
        raise DataError(f"a tool call should be an object with a name, not {to_text(item)[:80]}")
    if isinstance(
        wrapped := first_of(item, "tool_call", "toolUse", "content") or structure(item.get("value")), dict
    ):
        item = {**item, **wrapped}
    kind = str(item.get("type") or "function")
    inner = first_of(item, "function", "custom", kind)
    body = inner if isinstance(inner, dict) else item
    name = first_of(body, "name", "tool_name", "toolName", "tool") or (
        inner if isinstance(inner, str) else None
    )
    arguments = first_of(body, *_ARGUMENTS)
    if name is None:
        if kind == "function" or kind in _OWN_CALLS:
            raise DataError(f"a tool call has no name: {to_text(item)[:80]}")
        name, hosted = kind.removesuffix("_call"), True
        if arguments is None:
            arguments = {key: body[key] for key in _HOSTED_ARGUMENTS if body.get(key) is not None}
    else:
        by_provider = kind in _HOSTED_CALLS or (kind.endswith("_call") and kind not in _OWN_CALLS)
        hosted = by_provider or (kind == "tool_call" and str(name) in _FOUNDRY_HOSTED)
    identifier = first_of(item, *CALL_IDS)
    return {
        "id": "" if identifier is None else str(identifier),
        "name": str(name),
        "arguments": "{}" if arguments is None or arguments == "" else to_text(arguments),
        "hosted": hosted or item.get("hosted") is True,
    }


def result_in(item: Any) -> str | None:
    """The result that is recorded inside a call, if any."""
    result = first_of(item, *_RESULTS) if isinstance(item, dict) else None
    return None if result is None else to_text(result)


def items_in(value: Any, what: str) -> list[Any]:
    """A cell's list. A lone object is a list of one, and a blank cell is an empty list."""
    value = structure(value)
    if isinstance(value, list | tuple):
        return [item if type(item) is dict else structure(item) for item in value if item is not None]
    if isinstance(value, dict):
        return [value] if value else []
    if value is None or value != value or (isinstance(value, str) and value.strip() in ("", "null")):
        return []
    raise DataError(f"expected a list of {what} or its JSON, but found {to_text(value)[:80]!r}")


def _names_or_items(value: Any, what: str) -> list[Any]:
    if isinstance(value, str) and value != "null":
        names = [name.strip() for name in re.split("[,;|]", value)]
        if all(name.replace("-", "_").replace(".", "_").isidentifier() for name in names):
            return names
    return items_in(value, what)


def read_tool_calls(value: Any) -> list[ToolCall]:
    """Calls of any dialect, or bare names, from Python values or JSON text.

    >>> read_tool_calls({"function": {"name": "stock", "arguments": {"sku": "A1"}}})
    [{'id': 'call_1', 'name': 'stock', 'arguments': '{"sku":"A1"}', 'hosted': False, 'result': None}]
    """
    calls: list[ToolCall] = []
    for number, item in enumerate(_names_or_items(value, "tool calls"), 1):
        call = read_call(item)
        calls.append({**call, "id": call["id"] or f"call_{number}", "result": result_in(item)})
    return calls


def read_expected_calls(value: Any) -> list[ToolCall]:
    """Like `read_tool_calls`, but a call that states no arguments has "" for them, and so accepts any."""
    calls = read_tool_calls(value)
    for call, item in zip(calls, _names_or_items(value, "tool calls"), strict=True):
        body = first_of(item, "function", "tool_call") or item if isinstance(item, dict) else None
        if not isinstance(body, dict) or first_of(body, *_ARGUMENTS) in (None, ""):
            call["arguments"] = ""
    return calls


def read_tool_definitions(value: Any) -> list[ToolDefinition]:
    """Definitions of any dialect, from Python values or JSON text.

    >>> read_tool_definitions([{"name": "stock", "input_schema": {"type": "object"}}])
    [{'name': 'stock', 'description': '', 'parameters': '{"type":"object"}'}]
    """
    definitions: list[ToolDefinition] = []
    for item in _names_or_items(value, "tool definitions"):
        if not isinstance(item, dict):
            item = {"name": item}
        if group := first_of(item, "functions", "function_declarations", "functionDeclarations"):
            definitions += read_tool_definitions(group)
            continue
        inner = first_of(item, "function", "custom", "toolSpec")
        body = inner if isinstance(inner, dict) else item
        name = body.get("name") or (item.get("type") != "function" and item.get("type"))
        if not name:
            raise DataError(f"a tool definition has no name: {to_text(item)[:80]}")
        schema = first_of(body, "parameters", "input_schema", "inputSchema", "parameters_json_schema")
        if isinstance(schema, dict) and schema.keys() == {"json"}:
            schema = schema["json"]
        description = to_text(body.get("description") or "")
        definitions.append(
            {"name": str(name), "description": description, "parameters": to_text(schema or {})}
        )
    return definitions
