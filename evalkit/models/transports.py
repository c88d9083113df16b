"""Choosing what carries a model's requests: evalkit's own HTTP, the user's openai client, or a function."""

from functools import lru_cache
from typing import Protocol

from evalkit.models.credentials import Credentials
from evalkit.models.function_transport import FunctionTransport
from evalkit.models.response import Response
from evalkit.models.settings import ModelSettings


class Transport(Protocol):
    async def send(self, operation: str, content: bytes | None) -> Response:
        """POST the content, or GET if there is none. Raises ConnectionFailed."""


@lru_cache(maxsize=64)
def credentials_of(model: ModelSettings) -> Credentials:
    return Credentials(model)


@lru_cache(maxsize=64)
def transport_of(model: ModelSettings) -> Transport:
    if model.function:
        return FunctionTransport(model)
    # Imported here, because aiohttp takes a sixth of the start of a command that calls no model.
    from evalkit.models.http import ClientTransport, HttpTransport

    return ClientTransport(model) if model.client else HttpTransport(model, credentials_of(model))
