"""Checking a model's settings where they are typed."""

import json
import os
import re
from collections.abc import Callable, Mapping
from typing import Any

from evalkit.errors import SettingError
from evalkit.models.pricing import Rates
from evalkit.secrets import looks_random

_REQUIRED = ("name", "timeout", "quota_share")
_MAY_BE_SECRET = ("api_key", "api_key_env", "headers", "client", "extra_body", "function")
_MISWRITTEN_VARIABLE = re.compile(r"(\w+ )?(\$[A-Z_][A-Z0-9_]*|\$\{env:\w+\}|\$?\{\{.*\}\}|os\.environ/\w+)")


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < float("inf")


def validate(settings: Mapping[str, Any]) -> None:
    if callable(settings["name"]):
        raise SettingError(
            "A function needs a name for runs and reports: ek.Model('my-model', function=...)."
        )
    for name, (is_valid, wanted) in _RULES.items():
        value = settings[name]
        if (value is not None or name in _REQUIRED) and not is_valid(value):
            raise SettingError(
                f"{name} must be {wanted}{'' if name in _MAY_BE_SECRET else f', not {value!r}'}."
            )
    for name, value in (settings["headers"] or {}).items():
        if _MISWRITTEN_VARIABLE.fullmatch(value):
            raise SettingError(f"The header {name} would be sent as written. Write a variable as ${{NAME}}.")
    client, has_key = settings["client"], settings["api_key"] or settings["api_key_env"]
    if client and (has_key or settings["base_url"] not in (None, str(client.base_url))):
        raise SettingError("A client has its own URL and key. Pass either client, or base_url and api_key.")
    if client and settings["api"] == "anthropic":
        raise SettingError("An openai client cannot call Anthropic's API. Pass base_url and api_key.")
    if settings["function"] and (has_key or client or settings["base_url"] or settings["headers"]):
        raise SettingError("A function makes its own connection. Give it the URL, the key and any headers.")


def _is_variable_name(name: Any) -> bool:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_]\w{0,63}", name):
        return False
    # Groq's, Google's and Azure's keys would be valid names.
    return name.isupper() or name in os.environ or not (looks_random(name) and re.search(r"\d", name))


def _is_price(price: object) -> bool:
    if isinstance(price, Mapping):
        return {"input", "output"} <= price.keys() <= set(Rates._fields) and all(
            map(_is_number, price.values())
        )
    return isinstance(price, list | tuple) and len(price) in (2, 3) and all(map(_is_number, price))


def _is_json_object(value: Any) -> bool:
    try:
        return bool(json.dumps({**value}))
    except (TypeError, ValueError):
        return False


_WHOLE = (lambda n: _is_number(n) and n > 0 and isinstance(n, int), "a whole number above 0")
_POSITIVE = (lambda n: _is_number(n) and n > 0, "a number above 0")
# For each setting: a test of its value, and what the error says that it must be.
_RULES: dict[str, tuple[Callable[[Any], object], str]] = {
    "name": (lambda name: isinstance(name, str) and name.strip(), "the model's name"),
    "api": (lambda api: api in ("chat", "responses", "anthropic"), "'anthropic', 'chat' or 'responses'"),
    "base_url": (lambda url: isinstance(url, str), "an http or https URL"),
    "function": (callable, "a function that takes messages and returns the reply"),
    "api_key": (
        lambda key: isinstance(key, str) or callable(key),
        "text, or a function that returns a token",
    ),
    "api_key_env": (
        _is_variable_name,
        "the name of an environment variable, not the key itself",
    ),
    "headers": (
        lambda given: isinstance(given, Mapping) and all(isinstance(text, str) for text in given.values()),
        "a mapping of names to text; in YAML, put a number in quotes",
    ),
    "client": (
        lambda client: hasattr(client, "default_query"),
        "a client of the openai package; for any other SDK, pass its method as function=",
    ),
    "temperature": (_is_number, "a number of 0 or more"),
    "extra_body": (_is_json_object, "a mapping of JSON values"),
    "price": (
        _is_price,
        "(input, output) or (input, output, cached), or a mapping with input, output and any of "
        f"{', '.join(Rates._fields[2:])}, in US dollars a million tokens",
    ),
    **dict.fromkeys(("max_output_tokens", "max_input_tokens", "max_concurrency"), _WHOLE),
    **dict.fromkeys(("requests_per_minute", "tokens_per_minute", "timeout", "quota_share"), _POSITIVE),
}
