"""Prompts and request bodies with {{item.column}} placeholders.

A template is scanned once, so a value that holds a placeholder stays text. JSON templates are filled as
values, never as text, so nothing that a row holds can break out of its string.
"""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from evalkit.data.json_values import to_text
from evalkit.errors import SettingError

Template = str | dict[str, Any] | list[Any]

_PLACEHOLDER = re.compile(r"\{\{\s*(item\.[^{}]+?|instructions|conversation_id)\s*\}\}")
_STRING_OR_PLACEHOLDER = re.compile(rf'"(?:[^"\\]|\\.)*"|{_PLACEHOLDER.pattern}')
_LIKE_JSON = re.compile(r'\s*(\{\s*".*\}|\[\s*["{].*\])\s*', re.DOTALL)


def read_template(template: Template) -> Template:
    """The template as JSON values if it is JSON text, where a placeholder may stand without quotes.

    >>> read_template('{"history": {{item.messages}}}')
    {'history': '{{item.messages}}'}
    """
    if not isinstance(template, str) or not _LIKE_JSON.fullmatch(template):
        return template
    quoted = _STRING_OR_PLACEHOLDER.sub(
        lambda found: json.dumps(found[0]) if found[1] else found[0], template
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
    names: set[str] = set()
    map_text(template, lambda text: names.update(_PLACEHOLDER.findall(text)))
    return names


def stray_placeholders(template: Template) -> list[str]:
    """Names in double braces that lack their "item." and would be sent as they are."""
    names: list[str] = []
    map_text(
        template, lambda text: names.extend(re.findall(r"\{\{\s*(\w+)\s*\}\}", _PLACEHOLDER.sub("", text)))
    )
    return names


def fill(template: Template, values: Mapping[str, Any]) -> Any:
    """The template with its values. In JSON, a placeholder that is a whole string keeps its value's type.

    >>> fill({"n": "{{item.n}}", "q": "Say {{item.q}}"}, {"item.n": 2, "item.q": "{{item.n}}"})
    {'n': 2, 'q': 'Say {{item.n}}'}
    """

    def in_text(text: str) -> str:
        return _PLACEHOLDER.sub(lambda found: as_text(values.get(found[1])), text)

    def in_json(text: str) -> Any:
        whole = _PLACEHOLDER.fullmatch(text)
        return values.get(whole[1]) if whole else in_text(text)

    return in_text(template) if isinstance(template, str) else map_text(template, in_json)


def as_text(value: Any) -> str:
    """Text as it is, nothing as no text, a date as its ISO form, and anything else as JSON."""
    return "" if value is None else to_text(value)
