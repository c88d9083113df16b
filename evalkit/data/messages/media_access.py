"""Images and sounds on their way to a model.

A dataset is somebody else's text, so by itself it can make evalkit neither read a file nor reach a private
address. `inline` does both, and only runs when the user asks for it.
"""

import ipaddress
import socket
import time
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit
from urllib.request import url2pathname

from evalkit.data.limits import MAX_CELL_BYTES, MB
from evalkit.data.messages.media_parts import data_uri, media_type
from evalkit.data.messages.schema import Media
from evalkit.errors import RowError

_HOW_TO_ALLOW = (
    "If you trust the data, read it with ek.load(path, local_media=True) or ek.inline_media(frame). "
    "If you did, name its column: ek.inline_media(frame, folder, image_url='COLUMN')."
)
_AUDIO_FORMATS = {"mpeg": "mp3", "x-wav": "wav", "wave": "wav", "vnd.wave": "wav"}
_REDIRECTS = 5
_DOWNLOAD_SECONDS = 60


def content_part(media: Media) -> dict[str, Any]:
    """An OpenAI content part. A sound at a public URL is downloaded, because endpoints take only its bytes.

    >>> content_part({"kind": "audio", "url": "data:audio/wav;base64,UklGRg=="})
    {'type': 'input_audio', 'input_audio': {'data': 'UklGRg==', 'format': 'wav'}}
    """
    kind, url = media["kind"], media["url"]
    if not _is_inline(url):
        if not _is_web(url):
            raise RowError(f"{_named(kind, url)} is not a data URI or a public URL. {_HOW_TO_ALLOW}")
        if kind == "audio":
            url = _download(url, kind, private=False)
        else:
            # The endpoint fetches an image itself, and may well stand inside the user's network.
            _addresses(url, private=False)
    if kind == "image":
        return {"type": "image_url", "image_url": {"url": url}}
    header, _, data = url.partition(",")
    if not header.lower().endswith(";base64"):
        raise RowError("The audio's data URI is not base64. It should start with 'data:audio/wav;base64,'.")
    subtype = header.partition(";")[0].partition("/")[2].lower()
    return {
        "type": "input_audio",
        "input_audio": {"data": data, "format": _AUDIO_FORMATS.get(subtype, subtype)},
    }


def inline(media: Media, folder: Path) -> Media:
    """A local file or a private URL as a data URI. Public URLs stay as they are."""
    kind, url = media["kind"], media["url"]
    if _is_inline(url):
        return media
    if _is_web(url):
        is_public = all(map(_is_public, _addresses(url, private=True)))
        return media if is_public else {"kind": kind, "url": _download(url, kind, private=True)}
    path = folder / Path(url2pathname(urlsplit(url).path) if url.startswith("file:") else url).expanduser()
    try:
        with path.open("rb") as file:
            content = file.read(MAX_CELL_BYTES + 1)
    except (OSError, ValueError) as error:
        raise RowError(f"{_named(kind, url)} cannot be read: {error}") from None
    return {"kind": kind, "url": _checked(content, kind, url)}


def _named(kind: str, url: str) -> str:
    return f"The image {url[:100]!r}" if kind == "image" else f"The audio {url[:100]!r}"


def _is_inline(url: str) -> bool:
    return url[:5].lower() == "data:"


def _is_web(url: str) -> bool:
    return url[:8].lower().startswith(("http://", "https://"))


def _checked(content: bytes, kind: str, url: str) -> str:
    if len(content) > MAX_CELL_BYTES:
        raise RowError(f"{_named(kind, url)} is over the limit of {MAX_CELL_BYTES // MB} MB.")
    mime = media_type(content)
    if mime is None or not mime.startswith(kind):
        formats = "PNG, JPEG, GIF or WebP" if kind == "image" else "WAV, MP3, Ogg or FLAC"
        raise RowError(f"{_named(kind, url)} is not a {formats} file. Convert it to one of these.")
    return data_uri(content, mime)


def _is_public(address: str) -> bool:
    parsed = ipaddress.ip_address(address)
    return (getattr(parsed, "ipv4_mapped", None) or parsed).is_global and not parsed.is_multicast


def _addresses(url: str, *, private: bool) -> list[str]:
    """Where a URL's host is; nothing if this machine cannot look it up."""
    try:
        host = urlsplit(url).hostname
        # Parsers disagree on where a host with these ends, so the endpoint's could find another.
        if not host or "%" in host or "\\" in urlsplit(url).netloc:
            raise ValueError("it has no valid host")
        addresses = [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    except ValueError as error:
        raise RowError(f"{url[:100]!r} is not a valid URL: {error}.") from None
    except OSError:
        return []
    if not private and not all(map(_is_public, addresses)):
        raise RowError(f"{url[:100]!r} is a private address, so it was not fetched. {_HOW_TO_ALLOW}")
    return addresses


# A row's sound goes to the target and then to each family of evaluators.
@lru_cache(maxsize=8)
def _download(url: str, kind: str, *, private: bool) -> str:
    import httpx2

    deadline, location = time.monotonic() + _DOWNLOAD_SECONDS, url
    try:
        for _ in range(_REDIRECTS + 1):
            addresses = _addresses(location, private=private)
            if not addresses:
                raise RowError(f"{_named(kind, url)} cannot be downloaded: its host was not found.")
            # Connecting to the address that was checked, as a second look-up could give another.
            target = httpx2.URL(location)
            with (
                httpx2.Client(timeout=20, trust_env=False) as client,
                client.stream(
                    "GET",
                    target.copy_with(host=min(addresses, key=lambda address: ":" in address)),
                    headers={"Host": target.netloc.decode(), "Accept-Encoding": "identity"},
                    extensions={"sni_hostname": target.host},
                ) as reply,
            ):
                if reply.has_redirect_location:
                    location = urljoin(location, reply.headers["location"])
                    continue
                if not reply.is_success:
                    raise RowError(f"{_named(kind, url)} cannot be downloaded: HTTP {reply.status_code}.")
                content = bytearray()
                for piece in reply.iter_raw():
                    content += piece
                    if len(content) > MAX_CELL_BYTES:
                        break
                    if time.monotonic() > deadline:
                        raise RowError(f"{_named(kind, url)} took over {_DOWNLOAD_SECONDS} s to download.")
                return _checked(bytes(content), kind, url)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise RowError(f"{_named(kind, url)} cannot be downloaded: {error}") from None
    raise RowError(f"{_named(kind, url)} redirects more than {_REDIRECTS} times.")
