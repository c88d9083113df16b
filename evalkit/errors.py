"""The errors that a user can fix. Each message says what is wrong, where, and what to do."""

from collections.abc import Iterable
from difflib import get_close_matches


class EvalkitError(Exception):
    """The base of every error that a user can fix."""


class DataError(EvalkitError):
    """A file, frame or trace cannot be read."""


class NoTrafficError(DataError):
    """A source has traces, but none in the window of time that was asked for."""


class EncodingError(DataError):
    """A file is not UTF-8, and its encoding cannot be told."""


class NoSpansError(DataError):
    """What was read as traces holds no spans."""


class MappingError(EvalkitError):
    """A field has no column, or more than one."""


class SettingError(EvalkitError):
    """An argument, evaluator or spec is not valid."""


class WorkspaceError(EvalkitError):
    """The workspace cannot be read or written, or does not hold what was asked for."""


class StopError(EvalkitError):
    """No further call can succeed (a wrong key, a spent quota or budget), so the work stops, resumably."""


class RowError(EvalkitError):
    """One call failed for good. It becomes that row's error, and the other rows go on."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known name, or nothing.

    >>> did_you_mean("fluncy", ["fluency", "relevance"])
    " Did you mean 'fluency'?"
    """
    close = get_close_matches(name, list(known), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


def storable(text: str) -> str:
    """Text without halves of characters, which Python and JSON allow but UTF-8 cannot hold."""
    return text.encode(errors="replace").decode()
