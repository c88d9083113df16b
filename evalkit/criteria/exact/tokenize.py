"""How F1 and ROUGE divide text into words. Each function gives the words with spaces between them.

A byte table deals with ASCII in a tenth of the time that regular expressions take. Every other step runs only
on the texts that need it.
"""

import string
import unicodedata
from collections.abc import Callable
from typing import Literal

import polars as pl
import regex

# These scripts put no spaces between words. Each character, or each cluster of a consonant with its vowels
# and marks, counts as a word: that needs no dictionary, so a score never shifts with one.
UNSPACED = r"[[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]&&[\p{L}\p{Nl}]]"
CLUSTER = rf"[เ-ไເ-ໄ]?{UNSPACED}(?:[\u17d2\u1039]\p{{L}}|[\p{{M}}ะาำๅະາຳ])*"
ARTICLES = ("a", "an", "the")

_NOT_LATIN = r"[[\p{L}--\p{Latin}--\p{Common}]\u3000-\u303f\uff00-\uffef]"
_BEFORE_LONE_CONSONANT = regex.compile(r"(?<=[\p{Thai}\p{Lao}]) (?=[ก-ฮກ-ຮ]์?(?!\S))")
_ASCII, _REST = [chr(code) for code in range(128)], bytes(range(128, 256))
_SPLIT_AT_SPACES = "".join(" " if c.isspace() else c.lower() for c in _ASCII).encode() + _REST
_SPLIT_AT_SYMBOLS = "".join(c.lower() if c.isalnum() else " " for c in _ASCII).encode() + _REST


def squad_words(texts: pl.Series) -> pl.Series:
    """Lower case, with punctuation deleted, as in SQuAD. The caller drops `ARTICLES`.

    >>> squad_words(pl.Series(["It's 3.5 km!", "東京は、OK。"])).to_list()
    ['its 35 km', '東 京 は ok']
    """
    article, symbol = f"(?:{'|'.join(ARTICLES)})", r"[\W--\p{ASCII}]"

    def beyond_ascii(texts: pl.Series) -> pl.Series:
        # SQuAD knows only ASCII punctuation. Latin text follows it even so, to give its numbers on English.
        texts = _matching(texts, _NOT_LATIN, lambda some: some.str.replace_all(r"[\p{P}\u200b]+", " "))
        glued = rf"{symbol}{article}(?:\W|$)|(?:^|\W){article}{symbol}"
        texts = _matching(texts, glued, lambda some: some.str.replace_all(rf"\b{article}\b", " "))
        return texts.str.replace_all(r"[\s--\p{ASCII}]", " ")

    return _words(texts, _SPLIT_AT_SPACES, string.punctuation.encode(), beyond_ascii)


def rouge_words(texts: pl.Series) -> pl.Series:
    """Lower-case runs of letters and digits, in any script.

    >>> rouge_words(pl.Series(["It's 3.5 km", "Crème—brûlée"])).to_list()
    ['it s 3 5 km', 'crème brûlée']
    """
    # A mark belongs to a word only after a letter: emoji have marks too.
    symbols = r"[^\p{L}\p{M}\p{Nd} ]\p{M}*|(?:^| )\p{M}+|[\ufe00-\ufe0f\u20e3]"
    return _words(texts, _SPLIT_AT_SYMBOLS, b"", lambda some: some.str.replace_all(symbols, " "))


def normalized(texts: pl.Series, form: Literal["NFC", "NFKC"] = "NFC") -> pl.Series:
    """One spelling for text that looks the same, such as "é" as one character or two."""
    # Python first checks whether a text is already normal, which makes it far quicker than polars here.
    return _beyond_ascii(texts, _each(lambda text: unicodedata.normalize(form, text)))


def one_width(texts: pl.Series) -> pl.Series:
    """Normalized, and in text that is not Latin, "３０" is also "30"."""
    # In Latin text only a combining mark needs normalizing.
    texts = _matching(texts, r"\p{M}", normalized)
    return _matching(texts, _NOT_LATIN, lambda some: normalized(some, "NFKC"))


def in_syllables(spaced: pl.Series) -> pl.Series:
    """Join each lone Thai or Lao consonant to the cluster before it, whose syllable it mostly ends.

    There are so few consonants that, counted as words, they would make any two texts look alike.
    """
    return _matching(spaced, r"[\p{Thai}\p{Lao}]", _each(lambda text: _BEFORE_LONE_CONSONANT.sub("", text)))


_Change = Callable[[pl.Series], pl.Series]


def _words(texts: pl.Series, table: bytes, deleted: bytes, beyond_ascii: _Change) -> pl.Series:
    def apart(texts: pl.Series) -> pl.Series:
        return in_syllables(texts.str.extract_all(rf"{CLUSTER}|[^ {UNSPACED}]+").list.join(" "))

    folded = _beyond_ascii(texts, lambda some: _matching(one_width(some), r"[\p{Lu}--A-Z]", _lower))
    # No UTF-8 text holds this byte, so it can keep the texts apart.
    parts = b"\xff".join(folded.cast(pl.Binary).to_list()).translate(table, deleted).split(b"\xff")
    spaced = pl.Series(parts, dtype=pl.Binary).cast(pl.String)
    return _beyond_ascii(spaced, lambda some: _matching(beyond_ascii(some), UNSPACED, apart))


def _lower(texts: pl.Series) -> pl.Series:
    return texts.str.to_lowercase()


def _each(change: Callable[[str], str]) -> _Change:
    return lambda texts: pl.Series([change(text) for text in texts.to_list()], dtype=pl.String)


def _beyond_ascii(texts: pl.Series, change: _Change) -> pl.Series:
    return _where(texts, texts.str.len_bytes() != texts.str.len_chars(), change)


def _matching(texts: pl.Series, pattern: str, change: _Change) -> pl.Series:
    return _where(texts, texts.str.contains(pattern), change)


def _where(texts: pl.Series, chosen: pl.Series, change: _Change) -> pl.Series:
    if not chosen.any():
        return texts
    if chosen.all():
        return change(texts)
    return texts.clone().scatter(chosen.arg_true(), change(texts.filter(chosen)))
