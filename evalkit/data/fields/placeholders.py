"""The {{name}} placeholders of prompts, request bodies, rubric questions and mappings."""

import re
from collections.abc import Callable

PLACEHOLDER = re.compile(r"\{\{\s*([^{}]+?)\s*\}\}")
# Foundry's prefix for a column of the dataset, as in {{item.query}}.
ITEM = "item."


def names_in(text: str) -> list[str]:
    """The names of the placeholders in a text, in order, each once.

    >>> names_in("Is {{ item.response }} true of {{context}}? Read {{context}}.")
    ['item.response', 'context']
    """
    return list(dict.fromkeys(PLACEHOLDER.findall(text)))


def sole_name(text: str) -> str | None:
    """The name, if the text is one placeholder and nothing else."""
    found = PLACEHOLDER.fullmatch(text)
    return found[1] if found else None


def substitute(text: str, replacement: Callable[[str], str | None]) -> str:
    """The text with each placeholder replaced by `replacement(name)`, or left as it is where that is None.

    The text is scanned once, so a placeholder inside a replacement stays text.

    >>> substitute("{{a}} and {{b}}", {"a": "{{b}}"}.get)
    '{{b}} and {{b}}'
    """
    return PLACEHOLDER.sub(lambda found: found[0] if (new := replacement(found[1])) is None else new, text)
