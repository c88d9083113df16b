"""Images and sounds, as the different dialects write them into messages and columns."""

import base64
import re
from typing import Any, Literal

from evalkit.data.json_values import structure, to_text
from evalkit.data.messages.schema import Media
from evalkit.data.messages.tool_calls import first_of, items_in
from evalkit.errors import DataError

MediaKind = Literal["image", "audio"]

_KINDS: dict[str, MediaKind] = {
    **dict.fromkeys(("image_url", "input_image", "image"), "image"),
    **dict.fromkeys(("input_audio", "audio", "audio_url", "output_audio"), "audio"),
}
_SIGNATURES = {
    rb"\x89PNG": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8": "image/gif",
    rb"RIFF....WEBP": "image/webp",
    rb"RIFF....WAVE": "audio/wav",
    rb"ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]": "audio/mpeg",
    rb"OggS": "audio/ogg",
    rb"fLaC": "audio/flac",
}
_BASE64 = re.compile(r"[A-Za-z0-9+/]{16}")


def media_type(content: bytes) -> str | None:
    """The type of an image or sound, by its first bytes."""
    return next((name for mark, name in _SIGNATURES.items() if re.match(mark, content, re.DOTALL)), None)


def data_uri(content: bytes, mime: str) -> str:
    return f"data:{mime};base64,{base64.b64encode(content).decode()}"


def _media(kind: MediaKind, source: Any, mime: str | None = None) -> Media:
    if isinstance(source, bytes):
        return {"kind": kind, "url": data_uri(source, media_type(source) or "application/octet-stream")}
    if not isinstance(source, str):
        what = "an image" if kind == "image" else "an audio"
        raise DataError(f"{what} should be a URL or a data URI, not {to_text(source)[:80]}")
    url = source.strip()
    # Raw base64, which a path cannot be taken for: a path has an ending, and no known first bytes.
    if "." not in url[-6:] and ":" not in url[:12]:
        start = _BASE64.match(url)
        if mime := (start and media_type(base64.b64decode(start[0]))) or mime:
            url = f"data:{mime};base64,{url}"
    return {"kind": kind, "url": url}


def media_in(part: dict[str, Any], kind: MediaKind | None = None) -> Media | None:
    """The image or sound of a content part, if it has one."""
    name = str(part.get("type"))
    inner = first_of(
        part, "image_url", "input_audio", "audio_url", "source", "inline_data", "inlineData", name
    )
    body = inner if isinstance(inner, dict) else part
    mime = first_of(body, "media_type", "mime_type", "mimeType")
    stated = str(first_of(part, "kind", "modality") or mime).partition("/")[0]
    kind = kind or _KINDS.get(name) or _KINDS.get(stated)
    source = first_of(body, "url", "uri", "data", "base64", "bytes", "path", "content", "file_id")
    if isinstance(inner, str):
        source = inner
    if kind is None or source is None:
        return None
    if mime is None and body.get("format"):
        mime = f"{kind}/{body['format']}"
    return _media(kind, source, mime)


def media_list(value: Any) -> list[Media]:
    """The images and sounds in a list of parts."""
    return [
        media for item in items_in(value, "media") if isinstance(item, dict) and (media := media_in(item))
    ]


def read_media(cell: Any, kind: MediaKind) -> list[Media]:
    """The images or sounds in a cell of a media column: one or several URLs, data URIs or parts."""
    value = structure(cell)
    items = value if isinstance(value, list) else [value]
    found = (media_in(item, kind) if isinstance(item, dict) else _media(kind, item) for item in items if item)
    return [media for media in found if media and media["url"]]
