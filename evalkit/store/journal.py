"""An append-only record of finished work, which survives a killed process."""

import os
from collections.abc import ItemsView
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from evalkit.errors import StopError

_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)


class Journal:
    """JSON values by key, one line each; the last value of a key counts. Without a path it keeps nothing."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._values: dict[str, Any] = {}
        if path is not None:
            with suppress(FileNotFoundError):
                self._read(path.read_bytes())

    def _read(self, content: bytes) -> None:
        for line in content.splitlines():
            # A kill or a full disk can tear a line. Its work is then done again.
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                key, value = msgspec.json.decode(line)
                self._values[key] = value

    def get(self, key: str) -> Any:
        return self._values.get(key)

    def items(self) -> ItemsView[str, Any]:
        return self._values.items()

    def put(self, key: str, value: Any) -> None:
        if self._path is None:
            return
        self._values[key] = value
        # The line break goes first, so that a torn line cannot spoil the next one.
        self._write(b"\n" + msgspec.json.encode([key, value]))

    def _write(self, line: bytes) -> None:
        assert self._path
        try:
            # This runs twice for each request, and a file object would double its cost.
            file = os.open(self._path, _APPEND, 0o666)
            try:
                if os.write(file, line) < len(line):
                    raise OSError("only a part of a line was written")
            finally:
                os.close(file)
        except OSError as error:
            raise StopError(
                f"{self._path} cannot be written: {error}. Free some disk space, then resume."
            ) from error
