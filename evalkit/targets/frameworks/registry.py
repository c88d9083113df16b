"""Finds the adapter for an object of a framework."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from typing import Any, cast

from evalkit.errors import SettingError
from evalkit.targets.frameworks.adapter import Adapter
from evalkit.targets.responder import Answer

# From a framework's top-level package to its module here.
ADAPTERS = {
    "agent_framework": "agent_framework",
    "agent_framework_orchestrations": "agent_framework",
    "agents": "openai_agents",
    "langchain_core": "langgraph",
    "langgraph": "langgraph",
    "pydantic_ai": "pydantic_ai",
}


def framework_of(kind: type) -> str | None:
    """The package of the framework that a class, or one of its bases, comes from."""
    for base in kind.__mro__:
        package = str(base.__module__).partition(".")[0]
        # Many projects have a package of their own that is named agents.
        if package in ADAPTERS and (package != "agents" or hasattr(sys.modules.get(package), "RunHooks")):
            return package
    return None


def adapter_for(value: Any) -> Adapter | None:
    if not (package := framework_of(type(value))):
        return None
    try:
        return cast(Adapter, import_module(f"evalkit.targets.frameworks.{ADAPTERS[package]}"))
    except ImportError as error:
        raise SettingError(
            f"This release of {package} is too old for evalkit ({error}). Upgrade it."
        ) from None


def is_framework_agent(value: Any) -> bool:
    """Whether the value can be a target as it is."""
    with suppress(SettingError):
        return bool((adapter := adapter_for(value)) and adapter.is_agent(value))
    return False


def read_native(value: Any) -> Answer | None:
    """A framework's result, state, message or list of messages as an answer. Otherwise None."""
    if isinstance(
        value, Mapping
    ):  # A graph's state, which has more than messages, such as a structured answer.
        messages = value.get("messages")
        adapter = adapter_for(messages[-1]) if isinstance(messages, list) and messages else None
        return adapter.read(dict(value)) or adapter.read(messages) if adapter else None
    if isinstance(value, list | tuple):
        adapter = adapter_for(value[-1]) if value else None
        return adapter.read(list(value)) if adapter else None
    adapter = adapter_for(value)
    return adapter.read(value) or adapter.read([value]) if adapter else None
