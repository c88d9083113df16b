"""Finds exact and near duplicates among synthetic rows."""

import re
import unicodedata
from collections import defaultdict

from rapidfuzz import fuzz

# Two texts whose similarity ratio (0 to 100) is at least this differ by a small edit.
_NEAR = 87
# Scripts written without spaces, from Thai to Chinese, are compared character by character.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|[^\s\u0e00-\u0eff\u3040-\u9fff]+")
_FILLER = re.compile(
    "an?|the|i|me|my|we|our|your?|its?|this|that|is|are|am|be|was|were|do|does|did|can|could|would|will|should"
    "|may|please|kindly|hi|hello|hey|thanks|tell|know|to|of|for|just|so|s|[请问吗呢吧啊呀的了]"
)


class Distinct:
    """The texts accepted so far.

    Case, punctuation, word order, filler words and small edits do not make a text new. Another number or
    subject does: a refund after 10 days and one after 40 days are two tests.

    >>> seen = Distinct()
    >>> [seen.add(text) for text in ["Can I return boots?", "could i return BOOTS", "Can I return bags?"]]
    [True, False, True]
    """

    def __init__(self) -> None:
        self._texts: list[tuple[str, frozenset[str]]] = []
        self._places: dict[str, list[int]] = defaultdict(list)

    def add(self, text: str) -> bool:
        """Accept the text if it is new, and say whether it was."""
        folded = unicodedata.normalize("NFKC", text).casefold()
        plain = " ".join("".join(" " if unicodedata.category(c)[0] == "P" else c for c in folded).split())
        every = frozenset(_WORD.findall(plain))
        words = frozenset(word for word in every if not _FILLER.fullmatch(word)) or every
        # A near duplicate lacks few of these words, so only texts with one of the rarest are compared.
        rarest = sorted((self._places.get(word, []) for word in sorted(words)), key=len)[
            : len(words) // 4 + 2
        ]
        candidates = {place for places in rarest for place in places}
        if not words or any(_alike(plain, words, *self._texts[place]) for place in candidates):
            return False
        for word in words:
            self._places[word].append(len(self._texts))
        self._texts.append((plain, words))
        return True


def _alike(text: str, words: frozenset[str], other: str, others: frozenset[str]) -> bool:
    if words == others:
        return True
    if 2 * len(words & others) < len(words) or not fuzz.ratio(text, other, score_cutoff=_NEAR):
        return False
    if any(char.isdigit() for word in words ^ others for char in word):
        return False
    return not (_has_new_word(words - others, others) and _has_new_word(others - words, words))


def _has_new_word(words: frozenset[str], others: frozenset[str]) -> bool:
    """Whether one of the words is more than another spelling or form of one of the others."""
    return any(all(fuzz.ratio(word, other) < 80 for other in others) for word in words)
