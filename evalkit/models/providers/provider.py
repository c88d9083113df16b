"""The Provider interface: everything that differs between the APIs that a model can be called through."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from evalkit.models.pricing import TokenCounts
from evalkit.models.requests import Json, Reply, Request


class BrokenReply(Exception):
    """The server answered 200, but failed part of the way through. The argument is its error, or words for it."""


@dataclass(frozen=True)
class Provider:
    """One API. It only translates, and never touches the network."""

    # The path below the base URL, and the list that a successful answer holds.
    operation: str
    answer_field: str
    # The body for a request and its settings, which have the chat API's names. A None is not sent.
    body: Callable[[Request, Json], Json]
    # Raises RowError for a reply that was filtered or refused, and BrokenReply.
    reply: Callable[[Json], Reply]
    # What the server counted, with 0 where it says nothing.
    usage: Callable[[Json], TokenCounts]
    key_headers: Callable[[str], dict[str, str]] = lambda key: {"authorization": f"Bearer {key}"}
    headers: Mapping[str, str] = field(default_factory=dict)
    # An answer's rate-limit headers, under OpenAI's names.
    limit_headers: Callable[[Mapping[str, str]], Mapping[str, str]] = lambda headers: headers
    # Whose API it is. The variables VENDOR_BASE_URL and VENDOR_API_KEY give the default endpoint and its key.
    vendor: str = "OpenAI"
    vendor_url: str = "https://api.openai.com/v1"
    # The limit on output tokens to send when none was given, if the API requires one.
    required_cap: int | None = None

    def variable(self, suffix: str) -> str:
        return f"{self.vendor.upper()}_{suffix}"
