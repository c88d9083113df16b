"""The ground truth as text: one answer, an answer in several parts, or answers of which any one is right."""

import re
from itertools import product
from math import prod
from typing import Any

from evalkit.data.fields.aliases import normal
from evalkit.data.fields.row_turn import read_text_or_messages
from evalkit.data.fields.text_cells import passage_of, passages
from evalkit.data.json_values import from_json, structure, to_json, to_text
from evalkit.data.messages.schema import OR
from evalkit.data.messages.turns import last_turn

# Under these names a list holds answers of which any one is right.
_ALTERNATIVES = frozenset(
    {
        "groundtruths",
        "references",
        "ideal",
        "answer",
        "answers",
        "target",
        "targets",
        "aliases",
        "goldanswers",
    }
    | {"goldenanswers", "correctanswers", "acceptableanswers", "possibleanswers", "answeraliases"}
)
_MOST_COMBINATIONS = 256


def lists_alternatives(path: str) -> bool:
    return any(normal(step) in _ALTERNATIVES for step in path.split("."))


def is_plural(path: str) -> bool:
    """Whether a column's very name says that it lists answers. Under `answer`, [4, 5] may be an interval."""
    return lists_alternatives(path) and normal(path).endswith("s")


def printed_list(cell: str | None) -> str | None:
    """A printed tuple or list of numbers, as a JSON list of texts. Any other cell is returned as it is.

    >>> printed_list("[4, 5.10]"), printed_list("('a',)"), printed_list("(4)")
    ('["4","5.10"]', "['a',]", '(4)')
    """
    if cell and re.fullmatch(r"\[ *-?[\d.]+([, ]+-?[\d.]+)* *\]", cell):
        return to_json(re.findall(r"[-\d.]+", cell))
    return f"[{cell[1:-1]}]" if cell and re.fullmatch(r"""\(['"].*['"],(| ['"].*['"])\)""", cell) else cell


def read_ground_truth(cell: Any, response: Any, *, alternatives: bool) -> str | None:
    """One cell as text. A list reads the same whether it is typed, JSON or printed by Python.

    Where the response is itself written as a list, the list is the very answer, and stays.

    >>> [read_ground_truth("['a']", said, alternatives=False) for said in ("a", "['b', 'a']")]
    ['a', "['a']"]
    """
    value, said = structure(cell), read_text_or_messages(cell, "assistant")
    if isinstance(said, list):
        return last_turn(said).response or to_text(cell)
    if not isinstance(value, list | dict):
        return said
    if isinstance(response, str) and type(structure(response)) is type(value):
        return (
            cell if isinstance(cell, str) and (_is_json(cell) or not _is_json(response)) else to_text(value)
        )
    if alternatives and (options := _options(value)) is not None:
        return OR.join(dict.fromkeys(filter(None, options))) or None
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return passages(value)
    return cell if _is_json(cell) else to_text(value)


def _options(value: list[Any] | dict[str, Any]) -> list[str | None] | None:
    if isinstance(value, dict):
        # SQuAD as Hugging Face stores it, and TriviaQA.
        listed = value.get("text") if "answer_start" in value else value.get("aliases")
        return [*map(passage_of, [value.get("value"), *listed])] if isinstance(listed, list) else None
    if not any(isinstance(item, list) for item in value):
        return [*map(passage_of, value)]
    # Lists inside a list are the parts of one answer, each with the ways to say it.
    parts = [item if isinstance(item, list) else [item] for item in value]
    if len(parts) > 1 and prod(map(len, parts)) > _MOST_COMBINATIONS:
        return None
    return [passages(list(chosen)) for chosen in product(*parts)]


def _is_json(text: Any) -> bool:
    try:
        return isinstance(text, str) and from_json(text) is not None
    except ValueError:
        return False
