"""Where a claim's numbers come from. The entailment models can compare numbers, but cannot convert or add them."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain, combinations, permutations
from typing import NamedTuple

from evalkit.judges.embedded.language import has_chinese
from evalkit.judges.embedded.quantities import Quantity, quantities

_ROUGHLY = re.compile(r"(?i)(?:\b(?:about|around|roughly|approximately|nearly|almost)|[~约近])\W{0,2}$")
_SIGN_IN_WORDS = re.compile(
    r"(?i)\b(?:minus|negative|below|down|fell|drop|decreas|declin|los[st]|owe|debit)|[跌降负亏]"
)
TOTAL = re.compile(r"(?i)total|altogether|combined|in all|comes? to|总|共|合计")
_NUMERAL = re.compile(r"[a-zA-Z]+(?:ty-[a-z]+)?|[\d,]+|[一二两三四五六七八九十百千]+")
_PLURAL = re.compile(r"^( \w+)s\b")
_COUNTED = re.compile(r" [a-z]{3,}s\b")
# A time of day or a date, as `as_spoken` writes it.
_MOMENT = re.compile(r"\b\d{1,2}:\d\d [ap]m\b|\b[A-Z][a-z]+ \d{1,2}, \d{4}\b")
# Among many numbers, some pair gives almost any result by chance.
_MOST_OPERANDS = 8


class Traced(NamedTuple):
    """A claim with its numbers as the source writes them, the sums that give others, and those left unexplained."""

    claim: str
    workings: list[str]
    unexplained: list[str]


def trace_numbers(claim: str, source: str, query: str = "") -> Traced:
    """Find each of a claim's figures in the source or the query, or work it out from theirs.

    The source should have its most relevant sentences first.

    >>> trace_numbers("It made $1.5M in two weeks, or 9 each.", "Sales: $1,500,000 in 14 days.")
    Traced(claim='It made $1,500,000 in 14 days, or 9 each.', workings=[], unexplained=['9'])
    """
    known, asked = quantities(source), quantities(query)
    # The digits of a timestamp would account for many a count or price by chance.
    amounts = quantities(_MOMENT.sub(" ", source))
    operands = list({each.value: each for each in (*asked, *amounts) if each.value}.values())[:_MOST_OPERANDS]
    # Longer sums fit more results by chance, so they are tried only where the claim speaks of a total.
    addends, has_sign_in_words = operands if TOTAL.search(claim) else [], _SIGN_IN_WORDS.search(claim)
    workings, unexplained = [], []
    for stated in reversed([each for each in quantities(claim) if each.is_figure]):
        is_amount = stated.dimension not in ("", "time") or _COUNTED.match(claim, stated.end)
        given = (*(amounts if is_amount and not _MOMENT.search(claim) else known), *asked)
        if any(
            each.value == stated.value and each.rounding == stated.rounding and _same_unit(stated, each)
            for each in given
        ):
            continue
        if has_sign_in_words and any(each.value == -stated.value < 0 for each in known):
            continue
        slack = (
            0.05 * abs(stated.value)
            if _ROUGHLY.search(claim[max(0, stated.start - 20) : stated.start])
            else 0
        )
        if same := next((each for each in given if _restates(stated, each, slack)), None):
            claim = claim[: stated.start] + _as_in_source(stated, same) + claim[stated.end :]
        elif working := next(chain(_workings(stated, operands), _totals(stated, addends)), None):
            workings.append(working)
        else:
            unexplained.append(stated.text)
    return Traced(claim, workings, unexplained[::-1])


def per_unit(claim: str, source: str, query: str = "") -> str:
    """A claim that multiplies one of the source's amounts by a count of its own, restated for a single one.

    The entailment model can then tell whether the amount belongs to what is counted.

    >>> per_unit("Three seats cost $36.", "Seats are $12."), per_unit("三个座位36元", "每个座位12元")
    ('each seat cost $12.', '每个座位12元')
    """
    known = quantities(source) + quantities(query)
    for count, total in permutations(quantities(claim)[:_MOST_OPERANDS], 2):
        if (
            count.dimension not in ("", "time")
            or count.value <= 1
            or count.value % 1
            or total.dimension in ("", "share")
        ):
            continue
        rates = [
            each
            for each in known
            if each.dimension
            and _same_unit(each, total)
            and math.isclose(each.value * count.value, total.value)
        ]
        if rates and not any(_restates(total, each, 0) for each in known):
            start = count.start + (len(rates[0].text) - len(total.text)) * (total.start < count.start)
            restated = claim[: total.start] + rates[0].text + claim[total.end :]
            counted = _NUMERAL.sub("", restated[start:], 1)
            word = "每" if has_chinese(counted[:2]) else "each"
            return restated[:start] + word + _PLURAL.sub(r"\1", counted)
    return claim


def needs_comparing(query: str, source: str) -> bool:
    """Whether the user gives a measure, such as an age or a price, that has to be held against one in the source."""
    limits = [each for each in quantities(source) if each.dimension and each.is_figure]
    return any(
        (alike := [limit for limit in limits if limit.dimension == given.dimension])
        and not any(_restates(given, limit, 0) for limit in alike)
        for given in quantities(query)
    )


def _same_unit(one: Quantity, other: Quantity) -> bool:
    """A number without a unit may have any: a record keeps it in the field's name."""
    dimensions = {one.dimension, other.dimension}
    return (
        "" in dimensions
        or dimensions == {"mass", "sterling"}
        or (len(dimensions) == 1 and one.size == other.size)
    )


def _restates(stated: Quantity, source: Quantity, slack: float) -> bool:
    """Whether a quantity is the source's, rounded or in another unit."""
    dimensions = (stated.dimension, source.dimension)
    values = [source.value] if _same_unit(stated, source) else []
    if dimensions == ("fahrenheit", "celsius"):
        values.append(source.value * 1.8 + 32)
    elif dimensions == ("celsius", "fahrenheit"):
        values.append((source.value - 32) / 1.8)
    elif stated.dimension == source.dimension or set(dimensions) == {"share", ""}:
        values.append(source.value * source.size / stated.size)
    # Rounding never moves a value by more than a twentieth.
    margin = max(slack, min(stated.rounding, 0.05 * abs(stated.value)))
    return any(abs(value - stated.value) <= margin for value in values)


def _as_in_source(stated: Quantity, source: Quantity) -> str:
    """The source's wording, unless that would lose the claim's unit."""
    return source.text if source.dimension or stated.dimension in ("", "share") else stated.text


def _totals(stated: Quantity, operands: Sequence[Quantity]) -> Iterator[str]:
    """In words, each sum of several operands that gives the stated quantity."""
    amounts = [each for each in operands if _same_unit(stated, each)]
    sums = [parts for count in (3, 4, 5) for parts in combinations(amounts, count)]
    counts = [int(each.value) for each in operands if not each.dimension and each.value in range(2, 13)]
    sums += [(*[one] * count, other) for count in counts for one, other in permutations(amounts, 2)]
    for parts in sums:
        if math.isclose(sum(part.value for part in parts), stated.value):
            yield f"{' plus '.join(part.text for part in parts)} come to a total of {stated.text}."


def _is_rate(rate: Quantity, count: Quantity, total: Quantity) -> bool:
    """Whether the two can be multiplied. A record's price has no unit, so there the total must bring one."""
    if rate.dimension:
        return count.dimension != rate.dimension
    return total.dimension not in ("", "share", "time") and not count.dimension and count.value % 1 == 0


def _workings(stated: Quantity, operands: Sequence[Quantity]) -> Iterator[str]:
    """In words, each way that two of the operands give the stated quantity."""
    result = stated.text
    for one, other in permutations(operands, 2):
        a, b = one.value, other.value
        alike = (one.dimension, one.size) == (other.dimension, other.size)
        ways = []
        if alike and stated.dimension == "share":
            ways += [
                (100 * a / b, f"{one.text} is {result} of {other.text}."),
                (100 * (b - a) / a, f"From {one.text} to {other.text} is an increase of {result}."),
                (100 * (a - b) / a, f"From {one.text} to {other.text} is a decrease of {result}."),
            ]
        if _same_unit(stated, one) and alike:
            ways += [
                (a + b, f"{one.text} and {other.text} come to a total of {result}."),
                (a - b, f"{one.text} is {result} more than {other.text}."),
            ]
        if _same_unit(stated, one) and other.dimension == "share":
            ways += [
                (a * b / 100, f"{other.text} of {one.text} is {result}."),
                (a - a * b / 100, f"{one.text} less {other.text} is {result}."),
                (a + a * b / 100, f"{one.text} plus {other.text} is {result}."),
            ]
        elif _same_unit(stated, one) and _is_rate(one, other, stated):
            ways.append((a * b, f"{other.text} at {one.text} each come to a total of {result}."))
        margin = (
            stated.rounding
            if stated.dimension == "share"
            else min(stated.rounding, 0.005 * abs(stated.value))
        )
        yield from (words for value, words in ways if math.isclose(value, stated.value, abs_tol=margin))
