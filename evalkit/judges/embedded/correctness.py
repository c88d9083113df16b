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
from evalkit.judges.embedded.arithmetic import trace_numbers
from evalkit.judges.embedded.claims import code_blocks
from evalkit.judges.embedded.evidence import Evidence
from evalkit.judges.embedded.heads import Features, inferences, log_odds
from evalkit.judges.embedded.language import has_chinese, is_readable
from evalkit.judges.embedded.quantities import quantities, rejoined
from evalkit.judges.embedded.questions import affirmed, yes_or_no
from evalkit.judges.embedded.records import changed_fields
from evalkit.judges.embedded.sentences import Record, sentences
from evalkit.judges.embedded.stages import overtaken_stage
from evalkit.judges.embedded.verdicts import MEDIA, cannot_tell, graded, other_language, quoted
from evalkit.judges.embedded.words import NOT, Term, as_spoken, names, terms, words

Row = Mapping[str, Any]

_PASSAGE = 500
# A slash parts alternatives, except in a link, a path, a date, a fraction or a unit.
_NOT_A_LIST = re.compile(
    r"://|(?:^|\s)/\w|\b\d{1,2}/\d{1,2}\b|\band/or\b|/(?:h|s|hr|min|kg|day|month|year)\b"
)
# A call such as sorted(x), but not a plural such as item(s).
_CALL = re.compile(r"\b[a-z_][a-z0-9_.]*\((?!e?s\))")


@dataclass(frozen=True)
class Match:
    """A response beside the ground truth's closest alternative.

    The first pair asks whether the response follows from the truth; the others, sentence by sentence,
    whether the truth follows from the response.
    """

    expected: str
    given: str
    pairs: list[tuple[str, str]]
    overlap: dict[str, float]
    conflict: str | None


def judge_correctness(rows: Sequence[Row]) -> list[Verdict]:
    prepared = [match(row) for row in rows]
    matches = [found for found in prepared if isinstance(found, Match)]
    named = iter(features(matches).named)
    return [found if isinstance(found, Verdict) else _verdict(found, next(named)) for found in prepared]


def match(row: Row) -> Match | Verdict:
    """What is to be read of a row, or its verdict when no model is needed or none can serve."""
    response, truth = row.get("response") or "", row.get("ground_truth") or ""
    if row.get("media"):
        return MEDIA
    if not is_readable(response):
        return other_language("response")
    if not (options := [option for option in _alternatives(truth) if is_readable(option)]):
        return other_language("ground truth")
    if any(_plain(response) == _plain(option) for option in options):
        return Verdict(5.0, "The response is the ground truth.")
    if code_blocks(truth) or _CALL.search(truth):
        return cannot_tell("the ground truth is code, and the response is not the same code.")
    if len(words(truth)) <= (3 if has_chinese(truth) else 1) and _same_yes_or_no(response, truth) > 0:
        return Verdict(5.0, f"The response opens with the ground truth's answer: {quoted(truth)}")
    question = (row.get("query") or "")[-_PASSAGE:]
    asked, said = set(terms(question)), {*terms(response), *words(response)}
    expected = max(options, key=lambda option: _recall(_key(option, asked), said))
    return _compare(question, response, expected, truth)


def features(matches: Sequence[Match]) -> Features:
    inferred = iter(inferences([pair for found in matches for pair in found.pairs]))
    named = []
    for found in matches:
        follows, *covered = islice(inferred, len(found.pairs))
        # The answer usually comes first, and the sentences after it are detail.
        covers = (covered[0].entailed + float(np.mean([each.entailed for each in covered]))) / 2
        readings = {
            "follows": follows.entailed,
            "covers": covers,
            # A right answer is often fuller or briefer than the truth, and then only one reading holds.
            "either": max(follows.entailed, covers),
            "contradicted": max(0, min(follows.contradicted, covered[0].contradicted)),
            # A long truth shares words with any answer on its topic, so there the readings must count for more.
            "long_readings": found.overlap["long"] * (follows.entailed + covers),
        }
        named.append(found.overlap | readings)
    return Features(named)


def _compare(question: str, written: str, expected: str, truth: str) -> Match:
    # Each number that the response only writes in another way is put as the truth has it.
    expected = rejoined(expected, written)
    response = trace_numbers(rejoined(as_spoken(written), expected), as_spoken(expected)).claim
    answer = Evidence(response)
    parts = sentences(expected) or [expected]
    chosen = [answer.closest(f"{question} {part}") for part in parts]
    given = answer.sentences[chosen[0][0]] if chosen[0] else response[:_PASSAGE]
    # A short answer needs its question. But one that takes a yes or no would itself read as a statement.
    is_needed = question and (not affirmed(question) or len(words(expected)) <= 3)
    asking = f"{question.rstrip('?？')}? " if is_needed else ""
    pairs = [(asking + expected[: 2 * _PASSAGE], asking + given)]
    pairs += [
        (asking + (answer.passage(indices) or given), asking + part)
        for part, indices in zip(parts, chosen, strict=True)
    ]

    asked, said, true = set(terms(question)), {*terms(response), *words(response)}, set(terms(truth))
    key = _key(expected, asked)
    recall = _recall(key, said)
    offered = set(terms(given)) - asked - {NOT}
    lost = _figures(expected) - asked - said
    overlap = {
        "recall": recall,
        "whole": float(recall == 1),
        "long": float(len(key) > 4),
        "precision": len(offered & true) / max(1, len(offered)),
        "truth_length": math.log(min(1 + len(key), 5)),
        "lost_number": float(bool(lost)),
        "other_number": float(bool(lost and _figures(response) - asked - true)),
        "lost_name": float(_recall(names(f"is {expected}" if len(key) < 4 else expected) - asked, said) < 1),
        "same_yes_or_no": _same_yes_or_no(response, expected),
    }
    if answer.is_translated(expected):
        # No words are shared across two languages, so their absence says nothing.
        overlap |= {"recall": 0.5, "precision": 0.5, "lost_name": 0.0, "long": 1.0}
    spoken = [(as_spoken(premise), as_spoken(hypothesis)) for premise, hypothesis in pairs]
    if given not in written:
        # The reason quotes the response's own numbers.
        given, *_ = get_close_matches(given, sentences(written), 1, 0) or [given]
    conflict = _changed_field(written, parts) or _conflict(response, expected)
    return Match(expected, given, spoken, overlap, conflict)


def _changed_field(response: str, expected: Sequence[str]) -> str | None:
    records = [part for part in expected if isinstance(part, Record)]
    is_changed = any(any(changed_fields(part, records)) for part in sentences(response))
    return "a field has another value" if is_changed else None


def _conflict(response: str, expected: str) -> str | None:
    """In words, how the two plainly disagree, however alike the rest of them is."""
    if _same_yes_or_no(response, expected) < 0:
        return "one says yes and the other no"
    if overtaken_stage(response, expected):
        return "it reports a later stage"
    # Further numbers are detail, so only one that takes the place of another counts.
    response, expected = as_spoken(response), as_spoken(expected)
    lost, new = (
        {number.dimension for text in trace_numbers(one, other).unexplained for number in quantities(text)}
        for one, other in ((expected, response), (response, expected))
    )
    is_bare_number = len(terms(expected)) <= 2
    return "a number differs" if (lost & new) - {""} or (is_bare_number and lost and new) else None


def _figures(text: str) -> set[Term]:
    return {number.value for number in quantities(as_spoken(text)) if number.is_figure}


def _alternatives(truth: str) -> list[str]:
    if OR in truth:
        return truth.split(OR)
    options = [option.strip() for option in truth.split("/") if option.strip()]
    # In a sentence, a slash joins two words: "It reads input/output errors."
    is_prose = len(words(truth) if has_chinese(truth) else truth.split()) > (
        2.5 if truth.rstrip().endswith((".", "。")) else 8
    ) * len(options)
    return [truth] if is_prose or _NOT_A_LIST.search(truth) or not options else options


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".!。！")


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


def _verdict(found: Match, named: dict[str, float]) -> Verdict:
    head = "correctness_chinese" if has_chinese("".join(found.pairs[0])) else "correctness"
    odds = float(log_odds(head, Features([named]))[0])
    if found.conflict:
        odds = min(odds, 0) - 1
    reason = (
        f"{quoted(found.given)} {'agrees' if odds >= 0 else 'does not agree'} with the ground truth"
        f"{f' ({found.conflict})' if found.conflict else ''}: {quoted(found.expected)}"
    )
    return graded(odds, reason)
