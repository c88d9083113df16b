"""Whether a text is in a language that the embedded judge has been measured on."""

import re
from functools import cache
from typing import Any

# The widely used languages in Latin script. Any other such language still comes out nearer one of these.
_LATIN = "en af ca cs da de es et fi fr hr hu id it lt lv ms nl no pl pt ro sk sl sv sw tl tr vi"
# By how much, in log-likelihood, another language must beat English: on all words, and without the names.
_LEAD, _LEAD_WITHOUT_NAMES = 12, 2

_NOT_PROSE = re.compile(r"```.*?```|https?://[!-~]+|(?<![!-~])[!-~]*?[@_0-9][!-~]*", re.S)
_LATIN_WORD = re.compile(r"[A-Za-z\u00c0-\u024f\u1e00-\u1eff]+")
_OTHER_LETTER = re.compile(r"[^\W\d_A-Za-z\u00aa-\u024f\u1e00-\u1eff]")
_HAN = re.compile(r"[\u3400-\u9fff]")


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages(_LATIN.split())
    return identifier


def has_chinese(text: str) -> bool:
    return bool(_HAN.search(text))


def is_mostly_chinese(text: str) -> bool:
    """Names and codes in Latin letters do not count against it.

    >>> is_mostly_chinese("Galaxy Tab Ultra 支持 Wi-Fi"), is_mostly_chinese("It ships in two days. 谢谢")
    (True, False)
    """
    return len(_HAN.findall(text)) > len(re.findall(r"(?a)\b[a-z]+\b", text))


def is_readable(text: str) -> bool:
    """Whether a text is in English, Chinese or a mixture. Names, numbers and codes belong to any language.

    >>> [is_readable(text) for text in ("Belle de Jour", "iPhone 15 已发货", "El envío es gratis.", "発送しました")]
    [True, True, False, False]
    """
    words = _LATIN_WORD.findall(_NOT_PROSE.sub(" ", text))
    chinese = len(_HAN.findall(text))
    others = len(_OTHER_LETTER.findall(text)) - chinese
    # Japanese is written with Chinese characters too, so a few kana among them are enough to tell.
    if others > max(1, len(words) + chinese / 5):
        return False
    plain = [word for word in words if word.islower()]
    if chinese > len(words) or (
        len(plain) < (1 if text.rstrip().endswith((".", "!", "?")) else 2) and not text.isupper()
    ):
        return True
    return _lead(words) <= _LEAD or _lead(plain or words) <= _LEAD_WITHOUT_NAMES


def _lead(words: list[str]) -> float:
    """By how much the likeliest language beats English."""
    ranked = _identifier().rank(" ".join(words).lower())
    return float(ranked[0][1] - dict(ranked)["en"])
