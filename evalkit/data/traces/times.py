"""Times as users type them and as exporters write them."""

import re
from datetime import UTC, date, datetime, timedelta
from typing import Any

from evalkit.errors import SettingError

When = str | date | datetime | timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_HOURS = {"h": 1, "d": 24, "w": 7 * 24, "m": 30 * 24, "y": 365 * 24}
_AGO = re.compile(r"(\d+) *([hdwmy])")
_DAY = re.compile(r"\d{4}-?\d\d-?\d\d")
# The Azure portal writes dates in the browser's locale. Only the US form, with AM or PM, fixes their order.
_PORTAL = re.compile(
    r"(\d{1,4})([/.])(\d\d?)[/.](\d{1,4}),?\s+(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?\s*([AaPp][Mm])?"
)


def resolve_time(value: When, now: datetime | None = None) -> datetime:
    """The moment, in UTC, of a date or of an age such as "12h", "7d" or "3m" (months of 30 days).

    A date or time that names no zone is in UTC.

    >>> resolve_time("7d", now=datetime(2027, 1, 8, tzinfo=UTC)).isoformat()
    '2027-01-01T00:00:00+00:00'
    >>> resolve_time("2027-01-01T09:00+09:00").isoformat()
    '2027-01-01T00:00:00+00:00'
    """
    try:
        if isinstance(value, str) and (ago := _AGO.fullmatch(value.strip().lower())):
            value = timedelta(hours=int(ago[1]) * _HOURS[ago[2]])
        if isinstance(value, timedelta):
            return _in_utc(now or datetime.now(UTC)) - abs(value)
        return _in_utc(datetime.fromisoformat(str(value).strip()))
    except (ValueError, OverflowError):
        raise SettingError(
            f'{value!r} is not a time. Give an age ("12h", "1d", "7d", "1m", "3m") '
            'or a date, year first ("2027-01-31", "2027-01-31T09:00+01:00").'
        ) from None


def resolve_range(
    since: When | None, until: When | None, now: datetime | None = None
) -> tuple[datetime | None, datetime | None]:
    """Both ends of a range, in UTC. Both are included, so a bare date as `until` is that day's last moment.

    >>> resolve_range(None, "2027-01-31")[1].isoformat()
    '2027-01-31T23:59:59.999999+00:00'
    """
    now = now or datetime.now(UTC)
    start, end = (None if value is None else resolve_time(value, now) for value in (since, until))
    if end and _DAY.fullmatch(str(until).strip()):
        end += timedelta(days=1) - _MICROSECOND
    if start and end and start > end:
        raise SettingError(f"since ({shown(start)}) is later than until ({shown(end)}). Swap them.")
    return start, end


def shown(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"


def to_datetime(nanoseconds: int) -> datetime:
    return _EPOCH + timedelta(microseconds=nanoseconds // 1000)


def to_nanoseconds(value: Any) -> int:
    """A timestamp as nanoseconds since 1970, or a ValueError. The size of a number gives its unit.

    >>> {to_nanoseconds(t) for t in (1798761600, "1798761600000", "1/1/2027, 12:00:00.000 AM")}
    {1798761600000000000}
    """
    if isinstance(value, str):
        value = int(value) if value.isdigit() else _parsed(value.strip())
    if type(value) is int and 10**17 <= value < 2**63:
        return value
    if isinstance(value, list) and len(value) == 2:  # JavaScript's [seconds, nanoseconds]
        value = value[0] * 10**9 + value[1]
    if isinstance(value, datetime):
        return (_in_utc(value) - _EPOCH) // _MICROSECOND * 1000
    if not isinstance(value, int | float) or not 0 <= value < 2**63:
        raise ValueError(f"{value!r} is not a time")
    if value >= 1e17:
        return int(value)
    return round(value * (1 if value >= 1e14 else 10**3 if value >= 1e11 else 10**6)) * 1000


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _parsed(text: str) -> datetime:
    if not (found := _PORTAL.fullmatch(text)):
        return datetime.fromisoformat(text.removesuffix(" UTC"))
    first, second, third, hour, minute = (int(found[group]) for group in (1, 3, 4, 5, 6))
    half = found[8] or ""
    if first > 31:
        year, month, day = first, second, third
    elif found[2] == "." or first > 12:
        day, month, year = first, second, third
    elif half.isupper() or second > 12 or first == second:
        month, day, year = first, second, third
    else:
        raise ValueError(
            f"the date {text!r} could have its day or its month first; export with ISO dates "
            "(in the query: extend timestamp = tostring(timestamp))"
        )
    if half:
        hour = hour % 12 + 12 * (half.lower() == "pm")
    year += 2000 * (year < 100)
    return datetime(year, month, day, hour, minute, tzinfo=UTC) + timedelta(seconds=float(found[7] or 0))
