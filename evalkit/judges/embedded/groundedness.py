"""Groundedness: each claim is read against its closest evidence, and the weakest claim decides."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, cast

from evalkit.criteria.evaluator import Verdict
from evalkit.data.messages.schema import Message, Scope
from evalkit.data.messages.turns import pair_calls
from evalkit.judges.embedded.claims import claims, is_question, yes_or_no
from evalkit.judges.embedded.conflicts import conflict
from evalkit.judges.embedded.evidence import Evidence
from evalkit.judges.embedded.heads import MEDIA, Features, on_scale, other_language, quoted, weigh
from evalkit.judges.embedded.language import language
from evalkit.judges.embedded.words import NOT, as_spoken, figures, names, terms, words
from evalkit.local_models.entailment import entailment, read

Row = Mapping[str, Any]

# Characters of evidence for a claim. Longer passages were slower and no more accurate.
_PASSAGE = 600
_FIRST_PERSON = re.compile(r"(?i)\b(?:i|my|me)\b")
_NO_CLAIM = Verdict(3.0, "The response makes no factual claim.")
_UNNAMED_CALL = {"name": "tool", "arguments": ""}


@dataclass(frozen=True)
class Check:
    """One claim, ready to be read. `negative` marks a bare "no", which is right when the model says no."""

    claim: str
    closest: str
    prompt: str
    signs: dict[str, float]
    conflict: str | None = None
    negative: bool = False


def judge_groundedness(rows: Sequence[Row], scope: Scope) -> list[Verdict]:
    prepared = [checks(row, scope) for row in rows]
    pending = [check for found in prepared if not isinstance(found, Verdict) for check in found]
    odds = iter(weigh("groundedness", features(pending)).tolist())
    return [
        found if isinstance(found, Verdict) else _verdict(found, list(islice(odds, len(found))))
        for found in prepared
    ]


def checks(row: Row, scope: Scope) -> list[Check] | Verdict:
    """A row's claims, or its verdict when no model is needed or none can serve."""
    messages = row.get("messages" if scope == "conversation" else "history") or []
    if row.get("media") or any(message["media"] for message in messages):
        return MEDIA
    found: list[Check] = []
    for query, response, evidence in _answers(row, messages, scope):
        stated = claims(response)
        if any(language(text) != "en" for text in (response, *stated)):
            return other_language("response")
        found += [_check(claim, evidence) for claim in stated] or _check_yes_or_no(query, response, evidence)
    sources = {row.get("context") or "", *(check.closest for check in found)}
    if found and any(language(text[:2000]) != "en" for text in sources):
        return other_language("evidence")
    return found or _NO_CLAIM


def features(pending: Sequence[Check]) -> Features:
    readings = read([check.prompt for check in pending])
    for index, check in enumerate(pending):
        if not check.signs:
            # The head was not fitted to yes-or-no prompts, so their odds stand alone.
            readings.states[index] = 0
    signs = [
        {**check.signs, "entailed" if check.signs else "agreed": -odds if check.negative else odds}
        for check, odds in zip(pending, readings.odds.tolist(), strict=True)
    ]
    return Features(signs, readings.states)


def _answers(row: Row, messages: Sequence[Row], scope: Scope) -> Iterator[tuple[str, str, Evidence]]:
    """Each response to judge, with its query and the evidence that there was at that point."""
    evidence, query = Evidence(), ""
    evidence.add(row.get("context") or "")
    calls = {pair.result_at: pair.call for pair in pair_calls(cast("Sequence[Message]", messages))}
    for index, message in enumerate(messages):
        if message["role"] == "system":
            evidence.add(message["content"])
        elif message["role"] == "user":
            evidence.add_user(query := message["content"])
        elif message["role"] == "tool":
            evidence.add_call(calls.get(index, _UNNAMED_CALL), message["content"])
        elif scope == "conversation":
            yield query, message["content"], evidence
    if scope == "turn":
        for call in row.get("tool_calls") or []:
            if call["result"] is not None:
                evidence.add_call(call, call["result"])
        evidence.add_user(query := row.get("query") or "")
        yield query, row["response"] or "", evidence


def _check(claim: str, evidence: Evidence) -> Check:
    chosen = evidence.closest(claim, _PASSAGE)
    sources = [evidence.terms[index] for index in chosen]
    passage = evidence.passage(chosen)
    content = set(terms(claim)) - {NOT}
    shared = content & {term for source in sources for term in source}
    in_one = max((len(shared.intersection(source)) for source in sources), default=0)
    found = conflict(claim, sources, evidence)
    # In "Room Type: Double", the label is the writer's wording and only the rest is a value.
    label, _, stated = claim.rpartition(": ")
    values = set(terms(stated)) if label else figures(claim) | names(claim)
    records = evidence.from_tools.intersection(chosen)
    signs = {
        "missing": 1 - len(shared) / len(content),
        "copied": _copied(claim, passage, 3) ** 2,
        # Words copied from several sentences into one are how a summary credits a deed to the wrong person.
        "spliced": max(0, 2 * _copied(claim, passage, 2) - 1) * 3 * (1 - in_one / max(1, len(shared))),
        # The model is a poor reader of records, so it matters that a claim's values all stand in one.
        "recorded": float(bool(values) and any(values <= set(evidence.terms[index]) for index in records)),
        "conflict": float(found is not None),
        "new_name": float(any(name not in evidence for name in names(f"is {stated}" if label else claim))),
        # With tools an assistant has deeds to report; without them, "I" opens an invented experience.
        "personal": float(not evidence.from_tools and bool(_FIRST_PERSON.search(claim))),
    }
    # An answer may apply a rule on "items" to the jacket that the user asked about.
    asked = evidence.mentioned.difference(evidence.holders)
    topics = [word for word in dict.fromkeys(words(claim)) if word.isalpha() and asked & set(terms(word))]
    premise = f"This is about: {', '.join(topics)}. {passage}" if topics else passage
    closest = evidence.sentences[chosen[0]] if chosen else ""
    return Check(claim, closest, entailment(as_spoken(premise), as_spoken(claim)), signs, found)


def _check_yes_or_no(query: str, response: str, evidence: Evidence) -> list[Check]:
    answer, question = yes_or_no(response), query[-_PASSAGE:]
    if answer is None or not is_question(question) or not (chosen := evidence.closest(question, _PASSAGE)):
        return []
    prompt = f"{as_spoken(evidence.passage(chosen))}\n\n{question}\n\nOPTIONS:\n- yes\n- no"
    return [
        Check("Yes." if answer else "No.", evidence.sentences[chosen[0]], prompt, {}, negative=not answer)
    ]


def _copied(claim: str, passage: str, length: int) -> float:
    """The share of the claim's runs of so many words that the passage has too."""
    ours, theirs = (
        set(zip(*(text[start:] for start in range(length)), strict=False))
        for text in (words(claim), words(passage))
    )
    return len(ours & theirs) / max(1, len(ours))


def _verdict(found: Sequence[Check], odds: Sequence[float]) -> Verdict:
    # The lowest of many readings is low by chance, so a long answer is allowed a little more doubt.
    allowance = 0.6 * math.log(max(1, len(found) / 4))
    # However well the rest of it matches, a changed number or negation makes a claim false.
    capped = [
        min(value, 0) - 1 if check.conflict else value + allowance
        for check, value in zip(found, odds, strict=True)
    ]
    lowest = min(capped)
    check = found[capped.index(lowest)]
    passage = f"Closest passage: {quoted(check.closest)}" if check.closest else "No passage bears on it."
    if lowest < 0:
        reason = f"Not supported{f' ({check.conflict})' if check.conflict else ''}: {quoted(check.claim)}"
    elif len(found) > 1:
        reason = f"All {len(found)} claims are supported. The least certain: {quoted(check.claim)}"
    else:
        reason = f"Supported: {quoted(check.claim)}"
    return Verdict(on_scale(lowest, 1, 3, 5), f"{reason} {passage}")
