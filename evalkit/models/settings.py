"""A model's settings: where it is, how to call it, and what it costs. `Model` explains each."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from evalkit.errors import SettingError
from evalkit.models.addresses import Address, address, default_url
from evalkit.models.pricing import listed_rates, listed_window
from evalkit.models.providers import chat_completions, responses
from evalkit.models.providers.provider import Provider
from evalkit.models.requests import Json
from evalkit.secrets import CREDENTIAL_FIELD, KeyFunction
from evalkit.settings import changed_settings

if TYPE_CHECKING:
    from openai import AsyncOpenAI, OpenAI

NEVER_STORED = ("api_key", "headers", "client")
_PROVIDERS = {"chat": chat_completions.PROVIDER, "responses": responses.PROVIDER}
_ANSWER_SETTINGS = ("api", "temperature", "max_output_tokens", "reasoning_effort", "extra_body")


@dataclass(frozen=True, repr=False)
class ModelSettings:
    name: str
    base_url: str | None = None
    api_key: str | KeyFunction | None = None
    _: KW_ONLY
    api_key_env: str | None = None
    api_version: str | None = None
    headers: Mapping[str, str] | None = field(default=None, hash=False)
    client: "OpenAI | AsyncOpenAI | None" = None
    api: Literal["chat", "responses"] = "chat"
    temperature: float | None = None
    max_output_tokens: int | None = None
    reasoning_effort: str | None = None
    extra_body: Mapping[str, Any] | None = field(default=None, hash=False)
    price: Sequence[float] | None = field(default=None, hash=False)
    max_input_tokens: int | None = None
    max_concurrency: int | None = None
    requests_per_minute: float | None = None
    tokens_per_minute: float | None = None
    quota_share: float = 1.0
    timeout: float = 300.0

    def __post_init__(self) -> None:
        _validate(self)
        if self.client is not None:
            version = self.client.default_query.get("api-version")
            object.__setattr__(self, "base_url", str(self.client.base_url))
            object.__setattr__(self, "api_version", version and str(version))
        # Fixed now, so that a later change to the environment cannot send rows somewhere else.
        object.__setattr__(self, "base_url", self.base_url or default_url())
        object.__setattr__(self, "price", self.price and tuple(self.price))
        self.address  # noqa: B018 (a bad URL is reported where it was typed)

    def __repr__(self) -> str:
        settings = (
            f", {name}={value!r}" for name, value in self.storable_settings().items() if name != "name"
        )
        return f"Model({self.name!r}{''.join(settings)})"

    @property
    def provider(self) -> Provider:
        return _PROVIDERS[self.api]

    @cached_property
    def address(self) -> Address:
        return address(str(self.base_url), self.api_version)

    @cached_property
    def identity(self) -> str:
        """The endpoint, the model and every setting that changes its answers. It holds no credential."""
        spec, names = self.storable_settings(), ("name", "base_url", *_ANSWER_SETTINGS)
        return json.dumps({name: spec[name] for name in names if name in spec}, sort_keys=True)

    @cached_property
    def context_window(self) -> int | None:
        """How many input tokens the model takes, if that is known."""
        return self.max_input_tokens or listed_window(self.address.root, self.name)

    def cost(self, input_tokens: int, output_tokens: int, cached_tokens: int = 0) -> float | None:
        """The price of one call in US dollars, or None if unknown. Cached tokens are among the input tokens.

        >>> ModelSettings("m", base_url="http://localhost/v1", price=(2, 8)).cost(1_000_000, 500_000)
        6.0
        """
        rates = self.price or listed_rates(self.address.root, self.name, input_tokens)
        if rates is None:
            return None
        read, written, cached = (*rates, rates[0])[:3]
        return (
            (input_tokens - cached_tokens) * read + output_tokens * written + cached_tokens * cached
        ) / 1e6

    def storable_settings(self) -> Json:
        """The settings as JSON values, without keys, headers or the client."""
        spec = {name: value for name, value in changed_settings(self).items() if name not in NEVER_STORED}
        spec |= {"base_url": self.address.root, "api_version": self.address.api_version}
        return {name: _storable(value) for name, value in spec.items() if value is not None}


def _storable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {
            name: _storable(part)
            for name, part in value.items()
            if not (CREDENTIAL_FIELD.search(name) and isinstance(part, str | Mapping))
        }
    return [_storable(part) for part in value] if isinstance(value, list | tuple) else value


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < float("inf")


def _validate(model: ModelSettings) -> None:
    for name, (is_valid, wanted) in _RULES.items():
        value = getattr(model, name)
        if not (value is None and getattr(ModelSettings, name, "") is None) and not is_valid(value):
            given = "" if name in (*NEVER_STORED, "api_key_env", "extra_body") else f", not {value!r}"
            raise SettingError(f"{name} must be {wanted}{given}.")
    if model.client and (
        model.base_url not in (None, str(model.client.base_url)) or model.api_key or model.api_key_env
    ):
        raise SettingError("A client has its own URL and key. Pass either client, or base_url and api_key.")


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
    "api": (lambda api: api in tuple(_PROVIDERS), "'chat' or 'responses'"),
    "api_key": (
        lambda key: isinstance(key, str) or callable(key),
        "text, or a function that returns a token",
    ),
    "api_key_env": (
        lambda name: re.fullmatch(r"[A-Za-z_]\w{0,63}", str(name)),
        "the name of an environment variable, not the key itself",
    ),
    "headers": (
        lambda given: isinstance(given, Mapping) and all(isinstance(text, str) for text in given.values()),
        "a mapping of names to text",
    ),
    "client": (lambda client: hasattr(client, "default_query"), "a client of the openai package"),
    "temperature": (_is_number, "a number of 0 or more"),
    "extra_body": (_is_json_object, "a mapping of JSON values"),
    "price": (
        lambda price: (
            isinstance(price, list | tuple) and len(price) in (2, 3) and all(map(_is_number, price))
        ),
        "(input, output) or (input, output, cached input), in US dollars a million tokens",
    ),
    **dict.fromkeys(("max_output_tokens", "max_input_tokens", "max_concurrency"), _WHOLE),
    **dict.fromkeys(("requests_per_minute", "tokens_per_minute", "timeout", "quota_share"), _POSITIVE),
}
