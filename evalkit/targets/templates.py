"""Prompts and request bodies with {{item.column}} placeholders.

A template is scanned once, so a value that holds a placeholder stays text. JSON templates are filled as
values, never as text, so nothing that a row holds can break out of its string.
"""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from evalkit.data.fields.placeholders import ITEM, PLACEHOLDER, names_in, sole_name, substitute
from evalkit.data.json_values import to_text
from evalkit.errors import SettingError

Template = str | dict[str, Any] | list[Any]

_STRING_OR_PLACEHOLDER = re.compile(rf'"(?:[^"\\]|\\.)*"|{PLACEHOLDER.pattern}')
_LIKE_JSON = re.compile(r'\s*(\{\s*".*\}|\[\s*["{].*\])\s*', re.DOTALL)


def read_template(template: Template) -> Template:
    """The template as JSON values if it is JSON text, where a placeholder may stand without quotes.

    >>> read_template('{"history": {{item.messages}}}')
    {'history': '{{item.messages}}'}
    """
    if not isinstance(template, str) or not _LIKE_JSON.fullmatch(template):
        return template
    quoted = _STRING_OR_PLACEHOLDER.sub(
        lambda found: json.dumps(found[0]) if _is_filled(found[1] or "") else found[0], template
    )
    try:
        values: Template = json.loads(quoted, strict=False)
    except json.JSONDecodeError as error:
        if "\n\n" in template or template.lstrip().startswith("["):
            return template  # Prose that happens to open and close with brackets.
        raise SettingError(
            f"The template looks like JSON but is not valid: {error.msg} on line {error.lineno}. "
            "Correct it, or pass it as a dict."
        ) from None
    return values


def map_text(value: Any, change: Callable[[str], Any]) -> Any:
    """JSON values with every string changed, keys aside."""
    if isinstance(value, dict):
        return {key: map_text(inner, change) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [map_text(inner, change) for inner in value]
    return change(value) if isinstance(value, str) else value


def placeholders(template: Template | None) -> set[str]:
    """The names that a template reads.

    >>> sorted(placeholders({"q": "{{ item.query }}", "system": "{{instructions}}"}))
    ['instructions', 'item.query']
    """
    return set(filter(_is_filled, _names(template)))


def stray_placeholders(template: Template) -> list[str]:
    """Names in double braces that lack their "item." and would be sent as they are."""
    return [name for name in _names(template) if re.fullmatch(r"\w+", name) and not _is_filled(name)]


def _names(template: Template | None) -> list[str]:
    names: list[str] = []
    map_text(template, lambda text: names.extend(names_in(text)))
    return names


def _is_filled(name: str) -> bool:
    return name.startswith(ITEM) or name in ("instructions", "conversation_id")


def fill(template: Template, values: Mapping[str, Any]) -> Any:
    """The template with its values. In JSON, a placeholder that is a whole string keeps its value's type.

    >>> fill({"n": "{{item.n}}", "q": "Say {{item.q}}"}, {"item.n": 2, "item.q": "{{item.n}}"})
    {'n': 2, 'q': 'Say {{item.n}}'}
    """

    def in_text(text: str) -> str:
        return substitute(text, lambda name: as_text(values.get(name)) if _is_filled(name) else None)

    def in_json(text: str) -> Any:
        name = sole_name(text)
        return values.get(name) if name and _is_filled(name) else in_text(text)

    return in_text(template) if isinstance(template, str) else map_text(template, in_json)


def as_text(value: Any) -> str:
    """Text as it is, nothing as no text, a date as its ISO form, and anything else as JSON."""
    return "" if value is None else to_text(value)
