"""What tokens cost. List prices and context windows come from the genai-prices package; nothing is fetched."""

import re
import time
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

# Only their makers serve these, so a gateway passes on the list price. An open model on an unknown host
# may cost anything, or nothing.
_PROPRIETARY = re.compile(r"gpt-(\d|audio)|o\d(-|$)|claude-|gemini-")
# Long prompts cost more a token, from thresholds that are multiples of this.
_TIER = 8000
# OpenAI and Anthropic both charge this many times the input price for writing to the cache.
_CACHE_WRITE = 1.25


class TokenCounts(NamedTuple):
    """One call's tokens. Each of the last four kinds is a part of `input` or of `output`."""

    input: int = 0
    output: int = 0
    cached: int = 0
    cache_write: int = 0
    audio_input: int = 0
    audio_output: int = 0


class Rates(NamedTuple):
    """US dollars a million tokens, for each kind of TokenCounts."""

    input: float
    output: float
    cached: float
    cache_write: float
    audio_input: float
    audio_output: float

    def cost(self, counts: TokenCounts) -> float:
        text_input = max(0, counts.input - counts.cached - counts.cache_write - counts.audio_input)
        billed = (text_input, max(0, counts.output - counts.audio_output), *counts[2:])
        return sum(tokens * rate for tokens, rate in zip(billed, self, strict=True)) / 1e6


def given_rates(price: Sequence[float] | Mapping[str, float]) -> Rates:
    """
    >>> given_rates((2, 8))
    Rates(input=2, output=8, cached=2, cache_write=2.5, audio_input=2, audio_output=8)
    """
    named = dict(price) if isinstance(price, Mapping) else dict(zip(Rates._fields, price, strict=False))
    read, written = named["input"], named["output"]
    return Rates(read, written, read, _CACHE_WRITE * read, read, written)._replace(**named)


def listed_rates(root: str, name: str, input_tokens: int) -> Rates | None:
    # Some prices change with the time of day, on the half hour.
    return _rates(root, name, max(0, input_tokens - 1) // _TIER, int(time.time() // 1800))


def listed_window(root: str, name: str) -> int | None:
    listing = _look_up(root, name, input_tokens=1)
    return listing.model.context_window if listing else None


@lru_cache(maxsize=1024)
def _rates(root: str, name: str, tier: int, half_hour: int) -> Rates | None:
    tokens = (tier + 1) * _TIER - 1

    def rates(*kinds: str) -> tuple[float, float]:
        found = _look_up(root, name, **dict.fromkeys(("input_tokens", "output_tokens", *kinds), tokens))
        assert found
        return float(found.input_price) * 1e6 / tokens, float(found.output_price) * 1e6 / tokens

    if not _look_up(root, name, input_tokens=1):
        return None
    cached, cache_write = rates("cache_read_tokens")[0], rates("cache_write_tokens")[0]
    return Rates(*rates(), cached, cache_write, *rates("input_audio_tokens", "output_audio_tokens"))


def _look_up(root: str, name: str, **tokens: int) -> "PriceCalculation | None":
    # Gateways put the maker first, as in anthropic/claude-haiku-5-5.
    bare = name.rpartition("/")[2]
    listings: list[tuple[str | None, str]] = [(root, name)] if root.startswith("https:") else []
    for host, listed in listings + ([(None, bare)] if _PROPRIETARY.match(bare) else []):
        from genai_prices import Usage, calc_price

        try:
            return calc_price(Usage(**tokens), listed, provider_api_url=host)
        except LookupError:
            continue
    return None
