"""List prices and context windows, from the data in the genai-prices package. Nothing is fetched."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

# US dollars a million tokens: input, output, cached input.
Rates = tuple[float, float, float]

# Only their makers serve these, so a gateway passes on the list price. An open model on an unknown host
# may cost anything, or nothing.
_PROPRIETARY = re.compile(r"gpt-\d|o\d(-|$)|claude-|gemini-")
# Long prompts cost more a token, from thresholds that are multiples of this.
_TIER = 8000


def listed_rates(root: str, name: str, input_tokens: int) -> Rates | None:
    return _rates(root, name, max(0, input_tokens - 1) // _TIER)


def listed_window(root: str, name: str) -> int | None:
    listing = _look_up(root, name, 1, 0, 0)
    return listing.model.context_window if listing else None


@lru_cache(maxsize=1024)
def _rates(root: str, name: str, tier: int) -> Rates | None:
    tokens = (tier + 1) * _TIER - 1
    fresh, cached = _look_up(root, name, tokens, tokens, 0), _look_up(root, name, tokens, 0, tokens)
    if not fresh or not cached:
        return None
    scale = 1e6 / tokens
    return (
        float(fresh.input_price) * scale,
        float(fresh.output_price) * scale,
        float(cached.input_price) * scale,
    )


def _look_up(root: str, name: str, read: int, written: int, cached: int) -> "PriceCalculation | None":
    hosts = [*([root] if root.startswith("https:") else []), *([None] if _PROPRIETARY.match(name) else [])]
    for host in hosts:
        from genai_prices import Usage, calc_price

        usage = Usage(input_tokens=read, output_tokens=written, cache_read_tokens=cached)
        try:
            return calc_price(usage, name, provider_api_url=host)
        except LookupError:
            continue
    return None
