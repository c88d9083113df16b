"""Numbers, times and lists as text: the one formatter for terminals, reports and widgets."""

from collections.abc import Iterable
from datetime import UTC, datetime

MISSING = "–"


def percent(share: float | None) -> str:
    """A share that is never rounded to none or to all.

    >>> [percent(share) for share in (0, 0.0001, 0.004, 0.5, 0.996, 0.99999, 1)]
    ['0%', '<0.1%', '0.4%', '50%', '99.6%', '>99.9%', '100%']
    """
    if share is None:
        return MISSING
    share = round(share, 12)
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.01 or 0.99 < share < 1 else f"{share:.0%}"


def points(change: float) -> str:
    """A difference between two shares.

    >>> points(0.123), points(0.0123), points(0.01)
    ('12 points', '1.2 points', '1 point')
    """
    size = f"{100 * change:.0f}" if abs(change) >= 0.095 else f"{100 * change:.2g}"
    return f"{size} point{'s' * (size != '1')}"


def number(value: float | None) -> str:
    """About three significant digits.

    >>> [number(value) for value in (4.0, 0.6667, 0.00123, -3.456, 12345.6)]
    ['4', '0.667', '0.00123', '−3.46', '12,346']
    """
    if value is None:
        return MISSING
    value = round(value, 12) + 0.0
    return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}").replace("-", "−")


def decimal(value: float | None) -> str:
    """A mean or a difference with two decimals, or more where rounding would make it 0 or 1.

    >>> [decimal(value) for value in (4, 0.5, 299 / 300, 0.99999, 0.001, 0)]
    ['4.00', '0.50', '0.997', '0.99999', '0.001', '0.00']
    """
    if value is None or not (abs(value) < 1e-12 or 0.005 <= abs(value) < 100):
        return number(value)
    places = next((n for n in range(2, 7) if not round(value, n) == 1 > value), 2)
    return f"{value:z.{places}f}".replace("-", "−")


def signed(value: float | None) -> str:
    return f"+{decimal(value)}" if value is not None and value > 1e-12 else decimal(value)


def p_value(value: float | None) -> str:
    return MISSING if value is None else "<0.001" if value < 0.001 else f"{value:.3f}"


def counted(count: int, noun: str = "") -> str:
    """A count with its noun.

    >>> counted(1, "row"), counted(1200, "row"), counted(1200)
    ('1 row', '1,200 rows', '1,200')
    """
    return f"{count:,} {noun}{'s' if noun and count != 1 else ''}".strip()


def listed(names: Iterable[str]) -> str:
    *rest, last = names
    return f"{', '.join(rest)} and {last}" if rest else last


def duration(seconds: float | None) -> str:
    """A length of time.

    >>> [duration(seconds) for seconds in (0.25, 12.34, 200, 7300)]
    ['250 ms', '12.3 s', '3 min 20 s', '2 h 1 min']
    """
    if seconds is None:
        return MISSING
    if seconds < 60:
        return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def dollars(cost: float | None) -> str:
    return "price unknown" if cost is None else f"${cost:,.2f}" if cost >= 0.1 or not cost else f"${cost:.4f}"


def moment(time: datetime) -> str:
    time = time.astimezone(UTC)
    return f"{time.day} {time:%b %Y, %H:%M} UTC"


def words(name: str) -> str:
    return name.replace("_", " ").capitalize()
