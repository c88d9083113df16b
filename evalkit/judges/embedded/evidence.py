"""What a response may draw on, and the passage of it that bears on a claim."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from evalkit.judges.embedded.calls import has_failed, introduction
from evalkit.judges.embedded.language import has_chinese, is_mostly_chinese
from evalkit.judges.embedded.questions import is_question, opens_question
from evalkit.judges.embedded.records import Tally, tallies
from evalkit.judges.embedded.sentences import Record, sentences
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
# 除……外 makes an exception before a word for "all", and adds to a list before a word for "also".
_EXCEPTION = re.compile(
    r"(?<![^，；：])除了?(?P<exception>[^，。；此]{2,20}?)[之以]?外(?:，|(?=[都均每其所]))"
    r"(?![^。；]*[还也又另])(?P<rule>[^，。；]*(?:[都均每全]|所有|其[他余它]|一律)[^，。；]*)"
)


class Outcome(NamedTuple):
    """Where a tool's result starts among the sentences, and whether the call failed."""

    start: int
    has_failed: bool


class Evidence:
    """Sentences that can support a claim, indexed by their terms."""

    def __init__(self, text: str = "") -> None:
        self.sentences: list[str] = []
        self.terms: list[set[Term]] = []
        self.from_tools: set[int] = set()
        self.from_user: set[int] = set()
        self.tallies: list[Tally] = []
        self.last_call: Outcome | None = None
        self._holders: dict[Term, list[int]] = {}
        # What a passage puts before a sentence, to say where it came from.
        self._origins: dict[int, str] = {}
        self._attempts: dict[tuple[str, str], list[int]] = {}
        self._chinese = 0
        self._embeddings: list[np.ndarray[Any, Any]] = []
        self.add(text)

    def add(self, text: str) -> None:
        self._add_source(sentences(text))

    def add_call(self, call: Mapping[str, Any], result: str) -> None:
        """A tool's result, under the call that tells what it is about."""
        found, start = sentences(result) or ["nothing"], len(self.sentences)
        self.from_tools.update(range(start, start + len(found)))
        self._origins[start] = introduction(call, result)
        self.last_call = Outcome(start, has_failed(call, result))
        attempts = self._attempts.setdefault((call["name"], call["arguments"]), [])
        if not self.last_call.has_failed:
            # A failure is undone by a retry that works.
            self._origins |= dict.fromkeys(attempts, self._origins[start])
        attempts.append(start)
        self._add_source(found)

    def add_user(self, text: str) -> None:
        """What users state can be relied on; what they ask or have heard cannot."""
        for sentence in sentences(text):
            if not (is_question(sentence) or opens_question(sentence) or _HEARSAY.search(sentence)):
                self.from_user.add(len(self.sentences))
                self._origins[len(self.sentences)] = "You said: "
                self._keep(sentence)

    def __contains__(self, term: object) -> bool:
        return term in self._holders

    def _add_source(self, found: Sequence[str]) -> None:
        self.tallies += tallies([sentence for sentence in found if isinstance(sentence, Record)])
        for sentence in found:
            self._keep(sentence)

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
            closed.add(best)
            length += len(self.sentences[best].encode())
            if chosen and length > (_LONGEST if uncovered & self.terms[best] else _USUAL):
                break
            if any(self._is_other_row(best, index, set(wanted)) for index in chosen):
                continue
            chosen.append(best)
            uncovered -= self.terms[best]
            for term in weights.keys() & self.terms[best]:
                weights[term] *= _COVERED
        return chosen

    def _is_other_row(self, index: int, chosen: int, wanted: set[Term]) -> bool:
        """Whether a row has less of the claim than one of its table. The model takes its values for contradictions."""
        row, other = self.sentences[index], self.sentences[chosen]
        return (
            isinstance(row, Record)
            and isinstance(other, Record)
            and row.facts.keys() == other.facts.keys()
            and self.terms[index] & wanted < self.terms[chosen] & wanted
        )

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
        """The sentences in their own order. An exception follows its rule, or the model would read past it."""
        return " ".join(
            self._origins.get(index, "")
            + _EXCEPTION.sub(r"\g<rule>，但不包括\g<exception>", self.sentences[index])
            for index in sorted(chosen)
        )

    def cited(self, index: int) -> str:
        """A sentence as a reason quotes it. A tool's result means little without its call."""
        return (self._origins.get(index, "") if index in self.from_tools else "") + self.sentences[index]
