"""A model's settings: where it is, how to call it, and what it costs. `Model` explains each."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from evalkit.concurrency.user_code import ASYNC_CONCURRENCY
from evalkit.models.addresses import Address, address, default_url
from evalkit.models.cache_identity import function_digest, routing, without_credentials
from evalkit.models.pricing import Rates, TokenCounts, given_rates, listed_rates, listed_window
from evalkit.models.providers import anthropic, chat_completions, responses
from evalkit.models.providers.provider import Provider
from evalkit.models.requests import Json
from evalkit.models.validation import validate
from evalkit.secrets import HIDDEN, KeyFunction, Secrets, has_variable, watch_variable
from evalkit.settings import changed_settings, name_of

if TYPE_CHECKING:
    from openai import AsyncOpenAI, OpenAI

NEVER_STORED = ("api_key", "client")
CAP_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_PROVIDERS = {
    "chat": chat_completions.PROVIDER,
    "responses": responses.PROVIDER,
    "anthropic": anthropic.PROVIDER,
}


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
    function: Callable[..., Any] | None = field(default=None, hash=False)
    api: Literal["chat", "responses", "anthropic"] | None = None
    temperature: float | None = None
    max_output_tokens: int | None = None
    reasoning_effort: str | None = None
    extra_body: Mapping[str, Any] | None = field(default=None, hash=False)
    price: Sequence[float] | Mapping[str, float] | None = field(default=None, hash=False)
    max_input_tokens: int | None = None
    max_concurrency: int | None = None
    requests_per_minute: float | None = None
    tokens_per_minute: float | None = None
    quota_share: float = 1.0
    timeout: float = 300.0

    def __post_init__(self) -> None:
        validate(vars(self))
        if self.client is not None:
            version = self.client.default_query.get("api-version")
            object.__setattr__(self, "base_url", str(self.client.base_url))
            object.__setattr__(self, "api_version", version and str(version))
        if self.function is None:
            # Fixed now, so that a later change to the environment cannot send rows somewhere else.
            object.__setattr__(self, "base_url", self.base_url or default_url(self.provider))
        if isinstance(self.price, list):
            object.__setattr__(self, "price", tuple(self.price))
        # This reports a bad URL where it was typed, and makes the secrets known before anything can quote them.
        self.storable_settings()

    def __repr__(self) -> str:
        settings = (
            f", {name}={value!r}" for name, value in self.storable_settings().items() if name != "name"
        )
        return f"Model({self.name!r}{''.join(settings)})"

    def cost(self, input_tokens: int, output_tokens: int, cached_tokens: int = 0) -> float | None:
        """The price of one call in US dollars, or None if unknown. Cached tokens are among the input tokens.

        >>> ModelSettings("m", base_url="http://localhost/v1", price=(2, 8)).cost(1_000_000, 500_000)
        6.0
        """
        rates = self.rates(input_tokens)
        return rates and rates.cost(TokenCounts(input_tokens, output_tokens, cached_tokens))

    def rates(self, input_tokens: int) -> Rates | None:
        return self._given_rates or listed_rates(self.address.root, self.name, input_tokens)

    @cached_property
    def _given_rates(self) -> Rates | None:
        return given_rates(self.price) if self.price else None

    @cached_property
    def is_listed_for_cache_marks(self) -> bool:
        """OpenAI's models that charge for writing to the cache are those that take a mark for it."""
        rates = listed_rates(self.address.root, self.name, 1) if "gpt-" in self.name else None
        return bool(rates and rates.cache_write > rates.input)

    @cached_property
    def context_window(self) -> int | None:
        """How many input tokens the model takes, if that is known."""
        return self.max_input_tokens or listed_window(self.address.root, self.name)

    @property
    def provider(self) -> Provider:
        return _PROVIDERS[self.api or "chat"]

    @cached_property
    def output_cap(self) -> int | None:
        """The limit on output tokens that the user gave, in either way."""
        return next(filter(None, map((self.extra_body or {}).get, CAP_FIELDS)), self.max_output_tokens)

    @cached_property
    def thinking_budget(self) -> int:
        """The output tokens that extra_body sets aside for Claude's thinking. It refuses a cap that is no larger."""
        thinking = (self.extra_body or {}).get("thinking")
        tokens = thinking.get("budget_tokens") if isinstance(thinking, Mapping) else None
        return tokens if isinstance(tokens, int) else 0

    @cached_property
    def required_cap(self) -> int | None:
        """The limit on output tokens to send when none was given, if the API requires one."""
        return self.provider.required_cap and self.provider.required_cap + self.thinking_budget

    @property
    def concurrency_cap(self) -> int | None:
        return self.max_concurrency or (ASYNC_CONCURRENCY if self.function else None)

    @property
    def address(self) -> Address:
        return self._fixed_address or address(self._expanded(self.base_url), self.api_version, self.api)

    @cached_property
    def _fixed_address(self) -> Address | None:
        if self.base_url is None:
            return Address("")
        return None if has_variable(self.base_url) else address(self.base_url, self.api_version, self.api)

    def extra_headers(self) -> dict[str, str]:
        return {name.lower(): self._expanded(value) for name, value in (self.headers or {}).items()}

    def extra_fields(self) -> Json:
        return {name: self._expanded(value, whole=True) for name, value in (self.extra_body or {}).items()}

    def _expanded(self, setting: Any, *, whole: bool = False) -> Any:
        return self.secrets.expand(setting, repr(self.name), whole=whole)

    @cached_property
    def secrets(self) -> Secrets:
        secrets = Secrets()
        for key in (self.api_key, getattr(self.client, "api_key", None)):
            secrets.hide(key.strip() if isinstance(key, str) else "")
        for name, value in self._client_parameters():
            secrets.named(name, value)
        for name, value in getattr(self.function, "keywords", {}).items():
            secrets.body(value, name)
        watch_variable(self.api_key_env or self.provider.variable("API_KEY"))
        return secrets

    @cached_property
    def shown_url(self) -> str:
        """The endpoint as messages and specs have it."""
        if self.function:
            return "its function"
        return self.secrets.url(str(self.base_url) if has_variable(self.base_url) else self.address.base_url)

    def storable_settings(self) -> Json:
        """The settings as JSON values, without the key or the client, and with *** for every other secret."""
        spec = {name: value for name, value in changed_settings(self).items() if name not in NEVER_STORED}
        spec |= {
            "base_url": self.base_url and self.shown_url,
            "api_version": self.api_version if has_variable(self.base_url) else self.address.api_version,
            "headers": {name: self.secrets.named(name, text) for name, text in (self.headers or {}).items()}
            or None,
            "extra_body": self.extra_body and self.secrets.body(json.loads(json.dumps({**self.extra_body}))),
            "function": self.function and name_of(self.function),
            "price": self.price
            and (dict(self.price) if isinstance(self.price, Mapping) else list(self.price)),
        }
        return {name: value for name, value in spec.items() if value is not None}

    @cached_property
    def missing_secrets(self) -> list[str]:
        """The settings that came back from a spec with *** in them."""
        given = {"headers": self.headers, "extra_body": self.extra_body}
        missing = [name for name, value in given.items() if f'"{HIDDEN}"' in json.dumps({**(value or {})})]
        return missing + ["base_url"] * (HIDDEN in str(self.base_url))

    @property
    def identity(self) -> str:
        """Where requests go, and every setting that changes the answers. Store only its hash: a URL may be secret."""
        parts = {
            "name": self.name,
            "base_url": self.address.root or None,
            "api": None if self.api == "chat" else self.api,
            "temperature": self.temperature,
            "max_output_tokens": self.max_output_tokens,
            "reasoning_effort": self.reasoning_effort,
            "extra_body": self.extra_body and without_credentials(self.extra_fields()),
            "routing": self._routing() or None,
            "function": self.function and function_digest(self.function),
        }
        return json.dumps({name: part for name, part in parts.items() if part is not None}, sort_keys=True)

    @cached_property
    def destination(self) -> str:
        """Models with the same destination share a quota."""
        return f"{self.address.root or id(self.function)} {self.name} {self._routing()}"

    @cached_property
    def variant(self) -> str:
        """The settings that can change which features the model takes."""
        return f"{self.api} {self.temperature} {self.reasoning_effort} {self.extra_body}"

    def _routing(self) -> dict[str, str]:
        return routing([*self.address.query, *self._client_parameters(), *self.extra_headers().items()])

    def _client_parameters(self) -> list[tuple[str, str]]:
        given = {**self.client.default_query, **self.client.default_headers} if self.client else {}
        return [
            (name, value)
            for name, value in given.items()
            if isinstance(value, str) and "Stainless" not in name
        ]
