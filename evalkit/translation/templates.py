"""One template of the library's text: whether a text fits it, and how its new wording is filled."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from string import Formatter
from typing import NamedTuple

QUOTED = r"""“(?:[^“”]++|“[^“”]*+”)*+”|“[^”]*+”|(?<!\w)'[^'\n]*'(?!\w)|"[^"\n]*\""""
WORD = re.compile(r"[A-Za-z]+")
CLAUSE_GAP = re.compile("[;:] ")
# Brackets of each kind, which may hold one more level of that kind.
_BRACKETED = "|".join(
    rf"\{a}(?:[^\{a}\{z}\n]++|\{a}[^\{a}\{z}\n]*+\{z})*+\{z}" for a, z in zip("([{", ")]}", strict=True)
)
_ENCLOSED = re.compile(f"{QUOTED}|{_BRACKETED}")
_LAST_COUNT = re.compile(r" [\d,.]+$")
_STRAY = re.compile("[“”()]")
# Scripts that put no space between words, and their punctuation, which has its space built in.
_UNSPACED, _WIDE_MARK = "[\u3040-\u30ff\u3400-\u9fff]", "[\u3001-\u303f\uff01-\uff20]"
_NEEDLESS_SPACE = re.compile(f"{_UNSPACED}[“]|[”]{_UNSPACED}|{_UNSPACED}{{2}}|{_WIDE_MARK}.|.{_WIDE_MARK}")
_NEEDS_SPACE = re.compile(f"{_UNSPACED}[A-Za-z0-9$'\"]|[A-Za-z0-9%'\")]{_UNSPACED}")
_MOST_SPLITS = 24


class Slot(NamedTuple):
    """What a wording says about a placeholder."""

    is_kept: bool = False
    words: tuple[tuple[str, str], ...] = ()
    is_list: bool = False


class Template:
    def __init__(self, english: str, wording: str, *, has_lost_stop: bool = False) -> None:
        self.has_lost_stop = has_lost_stop
        self._literals = [""]
        for literal, field, _, _ in Formatter().parse(english):
            self._literals[-1] += literal
            self._literals += [""] * (field is not None)
        self.length = sum(map(len, self._literals))
        self.words: list[str] = WORD.findall(" ".join(self._literals))
        self.opens_with_value, self.ends_with_value = not self._literals[0], not self._literals[-1]
        self.is_sentence = english.endswith((".", "?"))
        self.slots = [Slot()] * (len(self._literals) - 1)
        self._pieces: list[str | int] = []
        for literal, field, choices, conversion in Formatter().parse(wording):
            self._pieces.append(literal)
            if field is not None:
                self._pieces.append(int(field))
                pairs = (choice.partition("=") for choice in (choices or "").split("|") if choice)
                self.slots[int(field)] = Slot(
                    bool(conversion), tuple((old, new) for old, _, new in pairs), conversion == "a"
                )

    def could_fit(self, text: str) -> bool:
        """A quick test, which `splits` requires."""
        if not (text.startswith(self._literals[0]) and text.endswith(self._literals[-1])):
            return False
        return len(text) >= self.length and all(literal in text for literal in self._literals)

    def splits(self, text: str) -> list[list[str]]:
        """The ways in which the text fits, as what stands in each placeholder. None cuts a quotation needlessly."""
        if not self.slots:
            return [[]] if len(text) == self.length else []
        first, *inner, last = self._literals
        middle = text[len(first) : len(text) - len(last)]
        whole = (
            values for values in islice(_splits(middle, inner), _MOST_SPLITS) if all(map(_is_whole, values))
        )
        # A template that opens with a value can fit its own parts again, so trying every way would take too long.
        taken = list(islice(whole, 1 if self.opens_with_value else None))
        # A user's value may have a stray bracket of its own.
        return taken or [
            values for values in islice(_splits(middle, inner), 1) if not _is_whole(" ".join(values))
        ]

    def spans_clauses(self, values: list[str]) -> bool:
        """Whether a value at either end takes in what is more likely the clause before or after, or before a count."""
        before = self.opens_with_value and (
            CLAUSE_GAP.search(masked(values[0])) or _LAST_COUNT.search(values[0])
        )
        is_open = self.ends_with_value and not self.slots[-1].is_kept
        return bool(before or (is_open and re.search(r"; |\.$", masked(values[-1]))))

    def filled(self, *values: str) -> str:
        return spaced(piece if isinstance(piece, str) else values[piece] for piece in self._pieces)


def spaced(pieces: Iterable[str]) -> str:
    """The pieces joined, with a space between Chinese and Latin letters and none between Chinese characters.

    >>> spaced(["没有 ", "上下文"]), spaced(["没有", "context", " 。"])
    ('没有上下文', '没有 context。')
    """
    text = ""
    for piece in filter(None, pieces):
        left, right = text.removesuffix(" "), piece.removeprefix(" ")
        seam = left[-1:] + right[:1]
        if _NEEDLESS_SPACE.fullmatch(seam):
            text = left + right
        else:
            text = f"{left} {right}" if _NEEDS_SPACE.fullmatch(seam) else text + piece
    return text


def with_commas(text: str, comma: str) -> str:
    """A list with another comma between its items.

    >>> with_commas("a, 'b, c', d", "、")
    "a、'b, c'、d"
    """
    gaps = [gap.start() for gap in re.finditer(", ", masked(text))]
    return comma.join(text[start + 2 : end] for start, end in pairwise([-2, *gaps, len(text)]))


def masked(text: str) -> str:
    """The text with what is in quotes or brackets blanked, at the same length."""
    return _ENCLOSED.sub(lambda found: found[0][0] + "_" * (len(found[0]) - 2) + found[0][-1], text)


def _splits(text: str, literals: list[str]) -> Iterator[list[str]]:
    if not literals:
        yield [text]
        return
    literal, *later = literals
    at = text.find(literal)
    while at >= 0:
        rests = _splits(text[at + len(literal) :], later)
        if (first := next(rests, None)) is None:
            return
        yield [text[:at], *first]
        yield from ([text[:at], *rest] for rest in rests)
        at = text.find(literal, at + 1)


def _is_whole(value: str) -> bool:
    """Whether it closes each quotation and bracket that it opens."""
    rest = _ENCLOSED.sub("", value)
    is_balanced = rest.count("[") == rest.count("]") and rest.count("{") == rest.count("}")
    return is_balanced and not (_STRAY.search(rest) or rest.startswith(("'", '"')))
