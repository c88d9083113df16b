"""Small edits that reverse a statement, and that a small model tends to read past."""

import re
from collections.abc import Container, Sequence
from itertools import combinations, pairwise

from evalkit.judges.embedded.words import NOT, Term, figures, terms

Terms = Sequence[Term]

# Words that can stand for a negation in a paraphrase: "not covered" and "excluded".
_DENYING = """excluded except unless only free closed banned prohibited forbidden optional avoid skip omit instead
rather lack fail unavailable ineligible invalid false final denied refuse stop waived until less few unlimited"""
_NEGATIVE = {NOT, *terms(_DENYING)}
_MINUTES: dict[Term, float] = dict(
    zip(terms("minute hour day week month year"), (1, 60, 1440, 10080, 43800, 525600), strict=True)
)
_ARITHMETIC = re.compile(
    r"(?i)\b(?:total|together|combined|sum|difference|remain|left|more|less|cheaper|sav(?:e|ing)|extra)|="
)
_SIGN_IN_WORDS = re.compile(r"(?i)[$€£%]|\b(?:minus|negative|below|down|fell|drop|los[st]|owe|south|west)")
_ROUGHLY = re.compile(r"(?i)\b(?:about|around|roughly|approximately|nearly|almost)\b|~")
# "I found two flights" counts what a source lists; the source need not give the number.
_COUNTING = re.compile(
    r"(?i)\b(?:found|are|have|has|the|these|following|all|offers?) (?:two|three|four|five|six|[2-6]) "
    r"(?!(?:\w+ )?(?:second|minute|hour|day|night|week|month|year|point|time)s)(?:\w+ )?\w+s\b"
)
# "330 metres (1,083 feet)" gives one fact twice.
_CONVERTED = re.compile(r"(\d ?[°\w/]{1,12}) \((?:about |or )?-?\d[\d,.]* ?[°a-zA-Z/]{1,12}\)")


def conflict(claim: str, sources: Sequence[Terms], known: Container[Term]) -> str | None:
    """In words, how a claim plainly departs from its sources (closest first), if it does."""
    own = terms(claim)
    if (number := swapped_number(own, sources)) is not None:
        return f"the source has another number in place of {number:.15g}"
    if new := _new_numbers(claim, sources, known):
        return f"the source does not have the number {new[0]:.15g}"
    return "one of the two is negated" if flips_negation(own, sources) else None


def flips_negation(claim: Terms, sources: Sequence[Terms]) -> bool:
    """Whether a claim repeats its closest source with a negation added or dropped."""
    content = set(claim) - {NOT}
    if not sources or len(content.intersection(sources[0])) < 0.75 * len(content):
        return False
    if NOT in claim:
        denied = _denied(claim).intersection(sources[0])
        return bool(denied) and not any(_negative_near(source, denied) for source in sources)
    if _NEGATIVE & (content - set(sources[0])):
        return False
    # The word after it must match too: "never sell data" says nothing against "sell shoes".
    repeated = set(pairwise([*claim, ""]))
    triples = zip(sources[0], sources[0][1:], [*sources[0][2:], ""], strict=False)
    return any(
        first == NOT and (term, after) in repeated and all(_always_denied(other, term) for other in sources)
        for first, term, after in triples
    )


def _denied(sequence: Terms) -> set[Term]:
    return {term for before, term in pairwise(sequence) if before == NOT}


def _always_denied(sequence: Terms, term: Term) -> bool:
    return all(before == NOT for before, other in pairwise(["", *sequence]) if other == term)


def _negative_near(sequence: Terms, denied: set[Term]) -> bool:
    return any(
        NOT in sequence[max(0, place - 6) : place] or _NEGATIVE & set(sequence[max(0, place - 2) : place + 3])
        for place, term in enumerate(sequence)
        if term in denied
    )


def swapped_number(claim: Terms, sources: Sequence[Terms]) -> float | None:
    """A number that stands between the very words where the sources have a different one."""
    theirs = [slot for source in sources for slot in _slots(source)]
    for before, number, after in _slots(claim):
        rivals = [other for left, other, right in theirs if (left, right) == (before, after)]
        agreed = any(
            _rounds_to(other, number) and (left == before or right == after) for left, other, right in theirs
        )
        if rivals and not agreed and isinstance(before, str) and isinstance(after, str) and before and after:
            return number
    return None


def _slots(sequence: Terms) -> list[tuple[Term, float, Term]]:
    padded: list[Term] = ["", *sequence, ""]
    return [(padded[i - 1], term, padded[i + 1]) for i, term in enumerate(padded) if isinstance(term, float)]


def _new_numbers(claim: str, sources: Sequence[Terms], known: Container[Term]) -> list[float]:
    """The numbers that are not known, and do not follow from the sources' by rounding, units or arithmetic."""
    new = {
        number for number in figures(_CONVERTED.sub(r"\1", _COUNTING.sub("", claim))) if number not in known
    }
    if not new:
        return []
    theirs = [slot for source in sources for slot in _slots(source)]
    close = {number for _, number, _ in theirs}
    if _SIGN_IN_WORDS.search(claim):
        close |= {abs(number) for number in close}
    if _ARITHMETIC.search(claim):
        parts = close | (figures(claim) - new)
        close |= {value for a, b in combinations(parts, 2) for value in (a + b, abs(a - b), a * b)}
    spans = [number * _MINUTES[unit] for _, number, unit in theirs if unit in _MINUTES]
    for _, number, unit in _slots(terms(claim)):
        if any(abs(span - number * _MINUTES.get(unit, 0)) < 0.02 * span for span in spans):
            new.discard(number)
    slack = 0.05 if _ROUGHLY.search(claim) else 0.0
    return sorted(
        number
        for number in new
        if not any(_rounds_to(other, number) or abs(other - number) < slack * other for other in close)
    )


def _rounds_to(exact: float, given: float) -> bool:
    as_percent = round(exact * 100, 6) if abs(exact) < 1 else exact
    return given in (exact, round(exact, 2), round(exact, 1), round(exact), as_percent)
