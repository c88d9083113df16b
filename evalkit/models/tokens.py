"""Token counts without a tokenizer: quick, offline, and close for any script."""

import msgspec

from evalkit.jobs import Usage
from evalkit.models.requests import Json, Request, parts
from evalkit.models.settings import ModelSettings

_PER_MESSAGE = 4
_PER_IMAGE = 765  # OpenAI's charge for 1024 by 1024 pixels
_AUDIO_CHARACTERS_PER_TOKEN = 4267  # ten tokens a second, of 16 kHz 16-bit sound in base64


def text_tokens(text: str) -> int:
    """About how many tokens a current tokenizer makes of the text.

    >>> text_tokens("The parcel left on Monday."), text_tokens("包裹已于周一发出。")
    (6, 8)
    """
    if text.isascii():
        return round(len(text) / 4)
    # A character's length in UTF-8 tells its script well enough: two bytes for Greek, Cyrillic and Arabic,
    # three for Chinese, Japanese and Korean.
    narrow = len(text.encode("ascii", "ignore"))
    others = len(text) - narrow
    wide = len(text.encode("utf-8", "surrogatepass")) - narrow - 2 * others
    return round(narrow / 4 + (others - wide) * 0.35 + wide * 0.85)


def count_tokens(request: Request) -> int:
    """About how many input tokens the request has, with its schema, tools and media."""
    total = 0
    for message in request.messages:
        total += _PER_MESSAGE + sum(map(_part_tokens, parts(message)))
        total += _json_tokens(message.get("tool_calls"))
    return total + _json_tokens(request.schema) + _json_tokens(request.tools)


def priced_usage(model: ModelSettings, reported: Usage, request: Request, text: str) -> Usage:
    """Usage with its cost. Where the server reports none, our own count stands in, so budgets still hold."""
    read = reported.input_tokens or count_tokens(request)
    written = reported.output_tokens or text_tokens(text)
    return Usage(1, read, written, reported.cached_tokens, model.cost(read, written, reported.cached_tokens))


def _part_tokens(part: Json) -> int:
    if "input_audio" in part:
        return len(part["input_audio"]["data"]) // _AUDIO_CHARACTERS_PER_TOKEN
    return text_tokens(part["text"]) if "text" in part else _PER_IMAGE


def _json_tokens(value: object) -> int:
    return text_tokens(msgspec.json.encode(value).decode()) if value else 0
