"""Python functions as an agent's tools: their definitions come from signatures and docstrings."""

import json
import re
from collections.abc import Callable
from enum import EnumType
from functools import partial
from inspect import Parameter, Signature, formatannotation, signature, unwrap
from types import SimpleNamespace
from typing import Any, get_type_hints

import docstring_parser
from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema

from evalkit.concurrency.user_code import is_async
from evalkit.data.json_values import to_text
from evalkit.data.messages.schema import Call, ToolDefinition
from evalkit.errors import SettingError
from evalkit.secrets import described
from evalkit.targets.return_values import as_records
from evalkit.targets.session import Session


class Tool:
    """A function with its definition, and a validator of the arguments that a model gives it."""

    def __init__(self, function: Callable[..., Any], *, stateful: bool) -> None:
        named = function.func if isinstance(function, partial) else function
        self.name: str = getattr(named, "__name__", "")
        if not callable(function) or not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", self.name):
            raise SettingError(
                f"{self.name or type(function).__name__} cannot be a tool. Define it with def, under "
                "a name of at most 64 ASCII letters, digits and underscores."
            )
        self._plain = not is_async(function)
        self._function = function
        self.takes_state = stateful and _takes_state(function)
        self._arguments, schema = _arguments(
            self.name, partial(function, state=None) if self.takes_state else function
        )
        documented = docstring_parser.parse(named.__doc__ or "")
        for parameter in documented.params:
            if parameter.arg_name in schema["properties"] and parameter.description:
                schema["properties"][parameter.arg_name].setdefault("description", parameter.description)
        self.definition = ToolDefinition(
            name=self.name,
            description=(documented.description or "").strip(),
            parameters=json.dumps(schema, ensure_ascii=False),
        )

    async def run(self, call: Call, session: Session, key: str) -> list[Any]:
        """The result as text, and the seconds it took. An error is returned to the model as the result."""
        try:
            arguments = self._arguments.validate_json(call["arguments"].strip() or "{}")
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc'])) or 'arguments'}: {e['msg']}" for e in error.errors())
            return [f"Error: the arguments are not valid. {'; '.join(faults)}", 0.0]

        async def work() -> list[Any]:
            bound = partial(
                self._function, **arguments, **({"state": session.state} if self.takes_state else {})
            )
            outcome = await session.call(f"The tool {self.name}", bound, plain=self._plain)
            if outcome.error is not None:
                return [f"Error: {described(outcome.error)}", outcome.seconds]
            return [to_text(as_records(outcome.value)), outcome.seconds]

        return await session.at_most_once(key, work, plain=self._plain)


def _takes_state(function: Callable[..., Any]) -> bool:
    """Whether it has a parameter named state. One that is annotated as text, like a US state, is the model's."""
    parameter = signature(function).parameters.get("state")
    if parameter is None or (isinstance(function, partial) and "state" in function.keywords):
        return False
    is_text = re.match(r"'?(Optional\[|Annotated\[)?(str\b|Literal)", formatannotation(parameter.annotation))
    return not is_text and not isinstance(parameter.annotation, EnumType)


def _arguments(name: str, function: Callable[..., Any]) -> tuple[TypeAdapter[Any], dict[str, Any]]:
    """A validator of the function's arguments that does not call it, and their JSON schema."""
    named = function.func if isinstance(function, partial) else function
    # What a partial has bound, such as a database or a key, is not the model's to see or set.
    bound = function.keywords if isinstance(function, partial) else {}

    def collect(**arguments: Any) -> dict[str, Any]:
        return arguments

    try:
        annotated = {
            name: hint for name, hint in getattr(named, "__annotations__", {}).items() if name not in bound
        }
        names = getattr(unwrap(named), "__globals__", {})
        hints = get_type_hints(SimpleNamespace(__annotations__=annotated), names, include_extras=True)
        parameters = [
            parameter.replace(kind=Parameter.KEYWORD_ONLY, annotation=hints.get(parameter.name, Any))
            for parameter in signature(function).parameters.values()
            if parameter.name not in bound
            and parameter.kind not in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
        ]
        collect.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        collect.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        adapter: TypeAdapter[Any] = TypeAdapter(collect)  # type: ignore[arg-type]
        schema = adapter.json_schema(schema_generator=_WithoutTitles)
    except (PydanticUserError, NameError, TypeError, ValueError) as error:
        raise SettingError(
            f"The parameters of the tool {name} cannot be described to a model: {str(error).splitlines()[0]} "
            "Annotate them with JSON types, dataclasses or pydantic models. A parameter named state needs "
            "ek.Target(..., setup=)."
        ) from None
    return adapter, {"properties": {}, **schema}


class _WithoutTitles(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False  # A title repeats the name, and is paid for with every request.
