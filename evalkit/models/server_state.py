"""What this process has learnt about each model at each endpoint."""

import os
from dataclasses import dataclass, field
from functools import cache

from evalkit.models.rate_limit.pacer import Pacer
from evalkit.models.settings import ModelSettings


@dataclass
class ServerState:
    pacer: Pacer = field(default_factory=Pacer)
    # The features of a request that it has refused.
    lacks: frozenset[str] = frozenset()
    obeys_schemas: bool = False
    # For prompt sizes that look like a context window: whether they are one.
    windows: dict[int, bool] = field(default_factory=dict)
    longest_read: int = 0
    # Requests that have failed since the last answer.
    failures: int = 0
    # The stretch of time in which every request has been rate-limited.
    limited_since: float | None = None
    limited_until: float = 0.0


def state_of(model: ModelSettings) -> ServerState:
    return _state(os.getpid(), model.address.root, model.name)


@cache
def _state(process: int, root: str, name: str) -> ServerState:
    return ServerState()
