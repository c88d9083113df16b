"""The numbers in English or Chinese text, with their scales and units."""

import re
from dataclasses import dataclass
from pathlib import Path

import yaml

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SPELLED = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), 2)
}
_CHINESE_DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {"两": 2, "〇": 0}
_CHINESE_PLACES = {"十": 10, "百": 100, "千": 1000}
_SCALES = {
    "hundred": 1e2,
    "thousand": 1e3,
    "k": 1e3,
    "million": 1e6,
    "billion": 1e9,
    "bn": 1e9,
    "trillion": 1e12,
}
_SCALES |= {"万": 1e4, "亿": 1e8}
# These are scales only after an amount of money: "$5m", but "5m" of cable.
_MONEY_SCALES = {"m": 1e6, "mm": 1e6, "mn": 1e6, "b": 1e9, "t": 1e12}
# For each way to write a unit, what it measures and its size.
_UNITS: dict[str, tuple[str, float]] = {
    name: (dimension, float(size))
    for dimension, sizes in yaml.safe_load(Path(__file__).with_name("units.yaml").read_text("utf-8")).items()
    for names, size in sizes.items()
    for name in names.split(", ")
}
_ANY_UNIT = "|".join(map(re.escape, sorted(_UNITS, key=len, reverse=True)))
_QUANTITY = re.compile(
    rf"""(?P<minus>(?<![^\s(])[-−])?(?P<prefix>[$€£¥]\ ?|百分之)?
    (?:(?P<digits>\d{{1,3}}(?:,\d{{3}})+(?!\d)(?:\.\d+)?|\d{{1,30}}(?:\.\d{{1,30}})?)(?::00)*
      |\b(?P<spelled>(?:(?:{"|".join(_TENS.split())})[- ])?(?:{"|".join(_SPELLED)})
        |a(?=\ (?:hundred|thousand|[mb]illion)))\b
      |(?P<chinese>[一二两三四五六七八九十][零〇一二两三四五六七八九十百千]{{0,12}}))
    (?P<scales>(?:\ ?(?:{"|".join(_SCALES)})(?![a-z])){{0,3}})
    (?(prefix)(?P<money_scale>(?:{"|".join(_MONEY_SCALES)})\b)?)
    (?:[ -]?(?:business\ |working\ |calendar\ )?(?P<unit>{_ANY_UNIT})(?![a-z]))?""",
    re.X | re.I | re.A,
)
# Not a part of a code, a version or a time of day.
_DIGITS = re.compile(
    r"(?a)(?<![\w.:,-])(?:[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d{0,11}|0)(?:\.\d+)?(?![\w:]|[.,]\d)"
)
# Tokenised text has a space inside its numbers. So has a list, as in "rooms 26, 140".
_SPACED = re.compile(r"(?<![\d,.])\d{1,3}(?:(?: ?, \d{3})+(?!\d)|\d? ?\. \d+)")


@dataclass(frozen=True)
class Quantity:
    """A number as it stands in a text, from `start` to `end`."""

    text: str
    start: int
    end: int
    value: float
    # How far the exact value may be from one that was rounded to these digits.
    rounding: float
    # What its unit measures, or "" without a known unit, and the unit's size.
    dimension: str
    size: float
    # Whether it surely states a figure. "One of them" and 十分 do not, and "two options" counts what a source lists.
    is_figure: bool


def quantities(text: str) -> list[Quantity]:
    """Every number of a text, in order.

    >>> [(each.value, each.dimension) for each in quantities("$4.5M, twenty-five km, 三十五天, 7")]
    [(4500000.0, 'dollars'), (25.0, 'length'), (35.0, 'time'), (7.0, '')]
    """
    return [_quantity(match) for match in _QUANTITY.finditer(text)]


def rejoined(text: str, other: str) -> str:
    """The text without the spaces in those of its numbers that the other text has whole.

    >>> rejoined("26, 000 fans, 1. 5 million sales and rooms 26, 140", "26 thousand fans and 1.5 million sales")
    '26,000 fans, 1.5 million sales and rooms 26, 140'
    """

    def join(match: re.Match[str]) -> str:
        whole = match[0].replace(" ", "")
        value = quantities(whole + text[match.end() : match.end() + 12])[0].value
        return whole if any(each.value == value for each in quantities(other)) else match[0]

    return _SPACED.sub(join, text)


def with_digits_of(claim: str, text: str) -> str:
    """The text with each bare number spelled as the claim has it. To the models, 42.1 contradicts $42.10.

    >>> with_digits_of("It is $42.10 or $1,400.", "the fee is 42.1, the rent is 1400, the tax is 4.0")
    'the fee is 42.10, the rent is 1,400, the tax is 4.0'
    """
    spelled = {float(digits.replace(",", "")): digits for digits in _DIGITS.findall(claim)}
    return _DIGITS.sub(lambda digits: spelled.get(float(digits[0].replace(",", "")), digits[0]), text)


def _quantity(match: re.Match[str]) -> Quantity:
    scale = _MONEY_SCALES.get((match["money_scale"] or "").lower(), 1)
    for word in re.findall(r"[a-z]+|\S", match["scales"].lower()):
        scale *= _SCALES[word]
    digits = (match["digits"] or "").replace(",", "")
    if digits:
        value = float(digits)
    elif match["spelled"]:
        value = sum(_SPELLED.get(word, 1) for word in re.split("[- ]", match["spelled"].lower()))
    else:
        value = _chinese_value(match["chinese"])
    dimension, size = _UNITS.get((match["prefix"] or match["unit"] or "").strip().lower(), ("", 1))
    return Quantity(
        match[0],
        *match.span(),
        value=round(float(value) * scale * (-1 if match["minus"] else 1), 9),
        rounding=scale * 10.0 ** -len(digits.partition(".")[2]) / 2,
        dimension=dimension,
        size=size,
        is_figure=bool(digits) or value > 10 or (value > 1 and bool(dimension or match["scales"])),
    )


def _chinese_value(numeral: str) -> int:
    total = digits = 0
    for character in numeral:
        if character in _CHINESE_PLACES:
            total, digits = total + (digits or 1) * _CHINESE_PLACES[character], 0
        else:
            digits = 10 * digits + _CHINESE_DIGITS[character]
    return total + digits
