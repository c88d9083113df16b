"""The words, numbers and negations of a text, in forms that can be compared."""

import re
import unicodedata
from functools import lru_cache

from snowballstemmer import stemmer

# A stem, a number, or NOT for any word of negation.
Term = str | float
NOT = "NOT"

_COMMON = """a about again all also am an and another any are around as at be because been being between both but by
can could did do does doing during each either even for from further get gets got had has have having he her here
hers him his how however i if in into is it its itself just may me might much must my now of off oh ok okay on
once onto or other our ours out own per please really shall she should so some still such sure than that the their
theirs them then there these they this those though through to too up upon us very via was we well were what when
where whether which while who whom whose why will with within would yeah yes yet you your yours s t d ll m re ve
st nd rd th pm"""
_NEGATIONS = "not no never none nothing nobody neither nor cannot without unable non"
_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_MONTHS = "January February March April May June July August September October November December"

_IGNORED, _NEGATING, _MONTH_NAMES = frozenset(_COMMON.split()), frozenset(_NEGATIONS.split()), _MONTHS.split()
_VALUES = {
    **{word: value for value, word in enumerate(_SMALL.split())},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
    **{word: value for value, word in enumerate(_ORDINALS.split(), 1)},
    "twice": 2,
    "dozen": 12,
    "noon": 12,
}
_SCALES = {"hundred": 1e2, "thousand": 1e3, "k": 1e3, "million": 1e6, "billion": 1e9, "bn": 1e9}
_TOKEN = re.compile(
    rf"""(?:(?P<minus>(?<![^\s(])[-−])?(?P<digits>\d{{1,3}}(?:,\d{{3}})+(?!\d)(?:\.\d+)?|\d{{1,30}}(?:\.\d+)?)(?::00)*
        |\b(?:(?P<tens>{"|".join(_TENS.split())})[- ])?
            (?P<spelled>{"|".join(_VALUES)}|a(?=\ (?:hundred|thousand|[mb]illion)))\b
    )(?P<scales>(?:\ ?(?:{"|".join(_SCALES)})\b)*)
    |(?P<contracted>\b[a-z]+\ ?n't\b)|\bnot\ (?:only|just)\b(?P<idiom>)|[^\W\d_]+""",
    re.X,
)
_ISO_DATE = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-([0-3]\d)(?:T(?=\d)|\b)")
_CLOCK = re.compile(r"(?<![\d:])([01]\d|2[0-3]):([0-5]\d)(?::\d\d(?:\.\d+)?Z?)?(?![\d:]| ?[ap]\.?m\b)", re.I)


def folded(text: str) -> str:
    """Lower case, without accents or typographic variants."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text.replace("’", "'")).casefold()
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def as_spoken(text: str) -> str:
    """Machine dates and times as an answer would give them.

    >>> as_spoken("Due 2025-03-04T19:30:00Z")
    'Due March 4, 2025 7:30 pm'
    """

    def date(match: re.Match[str]) -> str:
        gap = " " * match[0].endswith("T")
        return f"{_MONTH_NAMES[int(match[2]) - 1]} {int(match[3])}, {match[1]}{gap}"

    def clock(match: re.Match[str]) -> str:
        hour = int(match[1])
        return f"{hour % 12 or 12}:{match[2]} {'am' if hour < 12 else 'pm'}"

    return _CLOCK.sub(clock, _ISO_DATE.sub(date, text))


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    # A stemmer keeps state, so threads cannot share one.
    return str(stemmer("english").stemWord(word))


def terms(text: str) -> list[Term]:
    """What carries a text's meaning, in order.

    >>> terms("The twenty-five seats weren't sold for $1,200.50, or 2 million.")
    [25.0, 'seat', 'NOT', 'sold', 1200.5, 2000000.0]
    """
    found: list[Term] = []
    for match in _TOKEN.finditer(folded(as_spoken(text))):
        if match["digits"]:
            value = float(match["digits"].replace(",", "")) * (-1 if match["minus"] else 1)
        elif match["spelled"]:
            value = float(_VALUES.get(match["tens"], 0) + _VALUES.get(match["spelled"], 1))
        else:
            if match["contracted"] or match[0] in _NEGATING:
                found.append(NOT)
            elif match[0] not in _IGNORED and match["idiom"] is None:
                found.append(_stem(match[0]))
            continue
        for scale in match["scales"].split():
            value *= _SCALES[scale]
        found.append(round(value, 6))
    return found


def figures(text: str) -> set[float]:
    """The numbers that a text asserts. The words "one", "first" and "second" are seldom counts."""
    counted = re.sub(r"(?i)(?<!-)\b(?:one|first|second)\b(?! (?:hundred|thousand|[mb]illion))", "", text)
    return {term for term in terms(counted) if isinstance(term, float)}


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", folded(text))


def names(text: str) -> set[Term]:
    """The terms of capitalised words, other than those that open a sentence."""
    return set(terms(" ".join(re.findall(r"(?<=[\w,] )[A-Z][^\W\d_]+", text)))) - {NOT}
