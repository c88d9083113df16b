"""The logs of Inspect, as .eval archives or JSON: one row for each sample and epoch."""

import io
import sys
from collections.abc import Iterator
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from evalkit.data.json_values import from_json
from evalkit.data.readers.file_bytes import check_unpacked, opened
from evalkit.errors import DataError

_ATTACHMENT = "attachment://"
_KEPT = ("id", "epoch", "input", "target", "messages", "metadata")


def is_archive(path: Path) -> bool:
    """Whether a zip file is a log. A log that is still being written has its journal, but no header yet."""
    with opened(path) as file:
        name = file.read(64)[30:]
    return name.startswith((b"_journal/", b"header.json", b"samples/")) or path.suffix.lower() == ".eval"


def samples_in(path: Path) -> Iterator[dict[str, Any]]:
    """The samples of an archive, one at a time."""
    # Inspect compresses with Zstandard, which Python's own zipfile reads from 3.14.
    if sys.version_info >= (3, 14):
        import zipfile
    else:
        from backports.zstd import zipfile

    with opened(path) as file:
        content = file.read()
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_unpacked(path, sum(member.file_size for member in archive.infolist()))
            # A sample that was retried is in the archive twice, and its name gives the later one.
            for name in dict.fromkeys(archive.namelist()):
                if name.startswith("samples/") and name.endswith(".json"):
                    yield from_json(archive.read(name))
    except DataError:
        raise
    except Exception as error:  # Each compression has errors of its own.
        raise DataError(f"{path} is a damaged or unfinished Inspect log ({error}). Get a new copy.") from None


def recognises(record: dict[str, Any]) -> bool:
    is_sample = {"epoch", "input", "target"} <= record.keys() and isinstance(record.get("output"), dict)
    return is_sample or {"eval", "status", "version"} <= record.keys()


def rows(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for sample in record.get("samples") or () if "eval" in record else [record]:
        row = {name: sample[name] for name in _KEPT if sample.get(name) not in (None, "", [], {})}
        if sample.get("choices") and isinstance(row.get("input"), str):
            # The target is a letter, which means nothing without the choices.
            options = zip(ascii_uppercase, sample["choices"], strict=False)
            row["input"] += "\n\n" + "\n".join(f"{letter}) {choice}" for letter, choice in options)
        row["response"] = _answer(sample.get("output") or {})
        if error := sample.get("error"):
            row["error"] = error.get("message")
        row |= {f"inspect_{name}": score.get("value") for name, score in (sample.get("scores") or {}).items()}
        yield _attached(row, sample["attachments"]) if sample.get("attachments") else row


def _answer(output: Any) -> Any:
    if not isinstance(output, dict):
        return output
    if output.get("completion"):
        return output["completion"]
    content = next((choice["message"].get("content") for choice in output.get("choices") or ()), "") or ""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if part.get("type") == "text")


def _attached(value: Any, attachments: dict[str, str]) -> Any:
    """A log keeps long texts and images once, and refers to them by a hash."""
    if isinstance(value, dict):
        return {key: _attached(inner, attachments) for key, inner in value.items()}
    if isinstance(value, list):
        return [_attached(inner, attachments) for inner in value]
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return attachments.get(value.removeprefix(_ATTACHMENT), value)
    return value
