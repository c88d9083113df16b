"""Which languages there are, and which one is being shown."""

import locale
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

from evalkit.errors import SettingError

T = TypeVar("T")
P = ParamSpec("P")
ENGLISH = "en"
CATALOGUES = Path(__file__).parent / "catalogues"
_LOCALE_VARIABLES = ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")
_SPOKEN: ContextVar[str | None] = ContextVar("language", default=None)


@cache
def language_names() -> dict[str, str]:
    """Each language's name in that language, by its code. A language is one file in `catalogues`."""
    from babel import Locale

    codes = [ENGLISH, *sorted(path.stem for path in CATALOGUES.glob("*.po"))]
    return {code: Locale(code).display_name or code for code in codes}


def current_language() -> str:
    """The code of the language being shown. It is English outside `speaking`, whatever the locale."""
    return _SPOKEN.get() or ENGLISH


def chosen_language(language: str | None = None) -> str:
    """The code of a language that a user named. For None, that of the enclosing `speaking`, or of the locale."""
    if language is None:
        return _SPOKEN.get() or _served(_locale_name()) or ENGLISH
    if code := _served(str(language)):
        return code
    known = ", ".join(f"{code!r} ({name})" for code, name in language_names().items())
    raise SettingError(f"There is no language {language!r}. There are: {known}.")


@contextmanager
def speaking(language: str | None = None) -> Iterator[str]:
    """Show text in a language, which is read as by `chosen_language`."""
    token = _SPOKEN.set(chosen_language(language))
    try:
        yield current_language()
    finally:
        _SPOKEN.reset(token)


def in_this_language(function: Callable[P, T]) -> Callable[P, T]:
    """A callback, or a thread's work, that keeps the language in which it was made."""
    language = current_language()

    def call(*arguments: P.args, **options: P.kwargs) -> T:
        with speaking(language):
            return function(*arguments, **options)

    return call


def once_per_language(make: Callable[[], T]) -> Callable[[], T]:
    """A cached function, whose result holds text in the current language."""
    made = cache(lambda _: make())
    return wraps(make)(lambda: made(current_language()))


def _locale_name() -> str:
    # Windows sets none of the variables.
    return next(filter(None, map(os.getenv, _LOCALE_VARIABLES)), None) or locale.getlocale()[0] or ENGLISH


@cache
def _served(name: str) -> str | None:
    """The language of a name such as "zh", "zh-CN", "zh_CN.UTF-8", "中文" or "Chinese (Simplified)_China"."""
    first = re.split(r"\W|_", name.strip().casefold())[0]
    if first in (ENGLISH, "c", "posix"):
        return ENGLISH
    from babel import Locale

    for code, own_name in language_names().items():
        if first in (code, own_name.casefold(), str(Locale(code).english_name).casefold()):
            return code
    return None
