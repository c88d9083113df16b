"""Which parts of a response state something that could be unsupported.

Fitted classifiers tell claims from greetings, offers, requests and refusals, one clause at a time. Among the rest they
find each yes, no or "done", and each remark that the sources lack something.
"""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from evalkit.judges.embedded.heads import Features, log_odds
from evalkit.judges.embedded.quantities import quantities
from evalkit.judges.embedded.questions import is_question, opens_question
from evalkit.judges.embedded.sentences import Record, sentences
from evalkit.judges.embedded.words import NOT, terms, words
from evalkit.local_models.embedding import embed

# A fenced block with any other label than these is code.
_CODE = re.compile(
    r"^ *```(?!(?:json|text|txt|markdown|md)\b)[^\n`]*\n(.*?)(?:^ *```|\Z)|(^ *```.*?(?:^ *```|\Z))",
    re.S | re.M | re.I,
)
# How much a word or a pair of words counts beside the other features.
_WORD_WEIGHT = 0.7
# A name at the end stays with the greeting or the statement before it.
_CLAUSE_END = re.compile(
    r"(?<=[;:] )|(?<=, )(?!(?:[A-Z]\w+\.? ?){1,2}[.!]?$)|(?<=[，；：—])|(?<= [–-] )|(?<=[^,;] )(?=(?:but|because) )"
)


class Stated(NamedTuple):
    """What a response asserts."""

    claims: list[str]
    # The yes or no that comes before its first claim, if one does.
    says_yes: bool | None
    # The clause, such as "Done", which says no more than that a request was carried out.
    done: str | None
    # The clauses which say that the sources lack something.
    unknowns: list[str]
    # The chance that no claim hides among the clauses that were set aside.
    complete: float


def statements(responses: Sequence[str]) -> list[Stated]:
    """What each response asserts, without its code and without the clauses at either end that state nothing."""
    parted = [sentences(_without_code(text)) for text in responses]
    prose = {sentence for response in parted for sentence in response if not isinstance(sentence, Record)}
    distinct = sorted({clause for sentence in prose for clause in clauses(sentence)})
    found = features(distinct)
    odds, yes, no, done, unknown = (
        dict(zip(distinct, log_odds(head, found).tolist(), strict=True))
        for head in ("claim", "says_yes", "says_no", "says_done", "says_unknown")
    )
    trimmed = {sentence: _trimmed(clauses(sentence), odds) for sentence in prose}
    stated = []
    for response in parted:
        claims = dict.fromkeys(claim for sentence in response if (claim := trimmed.get(sentence, sentence)))
        parts = [part for sentence in response if sentence in prose for part in clauses(sentence)]
        opening = list(takewhile(lambda part: odds[part] <= 0, parts))
        agrees, denies = (max((head[part] for part in opening), default=0) for head in (yes, no))
        says_yes = agrees > denies if max(agrees, denies) > 0 else None
        kept = " ".join(claims)
        dropped = [part for part in parts if part.strip(" ,;—–，；") not in kept and odds[part] <= 0]
        unknowns = [part for part in parts if odds[part] <= 0 < unknown[part]]
        deed = next((part for part in parts if odds[part] <= 0 < done[part] and NOT not in terms(part)), None)
        complete = math.prod(1 / (1 + math.exp(odds[part])) for part in dropped)
        stated.append(Stated(list(claims), says_yes, deed, unknowns, complete))
    return stated


def code_blocks(response: str) -> list[str]:
    return [match[1] for match in _CODE.finditer(response) if match[1]]


def _without_code(response: str) -> str:
    return _CODE.sub(lambda match: match[2] or "\n", response)


def clauses(sentence: str) -> list[str]:
    """A sentence in parts that add up to it. A question runs from its first word to the sentence's end."""
    parts = [part for part in _CLAUSE_END.split(sentence) if part]
    if not is_question(sentence):
        return parts
    start = next((index for index, part in enumerate(parts) if opens_question(part)), len(parts) - 1)
    return [*parts[:start], "".join(parts[start:])]


def features(texts: Sequence[str]) -> Features:
    named = [
        {
            "length": math.log(1 + len(terms(text))),
            "figure": float(any(number.is_figure for number in quantities(text))),
            "question": float(is_question(text)),
            **{
                f"“{' '.join(pair).strip()}”": _WORD_WEIGHT
                for word in pairwise(["^", *words(text)])
                for pair in (word, word[1:])
            },
        }
        for text in texts
    ]
    return Features(named, embed([text.strip(" ,;:.!—–-，；：。！") for text in texts]))


def _is_measured(clause: str) -> bool:
    """However politely it is put, an amount or a deadline has to be checked."""
    return not is_question(clause) and any(
        number.is_figure and number.dimension for number in quantities(clause)
    )


def _trimmed(parts: Sequence[str], odds: Mapping[str, float]) -> str:
    # What ends in a colon is a heading, or leads in to the lines below.
    if parts[-1].endswith((":", "：")) and not _is_measured(parts[-1]):
        parts = parts[:-1]
    if not any(odds[part] > 0 or _is_measured(part) for part in parts):
        return ""
    # Cutting a part of a claim would leave it unchecked, so a clause goes only if it clearly states nothing.
    kept = [index for index, part in enumerate(parts) if odds[part] > -1 or _is_measured(part)]
    return re.sub(r"^(?:but|because|and) ", "", "".join(parts[kept[0] : kept[-1] + 1]).strip(" ,;—–，；"))
