"""Groundedness: each claim is read against its evidence, and the weakest claim decides."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, NamedTuple, cast

from evalkit.criteria.evaluator import Verdict
from evalkit.data.messages.schema import Message, Scope
from evalkit.data.messages.turns import pair_calls
from evalkit.judges.embedded.arithmetic import needs_comparing
from evalkit.judges.embedded.claims import claims, code_blocks
from evalkit.judges.embedded.evidence import Evidence
from evalkit.judges.embedded.heads import Inference, inferences
from evalkit.judges.embedded.language import is_readable
from evalkit.judges.embedded.questions import affirmed, yes_or_no
from evalkit.judges.embedded.support import Check, check_claim, support
from evalkit.judges.embedded.verdicts import MEDIA, cannot_tell, graded, other_language, quoted
from evalkit.judges.embedded.words import NOT, as_spoken, names, terms, words

Row = Mapping[str, Any]

_NO_CLAIM = Verdict(3.0, "The response makes no factual claim.")
_UNNAMED_CALL = {"name": "tool", "arguments": ""}
_RANKS = re.compile(r"(?i)\b(?:the (?:\w{3,}est|most|least)|than)\b|最|比")
_CONCLUDES = re.compile(
    r"(?i)(?:^|, )so\b|\b(?:therefore|thus|hence|which means|that means|in total|altogether)\b|因此|所以|总共|一共"
)


class Answer(NamedTuple):
    """A response to judge, with the evidence that there was at that point and its index in a conversation."""

    query: str
    response: str
    evidence: Evidence
    at: int | None = None


class YesOrNo(NamedTuple):
    """A response's opening yes or no, and the check of what a yes would assert."""

    says_yes: bool
    check: Check
    is_whole_answer: bool


@dataclass
class Case:
    """What is to be read of a row, and the reasons that it cannot pass even if all of that is supported."""

    checks: list[Check] = field(default_factory=list)
    replies: list[YesOrNo] = field(default_factory=list)
    doubts: list[Verdict] = field(default_factory=list)


def judge_groundedness(rows: Sequence[Row], scope: Scope) -> list[Verdict]:
    found = cases(rows, scope)
    checks = [check for case in found for check in (*case.checks, *(reply.check for reply in case.replies))]
    inferred = iter(inferences([(check.premise, check.hypothesis) for check in checks]))
    return [
        _verdict(case, list(islice(inferred, len(case.checks))), list(islice(inferred, len(case.replies))))
        for case in found
    ]


def cases(rows: Sequence[Row], scope: Scope) -> list[Case]:
    histories = [row.get("messages" if scope == "conversation" else "history") or [] for row in rows]
    if scope == "conversation":
        responses = [
            message["content"]
            for messages in histories
            for message in messages
            if message["role"] == "assistant"
        ]
    else:
        responses = [row.get("response") or "" for row in rows]
    stated = dict(zip(responses, claims(responses), strict=True))
    found = []
    for row, messages in zip(rows, histories, strict=True):
        found.append(case := Case())
        if row.get("media") or any(message["media"] for message in messages):
            case.doubts.append(MEDIA)
            continue
        for answer in _answers(row, messages, scope):
            _add_claims(case, answer, stated[answer.response])
            _add_reply(case, answer, stated[answer.response])
            _add_exclusion(case, answer, stated[answer.response])
            _add_code(case, answer)
            if not is_readable(answer.response):
                case.doubts.append(other_language("response"))
    return found


def _answers(row: Row, messages: Sequence[Row], scope: Scope) -> Iterator[Answer]:
    evidence, query = Evidence(row.get("context") or ""), ""
    calls = {pair.result_at: pair.call for pair in pair_calls(cast("Sequence[Message]", messages))}
    for index, message in enumerate(messages):
        if message["role"] == "system":
            evidence.add(message["content"])
        elif message["role"] == "user":
            evidence.add_user(query := message["content"])
        elif message["role"] == "tool":
            evidence.add_call(calls.get(index, _UNNAMED_CALL), message["content"])
        elif scope == "conversation":
            yield Answer(query, message["content"], evidence, index)
    if scope == "turn":
        for call in row.get("tool_calls") or []:
            if call["result"] is not None:
                evidence.add_call(call, call["result"])
        evidence.add_user(query := row.get("query") or "")
        yield Answer(query, row.get("response") or "", evidence)


def _add_claims(case: Case, answer: Answer, stated: Sequence[str]) -> None:
    query, _, evidence, at = answer
    for claim in stated:
        if not is_readable(claim):
            case.doubts.append(other_language("response"))
        elif len(evidence.sentences) == len(evidence.from_user):
            case.doubts.append(cannot_tell(f"the row has no evidence to check this against: {quoted(claim)}"))
        elif is_readable((check := check_claim(claim, query, evidence, len(stated) == 1)).premise):
            case.checks.append(replace(check, at=at))
        else:
            case.doubts.append(other_language("evidence"))


def _add_reply(case: Case, answer: Answer, stated: Sequence[str]) -> None:
    query, response, evidence, at = answer
    says_yes = yes_or_no(response)
    if says_yes is None:
        return
    is_whole_answer = not stated and len(words(response)) <= 6
    statement, word = affirmed(query), "Yes" if says_yes else "No"
    chosen = (
        [index for index in evidence.closest(statement) if index not in evidence.from_user]
        if statement
        else []
    )
    passage = as_spoken(evidence.passage(chosen))
    if statement and chosen and needs_comparing(query, passage):
        case.doubts.append(cannot_tell(f"“{word}” rests on comparing the user's figures with the evidence."))
    elif statement and chosen and is_readable(passage):
        check = Check(
            f"{word} (to: {query[-200:]})", evidence.sentences[chosen[0]], passage, statement, {}, at=at
        )
        case.replies.append(YesOrNo(says_yes, check, is_whole_answer))
    elif is_whole_answer:
        case.doubts.append(cannot_tell(f"it finds no question and evidence to check “{word}” against."))


def _add_exclusion(case: Case, answer: Answer, stated: Sequence[str]) -> None:
    """A true statement may mislead if the evidence names what was asked about only to rule it out."""
    said, evidence = set(terms(answer.response)), answer.evidence
    if not stated or NOT in said:
        return
    for name in sorted(names(answer.query[-200:]) - said, key=str):
        naming = [
            index
            for index, own in enumerate(evidence.terms)
            if name in own and index not in evidence.from_user
        ]
        if naming and all(NOT in evidence.terms[index] for index in naming):
            case.doubts.append(
                cannot_tell(f"the response passes over this: {quoted(evidence.sentences[naming[0]])}")
            )


def _add_code(case: Case, answer: Answer) -> None:
    """Code that is copied from the evidence is grounded. Any other takes a programmer to judge."""
    lines = [" ".join(words(line)) for block in code_blocks(answer.response) for line in block.splitlines()]
    known = " ".join(words(" ".join(answer.evidence.sentences))) if lines else ""
    if any(f" {line} " not in f" {known} " for line in lines if line):
        case.doubts.append(cannot_tell("the response has code that is not copied from the evidence."))


def _verdict(case: Case, inferred: Sequence[Inference], replied: Sequence[Inference]) -> Verdict:
    """A claim that plainly fails decides the row. Short of that, anything left unchecked keeps it from passing."""
    # The lowest of many readings is low by chance, so a long answer is allowed a little more doubt.
    allowance = 0.6 * math.log(max(1, len(case.checks) / 4))
    weighed, doubts = [], list(case.doubts)
    for check, found, odds in zip(case.checks, inferred, support(case.checks, inferred), strict=True):
        odds += 0 if check.conflict else allowance
        if odds < 0 and _takes_reasoning(check, found):
            doubts.append(cannot_tell(f"this takes reasoning over several steps: {quoted(check.claim)}"))
        else:
            weighed.append((float(odds), check))
    for reply, found in zip(case.replies, replied, strict=True):
        agrees, disagrees = found if reply.says_yes else reversed(found)
        # Where claims follow, they carry the answer, and the yes or no only must not go against the evidence.
        if reply.is_whole_answer or disagrees > 1:
            weighed.append((agrees / 2, reply.check))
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
        return graded(lowest, reason)
    at, _, first = min(at_fault)
    if at != check.at:
        reason += f" The first fault is in an earlier message: {quoted(first)}"
    return graded(lowest, reason)._replace(at=at)


def _takes_reasoning(check: Check, found: Inference) -> bool:
    """Whether a claim ranks the rows of a table, is a sum that works out, or concludes from the evidence."""
    if check.conflict:
        return False
    if check.overlap.get("record") and _RANKS.search(check.claim):
        return True
    concludes = _CONCLUDES.search(check.claim) and check.overlap.get("added", 1) < 1
    return bool(check.is_calculated or concludes) and found.contradicted < 0
