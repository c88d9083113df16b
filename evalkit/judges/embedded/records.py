"""Checks of a claim against tables and JSON. The entailment models read past a changed or swapped value in those."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, permutations
from operator import mul
from typing import NamedTuple

from evalkit.judges.embedded.arithmetic import TOTAL
from evalkit.judges.embedded.language import has_chinese
from evalkit.judges.embedded.quantities import quantities
from evalkit.judges.embedded.sentences import Record
from evalkit.judges.embedded.words import Term, terms, words

_PARTS = re.compile(r", | and |，")
_CHINESE_NAME = re.compile(r"[\u3400-\u9fff]{4,16}")
# These fields hold phrases, in which another character is as likely a synonym.
_FREE_TEXT = re.compile(r"status|state|message|reason|error|note|状态|进度|原因|备注|说明|信息")
_COUNT = re.compile(r"\b(?:qty|quantity|count|units)$|数量")
_PRICE = re.compile(r"^(?!.*(?:total|总)).*(?:price|价)")


class Tally(NamedTuple):
    """The number of a table's rows or the total of a column, and the words around it in a sentence that says so."""

    value: float
    before: str
    after: str
    is_count: bool = False


def tallies(records: Sequence[Record]) -> Iterator[Tally]:
    """What can be counted and added up in each table. A price counts as often as its row's quantity says."""
    for keys, group in groupby(records, lambda record: list(record.facts)):
        rows = list(group)
        if len(rows) < 2:
            continue
        if (subject := rows[0].subject) and subject == rows[-1].subject:
            yield Tally(len(rows), "There are ", f" {subject}.", is_count=True)
        columns = {key: values for key in keys if (values := _numbers(rows, key))}
        counts = next((values for key, values in columns.items() if _COUNT.search(key)), None)
        for key, values in columns.items():
            total = round(sum(map(mul, values, counts) if counts and _PRICE.search(key) else values), 6)
            yield (
                Tally(total, f"{key}合计", "。")
                if has_chinese(key)
                else Tally(total, f"The total {key} is ", ".")
            )


def tallied(claim: str, known: Sequence[Tally]) -> list[str]:
    """The sentences for the latest tallies that a claim has. One that it calls a total takes its unit too."""
    stated, is_total = {each.value: each for each in quantities(claim)}, TOTAL.search(claim)
    return [
        tally.before + (number.text if is_total else f"{number.value:.12g}") + tally.after
        for tally in known
        if (number := stated.get(tally.value)) and not (tally.is_count and number.dimension)
    ][-2:]


def _numbers(rows: Sequence[Record], key: str) -> list[float]:
    """A column's values, if each is one number and nothing else."""
    values = []
    for row in rows:
        found = quantities(row.facts[key])
        if not found or found[0].text != row.facts[key]:
            return []
        values.append(found[0].value)
    return values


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
            yield gives(given[0], key)


def altered_names(claim: str, records: Sequence[Record]) -> Iterator[str]:
    """In words, each Chinese name in a record that the claim has with one inner character changed."""
    known = "".join(records)
    for key, name in (fact for record in records for fact in record.facts.items()):
        if not _CHINESE_NAME.fullmatch(name) or _FREE_TEXT.search(key) or name in claim:
            continue
        near = "|".join(f"{name[:index]}.{name[index + 1 :]}" for index in range(1, len(name) - 1))
        if any(written not in known for written in re.findall(near, claim)):
            yield gives(name, key)


def gives(value: str, key: str) -> str:
    return f"the evidence gives “{value}” for {key}"


def swapped_values(claim: str, records: Sequence[Record]) -> Iterator[str]:
    """In words, where a claim describes one row of a table but takes the value of one column from another."""
    # A semicolon turns to the next row.
    for part in (part for half in re.split("[;；]", claim) for part in (half, *_PARTS.split(half))):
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
