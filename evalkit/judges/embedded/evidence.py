"""What a response may draw on, and the passage of it that bears on a claim."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from evalkit.judges.embedded.language import has_chinese, is_mostly_chinese
from evalkit.judges.embedded.questions import is_question, opens_question
from evalkit.judges.embedded.sentences import sentences
from evalkit.judges.embedded.words import NOT, Term, terms
from evalkit.local_models.embedding import embed

# A passage takes every sentence that adds one of the claim's terms, up to the first length in bytes. Up to the
# second, it takes the next best too. The entailment model's time grows with the length.
_LONGEST, _USUAL = 900, 400
# A term that a chosen sentence already has counts for this much, so that the next one covers the rest.
_COVERED = 0.2
# A sentence of more terms than this matches many claims by chance, and is discounted.
_LONG = 25
_HEARSAY = re.compile(
    r"\b(?:heard|told|think|thought|believe|assume|guess|read that|says?|said)\b|听说|据说|以为", re.I
)


class Evidence:
    """Sentences that can support a claim, indexed by their terms."""

    def __init__(self, text: str = "") -> None:
        self.sentences: list[str] = []
        self.terms: list[set[Term]] = []
        self.from_tools: set[int] = set()
        self.from_user: set[int] = set()
        self._holders: dict[Term, list[int]] = {}
        # What a passage puts before a sentence, to say where it came from.
        self._origins: dict[int, str] = {}
        self._chinese = 0
        self._embeddings: list[np.ndarray[Any, Any]] = []
        self.add(text)

    def add(self, text: str) -> None:
        for sentence in sentences(text):
            self._keep(sentence)

    def add_call(self, call: Mapping[str, Any], result: str) -> None:
        """A tool's result, under the call that tells what it is about."""
        name = re.sub(r"[_.-]+|(?<=[a-z])(?=[A-Z])", " ", call["name"])
        arguments = " ".join(sentences(call["arguments"])).rstrip(".")
        # What a search was asked for is not what it found.
        if re.search(r"(?i)\b(?:query|question|q|keywords?) is ", arguments) or len(arguments) > 160:
            arguments = ""
        found = sentences(result) or ["nothing"]
        self.from_tools.update(range(len(self.sentences), len(self.sentences) + len(found)))
        self._origins[len(self.sentences)] = f"I ran {name}{f' ({arguments})' if arguments else ''}. Result: "
        for sentence in found:
            self._keep(sentence)

    def add_user(self, text: str) -> None:
        """What users state can be relied on; what they ask or have heard cannot."""
        for sentence in sentences(text):
            if not (is_question(sentence) or opens_question(sentence) or _HEARSAY.search(sentence)):
                self.from_user.add(len(self.sentences))
                self._origins[len(self.sentences)] = "You said: "
                self._keep(sentence)

    def __contains__(self, term: object) -> bool:
        return term in self._holders

    def _keep(self, sentence: str) -> None:
        self.terms.append(set(terms(self._origins.get(len(self.sentences), "") + sentence)))
        for term in self.terms[-1]:
            self._holders.setdefault(term, []).append(len(self.sentences))
        self.sentences.append(sentence)
        self._chinese += has_chinese(sentence)

    def is_translated(self, claim: str) -> bool:
        """Whether the claim is in English and most of the evidence in Chinese, or the reverse."""
        share = self._chinese / max(1, len(self.sentences) - len(self.from_user))
        return share <= 0.5 if is_mostly_chinese(claim) else share > 0.5

    def closest(self, claim: str) -> list[int]:
        """The sentences that bear on a claim, best first."""
        if self.is_translated(claim):
            return self._closest_in_meaning(claim)
        wanted = [term for term in dict.fromkeys(terms(claim)) if term in self._holders and term != NOT]
        weights = {term: math.log(1 + len(self.sentences) / len(self._holders[term])) for term in wanted}
        # A user's words are read only for what no other source has, so that they cannot outvote one.
        only_theirs = [
            self._holders[term] for term in wanted if self.from_user.issuperset(self._holders[term])
        ]
        closed = self.from_user.difference(*only_theirs)
        uncovered, length = set(wanted), 0
        chosen: list[int] = []
        while len(closed) < len(self.sentences):
            best = self._best(weights, closed, near=chosen[0] if chosen else 0)
            length += len(self.sentences[best].encode())
            if chosen and length > (_LONGEST if uncovered & self.terms[best] else _USUAL):
                break
            closed.add(best)
            chosen.append(best)
            uncovered -= self.terms[best]
            for term in weights.keys() & self.terms[best]:
                weights[term] *= _COVERED
        return chosen

    def _best(self, weights: Mapping[Term, float], closed: set[int], near: int) -> int:
        gains: dict[int, float] = defaultdict(float)
        for term, weight in weights.items():
            for index in self._holders[term]:
                gains[index] += weight / max(1, len(self.terms[index]) / _LONG) ** 0.5
        # A paraphrase may share no word with its source, which then most likely stands nearby.
        candidates = gains.keys() - closed or set(range(len(self.sentences))) - closed
        return max(candidates, key=lambda index: (gains[index], -abs(index - near), -index))

    def _closest_in_meaning(self, claim: str) -> list[int]:
        self._embeddings.extend(embed(self.sentences[len(self._embeddings) :]))
        if not self._embeddings:
            return []
        ranked = np.argsort(-(np.array(self._embeddings) @ embed([claim])[0]), kind="stable")
        lengths = np.cumsum([len(self.sentences[index].encode()) for index in ranked])
        return [int(index) for index in ranked[: max(1, int((lengths <= _USUAL).sum()))]]

    def passage(self, chosen: list[int]) -> str:
        """The sentences in their own order."""
        return " ".join(self._origins.get(index, "") + self.sentences[index] for index in sorted(chosen))
