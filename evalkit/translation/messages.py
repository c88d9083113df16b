"""Looking messages up in the gettext catalogue of the current language."""

import re
from functools import cache
from gettext import GNUTranslations, NullTranslations
from io import BytesIO
from typing import TYPE_CHECKING

from markupsafe import Markup, escape

from evalkit.translation.languages import CATALOGUES, ENGLISH, current_language
from evalkit.translation.phrasebook import Phrasebook

if TYPE_CHECKING:
    from babel.messages import Catalog

# The gettext context of the sentences that `translated` recognises.
LIBRARY = "library"


def tr(message: str, /, **values: object) -> str:
    """A literal message with its placeholders filled. If a value is Markup, so is the result.

    >>> tr("Saved <{name}>", name=Markup("<b>a</b>"))
    Markup('Saved &lt;<b>a</b>&gt;')
    """
    return _filled(_translations(current_language()).gettext(message) if message else "", values)


def trn(one: str, many: str, n: int, /, **values: object) -> str:
    """A message whose form depends on a count, which fills the placeholder `n`.

    >>> trn("{n} row failed.", "{n} rows failed.", 1200)
    '1,200 rows failed.'
    """
    return _filled(_translations(current_language()).ngettext(one, many, n), {"n": f"{n:,}", **values})


def trc(context: str, message: str, /, **values: object) -> str:
    """A message whose English has several meanings. The context tells the translator which."""
    return _filled(_translations(current_language()).pgettext(context, message), values)


def tr_later(message: str) -> str:
    """Mark a constant for the catalogue. It goes through `tr` where it is shown."""
    return message


def translated(text: str) -> str:
    """Text that evalkit wrote in English, now or in a stored run. What it did not write stays as it is."""
    language = current_language()
    return text if language == ENGLISH or not text else _phrasebook(language).reword(text)


def english_for(word: str) -> list[str]:
    """For each sentence of the library whose translation holds a word, a phrase by which to find its English."""
    language = current_language()
    entries = () if language == ENGLISH else read_catalogue(language)
    found = (str(each.id) for each in entries if each.context == LIBRARY and word in str(each.string))
    return [max(re.split(r"\{\d+\}", template), key=len) for template in found]


def _filled(message: str, values: dict[str, object]) -> str:
    if not values:
        return message
    is_markup = any(isinstance(value, Markup) for value in values.values())
    return (escape(message) if is_markup else message).format(**values)


@cache
def read_catalogue(language: str) -> "Catalog":
    from babel.messages.pofile import read_po

    with (CATALOGUES / f"{language}.po").open("rb") as file:
        return read_po(file, abort_invalid=True)


@cache
def _translations(language: str) -> NullTranslations:
    if language == ENGLISH:
        return NullTranslations()
    from babel.messages.mofile import write_mo

    compiled = BytesIO()
    write_mo(compiled, read_catalogue(language))
    return GNUTranslations(BytesIO(compiled.getvalue()))


@cache
def _phrasebook(language: str) -> Phrasebook:
    entries = (each for each in read_catalogue(language) if each.context == LIBRARY and not each.fuzzy)
    wordings = {str(each.id): str(each.string) for each in entries if each.string not in ("", each.id)}
    return Phrasebook(wordings, comma=_translations(language).pgettext("list", ", "))
