"""The fitted coefficients: a linear head for each evaluator. benchmarks/agreement.py refits them."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalkit.criteria.evaluator import Verdict

FILE = Path(__file__).with_name("coefficients.json")
HEADS: dict[str, dict[str, Any]] = json.loads(FILE.read_text(encoding="utf-8"))

MEDIA = Verdict(None, "The embedded judge cannot see images or hear audio. Name a judge that can.", "skipped")


class Features(NamedTuple):
    """What a head weighs, one row a piece of text: named signs, and a model's vector."""

    signs: list[dict[str, float]]
    vectors: NDArray[np.float32]


def weigh(name: str, features: Features) -> NDArray[np.float64]:
    """A head's log-odds for each piece. Zero is the cut between pass and fail."""
    head = HEADS[name]
    named = [sum(head["signs"][sign] * value for sign, value in signs.items()) for signs in features.signs]
    odds: NDArray[np.float64] = features.vectors @ np.array(head["vector"]) + named + head["bias"]
    return odds


def on_scale(odds: float, low: float, cut: float, high: float) -> float:
    """Log-odds as a score from `low` to `high`, with zero at `cut`.

    >>> [on_scale(odds, 0, 3, 7) for odds in (-20, 0, 20)]
    [0.0, 3.0, 7.0]
    """
    leaning = math.tanh(odds / 2)
    return round(cut + leaning * (high - cut if leaning > 0 else cut - low), 4)


def other_language(what: str, known: str = "English") -> Verdict:
    reason = f"The {what} is in a language that the embedded judge cannot score here; it knows {known}."
    return Verdict(None, f"{reason} Name a judge for this row.", "skipped")


def quoted(text: str, limit: int = 240) -> str:
    """Evidence for a reason, cut to a length that can be read at a glance."""
    return f"“{text if len(text) <= limit else text[: limit - 1].rstrip() + '…'}”"
