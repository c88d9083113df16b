"""Token counts without a tokenizer: quick, offline, and close for any script."""

import msgspec

from evalkit.models.requests import ORIGINAL, Json, Request, parts

_PER_MESSAGE = 4
_PER_SCHEMA, _PER_TOOL_LIST = 100, 500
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


def most_tokens(request: Request) -> int:
    """More input tokens than a tokenizer makes of the request. For English, about 1.6 times as many."""
    content = [part for message in request.messages for part in parts(message)]
    others = [
        request.schema,
        request.tools,
        *(m.get(ORIGINAL) or m.get("tool_calls") for m in request.messages),
    ]
    written = b"".join(
        [part["text"].encode(errors="replace") for part in content if "text" in part]
        + [msgspec.json.encode(value) for value in others if value]
    )
    # Words in small letters merge into tokens of three or more characters. Any other byte may be a token.
    dense = len(written.translate(None, b"abcdefghijklmnopqrstuvwxyz "))
    media = sum(_part_tokens(part) for part in content if "text" not in part)
    # Providers explain a schema or tools to the model in words of their own.
    explained = _PER_SCHEMA * bool(request.schema) + _PER_TOOL_LIST * bool(request.tools)
    overhead = 2 * _PER_MESSAGE * len(request.messages) + explained
    return dense + (len(written) - dense) // 3 + 4 * media + overhead


def _part_tokens(part: Json) -> int:
    if "input_audio" in part:
        return len(part["input_audio"]["data"]) // _AUDIO_CHARACTERS_PER_TOKEN
    return text_tokens(part["text"]) if "text" in part else _PER_IMAGE


def _json_tokens(value: object) -> int:
    return text_tokens(msgspec.json.encode(value).decode()) if value else 0
