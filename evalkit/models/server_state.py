"""What this process has learnt about each model at each endpoint."""

import asyncio
import math
import os
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache

from evalkit.models.rate_limit.pacer import Pacer
from evalkit.models.settings import ModelSettings


@dataclass
class Abilities:
    """What a model takes under one choice of settings. Another effort, say, may allow a temperature."""

    # The features of a request that it has refused.
    lacks: frozenset[str] = frozenset()
    was_tried: bool = False
    obeys_schemas: bool = False
    charges_for_caching: bool = False
    # The largest cap on output tokens that it is known to take, once it has refused one of evalkit's.
    output_limit: int | None = None
    # How many tokens to have in its batch queue at a time, once it has refused more.
    queue_tokens: float = math.inf


@dataclass
class ServerState:
    pacer: Pacer = field(default_factory=Pacer)
    abilities: defaultdict[str, Abilities] = field(default_factory=lambda: defaultdict(Abilities))
    # For prompts whose count of tokens looks like a cut: whether it was one.
    cuts: dict[tuple[int, int], bool] = field(default_factory=dict)
    longest_read: int = 0
    # Held during a request that tests the server, so that many rows do not each send one.
    probing: asyncio.Lock = field(default_factory=asyncio.Lock)
    # Since the last answer: the requests that have failed, and how often each rejection came.
    failures: int = 0
    rejections: defaultdict[str, int] = field(default_factory=lambda: defaultdict(int))
    # How often a rejection has turned out to be about the rows.
    false_alarms: int = 0
    # The stretch of time in which every request has been rate-limited.
    limited_since: float | None = None
    limited_until: float = 0.0


def state_of(model: ModelSettings) -> ServerState:
    return _state(os.getpid(), model.destination)


def abilities_of(model: ModelSettings) -> Abilities:
    return state_of(model).abilities[model.variant]


@cache
def _state(process: int, destination: str) -> ServerState:
    return ServerState()
