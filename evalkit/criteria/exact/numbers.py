"""Whether the number that a response gives as its answer is the ground truth's."""

import re
from fractions import Fraction
from itertools import islice, pairwise
from typing import Literal, NamedTuple

import polars as pl

from evalkit.criteria.evaluator import Verdict
from evalkit.criteria.exact.cell_frames import brief, cells, yes_or_no
from evalkit.data.messages.schema import OR
from evalkit.errors import SettingError

Which = Literal["final", "first", "any"]

_MULTIPLIERS = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_MULTIPLIERS |= {"千": 10**3, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
# Only after a currency sign, since elsewhere these are units such as kelvin and metres.
_OF_MONEY = {"k": 10**3, "m": 10**6, "b": 10**9, "bn": 10**9}
# Full-width characters, minus signs and narrow spaces. The full-width comma never groups digits.
_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) != "，"}
_PLAIN |= {ord(sign): ord("-") for sign in "−–负"} | {ord(space): ord("'") for space in "\u00a0\u2009\u202f"}
_NUMBER = re.compile(
    rf"""(?=[-0-9.])(?P<minus>(?<![A-Za-z0-9%)-])-\\?[$€£¥]?)?(?<![A-Za-z0-9])(?<![0-9][.])
    (?P<money>(?<=[$€£¥]))?
    (?: (?:(?P<whole>[0-9]{{1,2}})[ ](?=[1-9]/[1-9][0-9]?(?![0-9/])))?
        (?P<top>[0-9]{{1,30}})(?<!/[0-9])(?<!/[0-9]{{2}})/(?P<bottom>[1-9][0-9]{{0,30}})(?![0-9/])
      | (?P<continental>[0-9]{{1,3}}(?:[.'][0-9]{{3}})+,[0-9]+ | [0-9]{{1,3}}(?:\.[0-9]{{3}}){{2,}}(?![0-9])
                      | (?<![0-9],)(?:[0-9]+,[0-9]{{1,2}}|0,[0-9]+)(?![0-9]|[.,][0-9]))
      | (?P<decimal>(?:[0-9]{{1,3}}(?:,[0-9]{{2}})*(?:[,'][0-9]{{3}})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?
                  | (?<![\w.])\.[0-9]+)
        (?P<exponent>e[-+]?[0-9]{{1,3}}(?![0-9]))? )
    (?:\s?(?P<multiplier>{"|".join(_MULTIPLIERS)})(?![米克瓦卡]))?
    (?(money)(?P<letters>(?:{"|".join(_OF_MONEY)})\b)?) (?P<percent>\s?(?:\\?%|per\s?cent\b))?""",
    re.VERBOSE | re.IGNORECASE,
)
_LATEX_FRACTION = re.compile(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}")
_MINUS = re.compile(r"(?<![0-9] )\b(?:minus|negative) (?=[$€£¥]?[0-9])", re.IGNORECASE)
# Numbers of sources in square brackets. They count only in a text that has no other number.
_CITATIONS = re.compile(r"(?:\[\^?[0-9]{1,2}\])+")
# What announces the answer, directly before the number.
_MARK = re.compile(
    r"(?=[#\\a答])(?:^####|\\boxed\{|\banswer(?:\s+is\b|[*\s]*[:=])|答案[是为為:])(?:[\s*:$€£¥\\(]|about|approximately){0,12}",
    re.IGNORECASE | re.MULTILINE,
)
_LONGEST = 400


class Number(NamedTuple):
    match: re.Match[str]
    # Whether it directly follows a mark such as "The answer is".
    is_marked: bool

    @property
    def value(self) -> Fraction:
        """Worked out only when asked for, since most numbers of a long response are never compared."""
        return _value(self.match)

    @property
    def is_percent(self) -> bool:
        return bool(self.match["percent"])


def number_match(
    fields: pl.DataFrame, *, which: Which = "final", tolerance: float = 0, relative_tolerance: float = 0
) -> pl.DataFrame:
    if not all(0 <= allowed < float("inf") for allowed in (tolerance, relative_tolerance)):
        raise SettingError("number_match's tolerances are numbers of 0 or more, such as tolerance=0.01.")
    absolute, relative = Fraction(str(tolerance)), Fraction(str(relative_tolerance))

    def matches(given: Number, wanted: Number) -> bool:
        if given.match[0] == wanted.match[0]:
            return True
        values, target = [given.value], wanted.value
        if given.is_percent != wanted.is_percent:
            # 50% is right for both 50 and 0.5, since a ground truth is written either way.
            values.append(values[0] / 100 if given.is_percent else values[0] * 100)
        return any(abs(value - target) <= max(absolute, relative * abs(target)) for value in values)

    def verdict(response: str | None, truth: str | None, query: str | None) -> Verdict:
        acceptable = [
            _marked(found) or found for one in (truth or "").split(OR) if (found := numbers_in(one))
        ]
        if not acceptable:
            return Verdict(None, "The ground truth has no number.", "skipped")
        found = numbers_in(response or "")
        for wanted in acceptable:
            given = found if len(wanted) > 1 else _answers(found, which, query or "")
            # One iterator for all the wanted numbers finds them only in their order.
            among = iter(given) if _is_ordered(wanted) else given
            if all(any(matches(one, number) for one in among) for number in wanted):
                return yes_or_no(None)
        return yes_or_no(
            f"The response gives {_listed(given) or 'no number'}, and {_listed(wanted)} is expected."
        )

    query = pl.col("query") if "query" in fields.columns else pl.lit(None)
    return cells(verdict(*row) for row in fields.select("response", "ground_truth", query=query).iter_rows())


def numbers_in(text: str) -> list[Number]:
    """The numbers that a text writes in digits, in order.

    >>> [float(number.value) for number in numbers_in("$1,250.00, -6, 10-12 days, 1.250,5 or 3/4")]
    [1250.0, -6.0, 10.0, 12.0, 1250.5, 0.75]
    """
    text = text if text.isascii() else text.translate(_PLAIN)
    text = _MINUS.sub("-", _LATEX_FRACTION.sub(r"\1/\2", text).replace("{,}", ","))
    if _NUMBER.search(uncited := _CITATIONS.sub(" ", text)):
        text = uncited
    marks = {mark.end() for mark in _MARK.finditer(text)}
    return [
        Number(found, found.start() in marks) for found in _NUMBER.finditer(text) if len(found[0]) <= _LONGEST
    ]


def _value(found: re.Match[str]) -> Fraction:
    if found["top"]:
        value = int(found["whole"] or 0) + Fraction(int(found["top"]), int(found["bottom"]))
    elif found["continental"]:
        value = Fraction(re.sub("[.']", "", found["continental"]).replace(",", "."))
    else:
        value = Fraction(re.sub("[,']", "", found["decimal"]) + (found["exponent"] or ""))
    value *= _MULTIPLIERS.get((found["multiplier"] or "").lower(), 1)
    value *= _OF_MONEY.get((found["letters"] or "").lower(), 1)
    return -value if found["minus"] else value


def _is_ordered(numbers: list[Number]) -> bool:
    """Whether some are joined as in a date, a time or a ratio, where another order means something else."""
    matches = (number.match for number in numbers)
    return any(one.string[one.end() : two.start()] in ("-", ":", "/") for one, two in pairwise(matches))


def _answers(found: list[Number], which: Which, query: str) -> list[Number]:
    """The numbers that may stand as the response's answer."""
    if which == "any" or len(found) == 1:
        return found
    if which == "first":
        return found[:1]
    if marked := _marked(found):
        return marked
    # In "$1,250 for 3 nights", the 3 only repeats the question, so the number before it may be the answer too.
    asked = {number.value for number in numbers_in(query)}
    return found[-1:] + list(islice((number for number in reversed(found) if number.value not in asked), 1))


def _marked(found: list[Number]) -> list[Number]:
    return [number for number in found if number.is_marked][-1:]


def _listed(numbers: list[Number]) -> str:
    return brief(" and ".join(dict.fromkeys(number.match[0] for number in numbers)))
