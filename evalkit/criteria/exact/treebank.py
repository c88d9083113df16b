"""How BLEU, GLEU and METEOR divide text: Penn Treebank tokens, with punctuation and clitics apart."""

import polars as pl
import regex

from evalkit.criteria.exact.tokenize import CLUSTER, in_syllables, one_width

_CLOSERS = r"""[\])}>"'»”’]*+"""
# NLTK finds the ends of sentences with a trained model, which is a download. This list stands in for it.
_ABBREVIATION = (
    r"(?<![^\s\-(\[{\"'`])(?i:\p{L}|u\.s|u\.k|u\.n|u\.s\.a|d\.c|a\.m|p\.m|mrs?|ms|dr|prof|st|jr|sr|gen|col|lt|sen"
    r"|rep|inc|co|corp|ltd|bros|vs|ft|ave|jan|feb|aug|sept?|oct|nov|dec)"
)
_OPENING_QUOTE = regex.compile(r"""(?<![^\s(\[{<«“‘„`])"|(?<=[\s(\[{<])''""")
_STANDS_ALONE = regex.compile(
    rf"""(?xV1) {CLUSTER} | ``? | '' | \.{{2,}} | -- | [:,](?!\d)
    | [;@\#$%&?!*\[\](){{}}<>«»“”‘’„¿¡\u2012-\u2015] | [\p{{P}}--[\x00-\xff\u2000-\u206f]]
    | \.(?={_CLOSERS}\s*+$)
    | \.(?={_CLOSERS}\s)(?<!{_ABBREVIATION}\.)(?!(?<=(?<!\S)[\d,.]{{2,20}})\s++\p{{Ll}})"""
)
_CLITIC = regex.compile(
    r"""(?xi) (?<=[^'\s])(?:'(?:[smd]|ll|re|ve)?|n't)(?='?(?!\S))
    | (?<![\w'])'(?=\w)(?!(?:[smdtn]|ll|re|ve)\b)
    | \b(?:can(?=not\b)|gon(?=na\b)|wan(?=na(?!\S))|got(?=ta\b)|(?:gim|lem)(?=me\b))"""
)


def treebank_words(texts: pl.Series) -> pl.Series:
    """The tokens of each text, in their own case, with spaces between them.

    >>> treebank_words(pl.Series(["It isn't $3.50, Dr. No. Go!"])).item()
    "It is n't $ 3.50 , Dr. No . Go !"
    """
    return in_syllables(pl.Series([_tokens(text) for text in one_width(texts).to_list()], dtype=pl.String))


def _tokens(text: str) -> str:
    text = _OPENING_QUOTE.sub(" `` ", text).replace('"', "''")
    return " ".join(_CLITIC.sub(r" \g<0> ", _STANDS_ALONE.sub(r" \g<0> ", text)).split())
