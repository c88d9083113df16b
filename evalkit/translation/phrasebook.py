"""Rewording finished text, by recognising the templates that it was made from.

Errors, reasons and notes are stored as English text, so there is no message id to look up when one is shown.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from string import Formatter
from typing import NamedTuple

# How the library joins phrases, as templates, so that a language can give its own punctuation.
JOINS = ("{0}; {1}", "{0}: {1}", "{0}, {1}", "{0}.")
_QUOTED = r"""“[^”]*”|(?<!\w)'[^'\n]*'(?!\w)|"[^"\n]*\""""
_ENCLOSED = re.compile(rf"{_QUOTED}|\([^()\n]*\)")
_SENTENCE_GAP = re.compile(r"\s*\n\s*|(?<=[.?!])(?<!\.\.\.) +|(?<=”) +(?=[A-Z])")
_NOT_PROSE = re.compile(rf"(?>{_QUOTED}|[^\s,]+)(?:, ?(?>{_QUOTED}|[^\s,]+))*+")
_WORD = re.compile(r"[A-Za-z]+")
# A longer sentence is mostly someone's data. These limits bound the time that one can take.
_LONGEST, _DEEPEST = 3000, 12


class _Reading(NamedTuple):
    recognised: int
    """How many characters were found in templates. The reading with the most is the best."""
    text: str


class _Template(NamedTuple):
    literals: list[str]
    wording: str
    is_vague: bool
    """It has so few words, as "{0} of {1}" has, that it would also fit prose that evalkit did not write."""

    def values(self, text: str) -> list[str] | None:
        """What stands in each placeholder, if the text fits."""
        if len(self.literals) == 1:
            return [] if text == self.literals[0] else None
        first, *inner, last = self.literals
        if not (text.startswith(first) and text[len(first) :].endswith(last)):
            return None
        rest, values = text[len(first) : len(text) - len(last)], []
        for literal in inner:
            value, found, rest = rest.partition(literal)
            if not found:
                return None
            values.append(value)
        return [*values, rest]


class Phrasebook:
    """New wordings for templates, whose placeholders are numbered in order. Quoted values are never reworded.

    >>> book = Phrasebook({"{0} has no column {1}.": "No {1} in {0}!", "the file": "your upload"})
    >>> book.reword("Sorry. the file has no column 'the file'.")
    "Sorry. No 'the file' in your upload!"
    """

    def __init__(self, wordings: Mapping[str, str]) -> None:
        self._joins = {join: wordings.get(join, join) for join in JOINS}
        self._by_word: dict[str, list[_Template]] = defaultdict(list)
        for template, wording in wordings.items():
            literals = _literals(template)
            if words := _WORD.findall(" ".join(literals)):
                is_vague = len(words) < 3 and not template.endswith((".", "?"))
                self._by_word[max(words, key=len)].append(_Template(literals, wording, is_vague))
        self._read = lru_cache(maxsize=20_000)(self._best_reading)

    def reword(self, text: str) -> str:
        reworded = ""
        for sentence, gap in split_sentences(text):
            new = self._read(sentence, 0).text if len(sentence) <= _LONGEST else sentence
            if new or not sentence:
                reworded += new + gap_after(new, gap)
        return reworded if text[-1:].isspace() else reworded.rstrip()

    def _best_reading(self, text: str, depth: int) -> _Reading:
        best = _Reading(0, text)
        if depth < _DEEPEST and not re.fullmatch(_QUOTED, text):
            for reading in (*self._by_template(text, depth + 1), *self._by_parts(text, depth + 1)):
                best = reading if reading.recognised > best.recognised else best
        return best

    def _by_template(self, text: str, depth: int) -> Iterator[_Reading]:
        for word in dict.fromkeys(_WORD.findall(text)):
            for template in self._by_word.get(word, ()):
                if (values := template.values(text)) is None:
                    continue
                read = [self._read(value, depth) for value in values]
                if not template.is_vague or all(map(_is_understood, read)):
                    recognised = sum(map(len, template.literals)) + sum(each.recognised for each in read)
                    yield _Reading(recognised, template.wording.format(*(each.text for each in read)))

    def _by_parts(self, text: str, depth: int) -> Iterator[_Reading]:
        masked = _masked(text)
        if text.endswith("."):
            body = self._read(text[:-1], depth)
            yield _Reading(body.recognised, self._joins["{0}."].format(body.text))
        for mark in ";:,":
            if (at := masked.find(f"{mark} ")) > 0:
                left, right = self._read(text[:at], depth), self._read(text[at + 2 :], depth)
                # A list may be of users' columns, one of which happens to be a phrase.
                if mark != "," or (left.recognised and right.recognised):
                    joined = self._joins[f"{{0}}{mark} {{1}}"].format(left.text, right.text)
                    yield _Reading(left.recognised + right.recognised, joined)
        # A name and what is said about it.
        name, _, said = text.partition(" ")
        if not name.endswith((",", ":", ";")) and said.count(" ") > 1:
            for reading in self._by_template(said, depth):
                yield _Reading(reading.recognised, f"{name} {reading.text}")


def split_sentences(text: str) -> Iterator[tuple[str, str]]:
    """Each sentence or line with the space after it. Nothing in quotes or brackets is split."""
    start = 0
    for gap in _SENTENCE_GAP.finditer(_masked(text)):
        yield text[start : gap.start()], gap[0]
        start = gap.end()
    yield text[start:], ""


def gap_after(sentence: str, gap: str = " ") -> str:
    """Full-width punctuation has its space built in."""
    return "" if gap == " " and sentence.endswith(("。", "？", "！")) else gap


def _masked(text: str) -> str:
    return _ENCLOSED.sub(lambda found: found[0][0] + "_" * (len(found[0]) - 2) + found[0][-1], text)


def _is_understood(value: _Reading) -> bool:
    return bool(value.recognised or _NOT_PROSE.fullmatch(value.text))


def _literals(template: str) -> list[str]:
    literals = [""]
    for literal, field, _, _ in Formatter().parse(template):
        literals[-1] += literal
        literals += [""] * (field is not None)
    return literals
