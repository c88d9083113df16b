"""What a response may draw on, and the passage of it that bears on a claim."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from evalkit.judges.embedded.claims import is_question
from evalkit.judges.embedded.sentences import sentences
from evalkit.judges.embedded.words import NOT, Term, terms

# A term that a chosen sentence already has counts for this much, so that the next one covers the rest.
_COVERED = 0.3
# A sentence of more terms than this matches many claims by chance, and is discounted.
_LONG = 25
_HEARSAY = re.compile(r"\b(?:heard|told|think|thought|believe|assume|guess|read that|says?|said)\b", re.I)
_ASKING = re.compile(r"(?:what|when|where|which|who|why|how|is|are|was|do|does|did|can|could|will)\b", re.I)
_BROKEN_NUMBER = re.compile(r"(?<=\d) ?([.,]) (?=\d)")
_REFERS_BACK = re.compile(r"\W*(?:it|its|they|their|this|these|that|those|he|she|his|her|otherwise)\b", re.I)


class Evidence:
    """Sentences that can support a claim, indexed by their terms.

    `mentioned` has the terms of the user's questions: a response may repeat them, but they prove nothing.
    """

    def __init__(self) -> None:
        self.sentences: list[str] = []
        self.terms: list[list[Term]] = []
        self.holders: dict[Term, list[int]] = {}
        self.mentioned: set[Term] = set()
        self.from_tools: set[int] = set()
        self._from_user: set[int] = set()

    def add(self, text: str) -> None:
        for sentence in sentences(text):
            self._keep(sentence)

    def add_call(self, call: Mapping[str, Any], result: str) -> None:
        """A tool's result, under the call that tells what it is about."""
        name = re.sub(r"[_.-]+|(?<=[a-z])(?=[A-Z])", " ", call["name"])
        arguments = " ".join(sentences(call["arguments"])).rstrip(".")
        self.mentioned.update(terms(arguments))
        # What a search was asked for is not what it found.
        if re.search(r"(?i)\b(?:query|question|q|keywords?): ", arguments) or len(arguments) > 120:
            arguments = ""
        found = sentences(result) or ["nothing"]
        self.from_tools.update(range(len(self.sentences), len(self.sentences) + len(found)))
        self._keep(f"{name} ({arguments}) result: {found[0]}" if arguments else f"{name} result: {found[0]}")
        for sentence in found[1:]:
            self._keep(sentence)

    def add_user(self, text: str) -> None:
        """What users state can be relied on; what they ask or have heard cannot."""
        self.mentioned.update(terms(text))
        for sentence in sentences(text):
            if not (is_question(sentence) or _ASKING.match(sentence) or _HEARSAY.search(sentence)):
                self._from_user.add(len(self.sentences))
                self._keep(sentence)

    def __contains__(self, term: object) -> bool:
        return term in self.holders or term in self.mentioned

    def _keep(self, sentence: str) -> None:
        # Text taken from a PDF or a tokenizer may write 3,500 as "3, 500", but so does a list.
        if (joined := _BROKEN_NUMBER.sub(r"\1", sentence)) != sentence:
            self.mentioned.update(terms(joined))
        self.terms.append(terms(sentence))
        for term in set(self.terms[-1]):
            self.holders.setdefault(term, []).append(len(self.sentences))
        self.sentences.append(sentence)

    def closest(self, claim: str, characters: int) -> list[int]:
        """The sentences that best cover a claim within a length, best first."""
        wanted = [term for term in dict.fromkeys(terms(claim)) if term in self.holders and term != NOT]
        weights = {term: math.log(1 + len(self.sentences) / len(self.holders[term])) for term in wanted}
        # A user's words are read only for what no other source has, so that they cannot outvote one.
        only_theirs = [
            self.holders[term] for term in wanted if self._from_user.issuperset(self.holders[term])
        ]
        closed = self._from_user.difference(*only_theirs)
        chosen: list[int] = []
        while len(closed) < len(self.sentences):
            gains: dict[int, float] = defaultdict(float)
            for term, weight in weights.items():
                for index in self.holders[term]:
                    gains[index] += weight / max(1, len(self.terms[index]) / _LONG) ** 0.5
            if matching := gains.keys() - closed:
                best = max(matching, key=lambda index: (gains[index], -index))
            else:
                # A paraphrase may share no word with its source, which then most likely stands nearby.
                rest = (index for index in range(len(self.sentences)) if index not in closed)
                best = min(rest, key=lambda index: abs(index - (chosen[0] if chosen else 0)))
            closed.add(best)
            characters -= len(self.sentences[best])
            if characters < 0 and chosen:
                break
            chosen.append(best)
            for term in weights.keys() & self.terms[best]:
                weights[term] *= _COVERED
        return chosen

    def passage(self, chosen: list[int]) -> str:
        """The sentences in their own order, with the one before the best if that refers back to it."""
        before = (
            [chosen[0] - 1] if chosen and chosen[0] and _REFERS_BACK.match(self.sentences[chosen[0]]) else []
        )
        return " ".join(self.sentences[index] for index in sorted({*chosen, *before}))
