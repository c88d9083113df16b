"""METEOR: words are paired by spelling and then by stem, and scattered pairs cost a penalty."""

from collections import defaultdict

import polars as pl

from evalkit.criteria.exact.cell_frames import in_pairs, scored
from evalkit.criteria.exact.porter import stem
from evalkit.criteria.exact.treebank import treebank_words

_RECALL_WEIGHT, _PENALTY_POWER, _PENALTY_WEIGHT = 0.9, 3, 0.5


def meteor(fields: pl.DataFrame) -> pl.DataFrame:
    def score(responses: pl.Series, truths: pl.Series) -> pl.DataFrame:
        pairs = zip(treebank_words(responses), treebank_words(truths), strict=True)
        return scored([_meteor(said.lower().split(), true.lower().split()) for said, true in pairs])

    return in_pairs(fields, score)


def _meteor(said: list[str], true: list[str]) -> float:
    paired = _pair(dict(enumerate(said)), dict(enumerate(true)))
    taken = set(paired.values())
    paired |= _pair(
        {place: stem(word) for place, word in enumerate(said) if place not in paired},
        {place: stem(word) for place, word in enumerate(true) if place not in taken},
    )
    if not paired:
        return 0.0
    chunks = sum(paired.get(place - 1) != partner - 1 for place, partner in paired.items())
    mean = len(paired) / (_RECALL_WEIGHT * len(true) + (1 - _RECALL_WEIGHT) * len(said))
    return mean * (1 - _PENALTY_WEIGHT * (chunks / len(paired)) ** _PENALTY_POWER)


def _pair(said: dict[int, str], true: dict[int, str]) -> dict[int, int]:
    """Places of equal words. A repeated word is paired from the end, as NLTK does."""
    free = defaultdict(list)
    for place, word in true.items():
        free[word].append(place)
    return {place: free[word].pop() for place, word in reversed(said.items()) if free.get(word)}
