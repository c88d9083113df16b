"""The standard message shape, as Python values and as polars types. Nothing above `data` knows any other."""

from typing import Literal, TypedDict

import polars as pl

Scope = Literal["turn", "conversation"]
# Stands between the answers of a ground truth that accepts any one of them.
OR = "\n\n[or]\n\n"


class Media(TypedDict):
    kind: Literal["image", "audio"]
    url: str  # a data URI or a URL


class Call(TypedDict):
    id: str
    name: str
    arguments: str  # JSON text, or what the model wrote if that was not JSON
    hosted: bool  # run by the provider (web search, code interpreter), so it needs no definition


class ToolCall(Call):
    """A call with what it returned; `result` is None when nothing was recorded."""

    result: str | None


class ToolDefinition(TypedDict):
    name: str
    description: str
    parameters: str  # a JSON schema, as JSON text


class Message(TypedDict):
    role: Literal["system", "user", "assistant", "tool"]
    content: str  # for a tool message, the result
    media: list[Media]
    tool_calls: list[Call]
    tool_call_id: str | None


MEDIA = pl.List(pl.Struct({"kind": pl.String, "url": pl.String}))
_CALL = {"id": pl.String, "name": pl.String, "arguments": pl.String, "hosted": pl.Boolean}
TOOL_CALLS = pl.List(pl.Struct({**_CALL, "result": pl.String}))
TOOL_DEFINITIONS = pl.List(pl.Struct({"name": pl.String, "description": pl.String, "parameters": pl.String}))
MESSAGES = pl.List(
    pl.Struct(
        {
            "role": pl.String,
            "content": pl.String,
            "media": MEDIA,
            "tool_calls": pl.List(pl.Struct(_CALL)),
            "tool_call_id": pl.String,
        }
    )
)
