"""The Provider interface: everything that differs between the APIs that a model can be called through."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from evalkit.jobs import Usage
from evalkit.models.requests import Json, Reply, Request


@dataclass(frozen=True)
class Provider:
    """One API. It only translates, and never touches the network."""

    # The path below the base URL, and the list that a successful answer holds.
    operation: str
    answer_field: str
    # The body for a request and its settings, which have the chat API's names. A None is not sent.
    body: Callable[[Request, Json], Json]
    # Raises RowError for a reply that was filtered or refused.
    reply: Callable[[Json], Reply]
    # What the server counted, with 0 where it says nothing.
    usage: Callable[[Json], Usage]
    key_headers: Callable[[str], dict[str, str]] = lambda key: {"authorization": f"Bearer {key}"}
    # An answer's rate-limit headers, under OpenAI's names.
    limit_headers: Callable[[Mapping[str, str]], Mapping[str, str]] = lambda headers: headers
