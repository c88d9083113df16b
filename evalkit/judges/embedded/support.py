"""How well the evidence supports one claim: what the entailment model reads, and what the head weighs beside it."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, groupby

import numpy as np

from evalkit.judges.embedded.arithmetic import per_unit, trace_numbers
from evalkit.judges.embedded.evidence import Evidence
from evalkit.judges.embedded.heads import Features, Inference, Odds, log_odds
from evalkit.judges.embedded.language import has_chinese, is_mostly_chinese
from evalkit.judges.embedded.quantities import quantities, rejoined, with_digits_of
from evalkit.judges.embedded.questions import affirmed
from evalkit.judges.embedded.records import altered_names, changed_fields, gives, swapped_values, tallied
from evalkit.judges.embedded.sentences import Record, sentences
from evalkit.judges.embedded.stages import overtaken_stage
from evalkit.judges.embedded.words import NOT, Term, as_spoken, names, terms, words

_FIRST_PERSON = re.compile(r"(?i)\b(?:i|my|me)\b")
_HANDLED = re.compile(r"\bI (?:\w+ ){0,2}(\w+) (?:an?|the|this) ([a-z]+)")
_ANY_ITEM = re.compile(r"(?i)\b(?:items?|products?|goods)\b")
_OWNED = re.compile(r"(?i)\b(?:my|our) ([a-z]+)")
_YOU = re.compile(r"(?i)\byou\b|[您你]")
_CUSTOMER = re.compile(r"(?i)\bthe (?:buyer|customer)\b(?!['’]| service| support)|买家|买方|顾客")
_SELLER = re.compile(r"(?i)\b(?:sell|merchant|vendor)|卖|商家")
# A clause that leaves out its predicate, and so repeats the one before it.
_ECHO = re.compile(
    r"(?i)\b(?:too|as well|either|likewise)\W*$|(?:and so|, as) (?:do|does|is|are|can)\b|\band .*\b(?:also|same)\b"
)
_INLINE_CODE = re.compile(r"(?a)\b[A-Za-z]\w*(?:[_.]\w+)+(?=\()|\b[a-z]+(?:_[a-z]+)+\b")


@dataclass(frozen=True)
class Check:
    """One claim and its evidence, ready for the entailment model."""

    claim: str
    closest: str
    premise: str
    hypothesis: str
    overlap: dict[str, float]
    # In words, how the claim plainly departs from the evidence, whatever the model makes of it.
    conflict: str | None = None
    is_calculated: bool = False
    is_translated: bool = False
    # The index of its message in a conversation.
    at: int | None = None


def check_claim(claim: str, query: str, evidence: Evidence, is_only_claim: bool) -> Check:
    # "Thirty days." states nothing without its question.
    is_fragment = is_only_claim and len(words(claim)) <= 4 and 0 < len(query) <= 200 and not affirmed(query)
    chosen = evidence.closest(f"{query} {claim}" if is_fragment else claim)
    passage = " ".join([as_spoken(evidence.passage(chosen)), *tallied(claim, evidence.tallies)])
    best_first = " ".join(evidence.sentences[index] for index in chosen)
    passage, spoken = rejoined(passage, claim), rejoined(as_spoken(claim), passage)
    records = [source for index in chosen if isinstance(source := evidence.sentences[index], Record)]
    if records:
        passage = with_digits_of(spoken, passage)
    source, asked = f"{rejoined(as_spoken(best_first), claim)} {passage}", query[-400:]
    traced = trace_numbers(per_unit(spoken, source, asked), source, asked)
    owned = _users_things(query, passage).intersection(words(claim))
    topics = sorted(word for word in owned if not any(term in evidence for term in terms(word)))
    about = [f"This is about: {', '.join(topics)}."] if topics else []
    premise = " ".join([*about, _addressed(passage, claim, query), *traced.workings])
    unknown = [
        name for name in _INLINE_CODE.findall(claim) if not all(term in evidence for term in terms(name))
    ]
    absent = [f"the evidence does not give {text}" for text in (*traced.unexplained, *unknown)]
    closest = evidence.sentences[chosen[0]] if chosen else ""
    stage = overtaken_stage(claim, passage)
    conflicts = chain(
        absent,
        changed_fields(claim, records),
        altered_names(claim, records),
        [gives(stage, "status")] if stage else [],
        [] if traced.workings else swapped_values(claim, records),
    )
    return Check(
        claim,
        evidence.cited(chosen[0]) if chosen else "",
        premise,
        f"{query} {traced.claim}" if is_fragment else traced.claim,
        _overlap(traced.claim, premise, query, evidence, chosen),
        next(conflicts, None),
        bool(traced.workings),
        not has_chinese(passage) if is_mostly_chinese(claim) else is_mostly_chinese(closest),
    )


def _addressed(passage: str, claim: str, query: str) -> str:
    """A policy speaks of the customer, where an answer says "you". The models do not take the two for one."""
    if not _YOU.search(claim) or _CUSTOMER.search(claim) or _SELLER.search(query):
        return passage
    return _CUSTOMER.sub(
        lambda role: f"您（{role[0]}）" if has_chinese(role[0]) else f"{role[0]} (you)", passage
    )


def _users_things(query: str, passage: str) -> set[str]:
    """What a general rule may cover: "my toaster", or the jacket of "return a jacket" if items can be returned."""
    done_to_items = set(terms(passage)) if _ANY_ITEM.search(passage) else set()
    handled = {thing for verb, thing in _HANDLED.findall(query) if done_to_items.intersection(terms(verb))}
    return handled | {thing.lower() for thing in _OWNED.findall(query)}


def features(checks: Sequence[Check], inferred: Sequence[Inference]) -> Features:
    return Features([_features(check, found) for check, found in zip(checks, inferred, strict=True)])


def _features(check: Check, found: Inference) -> dict[str, float]:
    if head_for(check) != "support":
        # Shared characters say little about Chinese, and across two languages nothing is shared.
        return {"entailed": found.entailed, "contradicted": max(0, found.contradicted)}
    length = min(max(len(set(terms(check.hypothesis))) - 4, 0), 12) / 8
    covered = (3 * check.overlap["covered"] - 1) / (1 + math.exp(found.entailed))
    spliced, record = check.overlap["spliced"], check.overlap["record"]
    if record:
        # A false claim shares as many words with a record as a true one, and both join words of several rows.
        covered = spliced = 0
        record = float(found.contradicted <= 0)
    return check.overlap | {
        "entailed": found.entailed,
        # The model often doubts a true claim, the more so if it is long. There, shared words tell more.
        "covered": covered,
        "length": length,
        "covered_length": covered * length,
        # A copy with one word changed is the commonest false claim, so copying counts only if nothing is contradicted.
        "copied": check.overlap["copied"] * (found.contradicted <= 0),
        "copied_entailed": check.overlap["copied"] * found.entailed,
        "spliced": spliced,
        "record": record,
        "record_figure": record * any(each.is_figure for each in quantities(check.claim)),
        "borrowed_echo": check.overlap["borrowed"] * bool(_ECHO.search(check.claim)),
    }


def head_for(check: Check) -> str:
    """Each entailment model has its head, and evidence in the other language a third."""
    if check.is_translated:
        return "support_translated"
    return "support_chinese" if has_chinese(check.premise + check.hypothesis) else "support"


def support(checks: Sequence[Check], inferred: Sequence[Inference]) -> Odds:
    """The log-odds that each claim is supported."""
    odds = np.array(
        [
            log_odds(head_for(check), features([check], [found]))[0]
            for check, found in zip(checks, inferred, strict=True)
        ]
    )
    # However well the rest of it matches, an invented or swapped value makes a claim false.
    return np.where([bool(check.conflict) for check in checks], np.minimum(odds - 2, -0.5), odds)


def _overlap(
    claim: str, premise: str, query: str, evidence: Evidence, chosen: Sequence[int]
) -> dict[str, float]:
    """How much of the claim's wording the premise has."""
    stated = [term for term in terms(claim) if term != NOT]
    given, asked = set(terms(premise)), set(terms(query))
    shared = given.intersection(stated)
    in_one = max((len(shared & evidence.terms[index]) for index in chosen), default=0)
    new_runs = [
        len(list(run)) for is_new, run in groupby(term not in given | asked for term in stated) if is_new
    ]
    return {
        "covered": len(shared) / len(set(stated)) if stated else 1.0,
        # Several new words in a row are an added clause, where scattered ones are a paraphrase.
        "added": min(max(new_runs, default=0), 6) / 3,
        "copied": _copied(claim, premise, 3),
        # Words copied from several sentences into one are how a summary credits a deed to the wrong person.
        "spliced": max(0, 2 * _copied(claim, premise, 2) - 1) * 3 * (1 - in_one / max(1, len(shared))),
        # The model is unsure of records, since it was trained on prose.
        "record": float(bool(chosen) and isinstance(evidence.sentences[chosen[0]], Record)),
        "borrowed": _borrowed(set(stated), [set(terms(each)) - {NOT} for each in sentences(premise)]),
        "new_name": float(any(name not in given | asked for name in names(claim))),
        # With tools an assistant has deeds to report; without them, "I" opens an invented experience.
        "personal": float(
            not evidence.from_tools and bool(_FIRST_PERSON.search(claim)) and "you" not in claim.lower()
        ),
    }


def _borrowed(stated: set[Term], sources: Sequence[set[Term]]) -> float:
    """How far a claim restates one sentence, and takes a few words of another without the rest of it.

    That is how "Interns get a discount" turns into "Staff get a bonus, and interns do too".
    """
    main = max(sources, key=lambda own: len(own & stated), default=set())
    other = max(sources, key=lambda own: (len((own & stated) - main), -len(own)), default=set())
    if not (other & stated) - main:
        return 0.0
    return 3 * len(main & stated) / len(main) * (1 - len(other & stated) / len(other))


def _copied(claim: str, passage: str, length: int) -> float:
    """The share of the claim's runs of so many words that the passage has too."""
    ours, theirs = (
        set(zip(*(text[start:] for start in range(length)), strict=False))
        for text in (words(claim), words(passage))
    )
    return len(ours & theirs) / max(1, len(ours))
