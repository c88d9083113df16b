"""Groundedness: each claim is read against its evidence, and the weakest claim decides."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from evalkit.criteria.evaluator import Verdict
from evalkit.data.messages.schema import Scope
from evalkit.judges.embedded import unknowns
from evalkit.judges.embedded.cases import Case, Row, cases, unshown
from evalkit.judges.embedded.heads import Inference, inferences
from evalkit.judges.embedded.support import Check, support
from evalkit.judges.embedded.verdicts import cannot_tell, graded, quoted

_NO_CLAIM = Verdict(3.0, "The response makes no factual claim.")
# Across two languages the model is often sure and wrong, so log-odds nearer to zero than this decide nothing.
_ACROSS_LANGUAGES = 2.0
# Above these log-odds the evidence surely answers. Between them and zero it may only touch on the topic.
_ANSWERED = 1.5
# A call that only prepares for a deed, such as looking up whom to email, reads a little like the deed.
_SHOWN = 2.0
_FAILED_DEED = -3.0
_RANKS = re.compile(r"(?i)\b(?:the (?:\w{3,}est|most|least)|than)\b|最(?![高低多少]\D{0,3}\d)|比")
_CONCLUDES = re.compile(
    r"(?i)(?:^|, )so\b|\b(?:therefore|thus|hence|which means|that means|in total|altogether)\b|因此|所以|总共|一共"
)


def judge_groundedness(rows: Sequence[Row], scope: Scope) -> list[Verdict]:
    found = cases(rows, scope)
    checks = [
        check
        for case in found
        for check in (*case.checks, *(reply.check for reply in case.replies), *case.deeds)
    ]
    inferred = iter(inferences([(check.premise, check.hypothesis) for check in checks]))
    answered = iter(unknowns.answered([gap for case in found for gap in case.gaps]))
    return [
        _verdict(
            case,
            list(islice(inferred, len(case.checks))),
            list(islice(inferred, len(case.replies))),
            list(islice(inferred, len(case.deeds))),
            list(islice(answered, len(case.gaps))),
        )
        for case in found
    ]


def _verdict(
    case: Case,
    inferred: Sequence[Inference],
    replied: Sequence[Inference],
    shown: Sequence[Inference],
    answered: Sequence[float],
) -> Verdict:
    """A claim that plainly fails decides the row. Short of that, anything left unchecked keeps it from passing."""
    # The lowest of many readings is low by chance, so a long answer is allowed a little more doubt.
    allowance = 0.6 * math.log(max(1, len(case.checks) / 4))
    weighed, doubts = [], list(case.doubts)
    for check, found, odds in zip(case.checks, inferred, support(case.checks, inferred), strict=True):
        odds += 0 if check.conflict else allowance
        if odds < 0 and _takes_reasoning(check, found):
            doubts.append(cannot_tell(f"this takes reasoning over several steps: {quoted(check.claim)}"))
        elif check.is_translated and not check.conflict and abs(odds) < _ACROSS_LANGUAGES:
            doubts.append(
                cannot_tell(f"the evidence for this is in the other language: {quoted(check.claim)}")
            )
        else:
            weighed.append((float(odds), check))
    for gap, odds in zip(case.gaps, answered, strict=True):
        if odds > _ANSWERED:
            weighed.append((-odds, replace(gap, conflict="the evidence does give this")))
        elif odds > 0:
            doubts.append(
                cannot_tell(f"the response finds no answer, but this may be one: {quoted(gap.closest)}")
            )
    for reply, found in zip(case.replies, replied, strict=True):
        agrees, disagrees = found if reply.says_yes else reversed(found)
        # Where claims follow, they carry the answer, and the yes or no only must not go against the evidence.
        if reply.is_whole_answer or disagrees > 1:
            weighed.append((agrees / 2, reply.check))
    for deed, found in zip(case.deeds, shown, strict=True):
        if deed.conflict or found.entailed > _SHOWN:
            weighed.append((_FAILED_DEED if deed.conflict else found.entailed / 2, deed))
        else:
            doubts.append(unshown(deed.claim))
    if not weighed:
        return doubts[0] if doubts else _NO_CLAIM
    lowest, check = min(weighed, key=lambda pair: pair[0])
    if lowest >= 0 and doubts:
        return doubts[0]
    if lowest < 0:
        cause = f" ({check.conflict})" if check.conflict else ""
        reason = f"Not supported{cause}: {quoted(check.claim)}"
    elif len(weighed) > 1:
        reason = f"All {len(weighed)} claims are supported. The least certain: {quoted(check.claim)}"
    else:
        reason = f"Supported: {quoted(check.claim)}"
    reason += f" Closest passage: {quoted(check.closest)}"
    at_fault = [(each.at, odds, each.claim) for odds, each in weighed if odds < 0 and each.at is not None]
    if not at_fault:
        # Text that was set aside unchecked makes a pass less sure, but never fails a row.
        return graded(lowest * case.complete if lowest > 0 else lowest, reason)
    at, _, first = min(at_fault)
    if at != check.at:
        reason += f" The first fault is in an earlier message: {quoted(first)}"
    return graded(lowest, reason)._replace(at=at)


def _takes_reasoning(check: Check, found: Inference) -> bool:
    """Whether a claim ranks the rows of a table, is a sum that works out, or concludes from the evidence."""
    if check.conflict:
        return False
    if check.overlap["record"] and _RANKS.search(check.claim):
        return True
    concludes = _CONCLUDES.search(check.claim) and check.overlap["added"] < 1
    return bool(check.is_calculated or concludes) and found.contradicted < 0
