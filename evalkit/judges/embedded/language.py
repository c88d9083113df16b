"""Which language a text is in, as far as the embedded models need to know."""

import re
from functools import cache
from typing import Any, Literal

Language = Literal["en", "zh", "other"]

# The widely used languages in Latin script. Any other such language still comes out nearer one of these.
_LATIN = "en af ca cs da de es et fi fr hr hu id it lt lv ms nl no pl pt ro sk sl sv sw tl tr vi"
# By how much, in log-likelihood, another language must beat English: on all words, and without the names.
_LEAD, _LEAD_WITHOUT_NAMES = 12, 2

_NOT_PROSE = re.compile(r"```.*?```|https?://[!-~]+|(?<![!-~])[!-~]*?[@_0-9][!-~]*", re.S)
_LATIN_WORD = re.compile(r"[A-Za-z\u00c0-\u024f\u1e00-\u1eff]+")
_OTHER_LETTER = re.compile(r"[^\W\d_A-Za-z\u00aa-\u024f\u1e00-\u1eff]")
_HAN = re.compile(r"[\u3400-\u9fff]")
_KANA_OR_HANGUL = re.compile(r"[\u3040-\u30ff\uac00-\ud7af]")


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages(_LATIN.split())
    return identifier


def language(text: str) -> Language:
    """The language of most of a text. Names, numbers and codes belong to none, and count as English.

    >>> [language(text) for text in ("Belle de Jour", "iPhone 15 已发货", "El envío es gratis.")]
    ['en', 'zh', 'other']
    """
    words = _LATIN_WORD.findall(_NOT_PROSE.sub(" ", text))
    letters = len(_OTHER_LETTER.findall(text))
    if letters > max(1, len(words)) or (not words and _HAN.search(text)):
        chinese = len(_HAN.findall(text)) > letters / 2 and not _KANA_OR_HANGUL.search(text)
        return "zh" if chinese else "other"
    plain = [word for word in words if word.islower()]
    if len(plain) < (1 if text.rstrip().endswith((".", "!", "?")) else 2) and not text.isupper():
        return "en"
    return "other" if _lead(words) > _LEAD and _lead(plain or words) > _LEAD_WITHOUT_NAMES else "en"


def _lead(words: list[str]) -> float:
    ranked = _identifier().rank(" ".join(words).lower())
    return float(ranked[0][1] - dict(ranked)["en"])
