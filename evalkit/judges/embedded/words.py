"""The words, numbers and negations of a text, in forms that can be compared."""

import re
import unicodedata
from functools import lru_cache

from snowballstemmer import stemmer

from evalkit.judges.embedded.quantities import quantities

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
_NEGATIONS = "not no never none nothing nobody neither nor cannot without unable non 不 没 无 未 非"
_COMMON_CHINESE = (
    "的 了 是 在 和 与 也 都 就 而 及 着 或 之 为 被 把 这 那 个 您 你 我 他 她 它 们 吗 呢 吧 啊 很 还 有 请"
)
_MONTHS = "January February March April May June July August September October November December"

_IGNORED = frozenset(f"{_COMMON} {_COMMON_CHINESE}".split())
_NEGATING, _MONTH_NAMES = frozenset(_NEGATIONS.split()), _MONTHS.split()
# Chinese has no spaces, so each of its characters counts as a word.
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W_\u3400-\u9fff]+")
_CONTRACTED_NOT = re.compile(r"\b[a-z]+ ?n't\b")
_ISO_DATE = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-([0-3]\d)(?:T(?=\d)|\b)")
_CLOCK = re.compile(r"(?<![\d:])([01]\d|2[0-3]):([0-5]\d)(?::\d\d(?:\.\d+)?Z?)?(?![\d:]| ?[ap]\.?m\b)", re.I)
# A fraction without its zero, as in ".75".
_BARE_POINT = re.compile(r"(?<![^\s($])(?<!\d )\.(?=\d)")


def folded(text: str) -> str:
    """Lower case, without accents or typographic variants."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text.replace("’", "'")).casefold()
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def as_spoken(text: str) -> str:
    """Dates, times and fractions in one spelling, which is the one that an answer usually has.

    >>> as_spoken("Due 2025-03-04T19:30:00Z")
    'Due March 4, 2025 7:30 pm'
    """

    def date(match: re.Match[str]) -> str:
        gap = " " * match[0].endswith("T")
        return f"{_MONTH_NAMES[int(match[2]) - 1]} {int(match[3])}, {match[1]}{gap}"

    def clock(match: re.Match[str]) -> str:
        hour = int(match[1])
        return f"{hour % 12 or 12}:{match[2]} {'am' if hour < 12 else 'pm'}"

    text = _BARE_POINT.sub("0.", re.sub(r"\b(?:12(?::00)? )?noon\b", "12 pm", text))
    return _CLOCK.sub(clock, _ISO_DATE.sub(date, text))


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    # A stemmer keeps state, so threads cannot share one.
    return str(stemmer("english").stemWord(word))


def terms(text: str) -> list[Term]:
    """A text's word stems, numbers and negations, in order and without the commonest words.

    >>> terms("The twenty-five seats weren't sold for $1,200.50, or 2 million.")
    [25.0, 'seat', 'NOT', 'sold', 1200.5, 2000000.0]
    """
    text = folded(as_spoken(text))
    found: list[Term] = []
    start = 0
    for number in quantities(text):
        found += [*_stems(text[start : number.start]), number.value]
        start = number.end
    return found + _stems(text[start:])


def _stems(text: str) -> list[Term]:
    kept = (word for word in _WORD.findall(_CONTRACTED_NOT.sub("not", text)) if word not in _IGNORED)
    return [NOT if word in _NEGATING else _stem(word) for word in kept]


def words(text: str) -> list[str]:
    return _WORD.findall(folded(text))


def names(text: str) -> set[Term]:
    """The terms of capitalised words, other than those that open a sentence."""
    return set(terms(" ".join(re.findall(r"(?<=[\w,] )[A-Z][^\W\d_]+", text)))) - {NOT}
