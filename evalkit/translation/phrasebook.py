"""Rewording finished text, by recognising the templates that it was made from.

Errors, reasons and notes are stored as English text, so there is no message id to look up when one is shown.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from evalkit.translation.templates import QUOTED, WORD, Slot, Template, masked, spaced

# How the library joins phrases, as templates, so that a language can give its own punctuation.
JOINS = ("{0}; {1}", "{0}: {1}", "{0}, {1}", "{0} ({1})", "{0}.")
_QUOTATION = re.compile(QUOTED)
_SENTENCE_GAP = re.compile(r"\s*\n\s*|(?<=[.?!])(?<!\.\.\.) +|(?<=”) +(?=[A-Z])")
_NOT_PROSE = re.compile(rf"(?:(?>{QUOTED}|[^\s,]+)(?:, ?(?>{QUOTED}|[^\s,]+))*+)?")
_BRACKETED_END = re.compile(r" \(_+\)$")
_NAME = re.compile(r"(?:\S*[^\s,:;] )(?:[\w.-]+ ){0,3}")
# A longer sentence is mostly someone's data. These limits bound the time that one can take.
_LONGEST, _DEEPEST = 3000, 12
_FEW_WORDS = 3
_Words = tuple[tuple[str, str], ...]


class _Reading(NamedTuple):
    recognised: int
    """How many characters were found in templates. The reading with the most is the best."""
    text: str


class Phrasebook:
    """New wordings for templates, whose placeholders are numbered in order.

    A value is reworded in its turn, unless it is in quotes or the wording has `{0!s}`, which is for a user's text.
    A single word is no template, since it could be anyone's name. A wording lists those that a placeholder holds,
    as in `{0:mean=average|fall=drop}`.

    >>> book = Phrasebook({"{0} has no column {1}.": "No {1} in {0:it=that}!", "the file": "your upload"})
    >>> book.reword("Sorry. the file has no column 'the file'. it has no column it.")
    "Sorry. No 'the file' in your upload! No it in that!"
    """

    def __init__(self, wordings: Mapping[str, str]) -> None:
        self._joins = {join: Template(join, wordings.get(join, join)) for join in JOINS}
        self._by_word: dict[str, list[Template]] = defaultdict(list)
        stop = self._joins["{0}."].filled("")
        # A clause that ends one sentence and brings the next loses its full stop to the sentence around it.
        clauses = {
            english[:-1]: wording.removesuffix(stop)
            for english, wording in wordings.items()
            if english[0].islower() and english.endswith(".")
        }
        for template in (Template(*pair) for pair in {**clauses, **wordings}.items()):
            if template.words:
                self._by_word[max(template.words, key=len)].append(template)
        self._read = lru_cache(maxsize=20_000)(self._best_reading)

    def reword(self, text: str) -> str:
        reworded = ""
        for sentence, gap in split_sentences(text):
            new = self._read(sentence, 0, ()).text if len(sentence) <= _LONGEST else sentence
            if new or not sentence:
                reworded += new + gap_after(new, gap)
        return reworded if text[-1:].isspace() else reworded.rstrip()

    def _best_reading(self, text: str, depth: int, words: _Words) -> _Reading:
        for old, new in words:
            if text == old:
                return _Reading(len(text), new)
        best = _Reading(0, text)
        if depth < _DEEPEST and (" " in text or text.endswith(".")) and not _QUOTATION.fullmatch(text):
            for read in (self._by_template, self._by_parts):
                for reading in read(text, depth + 1, words):
                    best = reading if reading.recognised > best.recognised else best
        return best

    def _by_template(
        self, text: str, depth: int, words: _Words, *, of_a_name: bool = False
    ) -> Iterator[_Reading]:
        found = [each for word in dict.fromkeys(WORD.findall(text)) for each in self._by_word.get(word, ())]
        if of_a_name:
            found = [each for each in found if len(each.words) >= _FEW_WORDS and not each.opens_with_value]
        fitting = [(template, values) for template in found for values in template.splits(text)]
        # Of two readings that recognise as much, the one whose outer template says more is taken.
        for template, values in sorted(fitting, key=lambda pair: -pair[0].length):
            slots = template.slots
            read = [
                self._read(value, depth, slot.words or words)
                for value, slot in zip(values, slots, strict=True)
            ]
            if _is_credible(template, read):
                shown = (
                    old if slot.is_kept else new.text
                    for slot, old, new in zip(slots, values, read, strict=True)
                )
                yield _Reading(
                    template.length + sum(each.recognised for each in read), template.filled(*shown)
                )

    def _by_parts(self, text: str, depth: int, words: _Words) -> Iterator[_Reading]:
        plain = masked(text)
        cuts: dict[str, tuple[str, ...]] = {"{0}.": (text[:-1],)} if text.endswith(".") else {}
        for mark in ";:,":
            if (at := plain.find(f"{mark} ")) >= 0:
                cuts[f"{{0}}{mark} {{1}}"] = text[:at], text[at + 2 :]
        if aside := _BRACKETED_END.search(plain):
            cuts["{0} ({1})"] = text[: aside.start()], text[aside.start() + 2 : -1]
        for join, parts in cuts.items():
            read = [self._read(part, depth, words) for part in parts]
            # A list may be of users' columns, one of which happens to be a phrase.
            if join != "{0}, {1}" or all(each.recognised or not each.text for each in read):
                joined = self._joins[join].filled(*(each.text for each in read))
                yield _Reading(sum(each.recognised for each in read), joined)
        # A name, which may have spaces, and what is said about it.
        if longest := _NAME.match(plain):
            for space in re.finditer(" ", longest[0]):
                name, said = text[: space.end()], text[space.end() :]
                if said.count(" ") > 1 and said[0].islower():
                    for reading in self._by_template(said, depth, words, of_a_name=True):
                        yield _Reading(reading.recognised, spaced([name, reading.text]))


def split_sentences(text: str) -> Iterator[tuple[str, str]]:
    """Each sentence or line with the space after it. Nothing in quotes or brackets is split."""
    start = 0
    for gap in _SENTENCE_GAP.finditer(masked(text)):
        yield text[start : gap.start()], gap[0]
        start = gap.end()
    yield text[start:], ""


def gap_after(sentence: str, gap: str = " ") -> str:
    """Full-width punctuation has its space built in."""
    return "" if gap == " " and sentence.endswith(("。", "？", "！")) else gap


def _is_credible(template: Template, values: list[_Reading]) -> bool:
    """A template with few words, such as "{0} of {1}", would also fit prose that evalkit did not write."""
    if len(template.words) >= _FEW_WORDS:
        return True
    understood = [
        _is_understood(value, slot, is_first=template.opens_with_value and not place)
        for place, (value, slot) in enumerate(zip(values, template.slots, strict=True))
    ]
    return all(understood[: template.opens_with_value] if template.is_sentence else understood)


def _is_understood(value: _Reading, slot: Slot, *, is_first: bool) -> bool:
    # A text that opens with `column = ` goes on with a user's value, so no template can start there.
    is_slice = " = " in value.text and not is_first
    return bool(value.recognised or slot.is_kept or is_slice or _NOT_PROSE.fullmatch(value.text))
