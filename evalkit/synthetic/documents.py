"""Source documents, cut into the passages that synthetic rows are written from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from evalkit.data.readers.file_bytes import read_text
from evalkit.errors import DataError, EncodingError, storable

Files = str | PathLike[str] | Iterable[str | PathLike[str]]

# Characters: enough to ask several things about, little enough for a judge to read with every row.
_PASSAGE_SIZE = (700, 1600)
_MAX_MEGABYTES = 100
_MARKDOWN = (".md", ".markdown", ".mdx")


@dataclass(frozen=True)
class Passage:
    source: str
    text: str


def _text(path: Path) -> str:
    text = read_text(path)
    if "\0" in text:
        raise EncodingError
    return "\n".join(text.splitlines())


def _pdf(path: Path) -> str:
    from pypdf import PdfReader

    return "\n\n".join(page.extract_text() for page in PdfReader(path).pages)


def _word(path: Path) -> str:
    import docx2txt

    with path.open("rb") as file:
        return str(docx2txt.process(file))


_READERS: dict[str, Callable[[Path], str]] = {
    **dict.fromkeys((".txt", ".text", ".rst", *_MARKDOWN), _text),
    ".pdf": _pdf,
    ".docx": _word,
}


def read_passages(files: Files) -> list[Passage]:
    """The passages of the files and folders, ordered so that the first n are spread over all the files."""
    paths = _paths(files)
    names = [path.name for path in paths]
    ranked: list[tuple[float, Passage]] = []
    for path in paths:
        source = path.name if names.count(path.name) == 1 else path.as_posix()
        texts = _split(path)
        # Golden-ratio steps spread the picks along a file. Ranks are relative, so a longer file gets more picks.
        spread = sorted(range(len(texts)), key=lambda place: (place + 0.5) * 0.6180339887 % 1)
        ranked += [(rank / len(texts), Passage(source, texts[place])) for rank, place in enumerate(spread)]
    distinct: dict[str, Passage] = {}
    for _, passage in sorted(ranked, key=lambda pair: pair[0]):
        distinct.setdefault(passage.text, passage)
    return list(distinct.values())


def _paths(files: Files) -> list[Path]:
    paths: list[Path] = []
    for given in [files] if isinstance(files, str | PathLike) else files:
        path = Path(given).expanduser()
        if not path.exists():
            raise DataError(f"{path} does not exist (looked in {path.resolve().parent}).")
        found = [inner for inner in sorted(path.rglob("*")) if _is_document(inner, path)]
        if path.is_dir() and not found:
            raise DataError(f"The folder {path} has no file of these kinds: {', '.join(_READERS)}.")
        paths += found or [path]
    return list(dict.fromkeys(paths))


def _is_document(path: Path, folder: Path) -> bool:
    # Hidden folders hold notebook checkpoints, and Word keeps a "~$" lock file beside an open document.
    hidden = any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
    return path.suffix.lower() in _READERS and not hidden and path.is_file()


def _split(path: Path) -> list[str]:
    from semantic_text_splitter import MarkdownSplitter, TextSplitter

    suffix = path.suffix.lower()
    if suffix not in _READERS:
        raise DataError(
            f"{path} is not a kind of document that can be read. Use one of these: {', '.join(_READERS)}."
        )
    if path.stat().st_size > _MAX_MEGABYTES * 2**20:
        raise DataError(f"{path} is over {_MAX_MEGABYTES} MB. Give the part of it to write rows about.")
    try:
        text = _READERS[suffix](path)
    except EncodingError:
        raise DataError(f"{path} is not UTF-8 text. Save it with the UTF-8 encoding.") from None
    except Exception as error:  # The readers raise many kinds of error on a damaged or locked file.
        raise DataError(
            f"{path} cannot be read ({type(error).__name__}: {error}). "
            "Check that it opens without a password, and save it again."
        ) from error
    splitter = MarkdownSplitter(_PASSAGE_SIZE) if suffix in _MARKDOWN else TextSplitter(_PASSAGE_SIZE)
    passages: list[str] = []
    for piece in splitter.chunks(storable(text)):
        # A lone heading or a last line gives nothing to ask about.
        if passages and min(len(piece), len(passages[-1])) < 150:
            passages[-1] += f"\n\n{piece}"
        else:
            passages.append(piece)
    if not passages:
        raise DataError(f"{path} holds no text. If it is a scan, run text recognition (OCR) on it first.")
    return passages
