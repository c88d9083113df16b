"""The fitted linear classifiers ("heads") that turn the models' outputs into log-odds.

benchmarks/embedded_judge fits them.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalkit.judges.embedded.language import has_chinese
from evalkit.local_models.batches import Vectors
from evalkit.local_models.checkpoints import ENGLISH_NLI, MULTILINGUAL_NLI
from evalkit.local_models.entailment import infer

Odds = NDArray[np.float64]

FOLDER = Path(__file__).with_name("coefficients")
HEADS: dict[str, dict[str, Any]] = {
    name: head for path in FOLDER.glob("*.json") for name, head in json.loads(path.read_bytes()).items()
}


class Features(NamedTuple):
    """What a head reads about each piece of text: named values, and perhaps a sentence embedding."""

    named: list[dict[str, float]]
    embeddings: Vectors | None = None


class Inference(NamedTuple):
    """The log-odds that a premise entails a hypothesis, and that it contradicts it."""

    entailed: float
    contradicted: float


def log_odds(name: str, features: Features) -> Odds:
    """A head's log-odds for each piece of text."""
    head = HEADS[name]
    named = [
        sum(head["named"].get(key, 0) * value for key, value in values.items()) for values in features.named
    ]
    odds: Odds = np.array(named, np.float64) + head["bias"]
    return odds if features.embeddings is None else odds + features.embeddings @ np.array(head["embedding"])


def inferences(pairs: Sequence[tuple[str, str]]) -> list[Inference]:
    """Read each premise and hypothesis. The multilingual model is fetched only for a pair with Chinese in it."""
    chinese = np.array([has_chinese(premise + hypothesis) for premise, hypothesis in pairs], bool)
    logits = np.empty((len(pairs), 3))
    for checkpoint, chosen in ((ENGLISH_NLI, ~chinese), (MULTILINGUAL_NLI, chinese)):
        logits[chosen] = infer(checkpoint, [pairs[index] for index in np.flatnonzero(chosen).tolist()])
    return [
        Inference(float(yes - np.logaddexp(neutral, no)), float(no - np.logaddexp(neutral, yes)))
        for yes, neutral, no in logits
    ]
