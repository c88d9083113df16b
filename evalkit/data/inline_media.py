"""Reading local images and sounds into a frame, at the user's request."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from evalkit.data.columns import cells_of, column_of, shape_of
from evalkit.data.fields.matching import match_fields
from evalkit.data.fields.reading import read_cells, source_columns
from evalkit.data.fields.row_turn import read_text_or_messages
from evalkit.data.fields.text_cells import may_hold_structure
from evalkit.data.frames import Frame, keeping_originals, to_polars, with_columns
from evalkit.data.json_values import structure
from evalkit.data.messages.media_access import inline
from evalkit.data.messages.media_parts import MediaKind, read_media
from evalkit.data.messages.normalize import read_messages
from evalkit.data.messages.schema import MESSAGES, Media, Message
from evalkit.errors import DataError, RowError

Inline = Callable[[Media], Media]
_KINDS: dict[str, MediaKind] = {
    **dict.fromkeys(("png", "jpg", "jpeg", "gif", "webp"), "image"),
    **dict.fromkeys(("wav", "mp3", "ogg", "flac"), "audio"),
}


def inline_media(frame: Frame, folder: str | os.PathLike[str] = ".", **field_to_column: str) -> Frame:
    """Replaces the paths and private URLs of images and sounds with data URIs. Use it on data that you trust.

    Args:
        frame: A pandas, polars or pyarrow frame. A column that changes is kept as NAME_original.
        folder: Where relative paths start.
        field_to_column: Columns for fields, as in `map_fields`.
    """
    rows = to_polars(frame)
    known: dict[str, Media] = {}
    changed = False

    def inlined(media: Media) -> Media:
        nonlocal changed
        try:
            if media["url"] not in known:
                known[media["url"]] = inline(media, Path(folder))
        except RowError as error:
            raise DataError(str(error).rstrip(".")) from None
        changed |= known[media["url"]] != media
        return known[media["url"]]

    readers: dict[str, Callable[[Any], Any]] = {
        "image_url": partial(_urls, kind="image", inlined=inlined),
        "audio_data": partial(_urls, kind="audio", inlined=inlined),
        "messages": lambda cell: _in_messages(read_messages(cell), inlined),
        "history": lambda cell: _in_messages(read_messages(cell), inlined),
        "query": partial(_in_text_or_messages, role="user", inlined=inlined),
        "response": partial(_in_text_or_messages, role="assistant", inlined=inlined),
    }
    new = []
    fields = match_fields(rows, field_to_column)
    for name, column in source_columns(rows, fields).items():
        if name in readers and (name not in ("query", "response") or may_hold_structure(column).any()):
            changed = False
            cells = read_cells(column, readers[name])
            if changed:
                shape = MESSAGES if name in ("messages", "history") else shape_of(cells)
                # For a nested source this adds a column named as its path, which takes precedence over it.
                new.append(column_of(column.name, cells, shape))
    # Any other column of such files may be mapped to a field later.
    for column in rows:
        if column.name not in fields.sources.values() and (kind := _kind_of_files(column)):
            changed = False
            cells = read_cells(column, partial(_urls_if_found, kind=kind, inlined=inlined))
            if changed:
                new.append(column_of(column.name, cells, shape_of(cells)))
    return with_columns(frame, keeping_originals(rows, pl.DataFrame(new))) if new else frame


def _urls(cell: Any, kind: MediaKind, inlined: Inline) -> str | list[str] | None:
    urls = [inlined(media)["url"] for media in read_media(cell, kind)]
    return urls[0] if len(urls) == 1 else urls or None


def _urls_if_found(cell: Any, kind: MediaKind, inlined: Inline) -> Any:
    try:
        return _urls(cell, kind, inlined)
    except DataError:
        return cell


def _kind_of_files(column: pl.Series) -> MediaKind | None:
    """Whether a column names images or sounds, by the ending of its first file."""
    first = structure(next(iter(cells_of(column.drop_nulls().head(1))), None))
    name = first[0] if isinstance(first, list) and first else first
    if not isinstance(name, str) or column.name.endswith("_original"):
        return None
    return _KINDS.get(name.strip().rpartition(".")[2].lower())


def _in_messages(messages: list[Message], inlined: Inline) -> list[Message]:
    return [{**each, "media": list(map(inlined, each["media"]))} for each in messages]


def _in_text_or_messages(cell: Any, role: str, inlined: Inline) -> Any:
    said = read_text_or_messages(cell, role)
    return _in_messages(said, inlined) if isinstance(said, list) else said
