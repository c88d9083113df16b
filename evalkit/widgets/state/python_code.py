"""Values paired with the Python code that builds them, so that a spec and its code always agree."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import evalkit as ek

_WIDTH = 84


class ValueWithCode(NamedTuple):
    value: Any
    code: str


def call(function: str, /, *arguments: Any, **settings: Any) -> ValueWithCode:
    """Call one of evalkit's public names. Settings that are None are left out.

    >>> call("Dataset", 'a "b"', version=None)
    ValueWithCode(value=Dataset(name='a "b"', version=None), code='ek.Dataset("a \\\\"b\\\\"")')
    """
    given = [literal(argument) for argument in arguments]
    named = {name: literal(setting) for name, setting in settings.items() if setting is not None}
    value = getattr(ek, function)(*(each.value for each in given), **{k: v.value for k, v in named.items()})
    parts = [*(each.code for each in given), *(f"{name}={each.code}" for name, each in named.items())]
    return ValueWithCode(value, _enclosed(f"ek.{function}(", parts, ")"))


def literal(value: Any) -> ValueWithCode:
    if isinstance(value, ValueWithCode):
        return value
    if isinstance(value, Path):
        path = value.relative_to(Path.cwd()) if value.is_relative_to(Path.cwd()) else value
        return ValueWithCode(value, literal(path.as_posix()).code)
    if isinstance(value, list):
        items = [literal(item) for item in value]
        return ValueWithCode(
            [item.value for item in items], _enclosed("[", [item.code for item in items], "]")
        )
    if isinstance(value, dict):
        pairs = [f"{literal(key).code}: {literal(item).code}" for key, item in value.items()]
        return ValueWithCode(value, _enclosed("{", pairs, "}"))
    return ValueWithCode(
        value, json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)
    )


def _enclosed(opening: str, parts: Sequence[str], closing: str) -> str:
    line = ", ".join(parts)
    if len(opening + line) < _WIDTH and "\n" not in line:
        return f"{opening}{line}{closing}"
    lines: list[str] = []
    for part in parts:
        # The short items of a list share lines.
        if opening == "[" and lines and len(lines[-1] + part) < _WIDTH:
            lines[-1] += f" {part},"
        else:
            lines.append(f"{part},")
    # textwrap.indent would also break at the Unicode line separators inside a user's text.
    return "\n    ".join([opening, *"\n".join(lines).split("\n")]) + f"\n{closing}"
