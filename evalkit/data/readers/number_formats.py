"""A workbook's number as its cell shows it, by the cell's number format."""

import re
from decimal import ROUND_HALF_UP, Context, Decimal

# Text in quotes, an escaped character, padding, a currency or colour in brackets, the digits, or any character.
_TOKEN = re.compile(r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|[0#?.][0#?,.]*(?:[Ee][+-]0+)?|.', re.DOTALL)
_DIGITS = re.compile(
    r"(?P<whole>[0#?,]*?)(?P<point>\.(?P<decimals>[0#?]*))?(?P<scale>,*)(?:[Ee][+-](?P<power>0+))?"
)
_EXACT = Context(prec=400, rounding=ROUND_HALF_UP)


def shown(number: float, number_format: str) -> str | None:
    """The text of a cell, with a point for decimals. None for General, dates, fractions and conditions.

    >>> shown(0.25, "0%"), shown(1200, '"$"#,##0.00'), shown(123, "00000"), shown(-5, "0.0;(0.0)")
    ('25%', '$1,200.00', '00123', '(5.0)')
    """
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format):
        if token == ";":
            sections.append([])
        elif re.fullmatch(r"[A-Za-z/]|\[[<>=hms].*", token):
            return None
        else:
            sections[-1].append(token)
    # The sections are for positive numbers, negative ones and zero.
    index = 1 if number < 0 and len(sections) > 1 else 2 if number == 0 and len(sections) > 2 else 0
    tokens = sections[index]
    places = [at for at, token in enumerate(tokens) if token[0] in "0#?."]
    pattern = _DIGITS.fullmatch("".join(tokens[at] for at in places))
    if not places or not pattern:
        return None
    # A workbook keeps fifteen digits.
    digits = _digits(Decimal(f"{abs(number):.15g}") * 100 ** tokens.count("%"), pattern)
    parts = [_literal(token) for token in tokens]
    # Digits fill their places from the right, as in 000-0000, and the first place takes what is left.
    for at in reversed(places[1:]):
        digits, parts[at] = digits[: -len(tokens[at])], digits[-len(tokens[at]) :]
    parts[places[0]] = digits
    text = "".join(parts).strip()
    return ("-" if number < 0 and index == 0 else "") + text or None


def is_plain(number_format: str) -> bool:
    """Whether a format only rounds or groups a number."""
    digits = re.sub(r";.*|_.|\*.|\\? ", "", number_format)
    return bool(re.fullmatch(r"[#,]*0?(\.[0#]*)?(E\+0+)?", digits))


def _digits(value: Decimal, pattern: re.Match[str]) -> str:
    decimals, suffix = pattern["decimals"] or "", ""
    value /= 1000 ** len(pattern["scale"])
    if pattern["power"]:
        power = Decimal(f"{value:.{len(decimals)}e}").adjusted() if value else 0
        value, suffix = value.scaleb(-power), f"E{power:+0{len(pattern['power']) + 1}d}"
    rounded = value.quantize(Decimal(1).scaleb(-len(decimals)), context=_EXACT)
    whole, _, fraction = f"{rounded:{',' if ',' in pattern['whole'] else ''}f}".partition(".")
    whole = whole.lstrip("0").zfill(pattern["whole"].count("0"))
    fraction = fraction.rstrip("0").ljust(decimals.count("0"), "0")
    return whole + ("." + fraction if fraction else "") + suffix


def _literal(token: str) -> str:
    if token[0] == "[":
        return token[2:-1].partition("-")[0] if token[1:2] == "$" else ""
    if token[0] in "_*":
        return ""
    return token[1:-1] if token[0] == '"' else token[-1]
