"""Correctness: the response and the ground truth are each read against the other."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from typing import Any

import numpy as np

from evalkit.criteria.evaluator import Verdict
from evalkit.data.messages.schema import OR
from evalkit.judges.embedded.claims import yes_or_no
from evalkit.judges.embedded.conflicts import flips_negation, swapped_number
from evalkit.judges.embedded.evidence import Evidence
from evalkit.judges.embedded.heads import MEDIA, Features, on_scale, other_language, quoted, weigh
from evalkit.judges.embedded.language import language
from evalkit.judges.embedded.sentences import sentences
from evalkit.judges.embedded.words import NOT, Term, as_spoken, figures, names, terms, words
from evalkit.local_models.entailment import entailment, read

Row = Mapping[str, Any]

_PASSAGE = 500
# A slash parts alternatives, except in a link, a path, a date, a fraction or a unit.
_NOT_A_LIST = re.compile(
    r"://|(?:^|\s)/\w|\b\d{1,2}/\d{1,2}\b|\band/or\b|/(?:h|s|hr|min|kg|day|month|year)\b"
)


@dataclass(frozen=True)
class Match:
    """A response beside the ground truth's closest alternative.

    The first prompt asks whether the response follows from the truth; the others, sentence by sentence,
    whether the truth follows from the response.
    """

    expected: str
    given: str
    prompts: list[str]
    signs: dict[str, float]
    conflict: str | None


def judge_correctness(rows: Sequence[Row]) -> list[Verdict]:
    prepared = [match(row) for row in rows]
    odds = iter(weigh("correctness", features([found for found in prepared if isinstance(found, Match)])))
    return [found if isinstance(found, Verdict) else _verdict(found, float(next(odds))) for found in prepared]


def match(row: Row) -> Match | Verdict:
    """What is to be read of a row, or its verdict when no model is needed or none can serve."""
    response, truth = row["response"] or "", row["ground_truth"] or ""
    if row.get("media"):
        return MEDIA
    if language(response) != "en":
        return other_language("response")
    if not (options := [option for option in _alternatives(truth) if language(option) == "en"]):
        return other_language("ground truth")
    if any(_plain(response) == _plain(option) for option in options):
        return Verdict(5.0, "The response is the ground truth.")
    if len(words(truth)) == 1 and _same_yes_or_no(response, truth) > 0:
        return Verdict(5.0, f"The response opens with the ground truth's answer: {quoted(truth)}")
    question = (row.get("query") or "")[-_PASSAGE:]
    asked, said = set(terms(question)), {*terms(response), *words(response)}
    expected = max(options, key=lambda option: _recall(_key(option, asked), said))
    return _compare(question, response, expected, truth)


def features(matches: Sequence[Match]) -> Features:
    odds = iter(read([prompt for found in matches for prompt in found.prompts]).odds.tolist())
    signs = []
    for found in matches:
        follows, *covered = islice(odds, len(found.prompts))
        # The answer usually comes first, and the sentences after it are detail.
        covers = (covered[0] + float(np.mean(covered))) / 2
        both = found.signs["long"] * (follows + covers)
        signs.append({**found.signs, "follows": follows, "covers": covers, "long_readings": both})
    return Features(signs, np.empty((len(matches), 0), np.float32))


def _compare(question: str, response: str, expected: str, truth: str) -> Match:
    answer = Evidence()
    answer.add(response)
    parts = sentences(expected) or [expected]
    chosen = [answer.closest(f"{question} {part}", _PASSAGE) for part in parts]
    given = answer.sentences[chosen[0][0]] if chosen[0] else response[:_PASSAGE]
    asking = f"{question.rstrip('?')}? " if question else ""
    prompts = [entailment(f"{asking}The answer is: {expected[: 2 * _PASSAGE]}", given)]
    for part, indices in zip(parts, chosen, strict=True):
        prompts.append(entailment(asking + (answer.passage(indices) or given), f"The answer is: {part}"))

    asked, said, true = set(terms(question)), {*terms(response), *words(response)}, set(terms(truth))
    key = _key(expected, asked)
    recall = _recall(key, said)
    offered = set(terms(given)) - asked - {NOT}
    lost = figures(expected) - asked - said
    signs = {
        "recall": recall,
        "whole": float(recall == 1),
        # A long truth shares words with any answer on its topic, so there the readings must count for more.
        "long": float(len(key) > 4),
        "precision": len(offered & true) / max(1, len(offered)),
        "truth_length": math.log(min(1 + len(key), 5)),
        "lost_number": float(bool(lost)),
        "other_number": float(bool(lost and figures(response) - asked - true)),
        "lost_name": float(_recall(names(f"is {expected}" if len(key) < 4 else expected) - asked, said) < 1),
        "same_yes_or_no": _same_yes_or_no(response, expected),
    }
    return Match(expected, given, list(map(as_spoken, prompts)), signs, _conflict(response, given, parts))


def _conflict(response: str, given: str, parts: Sequence[str]) -> str | None:
    sources = sorted(map(terms, parts), key=lambda source: -len(set(source).intersection(terms(given))))
    if _same_yes_or_no(response, parts[0]) < 0:
        return "one says yes and the other no"
    if flips_negation(terms(given), sources) and len(sources[0]) > 2:
        return "one of the two is negated"
    # Further numbers are detail, so only one that takes the place of another counts.
    return None if swapped_number(terms(given), sources) is None else "a number differs"


def _alternatives(truth: str) -> list[str]:
    if OR in truth:
        return truth.split(OR)
    options = [option.strip() for option in truth.split("/") if option.strip()]
    # In a sentence, a slash joins two words: "It reads input/output errors."
    is_prose = len(truth.split()) > (2.5 if truth.rstrip().endswith(".") else 8) * len(options)
    return [truth] if is_prose or _NOT_A_LIST.search(truth) or not options else options


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".!")


def _key(answer: str, asked: set[Term]) -> set[Term]:
    """What an answer adds to its question."""
    own = set(terms(answer)) - {NOT}
    return own - asked or own or set(words(answer))


def _recall(key: set[Term], said: set[Term]) -> float:
    """The share of the key that was said, allowing for another spelling of a longer word."""
    spelled = [term for term in said if isinstance(term, str)] if key - said else []
    found = [
        term in said
        or (isinstance(term, str) and len(term) > 3 and get_close_matches(term, spelled, 1, 0.81))
        for term in key
    ]
    return sum(map(bool, found)) / len(key) if key else 1.0


def _same_yes_or_no(response: str, expected: str) -> float:
    ours, theirs = yes_or_no(response), yes_or_no(expected)
    return 0.0 if ours is None or theirs is None else 1.0 if ours == theirs else -1.0


def _verdict(found: Match, odds: float) -> Verdict:
    if found.conflict:
        odds = min(odds, 0) - 1
    relation = "agrees with" if odds >= 0 else "does not agree with"
    cause = f" ({found.conflict})" if found.conflict else ""
    reason = f"{quoted(found.given)} {relation} the ground truth{cause}: {quoted(found.expected)}"
    return Verdict(on_scale(odds, 1, 3, 5), reason)
