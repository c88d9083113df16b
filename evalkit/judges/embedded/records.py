"""Checks of a claim against tables and JSON. The entailment models read past a changed or swapped value in those."""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations

from evalkit.judges.embedded.quantities import quantities
from evalkit.judges.embedded.sentences import Record
from evalkit.judges.embedded.words import Term, terms, words

_PARTS = re.compile(r", | and |，")


def changed_fields(claim: str, records: Sequence[Record]) -> Iterator[str]:
    """In words, each field of a claim, as in "Status: paid", whose value no record has under that key."""
    label, _, rest = claim.partition(": ")
    stated = (
        claim.facts if isinstance(claim, Record) else {label.lower(): rest} if len(words(rest)) == 1 else {}
    )
    for key, value in stated.items():
        given = [record.facts[key] for record in records if key in record.facts]
        is_given = any(
            set(terms(value)) & set(terms(other)) or words(value) == words(other) for other in given
        )
        # Numbers may be written in another way, and are traced apart.
        if given and not is_given and not quantities(value):
            yield f"the evidence gives “{given[0]}” for {key}"


def swapped_values(claim: str, records: Sequence[Record]) -> Iterator[str]:
    """In words, where a claim describes one row of a table but takes the value of one column from another."""
    for part in (claim, *_PARTS.split(claim)):
        said = set(terms(part))
        used = [
            (record, {term: key for term, key in _columns(record).items() if term in said})
            for record in records
        ]
        most = max((len(found) for _, found in used), default=0)
        for (record, ours), (other, theirs) in permutations(used, 2):
            if len(ours) < most or record.facts.keys() != other.facts.keys():
                continue
            own = {ours[term] for term in ours.keys() - theirs.keys()}
            borrowed = {theirs[term] for term in theirs.keys() - ours.keys()}
            # A claim that takes the same column from both rows lists or compares them.
            if own and len(borrowed) == 1 and not borrowed & own:
                yield "it joins values from different rows"


def _columns(record: Record) -> dict[Term, str]:
    """The column in which each of a record's terms stands."""
    return {term: key for key, value in {"": record.subject, **record.facts}.items() for term in terms(value)}
