"""Finding the JSON object in what a model wrote."""

import json
import re
from contextlib import suppress
from itertools import islice

import msgspec
import pydantic_core

from evalkit.models.requests import Json

_THINKING = re.compile(r"\s*<(think|thinking|reasoning)>.*?(</\1>|\Z)", re.DOTALL)
_OPENING = re.compile(r'\{\s*"')
# Small models put raw line breaks inside strings.
_DECODER = json.JSONDecoder(strict=False)


def json_object(text: str) -> Json:
    """The last object in a reply, through fences and think blocks; {} if there is none.

    Of JSON that was cut short, it gives the values that were complete.

    >>> json_object('<think>Is it {"a": 0}?</think> Here: {"a": 1}')
    {'a': 1}
    >>> json_object('{"a": {"score": 4}, "b": {"reason": "It is", "score": 1')
    {'a': {'score': 4}, 'b': {'reason': 'It is'}}
    """
    return next(reversed(json_objects(text)), {})


def json_objects(text: str) -> list[Json]:
    """Every object in a reply that is not inside another, or in a think block."""
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        if isinstance(whole := msgspec.json.decode(text), dict):
            return [whole]
    text = _after_thinking(text)
    found: list[Json] = []
    end = 0
    for opening in islice(_OPENING.finditer(text), 200):
        if opening.start() < end:
            continue
        try:
            whole, end = _DECODER.raw_decode(text, opening.start())
            found.append(whole)
        except json.JSONDecodeError as error:
            if complete := _complete_part(text[opening.start() :], error.pos - opening.start()):
                return [*found, complete]
        except RecursionError:
            break
    return found


def _after_thinking(text: str) -> str:
    if thinking := _THINKING.match(text):
        return text[thinking.end() :]
    # Some chat templates open the block themselves, so that the reply holds only its end.
    before, tag, after = text.partition("</think>")
    return after if tag and not before.lstrip().startswith(("{", "`")) else text


def _complete_part(text: str, valid: int) -> Json:
    # A number at the very end may have lost digits: 1 could be the start of 10.
    kept = text[:valid].rstrip("0123456789.-") if valid >= len(text) - 1 else text[:valid]
    try:
        return dict(pydantic_core.from_json(kept.encode("utf-8", "replace"), allow_partial=True))
    except ValueError:
        return {}
