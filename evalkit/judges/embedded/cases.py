"""What has to be read of a row to judge its groundedness, and what cannot be."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, cast

from evalkit.criteria.evaluator import Verdict
from evalkit.data.messages.schema import Message, Scope
from evalkit.data.messages.turns import pair_calls
from evalkit.judges.embedded import unknowns
from evalkit.judges.embedded.arithmetic import needs_comparing
from evalkit.judges.embedded.claims import Stated, code_blocks, statements
from evalkit.judges.embedded.evidence import Evidence
from evalkit.judges.embedded.language import is_readable
from evalkit.judges.embedded.questions import affirmed, is_question, requested
from evalkit.judges.embedded.sentences import Record, sentences
from evalkit.judges.embedded.support import Check, check_claim
from evalkit.judges.embedded.verdicts import MEDIA, cannot_tell, other_language, quoted
from evalkit.judges.embedded.words import NOT, as_spoken, names, terms, words

Row = Mapping[str, Any]

_UNNAMED_CALL = {"name": "tool", "arguments": ""}
_REQUEST = re.compile(r"we (?:can|could|would|will) |.*帮")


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
    # Each "Done", read as the request that it answers.
    deeds: list[Check] = field(default_factory=list)
    gaps: list[Check] = field(default_factory=list)
    doubts: list[Verdict] = field(default_factory=list)
    # The chance that every claim was found, in the answer where that is least sure.
    complete: float = 1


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
    stated = dict(zip(responses, statements(responses), strict=True))
    found = []
    for row, messages in zip(rows, histories, strict=True):
        found.append(case := Case())
        if row.get("media") or any(message["media"] for message in messages):
            case.doubts.append(MEDIA)
            continue
        for answer in _answers(row, messages, scope):
            said = stated[answer.response]
            case.complete = min(case.complete, said.complete)
            _add_claims(case, answer, said)
            _add_reply(case, answer, said)
            _add_deed(case, answer, said)
            _add_unknowns(case, answer, said)
            _add_exclusion(case, answer, said.claims)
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
            evidence.last_call = None
        elif message["role"] == "tool":
            evidence.add_call(calls.get(index, _UNNAMED_CALL), message["content"])
        elif scope == "conversation":
            yield Answer(query, message["content"], evidence, index)
    if scope == "turn":
        evidence.last_call = None
        for call in row.get("tool_calls") or []:
            if call["result"] is not None:
                evidence.add_call(call, call["result"])
        evidence.add_user(query := row.get("query") or "")
        yield Answer(query, row.get("response") or "", evidence)


def _add_claims(case: Case, answer: Answer, said: Stated) -> None:
    query, _, evidence, at = answer
    for claim in said.claims:
        if not is_readable(claim):
            case.doubts.append(other_language("response"))
        elif len(evidence.sentences) == len(evidence.from_user):
            case.doubts.append(cannot_tell(f"the row has no evidence to check this against: {quoted(claim)}"))
        elif is_readable((check := check_claim(claim, query, evidence, len(said.claims) == 1)).premise):
            case.checks.append(replace(check, at=at))
        else:
            case.doubts.append(other_language("evidence"))


def _add_reply(case: Case, answer: Answer, said: Stated) -> None:
    query, response, evidence, at = answer
    if (says_yes := said.says_yes) is None:
        return
    statement, word = affirmed(query), "Yes" if says_yes else "No"
    # "Sure, let me check" grants a request, and states nothing.
    asks_fact = statement is not None and not _REQUEST.match(statement)
    is_bare = len(words(response)) <= 6 and not is_question(sentences(response)[0])
    is_whole_answer = not (said.claims or said.unknowns or said.done) and (asks_fact or is_bare)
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
            f"{word} (to: {query[-200:]})", evidence.cited(chosen[0]), passage, statement, {}, at=at
        )
        case.replies.append(YesOrNo(says_yes, check, is_whole_answer))
    elif is_whole_answer:
        case.doubts.append(cannot_tell(f"it finds no question and evidence to check “{word}” against."))


def _add_deed(case: Case, answer: Answer, said: Stated) -> None:
    """ "Done" is false after a call that failed. Otherwise any claims beside it say what was done."""
    query, _, evidence, at = answer
    if not said.done:
        return
    call = evidence.last_call
    if call and (call.has_failed or (query and not said.claims)):
        result = evidence.cited(call.start)
        conflict = "the tool call failed" if call.has_failed else None
        case.deeds.append(
            Check(said.done, result, as_spoken(result), as_spoken(requested(query)), {}, conflict, at=at)
        )
    elif not said.claims:
        case.doubts.append(unshown(said.done))


def unshown(deed: str) -> Verdict:
    return cannot_tell(f"no tool result plainly shows that the request was carried out: {quoted(deed)}")


def _add_unknowns(case: Case, answer: Answer, said: Stated) -> None:
    query, _, evidence, at = answer
    for remark in said.unknowns:
        # Beside claims that answer the query, a remark with no topic is about something further.
        found = unknowns.check_unknown(remark, "" if said.claims else query, evidence, at)
        if (
            found
            and (call := evidence.last_call)
            and call.has_failed
            and found.closest == evidence.sentences[call.start]
        ):
            # An error names what was looked for, and gives no answer.
            continue
        if found and is_readable(found.premise):
            case.gaps.append(found)
        elif found:
            case.doubts.append(other_language("evidence"))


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
        if naming and all(_rules_out(evidence, index) for index in naming):
            case.doubts.append(
                cannot_tell(f"the response passes over this: {quoted(evidence.sentences[naming[0]])}")
            )


def _rules_out(evidence: Evidence, index: int) -> bool:
    """In a wide record, a "no" is about one field and not about the record's subject."""
    sentence = evidence.sentences[index]
    return NOT in evidence.terms[index] and not (isinstance(sentence, Record) and len(sentence.facts) > 2)


def _add_code(case: Case, answer: Answer) -> None:
    """Code that is copied from the evidence is grounded. Any other takes a programmer to judge."""
    lines = [" ".join(words(line)) for block in code_blocks(answer.response) for line in block.splitlines()]
    known = " ".join(words(" ".join(answer.evidence.sentences))) if lines else ""
    if any(f" {line} " not in f" {known} " for line in lines if line):
        case.doubts.append(cannot_tell("the response has code that is not copied from the evidence."))
