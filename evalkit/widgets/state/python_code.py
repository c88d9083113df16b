"""Values paired with the Python code that builds them, so that a spec and its code always agree."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import evalkit as ek
from evalkit.criteria.catalogue import ALIGNED
from evalkit.store.workspace import workspace
from evalkit.translation import tr

TYPED_KEY_PREFIX = "EVALKIT_KEY_"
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


def replaced(whole: ValueWithCode, path: str, value: Any) -> ValueWithCode:
    """A copy of a dataclass with another value at a path such as "model.price". `whole` has a name."""
    name, _, rest = path.partition(".")
    part = ValueWithCode(getattr(whole.value, name), f"{whole.code}.{name}")
    new = replaced(part, rest, value) if rest else literal(value)
    return ValueWithCode(
        replace(whole.value, **{name: new.value}), f"replace({whole.code}, {name}={new.code})"
    )


def literal(value: Any) -> ValueWithCode:
    if isinstance(value, ValueWithCode):
        return value
    if isinstance(value, Path):
        return ValueWithCode(value, literal(value.absolute().as_posix()).code)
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


def script(spec: ValueWithCode, assigned_names: set[str]) -> str:
    """The code that makes a spec and runs it, with a comment on whatever it needs from outside."""
    code = spec.code
    keys = dict.fromkeys(re.findall(rf"{TYPED_KEY_PREFIX}\w+", code))
    notes = [tr("In another process, set {name} to the key that you typed.", name=name) for name in keys]
    given = sorted(assigned_names & set(re.findall(r"\w+", code)))
    notes += [tr("{name} is the value that the wizard was opened with.", name=name) for name in given]
    if "ek.Dataset(" in code or f"@{ALIGNED}" in code:
        notes.append(
            tr("In another folder, set EVALKIT_HOME to {path}.", path=literal(workspace().path).code)
        )
    imports = ["from dataclasses import replace", ""] * ("replace(" in code) + ["import evalkit as ek", ""]
    result = "runs" if len(spec.value.target) > 1 else "run"
    return "\n".join(
        [*imports, *(f"# {note}" for note in notes), f"spec = {code}", f"{result} = ek.evaluate(spec)"]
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
