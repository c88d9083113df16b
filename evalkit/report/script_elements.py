"""Data and programs as script elements, compressed where a page would otherwise be too large to send."""

import base64
import hashlib
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from evalkit.report.rendering import script_json, static

# Rows to an element. The page unpacks an element when it first needs one of its rows.
BLOCK = 250
# Up to this size everything stays plain text, which other programs can search.
_PLAIN_CHARACTERS = 8_000_000
_MEDIA_ROW = 50_000
_GZIP = 16 + zlib.MAX_WBITS


def scripts(rows: Sequence[str]) -> tuple[list[bytes], str]:
    """The elements that end the page, and a content security policy that lets nothing else run."""
    blocks = [rows[start : start + BLOCK] for start in range(0, len(rows), BLOCK)]
    plotly = _plotly()
    ours = "".join(map(static, ["packing.js", "page.js", *(["explorer.js"] if rows else [])])).encode()
    if sum(map(len, rows)) <= _PLAIN_CHARACTERS:
        data = [_data("ek-block", "json", script_json(block).encode()) for block in blocks]
        # Plotly comes last, so that the verdict and the rows are usable before the browser has read it.
        last = b"<script>%b</script>" % plotly
    else:
        with ThreadPoolExecutor(4) as pool:
            packed = pool.submit(_packed, "ek-plotly", plotly)
            data = list(pool.map(_packed_rows, blocks))
        licence = plotly[: plotly.index(b"*/") + 2]
        last = b"<!-- %b -->%b" % (licence, packed.result())
    return [*data, b"<script>%b</script>" % ours, last], _policy([ours, plotly])


def _data(name: str, kind: str, content: bytes) -> bytes:
    return f'<script class="{name}" type="application/{kind}">'.encode() + content + b"</script>"


def _packed(name: str, content: bytes, strategy: int = zlib.Z_DEFAULT_STRATEGY) -> bytes:
    packer = zlib.compressobj(5, wbits=_GZIP, strategy=strategy)
    return _data(name, "gzip", base64.b64encode(packer.compress(content) + packer.flush()))


def _packed_rows(rows: Sequence[str]) -> bytes:
    # Images and sounds are compressed already. Looking for repeats in them takes thrice the time, and finds none.
    media = sum(len(row) for row in rows if len(row) > _MEDIA_ROW and ";base64," in row)
    strategy = zlib.Z_HUFFMAN_ONLY if media > 0.9 * sum(map(len, rows)) else zlib.Z_DEFAULT_STRATEGY
    return _packed("ek-block", script_json(rows).encode(), strategy)


def _plotly() -> bytes:
    # Read from the package's folder, because importing plotly takes longer than writing a small report.
    package = find_spec("plotly")
    assert package and package.origin
    path = Path(package.origin).with_name("package_data") / "plotly.min.js"
    # A browser checks a script's hash after it has made the line ends alike.
    return path.read_bytes().replace(b"\r\n", b"\n")


def _policy(programs: list[bytes]) -> str:
    """A second line of defence, after escaping. Remote media is allowed because a click may ask for it."""
    hashes = (f"'sha256-{base64.b64encode(hashlib.sha256(each).digest()).decode()}'" for each in programs)
    media = "data: blob: https: http:"
    return (
        f"default-src 'none'; script-src {' '.join(hashes)} 'unsafe-eval'; style-src 'unsafe-inline'; "
        f"img-src {media}; media-src {media}; base-uri 'none'; form-action 'none'"
    )
