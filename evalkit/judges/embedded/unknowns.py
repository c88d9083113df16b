"""Whether the evidence does give what a response says that it lacks."""

import re
from collections.abc import Sequence

from evalkit.judges.embedded.evidence import Evidence
from evalkit.judges.embedded.heads import HEADS, Features, inferences, log_odds
from evalkit.judges.embedded.language import has_chinese
from evalkit.judges.embedded.support import Check
from evalkit.judges.embedded.words import NOT, as_spoken, terms

_TOKEN = re.compile(r"[\u3400-\u9fff]|[^\s\u3400-\u9fff，。；：！,;:]+")
_OPENS_TOPIC = re.compile(
    r"(?i)(?:\b(?:how|when|where|who|why|what|which|whether|if) )?(?:\b(?:much|an?|the|to|we|its?|your?) )*$"
)


def check_unknown(remark: str, query: str, evidence: Evidence, at: int | None = None) -> Check | None:
    """The reading that would show a remark to be false, if there is one. A remark with no topic is about the query."""
    named = topic(remark)
    asked = named or query[-300:]
    chosen = [index for index in evidence.closest(asked) if index not in evidence.from_user]
    if not asked or not chosen:
        return None
    if has_chinese(asked):
        hypothesis = f"这段话提到了{named}。" if named else f"这段话回答了这个问题：{asked}"
    else:
        hypothesis = f"The text mentions {named}." if named else f"The text answers the question: {asked}"
    return Check(
        remark, evidence.sentences[chosen[0]], as_spoken(evidence.passage(chosen)), hypothesis, {}, at=at
    )


def topic(remark: str) -> str:
    """What a remark says is missing: the words on one side of its negation, less those that all such remarks use.

    >>> topic("The documents don't say when the shop opens."), topic("The documents do not say.")
    ('when the shop opens', '')
    """
    usual = set(HEADS["says_unknown"]["wording"])
    sides: list[list[re.Match[str]]] = [[]]
    for token in _TOKEN.finditer(remark):
        found = set(terms(token[0]))
        if NOT in found and len(sides) == 1:
            sides.append([])
        elif found - usual:
            sides[-1].append(token)
    if not (own := max(reversed(sides), key=len)):
        return ""
    opening = _OPENS_TOPIC.search(remark[: own[0].start()])
    # What follows the topic belongs to it, as in "who designed it", unless that speaks of the sources again.
    end = own[-1].end() if terms(remark[own[-1].end() :]) else None
    return remark[opening.start() if opening else own[0].start() : end].rstrip(" .!,;。！，；")


def features(unknowns: Sequence[Check]) -> Features:
    inferred = inferences([(each.premise, each.hypothesis) for each in unknowns])
    return Features([{"entailed": found.entailed} for found in inferred])


def head_for(unknown: Check) -> str:
    return "answered_chinese" if has_chinese(unknown.premise + unknown.hypothesis) else "answered"


def answered(unknowns: Sequence[Check]) -> list[float]:
    """For each remark, the log-odds that the evidence gives what it says is missing."""
    return [
        float(log_odds(head_for(unknown), Features([named]))[0])
        for unknown, named in zip(unknowns, features(unknowns).named, strict=True)
    ]
