"""Rewording finished text, by recognising the templates that it was made from.

Errors, reasons and notes are stored as English text, so there is no message id to look up when one is shown.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from evalkit.translation.templates import (
    CLAUSE_GAP,
    QUOTED,
    WORD,
    Slot,
    Template,
    masked,
    spaced,
    with_commas,
)

# How the library joins phrases, as templates, so that a language can give its own punctuation.
JOINS = ("{0}; {1}", "{0}: {1}", "{0}, {1}", "{0} ({1})", "{0}.")
_QUOTATION = re.compile(QUOTED)
_SENTENCE_GAP = re.compile(r"\s*\n\s*|(?<=[.?!])(?<!\.\.\.) ++(?!\()|(?<=”) +(?=[A-Z])")
_NOT_PROSE = re.compile(rf"(?:(?>{QUOTED}|[^\s,]+)(?:, ?(?>{QUOTED}|[^\s,]+))*+)?|[^a-z]*")
_NAMES = re.compile(rf"(?>{QUOTED}|[\w.@-]+)(?:, (?>{QUOTED}|[\w.@-]+))++")
# All that "{0} and {1}" or "{0} to {1}" recognises, which any English has.
_CONNECTIVE = len(" and ")
# A server's own words follow its status.
_FROM_A_SERVER = re.compile(r"[45]\d\d: ")
_BRACKETED_END = re.compile(r" \(_+\)$")
_NAME = re.compile(r"(?:\S*[^\s,:;] )(?:[\w.-]+ ){0,3}")
# A longer sentence is mostly someone's data. These limits bound the time that one can take.
_LONGEST, _DEEPEST = 3000, 12
_FEW_WORDS = 3
_Words = tuple[tuple[str, str], ...]


class _Reading(NamedTuple):
    text: str
    recognised: int = 0
    """How many characters were found in templates. The reading with the most is the best."""
    kept: int = 0
    """How many of those are in users' text, which stays as it is."""
    is_final: bool = False
    """It ends in a user's text or where a full stop was, so what comes after is more of the same."""


class Phrasebook:
    """New wordings for templates, whose placeholders are numbered in order.

    A value is reworded in its turn, unless it is in quotes or the wording has `{0!s}`, which is for a user's text.
    `{0!a}` is for a list of users' names, which stay as they are but get the language's `comma`.
    A single word is no template, since it could be anyone's name. A wording lists those that a placeholder holds,
    as in `{0:mean=average|fall=drop}`.

    >>> book = Phrasebook({"{0} has no column {1}.": "No {1} in {0:it=that}!", "the file": "your upload"})
    >>> book.reword("Sorry. the file has no column 'the file'. it has no column it.")
    "Sorry. No 'the file' in your upload! No it in that!"
    """

    def __init__(self, wordings: Mapping[str, str], comma: str = ", ") -> None:
        self._comma = comma
        self._joins = {join: Template(join, wordings.get(join, join)) for join in JOINS}
        self._by_word: dict[str, list[Template]] = defaultdict(list)
        stop = self._joins["{0}."].filled("")
        templates = [Template(*pair) for pair in wordings.items()]
        # A sentence inside another loses its full stop to the one around it.
        clauses = (
            Template(english[:-1], wording.removesuffix(stop), has_lost_stop=True)
            for english, wording in wordings.items()
            if english.endswith(".") and english[:-1] not in wordings
        )
        templates += [each for each in clauses if len(each.words) >= _FEW_WORDS]
        uses = Counter(word for template in templates for word in template.words)
        for template in templates:
            if template.words:
                self._by_word[min(template.words, key=uses.__getitem__)].append(template)
        self._read = lru_cache(maxsize=20_000)(self._best_reading)

    def reword(self, text: str) -> str:
        reworded = ""
        for sentence, gap in split_sentences(text):
            new = self._sentence(sentence)
            if new or not sentence:
                reworded += new + gap_after(new, gap)
        return reworded if text[-1:].isspace() else reworded.rstrip()

    def _sentence(self, text: str) -> str:
        if len(text) > _LONGEST:
            return text
        read = self._read(text, 0, ())
        is_chance = read.recognised <= _CONNECTIVE and " " in text and not re.search(r"\d", text)
        return text if is_chance else read.text

    def _best_reading(self, text: str, depth: int, words: _Words) -> _Reading:
        if word := dict(words).get(text):
            return _Reading(word, len(text))
        is_foreign = _QUOTATION.fullmatch(text) or _FROM_A_SERVER.match(text)
        if is_foreign or depth >= _DEEPEST or not (" " in text or text.endswith(".")):
            return _Reading(text)
        # Of the readings that recognise as much, the first is taken.
        whole = sorted(self._by_template(text, depth + 1, words), key=lambda each: each.kept)
        parts = self._by_parts(text, depth + 1, words)
        return max([_Reading(text), *whole, *parts], key=lambda each: each.recognised)

    def _by_template(
        self, text: str, depth: int, words: _Words, *, of_a_name: bool = False
    ) -> Iterator[_Reading]:
        found = [
            each
            for word in dict.fromkeys(WORD.findall(text))
            for each in self._by_word.get(word, ())
            if each.could_fit(text)
        ]
        if of_a_name:
            found = [each for each in found if len(each.words) >= _FEW_WORDS and not each.opens_with_value]
        for template in sorted(found, key=lambda each: -each.length):
            for values in template.splits(text):
                read: list[_Reading] = []
                for value, slot in zip(values, template.slots, strict=True):
                    read.append(self._value(value, slot, depth, words))
                    # Giving up at the first doubt keeps the time for foreign prose in step with its length.
                    if not _is_credible(template, len(read) - 1, read[-1]):
                        break
                else:
                    # A full stop that ends a user's text is theirs.
                    own = [*values[:-1], values[-1].rstrip(".")] if read and read[-1].is_final else values
                    yield _filled(template, read, template.length - template.spans_clauses(own))

    def _value(self, text: str, slot: Slot, depth: int, words: _Words) -> _Reading:
        read = self._read(text, depth, slot.words or words)
        if slot.is_kept and text not in dict(slot.words):
            # It counts all the same, or a reading that rewords the user's text would be the best.
            read = _Reading(text, read.recognised, read.recognised, is_final=True)
        if slot.is_list or (not slot.is_kept and _NAMES.fullmatch(text)):
            return read._replace(text=with_commas(read.text, self._comma))
        return read

    def _by_parts(self, text: str, depth: int, words: _Words) -> Iterator[_Reading]:
        plain = masked(text)
        cuts: dict[str, tuple[str, ...]] = {"{0}.": (text[:-1],)} if text.endswith(".") else {}
        for mark in ";:,":
            if (at := plain.find(f"{mark} ")) >= 0:
                cuts[f"{{0}}{mark} {{1}}"] = text[:at], text[at + 2 :]
        if aside := _BRACKETED_END.search(plain):
            cuts["{0} ({1})"] = text[: aside.start()], text[aside.start() + 2 : -1]
        for join, parts in cuts.items():
            read = (self._read(part, depth, words) for part in parts)
            first = next(read)
            # A list may be of users' columns, one of which happens to be a phrase.
            is_list = join == "{0}, {1}"
            if is_list and (first.is_final or (first.text and not first.recognised)):
                continue
            rest = list(read)
            if not is_list or rest[0].recognised:
                yield _filled(self._joins[join], [first, *rest])
        # A name, which may have spaces, and what is said about it.
        if longest := _NAME.match(plain):
            for space in re.finditer(" ", longest[0]):
                name, said = text[: space.end()], text[space.end() :]
                if said.count(" ") > 1 and said[0].islower():
                    for reading in self._by_template(said, depth, words, of_a_name=True):
                        yield reading._replace(text=spaced([name, reading.text]))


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


def _filled(template: Template, values: list[_Reading], recognised: int = 0) -> _Reading:
    return _Reading(
        template.filled(*(each.text for each in values)),
        recognised + sum(each.recognised for each in values),
        sum(each.kept for each in values),
        template.has_lost_stop or (template.ends_with_value and values[-1].is_final),
    )


def _is_credible(template: Template, place: int, value: _Reading) -> bool:
    """A template with few words, such as "{0} of {1}", would also fit prose that evalkit did not write."""
    slot, is_first = template.slots[place], template.opens_with_value and place == 0
    if is_first and slot.is_kept and CLAUSE_GAP.search(masked(value.text)):
        return False
    is_understood = _is_understood(value, slot, is_first=is_first)
    if len(template.words) >= _FEW_WORDS:
        return not is_first or is_understood or bool(_NAME.fullmatch(f"{value.text} "))
    if is_first:
        return is_understood and (slot.is_kept or not value.is_final)
    return is_understood or (template.is_sentence and not template.opens_with_value)


def _is_understood(value: _Reading, slot: Slot, *, is_first: bool) -> bool:
    # A text that opens with `column = ` goes on with a user's value, so no template can start there.
    is_slice = " = " in value.text and not is_first
    return bool(value.recognised or slot.is_kept or is_slice or _NOT_PROSE.fullmatch(value.text))
