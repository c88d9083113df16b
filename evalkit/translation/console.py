"""Text for a console, which may be unable to show a language's letters."""

import sys
from collections.abc import Callable

from evalkit.translation.languages import ENGLISH, chosen_language, language_names, speaking


def console_language(language: str | None = None) -> str:
    """The language that `chosen_language` gives, or English if standard output cannot encode it."""
    code = chosen_language(language)
    if code == ENGLISH:
        return code
    own_name = language_names()[code]
    return code if _encodable(own_name) == own_name else ENGLISH


def for_console(compose: Callable[[], str], language: str | None = None) -> str:
    """The text that `compose` gives in the console's language, with escapes for what it cannot encode."""
    with speaking(console_language(language)):
        return _encodable(compose())


def _encodable(text: str) -> str:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
