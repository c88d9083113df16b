"""The functions of `evalkit.formatting` that write words, in the current language."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from markupsafe import Markup

from evalkit import formatting
from evalkit.translation.languages import ENGLISH, current_language
from evalkit.translation.messages import translated, trc
from evalkit.translation.phrasebook import gap_after
from evalkit.translation.templates import spaced


def counted(count: int, noun: str = "") -> str:
    """A count with its noun, which must be a literal in this or another call for the catalogue to have it."""
    return translated(formatting.counted(count, noun))


def points(change: float) -> str:
    return translated(formatting.points(change))


def duration(seconds: float | None) -> str:
    return translated(formatting.duration(seconds))


def dollars(cost: float | None) -> str:
    return translated(formatting.dollars(cost))


def listed(names: Iterable[str]) -> str:
    *rest, last = names
    if not rest:
        return last
    values = {"{rest}": trc("list", ", ").join(rest), "{last}": last}
    pieces = re.split(r"(\{\w+\})", trc("list", "{rest} and {last}"))
    return spaced(values.get(piece, piece) for piece in pieces)


def sentences(parts: Iterable[str | None]) -> str:
    """The sentences that are not empty, as a paragraph. If one is Markup, so is the result."""
    said = [part for part in parts if part]
    joiner = Markup() if any(isinstance(part, Markup) for part in said) else ""
    return joiner.join([*(part + gap_after(part) for part in said[:-1]), *said[-1:]])


def moment(time: datetime) -> str:
    if current_language() == ENGLISH:
        return formatting.moment(time)
    from babel.dates import format_date

    time = time.astimezone(UTC)
    return f"{format_date(time, 'medium', current_language())} {time:%H:%M} UTC"
