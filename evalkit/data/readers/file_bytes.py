"""A file's bytes: unpacked, within the limits, and as UTF-8."""

import codecs
import gzip
import itertools
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from evalkit.data.limits import FREE_UNPACKED_BYTES, MAX_CELL_BYTES, MAX_EXPANSION, MB
from evalkit.errors import DataError, EncodingError, did_you_mean

# Small enough to stay in the processor's cache while it is parsed.
_BLOCK_BYTES = MB
# A guess is refused if the detector's confidence is below this, or a different reading has this share of it.
_LEAST_CONFIDENCE, _CLOSEST_RIVAL = 0.02, 0.7
_PLAIN_STRETCH = re.compile(rb"([\0-\x7f]{8})[\0-\x7f]+([\0-\x7f]{8})")


def as_path(path: str | os.PathLike[str]) -> Path:
    """The path of a file that exists."""
    if not isinstance(path, str | os.PathLike):
        raise DataError(f"Expected the path of a file, not {type(path).__name__}.")
    if str(path).startswith(("http://", "https://")):
        raise DataError(f"{path} is a URL. Download the file, then give its path.")
    found = Path(path).expanduser()
    if os.path.isdir(found):  # noqa: PTH112 (Path's own methods raise for a name that is too long)
        raise DataError(f"{found} is a folder. Name one of the files in it.")
    if not os.path.exists(found):  # noqa: PTH110
        hint = did_you_mean(found.name, (each.name for each in found.parent.glob("*")))
        raise DataError(f"There is no file {found.absolute()}.{hint}")
    return found


def check_unpacked(path: Path, size: int) -> None:
    """Refuses a compressed file that unpacks to far more than any real data does."""
    limit = max(FREE_UNPACKED_BYTES, MAX_EXPANSION * path.stat().st_size)
    if size > limit:
        raise DataError(
            f"{path} unpacks to over {limit // MB:,} MB, the limit for a file of its size. "
            "If the file is sound, save it without compression."
        )


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The file, unpacked if it is gzipped."""
    try:
        with path.open("rb") as file:
            if file.peek(2)[:2] != b"\x1f\x8b":
                yield file
                return
            with gzip.GzipFile(fileobj=file) as unpacked:
                yield unpacked  # type: ignore[misc]
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise DataError(f"{path} is a damaged or unfinished gzip file ({error}). Get a new copy.") from None
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror or error}.") from None


def check_gzip(path: Path) -> None:
    """Unpacks a gzipped file without keeping it, which finds a runaway far sooner than parsing it would."""
    with opened(path) as file:
        while isinstance(file, gzip.GzipFile) and file.read(_BLOCK_BYTES):
            check_unpacked(path, file.tell())


def blocks(path: Path, encoding: str | None = None, longest_line: int = MAX_CELL_BYTES) -> Iterator[bytes]:
    """A text file as UTF-8 with no byte order mark, in blocks of whole lines."""
    decoder = None
    with opened(path) as file:
        for number in itertools.count():
            block = file.read(_BLOCK_BYTES)
            if not block:
                return
            block += file.readline(longest_line)
            if len(block) > longest_line and len(block) - block.rfind(b"\n", 0, -1) > longest_line:
                line = line_at(path, number, encoding) + block.count(b"\n", 0, -1)
                raise DataError(
                    f"{path}, line {line}: the line is over the limit of "
                    f"{longest_line // MB} MB. Shorten it, or check that the file has one row a line."
                )
            # ASCII reads the same in all but UTF-16, so the first block that is not ASCII decides.
            if encoding is None and (not block.isascii() or (number == 0 and b"\0" in block[:2])):
                encoding = _encoding_of(path, block, number)
            try:
                if encoding not in (None, "utf-8"):
                    decoder = decoder or codecs.getincrementaldecoder(encoding)()
                    text = decoder.decode(block)
                    # In UTF-16 the byte of a newline also occurs inside other characters.
                    while not text.endswith("\n") and len(text) <= longest_line:
                        more = file.read(1) if decoder.getstate()[0] else file.readline(longest_line)
                        text += decoder.decode(more, final=not more)
                        if not more:
                            break
                    block = text.encode()
            except LookupError:
                raise DataError(
                    f"There is no encoding {encoding!r}. Try 'utf-8', 'gbk' or 'cp1252'."
                ) from None
            except UnicodeError as error:
                raise DataError(f"{path} is not {encoding} text ({error}). {_ENCODING_ADVICE}") from None
            yield block.removeprefix(codecs.BOM_UTF8) if number == 0 else block


_ENCODING_ADVICE = "Save it as UTF-8, or name its encoding, as in ek.load(path, encoding='gbk') or 'cp1252'."


def _encoding_of(path: Path, block: bytes, number: int) -> str:
    import chardet

    # Given mostly English text, the detector overlooks a few Chinese words. UTF-16 has no such plain stretches.
    sample = block if b"\0" in block else _PLAIN_STRETCH.sub(rb"\1 \2", block)
    # With Big5 as a candidate, short Western text is taken for it.
    settings: Any = {"encoding_era": chardet.EncodingEra.MODERN_WEB, "exclude_encodings": ["big5hkscs"]}
    guesses = chardet.detect_all(sample, ignore_threshold=True, compat_names=False, **settings)
    names = [guess["encoding"] or "utf-8" for guess in guesses]
    close = (
        n
        for n, g in zip(names, guesses, strict=True)
        if g["confidence"] >= _CLOSEST_RIVAL * guesses[0]["confidence"]
    )
    readings = {sample.decode(name, "replace") for name in close}
    if not names[0].startswith("utf") and (guesses[0]["confidence"] < _LEAST_CONFIDENCE or len(readings) > 1):
        before = block.decode(errors="replace").partition("\ufffd")[0]
        raise not_utf8(path, (line_at(path, number) if number else 1) + before.count("\n"))
    return names[0]


def line_at(path: Path, block: int, encoding: str | None = None) -> int:
    """The number of a block's first line. Counted only for an error, since counting is slow."""
    return 1 + sum(each.count(b"\n") for each in itertools.islice(blocks(path, encoding), block))


def not_utf8(path: Path, line: int) -> EncodingError:
    return EncodingError(
        f"{path}, line {line}: the text is not valid UTF-8, and its encoding cannot be told for sure. "
        f"{_ENCODING_ADVICE} If only that line is damaged, correct it."
    )


def read_bytes(path: str | os.PathLike[str], encoding: str | None = None) -> bytes:
    """A whole text file as UTF-8, however long its lines."""
    found = as_path(path)
    check_gzip(found)
    return b"".join(blocks(found, encoding, longest_line=2**62))


def read_text(path: str | os.PathLike[str], encoding: str | None = None) -> str:
    """A whole text file."""
    return decoded(Path(path), read_bytes(path, encoding))


def decoded(path: Path, content: bytes) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        raise not_utf8(path, content.count(b"\n", 0, error.start) + 1) from None
